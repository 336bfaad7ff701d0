"""Many clients against one server on loopback, some dropping and some misbehaving.

    python benchmarks/soak.py                 # 2,000 clients for ten minutes
    python benchmarks/soak.py --seconds 60 --clients 200 --workers 2 --store sqlite:///soak.db

Exits 1 on a 5xx, a logged fault, an answer from another episode, growing memory, or a session or
socket left behind.
"""

import argparse
import asyncio
import json
import random
import statistics
import tempfile
import time
from collections import Counter
from contextlib import suppress

import psutil
from servers import OURS, Served, bash, frame, machine, served
from websockets.exceptions import ConnectionClosed

from linuxops_env import LinuxOpsEnv

# Of the last quarter's memory over the second's. The first quarter fills the caches.
GROWTH_ALLOWED = 1.05
BAD_JSON = [b"{", b"[]", b"\xff\xfe", b"[" * 5000, b'{"type": 1e999}', b'{"command": "\\ud800"}']
RUNAWAYS = ["while :; do :; done", "yes | sort", "f() { f; }; f", "sleep infinity"]


class Soak:
    def __init__(self, server: Served, options: argparse.Namespace) -> None:
        self.server, self.options = server, options
        self.counts, self.faults, self.times = Counter(), Counter(), []
        self.deadline = time.monotonic() + options.seconds
        tasks = [t for t in LinuxOpsEnv().tasks() if t.family != "triage" and t.max_steps >= 8]
        self.tasks = [task.task_id for task in tasks]
        # Generated faults are most of the catalog, and their resets would be most of the work.
        self.weights = [1 if "/" in task_id else 20 for task_id in self.tasks]

    def fault(self, what: str) -> None:
        if what[:200] not in self.faults and len(self.faults) < 20:
            print("FAULT", what[:1000], flush=True)
        self.faults[what[:200]] += 1


