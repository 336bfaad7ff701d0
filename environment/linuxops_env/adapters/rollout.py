"""An episode for a framework that owns the loop. What it returns as text is safe for the model."""

import logging
import threading
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Literal, get_args

import yaml

from linuxops_env.actions import Submit
from linuxops_env.agents import prompts, replies
from linuxops_env.agents.completions import Message, Reply
from linuxops_env.agents.conversation import Conversation
from linuxops_env.agents.offers import Offer
from linuxops_env.agents.prompts import ENDED
from linuxops_env.agents.selection import cannot_run_note, left_out_note, not_for_training, select
from linuxops_env.evaluation.run import among, plan
from linuxops_env.linux_env import LinuxOpsEnv
from linuxops_env.models import Action, Backend, Grade, Observation, View
from linuxops_env.tasks.catalog import Catalog, built_in
from linuxops_env.tasks.suites import Instance, load_suite

logger = logging.getLogger(__name__)
RewardKind = Literal["score", "return"]


class UnscoredError(RuntimeError):
    """The environment failed, which is not a score of 0."""


def check_reward(reward: str) -> None:
    if reward not in get_args(RewardKind):
        raise ValueError(f"reward must be 'score' or 'return', not {reward!r}")


def _task_names(tasks: object) -> list[str]:
    """A list may arrive as text, and an id such as 2024 as a number."""
    if isinstance(tasks, str) and tasks.lstrip().startswith("["):
        # YAML also reads a JSON list whose quotes the shell took. What it refuses, such as
        # `[lc]*`, may be a pattern.
        with suppress(yaml.YAMLError, RecursionError):
            tasks = yaml.load(tasks, yaml.BaseLoader)
    if tasks is None:
        return []
    names = [tasks]
    if isinstance(tasks, Iterable) and not isinstance(tasks, str | bytes | dict):
        names = list(tasks)
    if any(isinstance(name, bool) or not isinstance(name, str | int) for name in names):
        raise ValueError(
            "tasks must be ids, families or patterns, in a list or with commas between them, "
            f"not {tasks!r}"
        )
    return [str(name) for name in names]


def instances(
    catalog: Catalog,
    suite: str | None,
    tasks: str | Sequence[str] | None = None,
    *,
    seeds: int = 1,
    salt: str | None = None,
    backend: Backend | None = None,
    for_training: bool = True,
    quietly: bool = False,
) -> list[Instance]:
    """A suite's instances of `tasks`, or without a suite their seeds from 0."""
    if not isinstance(seeds, int) or seeds < 1:
        raise ValueError(f"seeds must be how many to play, 1 or more, not {seeds!r}")
    offered, names = [task.info for task in catalog], _task_names(tasks)
    if suite is not None:
        # A salt such as 123 is read as a number.
        salted = load_suite(suite, salt=None if salt is None else str(salt))
        found = among(salted.instances, offered, names)
    elif salt is not None:
        raise ValueError("a salt needs a suite")
    else:
        chosen = select(offered, names)
        found = [Instance(task_id=i.task_id, seed=seed) for seed in range(seeds) for i in chosen]
    if for_training and (held := not_for_training((i.task_id for i in found), names, suite)):
        found = [each for each in found if each.task_id not in held]
        if not found:
            raise ValueError(left_out_note(held))
        if not quietly:
            logger.warning("linuxops-env: %s", left_out_note(held))
    jobs = plan(found, offered, 1, backend or "sim", names)
    if (left_out := len(found) - len(jobs)) and not quietly:
        logger.warning("linuxops-env: %s", cannot_run_note(left_out, "instance", backend or "sim"))
    return [Instance(task_id=job.info.task_id, seed=job.seed) for job in jobs]


class Rollout:
    """Calls may come from any thread, and after the end, when they do nothing."""

    def __init__(
        self,
        task_id: str,
        seed: int,
        *,
        catalog: Catalog | None = None,
        view: View | None = None,
        backend: Backend | None = None,
        docker_image: str | None = None,
    ) -> None:
        self.commands = (catalog or built_in()).get(task_id).commands
        self.env = LinuxOpsEnv(
            task_id, view=view, backend=backend, docker_image=docker_image, catalog=catalog
        )
        self.first = self.last = self.env.reset(seed=seed).observation
        self.conversation = Conversation(Offer(self.commands), self.first, with_tools=True)
        self._lock = threading.RLock()

    @property
    def is_over(self) -> bool:
        return self.last.done or self.conversation.is_stuck

    def _step(self, action: Action) -> Observation:
        self.last = self.env.step(action).observation
        return self.last

    def call(self, name: str, arguments: object) -> str:
        """Run one tool call."""
        with self._lock:
            self.conversation.has_called = True
            if self.last.done:
                return f"Nothing ran. {ENDED}"
            try:
                seen = self._step(replies.from_call(name, arguments))
            except replies.UnusableReplyError as error:
                return f"Nothing ran: {error}."
            return f"{prompts.feedback(seen)}\n{ENDED}" if seen.done else prompts.feedback(seen)

    def answer(self, reply: Reply) -> list[Message]:
        """Run a whole reply as `linuxops-env eval` would, and give the messages that answer it."""
        with self._lock:
            talk, start = self.conversation, len(self.conversation.turns) + 1
            heard = talk.hear(reply)
            action = next(heard, None)
            while action is not None and not self._step(action).done:
                try:
                    action = heard.send(self.last)
                except StopIteration:
                    action = None
            talk.end(self.last)
            return talk.turns[start:]

    def finish(self) -> Grade:
        """Submit the work as it stands, unless the episode has ended."""
        with self._lock:
            if not self.last.done:
                self._step(Submit().action())
            return self.env.grade()

    def figures(self) -> dict[str, float]:
        """Finish, and give what a trainer logs. Both kinds of reward are among them."""
        grade, steps = self.finish(), self.env.history()
        if grade.score is None:
            raise UnscoredError("the environment failed, so this episode has no score")
        return {
            "score": grade.score,
            "return": round(sum(step.reward for step in steps), 6),
            "passed": float(grade.passed),
            "steps": len(steps),
            "traps": sum(penalty.kind == "trap" for penalty in grade.penalties),
            "unsupported": sum(bool(step.observation.unsupported) for step in steps),
            "unsupported_in_grading": float(bool(grade.unsupported)),
        }

    def close(self) -> None:
        with self._lock:
            self.env.close()
