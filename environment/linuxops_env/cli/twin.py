"""`linuxops-env twin`: the simulation against real Debian, with a report."""

import difflib
import itertools
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, Final

import typer
from rich.text import Text

from linuxops_env.actions import Bash
from linuxops_env.agents.selection import select
from linuxops_env.agents.twin import Difference, TwinComparison, TwinTrial, compare, trials
from linuxops_env.cli import common
from linuxops_env.host.real import doctor
from linuxops_env.host.real.errors import GuestError
from linuxops_env.tasks.catalog import load_catalog

_COLUMNS: Final = {
    "Same reward": ("reward",),
    "Same exit code": ("exit code",),
    "Same output": ("stdout", "stderr"),
}
_LINES_SHOWN: Final = 12


def twin(
    names: common.TaskNames = None,
    tasks: common.TasksOption = None,
    seeds: Annotated[
        int, typer.Option(min=1, metavar="N", help="How many seeds to try, from 0.")
    ] = 1,
    random_runs: Annotated[
        int, typer.Option(min=0, metavar="N", help="Episodes of random actions for each seed.")
    ] = 2,
    concurrency: Annotated[int, typer.Option(min=1, metavar="N", help="Guests at once.")] = 4,
    task_dir: common.TaskDirs = None,
) -> None:
    """Play oracles, fixes, cheats and random actions on both back ends, and compare.

    By default, every repair and shell task. Exits 1 if a verdict differs.
    """
    with common.plain_errors(GuestError):
        catalog = load_catalog(task_dir or ())
        wanted = [*(tasks or ()), *(names or ())] or ["all"]
        chosen = select([task.info for task in catalog], wanted)
        if not any(Bash.command in catalog.get(info.task_id).commands for info in chosen):
            raise ValueError("none of these tasks runs on a host, so there is nothing to compare")
        on_both = [catalog.get(i.task_id) for i in common.tasks_for(chosen, wanted, "sim", "real")]
        doctor.require()
        planned = [
            trial
            for task, seed in itertools.product(on_both, range(seeds))
            for trial in trials(task, seed, random_runs)
        ]
        results = _compare_all(planned, concurrency)
        _print_table(results)
        _print_first_differences(results)
    raise typer.Exit(0 if all(result.same_verdict for result in results) else 1)


def _compare_all(planned: Sequence[TwinTrial], concurrency: int) -> list[TwinComparison]:
    pool = ThreadPoolExecutor(concurrency)
    try:
        with common.progress() as progress:
            results = pool.map(compare, planned)
            return list(progress.track(results, len(planned), description="Comparing"))
    finally:
        pool.shutdown(cancel_futures=True)


def _print_table(results: Sequence[TwinComparison]) -> None:
    headings = ("Episodes", "Same verdict", "Steps", *_COLUMNS)
    table = common.table("Task", *headings, numeric=headings)
    by_task = itertools.groupby(results, lambda result: result.trial.task.info.task_id)
    for name, group in [*((name, list(group)) for name, group in by_task), ("All", results)]:
        same, steps = sum(r.same_verdict for r in group), sum(r.steps for r in group)
        differing = (sum(r.steps_differing_in(*k) for r in group) for k in _COLUMNS.values())
        table.add_row(
            name,
            str(len(group)),
            Text(str(same), "green" if same == len(group) else "red"),
            str(steps),
            *(f"{1 - count / max(steps, 1):.1%}" for count in differing),
        )
    common.console().print(table)


def _print_first_differences(results: Sequence[TwinComparison]) -> None:
    first: dict[str, tuple[TwinTrial, Difference]] = {}
    for result in results:
        for found in result.differences:
            first.setdefault(found.kind, (result.trial, found))
    for kind, (trial, found) in first.items():
        where = f"{trial.task.info.task_id}, seed {trial.seed}, {trial.name}"
        step = "" if found.step is None else f", step {found.step}: {found.action}"
        sim, real = found.sim.split("\n"), found.real.split("\n")
        diff = list(difflib.unified_diff(sim, real, n=0, lineterm=""))[2:]
        sides = {"-": "  sim:  ", "+": "  real: "}
        lines = [sides[line[0]] + line[1:] for line in diff if line[0] in sides][:_LINES_SHOWN]
        common.write_lines("\n".join([f"\nFirst difference in {kind}: {where}{step}", *lines]))
