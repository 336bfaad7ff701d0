"""The server's resident memory while episodes fill their disks, and after they are deleted.

    python benchmarks/memory.py [BUDGET]

Each case runs on a new server, under `linuxops-env serve` and under plain uvicorn. Linux only.
"""

import re
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
from servers import OURS, bash, machine, served

UVICORN = [sys.executable, "-m", "uvicorn", "server.app:app", "--log-level", "warning", "--port"]
FILES, FILE_BYTES = 9, 6_000_000
FILL = f"for n in $(seq {FILES}); do truncate -s {FILE_BYTES - 2} /tmp/$n; echo $n >> /tmp/$n; done"


def open_one(client: httpx.Client) -> str | None:
    reply = client.post("/reset", json={"task_id": "scratch"})
    return None if reply.status_code == 503 else reply.raise_for_status().json()["session_id"]


def run(client: httpx.Client, session: str, script: str) -> str:
    reply = client.post("/step", params={"session_id": session}, json=bash(script))
    seen = reply.raise_for_status().json()["observation"]
    assert seen["exit_code"] == 0, seen["stderr"]
    return seen["stdout"]


def one_by_one(client: httpx.Client, count: int) -> list[str]:
    sessions = []
    while len(sessions) < count and (session := open_one(client)):
        run(client, session, FILL)
        sessions.append(session)
    return sessions


def opened_first(client: httpx.Client, count: int) -> list[str]:
    """All are let in while they are small. Then eight at a time grow, and read their files."""
    sessions = [session for _ in range(count) if (session := open_one(client))]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda session: run(client, session, FILL), sessions))
        sizes = set(pool.map(lambda session: run(client, session, "wc -c < /tmp/9"), sessions))
    assert sizes == {f"{FILE_BYTES}\n"}, sizes
    return sessions


def megabytes(pid: int, field: str = "VmRSS") -> int:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.findall(rf"{field}:\s*(\d+)", status)[0]) * 1024 // 10**6


def measure(argv: list[str], fill: Callable[[httpx.Client, int], list[str]], count: int) -> str:
    settings = {"max_memory_bytes": sys.argv[1]} if len(sys.argv) > 1 else {}
    with (
        served(argv, **settings) as server,
        httpx.Client(base_url=f"http://127.0.0.1:{server.port}", trust_env=False) as client,
    ):
        client.timeout, pid = httpx.Timeout(300), server.process.pid
        idle, sessions = megabytes(pid), fill(client, count)
        for session in sessions:
            client.delete("/session", params={"session_id": session}).raise_for_status()
        time.sleep(10)
        return (
            f"{len(sessions)} of {count} let in; idle {idle} MB, peak {megabytes(pid, 'VmHWM')} MB,"
            f" 10 s after deleting {megabytes(pid)} MB; admits again: {bool(open_one(client))}"
        )


if __name__ == "__main__":
    print(machine())
    for name, argv in (("serve", OURS), ("uvicorn", UVICORN)):
        for fill, count in ((one_by_one, 24), (opened_first, 40)):
            print(f"{name}, {fill.__name__}: {measure(argv, fill, count)}", flush=True)
