"""The backtracking machine that compiled programs run on. It never recurses in Python.

A step takes the current value and environment, and gives the next step with its own, or None to
go back to the newest fork. An environment is a chain of pairs, `(newest, rest)`. Nothing but the
list of forks and the arrays being collected is ever changed, so the machine is cheap to copy.
"""

import copy
from collections.abc import Callable, Mapping
from typing import Any, Final, Self

from linuxops_env.host.sim.libc.footprint import out_of_memory
from linuxops_env.host.sim.programs.text.jq.printing import excerpt
from linuxops_env.host.sim.programs.text.jq.values import JqError, Meter, Value

Env = Any
State = tuple["Step", Value, Env] | None
Step = Callable[["Machine", Value, Env], State]
# The keys followed so far as a chain, and the value that they lead to. None outside `path(f)`.
Trail = tuple[Any, Value] | None
# What to resume with, and the step that takes an error instead, if any.
Fork = tuple[Step, Value, Env, Trail, Step | None]
MAX_FORKS: Final = 200_000
_STEPS_A_TURN: Final = 256


class Pause(Exception):
    """The running step cannot go on without more input, and is to be taken again."""


class Halt(Exception):
    def __init__(self, status: int | None, message: Value = None) -> None:
        self.status, self.message = status, message


def backtrack(machine: "Machine", value: Value, env: Env) -> State:
    return None


def collecting(machine: "Machine", items: Value, env: Env) -> State:
    """Marks the fork whose list is still growing. The step after it is first in `env`."""
    return env[0], items, env[1]


class Machine(Meter):
    """A subclass connects it to the world."""

    variables: Mapping[str, Value]
    now: float

    def __init__(self) -> None:
        super().__init__()
        self.state: State = None
        self.forks: list[Fork] = []
        self.trail: Trail = None
        self.labels = 0

    def copy(self) -> Self:
        other = copy.copy(self)
        other.forks = [
            (fork[0], fork[1][:], *fork[2:]) if fork[0] is collecting else fork
            for fork in self.forks
        ]
        return other

    def emit(self, value: Value) -> None:
        raise NotImplementedError

    def complain(self, text: str) -> None:
        raise NotImplementedError

    def next_input(self) -> Value:
        """Gives NOTHING at the end, and raises Pause if none has come yet."""
        raise NotImplementedError

    def fact(self, name: str) -> Value:
        """What the builtin of this name tells about the run."""
        raise NotImplementedError

    def fork(self, step: Step, value: Value, env: Env, handler: Step | None = None) -> int:
        """Gives the fork's place, at which a loop may keep its state."""
        self.forks.append((step, value, env, self.trail, handler))
        return len(self.forks) - 1

    def keep(self, place: int, value: Value) -> None:
        step, _, env, trail, handler = self.forks[place]
        self.forks[place] = step, value, env, trail, handler

    def throw(self, error: Value) -> State:
        """As in jq 1.6, a `try` also catches from what follows it, until it is backtracked over."""
        if error is None:
            return None
        while self.forks:
            _, _, env, self.trail, handler = self.forks.pop()
            if handler:
                return handler, error, env
        return _uncaught, error, None

    def on_trail(self, value: Value) -> bool:
        here = self.trail and self.trail[1]
        return value is here or (type(value) is type(here) is float and value == here)

    def follow(self, value: Value, key: Value, result: Value) -> None:
        if self.trail:
            if not self.on_trail(value):
                place = f"element {excerpt(self, key)} of {excerpt(self, value, 29)}"
                raise JqError(f"Invalid path expression near attempt to access {place}")
            self.trail = (key, self.trail[0]), result

    def run(self) -> bool:
        """Take some steps, and say whether the program has given all its results."""
        state, forks, steps = self.state, self.forks, 0
        if len(forks) > MAX_FORKS:
            raise out_of_memory()
        try:
            while steps < _STEPS_A_TURN:
                if state is None:
                    if not forks:
                        return True
                    step, value, env, self.trail, _ = forks.pop()
                    state = step, value, env
                steps += 1
                try:
                    state = state[0](self, state[1], state[2])
                except JqError as error:
                    self.budget.spend(2)
                    state = self.throw(error.value)
            return False
        finally:
            self.state = state
            self.allocated += 48 * steps
            self.budget.spend(steps * 2 // 3)


class Uncaught(Exception):
    def __init__(self, value: Value) -> None:
        self.value = value


def _uncaught(machine: Machine, error: Value, env: Env) -> State:
    raise Uncaught(error)
