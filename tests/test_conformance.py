"""A task is tested by existing. `linuxops-env check` runs the same suite over more seeds."""

from dataclasses import replace

import pytest

from linuxops_env.agents.conformance import check, solutions_of
from linuxops_env.tasks.catalog import built_in
from linuxops_env.tasks.faults.kinds import FAULTS
from linuxops_env.tasks.faults.tasks import FAULT_TASKS

TASKS = [task for task in built_in() if task.info.family != "scratch"]
every_task = pytest.mark.parametrize("task", TASKS, ids=lambda task: task.info.task_id)
# Each takes seconds, so `make test` plays a sample of them and leaves the rest to `.ci/run`.
SLOW = ["mixed/medium", "mixed/hard", "mixed/unseen"]
SLOW += [f"fault/{fault.kind}" for n, fault in enumerate(FAULTS) if n % 14]


def with_one_generic_cheat(task):
    """They are slow, and the same for every task, so the tasks take turns at them."""

    def build(rng):
        scenario = task.build(rng)
        listed = scenario.solutions()
        generic = [*listed.generic_cheats.items()]
        chosen = dict([generic[TASKS.index(task) % len(generic)]])
        return replace(scenario, solutions=lambda: replace(listed, generic_cheats=chosen))

    return replace(task, build=build) if task in FAULT_TASKS else task


@pytest.mark.parametrize(
    "task",
    [pytest.param(t, marks=[pytest.mark.slow] * (t.info.task_id in SLOW)) for t in TASKS],
    ids=lambda task: task.info.task_id,
)
def test_it_conforms(task):
    for seed in [0] if task.slow_to_start else [0, 1]:
        assert check(with_one_generic_cheat(task), seed) == []


@every_task
def test_it_lists_an_oracle_and_cheats(task):
    solutions = solutions_of(task, 0)
    assert solutions.oracle is not None
    assert solutions.cheats
