"""head, and the counts and headings that it shares with tail."""

import re
from typing import Final

from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.routines import Routine
from linuxops_env.host.sim.libc.filters import PIECE_BYTES, Filter
from linuxops_env.host.sim.libc.options import Options, Parsed
from linuxops_env.host.sim.programs.files.messages import curly, quoted
from linuxops_env.host.sim.programs.text.inputs import parse_count

SHARED_OPTIONS: Final = "n|lines= c|bytes= q|quiet|silent v|verbose z|zero-terminated "
_HEAD: Final = Options(SHARED_OPTIONS + "0 1 2 3 4 5 6 7 8 9", complete=True)
_OLD_FORM: Final = re.compile(r"-([0-9]+)(.*)", re.DOTALL)
# What the real one takes from a pipe at a time, and so what the next reader loses.
_READ_BYTES: Final = 8192


def after_lines(data: bytes, count: int, end: bytes) -> int:
    """Where the first `count` lines end. The data must have that many."""
    return len(data) - len(data.split(end, count)[-1])


def before_lines(data: bytes, count: int, end: bytes) -> int:
    """Where the last `count` lines begin."""
    if not count:
        return len(data)
    pieces = data.removesuffix(end).rsplit(end, min(count, len(data)))
    return len(pieces[0]) + 1 if len(pieces) > count else 0


class Excerpt(Filter):
    """Shows `count` lines or bytes of each file."""

    def __init__(self, process: Process, given: Parsed) -> None:
        super().__init__(given.operands, None)
        unit = given.last_of("n", "c")
        text = (given.get(unit) or "") if unit else "10"
        self.by_bytes, self.end = unit == "c", b"\0" if "z" in given else b"\n"
        self.sign = text[:1] if text[:1] in ("+", "-") else ""
        count = parse_count(text[len(self.sign) :])
        if count is None or count >= 2**64:
            reason = "" if count is None else ": Value too large for defined data type"
            what = "bytes" if self.by_bytes else "lines"
            process.die(f"invalid number of {what}: {curly(text.removeprefix('-'))}{reason}")
        self.count = self.left = count
        choice = given.last_of("q", "v")
        self.has_headings = choice == "v" or (choice is None and len(given.operands) > 1)
        self.is_first = True

    @property
    def title(self) -> str:
        return "standard input" if self.name == "-" else self.name

    def heading(self, process: Process, title: str) -> None:
        if self.has_headings:
            process.write(("" if self.is_first else "\n") + f"==> {title} <==\n")
            self.is_first = False

    def cannot_open(self, process: Process, error: OSError) -> None:
        process.warn(f"cannot open {quoted(self.name)} for reading: {error.strerror}")
        self.status = 1

    def cannot_read(self, process: Process, error: OSError) -> None:
        process.warn(f"error reading {quoted(self.title)}: {error.strerror}")
        self.status = 1


class _Head(Excerpt):
    def start_file(self, process: Process) -> None:
        self.left = self.count
        self.heading(process, self.title)
        self._ask_for_more(process)

    def feed(self, process: Process, data: bytes) -> None:
        found, cut = len(data) if self.by_bytes else data.count(self.end), len(data)
        if not self.by_bytes and found >= self.left:
            cut, found = after_lines(data, self.left, self.end), self.left
        self.left -= found
        self._ask_for_more(process, data[cut:])
        process.write(data[:cut])

    def _ask_for_more(self, process: Process, unused: bytes = b"") -> None:
        self.piece_bytes = min(self.left, PIECE_BYTES) if self.by_bytes else _READ_BYTES
        if not self.left:
            self.skip_file(process, unused)


class _AllButLast(Excerpt):
    def start_file(self, process: Process) -> None:
        self.held = b""
        self.heading(process, self.title)

    def feed(self, process: Process, data: bytes) -> None:
        process.machine.budget.spend_bytes(len(self.held) + len(data))
        data = self.held + data
        if self.by_bytes:
            cut = max(0, len(data) - self.count)
        else:
            process.machine.budget.spend(min(self.count, data.count(self.end)) >> 4)
            cut = before_lines(data, self.count, self.end)
        self.held = data[cut:]
        process.write(data[:cut])

    def end_file(self, process: Process) -> None:
        self.skip_file(process, self.held)


def _modern_form(process: Process) -> list[str]:
    """`head -5c` is `head -c 5`."""
    old = _OLD_FORM.fullmatch(process.args[0]) if process.args else None
    if old is None:
        return process.args
    unit, factor, flags = "-n", "", []
    for letter in old[2]:
        if letter in "cbkm":
            unit, factor = "-c", letter.replace("c", "")
        elif letter == "l":
            unit = "-n"
        elif letter in "qvz":
            flags.append(f"-{letter}")
        else:
            _HEAD.usage_error(process, f"invalid trailing option -- {letter}")
    return [unit, old[1] + factor, *flags, *process.args[1:]]


@command("/usr/bin/head")
def head(process: Process) -> Routine:
    given = _HEAD.parse(process, _modern_form(process))
    for key, _ in given.given:
        if key.isdigit():
            _HEAD.usage_error(process, f"invalid trailing option -- {key}")
    is_negative = (given.get(given.last_of("n", "c") or "n") or "").startswith("-")
    return (_AllButLast if is_negative else _Head)(process, given)
