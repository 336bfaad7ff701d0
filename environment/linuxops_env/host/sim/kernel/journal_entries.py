"""One message in the journal, and the ways in which a line of text shows it."""

import re
import time
from functools import lru_cache
from typing import Final, NamedTuple

PRIORITIES: Final = ("emerg", "alert", "crit", "err", "warning", "notice", "info", "debug")
FACILITIES: Final = (
    "kern", "user", "mail", "daemon", "auth", "syslog", "lpr", "news", "uucp", "cron", "authpriv",
    "ftp", "ntp", "audit", "alert", "clock", *(f"local{n}" for n in range(8)),
)  # fmt: skip
ERROR, WARNING, NOTICE, INFO, DEBUG = 3, 4, 5, 6, 7
KERN, USER, DAEMON, AUTH, SYSLOG, CRON, AUTHPRIV = 0, 1, 3, 4, 5, 9, 10
_MONTHS: Final = "JanFebMarAprMayJunJulAugSepOctNovDec"
_CONTROL: Final = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\udc80-\udcff]")
_COLOUR: Final = re.compile(r"\x1b\[[0-9;]{0,30}m")


class Boot(NamedTuple):
    id: str
    started: float


class Entry(NamedTuple):
    """`time` is the clock's. `micros`, shown to readers, adds the little that the work took.

    `unit` with pid 1 means a message about that unit. `hostname` is None for the host's first name.
    `program` stands in for an empty identifier, and `tags_pid` is whether syslog is given the pid.
    """

    time: float
    identifier: str
    pid: int | None
    unit: str | None
    priority: int
    facility: int
    message: str
    micros: int
    number: int
    boot: Boot
    uid: int = 0
    transport: str = "syslog"
    hostname: str | None = None
    program: str = ""
    tags_pid: bool = True
    # The id of systemd's job that it tells of.
    job: int = 0

    @property
    def tag(self) -> str:
        """As syslog shows the sender."""
        shown = self.pid is not None and self.tags_pid
        return f"{self.identifier}[{self.pid}]:" if shown else f"{self.identifier}:"


def spread(number: int, limit: int) -> int:
    """A number below the limit that looks unrelated to its neighbours'."""
    return (number * number * 2654435761 + number * 40503) % 4294967291 % limit


@lru_cache(maxsize=256)
def _iso_second(second: int) -> str:
    return "{:04}-{:02}-{:02}T{:02}:{:02}:{:02}".format(*time.gmtime(second)[:6])


def iso_time(micros: int) -> str:
    """To the second, with no zone."""
    return _iso_second(micros // 10**6)


def rfc3339_time(micros: int) -> str:
    return f"{_iso_second(micros // 10**6)}.{micros % 10**6:06}+00:00"


def short_time(micros: int, padding: str = "0") -> str:
    """`Jun 09 07:12:04`. syslog's own form pads the day with a space."""
    iso = iso_time(micros)
    month = (int(iso[5:7]) - 1) * 3
    return f"{_MONTHS[month : month + 3]} {iso[8:10].lstrip('0').rjust(2, padding)} {iso[11:]}"


def short_line(entry: Entry, stamp: str, hostname: str, *, sender: str = "") -> str:
    """journalctl's usual form. Later lines of a message are indented under its first."""
    name = sender or entry.identifier or entry.program or "unknown"
    pid = "" if entry.pid is None else f"[{entry.pid}]"
    prefix = f"{stamp} {hostname} {name}{pid}: " if hostname else f"{stamp} {name}{pid}: "
    message = entry.message
    if not message.isprintable():
        message = _COLOUR.sub("", message)
        if _CONTROL.search(message):
            return f"{prefix}[{format_bytes(len(message))} blob data]"
        message = message.replace("\t", " " * 8).replace("\n", "\n" + " " * len(prefix))
    return prefix + message


def format_bytes(count: int) -> str:
    """As systemd prints a size: one decimal, rounded down."""
    for power, suffix in ((40, "T"), (30, "G"), (20, "M"), (10, "K")):
        if count >> power:
            return f"{count >> power}.{(count * 10 >> power) % 10}{suffix}"
    return f"{count}B"
