"""logrotate's rules, for each file that they name."""

import re
from collections.abc import Iterator, Mapping
from fnmatch import translate
from itertools import takewhile
from typing import Final, NamedTuple

from linuxops_env.host.formats.logrotate import END_OF_SCRIPT, TABOO_PATTERNS, log_patterns
from linuxops_env.tasks.survey.config.setting import Setting, Settings
from linuxops_env.tasks.survey.view import View

PLACE: Final = "/etc/logrotate"
SCRIPTS: Final = ("prerotate", "postrotate", "firstaction", "lastaction", "preremove")
_PERIODS: Final = ("hourly", "daily", "weekly", "monthly", "yearly", "size")
_SKIPPED: Final = re.compile("|".join(map(translate, TABOO_PATTERNS)))
_MAX_INCLUDES: Final = 200


class Rules(NamedTuple):
    directives: Mapping[str, str]
    source: str


def _set(directives: dict[str, str], key: str, value: str, rest: Iterator[str]) -> None:
    if key in SCRIPTS:
        directives[key] = "\n".join(takewhile(lambda line: not END_OF_SCRIPT.match(line), rest))
    elif key in _PERIODS:
        directives["when"] = f"{key} {value}"
    elif key.startswith("no") and key != "notifempty":
        directives.pop(key[2:], None)
    else:
        directives[key] = " ".join(value.split())


def rules(view: View) -> dict[str, Rules]:
    found: dict[str, Rules] = {}
    defaults: dict[str, str] = {}
    files: list[str] = []

    def read(path: str) -> None:
        info = view.stat(path)
        files.append(path)
        if info is None or len(files) > _MAX_INCLUDES:
            return
        if info.is_directory:
            for name in (name for name in view.names(path) if not _SKIPPED.fullmatch(name)):
                read(f"{path}/{name}")
        elif not (info.uid or info.mode & 0o022):
            parse(path)

    def parse(path: str) -> None:
        lines, block, patterns = map(str.strip, view.settings(path).split("\n")), None, list[str]()
        for line in (line for line in lines if line and line[0] != "#"):
            key, value = [*re.split(r"[\s=]+", line, maxsplit=1), ""][:2]
            target = defaults if block is None else block
            if block is None and (line[0] in "/\"'~{"):
                patterns += log_patterns(line.partition("{")[0])
                block = dict(defaults) if "{" in line else None
            elif line[0] == "}":
                for pattern in patterns:
                    for log in view.glob(pattern) if {*pattern} & {*"*?["} else [pattern]:
                        found.setdefault(view.real(log), Rules(target, path))
                block, patterns = None, []
            elif key == "include":
                read(value)
            else:
                _set(target, key, value, lines)

    read(f"{PLACE}.conf")
    return found


def rotation_of(log: str) -> str:
    return f"the rotation of {log}"


def settings(view: View) -> Settings:
    return {
        rotation_of(log): Setting(directives, [source], may_add=True)
        for log, (directives, source) in view.once(rules).items()
    }
