"""Runs stages side by side, as far as the cores allow, and prints each one's log whole.

Usage: schedule.py PROGRAM [STAGE]... < PLAN

Each line of the plan has a stage's name, the cores that it keeps busy, and the stages that it
follows. `PROGRAM NAME` runs it. A stage of 0 cores mostly waits, and `alone` shares the machine
with nothing. Named stages run with those that they follow, and no others.
"""

import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

GRACE_SECONDS = 20
TAIL_LINES = 40


class Stage(NamedTuple):
    cores: int | None
    after: list[str]


def read_plan(lines: Iterable[str], wanted: list[str]) -> dict[str, Stage]:
    plan: dict[str, Stage] = {}
    for words in filter(None, (line.partition("#")[0].split() for line in lines)):
        name, cores, *after = words
        if name in plan or not plan.keys() >= set(after):
            sys.exit(f"error: {name} must be listed once, below the stages that it follows")
        plan[name] = Stage(None if cores == "alone" else int(cores), after)
    if unknown := [name for name in wanted if name not in plan]:
        sys.exit(f"error: no stage is named {unknown[0]!r}; there are {', '.join(plan)}")
    needed = set(wanted or plan)
    for name in reversed(plan):
        if name in needed:
            needed.update(plan[name].after)
    return {name: stage for name, stage in plan.items() if name in needed}


def fits(stage: Stage, running: list[Stage]) -> bool:
    cores = [each.cores for each in (stage, *running)]
    return not running or (None not in cores and sum(filter(None, cores)) <= 2)


class Job:
    def __init__(self, program: str, name: str) -> None:
        self.name, self.started = name, time.monotonic()
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 - `end` closes it
        self.process = subprocess.Popen(
            [program, name],
            stdin=subprocess.DEVNULL,
            stdout=self._log,
            stderr=subprocess.STDOUT,
            process_group=0,
        )

    def send(self, number: int) -> None:
        """To the stage and all that it started. What sudo started is not ours to signal."""
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, number)

    def end(self) -> str:
        """End whatever is left of the stage, and give its log."""
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(GRACE_SECONDS)
        self.send(signal.SIGKILL)
        self.process.wait()
        with self._log:
            self._log.seek(0)
            return self._log.read().decode(errors="replace")


class Run:
    def __init__(self, program: str, plan: dict[str, Stage]) -> None:
        self._program, self._plan, self._started = program, plan, time.monotonic()
        self._waiting, self._running = list(plan), list[Job]()
        self._seconds: dict[str, float] = {}
        self._passed: set[str] = set()
        self._failed_logs: dict[str, str] = {}
        self._is_stopped = False

    def stop(self, *_: object) -> None:
        self._is_stopped = True

    def play(self) -> bool:
        """A failure holds up only the stages that follow it."""
        try:
            self._start_what_fits()
            while self._running and not self._is_stopped:
                time.sleep(0.05)
                for job in [job for job in self._running if job.process.poll() is not None]:
                    self._finish(job)
                self._start_what_fits()
        finally:
            for job in self._running:
                job.send(signal.SIGTERM)
            while self._running:
                self._finish(self._running[0])
        self._sum_up()
        return self._passed == self._plan.keys() and not self._is_stopped

    def _say(self, text: str) -> None:
        print(f"== {text} (at {time.monotonic() - self._started:.0f}s)", flush=True)

    def _start_what_fits(self) -> None:
        for name in list(self._waiting):
            stage, others = self._plan[name], [self._plan[job.name] for job in self._running]
            if self._passed.issuperset(stage.after) and fits(stage, others):
                self._waiting.remove(name)
                self._running.append(Job(self._program, name))
                self._say(f"{name} starts")

    def _finish(self, job: Job) -> None:
        self._running.remove(job)
        log, self._seconds[job.name] = job.end(), time.monotonic() - job.started
        if job.process.returncode == 0:
            self._passed.add(job.name)
        else:
            self._failed_logs[job.name] = log
        self._say(f"{job.name} {self._outcome(job.name)}")
        print(log, flush=True)

    def _outcome(self, name: str) -> str:
        if name in self._waiting:
            return "NOT RUN"
        return "passed" if name in self._passed else "FAILED"

    def _sum_up(self) -> None:
        for name, log in self._failed_logs.items():
            print(f"== The end of {name}'s log", *log.splitlines()[-TAIL_LINES:], "", sep="\n")
        for name in self._plan:
            print(f"{name:<20}{self._seconds.get(name, 0):5.0f}s  {self._outcome(name)}")
        if self._failed_logs:
            self._say(f"FAILED: {' '.join(self._failed_logs)}")
        else:
            self._say("Stopped" if self._is_stopped else "Passed")


if __name__ == "__main__":
    run = Run(sys.argv[1], read_plan(sys.stdin, sys.argv[2:]))
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, run.stop)
    sys.exit(0 if run.play() else 1)
