"""Virtual time, and the events that wait for it."""

import heapq
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Final, Protocol

if TYPE_CHECKING:
    from linuxops_env.host.sim.kernel.machine import Machine

BOOT_TIME: Final = datetime(2025, 6, 10, 7, 12, 4, tzinfo=UTC).timestamp()
# Leaves every date that the host can reach printable.
END_OF_TIME: Final = datetime(9000, 1, 1, tzinfo=UTC).timestamp()
EVENT_WORK: Final = 20


class Event(Protocol):
    """Immutable, because forks share it. One that has gone stale does nothing when it fires."""

    def fire(self, machine: "Machine") -> None: ...


class Clock:
    """Seconds since the epoch, in UTC. Time passes only through `advance` and `fire_next`."""

    __slots__ = ("_deadline", "_pending", "_scheduled", "now")

    def __init__(self, now: float = BOOT_TIME) -> None:
        self.now = now
        self._pending: list[tuple[float, int, Event]] = []
        self._scheduled = 0
        self._deadline = now

    def fork(self) -> "Clock":
        copy = Clock(self.now)
        copy._pending, copy._scheduled = self._pending.copy(), self._scheduled
        return copy

    def schedule(self, when: float, event: Event) -> None:
        self._scheduled += 1
        heapq.heappush(self._pending, (when, self._scheduled, event))

    def cancel_all(self) -> None:
        self._pending.clear()

    def fire_next(self, machine: "Machine", deadline: float) -> bool:
        """Move to the next event and fire it, unless none is due by the deadline."""
        if not self._pending or self._pending[0][0] > deadline:
            return False
        machine.budget.spend(EVENT_WORK)
        when, _, event = heapq.heappop(self._pending)
        self.now, self._deadline = max(self.now, when), deadline
        event.fire(machine)
        return True

    def quiet_until(self) -> float:
        """For an event, as it fires: the time before which nothing else can happen."""
        return min(self._pending[0][0], self._deadline) if self._pending else self._deadline

    def advance(self, machine: "Machine", seconds: float) -> None:
        deadline = min(self.now + seconds, END_OF_TIME)
        while self.fire_next(machine, deadline):
            pass
        self.now = max(self.now, deadline)
