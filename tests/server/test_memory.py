"""The memory budget. Most tests weigh the episodes' files in place of the process."""

import gc
import resource
import sqlite3
import sys
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import psutil
import pytest

from linuxops_env import LinuxOpsEnv
from linuxops_env.host.sim.kernel.inodes import InodeTable
from linuxops_env.server import memory
from linuxops_env.server.memory import MemoryGauge, MemoryUse
from linuxops_env.server.settings import Settings, load_settings
from linuxops_env.server.shelf import Shelf

MB = 10**6
INITIALIZE = {"jsonrpc": "2.0", "id": 1, "method": "initialize"}


def fill(megabytes):
    file = "truncate -s {size} /tmp/$n; echo $n >> /tmp/$n"
    return f"for n in 1 2 3 4 5 6; do {file.format(size=megabytes * MB // 6)}; done"


@pytest.fixture
def scales(monkeypatch):
    """A budget of 10 MB, of which only the files of hosts that are still in memory take any."""
    tables, make, lock = weakref.WeakSet(), InodeTable.__init__, threading.Lock()
    seen = SimpleNamespace(peak=0)

    def note(table, *arguments):
        make(table, *arguments)
        with lock:
            tables.add(table)

    def read(self):
        with lock:
            files = [inode for table in tables for inode in [*table.changed.values()] if inode]
        used = sum({id(f.data): len(f.data) for f in files if len(f.data) > 10**5}.values())
        self.last, seen.peak = MemoryUse(10 * MB, used), max(seen.peak, used)
        return self.last

    monkeypatch.setattr(InodeTable, "__init__", note)
    monkeypatch.setattr(MemoryGauge, "read", read)
    # Otherwise each collection goes through all that the other tests have left.
    gc.freeze()
    yield seen
    gc.unfreeze()


def grown(api, megabytes=2):
    session = api.reset(task_id="scratch")
    assert api.step(session, "bash", script=fill(megabytes)).json()["observation"]["exit_code"] == 0
    return session


def test_past_the_budget_every_way_to_a_new_episode_is_refused_until_one_goes(server_with, scales):
    api = server_with()
    blank = api.rpc("openenv/session/create")["result"]["session_id"]
    deleted, ended, *kept = (grown(api) for _ in range(4))
    replies = [api.post("/reset"), api.post("/reset", json={"session_id": blank})]
    replies += [api.on(ended, "POST", "/fork"), api.post("/mcp", json=INITIALIZE)]
    replies += [api.post("/mcp", json=INITIALIZE | {"method": "openenv/session/create"})]
    for reply in replies:
        assert (reply.status_code, reply.headers["Retry-After"]) == (503, "5")
        assert "LINUXOPS_MAX_MEMORY_BYTES" in reply.text
    assert api.socket().ask("reset")["data"]["code"] == "CAPACITY_REACHED"
    assert api.socket("/mcp").rpc("initialize")["error"]["data"]["retry_after"] == 5
    assert api.get("/health").status_code == 200

    for free in (
        lambda: api.on(deleted, "DELETE", "/session"),
        lambda: api.step(ended, "submit"),
        lambda: api.reset(session_id=kept[0]),
    ):
        free()
        grown(api)
        assert api.post("/reset").status_code == 503
    assert api.state(ended).json()["done"]


def test_episodes_that_expire_make_room(server_with, scales):
    api = server_with(idle_seconds=0.5)
    socket = api.socket()
    socket.ask("reset", {"task_id": "scratch"})
    socket.ask("step", {"command": "bash", "args": {"script": fill(7)}})
    grown(api)
    time.sleep(0.6)
    assert api.post("/reset").status_code == 200


@pytest.mark.parametrize("kept_in", ["memory", "sqlite", "a full disk"])
def test_episodes_that_all_grow_later_play_as_they_would_alone(
    server_with, scales, tmp_path, monkeypatch, repair, kept_in
):
    async def no_space(*_):
        raise sqlite3.OperationalError("database or disk is full")

    if kept_in == "a full disk":
        monkeypatch.setattr(Shelf, "put", no_space)
    api = server_with(store=f"sqlite:///{tmp_path}/db" if kept_in == "sqlite" else "memory")
    # Private files, which grading need not search for secrets.
    scripts = [f"umask 077; x=$RANDOM; {fill(2)}", "echo $x; wc -c /tmp/6; rm /tmp/?"]
    actions = [*({"command": "bash", "args": {"script": s}} for s in scripts), *repair]
    sessions = [api.reset() for _ in range(7)]
    socket = api.socket()
    socket.ask("reset")

    def send(session, turn):
        if session is socket:
            return socket.ask("step", actions[turn])["data"]
        body = {"action": actions[turn], "request_id": str(turn)}
        return api.on(session, "POST", "/step", json=body).json()

    played = []
    with ThreadPoolExecutor(4) as pool:
        for turn in range(len(actions)):
            played.append([*pool.map(send, [socket, *sessions], [turn] * 8)])
            if turn == 0:
                assert api.post("/reset").status_code == 503
                assert [send(session, 0) for session in sessions] == played[0][1:]
                grades = [api.on(session, "GET", "/grader").json() for session in sessions]
    assert (scales.peak <= 10 * MB, api.metric("episodes_set_aside_total") > 0) == (True, True)
    with LinuxOpsEnv() as alone:
        alone.reset()
        for turn, action in enumerate(actions):
            assert played[turn] == [alone.step(action).model_dump(mode="json")] * 8
            if turn == 0:
                assert grades == [alone.grade().model_dump(mode="json")] * 7
        history = [step.model_dump(mode="json") for step in alone.history()]
    assert [api.on(session, "GET", "/history").json() for session in sessions] == [history] * 7
    assert api.post("/reset").status_code == 200


