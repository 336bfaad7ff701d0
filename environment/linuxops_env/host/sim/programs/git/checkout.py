"""git checkout, switch and restore."""

from typing import Final

from linuxops_env.host.formats.git.errors import GitError, fatal, hint
from linuxops_env.host.formats.git.objects import Entry
from linuxops_env.host.formats.git.refs import HEADS, REMOTES, is_valid_name
from linuxops_env.host.sim.programs.git.branches import create_branch
from linuxops_env.host.sim.programs.git.changes import compare
from linuxops_env.host.sim.programs.git.commit import OPERATION_NOTES
from linuxops_env.host.sim.programs.git.invocation import Arguments
from linuxops_env.host.sim.programs.git.pathspec import Pathspec, quoted
from linuxops_env.host.sim.programs.git.repository import Repository
from linuxops_env.host.sim.programs.git.revisions import find, previous_checkout, ref_named, require
from linuxops_env.host.sim.programs.git.status import tracking_lines
from linuxops_env.host.sim.programs.git.times import counted
from linuxops_env.host.sim.programs.git.worktree import WorkTree

_SHARED: Final = "q|quiet d|detach orphan= t|track no-track"
_DETACHED: Final = """Note: switching to '{}'.

You are in 'detached HEAD' state. You can look around, make experimental
changes and commit them, and you can discard any commits you make in this
state without impacting any branches by switching back to a branch.

If you want to create a new branch to retain commits you create, you may
do so (now or later) by using -c with the switch command. Example:

  git switch -c <new-branch-name>

Or undo this operation with:

  git switch -

Turn off this advice by setting config variable advice.detachedHead to false
"""
_CANCELLED: Final = {"CHERRY_PICK_HEAD": "cherry picking", "REVERT_HEAD": "revert"}
_ORPHANS_SHOWN: Final = 4


def _warn_of_orphans(repo: Repository, old: str, new: str | None) -> None:
    store = repo.store
    tips = [store.peel(oid, "commit") for oid in repo.refs.all().values()]
    lost = store.ancestors([old]) - store.ancestors(filter(None, [*tips, new]))
    if not lost:
        repo.process.eprint(f"Previous HEAD position was {repo.one_line(old)}")
        return
    ordered = sorted(lost, key=lambda oid: (-len(store.ancestors([oid])), oid))
    shown = ordered if len(lost) <= _ORPHANS_SHOWN + 1 else ordered[:_ORPHANS_SHOWN]
    listed = "".join(f"  {repo.one_line(oid)}\n" for oid in shown)
    listed += f" ... and {len(lost) - len(shown)} more.\n" * (shown != ordered)
    repo.process.eprint(
        f"Warning: you are leaving {counted(len(lost), 'commit')} behind, not connected to\n"
        f"any of your branches:\n\n{listed}\n"
        f"If you want to keep {'them' if len(lost) > 1 else 'it'} by creating a new branch, "
        f"this may be a good time\nto do so with:\n\n"
        f" git branch <new-branch-name> {repo.short(old)}\n"
    )


def _update_files(repo: Repository, given: Arguments, target: str | None) -> str:
    """Gives the list of the local changes that were carried over."""
    tree, index, files = WorkTree(repo), repo.index, repo.store.files(target)
    if "f" in given:
        tree.force(files)
        return ""
    if index.conflicts:
        repo.process.write("".join(f"{path}: needs merge\n" for path in index.conflicts))
        raise GitError("error: you need to resolve your current index first")
    tree.move(repo.store.files(repo.head), files, "checkout")
    changes = compare(files, tree.snapshot(index.files))
    return "".join(f"{change.status}\t{quoted(repo, change.path)}\n" for change in changes)


def _remote_branch(repo: Repository, name: str) -> str | None:
    found = [ref for ref in repo.refs.all(REMOTES) if ref.split("/", 3)[3:] == [name]]
    return found[0] if len(found) == 1 else None


