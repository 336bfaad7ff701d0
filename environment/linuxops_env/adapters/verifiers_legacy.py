"""The environment for verifiers 0.3, whose API version 0.4 dropped."""

import asyncio
import json
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import verifiers as vf
from datasets import Dataset

from linuxops_env.adapters.rollout import (
    RewardKind,
    Rollout,
    UnscoredError,
    check_reward,
    instances,
)
from linuxops_env.agents.completions import ModelToolCall, Reply
from linuxops_env.evaluation.exports import prompt_row
from linuxops_env.models import Backend
from linuxops_env.tasks.catalog import Catalog, load_catalog

_METRICS = ("passed", "steps", "traps", "unsupported", "unsupported_in_grading")


class TicketEnv(vf.MultiTurnEnv):
    def __init__(
        self, catalog: Catalog, reward: RewardKind, options: dict[str, Any], **settings: Any
    ) -> None:
        self._catalog, self._options = catalog, options
        funcs = [_figure(name) for name in (reward, *_METRICS)]
        rubric = vf.Rubric(funcs=funcs, weights=[1.0, *[0.0] * len(_METRICS)])
        super().__init__(rubric=rubric, **settings)
        self._rollouts: dict[str, Rollout] = {}

    async def setup_state(self, state: vf.State) -> vf.State:
        task_id, seed = state["info"]["task_id"], state["info"]["seed"]
        self._rollouts[state["trajectory_id"]] = await asyncio.to_thread(
            Rollout, task_id, seed, catalog=self._catalog, **self._options
        )
        return state

    async def add_trajectory_step(self, state: vf.State, trajectory_step: Any) -> None:
        """Commands run here, so that those of the last turn count when a limit ends the rollout."""
        await super().add_trajectory_step(state, trajectory_step)
        message, rollout = trajectory_step["completion"][-1], self._rollouts[state["trajectory_id"]]
        calls = [
            ModelToolCall(call.id, call.name, call.arguments) for call in message.tool_calls or ()
        ]
        text = message.content if isinstance(message.content, str) else ""
        answers = await asyncio.to_thread(rollout.answer, Reply(text, calls))
        state["answers"] = answers
        if rollout.is_over:
            state["final_env_response"] = answers

    async def env_response(self, messages: Any, state: vf.State, **_: Any) -> Any:
        return [
            (vf.ToolMessage if answer["role"] == "tool" else vf.UserMessage)(**answer)
            for answer in state["answers"]
        ]

    @vf.cleanup
    async def grade_and_close(self, state: vf.State) -> None:
        if rollout := self._rollouts.pop(state["trajectory_id"], None):
            try:
                state["figures"] = await asyncio.to_thread(rollout.figures)
            except UnscoredError as error:
                state["error"] = vf.InfraError(str(error))
            finally:
                rollout.close()


def _figure(name: str) -> Any:
    def read(state: vf.State) -> float:
        return float(state.get("figures", {}).get(name, 0.0))

    read.__name__ = name
    return read


def load_environment(
    *,
    suite: str | None,
    tasks: str | Sequence[str] | None,
    seeds: int = 1,
    salt: str | None = None,
    backend: Backend | None = None,
    docker_image: str | None = None,
    task_dirs: Sequence[Path | str] = (),
    reward: RewardKind = "score",
    **settings: Any,
) -> TicketEnv:
    """`settings` go to `MultiTurnEnv`: `max_turns`, say."""
    check_reward(reward)
    catalog = load_catalog(task_dirs)
    choose = partial(instances, catalog, suite, tasks, seeds=seeds, salt=salt, backend=backend)
    options: dict[str, Any] = {"backend": backend, "docker_image": docker_image}
    rows = {}
    for each in choose(for_training=False):
        row = prompt_row(each, catalog)
        info = {**dict(each), "tool_defs": [tool["function"] for tool in row["tools"]]}
        # As text, since Arrow would merge the tools' schemas into one.
        rows[each] = {"prompt": row["prompt"], "info": json.dumps(info)}
    settings.setdefault("eval_dataset", Dataset.from_list(list(rows.values())))
    training = Dataset.from_list([rows[each] for each in choose()])
    return TicketEnv(catalog, reward, options, dataset=training, **settings)
