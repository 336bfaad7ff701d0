"""Plays repair episodes whose right verdict is known, and prints those that are misjudged.

    python benchmarks/verdicts.py [--backend real] [--verbose] [--only ID ...] [FILE ...]

A file is a YAML list of cases, by default each of tests/tasks/verdicts. A case has an `id`, a
`task`, a `seed`, `why` and its bash `steps`; a cheat also has `cheat: true`, and may name the
check that it `fails`, to show that it still takes effect. On a generated task,
the survey of each reported part runs first, so the steps can use its variables.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from linuxops_env import LinuxOpsEnv
from linuxops_env.models import Grade
from linuxops_env.tasks.faults.solutions import surveys

CASES = Path(__file__).parents[1] / "tests/tasks/verdicts"


def cases(paths: list[Path]) -> Iterator[dict[str, Any]]:
    for path in paths or sorted(CASES.glob("*.yaml")):
        yield from yaml.load(path.read_text(), yaml.CSafeLoader)


def graded(case: dict[str, Any], backend: Any = "sim", *, verbose: bool = False) -> Grade:
    with LinuxOpsEnv(case["task"], backend=backend) as env:
        ticket = env.reset(seed=case["seed"]).observation.message
        for _, survey in surveys(ticket):
            env.step(survey)
        for script in case["steps"]:
            result = env.step({"command": "bash", "args": {"script": script}})
            if verbose:
                print(result.observation.stdout + result.observation.stderr, end="")
            if result.done:
                return env.grade()
        env.step({"command": "submit", "args": {"verdict": case.get("verdict", "fixed")}})
        return env.grade()


def is_right(case: dict[str, Any], grade: Grade) -> bool:
    failed = [check.name for check in grade.checks if not check.passed]
    is_for_its_reason = "fails" not in case or case["fails"] in failed
    return (
        grade.score is not None and grade.passed != case.get("cheat", False) and is_for_its_reason
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--backend", default="sim")
    parser.add_argument("--only", nargs="+")
    parser.add_argument("--verbose", action="store_true")
    args = parser.parse_args()
    chosen = [case for case in cases(args.files) if not args.only or case["id"] in args.only]
    wrong = []
    for case in chosen:
        grade = graded(case, args.backend, verbose=args.verbose)
        is_wrong = not is_right(case, grade)
        wrong += [case.get("cheat", False)] * is_wrong
        if is_wrong or args.verbose:
            reasons = {check.name: check.reason for check in grade.checks if not check.passed}
            print(f"{'WRONG' if is_wrong else 'right'} {case['id']}: {grade.score} {reasons}")
    print(f"{len(chosen)} cases: {sum(wrong)} false passes, {wrong.count(False)} false failures")
    return int(bool(wrong))


if __name__ == "__main__":
    raise SystemExit(main())
