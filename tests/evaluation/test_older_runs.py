"""A run of release 0.1.0 opens, and its scores are never mixed with today's."""

import csv
import json
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

from evaluation.runs import oracle_run
from evaluation.support import cli, keys_in
from linuxops_env import __version__
from linuxops_env.agents.remote import RemoteEnv
from linuxops_env.cli import app
from linuxops_env.server.run import running_in_background
from linuxops_env.tasks import suites, versions

pytestmark = pytest.mark.usefixtures("redrawn")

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
    assert "of 3 scores confirmed" in shown and "Release 0.1.0 recorded this run" in shown
    assert "3 episodes were left out, since their hosts are from another version" in shown
    assert "fault/" not in shown and "mixed/" not in shown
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


def from_earlier_suites(directory, tasks):
    """A run of this release, as it was stored before runs recorded the version of their hosts."""
    settings = json.loads((oracle_run(directory, tasks) / "run.json").read_text())
    assert settings.pop("hosts_version") == suites.VERSION
    (directory / "run.json").write_text(json.dumps(settings))
    return directory


def test_only_episodes_whose_hosts_are_unchanged_are_replayed_or_paired(tmp_path):
    tasks = "fault/unit-masked,log-error-count"
    earlier, today = from_earlier_suites(tmp_path / "a", tasks), oracle_run(tmp_path / "b", tasks)
    shown = cli("replay", earlier, "--concurrency", 1).text
    assert "1 of 1 scores confirmed" in shown and "hosts are from another version" in shown
    assert "2 of 2 scores confirmed" in cli("replay", today, "--concurrency", 1).text
    shown = cli("report", earlier, today).text
    assert " b 1 " in shown.partition("Paired comparison")[2]
    assert f"hosts from versions 4 and {suites.VERSION}" in shown


def test_a_run_whose_hosts_are_all_redrawn_is_neither_replayed_nor_resumed(tmp_path):
    run = from_earlier_suites(tmp_path, "fault/unit-masked")
    before = {path: path.read_bytes() for path in run.iterdir()}
    resume = (*ORACLE[:-1], "fault/unit-masked", "--seeds", 2, "--out", run)
    for command in ("replay", run), resume:
        assert "hosts are from another version" in cli(*command, status=2).text
    assert {path: path.read_bytes() for path in before} == before


def test_a_run_whose_hosts_are_unchanged_is_resumed(tmp_path):
    run = from_earlier_suites(tmp_path, "log-error-count")
    cli(*ORACLE, "--seeds", 2, "--out", run)
    assert len(keys_in(run)) == 2


@pytest.mark.parametrize(
    ("task_id", "family", "other", "is_redrawn"),
    [
        ("my-own-mix", "repair", 5, True),
        ("security_audit", "repair", 5, False),
        ("incident/retry_storm", "triage", 5, False),
        ("mixed/hard", "repair", 4, False),
        ("log-error-count", "shell", 1000, True),
    ],
)
def test_which_hosts_a_version_redraws(task_id, family, other, is_redrawn):
    assert versions.is_redrawn(task_id, family, 4, other) == is_redrawn
    assert versions.is_redrawn(task_id, family, other, 4) == is_redrawn


def test_a_server_of_another_release_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(RemoteEnv, "release", lambda _: "0.1.0")
    with running_in_background() as url:
        shown = cli(*ORACLE, "--url", url, "--out", tmp_path / "run", status=2).text
    assert "the server has release 0.1.0" in shown and not (tmp_path / "run").exists()
