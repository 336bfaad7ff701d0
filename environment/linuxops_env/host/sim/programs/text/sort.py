"""sort and shuf, in the C.UTF-8 locale, where lines order by their bytes."""

import hashlib
import heapq
import itertools
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Final, NamedTuple, NoReturn, Self

from linuxops_env.host.sim.kernel.budget import Runaway
from linuxops_env.host.sim.kernel.files import decode, encode
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.routines import YIELD, Routine, Wait
from linuxops_env.host.sim.libc.date_input import MONTHS
from linuxops_env.host.sim.libc.options import Options, Parsed
from linuxops_env.host.sim.programs.files.messages import (
    choose,
    curly,
    quoted_if_needed,
    usage_error,
)
from linuxops_env.host.sim.programs.text.inputs import (
    number,
    read_all,
    read_or_die,
    read_part,
    records,
    terminated,
)
from linuxops_env.host.sim.programs.text.versions import version_key

_SORT: Final = Options(
    """b|ignore-leading-blanks d|dictionary-order f|ignore-case g|general-numeric-sort
    i|ignore-nonprinting M|month-sort h|human-numeric-sort n|numeric-sort R|random-sort r|reverse
    V|version-sort sort= c C check=? k|key= m|merge o|output= s|stable S|buffer-size=
    t|field-separator= T|temporary-directory= parallel= u|unique z|zero-terminated files0-from=
    batch-size= compress-program= random-source= debug""",
    complete=True,
    usage_status=2,
)
_SHUF: Final = Options(
    "e|echo i|input-range= n|head-count= o|output= r|repeat z|zero-terminated random-source=",
    complete=True,
)
_MODIFIERS: Final = "bdfgiMhnRrV"
_ORDERS: Final = {
    "general-numeric": "g", "human-numeric": "h", "month": "M", "numeric": "n", "random": "R",
    "version": "V",
}  # fmt: skip
_POSITION: Final = rf"([0-9]{{1,18}})(?:\.([0-9]{{1,18}}))?([{_MODIFIERS}]*)"
_KEY: Final = re.compile(f"{_POSITION}(?:,{_POSITION})?")
_NUMBER: Final = re.compile(rb"[ \t]*+(-?[0-9]*+\.?[0-9]*+)([kKMGTPEZY]?)")
_FLOAT: Final = re.compile(
    rb"\s*+(?:([-+]?0x[0-9a-f]{1,200})|([-+]?(?:(?:\d++\.?\d*+|\.\d++)(?:e[-+]?\d++)?|inf|nan)))",
    re.I,
)
_MONTHS: Final = {name[:3].upper().encode(): index for index, name in enumerate(MONTHS, 1)}
_NOT_DICTIONARY: Final = bytes(b for b in range(256) if not (bytes([b]).isalnum() or b in b" \t\n"))
_NOT_PRINTING: Final = bytes(b for b in range(256) if not 32 <= b < 127)
_DRAWS: Final = 256
_LAST_FIELD: Final = 2**30

Extract = Callable[[bytes], Any]


def _numeric(text: bytes) -> int | Decimal:
    if len(text) < 19 and text.isdigit():
        return int(text)
    digits = (_NUMBER.match(text) or (b"", b""))[1]
    if len(digits) < 19 and digits.isdigit():
        return int(digits)
    return Decimal(digits.decode()) if digits.strip(b"-.") else 0


def _human(text: bytes) -> tuple[int, int | Decimal]:
    value, unit = _numeric(text), (_NUMBER.match(text) or (b"", b"", b""))[2]
    power = b"KMGTPEZY".index(unit.upper()) + 1 if unit and value else 0
    return -power if value < 0 else power, value


def _general(text: bytes) -> tuple[int, float]:
    match = _FLOAT.match(text)
    if match is None:
        return 0, 0
    value = int(match[1], 16) if match[1] else float(match[2])
    return (2, value) if value == value else (1, 0)


# How each order reads a key, and the work for one line.
_READERS: Final[dict[str, tuple[Extract, int]]] = {
    "n": (_numeric, 1),
    "h": (_human, 2),
    "g": (_general, 1),
    "M": (lambda text: _MONTHS.get(text.lstrip(b" \t")[:3].upper(), 0), 1),
    "V": (version_key, 6),
}


class _Key(NamedTuple):
    """Fields and characters count from 1. An `end_char` of 0 is the end of the field."""

    flags: str
    start_field: int = 1
    start_char: int = 1
    end_field: int = _LAST_FIELD
    end_char: int = 0
    skips_start_blanks: bool = False
    skips_end_blanks: bool = False


