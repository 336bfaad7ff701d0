"""Rules that name a range of numbers, such as ports or uids."""

import random
from collections.abc import Collection, Sequence, Set


def range_around(rng: random.Random, number: int, taken: Collection[int]) -> range:
    """It holds `number`, and no other that is taken."""
    first = max([number - rng.randint(8, 60), *(n + 1 for n in taken if n < number)])
    last = min([number + rng.randint(8, 60), *(n - 1 for n in taken if n > number)])
    return range(first, last + 1)


def spot_checks(rng: random.Random, numbers: range, spared: int) -> list[int]:
    """Both ends, and one from between."""
    return sorted({numbers[0], rng.choice(numbers), numbers[-1]} - {spared})


def without(rules: str, numbers: range, spared: int) -> str:
    """A script that splits the rule for a range, so as to leave out one number."""
    halves = range(numbers.start, spared), range(spared + 1, numbers.stop)
    lines = "".join(f"{half[0]} {half[-1]}\\n" for half in halves if half)
    return f"sed -i 's/^{numbers[0]} {numbers[-1]}$/{lines}/' {rules}"


def is_within(rule: Sequence[str], listed: Set[int]) -> bool:
    """Whether a rule's first and last number span only what was listed already."""
    numbers = [int(word) for word in rule[:2] if word.isdecimal() and len(word) < 10]
    return len(numbers) < 2 or all(each in listed for each in range(numbers[0], numbers[1] + 1))
