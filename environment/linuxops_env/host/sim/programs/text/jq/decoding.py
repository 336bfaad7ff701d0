"""Reads JSON texts from input that comes in pieces, with jq's leniency and its messages."""

import copy
import json
import re
from functools import cache
from typing import Any, Final, Self

from linuxops_env.host.sim.programs.text.jq.values import JqError, Meter, Value

# No value: more input is needed, or there is none.
NOTHING: Final = ...
MAX_DEPTH: Final = 256
_QUICK_DEPTH: Final = 8
_SPACE: Final = re.compile(r"[ \t\r\n]*")
_STRING: Final = re.compile(r'"((?:[^"\\]++|\\.)*+)"', re.DOTALL)
_LITERALS: Final = re.compile(r'[^][{}:," \t\r\n]+'), re.compile(r'[^][{}:," \t\r\n\x1e]+')
_NUMBER: Final = re.compile(
    r"[-+]?(?:(?:\d++\.?\d*+|\.\d++)(?:e[-+]?\d++)?|nan|inf(?:inity)?)", re.ASCII | re.IGNORECASE
)
_ESCAPE: Final = re.compile(
    r"\\u([dD][89abAB]..)(?:\\u([dD][c-fC-F][0-9a-fA-F]{2}))?|\\u(.{0,4})|\\(.?)|[\x01-\x1e]", re.S
)
_ESCAPES: Final = dict(zip('"\\/bfnrt', '"\\/\b\f\n\r\t', strict=True))
_WORDS: Final = {"true": True, "false": False, "null": None}
_decode: Final = json.JSONDecoder(parse_int=float).decode


class BadJson(Exception):
    pass


@cache
def _shallow() -> re.Pattern[str]:
    """A whole container that Python's parser, which recurses, reads as jq does."""
    pattern = "(?!)"
    for _ in range(_QUICK_DEPTH):
        pattern = rf'[\[{{](?:[^][{{}}"]++|"(?:[^"\\]++|\\(?!u[dD]).)*+"|{pattern})*+[]}}]'
    return re.compile(pattern)


def _unescape_one(found: re.Match[str]) -> str:
    high, low, digits, letter = found.groups()
    if letter is not None:
        if letter not in _ESCAPES:
            raise BadJson("Invalid escape")
        return _ESCAPES[letter]
    digits = high or digits
    if digits is None:
        raise BadJson(
            "Invalid string: control characters from U+0000 through U+001F must be escaped"
        )
    if len(digits) < 4:
        raise BadJson("Invalid \\uXXXX escape")
    if digits.strip("0123456789abcdefABCDEF"):
        raise BadJson("Invalid characters in \\uXXXX escape")
    code = int(digits, 16)
    if not high:
        return "\ufffd" if 0xDC00 <= code <= 0xDFFF else chr(code)
    if not low:
        raise BadJson("Invalid \\uXXXX\\uXXXX surrogate pair escape")
    return chr(0x10000 + (code - 0xD800 << 10) + int(low, 16) - 0xDC00)


def unescape(text: str) -> str:
    return _ESCAPE.sub(_unescape_one, text)


