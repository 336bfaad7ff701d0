"""git add, rm, mv and clean."""

import posixpath

from linuxops_env.host.formats.git.errors import GitError, fatal, hint, usage
from linuxops_env.host.formats.git.objects import EXECUTABLE, FILE, LINK
from linuxops_env.host.sim.programs.git.ignore import parse_rules
from linuxops_env.host.sim.programs.git.pathspec import Pathspec, from_top, quoted
from linuxops_env.host.sim.programs.git.repository import Repository
from linuxops_env.host.sim.programs.git.worktree import WorkTree, collapsed, folders_of


def stage(repo: Repository, tree: WorkTree, paths: list[str]) -> None:
    """Record these paths as they are now, and drop what a new file has displaced."""
    index = repo.index
    for path in paths:
        index.set(path, tree.stored(path))
    added = set(paths) & index.files.keys()
    folders = {folder[:-1] for path in added for folder in folders_of(path)}
    for path in index.paths():
        if path in folders or any(folder[:-1] in added for folder in folders_of(path)):
            index.set(path, None)


def add(repo: Repository, args: list[str]) -> int:
    given = repo.parse("A|all u|update f|force n|dry-run v|verbose chmod=", args)
    tree, index, spec = WorkTree(repo), repo.index, Pathspec(repo, given.words)
    if not spec and not given.any("A", "u"):
        repo.process.eprint("Nothing specified, nothing added.")
        turn_off = 'Turn this message off by running\n"git config advice.addEmptyPathspec false"'
        repo.advise("addemptypathspec", hint(f"Maybe you wanted to say 'git add .'?\n{turn_off}"))
        return 0
    found, refused = tree.untracked(), set()
    new = [] if "u" in given else found.files + found.ignored * ("f" in given)
    for pattern in spec.unmatched(index.paths() + new):
        if not tree.exists(pattern.path):
            raise fatal(f"pathspec '{pattern.given}' did not match any files")
        is_dir = repo.files.is_dir(tree.path(pattern.path))
        places = [(folder[:-1], True) for folder in folders_of(pattern.path)]
        places += [(pattern.path, is_dir)] * bool(pattern.path and not given.any("u", "f"))
        refused.update([place for place, kind in places if tree.ignores.ignores(place, kind)][:1])
    tracked = spec.select(index.paths())
    paths = [p for p in tracked if p in index.conflicts or tree.entry(p) != index.files[p]]
    paths += spec.select(new)
    for path in paths if given.any("n", "v") else ():
        repo.process.print(f"{'add' if tree.entry(path) else 'remove'} '{path}'")
    if "n" not in given:
        stage(repo, tree, paths)
        _change_modes(repo, spec, given.get("chmod"))
        repo.save_index()
    if refused:
        repo.process.eprint("The following paths are ignored by one of your .gitignore files:")
        repo.process.eprint("\n".join(sorted(refused)))
        turn_off = 'Turn this message off by running\n"git config advice.addIgnoredFile false"'
        repo.advise("addignoredfile", hint(f"Use -f if you really want to add them.\n{turn_off}"))
    return int(bool(refused))


def _change_modes(repo: Repository, spec: Pathspec, change: str | None) -> None:
    if change not in (None, "+x", "-x"):
        raise fatal(f"--chmod param '{change}' must be either -x or +x")
    for path in spec.select(repo.index.files) if change else ():
        if (entry := repo.index.files[path]).mode != LINK:
            repo.index.set(path, entry._replace(mode=EXECUTABLE if change == "+x" else FILE))


def _require_nothing_lost(repo: Repository, tree: WorkTree, paths: list[str], cached: bool) -> None:
    head, keep = (
        repo.store.files(repo.head),
        "use --cached to keep the file, or -f to force removal",
    )
    groups: dict[tuple[str, str], list[str]] = {}
    for path in paths:
        staged, current = repo.index.files.get(path), tree.entry(path)
        edited, is_new = current != staged, staged != head.get(path)
        if staged and current and edited and is_new:
            what = "staged content different from both the\nfile and the HEAD"
            groups.setdefault((what, "use -f to force removal"), []).append(path)
        elif staged and current and not cached and (edited or is_new):
            what = "local modifications" if edited else "changes staged in the index"
            groups.setdefault((what, keep), []).append(path)
    problems = [
        f"error: the following {'files have' if found[1:] else 'file has'} {what}:\n"
        + "".join(f"    {path}\n" for path in found)
        + f"({remedy})"
        for (what, remedy), found in groups.items()
    ]
    if problems:
        raise GitError("\n".join(problems))


