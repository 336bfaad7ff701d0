"""The server's speed and size, on loopback. Linux only; `steps` needs the openenv extra.

python benchmarks/server.py [steps] [sessions] [neighbours] [stores]
"""

import argparse
import asyncio
import json
import statistics
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from itertools import cycle

import httpx
from servers import OURS, Served, bash, frame, machine, served

from linuxops_env import LinuxOpsEnv
from linuxops_env.agents.conformance import solutions_of
from linuxops_env.agents.episodes import play
from linuxops_env.tasks.repair import CLASSIC

CLIENTS = 64
# The SDK's own server. Its environments have `step`, which it runs on a thread, and may add
# `step_async`, which it runs on the loop.
SDK = """
import sys, uvicorn
from openenv.core.env_server import Action, Environment, Observation, State, create_app

class Nothing(Environment):
    SUPPORTS_CONCURRENT_SESSIONS = True
    state = property(lambda self: State())
    def reset(self, seed=None, episode_id=None, **options): return Observation()
    def step(self, action, timeout_s=None, **options): return Observation()

class NothingAsync(Nothing):
    async def step_async(self, action, timeout_s=None, **options): return Observation()

app = create_app(globals()[sys.argv[1]], Action, Observation, max_concurrent_envs=10_000)
uvicorn.run(app, port=int(sys.argv[2]), log_level="critical")
"""
STAT = {"command": "stat", "args": {"path": "/etc/passwd"}}
RUNAWAYS = [
    "while :; do :; done",
    "while :; do ls -lR /etc > /dev/null; done",
    "yes | sort | head -n 1",
    "f() { f | f; }; f",
    "awk 'BEGIN { while (1) n++ }'",
    "python3 -c 'while True: pass'",
    "x=a; while :; do x=$x$x; done",
    "i=0; while :; do echo $i > /tmp/f$((i++)); done",
]


def sdk(environment: str) -> list[str]:
    return [sys.executable, "-c", SDK, environment]


def classic_episodes() -> list[tuple[str, bool]]:
    """Each task: reset, stat every file that it lists, then the oracle. True marks a step."""
    frames = []
    for task in CLASSIC:
        task_id = task.info.task_id
        with LinuxOpsEnv(task_id) as env:
            files = env.reset().observation.files
            fixes = [
                s.action.model_dump() for s in play(env, task_id, 0, solutions_of(task, 0).oracle)
            ]
        looks = [{"command": "stat", "args": {"path": row.path}} for row in files]
        actions = looks[: task.info.max_steps - len(fixes)] + fixes
        frames += [(frame("reset", {"task_id": task_id}), False)]
        frames += [(frame("step", action), True) for action in actions]
    return frames


async def ask(socket, text: str) -> str:
    await socket.send(text)
    reply = await socket.recv()
    if '"error"' in reply[:20]:
        raise SystemExit(f"unexpected reply: {reply[:300]}")
    return reply


async def step_rate(server: Served, frames: list[tuple[str, bool]], seconds: float):
    """Steps a second, and the server's CPU seconds a step. Resets cost time and do not count."""
    sockets = [await server.socket() for _ in range(CLIENTS)]
    for socket in sockets:
        await ask(socket, frame("reset", {}))
    started, cpu, steps = time.monotonic(), server.cpu_seconds(), 0

    async def client(socket) -> None:
        nonlocal steps
        for text, is_step in cycle(frames):
            if time.monotonic() > started + seconds:
                return
            await ask(socket, text)
            steps += is_step

    await asyncio.gather(*map(client, sockets))
    result = steps / (time.monotonic() - started), (server.cpu_seconds() - cpu) / steps
    await asyncio.gather(*(socket.close() for socket in sockets))
    return result


