"""The package as it is installed. `.ci/floors` repeats this on the lowest dependencies."""

import re
from importlib import metadata

import pytest
import typer

from evaluation.support import cli, endpoint, solver  # noqa: F401
from linuxops_env.cli import app

ONE_OF_EACH_FAMILY = ["security_audit", "fault/tls-expired", "git-restore-deleted", "triage_easy"]


def command_lines(command, *words):
    yield words
    for name, below in getattr(command, "commands", {}).items():
        yield from command_lines(below, *words, name)


@pytest.mark.parametrize("words", list(command_lines(typer.main.get_command(app))), ids=" ".join)
def test_every_command_has_help_and_refuses_an_unknown_option(words):
    assert re.search(rf"Usage: \S+ {' '.join(words)}", cli(*words, "--help").text)
    assert "--no-such" in cli(*words, "--no-such", status=2).text


def test_an_episode_of_each_family_is_solved():
    assert cli("baseline", *ONE_OF_EACH_FAMILY).text.count("PASS") == len(ONE_OF_EACH_FAMILY)


def test_the_inference_command_prints_the_tagged_lines(endpoint, monkeypatch):  # noqa: F811
    monkeypatch.setenv("API_BASE_URL", endpoint.url)
    monkeypatch.setenv("MODEL_NAME", "scripted")
    monkeypatch.delenv("ENV_BASE_URL", raising=False)
    endpoint.replies.append(solver)
    options = ["--tasks", "security_audit", "--seed", "2", "--clamp-score"]
    start, *steps, end = cli("inference", *options).stdout.splitlines()
    assert start == "[START] task=security_audit env=linuxops model=scripted"
    assert [line.split()[:2] for line in steps] == [["[STEP]", f"step={n}"] for n in (1, 2, 3)]
    assert end == "[END] success=true steps=3 score=0.990 rewards=0.32,0.32,0.32"


def test_the_description_reads_well_on_a_package_index():
    about = metadata.metadata("openenv-linuxops-env")
    description = about["Description"]
    assert about["Description-Content-Type"] == "text/markdown"
    assert description.startswith("# linuxops-env\n\nAn environment")
    assert "from linuxops_env import LinuxOpsEnv" in description
    assert re.findall(r"\]\((?!https?:).*", description) == []
