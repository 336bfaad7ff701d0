"""git status."""

import re
from collections.abc import Sequence
from typing import Final

from linuxops_env.host.formats.git.errors import NotModelledError, fatal
from linuxops_env.host.formats.git.refs import REMOTES, TAGS, short_name
from linuxops_env.host.sim.programs.git.changes import Change, compare, with_renames
from linuxops_env.host.sim.programs.git.pathspec import Pathspec, quoted
from linuxops_env.host.sim.programs.git.repository import Repository
from linuxops_env.host.sim.programs.git.times import counted
from linuxops_env.host.sim.programs.git.worktree import WorkTree, collapsed

_LABELS: Final = {
    "A": "new file",
    "D": "deleted",
    "M": "modified",
    "R": "renamed",
    "T": "typechange",
}
# By the stages that the index has.
_CONFLICTS: Final[dict[tuple[int, ...], tuple[str, str]]] = {
    (1,): ("DD", "both deleted"),
    (2,): ("AU", "added by us"),
    (3,): ("UA", "added by them"),
    (1, 2): ("UD", "deleted by them"),
    (1, 3): ("DU", "deleted by us"),
    (2, 3): ("AA", "both added"),
    (1, 2, 3): ("UU", "both modified"),
}
_ADD: Final = 'use "git add <file>..." to'


def divergence(repo: Repository, branch: str | None) -> tuple[str, int, int] | None:
    """A branch's upstream, and how far ahead and behind it the branch is; -1 if it is gone."""
    upstream, own = repo.upstream(branch), repo.refs.get(f"refs/heads/{branch}")
    if upstream is None or own is None:
        return None
    if (other := repo.refs.get(upstream)) is None:
        return short_name(upstream), -1, -1
    ours, theirs = repo.store.ancestors([own]), repo.store.ancestors([other])
    return short_name(upstream), len(ours - theirs), len(theirs - ours)


def in_brief(ahead: int, behind: int) -> str:
    parts = [f"ahead {ahead}"] * (ahead > 0) + [f"behind {behind}"] * (behind > 0)
    return "gone" if ahead < 0 else ", ".join(parts)


def tracking_lines(repo: Repository) -> list[str]:
    if (found := divergence(repo, repo.branch)) is None:
        return []
    name, ahead, behind = found
    if ahead < 0:
        said = f"Your branch is based on '{name}', but the upstream is gone."
        return [said, '  (use "git branch --unset-upstream" to fixup)']
    if ahead and behind:
        return [
            f"Your branch and '{name}' have diverged,",
            f"and have {ahead} and {behind} different commits each, respectively.",
            '  (use "git pull" to merge the remote branch into yours)',
        ]
    if ahead:
        said = f"Your branch is ahead of '{name}' by {counted(ahead, 'commit')}."
        return [said, '  (use "git push" to publish your local commits)']
    if behind:
        said = f"Your branch is behind '{name}' by {counted(behind, 'commit')}"
        return [
            f"{said}, and can be fast-forwarded.",
            '  (use "git pull" to update your local branch)',
        ]
    return [f"Your branch is up to date with '{name}'."]


def detachment(repo: Repository) -> str | None:
    """Where a detached HEAD is, or started."""
    for move in repo.refs.log("HEAD"):
        if found := re.fullmatch(r"checkout: moving from \S+ to (.+)", move.message):
            ref = repo.refs.expand(found[1]) or ""
            named = ref.startswith((TAGS, REMOTES, "refs/heads/")) and (
                repo.store.peel(repo.refs.get(ref) or move.new) == move.new
            )
            name = re.sub(r"^refs/(tags|remotes)/", "", ref) if named else repo.short(move.new)
            return f"HEAD detached {'at' if move.new == repo.head else 'from'} {name}"
    return None


