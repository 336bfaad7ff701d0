"""git reset."""

from linuxops_env.host.formats.git.errors import GitError, fatal
from linuxops_env.host.sim.programs.git.changes import compare
from linuxops_env.host.sim.programs.git.commit import OPERATION_NOTES
from linuxops_env.host.sim.programs.git.pathspec import Pathspec
from linuxops_env.host.sim.programs.git.repository import Repository
from linuxops_env.host.sim.programs.git.revisions import find, require, split_arguments
from linuxops_env.host.sim.programs.git.worktree import WorkTree


def undo_merge(repo: Repository, target: str | None) -> None:
    """Reset what is staged or in conflict, and keep the changes that never were staged."""
    tree, index, files = WorkTree(repo), repo.index, repo.store.files(target)
    paths = [change.path for change in compare(index.files, files)]
    for path in paths:
        if path in index.files and tree.entry(path) not in (None, index.files[path]):
            raise GitError(
                f"error: Entry '{path}' not uptodate. Cannot merge.\n"
                "fatal: Could not reset index file to revision 'HEAD'.",
                128,
            )
    wanted = {path: files.get(path) for path in (*paths, *index.conflicts)}
    for path, entry in wanted.items():
        index.set(path, entry)
    repo.save_index()
    tree.put(wanted)


def _unstage(repo: Repository, target: str | None, spec: Pathspec, quiet: bool) -> None:
    index, files = repo.index, repo.store.files(target)
    for path in spec.select([*files, *index.paths()]):
        index.set(path, files.get(path))
    repo.save_index()
    changes = compare(index.files, WorkTree(repo).snapshot(index.files))
    letters = {change.path: change.status for change in changes} | dict.fromkeys(
        index.conflicts, "U"
    )
    if letters and not quiet:
        repo.process.print("Unstaged changes after reset:")
        repo.process.write("".join(f"{letters[path]}\t{path}\n" for path in sorted(letters)))


def move_head(repo: Repository, target: str | None, name: str) -> None:
    if target:
        if repo.head:
            repo.set_ref("ORIG_HEAD", repo.head)
        repo.set_ref("HEAD", target, f"reset: moving to {name}")
    repo.discard(*OPERATION_NOTES, "sequencer/todo", "sequencer/head")


def reset(repo: Repository, args: list[str]) -> None:
    given = repo.parse("soft mixed hard merge keep q|quiet", args)
    mode = given.last_of("soft", "mixed", "hard", "merge", "keep") or "mixed"
    name, paths = "HEAD", given.words
    if given.operands and (given.paths is not None or find(repo, given.operands[0], "tree")):
        name, paths = given.operands[0], given.words[1:]
    elif given.operands:
        split_arguments(repo, repo.parse("", given.operands[:1]))
    kind, target = "tree" if paths else "commit", repo.head
    if name != "HEAD":
        what = "tree" if paths else "revision"
        target = require(repo, name, kind, f"Failed to resolve '{{}}' as a valid {what}.")
    if paths and mode != "mixed":
        raise fatal(f"Cannot do {mode} reset with paths.")
    if mode in ("soft", "keep") and (repo.note("MERGE_HEAD") or repo.index.conflicts):
        raise fatal(f"Cannot do a {mode} reset in the middle of a merge.")
    if mode == "hard":
        WorkTree(repo).force(repo.store.files(target))
    elif mode == "merge":
        undo_merge(repo, target)
    elif mode == "keep":
        WorkTree(repo).move(repo.store.files(repo.head), repo.store.files(target), "reset")
    if mode in ("mixed", "keep"):
        _unstage(repo, target, Pathspec(repo, paths), "q" in given or mode == "keep")
    if not paths:
        move_head(repo, target, name)
    if mode == "hard" and target and "q" not in given:
        repo.process.print(f"HEAD is now at {repo.one_line(target)}")