def test_an_episode_is_not_loaded_from_a_store_if_no_room_can_be_made(
    server_with, tmp_path, monkeypatch
):
    one, other = (server_with(store=f"sqlite:///{tmp_path}/db") for _ in range(2))
    session = one.reset()

    def spent(self):
        self.last = MemoryUse(MB, 2 * MB)
        return self.last

    monkeypatch.setattr(MemoryGauge, "read", spent)
    monkeypatch.setattr("linuxops_env.server.allocator.collect", lambda: None)
    reply = other.step(session, "ls", path="/")
    assert (reply.status_code, reply.headers["Retry-After"]) == (503, "5")
    assert one.step(session, "ls", path="/").json()["observation"]["step_count"] == 1
    assert other.on(session, "DELETE", "/session").status_code == 200


@pytest.mark.skipif(sys.platform != "linux", reason="only glibc is asked to give memory back")
def test_a_real_process_keeps_to_its_budget_and_gives_memory_back(launch):
    api = launch(max_memory_bytes="300MB")
    resident = psutil.Process(api.process.pid).memory_info
    idle, sessions = resident().rss, [api.reset(task_id="scratch") for _ in range(12)]
    for session in sessions:
        assert api.step(session, "bash", script=fill(24)).json()["observation"]["exit_code"] == 0
        assert resident().rss < 300 * MB
    assert api.post("/reset").status_code == 503
    for session in sessions:
        api.on(session, "DELETE", "/session")
    for _ in range(600):
        if resident().rss < idle + 30 * MB:
            break
        time.sleep(0.1)
    assert (resident().rss < idle + 30 * MB, api.post("/reset").status_code) == (True, 200)


@pytest.fixture
def budget_with(tmp_path, monkeypatch):
    """The budget, in MB, of a process that holds 100 on a machine that has 8,000 of 16,000 free."""

    def budget(membership="", files=(), limits=(), **settings):
        for name, text in {"membership": membership, **dict(files)}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n" if text else "")
        process = SimpleNamespace(
            memory_info=lambda: SimpleNamespace(rss=100 * MB, vms=500 * MB, data=200 * MB),
            rlimit=lambda kind: (dict(limits).get(kind, resource.RLIM_INFINITY), 0),
        )
        machine = SimpleNamespace(total=16_000 * MB, available=8_000 * MB)
        monkeypatch.setattr(memory.psutil, "Process", lambda: process)
        monkeypatch.setattr(memory.psutil, "virtual_memory", lambda: machine)
        monkeypatch.setattr(memory, "MEMBERSHIP", tmp_path / "membership")
        monkeypatch.setattr(memory, "CGROUPS", tmp_path)
        return round(MemoryGauge(Settings(**settings)).read().budget / MB)

    return budget


@pytest.mark.parametrize(
    ("given", "may_grow_by"),
    [
        ({}, 8000),
        ({"workers": 4}, 3900),
        ({"membership": "0::/", "files": {"memory.max": "max"}}, 8000),
        ({"membership": "0::/", "files": {"memory.max": 1100 * MB}}, 1000),
        ({"membership": "0::/", "files": {"memory.max": 1200 * MB}, "workers": 2}, 500),
        ({"membership": "0::/a/b", "files": {"a/memory.high": 600 * MB}}, 500),
        (
            {
                "membership": "0::/a",
                "files": {
                    "a/memory.max": 2000 * MB,
                    "a/memory.current": 1900 * MB,
                    "a/memory.stat": f"anon 1\ninactive_file {400 * MB}",
                },
            },
            500,
        ),
        (
            {
                "membership": "5:pids:/\n4:memory:/docker/abc\n0::/",
                "files": {"memory/memory.limit_in_bytes": 600 * MB},
            },
            500,
        ),
        ({"membership": "4:memory:/", "files": {"memory/memory.limit_in_bytes": 2**63}}, 8000),
    ],
)
def test_the_default_is_four_fifths_of_what_the_process_may_take(budget_with, given, may_grow_by):
    assert budget_with(**given) == may_grow_by * 4 / 5


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces these limits")
def test_each_process_has_its_own_ulimits(budget_with):
    assert budget_with(limits={resource.RLIMIT_AS: 1500 * MB}, workers=2) == 800
    assert budget_with(limits={resource.RLIMIT_DATA: 700 * MB}) == 400


def test_a_chosen_budget_is_for_all_workers_together(budget_with):
    assert budget_with(max_memory_bytes="2GB", workers=4) == 400
    for bad in ("lots", "0"):
        with pytest.raises(ValueError, match=r"^LINUXOPS_MAX_MEMORY_BYTES"):
            load_settings(max_memory_bytes=bad)
