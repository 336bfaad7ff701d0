"""xxd and hexdump."""

import re
from typing import Final, NamedTuple

from linuxops_env.host.sim.kernel.files import decode
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.routines import Routine
from linuxops_env.host.sim.libc.options import Options
from linuxops_env.host.sim.programs.text.inputs import is_stream, read_all, records
from linuxops_env.host.sim.programs.text.od import (
    CHARACTERS,
    Dump,
    dotted,
    parse_offset,
)

_HEXDUMP: Final = Options(
    "b|one-byte-octal c|one-byte-char C|canonical d|two-bytes-decimal o|two-bytes-octal "
    "x|two-bytes-hex e|format= n|length= s|skip= v|no-squeezing"
)
# The bytes in one field, its format, and the columns that it takes.
_STYLES: Final = {
    "": (2, "04x", 5), "b": (1, "03o", 4), "c": (1, "", 4), "d": (2, "05d", 8), "o": (2, "06o", 8),
    "x": (2, "04x", 8),
}  # fmt: skip
_UNIT: Final = re.compile(r'\s*+([0-9]{1,4})?\s*+(?:/\s*+([1248]))?\s*+"((?:[^"\\]|\\.)*+)"\s*+')
_CONVERSION: Final = re.compile(r"(%[-#0 ]*[0-9]{0,2}(?:\.[0-9]{1,2})?)(_a[dox]|_[pc]|[diouxXc])")
_XXD_OPTION: Final = re.compile(
    r"--?(?:(c)(?:ols)?|(g)(?:roup(?:size)?)?|(l)(?:en)?|(s)(?:eek|kip)?|(o)(?:ff(?:set)?)?)(.*)"
)


class _Unit(NamedTuple):
    """One `count/size "text"` of a hexdump format, with at most one conversion that takes bytes."""

    repeats: int
    size: int
    text: str

    def show(self, field: bytes, offset: int) -> str:
        def convert(match: re.Match[str]) -> str:
            flags, kind = match.groups()
            if not field:
                return f"{flags.partition('.')[0].replace('#', '')}s" % ""
            if kind.startswith("_a"):
                return (flags + kind[2]) % offset
            if kind in ("_p", "_c", "c"):
                forms = {"_p": dotted(field), "_c": CHARACTERS[field[0]], "c": decode(field)}
                return f"{flags}s" % forms[kind]
            return (flags + kind) % int.from_bytes(field, "little", signed=kind in "di")

        return _CONVERSION.sub(convert, self.text)


def _units(process: Process, format: str) -> list[_Unit]:
    if _UNIT.sub("", format):
        process.die(f"bad format {{{format}}}")
    units = []
    for count, size, text in _UNIT.findall(format):
        text = re.sub(r"\\(.)", lambda m: {"n": "\n", "t": "\t", "r": "\r"}.get(m[1], m[1]), text)
        kinds = [kind for _, kind in _CONVERSION.findall(text) if not kind.startswith("_a")]
        if len(kinds) > 1 or "%" in _CONVERSION.sub("", text):
            process.unsupported(f"the format {text!r}")
        natural = 0 if not kinds else 1 if kinds[0] in ("_p", "_c", "c") else 4
        units.append(_Unit(int(count or 1), int(size or natural) if kinds else 0, text))
    return units


def _formatted(units: list[_Unit], block: bytes, offset: int) -> str:
    parts, position = [], 0
    for unit in units:
        for index in range(unit.repeats):
            field = block[position : position + (unit.size or 1)]
            text = unit.show(field, offset + position)
            trims = unit.repeats > 1 and index == unit.repeats - 1 and unit.text[-1:].isspace()
            parts.append(text[:-1] if trims else text)
            position += unit.size
    return "".join(parts)


def _styled(style: str, block: bytes, offset: int) -> str:
    if style == "C":
        halves = f"{block[:8].hex(' ')}  {block[8:].hex(' ')}"
        return f"{offset:08x}  {halves:48}  |{dotted(block)}|\n"
    size, spec, width = _STYLES[style]
    values = [int.from_bytes(block[at : at + size], "little") for at in range(0, len(block), size)]
    fields = "".join((format(v, spec) if spec else CHARACTERS[v]).rjust(width) for v in values)
    return f"{offset:07x}{fields:{width * 16 // size}}\n"


class _Hexdump(Dump):
    formats: list[list[_Unit]]
    styles: list[str]

    def show(self, process: Process, block: bytes, offset: int) -> str:
        fields = sum(unit.repeats for units in self.formats for unit in units)
        process.machine.budget.spend(4 * fields + 10 * len(self.styles))
        parts = [_formatted(units, block, offset) for units in self.formats]
        return "".join(parts + [_styled(style, block, offset) for style in self.styles])

    def finish(self, process: Process) -> int:
        if not self.has_opened:
            process.die("all input file arguments failed")
        super().finish(process)
        if self.styles and self.offset:
            self.send(process, f"{self.offset:0{8 if self.styles[-1] == 'C' else 7}x}\n")
        return self.status


@command("/usr/bin/hexdump", "/usr/bin/hd")
def hexdump(process: Process) -> Routine:
    given = _HEXDUMP.parse(process)

    def amount(key: str, what: str) -> int:
        value = parse_offset(given.get(key) or "0")
        if value is None:
            process.die(f"failed to parse {what}: '{given.get(key)}': Invalid argument")
        return value

    styles = ["C"] * (process.name == "hd") + [key for key, _ in given.given if key in "bcCdox"]
    formats = [_units(process, format) for format in given.all("e")]
    sizes = {sum(unit.repeats * unit.size for unit in units) for units in formats} - {0}
    if formats and (styles or len(sizes) != 1):
        process.unsupported("formats that take different numbers of bytes")
    skip, styles = amount("s", "offset"), styles or [""] * (not formats)
    limit = amount("n", "length") if "n" in given else None
    dump = _Hexdump(given.operands, max(sizes, default=16), skip, limit, "v" not in given)
    dump.formats, dump.styles = formats, styles
    return dump


