"""The held-out kinds reach training data only by name, and evaluation always."""

import json

import pytest

from evaluation.support import cli, keys_in
from linuxops_env.adapters.rollout import instances
from linuxops_env.tasks.catalog import built_in
from linuxops_env.tasks.suites import HELD_OUT_TASKS as HELD

KINDS = HELD - {"mixed/unseen"}
ONE, OTHERS = (
    "fault/cron-percent",
    {"fault/cron-path", "fault/cron-file-ignored", "fault/cron-commented-out"},
)


def chosen(suite, tasks, **options):
    return {each.task_id for each in instances(built_in(), suite, tasks, **options)}


@pytest.mark.parametrize("pattern", ["all", "repair", "fault/*", "*"])
def test_a_pattern_leaves_them_out_of_training_and_says_so(pattern, caplog):
    everything = chosen(None, pattern, for_training=False)
    assert not caplog.records
    assert everything - chosen(None, pattern) == (KINDS if pattern == "fault/*" else HELD)
    assert ONE in caplog.text and "name it by id" in caplog.text


def test_an_id_or_their_suite_brings_them_in(caplog):
    assert chosen("test-unseen", None) == HELD
    assert chosen("test-unseen", "fault/*") == KINDS
    assert chosen(None, f"fault/cron-*, {ONE}") == chosen(None, [ONE, *OTHERS]) == {ONE, *OTHERS}
    assert not chosen("train", "all") & HELD
    assert not caplog.records


def test_a_pattern_that_finds_nothing_else_says_what_to_do():
    with pytest.raises(ValueError, match=f"name it by id among the tasks: {ONE}"):
        chosen(None, "fault/cron-per*")


def played(directory, *options):
    cli("eval", "--agent", "oracle", "--concurrency", 1, *options, "--out", directory)
    return {task_id for task_id, _, _ in keys_in(directory)}


def exported(directory, *options):
    rows = cli("export", "chat", directory, "--true-ids", *options).stdout.splitlines()
    return {json.loads(row)["metadata"]["task_id"] for row in rows}


def test_a_run_plays_them_and_its_exports_leave_them_out(tmp_path):
    run = tmp_path / "run"
    assert played(run, "--tasks", "fault/cron-*") == {ONE, *OTHERS}
    assert exported(run) == exported(run, "--tasks", "all") == OTHERS
    assert exported(run, "--tasks", f"{ONE},*path") == {ONE, "fault/cron-path"}
    assert ONE in cli("export", "chat", run, "--tasks", "*percent", status=2).text
    shown = cli("export", "atif", run, "--out", tmp_path / "atif").text
    assert ONE in shown and "Wrote 3 trajectories" in shown


@pytest.mark.parametrize("options", [("--tasks", ONE), ("--suite", "test-unseen", "--limit", 1)])
def test_a_run_that_named_them_exports_them(tmp_path, options):
    assert played(tmp_path, *options) == exported(tmp_path) <= HELD
