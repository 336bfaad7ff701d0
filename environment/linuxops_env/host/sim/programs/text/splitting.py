"""split and csplit."""

import itertools
import re
import string
from collections.abc import Iterator
from typing import Final

from linuxops_env.host.sim.kernel.files import decode
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.libc.line_diff import split_lines
from linuxops_env.host.sim.libc.options import Options, Parsed
from linuxops_env.host.sim.libc.patterns import Regex, compile_regex
from linuxops_env.host.sim.programs.files.messages import (
    curly,
    quoted,
    quoted_if_needed,
    usage_error,
)
from linuxops_env.host.sim.programs.text.inputs import number, read_all

_SPLIT: Final = Options(
    "a|suffix-length= additional-suffix= b|bytes= C|line-bytes= d numeric-suffixes=? x "
    "hex-suffixes=? e|elide-empty-files filter= l|lines= n|number= u|unbuffered verbose"
)
_CSPLIT: Final = Options(
    "b|suffix-format= f|prefix= k|keep-files suppress-matched n|digits= s|quiet|silent|q "
    "z|elide-empty-files",
    complete=True,
)


def _read(process: Process, path: str) -> bytes:
    try:
        data = read_all(process, path)
    except IsADirectoryError as error:
        process.die(f"{quoted_if_needed(path)}: {error.strerror}")
    except OSError as error:
        process.die(f"cannot open {quoted(path)} for reading: {error.strerror}")
    process.machine.budget.spend(data.count(b"\n") >> 2)
    return data


@command("/usr/bin/split")
def split(process: Process) -> int:
    args = process.args
    args = [
        f"-l{arg[1:]}"
        if re.fullmatch(r"-[0-9]+", arg) and not re.fullmatch("-[abClnt]", before)
        else arg
        for before, arg in zip(["", *args], args, strict=False)
    ]
    given = _SPLIT.parse(process, args)
    if len(given.operands) > 2:
        usage_error(process, f"extra operand {curly(given.operands[2])}")
    if sum(key in ("b", "C", "l", "n") for key, _ in given.given) > 1:
        usage_error(process, "cannot split in more than one way")
    path, prefix = [*given.operands, *("-", "x")[len(given.operands) :]]
    chunks = (given.get("n") or "").split("/")
    method = chunks.pop(0) if chunks[0] in ("l", "r") else ""
    counts = [
        number(process, n, "invalid number of chunks", least=1) for n in chunks if "n" in given
    ]
    pieces = _chunks(process, path, method, counts[-1]) if counts else _pieces(process, given, path)
    if len(counts) > 1:
        if counts[0] > counts[1]:
            process.die(f"invalid chunk number: {curly(chunks[0])}")
        process.write(next(itertools.islice(pieces, counts[0] - 1, None)))
        return 0
    suffixes = _suffixes(process, given, counts[-1] if counts else None)
    for piece in filter(None, pieces) if "e" in given else pieces:
        suffix = next(suffixes, None) or process.die("output file suffixes exhausted")
        name, script = prefix + suffix + (given.get("additional-suffix") or ""), given.get("filter")
        if "verbose" in given:
            process.print(
                f"executing with FILE={name}" if script else f"creating file {quoted(name)}"
            )
        if script is None:
            with process.reporting(quoted_if_needed(name)):
                process.files.write(name, piece)
        elif status := process.run(
            ["/bin/sh", "-c", script], stdin=piece, env={**process.env, "FILE": name}
        ):
            process.die(f"with FILE={name}, exit {status} from command: {script}", status)
    return 0


def _pieces(process: Process, given: Parsed, path: str) -> Iterator[bytes]:
    key = given.last_of("b", "C", "l")
    what = f"invalid number of {'bytes' if key in ('b', 'C') else 'lines'}"
    size = number(process, (given.get(key) or "") if key else "1000", what, least=1)
    data, start = _read(process, path), 0
    if key in ("l", None):
        lines = split_lines(data)
        yield from (b"".join(lines[at : at + size]) for at in range(0, len(lines), size))
        return
    while start < len(data):
        stop = start + size
        if key == "C" and stop <= len(data):
            stop = data.rfind(b"\n", start, stop) + 1 or stop
        yield data[start:stop]
        start = stop


