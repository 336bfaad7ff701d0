"""Servers that share a store: any of them answers for any session."""

import json
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from linuxops_env import LinuxOpsEnv
from linuxops_env.host.sim.host import SimHost
from linuxops_env.server.refusals import StoreDown
from linuxops_env.server.run import serve
from linuxops_env.server.stores.sqlite import SqliteStore

SAMPLE = Path(__file__).with_name("stored") / "format-1.sql"
SAMPLE_SESSION = "0123456789abcdef0123456789abcdef"


@pytest.fixture
def pair(server_with, store):
    return server_with(store=store), server_with(store=store)


@pytest.fixture
def file(tmp_path):
    return tmp_path / "sessions.db"


def sql(file, script):
    with closing(sqlite3.connect(file)) as db:
        db.executescript(script)
        return "\n".join(db.iterdump())


def bash(api, session, script, **fields):
    body = {"action": {"command": "bash", "args": {"script": script}}, **fields}
    return api.on(session, "POST", "/step", json=body)


def stdout(reply):
    assert reply.status_code == 200, reply.text
    return reply.json()["observation"]["stdout"]


def test_an_episode_that_changes_server_at_every_step_is_the_same_as_in_process(pair, repair):
    scripts = ["cd /tmp; x=$RANDOM; f() { echo $x $PWD; }; sleep 99 &", "f; date; mktemp; jobs"]
    actions = [*({"command": "bash", "args": {"script": s}} for s in scripts), {"command": "?"}]
    env, session = LinuxOpsEnv(), pair[0].reset(seed=3)
    env.reset(seed=3)
    for turn, action in enumerate([*actions, {"command": "submit"}], 1):
        reply = pair[turn % 2].on(session, "POST", "/step", json=action)
        assert reply.json() == env.step(action).model_dump(mode="json")
    for path in ("/state", "/grader", "/history"):
        assert len({api.on(session, "GET", path).text for api in pair}) == 1
    assert pair[1].on(session, "GET", "/grader").json() == env.grade().model_dump(mode="json")


def test_resets_forks_and_closes_are_seen_everywhere(pair):
    one, other = pair
    session = one.reset(task_id="scratch")
    bash(one, session, "echo before > /tmp/a")
    clone = other.on(session, "POST", "/fork").json()["session_id"]
    other.reset(session_id=session, task_id="scratch")
    assert stdout(bash(one, session, "cat /tmp/a")) == ""
    assert stdout(bash(one, clone, "cat /tmp/a")) == "before\n"
    assert one.state(clone).json() == other.state(clone).json()
    assert other.on(session, "DELETE", "/session").status_code == 200
    assert one.post("/reset", json={"session_id": session}).status_code == 404
    assert (one.state(session).status_code, one.state(clone).status_code) == (404, 200)


def test_mcp_and_joined_sockets_follow_the_store(pair):
    one, other = pair
    session = one.rpc("openenv/session/create")["result"]["session_id"]
    socket = other.socket(f"/ws?session_id={session}")
    socket.ask("reset", {"task_id": "triage_easy"})
    assert "query_logs" in str(one.rpc("tools/list", session_id=session)["result"])
    one.rpc("tools/call", session_id=session, name="list_alerts")
    assert socket.ask("state")["data"]["step_count"] == 1


def test_concurrent_steps_through_two_servers_each_count_once(pair):
    session = pair[0].reset(task_id="scratch")
    with ThreadPoolExecutor(8) as pool:
        replies = pool.map(lambda n: bash(pair[n % 2], session, "echo $((++n))"), range(24))
        assert sorted(int(stdout(reply)) for reply in replies) == list(range(1, 25))


def test_a_request_id_sent_to_both_servers_at_once_is_applied_once(pair):
    session = pair[0].reset(task_id="scratch")

    def send(n):
        return bash(pair[n % 2], session, "echo $((++n))", request_id="a")

    with ThreadPoolExecutor(6) as pool:
        assert {stdout(reply) for reply in pool.map(send, range(6))} == {"1\n"}
    assert stdout(bash(pair[1], session, "echo $n")) == "1\n"


def test_limits_on_sessions_span_the_servers(server_with, store):
    limits = {"max_sessions": 3, "max_sessions_per_client": 1, "trusted_proxies": "127.0.0.1"}
    one, other = (server_with(store=store, **limits) for _ in range(2))
    visitor = {"X-Forwarded-For": "192.0.2.1"}
    ended = one.post("/reset", headers=visitor).json()["session_id"]
    assert other.post("/reset", headers=visitor).status_code == 429
    other.step(ended, "submit")
    assert other.post("/reset", headers=visitor).status_code == 200
    assert other.post("/reset", headers=visitor, json={"session_id": ended}).status_code == 429
    assert other.state(ended).json()["done"]
    live = [one.reset(), one.reset()]
    assert other.post("/reset").status_code == 503
    assert [other.state(each).status_code for each in (ended, *live)] == [404, 200, 200]


def test_an_idle_session_expires_unless_a_socket_holds_it(server_with, store):
    api = server_with(store=store, idle_seconds=1.5, max_sessions=2)
    held = api.reset()
    socket = api.socket(f"/ws?session_id={held}")
    socket.ask("state")
    idle = api.reset()
    time.sleep(1.8)
    assert (api.state(idle).status_code, socket.ask("state")["type"]) == (404, "state")
    api.reset()


