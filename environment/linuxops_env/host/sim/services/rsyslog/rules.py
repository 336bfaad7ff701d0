"""What rsyslog does with a message: its properties, templates, filters and actions."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from typing import Final, NamedTuple

from linuxops_env.host.sim.kernel.journal_entries import (
    FACILITIES,
    PRIORITIES,
    Entry,
    iso_time,
    rfc3339_time,
    short_time,
)

_CONTROL: Final = re.compile("[\x00-\x1f]")
_END_OF_NAME: Final = re.compile(r"[\[:/ ]")
_PLACEHOLDER: Final = re.compile(r"%([^%]*)%")
_NUMBER: Final = re.compile("[0-9]{1,2}")
MAX_MESSAGE_LENGTH: Final = 8096
FACILITY_NUMBERS: Final = {**{name: n for n, name in enumerate(FACILITIES)}, "security": 4}
PRIORITY_NUMBERS: Final = {
    **{name: n for n, name in enumerate(PRIORITIES)},
    "panic": 0,
    "error": 3,
    "warn": 4,
}


class Message(NamedTuple):
    entry: Entry
    hostname: str

    @property
    def text(self) -> str:
        """With the space that follows the tag, which is why `startswith` so often fails."""
        text = self.entry.message[:MAX_MESSAGE_LENGTH]
        if not text.isprintable():
            text = _CONTROL.sub(lambda match: f"#{ord(match[0]):03o}", text)
        return f" {text}"

    @property
    def pri(self) -> int:
        return self.entry.facility * 8 + self.entry.priority


Property = Callable[[Message], str]
Condition = Callable[[Message], bool]
Template = Callable[[Message], str]

_PROPERTIES: Final[dict[str, Property]] = {
    "msg": lambda m: m.text,
    "rawmsg": lambda m: f"<{m.pri}>{short_time(m.entry.micros, ' ')} {m.entry.tag}{m.text}",
    "syslogtag": lambda m: m.entry.tag,
    "programname|app-name": lambda m: _END_OF_NAME.split(m.entry.identifier)[0],
    "procid": lambda m: str(m.entry.pid) if m.entry.pid and m.entry.tags_pid else "-",
    "hostname|source|fromhost|$myhostname": lambda m: m.hostname,
    "fromhost-ip": lambda _: "127.0.0.1",
    "inputname": lambda m: "imklog" if m.entry.transport == "kernel" else "imuxsock",
    "msgid|structured-data": lambda _: "-",
    "pri": lambda m: str(m.pri),
    "pri-text": lambda m: f"{FACILITIES[m.entry.facility]}.{PRIORITIES[m.entry.priority]}",
    "syslogfacility": lambda m: str(m.entry.facility),
    "syslogfacility-text": lambda m: FACILITIES[m.entry.facility],
    "syslogseverity|syslogpriority": lambda m: str(m.entry.priority),
    "syslogseverity-text|syslogpriority-text": lambda m: PRIORITIES[m.entry.priority],
    "timestamp|timereported|timegenerated": lambda m: short_time(m.entry.micros, " "),
    "$now": lambda m: iso_time(m.entry.micros)[:10],
    "$year": lambda m: iso_time(m.entry.micros)[:4],
    "$month": lambda m: iso_time(m.entry.micros)[5:7],
    "$day": lambda m: iso_time(m.entry.micros)[8:10],
    "$hour": lambda m: iso_time(m.entry.micros)[11:13],
    "$minute": lambda m: iso_time(m.entry.micros)[14:16],
}
PROPERTIES: Final = {name: get for names, get in _PROPERTIES.items() for name in names.split("|")}
_OPTIONS: Final[dict[str, Callable[[str, Message], str]]] = {
    "date-rfc3339": lambda _, m: rfc3339_time(m.entry.micros),
    "date-rfc3164": lambda text, _: text,
    "date-unixtimestamp": lambda _, m: str(m.entry.micros // 10**6),
    "uppercase": lambda text, _: text.upper(),
    "lowercase": lambda text, _: text.lower(),
    "drop-last-lf": lambda text, _: text,
    "sp-if-no-1st-sp": lambda text, _: "" if text.startswith(" ") else " ",
}


def file_format(message: Message) -> str:
    """Debian 12's default."""
    entry = message.entry
    return f"{rfc3339_time(entry.micros)} {message.hostname} {entry.tag}{message.text}\n"