def rm(repo: Repository, args: list[str]) -> None:
    given = repo.parse("cached r f|force q|quiet n|dry-run ignore-unmatch", args)
    tree, index, spec = WorkTree(repo), repo.index, Pathspec(repo, given.words)
    if not spec:
        raise fatal("No pathspec was given. Which files should I remove?")
    paths = spec.select(index.paths())
    for pattern in spec.unmatched(paths) if "ignore-unmatch" not in given else ():
        raise fatal(f"pathspec '{pattern.given}' did not match any files")
    folders = {"", *(folder[:-1] for path in paths for folder in folders_of(path))}
    for pattern in spec.wanted:
        if "r" not in given and pattern.path in folders:
            raise fatal(f"not removing '{pattern.given}' recursively without -r")
    if "f" not in given:
        _require_nothing_lost(repo, tree, paths, "cached" in given)
    for path in paths:
        index.set(path, None)
    if "n" not in given:
        repo.save_index()
    for path in paths:
        repo.process.write(f"rm '{path}'\n" * ("q" not in given))
        if not given.any("n", "cached"):
            tree.remove(path)


def _obstacle(
    repo: Repository, tree: WorkTree, source: str, target: str, force: bool
) -> str | None:
    is_dir = tree.exists(source) and repo.files.lstat(tree.path(source)).is_dir
    problems = {
        "bad source": not tree.exists(source),
        "can not move directory into itself": f"{target}/".startswith(f"{source}/"),
        "cannot move directory over file": is_dir and tree.exists(target),
        "source directory is empty": is_dir
        and not any(path.startswith(f"{source}/") for path in repo.index.paths()),
        "not under version control": not is_dir and source not in repo.index,
        "conflicted": source in repo.index.conflicts,
        "destination exists": tree.exists(target) and not force,
    }
    return next((problem for problem, holds in problems.items() if holds), None)


def mv(repo: Repository, args: list[str]) -> None:
    given, tree, index = (
        repo.parse("f|force k n|dry-run v|verbose", args),
        WorkTree(repo),
        repo.index,
    )
    if len(given.words) < 2:
        raise usage("mv [<options>] <source>... <destination>")
    *sources, place = (from_top(repo, word) for word in given.words)
    into, moves = repo.files.is_dir(tree.path(place)), []
    if len(sources) > 1 and not into:
        raise fatal(f"destination '{place}' is not a directory")
    for source in sources:
        target = posixpath.join(place, posixpath.basename(source)) if into else place
        problem = _obstacle(repo, tree, source, target, "f" in given)
        if not into and given.words[-1].endswith("/") and source in index:
            problem, target = problem or "destination directory does not exist", f"{target}/"
        if problem and "k" not in given:
            raise fatal(f"{problem}, source={source}, destination={target}")
        moves += [(source, target)] * (problem is None)
    for source, target in moves:
        repo.process.write(f"Checking rename of '{source}' to '{target}'\n" * ("n" in given))
        repo.process.write(f"Renaming {source} to {target}\n" * given.any("n", "v"))
        if "n" in given:
            continue
        try:
            repo.files.rename(tree.path(source), tree.path(target))
        except OSError as error:
            raise fatal(f"renaming '{source}' failed: {error.strerror}") from None
        for path in [path for path in index.files if f"{path}/".startswith(f"{source}/")]:
            index.set(target + path[len(source) :], index.files.pop(path))
        repo.save_index()


def clean(repo: Repository, args: list[str]) -> None:
    given, tree = repo.parse("f|force n|dry-run d x X q|quiet e|exclude=", args), WorkTree(repo)
    if not given.any("f", "n") and repo.config.flag("clean.requireforce", True):
        raise fatal(
            "clean.requireForce defaults to true and neither -i, -n, nor -f given; "
            "refusing to clean"
        )
    spec, found = Pathspec(repo, given.words or ["."]), tree.untracked()
    doomed = found.ignored * given.any("x", "X") + (found.files + found.empty) * ("X" not in given)
    rules = parse_rules("\n".join(given.all("e")), "")
    doomed = [
        path
        for path in spec.select(doomed)
        for places in [[*folders_of(path), path]]
        if not any(r.matches(p.rstrip("/").split("/"), p[-1] == "/") for r in rules for p in places)
    ]
    tracked = [*repo.index.paths(), repo.prefix]
    kept = {*found.files, *found.ignored}.difference(doomed)
    doomed = collapsed(doomed, [*tracked, *kept], spec)
    if "d" not in given and not given.words:
        known = {folder for path in tracked for folder in folders_of(path)}
        doomed = [p for p in doomed if p[-1] != "/" and ("X" in given or known >= {*folders_of(p)})]
    for path in doomed:
        verb = "Would remove" if "n" in given else "Removing"
        repo.process.write(f"{verb} {quoted(repo, repo.shown(path))}\n" * ("q" not in given))
        if "n" not in given and path != repo.prefix:
            for place, inode in reversed(list(repo.files.tree(tree.path(path.rstrip("/"))))):
                (repo.files.rmdir if inode.is_dir else repo.files.unlink)(place)
