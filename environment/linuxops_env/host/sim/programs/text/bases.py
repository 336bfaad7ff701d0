"""base64, base32 and basenc."""

import base64
import re
from collections.abc import Callable
from typing import Final, NamedTuple, NoReturn

from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.routines import Routine
from linuxops_env.host.sim.libc.options import Options
from linuxops_env.host.sim.programs.files.messages import curly
from linuxops_env.host.sim.programs.text.inputs import TextFilter

_UPPER: Final = bytes(range(65, 91))
_DIGITS: Final = b"0123456789"
_LETTERS_64: Final = _UPPER + _UPPER.lower() + _DIGITS
_Z85: Final = _DIGITS + _UPPER.lower() + _UPPER + b".-:+=^!/*?&<>()[]{}@%$#"
_B85: Final = _DIGITS + _UPPER + _UPPER.lower() + b"!#$%&()*+-;<=>?@^_`{|}~"


def _to_bits(data: bytes, step: int) -> bytes:
    return "".join([f"{byte:08b}"[::step] for byte in data]).encode()


def _from_bits(text: bytes, step: int) -> bytes:
    return bytes(int(text[at : at + 8][::step], 2) for at in range(0, len(text), 8))


class _Base(NamedTuple):
    """`size` bytes become `width` letters. `shift` says how cheap a byte is to convert."""

    size: int
    width: int
    alphabet: bytes
    shift: int
    encode: Callable[[bytes], bytes]
    decode: Callable[[bytes], bytes]


_BASES: Final = {
    "base64": _Base(3, 4, _LETTERS_64 + b"+/", 7, base64.b64encode, base64.b64decode),
    "base64url": _Base(
        3, 4, _LETTERS_64 + b"-_", 7, base64.urlsafe_b64encode, base64.urlsafe_b64decode
    ),
    "base32": _Base(5, 8, _UPPER + b"234567", 2, base64.b32encode, base64.b32decode),
    "base32hex": _Base(5, 8, _DIGITS + _UPPER[:22], 2, base64.b32hexencode, base64.b32hexdecode),
    "base16": _Base(1, 2, _DIGITS + _UPPER[:6], 6, base64.b16encode, base64.b16decode),
    "base2msbf": _Base(1, 8, b"01", 1, lambda d: _to_bits(d, 1), lambda t: _from_bits(t, 1)),
    "base2lsbf": _Base(1, 8, b"01", 1, lambda d: _to_bits(d, -1), lambda t: _from_bits(t, -1)),
    "z85": _Base(
        4, 5, _Z85, 2,
        lambda data: base64.b85encode(data).translate(bytes.maketrans(_B85, _Z85)),
        lambda text: base64.b85decode(text.translate(bytes.maketrans(_Z85, _B85))),
    ),
}  # fmt: skip
_SHARED: Final = "d|decode i|ignore-garbage w|wrap= "
_FIXED: Final = Options(_SHARED, complete=True)
_BASENC: Final = Options(_SHARED + " ".join(_BASES), complete=True)
# How many letters may stand before the padding of a group.
_PADDED: Final = {4: (2, 3), 8: (2, 4, 5, 7)}


class _Converter(TextFilter):
    def __init__(self, operands: list[str], base: str) -> None:
        super().__init__(operands, None)
        self.base, self.held = base, b""

    def cannot_read(self, process: Process, error: OSError) -> None:
        process.die(f"read error: {error.strerror}")


class _Encoder(_Converter):
    wrap = column = 0

    def feed(self, process: Process, data: bytes) -> None:
        base, data = _BASES[self.base], self.held + data
        process.machine.budget.spend(len(data) >> base.shift)
        whole = len(data) - len(data) % base.size
        self.held = data[whole:]
        self._show(process, base.encode(data[:whole]))

    def _show(self, process: Process, text: bytes) -> None:
        if wrap := self.wrap:
            process.machine.budget.spend(len(text) // wrap >> 3)
            first = wrap - self.column
            self.column = (self.column + len(text)) % wrap
            rows = [text[at : at + wrap] for at in range(first, len(text) + 1, wrap)]
            text = b"\n".join([text[:first], *rows])
        self.send(process, text)

    def finish(self, process: Process) -> int:
        if self.held and self.base == "z85":
            process.die("invalid input (length must be multiple of 4 characters)")
        self._show(process, _BASES[self.base].encode(self.held))
        if self.column:
            self.send(process, b"\n")
        return self.status


class _Decoder(_Converter):
    ignores_garbage = False

    def feed(self, process: Process, data: bytes) -> None:
        base = _BASES[self.base]
        process.machine.budget.spend(len(data) >> base.shift)
        garbage = bytes(range(256)).translate(None, base.alphabet + b"=")
        text = self.held + data.translate(None, garbage if self.ignores_garbage else b"\n")
        run, at, parts = re.compile(b"[%s]*" % re.escape(base.alphabet)), 0, []
        while True:
            process.machine.budget.spend(2)
            found = run.match(text, at)
            count = found.end() - at if found else 0
            whole, odd = at + count - count % base.width, count % base.width
            try:
                parts.append(base.decode(text[at:whole]))
            except ValueError:
                process.die("invalid input")
            group, at = text[whole : whole + base.width], whole + base.width
            self.held = group
            if len(group) < base.width:
                break
            if odd not in self._short_groups() or group[odd:].strip(b"="):
                self.send(process, b"".join(parts))
                self._refuse(process)
            parts.append(base.decode(group))
        self.send(process, b"".join(parts))

    def _short_groups(self) -> tuple[int, ...]:
        base = _BASES[self.base]
        return _PADDED.get(base.width, ()) if base.size > 1 else ()

    def finish(self, process: Process) -> int:
        if self.held:
            self._refuse(process)
        return self.status

    def _refuse(self, process: Process) -> NoReturn:
        base = _BASES[self.base]
        count = len(self.held) - len(self.held.lstrip(base.alphabet))
        # Base 64 shows what it can of a broken group, and base 32 does for a whole one.
        if base.width == 4 or len(self.held) == base.width:
            usable = max((size for size in self._short_groups() if size <= count), default=0)
            if usable:
                self.send(process, base.decode(self.held[:usable].ljust(base.width, b"=")))
        self.flush(process)
        process.die("invalid input")


@command("/usr/bin/base64", "/usr/bin/base32", "/usr/bin/basenc")
def basenc(process: Process) -> Routine:
    options = _BASENC if process.name == "basenc" else _FIXED
    given = options.parse(process)
    wrap = given.get("w") or "" if "w" in given else "76"
    if not re.fullmatch(r"\s*\+?[0-9]{1,100}", wrap):
        process.die(f"invalid wrap size: {curly(wrap)}")
    base = given.last_of(*_BASES) or process.name
    if base not in _BASES:
        options.usage_error(process, "missing encoding type")
    if given.operands[1:]:
        options.usage_error(process, f"extra operand {curly(given.operands[1])}")
    if "d" in given:
        decoder = _Decoder(given.operands, base)
        decoder.ignores_garbage = "i" in given
        return decoder
    encoder = _Encoder(given.operands, base)
    encoder.wrap = int(wrap) if int(wrap) < 2**63 else 0
    return encoder
