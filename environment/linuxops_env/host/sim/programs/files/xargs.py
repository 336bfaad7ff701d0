"""xargs."""

import errno
import re
from collections import deque
from collections.abc import Iterator
from typing import Final

from linuxops_env.host.sim.kernel.descriptors import NULL
from linuxops_env.host.sim.kernel.files import decode, encode
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.routines import WAIT, YIELD, Routine, Wait
from linuxops_env.host.sim.libc.options import Options
from linuxops_env.host.sim.programs.files.formats import unescape
from linuxops_env.host.sim.programs.files.messages import curly, quoted_if_needed, usage_error

MAX_COMMAND_BYTES: Final = 128 * 1024
MAX_SLOTS: Final = 256
_XARGS = Options(
    """0|null a|arg-file= d|delimiter= E= e|eof=? I= i|replace=? L= l|max-lines=? n|max-args=
    o|open-tty P|max-procs= p|interactive process-slot-var= r|no-run-if-empty s|max-chars=
    show-limits t|verbose x|exit""",
    complete=True,
    permute=False,
)
_PIECE: Final = re.compile(
    r"""(?P<blank>[ \t]+)|(?P<newline>\n)|"[^"\n]*"|'[^'\n]*'|\\.?|[^ \t\n"'\\]+|(?P<open>.)""",
    re.DOTALL,
)
# The three ways to fill a command exclude each other: how each is named as the old and the new.
_GROUPINGS: Final = {
    "I": ("--replace", "--replace/-I/-i"),
    "i": ("--replace", "--replace/-I/-i"),
    "L": ("--max-lines", "-L"),
    "l": ("--max-lines", "--max-lines/-l"),
    "n": ("--max-args", "--max-args/-n"),
}


class _BadInput(Exception):
    """The items so far are still run."""


def _number(process: Process, key: str, text: str, least: int) -> int:
    if not re.fullmatch(r"[-+]?[0-9]{1,18}", text):
        usage_error(process, f'invalid number "{text}" for -{key} option')
    if int(text) < least:
        usage_error(process, f"value {text} for -{key} option should be >= {least}")
    return int(text)


