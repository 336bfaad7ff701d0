"""Threads to run interpreters on, since bashkit cannot start one inside another's callback.

Only one thread of an episode ever runs: the others wait for it.
"""

import os
import threading
from collections.abc import Callable
from typing import Final, TypeVar

MAX_IDLE: Final = 8
_T = TypeVar("_T")
_idle: list["_Worker"] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


def closed_lock() -> threading.Lock:
    """The cheapest way to hand control to another thread: one acquires, the other releases."""
    lock = threading.Lock()
    lock.acquire()
    return lock


class _Worker:
    def __init__(self) -> None:
        self.wake = closed_lock()
        self.job: tuple[Callable[[], None], Callable[[], None]] | None = None
        # A daemon, because a sleeping simulated process must not keep Python from exiting.
        threading.Thread(target=self._serve, name="linuxops-shell", daemon=True).start()

    def _serve(self) -> None:
        stays = True
        while stays:
            self.wake.acquire()
            stays = self._work()

    def _work(self) -> bool:
        job, self.job = self.job, None
        if job is None:
            return False
        work, announce = job
        work()
        stays = len(_idle) < MAX_IDLE
        if stays:
            _idle.append(self)
        announce()
        return stays


def start(work: Callable[[], None], announce: Callable[[], None]) -> None:
    """Run `work`, which must not raise, on another thread, and then `announce`."""
    try:
        worker = _idle.pop()
    except IndexError:
        worker = _Worker()
    worker.job = (work, announce)
    worker.wake.release()


def call(work: Callable[[], _T]) -> _T:
    """Run `work` on another thread and wait for its result or its exception."""
    results: list[_T] = []
    failures: list[BaseException] = []
    finished = closed_lock()

    def attempt() -> None:
        try:
            results.append(work())
        except BaseException as failure:
            failures.append(failure)

    start(attempt, finished.release)
    finished.acquire()
    if failures:
        raise failures.pop()
    return results[0]
