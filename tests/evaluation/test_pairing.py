"""The paired comparison: its interval and its p-value agree, and both are sound."""

import math
import random
import re
from functools import cache
from statistics import fmean

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from evaluation.runs import a_record, reported, write_run
from linuxops_env.evaluation.pairing import Paired, paired
from linuxops_env.evaluation.statistics import Estimate
from linuxops_env.evaluation.tables import paired_cells

PRINTED = re.compile(r"([-+][\d.]+)%? \[(\S+), (\S+)\] \d+ \d+ (\S+)")


def is_significant(printed):
    mean, low, high, p_value = map(float, printed)
    assert low <= mean <= high
    assert (low > 0 or high < 0) == (p_value < 0.05)
    return p_value < 0.05


def as_printed(found, as_percent):
    return PRINTED.fullmatch(" ".join(paired_cells(found, as_percent=as_percent))).groups()


@settings(max_examples=100, deadline=None, derandomize=True, database=None)
@given(
    st.dictionaries(
        st.sampled_from([-1, 0, 1]) | st.integers(-8, 8).map(lambda n: n / 8) | st.floats(-1, 1),
        st.integers(1, 12) | st.integers(1, 300),
        min_size=1,
        max_size=4,
    )
)
@example({1: 6, 0: 20_000})
@example({1: 29, -1: 15})
@example({1 / 8: 30, -1: 4})
@example({-1: 1})
def test_the_interval_leaves_out_0_exactly_when_p_is_below_the_level(counts):
    found = paired(value for value, count in counts.items() for _ in range(count))
    verdict = is_significant([*found.difference, found.p_value])
    assert is_significant(as_printed(found, True)) == verdict
    assert is_significant(as_printed(found, False)) == verdict


@pytest.mark.parametrize(("low", "p_value"), [(1e-7, 0.049999), (-1e-7, 0.050001), (0, 0.05)])
def test_rounding_moves_neither_across_its_line(low, p_value):
    found = Paired(Estimate(0.1, low, 0.2), 1, 0, p_value)
    assert is_significant(as_printed(found, True)) == (low > 0)


@pytest.mark.parametrize(
    ("repeats", "passes", "verdict"),
    [
        (1, [(0, 1)] * 6 + [(1, 1)] * 20, True),
        (1, [(0, 1)] * 5, False),
        (4, [(1, 2)] * 16 + [(4, 0)] * 4, False),
    ],
)
def test_the_report_prints_them_in_agreement(tmp_path, repeats, passes, verdict):
    record = a_record(messages=[], replies=[])
    record["steps"] = record["steps"][-1:]
    runs = [
        write_run(
            tmp_path / name,
            [
                record | {"seed": seed, "repeat": n, "passed": n < won, "score": int(n < won)}
                for seed, won in enumerate(column)
                for n in range(repeats)
            ],
        )
        for name, column in zip("ab", zip(*passes, strict=True), strict=True)
    ]
    for text in reported(*runs)[:2]:
        assert [is_significant(row) for row in PRINTED.findall(text)] == [verdict] * 2


@pytest.mark.parametrize(("wins", "losses"), [(6, 0), (9, 1), (3, 3), (20, 40)])
def test_without_repeats_it_is_mcnemars_test(wins, losses):
    z = max(abs(wins - losses) - 1, 0) / math.sqrt(wins + losses)
    found = paired([1] * wins + [-1] * losses + [0] * 50)
    assert found.p_value == pytest.approx(math.erfc(z / math.sqrt(2)), rel=1e-5)


def gaining(gain, repeats):
    def draw(rng):
        old = rng.betavariate(0.5, 0.5)
        new = old + 2 * gain * (1 - old)
        return sum((rng.random() < new) - (rng.random() < old) for _ in range(repeats)) / repeats

    return draw


def small_wins_and_large_losses(rng):
    return 1 / 8 if rng.random() < 8 / 9 else -1


@pytest.mark.parametrize(
    ("draw", "size", "truth", "least_rejected", "most_rejected"),
    [
        (gaining(0, 1), 40, 0, 0, 0.07),
        (gaining(0, 2), 40, 0, 0, 0.07),
        (small_wins_and_large_losses, 15, 0, 0, 0.07),
        (small_wins_and_large_losses, 100, 0, 0, 0.07),
        (gaining(0.4, 1), 40, 0.4, 0.9, 1),
    ],
)
def test_coverage_and_false_positives(draw, size, truth, least_rejected, most_rejected):
    rng, test = random.Random(1), cache(paired)
    found = [test(tuple(sorted(draw(rng) for _ in range(size)))) for _ in range(300)]
    assert fmean(each.difference.low <= truth <= each.difference.high for each in found) >= 0.93
    assert least_rejected <= fmean(each.p_value < 0.05 for each in found) <= most_rejected