class _Xargs(Routine):
    """`commands` are those that the input has filled so far, and `children` those running."""

    def __init__(self, process: Process) -> None:
        options = self.options = _XARGS.parse(process)
        if "show-limits" in options:
            process.unsupported("--show-limits")
        self.argv = options.operands or ["echo"]
        # `grouping` is i, l or n, or empty to fill each command as far as it goes.
        self.grouping, self.count, self.placeholder = "", 0, ""
        for key, value in options.given:
            if key in _GROUPINGS:
                self._take_grouping(process, key, value)
        self.slots = min(_number(process, "P", options.get("P") or "1", 0) or MAX_SLOTS, MAX_SLOTS)
        self.room = _number(process, "s", options.get("s") or str(MAX_COMMAND_BYTES), 1)
        self.room -= sum(len(encode(arg)) + 1 for arg in self.argv)
        if self.room < 0:
            process.die("cannot fit single argument within argument list size limit")
        self.delimiter, path = self._delimiter(process), options.get("a") or "-"
        with process.reporting(f"Cannot open input file {curly(path)}"):
            self.fd: int | None = 0 if path == "-" else process.open(path)
        self.unsplit, self.has_warned, self.has_filled = b"", False, False
        self.batch: list[str] = []
        self.used = self.lines = self.status = 0
        self.commands: deque[list[str]] = deque()
        self.children: dict[int, tuple[int, str]] = {}
        self.problem = ""

    def resume(self, process: Process) -> int | Wait:
        while not process.should_yield():
            self._reap(process)
            if self.commands and len(self.children) < self.slots:
                self._start(process, self.commands.popleft())
            elif self.commands or self.fd is None:
                if self.children:
                    return WAIT
                return process.die(self.problem) if self.problem else self.status
            elif (data := process.read_some(self.fd)) is None:
                return WAIT
            else:
                self._take(process, data)
        return YIELD

    def _take_grouping(self, process: Process, key: str, value: str) -> None:
        grouping = key.lower()
        count = 0 if grouping == "i" else _number(process, key, value or "1", 1)
        if (self.grouping, grouping, count) == ("i", "n", 1):
            return
        if self.grouping not in ("", grouping):
            old, new = _GROUPINGS[self.grouping][0], _GROUPINGS[key][1]
            process.warn(
                f"warning: options {old} and {new} are mutually exclusive, "
                f"ignoring previous {old} value"
            )
        self.grouping, self.count, self.placeholder = grouping, count, value or "{}"

    def _delimiter(self, process: Process) -> str | None:
        key = self.options.last_of("0", "d")
        if key != "d":
            return key and "\0"
        text = self.options.get("d") or ""
        if len(encode(unescape(text))) != 1:
            process.die(
                f"Invalid input delimiter specification {text}: the delimiter must be either a "
                "single character or an escape sequence starting with \\."
            )
        return unescape(text)

    def _take(self, process: Process, data: bytes) -> None:
        """More of the input, or at its end, nothing."""
        self.unsplit += data
        process.machine.budget.spend_bytes(len(self.unsplit))
        end = self.unsplit.rfind(encode(self.delimiter or "\n")) + 1 if data else len(self.unsplit)
        if data and not self.delimiter and self.unsplit.endswith(b"\\\n", 0, end):
            return
        text, self.unsplit = decode(self.unsplit[:end]), self.unsplit[end:]
        try:
            for item, ends_line in self._items(process, text):
                self._add(process, item.partition("\0")[0], ends_line)
        except _BadInput as problem:
            self.problem, self.fd = str(problem), None
        self.fd = self.fd if data else None
        runs_anyway = not (
            self.has_filled or self.problem or "r" in self.options or self.grouping == "i"
        )
        if self.fd is None and (self.batch or runs_anyway):
            self._fill()

    def _items(self, process: Process, text: str) -> Iterator[tuple[str, bool]]:
        """Each item, and whether it ends a line."""
        if "\0" in text and self.delimiter != "\0" and not self.has_warned:
            self.has_warned = True
            process.warn(
                "WARNING: a NUL character occurred in the input.  It cannot be passed through in "
                "the argument list.  Did you mean to use the --null option?"
            )
        if self.delimiter:
            process.machine.budget.spend(text.count(self.delimiter))
            items = text.removesuffix(self.delimiter).split(self.delimiter) if text else []
            yield from ((item, True) for item in items)
            return
        last = self.options.get(self.options.last_of("E", "e") or "")
        for item, ends_line in self._words(process, text):
            if last and item == last:
                self.fd = None
                return
            yield item, ends_line

    def _words(self, process: Process, text: str) -> Iterator[tuple[str, bool]]:
        parts: list[str] = []
        for piece in _PIECE.finditer(text):
            process.machine.budget.spend(1)
            kind, part = piece.lastgroup, piece[0]
            if kind == "open":
                raise _BadInput(
                    f"unmatched {'single' if part == chr(39) else 'double'} quote; by default "
                    "quotes are special to xargs unless you use the -0 option"
                )
            if kind is None:
                parts.append(part[1:-1] if part[0] in "'\"" else part.removeprefix("\\"))
            elif kind == "blank" and self.grouping == "i":
                parts += [part] if parts else []
            elif parts:
                yield "".join(parts), kind == "newline"
                parts = []
        if parts:
            yield "".join(parts), True

    def _add(self, process: Process, item: str, ends_line: bool) -> None:
        size = len(encode(item)) + 1
        if size > self.room:
            raise _BadInput("argument line too long")
        if self.grouping == "i":
            program, *args = self.argv
            length = sum(arg.count(self.placeholder) for arg in args) * len(item)
            if length > self.room:
                raise _BadInput("command too long")
            process.machine.budget.spend(len(args) + (length >> 4))
            self.commands.append([program, *(arg.replace(self.placeholder, item) for arg in args)])
            return
        if self.used + size > self.room:
            if self.grouping == "l" or (self.grouping and "x" in self.options):
                self.batch = []
                raise _BadInput("argument list too long")
            self._fill()
        self.batch.append(item)
        self.used, self.lines = self.used + size, self.lines + ends_line
        if self.grouping and self.count == (
            self.lines if self.grouping == "l" else len(self.batch)
        ):
            process.machine.budget.spend(len(self.argv))
            self._fill()

    def _fill(self) -> None:
        self.commands.append([*self.argv, *self.batch])
        self.batch, self.used, self.lines, self.has_filled = [], 0, 0, True

    def _start(self, process: Process, argv: list[str]) -> None:
        options = self.options
        if "t" in options or "p" in options:
            shown = " ".join(quoted_if_needed(arg, "") for arg in argv)
            process.write(shown + "\n" * ("p" not in options), 2)
        if "p" in options:
            process.die("failed to open /dev/tty for reading: No such device or address")
        if "o" in options:
            process.die("‘/dev/tty’: No such device or address")
        taken = {slot for slot, _ in self.children.values()}
        slot = next(number for number in range(self.slots) if number not in taken)
        variable = options.get("process-slot-var")
        env = {**process.env, variable: str(slot)} if variable else None
        try:
            child = process.spawn(argv, env=env, fds=None if "a" in options else {0: NULL})
        except OSError as error:
            process.die(f"{argv[0]}: {error.strerror}", 127 if error.errno == errno.ENOENT else 126)
        self.children[child] = (slot, argv[0])

    def _reap(self, process: Process) -> None:
        process.machine.budget.spend(1 + (len(self.children) >> 2))
        for child, (_, name) in list(self.children.items()):
            if (how := process.reap(child)) is None:
                continue
            del self.children[child]
            if how.signal:
                process.die(f"{name}: terminated by signal {how.signal}", 125)
            if how.status == 255:
                process.die(f"{name}: exited with status 255; aborting", 124)
            self.status = 123 if how.status else self.status


@command("/usr/bin/xargs")
def xargs(process: Process) -> Routine:
    return _Xargs(process)
