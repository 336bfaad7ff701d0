"""Builtins on strings, and the formats such as @csv."""

import base64
import string
from collections.abc import Callable
from functools import partial
from typing import Final
from urllib.parse import quote

from linuxops_env.host.sim.programs.text.jq.containers import members
from linuxops_env.host.sim.programs.text.jq.decoding import parse_one
from linuxops_env.host.sim.programs.text.jq.natives import NATIVES, native
from linuxops_env.host.sim.programs.text.jq.operators import split
from linuxops_env.host.sim.programs.text.jq.paths import index
from linuxops_env.host.sim.programs.text.jq.printing import dump, text_of, wrong, wrong_pair
from linuxops_env.host.sim.programs.text.jq.values import JqError, Meter, Value, truthy, whole

_HTML: Final = str.maketrans(
    {"<": "&lt;", ">": "&gt;", "&": "&amp;", "'": "&apos;", '"': "&quot;", "\0": "\\0"}
)
_TSV: Final = str.maketrans({"\t": "\\t", "\r": "\\r", "\n": "\\n", "\\": "\\\\", "\0": "\\0"})
_BASE64: Final = string.ascii_letters + string.digits + "+/"

NATIVES.update({"tojson/0": dump, "tostring/0": text_of})


def _scanned(meter: Meter, value: Value, complaint: str, growth: int = 1) -> str:
    if type(value) is not str:
        raise JqError(complaint)
    meter.make(len(value) * growth, len(value) * growth >> 7)
    return value


@native("fromjson/0")
def _fromjson(meter: Meter, value: Value) -> Value:
    if type(value) is not str:
        raise wrong(meter, value, "only strings can be parsed")
    return parse_one(meter, value)


@native("tonumber/0")
def _tonumber(meter: Meter, value: Value) -> Value:
    number = parse_one(meter, value) if type(value) is str else value
    if type(number) is not float:
        raise wrong(meter, value, "cannot be parsed as a number")
    return number


@native("utf8bytelength/0")
def _byte_length(meter: Meter, value: Value) -> float:
    if type(value) is not str:
        raise wrong(meter, value, "only strings have UTF-8 byte length")
    return float(len(_scanned(meter, value, "").encode()))


def _has_end(name: str, meter: Meter, value: Value, end: Value) -> Value:
    if type(value) is not str or type(end) is not str:
        raise JqError(f"{name}() requires string inputs")
    meter.budget.spend(len(end) >> 10)
    return getattr(value, name)(end)


def _trim(method: Callable[[str, str], str], meter: Meter, value: Value, end: Value) -> Value:
    if type(value) is not str or type(end) is not str:
        return value
    meter.make(len(value))
    return method(value, end)


def _recase(method: Callable[[bytes], bytes], meter: Meter, value: Value) -> str:
    return method(_scanned(meter, value, "explode input must be a string").encode()).decode()


NATIVES.update(
    {
        "startswith/1": partial(_has_end, "startswith"),
        "endswith/1": partial(_has_end, "endswith"),
        "ltrimstr/1": partial(_trim, str.removeprefix),
        "rtrimstr/1": partial(_trim, str.removesuffix),
        "ascii_downcase/0": partial(_recase, bytes.lower),
        "ascii_upcase/0": partial(_recase, bytes.upper),
    }
)


@native("explode/0")
def _explode(meter: Meter, value: Value) -> Value:
    return list(map(float, map(ord, _scanned(meter, value, "explode input must be a string", 32))))


@native("implode/0")
def _implode(meter: Meter, value: Value) -> str:
    if type(value) is not list:
        raise JqError("implode input must be an array")
    characters = []
    for item in members(meter, value):
        if type(item) is not float:
            raise wrong(meter, item, "can't be imploded, unicode codepoint needs to be numeric")
        code = whole(item)
        characters.append(chr(code) if 0 <= code < 0xD800 or 0xDFFF < code < 0x110000 else "\ufffd")
    return "".join(characters)


@native("split/1")
def _split(meter: Meter, value: Value, separator: Value) -> Value:
    if type(value) is not str or type(separator) is not str:
        raise JqError("split input and separator must be strings")
    return split(meter, value, separator)