@pytest.mark.logs_errors
def test_a_step_that_our_fault_ended_stays_ended(server_with, file, monkeypatch):
    one, other = (server_with(store=f"sqlite:///{file}") for _ in range(2))
    session = one.reset(task_id="scratch")
    with monkeypatch.context() as patch:
        patch.setattr(SimHost, "bash", lambda *_: 1 / 0)
        bash(one, session, "true")
    assert other.state(session).json()["observation"]["end_reason"] == "environment_error"
    assert other.on(session, "GET", "/grader").json()["score"] is None


def test_neither_a_token_nor_a_session_id_is_stored(server_with, file):
    one, other = (server_with(store=f"sqlite:///{file}") for _ in range(2))
    token, session = "hf_" + "aB3x" * 9, one.reset(task_id="triage_easy")
    body = {"command": "submit_diagnosis", "args": {"text": f"saw {token}"}, "request_id": "r"}
    first, again = (api.on(session, "POST", "/step", json=body) for api in (one, other))
    assert (first.status_code, first.json()) == (200, again.json())
    stored = sql(file, "")
    assert ("saw [masked token]" in stored, token in stored, session in stored) == (
        True,
        False,
        False,
    )


@pytest.mark.parametrize("written", [False, True])
def test_a_write_that_is_not_confirmed_can_be_retried(server_with, file, monkeypatch, written):
    api, append = server_with(store=f"sqlite:///{file}"), SqliteStore.append
    session = api.reset(task_id="scratch", episode_id="mine")

    async def unconfirmed(*arguments, **options):
        if written:
            await append(*arguments, **options)
        raise StoreDown

    with monkeypatch.context() as patch:
        patch.setattr(SqliteStore, "append", unconfirmed)
        assert bash(api, session, "echo $((++n))", request_id="a").status_code == 503
    state = api.state(session).json()
    assert (state["step_count"], state["episode_id"]) == (written, "mine")
    assert stdout(bash(api, session, "echo $((++n))", request_id="a")) == "1\n"


def test_the_sample_of_format_1_opens_and_goes_on(server_with, file):
    sql(file, SAMPLE.read_text())
    api = server_with(store=f"sqlite:///{file}")
    history = api.on(SAMPLE_SESSION, "GET", "/history").json()
    assert [step["observation"]["exit_code"] for step in history] == [0, 0, 137]
    assert stdout(bash(api, SAMPLE_SESSION, "x=kept; echo $x", request_id="second")) == "kept\n"
    assert stdout(bash(api, SAMPLE_SESSION, "echo $x; stat -c %a /etc/shadow")) == "kept\n640\n"


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"format":1', '"format":3', "stored in format 3"),
        ('{"request_id":"second"', "", "damaged"),
    ],
)
def test_a_log_that_cannot_be_read_is_refused_and_kept(server_with, file, old, new, cause):
    sql(file, SAMPLE.read_text().replace(old, new))
    api = server_with(store=f"sqlite:///{file}")
    for reply in api.state(SAMPLE_SESSION), api.step(SAMPLE_SESSION, "submit"):
        assert (reply.status_code, cause in reply.json()["detail"]) == (409, True)
    assert sql(file, "").count('INSERT INTO "lines"') == 4
    assert api.reset(session_id=SAMPLE_SESSION) == SAMPLE_SESSION


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        (SAMPLE.read_text() + "PRAGMA user_version = 2", "has layout 2"),
        ("CREATE TABLE mine (x)", "another program's"),
    ],
    ids=["newer", "foreign"],
)
def test_a_database_that_is_not_ours_is_left_alone(file, script, cause):
    sql(file, script)
    before = file.read_bytes()
    with pytest.raises(ValueError, match=cause):
        serve(store=f"sqlite:///{file}", port=0)
    assert file.read_bytes() == before


def test_a_store_that_cannot_be_opened_is_named_without_its_password(tmp_path):
    with pytest.raises(ValueError, match=r"cannot use .*/no/db: No such file"):
        serve(store=f"sqlite:///{tmp_path}/no/db", port=0)
    with pytest.raises(ValueError, match=r"cannot use .*/absent") as raised:
        serve(store=f"unix://:hunter2@{tmp_path}/absent", port=0)
    assert "hunter2" not in str(raised.value)


def test_redis_is_left_clean_and_its_layout_is_checked(server_with, redis_url):
    import redis

    api = server_with(store=redis_url, trusted_proxies="127.0.0.1")
    api.headers["X-Forwarded-For"] = "192.0.2.1"
    sessions = [api.reset(), api.reset()]
    api.step(sessions[0], "submit")
    with redis.Redis.from_url(redis_url) as client:
        [first, *_] = (client.lindex(key, 0) for key in client.keys("linuxops:log:*"))
        assert json.loads(first)["format"] == 2
        # As a restart of Redis would.
        client.script_flush()
        client.client_kill_filter(_type="normal")
        for session in sessions:
            assert api.on(session, "DELETE", "/session").status_code == 200
        assert client.keys("linuxops:*") == [b"linuxops:layout"]
        client.set("linuxops:layout", 2)
    with pytest.raises(ValueError, match="has layout 2"):
        serve(store=redis_url, port=0)


def test_a_store_keeps_real_episodes_to_sockets(server_with, file):
    api = server_with(store=f"sqlite:///{file}", backends="sim,real")
    reply = api.post("/reset", json={"backend": "real"})
    assert (reply.status_code, "/ws" in reply.json()["detail"]) == (422, True)
