"""Any two faults that a mixed task may put behind one symptom can be mended together."""

import itertools

import pytest

from linuxops_env import LinuxOpsEnv, load_catalog
from linuxops_env.actions import HOST_COMMANDS
from linuxops_env.agents.episodes import play
from linuxops_env.models import TaskInfo
from linuxops_env.tasks.base import Task
from linuxops_env.tasks.faults.incident import IncidentSpec, build
from linuxops_env.tasks.faults.kinds import FAULTS, HELD_OUT
from linuxops_env.tasks.faults.tasks import fits

POOL = [fault for fault in FAULTS if fault.kind not in HELD_OUT]
PAIRS = [(a, b) for a, b in itertools.permutations(POOL, 2) if a.part is b.part and fits(b, [a], 2)]
INFO = TaskInfo(task_id="pair", family="repair", difficulty="hard", description="", max_steps=50)


@pytest.mark.slow
@pytest.mark.parametrize("pair", PAIRS, ids=lambda pair: " then ".join(f.kind for f in pair))
def test_both_must_be_mended_and_can_be(pair):
    spec = IncidentSpec(pair, [pair[0].part], bystanders=0, herrings=0)
    task = Task(INFO, HOST_COMMANDS, lambda rng: build(rng, spec, POOL, "pair"), slow_to_start=True)
    seed = PAIRS.index(pair)
    listed = task.scenario(seed).solutions()
    with LinuxOpsEnv(catalog=load_catalog(tasks=[task])) as env:
        for name, solution in {
            "oracle": listed.oracle,
            **listed.alternatives,
            **listed.cheats,
        }.items():
            list(play(env, "pair", seed, solution))
            reasons = [check.reason for check in env.grade().checks if not check.passed]
            assert env.grade().passed == (name not in listed.cheats), (name, reasons)