def engine_cpu(frames: list[tuple[str, bool]]) -> float:
    """CPU seconds a step of the same frames with no server, resets included."""
    messages = [json.loads(text) for text, _ in frames] * 20
    with LinuxOpsEnv() as env:
        started = time.process_time()
        for message in messages:
            env.step(message["data"]) if message["type"] == "step" else env.reset(**message["data"])
        return (time.process_time() - started) / sum(m["type"] == "step" for m in messages)


async def steps(options: argparse.Namespace) -> None:
    nothing = [(frame("step", {}), True)]
    contenders = {
        "ours, classic tasks": (OURS, classic_episodes()),
        "ours, state only": (OURS, [('{"type": "state"}', True)]),
        "SDK, step": (sdk("Nothing"), nothing),
        "SDK, step_async": (sdk("NothingAsync"), nothing),
    }
    rounds, engine = {name: [] for name in contenders}, []
    with ExitStack() as stack:
        servers = {
            name: stack.enter_context(served(argv)) for name, (argv, _) in contenders.items()
        }
        for _ in range(options.rounds):
            engine.append(engine_cpu(contenders["ours, classic tasks"][1]))
            for name, (_, frames) in contenders.items():
                rounds[name].append(await step_rate(servers[name], frames, options.seconds))
    print(
        f"WebSocket steps a second, {CLIENTS} clients; medians of {options.rounds} rounds in turn"
    )
    ours = rounds["ours, classic tasks"]
    for name, results in rounds.items():
        rates, cpu = zip(*results, strict=True)
        ratio = statistics.median(a[0] / b[0] for a, b in zip(ours, results, strict=True))
        print(
            f"  {name:20} {statistics.median(rates):6.0f} ({min(rates):.0f} to {max(rates):.0f}), "
            f"{statistics.median(cpu) * 1e6:.0f} us of server CPU a step; ours is {ratio:.2f}x"
        )
    print(f"  the engine alone takes {statistics.median(engine) * 1e6:.0f} us a classic step")


def footprint(server: Served) -> tuple[int, int, float]:
    process = server.process
    return process.num_threads(), process.num_fds(), process.memory_info().rss / 2**20


async def cpu_a_step(server: Served, socket) -> float:
    await ask(socket, frame("reset", {"task_id": "scratch"}))
    cpu, text = server.cpu_seconds(), frame("step", bash("echo hi"))
    for _ in range(1000):
        await ask(socket, text)
    return (server.cpu_seconds() - cpu) / 1000


async def hold_open(name: str, server: Served, count: int, action: object) -> None:
    first = await server.socket()
    alone = await cpu_a_step(server, first) if name == "ours" else None
    before, sockets = footprint(server), []

    async def opener(numbers) -> None:
        for _ in numbers:
            sockets.append(socket := await server.socket())
            await ask(socket, frame("reset", {}))
            await ask(socket, frame("step", action))

    numbers = iter(range(count))
    await asyncio.gather(*(opener(numbers) for _ in range(CLIENTS)))
    threads, descriptors, memory = footprint(server)
    print(
        f"  {name}: {count} sessions, {threads} threads, {descriptors - count - 1} descriptors "
        f"beside the sockets ({before[1] - 1} with one session), {memory:.0f} MiB "
        f"({(memory - before[2]) * 1024 / count:.0f} KiB a session)"
    )
    if alone is not None:
        crowded = await cpu_a_step(server, first)
        print(
            f"  CPU of a bash step: {alone * 1e6:.0f} us alone, {crowded * 1e6:.0f} us among them"
        )
    for socket in (first, *sockets):
        socket.transport.abort()


async def sessions(options: argparse.Namespace) -> None:
    print("Open sessions in one process, each on its own socket; ours have each used the shell")
    with served(OURS, max_sessions=options.sessions + 1) as server:
        await hold_open("ours", server, options.sessions, bash("cd /etc; x=1; ls | wc -l"))
    with served(sdk("Nothing")) as server:
        await hold_open("SDK", server, min(options.sessions, 500), {})


