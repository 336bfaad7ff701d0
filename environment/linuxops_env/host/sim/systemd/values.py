"""What values the keys of a unit file take, and what systemd says of those that they do not."""

import math
import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Final, NamedTuple

from linuxops_env.host.formats.calendar import parse_calendar
from linuxops_env.host.formats.spans import parse_span
from linuxops_env.host.formats.unit_keys import (
    BIND_CAPABILITY,
    DIRECTORIES,
    LIMITS,
    LISTENS,
    MEMORY_LIMITS,
    PATH_LISTS,
    STATUS_LISTS,
    TIMER_BASES,
    UNMODELLED,
    UNMODELLED_SOCKET_KEYS,
    WATCHES,
    names,
)
from linuxops_env.host.formats.unit_syntax import parse_boolean
from linuxops_env.host.sim.kernel.journal_files import parse_size
from linuxops_env.host.sim.kernel.network import parse_port, split_endpoint
from linuxops_env.host.sim.kernel.resolver import parse_address
from linuxops_env.host.sim.kernel.signals import parse_signal
from linuxops_env.host.sim.systemd.state import STATUSES

_SIZE_LIMITS: Final = [f"Limit{n}" for n in names("FSIZE DATA STACK CORE RSS AS MEMLOCK MSGQUEUE")]


def parse_bytes(text: str) -> int | None:
    """-1 for infinity."""
    return -1 if text == "infinity" else parse_size(text)


def parse_limit(key: str, text: str) -> tuple[int, int] | None:
    """The soft and the hard limit. -1 is unlimited."""

    def amount(end: str) -> int | None:
        if key == "LimitCPU" and end != "infinity":
            seconds = parse_span(end)
            return None if seconds is None else math.ceil(min(seconds, 2**63))
        is_plain = key in _SIZE_LIMITS or end.isdecimal() or end == "infinity"
        return parse_bytes(end) if is_plain else None

    soft, colon, hard = text.partition(":")
    ends = amount(soft), amount(hard if colon else soft)
    return None if ends[0] is None or ends[1] is None else (ends[0], ends[1])


def listen_address(text: str) -> tuple[str, int] | None:
    """What a Listen setting names. The port of a Unix socket is 0."""
    if text.startswith(("/", "@")):
        return text, 0
    host, written = ("::", text) if text.isdigit() else split_endpoint(text)
    address, port = parse_address(host), parse_port(written)
    return None if address is None or port is None else (address, port)


class Rule(NamedTuple):
    """`complaint` has a place for the value."""

    accepts: Callable[[str], object]
    complaint: str


def _unparsed(what: str) -> str:
    return f"Failed to parse {what}, ignoring: {{}}"


def _matching(pattern: str, what: str) -> Rule:
    return Rule(re.compile(pattern).fullmatch, what if "{}" in what else _unparsed(what))


def _boolean_or(what: str, *words: str) -> Rule:
    return Rule(lambda text: text in words or parse_boolean(text) is not None, _unparsed(what))


def _span(what: str) -> Rule:
    return Rule(lambda text: parse_span(text) is not None, _unparsed(what))


