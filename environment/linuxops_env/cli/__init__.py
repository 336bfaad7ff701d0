"""The `linuxops-env` command."""

import json
from pathlib import Path
from typing import Annotated

import typer

from linuxops_env._version import __version__
from linuxops_env.agents.selection import select
from linuxops_env.cli import (
    baseline,
    check,
    common,
    evaluate,
    export,
    images,
    inference,
    mcp,
    new_task,
    play,
    replay,
    report,
    shell,
    twin,
)
from linuxops_env.tasks.catalog import load_catalog

app = common.new_app()


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"linuxops-env {__version__}")
        raise typer.Exit


@app.callback(no_args_is_help=True)
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """A simulated Debian host in which agents learn, and are tested on, operating Linux."""


@app.command()
def serve(
    host: Annotated[
        str | None, typer.Option(help="By default LINUXOPS_HOST, or else 127.0.0.1.")
    ] = None,
    port: Annotated[
        int | None, typer.Option(help="By default LINUXOPS_PORT, or else 7860.")
    ] = None,
    workers: Annotated[
        int | None,
        typer.Option(help="Processes; more than one needs a store. By default LINUXOPS_WORKERS."),
    ] = None,
    store: Annotated[
        str | None,
        typer.Option(
            metavar="URL",
            help="memory, sqlite:///FILE or redis://HOST. By default LINUXOPS_STORE, or memory.",
        ),
    ] = None,
    task_dir: common.TaskDirs = None,
) -> None:
    """Serve the environment over REST, WebSocket and MCP."""
    from linuxops_env.server import run

    with common.plain_errors():
        run.serve(host=host, port=port, workers=workers, store=store, task_dirs=task_dir or None)


@app.command()
def tasks(
    names: common.TaskNames = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print what GET /tasks gives.")] = False,
    task_dir: common.TaskDirs = None,
) -> None:
    """List the tasks."""
    with common.plain_errors():
        infos = [task.info for task in load_catalog(task_dir or ())]
        if names:
            infos = select(infos, names)
        if as_json:
            print(json.dumps({"tasks": [info.model_dump() for info in infos]}, indent=2))
            return
        headings = ("Task", "Family", "Difficulty", "Steps", "Back ends", "Description")
        table = common.table(*headings, numeric=("Steps",))
        table.columns[0].no_wrap = True
        for info in infos:
            about = (info.task_id, info.family, info.difficulty, str(info.max_steps))
            table.add_row(*about, ", ".join(info.backends), common.visible(info.description))
        common.console().print(table)


app.command()(play.play)
app.command()(shell.shell)
app.command()(baseline.baseline)
app.command()(inference.inference)
app.command("eval")(evaluate.eval_)
app.command()(report.report)
app.command()(replay.replay)
app.add_typer(export.app, name="export")
app.command()(mcp.mcp)
app.command()(new_task.new_task)
app.command()(check.check)
app.command()(twin.twin)
app.command()(images.doctor)
app.add_typer(images.app, name="image")


@app.command()
def space(
    directory: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty directory.")],
) -> None:
    """Write the tree of a Hugging Face Space, ready for `openenv push`."""
    from linuxops_env.space import write_space

    with common.plain_errors():
        write_space(directory)
        common.write_lines(f"Wrote the Space to {directory}")


def main() -> None:
    common.use_utf8()
    app(prog_name="linuxops-env")
