"""Playing a record's actions again, to confirm its score or to try it on the other back end."""

from collections.abc import Generator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from linuxops_env.agents import verdicts
from linuxops_env.agents.episodes import play
from linuxops_env.evaluation import store, workers
from linuxops_env.evaluation.outline import Outline
from linuxops_env.evaluation.playing import catalog_of
from linuxops_env.evaluation.records import Key, Run
from linuxops_env.linux_env import LinuxOpsEnv
from linuxops_env.models import Action, Backend, Observation


class Replayed(NamedTuple):
    """`score` is None after an error. `diverged` is the first step to show something else."""

    key: Key
    recorded_score: float | None
    recorded_pass: bool
    score: float | None = None
    passed: bool = False
    diverged: int | None = None
    reason: str = ""
    unsupported: tuple[str, ...] = ()

    @property
    def is_confirmed(self) -> bool:
        return (self.score, self.passed) == (self.recorded_score, self.recorded_pass)


def replay(
    episodes: Sequence[Outline],
    run: Run,
    backend: Backend,
    task_dirs: tuple[Path, ...] = (),
    concurrency: int | None = None,
) -> Generator[Replayed, None, None]:
    for task_id in {episode.key.task_id for episode in episodes}:
        catalog_of(task_dirs).get(task_id)
    one = partial(_replay, run, backend, task_dirs)
    if backend == "real":
        return workers.in_threads(one, episodes, concurrency or 4)
    if (count := concurrency or workers.cores()) == 1:
        return (one(episode) for episode in episodes)
    return workers.in_processes(one, episodes, count, partial(_failed, "its worker died"))


def _failed(reason: str, episode: Outline) -> Replayed:
    return Replayed(episode.key, episode.score, episode.passed, reason=reason)


def _replay(run: Run, backend: Backend, task_dirs: tuple[Path, ...], outline: Outline) -> Replayed:
    episode = store.read(outline)

    def recorded(_first: Observation) -> Generator[Action, Observation, None]:
        for step in episode.steps:
            yield step.action

    try:
        options = run.model_dump(include={"view", "max_steps"})
        with LinuxOpsEnv(**options, backend=backend, catalog=catalog_of(task_dirs)) as env:
            steps = list(play(env, episode.task_id, episode.seed, recorded))
            grade = env.grade()
    except Exception as error:
        return _failed(f"{type(error).__name__}: {error}", outline)
    if grade.score is None:
        return _failed("the environment failed during a step", outline)
    pairs = enumerate(zip(steps, episode.steps, strict=False), 1)
    diverged = next((number for number, (new, old) in pairs if new != old), None)
    return Replayed(
        episode.key,
        episode.score,
        episode.passed,
        grade.score,
        grade.passed,
        diverged,
        "; ".join(verdicts.doubts(grade) + verdicts.reasons(grade)[:2]),
        # On real Debian nothing is unsupported, and the recorded grade explains a difference.
        grade.unsupported or episode.unsupported_in_grading,
    )
