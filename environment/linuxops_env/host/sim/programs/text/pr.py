"""pr."""

import re
from collections import deque
from datetime import UTC
from typing import Final

from linuxops_env.host.sim.kernel.files import encode
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.libc.dates import format_time
from linuxops_env.host.sim.libc.options import Options, Parsed
from linuxops_env.host.sim.programs.files.messages import Failures, curly, quoted, quoted_if_needed
from linuxops_env.host.sim.programs.text.inputs import (
    caret_notation,
    display_width,
    integer,
    is_stream,
    read_all,
    records,
)

_PR: Final = Options(
    "pages= columns= a|across c|show-control-chars d|double-space D|date-format= e|expand-tabs=? "
    "F|f|form-feed h|header= i|output-tabs=? J|join-lines l|length= m|merge n|number-lines=? "
    "N|first-line-number= o|indent= r|no-file-warnings s|separator=? S|sep-string=? "
    "t|omit-header T|omit-pagination v|show-nonprinting w|width= W|page-width= b",
    complete=True,
)
_MARGIN_LINES: Final = 10
# A line and its number. None stands for a form feed.
_Entry = tuple[int, bytes] | None


def _marked_count(process: Process, given: Parsed, key: str, default: int) -> tuple[bytes, int]:
    """The argument of -e, -i or -n: an optional character, then an optional number."""
    text = given.get(key) or ""
    mark, digits = ("\t", text) if text[:1].isdigit() or not text else (text[0], text[1:])
    if digits and not re.fullmatch("0*[1-9][0-9]{0,8}", digits):
        _PR.usage_error(
            process, f"'-{key}' extra characters or invalid number in the argument: {curly(digits)}"
        )
    return encode(mark), int(digits or default)


