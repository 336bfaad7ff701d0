"""Monty's worker processes: started on first use, shared by threads, and stopped at exit."""

import atexit
import ctypes
import importlib.machinery
import importlib.util
import os
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Final

from pydantic_monty import _monty

if TYPE_CHECKING:
    from pydantic_monty import Monty, MontySession

# Taking a snapshot counts too, and needs about three times what the script holds.
MAX_MEMORY: Final = 256 * 2**20
# A script that starts another may hold its worker meanwhile, so a small pool could deadlock.
MAX_WORKERS: Final = 1024
# Guards against our own bugs. A script asks for fuel every tenth of a second or so.
PROCESSOR_SECONDS: Final = 30.0
SILENT_WORKER_SECONDS: Final = 1800.0


class _Workers:
    """All that belongs to one process."""

    def __init__(self, *, forked: bool) -> None:
        self.lock, self.forked = threading.Lock(), forked
        self.monty: Any = None
        self.pool: Monty | None = None
        self.sessions: list[MontySession] = []


_own = _Workers(forked=False)


def _after_fork() -> None:
    global _own
    # Freeing a pool or a session, even at exit, would end the parent's workers.
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(_own))
    _own = _Workers(forked=_own.forked or _own.monty is not None)


os.register_at_fork(after_in_child=_after_fork)


def _second_copy() -> Any:
    """Monty's client, loaded afresh.

    It has one event loop for the whole process. A fork has none of that loop's threads, and shares
    its epoll descriptor with the parent, so using it would hang the one and corrupt the other.
    """
    code = Path(_monty.__file__).read_bytes()
    if sys.platform == "linux":
        # It stays open, so that the loader never sees this name for another copy.
        fd = os.memfd_create("monty")
        with open(fd, "wb", closefd=False) as file:
            file.write(code)
        return _load(f"/proc/self/fd/{fd}")
    with tempfile.NamedTemporaryFile(suffix=".so") as copy:
        copy.write(code)
        copy.flush()
        return _load(copy.name)


def _load(path: str) -> Any:
    loader = importlib.machinery.ExtensionFileLoader(_monty.__name__, path)
    spec = importlib.machinery.ModuleSpec(_monty.__name__, loader, origin=path)
    module = importlib.util.module_from_spec(spec)
    loader.exec_module(module)
    return module


def _started() -> tuple[Any, "Monty"]:
    with _own.lock:
        if _own.pool is None:
            _own.monty = _own.monty or (_second_copy() if _own.forked else _monty)
            _own.pool = _own.monty.Monty(
                min_processes=0,
                max_processes=MAX_WORKERS,
                request_timeout=SILENT_WORKER_SECONDS,
                execution_clock="cpu" if sys.platform == "linux" else "wall",
            ).__enter__()
        return _own.monty, _own.pool


def client() -> Any:
    """The module whose classes this process's sessions use."""
    return _started()[0]


@contextmanager
def session() -> Iterator["MontySession"]:
    own = _own
    checked_out = _started()[1].checkout(
        limits={
            "max_turn_duration_secs": PROCESSOR_SECONDS,
            "max_memory": MAX_MEMORY,
            "max_suspensions": 2**31,
        },
        assert_message_annotations=False,
        os_policy={"datetime": "call_host", "sleep": "call_host", "random_start": "call_host"},
    )
    own.sessions.append(checked_out)
    try:
        with checked_out:
            yield checked_out
    finally:
        own.sessions.remove(checked_out)


@atexit.register
def stop() -> None:
    """End the idle workers. The next script starts others."""
    with _own.lock:
        pool, _own.pool = _own.pool, None
    if pool is not None:
        pool.__exit__(None, None, None)
