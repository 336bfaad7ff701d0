"""Playing one episode of a run, in whichever thread, process or machine."""

import json
import random
import time
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any

from linuxops_env._version import __version__
from linuxops_env.actions import Bash, CommandSet
from linuxops_env.agents.chat import ChatModel, Message, ModelError, SetupError
from linuxops_env.agents.conformance import solutions_of
from linuxops_env.agents.conversation import tool_call
from linuxops_env.agents.episodes import Environment, play
from linuxops_env.agents.llm import Attempt, LlmAgent
from linuxops_env.agents.random_play import random_solution
from linuxops_env.agents.remote import RemoteEnv, commands_of
from linuxops_env.evaluation.causes import drawn
from linuxops_env.evaluation.records import Episode, Job, Line, ModelReply, Run
from linuxops_env.linux_env import LinuxOpsEnv
from linuxops_env.masking import WARNING, mask_text, masked
from linuxops_env.models import Action, Grade, Observation, Step
from linuxops_env.tasks.base import Solution
from linuxops_env.tasks.catalog import Catalog, load_catalog
from linuxops_env.tasks.triage.commands import SubmitDiagnosis
from linuxops_env.tasks.triage.world import KNOWN_CAUSES


@cache
def catalog_of(task_dirs: tuple[Path, ...]) -> Catalog:
    return load_catalog(task_dirs)


@lru_cache(maxsize=4)
def _agent(settings: str, base_url: str, key: str | None) -> LlmAgent:
    """One for each process, so that its episodes share connections."""
    run = Run.model_validate_json(settings)
    return LlmAgent(ChatModel(base_url, run.model or "", key, run.options), run.context_tokens)


@dataclass(frozen=True)
class Player:
    """It can be sent to a worker. What may be secret is here, and not in `run`."""

    run: Run
    task_dirs: tuple[Path, ...] = ()
    url: str | None = field(default=None, repr=False)
    base_url: str = field(default="", repr=False)
    key: str | None = field(default=None, repr=False)

    def environment(self) -> Environment:
        view, backend = self.run.view, self.run.backend
        if self.url is not None:
            return RemoteEnv(self.url, view=view, backend=backend)
        return LinuxOpsEnv(view=view, backend=backend, catalog=catalog_of(self.task_dirs))

    def __call__(self, job: Job) -> Line:
        """An error becomes a record, unless it means that no episode can be played."""
        if self.run.release != __version__:
            raise ValueError(f"a worker has release {__version__}, not {self.run.release}")
        started, clock = datetime.now(UTC), time.monotonic()
        steps: list[Step] = []
        firsts: list[Observation] = []
        solution = self._solution(job)

        def watched(first: Observation) -> Generator[Action, Observation, None]:
            firsts.append(first)
            return solution(first)

        try:
            with closing(self.environment()) as env:
                for step in play(env, job.info.task_id, job.seed, watched):
                    steps.append(step)
                result = graded(env.grade())
        except SetupError:
            raise
        except ModelError as error:
            result = {"status": "endpoint_error", "error": str(error)}
        except Exception as error:
            result = {"status": "environment_error", "error": f"{type(error).__name__}: {error}"}
        if isinstance(solution, Attempt):
            result |= _what_was_said(solution, steps)
        result["seconds"] = round(time.monotonic() - clock, 4)
        return Line.of(record(job, started, first=next(iter(firsts), None), steps=steps, **result))

    def _solution(self, job: Job) -> Solution:
        catalog, task_id = catalog_of(self.task_dirs), job.info.task_id
        if self.run.agent == "oracle":
            return partial(_oracle, catalog, job)
        commands = commands_of(task_id, job.info.family, catalog)
        if self.run.agent == "llm":
            return _agent(self.run.model_dump_json(), self.base_url, self.key).solution(commands)
        seed = f"{task_id} {job.seed} {job.repeat}"
        return (
            random_solution(seed) if Bash.command in commands else partial(_guess, seed, commands)
        )


def record(job: Job, started: datetime, **fields: Any) -> Episode:
    about = {"family": job.info.family, "difficulty": job.info.difficulty}
    if first := fields.get("first"):
        fields["causes"] = drawn(job.info.task_id, job.seed, hash(first.message))
    return Episode.model_validate({**job.key._asdict(), **about, "started_at": started, **fields})


def graded(grade: Grade) -> dict[str, Any]:
    if grade.score is None:
        return {"status": "environment_error", "error": "the environment failed during a step"}
    return {"status": "scored", "score": grade.score, "passed": grade.passed, "grade": grade}


def lost(job: Job) -> Line:
    error = "each worker that played this episode died"
    return Line.of(record(job, datetime.now(UTC), status="environment_error", error=error))


def _oracle(catalog: Catalog, job: Job, first: Observation) -> Generator[Action, Observation, None]:
    solutions = solutions_of(catalog.get(job.info.task_id), job.seed)
    if solutions is None or solutions.oracle is None:
        raise LookupError(f"{job.info.task_id} has no oracle")
    return solutions.oracle(first)


def _guess(seed: str, commands: CommandSet, _: Observation) -> Generator[Action, Observation, None]:
    """Random play where there is no host: some look-ups, and a cause drawn by lot."""
    rng = random.Random(seed)
    lookups = [name for name in commands if not name.startswith("submit")]
    for name in rng.choices(lookups, k=rng.randint(1, 5)):
        yield Action(command=name)
    yield SubmitDiagnosis(cause=rng.choice([*KNOWN_CAUSES])).action()


def _what_was_said(attempt: Attempt, steps: list[Step]) -> dict[str, Any]:
    talk = attempt.conversation
    if talk is None:
        return {}
    if steps and steps[-1].done:
        talk.end(steps[-1].observation)
    messages, thoughts = talk.messages(), [reply.reasoning for reply in talk.replies]
    if any(WARNING in step.observation.warnings for step in steps):
        messages = [_masked(m) if m["role"] == "assistant" else m for m in messages]
        thoughts = [thought and mask_text(thought) for thought in thoughts]
    replies = [
        ModelReply(
            prompt_tokens=r.prompt_tokens, completion_tokens=r.completion_tokens, reasoning=thought
        )
        for r, thought in zip(talk.replies, thoughts, strict=True)
    ]
    said = {"messages": messages, "replies": replies, "with_tools": talk.with_tools}
    return {**said, "gave_up": attempt.gave_up}


def _masked(message: Message) -> Message:
    """A token that the environment kept out of the steps must not be stored beside them."""
    safe = {**message, "content": message["content"] and mask_text(message["content"])}
    for call in safe.pop("tool_calls", ()):
        action = Action(command="", args=json.loads(call["function"]["arguments"]))
        made = tool_call(call["id"], call["function"]["name"], masked(action)[0].args)
        safe.setdefault("tool_calls", []).append(made)
    return safe
