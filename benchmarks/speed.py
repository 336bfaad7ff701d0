"""The simulation beside its baselines, in one run.

    python benchmarks/speed.py [--no-twin] [--no-server] [--commands FILE]

Times are medians. The rows against real Debian need the twin (`linuxops-env doctor`).
"""

import argparse
import gc
import itertools
import json
import os
import platform
import statistics
import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

from linuxops_env import LinuxOpsEnv
from linuxops_env.agents.conformance import solutions_of
from linuxops_env.agents.episodes import play
from linuxops_env.host.backends import Platform
from linuxops_env.host.real import doctor
from linuxops_env.models import Backend
from linuxops_env.tasks.catalog import built_in

FAULTS = [task.info.task_id for task in built_in() if task.info.task_id.startswith("fault/")][::7]
TREE = """
mkdir -p /data/logs /data/src; cd /data
for n in 1 2 3 4 5; do seq $((n * 40)) | sed "s/.*/line & of file $n/" > logs/$n.log; done
printf 'name,size\\na,3\\nb,12\\nc,7\\n' > src/table.csv; echo '{"a": [1, 2]}' > src/data.json
"""
COMMANDS = """
ls -l logs
cat src/table.csv
grep -c 'line 1' logs/*.log
find . -name '*.log' -size +1k
wc -l logs/* | sort -n | tail -2
awk -F, 'NR > 1 {s += $2} END {print s}' src/table.csv
sed -n 5,9p logs/3.log
cut -d' ' -f2 logs/2.log | sort | uniq -c | head -3
jq .a src/data.json
for f in logs/*; do basename $f .log; done
du -s logs
find . -type f | xargs md5sum
echo one > note; cat note
stat -c %s logs/1.log
head -n 3 logs/5.log | tr a-z A-Z
"""

Row = tuple[str, str, str, str]


