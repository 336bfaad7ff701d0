"""Playing one episode, in process or on a server."""

from collections.abc import Iterator
from contextlib import closing
from typing import Protocol

from linuxops_env.actions import Submit
from linuxops_env.masking import as_recorded
from linuxops_env.models import Action, Grade, Step, StepResult, TaskInfo
from linuxops_env.tasks.base import Solution


class Environment(Protocol):
    """What `LinuxOpsEnv` and `RemoteEnv` have in common."""

    def tasks(self) -> list[TaskInfo]: ...

    def reset(self, task_id: str, seed: int) -> StepResult: ...

    def step(self, action: Action) -> StepResult: ...

    def grade(self) -> Grade: ...

    def close(self) -> None: ...


def take_step(env: Environment, action: Action) -> Step:
    result = env.step(action)
    return Step(
        action=as_recorded(action, result.observation),
        observation=result.observation,
        reward=result.reward or 0.0,
        done=result.done,
    )


def play(env: Environment, task_id: str, seed: int, solution: Solution) -> Iterator[Step]:
    """Yield each step until the episode ends. A solution that stops early is submitted.

    A solution is handed observations and nothing else, so no reward or grade can reach it.
    """
    with closing(solution(env.reset(task_id, seed).observation)) as player:
        action = next(player, None)
        while True:
            step = take_step(env, action or Submit().action())
            yield step
            if step.done:
                return
            try:
                action = player.send(step.observation)
            except StopIteration:
                action = None
