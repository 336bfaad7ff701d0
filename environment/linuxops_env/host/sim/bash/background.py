"""Processes that run beside the agent's shell: units, cron jobs and `&`.

Each runs on a thread that is parked while it sleeps. A thread cannot be forked, so it is only a
cache: the process table holds a snapshot of the machine from every time that the process woke, and
running it again against those brings a new thread to the same point.
"""

import os
import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from typing import Final, NamedTuple, NoReturn

from linuxops_env.host.sim.bash import workers
from linuxops_env.host.sim.bash.jobs import INHERITED_STATE
from linuxops_env.host.sim.bash.sessions import BaseSession, cancellable
from linuxops_env.host.sim.bash.watchdog import TimedOut
from linuxops_env.host.sim.kernel.budget import STEP_WORK, Runaway
from linuxops_env.host.sim.kernel.clock import END_OF_TIME, EVENT_WORK
from linuxops_env.host.sim.kernel.execute import execute
from linuxops_env.host.sim.kernel.files import Files
from linuxops_env.host.sim.kernel.machine import Machine
from linuxops_env.host.sim.kernel.process import Output, Process
from linuxops_env.host.sim.kernel.processes import (
    SIGHUP,
    SIGKILL,
    Behaviour,
    Exit,
    ExitAt,
    ProcessRecord,
)
from linuxops_env.host.sim.kernel.registry import programs

EXEC_FAILED: Final = 203
MAX_PARKED: Final = 64
MAX_NESTING: Final = 32
WAKE_WORK: Final = 150
# What one process may add up over its life, in work to run again and in snapshots to keep.
MAX_LIFE_WORK: Final = 2 * STEP_WORK
MAX_LIFE_BYTES: Final = 256 * 2**20
_EXEC_WRAPPERS: Final = frozenset({"env", "nice", "nohup", "setsid", "stdbuf"})

_parked: dict["_Runner", None] = {}
_parked_lock = threading.Lock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_parked.clear)


class _Stop(BaseException):
    """Unwinds a process's thread."""


class _Waking(NamedTuple):
    """`machine` is None when nothing but the time had changed since the process fell asleep."""

    time: float
    machine: Machine | None
    earlier: "_Waking | None"


@dataclass(frozen=True)
class Waiting(Behaviour):
    ignores_hangup: bool = False

    def on_signal(self, machine: Machine, process: ProcessRecord, signal: int) -> None:
        if not (signal == SIGHUP and self.ignores_hangup):
            super().on_signal(machine, process, signal)


@dataclass(frozen=True, eq=False)
class Sleeping(Waiting):
    stdin: bytes = b""
    wakings: _Waking | None = None
    work: int = 0
    kept_bytes: int = 0

    def on_exit(self, machine: Machine, process: ProcessRecord) -> None:
        if isinstance(machine.launcher, ShellLauncher):
            machine.launcher.forget(process.pid)


@dataclass(frozen=True)
class _Wake:
    pid: int

    def fire(self, machine: Machine) -> None:
        if machine.processes.defer(self.pid, self):
            return
        if isinstance(machine.launcher, ShellLauncher):
            machine.launcher.wake(machine, self.pid)


@dataclass(frozen=True)
class Console:
    """The agent's output, for the jobs that were not redirected."""

    def write(self, machine: Machine, process: ProcessRecord, fd: int, data: bytes) -> None:
        if isinstance(machine.launcher, ShellLauncher):
            machine.launcher.console.write(fd, data)


class _ToSink(Output):
    def __init__(self, machine: Machine, pid: int) -> None:
        super().__init__()
        self._machine, self._pid = machine, pid

    def write(self, fd: int, data: bytes) -> None:
        record = self._machine.processes.get(self._pid)
        if record is not None and record.output is not None and data:
            record.output.write(self._machine, record, fd, data)


