"""git diff, diff-tree, diff-index and diff-files."""

from linuxops_env.host.formats.git.errors import NotModelledError, fatal, usage
from linuxops_env.host.formats.git.objects import Entry, Snapshot
from linuxops_env.host.sim.programs.git.changes import Change
from linuxops_env.host.sim.programs.git.combined import combined_patch
from linuxops_env.host.sim.programs.git.invocation import Arguments
from linuxops_env.host.sim.programs.git.patches import DIFF_OPTIONS, Differ
from linuxops_env.host.sim.programs.git.pathspec import Pathspec
from linuxops_env.host.sim.programs.git.repository import Repository
from linuxops_env.host.sim.programs.git.revisions import Tip, find, split_arguments
from linuxops_env.host.sim.programs.git.worktree import WorkTree

_OPTIONS = f"{DIFF_OPTIONS} cached|staged quiet r"


def _finish(repo: Repository, given: Arguments, text: str, differs: bool) -> int:
    if "quiet" not in given:
        repo.process.write(text)
    return int(differs and given.any("quiet", "exit-code"))


def _of_objects(repo: Repository, differ: Differ, tips: list[Tip], spec: Pathspec) -> list[Change]:
    store, (old, new) = repo.store, tips[:2]
    if len(tips) > 2:
        if tips[2].name != "...":
            raise NotModelledError("a diff of more than two commits")
        old = tips[2]
    if new.excluded:
        old, new = new, old
    if store.kind(old.id) != "blob":
        return differ.changes(*store.differing(old.id, new.id), spec)
    (source, before), (path, after) = _named_file(repo, old), _named_file(repo, new)
    return [Change("M", path, source, before, after)] * (before != after)


def _named_file(repo: Repository, tip: Tip) -> tuple[str, Entry]:
    name, _, path = tip.name.partition(":")
    holder = find(repo, name, "tree")
    entry = repo.store.entry_at(holder, path) if holder else None
    if entry is None or entry.kind != "blob":
        raise NotModelledError("a diff of blobs that are not named as REVISION:PATH")
    return path, entry


def _of_index(
    repo: Repository, given: Arguments, differ: Differ, base: Tip | None, spec: Pathspec
) -> int:
    index, cached, text = repo.index, "cached" in given, ""
    conflicts = spec.select(index.conflicts) if cached or base is None else []
    old = repo.store.files(base.id if base else repo.head) if base or cached else index.files
    new = index.files if cached else WorkTree(repo).snapshot(spec.select(index.paths()))
    unstored: Snapshot = {p: entry for p, entry in new.items() if entry != index.files.get(p)}
    old, current = ({p: e for p, e in side.items() if p not in conflicts} for side in (old, new))
    changes, unmerged = differ.changes(old, current, spec), []
    for path in conflicts:
        ours, theirs = index.conflicts[path].get(2), index.conflicts[path].get(3)
        if not cached and differ.styles == {"patch"} and ours and theirs:
            text += combined_patch(repo, path, [ours, theirs], new.get(path), stored=False)
            continue
        unmerged.append(Change("U", path, path, None, None))
        if not cached and ours:
            changes += differ.changes({path: ours}, {p: new[p] for p in new.keys() & {path}})
    changes = sorted(differ.filtered(unmerged) + changes, key=lambda change: change.path)
    text += differ.render(changes, unstored)
    ignores_space = given.any("w", "b", "ignore-space-at-eol")
    return _finish(repo, given, text, bool(text or (changes and not ignores_space)))


def diff(repo: Repository, args: list[str], *, plumbing: bool = False) -> int:
    given = repo.parse(_OPTIONS, args)
    if len(given.words) == 2 and any(word.startswith(("/", "../")) for word in given.words):
        inside = [repo.files.absolute(word).startswith(f"{repo.top}/") for word in given.words]
        if not all(inside) or not repo.prefix:
            raise NotModelledError("a diff of files outside the repository")
    tips, paths = split_arguments(repo, given)
    differ = Differ(repo, given, "raw" if plumbing else "patch", plumbing=plumbing)
    spec = Pathspec(repo, paths)
    if len(tips) == 1 and repo.store.kind(tips[0].id) == "blob":
        raise NotModelledError("a diff of a blob and a file")
    if len(tips) < 2:
        return _of_index(repo, given, differ, tips[0] if tips else None, spec)
    changes = _of_objects(repo, differ, tips, spec)
    return _finish(repo, given, differ.render(changes), bool(changes))


def diff_index(repo: Repository, args: list[str]) -> int:
    return diff(repo, args, plumbing=True)


def diff_tree(repo: Repository, args: list[str]) -> int:
    given, store = repo.parse(f"{_OPTIONS} no-commit-id root", args), repo.store
    tips, paths = split_arguments(repo, given)
    differ, spec = Differ(repo, given, "raw", plumbing=True), Pathspec(repo, paths)
    if len(tips) not in (1, 2):
        raise usage("diff-tree [<options>] <tree-ish> [<tree-ish>] [<path>...]")
    old, new, heading = tips[0].id, tips[-1].id, ""
    if len(tips) == 1:
        if (commit := store.peel(new, "commit")) is None:
            raise fatal(f"object {new} is a {store.kind(new)}, not a commit")
        parents, heading = (
            store.commit(commit).parents,
            f"{commit}\n" * ("no-commit-id" not in given),
        )
        if len(parents) > 1 or not (parents or "root" in given):
            return 0
        old = parents[0] if parents else store.tree_of(None)
    sides = store.differing(old, new)
    if "r" not in given and differ.styles <= {"raw", "name-only", "name-status"}:
        tops = {path.partition("/")[0] for side in sides for path in spec.select(side)}
        before, after = (store.tree(store.tree_of(oid)) for oid in (old, new))
        sides = (
            {n: before[n] for n in tops if n in before},
            {n: after[n] for n in tops if n in after},
        )
        spec = Pathspec(repo)
    changes = differ.changes(*sides, spec)
    return _finish(repo, given, heading * bool(changes) + differ.render(changes), bool(changes))
