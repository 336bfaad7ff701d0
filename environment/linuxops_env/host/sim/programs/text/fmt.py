"""fmt, which chooses the cheapest line breaks for each paragraph."""

import re
from typing import Final, NamedTuple

from linuxops_env.host.sim.kernel.files import encode
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.routines import Routine
from linuxops_env.host.sim.libc.options import Options, Parsed
from linuxops_env.host.sim.programs.files.messages import quoted
from linuxops_env.host.sim.programs.text.inputs import TextFilter, integer, records

_FMT: Final = Options(
    "c|crown-margin p|prefix= s|split-only t|tagged-paragraph u|uniform-spacing w|width= g|goal=",
    complete=True,
)
_PUNCTUATION: Final = rb"""!"#$%&'()*+,-./:;<=>?@[\]^_`{|}~"""
# A long paragraph is broken up in parts of about this many words or letters.
_MAX_WORDS: Final = 998
_MAX_LETTERS: Final = 5000


class _Word(NamedTuple):
    text: bytes
    space: int
    has_period: bool
    ends_sentence: bool


class _Line(NamedTuple):
    prefix_indent: int
    indent: int
    text: bytes


def _skip_blanks(line: bytes, column: int) -> tuple[bytes, int]:
    rest = line.lstrip(b" \t")
    for byte in line[: len(line) - len(rest)]:
        column += 8 - column % 8 if byte == 9 else 1
    return rest, column


