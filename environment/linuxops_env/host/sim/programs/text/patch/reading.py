"""Finding the diffs in a patch file, among whatever other text it has."""

import codecs
import re
from dataclasses import dataclass, field
from typing import Final, NoReturn

from linuxops_env.host.sim.kernel.files import decode
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.libc.dates import parse_date
from linuxops_env.host.sim.libc.line_diff import split_lines
from linuxops_env.host.sim.programs.text.patch.hunks import Hunk, removals_first

_RANGE: Final = rb"([0-9]{1,18})(?:,([0-9]{1,18}))?"
_UNIFIED: Final = re.compile(rb"@@ -%b ?\+%b ?@(?:@( [^\n]*))?" % (_RANGE, _RANGE))
_NORMAL: Final = re.compile(rb"%b([acd])%b[ \t]*+\r?\n" % (_RANGE, _RANGE))
_ED: Final = re.compile(rb"%b[acdi]\n" % _RANGE)
_CONTEXT: Final = re.compile(rb"(?:\*\*\*|---) %b" % _RANGE)
_QUOTED: Final = rb'"(?:[^"\\]|\\.)*+"'
_GIT_NAMES: Final = re.compile(rb"diff --git (%b|\S++) ++(%b|\S++)\s*+" % (_QUOTED, _QUOTED))
_GIT_DETAIL: Final = re.compile(
    rb"(old|new|deleted file|new file) mode ([0-7]{6})|(rename|copy) (?:from|to) "
    rb"|index ([0-9a-f]++)\.\.([0-9a-f]++)(?: ([0-7]{6}))?"
)
_EMPTY_BLOB: Final = b"e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"
# What a diff says of the file on one side.
HAS_LINES, EMPTY, ABSENT = range(3)


@dataclass
class Header:
    """The lists have the old side, then the new. `row` is where the first hunk begins."""

    names: list[str | None] = field(default_factory=lambda: [None, None])
    stamps: list[bytes] = field(default_factory=lambda: [b"", b""])
    states: list[int] = field(default_factory=lambda: [HAS_LINES, HAS_LINES])
    modes: list[int] = field(default_factory=lambda: [0, 0])
    index: str | None = None
    kind: str = ""
    # "rename" or "copy", which only git's diffs have.
    move: str = ""
    is_git: bool = False
    row: int = 0
    lead: list[bytes] = field(default_factory=list)


def fatal(process: Process, message: str) -> NoReturn:
    process.die(f"**** {message}", 2)


