"""JSON::PP."""

import json
import re
from json.encoder import encode_basestring, encode_basestring_ascii
from typing import Final

from linuxops_env.host.sim.programs.perl.interpreter import Interpreter
from linuxops_env.host.sim.programs.perl.table import builtin
from linuxops_env.host.sim.programs.perl.values import (
    Array,
    Box,
    Die,
    Dual,
    Hash,
    Thing,
    Unmodelled,
    Value,
    as_unicode,
    from_bytes,
    parse_number,
    to_bytes,
    truth,
)

_OPTIONS: Final = ("utf8", "pretty", "canonical", "ascii", "allow_nonref", "indent", "space_after")
JSON_METHODS: Final = ("new", "encode", "decode", "true", "false", *_OPTIONS)
_TRUE: Final = Dual("1", 1, "JSON::PP::Boolean")
_FALSE: Final = Dual("0", 0, "JSON::PP::Boolean")
_MAX_DEPTH: Final = 48
_BRACKETS: Final = re.compile(r'"(?:[^"\\]++|\\.)*+"?|([][{}])', re.DOTALL)
_COMPLAINTS: Final = {
    "Expecting value": "malformed JSON string, neither array, object, number, string or atom",
    "Extra data": "garbage after JSON object",
}


class Coder(Thing):
    __slots__ = ("options",)
    kind = "JSON::PP"

    def __init__(self, *options: str) -> None:
        self.options = dict.fromkeys(options)


def _encoded(perl: Interpreter, value: Value, options: dict[str, None], depth: int) -> str:
    if depth > _MAX_DEPTH:
        raise Unmodelled("JSON nested so deeply")
    perl.budget.spend(2)
    if type(value) is Box or value in (_TRUE, _FALSE):
        return "true" if truth(value.value if type(value) is Box else value) else "false"
    if value is None or type(value) in (int, float) or value is True:
        return "null" if value is None else perl.text(value)
    if not isinstance(value, Thing):
        text = perl.text(value)
        perl.make(2 * len(text), len(text) >> 6)
        return (encode_basestring_ascii if "ascii" in options else encode_basestring)(
            as_unicode(text)
        )
    pretty = "pretty" in options
    colon = " : " if pretty else ": " if "space_after" in options else ":"
    parts = []
    if type(value) is Array:
        for box in value.items:
            parts.append(_encoded(perl, box.value, options, depth + 1))
    elif type(value) is Hash:
        for key in sorted(value.items) if "canonical" in options else value.items:
            item = _encoded(perl, value.items[key].value, options, depth + 1)
            parts.append(_encoded(perl, key, options, depth) + colon + item)
    else:
        raise Die(
            f"encountered {perl.text(value)}, "
            "but JSON can only represent references to arrays or hashes"
        )
    margin = "\n" + "   " * depth if parts and (pretty or "indent" in options) else ""
    inner = margin and margin + "   "
    body = inner + perl.joined("," + (inner or " " * ("space_after" in options)), parts) + margin
    return f"[{body}]" if type(value) is Array else f"{{{body}}}"


def _encode(perl: Interpreter, value: Value, coder: Coder) -> str:
    options = coder.options
    text = _encoded(perl, value, options, 0) + "\n" * ("pretty" in options or "indent" in options)
    return from_bytes(text.encode()) if "utf8" in options else text


def _converted(value: Value) -> Value:
    if type(value) is list:
        return Array(map(_converted, value))
    if type(value) is dict:
        table = Hash()
        for key, item in value.items():
            table.items[_converted(key)] = Box(_converted(item))
        return table
    if type(value) is bool:
        return _TRUE if value else _FALSE
    if type(value) is str and re.search("[\ud800-\udfff]", value):
        raise Unmodelled("JSON that is not valid Unicode")
    return value


def _not_json(word: str) -> Value:
    raise Unmodelled(f"{word} in JSON")


def _decode(perl: Interpreter, value: Value, coder: Coder) -> Value:
    text = perl.text(value)
    perl.make(16 * len(text), 5 + len(text) // 3)
    depth = 0
    for bracket in _BRACKETS.findall(text):
        depth += {"[": 1, "{": 1, "]": -1, "}": -1}.get(bracket, 0)
        if depth > _MAX_DEPTH:
            raise Unmodelled("JSON nested so deeply")
    utf8 = "utf8" in coder.options
    source = to_bytes(text).decode(errors="surrogateescape") if utf8 else as_unicode(text)
    try:
        return _converted(json.loads(source, parse_int=parse_number, parse_constant=_not_json))
    except json.JSONDecodeError as error:
        raise Die(_complaint(source, error)) from None


def _complaint(source: str, error: json.JSONDecodeError) -> str:
    at, message = error.pos, _COMPLAINTS.get(error.msg)
    word = {"t": "true", "f": "false", "n": "null"}.get(source[at : at + 1])
    if error.msg == "Expecting value" and word:
        message = f"'{word}' expected"
    elif error.msg == "Extra data":
        at += 1
    elif error.msg.startswith("Expecting ','") or source.rstrip().endswith("{"):
        opened: list[str] = []
        for bracket in filter(None, _BRACKETS.findall(source[:at])):
            opened = [*opened, bracket] if bracket in "[{" else opened[:-1]
        in_array = opened[-1:] == ["["]
        message = f", or {']' if in_array else '}'} expected while parsing "
        message += "array" if in_array else "object/hash"
    elif error.msg.startswith("Expecting ':'"):
        message = "':' expected"
    elif message is None:
        message = "unexpected end of string while parsing JSON string"
        at = min(len(source), at + 1) if error.msg.startswith("Expecting") else len(source)
    rest = encode_basestring_ascii(source[at : at + 20])[1:-1].replace('\\"', '"')
    return f'{message}, at character offset {at} (before "{rest or "(end of string)"}")'


def json_method(name: str, perl: Interpreter, coder: Value, args: list[Value]) -> Value:
    if name in ("new", "true", "false"):
        return Coder() if name == "new" else _converted(name == "true")
    if type(coder) is not Coder:
        raise Unmodelled(f"the method `{name}` of anything but a JSON::PP")
    if name in ("encode", "decode"):
        return (_encode if name == "encode" else _decode)(perl, args[0] if args else None, coder)
    coder.options[name] = None
    if args and not truth(args[0]):
        del coder.options[name]
    return coder


builtin("JSON::PP::encode_json", "$")(lambda perl, value: _encode(perl, value, Coder("utf8")))
builtin("JSON::PP::decode_json", "$")(lambda perl, value: _decode(perl, value, Coder("utf8")))
builtin("JSON::PP::true", "")(lambda perl: _TRUE)
builtin("JSON::PP::false", "")(lambda perl: _FALSE)
