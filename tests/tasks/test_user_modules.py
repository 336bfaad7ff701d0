"""Faults and tasks in the Python files of a task directory."""

import json
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from linuxops_env import load_catalog
from linuxops_env.cli import app
from linuxops_env.tasks.catalog import built_in

EXAMPLE = Path(__file__).parents[2] / "examples/own_fault.py"
ONLY_THE_FAULT = EXAMPLE.read_text().partition("\ncatalog = ")[0]


def added(*paths):
    ours = {task.info.task_id for task in built_in()}
    return sorted(t.info.task_id for t in load_catalog(paths) if t.info.task_id not in ours)


def test_a_catalog_gives_its_own_tasks_once():
    assert added(EXAMPLE) == ["fault/web-wrong-index", "mixed/step-2"]


def test_files_may_import_each_other_and_scripts_are_not_run(tmp_path):
    (tmp_path / "site_faults.py").write_text(ONLY_THE_FAULT)
    (tmp_path / "helper.py").write_text("KIND = 'web-other'")
    (tmp_path / "more.py").write_text(
        "from dataclasses import replace\nfrom linuxops_env.tasks.faults import Fault\n"
        "from helper import KIND\nfrom site_faults import WRONG_INDEX\n"
        "MORE = [replace(WRONG_INDEX, kind=KIND)]"
    )
    (tmp_path / "train.py").write_text("import linuxops_env\nraise SystemExit")
    (tmp_path / "test_it.py").write_text("import linuxops_env.tasks.faults\nraise SystemExit")
    path = [*sys.path]
    assert added(tmp_path) == ["fault/web-other", "fault/web-wrong-index"]
    assert sys.path == path
    assert not {"helper", "site_faults", "more"} & sys.modules.keys()


def test_a_file_may_load_its_own_directory(tmp_path):
    (tmp_path / "f.py").write_text(f"{ONLY_THE_FAULT}\ncatalog = load_catalog({str(tmp_path)!r})")
    assert added(tmp_path) == ["fault/web-wrong-index"]


@pytest.mark.parametrize(
    ("code", "said"),
    [
        ("Fault('x')", "f.py: line 2: TypeError"),
        ("exit(3)", "f.py: line 2: SystemExit"),
        ("def (", "f.py: SyntaxError.*line 2"),
        ("", "f.py: defines no Fault"),
    ],
)
def test_a_mistake_names_the_file(tmp_path, code, said):
    (tmp_path / "f.py").write_text(f"from linuxops_env.tasks.faults import Fault\n{code}")
    with pytest.raises(ValueError, match=said):
        load_catalog([tmp_path])


@pytest.mark.slow
def test_workers_load_the_file_too(tmp_path):
    words = [
        "eval",
        "--agent",
        "oracle",
        "--tasks",
        "fault/web-wrong-index",
        "--seeds",
        "2",
        "--concurrency",
        "2",
    ]
    done = CliRunner().invoke(app, [*words, "--task-dir", str(EXAMPLE), "--out", str(tmp_path)])
    assert done.exit_code == 0, done.output
    lines = (tmp_path / "episodes.jsonl").read_text().splitlines()
    assert [json.loads(line)["passed"] for line in lines] == [True, True]
