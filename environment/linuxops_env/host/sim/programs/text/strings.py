"""strings."""

import re
from typing import Final

from linuxops_env.host.sim.kernel.files import encode
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.routines import Routine
from linuxops_env.host.sim.libc.filters import BufferedFilter
from linuxops_env.host.sim.libc.options import Options, Parsed

_STRINGS: Final = Options(
    "a|all f|print-file-name n|bytes= t|radix= o e|encoding= w|include-all-whitespace "
    "s|output-separator="
)
# The zero bytes before and after each character.
_ENCODINGS: Final = {"s": (0, 0), "S": (0, 0), "l": (0, 1), "b": (1, 0), "L": (0, 3), "B": (3, 0)}


class _Strings(BufferedFilter):
    piece_bytes = 65536

    def __init__(self, process: Process, given: Parsed) -> None:
        super().__init__([path for path in given.operands if path != "-"], None)
        least, encoding = given.get("n") or "4", given.get("e") or "s"
        self.radix = given.get("t") or "o" * ("o" in given)
        if not re.fullmatch("[0-9]{1,9}", least):
            process.die(f"invalid integer argument {least}")
        if not int(least):
            process.die(f"invalid minimum string length {least}")
        if encoding not in _ENCODINGS or self.radix not in ("", "o", "d", "x"):
            process.unsupported("this encoding or radix")
        self.least, (before, after) = int(least), _ENCODINGS[encoding]
        letters = b"\t -~" + b"\n-\r" * ("w" in given) + b"\x80-\xff" * (encoding == "S")
        letter = b"\0" * before + b"[%b]" % letters + b"\0" * after
        self.width = 1 + before + after
        self.run = re.compile(b"(?:%b){%d,}+" % (letter, min(self.least, 4)))
        self.shows_name = "f" in given
        self.end = encode(given.get("s") or "") if "s" in given else b"\n"

    def cannot_open(self, process: Process, error: OSError) -> None:
        self.flush(process)
        if isinstance(error, FileNotFoundError):
            process.warn(f"'{self.name}': No such file")
        elif isinstance(error, IsADirectoryError):
            process.warn(f"Warning: '{self.name}' is a directory")
        else:
            process.warn(f"{self.name}: {error.strerror}")
        self.status = 1

    def start_file(self, process: Process) -> None:
        self.held, self.offset = b"", 0

    def feed(self, process: Process, data: bytes) -> None:
        self.held += data
        self._show(process, len(self.held) - self.width)

    def end_file(self, process: Process) -> None:
        self._show(process, len(self.held))

    def _show(self, process: Process, limit: int) -> None:
        """A string that ends past `limit` may go on in the next piece."""
        data, parts, done = self.held, list[bytes](), 0
        process.machine.budget.spend(len(data) >> 5)
        kept = len(data) - 4 * self.width
        name = "{standard input}" if self.name == "-" else self.name
        for match in self.run.finditer(data):
            process.machine.budget.spend(1 + ((len(name) + len(self.end)) >> 4))
            if match.end() > limit:
                kept = match.start()
                break
            done = match.end()
            if len(match[0]) >= self.least * self.width:
                place = f"{self.offset + match.start():7{self.radix}} " if self.radix else ""
                parts += (encode(f"{name}: " * self.shows_name + place), match[0], self.end)
                parts[-2] = parts[-2].replace(b"\0", b"")
        kept = max(kept, done)
        self.held, self.offset = data[kept:], self.offset + kept
        self.send(process, b"".join(parts))


@command("/usr/bin/strings")
def strings(process: Process) -> Routine:
    args = [re.sub("^-(?=[0-9]+$)", "-n", arg) for arg in process.args]
    return _Strings(process, _STRINGS.parse(process, args))
