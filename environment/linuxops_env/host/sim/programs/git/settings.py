"""git's configuration files: reading them, and editing one without disturbing the rest."""

import re
from collections.abc import Iterable
from typing import Final, NamedTuple

from linuxops_env.host.formats.git.errors import GitError, fatal

_SECTION: Final = re.compile(r'\s*+\[([\w.-]++)(?:\s++"((?:[^"\\]|\\.)*+)")?\]')
_NAME: Final = re.compile(r"\s*+([A-Za-z][A-Za-z0-9-]*+)\s*+(?:=(.*)|[#;].*)?", re.DOTALL)
_ESCAPES: Final = {"n": "\n", "t": "\t", "b": "\b", '"': '"', "\\": "\\"}


class Setting(NamedTuple):
    """`value` is None for a bare name. A section's heading has a key that ends in a dot."""

    key: str
    value: str | None
    lines: range = range(0)
    scope: str = "command"
    origin: str = "command line:"


def canonical(key: str) -> str:
    """Only the middle part of a key keeps its case."""
    section, dot, rest = key.partition(".")
    middle, dot_again, name = rest.rpartition(".")
    if not dot or not section:
        raise GitError(f"error: key does not contain a section: {key}", 2)
    if not name:
        raise GitError(f"error: key does not contain variable name: {key}", 2)
    if (
        not re.fullmatch(r"[A-Za-z0-9-]+\.[A-Za-z][A-Za-z0-9-]*", f"{section}.{name}")
        or "\n" in key
    ):
        raise GitError(f"error: invalid key: {key}")
    return f"{section.lower()}.{middle}{dot_again}{name.lower()}"


def _value(text: str) -> str:
    """Raises LookupError or ValueError if it is malformed."""
    value, spaces, quoted, chars = "", 0, False, iter(text)
    for char in chars:
        if not quoted and char in "#;":
            break
        if not quoted and char.isspace():
            spaces += bool(value)
            continue
        value, spaces = value + " " * spaces, 0
        if char == '"':
            quoted = not quoted
        else:
            value += _ESCAPES[next(chars, "")] if char == "\\" else char
    if quoted:
        raise ValueError(text)
    return value


def parse_settings(text: str, path: str, scope: str = "local") -> list[Setting]:
    found, section, lines = [], "", enumerate(text.removeprefix("\ufeff").split("\n"))
    for first, line in lines:
        last = first
        if heading := _SECTION.match(line):
            middle = "" if heading[2] is None else "." + re.sub(r"\\(.)", r"\1", heading[2])
            section, line = heading[1].lower() + middle, line[heading.end() :]
            found.append(Setting(f"{section}.", None, range(first, first + 1)))
        if line.strip()[:1] in ("", "#", ";"):
            continue
        while (len(line) - len(line.rstrip("\\"))) % 2:
            last, more = next(lines, (last, ""))
            line = line[:-1] + more
        try:
            name, given = _NAME.findall(line)[0][0], _NAME.fullmatch(line)
            if given is None:
                raise ValueError(line)
            value = None if given[2] is None else _value(given[2])
        except (LookupError, ValueError):
            raise fatal(f"bad config line {last + 1} in file {path}") from None
        key = f"{section}.{name.lower()}"
        found.append(Setting(key, value, range(first, last + 1), scope, f"file:{path}"))
    return found


def _written(value: str) -> str:
    escaped = re.sub(r'["\\]', r"\\\g<0>", value).replace("\n", r"\n").replace("\t", r"\t")
    return f'"{escaped}"' if value != value.strip(" ") or set(value) & set("#;") else escaped


def edited(text: str, key: str, value: str | None, replacing: Iterable[Setting] = ()) -> str:
    """Take these settings out, and put in the value, if any, where the last of them was."""
    lines = [f"{line}\n" for line in text.removesuffix("\n").split("\n")] if text else []
    section, _, name = key.rpartition(".")
    prefix = canonical(key).rpartition(".")[0]
    same = [s for s in parse_settings(text, "config") if s.key.rpartition(".")[0] == prefix]
    gone = list(replacing)
    if value is None and all(
        s.key.endswith(".") or s.lines in [g.lines for g in gone] for s in same
    ):
        gone = same
    for setting in gone:
        for number in setting.lines:
            heading = None if gone is same else _SECTION.match(lines[number])
            lines[number] = f"{heading[0]}\n" if heading else ""
    if value is not None and same:
        lines[(gone or same)[-1].lines[-1]] += f"\t{name} = {_written(value)}\n"
    elif value is not None:
        first, dot, middle = section.partition(".")
        middle = re.sub(r'["\\]', r"\\\g<0>", middle)
        lines += [f'[{first} "{middle}"]\n' if dot else f"[{first}]\n"]
        lines += [f"\t{name} = {_written(value)}\n"]
    return "".join(lines)


def as_boolean(key: str, value: str | None) -> bool:
    text = "true" if value is None else value.lower()
    if text not in ("true", "yes", "on", "false", "no", "off", "") and not text.isdecimal():
        raise fatal(f"bad boolean config value '{value}' for '{key}'")
    return text.strip("0") not in ("false", "no", "off", "")


class Config:
    """Settings from every scope, the weakest first. Keys are asked for in canonical form."""

    def __init__(self, settings: Iterable[Setting]) -> None:
        self.settings = [setting for setting in settings if not setting.key.endswith(".")]
        self._last = {setting.key: setting.value for setting in self.settings}

    def get(self, key: str) -> str | None:
        return self._last.get(key)

    def all(self, key: str) -> list[str]:
        return [setting.value or "" for setting in self.settings if setting.key == key]

    def flag(self, key: str, default: bool = False) -> bool:
        return as_boolean(key, self._last[key]) if key in self._last else default