class _Runner(BaseSession):
    """One process's thread. After `step`, `sleeps_for` or `status` says why it stopped."""

    foreground = False

    def __init__(self, machine: Machine, pid: int, stdin: bytes) -> None:
        super().__init__(pid)
        self._machine, self._stdin = machine, stdin
        self._resume, self._paused = workers.closed_lock(), workers.closed_lock()
        self._cancels: list[Callable[[], None]] = []
        self._leader: Process | None = None
        self._stopping = False
        self._failure: BaseException | None = None
        self.ignores_hangup = False
        self.sleeps_for: float | None = None
        self.status: int | None = None

    # On the thread that drives it

    def step(self, backstop: float) -> None:
        if self._leader is None:
            workers.start(self._main, self._paused.release)
        else:
            self._resume.release()
        if not self._paused.acquire(timeout=max(0.0, backstop - time.monotonic())):
            self._stopping = True
            for cancel in self._cancels[:]:
                cancel()
            self._paused.acquire()
            self.stop()
            raise TimedOut
        failure, self._failure = self._failure, None
        if failure is not None:
            raise failure

    def stop(self) -> None:
        self._stopping = True
        if self.sleeps_for is not None:
            self._resume.release()
            self._paused.acquire()

    # On its own thread

    def _main(self) -> None:
        machine = self._machine
        record = machine.processes.get(self.pid)
        if record is None:
            return
        files = Files(machine.table, record.cred, record.cwd, record.umask)
        output = _ToSink(machine, self.pid)
        self._leader = Process(
            machine, self, record.argv, files, record.env, self._stdin or None, output
        )
        try:
            if INHERITED_STATE in record.env:
                env = {k: v for k, v in record.env.items() if k != INHERITED_STATE}
                machine.processes.update(self.pid, argv=("bash",), env=env)
            self.status = execute(self._leader)
        except OSError:
            self.status = EXEC_FAILED
        except _Stop:
            pass
        except BaseException as failure:
            self._failure = failure

    def execute(self, process: Process) -> int:
        if self._stopping or self._machine.processes.get(self.pid) is None:
            raise _Stop
        leader = self._leader
        if leader is not None and process.depth == leader.depth + 1:
            is_script = leader.name not in programs() and leader.path in process.args
            if is_script or leader.name in _EXEC_WRAPPERS:
                # These replace themselves with what they run, under the same pid.
                self._leader = process
                self.ignores_hangup |= leader.name == "nohup"
                name = leader.name if is_script else process.name
                argv = (process.path, *process.args)
                self._machine.processes.update(self.pid, argv=argv, name=name[:15])
        return execute(process)

    def running(self, cancel: Callable[[], None]) -> AbstractContextManager[float | None]:
        if self._stopping:
            raise _Stop
        return cancellable(self._cancels, cancel)

    def wait_until(self, process: Process, done: Callable[[], bool]) -> None:
        while not done():
            self.sleep(process, 1)

    def stay(self, process: Process) -> NoReturn:
        raise _Stop

    def _now(self) -> float:
        return self._machine.clock.now

    def _pass_time(self, process: Process, seconds: float) -> None:
        machine, wakes = self._machine, self._now() + seconds
        if self._stopping or machine.processes.get(self.pid) is None:
            raise _Stop
        if wakes > END_OF_TIME or (process is self._leader and process.name == "sleep"):
            # Nothing is left to run, so no thread is needed.
            machine.processes.update(self.pid, behaviour=Waiting(self.ignores_hangup))
            if wakes <= END_OF_TIME:
                machine.clock.schedule(wakes, ExitAt(self.pid))
            raise _Stop
        self.sleeps_for = seconds
        self._paused.release()
        self._resume.acquire()
        self.sleeps_for = None
        if self._stopping:
            raise _Stop


