"""The options that every command shares for choosing changes and printing them."""

import re
from collections.abc import Sequence
from typing import Final

from linuxops_env.host.formats.git.errors import GitError, NotModelledError
from linuxops_env.host.formats.git.objects import NO_ID, Entry, Snapshot
from linuxops_env.host.sim.kernel.files import decode, encode
from linuxops_env.host.sim.libc import line_diff
from linuxops_env.host.sim.libc.patterns import compile_regex
from linuxops_env.host.sim.programs.git import diffstat
from linuxops_env.host.sim.programs.git.changes import (
    RENAME_THRESHOLD,
    Change,
    compare,
    is_binary,
    with_renames,
)
from linuxops_env.host.sim.programs.git.invocation import Arguments
from linuxops_env.host.sim.programs.git.pathspec import Pathspec, quoted
from linuxops_env.host.sim.programs.git.repository import Repository

DIFF_OPTIONS: Final = """
patch|p|u no-patch|s U=? unified= stat=? numstat shortstat summary name-only name-status raw
patch-with-stat diff-filter= S= G= pickaxe-regex pickaxe-all M|find-renames=? no-renames R
w|ignore-all-space b|ignore-space-change ignore-space-at-eol a|text z no-prefix full-index
no-color color=? no-ext-diff no-textconv minimal abbrev=? no-abbrev exit-code
"""
_STYLES: Final = ("patch", "raw", "stat", "numstat", "shortstat", "summary")
_FUNCTION: Final = re.compile(rb"[A-Za-z_$]")


def refuse_colour(given: Arguments) -> None:
    if given.get("color") in ("", "always"):
        raise NotModelledError("colour")


def function_above(lines: Sequence[bytes], start: int, stop: int = 0) -> str:
    """What follows a hunk's `@@`: the nearest line before it that starts like a definition."""
    found = next(
        (lines[n] for n in range(start - 1, stop - 1, -1) if _FUNCTION.match(lines[n])), b""
    )
    return f" {decode(found[:80].rstrip())}" if found else ""


