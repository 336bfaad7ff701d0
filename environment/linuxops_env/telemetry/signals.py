"""What a fleet shows of itself. Times are whole seconds since the epoch, in UTC."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import Final, Literal, NamedTuple, get_args

Level = Literal["debug", "info", "warn", "error"]
Severity = Literal["info", "warning", "critical"]
LEVELS: Final[tuple[Level, ...]] = get_args(Level)
SEVERITIES: Final[tuple[Severity, ...]] = get_args(Severity)
MINUTE: Final = 60
HOUR: Final = 3600
DAY: Final = 86_400
_EPOCH: Final = datetime(1970, 1, 1, tzinfo=UTC)
_SHELL_SYNTAX: Final = re.compile(r"[;|&$`<>\\{}*\x00-\x1f\x7f]|\.\./")
_LEVEL_NAMES: Final = {
    "trace": "debug",
    "notice": "info",
    "warning": "warn",
    "err": "error",
    "critical": "error",
    "fatal": "error",
}


class Log(NamedTuple):
    id: str
    time: int
    service: str
    level: Level
    message: str


class Series(NamedTuple):
    id: str
    service: str
    metric: str
    unit: str
    about: str
    points: tuple[tuple[int, float], ...]


class Alert(NamedTuple):
    id: str
    time: int
    service: str
    name: str
    severity: Severity
    summary: str
    notifications: int = 1
    resolved: int | None = None


class ChangeEvent(NamedTuple):
    """`subject` is the setting or artefact of the service that went from `before` to `after`."""

    id: str
    time: int
    service: str
    summary: str
    subject: str
    before: str
    after: str


class Service(NamedTuple):
    """`settings` and `jobs` map names to what they do."""

    name: str
    about: str
    depends_on: tuple[str, ...] = ()
    settings: Mapping[str, str] = {}
    jobs: Mapping[str, str] = {}
    credential: str | None = None
    checkpoints: tuple[str, ...] = ()


class Signals(NamedTuple):
    """Logs, alerts and changes are in order of time."""

    now: int
    services: tuple[Service, ...]
    logs: tuple[Log, ...]
    series: tuple[Series, ...]
    alerts: tuple[Alert, ...]
    changes: tuple[ChangeEvent, ...]

    def ids(self) -> list[str]:
        kinds = (self.logs, self.series, self.alerts, self.changes)
        return [signal.id for kind in kinds for signal in kind]


def checked_name(name: str) -> str:
    if found := _SHELL_SYNTAX.search(name):
        raise ValueError(
            f"a name or id must not hold shell syntax, '../' or NUL, and this has {found[0]!r}"
        )
    return name.strip()


def level_named(name: object) -> object:
    """Loggers spell their levels in many ways."""
    if not isinstance(name, str):
        return name
    level = name.strip().lower()
    return _LEVEL_NAMES.get(level, level)


def timestamp(time: int) -> str:
    return (_EPOCH + timedelta(seconds=time)).isoformat().replace("+00:00", "Z")


def clock(time: int) -> str:
    return timestamp(time)[11:16]


def parse_timestamp(text: str) -> int:
    """ISO 8601. A time without an offset is in UTC."""
    moment = datetime.fromisoformat(text.strip().upper().removesuffix("UTC").strip())
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) // timedelta(seconds=1)