def _parse_key(process: Process, spec: str, defaults: str) -> _Key:
    def refuse(problem: str) -> NoReturn:
        process.die(f"{problem}: invalid field specification {curly(spec)}", 2)

    match = _KEY.match(spec)
    if match is None:
        process.die(f"invalid number at field start: invalid count at start of {curly(spec)}", 2)
    if match.end() < len(spec):
        refuse("stray character in field spec")
    field, char, first, end_field, end_char, second = match.groups("")
    if not int(field) or not int(end_field or 1):
        refuse("field number is zero")
    if not int(char or 1):
        refuse("character offset is zero")
    first, second = (first, second) if first or second else (defaults, defaults)
    start = min(int(field), _LAST_FIELD), int(char or 1)
    end = min(int(end_field or _LAST_FIELD), _LAST_FIELD), int(end_char or 0)
    return _Key(first + second, *start, *end, "b" in first, "b" in second)


def _cut(lines: list[bytes], key: _Key, tab: bytes | None) -> list[bytes]:
    """Without a separator, the blanks before a field belong to it."""
    if key[1:] == _Key("")[1:]:
        return lines
    if tab and key[2:] == (1, key.end_field, 0, False, False):
        first, last = key.start_field - 1, key.end_field
        return [tab.join(line.split(tab, last)[first:last]) for line in lines]
    field = rb"[^%b]*+" % re.escape(tab) if tab else rb"[ \t\n]*+[^ \t\n]*+"

    def position(fields: int, skips_blanks: bool, chars: int) -> bytes:
        passed = rb"(?:%b%b){0,%d}+" % (field, re.escape(tab) + b"?+" if tab else b"", fields)
        return passed + rb"[ \t\n]*+" * skips_blanks + b".{0,%d}+" % min(chars, _LAST_FIELD)

    start = position(key.start_field - 1, key.skips_start_blanks, key.start_char - 1)
    end = position(key.end_field - 1, key.skips_end_blanks and key.end_char > 0, key.end_char)
    end = b".*+" if key.end_field == _LAST_FIELD else end if key.end_char else end + field
    both = re.compile(b"(?=%b())%b" % (start, end), re.DOTALL).match
    return [line[m.end(1) : m.end()] if (m := both(line)) else b"" for line in lines]


def _column(process: Process, lines: list[bytes], key: _Key, tab: bytes | None) -> Sequence[Any]:
    orders = [flag for flag in "gMhnRV" if flag in key.flags]
    if len(orders) > 1 and orders != ["R", "V"]:
        process.die(f"options '-{''.join(sorted(orders, key='ghMnRV'.index))}' are incompatible", 2)
    read, work = _READERS.get("".join(orders), (None, 0))
    texts = _cut(lines, key, tab)
    size = sum(map(len, texts))
    process.machine.budget.spend(len(lines) * (1 + work) + (size >> (1 if "V" in orders else 7)))
    if "d" in key.flags or "i" in key.flags:
        dropped = _NOT_DICTIONARY if "d" in key.flags else _NOT_PRINTING
        texts = [text.translate(None, dropped) for text in texts]
    if "f" in key.flags:
        texts = [text.upper() for text in texts]
    if "R" in orders:
        salt = process.machine.random().randbytes(8)
        return [hashlib.sha256(salt + text).digest() for text in texts]
    return texts if read is None else list(map(read, texts))


def _load(process: Process, paths: list[str], end: bytes, verb: str) -> list[list[bytes]]:
    files = []
    for path in paths or ["-"]:
        try:
            files.append(records(process, read_all(process, path), end))
        except OSError as error:
            verb = "read failed" if isinstance(error, IsADirectoryError) else verb
            process.die(f"{verb}: {quoted_if_needed(path)}: {error.strerror}", 2)
    return files


def _emit(process: Process, given: Parsed, data: bytes, failure: str, status: int) -> None:
    target = given.get("o") or "/dev/stdout"
    try:
        process.write_operand(target, data)
    except OSError as error:
        process.die(f"{failure}{quoted_if_needed(target)}: {error.strerror}", status)


def _separator(process: Process, given: Parsed) -> bytes | None:
    text = given.get("t")
    if text is None:
        return None
    if len(tab := encode(text.replace("\\0", "\0"))) != 1:
        process.die(f"multi-character tab {curly(text)}" if text else "empty tab", 2)
    return tab


