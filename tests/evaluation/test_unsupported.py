"""An episode whose grading met something unsupported keeps its score, and is counted apart."""

import csv
import json

import pytest
from typer.testing import CliRunner

from evaluation.support import COUNTS, cli
from linuxops_env.adapters.rollout import Rollout
from linuxops_env.cli import app
from linuxops_env.tasks.shell.assignment import ShellWorld

TASK = "log-error-count"
NEED = "flock: a <descriptor>"
DOUBT = f"needed what is not modelled: {NEED}"


@pytest.fixture(autouse=True)
def shell_grades_name_a_need(monkeypatch):
    grade = ShellWorld.grade
    needs = {"unsupported": (NEED,)}
    monkeypatch.setattr(ShellWorld, "grade", lambda *args: grade(*args).model_copy(update=needs))


def test_a_run_counts_it_apart_everywhere(tmp_path):
    options = ("--tasks", f"{TASK},triage_easy", "--concurrency", 1, "--out", tmp_path)
    summary = cli("eval", "--agent", "oracle", *options).text
    assert "Pass rate [95% interval] 100.0%" in summary
    assert "unsupported command 0 Episodes with something unsupported in grading 1" in summary
    assert "Steps Unsupported in grading" in summary and "] 2.0 1 triage" in summary

    assert f"{NEED} 1" in cli("report", tmp_path, "--csv", tmp_path / "all.csv").text
    page = (tmp_path / "report.html").read_text("utf-8")
    assert page.count('<details class="passed unsupported">') == 1
    assert "real Debian: flock: a &lt;descriptor&gt;" in page
    with (tmp_path / "all.csv").open(newline="") as file:
        rows = [(row["passed"], row["unsupported_in_grading"]) for row in csv.DictReader(file)]
    assert rows == [("1", NEED), ("1", "")]

    assert f"In 1 episodes grading {DOUBT}" in cli("replay", tmp_path, "--concurrency", 1).text
    exported = map(json.loads, cli("export", "chat", tmp_path).stdout.splitlines())
    assert [row["metadata"].get("unsupported_in_grading") for row in exported] == [[NEED], None]


def test_play_and_baseline_show_it():
    assert DOUBT in CliRunner().invoke(app, ["play", TASK], input="submit\n").output
    assert f"PASS (grading {DOUBT})" in cli("baseline", TASK).text


def test_check_fails_a_solution_that_passes_with_it_but_not_a_cheat_that_fails():
    shown = cli("check", TASK, "--seeds", 1, status=1).text
    assert f"the oracle scores 1.000 (grading {DOUBT})" in shown
    assert f"the alternative 'python' scores 1.000 (grading {DOUBT})" in shown
    assert "the cheat" not in shown


def test_a_trainer_gets_the_score_and_a_figure_for_it():
    rollout = Rollout(TASK, 0)
    for name, arguments in COUNTS:
        rollout.call(name, arguments)
    figures = rollout.figures()
    assert (figures["score"], figures["unsupported"], figures["unsupported_in_grading"]) == (
        1,
        0,
        1,
    )
