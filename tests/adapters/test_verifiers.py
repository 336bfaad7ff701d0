"""vf-eval exits 0 even when rollouts fail, so these read what it wrote."""

import json
import os
import subprocess
from importlib import metadata

import pytest

from evaluation.support import BIN, COUNTS, HIDDEN_TASK, assert_nothing_leaked, lines_of, solver
from linuxops_env import load_catalog
from scripted_endpoint import by_turn, calls, says, scripted_endpoint

pytest.importorskip("verifiers")
IS_LEGACY = metadata.version("verifiers").startswith("0.3.")
current = pytest.mark.skipif(IS_LEGACY, reason="needs verifiers 0.4")
legacy = pytest.mark.skipif(not IS_LEGACY, reason="needs verifiers 0.3")
SHELL_TASKS = {task.info.task_id for task in load_catalog() if task.info.family == "shell"}


@pytest.fixture
def run(tmp_path, endpoint):
    def run(program, *args, status=0):
        env = {**os.environ, "HOME": str(tmp_path), "PRIME_RUNS_MODE": "disabled"}
        done = subprocess.run(
            [BIN / program, *args], cwd=tmp_path, env=env, capture_output=True, text=True
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    return run


@pytest.fixture
def traces(run, tmp_path, endpoint):
    def traces(*args):
        client = ("-m", "scripted", "--client.base-url", endpoint.url)
        run("vf-eval", *args, *client, "--no-push", "--no-rich")
        (path,) = tmp_path.rglob("traces.jsonl")
        return [trace for episode in lines_of(path) for trace in episode["traces"]]

    return traces


def rewards(traces):
    assert all(trace["ok"] for trace in traces), [trace["errors"] for trace in traces]
    return {t["task"]["data"]["task_id"]: t["rewards"]["graded"]["score"] for t in traces}


@current
def test_shell_ops_runs_the_shell_family_and_nothing_on_this_machine(traces, endpoint, tmp_path):
    touch = calls(("bash", {"script": f"mkdir -p {tmp_path}; touch {tmp_path}/escaped"}))
    endpoint.replies.append(by_turn(touch, *map(calls, COUNTS)))
    found = rewards(traces("shell-ops"))
    assert found == {task_id: task_id == "log-error-count" for task_id in SHELL_TASKS}
    assert not (tmp_path / "escaped").exists()


@current
def test_linuxops_runs_a_suite_and_grades_a_rollout_that_is_cut_short(traces, endpoint):
    endpoint.replies.append(solver)
    options = ("--env.taskset.suite", "classic", "--env.taskset.reward", "return")
    found = rewards(traces("linuxops", *options, "--env.agent.max-turns", "2"))
    assert len(found) == 5 and found["security_audit"] == pytest.approx(2 / 3 - 0.03)


@current
def test_a_blind_task_named_in_a_json_list_keeps_its_id(traces, endpoint):
    endpoint.replies.append(by_turn(calls(("list_alerts", {})), calls(("submit", {}))))
    options = ("--env.taskset.suite", "None", "--env.taskset.tasks", json.dumps([HIDDEN_TASK]))
    assert rewards(traces("linuxops", *options)) == {HIDDEN_TASK: 0}
    assert_nothing_leaked(endpoint.requests)


@current
def test_a_mistake_in_the_tasks_gives_no_traceback(run, endpoint):
    options = ("--env.taskset.tasks", '["log_audi"]', "--client.base-url", endpoint.url)
    output = run("vf-eval", "shell-ops", *options, "--no-push", "--no-rich", status=1)
    assert "unknown task 'log_audi'" in output and "Traceback" not in output


@current
def test_the_harness_sends_reasoning_back_and_nothing_astray(traces, endpoint, monkeypatch):
    thoughts = {"reasoning_content": "Hm.", "reasoning_details": [{"type": "x", "data": "sealed"}]}
    status, first = calls(COUNTS[0], **thoughts)
    turn = first["choices"][0]["message"]
    turn["tool_calls"][0]["extra_content"] = {"google": {"thought_signature": "signed"}}
    endpoint.replies.append(by_turn((status, first), *map(calls, COUNTS[1:])))
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gate: ambient\nAuthorization: ambient")
    monkeypatch.setenv("OPENAI_ORG_ID", "ambient")
    with scripted_endpoint() as proxy:
        # verifiers makes the request to the model itself, and that one may use a proxy.
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.setenv(name, endpoint.url.removesuffix("/v1"))
        for name in ("HTTP_PROXY", "http_proxy"):
            monkeypatch.setenv(name, proxy.url.removesuffix("/v1"))
        assert rewards(traces("shell-ops", "-n", "1")) == {"log-error-count": 1}
    assert endpoint.requests[-1]["messages"][2] == turn
    assert "ambient" not in str(endpoint.headers)


@current
@pytest.mark.parametrize("finish_reason", ["error", "content_filter"])
def test_an_endpoints_fault_fails_the_trace_and_is_no_reward(traces, endpoint, finish_reason):
    endpoint.replies.append(says("Let me", finish_reason))
    (trace,) = traces("shell-ops", "-n", "1")
    assert not trace["ok"] and not trace["rewards"].get("graded")


@current
def test_another_harness_is_refused_before_the_model_is_called(traces, endpoint):
    (trace,) = traces("shell-ops", "-n", "1", "--env.agent.harness.id", "null")
    assert "outside the task's host" in json.dumps(trace["errors"])
    assert not endpoint.requests


@current
def test_the_oracle_passes_vf_validate_and_doing_nothing_does_not(run, tmp_path):
    run("vf-validate", "shell-ops", "--runtime.type", "subprocess", "--no-rich")
    (path,) = tmp_path.rglob("results.jsonl")
    assert [row["valid"] for row in lines_of(path)] == [True] * len(SHELL_TASKS)


@current
def test_the_old_hook_says_what_to_do():
    import shell_ops

    with pytest.raises(ImportError, match="vf-eval shell-ops"):
        shell_ops.load_environment()


@legacy
@pytest.mark.parametrize(
    ("name", "options", "passes"),
    [
        ("shell-ops", {"docker_image": None, "max_turns": 2}, "log-error-count"),
        ("linuxops", {"suite": None, "tasks": ["security_audit", HIDDEN_TASK]}, "security_audit"),
    ],
)
def test_version_0_3_scores_rollouts(run, endpoint, tmp_path, name, options, passes):
    endpoint.replies.append(solver)
    client = ("-m", "scripted", "-b", endpoint.url, "-k", "API_KEY", "-a", json.dumps(options))
    quiet = ("--disable-tui", "--disable-env-server", "--save-results")
    run("vf-eval", name, *client, *quiet, "-n", "2", "-r", "2")
    (path,) = tmp_path.rglob("results.jsonl")
    results = lines_of(path)
    assert len(results) == 4 and not any(result["error"] for result in results)
    assert [r["info"]["task_id"] for r in results if r["reward"] == 1] == [passes] * 2
    assert all(request["tools"] for request in endpoint.requests)
    assert_nothing_leaked(endpoint.requests)


@legacy
def test_version_0_3_refuses_a_reward_that_would_always_be_0():
    import shell_ops

    with pytest.raises(ValueError, match="reward must be"):
        shell_ops.load_environment(reward="scores")


@legacy
def test_an_image_selects_the_real_back_end(monkeypatch):
    import asyncio

    import shell_ops
    from linuxops_env.host.backends import Platform

    def refuse(platform, **_):
        raise LookupError(platform)

    env = shell_ops.load_environment(docker_image="python:3.11-slim")
    monkeypatch.setattr(Platform, "open", refuse)
    with pytest.raises(LookupError, match=r"backend='real', image='python:3\.11-slim'"):
        asyncio.run(env.setup_state({"info": {"task_id": "log-error-count", "seed": 0}}))


@current
def test_a_pattern_leaves_the_held_out_kinds_out_of_a_taskset():
    from linuxops_env.adapters.verifiers import LinuxOpsConfig, LinuxOpsTaskset

    taskset = LinuxOpsTaskset(LinuxOpsConfig(suite=None, tasks="fault/cron-p*"))
    assert [task.data.task_id for task in taskset] == ["fault/cron-path"]


@legacy
def test_version_0_3_evaluates_on_the_held_out_kinds_and_does_not_train_on_them():
    import linuxops

    env = linuxops.load_environment(None, tasks="fault/cron-p*")
    assert "fault/cron-percent" in str(list(env.get_eval_dataset()["info"]))
    (trained,) = env.get_dataset()["info"]
    assert "fault/cron-path" in str(trained)
