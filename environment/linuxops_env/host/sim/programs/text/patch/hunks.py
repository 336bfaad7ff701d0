"""A hunk, where it fits in a file, and how it is written when it fits nowhere."""

import re
from itertools import groupby
from typing import NamedTuple

from linuxops_env.host.sim.kernel.budget import Budget
from linuxops_env.host.sim.libc.line_diff import split_lines


class Hunk(NamedTuple):
    """Lines marked ` `, `-` or `+`. A side with none starts at the line that would follow it."""

    old_start: int
    new_start: int
    lines: list[tuple[str, bytes]]
    title: bytes = b""

    def side(self, mark: str) -> list[bytes]:
        return [line for kind, line in self.lines if kind in (" ", mark)]

    def reversed(self) -> "Hunk":
        swap = {"-": "+", "+": "-", " ": " "}
        lines = [(swap[kind], line) for kind, line in self.lines]
        return Hunk(self.new_start, self.old_start, removals_first(lines), self.title)

    def context(self) -> tuple[int, int]:
        """How many unchanged lines come before the first change, and after the last."""
        marks = "".join(kind for kind, _ in self.lines)
        return len(marks) - len(marks.lstrip()), len(marks) - len(marks.rstrip())

    def as_unified(self, shift: int) -> bytes:
        def span(start: int, count: int) -> bytes:
            return b"%d" % start if count == 1 else b"%d,%d" % (start - (not count), count)

        old = span(self.old_start + shift, len(self.side("-")))
        new = span(self.new_start + shift, len(self.side("+")))
        body = b"".join(kind.encode() + line for kind, line in self.lines)
        return b"@@ -%b +%b @@%b\n%b" % (old, new, self.title, body)

    def as_context(self, shift: int, is_normal: bool) -> bytes:
        marked: list[tuple[str, bytes, bytes]] = []
        for _, group in groupby(self.lines, lambda entry: entry[0] == " "):
            run = list(group)
            replaces = not is_normal and len({kind for kind, _ in run}) > 1
            marked += [(kind, b"!" if replaces else kind.encode(), line) for kind, line in run]
        parts = [b"***************" + self.title + b"\n"]
        stars, dashes = (b"", b" -----") if is_normal else (b" ****", b" ----")
        for mark, start, opening, closing in (
            ("-", self.old_start + shift, b"*** ", stars),
            ("+", self.new_start + shift, b"--- ", dashes),
        ):
            lines = [shown + b" " + line for kind, shown, line in marked if kind in (" ", mark)]
            span = b"%d,%d" % (start, start + len(lines) - 1)
            span = span if lines[1:] else b"%d" % start if lines else b"0"
            parts += (opening, span, closing, b"\n", *lines)
        return b"".join(parts)


def removals_first(lines: list[tuple[str, bytes]]) -> list[tuple[str, bytes]]:
    runs = groupby(lines, lambda entry: entry[0] == " ")
    return [entry for _, run in runs for entry in sorted(run, key=lambda entry: entry[0] == "+")]


def _loosely(line: bytes) -> bytes:
    return re.sub(rb"[ \t]+", b" ", line.removesuffix(b"\n")).rstrip(b" ")


class Subject:
    """A file being patched. Lines count from 1, and `done` of them are already in the result."""

    def __init__(self, budget: Budget, data: bytes, ignores_blanks: bool) -> None:
        budget.spend(data.count(b"\n") * (1 + 4 * ignores_blanks) + (len(data) >> 6))
        self.budget, self.lines, self._is_loose = budget, split_lines(data), ignores_blanks
        self._keys = list(map(_loosely, self.lines)) if ignores_blanks else self.lines
        self._result: list[bytes] = []
        # How far the last hunk was from its stated place, and how much the file has grown.
        self.done = self.offset = self.growth = 0

    def locate(self, hunk: Hunk, fuzz: int) -> int | None:
        """The nearest line where the hunk fits, with `fuzz` lines of context left unchecked."""
        self.budget.spend(5 + len(hunk.lines))
        old, guess, total = hunk.side("-"), hunk.old_start + self.offset, len(self.lines)
        if not old:
            return guess
        old = list(map(_loosely, old)) if self._is_loose else old
        before, after = hunk.context()
        head, tail = (fuzz + count - max(before, after) for count in (before, after))
        lowest, highest = self.done + 1, total - len(old) + max(0, tail) + 1
        # Context that is short on one side means that the file begins or ends there.
        if head < 0 and hunk.old_start <= 1:
            places = [1] if self.done <= before else []
        elif tail < 0:
            places = [highest] if highest >= lowest else []
        else:
            places = []
        wanted = old[max(0, head) : len(old) - max(0, tail)]

        def fits(place: int) -> bool:
            start = place - 1 + max(0, head)
            self.budget.spend(1 + (len(wanted) >> 5))
            return self._keys[start : start + len(wanted)] == wanted

        if (head < 0 and hunk.old_start <= 1) or tail < 0:
            found = next(filter(fits, places), None)
        else:
            centre = min(guess, highest)
            nearby = (
                place
                for distance in range(max(highest - centre, centre - lowest) + 1)
                for place in (centre + distance, centre - distance)
                if 1 <= place <= highest and (place >= lowest or place >= guess)
            )
            found = next(filter(fits, nearby), None)
        self.offset += 0 if found is None else found - guess
        return found

    def apply(self, hunk: Hunk, place: int) -> bool:
        """False if the hunk would change lines that an earlier one has passed."""
        at = place - 1
        if at + hunk.context()[0] < self.done:
            return False
        for kind, line in hunk.lines:
            if kind != " ":
                self._result += self.lines[self.done : at]
                self._result += [line] if kind == "+" else []
                self.done = at + (kind == "-")
            at += kind != "+"
        self.growth += len(hunk.side("+")) - len(hunk.side("-"))
        return True

    def has_other_line_ends(self, hunk: Hunk, place: int) -> bool:
        old = hunk.side("-")
        if not old or not self.lines:
            return False
        line = self.lines[max(1, min(place, len(self.lines))) - 1]
        return line.endswith(b"\r\n") != old[0].endswith(b"\r\n")

    def result(self) -> bytes:
        lines = self._result + self.lines[self.done :]
        whole = [line if line.endswith(b"\n") else line + b"\n" for line in lines[:-1]]
        return b"".join(whole + lines[-1:])
