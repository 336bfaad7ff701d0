"""The store goes away or stops being a primary, and comes back."""

import os
import shutil
import socket
import sqlite3
import subprocess
import time
from contextlib import ExitStack, closing

import pytest
from redis import Redis
from redis.backoff import ConstantBackoff
from redis.retry import Retry


@pytest.fixture
def start_redis(tmp_path_factory):
    program = os.environ.get("TEST_REDIS_SERVER") or shutil.which("redis-server")
    if program is None:
        pytest.skip("needs redis-server; .ci/stores installs one and runs this")
    with ExitStack() as stack:

        def start():
            home = tmp_path_factory.mktemp("redis")
            with socket.create_server(("127.0.0.1", 0)) as free:
                port = free.getsockname()[1]
            options = f"--bind 127.0.0.1 --port {port} --unixsocket s --repl-diskless-sync-delay 0"
            argv = [program, *options.split()]
            process = stack.enter_context(
                subprocess.Popen(argv, cwd=home, stdout=subprocess.DEVNULL)
            )
            stack.callback(process.kill)
            retry = Retry(ConstantBackoff(0.05), 200)
            client = stack.enter_context(Redis("127.0.0.1", port, retry=retry))
            client.ping()
            client.port, client.path, client.process = port, home / "s", process
            return client

        yield start


def health(api):
    reply = api.get("/health")
    return reply.status_code, reply.json()["status"]


@pytest.mark.parametrize("serves_stale_data", ["yes", "no"])
def test_after_redis_fails_over_the_server_follows_its_address(
    start_redis, server_with, tmp_path_factory, serves_stale_data
):
    old, new = start_redis(), start_redis()
    # The link stands for a name or a virtual address: moving it leaves connections as they are.
    address = tmp_path_factory.mktemp("address") / "s"
    address.symlink_to(old.path)
    api, stranded = (server_with(store=f"unix://{address}") for _ in range(2))
    session = api.reset(task_id="scratch")
    api.step(session, "bash", script="x=kept")
    new.replicaof("127.0.0.1", old.port)
    for _ in range(600):
        if new.info("replication")["master_link_status"] == "up":
            break
        time.sleep(0.05)
    new.replicaof("NO", "ONE")
    # It cannot catch up with its new primary, so it knows nothing of later sessions.
    new.config_set("requirepass", "sesame")
    old.config_set("replica-serve-stale-data", serves_stale_data)
    old.replicaof("127.0.0.1", new.port)

    assert health(api) == (503, "unhealthy")
    for reply in api.step(session, "submit"), api.post("/reset"), stranded.state("made-since"):
        assert (reply.status_code, reply.headers["Retry-After"]) == (503, "1")
    assert api.get("/").status_code == 200

    new.config_set("requirepass", "")
    address.unlink()
    address.symlink_to(new.path)
    assert api.step(session, "bash", script="echo $x").json()["observation"]["stdout"] == "kept\n"
    assert health(api) == health(stranded) == (200, "healthy")
    new.process.kill()
    new.process.wait()
    assert health(api) == (503, "unhealthy")


def test_a_full_redis_is_not_healthy(start_redis, server_with):
    redis = start_redis()
    api = server_with(store=f"redis://127.0.0.1:{redis.port}")
    redis.config_set("maxmemory", 1000)
    assert health(api) == (503, "unhealthy")
    redis.config_set("maxmemory", 0)
    assert health(api) == (200, "healthy")


def test_a_locked_database_is_not_healthy(server_with, tmp_path, monkeypatch):
    api = server_with(store=f"sqlite:///{tmp_path}/db")
    with monkeypatch.context() as patch, closing(sqlite3.connect(tmp_path / "db")) as db:
        patch.setattr("linuxops_env.server.stored.PROBE_SECONDS", 0.05)
        db.execute("BEGIN IMMEDIATE")
        assert health(api) == (503, "unhealthy")
    assert health(api) == (200, "healthy")
