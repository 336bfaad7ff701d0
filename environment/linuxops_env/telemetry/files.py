"""Reading users' signals from JSON files."""

import json
import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, Final, Literal

from pydantic import AfterValidator, BeforeValidator, Field, ValidationError

from linuxops_env.actions import explain
from linuxops_env.models import Record
from linuxops_env.telemetry import signals
from linuxops_env.telemetry.fleet import Fleet
from linuxops_env.telemetry.signals import Level, Severity, Signals, level_named, parse_timestamp

_LAST_SECOND: Final = 253_402_300_799  # Of the year 9999.


class SignalFileError(ValueError):
    """The message names the file, and the field where there is one."""


def _seconds(value: object) -> int:
    if isinstance(value, str) and not re.fullmatch(r"\d{9,}(\.\d+)?", value):
        try:
            value = parse_timestamp(value)
        except ValueError:
            raise ValueError(f"{str(value)[:40]!r} is not an ISO 8601 time") from None
    if isinstance(value, bool) or not isinstance(value, int | float | str):
        raise ValueError("a time is ISO 8601 text, or seconds since 1970")
    if not 0 <= float(value) <= _LAST_SECOND:
        raise ValueError("a time lies between 1970 and 9999; a number counts seconds, not ms")
    return math.floor(float(value))


def _shaped(pattern: str, allowed: str) -> AfterValidator:
    def check(name: str) -> str:
        if len(name) > 100 or not re.fullmatch(pattern, name) or ".." in name:
            raise ValueError(f"{name[:40]!r} must be one word of letters, digits and {allowed}")
        return name

    return AfterValidator(check)


def _whole_text(text: str) -> str:
    text.encode()  # A lone surrogate could not be sent to an agent.
    return text


_Time = Annotated[int, BeforeValidator(_seconds)]
_Text = Annotated[str, AfterValidator(_whole_text)]
_Id = Annotated[str, _shaped(r"\w(?:[\w.:/-]*\w)?", "_ . : / -")]
_ServiceName = Annotated[str, _shaped(r"\w[\w-]*", "_ -")]
_Value = Annotated[
    _Text, BeforeValidator(lambda v: json.dumps(v) if isinstance(v, int | float) else v)
]
_Number = Annotated[
    float, Field(allow_inf_nan=False), AfterValidator(lambda v: int(v) if v.is_integer() else v)
]


class _Setting(Record):
    value: _Value
    about: _Text = ""


class _Service(Record):
    name: _ServiceName
    about: _Text = ""
    depends_on: tuple[_ServiceName, ...] = ()
    settings: dict[_Id, _Setting] = Field(default_factory=dict)
    jobs: dict[_Id, _Text] = Field(default_factory=dict)
    credential: _Id | None = None
    checkpoints: tuple[_Id, ...] = ()


class _Signal(Record):
    id: _Id
    service: _ServiceName


class _Log(_Signal):
    time: _Time
    level: Annotated[Level, BeforeValidator(level_named)] = "info"
    message: _Text


class _Series(_Signal):
    metric: _Id
    unit: _Text = ""
    about: _Text = ""
    points: dict[_Time, _Number] = Field(min_length=1)


class _Alert(_Signal):
    time: _Time
    name: _Text
    severity: Annotated[
        Severity, BeforeValidator(lambda v: v.lower() if isinstance(v, str) else v)
    ] = "critical"
    summary: _Text = ""
    notifications: int = Field(default=1, ge=0)
    resolved: _Time | None = None


class _Change(_Signal):
    time: _Time
    summary: _Text
    subject: _Id
    before: _Value
    after: _Value


class _File(Record):
    version: Literal[1]
    now: _Time | None = None
    services: tuple[_Service, ...] = ()
    logs: tuple[_Log, ...] = ()
    metrics: tuple[_Series, ...] = ()
    alerts: tuple[_Alert, ...] = ()
    changes: tuple[_Change, ...] = ()

    def every_signal(self) -> tuple[_Signal, ...]:
        return (*self.logs, *self.metrics, *self.alerts, *self.changes)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise ValueError(f"the key {key!r} is given twice in one object")
    return dict(pairs)


