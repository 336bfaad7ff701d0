"""Where the time goes in the work whose aim is missed, sampled by py-spy (`pip install py-spy`).

    python benchmarks/profiles.py [--seconds 20] [--commands FILE] [WORK ...]

A sample counts for the innermost frame that is ours, so a layer includes the libraries it calls.
"""

import argparse
import itertools
import json
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from speed import FAULTS, command_cases, oracle_episode

from linuxops_env import LinuxOpsEnv
from linuxops_env.host.sim.host import SimHost
from server import classic_episodes

# The first prefix that fits a file names its layer.
LAYERS = {
    "host/sim/bash/": "bash",
    "host/sim/systemd/": "systemd",
    "host/sim/kernel/": "the kernel",
    "host/": "programs and daemons",
    "tasks/": "tasks and graders",
    "": "the engine and observations",
}
OUR_FRAME = re.compile(r"([^;(]+) \([^;]*/linuxops_env/([^;:)]+)")


def reset(_options: argparse.Namespace) -> Iterator[object]:
    env = LinuxOpsEnv()
    return (env.reset(*instance) for instance in zip(itertools.cycle(FAULTS), itertools.count()))


def episode(_options: argparse.Namespace) -> Iterator[object]:
    env = LinuxOpsEnv()
    instances = zip(itertools.cycle(FAULTS), itertools.count())
    return (oracle_episode(env, *instance) for instance in instances)


def classic(_options: argparse.Namespace) -> Iterator[object]:
    env, frames = LinuxOpsEnv(), [(json.loads(f)["data"], step) for f, step in classic_episodes()]
    return (env.step(data) if step else env.reset(**data) for data, step in itertools.cycle(frames))


def command(options: argparse.Namespace) -> Iterator[object]:
    live = [(SimHost.open(), case) for case in command_cases(options.commands)]
    for host, case in live:
        host.bash(case["setup"])
    return (host.bash(case["command"]) for host, case in itertools.cycle(live))


WORK = {work.__name__: work for work in (reset, episode, classic, command)}


def sample(name: str, options: argparse.Namespace) -> Iterator[tuple[str, int]]:
    """Stacks and their counts, from a child that says when its imports and set-up are done."""
    child = [sys.executable, __file__, "--child", f"--seconds={options.seconds}", name]
    child += [f"--commands={options.commands}"] if options.commands else []
    with (
        subprocess.Popen(child, stdout=subprocess.PIPE) as process,
        tempfile.NamedTemporaryFile("r") as output,
    ):
        assert process.stdout is not None
        process.stdout.readline()
        spy = ["py-spy", "record", "--format=raw", "--full-filenames", "--rate=200"]
        spy += [f"--duration={options.seconds}", f"--pid={process.pid}", f"--output={output.name}"]
        subprocess.run(spy, check=True, stdout=subprocess.DEVNULL)
        for line in output:
            stack, _, count = line.rpartition(" ")
            yield stack, int(count)


def report(name: str, options: argparse.Namespace) -> None:
    layers: Counter[str] = Counter()
    functions: Counter[str] = Counter()
    for stack, count in sample(name, options):
        if ours := OUR_FRAME.findall(stack):
            function, file = ours[-1]
            layers[next(LAYERS[prefix] for prefix in LAYERS if file.startswith(prefix))] += count
            functions[f"{function} in {file}"] += count
    print(f"{name}: {layers.total()} samples")
    for what, count in (*layers.most_common(), *functions.most_common(options.functions)):
        print(f"  {count / layers.total():4.0%} {what}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", nargs="*", help=f"of {', '.join(WORK)}; by default all")
    parser.add_argument("--seconds", type=int, default=20)
    parser.add_argument("--functions", type=int, default=3, help="how many of the largest to list")
    parser.add_argument("--commands", type=Path, help="as for speed.py")
    parser.add_argument("--child", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if unknown := set(options.work) - WORK.keys():
        parser.error(f"no work is named {', '.join(unknown)}; there are {', '.join(WORK)}")
    if options.child:
        work = WORK[options.work[0]](options)
        next(work)
        print("ready", flush=True)
        deadline = time.monotonic() + options.seconds + 1
        while time.monotonic() < deadline:
            next(work)
    elif shutil.which("py-spy") is None:
        parser.error("py-spy is not on the PATH; `pip install py-spy` provides it")
    else:
        for name in options.work or WORK:
            report(name, options)


if __name__ == "__main__":
    main()
