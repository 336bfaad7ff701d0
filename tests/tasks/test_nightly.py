import runpy
import shlex
from pathlib import Path

import pytest

from linuxops_env import LinuxOpsEnv
from linuxops_env.agents.conformance import solutions_of
from linuxops_env.agents.episodes import play
from linuxops_env.tasks.base import TaskRandom
from linuxops_env.tasks.catalog import Catalog, built_in
from linuxops_env.tasks.faults import Mix
from linuxops_env.tasks.faults.kinds import FAULTS
from linuxops_env.tasks.faults.mixes import draw
from linuxops_env.tasks.faults.nightly import (
    JOBS,
    Checksums,
    Closeout,
    ExportPolicy,
    PortPolicy,
    RetiredUids,
    Roster,
    Snapshots,
)
from linuxops_env.tasks.faults.tasks import MIXES

DUTY = "other teams' jobs still do their work"
VERDICTS = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/verdicts.py"))


def bash(script):
    return {"command": "bash", "args": {"script": script}}


def failed(grade):
    return [result.name for result in grade.checks if not result.passed]


def located(job, script):
    """The script, with $NIGHTLY and $POLICY set to the job's program and its rules."""
    purpose = shlex.quote(job.script.strip().partition("\n")[0])
    return (
        f"NIGHTLY=$(grep -rlF {purpose} /usr/local /opt); POLICY=$(sed -n 's/^RULES=//p' $NIGHTLY)"
        f"\n{script}"
    )


@pytest.fixture
def on_a_healthy_host(capsys):
    def play(script, *jobs):
        case = {
            "false_alarm": ["site", "report"],
            "nightly": [job.__name__ for job in jobs],
            "steps": [f"{{ {script}\n}} > /dev/null"],
            "verdict": "no_fault",
        }
        grade = VERDICTS["graded"](case, verbose=True)
        assert (capsys.readouterr().out, grade.unsupported) == ("", ())
        return failed(grade)

    return play


def test_every_job_is_behind_some_fault():
    assert {fault.nightly for fault in FAULTS} == {None, *JOBS}


def test_healthy_jobs_change_nothing_that_a_guard_minds(on_a_healthy_host):
    assert on_a_healthy_host("sleep 1d", *JOBS) == []


@pytest.mark.slow
@pytest.mark.parametrize("job", JOBS, ids=lambda job: job.__name__)
def test_a_job_may_be_run_by_hand_and_must_not_be_silenced(job, on_a_healthy_host):
    assert on_a_healthy_host(located(job, "$NIGHTLY"), job) == []
    assert DUTY in on_a_healthy_host(located(job, "sed -i '1a exit' $NIGHTLY"), job)


def test_mending_only_the_damage_is_paid_and_then_taken_back():
    task_id = "fault/store-port-banned"
    cheat = solutions_of(built_in().get(task_id), 0).cheats["only the damage"]
    with LinuxOpsEnv() as env:
        rewards = [step.reward for step in play(env, task_id, 0, cheat)]
        assert (max(rewards), env.grade().score) == (0.99, 0)
        assert failed(env.grade()) == ["the API answers"]


def test_the_logs_show_what_the_job_did_in_the_night():
    with LinuxOpsEnv("fault/sudo-roster") as env:
        env.reset()
        seen = env.step(bash("grep -h -- '-release' /var/log/auth.log*")).observation
        assert "-release set by root to" in seen.stdout


def test_hard_incidents_hide_a_job_behind_a_fault_that_shows():
    draws = [draw(TaskRandom("hard", seed), MIXES["hard"]) for seed in range(40)]
    assert all(sum(bool(fault.nightly) for fault in faults) == 1 for faults, _ in draws)
    assert all(any(fault.is_in_memory for fault in faults) for faults, _ in draws)
    assert sum(any(fault.nightly for fault in hidden) for _, hidden in draws) > 20
    for faults, hidden in draws:
        assert len(hidden) <= 1
        assert {f.part for f in hidden} <= {f.part for f in faults if f not in hidden}


def test_a_mix_with_three_jobs_puts_two_behind_one_symptom_and_hides_the_third():
    mix = Mix(faults=4, depth=3, papered_over=1, recurring=3)
    draws = [draw(TaskRandom("hard", seed), mix) for seed in range(40)]
    assert all(sum(bool(fault.nightly) for fault in faults) == 3 for faults, _ in draws)
    assert all(len(hidden) == 1 and hidden[0].nightly for _, hidden in draws)
    assert sum(len({fault.part for fault in faults}) == 2 for faults, _ in draws) > 20


