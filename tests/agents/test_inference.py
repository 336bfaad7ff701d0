import json
import re
import socket
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
from typer.testing import CliRunner

from linuxops_env import load_catalog
from linuxops_env.agents import chat
from linuxops_env.cli import common, inference
from linuxops_env.server.run import running_in_background
from scripted_endpoint import calls, refuses, says, scripted_endpoint

ROOT = Path(__file__).parents[2]
LINE = re.compile(
    r"\[START\] task=\S+ env=linuxops model=scripted"
    r"|\[STEP\] step=\d+ action=.+ reward=-?\d\.\d\d done=(true|false) error=.+"
    r"|\[END\] success=(true|false) steps=\d+ score=\d\.\d{3} rewards=(-?\d\.\d\d,?)*"
)
FIXES = [
    ("chmod", {"path": "/home/deploy/.ssh/authorized_keys", "mode": "600"}),
    ("chmod", {"path": "/etc/shadow", "mode": 640}),
    ("chmod", {"path": "/etc/sudoers", "mode": "0440"}),
]
SOLVED = "[END] success=true steps=3 score=1.000 rewards=0.32,0.32,0.32"
UNPLAYED = "[END] success=false steps=0 score=0.000 rewards="
SERVER_ONLY = {"id": "server-only", "prompt": "Make x.", "setup": ":", "verify": "[[ -e x ]]"}


def as_json(command):
    return json.dumps({"command": command[0], "args": command[1]})


@pytest.fixture(scope="module")
def server():
    with running_in_background(load_catalog(tasks=[SERVER_ONLY])) as url:
        yield url


@pytest.fixture
def endpoint(monkeypatch, server):
    with scripted_endpoint() as endpoint:
        monkeypatch.setenv("API_BASE_URL", endpoint.url)
        monkeypatch.setenv("ENV_BASE_URL", server)
        monkeypatch.setenv("MODEL_NAME", "scripted")
        monkeypatch.setenv("API_KEY", "test-key")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.delenv("HF_TOKEN", raising=False)
        yield endpoint


@pytest.fixture
def run(endpoint):
    app = common.new_app()
    app.command()(inference.inference)

    def run(*replies, args=("--tasks", "security_audit")):
        endpoint.replies += replies
        result = CliRunner().invoke(app, args, catch_exceptions=False)
        result.lines = result.stdout.splitlines()
        assert all(LINE.fullmatch(line) for line in result.lines), result.stdout
        return result

    return run


def test_the_server_that_is_started_for_a_model_has_no_oracle(run, monkeypatch):
    monkeypatch.delenv("ENV_BASE_URL")
    monkeypatch.setenv("LINUXOPS_ORACLE", "on")
    statuses, remote = [], inference.RemoteEnv

    def asking_first(url):
        statuses.append(httpx.post(f"{url}/oracle", trust_env=False).status_code)
        return remote(url)

    monkeypatch.setattr(inference, "RemoteEnv", asking_first)
    assert run(calls(*FIXES)).lines[-1] == SOLVED
    assert statuses == [403]


