"""The engine: episodes of any task, in process and synchronous."""

import copy
import gc
import logging
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

from linuxops_env.actions import ActionError, parse
from linuxops_env.grader import Stage
from linuxops_env.host.backends import Platform
from linuxops_env.masking import masked
from linuxops_env.models import (
    Action,
    Backend,
    EndReason,
    EpisodeError,
    Grade,
    Observation,
    ResetOptions,
    State,
    Step,
    StepResult,
    TaskInfo,
    View,
)
from linuxops_env.tasks.base import Guidance, Outcome, Scenario, Task, World
from linuxops_env.tasks.catalog import DEFAULT_TASK_ID, Catalog, built_in
from linuxops_env.tasks.shell.definition import TaskDefinitionError

logger = logging.getLogger(__name__)
_UNSCORED = Grade(score=None, passed=False)
_UNDONE = "the step ran out of time and was undone"


def was_undone(seen: Observation) -> bool:
    """For a step that release 0.1.0 stored: whether its limit on real time ended it."""
    return _UNDONE in seen.warnings


class _Past(NamedTuple):
    """History as a linked list, so that a fork shares it."""

    step: Step
    earlier: "_Past | None"


@dataclass
class _Episode:
    episode_id: str
    task: Task
    scenario: Scenario
    guided: bool
    world: World
    grade: Grade
    observation: Observation
    past: _Past | None = None
    fault: str | None = None


class LinuxOpsEnv:
    """Runs one episode at a time. The same task, seed and actions give the same observations.

    The arguments are the defaults of `reset`. The back end is the simulation unless `backend` is
    "real" or `docker_image` names a local OCI image. Use an instance from one thread at a time.
    """

    def __init__(
        self,
        task_id: str = DEFAULT_TASK_ID,
        *,
        view: View | None = None,
        backend: Backend | None = None,
        docker_image: str | None = None,
        catalog: Catalog | None = None,
        max_steps: int | None = None,
    ) -> None:
        self._catalog = catalog or built_in()
        self._task = self._catalog.get(task_id)
        self._view, self._backend, self._image = view, backend, docker_image
        self._max_steps = max_steps
        self._episode: _Episode | None = None

    def tasks(self) -> list[TaskInfo]:
        return [task.info for task in self._catalog]

    def reset(
        self,
        task_id: str | None = None,
        seed: int | None = None,
        *,
        episode_id: str | None = None,
        view: View | None = None,
        backend: Backend | None = None,
        max_steps: int | None = None,
    ) -> StepResult:
        """Start an episode; no seed means 0. A ValueError leaves the present episode as it is."""
        options = ResetOptions(
            task_id=task_id,
            seed=seed,
            episode_id=episode_id,
            view=view or self._view,
            backend=backend or self._backend,
            max_steps=self._max_steps if max_steps is None else max_steps,
        )
        task = self._task if task_id is None else self._catalog.get(task_id)
        if options.max_steps is not None:
            task = replace(task, info=task.info.model_copy(update={"max_steps": options.max_steps}))
        platform = Platform.choose(options.backend, self._image, task.packages)
        task.info.require(platform.backend)
        with _collector_paused() if platform.is_simulated else nullcontext():
            scenario = task.scenario(seed or 0)
            world = scenario.start(platform)
        guided = (options.view or task.view) == "guided"
        grade = world.grade("step")
        guidance = world.guidance(grade) if guided else Guidance()
        first = _observe(task, scenario, 0, Outcome(), guidance)
        self.close()
        episode_id = uuid.uuid4().hex if episode_id is None else episode_id
        self._episode = _Episode(episode_id, task, scenario, guided, world, grade, first)
        return StepResult(observation=first, reward=None, done=False)

    def step(self, action: Action | Mapping[str, Any]) -> StepResult:
        """Take one step. An action of the wrong shape raises ValueError and costs nothing."""
        return self._step(action, None)

    def step_as_seen(self, action: Action, seen: Observation) -> StepResult:
        """Replay a step that was undone, or that our fault ended, without running it again."""
        if not was_undone(seen) and seen.end_reason != "environment_error":
            raise ValueError("this step's outcome follows from its action; replay it with step")
        return self._step(action, seen)

    def _step(self, action: Action | Mapping[str, Any], seen: Observation | None) -> StepResult:
        episode = self._running()
        if episode.observation.done:
            raise EpisodeError("the episode has ended; reset to start another")
        action = Action.model_validate(action)
        action, warnings = masked(action) if episode.task.masks_tokens else (action, ())
        count = episode.observation.step_count + 1
        try:
            if seen is not None and seen.end_reason == "environment_error":
                episode.grade, observation, reward = _UNSCORED, seen, 0.0
            else:
                outcome = _act(episode, action, warnings) if seen is None else _outcome_in(seen)
                observation, reward = _advance(episode, outcome, count)
        except Exception as error:
            # A traceback of our code would only hide what is wrong with a user's task.
            is_ours = not isinstance(error, TaskDefinitionError)
            episode.fault = f"{type(error).__name__}: {error}" if is_ours else str(error)
            failed = (count, episode.task.info.task_id, episode.fault)
            logger.error("step %d of %s failed: %s", *failed, exc_info=is_ours)
            outcome = Outcome(error="the environment failed; this episode has no score")
            episode.grade, reward = _UNSCORED, 0.0
            observation = _observe(
                episode.task, episode.scenario, count, outcome, Guidance(), "environment_error"
            )
        episode.observation, done = observation, observation.done
        step = Step(action=action, observation=observation, reward=reward, done=done)
        episode.past = _Past(step, episode.past)
        if done:
            episode.world.close()
        return StepResult(observation=observation, reward=reward, done=done)

    def state(self) -> State:
        episode = self._running()
        seen = episode.observation
        return State(
            episode_id=episode.episode_id,
            task_id=seen.task_id,
            step_count=seen.step_count,
            max_steps=episode.task.info.max_steps,
            done=seen.done,
            observation=seen,
        )

    def grade(self) -> Grade:
        """Before the end it holds no expected value, and in the blind view nothing at all."""
        return self._grade("report")

    def glance(self) -> Grade:
        """`grade`, but a running episode that has written much is spared the survey of its host."""
        return self._grade("glance")

    def _grade(self, stage: Stage) -> Grade:
        episode = self._running()
        if episode.observation.done:
            return episode.grade.model_copy(update={"task_id": episode.task.info.task_id})
        return episode.world.grade(stage) if episode.guided else _UNSCORED

    def fault(self) -> str | None:
        """The cause of an `environment_error`. It may quote a verifier, so it is not for agents."""
        return self._running().fault

    def history(self, after: int = 0) -> list[Step]:
        """The steps so far, oldest first, less the first `after`."""
        steps, past = [], self._running().past
        while past is not None and past.step.observation.step_count > after:
            steps.append(past.step)
            past = past.earlier
        return steps[::-1]

    def fork(self, episode_id: str | None = None) -> Self:
        """An independent copy of the episode as it stands, by default under a new episode id."""
        episode, clone = self._running(), copy.copy(self)
        clone._episode = copy.copy(episode)
        clone._episode.episode_id = uuid.uuid4().hex if episode_id is None else episode_id
        if not episode.observation.done:
            clone._episode.world = episode.world.fork()
        return clone

    def close(self) -> None:
        """Free the episode. The instance can be reset again."""
        episode, self._episode = self._episode, None
        if episode is not None and not episode.observation.done:
            episode.world.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def _running(self) -> _Episode:
        if self._episode is None:
            raise EpisodeError("there is no episode yet; reset first")
        return self._episode


