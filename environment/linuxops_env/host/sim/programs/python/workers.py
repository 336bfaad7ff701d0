"""Monty's worker processes: started on first use, shared by threads, and stopped at exit."""

import atexit
import os
import sys
import threading
from typing import Final

from pydantic_monty import Monty

# A script that starts another holds its worker meanwhile, so a small pool could deadlock.
MAX_WORKERS: Final = 1024
SILENT_WORKER_SECONDS: Final = 10.0

_lock = threading.Lock()
# By pid, since a forked child must not talk to its parent's workers.
_pools: dict[int, Monty] = {}


def pool() -> Monty:
    with _lock:
        if os.getpid() not in _pools:
            _pools[os.getpid()] = Monty(
                min_processes=0,
                max_processes=MAX_WORKERS,
                request_timeout=SILENT_WORKER_SECONDS,
                execution_clock="cpu" if sys.platform == "linux" else "wall",
                feed_duration_limit_grace=0.3,
            ).__enter__()
        return _pools[os.getpid()]


@atexit.register
def _stop() -> None:
    if own := _pools.pop(os.getpid(), None):
        own.__exit__(None, None, None)