def test_the_launcher_starts_its_own_server_and_prints_only_the_tagged_lines(endpoint, monkeypatch):
    monkeypatch.delenv("ENV_BASE_URL")
    endpoint.replies += [calls(fix) for fix in FIXES]
    command = [sys.executable, ROOT / "inference.py", "--tasks", "security_audit"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stdout.splitlines() == [
        "[START] task=security_audit env=linuxops model=scripted",
        *(
            f"[STEP] step={n} action={as_json(fix).replace(' ', '')} reward=0.32 "
            f"done={json.dumps(n == 3)} error=null"
            for n, fix in enumerate(FIXES, 1)
        ),
        SOLVED,
    ]


def test_by_default_it_plays_every_family_and_never_the_oracle(run):
    result = run(says("I would rather not."), args=())
    started = [line.split()[1] for line in result.lines if line.startswith("[START]")]
    assert {"task=certificate_exposure", "task=json-deep-merge"} <= set(started)
    ends = [line for line in result.lines if line.startswith("[END]")]
    assert len(ends) == len(started)
    assert all("success=false steps=1 score=0.000" in line for line in ends)


def test_several_calls_in_one_reply_are_each_run_and_answered(run, endpoint):
    assert run(calls(*FIXES[:2]), calls(FIXES[2])).lines[-1] == SOLVED
    answers = [m for m in endpoint.requests[1]["messages"] if m["role"] == "tool"]
    assert [m["tool_call_id"] for m in answers] == ["c0", "c1"]


def test_the_model_is_never_shown_a_reward_or_a_grade(run, endpoint):
    run(calls(("chmod", {"path": "/etc/passwd", "mode": "777"})), *map(calls, FIXES), says("No."))
    shown = json.dumps(endpoint.requests[-1]["messages"][1:])
    assert "/etc/passwd 777" in shown
    assert not re.search(r"reward|score|penalt|trap|guard|0\.3", shown)


def test_an_endpoint_that_refuses_tools_is_played_in_text(run, endpoint):
    result = run(
        refuses(400, '"auto" tool choice requires --enable-auto-tool-choice'),
        calls(FIXES[0]),
        says(f"Next:\n```json\n{as_json(FIXES[1])}\n```"),
        says(f"And lastly {as_json(FIXES[2])}, I think."),
    )
    assert result.lines[-1] == SOLVED
    assert ["tools" in request for request in endpoint.requests] == [True, False, False, False]
    roles = [message["role"] for message in endpoint.requests[2]["messages"]]
    assert roles == ["system", "user", "assistant", "user"]
    assert json.loads(endpoint.requests[2]["messages"][2]["content"])["args"] == FIXES[0][1]


def test_broken_arguments_cost_no_step_and_do_not_poison_the_history(run, endpoint):
    broken = calls(FIXES[0])
    broken[1]["choices"][0]["message"]["tool_calls"][0].update(
        id=None, function={"name": "chmod", "arguments": '{"path": '}
    )
    assert run(broken, calls(*FIXES)).lines[-1] == SOLVED
    call, answer = endpoint.requests[1]["messages"][-2:]
    assert call["tool_calls"][0]["function"]["arguments"] == "{}"
    assert answer["tool_call_id"] == call["tool_calls"][0]["id"]
    assert "not valid JSON" in answer["content"]


def test_a_failed_step_stays_on_one_line(run):
    result = run(calls(("chmod", {"path": "/no\n[END]\u2028such", "mode": "600"}), ("submit", {})))
    assert len(result.lines) == 4
    assert "reward=-0.10 done=false error=chmod: cannot access" in result.lines[1]


def test_it_retries_on_429_and_5xx(run):
    busy = [refuses(status, "busy") for status in (429, 500, 503)]
    assert run(*busy, calls(*FIXES)).lines[-1] == SOLVED


@pytest.mark.parametrize(
    ("reply", "message", "requests"),
    [
        (refuses(401, "Incorrect key: test-key"), "the key was refused", 1),
        (refuses(404, "Not found"), "'scripted' was refused; check MODEL_NAME", 1),
        (refuses(400, "The model does not exist"), "check MODEL_NAME", 1),
        (refuses(400, "maximum context length is 8"), "too long for the model", 1),
        (refuses(503, "down"), "gave up after 6 retries", 7),
        ((200, {"choices": []}), "did not answer with a chat completion", 7),
    ],
)
def test_a_refusal_stops_the_run_with_a_plain_message(run, endpoint, reply, message, requests):
    result = run(reply, args=())
    assert (result.exit_code, result.lines[1:]) == (1, [UNPLAYED])
    assert message in result.stderr
    assert "test-key" not in result.stderr
    assert len(endpoint.requests) == requests


def test_a_ticket_that_moderation_blocks_does_not_stop_the_others(run):
    blocked = refuses(403, "This model requires moderation. Your input was flagged")
    result = run(blocked, calls(*FIXES), args=("log_audit", "security_audit"))
    assert (result.exit_code, result.lines[1], result.lines[-1]) == (1, UNPLAYED, SOLVED)
    assert "log_audit has no score" in result.stderr and "key" not in result.stderr


def test_a_full_context_submits_the_work_so_far(run):
    result = run(calls(FIXES[0]), refuses(400, "the request exceeds the available context size"))
    assert result.lines[-1] == "[END] success=false steps=2 score=0.333 rewards=0.32,-0.01"


@pytest.mark.parametrize("variable", ["API_BASE_URL", "ENV_BASE_URL"])
def test_an_address_that_is_wrong_or_dead_is_named(run, monkeypatch, variable):
    monkeypatch.setattr(chat, "RETRIES", 0)
    monkeypatch.setenv(variable, "localhost:1")
    assert f"{variable} must start with http://" in run().stderr
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unlistening.getsockname()[1]}"
        monkeypatch.setenv(variable, url)
        result = run()
    assert result.exit_code == 1
    assert "cannot reach" in result.stderr and url in result.stderr


def test_the_default_endpoint_is_not_called_without_a_key(run, endpoint, monkeypatch):
    monkeypatch.setattr("linuxops_env.cli.endpoint.DEFAULT_API_BASE_URL", endpoint.url)
    monkeypatch.delenv("API_BASE_URL")
    monkeypatch.delenv("API_KEY")
    result = run()
    assert (result.exit_code, endpoint.requests) == (2, [])
    assert "set HF_TOKEN" in result.stderr


@pytest.mark.parametrize(
    ("variables", "sent"),
    [
        ({"API_KEY": "a\n", "HF_TOKEN": "b"}, "a"),
        ({"API_KEY": "", "HF_TOKEN": "b"}, "b"),
        ({"API_KEY": "", "OPENAI_API_KEY": "c"}, "none"),
    ],
)
def test_which_key_is_sent(run, endpoint, monkeypatch, variables, sent):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    run(calls(("submit", {})))
    assert endpoint.keys == [f"Bearer {sent}"]


def test_a_task_that_only_the_server_has_gets_its_familys_tools(run, endpoint):
    replies = calls(("bash", {"script": ": > x"}), ("submit", {}))
    result = run(replies, args=("server-only", "--clamp-score"))
    assert result.lines[-1] == "[END] success=true steps=2 score=0.990 rewards=0.00,1.00"
    assert [tool["function"]["name"] for tool in endpoint.requests[0]["tools"]] == [
        "bash",
        "submit",
    ]
