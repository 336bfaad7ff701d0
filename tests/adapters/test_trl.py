"""The environments as GRPOTrainer drives them. examples/train_trl.py runs the trainer itself."""

import inspect

import pytest

from evaluation.support import COUNTS, FIXES
from linuxops_env.adapters.trl import dataset, environment_factory
from linuxops_env.tasks.repair.world import RepairWorld


def tools_of(env):
    names = (name for name, _ in inspect.getmembers(type(env), inspect.isfunction))
    return {n: getattr(env, n) for n in names if n[0] != "_" and n not in ("reset", "get_reward")}


def test_an_instance_is_reused_and_scored_without_a_submit():
    env = environment_factory()["shell"]()
    assert tools_of(env).keys() == {"bash", "submit"}
    for seed, moves, reward in ((1, COUNTS[:2], 1), (1, COUNTS[1:2], 0), (2, [], 0)):
        assert "count.txt" in env.reset(prompt=[], task_id="log-error-count", seed=seed)
        for name, args in moves:
            tools_of(env)[name](**args)
        assert env.get_reward() == reward


def test_calls_after_the_end_change_nothing():
    env = environment_factory(reward="return")["repair"]()
    env.reset(task_id="security_audit", seed=0)
    assert "bad arguments" in env.chmod(self="x")
    for _, args in FIXES:
        env.chmod(**args)
    assert env.chmod(path="/etc/shadow", mode="777").startswith("Nothing ran")
    assert env.get_reward() == env.get_reward() == pytest.approx(1 - 0.03 - 0.1)


@pytest.mark.logs_errors
def test_a_fault_of_the_environment_gives_no_reward(monkeypatch):
    monkeypatch.setattr(RepairWorld, "act", lambda *_: 1 / 0)
    env = environment_factory()["repair"]()
    env.reset(task_id="security_audit", seed=0)
    assert env.get_reward() is None


def test_transformers_reads_every_tool_and_every_row_resets():
    get_json_schema = pytest.importorskip("transformers.utils").get_json_schema
    pytest.importorskip("datasets")
    factories, schemas = environment_factory(), {}
    for row in dataset(None, "security_audit,log-error-count,triage_easy"):
        env = factories[row.pop("environment")]()
        assert env.reset(**row).startswith("Ticket")
        schemas |= {name: get_json_schema(t)["function"] for name, t in tools_of(env).items()}
    assert schemas["chmod"]["parameters"]["required"] == ["path", "mode"]
    assert schemas["submit_fix"]["parameters"]["properties"]["actions"]["type"] == "array"


def test_a_pattern_leaves_the_held_out_kinds_out_of_the_dataset():
    pytest.importorskip("datasets")
    assert list(dataset(None, "fault/cron-p*")["task_id"]) == ["fault/cron-path"]
