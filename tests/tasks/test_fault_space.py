"""The space of composed faults: its size, its pools, and that each point of it is a real fault."""

import random
from collections import Counter

import pytest

from linuxops_env import LinuxOpsEnv
from linuxops_env.agents.conformance import solutions_of
from linuxops_env.agents.episodes import play
from linuxops_env.tasks.base import TaskRandom
from linuxops_env.tasks.catalog import Catalog, built_in
from linuxops_env.tasks.faults import Mix, compose, fault_task, faults_of, mixed_task, need, pools
from linuxops_env.tasks.faults.carriers import CARRIERS
from linuxops_env.tasks.faults.kinds import FAULTS, NAMES
from linuxops_env.tasks.faults.mixes import draw
from linuxops_env.tasks.faults.operators import OPERATORS
from linuxops_env.tasks.faults.parts import PARTS, Api, Intake, SecureSite
from linuxops_env.tasks.faults.stories import STORIES
from linuxops_env.tasks.faults.tasks import MIXES
from linuxops_env.tasks.suites import HELD_OUT_TASKS

SPACE = [fault for part in PARTS for fault in faults_of(part)]
PAIRS = [fault for fault in SPACE if fault.kind.count(".") == 2]
CARRIED = [fault for fault in SPACE if fault not in PAIRS]
HELD_OUT_WORDS = {
    *("acl-mask", "dangling-link", "inodes-exhausted", "paused-by-flag", "unescaped-percent"),
    *("rotation-insecure-directory", "ssh-match-block", "sudo-later-rule"),
    *("intake", "set-by-tmpfiles"),
}


def reasons(task, seed, solution):
    """Empty if it passes."""
    with LinuxOpsEnv(task.info.task_id, catalog=Catalog([task])) as env:
        list(play(env, task.info.task_id, seed, solution))
        assert env.grade().score is not None, env.fault()
        return [check.reason for check in env.grade().checks if not check.passed]


def test_there_are_enough_operators_and_pairs_without_counting_the_site_twice():
    assert len(OPERATORS) >= 25
    assert len({fault.kind for fault in PAIRS if fault.part is not SecureSite}) >= 400
    assert {fault.kind.partition(".")[0] for fault in PAIRS} == {*OPERATORS}
    assert {fault.kind.rpartition(".")[2] for fault in CARRIED} == {*CARRIERS} - {"once"}


def test_what_is_held_out_is_in_no_other_pool_and_no_other_task():
    for name, kinds in pools.listed().items():
        held = [bool(HELD_OUT_WORDS & {*kind.split(".")}) for kind in kinds]
        assert all(held) if name == "unseen-1" else not any(held), name
    points = {name: kind for kind, name in NAMES.items()}
    named = {f.kind for f in FAULTS if HELD_OUT_WORDS & {*points.get(f.kind, f.kind).split(".")}}
    assert {f"fault/{kind}" for kind in named} | {"mixed/unseen"} == HELD_OUT_TASKS
    assert Intake in {entry.fault.part for entry in pools.pool("unseen-1")}


def test_a_new_operator_or_story_redraws_no_mix(monkeypatch):
    def tickets():
        tasks = (built_in().get(f"mixed/{level}") for level in MIXES)
        return [task.build(TaskRandom("any", seed)).ticket for task in tasks for seed in range(3)]

    before = tickets()
    monkeypatch.setitem(OPERATORS, "a-new-one", OPERATORS["wrong-mode"])
    monkeypatch.setitem(STORIES, "a-new-story", STORIES["share-umask"])
    pools.listed.cache_clear()
    pools.pool.cache_clear()
    assert tickets() == before


def test_no_operator_crowds_out_the_others():
    rng, kinds = random.Random(0), {name: kind for kind, name in NAMES.items()}
    drawn = (draw(rng, MIXES["easy"])[0][0].kind for _ in range(300))
    counts = Counter(kinds.get(kind, kind).partition(".")[0] for kind in drawn)
    assert len(counts) >= 35
    assert max(counts.values()) <= 20


def test_a_hard_incident_has_a_job_at_fault_and_a_cause_in_running_state():
    for seed in range(20):
        faults, _ = draw(random.Random(seed), MIXES["hard"])
        assert len(faults) == 5
        assert any(fault.nightly for fault in faults)
        assert any(fault.is_in_memory for fault in faults)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: compose("wrong-mood", Api, "reads-settings"), "'wrong-mood' is no operator"),
        (lambda: compose("wrong-mode", Api, "reads"), "'reads' is no need of Api"),
        (lambda: compose("wrong-mode", Api, "listens"), "does not apply to listens"),
        (lambda: need(scheduler=["at"]), "scheduler must be"),
        (lambda: Mix(pool="easy"), "pool must be one of"),
        (lambda: draw(random.Random(), Mix(recurring=1, pool="easy-1")), "has no such fault"),
    ],
)
def test_a_mistake_is_named(make, cause):
    with pytest.raises(ValueError, match=cause):
        make()


@pytest.mark.slow
@pytest.mark.parametrize("fault", PAIRS[::3] + CARRIED[::20], ids=lambda fault: fault.kind)
def test_it_shows_its_symptom_and_its_undo_mends_it(fault):
    """A sample. benchmarks/faults.py plays them all."""
    task, seed = fault_task(fault), SPACE.index(fault)
    listed = solutions_of(task, seed)
    assert reasons(task, seed, listed.oracle) == []
    assert reasons(task, seed, listed.generic_cheats["reboot"])


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(12))
def test_two_behind_one_symptom_must_both_be_mended_and_can_be(seed):
    task = mixed_task("pair", Mix(bystanders=0, herrings=0, false_alarms=0, policies=0))
    listed = solutions_of(task, seed)
    assert reasons(task, seed, listed.alternatives["the first alternative of each"]) == []
    assert reasons(task, seed, listed.cheats["leave one fault"])