def _chunks(process: Process, path: str, method: str, count: int) -> Iterator[bytes]:
    process.machine.budget.spend(count)
    if path == "-" and method != "r":
        process.unsupported("-n on standard input")
    data, start = _read(process, path), 0
    lines, size = split_lines(data) if method == "r" else [], max(1, len(data) // count)
    for index in range(count):
        stop = len(data) if index == count - 1 else (index + 1) * size
        if method == "l":
            stop = data.find(b"\n", stop - 1) + 1 or len(data) if stop > start else start
        yield b"".join(lines[index::count]) if method == "r" else data[start:stop]
        start = stop


def _suffixes(process: Process, given: Parsed, count: int | None) -> Iterator[str]:
    kind = given.last_of("d", "numeric-suffixes", "x", "hex-suffixes")
    digits = string.digits + ("abcdef" if kind in ("x", "hex-suffixes") else "")
    alphabet, first = digits if kind else string.ascii_lowercase, given.get(kind or "") or ""
    if not set(first) <= set(alphabet) or len(first) > 18:
        usage_error(process, f"{curly(first)}: invalid start value for numerical suffix")
    length, base = (
        number(process, given.get("a") or "2", "invalid suffix length") or 2,
        len(alphabet),
    )
    length = min(length, 256)
    while count and "a" not in given and base**length < count:
        length += 1
    # With no length given, the last letter is kept to mark longer suffixes, which then sort last.
    widens, marks = not (count or first or "a" in given), ""
    value = int(first or "0", base)
    while value < base**length:
        if widens and value == (base - 1) * base ** (length - 1):
            marks, length, value = marks + alphabet[-1], length + 1, 0
        yield marks + "".join(alphabet[value // base**p % base] for p in reversed(range(length)))
        value += 1


class _Cutter:
    """Cuts lines into pieces, pattern by pattern."""

    def __init__(self, process: Process, lines: list[bytes], suppress: bool) -> None:
        self._process, self._lines, self._suppress = process, lines, suppress
        self.pieces: list[bytes] = []
        self._start = self._search = 0

    def cut(self, pattern: str, repeats: int | None) -> str | None:
        """Apply a pattern, and again `repeats` times or without end. Gives what went wrong."""
        process, lines = self._process, self._lines
        match = re.fullmatch(r"([/%])(.*)\1([-+]?[0-9]{1,9})?|([1-9][0-9]{0,9})", pattern, re.S)
        if match is None:
            process.die(f"{curly(pattern)}: invalid pattern")
        regex = None if match[4] else compile_regex(process, match[2])
        for repetition in itertools.count() if repeats is None else range(repeats + 1):
            process.machine.budget.spend(5)
            again = f" on repetition {repetition}" if repetition else ""
            if regex is None:
                stop = resume = int(match[4]) * (repetition + 1) - 1
            else:
                found = self._find(regex)
                if found is None and repeats is None:
                    self._start = len(lines) if match[1] == "%" else self._start
                    return None
                if found is None:
                    return f"{curly(pattern)}: match not found{again}"
                stop = found + int(match[3] or 0)
                resume = max(found, stop) + 1
            if not self._start <= stop <= len(lines) - (regex is None):
                return f"{curly(pattern)}: line number out of range{again}"
            if match[1] != "%":
                self.pieces.append(b"".join(lines[self._start : stop]))
            self._start = stop + self._suppress
            self._search = max(resume, self._start)
        return None

    def _find(self, regex: Regex) -> int | None:
        for index in range(self._search, len(self._lines)):
            self._process.machine.budget.spend(4)
            if regex.search(decode(self._lines[index].removesuffix(b"\n"))):
                return index
        return None

    def finish(self) -> list[bytes]:
        return [*self.pieces, b"".join(self._lines[self._start :])]


@command("/usr/bin/csplit")
def csplit(process: Process) -> int:
    given = _CSPLIT.parse(process)
    if len(given.operands) < 2:
        after = f" after {curly(given.operands[0])}" if given.operands else ""
        usage_error(process, f"missing operand{after}")
    digits = number(process, given.get("n") or "2", "invalid number")
    suffix = given.get("b") or f"%0{min(digits, 99)}d"
    if not re.fullmatch(r"[^%]*%[-0#]*[0-9]{0,2}(\.[0-9]{1,2})?[diuoxX][^%]*", suffix):
        process.die("missing % conversion specification in suffix")
    lines = split_lines(_read(process, given.operands[0]))
    cutter, problem = _Cutter(process, lines, "suppress-matched" in given), None
    pending = given.operands[:0:-1]
    while pending and problem is None:
        pattern = pending.pop()
        repeat = re.fullmatch(r"\{([0-9]{1,9}|\*)\}", pending[-1] if pending else "")
        times = pending.pop()[1:-1] if repeat else "0"
        problem = cutter.cut(pattern, None if times == "*" else int(times))
    if problem:
        process.warn(problem)
    for index, piece in enumerate(p for p in cutter.finish() if p or "z" not in given):
        if not problem or "k" in given:
            name = ("xx" if "f" not in given else given.get("f") or "") + suffix % index
            with process.reporting(quoted_if_needed(name)):
                process.files.write(name, piece)
        if "s" not in given:
            process.print(str(len(piece)))
    return int(problem is not None)
