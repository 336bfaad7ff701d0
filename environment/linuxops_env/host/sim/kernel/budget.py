"""Counted limits on one step. They end a runaway at the same point in every replay."""

from typing import Final

# One unit is about a microsecond of work on a small machine.
STEP_WORK: Final = 4_000_000
MAX_BUFFER_BYTES: Final = 64 * 2**20


class Runaway(BaseException):
    """A limit was passed. Not an Exception, so that no command handles it by accident."""


class Budget:
    __slots__ = ("left",)

    def __init__(self) -> None:
        self.left = STEP_WORK

    def refill(self) -> None:
        self.left = STEP_WORK

    def spend(self, work: int) -> None:
        self.left -= work
        if self.left < 0:
            raise Runaway("the step used up its budget of commands and file operations")

    def spend_bytes(self, count: int) -> None:
        """Charge for holding and copying `count` bytes. Call it before allocating them."""
        self.check_size(count)
        self.spend(1 + (count >> 10))

    def check_size(self, count: int) -> None:
        """Refuse one value that would take too much memory."""
        if count > MAX_BUFFER_BYTES:
            raise Runaway(f"a command handled more than {MAX_BUFFER_BYTES >> 20} MiB at once")
