"""git stash."""

import re
from typing import Final

from linuxops_env.host.formats.git.errors import GitError, NotModelledError, fatal
from linuxops_env.host.formats.git.objects import Commit, Snapshot
from linuxops_env.host.formats.git.refs import STASH
from linuxops_env.host.sim.programs.git.changes import compare
from linuxops_env.host.sim.programs.git.log import log
from linuxops_env.host.sim.programs.git.patches import DIFF_OPTIONS, Differ
from linuxops_env.host.sim.programs.git.pathspec import Pathspec
from linuxops_env.host.sim.programs.git.reflog import remove_entry
from linuxops_env.host.sim.programs.git.repository import Repository
from linuxops_env.host.sim.programs.git.reset import move_head
from linuxops_env.host.sim.programs.git.revisions import lookup
from linuxops_env.host.sim.programs.git.status import Status
from linuxops_env.host.sim.programs.git.three_way import Merge
from linuxops_env.host.sim.programs.git.worktree import WorkTree

_PUSH_OPTIONS: Final = "m|message= u|include-untracked a|all k|keep-index q|quiet"


def _record(repo: Repository, files: Snapshot, parents: list[str], message: str) -> str:
    """A stash needs no identity: git makes one up."""
    author, committer = (repo.identity(role, strict=False) for role in ("author", "committer"))
    if committer.email.endswith(".(none)"):
        author = committer = committer._replace(name="git stash", email="git@stash")
    made = Commit(repo.put_tree(files), tuple(parents), author, committer, message)
    return repo.put("commit", made.serialised())


def _push(repo: Repository, args: list[str], *, words_are_message: bool = False) -> int:
    given, tree, index, head = (
        repo.parse(_PUSH_OPTIONS, args),
        WorkTree(repo),
        repo.index,
        repo.head,
    )
    spec = Pathspec(repo, [] if words_are_message else given.words)
    if head is None:
        raise GitError("You do not have the initial commit yet")
    if index.conflicts:
        repo.process.write("".join(f"{path}: needs merge\n" for path in index.conflicts))
        return 1
    base, staged, extra = repo.store.files(head), dict(index.files), []
    if given.any("u", "a"):
        found = tree.untracked()
        extra = spec.select(found.files + found.ignored * ("a" in given))
    elif missing := spec.unmatched(staged):
        whole = f":(prefix:{len(repo.prefix)}){missing[0].path}"
        problem = f"pathspec '{whole}' did not match any file(s) known to git"
        raise GitError(f"error: {problem}\nDid you forget to 'git add'?")
    paths = spec.select([*base, *staged])
    current = {path: entry for path, entry in staged.items() if path not in spec}
    current |= {path: entry for path in paths if (entry := tree.stored(path))}
    if not (extra or compare(base, staged, spec) or compare(staged, current, spec)):
        repo.process.write("No local changes to save\n" * ("q" not in given))
        return 0
    branch = repo.branch or "(no branch)"
    place = f"{branch}: {repo.one_line(head)}"
    parents = [head, _record(repo, staged, [head], f"index on {place}\n")]
    if given.any("u", "a"):
        others = {path: entry for path in extra if (entry := tree.stored(path))}
        parents.append(_record(repo, others, [], f"untracked files on {place}\n"))
    said = " ".join(given.words) if words_are_message else given.get("m")
    message = f"On {branch}: {said}" if said else f"WIP on {place}"
    repo.set_ref(STASH, _record(repo, current, parents, message), message)
    repo.process.write(f"Saved working directory and index state {message}\n" * ("q" not in given))
    kept = staged if "k" in given else base
    for path in paths:
        index.set(path, kept.get(path))
    repo.save_index()
    tree.put({path: kept.get(path) for path in paths} | dict.fromkeys(extra))
    if not spec:
        move_head(repo, head, "HEAD")
    return 0


