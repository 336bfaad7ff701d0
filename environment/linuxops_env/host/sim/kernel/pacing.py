"""Work takes virtual time, so that a busy loop neither stops the clock nor takes every step.

A job that has worked through a slice without sleeping must rest. The rests grow, so a loop that
spins for a day costs about a hundred slices.
"""

from typing import Final, NamedTuple

SLICE_WORK: Final = 25_000
# For this long the foreground runs about as fast as a real host does.
_QUICK_SLICES: Final = 80
_STEADY_SLICES: Final = 100
_LOOKS_BUSY: Final = 4
MAX_REMEMBERED_JOBS: Final = 1024

_Job = tuple[int, int]


class _Pace(NamedTuple):
    work: int = 0
    rests_until: float = 0.0


_FRESH: Final = _Pace()


def _slice_seconds(number: int, in_front: bool) -> float:
    if in_front:
        return min(2.0, 0.0125 * 1.1 ** min(100, max(0, number - _QUICK_SLICES)))
    steady = min(number, _STEADY_SLICES)
    return 0.1 * 1.08**steady * 2.0 ** min(40, number - steady)


class Pacing:
    def __init__(self) -> None:
        self._paces: dict[_Job, _Pace] = {}

    def fork(self) -> "Pacing":
        copy = Pacing()
        copy._paces = self._paces.copy()
        return copy

    def rests_until(self, job: _Job) -> float:
        return self._paces.get(job, _FRESH)[1]

    def charge(self, job: _Job, work: int, now: float, in_front: bool) -> bool:
        """Whether the job has now been busy for long enough to show."""
        before, rests_until = self._paces.get(job, _FRESH)
        done, reached = before // SLICE_WORK, (before + work) // SLICE_WORK
        if reached > done:
            rests_until = max(now, rests_until) + sum(
                _slice_seconds(n, in_front) for n in range(done, reached)
            )
        self._paces[job] = tuple.__new__(_Pace, (before + work, rests_until))
        if len(self._paces) > MAX_REMEMBERED_JOBS:
            del self._paces[min(self._paces, key=self._paces.__getitem__)]
        return reached > max(done, _LOOKS_BUSY)

    def forget(self, job: _Job) -> None:
        """The job has ended, or has slept of its own accord."""
        self._paces.pop(job, None)
