"""Estimates with 95% intervals. The unit is the instance, since its repeats are not independent."""

import math
from collections.abc import Sequence
from statistics import NormalDist, fmean
from typing import Final, NamedTuple

_Z: Final = NormalDist().inv_cdf(0.975)
_CAUTION: Final = 2


class Estimate(NamedTuple):
    mean: float
    low: float
    high: float


def bounded_mean(values: Sequence[float]) -> Estimate:
    """For values from 0 to 1. Where all are 0 or 1 it is Wilson's interval.

    Values in between vary less than coin flips do, and so count as a larger sample. Their spread
    is first pooled with two flips', so that a few equal values give no false certainty.
    """
    count, mean = len(values), fmean(values)
    widest = mean * (1 - mean)
    spread = fmean((value - mean) ** 2 for value in values) / widest if widest > 0 else 1.0
    size = count * (count + _CAUTION) / (count * spread + _CAUTION)
    pull = _Z**2 / size
    centre = (mean + pull / 2) / (1 + pull)
    margin = math.sqrt(pull * widest + pull**2 / 4) / (1 + pull)
    return Estimate(mean, max(min(centre - margin, mean), 0), min(max(centre + margin, mean), 1))


def pass_at(k: int, attempts: int, passes: int) -> float:
    """The unbiased chance that at least one of k attempts passes."""
    return 1 - math.comb(attempts - passes, k) / math.comb(attempts, k)


def pass_all(k: int, attempts: int, passes: int) -> float:
    """The unbiased chance that all of k attempts pass."""
    return math.comb(passes, k) / math.comb(attempts, k)
