"""Planning a run, and playing what its directory still lacks."""

from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Final

from linuxops_env.agents.selection import runnable, select
from linuxops_env.evaluation import store, workers
from linuxops_env.evaluation.cluster import on_ray
from linuxops_env.evaluation.playing import Player, lost
from linuxops_env.evaluation.records import EncodedEpisode, PlannedEpisode
from linuxops_env.models import Backend, TaskInfo
from linuxops_env.tasks.suites import Instance

MAX_ERRORS_IN_A_ROW: Final = 10
_THREADS: Final[dict[Backend, int]] = {"sim": 8, "real": 4}


class RunStoppedError(RuntimeError):
    """So many episodes failed that the rest would too."""


@dataclass
class Tally:
    """`scored` counts earlier sittings too; the others count this one."""

    planned: int
    scored: int
    played: int = 0
    passed: int = 0
    errors: int = 0


def plan(
    instances: Sequence[Instance],
    offered: Sequence[TaskInfo],
    repeats: int,
    backend: Backend,
    names: Sequence[str] = (),
) -> list[PlannedEpisode]:
    """Every instance comes once before any comes again, so a part of the run is a fair sample.

    What the back end cannot run is left out, unless `names` has its id, which is an error.
    """
    infos = {info.task_id: info for info in offered}
    if missing := sorted({each.task_id for each in instances} - infos.keys()):
        raise ValueError(f"the environment lacks these tasks: {', '.join(missing)}")
    chosen = [infos[task_id] for task_id in dict.fromkeys(each.task_id for each in instances)]
    kept = {info.task_id for info in runnable(chosen, names, backend)}
    instances = [each for each in instances if each.task_id in kept]
    if not instances:
        raise ValueError("there is no episode to play")
    return [
        PlannedEpisode(infos[i.task_id], i.seed, repeat)
        for repeat in range(repeats)
        for i in instances
    ]


def among(
    instances: Sequence[Instance], offered: Sequence[TaskInfo], names: Sequence[str]
) -> list[Instance]:
    """Those of the named tasks, families or patterns. No names means all."""
    wanted = {info.task_id for info in select(offered, names)}
    chosen = [each for each in instances if not names or each.task_id in wanted]
    if not chosen:
        raise ValueError(f"the suite has no instance of {', '.join(names)}")
    return chosen


def evaluate(
    player: Player,
    jobs: Sequence[PlannedEpisode],
    directory: Path,
    *,
    concurrency: int | None = None,
    ray_address: str | None = None,
    watch: Callable[[Tally, EncodedEpisode | None], None] = lambda tally, line: None,
) -> Tally:
    """`watch` is called before the first episode, and once each has been written."""
    with store.writing(directory, player.run, [job.key for job in jobs]) as writer:
        todo, failed = [job for job in jobs if job.key not in writer.done], writer.failed()
        # Last, so that episodes which always fail cannot stop every sitting before the others.
        todo.sort(key=lambda job: job.key in failed)
        tally, errors_in_a_row = Tally(len(jobs), len(jobs) - len(todo)), 0
        watch(tally, None)
        if not todo:
            return tally
        refusals = writer.done.values()
        refusal = next(filter(None, refusals), None)
        player = replace(player, tools_worked=None in refusals, tools_refused=refusal)
        with closing(_lines(player, todo, concurrency, ray_address)) as lines:
            for line in lines:
                writer.add(line)
                is_scored = line.status == "scored"
                tally.played += 1
                tally.scored += is_scored
                tally.passed += line.passed
                tally.errors += not is_scored
                watch(tally, line)
                errors_in_a_row = 0 if is_scored else errors_in_a_row + 1
                if errors_in_a_row >= MAX_ERRORS_IN_A_ROW and tally.played < len(todo):
                    raise RunStoppedError(f"stopped after {errors_in_a_row} errors in a row")
    return tally


def _lines(
    player: Player, jobs: Sequence[PlannedEpisode], count: int | None, ray_address: str | None
) -> Generator[EncodedEpisode, None, None]:
    run = player.run
    if run.has_own_agent and ray_address is None:
        # It may keep state, or a model in memory, so it runs beside itself only when asked to.
        alone = (player(job) for job in jobs)
        return workers.in_threads(player, jobs, count) if count and count > 1 else alone
    computes = run.agent != "llm" and run.backend == "sim" and player.url is None
    if ray_address is not None:
        cpus = 1 if computes else 0.25
        return on_ray(player, jobs, count, lost, address=ray_address, cpus=cpus)
    if not computes:
        return workers.in_threads(player, jobs, count or _THREADS[run.backend])
    if (count := count or workers.cores()) == 1:
        return (player(job) for job in jobs)
    return workers.in_processes(player, jobs, count, lost)