def _expanded(repo: Repository, name: str) -> str:
    return previous_checkout(repo, 1) or "@{-1}" if name in ("-", "@{-1}") else name


def _switch(repo: Repository, given: Arguments, name: str | None, new: str | None) -> None:
    """Go to a branch or commit, or to the branch `new`, which is made to start there."""
    old, old_branch = repo.head, repo.branch
    if new is None and name and "t" in given:
        new = name.removeprefix("remotes/").partition("/")[2]
    elif new is None and name and not find(repo, name, "commit"):
        new, name = name, _remote_branch(repo, name)
    branch = new
    if new is None and "d" not in given:
        stays = name in (None, "HEAD", "@")
        branch = old_branch if stays else name if repo.refs.get(f"{HEADS}{name}") else None
    start = HEADS + branch if branch and not new and old else name
    target = require(repo, start, "commit", "reference is not a tree: {}") if start else old
    existed = bool(new and repo.refs.get(HEADS + new))
    if new is not None and not is_valid_name(new):
        raise fatal(f"'{new}' is not a valid branch name")
    if existed and "B" not in given:
        raise fatal(f"a branch named '{new}' already exists")
    if target is None and branch is None:
        raise fatal("You are on a branch yet to be born")
    carried = "" if new and not name else _update_files(repo, given, target)
    if "q" not in given and old and old_branch is None and old != target:
        _warn_of_orphans(repo, old, target)
    if new and target and "orphan" not in given:
        carried += create_branch(repo, new, name or "HEAD", given)
    repo.replace_file(repo.path("HEAD"), f"ref: {HEADS}{branch}\n" if branch else f"{target}\n")
    if repo.head and (new or name not in (None, "HEAD", "@") or "d" in given):
        moved = f"checkout: moving from {old_branch or old} to {branch or name or 'HEAD'}"
        repo.log_move("HEAD", old, repo.head, moved)
    cancelled = [verb for note, verb in _CANCELLED.items() if repo.note(note)]
    repo.discard(*OPERATION_NOTES)
    if "q" not in given:
        _report(repo, given, name, old_branch, (new is not None, existed))
        repo.process.write(
            "".join(f"warning: cancelling a {v} in progress\n" for v in cancelled), 2
        )
        tracking = tracking_lines(repo) if existed or not new else []
        repo.process.write(carried + "".join(f"{line}\n" for line in tracking))
    repo.run_hook("post-checkout", old or "0" * 40, target or "0" * 40, "1")


def _report(
    repo: Repository, given: Arguments, name: str | None, old: str | None, made: tuple[bool, bool]
) -> None:
    branch, say, (is_new, existed) = repo.branch, repo.process.eprint, made
    if not is_new and name in (None, "HEAD", "@") and "d" not in given:
        return
    if branch is None:
        if old and "d" not in given:
            repo.advise("detachedhead", _DETACHED.format(name))
        say(f"HEAD is now at {repo.one_line(repo.head or '')}")
    elif branch == old and repo.head:
        say(f"Reset branch '{branch}'" if is_new else f"Already on '{branch}'")
    else:
        how = "and reset " if existed else "a new " * is_new
        say(f"Switched to {how}branch '{branch}'")


def _restore_paths(
    repo: Repository,
    given: Arguments,
    paths: list[str],
    source: str | None,
    *,
    staged: bool,
    worktree: bool = True,
    overlay: bool = False,
) -> int:
    """From a commit, or from the index. With `overlay`, what the source lacks is left alone."""
    index, spec, tree = repo.index, Pathspec(repo, paths), WorkTree(repo)
    files = repo.store.files(source) if source else dict(index.files)
    known = [*files, *(() if source and overlay else index.paths())]
    spec.require_known(known)
    side = {"ours": 2, "theirs": 3}.get(given.last_of("ours", "theirs") or "")
    for path in (
        spec.select(index.conflicts.keys() - files.keys()) if not (source and overlay) else ()
    ):
        if side not in index.conflicts[path]:
            lacks = f"does not have {'our' if side == 2 else 'their'} version"
            raise GitError(f"error: path '{path}' {lacks if side else 'is unmerged'}")
        files[path] = index.conflicts[path][side or 0]
    wanted: dict[str, Entry | None] = {path: files.get(path) for path in spec.select(known)}
    for path, entry in wanted.items() if staged and source else ():
        index.set(path, entry)
    repo.save_index()
    return tree.put(wanted) if worktree else 0