_STREAM: Final = r"inherit|null|tty|socket|(journal|kmsg|syslog)(\+console)?"
_PERCENT: Final = r"[0-9]{1,6}(\.[0-9]{1,2})?%"
RULES: Final = {
    **dict.fromkeys(
        names("""
        RemainAfterExit GuessMainPID DefaultDependencies RefuseManualStart RefuseManualStop
        Persistent RemainAfterElapse SendSIGKILL PermissionsStartOnly SyslogLevelPrefix PrivateTmp
        NoNewPrivileges DynamicUser PrivateDevices PrivateNetwork ProtectKernelTunables ProtectClock
        ProtectKernelModules ProtectKernelLogs ProtectControlGroups ProtectHostname LockPersonality
        MemoryDenyWriteExecute RestrictRealtime RestrictSUIDSGID Accept RemoveOnStop MakeDirectory
        """),
        _boolean_or("boolean value"),
    ),
    **dict.fromkeys(
        names("""
        RestartSec RuntimeMaxSec StartLimitIntervalSec StartLimitInterval AccuracySec WatchdogSec
        RandomizedDelaySec TriggerLimitIntervalSec
        """),
        _span("sec value"),
    ),
    **{key: _span(f"{key}= parameter") for key in ("TimeoutSec", "TimeoutStartSec")},
    "TimeoutStopSec": _span("time value"),
    **dict.fromkeys(TIMER_BASES, _span("timer value")),
    **{key: Rule(partial(parse_limit, key), _unparsed("resource value")) for key in LIMITS},
    **dict.fromkeys(
        ("UMask", "SocketMode", "DirectoryMode", *(f"{key}Mode" for key in DIRECTORIES)),
        _matching("0?[0-7]{1,4}", "mode value"),
    ),
    **dict.fromkeys(
        ("StandardOutput", "StandardError"),
        _matching(f"{_STREAM}|(file|append|truncate):/.*", "output specifier"),
    ),
    **dict.fromkeys(
        MEMORY_LIMITS,
        Rule(
            lambda text: parse_bytes(text) is not None or re.fullmatch(_PERCENT, text),
            "Invalid memory limit '{}', ignoring: Invalid argument",
        ),
    ),
    **dict.fromkeys(
        LISTENS[:3],
        Rule(listen_address, "Failed to parse address value in '{}', ignoring: Invalid argument"),
    ),
    **{key: _matching("/.*", f"{key}= path is not absolute, ignoring: {{}}") for key in WATCHES},
    **dict.fromkeys(
        ("StartLimitBurst", "TriggerLimitBurst", "Backlog", "MaxConnections"),
        _matching("[0-9]{1,9}", "unsigned value"),
    ),
    "ProtectSystem": _boolean_or("protect system value", "full", "strict"),
    "ProtectHome": _boolean_or("protect home value", "read-only", "tmpfs"),
    "CPUQuota": _matching(_PERCENT, "Invalid CPU quota '{}', ignoring."),
    "TasksMax": _matching(
        f"infinity|[1-9][0-9]{{0,17}}|{_PERCENT}",
        "Invalid maximum tasks value '{}', ignoring: Invalid argument",
    ),
    "OOMScoreAdjust": _matching(
        "[+-]?[0-9]{1,4}",
        "Failed to parse the OOM score adjust value '{}', ignoring: Invalid argument",
    ),
    "KillSignal": Rule(parse_signal, _unparsed("signal name")),
    "OnCalendar": Rule(parse_calendar, _unparsed("calendar specification")),
    "StandardInput": _matching("null|tty|socket|data|file:/.*", "input specifier"),
    "Type": _matching("simple|exec|forking|oneshot|dbus|notify|idle", "service type"),
    "Restart": _matching(
        "no|always|on-(success|failure|abnormal|watchdog|abort)", "service restart specifier"
    ),
    "KillMode": _matching("control-group|mixed|process|none", "kill mode specification"),
    "Nice": _matching(r"[+-]?1?[0-9]|-20", "nice priority"),
}
# For each word of a list.
WORD_RULES: Final = {
    **{
        key: _matching(r"-?\+?/.*", f"{key}= path is not absolute, ignoring: {{}}")
        for key in PATH_LISTS
    },
    **{key: _matching("[^/].*", f"{key}= path is absolute, ignoring: {{}}") for key in DIRECTORIES},
    **dict.fromkeys(
        STATUS_LISTS,
        Rule(
            lambda word: (
                int(word) < 256
                if re.fullmatch("[0-9]{1,9}", word)
                else word in STATUSES.values() or parse_signal(word)
            ),
            _unparsed("value"),
        ),
    ),
}
# Settings that work, with a warning.
OUTDATED: Final = {
    ("User", "nobody"): "Special user nobody configured, this is not safe!",
    ("KillMode", "none"): (
        "Unit uses KillMode=none. This is unsafe, as it disables systemd's process lifecycle "
        "management for the service. Please update the service to use a safer KillMode=, such as "
        "'mixed' or 'control-group'. Support for KillMode=none is deprecated and will eventually "
        "be removed."
    ),
    **dict.fromkeys(
        (("StandardOutput", "syslog"), ("StandardError", "syslog")),
        "Standard output type syslog is obsolete, automatically updating to journal. Please update "
        "your unit file, and consider removing the setting altogether.",
    ),
}


def without_effect(values: Mapping[str, str]) -> list[str]:
    """The settings that could change what a unit does on a real host, and do not here."""
    doubtful = {key for key in _DOUBTFUL.keys() & values.keys() if _DOUBTFUL[key](values[key])}
    # An ordinary user has no capability to lose, but for one that it was given.
    is_ordinary = "CapabilityBoundingSet" in doubtful and values.get("User", "0") not in (
        "root",
        "0",
    )
    if is_ordinary and values["CapabilityBoundingSet"] == values.get("AmbientCapabilities", ""):
        doubtful.remove("CapabilityBoundingSet")
    return sorted(doubtful)


def _cuts_off_sockets(families: str) -> bool:
    named = {"AF_INET", "AF_UNIX"} & {*families.removeprefix("~").split()}
    return bool(named) if families.startswith("~") else len(named) < 2


def _cuts_off_calls(calls: str) -> bool:
    named = {*calls.removeprefix("~").split()}
    return not named <= _SELDOM_CALLED if calls[0] == "~" else "@system-service" not in named


def _is_starved(size: str) -> bool:
    return size[-1] != "%" and (parse_bytes(size) or _ENOUGH_MEMORY) in range(_ENOUGH_MEMORY)


_ENOUGH_MEMORY: Final = 16 * 2**20
_SELDOM_CALLED: Final = frozenset(
    names("@clock @cpu-emulation @debug @keyring @module @mount @obsolete @raw-io @reboot @swap")
)
_DOUBTFUL: Final[dict[str, Callable[[str], bool]]] = {
    **dict.fromkeys(UNMODELLED | UNMODELLED_SOCKET_KEYS, lambda v: parse_boolean(v) is not False),
    **dict.fromkeys(("MemoryMax", "MemoryLimit"), _is_starved),
    "AmbientCapabilities": lambda named: named.upper() != BIND_CAPABILITY,
    "TasksMax": lambda count: count.isdecimal() and len(count) < 2,
    "RestrictAddressFamilies": _cuts_off_sockets,
    "SystemCallFilter": _cuts_off_calls,
}
