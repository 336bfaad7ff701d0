"""`linuxops-env mcp`: let a coding agent take a ticket."""

import time
from contextlib import closing
from datetime import UTC, datetime
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from linuxops_env.adapters.rollout import Rollout
from linuxops_env.agents import verdicts
from linuxops_env.cli import common
from linuxops_env.evaluation import store
from linuxops_env.evaluation.playing import graded, record
from linuxops_env.evaluation.records import EncodedEpisode, PlannedEpisode, Run
from linuxops_env.host.real.errors import GuestError
from linuxops_env.models import View
from linuxops_env.tasks.catalog import DEFAULT_TASK_ID, load_catalog


def mcp(
    name: Annotated[
        str | None, typer.Argument(metavar="[TASK]", help=f"By default {DEFAULT_TASK_ID}.")
    ] = None,
    task: Annotated[str | None, typer.Option(help="The same as naming it as an argument.")] = None,
    seed: common.Seed = 0,
    view: Annotated[View | None, typer.Option(help="By default the task's own.")] = None,
    backend: common.BackendOption = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Add the episode to this run, for `report`.")
    ] = None,
    task_dir: common.TaskDirs = None,
) -> None:
    """Serve one ticket over MCP on standard input and output."""
    with common.plain_errors(GuestError):
        if find_spec("mcp") is None:
            raise ValueError("this needs the MCP SDK; install this package with its `mcp` extra")
        from linuxops_env.adapters.mcp import serve

        catalog = load_catalog(task_dir or ())
        info = catalog.get(task or name or DEFAULT_TASK_ID).info
        run = Run(agent="mcp", backend=backend or "sim", view=view)
        if out is not None:
            # A directory that would refuse the episode must say so before the work is done.
            with store.writing(out, run):
                pass
        started, clock = datetime.now(UTC), time.monotonic()
        rollout = Rollout(info.task_id, seed, catalog=catalog, view=view, backend=backend)

        def finish() -> None:
            grade = rollout.finish()
            said = [f"score={grade.score} passed={grade.passed}", *verdicts.doubts(grade)]
            common.write_lines("\n".join(said), stderr=True)
            if out is None:
                return
            played = {"first": rollout.first, "steps": rollout.env.history(), **graded(grade)}
            with store.writing(out, run) as writer:
                job = PlannedEpisode(
                    info, seed, sum(key[:2] == (info.task_id, seed) for key in writer.done)
                )
                writer.add(
                    EncodedEpisode.of(
                        record(job, started, seconds=time.monotonic() - clock, **played)
                    )
                )

        with closing(rollout):
            serve(rollout, finish)
            # Clients start a server just to list its tools, and that is no attempt.
            if rollout.last.step_count and not rollout.last.done:
                finish()
