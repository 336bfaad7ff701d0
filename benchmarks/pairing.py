"""Simulates the paired comparison, to see how often it is wrong. Prints Markdown."""

import argparse
import random
from collections.abc import Callable
from functools import cache
from statistics import fmean

from linuxops_env.evaluation.pairing import LEVEL, paired

Draw = Callable[[random.Random], float]


def rates(first: Draw, second: Callable[[float], float], repeats: int) -> Draw:
    """An instance has a chance of being passed in the first run, and from it one in the second."""

    def draw(rng: random.Random) -> float:
        old = first(rng)
        new = second(old)
        return sum((rng.random() < new) - (rng.random() < old) for _ in range(repeats)) / repeats

    return draw


def uneven(rng: random.Random) -> float:
    return rng.betavariate(0.5, 0.5)


# Each with its true mean difference.
CASES: dict[str, tuple[Draw, float]] = {
    "Equal agents, no repeats": (rates(uneven, lambda old: old, 1), 0),
    "Equal agents, 4 repeats": (rates(uneven, lambda old: old, 4), 0),
    "Equal means, each strong where the other is weak": (rates(uneven, lambda old: 1 - old, 4), 0),
    "Equal means, 8 wins of 1/8 to each loss of 1": (
        lambda rng: 1 / 8 if rng.random() < 8 / 9 else -1,
        0,
    ),
    "A gain of 0.1, no repeats": (rates(uneven, lambda old: 0.2 + 0.8 * old, 1), 0.1),
    "A gain of 0.1, 4 repeats": (rates(uneven, lambda old: 0.2 + 0.8 * old, 4), 0.1),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=4000)
    parser.add_argument("--instances", type=int, nargs="+", default=[5, 20, 100, 500])
    args = parser.parse_args()
    test = cache(paired)
    print("| Case | Instances | Interval holds the truth | p < 0.05 |\n|---|---|---|---|")
    for name, (draw, truth) in CASES.items():
        for size in args.instances:
            rng = random.Random(f"{name} {size}")
            samples = (sorted(draw(rng) for _ in range(size)) for _ in range(args.trials))
            found = [test(tuple(sample)) for sample in samples]
            covered = fmean(each.difference.low <= truth <= each.difference.high for each in found)
            rejected = fmean(each.p_value < LEVEL for each in found)
            print(f"| {name} | {size} | {covered:.1%} | {rejected:.1%} |", flush=True)


if __name__ == "__main__":
    main()
