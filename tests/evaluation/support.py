"""What the tests of evaluation and of the adapters share."""

import json
import re
import sys
import time
from pathlib import Path

import pytest
from typer.testing import CliRunner

from linuxops_env.cli import app
from scripted_endpoint import calls, says, scripted_endpoint

BIN = Path(sys.executable).parent
KEY = "key-0123456789-abcdef"
FIXES = [
    ("chmod", {"path": "/home/deploy/.ssh/authorized_keys", "mode": "600"}),
    ("chmod", {"path": "/etc/shadow", "mode": "640"}),
    ("chmod", {"path": "/etc/sudoers", "mode": "440"}),
]
# The second call needs the shell state of the first.
COUNTS = [
    ("bash", {"script": """n=$(awk '$3 == "ERROR"' app.log | wc -l)"""}),
    ("bash", {"script": "echo $n > count.txt"}),
    ("submit", {}),
]
HIDDEN_TASK = "incident/corrupt_shard"


def solver(request):
    """A model that solves security_audit and log-error-count, and gives up on anything else."""
    ticket = str(request["messages"][1]["content"])
    turn = sum(message["role"] == "assistant" for message in request["messages"])
    moves = FIXES if "authorized_keys" in ticket else COUNTS if "count.txt" in ticket else []
    return calls(moves[turn]) if turn < len(moves) else says("I am done.")


def assert_nothing_leaked(requests):
    assert requests
    for request in requests:
        shown = json.dumps([m for m in request["messages"] if m["role"] != "system"])
        assert not re.search(rf"reward|penalt|\btrap|{HIDDEN_TASK.partition('/')[2]}", shown)


def cli(*args, status=0):
    result = CliRunner().invoke(app, [str(arg) for arg in args], catch_exceptions=False)
    assert result.exit_code == status, result.output
    result.text = " ".join(result.output.split())
    return result


def lines_of(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def scored_and_errors(directory):
    files = (directory / name for name in ("episodes.jsonl", "errors.jsonl"))
    return [lines_of(path) if path.exists() else [] for path in files]


def keys_in(directory):
    return [(r["task_id"], r["seed"], r["repeat"]) for r in lines_of(directory / "episodes.jsonl")]


def timeless(directory):
    records = lines_of(directory / "episodes.jsonl")
    return sorted(json.dumps({**record, "started_at": 0, "seconds": 0}) for record in records)


def wait_for(condition, what):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.01)


def wait_for_episodes(directory, count):
    path = directory / "episodes.jsonl"
    wait_for(lambda: path.exists() and path.read_bytes().count(b"\n") >= count, "episodes")


def need_twin():
    from linuxops_env.host.real import doctor

    try:
        doctor.require()
    except ValueError as error:
        pytest.skip(str(error))


@pytest.fixture
def endpoint(monkeypatch):
    for name in ("API_BASE_URL", "MODEL_NAME", "HF_TOKEN", "LINUXOPS_SALT", "PRIME_API_KEY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("API_KEY", KEY)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with scripted_endpoint() as endpoint:
        endpoint.options = ["--agent", "llm", "--model", "scripted", "--base-url", endpoint.url]
        yield endpoint
