"""`linuxops-env serve` as a process: workers, signals, restarts and its log."""

import json
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import psutil
import pytest
from websockets.exceptions import ConnectionClosed

from linuxops_env.host.real import doctor
from linuxops_env.server.run import serve

COUNT = {"command": "bash", "args": {"script": "echo $((++n))"}}


def eventually(holds):
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def all_gone(processes):
    def runs(process):
        with suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    return not any(map(runs, processes))


def workers_of(api):
    children = psutil.Process(api.process.pid).children()
    return [each for each in children if "--multiprocessing-fork" in each.cmdline()]


def test_workers_need_a_store():
    with pytest.raises(ValueError, match=r"cannot share the memory store.*--store sqlite"):
        serve(workers=2, port=0)


def test_every_acknowledged_step_outlives_kill_9(launch, server_with, store):
    api = launch("--workers", "2", "--store", store)
    sessions = [api.reset(task_id="scratch") for _ in range(4)]
    acknowledged = dict.fromkeys(sessions, 0)

    def step(api, session):
        number = acknowledged[session] + 1
        # A new connection each time, so that both workers serve each session.
        headers = {"X-Session-Id": session, "Connection": "close"}
        reply = api.post("/step", headers=headers, json=COUNT | {"request_id": str(number)})
        assert reply.json()["observation"]["stdout"] == f"{number}\n"
        acknowledged[session] = number

    def play(session):
        with suppress(httpx.TransportError):
            while True:
                step(api, session)

    family = psutil.Process(api.process.pid).children()
    with ThreadPoolExecutor(4) as pool:
        players = [pool.submit(play, session) for session in sessions]
        try:
            eventually(lambda: api.metric("steps_replayed_total") >= 20)
            least = sum(acknowledged.values())
            assert api.metric("steps_total") >= least
        finally:
            api.process.kill()
    assert [player.result() for player in players] == [None] * 4
    eventually(lambda: all_gone(family))
    again = server_with(store=store)
    for session in sessions:
        assert again.state(session).json()["step_count"] - acknowledged[session] in (0, 1)
        step(again, session)


@pytest.mark.slow
def test_a_worker_that_dies_is_replaced(launch, store):
    api = launch("--workers", "2", "--store", store)
    api.headers["Connection"] = "close"
    session, first = api.reset(task_id="scratch"), workers_of(api)
    api.on(session, "POST", "/step", json=COUNT)
    assert len(first) == 2
    for worker in first:
        worker.kill()
    eventually(lambda: all_gone(first))
    assert api.on(session, "POST", "/step", json=COUNT).json()["observation"]["stdout"] == "2\n"
    second = workers_of(api)
    api.process.terminate()
    assert (api.process.wait(60), len(second), all_gone(second)) == (0, 2, True)


def test_sigterm_answers_the_steps_in_hand_and_the_log_has_no_secret(launch):
    api = launch(log_level="info", token="open-sesame")
    api.headers["Authorization"] = token = "Bearer open-sesame"
    slow = {"command": "bash", "args": {"script": "for i in {1..3000}; do ls; done; (exit 3)"}}
    session = api.reset(task_id="scratch")
    socket = api.socket(f"/ws?session_id={session}", {"Authorization": token})
    api.get(f"/state?session_id={session}"), api.get(f"/{session}")
    socket.connection.send(json.dumps({"type": "step", "data": slow}))
    # Frames are read in order, so the step has been taken in once the pong is back.
    assert socket.connection.ping().wait(30)
    api.get("/health")
    api.process.send_signal(signal.SIGTERM)
    assert json.loads(socket.connection.recv(timeout=60))["data"]["observation"]["exit_code"] == 3
    with pytest.raises(ConnectionClosed, match="1012"):
        socket.connection.recv(timeout=60)
    log = api.process.stderr.read()
    assert (api.process.wait(60), session in log, "sesame" in log) == (0, False, False)
    records = [json.loads(line) for line in log.splitlines()]
    assert {record["level"] for record in records} == {"info"}
    requests = [(r["route"], r["status"]) for r in records if r["event"] == "request"]
    assert requests == [("/reset", 200), ("/state", 200), ("other", 404), ("/health", 200)]


@pytest.mark.slow
def test_real_sessions_are_capped_and_a_killed_server_leaves_none_behind(launch):
    if lacking := [finding.need for finding in doctor.examine() if finding.problem]:
        pytest.skip(f"the real twin lacks {', '.join(lacking)}; see `linuxops-env doctor`")
    from linuxops_env.host.real import delegation

    api = launch(backends="sim,real", max_real_sessions=2)
    real, parents = {"backend": "real", "task_id": "scratch"}, delegation.find_parents()

    def groups():
        places = (parents.unified, *parents.legacy.values())
        return [g for place in places for g in place.glob(f"linuxops-{api.process.pid}-*")]

    with ThreadPoolExecutor(3) as pool:
        replies = list(pool.map(lambda _: api.post("/reset", json=real), range(3)))
    one, other, refused = sorted(replies, key=lambda reply: reply.status_code)
    assert (other.status_code, refused.status_code) == (200, 503)
    assert "LINUXOPS_MAX_REAL_SESSIONS" in refused.json()["detail"]
    socket = api.socket()
    socket.ask("reset")
    assert socket.ask("reset", real)["data"]["code"] == "CAPACITY_REACHED"
    assert socket.ask("state")["data"]["task_id"] == "security_audit"
    api.step(one.json()["session_id"], "submit")
    assert socket.ask("reset", real)["type"] == "observation"
    busy = api.reset(session_id=other.json()["session_id"], **real)
    api.step(busy, "bash", script="setsid nohup sleep 9001 > /dev/null 2>&1 &")
    sleep = {"command": "bash", "args": {"script": "sleep 9002"}}
    socket.connection.send(json.dumps({"type": "step", "data": sleep}))

    def guests():
        return psutil.Process(api.process.pid).children(recursive=True)

    def sleepers():
        return {each for each in psutil.process_iter(["name"]) if each.info["name"] == "sleep"}

    eventually(lambda: len(sleepers() & {*guests()}) == 2)
    family = guests()
    assert groups() and sum(each.name() == "systemd" for each in family) == 2
    api.process.kill()
    api.process.wait()
    eventually(lambda: all_gone(family))
    again = launch(backends="sim,real")
    assert (again.state(busy).status_code, groups()) == (404, [])