def _entry(repo: Repository, words: list[str]) -> tuple[str, str]:
    """A stash's name, as git repeats it, and its commit."""
    if not words and not repo.refs.get(STASH):
        raise GitError("No stash entries found.")
    name = words[0] if words else "0"
    name = f"{STASH}@{{{name}}}" if re.fullmatch(r"[0-9]{1,6}", name) else name
    if (oid := lookup(repo, name)) is None:
        raise GitError(f"error: {name} is not a valid reference")
    if len(repo.store.commit(oid).parents) < 2:
        raise fatal(f"'{name}' is not a stash-like commit")
    return name, oid


def _drop(repo: Repository, name: str, oid: str, quiet: bool) -> None:
    number = re.fullmatch(r"(?:refs/)?stash@\{([0-9]+)\}", name)
    if number is None:
        raise GitError(f"error: '{name}' is not a stash reference")
    remove_entry(repo, STASH, int(number[1]))
    if moves := repo.refs.log(STASH):
        repo.replace_file(repo.path(STASH), f"{moves[0].new}\n")
    else:
        repo.delete_ref(STASH)
    repo.process.write(f"Dropped {name} ({oid})\n" * (not quiet))


def _apply(repo: Repository, oid: str, with_index: bool) -> bool:
    store, index, tree = repo.store, repo.index, WorkTree(repo)
    base, staged, *rest = map(store.files, store.commit(oid).parents)
    if index.conflicts:
        raise GitError("error: could not write index")
    before, labels = dict(index.files), ("Updated upstream", "Stashed changes")
    restaged = Merge(repo, labels)
    restaged.compute(base, before, staged if with_index else base)
    if restaged.conflicts:
        raise GitError("error: conflicts in index. Try without --index.")
    merge, clean = Merge(repo, labels), False
    try:
        merge.apply(base, store.files(oid))
        clean = not merge.conflicts
    except GitError as error:
        repo.process.eprint(error.text)
    if clean:
        if base == store.files(oid):
            repo.process.print("Already up to date.")
        index.files = restaged.files if with_index else merge.files | before
        repo.save_index()
    others = rest[0] if rest else {}
    present = [path for path in sorted(others) if tree.exists(path)]
    tree.put({path: entry for path, entry in others.items() if path not in present})
    if present:
        repo.process.write("".join(f"{p} already exists, no checkout\n" for p in present), 2)
        repo.process.eprint("error: could not restore untracked files from stash")
    return clean and not present


def _show(repo: Repository, args: list[str]) -> None:
    given = repo.parse(DIFF_OPTIONS.replace("patch|p|u", "patch|p"), args)
    oid, differ = _entry(repo, given.words)[1], Differ(repo, given, "stat")
    sides = repo.store.differing(repo.store.commit(oid).parents[0], oid)
    repo.process.write(differ.render(differ.changes(*sides)))


def stash(repo: Repository, args: list[str]) -> int:
    action, *rest = args if args and not args[0].startswith("-") else ["push", *args]
    if action in ("push", "save"):
        return _push(repo, rest, words_are_message=action == "save")
    if action == "list":
        if repo.refs.get(STASH):
            log(repo, ["--format=%gd: %gs", "-g", "--first-parent", *rest, STASH, "--"])
    elif action == "show":
        _show(repo, rest)
    elif action == "clear":
        repo.delete_ref(STASH)
    elif action in ("apply", "pop", "drop"):
        given = repo.parse("q|quiet index", rest)
        name, oid = _entry(repo, given.words)
        applied = action == "drop" or _apply(repo, oid, "index" in given)
        if action != "drop" and "q" not in given:
            repo.process.write(Status(repo, Pathspec(repo)).long())
        if action != "apply" and applied:
            _drop(repo, name, oid, "q" in given)
        elif action == "pop":
            repo.process.print("The stash entry is kept in case you need it again.")
        return int(not applied)
    elif action in ("branch", "create", "store"):
        raise NotModelledError(f"stash {action}")
    else:
        problem = f"'push' can't be assumed due to unexpected token '{action}'"
        raise fatal(f"subcommand wasn't specified; {problem}")
    return 0
