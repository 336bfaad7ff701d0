"""A run of release 0.1.0 opens, and its scores are never mixed with today's."""

import csv
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

from evaluation.support import cli
from linuxops_env import __version__
from linuxops_env.agents.remote import RemoteEnv
from linuxops_env.cli import app
from linuxops_env.server.run import running_in_background

ORACLE = ("eval", "--agent", "oracle", "--concurrency", 1, "--tasks", "log-error-count")


@pytest.fixture
def older(tmp_path):
    return shutil.copytree(Path(__file__).with_name("samples") / "run-0.1.0", tmp_path / "older")


def test_it_is_reported_exported_and_replayed(older):
    shown = cli("report", older).text
    assert "Release 0.1.0" in shown and "Episodes scored 6" in shown
    assert "cannot be compared" not in shown
    assert len(cli("export", "chat", older).stdout.splitlines()) == 6
    # Whether a repair or triage score is confirmed depends on today's rules.
    shown = CliRunner().invoke(app, ["replay", str(older), "--concurrency", "1"]).output
    assert "of 6 scores confirmed" in shown and "Release 0.1.0 recorded this run" in shown
    assert "now an error" not in shown and "log-error-count" not in shown


def test_it_is_not_resumed(older):
    before = {path: path.read_bytes() for path in older.iterdir()}
    assert "must not be mixed" in cli(*ORACLE, "--out", older, status=2).text
    assert {path: path.read_bytes() for path in before} == before


def test_it_is_not_paired_with_a_run_of_today(older, tmp_path):
    cli(*ORACLE, "--out", tmp_path / "newer")
    shown = cli("report", older, tmp_path / "newer", "--csv", tmp_path / "all.csv").text
    assert "newer 0 - -" in shown.partition("Paired comparison")[2]
    warning = f"releases 0.1.0 and {__version__}"
    assert warning in shown and warning in (older / "report.html").read_text("utf-8")
    with (tmp_path / "all.csv").open(newline="") as file:
        assert [row["release"] for row in csv.DictReader(file)] == ["0.1.0"] * 6 + [__version__]


def test_a_server_of_another_release_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(RemoteEnv, "release", lambda _: "0.1.0")
    with running_in_background() as url:
        shown = cli(*ORACLE, "--url", url, "--out", tmp_path / "run", status=2).text
    assert "the server has release 0.1.0" in shown and not (tmp_path / "run").exists()