def median_ms(work: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1e3


def bash(script: str) -> dict[str, object]:
    return {"command": "bash", "args": {"script": script}}


def classic() -> Iterator[Row]:
    env, seeds = LinuxOpsEnv("certificate_exposure"), itertools.count()
    yield (
        "Reset of a classic task",
        f"{median_ms(lambda: env.reset(seed=next(seeds)), 500):.2f} ms",
        "",
        "",
    )
    yield "Fork of one", f"{median_ms(env.fork, 500):.3f} ms", "", ""
    listed, times = solutions_of(built_in().get("certificate_exposure"), 0), []
    assert listed is not None and listed.oracle is not None
    actions = [step.action for step in play(env, "certificate_exposure", 0, listed.oracle)]
    for _ in range(200):
        env.reset()
        times += [median_ms(partial(env.step, action), 1) for action in actions]
    yield "Structured step of its oracle, graded", f"{statistics.median(times):.2f} ms", "", ""


def oracle_episode(env: LinuxOpsEnv, task_id: str, seed: int) -> None:
    listed = solutions_of(built_in().get(task_id), seed)
    assert listed is not None and listed.oracle is not None
    assert list(play(env, task_id, seed, listed.oracle))[-1].observation.score == 1


def generated(backend: Backend, rounds: int) -> dict[str, float]:
    """Every reset is of a seed that this process has not seen."""
    seeds, tasks = itertools.count(1000), itertools.cycle(FAULTS)
    with LinuxOpsEnv(backend=backend) as env:
        count = rounds * len(FAULTS)
        return {
            "reset": median_ms(lambda: env.reset(next(tasks), next(seeds)), count),
            "episode": median_ms(lambda: oracle_episode(env, next(tasks), next(seeds)), count),
        }


def idle_kilobytes(task_id: str, count: int, *, same_seed: bool) -> float:
    """What the Python heap holds for each."""
    gc.collect()
    tracemalloc.start()
    kept = [LinuxOpsEnv(task_id) for _ in range(count)]
    for seed, env in enumerate(kept):
        env.reset(seed=7 if same_seed else 5000 + seed)
        env.step(bash("cd /etc; n=$(ls | wc -l); echo $n > /tmp/n"))
    gc.collect()
    used = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    return used / count / 1024


def guest_kilobytes() -> float:
    """The proportional set size of one guest's processes, as the guest reports it."""
    with LinuxOpsEnv(FAULTS[0], backend="real") as env:
        env.reset()
        script = "cat /proc/[0-9]*/smaps_rollup 2>/dev/null | awk '/^Pss:/ {s += $2} END {print s}'"
        return float(env.step(bash(script)).observation.stdout)


def against_real(with_twin: bool) -> Iterator[Row]:
    ours, env = generated("sim", 5), LinuxOpsEnv(FAULTS[0])
    env.reset(seed=7)
    again = median_ms(lambda: env.reset(seed=7), 200)
    env.step(bash("systemctl restart nginx; x=1"))
    real = generated("real", 1) if with_twin else {}
    for name, mine, theirs in (
        ("Reset of a generated fault, new seed", ours["reset"], real.get("reset")),
        ("The same, on one of the last 128 seeds", again, real.get("reset")),
        ("Fork in mid-episode", median_ms(env.fork, 200), real.get("reset")),
        ("A whole oracle episode, graded", ours["episode"], real.get("episode")),
    ):
        versus = (f"{theirs:,.0f} ms", f"{theirs / mine:,.0f} times faster") if theirs else ("", "")
        yield name, f"{mine:.2f} ms", *versus
    guest = guest_kilobytes() if with_twin else 0
    for name, used in (
        (
            "Idle episode that has used the shell: classic",
            idle_kilobytes("log_audit", 200, same_seed=False),
        ),
        ("The same: a generated fault, own seed", idle_kilobytes(FAULTS[0], 40, same_seed=False)),
        (
            "The same: a generated fault, shared seed",
            idle_kilobytes(FAULTS[0], 200, same_seed=True),
        ),
    ):
        versus = (
            (f"{guest / 1024:.0f} MB", f"{guest / used:,.0f} times less") if guest else ("", "")
        )
        yield name, f"{used:.0f} kB", *versus


def command_cases(file: Path | None) -> list[dict[str, str]]:
    if file is not None:
        return list(map(json.loads, file.read_text().splitlines()))
    return [{"setup": TREE, "command": line} for line in COMMANDS.strip().splitlines()]


def command_ms(backend: Backend, cases: list[dict[str, str]]) -> float:
    """Each command runs in a shell that has just made its files."""
    times = []
    for setup, group in itertools.groupby(cases, lambda case: case["setup"]):
        with closing(Platform(backend).open()) as host:
            host.bash(setup)
            times += [median_ms(partial(host.bash, case["command"]), 9) for case in group]
    return statistics.median(times)


def commands(cases: list[dict[str, str]], with_twin: bool) -> Iterator[Row]:
    mine, theirs = command_ms("sim", cases), command_ms("real", cases) if with_twin else 0
    versus = (f"{theirs:,.0f} ms", f"{theirs / mine:,.0f} times faster") if theirs else ("", "")
    yield f"Median of {len(cases)} commands", f"{mine:.2f} ms", *versus


def growth() -> Iterator[Row]:
    env, look = LinuxOpsEnv("scratch"), bash("echo x >> /tmp/f; ls /etc | wc -l")
    env.reset()
    early = median_ms(lambda: env.step(look), 300)
    median_ms(lambda: env.step(look), 3000)
    late = median_ms(lambda: env.step(look), 300)
    yield (
        "A step after 3,300 others, against an early one",
        f"{late:.2f} ms",
        f"{early:.2f} ms",
        f"{late / early:.2f} times",
    )
    times = []
    for files in (100, 1000):
        env.reset()
        env.step(bash(f"mkdir /d; cd /d; seq {files} | xargs touch; seq {files * 20} > log"))
        times.append(
            median_ms(lambda: env.step(bash("find /d -type f | wc -l; grep -c 7 log")), 21)
        )
    yield (
        "find and grep on ten times the files and log",
        f"{times[1]:.1f} ms",
        f"{times[0]:.1f} ms",
        f"{times[1] / times[0]:.1f} times",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-twin", action="store_true")
    parser.add_argument("--no-server", action="store_true")
    parser.add_argument(
        "--commands", type=Path, help='JSONL of {"setup", "command"}, in place of our own commands'
    )
    args = parser.parse_args()
    if not args.no_twin:
        doctor.require()
    cases = command_cases(args.commands)
    print(
        f"{platform.machine()}, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}, "
        f"Python {platform.python_version()}\n"
    )
    print("| Work | Ours | Baseline | Ratio |\n|---|---|---|---|")
    with_twin = not args.no_twin
    for rows in (classic(), against_real(with_twin), commands(cases, with_twin), growth()):
        for row in rows:
            print(f"| {' | '.join(row)} |", flush=True)
    if not args.no_server:
        subprocess.run([sys.executable, Path(__file__).with_name("server.py")], check=True)


if __name__ == "__main__":
    main()
