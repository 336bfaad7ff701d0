"""What the commands share: options, output, and the reporting of errors."""

import io
import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Final

import typer
from pydantic import ValidationError
from rich import box
from rich.console import Console
from rich.progress import Progress
from rich.table import Table

from linuxops_env.actions import explain
from linuxops_env.agents.selection import cannot_run_note, runnable, select
from linuxops_env.models import MAX_SEED, Backend, TaskInfo

TaskDirs = Annotated[
    list[Path] | None,
    typer.Option(
        "--task-dir",
        metavar="DIR",
        envvar="LINUXOPS_TASK_DIRS",
        help="Add the YAML, TOML and Python tasks in DIR. May be repeated.",
    ),
]
Seed = Annotated[
    int, typer.Option(min=0, max=MAX_SEED, metavar="N", help="Which instance of the task.")
]
TaskNames = Annotated[
    list[str] | None,
    typer.Argument(metavar="[TASK]...", help="Task ids, families, patterns with *, or 'all'."),
]
TasksOption = Annotated[
    list[str] | None,
    typer.Option("--tasks", metavar="A,B", help="The same as naming the tasks as arguments."),
]
BackendOption = Annotated[
    Backend | None, typer.Option("--backend", help="The simulation (the default), or real Debian.")
]
FromImage = Annotated[
    str | None,
    typer.Option(
        "--from-image", metavar="NAME", help="Take the real back end's root from a local OCI image."
    ),
]

_CONTROLS: Final = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_UNLIMITED_WIDTH: Final = 10_000


def new_app() -> typer.Typer:
    return typer.Typer(
        add_completion=False,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )


def console(*, stderr: bool = False) -> Console:
    """No text is ever read as markup, and nothing is wrapped or cut to fit a pipe."""
    stream = sys.stderr if stderr else sys.stdout
    return Console(
        stderr=stderr,
        markup=False,
        emoji=False,
        highlight=False,
        width=None if stream.isatty() else _UNLIMITED_WIDTH,
    )


def table(*headings: str, numeric: tuple[str, ...] = ()) -> Table:
    new = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for heading in headings:
        new.add_column(heading, justify="right" if heading in numeric else "left", overflow="fold")
    return new


def progress() -> Progress:
    """A bar on standard error, if that is a terminal."""
    errors = console(stderr=True)
    return Progress(console=errors, transient=True, disable=not errors.is_terminal)


def visible(text: str) -> str:
    """Spell out control characters, so that a host's or a model's text cannot drive a terminal."""
    return _CONTROLS.sub(lambda found: f"\\x{ord(found[0]):02x}", text)


def write(text: str, *, stderr: bool = False) -> None:
    """Rich would expand tabs, which matter in a command's output."""
    stream = sys.stderr if stderr else sys.stdout
    stream.write(visible(text) if stream.isatty() else text)
    stream.flush()


def write_lines(text: str, *, stderr: bool = False) -> None:
    if text:
        write(text.removesuffix("\n") + "\n", stderr=stderr)


def tasks_for(
    offered: Sequence[TaskInfo], names: Sequence[str], *backends: Backend
) -> list[TaskInfo]:
    """The named tasks that run on all of `backends`. It says how many do not."""
    chosen = select(offered, names)
    for backend in backends:
        kept = runnable(chosen, names, backend)
        if left_out := len(chosen) - len(kept):
            write_lines(cannot_run_note(left_out, "task", backend), stderr=True)
        chosen = kept
    return chosen


def use_utf8() -> None:
    """Tickets and output hold any character, whatever the locale."""
    for stream in (sys.stdin, sys.stdout):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")


@contextmanager
def plain_errors(*expected: type[Exception]) -> Iterator[None]:
    """End with one message, and no traceback, on what the user can put right."""
    mistakes: tuple[type[Exception], ...] = (ValueError, OSError, *expected)
    try:
        yield
    except BrokenPipeError:
        # The reader has left, as `head` does. Python would complain again when it flushes.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise typer.Exit(1) from None
    except mistakes as error:
        message = explain(error) if isinstance(error, ValidationError) else str(error)
        write_lines(f"error: {message}", stderr=True)
        raise typer.Exit(2 if isinstance(error, ValueError) else 1) from None


def run_alone(command: Callable[..., None]) -> None:
    """Run one command as a whole program, for the launchers in the repository's root."""
    app = new_app()
    app.command()(command)
    use_utf8()
    app()
