"""od, and what the other dumpers share with it."""

import re
import struct
from collections.abc import Callable, Sequence
from typing import Final, Literal, NamedTuple

from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.routines import Routine
from linuxops_env.host.sim.libc.filters import PIECE_BYTES
from linuxops_env.host.sim.libc.options import Options, Parsed
from linuxops_env.host.sim.programs.files.messages import choose, curly
from linuxops_env.host.sim.programs.text.inputs import TextFilter, parse_count

_OD: Final = Options(
    "A|address-radix= t|format= j|skip-bytes= N|read-bytes= v|output-duplicates w|width=? endian= "
    "a b c d f h i l o s x B D e F H I L O X"
)
_TRADITIONAL: Final = {
    "a": "a", "b": "o1", "c": "c", "d": "u2", "f": "f4", "h": "x2", "i": "d4", "l": "d8", "o": "o2",
    "s": "d2", "x": "x2", "B": "o2", "D": "u4", "e": "f8", "F": "f8", "H": "x4", "I": "d8",
    "L": "d8", "O": "o4", "X": "x4",
}  # fmt: skip
_TYPE: Final = re.compile(r"(?:([ac])|([doux])([1248CSIL]?)|(f)([48FD]?))(z?)")
_SIZES: Final = {"C": 1, "S": 2, "I": 4, "L": 8, "F": 4, "D": 8}
_ADDRESSES: Final = {"o": "{:07o}", "d": "{:07d}", "x": "{:06x}", "n": ""}
_CONTROL_NAMES: Final = (
    "nul soh stx etx eot enq ack bel bs ht nl vt ff cr so si dle dc1 dc2 dc3 dc4 nak syn etb can "
    "em sub esc fs gs rs us sp"
)
_NAMED: Final = (*_CONTROL_NAMES.split(), *map(chr, range(33, 127)), "del") * 2
_ESCAPES: Final = dict(zip(b"\0\a\b\t\n\v\f\r", "0abtnvfr", strict=True))
CHARACTERS: Final = tuple(
    f"\\{_ESCAPES[b]}" if b in _ESCAPES else chr(b) if 32 <= b < 127 else f"{b:03o}"
    for b in range(256)
)
_SHOWN_BYTES: Final = 2048
_DOTTED: Final = bytes(byte if 32 <= byte < 127 else ord(".") for byte in range(256))


def dotted(data: bytes) -> str:
    return data.translate(_DOTTED).decode()


def parse_offset(text: str) -> int | None:
    """A size, which may also be in C's hexadecimal or octal."""
    if re.fullmatch("0[xX][0-9a-fA-F]{1,16}|0[0-7]{1,22}", text):
        return int(text, 16 if text[1] in "xX" else 8)
    return parse_count(text)