def _xxd_arguments(process: Process) -> tuple[str, dict[str, int], list[str]]:
    """xxd goes by an option's first letter, so `-ps` and `-plain` are both `-p`."""
    flags, values, pending = "", {}, process.args[::-1]
    while pending and pending[-1].startswith("-") and pending[-1] != "-":
        arg = pending.pop()
        if arg == "--":
            break
        if valued := _XXD_OPTION.fullmatch(arg):
            text = valued[6] or (pending.pop() if pending else "")
            value = parse_offset(text.lstrip("+-"))
            if value is None:
                process.unsupported(f"the value {text!r} for {arg}")
            values["".join(valued.groups("")[:5])] = -value if text[0] == "-" else value
        elif (letter := arg.lstrip("-")[:1]) and letter in "bdipru":
            flags += letter
        else:
            process.unsupported(f"option {arg}")
    return flags, values, pending[::-1]


class _Xxd(Dump):
    def __init__(
        self, process: Process, source: str, start: int, flags: str, values: dict[str, int]
    ) -> None:
        usual = 30 if "p" in flags else 12 if "i" in flags else 6 if "b" in flags else 16
        columns = values.get("c") or usual
        if columns < 0 or (columns > 256 and "p" not in flags and "i" not in flags):
            process.die("invalid number of columns (max. 256).")
        limit = values["l"] if values.get("l", -1) >= 0 else None
        super().__init__([source], columns, start, limit, squeezes=False)
        self.flags, self.shift, self.target = flags, values.get("o", 0), 1
        self.group = min(max(0, values.get("g", 1 if "b" in flags else 2)) or columns, columns)
        self.row_end = "" if "p" in flags and values.get("c") == 0 else "\n"
        self.variable = ""
        if "i" in flags and source != "-":
            self.variable = "__" * source[0].isdigit() + re.sub("[^0-9A-Za-z]", "_", source)

    def cannot_open(self, process: Process, error: OSError) -> None:
        process.die(f"{self.name}: {error.strerror}", 2)

    def cannot_read(self, process: Process, error: OSError) -> None:
        process.die(f"{error.strerror}", 2)

    def start_file(self, process: Process) -> None:
        if self.variable:
            self.send(process, f"unsigned char {self.variable}[] = {{\n")
        super().start_file(process)

    def show(self, process: Process, block: bytes, offset: int) -> str:
        flags, group = self.flags, self.group
        process.machine.budget.spend(2 + (len(block) >> (1 if "i" in flags or "b" in flags else 4)))
        case = str.upper if "u" in flags else str.lower
        if "p" in flags:
            return case(block.hex()) + self.row_end
        if "i" in flags:
            text = case(", ".join(f"0x{byte:02x}" for byte in block))
            return ",\n" * (offset > self.skip) + "  " + text
        text = case(block.hex(" ", -group))
        if "b" in flags:
            text = " ".join(f"{int(word, 16):0{4 * len(word)}b}" for word in text.split())
        width = self.size * (8 if "b" in flags else 2) + (self.size - 1) // group
        address = format(offset + self.shift, "08d" if "d" in flags else "08x")
        return f"{address}: {text:{width}}  {dotted(block)}\n"

    def finish(self, process: Process) -> int:
        super().finish(process)
        size = max(0, self.offset - self.skip)
        if not self.row_end or (size and "i" in self.flags):
            self.send(process, "\n")
        if self.variable:
            self.send(process, f"}};\nunsigned int {self.variable}_len = {size};\n")
        return 0


def _unhex(text: bytes) -> bytes:
    return bytes.fromhex(b"".join(re.findall(rb"[0-9a-fA-F]{2}", text)).decode())


def _xxd_revert(process: Process, dump: bytes, plain: bool, columns: int, old: bytes) -> bytes:
    """Lines of a dump say where their bytes go, so they can patch what is already there."""
    process.machine.budget.spend(len(dump) >> 3)
    if plain:
        data = _unhex(b"".join(dump.split()))
        return data + old[len(data) :]
    result = bytearray(old)
    for line in records(process, dump, work=4):
        if row := re.match(rb"\s*+([0-9a-fA-F]{1,12})[:\s]\s?((?:[0-9a-fA-F]{2} ?)*+)", line):
            offset, data = int(row[1], 16), _unhex(row[2])[:columns]
            process.machine.budget.spend_bytes(max(0, offset - len(result)))
            result += bytes(max(0, offset - len(result)))
            result[offset : offset + len(data)] = data
    return bytes(result)


@command("/usr/bin/xxd")
def xxd(process: Process) -> Routine | None:
    flags, values, operands = _xxd_arguments(process)
    if len(operands) > 2 or ("r" in flags and ("s" in values or set(flags) & set("bi"))):
        process.unsupported("these arguments")
    source, target = [*operands, "-", "-"][:2]
    start = values.get("s", 0)
    with process.reporting(source, 2):
        if start < 0 and not is_stream(source):
            start += process.files.stat(source).size
        if start < 0:
            process.die("Sorry, cannot seek.", 4)
        data = read_all(process, source) if "r" in flags else b""
    with process.reporting(target, 3):
        if "r" not in flags:
            dump = _Xxd(process, source, start, flags, values)
            dump.target = 1 if target == "-" else process.open(target, "w")
            return dump
        old = read_all(process, target) if target != "-" and process.files.find(target) else b""
        result = _xxd_revert(process, data, "p" in flags, values.get("c") or 16, old)
        process.write_operand("/dev/stdout" if target == "-" else target, result)
    return None