class Decoder:
    """`streaming` gives the events of --stream, and `sequence` wants the separators of --seq."""

    def __init__(self, *, streaming: bool = False, sequence: bool = False) -> None:
        self.streaming, self.sequence, self.seeking = streaming, sequence, sequence
        self.text, self.at, self.ended = "", 0, False
        # Where `text` begins.
        self.line, self.column = 1, 0
        # Open containers, each object followed by the key whose value is being read.
        self.stack: list[Any] = []
        self.last: Value = NOTHING
        self.path: list[Value] = []
        self.events: list[Value] = []

    def copy(self) -> Self:
        other = copy.copy(self)
        other.stack = [copy.copy(item) for item in self.stack]
        other.path, other.events = self.path[:], self.events[:]
        return other

    def feed(self, meter: Meter, text: str) -> None:
        self.line, self.column = self._place()
        meter.make(len(self.text) - self.at + len(text))
        self.text, self.at = self.text[self.at :] + text, 0

    def _place(self) -> tuple[int, int]:
        start = self.text.rfind("\n", 0, self.at) + 1
        column = len(self.text[start : self.at].encode()) + (0 if start else self.column)
        return self.line + self.text.count("\n", 0, start), column

    def next(self, meter: Meter) -> Value:
        try:
            while not self.events:
                if not self._step(meter):
                    return NOTHING
            return self.events.pop(0)
        except BadJson as error:
            at_end = " at EOF" if self.at > len(self.text) else ""
            meter.budget.spend(len(self.text) >> 8)
            line, column = self._place()
            self.stack, self.path, self.last = [], [], NOTHING
            self.seeking = self.sequence and self.text[self.at - 1 : self.at] != "\x1e"
            self.at = min(self.at, len(self.text)) if self.sequence else len(self.text)
            hint = " (need RS to resync)" if self.seeking and not at_end else ""
            raise BadJson(f"{error}{at_end} at line {line}, column {column}{hint}") from None

    def _step(self, meter: Meter) -> bool:
        text = self.text
        if self.seeking and not self._seek():
            return False
        space = _SPACE.match(text, self.at)
        at = self.at = space.end() if space else self.at
        meter.allocated += 24
        meter.budget.spend(2)
        if at >= len(text):
            if self.ended and self.stack:
                self.at += 1
                raise BadJson("Unfinished JSON term")
            return False
        char = text[at]
        if char == '"':
            return self._string(meter)
        if char in "[{" and self._quick(meter):
            return True
        if char == "\x1e" and self.sequence:
            self.at += 1
            if self.stack:
                raise BadJson("Truncated value")
        elif char in "[]{}:,":
            self.at += 1
            self._structure(char)
        else:
            return self._literal(meter)
        return True

    def _seek(self) -> bool:
        found = self.text.find("\x1e", self.at)
        self.seeking = found < 0 and not self.ended
        self.at = len(self.text) if found < 0 else found
        if found < 0 and self.ended and (self.text or self.column or self.line > 1):
            self.sequence, self.at = False, self.at + 1
            raise BadJson("Unfinished abandoned text")
        return found >= 0

    def _quick(self, meter: Meter) -> bool:
        if self.streaming or self.last is not NOTHING or len(self.stack) > 2 * _QUICK_DEPTH:
            return False
        found = _shallow().match(self.text, self.at)
        if not found:
            # Scanned for nothing, up to the end at worst.
            meter.budget.spend(min(len(self.text) - self.at, 2**18) >> 9)
            return False
        meter.make(4 * len(found[0]), 2 + len(found[0]) // 24)
        try:
            value = _decode(found[0])
        except ValueError:
            return False
        self.at = found.end()
        self._value(value)
        return True

    def _string(self, meter: Meter) -> bool:
        found = _STRING.match(self.text, self.at)
        if not found:
            meter.budget.spend(len(self.text) - self.at >> 8)
            if self.ended:
                self.at = len(self.text) + 1
                raise BadJson("Unfinished string")
            return False
        self.at = found.end()
        meter.make(len(found[1]), found[1].count("\\") + (len(found[1]) >> 6))
        self._value(unescape(found[1]))
        return True

    def _literal(self, meter: Meter) -> bool:
        found = _LITERALS[self.sequence].match(self.text, self.at)
        word = found[0] if found else ""
        meter.budget.spend(len(word) >> 6)
        end = self.at + len(word)
        if end == len(self.text) and not self.ended:
            return False
        # A literal is judged at the character after it.
        self.at = end + 1
        if word in _WORDS:
            self._value(_WORDS[word])
        elif _NUMBER.fullmatch(word):
            self._value(float(word))
        elif word[0] in "tf" or (word[0] == "n" and len(word) != 3):
            raise BadJson("Invalid literal")
        else:
            raise BadJson("Invalid numeric literal")
        self.at = end
        if not self.stack and self.text[end : end + 1] in (",", ":", "]", "}"):
            # The error that this is about to cause takes the value with it.
            self.events.clear()
        return True

    def _value(self, value: Value, *, leaf: bool = True) -> None:
        if self.last is not NOTHING:
            raise BadJson("Expected separator between values")
        if self.streaming and leaf and not (self.stack and type(self.stack[-1]) is dict):
            self.events.append([self.path[:], value])
        if self.stack:
            self.last = value
        elif not self.streaming:
            self.events.append(value)

    def _structure(self, char: str) -> None:
        stack = self.stack
        if char in "[{":
            if len(stack) >= MAX_DEPTH:
                raise BadJson("Exceeds depth limit for parsing")
            if self.last is not NOTHING:
                raise BadJson("Expected separator between values")
            stack.append([] if char == "[" else {})
            self.path.append(0.0)
        elif char == ":":
            if self.last is NOTHING:
                raise BadJson("Expected string key before ':'")
            if type(stack[-1]) is not dict:
                raise BadJson("':' not as part of an object")
            if type(self.last) is not str:
                raise BadJson("Object keys must be strings")
            stack.append(self.last)
            self.path[-1], self.last = self.last, NOTHING
        elif char == ",":
            if self.last is NOTHING:
                raise BadJson("Expected value before ','")
            self._store()
            if type(stack[-1]) is list:
                self.path[-1] += 1
        else:
            self._close(char)

    def _store(self) -> None:
        stack = self.stack
        value, self.last = None if self.streaming else self.last, NOTHING
        if type(stack[-1]) is list:
            stack[-1].append(value)
        elif type(stack[-1]) is str:
            stack[-2][stack[-1]] = value
            stack.pop()
        else:
            raise BadJson("Objects must consist of key:value pairs")

    def _close(self, char: str) -> None:
        stack = self.stack
        if not stack or (char == "]" and type(stack[-1]) is not list):
            raise BadJson(f"Unmatched '{char}'")
        if self.last is not NOTHING:
            if char == "}" and type(stack[-1]) is list:
                raise BadJson("Objects must consist of key:value pairs")
            self._store()
        elif char == "}" and type(stack[-1]) is not dict:
            raise BadJson("Unmatched '}'")
        elif stack[-1]:
            missing = "array element" if char == "]" else "key-value pair"
            raise BadJson(f"Expected another {missing}")
        value = stack.pop()
        if self.streaming and value:
            self.events.append([self.path[:]])
        self.path.pop()
        self._value(value, leaf=not value)


def parse_all(meter: Meter, text: str, most: int | None = None) -> list[Value]:
    decoder = Decoder()
    decoder.feed(meter, text)
    decoder.ended = True
    values: list[Value] = []
    while len(values) != most and (value := decoder.next(meter)) is not NOTHING:
        values.append(value)
    return values


def parse_one(meter: Meter, text: str) -> Value:
    try:
        values = parse_all(meter, text, 2)
        if len(values) != 1:
            raise BadJson("Unexpected extra JSON values" if values else "Expected JSON value")
    except BadJson as error:
        raise JqError(f"{error} (while parsing '{text}')") from None
    return values[0]
