"""`linuxops-env check`: the conformance suite, with a report."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Final

import typer
from rich.text import Text

from linuxops_env import linux_env
from linuxops_env.agents import conformance
from linuxops_env.agents.conformance import Failure
from linuxops_env.cli import common
from linuxops_env.host.backends import Platform
from linuxops_env.tasks.base import Solutions
from linuxops_env.tasks.catalog import load_catalog

_FAILURES_SHOWN: Final = 8
_SEEDS: Final = {"sim": 20, "real": 1}


def check(
    names: common.TaskNames = None,
    tasks: common.TasksOption = None,
    seeds: Annotated[
        int | None,
        typer.Option(
            min=1, metavar="N", help="How many seeds to try, from 0: 20, or 1 on the real back end."
        ),
    ] = None,
    backend: common.BackendOption = None,
    task_dir: common.TaskDirs = None,
) -> None:
    """Check that tasks are solvable, repeatable and hard to cheat. By default, every task."""
    backend = backend or "sim"
    seeds, checks = seeds or _SEEDS[backend], conformance.checks_on(backend)
    table = common.table("Task", "Seeds", *(name.title() for name in checks), numeric=("Seeds",))
    failed: dict[str, list[Failure]] = {}
    with common.plain_errors():
        catalog = load_catalog(task_dir or ())
        wanted = [*(tasks or ()), *(names or ())] or ["all"]
        chosen = common.tasks_for([task.info for task in catalog], wanted, backend)
        for info in chosen:
            Platform(backend, packages=catalog.get(info.task_id).packages).require()
        with common.progress() as progress, _only_tracebacks_logged():
            bar = progress.add_task("Checking", total=len(chosen) * seeds)
            for info in chosen:
                task, failures = catalog.get(info.task_id), []
                solutions = conformance.solutions_of(task, 0)
                if solutions is None:
                    raise ValueError(f"{info.task_id} has no goal, so there is nothing to check")
                for seed in range(seeds):
                    failures += conformance.check(task, seed, backend)
                    progress.advance(bar)
                cells = [_cell(name, solutions, failures) for name in checks]
                table.add_row(info.task_id, str(seeds), *cells)
                if failures:
                    failed[info.task_id] = failures
        common.console().print(table)
        for task_id, failures in failed.items():
            common.write_lines(_details(task_id, failures))
        common.write_lines(f"\n{len(chosen) - len(failed)} of {len(chosen)} tasks conform.")
    raise typer.Exit(1 if failed else 0)


@contextmanager
def _only_tracebacks_logged() -> Iterator[None]:
    """The report gives a task's own mistake once, and the log would give it for each episode."""

    def has_traceback(record: logging.LogRecord) -> bool:
        return bool(record.exc_info)

    linux_env.logger.addFilter(has_traceback)
    try:
        yield
    finally:
        linux_env.logger.removeFilter(has_traceback)


def _cell(name: str, solutions: Solutions, failures: list[Failure]) -> Text:
    if any(failure.check in (name, "reset") for failure in failures):
        return Text("FAIL", "red")
    listed = {"alternatives": len(solutions.alternatives), "cheats": len(solutions.cheats)}
    if listed.get(name) == 0 or (name == "oracle" and solutions.oracle is None):
        return Text("none", "yellow")
    return Text(f"ok ({listed[name]})" if name in listed else "ok", "green")


def _details(task_id: str, failures: list[Failure]) -> str:
    seeds: dict[str, list[str]] = {}
    for failure in failures:
        seeds.setdefault(failure.problem, []).append(str(failure.seed))
    lines = [f"  seed {', '.join(hit)}: {problem}" for problem, hit in seeds.items()]
    if len(lines) > _FAILURES_SHOWN:
        lines[_FAILURES_SHOWN:] = [f"  and {len(lines) - _FAILURES_SHOWN} more"]
    return "\n".join([f"\n{task_id}", *lines])
