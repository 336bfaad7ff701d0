import dataclasses
import gc
import json
import os
import subprocess
import sys

import pytest

from linuxops_env import Action, EpisodeError, LinuxOpsEnv, UnknownTaskError
from linuxops_env.tasks.catalog import Catalog, built_in


def chmod(path, mode):
    return {"command": "chmod", "args": {"path": path, "mode": mode}}


@pytest.fixture
def env():
    with LinuxOpsEnv() as env:
        env.reset()
        yield env


@pytest.mark.parametrize("was_on", [True, False])
def test_a_reset_leaves_the_garbage_collector_as_it_was_even_if_it_fails(was_on):
    broken = dataclasses.replace(built_in().get("fault/cron-path"), build=lambda rng: 1 / 0)
    (gc.enable if was_on else gc.disable)()
    try:
        with LinuxOpsEnv() as env:
            env.reset()
        assert gc.isenabled() == was_on
        with pytest.raises(ZeroDivisionError):
            LinuxOpsEnv("fault/cron-path", catalog=Catalog([broken])).reset()
        assert gc.isenabled() == was_on
    finally:
        gc.enable()


def test_a_step_before_reset_or_after_the_end_is_an_error(env):
    with pytest.raises(EpisodeError, match="reset first"):
        LinuxOpsEnv().step({"command": "submit"})
    assert env.step({"command": "submit"}).observation.end_reason == "submitted"
    with pytest.raises(EpisodeError, match="has ended"):
        env.step({"command": "submit"})
    assert env.state().step_count == 1


def test_the_step_limit_ends_the_episode_with_its_score(env):
    env.step(chmod("/etc/shadow", 640))
    results = [env.step({"command": "stat", "args": {"path": "/etc"}}) for _ in range(9)]
    assert [result.done for result in results] == [False] * 8 + [True]
    assert results[-2].observation.score is None
    last = results[-1].observation
    assert (last.end_reason, last.steps_remaining) == ("step_limit", 0)
    assert last.score == pytest.approx(1 / 3)


@pytest.mark.parametrize(
    "options",
    [
        {"task_id": "nope"},
        {"seed": -1},
        {"seed": "3"},
        {"seed": True},
        {"view": "x"},
        {"backend": "x"},
    ],
)
def test_a_bad_reset_keeps_the_running_episode(env, options):
    env.step(chmod("/etc/shadow", 640))
    with pytest.raises(ValueError, match=r"task|seed|view|backend"):
        env.reset(**options)
    assert env.step(chmod("/etc/sudoers", 440)).observation.step_count == 2


def test_an_unknown_task_suggests_the_nearest():
    with pytest.raises(UnknownTaskError, match="did you mean 'log_audit'"):
        LinuxOpsEnv("log-audit")


@pytest.mark.parametrize(
    "action",
    [
        {},
        {"command": 3},
        {"command": "ls", "args": []},
        {"command": "ls", "path": "/"},
        {"command": "ls", "args": {"path": "\ud800"}},
        {"command": "ls", "args": {"path": float("nan")}},
        {"command": "ls", "args": {"path": object()}},
        {"command": "ls", "args": {"path": json.loads("[" * 40 + "]" * 40)}},
        {"command": "bash", "args": {"script": "#" * 300_000}},
    ],
)
def test_an_action_of_the_wrong_shape_costs_no_step(env, action):
    with pytest.raises(ValueError, match="validation error"):
        env.step(action)
    assert env.state().step_count == 0


@pytest.mark.parametrize(
    ("action", "cause"),
    [
        ({"command": "format"}, "unknown command 'format'"),
        ({"command": "chmod", "args": {"path": "/etc/shadow"}}, "mode: Field required"),
        ({"command": "ls", "args": {"path": "/", "all": True}}, "all: Extra inputs"),
        ({"command": "bash", "args": {"script": "a\0b"}}, "NUL"),
        (chmod("/etc/shadow", True), "mode"),
        (chmod("/etc/shadow", "999"), "invalid mode"),
        (chmod("/nope", "600"), "No such file or directory"),
        (chmod("--help", "600"), "No such file or directory"),
        (chmod("/etc/sha*", "600"), "No such file or directory"),
        (chmod("/etc/shadow; reboot", "600"), "No such file or directory"),
        ({"command": "chown", "args": {"path": "/etc", "owner": "ghost"}}, "invalid user"),
        ({"command": "disable_service", "args": {"name": "ghost"}}, "does not exist"),
        ({"command": "submit", "args": {"verdict": "maybe"}}, "verdict"),
    ],
)
def test_a_failed_action_names_its_cause_and_costs_a_tenth(env, action, cause):
    result = env.step(action)
    assert cause in result.observation.error
    assert (result.reward, result.done, result.observation.step_count) == (-0.1, False, 1)


