"""Timer units. They elapse on time: AccuracySec only ever allows a delay."""

import math
from collections.abc import Iterator
from contextlib import suppress
from typing import Final

from linuxops_env.host.formats.calendar import parse_calendar
from linuxops_env.host.formats.spans import parse_span
from linuxops_env.host.sim.systemd.lifecycle import Lifecycle

STAMPS: Final = "/var/lib/systemd/timers"
CALENDAR_WORK: Final = 100
# Stands for the time that a run takes, so that a period of zero still lets the clock move.
LEAST_PERIOD: Final = 0.05


class Timer(Lifecycle):
    def start(self) -> None:
        if not self.has_unit_to_trigger():
            return
        self.state.result, self.state.last_trigger = "success", 0.0
        self.state.became_active = self.machine.clock.now
        if self.unit.flag("Persistent"):
            if stamp := self.machine.files.find(self._stamp):
                self.state.last_trigger = min(stamp.mtime, self.machine.clock.now)
            else:
                self._touch_stamp()
        self.wait()

    def stop(self) -> None:
        self.state.next_elapse = None
        self.report_result()
        self.enter("dead")

    def wait(self) -> None:
        """Work out the next elapse afresh."""
        state, now = self.state, self.machine.clock.now
        when = min(self._candidates(), default=math.inf)
        if when == math.inf:
            state.next_elapse = None
            if self.unit.flag("RemainAfterElapse", True):
                self.enter("elapsed")
            else:
                self.stop()
            return
        if 0 < (spread := self.unit.span("RandomizedDelaySec", 0)) < math.inf:
            when = max(when, now) + int(self.machine.random().random() * spread)
        state.next_elapse = max(when, state.last_trigger + LEAST_PERIOD)
        self.enter("waiting", max(0.0, state.next_elapse - now))

    def deadline_passed(self) -> None:
        self.state.last_trigger, self.state.next_elapse = self.machine.clock.now, None
        if self.unit.flag("Persistent"):
            self._touch_stamp()
        if problem := self.manager.jobs.try_request(self.unit.related("Triggers")[0], "start"):
            self.say(f"Failed to queue unit startup job: {problem}")
            self.state.result = "resources"
            self.report_result()
            self.enter("failed")
        else:
            self.enter("running")

    def triggered_changed(self, name: str) -> None:
        """One that has elapsed waits for its unit to end. Others may count from this change."""
        has_ended = self.manager.state(name).is_down and name not in self.manager.jobs.pending
        if self.state.sub in ("waiting", "elapsed") or (self.state.sub == "running" and has_ended):
            self.wait()

    def _candidates(self) -> Iterator[float]:
        state, lists, now = self.state, self.unit.lists, self.machine.clock.now
        for calendar in filter(None, map(parse_calendar, lists.get("OnCalendar", ()))):
            self.machine.budget.spend(CALENDAR_WORK)
            yield calendar.next_after(state.last_trigger or state.became_active or now) or math.inf
        triggered = self.manager.state(self.unit.related("Triggers")[0])
        bases = {
            "OnActiveSec": state.became_active,
            "OnBootSec": self.machine.booted,
            "OnStartupSec": self.machine.booted,
            "OnUnitActiveSec": max(triggered.left_inactive, state.last_trigger),
            "OnUnitInactiveSec": max(triggered.became_inactive, state.last_trigger),
        }
        for key, base in bases.items():
            for span in lists.get(key, ()) if base else ():
                when = base + (parse_span(span) or 0)
                if "Unit" in key or when > state.last_trigger:
                    yield when

    @property
    def _stamp(self) -> str:
        return f"{STAMPS}/stamp-{self.unit.name}"

    def _touch_stamp(self) -> None:
        with suppress(OSError):
            self.machine.files.makedirs(STAMPS)
            self.machine.files.write(self._stamp, b"")
