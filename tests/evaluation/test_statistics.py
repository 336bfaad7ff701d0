import itertools
import random
from statistics import fmean

import pytest

from linuxops_env.evaluation import statistics


def test_passes_and_failures_get_wilsons_interval():
    assert statistics.bounded_mean([1] * 8 + [0] * 2) == pytest.approx((0.8, 0.4902, 0.9433), 1e-3)
    assert statistics.bounded_mean([0] * 10) == pytest.approx((0, 0, 0.2775), 1e-3)


def test_a_few_equal_scores_give_no_certainty():
    _, low, high = statistics.bounded_mean([0.5] * 3)
    assert high - low > 0.5


def clustered(rng):
    chance = rng.betavariate(0.3, 0.7)
    return fmean(rng.random() < chance for _ in range(8))


@pytest.mark.parametrize("count", [5, 40])
@pytest.mark.parametrize(
    ("draw", "truth"),
    [(clustered, 0.3), (random.Random.random, 0.5), (lambda r: 0.9 * (r.random() < 0.9), 0.81)],
)
def test_the_interval_covers_the_truth(draw, truth, count):
    rng = random.Random(1)
    found = [statistics.bounded_mean([draw(rng) for _ in range(count)]) for _ in range(500)]
    assert fmean(low <= truth <= high for _, low, high in found) >= 0.91
    assert fmean(high - low for _, low, high in found) < 2 / count**0.5


@pytest.mark.parametrize(("k", "passes"), [*itertools.product((1, 2, 5), (0, 2, 5))])
def test_pass_at_k_is_the_mean_over_every_choice_of_k(k, passes):
    choices = list(itertools.combinations([True] * passes + [False] * (5 - passes), k))
    assert statistics.pass_at(k, 5, passes) == pytest.approx(fmean(map(any, choices)))
    assert statistics.pass_all(k, 5, passes) == pytest.approx(fmean(map(all, choices)))