def test_a_failing_bash_command_is_an_ordinary_step(env):
    result = env.step({"command": "bash", "args": {"script": "exit 7"}})
    assert (result.reward, result.observation.exit_code, result.observation.error) == (
        -0.01,
        7,
        None,
    )


def test_history_is_not_changed_by_the_caller_reusing_its_action(env):
    action = chmod("/etc/shadow", 640) | {"metadata": {"sdk": 1}}
    result = env.step(action)
    action["args"]["mode"] = 777
    (step,) = env.history()
    assert step.action == Action(command="chmod", args={"path": "/etc/shadow", "mode": 640})
    assert (step.observation, step.reward) == (result.observation, result.reward)


def test_a_fork_shares_the_past_and_nothing_else(env):
    env.step(chmod("/etc/shadow", 640))
    clone = env.fork()
    clone.step(chmod("/etc/passwd", 777))
    env.step(chmod("/etc/sudoers", 440))
    assert clone.state().episode_id != env.state().episode_id
    assert clone.history()[0] == env.history()[0]
    assert [p.name for p in clone.grade().penalties if p.kind == "trap"] == ["mode 777"]
    assert (env.grade().penalties, env.grade().score) == ((), pytest.approx(2 / 3))
    assert clone.grade().progress == pytest.approx(1 / 3)


def test_the_blind_view_shows_only_the_ticket_and_waits_for_submit():
    env = LinuxOpsEnv(view="blind")
    first = env.reset().observation
    assert (first.files, first.services, first.logs) == ((), (), ())
    for path, mode in [
        ("/home/deploy/.ssh/authorized_keys", 600),
        ("/etc/shadow", 640),
        ("/etc/sudoers", 440),
    ]:
        assert path in first.message
        assert not env.step(chmod(path, mode)).done
    assert (env.grade().score, env.grade().checks) == (None, ())
    assert env.step({"command": "submit"}).observation.score == 1.0
    assert (env.grade().passed, env.grade().task_id) == (True, "security_audit")


@pytest.mark.logs_errors
def test_a_fault_of_ours_gives_no_score_rather_than_zero():
    task = built_in().get("security_audit")

    def build(rng):
        scenario = task.build(rng)
        return dataclasses.replace(scenario, reward=lambda *args, **kwargs: 1 / 0)

    env = LinuxOpsEnv(catalog=Catalog([dataclasses.replace(task, build=build)]))
    env.reset()
    result = env.step(chmod("/etc/shadow", 640))
    assert (result.done, result.observation.end_reason) == (True, "environment_error")
    assert (result.observation.score, env.grade().score) == (None, None)


REPLAY = """
import sys
from linuxops_env import LinuxOpsEnv
env = LinuxOpsEnv("incident_response")
print(env.reset(seed=11).model_dump_json())
for script in ["ls -lai /etc /tmp; ps -ef; echo $RANDOM $$; mktemp; date",
               "sleep 90 & journalctl -n 9"]:
    print(env.step({"command": "bash", "args": {"script": script}}).model_dump_json())
print(sorted({"fastapi", "starlette", "uvicorn", "httpx", "openai", "openenv"} & set(sys.modules)))
"""


def test_other_processes_see_the_same_bytes_and_load_no_web_library():
    runs = [
        subprocess.Popen(
            [sys.executable, "-c", REPLAY],
            env={**os.environ, "PYTHONHASHSEED": seed, "TZ": zone},
            stdout=subprocess.PIPE,
        )
        for seed, zone in [("1", "UTC"), ("2", "Asia/Tokyo")]
    ]
    first, second = (run.communicate()[0] for run in runs)
    assert first == second
    assert first.count(b'"step_count"') == 3
    assert first.endswith(b"[]\n")
