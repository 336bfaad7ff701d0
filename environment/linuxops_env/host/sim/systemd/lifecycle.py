"""What every kind of unit does when it is started, stopped or woken."""

from typing import TYPE_CHECKING

from linuxops_env.host.sim.kernel.journal_entries import ERROR, INFO, WARNING
from linuxops_env.host.sim.systemd.unit import Unit

if TYPE_CHECKING:
    from linuxops_env.host.sim.systemd.manager import UnitManager


class Lifecycle:
    """All that a target or slice needs. Made for one event, since the state is the manager's."""

    def __init__(self, manager: "UnitManager", unit: Unit) -> None:
        self.manager, self.machine = manager, manager.machine
        self.unit, self.state = unit, manager.edit(unit.name)

    def start(self) -> None:
        self.enter("active")

    def stop(self) -> None:
        self.enter("dead")

    def reload(self) -> None:
        """Only a service can be asked to."""

    def deadline_passed(self) -> None:
        """The deadline that was given to `enter`."""

    def stirred(self) -> None:
        """The event that `UnitManager.stirring` gave."""

    def triggered_changed(self, name: str) -> None:
        """The unit that this one starts has changed its state, or been skipped."""

    def say(self, message: str, priority: int = INFO) -> None:
        self.manager.say(self.unit.name, f"{self.unit.name}: {message}", priority)

    def enter(self, sub: str, timeout: float = float("inf")) -> None:
        state, now = self.state, self.machine.clock.now
        before, was_up, was_down = state.active, state.is_up, state.is_down
        state.sub, state.changed = sub, now
        state.epoch = self.manager.set_deadline(self.unit.name, now + timeout)
        if was_down != state.is_down:
            setattr(state, "became_inactive" if state.is_down else "left_inactive", now)
        if was_down and not state.is_down:
            state.log_start = self.machine.journal.last_number
        if was_up != state.is_up:
            setattr(state, "became_active" if state.is_up else "left_active", now)
        self.manager.changed(self.unit, before)

    def report_result(self) -> None:
        if self.state.result == "success":
            self.say("Deactivated successfully.")
        elif self.state.result == "exec-condition":
            self.say("Skipped due to 'exec-condition'.")
        else:
            self.say(f"Failed with result '{self.state.result}'.", WARNING)

    def within_start_limit(self) -> bool:
        now, (since, count) = self.machine.clock.now, self.state.recent_starts
        interval = self.unit.span("StartLimitIntervalSec", 10)
        burst = int(self.unit.values.get("StartLimitBurst", 5))
        if now - since > interval:
            since, count = now, 0
        self.state.recent_starts = (since, count + 1)
        self.state.hit_start_limit = bool(interval and burst) and count >= burst
        if not self.state.hit_start_limit:
            return True
        self.say("Start request repeated too quickly.", WARNING)
        if self.state.result == "success":
            self.state.result = "start-limit-hit"
        self.report_result()
        self.enter("failed")
        return False

    def has_unit_to_trigger(self) -> bool:
        (name,) = self.unit.related("Triggers") or [self.unit.name]
        if self.manager.load(name).load == "loaded":
            return True
        self.say(f"Refusing to start, unit {name} to trigger not loaded.", ERROR)
        return False


class Trigger(Lifecycle):
    """A socket or path unit."""

    def stop(self) -> None:
        self.end("success")

    def end(self, result: str) -> None:
        self.state.result = result
        self.report_result()
        self.enter("dead" if result == "success" else "failed")

    def trigger(self, name: str) -> bool:
        if problem := self.manager.jobs.try_request(name, "start"):
            self.say(f"Failed to queue unit startup job: {problem}", WARNING)
            self.end("resources")
        else:
            self.enter("running")
        return not problem

    def within_trigger_limit(self, usual: int) -> bool:
        now, (since, count) = self.machine.clock.now, self.state.recent_starts
        interval = self.unit.span("TriggerLimitIntervalSec", 2)
        burst = int(self.unit.values.get("TriggerLimitBurst", usual))
        if now - since > interval:
            since, count = now, 0
        self.state.recent_starts = (since, count + 1)
        if not interval or not burst or count < burst:
            return True
        self.say("Trigger limit hit, refusing further activation.", WARNING)
        self.end("trigger-limit-hit")
        return False