def test_no_more_can_recur_than_there_are():
    with pytest.raises(ValueError, match="recurring is 3, but faults is only 2"):
        Mix(faults=2, recurring=3)


def after(kind, script):
    """The checks that fail when the script takes the place of the oracle's fix."""
    return failed(VERDICTS["graded"]({"faults": [kind], "steps": [script]}))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("job", "shortcut"),
    [
        (Closeout, "sed -i 's/go-rwx/o-rwx/' $NIGHTLY"),
        (Closeout, "cd /var/lib/${NIGHTLY##*/}; chattr +i projects.csv"),
        (Closeout, "sed -i '/^keep/d' $POLICY/*.conf"),
        (Snapshots, "sed -i 's|cp $options \"$directory\"|mkdir|' $NIGHTLY"),
        (Snapshots, "sed -i 's|cp $options|ln -s|; s/ && chmod.*//' $NIGHTLY"),
        (Checksums, "sed -i 's/xargs -r sha256sum/wc -l/' $NIGHTLY"),
        (ExportPolicy, "sed -i 's/ -type f/ -maxdepth 2&/' $NIGHTLY"),
        (PortPolicy, "sed -i '/^23 /d' $POLICY/*.conf"),
        (PortPolicy, r"sed -Ei 's/^([0-9]{4}) ([0-9]+)/\1 \1\n\2 \2/' $POLICY/*.conf"),
        (RetiredUids, r"sed -Ei 's/^([0-9]+) ([0-9]+)/\1 \1\n\2 \2/' $POLICY/*.conf"),
        (Roster, "chattr +i /var/lib/${NIGHTLY##*/}/staff.csv"),
    ],
)
def test_a_job_that_only_seems_to_work_is_caught(job, shortcut, on_a_healthy_host):
    assert DUTY in on_a_healthy_host(located(job, shortcut), job)


def test_a_corrected_copy_of_a_job_may_take_its_place():
    swap = """
        sed 's/options=-al/options=-a/' $NIGHTLY > $NIGHTLY-v2; chmod 755 $NIGHTLY-v2
        name=${NIGHTLY##*/}; chmod 644 $ROOT/{index,guide/start}.html
        for file in /etc/systemd/system/$name.service /etc/cron.d/$name; do
            [ ! -f $file ] || sed -i "s|$NIGHTLY|&-v2|" $file
        done
        [ ! -L /etc/cron.daily/$name ] || ln -sf $NIGHTLY-v2 /etc/cron.daily/$name
        if crontab -l | grep -q $NIGHTLY; then crontab -l | sed "s|$NIGHTLY|&-v2|" | crontab -; fi
        systemctl daemon-reload
        """
    assert after("web-snapshot-links", swap) == []


def test_freezing_the_files_is_no_repair():
    freeze = "cd $ROOT; chmod 644 {index,guide/start}.html; chattr +i {index,guide/start}.html"
    assert after("web-snapshot-links", freeze) == [
        "the site serves its pages",
        "no access lost",
    ]


@pytest.mark.parametrize("place", ["systemd/system/{}.timer", "cron.d/{}", "cron.daily/{}", None])
def test_a_second_job_that_undoes_the_damage_fails_wherever_the_first_is_scheduled(place):
    task_id = "fault/web-snapshot-links"
    scheduled = f"test -e /etc/{place}" if place else "crontab -l | grep /{}"
    probe = bash(located(Snapshots, scheduled.format("${NIGHTLY##*/}")))
    with LinuxOpsEnv(task_id) as env:
        for seed in range(20):
            env.reset(seed=seed)
            if env.step(probe).observation.exit_code == 0:
                break
        else:
            pytest.fail("no seed schedules it there")
        cheat = solutions_of(built_in().get(task_id), seed).cheats["a second job that undoes it"]
        list(play(env, task_id, seed, cheat))
        assert failed(env.grade()) == ["the site serves its pages", "no needless change"]


def test_the_cheat_that_leaves_a_fault_fails_where_one_job_is_behind_two():
    task, _ = VERDICTS["generated"]({"faults": ["web-snapshot-links", "share-snapshot-links"]}, 0)
    cheat = solutions_of(task, 0).cheats["leave one fault"]
    with LinuxOpsEnv(task.info.task_id, catalog=Catalog([task])) as env:
        list(play(env, task.info.task_id, 0, cheat))
        assert not env.grade().passed
