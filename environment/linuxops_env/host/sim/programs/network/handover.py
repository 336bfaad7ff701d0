"""Changes to a daemon that must not be left half made."""

from collections.abc import Iterator
from contextlib import contextmanager

from linuxops_env.host.sim.kernel.budget import STEP_WORK, Budget


@contextmanager
def paid_ahead(budget: Budget, work: int) -> Iterator[None]:
    """The step's budget runs out before the block or after it, and never inside."""
    budget.spend(work)
    left, budget.left = budget.left, STEP_WORK
    try:
        yield
    finally:
        budget.left = left
