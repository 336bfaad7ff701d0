"""The ways that diff prints the changes between two files."""

import itertools
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Final, NamedTuple

from linuxops_env.host.sim.kernel.files import decode, encode
from linuxops_env.host.sim.libc.line_diff import Change, hunk_extent, marked, unified_hunk
from linuxops_env.host.sim.programs.text.inputs import display_width

_TAB: Final = 8
_GUTTER: Final = 3
_FUNCTION_START: Final = re.compile(rb"[A-Za-z$_]")
GROUP_DIRECTIVE: Final = re.compile(rb"%([<>=%])")
LINE_DIRECTIVE: Final = re.compile(rb"%([lL%]|-?[0-9]{0,2}dn|c'\\012')")


class Comparison(NamedTuple):
    old: Sequence[bytes]
    new: Sequence[bytes]
    changes: Sequence[Change]

    def runs(self) -> Iterator[tuple[bool, Change]]:
        """Both files from end to end, as stretches that differ (True) or agree."""
        x = y = 0
        for change in self.changes:
            if change.old_start > x or change.new_start > y:
                yield False, Change(x, change.old_start, y, change.new_start)
            yield True, change
            x, y = change.old_end, change.new_end
        if x < len(self.old) or y < len(self.new):
            yield False, Change(x, len(self.old), y, len(self.new))

    def lines(self, change: Change) -> tuple[Sequence[bytes], Sequence[bytes]]:
        return self.old[change[0] : change[1]], self.new[change[2] : change[3]]


def _range(start: int, end: int) -> bytes:
    return b"%d,%d" % (start + 1, end) if end - start > 1 else b"%d" % end


def _letter(removed: Sequence[bytes], added: Sequence[bytes]) -> bytes:
    return b"c" if removed and added else b"d" if removed else b"a"


def normal(files: Comparison) -> Iterator[bytes]:
    for change in files.changes:
        removed, added = files.lines(change)
        yield _range(*change[:2]) + _letter(removed, added) + _range(*change[2:]) + b"\n"
        yield marked(b"< ", removed) + b"---\n" * bool(removed and added) + marked(b"> ", added)


def ed_script(files: Comparison) -> Iterator[bytes]:
    for change in reversed(files.changes):
        removed, added = files.lines(change)
        yield _range(*change[:2]) + _letter(removed, added) + b"\n"
        yield b"".join(added).removesuffix(b"\n") + b"\n.\n" if added else b""


def function_names(old: Sequence[bytes], starts: Sequence[int]) -> list[bytes]:
    """For each start, in rising order, the last line above it that could begin a C function."""
    names, name = [], b""
    for previous, start in itertools.pairwise([0, *starts]):
        name = next(filter(_FUNCTION_START.match, reversed(old[previous:start])), name)
        names.append(name and b" " + name[:40].rstrip())
    return names


def unified(files: Comparison, context: int, function: bytes) -> bytes:
    heading, body = unified_hunk(files.old, files.new, files.changes, context)
    return heading + function + b"\n" + body


def copied_context(files: Comparison, context: int, function: bytes) -> bytes:
    extent, parts = (
        hunk_extent(files.changes, len(files.old), context),
        [b"*" * 15, function, b"\n"],
    )
    sides = ((files.old, 0, b"*** %b ****\n", b"- "), (files.new, 2, b"--- %b ----\n", b"+ "))
    for lines, at, heading, sign in sides:
        position, end = extent[at : at + 2]
        parts.append(heading % _range(position, end))
        if any(change[at] < change[at + 1] for change in files.changes):
            for change in files.changes:
                parts.append(marked(b"  ", lines[position : change[at]]))
                position = change[at + 1]
                mark = b"! " if all(files.lines(change)) else sign
                parts.append(marked(mark, lines[change[at] : position]))
            parts.append(marked(b"  ", lines[position:end]))
    return b"".join(parts)


class Columns:
    """The layout of `diff -y`."""

    def __init__(self, width: int, expands_tabs: bool) -> None:
        stop = 1 if expands_tabs else _TAB
        offset = (width + stop + _GUTTER) // (2 * stop) * stop
        self._half = max(0, min(offset - _GUTTER, width - offset))
        self._second, self._expands = offset if self._half else width, expands_tabs

    def rows(self, files: Comparison, common: str) -> Iterator[bytes]:
        """`common` says where equal lines go: to "both" columns, the "left" or "none"."""
        for differs, run in files.runs():
            for left, right in itertools.zip_longest(*files.lines(run), fillvalue=b""):
                if differs:
                    yield self._row(left, "|" if left and right else "<" if left else ">", right)
                elif common == "both":
                    yield self._row(left, " " if left and right else "(" if left else ")", right)
                elif common == "left":
                    yield self._row(left, "(", b"")

    def _row(self, left: bytes, mark: str, right: bytes) -> bytes:
        text, column = self._clipped(left)
        ends = left.endswith(b"\n"), right.endswith(b"\n")
        if mark != " ":
            middle = (self._half + self._second - 1) // 2
            mark = mark if mark != "|" or ends[0] == ends[1] else "/" if ends[0] else "\\"
            text, column = text + self._padding(column, middle) + mark, middle + 1
        if right not in (b"", b"\n"):
            text += self._padding(column, self._second) + self._clipped(right)[0]
        return encode(text + "\n" * any(ends))

    def _padding(self, start: int, end: int) -> str:
        tabs = 0 if self._expands else end // _TAB - start // _TAB
        return "\t" * tabs + " " * (end % _TAB) if tabs > 0 else " " * (end - start)

    def _clipped(self, line: bytes) -> tuple[str, int]:
        text = decode(line).removesuffix("\n")
        text = (text.expandtabs() if self._expands else text)[: self._half]
        if text.isascii() and "\t" not in text:
            return text, len(text)
        column = 0
        for index, char in enumerate(text):
            reached = column + (_TAB - column % _TAB if char == "\t" else display_width(char))
            if reached + (char == "\t") > self._half:
                return text[:index], column
            column = reached
        return text, column


def merged(
    files: Comparison, formats: Mapping[str, bytes], spend: Callable[[int], None]
) -> Iterator[bytes]:
    """Output by the --*-line-format and --*-group-format options, given under those names."""

    def shown(kind: str, lines: Sequence[bytes], start: int) -> bytes:
        format = formats.get(f"{kind}-line-format", formats.get("line-format", b"%l\n"))
        spend(len(lines) * (3 + len(format)))
        return b"".join([_line(format, line, row) for row, line in enumerate(lines, start + 1)])

    changed = formats.get("changed-group-format")
    groups = {
        b"d": formats.get("old-group-format", b"%<" if changed is None else changed),
        b"a": formats.get("new-group-format", b"%>" if changed is None else changed),
    }
    groups[b"c"] = groups[b"d"] + groups[b"a"] if changed is None else changed
    for differs, run in files.runs():
        old, new = files.lines(run)
        format = (
            groups[_letter(old, new)] if differs else formats.get("unchanged-group-format", b"%=")
        )
        for index, piece in enumerate(GROUP_DIRECTIVE.split(format)):
            if index % 2 == 0 or piece == b"%":
                yield piece
            elif piece == b">":
                yield shown("new", new, run.new_start)
            elif piece == b"<" or not differs:
                yield shown("old" if piece == b"<" else "unchanged", old, run.old_start)


def _line(format: bytes, line: bytes, row: int) -> bytes:
    values = {b"l": line.removesuffix(b"\n"), b"L": line, b"%": b"%", b"c'\\012'": b"\n"}
    return LINE_DIRECTIVE.sub(lambda m: values[m[1]] if m[1] in values else m[0][:-1] % row, format)
