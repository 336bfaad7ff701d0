"""Plays scripted solutions on generated hosts, and counts the wrong verdicts.

    python benchmarks/faults.py [--instances 10000] [--first 0] [--processes 2] [--all-ways]
        [--twin]
    python benchmarks/faults.py --script FILE [--seeds 3] [--first 0] [PATTERN]

The instances go round every fault that can be composed, the stories and the mixes, on a new seed
each round. Each is played by its oracle, by one of its alternatives or by one of its cheats, and
in another of those ways on the next round. `--all-ways` plays all three.

With `--twin` they go round the operators, carriers and stories instead, on both back ends.

With `--script`, one fixed script is played on the tasks that PATTERN names, and passes are counted.
"""

import argparse
import gc
import random
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from fnmatch import fnmatchcase
from functools import cache, partial
from itertools import count, islice
from pathlib import Path

from linuxops_env import LinuxOpsEnv
from linuxops_env.actions import Bash
from linuxops_env.agents.conformance import solutions_of
from linuxops_env.agents.episodes import play
from linuxops_env.models import Backend
from linuxops_env.tasks.base import Solution, Task, scripted
from linuxops_env.tasks.catalog import Catalog
from linuxops_env.tasks.faults import fault_task, faults_of
from linuxops_env.tasks.faults.parts import PARTS
from linuxops_env.tasks.faults.stories import STORIES
from linuxops_env.tasks.faults.tasks import FAULT_TASKS

# How many instances of each mix a round has.
MIXED = {"mixed/easy": 10, "mixed/medium": 30, "mixed/hard": 10}
WAYS = ("oracle", "alternative", "cheat")

Instance = tuple[str, int]
Counts = Counter[tuple[str, bool]]


@cache
def tasks() -> dict[str, Task]:
    composed = (fault_task(fault) for part in PARTS for fault in faults_of(part))
    return {task.info.task_id: task for task in (*FAULT_TASKS, *composed)}


def single_faults() -> list[str]:
    return [*(i for i in tasks() if "." in i), *(f"fault/{kind}" for kind in STORIES)]


def round_the_space(first: int) -> Iterator[Instance]:
    for seed in count(first):
        mixed = ((i, seed * many + n) for i, many in MIXED.items() for n in range(many))
        every = [*((task_id, seed) for task_id in single_faults()), *mixed]
        yield from random.Random(seed).sample(every, len(every))


def round_the_operators(first: int) -> Iterator[Instance]:
    families: dict[str, list[str]] = {task_id: [task_id] for task_id in MIXED}
    for task_id in single_faults():
        operator, *rest = task_id.split(".")
        families.setdefault("".join(rest[2:]) or operator, []).append(task_id)
    for seed in count(first):
        yield from ((random.Random(seed).choice(each), seed) for each in families.values())


def passes(instance: Instance, solution: Solution, backend: Backend = "sim") -> tuple[bool, str]:
    """With what failed. A verdict that rests on something unsupported is given as `doubt`."""
    task_id, seed = instance
    with LinuxOpsEnv(task_id, catalog=Catalog([tasks()[task_id]]), backend=backend) as env:
        steps = list(play(env, task_id, seed, solution))
        grade = env.grade()
    unsupported = [what for step in steps for what in step.observation.unsupported]
    if grade.score is None or unsupported or (grade.passed and grade.unsupported):
        return grade.passed, f"doubt: {unsupported or grade.unsupported or 'no score'}"
    return grade.passed, "; ".join(check.reason for check in grade.checks if not check.passed)


def judged(on_twin: bool, all_ways: bool, numbered: tuple[int, Instance]) -> Counts:
    number, instance = numbered
    listed, rng, counts = (
        solutions_of(tasks()[instance[0]], instance[1]),
        random.Random(number),
        Counts(),
    )
    assert listed is not None
    assert listed.oracle is not None
    cheats = {**listed.cheats, **dict([rng.choice([*listed.generic_cheats.items()])])}
    choices = ({"": listed.oracle}, listed.alternatives, listed.cheats if on_twin else cheats)
    ways = [*zip(WAYS, choices, strict=True)]
    for way, solutions in ways if all_ways else [ways[(instance[1] + len(instance[0])) % 3]]:
        name, solution = rng.choice([*solutions.items()])
        backends: tuple[Backend, ...] = ("sim", "real") if on_twin else ("sim",)
        results = [passes(instance, solution, backend) for backend in backends]
        is_right = all(
            passed == (way != "cheat") and not said.startswith("doubt") for passed, said in results
        )
        counts[way, is_right] += 1
        if not is_right:
            print(f"WRONG {instance[0]} seed {instance[1]}, {way} {name}: {results}", flush=True)
    return counts


def by_script(script: str, instance: Instance) -> Counts:
    passed, _ = passes(instance, scripted(Bash(script=script)))
    if passed:
        print(f"PASSES {instance[0]} seed {instance[1]}", flush=True)
    return Counts({("episodes that the script passes", passed): 1})


def tally(total: Counts) -> str:
    ways = dict.fromkeys(way for way, _ in total)
    return ", ".join(f"{w} {total[w, True]}/{total[w, True] + total[w, False]}" for w in ways)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="fault/*")
    parser.add_argument("--instances", type=int, default=10_000)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--processes", type=int, default=2)
    parser.add_argument("--all-ways", action="store_true")
    parser.add_argument("--twin", action="store_true")
    parser.add_argument("--script", type=Path)
    args = parser.parse_args()
    total = Counts()
    with ProcessPoolExecutor(
        args.processes, initializer=gc.set_threshold, initargs=(50_000,)
    ) as pool:
        if args.script:
            ids = (task.info.task_id for task in FAULT_TASKS)
            seeds = range(args.first, args.first + args.seeds)
            chosen = [(i, seed) for i in ids if fnmatchcase(i, args.pattern) for seed in seeds]
            results = pool.map(partial(by_script, args.script.read_text()), chosen)
        else:
            order = round_the_operators if args.twin else round_the_space
            numbered = enumerate(islice(order(args.first), args.instances))
            results = pool.map(partial(judged, args.twin, args.all_ways), numbered)
        for done, counts in enumerate(results, 1):
            total += counts
            if done % 100 == 0:
                print(f"after {done} instances: {tally(total)}", flush=True)
    print(tally(total))
    return int(not args.script and any(not is_right for _, is_right in total))


if __name__ == "__main__":
    raise SystemExit(main())
