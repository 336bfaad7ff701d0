"""Who runs next, and when time passes.

Processes take turns in the order that they became ready. A turn takes no time. The clock moves
only when nobody is ready, to the next event.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Final, Protocol

from linuxops_env.host.sim.kernel.budget import OUT_OF_WORK, Overworked, Runaway
from linuxops_env.host.sim.kernel.clock import END_OF_TIME
from linuxops_env.host.sim.kernel.files import Files
from linuxops_env.host.sim.kernel.oom import MAX_HELD_BYTES, MemoryWatch
from linuxops_env.host.sim.kernel.pacing import Pacing
from linuxops_env.host.sim.kernel.records import ProcessRecord
from linuxops_env.host.sim.kernel.signals import SIGKILL, SIGXCPU, Exit
from linuxops_env.host.sim.kernel.waiting import Ended, StepOver, Wait

if TYPE_CHECKING:
    from linuxops_env.host.sim.kernel.machine import Cluster, Machine

EVENT_WORK: Final = 20
TURN_WORK: Final = 10
# Kept back from a foreground turn, so that `timeout` can still end a program that never yields.
RESERVE: Final = 50_000
# Programs that wait in the middle of a turn, one inside another. Each takes Python's stack.
MAX_NESTED_TURNS: Final = 14
LONGEST_WAIT: Final = 400 * 86400.0
# How long a step waits for what may never come: as long as the twin does, or for a patient wait,
# longer than systemd's timeouts.
PATIENCE_SECONDS: Final = 30.0
LONG_PATIENCE_SECONDS: Final = 900.0
NEVER_ENDS: Final = "the command would never end"

_Key = tuple[int, int]


class Caller(Protocol):
    """A `Process` in the middle of its turn."""

    machine: "Machine"
    pid: int
    files: Files
    has_written: bool

    @property
    def record(self) -> ProcessRecord: ...


class Turn(Caller, Protocol):
    def take_turn(self) -> Exit | Wait | None: ...


BeginTurn = Callable[["Machine", ProcessRecord], Turn]


@dataclass(frozen=True)
class _Alarm:
    pid: int

    def fire(self, machine: "Machine") -> None:
        wait = machine.processes.waits.get(self.pid)
        if wait is not None and wait.until <= machine.clock.now:
            machine.processes.wake(self.pid)


def _give_up_on(machine: "Machine", record: ProcessRecord, reason: str) -> None:
    """It stays in the table until a signal ends it, so a grader sees what would still run."""
    machine.note_unsupported(f"{record.name}: {reason} (it will never finish)")
    if record.pid in machine.processes.live:
        machine.processes.drop_routine(record.pid)
        machine.processes.update(record.pid, caught=frozenset())


class Scheduler:
    """Processes and jobs are keyed by their machine's index and their number."""

    def __init__(self, cluster: "Cluster", parent: "Scheduler | None" = None) -> None:
        self._machines, self._clock, self._budget = cluster.machines, cluster.clock, cluster.budget
        self._begin_turn = cluster.begin_turn
        self._ready: dict[_Key, None] = parent._ready.copy() if parent else {}
        self._pollers: dict[_Key, None] = parent._pollers.copy() if parent else {}
        # Most timed waits end before the clock moves, so their alarms are set only when it does.
        self._unset_alarms: dict[_Key, None] = parent._unset_alarms.copy() if parent else {}
        self._pacing: Pacing = parent._pacing.fork() if parent else Pacing()
        # A background turn has this whatever the step has left, so luck cuts no service short.
        self._background_work = self._budget.step_work // 2
        self._memory: MemoryWatch = parent._memory.fork() if parent else MemoryWatch()
        self._in_turn: list[_Key] = []
        self._stirred, self._idles_until = False, 0.0
        # The job that the host is waiting for, when it began, and how far the clock may go now.
        self._foreground: _Key | None = None
        self._finished: Callable[[], bool] = bool
        self._began = self._last_reason = self._horizon = self._clock.now

    def enqueue(self, machine_index: int, pid: int) -> None:
        self._ready[machine_index, pid] = None

    # For the host

    def run_foreground(self, machine: "Machine", job: int, finished: Callable[[], bool]) -> None:
        """Run everything until a job has finished. Raises Runaway if it cannot."""
        self._foreground, self._finished = (machine.index, job), finished
        self._began = self._last_reason = self._horizon = self._clock.now
        try:
            while not finished():
                self._proceed()
        finally:
            self._pacing.forget(self._foreground)
            self._foreground, self._finished = None, bool

    def run_until(self, deadline: float, finished: Callable[[], bool] = bool) -> None:
        """Let time pass to the deadline, or until something is so and nobody is ready."""
        self._horizon = deadline = min(deadline, END_OF_TIME)
        self._stirred, self._idles_until = True, deadline if finished is bool else 0.0
        while True:
            while self.run_one():
                pass
            if finished():
                return
            if not self._fire_next(deadline):
                self._clock.now = max(self._clock.now, deadline)
                return

    def run_one(self, first: _Key | None = None) -> bool:
        """Give a turn to one that is ready: to `first` or one of its descendants, if possible."""
        ready = self._ready
        if not ready:
            if not (self._stirred and self._pollers):
                return False
            self._stirred = False
            ready.update(self._pollers)
        self._check_budget()
        key = next(iter(ready))
        if first is not None and key < first:
            key = next((other for other in ready if other >= first), key)
        del ready[key]
        self._turn(key)
        return True

    # For a process in the middle of its turn

    def is_in_front(self, process: Caller) -> bool:
        return (process.machine.index, process.record.job) == self._foreground

    def is_next(self, machine: "Machine", pid: int) -> bool:
        """Whether a new child could run at once, inside its parent's turn, out of nobody's way."""
        return len(self._in_turn) < 4 and [*self._ready] == [(machine.index, pid)]

    def skip_to(self, until: float) -> None:
        """Let time pass in the middle of a turn, but only if nothing else could happen in it."""
        if self._ready or self._pollers or self._unset_alarms or len(self._in_turn) > 1:
            return
        is_waiting = self._foreground is not None and not self._finished()
        limit = min(self._clock.quiet_until(), self._horizon if is_waiting else self._idles_until)
        if self._clock.now < until < limit:
            self._clock.now = until

    def run_ready(self) -> None:
        """Run those that are ready, for as long as no time has to pass."""
        while self._ready and self._budget.total > 2 * RESERVE:
            self.run_one()

    def run_child(self, process: Caller, child: int) -> None:
        """Run a child, and whoever it needs, until it ends or time would have to pass."""
        live, first = process.machine.processes.live, (process.machine.index, child)
        if len(self._in_turn) <= MAX_NESTED_TURNS:
            while child in live and process.pid in live and self.run_one(first):
                pass
        if process.pid not in live:
            raise Ended

    def wait_in_turn(
        self, process: Caller, finished: Callable[[], bool], wait: Wait, child: int | None = None
    ) -> None:
        """Run the others until something is so. This is how a plain function waits.

        Its Python stack cannot be copied, so the step cannot end before the wait does. It is given
        up on, loudly, if that would take long.
        """
        table, key = process.machine.processes, (process.machine.index, process.pid)
        if len(self._in_turn) > MAX_NESTED_TURNS:
            raise Runaway(f"programs ran each other more than {MAX_NESTED_TURNS} levels deep")
        first = None if child is None else (key[0], child)
        self._park(key, wait)
        self._pollers.pop(key, None)
        # A condition is looked at only once the rest have settled, as a poller's is.
        while (wait.polls and self._ready) or not finished():
            if process.pid not in table.live:
                raise Ended
            if self.run_one(first):
                continue
            if self._foreground is not None and not self._finished():
                self._proceed()
            elif not self._fire_next(self._horizon + LONG_PATIENCE_SECONDS):
                _give_up_on(process.machine, process.record, "waiting for this long")
                raise Ended
        table.waits.pop(process.pid, None)
        if process.pid not in table.live:
            raise Ended

    # Time

    def _proceed(self) -> None:
        if self.run_one() or self._fire_next(self._horizon):
            return
        horizon = self._reasonable_horizon()
        if horizon <= self._horizon:
            self._clock.now = max(self._clock.now, self._horizon)
            raise StepOver(OUT_OF_WORK if self._budget.total < 2 * RESERVE else NEVER_ENDS)
        self._horizon = horizon

    def _reasonable_horizon(self) -> float:
        """How long to go on waiting for the foreground job."""
        own, others, patient = math.inf, math.inf, False
        for machine in self._machines:
            table = machine.processes
            self._budget.spend(len(table.waits) >> 2)
            for pid, wait in table.waits.items():
                timed = self._horizon < wait.until <= self._began + LONGEST_WAIT
                if (machine.index, table.live[pid].job) == self._foreground:
                    own, patient = min(own, wait.until) if timed else own, patient or wait.patient
                elif timed:
                    others = min(others, wait.until)
        if own < math.inf or (patient and others < math.inf):
            self._last_reason = own if own < math.inf else others
            return self._last_reason
        return self._last_reason + (LONG_PATIENCE_SECONDS if patient else PATIENCE_SECONDS)

    def _fire_next(self, deadline: float) -> bool:
        clock, budget = self._clock, self._budget
        for index, pid in self._unset_alarms:
            wait = self._machines[index].processes.waits.get(pid)
            if wait is not None and wait.until <= END_OF_TIME:
                clock.schedule(wait.until, index, _Alarm(pid))
        self._unset_alarms.clear()
        self._check_budget()
        due = clock.take_next(deadline)
        if due is None:
            return False
        self._stirred, outer = True, budget.allow(self._background_work)
        try:
            budget.spend(EVENT_WORK)
            due[1].fire(self._machines[due[0]])
        except Runaway as runaway:
            raise StepOver(*runaway.args) from None
        except Exception:
            self._machines[due[0]].note_crash("a daemon")
        finally:
            budget.allow(outer)
        return True

    def _check_budget(self) -> None:
        if self._budget.total <= 0:
            raise StepOver(OUT_OF_WORK)

    # Turns

    def _turn(self, key: _Key) -> None:
        machine, pid, budget = self._machines[key[0]], key[1], self._budget
        table = machine.processes
        record = table.live.get(pid)
        polled = self._pollers.pop(key, False) is None
        if record is None or record.stopped or pid not in table.routines:
            return
        if pid in table.descriptions.stalled or key in self._in_turn:
            return
        job = (key[0], record.job)
        earlier, rest = table.waits.pop(pid, None), self._pacing.rests_until(job)
        # One whose time has come goes ahead, or a busy job would starve its own `timeout`.
        if rest > self._clock.now and (earlier is None or earlier.until > self._clock.now):
            self._park(key, Wait(min(rest, earlier.until if earlier else rest)))
            return
        in_front, total = job == self._foreground, budget.total
        allowed = max(total - RESERVE, total // 2) if in_front else self._background_work
        outer, previous, table.current = budget.allow(allowed), table.current, pid
        process = self._begin_turn(machine, record)
        self._in_turn.append(key)
        try:
            budget.spend(TURN_WORK)
            outcome = process.take_turn()
        except Runaway as runaway:
            self._cut_short(machine, record, runaway, in_front)
            return
        finally:
            self._in_turn.pop()
            table.current, process.files.owner = previous, None
            spent = allowed - budget.allow(outer)
        self._stirred |= not (polled and outcome == earlier) or process.has_written
        if self._pacing.charge(job, spent, self._clock.now, in_front):
            self._show_busy(machine, pid)
        if isinstance(outcome, Exit):
            self._memory.forget(key)
            self._end(machine, pid, outcome)
        elif outcome is None:
            if pid in table.live:
                # A daemon has dealt with all that it was asked.
                self._pacing.forget(job)
        elif pid in table.live:
            self._await(key, job, outcome, earlier)
            if self._memory.note(key, spent):
                self._free_memory()

    def _await(self, key: _Key, job: _Key, wait: Wait, earlier: Wait | None) -> None:
        if wait.until <= self._clock.now:
            self._ready[key] = None
            return
        # One that was woken for nothing already has its alarm.
        is_new = earlier is None or earlier.until != wait.until
        self._park(key, wait, is_new)
        if is_new and wait.until < math.inf:
            self._pacing.forget(job)
            table = self._machines[key[0]].processes
            if table.live[key[1]].cpu:
                table.update(key[1], cpu=0.0)

    def _free_memory(self) -> None:
        waiting: dict[_Key, object] = {
            (machine.index, pid): routine
            for machine in self._machines
            for pid, routine in machine.processes.routines.items()
            if (machine.index, pid) not in self._in_turn
        }
        if (victim := self._memory.find_victim(waiting)) is not None:
            machine = self._machines[victim[0]]
            name, most = machine.processes.live[victim[1]].name, MAX_HELD_BYTES >> 20
            machine.note_unsupported(f"{name}: killed, since programs held more than {most} MiB")
            self._end(machine, victim[1], Exit(signal=SIGKILL))

    def _park(self, key: _Key, wait: Wait, needs_alarm: bool = True) -> None:
        self._machines[key[0]].processes.waits[key[1]] = wait
        if needs_alarm and wait.until < math.inf:
            self._unset_alarms[key] = None
        if wait.polls:
            self._pollers[key] = None

    def _end(self, machine: "Machine", pid: int, how: Exit) -> None:
        """What an end sets off has to happen, whatever is left of the budget."""
        outer = self._budget.allow(self._background_work)
        try:
            record = machine.processes.get(pid)
            machine.processes.exit(pid, how)
            if record is not None and record.job == pid:
                self._pacing.forget((machine.index, pid))
        except Exception:
            machine.note_crash("a daemon")
        finally:
            self._budget.allow(outer)

    def _show_busy(self, machine: "Machine", pid: int) -> None:
        record = machine.processes.get(pid)
        if record is None:
            return
        if not record.cpu:
            machine.processes.update(pid, cpu=99.0)
        soft, hard = record.limits.get("cpu", (-1, -1))
        if 0 <= soft <= self._clock.now - record.started:
            machine.processes.signal(pid, SIGKILL if soft == hard else SIGXCPU)

    def _cut_short(
        self, machine: "Machine", record: ProcessRecord, runaway: Runaway, in_front: bool
    ) -> None:
        """A turn passed a limit, and what its process was doing is lost."""
        table, pid = machine.processes, record.pid
        self._budget.allow(self._background_work)
        is_timed = any(
            self._clock.now < wait.until < math.inf and table.live[other].job == record.job
            for other, wait in table.waits.items()
        )
        if isinstance(runaway, Overworked) and (is_timed or not in_front) and record.ppid:
            # It is taken to be an endless loop: it stays, busy, until a signal ends it.
            _give_up_on(machine, record, "this much work")
            if pid in table.live:
                table.update(pid, cpu=99.0)
        elif in_front:
            raise StepOver(*runaway.args) from None
        else:
            machine.note_unsupported(f"{record.name}: killed in the background: {runaway}")
            table.kill_job(record.job)
            if isinstance(runaway, StepOver):
                raise runaway
