"""Virtual time, and the events that wait for it."""

import heapq
from datetime import UTC, datetime
from typing import Any, Final, Protocol

BOOT_TIME: Final = datetime(2025, 6, 10, 7, 12, 4, tzinfo=UTC).timestamp()
# Leaves every date that the host can reach printable.
END_OF_TIME: Final = datetime(9000, 1, 1, tzinfo=UTC).timestamp()


class Event(Protocol):
    """Immutable, because forks share it. One that has gone stale does nothing when it fires."""

    def fire(self, machine: Any) -> None: ...


class Clock:
    """Seconds since the epoch, in UTC, for a whole cluster. The scheduler moves it."""

    __slots__ = ("_deadline", "_pending", "_scheduled", "now")

    def __init__(self, now: float = BOOT_TIME) -> None:
        self.now = now
        self._pending: list[tuple[float, int, int, Event]] = []
        self._scheduled = 0
        self._deadline = now

    def fork(self) -> "Clock":
        copy = Clock(self.now)
        copy._pending, copy._scheduled = self._pending.copy(), self._scheduled
        return copy

    def schedule(self, when: float, machine_index: int, event: Event) -> None:
        self._scheduled += 1
        heapq.heappush(self._pending, (when, self._scheduled, machine_index, event))

    def cancel_all(self, machine_index: int) -> None:
        self._pending = sorted(entry for entry in self._pending if entry[2] != machine_index)

    def take_next(self, deadline: float) -> tuple[int, Event] | None:
        """Move to the next event and give it, with its machine, unless none is due by then."""
        if not self._pending or self._pending[0][0] > deadline:
            return None
        when, _, machine_index, event = heapq.heappop(self._pending)
        self.now, self._deadline = max(self.now, when), deadline
        return machine_index, event

    def quiet_until(self) -> float:
        """For an event, as it fires: the time before which nothing else can happen."""
        return min(self._pending[0][0], self._deadline) if self._pending else self._deadline
