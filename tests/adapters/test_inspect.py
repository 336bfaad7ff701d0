import json
import os
import subprocess

import pytest

from evaluation.support import BIN, FIXES, HIDDEN_TASK, assert_nothing_leaked, solver
from scripted_endpoint import by_turn, calls, says

logs = pytest.importorskip("inspect_ai.log")


@pytest.fixture
def evaluate(tmp_path, endpoint):
    def evaluate(task, *args):
        env = {**os.environ, "HOME": str(tmp_path), "LOCAL_API_KEY": "none"}
        model = ("--model", "openai-api/local/scripted", "--model-base-url", endpoint.url)
        command = [BIN / "inspect", "eval", f"linuxops_env/{task}", *model, *args]
        done = subprocess.run(
            [*command, "--log-format", "json"],
            cwd=tmp_path,
            env=env,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        (path,) = (tmp_path / "logs").glob("*.json")
        log = logs.EvalLog.model_validate_json(path.read_text())
        assert log.status == "success", log.error.traceback
        return log

    return evaluate


def scores(log):
    return sorted((s.metadata["task_id"], s.scores["ticket_score"].value) for s in log.samples)


def test_every_family_is_scored_in_each_epoch(evaluate, endpoint):
    endpoint.replies.append(solver)
    tasks = f"tasks=security_audit,log-error-count,{HIDDEN_TASK}"
    log = evaluate("linuxops", "-T", "suite=null", "-T", tasks, "--epochs", "2")
    assert scores(log) == sorted(
        [(HIDDEN_TASK, 0), ("log-error-count", 1), ("security_audit", 1)] * 2
    )
    assert log.results.scores[1].metrics["accuracy"].value == pytest.approx(2 / 3)
    assert_nothing_leaked(endpoint.requests)


def test_json_in_text_acts_and_a_limit_grades_the_work_so_far(evaluate, endpoint):
    endpoint.replies.append(says(json.dumps({"command": "chmod", "args": FIXES[0][1]})))
    log = evaluate("linuxops", "-T", "suite=classic", "--limit", "1", "--message-limit", "6")
    assert scores(log) == [("security_audit", pytest.approx(1 / 3))]
    assert "/etc/shadow" in log.samples[0].scores["ticket_score"].explanation


def test_the_stock_solver_can_play_the_shell_tasks(evaluate, endpoint):
    endpoint.replies.append(solver)
    log = evaluate("shell_ops", "--limit", "1", "--solver", "generate")
    assert scores(log) == [("log-error-count", 1)]


def test_long_output_is_not_cut_again(evaluate, endpoint):
    long = calls(("bash", {"script": "seq 10000 15000"}))
    endpoint.replies.append(by_turn(long, calls(("submit", {}))))
    evaluate("linuxops", "-T", "suite=null", "-T", 'tasks=["log-error-count"]')
    shown = endpoint.requests[-1]["messages"][-1]["content"]
    assert "\n".join(map(str, range(10000, 15001))) in shown


def test_a_mistake_in_the_tasks_gives_no_traceback(tmp_path):
    command = [BIN / "inspect", "eval", "linuxops_env/linuxops", "--model", "mockllm/model"]
    env = {**os.environ, "HOME": str(tmp_path)}
    done = subprocess.run(
        [*command, "-T", "tasks=log_audi"], cwd=tmp_path, env=env, capture_output=True, text=True
    )
    output = done.stdout + done.stderr
    assert done.returncode and "unknown task 'log_audi'" in output and "Traceback" not in output


def test_a_pattern_includes_the_held_out_kinds():
    from linuxops_env.adapters.inspect_ai import linuxops

    samples = linuxops(suite=None, tasks="fault/cron-p*").dataset
    assert [sample.id for sample in samples] == ["fault/cron-path@0", "fault/cron-percent@0"]