class Differ:
    """`default` names the styles to print when the options name none."""

    def __init__(
        self, repo: Repository, given: Arguments, *default: str, plumbing: bool = False
    ) -> None:
        refuse_colour(given)
        self._repo, self._given, self._plumbing = repo, given, plumbing
        self.styles = {style for style in _STYLES if style in given}
        self.styles |= {"patch"} if given.any("U", "unified", "patch-with-stat") else set()
        self.styles |= {"stat"} if "patch-with-stat" in given else set()
        if names := given.last_of("name-only", "name-status"):
            self.styles = {names}
        self.styles = set() if "no-patch" in given else self.styles or set(default)
        self.context = max(0, given.number(given.last_of("U", "unified") or "U", 3))
        self.filters = given.any("diff-filter", "S", "G")
        self._renames = "M" in given or (
            not plumbing and repo.config.get("diff.renames") != "false"
        )
        if unknown := set("".join(given.all("diff-filter")).upper()) - set("ACDMRTUXB"):
            letter, text = min(unknown), given.get("diff-filter")
            raise GitError(f"error: unknown change class '{letter}' in --diff-filter={text}", 129)

    # Choosing

    def changes(self, old: Snapshot, new: Snapshot, spec: Pathspec | None = None) -> list[Change]:
        self._repo.budget.spend(len(old) + len(new))
        changes = compare(*((new, old) if "R" in self._given else (old, new)), spec)
        if self._renames and "no-renames" not in self._given:
            changes = with_renames(self._repo.store, changes, self._threshold())
        return self.filtered(changes)

    def _threshold(self) -> float:
        found = re.fullmatch(r"([0-9]{1,9})(%?)", self._given.get("M") or "")
        if found is None:
            return RENAME_THRESHOLD
        return int(found[1]) if found[2] else 100 * float(f"0.{found[1]}")

    def filtered(self, changes: list[Change]) -> list[Change]:
        if self._given.any("S", "G"):
            picked = [change for change in changes if self._is_picked(change)]
            changes = changes if picked and "pickaxe-all" in self._given else picked
        letters = "".join(self._given.all("diff-filter"))
        return [
            change
            for change in changes
            if change.status.lower() not in letters
            and (change.status in letters or letters == letters.lower())
        ]

    def _is_picked(self, change: Change) -> bool:
        given, (old, new) = self._given, self._contents(change)
        text, fold = given.get("S") or given.get("G") or "", "regexp-ignore-case" in given
        if "S" in given and "pickaxe-regex" not in given:
            needle = encode(text)
            if fold:
                old, new, needle = old.lower(), new.lower(), needle.lower()
            return old.count(needle) != new.count(needle)
        regex = compile_regex(self._repo.process, text, extended=True, ignore_case=fold)
        before, after, edits = self._edits(old, new)
        removed = [line for edit in edits for line in before[edit.old_start : edit.old_end]]
        added = [line for edit in edits for line in after[edit.new_start : edit.new_end]]
        self._repo.budget.spend(10 * (len(removed) + len(added)))
        counts = [
            sum(len(regex.spans(decode(line).rstrip("\n"))) for line in lines)
            for lines in (removed, added)
        ]
        return (
            counts[0] != counts[1] if "S" in given else any(counts) and not self._binary(old, new)
        )

    # Comparing

    def _contents(self, change: Change) -> tuple[bytes, bytes]:
        old, new = (self._repo.store.blob(e.id) if e else b"" for e in (change.old, change.new))
        return old, new

    def _binary(self, *contents: bytes) -> bool:
        return "a" not in self._given and any(map(is_binary, contents))

    def _essence(self, line: bytes) -> bytes:
        if "w" in self._given:
            return b"".join(line.split())
        return re.sub(rb"\s+", b" ", line.rstrip()) if "b" in self._given else line.rstrip()

    def _edits(
        self, old: bytes, new: bytes
    ) -> tuple[list[bytes], list[bytes], list[line_diff.Change]]:
        self._repo.budget.spend(20 + (old.count(b"\n") + new.count(b"\n") >> 1))
        sides = before, after = line_diff.split_lines(old), line_diff.split_lines(new)
        if self._given.any("w", "b", "ignore-space-at-eol"):
            sides = [*map(self._essence, before)], [*map(self._essence, after)]
        horizon = len(before) + len(after)
        return before, after, line_diff.diff_lines(*sides, self._repo.budget, horizon=horizon)

    def _tally(self, change: Change) -> diffstat.Tally:
        name, (old, new) = diffstat.stat_name(self._repo, change), self._contents(change)
        if self._binary(old, new):
            return diffstat.Tally(name, len(new) * (old != new), len(old) * (old != new), True)
        edits = self._edits(old, new)[2]
        added = sum(edit.new_end - edit.new_start for edit in edits)
        return diffstat.Tally(name, added, sum(edit.old_end - edit.old_start for edit in edits))

    # Printing

    def render(self, changes: Sequence[Change], unstored: Snapshot | None = None) -> str:
        """`unstored` has the files that are only in the work tree, whose ids `--raw` leaves out."""
        styles, text = self.styles, ""
        if styles & {"raw", "name-only", "name-status"}:
            text += "".join(self._listed(change, unstored or {}) for change in changes)
        if styles & {"stat", "numstat", "shortstat"}:
            text += self._statistics([change for change in changes if change.status != "U"])
        if "summary" in styles:
            text += "".join(diffstat.summary(self._repo, change) for change in changes)
        if "patch" in styles:
            text += "\n" * bool(text) + "".join(map(self._patch, changes))
        return text

    def _statistics(self, changes: Sequence[Change]) -> str:
        tallies = [
            tally
            for change in changes
            if any((tally := self._tally(change))[1:]) or not self._differs_in_space_only(change)
        ]
        text = ""
        if "numstat" in self.styles:
            if "z" in self._given:
                raise NotModelledError("--numstat with -z")
            for name, added, removed, binary in tallies:
                text += f"-\t-\t{name}\n" if binary else f"{added}\t{removed}\t{name}\n"
        if "stat" in self.styles and tallies:
            width = self._given.get("stat") or str(diffstat.STAT_WIDTH)
            if not re.fullmatch(r"[0-9]{1,4}", width):
                raise NotModelledError(f"--stat={width}")
            text += diffstat.table(tallies, int(width))
        return text + (diffstat.totals(tallies) if "shortstat" in self.styles and tallies else "")

    @staticmethod
    def _differs_in_space_only(change: Change) -> bool:
        """For a change in which no line counts as changed."""
        old, new = change.old, change.new
        return bool(change.status == "M" and old and new and old.mode == new.mode)

    def _id(self, entry: Entry | None, whole: bool) -> str:
        oid = entry.id if entry else NO_ID
        return oid if whole else self._repo.short(oid, self._given.number("abbrev", 0))

    def _listed(self, change: Change, unstored: Snapshot) -> str:
        fields = [change.path]
        if "name-only" not in self.styles:
            fields = [change.source] * (change.status == "R") + fields
        if "z" not in self._given:
            fields = [quoted(self._repo, field) for field in fields]
        status = f"R{change.similarity:03}" if change.status == "R" else change.status
        if "raw" in self.styles:
            whole = "no-abbrev" in self._given or (self._plumbing and "abbrev" not in self._given)
            modes = [f"{entry.mode if entry else 0:06o}" for entry in (change.old, change.new)]
            new = None if change.path in unstored else change.new
            status = (
                " ".join([":" + modes[0], modes[1], self._id(change.old, whole)])
                + f" {self._id(new, whole)} {status}"
            )
        fields = fields if "name-only" in self.styles else [status, *fields]
        return "\0".join([*fields, ""]) if "z" in self._given else "\t".join(fields) + "\n"

    def _patch(self, change: Change) -> str:
        repo, old, new = self._repo, change.old, change.new
        if change.status == "U":
            return f"* Unmerged path {change.path}\n"
        if change.status == "T":
            halves = change._replace(status="D", new=None), change._replace(status="A", old=None)
            return "".join(map(self._patch, halves))
        prefixes = ("", "") if "no-prefix" in self._given else ("a/", "b/")
        left, right = prefixes[::-1] if "R" in self._given else prefixes
        left, right = quoted(repo, left + change.source), quoted(repo, right + change.path)
        head = f"diff --git {left} {right}\n" + self._attributes(change)
        if old and new and old.id == new.id:
            return head
        whole = "full-index" in self._given
        mode = f" {old.mode:o}" if old and new and old.mode == new.mode else ""
        head += f"index {self._id(old, whole)}..{self._id(new, whole)}{mode}\n"
        left, right = left if old else "/dev/null", right if new else "/dev/null"
        if self._binary(*(contents := self._contents(change))):
            return f"{head}Binary files {left} and {right} differ\n"
        hunks = self._hunks(*contents)
        if not hunks:
            return "" if self._differs_in_space_only(change) else head
        left, right = (name + "\t" * (" " in name) for name in (left, right))
        return f"{head}--- {left}\n+++ {right}\n{hunks}"

    def _attributes(self, change: Change) -> str:
        old, new, text = change.old, change.new, ""
        if old and new and old.mode != new.mode:
            text = f"old mode {old.mode:o}\nnew mode {new.mode:o}\n"
        elif not (old and new) and (entry := old or new):
            text = f"{'deleted' if old else 'new'} file mode {entry.mode:o}\n"
        if change.status == "R":
            source, path = quoted(self._repo, change.source), quoted(self._repo, change.path)
            text += (
                f"similarity index {change.similarity}%\nrename from {source}\nrename to {path}\n"
            )
        return text

    def _hunks(self, old: bytes, new: bytes) -> str:
        before, after, edits = self._edits(old, new)
        # Unchanged lines are shown as they are now, which matters when space is ignored.
        shown, x, y = list(before), 0, 0
        for edit in [*edits, line_diff.Change(len(before), 0, len(after), 0)]:
            shown[x : edit.old_start] = after[y : edit.new_start]
            x, y = edit.old_end, edit.new_end
        parts, function, searched = [], "", 0
        for hunk in line_diff.group_hunks(edits, self.context):
            heading, body = line_diff.unified_hunk(shown, after, hunk, self.context)
            start = line_diff.hunk_extent(hunk, len(before), self.context).old_start
            function, searched = function_above(before, start, searched) or function, start
            parts.append(f"{decode(heading)}{function}\n{decode(body)}")
        return "".join(parts)