class ShellLauncher:
    """Belongs to one machine. `console` and `backstop` are the present step's."""

    def __init__(self, backstop: float = 0.0) -> None:
        self.console, self.backstop = Output(), backstop
        self._runners: dict[int, _Runner] = {}
        self._nesting = 0
        # Who last fell asleep, and with how much budget left: it shows if anything ran since.
        self._last_sleep: tuple[int, int] | None = None

    def begin_step(self, console: Output, backstop: float) -> None:
        self.console, self.backstop, self._last_sleep = console, backstop, None

    def start(self, machine: Machine, pid: int, stdin: bytes = b"") -> None:
        snapshot = machine.fork()
        past = Sleeping(stdin=stdin, wakings=_Waking(machine.clock.now, snapshot, None))
        self._run(machine, _Runner(machine, pid, stdin), past)
        if pid not in self._runners:
            # It never slept, so nothing can run it again.
            snapshot.discard()

    def wake(self, machine: Machine, pid: int) -> None:
        record = machine.processes.get(pid)
        if record is None or not isinstance(past := record.behaviour, Sleeping):
            return
        if machine.budget.left < STEP_WORK // 10:
            # End the step and not the process, or a long sleep would be a way to kill it.
            machine.clock.schedule(machine.clock.now, _Wake(pid))
            raise Runaway("background processes used up the step's budget while time passed")
        undisturbed = self._last_sleep == (pid, machine.budget.left + EVENT_WORK)
        snapshot = None if undisturbed else machine.fork()
        runner = self._claim(pid) or self._replay(machine, pid, past)
        kept = past.kept_bytes + (0 if undisturbed else 8192 + machine.table.stored_bytes)
        waking = _Waking(machine.clock.now, snapshot, past.wakings)
        self._run(machine, runner, Sleeping(False, past.stdin, waking, past.work, kept))

    def forget(self, pid: int) -> None:
        if runner := self._claim(pid):
            runner.stop()

    def close(self) -> None:
        for pid in list(self._runners):
            self.forget(pid)

    def _run(self, machine: Machine, runner: _Runner, past: Sleeping) -> None:
        pid, left = runner.pid, machine.budget.left
        self._nesting += 1
        outer, machine.processes.current = machine.processes.current, pid
        try:
            if self._nesting > MAX_NESTING:
                raise Runaway(f"jobs started each other more than {MAX_NESTING} levels deep")
            machine.budget.spend(WAKE_WORK)
            runner.step(self.backstop)
        except BaseException as failure:
            runner.stop()
            if isinstance(failure, Runaway):
                _kill(machine, pid)
            raise
        finally:
            self._nesting -= 1
            machine.processes.current = outer
        work = past.work + left - machine.budget.left
        if runner.sleeps_for is None:
            if runner.status is not None:
                machine.processes.exit(pid, Exit(runner.status))
        elif work > MAX_LIFE_WORK or past.kept_bytes > MAX_LIFE_BYTES:
            machine.note_unsupported("a background script that runs this long (it was killed)")
            runner.stop()
            _kill(machine, pid)
        else:
            sleeping = Sleeping(
                runner.ignores_hangup, past.stdin, past.wakings, work, past.kept_bytes
            )
            machine.processes.update(pid, behaviour=sleeping)
            machine.clock.schedule(machine.clock.now + runner.sleeps_for, _Wake(pid))
            self._last_sleep = (pid, machine.budget.left)
            self._park(runner)

    def _park(self, runner: _Runner) -> None:
        self._runners[runner.pid] = runner
        with _parked_lock:
            _parked[runner] = None
            oldest = next(iter(_parked)) if len(_parked) > MAX_PARKED else None
            if oldest is not None:
                del _parked[oldest]
        if oldest is not None:
            oldest.stop()

    def _claim(self, pid: int) -> _Runner | None:
        runner = self._runners.pop(pid, None)
        with _parked_lock:
            if runner not in _parked:
                return None
            del _parked[runner]
        return runner

    def _replay(self, machine: Machine, pid: int, past: Sleeping) -> _Runner:
        """The new thread must end up holding the real machine, so that poses as each snapshot."""
        wakings, waking = [], past.wakings
        while waking is not None:
            wakings.append(waking)
            waking = waking.earlier
        table, runner = machine.table, _Runner(machine, pid, past.stdin)
        real = (vars(machine).copy(), vars(table).copy())
        stand_in = ShellLauncher(self.backstop)
        try:
            for waking in reversed(wakings):
                if waking.machine is not None:
                    stand_in.close()
                    Machine.__init__(machine, stand_in, waking.machine)
                    vars(table).update(vars(machine.table))
                    machine.table, machine.files = table, Files(table)
                machine.clock.now, machine.processes.current = waking.time, pid
                machine.budget.refill()
                runner.step(self.backstop)
        finally:
            stand_in.close()
            vars(machine).update(real[0])
            vars(table).update(real[1])
        if runner.sleeps_for is None:
            raise RuntimeError(f"process {pid} did not repeat its past")
        return runner


def _kill(machine: Machine, pid: int) -> None:
    """The budget may be spent, and what the death sets off still has to happen."""
    left = machine.budget.left
    machine.budget.left = STEP_WORK // 100
    with suppress(Runaway):
        machine.processes.exit(pid, Exit(signal=SIGKILL))
    machine.budget.left = left
