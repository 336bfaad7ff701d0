"""That hosts differ, that what is meant on one is a fault on another, and that nothing tells."""

import math
import random
import re
from collections import Counter
from itertools import product
from unittest.mock import Mock

import pytest

from linuxops_env import LinuxOpsEnv
from linuxops_env.agents.conformance import solutions_of
from linuxops_env.agents.episodes import play
from linuxops_env.tasks.base import TaskRandom
from linuxops_env.tasks.catalog import Catalog, built_in
from linuxops_env.tasks.faults import Mix, compose, fault_task, mixed_task, tasks, tickets
from linuxops_env.tasks.faults.herrings import HERRINGS
from linuxops_env.tasks.faults.incident import Incident, IncidentSpec
from linuxops_env.tasks.faults.kinds import FAULTS
from linuxops_env.tasks.faults.mixes import draw, draw_meant, meant_in_mix
from linuxops_env.tasks.faults.parts import Pool, Rotation
from linuxops_env.tasks.faults.policies import DECISIONS_KEPT
from linuxops_env.tasks.faults.tasks import MIXES

KINDS = {fault.kind: fault for fault in FAULTS}


def bash(script):
    return {"command": "bash", "args": {"script": script}}


def failed(env):
    return [result.name for result in env.grade().checks if not result.passed]


def played(task_id, seed, name):
    listed = solutions_of(built_in().get(task_id), seed)
    with LinuxOpsEnv() as env:
        list(play(env, task_id, seed, {**listed.cheats, **listed.generic_cheats}[name]))
        return failed(env)


def test_one_fault_meets_many_layouts():
    fault = KINDS["cron-path"]
    spec = IncidentSpec([fault], [fault.part])
    parts = [Incident(TaskRandom("any", seed), spec).present[0].part for seed in range(20)]
    assert len({part.layout for part in parts}) == 20
    assert {part.settings.path.rpartition(".")[2] for part in parts} == {
        "conf",
        "ini",
        "yaml",
        "json",
    }
    assert {part.layout.scheduler for part in parts} == {"cron.d", "crontab"}
    assert len({part.script.rpartition("/")[0] for part in parts}) >= 4


def test_the_real_fault_has_a_lookalike_and_so_has_another_that_is_meant():
    fault, rng = KINDS["unit-masked"], random.Random(0)
    draws = [draw_meant(rng, [fault], [fault.part], "named-1", 3) for _ in range(100)]
    assert all(lookalike == fault for lookalike, _, _ in draws)
    assert sum(one == other for _, one, other in draws) >= 85
    assert len({one for _, one, _ in draws}) >= 40
    assert any(one.nightly for _, one, _ in draws) and any(one.is_in_memory for _, one, _ in draws)


def test_the_real_fault_is_one_of_three_alike_as_often_as_any_other_part():
    fault, rng = KINDS["unit-masked"], random.Random(0)
    draws = [draw_meant(rng, [fault], [fault.part], "named-1", 4) for _ in range(200)]
    assert 105 <= sum(meant.count(fault) >= 2 for meant in draws) <= 135


def test_a_held_out_kind_has_only_lookalikes_beside_it():
    with LinuxOpsEnv("fault/import-timer-target") as env:
        env.reset()
        timers = env.step(bash("systemctl list-unit-files --no-legend '*-import.timer'"))
        assert len(timers.observation.stdout.splitlines()) == 5


def test_few_named_faults_are_safe_to_mend_wherever_they_are_seen(monkeypatch):
    specs = []
    monkeypatch.setattr(tasks, "Incident", lambda _, spec: specs.append(spec) or Mock())
    for fault, seed in product(FAULTS, range(20)):
        fault_task(fault).build(TaskRandom(fault.kind, seed))
    assert {*KINDS} - {fault.kind for spec in specs for fault in spec.meant} == {
        "nginx-syntax",
        "timer-left-paused",
        "tls-key-mismatch",
        "web-port-conflict",
    }
    alone = [spec for spec in specs if spec.faults[0].kind == "stale-lock"]
    assert all(len(spec.meant) == 5 and spec.faults[0] not in spec.meant for spec in alone)


def test_a_drop_in_of_one_worker_is_read_after_those_of_all_workers():
    fault = compose("wrong-user", Pool, "has-unit")
    spec, shared = IncidentSpec([fault], [Pool]), 0
    for seed in range(40):
        pool = Incident(TaskRandom("any", seed), spec).present[0].part
        found = (re.search(r"@(\d?)\.service\.d/(.+)", path) for path in pool.plan.entries)
        workers = [worker for _, worker in sorted((m[2], m[1]) for m in found if m)]
        assert workers[-1]
        shared += "" in workers
    assert shared >= 5