def _joined(meter: Meter, separator: str, parts: list[str]) -> str:
    meter.make(sum(map(len, parts)) + len(separator) * len(parts))
    return separator.join(parts)


@native("join/1")
def _join(meter: Meter, value: Value, separator: Value) -> str:
    parts: list[str] = []
    for item in members(meter, value):
        if parts and separator is not None and type(separator) is not str:
            raise wrong_pair(meter, parts[0], separator, "cannot be added")
        if type(item) in (list, dict):
            so_far = _joined(meter, separator if parts and separator else "", [*parts, ""])
            raise wrong_pair(meter, so_far, item, "cannot be added")
        parts.append("" if item is None else text_of(meter, item))
    return _joined(meter, separator if type(separator) is str else "", parts)


@native("indices/1")
def _indices(meter: Meter, value: Value, part: Value) -> Value:
    if type(value) is list:
        return index(meter, value, part if type(part) is list else [part])
    if type(value) is not str or type(part) is not str:
        return index(meter, value, part)
    # As in 1.6, the places are in bytes, and an empty string is found without end.
    data, wanted, places = _scanned(meter, value, "").encode(), part.encode(), []
    at = data.find(wanted)
    while at >= 0:
        meter.make(32, 1)
        places.append(float(at))
        at = data.find(wanted, at + len(wanted))
    return places


def _row(name: str, separator: str, escape: Callable[[str], str], meter: Meter, row: Value) -> str:
    if type(row) is not list:
        raise wrong(meter, row, f"cannot be {name}-formatted, only array")
    cells = []
    for item in members(meter, row):
        if type(item) in (list, dict):
            raise wrong(meter, item, "is not valid in a csv row")
        if type(item) is str:
            cells.append(escape(_scanned(meter, item, "", 2)))
        else:
            cells.append("" if item is None or item != item else text_of(meter, item))
    return _joined(meter, separator, cells)


def _shell(meter: Meter, value: Value) -> str:
    words = []
    for item in members(meter, value if type(value) is list else [value]):
        if type(item) in (list, dict):
            raise wrong(meter, item, "can not be escaped for shell")
        text = _as_text(meter, item, 4).replace("'", "'\\''").replace("\0", "\\0")
        words.append(f"'{text}'" if type(item) is str else text)
    return _joined(meter, " ", words)


def _from_base64(meter: Meter, value: Value) -> str:
    text = _as_text(meter, value, 1)
    digits = text.partition("=")[0]
    if digits.strip(_BASE64):
        raise wrong(meter, text, "is not valid base64 data")
    if len(digits) % 4 == 1:
        raise wrong(meter, text, "trailing base64 byte found")
    return base64.b64decode(digits + "==").decode(errors="replace")


def _as_text(meter: Meter, value: Value, growth: int) -> str:
    return _scanned(meter, text_of(meter, value), "", growth)


def _quoted_cell(text: str) -> str:
    return '"' + text.replace('"', '""').replace("\0", "\\0") + '"'


_FORMATS: Final[dict[str, Callable[[Meter, Value], str]]] = {
    "text": text_of,
    "json": dump,
    "csv": partial(_row, "csv", ",", _quoted_cell),
    "tsv": partial(_row, "tsv", "\t", lambda text: text.translate(_TSV)),
    "html": lambda meter, value: _as_text(meter, value, 6).translate(_HTML),
    "uri": lambda meter, value: quote(_as_text(meter, value, 12), safe="!*'()"),
    "sh": _shell,
    "base64": lambda meter, value: base64.b64encode(_as_text(meter, value, 2).encode()).decode(),
    "base64d": _from_base64,
}


@native("format/1")
def _format(meter: Meter, value: Value, name: Value) -> str:
    if type(name) is not str:
        raise wrong(meter, name, "is not a valid format")
    if name not in _FORMATS:
        raise JqError(f"{name} is not a valid format")
    return _FORMATS[name](meter, value)


NATIVES["not/0"] = lambda _, value: not truthy(value)
