"""What a shell script needs, as far as reading it can tell."""

import re
from collections.abc import Iterator, Mapping
from posixpath import basename, dirname, join
from typing import Final

from linuxops_env.agents.solver.case import Use
from linuxops_env.agents.solver.outputs import first, is_within

_WORD: Final = r"([\w./$@{}:-]+)"
_SYSTEMS: Final = ("/dev/", "/bin/", "/usr/bin/", "/usr/sbin/", "/run/")


def expand(text: str, values: Mapping[str, str]) -> str:
    """Without comments and double quotes, and with the variables that are plain filled in."""
    known, lines = dict(values), []
    for line in text.replace('"', "").splitlines():
        if line.lstrip().startswith("#"):
            continue
        filled = re.sub(r"\$(\w+)", lambda found: known.get(found[1], found[0]), line)
        if assigned := re.fullmatch(r"\s*(\w+)=([\w./@-]+)", filled):
            known.setdefault(assigned[1], assigned[2])
        lines.append(filled)
    return "\n".join(lines)


def settings_file(code: str) -> str:
    return first(r"[ =](/[\w./@-]+\.(?:conf|cfg|env|ini|ya?ml|json))\b", code)


def required_keys(text: str) -> list[str]:
    return re.findall(r"\$\{(\w+):\?", text)


def named_programs(code: str) -> list[str]:
    """The site's own that it runs by their whole path."""
    found = re.findall(r"(?m)(?:^|(?<![<>])(?<!cd) |\()(/[\w./@-]+)(?=\s|$)", code)
    return [
        p for p in dict.fromkeys(found) if "." not in basename(p) and not p.startswith(_SYSTEMS)
    ]


def programs_on_path(code: str) -> list[str]:
    """The commands whose names have a dash, as a site's own do and most of Debian's do not."""
    found = re.findall(r"(?:&&|\bif|\|) +([a-z]+-[a-z-]+) ", code)
    return [name for name in found if not name.startswith(("systemd-", "run-", "ssh-", "apt-"))]


def lock_directory(code: str) -> str:
    made = first(r"\bmkdir (/\S+)", code)
    return made if f"rmdir {made}" in code else ""


def lock_file(code: str) -> str:
    return first(r"\bexec \d>>? ?(/\S+).*\bflock\b", code)


def uses(code: str, account: str, directory: str) -> list[Use]:
    """The data that expanded code reads and writes, if it starts in `directory`."""
    directory = first(r"\bcd (/[\w./@-]+)", code) or directory
    made = re.findall(r"\bmkdir (?:-p )?(/\S+)", code)
    found = (use._replace(path=join(directory, use.path)) for use in _mentions(code, account))
    return [
        use
        for use in dict.fromkeys(each._replace(path=each.path.rstrip("/")) for each in found)
        if use.path.startswith("/") and not use.path.startswith("/dev/") and "$" not in use.path
        if not any(is_within(use.path, top) for top in made)
    ]


def _mentions(code: str, account: str) -> Iterator[Use]:
    for path in re.findall(rf"(?:(?<!<)< ?|\btail -n \d+ ){_WORD}", code):
        yield Use(path, account, "r")
    for arrows, path in re.findall(rf"(>>?) ?{_WORD}", code):
        yield Use(path, account, "w", creates="afresh" if arrows == ">" else "by appending")
    for path in re.findall(rf"\[ -w {_WORD}", code):
        yield Use(path, account, "w")
    entries = re.findall(rf"\b(?:mkdir|rm|mv|cp \S+|mv \S+) (?:-\w+ )?{_WORD}", code)
    for path in (*entries, *re.findall(rf"\bmv \S+ {_WORD}", code)):
        yield Use(dirname(path), account, "w")