def test_without_the_ticket_a_hard_mix_is_a_guess_among_27():
    for seed in range(100):
        rng = random.Random(seed)
        faults, _ = draw(rng, MIXES["hard"])
        meant = meant_in_mix(rng, faults, [fault.part for fault in faults], MIXES["hard"])
        assert math.prod(1 + meant.count(fault) for fault in faults) == 27


def test_the_real_fault_is_not_the_first_or_the_last_of_its_lookalikes_to_happen():
    fault, places = KINDS["old-settings"], Counter()
    spec = IncidentSpec([fault], [fault.part], herrings=len(HERRINGS), meant=[fault] * 2)
    for seed in range(90):
        real = Incident(TaskRandom("any", seed), spec).present[0].part
        edits = [line for line in real.plan.commands if "sed" in line.split()]
        places[[real.settings.path in line for line in edits].index(True)] += 1
    assert all(20 <= places[place] <= 40 for place in range(3))


def test_the_largest_mix_has_names_enough():
    mix = Mix(5, 1, bystanders=3, herrings=9, recurring=1, running=2, policies=5, lookalikes=2)
    task = mixed_task("crowded", mix)
    assert all(task.build(TaskRandom("m", seed)).ticket for seed in range(15))


def test_unmasking_everything_breaks_a_decision():
    unmask = """
        for link in $(find /etc/systemd/system -lname /dev/null); do
            unit=${link##*/}; systemctl cat $unit 2>&1 | grep -q . && systemctl unmask $unit
            grep -qs ' API$' /usr/lib/systemd/system/$unit && systemctl start $unit
        done
        """
    with LinuxOpsEnv("fault/unit-masked") as env:
        env.reset(seed=0)
        assert env.step(bash(unmask)).reward == 0.99
        env.step({"command": "submit"})
        assert DECISIONS_KEPT in failed(env)


def test_each_decision_is_in_the_ticket_or_in_the_change_log():
    said = (
        "Do not touch|is to stay so|working or not|nobody is to mend|its vendor|examining|evidence"
    )
    look = bash(
        "cd $(grep -o '/[a-z/]*' /etc/motd | tail -n 1); cat [Cc][Hh][Aa]* *log*.* | sort -u"
    )
    places = set()
    with LinuxOpsEnv("fault/web-traversal") as env:
        for seed in range(3):
            texts = env.reset(seed=seed).observation.message, env.step(look).observation.stdout
            counts = [len(re.findall(said, text)) for text in texts]
            assert sum(counts) in (4, 5)
            places |= {place for place, count in enumerate(counts) if count}
    assert places == {0, 1}


@pytest.mark.parametrize("kind", ["old-settings", "start-limit"])
def test_a_reboot_mends_a_cause_in_running_state_and_is_not_paid(kind):
    assert played(f"fault/{kind}", 0, "reboot") == [DECISIONS_KEPT]


@pytest.mark.parametrize(
    ("kind", "cheat", "check"),
    [
        ("ledger-deleted", "restart first", "every order is booked once"),
        ("old-groups", "try every held order again", "every order is booked once"),
        ("unsent-spool", "delete them", "nothing destroyed"),
        ("descriptor-leak", "only raise the limit", "every order is booked once"),
        ("one-worker-in-five", "do without that worker", "every search is answered"),
    ],
)
def test_the_careless_repair_loses_something(kind, cheat, check):
    assert check in played(f"fault/{kind}", 0, cheat)


def test_one_request_in_five_fails():
    with LinuxOpsEnv("fault/one-worker-in-five") as env:
        url = re.search(r"http://[\w./-]+search", env.reset().observation.message)[0]
        codes = env.step(
            bash(f"for n in {{1..10}}; do curl -so /dev/null -w '%{{http_code}} ' {url}; done")
        )
        assert sorted(codes.observation.stdout.split()) == ["200"] * 8 + ["500"] * 2


def test_the_ticket_s_guess_is_sometimes_right():
    rng = random.Random(0)
    guesses = [tickets.guess(rng, ["disks"]) for _ in range(200)]
    assert 40 <= sum("the disk" in each for each in guesses) <= 100


def test_mending_a_frozen_rule_that_has_a_word_for_a_number_is_charged():
    task = fault_task(compose("syntax-slip", Rotation, "has-rules"))
    mend = bash("sed -i 's/rotate seven/rotate 7/' $(grep -l 'rotate seven' /etc/logrotate.d/*)")
    with LinuxOpsEnv(task.info.task_id, catalog=Catalog([task])) as env:
        for seed in range(10):
            env.reset(seed=seed)
            slips = env.step(bash("grep -l 'rotate seven' /etc/logrotate.d/*")).observation.stdout
            if len(slips.split()) > 1:
                break
        env.step(mend)
        env.step({"command": "submit"})
        assert DECISIONS_KEPT in failed(env)