@command("/usr/bin/sort")
def sort(process: Process) -> int:
    given = _SORT.parse(process)
    if "debug" in given or "random-source" in given:
        process.unsupported("--debug" if "debug" in given else "--random-source")
    flags = "".join(flag for flag in _MODIFIERS if flag in given)
    flags += "".join(_ORDERS[choose(process, "--sort", w, [*_ORDERS])] for w in given.all("sort"))
    keys = [
        _parse_key(process, spec, flags)
        for spec in given.all("k") or ["1"] * bool(flags.strip("r"))
    ]
    tab, end, paths = _separator(process, given), b"\0" if "z" in given else b"\n", given.operands
    if listing := given.get("files0-from"):
        paths = [decode(name) for name in records(process, read_or_die(process, listing, 2), b"\0")]
    checks = given.last_of("c", "C", "check")
    files = _load(process, paths, end, "open failed" if checks else "cannot read")
    lines = list(itertools.chain(*files))
    if not (keys or checks or "m" in given):
        process.machine.budget.spend(len(lines) * len(lines).bit_length() >> 4)
        lines = sorted(dict.fromkeys(lines) if "u" in given else lines, reverse="r" in flags)
        _emit(process, given, terminated(lines, end), "open failed: ", 2)
        return 0
    columns = [(_column(process, lines, key, tab), "r" in key.flags) for key in keys]
    if not keys or not ("s" in given or "u" in given):
        columns.append((lines, "r" in flags))
    # The sort is stable, so passes from the last key to the first give the whole order.
    order = list(range(len(lines)))
    for values, descending in reversed(columns):
        process.machine.budget.spend(len(lines) * len(lines).bit_length() >> 4)
        order.sort(key=values.__getitem__, reverse=descending)
    if checks or "m" in given or "u" in given:
        process.machine.budget.spend(len(lines))
        rank = _ranks(order, list(zip(*(values for values, _ in columns), strict=True)))
        if checks:
            return _check(process, given, lines, rank)
        order = _merged(files, rank) if "m" in given else order
        if "u" in given:
            order = [next(run) for _, run in itertools.groupby(order, rank.__getitem__)]
    _emit(process, given, terminated([lines[index] for index in order], end), "open failed: ", 2)
    return 0


def _ranks(order: list[int], rows: list[tuple[Any, ...]]) -> list[int]:
    """Each line's place in the order, the same for lines that compare equal."""
    rank = [0] * len(order)
    for previous, index in itertools.pairwise(order):
        rank[index] = rank[previous] + (rows[index] != rows[previous])
    return rank


def _merged(files: list[list[bytes]], rank: list[int]) -> list[int]:
    edges = itertools.pairwise(itertools.accumulate(map(len, files), initial=0))
    return list(heapq.merge(*itertools.starmap(range, edges), key=rank.__getitem__))


def _check(process: Process, given: Parsed, lines: list[bytes], rank: list[int]) -> int:
    if len(given.operands) > 1:
        process.die(f"extra operand '{given.operands[1]}' not allowed with -c", 2)
    for index in range(1, len(lines)):
        if rank[index] < rank[index - 1] + ("u" in given):
            if "C" not in given and given.get("check") not in ("quiet", "silent"):
                name = [*given.operands, "-"][0]
                process.warn(f"{name}:{index + 1}: disorder: {decode(lines[index])}")
            return 1
    return 0


@dataclass
class _Draws(Routine):
    items: Sequence[bytes | int]
    end: bytes

    def resume(self, process: Process) -> Wait:
        process.machine.budget.spend(_DRAWS)
        for item in process.machine.random().choices(self.items, k=_DRAWS):
            process.write((b"%d" % item if isinstance(item, int) else item) + self.end)
        return YIELD

    def copy(self) -> Self:
        return self


@command("/usr/bin/shuf")
def shuf(process: Process) -> Routine | None:
    given, generator = _SHUF.parse(process), process.machine.random()
    end, span = b"\0" if "z" in given else b"\n", given.get("i")
    if span is not None and "e" in given:
        usage_error(process, "cannot combine -e and -i options")
    if "e" not in given and len(given.operands) > (span is None):
        usage_error(process, f"extra operand {curly(given.operands[span is None])}")
    if source := given.get("random-source"):
        with process.reporting(quoted_if_needed(source)):
            generator.seed(read_part(process, source, 0, 4096))
    items: Sequence[bytes | int]
    if span is not None:
        bounds = re.fullmatch("([0-9]{1,18})-([0-9]{1,18})", span)
        if bounds is None or int(bounds[1]) > int(bounds[2]) + 1:
            process.die(f"invalid input range: {curly(span)}")
        items = range(int(bounds[1]), int(bounds[2]) + 1)
    elif "e" in given:
        items = [encode(operand) for operand in given.operands]
    else:
        items = records(process, read_or_die(process, [*given.operands, "-"][0]), end)
    counts = [number(process, text, "invalid line count") for text in given.all("n")]
    if "r" in given and not (items and counts):
        if not items:
            process.die("no lines to repeat")
        if "o" in given:
            raise Runaway("shuf -r without -n would never end")
        return _Draws(items, end)
    count = min(counts if "r" in given else [len(items), *counts])
    process.machine.budget.spend(2 * count)
    chosen: Sequence[bytes | int]
    chosen = generator.choices(items, k=count) if "r" in given else generator.sample(items, count)
    lines = [b"%d" % item if isinstance(item, int) else item for item in chosen]
    process.machine.budget.spend_bytes(sum(map(len, lines)))
    _emit(process, given, terminated(lines, end), "", 1)
    return None
