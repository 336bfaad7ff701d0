"""The wall-clock backstop, for a runaway that no counted budget sees."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Final

BACKSTOP_SECONDS: Final = 2.5
# Asked when a step runs out of time: how many times as long a second try may take, or 0 for none.
second_try: Final = ContextVar[Callable[[], float]]("second_try", default=lambda: 0)


class TimedOut(BaseException):
    """Real time ran out. No replay would stop at the same point, so the step is undone."""
