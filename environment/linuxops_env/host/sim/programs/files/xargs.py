"""xargs."""

import errno
import re
from collections.abc import Iterator
from typing import Final, NoReturn

from linuxops_env.host.sim.kernel.files import decode, encode
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.libc.options import Options
from linuxops_env.host.sim.programs.files.formats import unescape
from linuxops_env.host.sim.programs.files.messages import curly, quoted_if_needed, usage_error

MAX_COMMAND_BYTES: Final = 128 * 1024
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


class _Xargs:
    def __init__(self, process: Process) -> None:
        self.process, self.status, self.ran = process, 0, False
        options = self.options = _XARGS.parse(process)
        if "show-limits" in options:
            process.unsupported("--show-limits")
        self.argv = options.operands or ["echo"]
        # `grouping` is i, l or n, or empty to fill each command as far as it goes.
        self.grouping, self.count, self.placeholder = "", 0, ""
        for key, value in options.given:
            if key in _GROUPINGS:
                self._take_grouping(key, value)
        self._number("P", options.get("P") or "1", 0)
        self.room = self._number("s", options.get("s") or str(MAX_COMMAND_BYTES), 1)
        self.room -= sum(len(encode(arg)) + 1 for arg in self.argv)
        if self.room < 0:
            process.die("cannot fit single argument within argument list size limit")
        slot = options.get("process-slot-var")
        self.env = {**process.env, slot: "0"} if slot else None

    def _number(self, key: str, text: str, least: int) -> int:
        if not re.fullmatch(r"[-+]?[0-9]{1,18}", text):
            usage_error(self.process, f'invalid number "{text}" for -{key} option')
        if int(text) < least:
            usage_error(self.process, f"value {text} for -{key} option should be >= {least}")
        return int(text)

    def _take_grouping(self, key: str, value: str) -> None:
        grouping = key.lower()
        count = 0 if grouping == "i" else self._number(key, value or "1", 1)
        if (self.grouping, grouping, count) == ("i", "n", 1):
            return
        if self.grouping not in ("", grouping):
            old, new = _GROUPINGS[self.grouping][0], _GROUPINGS[key][1]
            self.process.warn(
                f"warning: options {old} and {new} are mutually exclusive, "
                f"ignoring previous {old} value"
            )
        self.grouping, self.count, self.placeholder = grouping, count, value or "{}"

    def _delimiter(self) -> str | None:
        key = self.options.last_of("0", "d")
        if key != "d":
            return key and "\0"
        text = self.options.get("d") or ""
        if len(encode(unescape(text))) != 1:
            self.process.die(
                f"Invalid input delimiter specification {text}: the delimiter must be either a "
                "single character or an escape sequence starting with \\."
            )
        return unescape(text)

    def _items(self) -> Iterator[tuple[str, bool]]:
        """Each item, and whether it ends a line."""
        process, delimiter, path = self.process, self._delimiter(), self.options.get("a") or "-"
        with process.reporting(f"Cannot open input file {curly(path)}"):
            text = decode(process.read_operand(path))
        if "\0" in text and delimiter != "\0":
            process.warn(
                "WARNING: a NUL character occurred in the input.  It cannot be passed through in "
                "the argument list.  Did you mean to use the --null option?"
            )
        if delimiter:
            process.machine.budget.spend(text.count(delimiter))
            items = text.removesuffix(delimiter).split(delimiter) if text else []
            yield from ((item, True) for item in items)
            return
        last = self.options.get(self.options.last_of("E", "e") or "")
        for item, ends_line in self._words(text):
            if last and item == last:
                return
            yield item, ends_line

    def _words(self, text: str) -> Iterator[tuple[str, bool]]:
        parts: list[str] = []
        for piece in _PIECE.finditer(text):
            self.process.machine.budget.spend(1)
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

    def run(self) -> int:
        batch: list[str] = []
        used = lines = 0
        try:
            for whole, ends_line in self._items():
                item = whole.partition("\0")[0]
                size = len(encode(item)) + 1
                if size > self.room:
                    raise _BadInput("argument line too long")
                if self.grouping == "i":
                    self._start_with(item)
                    continue
                if used + size > self.room:
                    if self.grouping == "l" or (self.grouping and "x" in self.options):
                        self.process.die("argument list too long")
                    self._start([*self.argv, *batch])
                    batch, used = [], 0
                batch.append(item)
                used, lines = used + size, lines + ends_line
                if self.grouping and self.count == (lines if self.grouping == "l" else len(batch)):
                    self._start([*self.argv, *batch])
                    batch, used, lines = [], 0, 0
        except _BadInput as problem:
            if batch:
                self._start([*self.argv, *batch])
            self.process.die(str(problem))
        if batch or not (self.ran or "r" in self.options or self.grouping == "i"):
            self._start([*self.argv, *batch])
        return self.status

    def _start_with(self, item: str) -> None:
        program, *args = self.argv
        if sum(arg.count(self.placeholder) for arg in args) * len(item) > self.room:
            self.process.die("command too long")
        self._start([program, *(arg.replace(self.placeholder, item) for arg in args)])

    def _start(self, argv: list[str]) -> None:
        process, options, self.ran = self.process, self.options, True
        if "t" in options or "p" in options:
            shown = " ".join(quoted_if_needed(arg, "") for arg in argv)
            process.write(shown + "\n" * ("p" not in options), 2)
        if "p" in options:
            process.die("failed to open /dev/tty for reading: No such device or address")
        if "o" in options:
            process.die("‘/dev/tty’: No such device or address")
        try:
            status = process.run(argv, env=self.env, stdin=None if "a" in options else b"")
        except OSError as error:
            self._abort(argv, f"{error.strerror}", 127 if error.errno == errno.ENOENT else 126)
        if status == 255:
            self._abort(argv, "exited with status 255; aborting", 124)
        self.status = 123 if status else self.status

    def _abort(self, argv: list[str], reason: str, status: int) -> NoReturn:
        self.process.die(f"{argv[0]}: {reason}", status)


@command("/usr/bin/xargs")
def xargs(process: Process) -> int:
    return _Xargs(process).run()