class _Format(TextFilter):
    def __init__(self, process: Process, given: Parsed) -> None:
        super().__init__(given.operands)
        self.crown, self.split, self.tagged, self.uniform = (key in given for key in "cstu")
        self.width = integer(process, given.get("w") or "75", "invalid width", least=0, most=2500)
        self.goal = self.width * 187 // 200
        if (goal := given.get("g")) is not None:
            self.goal = integer(process, goal, "invalid width", least=0, most=self.width)
            self.width = self.width if "w" in given else self.goal + 10
        prefix = encode(given.get("p") or "")
        self.prefix, self.prefix_length = prefix.strip(b" "), len(prefix.lstrip(b" "))
        self.prefix_lead = len(prefix) - self.prefix_length
        self.words: list[_Word] = []
        self.letters = self.rows = self.prefix_indent = self.first_indent = self.last_length = 0
        self.parts: list[bytes] = []

    def cannot_open(self, process: Process, error: OSError) -> None:
        self.flush(process)
        process.warn(f"cannot open {quoted(self.name)} for reading: {error.strerror}")
        self.status = 1

    def cannot_read(self, process: Process, error: OSError) -> None:
        self.flush(process)
        process.warn("read error")
        self.status = 1

    def start_file(self, process: Process) -> None:
        self.has_tabs, self.other_indent = False, 0

    def feed(self, process: Process, data: bytes) -> None:
        process.machine.budget.spend(len(data) >> 1)
        for raw in records(process, data, work=4):
            rest, lead = _skip_blanks(raw, 0)
            had_tabs = self.has_tabs = self.has_tabs or b"\t" in raw[: len(raw) - len(rest)]
            matches = rest.startswith(self.prefix)
            after = rest[len(self.prefix) :]
            text, indent = _skip_blanks(after, lead + len(self.prefix))
            self.has_tabs = had_tabs or (matches and b"\t" in after[: len(after) - len(text)])
            line = _Line(lead if self.prefix else min(lead, self.prefix_lead), indent, text)
            fits = matches and text and indent >= line.prefix_indent + self.prefix_length
            if not fits or line.prefix_indent < self.prefix_lead:
                self._end_paragraph(process)
                if matches and text:
                    rest = self.prefix + self._blanks(lead + len(self.prefix), indent) + text
                elif matches:
                    rest = self.prefix
                self.parts += (self._blanks(0, lead) if rest else b"", rest, b"\n")
            else:
                self._add(process, line)
        self._send(process)

    def end_file(self, process: Process) -> None:
        self._end_paragraph(process)
        self._send(process)

    def _send(self, process: Process) -> None:
        self.send(process, b"".join(self.parts))
        self.parts = []

    def _continues(self, line: _Line) -> bool:
        if self.split or line.prefix_indent != self.prefix_indent:
            return False
        if self.rows == 1 and (self.crown or self.tagged):
            return self.crown or line.indent != self.first_indent
        return line.indent == self.other_indent

    def _add(self, process: Process, line: _Line) -> None:
        if self.rows and not self._continues(line):
            self._end_paragraph(process)
        if not self.rows:
            self.prefix_indent, self.first_indent = line.prefix_indent, line.indent
            self.last_length = 0
            if self.split or self.crown or not self.tagged:
                self.other_indent = line.indent
        elif self.rows == 1:
            self.other_indent = line.indent
        self.rows += 1
        column, pairs = line.indent, re.findall(rb"(.\S*+)([ \t]*+)", line.text)
        for index, (text, blanks) in enumerate(pairs, 1):
            self.has_tabs = self.has_tabs or b"\t" in blanks
            start = column + len(text)
            column = _skip_blanks(blanks, start)[1]
            period = (text.rstrip(b")]'\"") or text)[-1] in b".?!"
            final = period and (index == len(pairs) or column - start > 1)
            space = 1 + final if self.uniform or index == len(pairs) else column - start
            if self.words[1:] and (
                len(self.words) == _MAX_WORDS or self.letters + len(text) > _MAX_LETTERS
            ):
                self._fill(process, is_whole=False)
            self.words.append(_Word(text, space, period, final))
            self.letters += len(text)

    def _end_paragraph(self, process: Process) -> None:
        if self.rows:
            self.words[-1] = self.words[-1]._replace(has_period=True, ends_sentence=True)
            self._fill(process, is_whole=True)
            self.rows = 0

    def _fill(self, process: Process, is_whole: bool) -> None:
        if self.tagged and self.rows == 1 and self.other_indent == self.first_indent:
            self.other_indent = self.other_indent if self.crown else 0 if self.first_indent else 3
        words, (costs, breaks, lengths) = self.words, self._plan(process)
        stop = len(words)
        if not is_whole:
            # Keep the rest from a cheap break, and the later the better.
            at, best = breaks[0], None
            while at < len(words):
                if best is None or costs[at] - costs[breaks[at]] < best:
                    stop, best = at, costs[at] - costs[breaks[at]]
                at, best = breaks[at], best + 9
        at = 0
        while at < stop:
            self._put(words[at : breaks[at]], self.other_indent if at else self.first_indent)
            at, self.last_length = breaks[at], lengths[at]
        self.words = words[stop:]
        self.letters = sum(len(word.text) for word in self.words)

    def _plan(self, process: Process) -> tuple[list[int], list[int], list[int]]:
        """For each word, the best way to set the rest if a line began with it."""
        words, count = self.words, len(self.words)
        costs, breaks, lengths = [0] * (count + 1), [count] * (count + 1), [0] * (count + 1)
        for start in range(count - 1, -1, -1):
            length = (self.other_indent if start else self.first_indent) + len(words[start].text)
            best = None
            for end in range(start + 1, count + 1):
                cost = costs[end]
                if end < count:
                    cost += 100 * (self.goal - length) ** 2
                    cost += 50 * (length - lengths[end]) ** 2 if breaks[end] < count else 0
                if not start and self.last_length:
                    cost += 50 * (length - self.last_length) ** 2
                if best is None or cost < best:
                    best, breaks[start], lengths[start] = cost, end, length
                if end < count:
                    length += words[end - 1].space + len(words[end].text)
                if length >= self.width:
                    break
            process.machine.budget.spend(1 + end - start)
            costs[start] = (best or 0) + self._break_cost(start)
        return costs, breaks, lengths

    def _break_cost(self, at: int) -> int:
        cost, word = 70**2, self.words[at]
        if at:
            before = self.words[at - 1]
            if before.has_period:
                cost += -(50**2) if before.ends_sentence else 600**2
            elif before.text[-1] in _PUNCTUATION:
                cost -= 40**2
            elif at > 1 and self.words[at - 2].ends_sentence:
                cost += 200**2 // (len(before.text) + 2)
        if word.text[0] in b"(['`\"":
            return cost - 40**2
        return cost + (150**2 // (len(word.text) + 2) if word.ends_sentence else 0)

    def _blanks(self, column: int, target: int) -> bytes:
        last_stop = target // 8 * 8
        if self.has_tabs and column + 1 < last_stop:
            return b"\t" * (last_stop // 8 - column // 8) + b" " * (target - last_stop)
        return b" " * (target - column)

    def _put(self, words: list[_Word], indent: int) -> None:
        column = self.prefix_indent + len(self.prefix)
        self.parts += (self._blanks(0, self.prefix_indent), self.prefix)
        self.parts.append(self._blanks(column, indent))
        column = max(column, indent)
        for word in words[:-1]:
            column += len(word.text)
            self.parts += (word.text, self._blanks(column, column + word.space))
            column += word.space
        self.parts += (words[-1].text, b"\n")


@command("/usr/bin/fmt")
def fmt(process: Process) -> Routine:
    first = [re.sub("^-(?=[0-9])", "-w", arg) for arg in process.args[:1]]
    return _Format(process, _FMT.parse(process, first + process.args[1:]))
