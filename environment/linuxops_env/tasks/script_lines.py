"""Where in a YAML or TOML file a line of one of its scripts stands."""

import re
import tomllib
from typing import Final

import yaml

# tomllib keeps no positions. Comments come first, since they may hold a lone quote.
_TOML_STRINGS: Final = re.compile(
    r"""#[^\n]*|("{3}(?:\\.|[^\\])*?"{3,5}|'{3}.*?'{3,5}|"(?:\\.|[^"\\])*"|'[^']*')""", re.DOTALL
)


def in_yaml(text: str, script: str, line: int) -> int | None:
    """Only a `|` block keeps its lines. For any other form this gives the script's start."""
    for token in yaml.scan(text):
        if isinstance(token, yaml.ScalarToken) and token.value == script:
            return int(token.start_mark.line) + 1 + (line if token.style == "|" else 0)
    return None


def in_toml(text: str, script: str, line: int) -> int | None:
    """Where escapes make or join lines, this gives the script's start."""
    for found in _TOML_STRINGS.finditer(text):
        if (written := found[1]) and tomllib.loads(f"it = {written}")["it"] == script:
            start, dropped = text.count("\n", 0, found.start()) + 1, written[3:4] == "\n"
            keeps_lines = written.count("\n") - dropped == script.count("\n")
            return start + dropped + (line - 1 if keeps_lines else 0)
    return None
