"""git revert and cherry-pick."""

import re
from collections.abc import Sequence
from typing import Final

from linuxops_env.host.formats.git.errors import GitError, fatal, hint, usage
from linuxops_env.host.sim.programs.git.commit import (
    OPERATION_NOTES,
    announce,
    commit,
    edit_message,
    nothing_to_commit,
    record,
    require_resolved,
    tidied,
)
from linuxops_env.host.sim.programs.git.history import Walk
from linuxops_env.host.sim.programs.git.invocation import Arguments
from linuxops_env.host.sim.programs.git.pathspec import Pathspec
from linuxops_env.host.sim.programs.git.repository import Repository
from linuxops_env.host.sim.programs.git.reset import move_head, undo_merge
from linuxops_env.host.sim.programs.git.revisions import Tip, tips_of
from linuxops_env.host.sim.programs.git.three_way import Merge, favoured_side

_OPTIONS: Final = """
n|no-commit no-edit e|edit m|mainline= x X|strategy-option= continue abort skip quit
"""
_TODO, _START = "sequencer/todo", "sequencer/head"
_CONFLICT_ADVICE: Final = """After resolving the conflicts, mark them with
"git add/rm <pathspec>", then run
"git {0} --continue".
You can instead skip this commit with "git {0} --skip".
To abort and get back to the state before "git {0}",
run "git {0} --abort"."""
_UNCOMMITTED_ADVICE: Final = """after resolving the conflicts, mark the corrected paths
with 'git add <paths>' or 'git rm <paths>'"""