class Dump(TextFilter):
    """Shows the files, laid end to end, in blocks. With `squeezes`, repeats are one `*`."""

    def __init__(
        self, operands: Sequence[str], size: int, skip: int, limit: int | None, squeezes: bool
    ) -> None:
        super().__init__(operands, None)
        self.size, self.skip, self.squeezes = size, skip, squeezes
        self.stop_at = 2**63 if limit is None else skip + limit
        self.offset, self.held, self.previous = 0, b"", b""
        self.is_starred = self.has_opened = False

    def show(self, process: Process, block: bytes, offset: int) -> str:
        raise NotImplementedError

    def start_file(self, process: Process) -> None:
        self.has_opened, fd = True, self.fd or 0
        if self.offset < self.skip and process.is_seekable(fd):
            start = process.tell(fd)
            passed = min(self.skip - self.offset, max(0, process.inode_of(fd).size - start))
            process.seek(fd, start + passed)
            self.offset += passed
        self._ask_for_more(process)

    def _ask_for_more(self, process: Process) -> None:
        position = self.offset + len(self.held)
        is_cheap = position < self.skip or self.is_starred
        self.piece_bytes = min(self.stop_at - position, PIECE_BYTES if is_cheap else _SHOWN_BYTES)
        if position < self.skip:
            self.piece_bytes = min(self.piece_bytes, self.skip - position)
        if not self.piece_bytes:
            self.stop(process)

    def feed(self, process: Process, data: bytes) -> None:
        if self.offset < self.skip:
            self.offset += len(data)
        else:
            process.machine.budget.spend_bytes(len(self.held) + len(data))
            data = self.held + data
            whole = len(data) - len(data) % self.size
            self.held = data[whole:]
            self._show_all(process, data[:whole])
        self._ask_for_more(process)

    def _show_all(self, process: Process, data: bytes) -> None:
        size, parts = self.size, []
        if not (self.is_starred and data == self.previous * (len(data) // size)):
            process.machine.budget.spend(len(data) // size // 4)
            for at in range(0, len(data), size):
                block = data[at : at + size]
                if not self.squeezes or block != self.previous:
                    self.previous, self.is_starred = block, False
                    parts.append(self.show(process, block, self.offset + at))
                elif not self.is_starred:
                    self.is_starred = True
                    parts.append("*\n")
        self.offset += len(data)
        self.send(process, "".join(parts))

    def finish(self, process: Process) -> int:
        self._show_all(process, self.held)
        return self.status


class _Type(NamedTuple):
    size: int
    width: int
    show: Callable[[bytes], str]
    with_text: bool


def _shortest_float(field: bytes, code: str) -> str:
    (value,) = struct.unpack(code, field)
    usual, smallest_normal = (6, 2.0**-126) if len(field) == 4 else (15, 2.0**-1022)
    for digits in range(1 if abs(value) < smallest_normal else usual, 18):
        text = f"{value:.{digits}g}"
        fits = len(field) == 8 or abs(value) < 3.4e38
        if fits and struct.pack(code, float(text)) == field:
            break
    return text


def _type(match: re.Match[str], order: Literal["little", "big"]) -> _Type:
    with_text, kind, written = bool(match[6]), match[2] or match[4], match[3] or match[5]
    if match[1]:
        names = _NAMED if match[1] == "a" else CHARACTERS
        return _Type(1, 3, lambda field: names[field[0]], with_text)
    size = _SIZES.get(written) or int(written or (8 if kind == "f" else 4))
    if kind == "f":
        code = "<>"[order == "big"] + "fd"[size == 8]
        return _Type(size, 15 if size == 4 else 24, lambda f: _shortest_float(f, code), with_text)
    widest = -(256**size // 2) if kind == "d" else 256**size - 1
    width = len(format(widest, "d" if kind == "u" else kind))
    spec = f"0{width}{kind}" if kind in "ox" else "d"
    return _Type(
        size, width, lambda f: format(int.from_bytes(f, order, signed=kind == "d"), spec), with_text
    )


def _types(process: Process, given: Parsed) -> list[_Type]:
    big = choose(process, "--endian", given.get("endian") or "little", ("little", "big")) == "big"
    specs = [
        _TRADITIONAL.get(key, value) for key, value in given.given if key in ("t", *_TRADITIONAL)
    ]
    for spec in specs:
        if _TYPE.sub("", spec):
            process.die(f"invalid type string {curly(spec)}")
    found = _TYPE.finditer(" ".join(specs) or "o2")
    return [_type(match, "big" if big else "little") for match in found]


def _row(kind: _Type, block: bytes, block_size: int, line_width: int) -> str:
    """Spare columns are spread over the fields, so that rows of different types line up."""
    count = block_size // kind.size
    spare, parts = line_width - count * kind.width, []
    for start in range(0, len(block), kind.size):
        left = count - start // kind.size
        width = kind.width + spare * left // count - spare * (left - 1) // count
        parts.append(
            kind.show(block[start : start + kind.size].ljust(kind.size, b"\0")).rjust(width)
        )
    text = "".join(parts)
    return f"{text:{line_width}}  >{dotted(block)}<" if kind.with_text else text


class _Od(Dump):
    types: list[_Type]
    radix: str

    def show(self, process: Process, block: bytes, offset: int) -> str:
        process.machine.budget.spend(4 + 2 * self.size * len(self.types))
        line_width = max((kind.width + 1) * (self.size // kind.size) for kind in self.types)
        address = _ADDRESSES[self.radix].format(offset)
        rows = [_row(kind, block, self.size, line_width) for kind in self.types]
        return address + ("\n" + " " * len(address)).join(rows) + "\n"

    def finish(self, process: Process) -> int:
        if self.has_opened and self.offset < self.skip:
            process.die("cannot skip past end of combined input")
        super().finish(process)
        if self.has_opened and self.radix != "n":
            self.send(process, _ADDRESSES[self.radix].format(self.offset) + "\n")
        return self.status


@command("/usr/bin/od")
def od(process: Process) -> Routine:
    given = _OD.parse(process)
    radix, types = (given.get("A") or "o")[0], _types(process, given)
    if radix not in _ADDRESSES:
        process.die(f"invalid output address radix '{radix}'; it must be one character from [doxn]")

    def amount(key: str, default: str) -> int:
        value = parse_offset(given.get(key) or default)
        if value is None:
            process.die(f"invalid -{key} argument '{given.get(key)}'")
        return value

    skip, size, unit = (
        amount("j", "0"),
        amount("w", "32" if "w" in given else "16"),
        max(t.size for t in types),
    )
    if size % unit or not size:
        process.warn(f"warning: invalid width {size}; using {unit} instead")
        size = unit
    dump = _Od(
        given.operands, size, skip, amount("N", "") if "N" in given else None, "v" not in given
    )
    dump.types, dump.radix = types, radix
    return dump