def compile_template(text: str) -> Template:
    """Raises KeyError with a `%property%` that is unknown, or whose options are not modelled."""
    pieces = _PLACEHOLDER.split(text)
    literals, fields = pieces[::2], [_field(piece) for piece in pieces[1::2]]

    def fill(message: Message) -> str:
        filled = (text + field(message) for text, field in zip(literals, fields, strict=False))
        return "".join(filled) + literals[-1]

    return fill


def _field(spec: str) -> Property:
    name, start, end, options, *_ = [*spec.lower().split(":"), "", "", ""]
    if not re.fullmatch(r"\d{0,6}:(\d{0,6}|\$)", f"{start}:{end}"):
        raise KeyError(spec)
    get, changes = PROPERTIES[name], [_OPTIONS[option] for option in options.split(",") if option]
    cut = slice(max(0, int(start or 1) - 1), int(end) if end.isdigit() else None)

    def value(message: Message) -> str:
        text = get(message)
        for change in changes:
            text = change(text, message)
        return text[cut]

    return value


@cache
def standard_templates() -> Mapping[str, Template]:
    return {
        "RSYSLOG_FileFormat": file_format,
        "RSYSLOG_TraditionalFileFormat": compile_template(
            "%timestamp% %hostname% %syslogtag%%msg%\n"
        ),
        "RSYSLOG_SyslogProtocol23Format": compile_template(
            "<%pri%>1 %timestamp:::date-rfc3339% %hostname% %app-name% %procid% - - %msg%\n"
        ),
        # These shape only what is sent to another host.
        "RSYSLOG_ForwardFormat": file_format,
        "RSYSLOG_TraditionalForwardFormat": file_format,
    }


def compile_selector(text: str, complain: Callable[[str], None]) -> Condition:
    """`*.*;auth,authpriv.none` and the like. Later parts adjust what earlier ones chose."""
    masks = [0] * len(FACILITIES)
    for part in re.findall(r"[^.;,][^.;]*\.[^;,]*", text.lower()):
        names, _, level = part.partition(".")
        removes, exact, name = "!" in level[:2], "=" in level[:2], level.lstrip("!=")
        if name in ("*", "none"):
            bits, removes = 0xFF, removes != (name == "none")
        elif (number := _number(name, PRIORITY_NUMBERS, 8)) is not None:
            bits = 1 << number if exact else (2 << number) - 1
        else:
            complain(f'unknown priority name "{name}"')
            break
        for facility in _facilities(names, complain):
            masks[facility] = masks[facility] & ~bits if removes else masks[facility] | bits
    return lambda message: masks[(entry := message.entry).facility] >> entry.priority & 1 == 1


def _facilities(names: str, complain: Callable[[str], None]) -> Iterator[int]:
    for name in names.split(","):
        if name.startswith("*"):
            yield from range(len(FACILITIES))
        elif (number := _number(name, FACILITY_NUMBERS, len(FACILITIES))) is not None:
            yield number
        elif name != "mark":
            complain(f'unknown facility name "{name}"')


def _number(name: str, known: dict[str, int], limit: int) -> int | None:
    return int(name) if _NUMBER.fullmatch(name) and int(name) < limit else known.get(name)


class Creation(NamedTuple):
    """How a missing log file and its directories are made. None leaves an owner as it comes."""

    uid: int | None = None
    gid: int | None = None
    mode: int = 0o644
    directory_uid: int | None = None
    directory_gid: int | None = None
    directory_mode: int = 0o700
    makes_directories: bool = True


class WriteFile(NamedTuple):
    """`number` is the action's place in the configuration, by which errors name it."""

    number: int
    path: Template
    line: Template
    creation: Creation


class Stop(NamedTuple):
    pass


class Rule(NamedTuple):
    condition: Condition
    then: Sequence["Statement"]
    otherwise: Sequence["Statement"] = ()


Statement = WriteFile | Stop | Rule


def route(statements: Sequence[Statement], message: Message, found: list[WriteFile]) -> bool:
    """Add the files that a message goes to. False once a `stop` has been reached."""
    for statement in statements:
        if isinstance(statement, Rule):
            branch = statement.then if statement.condition(message) else statement.otherwise
            if branch and not route(branch, message, found):
                return False
        elif isinstance(statement, WriteFile):
            found.append(statement)
        else:
            return False
    return True
