"""The kernel, processors and memory (in KiB) that every host reports."""

from typing import Final

KERNEL_RELEASE: Final = "6.1.0-37-amd64"
KERNEL_VERSION: Final = "#1 SMP PREEMPT_DYNAMIC Debian 6.1.140-1 (2025-05-22)"
ARCHITECTURE: Final = "x86_64"
PROCESSORS: Final = 2
TOTAL_MEMORY: Final = 4_009_128
TICKS_PER_SECOND: Final = 100
