"""Does a program's file of settings give each key once, with the value that is documented?"""

import re
from collections.abc import Sequence
from difflib import get_close_matches
from posixpath import basename, dirname
from typing import Final, NamedTuple

from linuxops_env.agents.solver import outputs
from linuxops_env.agents.solver.case import Case, NoLeadError, Use, Work, substitution
from linuxops_env.agents.solver.checks import scripts
from linuxops_env.agents.solver.checks.notes import Notes
from linuxops_env.agents.solver.checks.programs import read_whole
from linuxops_env.agents.solver.outputs import is_within

# A line of shell, INI, YAML or JSON.
_PAIR: Final = re.compile(r'\s*"?(\w+)"? *[=:] *"?([^"\s]*)"?,?')


class _Line(NamedTuple):
    number: int
    key: str
    value: str


def _lines(text: str) -> list[_Line]:
    found = ((n, _PAIR.fullmatch(line)) for n, line in enumerate(text.splitlines(), 1))
    return [_Line(number, pair[1], pair[2]) for number, pair in found if pair]


def values_in(text: str) -> dict[str, str]:
    """By their keys in capitals."""
    return {line.key.upper(): line.value for line in _lines(text)}


def check_settings(
    case: Case, path: str, script: str, account: str, notes: Notes
) -> Work[dict[str, str]]:
    """Gives the values that the script requires."""
    why = f"It takes its settings from {path}, so that comes next."
    text = yield from read_whole(case, why, Use(path, account, "r", "settings"), notes)
    lines, required = _lines(text), scripts.required_keys(script)
    settled: dict[str, _Line] = {}
    for key in required or values_in(text):
        own = [line for line in lines if line.key.upper() == key]
        settled[key] = own[0] if own else (yield from _respell(case, path, key, lines, required))
        if own[1:] and own[-1].value != own[0].value:
            yield from case.edit(
                f"{own[0].key} is set twice, and the later value, {own[-1].value}, wins. I will "
                f"remove that line, which leaves {own[0].value}.",
                path,
                f"{own[-1].number}d",
            )
    values = {key: line.value for key, line in settled.items()}
    for key, line in settled.items():
        if right := _documented(key, values, notes, [path, *outputs.paths(script)]):
            values[key] = yield from _correct_path(case, path, line, right)
        elif line.value == "on" and re.search(rf"\b{key} is for debugging", notes.text):
            values[key] = "off"
            yield from case.edit(
                f"{line.key} is on, though the README says that it is for debugging, and the "
                "script does extra work for it each time. I will turn it off.",
                path,
                substitution("on", "off", line.number),
            )
    return values


def _respell(
    case: Case, path: str, key: str, lines: Sequence[_Line], required: Sequence[str]
) -> Work[_Line]:
    spare = {line.key.upper(): line for line in lines if line.key.upper() not in required}
    if not (close := get_close_matches(key, spare, 1)):
        raise NoLeadError(f"{path} does not set {key}, and I cannot tell what it should be.")
    line = spare[close[0]]
    right = key if line.key.isupper() else key.lower()
    why = f"The script requires {right}, and the file spells it {line.key}. I will correct that."
    yield from case.edit(why, path, substitution(line.key, right, line.number))
    return line._replace(key=right)


def _documented(key: str, values: dict[str, str], notes: Notes, others: Sequence[str]) -> str:
    """The path that the README has in place of this value, if it does not have the value."""
    value, named = values[key], outputs.paths(notes.text)
    if not value.startswith("/") or any(is_within(path, value) for path in named):
        return ""
    taken = [*others, notes.program, *values.values()]
    free = [
        path
        for path in named
        if not any(is_within(path, each) or is_within(each, path) for each in taken if each)
        if dirname(path) != "/" and not scripts.settings_file(f" {path}")
    ]
    alike = (p for path in free for p in (path, dirname(path)) if basename(p) == basename(value))
    return next(alike, free[0] if len(free) == 1 else "")


def _correct_path(case: Case, path: str, line: _Line, right: str) -> Work[str]:
    said = yield from case.run(
        f"{line.key} is {line.value}, where the README has {right}. I will see which exists.",
        f"ls -ld {line.value} {right}",
    )
    if line.value in outputs.listing(said):
        case.conclude("The setting names something that exists, so I will leave it.")
        return line.value
    why = f"There is no {line.value}, so I will set {line.key} as the README has it."
    yield from case.replace(why, path, line.value, right)
    return right