class Status:
    def __init__(
        self, repo: Repository, spec: Pathspec, untracked: str = "normal", *, renames: bool = True
    ) -> None:
        self._repo, self._lists_untracked, index, tree = (
            repo,
            untracked != "no",
            repo.index,
            WorkTree(repo),
        )
        self.conflicts = {
            path: _CONFLICTS[tuple(sorted(index.conflicts[path]))]
            for path in spec.select(index.conflicts)
        }
        head = {p: e for p, e in repo.store.files(repo.head).items() if p not in index.conflicts}
        self.staged = compare(head, index.files, spec)
        self.staged = with_renames(repo.store, self.staged) if renames else self.staged
        self.unstaged = compare(index.files, tree.snapshot(spec.select(index.files)), spec)
        self.untracked: list[str] = []
        self.ignored: list[str] = []
        if untracked != "no":
            found = tree.untracked()
            self.untracked, self.ignored = spec.select(found.files), spec.select(found.ignored)
            if untracked != "all":
                here = index.paths()
                self.untracked = collapsed(self.untracked, here, spec)
                self.ignored = collapsed(self.ignored, here + found.files, spec)

    def short(self, *, from_top: bool, end: str, ignored: bool) -> str:
        def name(path: str) -> str:
            shown = path if from_top else self._repo.shown(path)
            return shown if end == "\0" else quoted(self._repo, shown, spaces=True)

        codes = {change.path: f"{change.status} " for change in self.staged}
        for change in self.unstaged:
            codes[change.path] = codes.get(change.path, " ")[0] + change.status
        codes |= {path: code for path, (code, _) in self.conflicts.items()}
        sources = {
            change.path: name(change.source) for change in self.staged if change.status == "R"
        }
        rows = [(codes[path], name(path), sources.get(path)) for path in sorted(codes)]
        rows += [("??", name(path), None) for path in self.untracked]
        rows += [("!!", name(path), None) for path in self.ignored if ignored]
        renamed = "{1}\0{0}" if end == "\0" else "{0} -> {1}"
        return "".join(
            f"{code} {renamed.format(source, path) if source else path}{end}"
            for code, path, source in rows
        )

    def _name(self, path: str) -> str:
        return quoted(self._repo, self._repo.shown(path))

    def _described(self, changes: Sequence[Change]) -> list[str]:
        return [
            f"{_LABELS[change.status] + ':':12}"
            + f"{self._name(change.source)} -> " * (change.status == "R")
            + self._name(change.path)
            for change in changes
        ]

    def _operation(self) -> list[str]:
        repo, stuck = self._repo, bool(self._repo.index.conflicts)
        if repo.note("MERGE_HEAD") and stuck:
            fix, abort = (
                'fix conflicts and run "git commit"',
                'use "git merge --abort" to abort the merge',
            )
            return ["You have unmerged paths.", f"  ({fix})", f"  ({abort})", ""]
        if repo.note("MERGE_HEAD"):
            said = "All conflicts fixed but you are still merging."
            return [said, '  (use "git commit" to conclude merge)', ""]
        for verb, note in (("cherry-pick", "CHERRY_PICK_HEAD"), ("revert", "REVERT_HEAD")):
            if oid := repo.refs.get(note):
                return [
                    f"You are currently {verb}ing commit {repo.short(oid)}.",
                    f"  ({'fix conflicts and' if stuck else 'all conflicts fixed:'} "
                    f'run "git {verb} --continue")',
                    f'  (use "git {verb} --skip" to skip this patch)',
                    f'  (use "git {verb} --abort" to cancel the {verb} operation)',
                    "",
                ]
        return []

    def _sections(self, ignored: bool) -> list[tuple[str, list[str], list[str]]]:
        repo = self._repo
        unstage = "git restore --staged" if repo.head else "git rm --cached"
        merging = repo.note("MERGE_HEAD") or repo.note("CHERRY_PICK_HEAD")
        undo = [] if merging else [f'use "{unstage} <file>..." to unstage']
        resolve = f"{_ADD} mark resolution"
        if any("D" in code for code, _ in self.conflicts.values()):
            resolve = 'use "git add/rm <file>..." as appropriate to mark resolution'
        add = "add/rm" if any(change.status == "D" for change in self.unstaged) else "add"
        update = [
            f'use "git {add} <file>..." to update what will be committed',
            'use "git restore <file>..." to discard changes in working directory',
        ]
        conflicts = [f"{said + ':':17}{self._name(p)}" for p, (_, said) in self.conflicts.items()]
        include = "include in what will be committed"
        return [
            ("Changes to be committed", undo, self._described(self.staged)),
            ("Unmerged paths", [*undo, resolve], conflicts),
            ("Changes not staged for commit", update, self._described(self.unstaged)),
            ("Untracked files", [f"{_ADD} {include}"], [*map(self._name, self.untracked)]),
            (
                "Ignored files",
                [f'use "git add -f <file>..." to {include}'],
                [*map(self._name, self.ignored if ignored else [])],
            ),
        ]

    def _verdict(self) -> list[str]:
        if self.staged:
            hidden = "Untracked files not listed (use -u option to show untracked files)"
            return [hidden] * (not self._lists_untracked)
        if self._repo.note("MERGE_HEAD") and not self.conflicts:
            return []
        if self.unstaged or self.conflicts:
            return ['no changes added to commit (use "git add" and/or "git commit -a")']
        if self.untracked:
            return ['nothing added to commit but untracked files present (use "git add" to track)']
        if self._repo.head is None:
            return ['nothing to commit (create/copy files and use "git add" to track)']
        if not self._lists_untracked:
            return ["nothing to commit (use -u to show untracked files)"]
        return ["nothing to commit, working tree clean"]

    def long(self, *, ignored: bool = False, unborn: str = "No commits yet") -> str:
        repo = self._repo
        place = f"On branch {repo.branch}" if repo.branch else detachment(repo)
        lines, tracking = [place or "Not currently on any branch."], tracking_lines(repo)
        lines += tracking + [""] * bool(tracking) + self._operation()
        lines += ["", unborn, ""] * (repo.head is None)
        for title, hints, rows in self._sections(ignored):
            if rows:
                lines += [f"{title}:", *(f"  ({h})" for h in hints), *(f"\t{r}" for r in rows), ""]
        return "".join(f"{line}\n" for line in lines + self._verdict())