def _read(path: Path) -> _File:
    try:
        # Given bytes, `json` tells UTF-8 from UTF-16, and drops a byte-order mark.
        return _File.model_validate(
            json.loads(path.read_bytes(), object_pairs_hook=_without_repeats)
        )
    except OSError as error:
        problem = error.strerror
    except UnicodeDecodeError:
        problem = "it is not UTF-8; save it as UTF-8"
    except json.JSONDecodeError as error:
        problem = f"not valid JSON: {error}" if error.doc.strip() else "it is empty"
    except ValidationError as error:
        is_object = all(found["loc"] for found in error.errors())
        problem = explain(error) if is_object else 'it must hold one object, with "version": 1'
    except (ValueError, RecursionError) as error:
        problem = str(error)
    raise SignalFileError(f"{path}: {problem}")


def _paths(paths: Sequence[Path]) -> Iterator[Path]:
    for path in paths:
        if not path.is_dir():
            yield path
            continue
        found = [p for p in path.iterdir() if p.suffix.lower() == ".json" and p.name[0] != "."]
        if not found:
            raise SignalFileError(f"{path}: holds no .json file")
        yield from sorted(found)


def _services(files: dict[Path, _File]) -> list[_Service]:
    """Those that are listed, or else those that the signals name. Also checks the ids."""
    listed = [service for file in files.values() for service in file.services]
    names = [service.name for service in listed]
    seen: dict[str, Path] = {}
    for path, file in files.items():
        for service in file.services:
            if names.count(service.name) > 1:
                raise SignalFileError(f"{path}: the service {service.name!r} is listed twice")
        used = [signal.service for signal in file.every_signal()]
        for name in (*used, *(name for s in file.services for name in s.depends_on)):
            if listed and name not in names:
                raise SignalFileError(f"{path}: {name!r} is not among the services")
        for signal in file.every_signal():
            if earlier := seen.get(signal.id.lower()):
                raise SignalFileError(f"{path}: the id {signal.id!r} is already used in {earlier}")
            seen[signal.id.lower()] = path
    named = sorted({signal.service for file in files.values() for signal in file.every_signal()})
    return listed or [_Service(name=name) for name in named]


def load_signals(paths: Sequence[Path]) -> tuple[Signals, Fleet]:
    """The files, and the .json files in the directories, merged."""
    files = {path: _read(path) for path in _paths(paths)}
    services, parts = _services(files), files.values()
    logs = [signals.Log(**dict(row)) for file in parts for row in file.logs]
    alerts = [signals.Alert(**dict(row)) for file in parts for row in file.alerts]
    changes = [signals.ChangeEvent(**dict(row)) for file in parts for row in file.changes]
    series = [
        signals.Series(**dict(row))._replace(points=tuple(sorted(row.points.items())))
        for file in parts
        for row in file.metrics
    ]
    times = [log.time for log in logs] + [a.time for a in alerts] + [c.time for c in changes]
    times += [row.points[-1][0] for row in series]
    if not times:
        raise SignalFileError(f"{', '.join(map(str, paths))}: there is no signal")
    found = Signals(
        max([*times, *(file.now for file in parts if file.now)]),
        tuple(
            signals.Service(**dict(s))._replace(
                settings={k: v.about for k, v in s.settings.items()}
            )
            for s in services
        ),
        tuple(sorted(logs, key=lambda log: log.time)),
        tuple(series),
        tuple(sorted(alerts, key=lambda alert: alert.time)),
        tuple(sorted(changes, key=lambda change: change.time)),
    )
    values = {f"{s.name}.{k}": v.value for s in services for k, v in s.settings.items()}
    return found, Fleet.of(found, values)
