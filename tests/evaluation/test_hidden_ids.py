"""Demonstrations must not teach a model names that it could never have seen."""

import json

from evaluation.runs import oracle_run
from evaluation.support import cli, lines_of
from linuxops_env.tasks.catalog import built_in

TASKS = "fault/stale-lock,fault/unit-masked,fault/proxy-wrong-port,mixed/easy,mixed/medium"


def test_exports_of_an_oracle_run_name_no_kind_of_fault(tmp_path):
    run = oracle_run(tmp_path / "run", TASKS)
    ids = [task.info.task_id for task in built_in()]
    hidden = {task_id.removeprefix("fault/") for task_id in ids if task_id.startswith("fault/")}
    hidden.update(*(record["causes"] or () for record in lines_of(run / "episodes.jsonl")))
    rows = cli("export", "chat", run).stdout.splitlines()
    cli("export", "atif", run, "--out", tmp_path / "atif")
    steps = [json.dumps(json.loads(f.read_text())["steps"]) for f in (tmp_path / "atif").iterdir()]
    assert len(rows) == len(steps) == 5
    assert {kind for kind in hidden for text in rows + steps if kind in text} == set()