class Client:
    """Each has an address of its own, so that the limits on clients are at work."""

    def __init__(self, soak: Soak, number: int) -> None:
        self.soak, self.rng = soak, random.Random(number)
        self.address = f"198.18.{number >> 8}.{number & 255}"
        self.socket = self.reader = self.writer = None

    async def run(self, habit) -> None:
        await self.think()
        while time.monotonic() < self.soak.deadline:
            try:
                async with asyncio.timeout(self.soak.options.seconds + 300):
                    await habit(self)
                self.soak.counts[habit.__name__] += 1
            except Exception as error:
                self.soak.fault(f"{habit.__name__}: {error!r}")
            finally:
                self.drop()
            await self.think()

    async def think(self) -> None:
        left = self.soak.deadline - time.monotonic()
        await asyncio.sleep(min(left, self.rng.uniform(0, 2 * self.soak.options.think)))

    def drop(self) -> None:
        for connection in self.socket, self.writer:
            if connection is not None:
                connection.transport.abort()
        self.socket = self.reader = self.writer = None

    async def send_http(self, line: str, body: bytes, length: int | None = None) -> None:
        """By hand, since httpx would spend more on 1,000 connections than the server does."""
        if self.writer is None:
            port = self.soak.server.port
            self.reader, self.writer = await asyncio.open_connection("127.0.0.1", port)
        head = f"{line} HTTP/1.1\r\nHost: soak\r\nX-Forwarded-For: {self.address}\r\n"
        self.writer.write(f"{head}Content-Length: {length or len(body)}\r\n\r\n".encode() + body)

    async def http(self, line: str, body: object, length: int | None = None, status: int = 200):
        raw = body if isinstance(body, bytes) else json.dumps(body).encode()
        await self.send_http(line, raw, length)
        head = (await self.reader.readuntil(b"\r\n\r\n")).lower()
        size = int(head.partition(b"content-length:")[2].split()[0])
        got, reply = int(head.split()[1]), json.loads(await self.reader.readexactly(size))
        self.soak.counts[f"HTTP {got // 100}xx"] += 1
        if got // 100 != status // 100:
            raise ValueError(f"{line.partition('?')[0]} gave {got}: {reply}")
        return reply

    async def ask(self, kind: str, data: object):
        self.socket = self.socket or await self.connect()
        await self.socket.send(frame(kind, data))
        reply = json.loads(await self.socket.recv())
        if reply["type"] == "error":
            raise ValueError(f"{kind} gave {reply}")
        return reply["data"]

    async def connect(self):
        return await self.soak.server.socket({"X-Forwarded-For": self.address})

    def choice(self) -> dict[str, object]:
        [task_id] = self.rng.choices(self.soak.tasks, self.soak.weights)
        return {"task_id": task_id, "seed": self.rng.randrange(1000), "view": "blind"}

    async def play(self, step, between=None) -> None:
        """Each step must find its own mark, in the shell and on the disk, and its own count."""
        mark, done = f"{self.rng.getrandbits(64):x}", 0
        for number in range(1, self.rng.randint(3, 7)):
            await self.think()
            if time.monotonic() > self.soak.deadline:
                return
            script = f"m=${{m:-{mark}}}; echo $m >> /dev/shm/marks; echo $m $(< /dev/shm/marks)"
            started = time.perf_counter()
            seen = (await step(bash(script), number))["observation"]
            self.soak.times.append(time.perf_counter() - started)
            undone = any("undone" in warning for warning in seen["warnings"])
            self.soak.counts["steps undone" if undone else "steps checked"] += 1
            done += not undone
            wanted = [] if undone else [mark] * (done + 1)
            if (seen["stdout"].split(), seen["step_count"]) != (wanted, number):
                raise ValueError(
                    f"MIXED in {seen['task_id']}: {seen['stdout']!r} {seen['stderr']!r}"
                )
            if between is not None:
                await between()

    async def play_on_socket(self, between=None) -> None:
        await self.ask("reset", self.choice())
        await self.play(lambda action, _number: self.ask("step", action), between)

    async def play_over_rest(self, *, flaky: bool) -> str:
        session = (await self.http("POST /reset", self.choice()))["session_id"]

        async def step(action, number):
            body = {"action": action, "session_id": session, "request_id": str(number)}
            if flaky:
                await self.send_http("POST /step", json.dumps(body).encode())
                await asyncio.sleep(self.rng.uniform(0, 0.01))
                self.drop()
            return await self.http("POST /step", body)

        await self.play(step)
        return session

    # The habits

    async def socket_episodes(self) -> None:
        await self.play_on_socket()
        if (await self.ask("step", {"command": "submit"}))["observation"]["score"] is None:
            raise ValueError("an episode ended with no score")
        await self.socket.close()

    async def rest_episodes(self) -> None:
        session = await self.play_over_rest(flaky=False)
        clone = (await self.http("POST /fork", {"session_id": session}))["session_id"]
        await self.http("POST /step", {"command": "submit", "session_id": session})
        if (await self.http("GET /state", {"session_id": clone}))["done"]:
            raise ValueError("MIXED: a fork ended with its original")
        for each in session, clone:
            await self.http("DELETE /session", {"session_id": each})

    async def sockets_cut_in_mid_step(self) -> None:
        await self.play_on_socket()
        await self.socket.send(frame("step", bash("sleep 100 & ls -R /etc")))

    async def retried_and_abandoned(self) -> None:
        await self.play_over_rest(flaky=True)

    async def bad_frames(self) -> None:
        async def garbage() -> None:
            await self.socket.send(self.rng.choice(BAD_JSON))
            if json.loads(await self.socket.recv())["type"] != "error":
                raise ValueError("a bad frame was accepted")

        await self.play_on_socket(garbage)
        await self.socket.send(b"\xff", text=True)
        with suppress(ConnectionClosed):
            await self.socket.recv()

    async def bad_requests(self) -> None:
        await self.http("POST /reset", self.rng.choice(BAD_JSON), status=400)
        await self.http("POST /step?session_id=guess", bash("id"), status=400)
        await self.http("POST /reset", b"{", length=2**30, status=400)
        self.drop()
        await self.send_http("POST /reset", b"{", length=100)
        await self.think()

    async def never_reading(self) -> None:
        await self.ask("reset", {})
        self.socket.transport.pause_reading()
        for _ in range(30):
            await self.socket.send('{"type": "state"}')
        await self.think()

    async def runaway_scripts(self) -> None:
        await self.ask("reset", {"task_id": "scratch"})
        await self.ask("step", bash(self.rng.choice(RUNAWAYS)))
        await self.think()


