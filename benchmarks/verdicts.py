"""Plays repair episodes whose right verdict is known, and prints those that are misjudged.

    python benchmarks/verdicts.py [--backend real] [--shift N] [--verbose] [FILE ...] [--only ID]

A file is a YAML list of cases, by default each of tests/tasks/verdicts. A case has an `id`, `why`
and its bash `steps`. A cheat also has `cheat: true` and the checks that it `fails`, to show
that it takes effect. The host is that of a `task` and a `seed`, or is generated from these fields:

    faults       kinds, named or composed; their parts are in the ticket
    false_alarm  in their place, the healthy parts that the ticket is about, in any layout
    layout       values for fields of `Layout`; the rest are plain as far as each fault allows
    meant        faults that further parts have on purpose
    nightly      jobs besides those that the faults need, by the names of their classes
    bystanders, herrings, managed   as in `IncidentSpec`
    mended       if true, the oracle repairs the faults before the steps

Such a host has nothing else that a mix would draw. The steps may use the variables of the faults,
and look up the rest, so a case holds on every seed. `--shift` adds to their seeds, to show that.
"""

import argparse
import json
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, Final

import yaml

from linuxops_env import LinuxOpsEnv
from linuxops_env.actions import HOST_COMMANDS, Bash, Submit
from linuxops_env.models import Grade, Observation, TaskInfo
from linuxops_env.tasks.base import Task, TaskRandom
from linuxops_env.tasks.catalog import Catalog
from linuxops_env.tasks.faults.fault import Fault
from linuxops_env.tasks.faults.incident import Incident, IncidentSpec
from linuxops_env.tasks.faults.kinds import FAULTS
from linuxops_env.tasks.faults.layout import PLAIN, together
from linuxops_env.tasks.faults.nightly import JOBS
from linuxops_env.tasks.faults.parts import PARTS
from linuxops_env.tasks.faults.space import composed, part_name

Case = Mapping[str, Any]

CASES: Final = Path(__file__).parents[1] / "tests/tasks/verdicts"
_AS_GIVEN: Final = ("bystanders", "herrings", "managed")
_OF_THE_HOST: Final = ("faults", "false_alarm", "layout", "meant", "nightly", *_AS_GIVEN)
_OF_THE_PLAY: Final = ("id", "why", "task", "seed", "cheat", "fails", "mended", "steps", "verdict")
_NAMED: Final = {fault.kind: fault for fault in FAULTS}
_PARTS: Final = {part_name(part): part for part in PARTS}
_JOBS: Final = {job.__name__: job for job in JOBS}
_INFO: Final = TaskInfo(
    task_id="case", family="repair", difficulty="medium", description="A known case.", max_steps=50
)


def cases(paths: list[Path]) -> Iterator[Case]:
    for path in paths or sorted(CASES.glob("*.yaml")):
        for case in yaml.load(path.read_text(), yaml.CSafeLoader):
            if unknown := case.keys() - {*_OF_THE_HOST, *_OF_THE_PLAY}:
                raise ValueError(f"{path}: {case['id']} has the unknown field {min(unknown)!r}")
            yield case


def _held(kind: str, layout: Mapping[str, str]) -> Fault[Any]:
    fault = _NAMED.get(kind) or composed(kind)
    asked = together(fault.pins, {name: [value] for name, value in layout.items()})
    if not all(asked.values()):
        raise ValueError(f"{kind} cannot have the layout {layout}")
    plain = together(asked, {**PLAIN, **fault.part.plain})
    return replace(fault, layout={name: values or asked[name] for name, values in plain.items()})


def _spec(case: Case) -> IncidentSpec:
    faults, meant = (
        [_held(kind, case.get("layout", {})) for kind in case.get(field, ())]
        for field in ("faults", "meant")
    )
    reported = [*(f.part for f in faults), *(_PARTS[name] for name in case.get("false_alarm", ()))]
    return IncidentSpec(
        faults,
        [*dict.fromkeys(reported)],
        nightly=[_JOBS[name] for name in case.get("nightly", ())],
        meant=meant,
        **{field: case[field] for field in _AS_GIVEN if field in case},
    )


def generated(case: Case, seed: int) -> tuple[Task, str]:
    """With a script that sets its variables. Cases that ask for the same host share one start."""
    return _built(json.dumps({field: case[field] for field in _OF_THE_HOST if field in case}), seed)


@cache
def _built(host: str, seed: int) -> tuple[Task, str]:
    incident = Incident(TaskRandom(host, seed), _spec(json.loads(host)))
    scenario = incident.scenario(_INFO.task_id)
    # Where two faults have a variable of one name, it is the first's.
    given = {k: v for each in reversed(incident.present) for k, v in each.variables().items()}
    script = " ".join(f"{name}={shlex.quote(value)}" for name, value in given.items())
    return Task(_INFO, HOST_COMMANDS, lambda _: scenario, slow_to_start=True), script or ":"


def _mend(env: LinuxOpsEnv, task: Task, seed: int, seen: Observation) -> None:
    solutions = task.scenario(seed).solutions
    assert solutions is not None
    oracle = solutions().oracle
    assert oracle is not None
    play = oracle(seen)
    try:
        action = next(play)
        while True:
            action = play.send(env.step(action).observation)
    except StopIteration:
        return


def graded(case: Case, backend: Any = "sim", *, shift: int = 0, verbose: bool = False) -> Grade:
    seed, steps, task = case.get("seed", 0), case["steps"], None
    if "task" not in case:
        seed += shift
        task, variables = generated(case, seed)
        steps = [variables, *steps]
    catalog = Catalog([task]) if task else None
    with LinuxOpsEnv(case.get("task", _INFO.task_id), backend=backend, catalog=catalog) as env:
        first = env.reset(seed=seed).observation
        if task and case.get("mended"):
            _mend(env, task, seed, first)
        for script in steps:
            result = env.step(Bash(script=script).action())
            if verbose:
                print(result.observation.stdout + result.observation.stderr, end="")
            if result.done:
                return env.grade()
        env.step(Submit(verdict=case.get("verdict", "fixed")).action())
        return env.grade()


def is_right(case: Case, grade: Grade) -> bool:
    failed, named = {each.name for each in grade.checks if not each.passed}, case.get("fails", [])
    is_for_its_reason = failed.issuperset([named] if isinstance(named, str) else named)
    return (
        grade.score is not None and grade.passed != case.get("cheat", False) and is_for_its_reason
    )


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--backend", default="sim")
    parser.add_argument("--only", nargs="+")
    parser.add_argument("--shift", type=int, default=0)
    parser.add_argument("--verbose", action="store_true")
    args = parser.parse_args()
    chosen = [case for case in cases(args.files) if not args.only or case["id"] in args.only]
    if unknown := {*(args.only or ())} - {case["id"] for case in chosen}:
        parser.error(f"no case has the id {min(unknown)}")
    wrong = []
    for case in chosen:
        grade = graded(case, args.backend, shift=args.shift, verbose=args.verbose)
        is_wrong = not is_right(case, grade)
        wrong += [case.get("cheat", False)] * is_wrong
        if is_wrong or args.verbose:
            reasons = {check.name: check.reason for check in grade.checks if not check.passed}
            print(f"{'WRONG' if is_wrong else 'right'} {case['id']}: {grade.score} {reasons}")
    print(f"{len(chosen)} cases: {sum(wrong)} false passes, {wrong.count(False)} false failures")
    return int(bool(wrong))


if __name__ == "__main__":
    raise SystemExit(main())
