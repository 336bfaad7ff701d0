"""Keeps glibc from holding on to the memory of episodes that have ended."""

import asyncio
import ctypes
import platform
from typing import Final

TRIM_SECONDS: Final = 15
_M_ARENA_MAX: Final = -8


async def give_back_freed_memory() -> None:
    """Runs until cancelled. With another C library it does nothing."""
    if platform.libc_ver()[0] != "glibc":
        return
    libc = ctypes.CDLL(None)
    # Each arena keeps its own peak, and Python's threads seldom allocate at the same time.
    libc.mallopt(_M_ARENA_MAX, 2)
    while True:
        await asyncio.sleep(TRIM_SECONDS)
        # By itself, glibc returns only what is free at the top of a heap.
        await asyncio.to_thread(libc.malloc_trim, ctypes.c_size_t(0))