def checkout(repo: Repository, args: list[str]) -> None:
    given = repo.parse(f"{_SHARED} f|force b= B= ours theirs", args)
    new = given.get(given.last_of("b", "B", "orphan") or "b")
    name = _expanded(repo, given.operands[0]) if given.operands else None
    source = find(repo, name, "tree") if name else None
    if name and source is None and new is not None:
        raise fatal(f"'{name}' is not a commit and a branch '{new}' cannot be created from it")
    guessed = name and not source and len(given.words) == 1 and _remote_branch(repo, name)
    if name and not (source or guessed) and given.paths is not None:
        raise fatal(f"invalid reference: {name}")
    if given.paths is not None and len(given.operands) > 1:
        raise fatal(f"only one reference expected, {len(given.operands)} given.")
    paths = given.words[1:] if source or guessed else given.words
    if not paths:
        if name and source and not find(repo, name, "commit"):
            raise fatal(f"Cannot switch branch to a non-commit '{name}'")
        _switch(repo, given, name, new)
        return
    if new is not None:
        raise fatal(f"Cannot update paths and switch to branch '{new}' at the same time.")
    count = _restore_paths(repo, given, paths, source, staged=True, overlay=True)
    if given.paths is None and "q" not in given:
        origin = repo.short(source) if source else "the index"
        repo.process.eprint(f"Updated {counted(count, 'path')} from {origin}")


def switch(repo: Repository, args: list[str]) -> None:
    given = repo.parse(f"{_SHARED} f|force|discard-changes b|c|create= B|C|force-create=", args)
    new = given.get(given.last_of("b", "B", "orphan") or "b")
    if len(given.words) > 1:
        raise fatal("only one reference expected")
    name = _expanded(repo, given.words[0]) if given.words else None
    if name is None and new is None and "d" not in given:
        raise fatal("missing branch or commit argument")
    if name and not find(repo, name, "commit") and (new or not _remote_branch(repo, name)):
        raise fatal(f"invalid reference: {name}")
    ref = ref_named(repo, name) if name else None
    is_branch = repo.refs.get(f"{HEADS}{name}") or not find(repo, name or "")
    if not (is_branch or new or given.any("d", "t")):
        kind = (
            "commit"
            if ref in (None, "HEAD")
            else "tag"
            if "/tags/" in (ref or "")
            else "remote branch"
        )
        advice = hint(
            "If you want to detach HEAD at the commit, try again with the --detach option."
        )
        raise fatal(f"a branch is expected, got {kind} '{name}'\n{advice}")
    if repo.note("MERGE_HEAD"):
        advice = 'Consider "git merge --quit" or "git worktree add".'
        raise fatal(f"cannot switch branch while merging\n{advice}")
    if "orphan" in given:
        _update_files(repo, given, None)
    _switch(repo, given, name, new)


def restore(repo: Repository, args: list[str]) -> None:
    given = repo.parse("s|source= S|staged W|worktree ours theirs q|quiet overlay no-overlay", args)
    if not given.words:
        raise fatal("you must specify path(s) to restore")
    name = given.get("s") or ("HEAD" if "S" in given else None)
    _restore_paths(
        repo,
        given,
        given.words,
        name and require(repo, name, "tree", "could not resolve {}"),
        staged="S" in given,
        worktree="W" in given or "S" not in given,
        overlay=given.last_of("overlay", "no-overlay") == "overlay",
    )
