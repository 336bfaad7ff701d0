"""A scripted diagnostician, which sees observations and nothing else. See docs/solver.md.

`symptoms` follow one sort of report down its chain of needs, `checks` are the needs that the
chains share, and `relapses` look for what would undo a repair.
"""

from collections.abc import Generator
from contextlib import closing

from linuxops_env.agents.solver.case import Turn
from linuxops_env.agents.solver.method import give_up, work_on
from linuxops_env.models import Action, Observation

__all__ = ["Solver"]


class Solver:
    """A solution for one episode. `remarks` gains what it says before each of its actions."""

    def __init__(self) -> None:
        self.remarks: list[str] = []

    def __call__(self, first: Observation) -> Generator[Action, Observation, None]:
        with closing(work_on(first.message)) as work:
            turn: Turn = next(work)
            seen = first
            while True:
                if seen.steps_remaining <= 1 and turn.action.command != "submit":
                    turn = give_up("I have run out of steps before finishing.")
                self.remarks.append(turn.remark)
                seen = yield turn.action
                try:
                    turn = work.send(seen)
                except StopIteration:
                    return
