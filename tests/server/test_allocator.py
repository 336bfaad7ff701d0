import platform
import subprocess
import sys

import pytest

# In a process of its own, since the allocator's settings last.
FREES_BELOW_THE_TOP_OF_THE_HEAP = """
import asyncio
from pathlib import Path
from linuxops_env.server import allocator

def resident_pages():
    return int(Path("/proc/self/statm").read_text().split()[1])

async def main():
    at_start = resident_pages()
    blocks = [b"x" * 30_000 for _ in range(4_000)]
    blocks = blocks[99::100]
    held = resident_pages() - at_start
    allocator.TRIM_SECONDS = 0
    trimming = asyncio.create_task(allocator.give_back_freed_memory())
    for _ in range(500):
        await asyncio.sleep(0.01)
        if resident_pages() - at_start < held / 10:
            break
    print(held, resident_pages() - at_start)
    trimming.cancel()

asyncio.run(main())
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc is asked to trim")
def test_memory_freed_between_live_blocks_goes_back_to_the_system():
    command = [sys.executable, "-c", FREES_BELOW_THE_TOP_OF_THE_HEAP]
    held, left = map(int, subprocess.check_output(command).split())
    assert left < held / 10
