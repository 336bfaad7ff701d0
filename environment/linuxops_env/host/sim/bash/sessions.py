"""What waiting means to a program: in the foreground, the whole host's time passes."""

import stat
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Final, NoReturn

from linuxops_env.host.sim.bash.watchdog import TimedOut
from linuxops_env.host.sim.kernel.budget import Runaway
from linuxops_env.host.sim.kernel.execute import execute, run_program
from linuxops_env.host.sim.kernel.files import Files
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import debian_programs, programs

LONGEST_WAIT: Final = 400 * 86400.0


class _Expired(BaseException):
    pass


class BaseSession:
    """Keeps the deadlines that `timeout` sets."""

    foreground = True

    def __init__(self, pid: int) -> None:
        self.pid = pid
        self._deadline = float("inf")

    @property
    def has_deadline(self) -> bool:
        return self._deadline != float("inf")

    def execute(self, process: Process) -> int:
        return execute(process)

    def sleep(self, process: Process, seconds: float) -> None:
        allowed = max(0.0, self._deadline - process.now)
        self._pass_time(process, min(seconds, allowed))
        if seconds > allowed:
            raise _Expired

    def with_deadline(self, seconds: float, work: Callable[[], int]) -> int | None:
        """The status of `work`, or None if it was still waiting after that much virtual time."""
        outer, own = self._deadline, self._now() + seconds
        self._deadline = min(outer, own)
        try:
            return work()
        except _Expired:
            if outer < own:
                raise
            return None
        finally:
            self._deadline = outer

    def _now(self) -> float:
        raise NotImplementedError

    def _pass_time(self, process: Process, seconds: float) -> None:
        raise NotImplementedError


class Foreground(BaseSession):
    """One step of the agent. `backstop` is the real time, on the monotonic clock, that ends it."""

    def __init__(self, pid: int, now: Callable[[], float], backstop: float) -> None:
        super().__init__(pid)
        self._virtual_now, self._backstop = now, backstop

    def execute(self, process: Process) -> int:
        self._seconds_left()
        return execute(process)

    def running(self, cancel: Callable[[], None]) -> AbstractContextManager[float | None]:
        return nullcontext(self._seconds_left())

    def wait_until(self, process: Process, done: Callable[[], bool]) -> None:
        machine, limit = process.machine, min(self._deadline, process.now + LONGEST_WAIT)
        while not done():
            if not machine.clock.fire_next(machine, limit):
                self.sleep(process, float("inf"))

    def stay(self, process: Process) -> NoReturn:
        self.sleep(process, float("inf"))
        raise Runaway("the command would never end")

    def _now(self) -> float:
        return self._virtual_now()

    def _pass_time(self, process: Process, seconds: float) -> None:
        if seconds > LONGEST_WAIT:
            raise Runaway("the command would never end")
        process.machine.clock.advance(process.machine, seconds)

    def _seconds_left(self) -> float:
        left = self._backstop - time.monotonic()
        if left <= 0:
            raise TimedOut
        return left


class Trusted(Foreground):
    """A verifier's session: Debian's programs are the originals, whatever became of their files."""

    def execute(self, process: Process) -> int:
        directory = process.path.rpartition("/")[0]
        known = process.name in programs() or process.name in debian_programs()
        if known and directory in (
            "",
            "/bin",
            "/sbin",
            "/usr/bin",
            "/usr/sbin",
        ):
            process.machine.budget.spend(40)
            if (program := programs().get(process.name)) and program.mode & stat.S_ISUID:
                files = process.files
                process.files = Files(
                    files.table, files.cred._replace(uid=0), files.cwd, files.umask
                )
            return run_program(process, process.name)
        return super().execute(process)


@contextmanager
def cancellable(cancels: list[Callable[[], None]], cancel: Callable[[], None]) -> Iterator[None]:
    cancels.append(cancel)
    try:
        yield None
    finally:
        cancels.remove(cancel)
