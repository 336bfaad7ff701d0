"""A program's own settings: keys and values, as shell variables, INI, YAML or JSON."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Final

from linuxops_env.tasks.survey.code.reading import Reading
from linuxops_env.tasks.survey.view import View

# The others are read as shell.
SUFFIXES: Final = (".ini", ".yaml", ".json")
_PAIR: Final = re.compile(r"(?m)^(\w+) *[=:] *(.*?)\r?$")


def values(view: View, path: str) -> Mapping[str, Sequence[str]]:
    """What each key may be, by its name in capitals."""
    text = view.text(path)
    if not path.endswith(SUFFIXES):
        return Reading(view, text).variables.known
    pairs = _PAIR.findall(text)
    if path.endswith(".json"):
        try:
            pairs = [*json.loads(text).items()]
        except (ValueError, AttributeError, RecursionError):
            return {}
    return {key.upper(): [str(value)] for key, value in pairs}
