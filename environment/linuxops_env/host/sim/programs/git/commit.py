"""git commit, and what the other commands that make commits share with it."""

import re
import shlex
from typing import Final

from linuxops_env.host.formats.git.errors import GitError, fatal, hint
from linuxops_env.host.formats.git.objects import Commit, Person, Snapshot, person
from linuxops_env.host.sim.kernel.files import decode
from linuxops_env.host.sim.programs.git.invocation import Arguments
from linuxops_env.host.sim.programs.git.patches import Differ
from linuxops_env.host.sim.programs.git.pathspec import Pathspec
from linuxops_env.host.sim.programs.git.repository import Repository
from linuxops_env.host.sim.programs.git.revisions import require
from linuxops_env.host.sim.programs.git.staging import stage
from linuxops_env.host.sim.programs.git.status import Status
from linuxops_env.host.sim.programs.git.times import read_loose, show_date
from linuxops_env.host.sim.programs.git.worktree import WorkTree

OPERATION_NOTES: Final = (
    "MERGE_HEAD", "MERGE_MSG", "MERGE_MODE", "SQUASH_MSG", "REVERT_HEAD", "CHERRY_PICK_HEAD",
)  # fmt: skip
_OPTIONS: Final = """
m|message= F|file= C|reuse-message= a|all amend no-edit e|edit allow-empty allow-empty-message
q|quiet n|no-verify author= date= reset-author s|signoff no-gpg-sign o|only v|verbose
"""
_EMPTY_PICK: Final = """The previous cherry-pick is now empty, possibly due to conflict resolution.
If you wish to commit it anyway, use:

    git commit --allow-empty

Otherwise, please use 'git cherry-pick --skip'"""
_MESSAGE_FILE: Final = "COMMIT_EDITMSG"


def tidied(message: str, *, comments: bool = False) -> str:
    """Without trailing spaces or surplus blank lines and, if asked, without `#` lines."""
    lines = [line.rstrip() for line in message.split("\n") if not (comments and line[:1] == "#")]
    text = re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip("\n")
    return text + "\n" * bool(text)


def given_message(repo: Repository, given: Arguments) -> str | None:
    """From -m or -F."""
    if (path := given.get("F")) is None:
        return "\n\n".join(given.all("m")) if "m" in given else None
    try:
        return decode(repo.process.read_operand(path))
    except OSError as error:
        raise fatal(f"could not read log file '{path}': {error.strerror}") from None


def edit_message(repo: Repository, message: str) -> str:
    env, path = repo.process.env, repo.path(_MESSAGE_FILE)
    editor = env.get("GIT_EDITOR") or repo.config.get("core.editor") or env.get("EDITOR")
    problem = f"There was a problem with the editor '{editor}'."
    repo.files.write(path, message)
    if not editor or repo.process.run(["sh", "-c", f"{editor} {shlex.quote(path)}"], cwd=repo.top):
        problem = problem if editor else "Terminal is dumb, but EDITOR unset"
        raise GitError(f"error: {problem}\nPlease supply the message using either -m or -F option.")
    return tidied(repo.text_of(path), comments=True)


def require_resolved(repo: Repository, doing: str, last: str = "") -> None:
    if repo.index.conflicts:
        advice = hint(
            "Fix them up in the work tree, and then use 'git add/rm <file>'\n"
            "as appropriate to mark resolution and make a commit."
        )
        problem = f"error: {doing} is not possible because you have unmerged files."
        last = last or "Exiting because of an unresolved conflict."
        raise GitError(f"{problem}\n{advice}\nfatal: {last}", 128)


def record(
    repo: Repository,
    files: Snapshot,
    parents: list[str],
    message: str,
    author: Person | None = None,
) -> str:
    who = author or repo.identity("author"), repo.identity("committer")
    return repo.put(
        "commit", Commit(repo.put_tree(files), tuple(parents), *who, message).serialised()
    )


def print_changes(repo: Repository, old: str | None, new: str, style: str) -> None:
    differ = Differ(repo, repo.parse("", []), style, "summary")
    repo.process.write(differ.render(differ.changes(*repo.store.differing(old, new))))


def announce(repo: Repository, oid: str, *, dated: bool = False) -> None:
    made, say = repo.store.commit(oid), repo.process.print
    root = " (root-commit)" * (not made.parents and not dated)
    say(f"[{repo.branch or 'detached HEAD'}{root} {repo.short(oid)}] {made.subject}")
    if made.author.address != made.committer.address:
        say(f" Author: {made.author.address}")
    if dated:
        say(f" Date: {show_date(made.author, 'default', repo.process.now)}")
    if len(made.parents) < 2:
        print_changes(repo, next(iter(made.parents), None), oid, "shortstat")


def nothing_to_commit(repo: Repository) -> int:
    repo.process.write(f"{_EMPTY_PICK}\n" * bool(repo.note("CHERRY_PICK_HEAD")), 2)
    repo.process.write(Status(repo, Pathspec(repo)).long(unborn="Initial commit"))
    return 1