def _branch_line(repo: Repository) -> str:
    if repo.branch is None:
        return "## HEAD (no branch)"
    text = f"## {'No commits yet on ' * (repo.head is None)}{repo.branch}"
    if found := divergence(repo, repo.branch):
        brief = in_brief(*found[1:])
        text += f"...{found[0]}" + f" [{brief}]" * bool(brief)
    return text


def status(repo: Repository, args: list[str]) -> None:
    options = "s|short long porcelain=? b|branch z u|untracked-files=? ignored no-renames"
    given = repo.parse(options, args)
    if given.get("porcelain") not in (None, "", "v1", "1"):
        raise NotModelledError(f"--porcelain={given.get('porcelain')}")
    untracked = repo.config.get("status.showuntrackedfiles") or "normal"
    untracked = given.get("u") or "all" if "u" in given else untracked
    if untracked not in ("no", "normal", "all"):
        raise fatal(f"Invalid untracked files mode '{untracked}'")
    found = Status(repo, Pathspec(repo, given.words), untracked, renames="no-renames" not in given)
    style, ignored = given.last_of("s", "long", "porcelain", "z"), "ignored" in given
    if style == "long" or not (style or repo.config.flag("status.short")):
        repo.process.write(found.long(ignored=ignored))
        return
    end = "\0" if "z" in given else "\n"
    heading = _branch_line(repo) + end if "b" in given else ""
    from_top = given.any("porcelain", "z")
    repo.process.write(heading + found.short(from_top=from_top, end=end, ignored=ignored))
