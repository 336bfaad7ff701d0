"""`linuxops-env shell`: bash on a task's host, with no steps and no grade."""

import sys
from contextlib import closing
from typing import Annotated, Final

import typer

from linuxops_env.actions import Bash
from linuxops_env.cli import common, lines
from linuxops_env.host.backends import Platform
from linuxops_env.tasks.base import World
from linuxops_env.tasks.catalog import load_catalog

# Leaves `$?` as it was.
_DIRECTORY: Final = "(status=$?; pwd; exit $status)"


def shell(
    task: Annotated[str, typer.Argument(help="A task id.")] = "scratch",
    script: Annotated[
        str | None,
        typer.Option("-c", metavar="SCRIPT", help="Run SCRIPT, and exit with its status."),
    ] = None,
    seed: common.Seed = 0,
    backend: common.BackendOption = None,
    from_image: common.FromImage = None,
    task_dir: common.TaskDirs = None,
) -> None:
    """Open root's shell on a task's host. Nothing is counted or graded."""
    with common.plain_errors():
        chosen = load_catalog(task_dir or ()).get(task)
        if Bash.command not in chosen.commands:
            raise ValueError(f"{task} has no shell; try `linuxops-env play {task}`")
        platform = Platform.choose(backend, from_image, chosen.packages)
        chosen.info.require(platform.backend)
        scenario = chosen.scenario(seed)
        with closing(scenario.start(platform)) as world:
            if script is not None or not lines.is_interactive():
                status = _run(world, sys.stdin.read() if script is None else script)
            else:
                common.write_lines(f"{scenario.ticket}\n\n")
                status = _converse(world, scenario.host)
    raise typer.Exit(status)


def _run(world: World, script: str) -> int:
    # Bytes of an argument that were not UTF-8 arrive as lone surrogates.
    outcome = world.act(Bash(script=script.encode(errors="replace").decode()))
    common.write(outcome.stdout)
    common.write(outcome.stderr, stderr=True)
    for warning in outcome.warnings:
        common.write_lines(f"warning: {warning}", stderr=True)
    return outcome.exit_code or 0


def _converse(world: World, host: str) -> int:
    status = 0
    while (typed := lines.read_command(_prompt(world, host), lines.bash_wants_more)) is not None:
        status = _run(world, typed)
        if typed.split()[0] == "exit":
            break
    return status


def _prompt(world: World, host: str) -> str:
    directory = world.act(Bash(script=_DIRECTORY)).stdout.strip()
    return common.visible(f"root@{host}:{'~' if directory == '/root' else directory}# ")
