"""From the text of a configuration file to its statements."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Final, NamedTuple

_TOKEN: Final = re.compile(
    r"""[ \t\r\n]++ | \#[^\n]*+ | (?P<mark>[;{}])
    | "(?P<double>(?:[^"\\]|\\.)*+)" | '(?P<single>(?:[^'\\]|\\.)*+)'
    | (?P<word>(?!["'])(?:\$\{|\\.|[^ \t\r\n;{])++) | (?P<open>.)""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPE: Final = re.compile(r"""\\(["'\\trn])""")
_ESCAPED: Final = {"t": "\t", "r": "\r", "n": "\n"}
_LONGEST_REMEMBERED: Final = 2**14
END_OF_FILE: Final = ""


class ConfigError(Exception):
    """What nginx reports at the level `emerg`."""


class UnmodelledError(Exception):
    """Something that real nginx accepts and the simulation cannot act on."""


class Statement(NamedTuple):
    """`end` is `;`, `{`, `}`, END_OF_FILE, or the text of a syntax error."""

    words: tuple[str, ...]
    end: str
    line: int


class Directive(NamedTuple):
    name: str
    args: tuple[str, ...]
    place: str

    def error(self, message: str) -> ConfigError:
        return ConfigError(f"{message} in {self.place}")

    def invalid(self, parameter: str) -> ConfigError:
        return self.error(f'invalid parameter "{parameter}"')

    def complaint(self, words: str) -> ConfigError:
        return self.error(f'"{self.name}" directive {words}')


def reason(error: OSError) -> str:
    return f"({error.errno}: {error.strerror})"


def _unescape(match: re.Match[str]) -> str:
    return _ESCAPED.get(match[1], match[1])


def _statements(text: str) -> Iterator[Statement]:
    words: list[str] = []
    line = 1
    for token in _TOKEN.finditer(text):
        line += token[0].count("\n")
        kind = token.lastgroup
        if kind == "mark":
            if bool(words) == (token[0] == "}"):
                yield Statement((), f'unexpected "{token[0]}"', line)
            yield Statement(tuple(words), token[0], line)
            words = []
        elif kind == "open":
            words.append(token[0])
            break
        elif kind:
            word = token[kind]
            words.append(_ESCAPE.sub(_unescape, word) if "\\" in word else word)
            following = text[token.end() : token.end() + 1]
            if kind != "word" and following not in " \t\r\n;{)":
                yield Statement((), f'unexpected "{following}"', line)
    end = 'unexpected end of file, expecting ";" or "}"' if words else END_OF_FILE
    yield Statement((), end, text.count("\n") + 1)


@lru_cache(maxsize=64)
def _remembered(text: str) -> tuple[Statement, ...]:
    return tuple(_statements(text))


def statements(text: str) -> Iterator[Statement]:
    return iter(_remembered(text)) if len(text) < _LONGEST_REMEMBERED else _statements(text)