class _Printer:
    def __init__(self, process: Process, given: Parsed) -> None:
        self.process, self.given = process, given

        def count(key: str, default: int, what: str, least: int = 1) -> int:
            text = given.get(key)
            most = 2**31 - 1
            return default if text is None else integer(process, text, what, least=least, most=most)

        self.columns = count("columns", 1, "invalid number of columns")
        self.merges = "m" in given and len(given.operands) > 1
        self.columns = len(given.operands) if self.merges else self.columns
        length = count("l", 66, "'-l PAGE_LENGTH' invalid number of lines")
        self.width = count("w", 72, "'-w PAGE_WIDTH' invalid number of characters")
        self.width = count("W", self.width, "'-W PAGE_WIDTH' invalid number of characters")
        self.margin = count("o", 0, "'-o MARGIN' invalid line offset", 0)
        self.first_number = count("N", 1, "'-N NUMBER' invalid starting line number", -(2**31))
        self.has_header = length > _MARGIN_LINES and not given.last_of("t", "T")
        self.length = length - _MARGIN_LINES * self.has_header
        self.rows = max(1, self.length // (1 + ("d" in given)))
        self.number_mark, self.digits = _marked_count(process, given, "n", 5)
        self.in_tab, self.in_step = _marked_count(process, given, "e", 8)
        self.out_tab, self.out_step = _marked_count(process, given, "i", 8)
        for size in (length, self.width, self.margin, self.digits, self.in_step, self.columns):
            process.machine.budget.spend(size >> 2)
        self._choose_columns()
        self.parts: list[bytes] = []
        self.position = self.spaces = 0

    def _choose_columns(self) -> None:
        given, many = self.given, self.columns > 1
        has_width = "w" in given or "W" in given
        self.joins = "J" in given or ("s" in given and many and not has_width)
        self.truncates = (many or "W" in given) and not self.joins
        self.gap = encode(given.get("S") or "" if "S" in given else given.get("s") or "")
        if not self.gap and "S" not in given and not ("s" in given and has_width and many):
            self.gap = b"\t" if self.joins else b" "
        if self.gap == b"\t" and not self.joins:
            self.gap = b" "
        self.expands = "e" in given or (many and self.gap != b"\t")
        self.compresses = "i" in given or many
        self.number_width = self.digits + (8 - self.digits % 8 if self.number_mark == b"\t" else 1)
        self.lead = self.number_width if self.merges and "n" in given else 0
        self.cell = (self.width - self.lead - (self.columns - 1) * len(self.gap)) // self.columns
        if self.cell < 1:
            self.process.die("page width too narrow")

    # Output, where runs of spaces may become tabs.

    def _flush(self) -> None:
        goal, step = self.position + self.spaces, self.out_step
        while goal - self.position > 1 and (stop := (self.position // step + 1) * step) <= goal:
            self.parts.append(self.out_tab)
            self.position = stop
        self.parts.append(b" " * (goal - self.position))
        self.position, self.spaces = goal, 0

    def _put(self, text: bytes) -> None:
        self.process.machine.budget.spend(1 + (len(text) >> (1 if self.compresses else 6)))
        for piece in re.findall(b" +|[^ ]+", text) if self.compresses else [text]:
            if self.compresses and piece[0] == 32:
                self.spaces += len(piece)
                continue
            self._flush()
            self.parts.append(piece)
            self.position += len(re.sub(b"[^ -~]", b"", piece)) - piece.count(b"\b")

    def _pad(self, position: int) -> None:
        if self.compresses:
            self.spaces = position - self.position
        else:
            self._put(b" " * (position - self.position))

    def _shown(self, line: bytes, column: int) -> bytes:
        """A line with its tabs and controls worked out, cut to the width of a column."""
        self.process.machine.budget.spend(len(line) >> 1)
        shown = bytearray()
        for byte in line:
            piece, width = bytes([byte]), 1
            if piece in (self.in_tab, b"\t"):
                step = self.in_step if piece == self.in_tab else 8
                width = step - column % step
                self.process.machine.budget.spend(width >> 3)
                piece = b" " * width if self.expands else piece
            elif not 32 <= byte < 127:
                if "v" in self.given or "c" in self.given:
                    by_caret = "v" not in self.given and byte < 128
                    piece = caret_notation(byte).encode() if by_caret else b"\\%03o" % byte
                    width = len(piece)
                else:
                    width = -(byte == 8 and column > 0)
            column += width
            if self.truncates and column > self.cell:
                break
            shown += piece
        return bytes(shown)

    def _number(self, number: int) -> bytes:
        text = (b"%*d" % (self.digits, number))[-self.digits :]
        spaced = self.number_mark == b"\t" and self.columns > 1
        return text.ljust(self.number_width) if spaced else text + self.number_mark

    def _row(self, cells: list[_Entry], number: int) -> None:
        self.position = self.spaces = 0
        for index, cell in enumerate(cells):
            start = self.margin + (self.lead + index * (self.cell + len(self.gap)) if index else 0)
            if not (index and self.joins):
                self._pad(start - len(self.gap) * bool(index))
            if index:
                self.spaces += len(self.gap) - len(self.gap.lstrip(b" "))
                self._flush()
                self._put(self.gap.lstrip(b" "))
                self._flush()
                self.position += self.gap.count(b"\t")
            is_numbered = "n" in self.given and not (index and self.merges)
            if is_numbered:
                self._put(self._number(number if self.merges or not cell else cell[0]))
            if cell:
                used = self.number_width if is_numbered and not self.merges else 0
                self._put(self._shown(cell[1], used if self.truncates or self.columns > 1 else 0))
        self.parts.append(b"\n")

    def _header(self, title: str, when: float, page: int) -> None:
        date = format_time(self.given.get("D") or "%Y-%m-%d %H:%M", when, UTC)
        title = self.given.get("h") or "" if "h" in self.given else title
        room = max(0, self.width - sum(map(display_width, (date, title, f"Page {page}"))))
        left, right = " " * max(1, room // 2), " " * max(1, room - room // 2)
        margin = " " * self.margin
        text = f"{margin * (not self.compresses)}\n\n{margin}{date}{left}{title}{right}Page {page}"
        self.parts.append(encode(text + "\n\n\n"))

    def _page(self, sources: list[deque[_Entry]]) -> tuple[list[list[_Entry]], bool]:
        """The rows of the next page, and whether a form feed ended it."""
        taken: list[list[_Entry]] = []
        was_fed = False
        for source in sources:
            room, entries = self.rows * (1 if self.merges else self.columns), list[_Entry]()
            while source and source[0] and len(entries) < room:
                entries.append(source.popleft())
            if source and not source[0]:
                was_fed = was_fed or len(entries) < room
                source.popleft()
            taken.append(entries)
        if not self.merges:
            lines, count = taken[0], self.columns
            if "a" in self.given:
                return [lines[at : at + count] for at in range(0, len(lines), count)], was_fed
            size, extra = divmod(len(lines), count)
            edges = [index * size + min(index, extra) for index in range(count + 1)]
            taken = [lines[edges[i] : edges[i + 1]] for i in range(min(count, len(lines)))]
        rows = [
            [
                part[at] if at < len(part) else None
                for part in taken
                if self.merges or at < len(part)
            ]
            for at in range(max(map(len, taken), default=0))
        ]
        return rows, was_fed

    def print(self, contents: list[bytes], title: str, when: float, pages: range) -> None:
        sources = [self._entries(data) for data in contents]
        page, number, doubles = 0, self.first_number, "d" in self.given
        while any(sources) and page + 1 < pages.stop:
            page += 1
            self.process.machine.budget.spend(10 + len(sources))
            rows, was_fed = self._page(sources)
            if page < pages.start:
                number += len(rows) * ("N" not in self.given)
                continue
            if self.has_header:
                self._header(title, when, page)
            for index, row in enumerate(rows):
                self._row(row, number + index)
                if doubles and (index + 1 < len(rows) or self.columns == 1 or any(sources)):
                    self.parts.append(b"\n")
            number += len(rows)
            if self.has_header and "F" in self.given:
                self.parts.append(b"\f" if rows else b"\n\f")
            elif self.has_header:
                used = len(rows) * (1 + doubles)
                used -= doubles and self.columns > 1 and not any(sources)
                self.parts.append(b"\n" * (self.rows * (1 + doubles) - used + 5))
            elif was_fed and "T" not in self.given:
                self.parts.append(b"\f")
            self.process.write(b"".join(self.parts))
            self.parts = []
        if max(page, 1) < pages.start:
            total = max(page, 1)
            self.process.warn(f"starting page number {pages.start} exceeds page count {total}")

    def _entries(self, data: bytes) -> deque[_Entry]:
        entries: deque[_Entry] = deque()
        number = self.first_number
        self.process.machine.budget.spend(3 * data.count(b"\f"))
        for index, part in enumerate(data.split(b"\f")):
            lines = records(self.process, part.removeprefix(b"\n") if index else part, work=3)
            entries += [None] * bool(index)
            entries += enumerate(lines, number)
            number += len(lines)
        return entries


def _modern_form(args: list[str]) -> list[str]:
    """`-3` is a number of columns, even among other letters, and `+2` a range of pages."""
    result: list[str] = []
    for arg in args:
        is_value = bool(result) and re.fullmatch("-[abcdfFJmrtTv]*[DhlNowW]", result[-1])
        if not is_value and (old := re.fullmatch("-([abcdfFJmrtTv]*)([0-9]+)(.*)", arg)):
            result += [f"--columns={old[2]}", *([f"-{old[1]}{old[3]}"] * bool(old[1] or old[3]))]
        else:
            result.append(arg if is_value else re.sub(r"^\+(?=[0-9])", "--pages=", arg))
    return result


@command("/usr/bin/pr")
def pr(process: Process) -> int:
    given, failures = _PR.parse(process, _modern_form(process.args)), Failures(process)
    text = given.get("pages") or "1"
    wanted = re.fullmatch("0*([1-9][0-9]{0,18})(?::([0-9]{1,19}))?", text)
    if wanted is None or int(wanted[2] or wanted[1]) < int(wanted[1]):
        process.die(f"invalid page range {quoted(text)}")
    pages = range(int(wanted[1]), int(wanted[2] or 2**62) + 1)
    if "m" in given and "columns" in given:
        process.die("cannot specify number of columns when printing in parallel")
    if "m" in given and "a" in given:
        process.die("cannot specify both printing across and printing in parallel")
    printer, contents = _Printer(process, given), []
    for path in given.operands or ["-"]:
        try:
            data = read_all(process, path)
        except OSError as error:
            failures.status = 1
            if "r" not in given:
                failures.add(quoted_if_needed(path), error)
            continue
        if "m" in given:
            contents.append(data)
        else:
            when = process.now if is_stream(path) else process.files.stat(path).mtime
            printer.print([data], "" if path == "-" else path, when, pages)
    if contents:
        printer.print(contents, "", process.now, pages)
    return failures.status
