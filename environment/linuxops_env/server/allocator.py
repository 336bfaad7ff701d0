"""Giving the memory of episodes that have gone back to the system."""

import ctypes
import gc
import platform
import sys
import threading
from functools import cache, lru_cache
from typing import Final

_M_TRIM_THRESHOLD: Final = -1
_M_MMAP_THRESHOLD: Final = -3
_M_ARENA_MAX: Final = -8


@cache
def _glibc() -> ctypes.CDLL | None:
    return ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def tune() -> None:
    """A server on another thread is a guest in someone's process, and leaves it as it is."""
    if (libc := _glibc()) and threading.current_thread() is threading.main_thread():
        # Each arena keeps its own peak, and Python's threads seldom allocate at the same time.
        libc.mallopt(_M_ARENA_MAX, 2)
        # Left alone, this rises to 32 MiB, and large files are then kept in the heap.
        libc.mallopt(_M_MMAP_THRESHOLD, 2**20)
        # That fixes this too, by default so low that every step would shrink the heap.
        libc.mallopt(_M_TRIM_THRESHOLD, 2**23)


def trim() -> None:
    """By itself, glibc returns only what is free at the top of a heap."""
    if libc := _glibc():
        libc.malloc_trim(ctypes.c_size_t(0))


def collect() -> None:
    """A host's parts refer to each other, so only the cycle collector frees its files."""
    gc.collect()
    trim()


def empty_caches() -> None:
    """Those that keep recent hosts, incidents and parsed files. Each may forget at any time."""
    kind = type(lru_cache(1)(int))
    ours = [module for name, module in [*sys.modules.items()] if name.startswith("linuxops_env.")]
    for value in [value for module in ours for value in [*vars(module).values()]]:
        if isinstance(value, kind) and value.cache_info().maxsize:
            value.cache_clear()
