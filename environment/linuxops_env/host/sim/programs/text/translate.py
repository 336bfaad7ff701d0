"""tr, which works on bytes."""

import re
import string
from functools import lru_cache
from typing import Final

from linuxops_env.host.sim.kernel.files import decode, encode
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.routines import Routine
from linuxops_env.host.sim.libc.filters import BufferedFilter
from linuxops_env.host.sim.libc.options import Options
from linuxops_env.host.sim.programs.files.messages import curly, usage_error

_TR: Final = Options(
    "c|C|complement d|delete s|squeeze-repeats t|truncate-set1", complete=True, permute=False
)
_CLASSES: Final = {
    "alnum": string.ascii_letters + string.digits,
    "alpha": string.ascii_letters,
    "blank": " \t",
    "cntrl": "".join(map(chr, (*range(32), 127))),
    "digit": string.digits,
    "graph": "".join(map(chr, range(33, 127))),
    "lower": string.ascii_lowercase,
    "print": "".join(map(chr, range(32, 127))),
    "punct": string.punctuation,
    "space": string.whitespace,
    "upper": string.ascii_uppercase,
    "xdigit": string.hexdigits,
}
_CHAR: Final = rb"\\[0-3][0-7]{2}|\\[0-7]{1,2}|\\.|."
_ELEMENT: Final = re.compile(
    rb"\[:(\w*):\]|\[=(%b)=\]|\[(%b)\*(\d{0,4})\]|(%b)(?:-(%b))?" % ((_CHAR,) * 4), re.DOTALL
)
_ESCAPES: Final = dict(zip(b"abfnrtv", b"\a\b\f\n\r\t\v", strict=True))
MAX_SET_LENGTH: Final = 2048
# So few bytes are squeezed faster one by one than by a pattern.
_FEW: Final = 6


def _byte(text: bytes) -> int:
    if len(text) == 1:
        return text[0]
    return int(text[1:], 8) if text[1] in b"01234567" else _ESCAPES.get(text[1], text[1])


@lru_cache(maxsize=128)
def _expand(spec: str, fill_to: int | None = None) -> bytes:
    """The bytes of a set. `fill_to` is the length of the set that this one translates."""
    members, fill = bytearray(), None
    for name, equivalent, repeated, count, first, last in _ELEMENT.findall(encode(spec)):
        if first:
            low, high = _byte(first), _byte(last or first)
            if high < low:
                raise ValueError(
                    f"range-endpoints of '{decode(first)}-{decode(last)}' are in reverse "
                    "collating sequence order"
                )
            members += bytes(range(low, high + 1))
        elif equivalent:
            members.append(_byte(equivalent))
        elif repeated and int(count or 0):
            members += bytes([_byte(repeated)]) * int(count, 8 if count[:1] == b"0" else 10)
        elif repeated:
            if fill_to is None:
                raise ValueError("the [c*] repeat construct may not appear in string1")
            fill = len(members), _byte(repeated)
        elif decode(name) not in _CLASSES:
            raise ValueError(f"invalid character class {curly(decode(name))}")
        elif fill_to is not None and name not in (b"upper", b"lower"):
            raise ValueError(
                "when translating, the only character classes that may appear in\n"
                "string2 are 'upper' and 'lower'"
            )
        else:
            members += bytes(sorted(_CLASSES[decode(name)].encode()))
    if fill is not None:
        members[fill[0] : fill[0]] = bytes([fill[1]]) * ((fill_to or 0) - len(members))
    return bytes(members)


def _check_operands(process: Process, sets: list[str], deletes: bool, squeezes: bool) -> None:
    least, most = 1 + (deletes == squeezes), 1 if deletes and not squeezes else 2
    if not sets:
        usage_error(process, "missing operand")
    if len(sets) < least:
        when = "both deleting and squeezing repeats" if deletes else "translating"
        usage_error(
            process,
            f"missing operand after {curly(sets[0])}\nTwo strings must be given when {when}.",
        )
    if len(sets) > most:
        hint = "\nOnly one string may be given when deleting without squeezing repeats."
        usage_error(process, f"extra operand {curly(sets[most])}{hint * (len(sets) == 2)}")
    if max(map(len, sets)) > MAX_SET_LENGTH:
        process.unsupported(f"a set of more than {MAX_SET_LENGTH} characters")


class _Translate(BufferedFilter):
    def __init__(self, table: bytes | None, deleted: bytes, squeezed: bytes) -> None:
        super().__init__([], None)
        self.table, self.deleted, self.squeezed, self.last = table, deleted, squeezed, b""

    def cannot_read(self, process: Process, error: OSError) -> None:
        process.die(f"read error: {error.strerror}")

    def feed(self, process: Process, data: bytes) -> None:
        process.machine.budget.spend(len(data) >> 10)
        data = data.translate(self.table, self.deleted)
        if self.squeezed and data:
            data = self._squeeze(process, self.last + data)[len(self.last) :]
            self.last = data[-1:] or self.last
        self.send(process, data)

    def _squeeze(self, process: Process, data: bytes) -> bytes:
        if len(self.squeezed) > _FEW:
            process.machine.budget.spend(len(data) >> 4)
            return re.sub(rb"([%b])\1++" % re.escape(self.squeezed), rb"\1", data)
        for byte in self.squeezed:
            size = len(data) + 1
            while len(data) < size:
                size, data = len(data), data.replace(bytes([byte, byte]), bytes([byte]))
                process.machine.budget.spend((size >> 8) + ((size - len(data)) >> 6))
        return data


@command("/usr/bin/tr")
def tr(process: Process) -> Routine:
    given = _TR.parse(process)
    sets, table = given.operands, None
    _check_operands(process, sets, "d" in given, "s" in given)
    translates = len(sets) == 2 and "d" not in given
    try:
        first = _expand(sets[0])
        first = bytes(range(256)).translate(None, first) if "c" in given else first
        last = _expand(sets[1], len(first) if translates else None) if sets[1:] else first
    except ValueError as error:
        process.die(str(error))
    process.machine.budget.spend_bytes(len(first) + len(last))
    if translates:
        if first and not last and "t" not in given:
            process.die("when not truncating set1, string2 must be non-empty")
        first = first[: len(last)] if "t" in given else first
        table = bytes.maketrans(first, last[: len(first)].ljust(len(first), last[-1:] or b" "))
    squeezed = bytes(sorted(set(last))) if "s" in given else b""
    return _Translate(table, first if "d" in given else b"", squeezed)