HABITS = {
    Client.socket_episodes: 450,
    Client.rest_episodes: 300,
    Client.sockets_cut_in_mid_step: 100,
    Client.retried_and_abandoned: 70,
    Client.bad_frames: 40,
    Client.bad_requests: 28,
    Client.never_reading: 10,
    Client.runaway_scripts: 2,
}


def footprint(server: Served) -> tuple[float, int, int]:
    """MiB, threads and descriptors, of the server and its children."""
    rows = []
    for each in (server.process, *server.process.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            rows.append((each.memory_info().rss / 2**20, each.num_threads(), each.num_fds()))
    return tuple(map(sum, zip(*rows, strict=True)))


async def run(soak: Soak) -> None:
    options, server, memory = soak.options, soak.server, []
    habits = random.Random(0).choices(list(HABITS), list(HABITS.values()), k=options.clients)
    clients = asyncio.gather(*(Client(soak, n).run(habit) for n, habit in enumerate(habits)))
    while (left := soak.deadline - time.monotonic()) > 0:
        await asyncio.sleep(min(left, options.seconds / 40))
        size, threads, descriptors = footprint(server)
        memory.append(size)
        if len(memory) % 4 == 0:
            print(
                f"{size:5.0f} MiB, {threads} threads, {descriptors} descriptors, "
                f"{len(soak.times)} steps, {soak.faults.total()} faults; {machine()}",
                flush=True,
            )
    await clients
    quarter = len(memory) // 4
    early, late = (statistics.median(m) for m in (memory[quarter : 2 * quarter], memory[-quarter:]))
    print(f"memory: {early:.0f} MiB in the second quarter, {late:.0f} MiB in the last")
    if late > early * GROWTH_ALLOWED:
        soak.fault("memory grew")
    # Abandoned sessions have to expire first.
    patience = time.monotonic() + options.idle + 30
    while left := server.metric("linuxops_sessions ") + server.metric("linuxops_sockets "):
        if time.monotonic() > patience:
            soak.fault(f"{left:.0f} sessions and sockets were left behind")
            break
        await asyncio.sleep(1)
    print("afterwards: {:.0f} MiB, {} threads, {} descriptors".format(*footprint(server)))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--clients", type=int, default=2000)
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--think", type=float, default=25, help="mean seconds between steps")
    parser.add_argument("--idle", type=float, default=120, help="seconds until a session expires")
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--store", default="memory")
    options = parser.parse_args()
    settings = {"workers": options.workers, "store": options.store, "idle_seconds": options.idle}
    with tempfile.TemporaryFile() as log:
        with served(OURS, log, trusted_proxies="127.0.0.1", **settings) as server:
            soak = Soak(server, options)
            asyncio.run(run(soak))
        log.seek(0)
        for line in log.read().decode().splitlines()[1:]:
            if '"level": "warning"' not in line:
                print(line[-2000:])
                soak.fault(f"the server logged {line}")
    cuts = statistics.quantiles(soak.times, n=100)
    print(f"step: median {cuts[49] * 1000:.0f} ms, p99 {cuts[98] * 1000:.0f} ms")
    print(*(f"{count:8} {what}" for what, count in sorted(soak.counts.items())), sep="\n")
    for what, count in soak.faults.most_common(20):
        print(f"FAULT {count} times: {what}")
    raise SystemExit(bool(soak.faults))


if __name__ == "__main__":
    main()
