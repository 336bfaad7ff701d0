"""One test of the mean of paired differences, which gives both the p-value and the interval.

It is the score test for values from -1 to 1: the spread is that of the likeliest distribution
whose mean is the supposed one. That distribution may hold large losses that the sample lacks, so
a few small wins prove nothing. Where every difference is -1, 0 or 1, the p-value is McNemar's and
the interval Tango's, both with a continuity correction.
"""

import math
import sys
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Final, NamedTuple

from linuxops_env.evaluation.statistics import Estimate

LEVEL: Final = 0.05
_HALVINGS: Final = 30


class Paired(NamedTuple):
    """The interval leaves out 0 exactly when `p_value` is below `LEVEL`."""

    difference: Estimate
    better: int
    worse: int
    p_value: float


def paired(differences: Iterable[float]) -> Paired:
    # Equal means can differ in their last bits.
    counts = Counter(round(difference, 12) for difference in differences)
    gains, losses = _Side(counts), _Side(Counter({-value: n for value, n in counts.items()}))
    return Paired(
        Estimate(gains.mean, gains.least(), -losses.least()),
        better=sum(n for value, n in counts.items() if value > 0),
        worse=sum(n for value, n in counts.items() if value < 0),
        p_value=min(gains.p_value(0), losses.p_value(0)),
    )


class _Side:
    """The evidence that the true mean is above a supposed one."""

    def __init__(self, counts: Counter[float]) -> None:
        self._counts, self._size = counts, counts.total()
        self.mean = math.fsum(value * n for value, n in counts.items()) / self._size
        self._correction = min((abs(value) for value in counts if value), default=0) / self._size

    def p_value(self, supposed: float) -> float:
        """Two-sided, and 1 unless the sample's mean is above `supposed`, which is above -1."""
        gap = self.mean - supposed
        if gap <= self._correction:
            return 1.0
        offsets = [(value - supposed, n) for value, n in self._counts.items()]

        # The likeliest distribution divides each value's share by 1 + tilt * offset, and puts
        # what is left over on -1. Its variance comes to gap / tilt.
        def is_still_above(tilt: float) -> bool:
            return sum(n * offset / (1 + tilt * offset) for offset, n in offsets) > 0

        tilt = _edge(is_still_above, 0, 1 / (1 + supposed))
        z = (gap - self._correction) * math.sqrt(self._size * tilt / gap)
        return max(math.erfc(z / math.sqrt(2)), sys.float_info.min)

    def least(self) -> float:
        """The lowest mean that the test does not reject."""
        # Searching from 0 keeps the search's own error from putting the end on the wrong side.
        below, above = (0, self.mean) if self.p_value(0) < LEVEL else (-1, min(self.mean, 0))
        if below == above:
            return above
        return _edge(lambda supposed: self.p_value(supposed) >= LEVEL, above, below)


def _edge(holds: Callable[[float], bool], inside: float, outside: float) -> float:
    """The last value, on the way from `inside` to `outside`, for which it holds."""
    for _ in range(_HALVINGS):
        middle = (inside + outside) / 2
        inside, outside = (middle, outside) if holds(middle) else (inside, middle)
    return inside
