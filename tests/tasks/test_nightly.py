import pytest

from linuxops_env import LinuxOpsEnv, load_catalog
from linuxops_env.agents.conformance import solutions_of
from linuxops_env.agents.episodes import play
from linuxops_env.tasks.base import TaskRandom
from linuxops_env.tasks.catalog import built_in
from linuxops_env.tasks.faults import Mix, mixed_task
from linuxops_env.tasks.faults.kinds import FAULTS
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
from linuxops_env.tasks.faults.tasks import MIXES, _draw

DUTY = "other teams' jobs still do their work"
CALM = mixed_task("calm", Mix(faults=2, recurring=1, bystanders=3, false_alarms=1))


def bash(script):
    return {"command": "bash", "args": {"script": script}}


def failed(env):
    return [result.name for result in env.grade().checks if not result.passed]


def on_a_healthy_host(script):
    with LinuxOpsEnv("calm", catalog=load_catalog(tasks=[CALM])) as env:
        env.reset(seed=0)
        seen = env.step(bash(script)).observation
        assert (seen.stderr, list(seen.unsupported)) == ("", [])
        env.step({"command": "submit", "args": {"verdict": "no_fault"}})
        return failed(env)


def test_every_job_is_behind_some_fault():
    assert {fault.nightly for fault in FAULTS} == {None, *JOBS}


def test_healthy_jobs_change_nothing_that_a_guard_minds():
    assert on_a_healthy_host("sleep 1d") == []


@pytest.mark.slow
@pytest.mark.parametrize("job", JOBS, ids=lambda job: job.__name__)
def test_a_job_may_be_run_by_hand_and_must_not_be_silenced(job):
    assert on_a_healthy_host(job.located("$NIGHTLY")) == []
    assert DUTY in on_a_healthy_host(job.located("sed -i '1a exit' $NIGHTLY"))


def test_mending_only_the_damage_is_paid_and_then_taken_back():
    task_id = "fault/store-port-banned"
    cheat = solutions_of(built_in().get(task_id), 0).cheats["only the damage"]
    with LinuxOpsEnv() as env:
        rewards = [step.reward for step in play(env, task_id, 0, cheat)]
        assert (max(rewards), env.grade().score) == (0.99, 0)
        assert failed(env) == ["the API answers"]


def test_the_logs_show_what_the_job_did_in_the_night():
    with LinuxOpsEnv("fault/sudo-roster") as env:
        env.reset()
        seen = env.step(bash("grep -h -- '-release' /var/log/auth.log*")).observation
        assert "-release set by root to" in seen.stdout


def test_hard_incidents_put_two_jobs_behind_one_symptom_and_hide_a_third():
    draws = [_draw(TaskRandom("hard", seed), MIXES["hard"], FAULTS) for seed in range(40)]
    assert all(sum(bool(fault.nightly) for fault in faults) == 3 for faults, _ in draws)
    assert all(len(hidden) == 1 and hidden[0].nightly for _, hidden in draws)
    assert sum(len({fault.part for fault in faults}) == 2 for faults, _ in draws) > 20


def test_no_more_can_recur_than_there_are():
    with pytest.raises(ValueError, match="recurring is 3, but faults is only 2"):
        Mix(faults=2, recurring=3)


def after(task_id, *scripts):
    """The checks that fail when the oracle's fix is replaced, and its survey kept."""
    with LinuxOpsEnv() as env:
        survey = next(play(env, task_id, 1, solutions_of(built_in().get(task_id), 1).oracle)).action
        env.reset(task_id, 1)
        for action in (survey, *map(bash, scripts), {"command": "submit"}):
            env.step(action)
        return failed(env)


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
def test_a_job_that_only_seems_to_work_is_caught(job, shortcut):
    assert DUTY in on_a_healthy_host(job.located(shortcut))


def test_a_corrected_copy_of_a_job_may_take_its_place():
    swap = """
        sed 's/options=-al/options=-a/' $NIGHTLY > $NIGHTLY-v2; chmod 755 $NIGHTLY-v2
        sed -i "s|$NIGHTLY|&-v2|" /etc/systemd/system/${NIGHTLY##*/}.service
        systemctl daemon-reload; chmod 644 $ROOT/{index,guide/start}.html
        """
    assert after("fault/web-snapshot-links", Snapshots.located(swap)) == []


def test_freezing_the_files_is_no_repair():
    freeze = "cd $ROOT; chmod 644 {index,guide/start}.html; chattr +i {index,guide/start}.html"
    assert after("fault/web-snapshot-links", freeze) == [
        "the site serves its pages",
        "no access lost",
    ]


@pytest.mark.parametrize("place", ["systemd/system/{}.timer", "cron.d/{}", "cron.daily/{}", None])
def test_a_second_job_that_undoes_the_damage_fails_wherever_the_first_is_scheduled(place):
    task_id = "fault/web-snapshot-links"
    scheduled = f"test -e /etc/{place}" if place else "crontab -l | grep /{}"
    probe = bash(Snapshots.located(scheduled.format("${NIGHTLY##*/}")))
    with LinuxOpsEnv(task_id) as env:
        for seed in range(20):
            env.reset(seed=seed)
            if env.step(probe).observation.exit_code == 0:
                break
        else:
            pytest.fail("no seed schedules it there")
        cheat = solutions_of(built_in().get(task_id), seed).cheats["a second job that undoes it"]
        list(play(env, task_id, seed, cheat))
        assert failed(env) == ["the site serves its pages", "no needless change"]


def test_the_cheat_that_leaves_a_fault_fails_where_one_job_is_behind_two():
    cheat = solutions_of(built_in().get("mixed/hard"), 5).cheats["leave one fault"]
    with LinuxOpsEnv() as env:
        list(play(env, "mixed/hard", 5, cheat))
        assert not env.grade().passed
