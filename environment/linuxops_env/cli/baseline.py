"""The oracle table: `linuxops-env baseline` and baseline_agent.py."""

from contextlib import closing
from statistics import fmean
from typing import Annotated

import typer
from rich.text import Text

from linuxops_env.agents import verdicts
from linuxops_env.agents.conformance import solutions_of
from linuxops_env.agents.episodes import Environment, play
from linuxops_env.agents.remote import RemoteEnv, ServerError
from linuxops_env.cli import common
from linuxops_env.host.real.errors import GuestError
from linuxops_env.linux_env import LinuxOpsEnv
from linuxops_env.tasks.catalog import load_catalog


def baseline(
    names: common.TaskNames = None,
    tasks: common.TasksOption = None,
    seed: common.Seed = 0,
    url: Annotated[
        str | None, typer.Option(help="Play against this server, not in process.")
    ] = None,
    backend: common.BackendOption = None,
    task_dir: common.TaskDirs = None,
) -> None:
    """Play each task's oracle through ordinary actions, and print the scores."""
    table = common.table("Task", "Score", "Steps", "Status", numeric=("Score", "Steps"))
    scores, all_passed = [], True
    with common.plain_errors(ServerError, GuestError):
        catalog = load_catalog(task_dir or ())
        wanted = [*(tasks or ()), *(names or ())]
        chosen = common.tasks_for([task.info for task in catalog], wanted, backend or "sim")
        env: Environment = (
            LinuxOpsEnv(backend=backend, catalog=catalog)
            if url is None
            else RemoteEnv(url, backend=backend)
        )
        for info in chosen:
            solutions = solutions_of(catalog.get(info.task_id), seed)
            if solutions is None or solutions.oracle is None:
                table.add_row(info.task_id, "-", "-", "no oracle")
                continue
            with closing(env):
                steps = list(play(env, info.task_id, seed, solutions.oracle))
                grade = env.grade()
            all_passed &= grade.passed
            used = f"{len(steps)}/{info.max_steps}"
            if grade.score is None:
                table.add_row(info.task_id, "-", used, Text("ERROR", "red"))
                continue
            scores.append(grade.score)
            status = Text("PASS", "green") if grade.passed else Text("FAIL", "red")
            for doubt in verdicts.doubts(grade):
                status.append(f" ({common.visible(doubt)})", "yellow")
            table.add_row(info.task_id, f"{grade.score:.3f}", used, status)
        if scores:
            table.add_row("Average", f"{fmean(scores):.3f}", style="bold")
        common.console().print(table)
    raise typer.Exit(0 if all_passed else 1)


def main() -> None:
    common.run_alone(baseline)