async def latencies(server: Served, seconds: float, scripts: list[str]) -> list[tuple[str, float]]:
    """Eight sessions take ordinary steps, 50 ms apart, while one more runs `scripts`."""
    times, running, deadline = [], "", time.monotonic() + seconds
    ordinary = [STAT, bash("grep -c root /etc/passwd"), bash("ls -l /etc | head -n 5")]

    async def neighbour() -> None:
        async with server.socket() as socket:
            while time.monotonic() < deadline:
                await ask(socket, frame("reset", {}))
                for action in ordinary * 2:
                    script, started = running, time.perf_counter()
                    await ask(socket, frame("step", action))
                    times.append((script, time.perf_counter() - started))
                    await asyncio.sleep(0.05)

    async def runaway() -> None:
        nonlocal running
        async with server.socket() as socket:
            for script in cycle(scripts):
                if time.monotonic() > deadline:
                    return
                running = script
                await ask(socket, frame("reset", {"task_id": "scratch"}))
                seen = json.loads(await ask(socket, frame("step", bash(script))))["data"]
                assert seen["observation"]["end_reason"] is None, seen

    await asyncio.gather(runaway(), *(neighbour() for _ in range(8)))
    return times


async def neighbours(options: argparse.Namespace) -> None:
    print("Time of other sessions' steps")
    with served(OURS) as server:
        await latencies(server, 1, [])
        for name, scripts in ("no runaway", []), ("a runaway", RUNAWAYS):
            times = await latencies(server, options.seconds * options.rounds * 2, scripts)
            cuts = statistics.quantiles([seconds * 1000 for _, seconds in times], n=100)
            print(f"  {name}: median {cuts[49]:.1f} ms, p99 {cuts[98]:.1f} ms, of {len(times)}")
            late = Counter(script for script, seconds in times if script and seconds > 0.1)
            for script, count in late.most_common():
                print(f"    {count} over 100 ms during: {script}")


def rest_step_seconds(clients: list[httpx.Client], count: int = 300) -> float:
    session = clients[0].post("/reset", json={"task_id": "scratch"}).json()["session_id"]
    times = []
    for _, client in zip(range(count), cycle(clients), strict=False):
        started = time.perf_counter()
        client.post("/step", json=bash("echo hi") | {"session_id": session}).raise_for_status()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


async def stores(options: argparse.Namespace) -> None:
    print("Median REST step of one client, by store")
    with tempfile.TemporaryDirectory() as directory, ExitStack() as stack:

        def client(store: str) -> httpx.Client:
            url = f"http://127.0.0.1:{stack.enter_context(served(OURS, store=store)).port}"
            return stack.enter_context(httpx.Client(base_url=url, trust_env=False, timeout=60))

        cases = {"memory": [client("memory")]}
        for name, url in ("SQLite", f"sqlite:///{directory}/db"), ("Redis", options.redis):
            if url:
                pair = [client(url), client(url)]
                cases |= {name: pair[:1], f"{name}, two servers in turn": pair}
        rounds = [[rest_step_seconds(c) for c in cases.values()] for _ in range(options.rounds)]
    medians = [statistics.median(column) for column in zip(*rounds, strict=True)]
    for name, seconds in zip(cases, medians, strict=True):
        print(f"  {name:28} {seconds * 1000:.2f} ms, {seconds / medians[0]:.2f}x memory")


def main() -> None:
    parts = {part.__name__: part for part in (steps, sessions, neighbours, stores)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help="by default all")
    parser.add_argument("--seconds", type=float, default=2, help="of one round")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--sessions", type=int, default=10_000)
    parser.add_argument("--redis", metavar="URL", help="a Redis of your own, for `stores`")
    options = parser.parse_args()
    if unknown := set(options.parts) - parts.keys():
        parser.error(f"no part is named {', '.join(unknown)}; there are {', '.join(parts)}")
    for name in options.parts or parts:
        asyncio.run(parts[name](options))
        print(f"  ({machine()})\n", flush=True)


if __name__ == "__main__":
    main()