def _author(repo: Repository, given: Arguments, model: Commit | None) -> Person:
    author = model.author if model and "reset-author" not in given else None
    if (address := given.get("author")) is not None:
        if not re.fullmatch(r"[^<>\n]+<[^<>\n]*>", address):
            raise fatal(
                f"--author '{address}' is not 'Name <email>' and matches no existing author"
            )
        author = person(address, *(author or repo.identity("author", strict=False))[2:])
    author = author or repo.identity("author")
    if date := given.get("date"):
        author = Person(*author[:2], *read_loose(date, repo.process.now))
    return author


def _message(repo: Repository, given: Arguments, model: Commit | None) -> str:
    message = given_message(repo, given)
    edits = "e" in given or (message is None and not given.any("no-edit", "C"))
    if message is None:
        prepared = (repo.note("SQUASH_MSG") or "") + (repo.note("MERGE_MSG") or "")
        message = model.message if model and given.any("C", "amend") else prepared
    message = tidied(message)
    if (
        "s" in given
        and (line := f"Signed-off-by: {repo.identity('committer').address}\n") not in message
    ):
        message += "\n" * (not re.search(r"\n\n([\w-]+: .*\n)+$", message)) + line
    message = edit_message(repo, message) if edits else message
    repo.files.write(repo.path(_MESSAGE_FILE), message)
    if "n" not in given and repo.run_hook("commit-msg", repo.path(_MESSAGE_FILE)):
        raise GitError("")
    message = tidied(repo.text_of(repo.path(_MESSAGE_FILE)))
    if not message and "allow-empty-message" not in given:
        raise GitError("Aborting commit due to empty commit message.")
    return message


def _contents(repo: Repository, given: Arguments) -> Snapshot:
    """What is to be committed. The index is changed to match, but not saved."""
    index, tree, spec = repo.index, WorkTree(repo), Pathspec(repo, given.words)
    if spec and "a" in given:
        raise fatal(f"paths '{given.words[0]} ...' with -a does not make sense")
    if not spec and "o" not in given:
        stage(repo, tree, index.paths() if "a" in given else [])
        for path in index.conflicts:
            repo.process.print(f"U\t{path}")
        require_resolved(repo, "Committing")
        return index.files
    for note, during in (("MERGE_HEAD", "merge"), ("CHERRY_PICK_HEAD", "cherry-pick")):
        if repo.note(note):
            raise fatal(f"cannot do a partial commit during a {during}.")
    files = repo.store.files(repo.head)
    spec.require_known([*files, *index.paths()])
    paths = spec.select([*files, *index.paths()]) if spec else []
    stage(repo, tree, paths)
    files = {path: entry for path, entry in files.items() if path not in paths}
    return files | {path: index.files[path] for path in paths if path in index.files}


def _checked_by_hook(repo: Repository, given: Arguments) -> Snapshot:
    """The hook sees what is to be committed as staged, and may stage more."""
    files = _contents(repo, given)
    if "n" in given or not repo.hook("pre-commit"):
        return files
    before = repo.directory.read("index")
    repo.save_index()
    if repo.run_hook("pre-commit"):
        if before is not None:
            repo.replace_file(repo.path("index"), before)
        raise GitError("")
    del repo.index
    return files if given.words else repo.index.files


def commit(repo: Repository, args: list[str]) -> int:
    given, store, head = repo.parse(_OPTIONS, args), repo.store, repo.head
    merging, picking = repo.refs.get("MERGE_HEAD"), repo.refs.get("CHERRY_PICK_HEAD")
    amends = "amend" in given
    if amends and head is None:
        raise fatal("You have nothing to amend.")
    if amends and (merging or picking):
        during = "merge" if merging else "cherry-pick"
        raise fatal(f"You are in the middle of a {during} -- cannot amend.")
    reused = given.get("C") and require(
        repo, given.get("C") or "", "commit", "could not lookup commit {}"
    )
    source = reused or (head if amends else picking)
    model = store.commit(source) if source else None
    parents = (
        list(store.commit(head).parents) if head and amends else [*filter(None, (head, merging))]
    )
    files = _checked_by_hook(repo, given)
    author = _author(repo, given, model)
    repo.identity("committer")
    if (
        len(parents) < 2
        and "allow-empty" not in given
        and files == store.files(next(iter(parents), None))
    ):
        if amends:
            raise GitError(
                "You asked to amend the most recent commit, but doing so would make\n"
                "it empty. You can repeat your command with --allow-empty, or you can\n"
                'remove the commit entirely with "git reset HEAD^".'
            )
        return nothing_to_commit(repo)
    oid = record(repo, files, parents, _message(repo, given, model), author)
    repo.save_index()
    kinds = {"amend": amends, "initial": not head, "merge": merging, "cherry-pick": picking}
    kind = next((f" ({name})" for name, holds in kinds.items() if holds), "")
    repo.set_ref("HEAD", oid, f"commit{kind}: {store.commit(oid).message.partition(chr(10))[0]}")
    repo.discard(*OPERATION_NOTES)
    repo.run_hook("post-commit")
    if "q" not in given:
        announce(repo, oid, dated="date" in given or bool(model and "reset-author" not in given))
    return 0