@contextmanager
def _collector_paused() -> Iterator[None]:
    """A new host is kept, so Python would search it for garbage again and again in vain."""
    if not gc.isenabled():
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def _act(episode: _Episode, action: Action, warnings: tuple[str, ...]) -> Outcome:
    try:
        outcome = episode.world.act(parse(action, episode.task.commands))
    except ActionError as error:
        outcome = Outcome(error=str(error))
    return outcome._replace(warnings=warnings + outcome.warnings) if warnings else outcome


def _outcome_in(seen: Observation) -> Outcome:
    streams = (seen.stdout, seen.stderr, seen.exit_code, seen.output_truncated)
    return Outcome(*streams, seen.unsupported, seen.warnings, seen.error)


def _advance(episode: _Episode, outcome: Outcome, count: int) -> tuple[Observation, float]:
    world, task = episode.world, episode.task
    grade = world.grade("step")
    guidance = world.guidance(grade) if episode.guided else Guidance()
    end: EndReason | None = None
    if outcome.finished:
        end = "submitted"
    elif guidance.solved:
        end = "solved"
    elif count >= task.info.max_steps:
        end = "step_limit"
    if end is not None:
        grade = world.grade("final")
        if episode.scenario.settle is not None:
            grade = episode.scenario.settle(grade, count)
    failed = outcome.error is not None
    reward = episode.scenario.reward(episode.grade, grade, failed=failed, done=end is not None)
    episode.grade = grade
    score = grade.score if end else None
    return _observe(task, episode.scenario, count, outcome, guidance, end, score), reward


def _observe(
    task: Task,
    scenario: Scenario,
    count: int,
    outcome: Outcome,
    guidance: Guidance,
    end: EndReason | None = None,
    score: float | None = None,
) -> Observation:
    return Observation(
        host=scenario.host,
        incident=scenario.incident,
        task_id=scenario.shown_id or task.info.task_id,
        description=scenario.shown_description or task.info.description,
        message=scenario.ticket,
        files=guidance.files,
        services=guidance.services,
        logs=guidance.logs,
        steps_remaining=task.info.max_steps - count,
        step_count=count,
        done=end is not None,
        stdout=outcome.stdout,
        stderr=outcome.stderr,
        exit_code=outcome.exit_code,
        output_truncated=outcome.truncated,
        unsupported=outcome.unsupported,
        warnings=outcome.warnings,
        error=outcome.error,
        end_reason=end,
        score=score,
    )
