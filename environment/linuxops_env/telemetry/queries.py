"""Reading signals: filters, paging, and the JSON lines that an agent sees."""

import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Final, NamedTuple, TypeVar

from linuxops_env.telemetry.fleet import Fleet
from linuxops_env.telemetry.signals import (
    DAY,
    HOUR,
    LEVELS,
    MINUTE,
    Alert,
    ChangeEvent,
    Level,
    Log,
    Series,
    Signals,
    clock,
    parse_timestamp,
    timestamp,
)

PAGE_SIZE: Final = 25
_OVERVIEW_POINTS: Final = 13
_DETAIL_POINTS: Final = 61
_CLOCK: Final = re.compile(r"([01]?[0-9]|2[0-3]):([0-5][0-9])(?::([0-5][0-9]))?(?:Z| ?UTC)?")
_AGO: Final = re.compile(r"(?:now-|-)?([0-9]{1,6}) ?(m|min|h|d)(?: ago)?")
_Row = TypeVar("_Row")


class QueryError(ValueError):
    """The message tells the agent what to ask for instead."""


class Scope(NamedTuple):
    """The filters that all queries share."""

    service: str | None
    since: float
    until: float
    page: int

    def holds(self, service: str, time: int) -> bool:
        return self.service in (None, service) and self.since <= time <= self.until


def service_named(signals: Signals, name: str) -> str:
    def plain(text: str) -> str:
        return re.sub(r"[ _-]", "", text.lower())

    known = [service.name for service in signals.services]
    for candidate in known:
        if plain(candidate) == plain(name):
            return candidate
    raise QueryError(f"unknown service {name!r}; the services are {', '.join(known)}")


def scope(
    signals: Signals, service: str | None, since: str | None, until: str | None, page: int
) -> Scope:
    start = _moment(since, signals.now) if since else float("-inf")
    end = _moment(until, signals.now, whole_minute=True) if until else float("inf")
    if start > end:
        raise QueryError(f"since ({since}) is later than until ({until})")
    return Scope(service and service_named(signals, service), start, end, page)


def _moment(text: str, now: int, *, whole_minute: bool = False) -> int:
    if text == "now":
        return now
    if ago := _AGO.fullmatch(text):
        return now - int(ago[1]) * {"h": HOUR, "d": DAY}.get(ago[2], MINUTE)
    if found := _CLOCK.fullmatch(text):
        second = int(found[3] or (59 if whole_minute else 0))
        time = now - now % DAY + int(found[1]) * HOUR + int(found[2]) * MINUTE + second
        # Just after midnight, 23:30 is yesterday's; at noon, 13:00 is not.
        return time - DAY if time > now + 12 * HOUR and now % DAY < 5 * HOUR else time
    try:
        return parse_timestamp(text)
    except ValueError:
        raise QueryError(
            f"cannot read the time {text!r}; write {clock(now)}, {timestamp(now)} or 30m (ago)"
        ) from None


def _lines(rows: Iterable[object]) -> str:
    return "".join(json.dumps(r, ensure_ascii=False, separators=(",", ":")) + "\n" for r in rows)


def _paged(rows: Sequence[_Row], page: int, show: Callable[[_Row], object]) -> str:
    pages = max(1, -(-len(rows) // PAGE_SIZE))
    if page > pages:
        raise QueryError(f"there is no page {page}; the last is {pages}")
    shown = rows[(page - 1) * PAGE_SIZE : page * PAGE_SIZE]
    return _lines([{"matches": len(rows), "page": page, "pages": pages}, *map(show, shown)])


def _event(signal: Log | Alert | ChangeEvent) -> dict[str, object]:
    row = {**signal._asdict(), "time": timestamp(signal.time)}
    if isinstance(signal, Alert):
        row["resolved"] = signal.resolved and timestamp(signal.resolved)
    return row


def services(signals: Signals, fleet: Fleet, known_causes: Mapping[str, str]) -> str:
    rows = []
    for service in signals.services:
        settings = {
            name: {"value": fleet.values[f"{service.name}.{name}"], "about": about}
            for name, about in service.settings.items()
        }
        metrics = [series.metric for series in signals.series if series.service == service.name]
        row = {**service._asdict(), "settings": settings, "metrics": metrics}
        rows.append({key: value for key, value in row.items() if value})
    return _lines([*rows, {"known_causes": known_causes}] if known_causes else rows)


def events(rows: Sequence[Alert] | Sequence[ChangeEvent], within: Scope) -> str:
    found: list[Alert | ChangeEvent] = [r for r in rows if within.holds(r.service, r.time)]
    return _paged(found[::-1], within.page, _event)


def logs(
    signals: Signals, within: Scope, level: Level | None, text: str | None, *, newest_first: bool
) -> str:
    levels, words = LEVELS[LEVELS.index(level or "debug") :], (text or "").lower().split()
    found = [
        log
        for log in signals.logs
        if within.holds(log.service, log.time)
        and log.level in levels
        and all(word in log.message.lower() or word == log.id.lower() for word in words)
    ]
    return _paged(found[::-1] if newest_first else found, within.page, _event)


def metrics(signals: Signals, within: Scope, metric: str | None) -> str:
    offered = [series for series in signals.series if within.service in (None, series.service)]
    if metric is None and within.service is None:
        return _paged(offered, within.page, lambda series: _heading(series, "id", "points"))
    found = [
        series
        for series in offered
        if metric is None
        or metric.lower()
        in map(str.lower, (series.metric, series.id, f"{series.service}.{series.metric}"))
    ]
    if metric is not None and not found:
        known = ", ".join(dict.fromkeys(series.metric for series in offered))
        raise QueryError(f"unknown metric {metric!r}; the metrics are {known}")
    most = _OVERVIEW_POINTS if metric is None else _DETAIL_POINTS
    return _paged(found, within.page, lambda series: _sampled(series, within, most))


def _heading(series: Series, *without: str) -> dict[str, object]:
    return {key: value for key, value in series._asdict().items() if value and key not in without}


def _sampled(series: Series, within: Scope, most: int) -> dict[str, object]:
    points = [point for point in series.points if within.since <= point[0] <= within.until]
    points = points[:: -max(1, -(-len(points) // most))][::-1]
    is_brief = all(t % MINUTE == 0 and t - points[0][0] < DAY for t, _ in points)
    label = clock if is_brief else timestamp
    return {**_heading(series, "points"), "points": {label(time): v for time, v in points}}