class Reader:
    def __init__(self, process: Process, data: bytes, strip: int | None, is_binary: bool) -> None:
        process.machine.budget.spend(6 * data.count(b"\n") + (len(data) >> 5))
        self.process, self.strip, self.is_binary = process, strip, is_binary
        self.lines, self.at = split_lines(data), 0
        self.indent, self.strips_returns = 0, False

    def _stripped(self, name: bytes) -> str | None:
        if name.startswith(b'"'):
            octal = re.sub(rb'\\([^0-3abfnrtv"\\])', rb"\1", name[1:-1])
            name = codecs.escape_decode(octal)[0]
        parts = re.split("/+", decode(name), maxsplit=min(self.strip or 0, len(name) + 1))
        if self.strip == 0:
            return decode(name) or None
        return parts[-1] or None if self.strip is None or len(parts) > self.strip else None

    def _take_name(self, header: Header, side: int, text: bytes) -> bool:
        """Notes the name and time on a header line. True if they say that there is no such file."""
        text = text.strip()
        match = re.match(_QUOTED + (rb"|[^\t]*" if b"\t" in text else rb"|\S*"), text)
        name = match[0] if match else b""
        header.stamps[side] = text[len(name) :]
        header.names[side] = None if name == b"/dev/null" else self._stripped(name.rstrip())
        stamp = decode(header.stamps[side]).strip()
        if name == b"/dev/null" or not re.search("1970|1969", stamp):
            return name == b"/dev/null"
        when = parse_date(stamp[:100], 0)
        return when is not None and abs(when) < 26 * 3600

    def next_header(self, needs_names: bool) -> Header | None:
        header, start, absent, has_details = Header(), self.at, [False, False], False
        row = start
        for row in range(start, len(self.lines)):
            whole = self.lines[row]
            if not whole.endswith(b"\n"):
                self.process.print("patch unexpectedly ends in middle of line")
                break
            self._refuse_rare_forms(self.lines[start], whole)
            line = whole.lstrip(b" \tX")
            following = b"".join(self.lines[row + 1 : row + 2]).lstrip(b" \tX")
            is_named = any(header.names) or any(header.stamps) or header.index or not needs_names
            if line.startswith(b"diff --git "):
                if has_details:
                    break
                names = _GIT_NAMES.fullmatch(line)
                header.names = [self._stripped(names[i]) if names else None for i in (1, 2)]
                header.is_git = True
            elif header.is_git and (detail := _GIT_DETAIL.match(line)):
                has_details = True
                _note_detail(header, detail)
            elif header.is_git and line.startswith(b"GIT binary patch"):
                header.kind = "binary"
            elif line.startswith(b"Index:"):
                header.index = self._stripped(line[6:].strip())
            elif line[:4] in (b"*** ", b"--- ", b"+++ "):
                is_second = line[:1] == b"+" or (
                    line[:1] == b"-" and row > start and self.lines[row - 1].lstrip()[:4] == b"*** "
                )
                absent[is_second] = self._take_name(header, is_second, line[4:])
                self.strips_returns = line.endswith(b"\r\n")
            elif is_named or any(absent):
                header.kind, starts = _kind_of(line, following)
                for side, first in enumerate(starts):
                    header.states[side] = header.states[side] if first else EMPTY + absent[side]
            if header.kind:
                self.indent = len(whole[: len(whole) - len(line)].expandtabs())
                if header.kind != "unified":
                    self.strips_returns = following.endswith(b"\r\n")
                break
        else:
            row = len(self.lines)
        if not header.kind and not has_details:
            return None
        if header.kind == "context" and self._context_ends_empty(row):
            header.states[1] = EMPTY + absent[1]
        self.strips_returns = self.strips_returns and not self.is_binary
        header.row, header.lead, self.at = row + 1, self.lines[start:row], row
        self.at += header.kind == "binary"
        header.kind = header.kind or "unified"
        return header

    def _refuse_rare_forms(self, first: bytes, line: bytes) -> None:
        if line.startswith(b"Prereq:") or (line == b".\n" and _ED.fullmatch(first)):
            self.process.unsupported("an ed script or a Prereq: line")

    def _context_ends_empty(self, row: int) -> bool:
        for at in range(row + 2, len(self.lines)):
            if self.lines[at].startswith((b"--- ", b"***")):
                return self.lines[at].startswith(b"--- 0 ")
        return False

    def _peek(self) -> bytes:
        while self.at < len(self.lines) and self.lines[self.at].startswith(b"#"):
            self.at += 1
        line = self.lines[self.at] if self.at < len(self.lines) else b""
        if not line.endswith(b"\n"):
            return b""
        column = skipped = 0
        while column < self.indent and line[skipped] in b" \tX":
            column += 8 - column % 8 if line[skipped] == 9 else 1
            skipped += 1
        line = line[skipped:]
        return line[:-2] + b"\n" if self.strips_returns and line.endswith(b"\r\n") else line

    def _take(self) -> bytes:
        line = self._peek()
        if not line and self.at < len(self.lines):
            self.process.print("patch unexpectedly ends in middle of line")
            self.lines.pop()
        self.at += bool(line)
        return line

    def _finished(self, text: bytes) -> bytes:
        """A side's last line loses its newline if a backslash line follows."""
        if not self._peek().startswith(b"\\"):
            return text
        self.at += 1
        return text[:-1]

    def _malformed(self, line: bytes) -> NoReturn:
        fatal(self.process, f"malformed patch at line {self.at}: {decode(line)}")

    def next_hunk(self, kind: str) -> Hunk | None:
        line = self._peek()
        if kind == "unified" and line.startswith(b"@@ -"):
            return self._unified()
        if kind == "context" and line.startswith(b"********"):
            return self._context()
        return self._normal() if kind == "normal" and line[:1].isdigit() else None

    def _unified(self) -> Hunk:
        line = self._take()
        match = _UNIFIED.match(line) or self._malformed(line)
        old, new = int(match[2] or 1), int(match[4] or 1)
        starts = int(match[1]) + (not old), int(match[3]) + (not new)
        lines = []
        while old or new:
            line = self._take()
            if not line and new > 3:
                fatal(self.process, "unexpected end of file in patch")
            # Mailers drop blank lines at the end, and the space before an empty line or a tab.
            line = line or b" \n"
            kind, text = (" ", line) if line[0] in b"\t\n" else (chr(line[0]), line[1:])
            old, new = old - (kind != "+"), new - (kind != "-")
            if kind not in " +-" or old < 0 or new < 0:
                self._malformed(line)
            is_last = (kind != "+" and not old) or (kind != "-" and not new)
            lines.append((kind, self._finished(text) if is_last else text))
        if all(kind == " " for kind, _ in lines):
            self._malformed(line)
        return Hunk(*starts, removals_first(lines), match[5] or b"")

    def _normal(self) -> Hunk:
        line = self._take()
        match = _NORMAL.match(line) or self._malformed(line)
        lines = []
        for kind, mark, first, last, lacking in (
            ("-", "<", match[1], match[2], b"a"),
            ("+", ">", match[4], match[5], b"d"),
        ):
            if kind == "+" and match[3] == b"c" and not self._take().startswith(b"-"):
                fatal(self.process, f"'---' expected at line {self.at} of patch")
            count = 0 if match[3] == lacking else int(last or first) - int(first) + 1
            for left in range(count, 0, -1):
                line = self._take()
                if not line:
                    fatal(self.process, f"unexpected end of file in patch at line {self.at}")
                if chr(line[0]) != mark or line[1] not in b" \t":
                    problem = f"'{mark}' followed by space or tab expected"
                    fatal(self.process, f"{problem} at line {self.at} of patch")
                lines.append((kind, self._finished(line[2:]) if left == 1 else line[2:]))
        return Hunk(int(match[1]) + (match[3] == b"a"), int(match[4]) + (match[3] == b"d"), lines)

    def _context_side(self, marks: bytes) -> tuple[int, bool, list[tuple[str, bytes]]]:
        """Where a side starts, whether that is one number, and the lines if it lists them."""
        line = self._take()
        match = _CONTEXT.match(line) or self._malformed(line)
        count, lines = int(match[2] or match[1]) - int(match[1]) + 1, list[tuple[str, bytes]]()
        while len(lines) < count and (line := self._peek()):
            if line[0] not in marks or line[1] not in b" \t\n":
                break
            self.at += 1
            lines.append((chr(line[0]), self._finished(line[2:] or b"\n")))
        if 0 < len(lines) < count:
            fatal(self.process, f"unexpected end of hunk at line {self.at + 1}")
        return int(match[1]), not match[2], lines

    def _context(self) -> Hunk:
        title = self._take().lstrip(b"*").rstrip(b"\n")
        old_start, _, old = self._context_side(b" -!")
        new_start, _, new = self._context_side(b" +!")
        # A side with no changes of its own is left out.
        old = old or [entry for entry in new if entry[0] == " "]
        new = new or [entry for entry in old if entry[0] == " "]
        starts = old_start + (not old), new_start + (not new)
        lines = []
        old, new = old[::-1], new[::-1]
        while old or new:
            if old and old[-1][0] != " ":
                lines.append(("-", old.pop()[1]))
            elif new and new[-1][0] != " ":
                lines.append(("+", new.pop()[1]))
            elif old and new:
                lines.append(old.pop())
                new.pop()
            else:
                fatal(self.process, f"Out-of-sync patch at line {self.at}")
        return Hunk(*starts, lines, title)


def _kind_of(line: bytes, following: bytes) -> tuple[str, tuple[int, int]]:
    """The format of the hunk that begins here, if one does, and where its sides start."""
    if line.startswith(b"@@ -"):
        match = _UNIFIED.match(line)
        return "unified", (int(match[1]), int(match[3])) if match else (1, 1)
    if line.startswith(b"********") and following.startswith(b"*** "):
        return "context", (int(not following.startswith(b"*** 0 ")), 1)
    if _NORMAL.fullmatch(line) and following[:2] in (b"< ", b"> "):
        return "normal", (1, 1)
    return "", (1, 1)


def _note_detail(header: Header, detail: re.Match[bytes]) -> None:
    if detail[1]:
        side = int(detail[1].startswith(b"new"))
        header.modes[side] = int(detail[2], 8)
        if detail[1].endswith(b"file"):
            header.states[1 - side] = ABSENT
    elif detail[3]:
        header.move = detail[3].decode()
    else:
        for side, blob in enumerate((detail[4], detail[5])):
            is_empty = _EMPTY_BLOB.startswith(blob)
            header.states[side] = ABSENT if not blob.strip(b"0") else EMPTY * is_empty
        header.modes = [int(detail[6], 8)] * 2 if detail[6] else header.modes