class _Picker:
    def __init__(self, repo: Repository, given: Arguments, verb: str) -> None:
        self._repo, self._given, self._verb, self._reverts = repo, given, verb, verb == "revert"
        self._note = "REVERT_HEAD" if self._reverts else "CHERRY_PICK_HEAD"

    def _failed(self, problem: str) -> GitError:
        return GitError(f"{problem}\nfatal: {self._verb} failed", 128)

    def _parent(self, oid: str) -> str | None:
        parents, number = self._repo.store.commit(oid).parents, self._given.number("m", 0)
        if len(parents) > 1 and not number:
            raise self._failed(f"error: commit {oid} is a merge but no -m option was given.")
        if not 0 <= number <= max(1, len(parents)):
            raise self._failed(f"error: commit {oid} does not have parent {number}")
        return parents[max(0, number - 1)] if parents else None

    def _message(self, oid: str, parent: str | None) -> str:
        picked = self._repo.store.commit(oid)
        if not self._reverts:
            return picked.message + f"\n(cherry picked from commit {oid})\n" * ("x" in self._given)
        merge = f", reversing\nchanges made to {parent}" * (len(picked.parents) > 1)
        title = picked.message.partition("\n")[0]
        return f'Revert "{title}"\n\nThis reverts commit {oid}{merge}.\n'

    def _pick(self, oid: str) -> int:
        repo, store, verb, commits = (
            self._repo,
            self._repo.store,
            self._verb,
            "n" not in self._given,
        )
        require_resolved(repo, f"{verb.capitalize()}ing", f"{verb} failed")
        if commits and repo.index.files != store.files(repo.head):
            advice = hint("commit your changes or stash them to proceed.")
            raise self._failed(
                f"error: your local changes would be overwritten by {verb}.\n{advice}"
            )
        parent, picked = self._parent(oid), store.commit(oid)
        label = "parent of " * self._reverts + f"{repo.short(oid)} ({picked.subject})"
        label = "(empty tree)" if self._reverts and parent is None else label
        merge = Merge(repo, ("HEAD", label), favoured_side(self._given.all("X")))
        sides = [store.files(parent), store.files(oid)]
        try:
            merge.apply(*(sides[::-1] if self._reverts else sides))
        except GitError as error:
            raise self._failed(error.text) from None
        message, empty = self._message(oid, parent), merge.files == store.files(repo.head)
        repo.files.write(repo.path("MERGE_MSG"), message + merge.conflict_note())
        if (merge.conflicts or not commits) if self._reverts else commits:
            repo.set_ref(self._note, oid)
        if merge.conflicts:
            action = "revert" if self._reverts else "apply"
            advice = hint(_CONFLICT_ADVICE.format(verb) if commits else _UNCOMMITTED_ADVICE)
            problem = f"could not {action} {repo.short(oid)}... {picked.subject}"
            raise GitError(f"error: {problem}\n{advice}")
        if commits and empty:
            return nothing_to_commit(repo)
        if commits:
            edits = self._given.last_of("e", "no-edit") == "e"
            message = edit_message(repo, message) if edits else message
            author = None if self._reverts else picked.author
            made = record(repo, merge.files, [*filter(None, [repo.head])], message, author)
            repo.set_ref("HEAD", made, f"{verb}: {store.commit(made).subject}")
            repo.discard(*OPERATION_NOTES)
            announce(repo, made, dated=True)
        return 0

    def run(self, commits: Sequence[str]) -> int:
        """What is left to do is noted first, for `--continue` after a conflict."""
        repo, action = self._repo, "revert" if self._reverts else "pick"
        for place, oid in enumerate(commits):
            if repo.note(_START):
                todo = "".join(f"{action} {repo.one_line(left)}\n" for left in commits[place:])
                repo.replace_file(repo.path(_TODO), todo)
            if self._pick(oid):
                return 1
        repo.discard(_TODO, _START)
        return 0

    def resume(self, action: str) -> int:
        repo, pending = self._repo, self._repo.refs.get(self._note)
        if action == "quit":
            repo.discard(*OPERATION_NOTES, _TODO, _START)
            return 0
        either = action == "abort" and (repo.note("REVERT_HEAD") or repo.note("CHERRY_PICK_HEAD"))
        if not (pending or either or repo.note(_TODO)):
            what = self._verb if action == "skip" else "cherry-pick or revert"
            raise self._failed(f"error: no {what} in progress")
        left = re.findall(r"(?m)^\w+ (\w+)", repo.note(_TODO) or "")[1:]
        if action == "abort":
            start = repo.refs.get(_START) or repo.head
            undo_merge(repo, start)
            move_head(repo, start, start or "")
            return 0
        if action == "skip":
            undo_merge(repo, repo.head)
            repo.discard(*OPERATION_NOTES)
        elif pending and commit(repo, ["-m", tidied(repo.note("MERGE_MSG") or "", comments=True)]):
            return 1
        return self.run(_commits(repo, left, self._reverts))


def _commits(repo: Repository, words: Sequence[str], newest_first: bool) -> list[str]:
    tips: list[Tip] = []
    for word in words:
        found = tips_of(repo, word)
        if not found or not all(repo.store.peel(tip.id, "commit") for tip in found):
            raise fatal(f"bad revision '{word}'")
        tips += found
    if not any(tip.excluded for tip in tips):
        return [repo.store.peel(tip.id) or tip.id for tip in tips]
    commits = list(Walk(repo, repo.parse("", []), Pathspec(repo)).commits(tips))
    return commits if newest_first else commits[::-1]


def _apply(repo: Repository, args: list[str], verb: str) -> int:
    given = repo.parse(_OPTIONS, args)
    picker = _Picker(repo, given, verb)
    if action := given.last_of("continue", "abort", "skip", "quit"):
        return picker.resume(action)
    if not given.operands or given.paths:
        raise usage(f"{verb} [<options>] <commit-ish>...")
    commits = _commits(repo, given.operands, verb == "revert")
    if not commits:
        raise GitError(f"error: empty commit set passed\nfatal: {verb} failed", 128)
    if len(commits) > 1 and repo.head:
        repo.replace_file(repo.path(_START), f"{repo.head}\n")
    return picker.run(commits)


def revert(repo: Repository, args: list[str]) -> int:
    return _apply(repo, args, "revert")


def cherry_pick(repo: Repository, args: list[str]) -> int:
    return _apply(repo, args, "cherry-pick")
