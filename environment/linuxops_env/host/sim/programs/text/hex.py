"""xxd and hexdump."""

import re
from typing import Final, NamedTuple

from linuxops_env.host.sim.kernel.files import decode, encode
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.libc.options import Options
from linuxops_env.host.sim.programs.files.messages import Failures
from linuxops_env.host.sim.programs.text.inputs import is_stream, read_all, read_part, records
from linuxops_env.host.sim.programs.text.od import (
    CHARACTERS,
    blocks,
    dotted,
    parse_offset,
    read_joined,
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


@command("/usr/bin/hexdump", "/usr/bin/hd", binary=True)
def hexdump(process: Process) -> int:
    given, failures = _HEXDUMP.parse(process), Failures(process)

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
    data = read_joined(
        failures, given.operands, skip + amount("n", "length") if "n" in given else None
    )
    if data is None:
        process.die("all input file arguments failed")
    work = 4 * sum(unit.repeats for units in formats for unit in units) + 4 * len(styles)
    for offset, block in blocks(process, data[skip:], max(sizes, default=16), "v" not in given):
        process.machine.budget.spend(work)
        parts = [_formatted(units, block, skip + offset) for units in formats]
        process.write("".join(parts + [_styled(style, block, skip + offset) for style in styles]))
    if styles and data:
        process.print(f"{len(data):0{8 if styles[-1] == 'C' else 7}x}")
    return failures.status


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


def _xxd_dump(process: Process, data: bytes, start: int, flags: str, values: dict[str, int]) -> str:
    bits = "b" in flags
    columns = values.get("c") or (30 if "p" in flags else 12 if "i" in flags else 6 if bits else 16)
    columns = max(1, len(data)) if "p" in flags and values.get("c") == 0 else columns
    if columns < 0 or (columns > 256 and "p" not in flags and "i" not in flags):
        process.die("invalid number of columns (max. 256).")
    process.machine.budget.spend(
        len(data) // columns * 3 + (len(data) >> (5 if "p" in flags else 2))
    )
    case = str.upper if "u" in flags else str.lower
    rows = [data[at : at + columns] for at in range(0, len(data), columns)]
    if "p" in flags:
        return "".join(case(row.hex()) + "\n" for row in rows)
    if "i" in flags:
        lines = ("  " + case(", ".join(f"0x{byte:02x}" for byte in row)) for row in rows)
        return ",\n".join(lines) + "\n" * bool(rows)
    group = min(max(0, values.get("g", 1 if bits else 2)) or columns, columns)
    width = columns * (8 if bits else 2) + (columns - 1) // group
    lines_out = []
    for index, row in enumerate(rows):
        groups = [row[at : at + group] for at in range(0, len(row), group)]
        text = " ".join(f"{int.from_bytes(g):0{8 * len(g)}b}" if bits else g.hex() for g in groups)
        address = format(
            start + values.get("o", 0) + index * columns, "08d" if "d" in flags else "08x"
        )
        lines_out.append(f"{address}: {case(text):{width}}  {dotted(row)}\n")
    return "".join(lines_out)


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


@command("/usr/bin/xxd", binary=True)
def xxd(process: Process) -> None:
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
        length = None if "r" in flags else max(0, values["l"]) if "l" in values else None
        data = read_part(process, source, start, length)
    with process.reporting(target, 3):
        if "r" in flags:
            old = read_all(process, target) if target != "-" and process.files.find(target) else b""
            result = _xxd_revert(process, data, "p" in flags, values.get("c") or 16, old)
        else:
            text = _xxd_dump(process, data, start, flags, values)
            if "i" in flags and source != "-":
                name = "__" * source[0].isdigit() + re.sub("[^0-9A-Za-z]", "_", source)
                text = f"unsigned char {name}[] = {{\n{text}}};\n"
                text += f"unsigned int {name}_len = {len(data)};\n"
            result = encode(text)
        process.write_operand("/dev/stdout" if target == "-" else target, result)
