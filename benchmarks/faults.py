"""Plays every listed solution of the generated tasks over many seeds, and counts wrong verdicts.

    python benchmarks/faults.py [--seeds 200] [--first 0] [--processes 2] [--only-repairs]
        [PATTERN]

`linuxops-env check` also tests replay and forks, and takes about three times as long.
"""

import argparse
import gc
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from fnmatch import fnmatchcase
from functools import partial

from linuxops_env import LinuxOpsEnv
from linuxops_env.agents.episodes import play
from linuxops_env.tasks.base import Solution, scripted
from linuxops_env.tasks.faults.tasks import FAULT_TASKS

# The generic cheats know nothing of an instance, so they are played on fewer of them.
GENERIC_EVERY = 10


def one_seed(pattern: str, only_repairs: bool, seed: int) -> Counter[tuple[str, bool]]:
    counts: Counter[tuple[str, bool]] = Counter()
    for task in FAULT_TASKS:
        task_id, build = task.info.task_id, task.scenario(seed).solutions
        if build is None or not fnmatchcase(task_id, pattern) or (listed := build()).oracle is None:
            continue
        groups: dict[str, dict[str, Solution]] = {
            "oracle": {"": listed.oracle},
            "alternatives": {**listed.alternatives},
            "idling": {"": scripted()},
            "cheats": {**listed.cheats},
            "generic cheats": {**listed.generic_cheats} if seed % GENERIC_EVERY == 0 else {},
        }
        for group, solutions in [*groups.items()][: 2 if only_repairs else None]:
            for name, solution in solutions.items():
                with LinuxOpsEnv() as env:
                    steps = list(play(env, task_id, seed, solution))
                    grade = env.grade()
                right = grade.passed == (group in ("oracle", "alternatives"))
                right &= grade.score is not None and (group != "idling" or grade.score == 0)
                right &= not (grade.passed and grade.unsupported)
                right &= not any(step.observation.unsupported for step in steps)
                counts[group, right] += 1
                if not right:
                    reasons = [check.reason for check in grade.checks if not check.passed]
                    print(f"WRONG {task_id} seed {seed}, {group} {name}: {reasons}", flush=True)
    return counts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="*")
    parser.add_argument("--seeds", type=int, default=200)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--processes", type=int, default=2)
    parser.add_argument("--only-repairs", action="store_true", help="oracles and alternatives")
    args = parser.parse_args()
    total: Counter[tuple[str, bool]] = Counter()
    seeds = range(args.first, args.first + args.seeds)
    with ProcessPoolExecutor(
        args.processes, initializer=gc.set_threshold, initargs=(50_000,)
    ) as pool:
        for seed, counts in zip(
            seeds, pool.map(partial(one_seed, args.pattern, args.only_repairs), seeds), strict=True
        ):
            total += counts
            groups = dict.fromkeys(group for group, _ in total)
            tally = (f"{g} {total[g, True]}/{total[g, True] + total[g, False]}" for g in groups)
            print(f"right verdicts up to seed {seed}: {', '.join(tally)}", flush=True)
    return int(any(not right for _, right in total))


if __name__ == "__main__":
    raise SystemExit(main())
