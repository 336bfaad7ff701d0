"""Measures the commands that read a large run: peak memory, time and page size. Prints Markdown.

The run is a few of the oracle's episodes, copied under other seeds.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

CLI = str(Path(sys.executable).with_name("linuxops-env"))
TASKS = (
    "security_audit,log-error-count,triage_easy,fault/stale-lock,fault/proxy-wrong-port,mixed/easy"
)


def measure(*arguments: object) -> str:
    process = subprocess.Popen(
        [CLI, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"{arguments} ended with status {process.returncode}")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return f"{peak / 1e6:.0f} MB | {usage.ru_utime + usage.ru_stime:.1f} s"


def size(path: Path) -> str:
    return f"{path.stat().st_size / 1e6:.2f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", default=TASKS)
    parser.add_argument("--seeds", type=int, default=2000, help="for each task")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        run = Path(scratch, "run")
        play = ("eval", "--agent", "oracle", "--tasks", args.tasks, "--out", run)
        measure(*play, "--concurrency", 1)
        path = run / "episodes.jsonl"
        records = [json.loads(line) for line in path.read_bytes().splitlines()]
        with path.open("a", encoding="utf-8") as file:
            for seed in range(1, args.seeds):
                file.writelines(f"{json.dumps(record | {'seed': seed})}\n" for record in records)
        commands = {
            "--version": ["--version"],
            "eval, resumed with nothing to play": [*play, "--seeds", args.seeds],
            "report --csv": ["report", run, "--csv", run / "all.csv"],
            "export chat": ["export", "chat", run, "--out", run / "chat.jsonl"],
            "export atif": ["export", "atif", run, "--out", run / "atif"],
        }
        print("| Command | Peak memory | CPU time |\n|---|---|---|")
        for name, arguments in commands.items():
            print(f"| {name} | {measure(*arguments)} |", flush=True)
        count = len(records) * args.seeds
        print(f"\n{count} episodes in {size(path)}; report.html is {size(run / 'report.html')}.")


if __name__ == "__main__":
    main()
