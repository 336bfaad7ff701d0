"""What journald and rsyslog do with messages."""

import re
from typing import Final

from linuxops_env.host.formats.spans import WEEK, parse_span
from linuxops_env.host.formats.unit_syntax import parse_boolean
from linuxops_env.tasks.survey.config.setting import Setting, Settings, meaningful_lines
from linuxops_env.tasks.survey.view import View

JOURNALD: Final = tuple(f"{top}/systemd/journald.conf" for top in ("/usr/lib", "/run", "/etc"))
RSYSLOG: Final = "/etc/rsyslog"
ROUTING: Final = "how rsyslog sorts messages"
_LEVELS: Final = ("emerg", "alert", "crit", "err", "warning", "notice")
_LEAST_SPACE: Final = 32 * 2**20
# Settings that are weighed one by one, or that lose nothing.
_WEIGHED: Final = re.compile(
    r"(Storage|(System|Runtime)(MaxUse|KeepFree)|SystemMaxFiles|MaxRetentionSec|RateLimitBurst|Seal"
    r"|ForwardToSyslog|MaxLevel(Store|Syslog)|Compress|SyncIntervalSec|Audit)=.*|\w+="
    r"|SplitMode=uid|ReadKMsg=yes|ForwardTo(KMsg|Console)=no|ForwardToWall=.*"
    r"|RateLimitIntervalSec=[1-6]?\ds?|MaxFileSec=\d+(day|week|month)s?|\w+FileSize=\d+[MG]"
)
_MAX_INCLUDES: Final = 200
_INCLUDE: Final = re.compile(r"""(?i)\$IncludeConfig (\S+)|include\( ?file ?= ?"([^"]+)""")
_FILE: Final = re.compile(r"""(?:^|[\s"-])(/[^\s";)]+)""")
# Lines that load or set something, send messages away or to a program, or go by their text.
_BEYOND_ROUTING: Final = re.compile(
    r"(?i)^(\$|module|input|global|ruleset|template|set )|[\s&][@^|]|type ?= ?\"(?!omfile)|msg\b"
    r"|file(createmode|owner|group)(?! ?= ?\"(06[04]0|root|syslog|adm)\")"
)


def _size(text: str) -> float:
    match = re.fullmatch(r"([0-9]{1,18}(?:\.[0-9]{1,9})?) ?([BKMGTPE]?)", text)
    return float(match[1]) * 1024.0 ** "BKMGTPE".index(match[2] or "B") if match else 0


def _level(text: str) -> int | None:
    """None where info messages pass."""
    numbers = {name: n for n, level in enumerate(_LEVELS) for name in (level, str(n))}
    return numbers.get(text)


def journald(view: View) -> Settings:
    drop_ins = {n: f"{top}.d/{n}" for top in JOURNALD for n in view.names(f"{top}.d")}
    keys: dict[str, str] = {}
    for path in (JOURNALD[-1], *(drop_ins[n] for n in sorted(drop_ins) if n.endswith(".conf"))):
        section = ""
        for line in meaningful_lines(view.settings(path)):
            section = line if line[0] == "[" else section
            if section == "[Journal]":
                key, _, value = line.partition("=")
                keys[key.strip()] = value.strip()
    storage = keys.get("Storage", "")
    limits = {
        "space": 0 < _size(keys.get("SystemMaxUse", "")) < _LEAST_SPACE,
        "room": _size(keys.get("SystemKeepFree", "")) > 2**34,
        "time": 0 < (parse_span(keys.get("MaxRetentionSec", "")) or 0) < WEEK,
        "files": re.fullmatch("[1-4]", keys.get("SystemMaxFiles", "")) is not None,
        "rate": re.fullmatch("[1-9][0-9]{0,2}", keys.get("RateLimitBurst", "")) is not None,
        "others": {pair for pair in keys.items() if not _WEIGHED.fullmatch("=".join(pair))},
    }
    forwards = parse_boolean(keys.get("ForwardToSyslog", "")) is not False
    return {
        "where the journal is kept": Setting(storage if storage in ("volatile", "none") else ""),
        "how much the journal keeps": Setting((_level(keys.get("MaxLevelStore", "")), limits)),
        "what journald passes to rsyslog": Setting(
            (forwards, _level(keys.get("MaxLevelSyslog", "")))
        ),
    }


def rsyslog_lines(view: View) -> list[str]:
    lines: list[str] = []
    files: list[str] = []

    def read(path: str) -> None:
        files.append(path)
        for line in meaningful_lines(view.settings(path)):
            if include := _INCLUDE.match(line):
                for each in view.glob(include[1] or include[2]):
                    if len(files) < _MAX_INCLUDES:
                        read(each)
            # More statements may follow on the same line.
            rest = line[include.end() :].partition(")")[2].strip() if include else line
            if rest and not rest.startswith("#"):
                lines.append(re.sub(r" #[^'\"]*$", "", rest))

    read(f"{RSYSLOG}.conf")
    return lines


def rsyslog(view: View) -> Settings:
    lines = rsyslog_lines(view)
    return {
        ROUTING: Setting(lines),
        "the files that rsyslog writes": Setting(
            {p for line in lines for p in _FILE.findall(line)}
        ),
        "how rsyslog is set up": Setting({line for line in lines if _BEYOND_ROUTING.search(line)}),
    }
