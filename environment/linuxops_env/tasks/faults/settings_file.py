"""A program's settings, in the format that its site uses."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Final, NamedTuple


class _Format(NamedTuple):
    suffix: str
    head: str
    line: str
    tail: str
    # The body of a shell function that prints the setting `$1`.
    lookup: str


_FORMATS: Final = {
    "shell": _Format(".conf", "", "{KEY}={value}", "", ""),
    "ini": _Format(
        ".ini", "[main]\n", "{key} = {value}", "", 'sed -n "s/^$1 *= *//p" {path} | tail -n 1'
    ),
    "yaml": _Format(
        ".yaml", "---\n", "{key}: {value}", "", 'sed -n "s/^$1: *//p" {path} | tail -n 1'
    ),
    "json": _Format(
        ".json", "{\n", '  "{key}": "{value}",', '  "schema": 1\n}\n', 'jq -r ".$1 // empty" {path}'
    ),
}


def suffix_of(format_name: str) -> str:
    return _FORMATS[format_name].suffix


@dataclass(frozen=True)
class SettingsFile:
    """Keys are given in capitals, as the program's variables have them."""

    path: str
    format: str
    values: Mapping[str, str]

    def line(self, key: str, value: str | None = None) -> str:
        value = self.values[key] if value is None else value
        return _FORMATS[self.format].line.format(KEY=key, key=key.lower(), value=value)

    @property
    def text(self) -> str:
        form = _FORMATS[self.format]
        return form.head + "".join(f"{self.line(key)}\n" for key in self.values) + form.tail

    def loader(self, *keys: str, otherwise: str = "exit", path: str = "") -> str:
        """Shell that sets these variables, or stops. `path` stands in for the file's own."""
        path, lookup = path or self.path, _FORMATS[self.format].lookup
        required = ": " + " ".join(f'"${{{key}:?}}"' for key in keys)
        if not lookup:
            return f". {path} || {otherwise}\n{required}"
        return "\n".join(
            [
                f"head -c 1 {path} > /dev/null || {otherwise}",
                f"setting() {{ {lookup.format(path=path)}; }}",
                " ".join(f"{key}=$(setting {key.lower()})" for key in keys),
                required,
            ]
        )
