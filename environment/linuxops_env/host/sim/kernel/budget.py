"""Counted limits on one step. They end a runaway at the same point on every machine."""

from typing import Final

# One unit is about a microsecond of work on a small machine.
STEP_WORK: Final = 4_000_000
MAX_BUFFER_BYTES: Final = 64 * 2**20
OUT_OF_WORK: Final = "the step used up its budget of commands and file operations"


class Runaway(BaseException):
    """A limit was passed. Not an Exception, so that no command handles it by accident."""


class Overworked(Runaway):
    """The limit was the one on work, and not one on memory or processes."""


class Budget:
    """`left` is what the running code may spend, and `total` what the whole step still has."""

    __slots__ = ("_withheld", "left")
    step_work = STEP_WORK

    def __init__(self) -> None:
        self.left, self._withheld = self.step_work, 0

    @property
    def total(self) -> int:
        return self.left + self._withheld

    def refill(self, work: int | None = None) -> None:
        self.left, self._withheld = work or self.step_work, 0

    def allow(self, work: int) -> int:
        """Set `left` without changing `total`, and give what it was."""
        before, self.left = self.left, work
        self._withheld += before - work
        return before

    def spend(self, work: int) -> None:
        self.left -= work
        if self.left < 0:
            # What was refused was not done, so the step does not pay for it.
            self.left = -1
            raise Overworked(OUT_OF_WORK)

    def owe(self, work: int) -> None:
        """Charge for what must not stop halfway. The next `spend` finds out if it was too much."""
        self.left -= work

    def spend_bytes(self, count: int) -> None:
        """Charge for holding and copying `count` bytes. Call it before allocating them."""
        if count > MAX_BUFFER_BYTES:
            self.check_size(count)
        self.spend(1 + (count >> 10))

    def check_size(self, count: int) -> None:
        """Refuse one value that would take too much memory."""
        if count > MAX_BUFFER_BYTES:
            raise Runaway(f"a command handled more than {MAX_BUFFER_BYTES >> 20} MiB at once")
