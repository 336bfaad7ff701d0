"""Writing an instance's signals: noise first, then whatever is injected into it."""

import random
from collections.abc import Iterable
from typing import Final, NamedTuple

from linuxops_env.telemetry import topology
from linuxops_env.telemetry.causes.base import Alarm, MetricEffect
from linuxops_env.telemetry.fleet import AlertRule
from linuxops_env.telemetry.signals import (
    HOUR,
    MINUTE,
    Alert,
    ChangeEvent,
    Log,
    Series,
    Severity,
    Signals,
)
from linuxops_env.telemetry.topology import METRICS, Edit, LogTemplate, Names

WINDOW: Final = 4 * HOUR
_SAMPLE: Final = 5 * MINUTE
_NOISE: Final = 0.015
_THRESHOLD: Final = 0.35  # Of the way from a metric's usual value to its faulty one.
_FRESH: Final = {
    "ms": (20, 190),
    "lagging": (400, 800),
    "slow": (1500, 2900),
    "small": (2, 48),
    "large": (1000, 90_000),
    "node": (1, 8),
}


class _Fields(dict[str, str]):
    rng: random.Random

    def __missing__(self, key: str) -> str:
        if key == "request":
            return f"{self.rng.getrandbits(32):08x}"
        return str(self.rng.randint(*_FRESH[key]))


class _Shift(NamedTuple):
    start: int
    peak: float
    ramp: bool


class Recorder:
    """Ids are random, so that neither an id nor their order says what was injected."""

    def __init__(self, rng: random.Random, now: int, names: Names) -> None:
        self._rng, self._now, self._fields = rng, now, _Fields(names)
        self._fields.rng = rng
        self._taken: set[str] = set()
        self._logs: list[Log] = []
        self._alerts: list[Alert] = []
        self._changes: list[ChangeEvent] = []
        self._usual = {key: rng.uniform(m.low, m.high) for key, m in METRICS.items()}
        self._series_ids = {key: self._new_id("met") for key in METRICS}
        self._shifts: dict[str, _Shift] = {}
        self._times = range(now - WINDOW, now + 1, _SAMPLE)

    def fill(self, template: str) -> str:
        return template.format_map(self._fields)

    def series_id(self, metric: str) -> str:
        return self._series_ids[self.fill(metric)]

    def log(self, line: LogTemplate, time: int) -> str:
        service, level, text = line
        self._logs.append(
            Log(self._new_id("log"), time, self.fill(service), level, self.fill(text))
        )
        return self._logs[-1].id

    def repeat(self, lines: Iterable[LogTemplate], start: int, count: int) -> set[str]:
        """Each line just after the start, and then now and again."""
        return {
            self.log(line, start + self._rng.randint(1, 50 if index == 0 else self._now - start))
            for line in lines
            for index in range(count)
        }

    def change(self, edit: Edit, time: int) -> set[str]:
        """The ids of the change, and of the log line that reports it."""
        key, summary, before, after = map(self.fill, edit)
        service, subject = key.split(".")
        change = ChangeEvent(self._new_id("chg"), time, service, summary, subject, before, after)
        self._changes.append(change)
        applied = LogTemplate(service, "info", f"change applied {subject}={after}")
        return {change.id, self.log(applied, time + self._rng.randint(2, 20))}

    def move(self, effect: MetricEffect, start: int) -> str:
        """The id of the series."""
        key = self.fill(effect.metric)
        usual = self._usual[key]
        if isinstance(effect.times, str):
            peak = usual * float(self._fields.get(effect.times, effect.times))
        else:
            rise = usual * (effect.times - 1) + effect.plus
            peak = usual + rise * self._rng.uniform(0.85, 1.15)
        peak = min(peak, 99.0) if METRICS[key].unit == "percent" else peak
        self._shifts[key] = _Shift(start + effect.delay_minutes * MINUTE, peak, effect.ramp)
        return self._series_ids[key]

    def sound(self, alarm: Alarm, severity: Severity, notifications: int) -> tuple[str, AlertRule]:
        """Alert from when the metric, which must have been moved, crosses its threshold."""
        key = self.fill(alarm.effect.metric)
        usual, peak = self._usual[key], self._shifts[key].peak
        watch = AlertRule(alarm.alert, usual, peak, usual + _THRESHOLD * (peak - usual))
        crossed = next(time for time in self._times if watch.is_crossed_by(self._level(key, time)))
        return self.page(alarm, crossed, severity, notifications), watch

    def page(self, alarm: Alarm, time: int, severity: Severity, notifications: int) -> str:
        service, metric = self.fill(alarm.effect.metric).split(".")
        summary = f"{metric} has crossed its threshold"
        time += self._rng.randint(5, 55)
        return self.alert(Alert("", time, service, alarm.alert, severity, summary, notifications))

    def alert(self, alert: Alert) -> str:
        self._alerts.append(alert._replace(id=self._new_id("alr")))
        return self._alerts[-1].id

    def signals(self) -> Signals:
        def in_order(signal: Log | Alert | ChangeEvent) -> tuple[int, str]:
            return signal.time, signal.id

        return Signals(
            self._now,
            topology.services(self._fields),
            tuple(sorted(self._logs, key=in_order)),
            tuple(map(self._series, METRICS)),
            tuple(sorted(self._alerts, key=in_order)),
            tuple(sorted(self._changes, key=in_order)),
        )

    def _level(self, key: str, time: int) -> float:
        usual, shift = self._usual[key], self._shifts.get(key)
        if shift is None or time < shift.start:
            return usual
        share = (time - shift.start) / (self._now - shift.start) if shift.ramp else 1
        return usual + share * (shift.peak - usual)

    def _series(self, key: str) -> Series:
        metric, points = METRICS[key], []
        for time in self._times:
            value = self._level(key, time) * (1 + self._rng.uniform(-2 * _NOISE, 2 * _NOISE))
            value = min(value, 100) if metric.unit == "percent" else value
            is_whole = metric.unit in ("count", "messages") or value >= 100
            points.append((time, round(value) if is_whole else float(f"{value:.3g}")))
        service, name = key.split(".")
        about = self.fill(metric.about)
        return Series(self._series_ids[key], service, name, metric.unit, about, tuple(points))

    def _new_id(self, kind: str) -> str:
        while (new := f"{kind}-{self._rng.getrandbits(24):06x}") in self._taken:
            pass
        self._taken.add(new)
        return new
