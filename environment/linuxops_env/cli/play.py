"""`linuxops-env play`: one episode, for a person at a terminal or a program on a pipe."""

from functools import partial
from typing import Annotated, Final

import typer
from pydantic import ValidationError
from rich.console import Console
from rich.panel import Panel
from rich.text import Text

from linuxops_env.actions import Bash, CommandSet, explain
from linuxops_env.agents import prompts, verdicts
from linuxops_env.cli import common, lines, typed_actions
from linuxops_env.cli.common import visible
from linuxops_env.linux_env import LinuxOpsEnv
from linuxops_env.masking import mask_text
from linuxops_env.models import Action, Grade, Observation, View
from linuxops_env.tasks.base import Task
from linuxops_env.tasks.catalog import DEFAULT_TASK_ID, load_catalog

_STATUS_STYLES: Final = {"ok": "green", "insecure": "yellow", "critical": "red"}
_SYNTAX: Final = """\
Type a command as `NAME ARGUMENT=VALUE ...`, as `NAME VALUE ...`, or as a JSON action.
`help`, `ticket` and `quit` cost no step."""
_BASH_SYNTAX: Final = "Any other line is run by bash, and may go on over several lines."
_PROSE_SYNTAX: Final = """\
A submission's text needs no quotes. For several lines, end the first with <<END and finish \
with a line END."""


def play(
    task: Annotated[str, typer.Argument(help="A task id.")] = DEFAULT_TASK_ID,
    seed: common.Seed = 0,
    view: Annotated[View | None, typer.Option(help="By default, the task's own.")] = None,
    backend: common.BackendOption = None,
    from_image: common.FromImage = None,
    task_dir: common.TaskDirs = None,
) -> None:
    """Take a ticket yourself. Commands may also be piped in, one a line."""
    console = common.console()
    with common.plain_errors():
        catalog = load_catalog(task_dir or ())
        commands = catalog.get(task).commands
        with LinuxOpsEnv(
            task, view=view, backend=backend, docker_image=from_image, catalog=catalog
        ) as env:
            seen = env.reset(seed=seed).observation
            _show_ticket(console, seen)
            _show_help(console, commands)
            while not seen.done:
                action = _next_action(console, seen, catalog.get(task))
                if action is None:
                    # A grade would give the answers to a player who can simply start again.
                    common.write_lines("Left before the end, so nothing was graded.")
                    return
                before, seen = seen, env.step(action).observation
                _show_outcome(console, seen)
                if (seen.files, seen.services) != (before.files, before.services):
                    _show_tables(console, seen)
            _show_grade(console, seen, env.grade())


def _next_action(console: Console, seen: Observation, task: Task) -> Action | None:
    prompt, commands = f"[{seen.steps_remaining} left] {seen.host}# ", task.commands
    wants_more = partial(typed_actions.wants_more, commands=commands)
    while (typed := lines.read_command(prompt, wants_more)) is not None:
        if not lines.is_interactive():
            # The echo of a piped session is its log.
            common.write_lines(prompt + (mask_text(typed) if task.masks_tokens else typed))
        match typed.strip():
            case "quit" | "exit":
                break
            case "help":
                _show_help(console, commands)
            case "ticket":
                _show_ticket(console, seen)
            case _:
                try:
                    return typed_actions.parse_typed(typed, commands)
                except ValueError as error:
                    why = explain(error) if isinstance(error, ValidationError) else error
                    _note(console, f"No step taken: {why}", "yellow")
    return None


def _note(console: Console, text: str, style: str) -> None:
    console.print(Text(visible(text), style), soft_wrap=True)


def _show_help(console: Console, commands: CommandSet) -> None:
    parts = [prompts.command_reference(commands), ""]
    parts += [_SYNTAX, _BASH_SYNTAX if Bash.command in commands else _PROSE_SYNTAX, ""]
    _note(console, "\n".join(parts), "dim")


def _show_ticket(console: Console, seen: Observation) -> None:
    title = f"{seen.task_id} on {seen.host}"
    if console.is_terminal:
        console.print(Panel(Text(visible(seen.message)), title=Text(title), title_align="left"))
    else:
        common.write_lines(f"{title}\n\n{seen.message}\n\n")
    if seen.logs:
        common.write_lines("\n".join(["Logs:", *seen.logs, "\n"]))
    _show_tables(console, seen)


def _show_tables(console: Console, seen: Observation) -> None:
    files = common.table("File", "Mode", "Owner", "Status")
    for row in seen.files:
        status = Text(row.status, _STATUS_STYLES[row.status])
        files.add_row(row.path, row.permissions, visible(f"{row.owner}:{row.group}"), status)
    services = common.table("Service", "At boot", "Now")
    for service in seen.services:
        services.add_row(service.name, service.state, "active" if service.active else "inactive")
    for table in (files, services):
        if table.row_count:
            console.print(table)
            console.line()


def _show_outcome(console: Console, seen: Observation) -> None:
    common.write_lines(seen.stdout)
    if seen.stderr and seen.stderr.strip() != seen.error:
        _note(console, seen.stderr.removesuffix("\n"), "red")
    if seen.error is not None:
        _note(console, f"error: {seen.error}", "bold red")
    elif seen.exit_code:
        _note(console, f"[exit code {seen.exit_code}]", "dim")
    for warning in seen.warnings:
        _note(console, f"warning: {warning}", "yellow")
    if seen.unsupported:
        _note(console, f"[not modelled: {', '.join(seen.unsupported)}]", "yellow")


def _show_grade(console: Console, seen: Observation, grade: Grade) -> None:
    console.line()
    if grade.score is None:
        _note(console, "The environment failed, so this episode has no score.", "bold red")
        raise typer.Exit(1)
    table = common.table("Check", "Kind", "Result", "Reason")
    for check in grade.checks:
        result = Text("met", "green") if check.passed else Text("not met", "red")
        table.add_row(check.name, check.kind, result, visible(check.reason))
    for part in grade.parts:
        table.add_row(part.name, "part", f"{part.score:.2f}", f"its weight is {part.weight:.2f}")
    for penalty in grade.penalties:
        if penalty.kind != "guard":
            cost = Text(f"-{penalty.amount:.2f}", "red")
            table.add_row(penalty.name, penalty.kind, cost, visible(penalty.reason))
    if table.row_count:
        console.print(table)
        console.line()
    for doubt in verdicts.doubts(grade):
        _note(console, f"The score may be lower than on real Debian, since {doubt}", "yellow")
    verdict, style = ("PASSED", "bold green") if grade.passed else ("NOT PASSED", "bold red")
    steps = f"{seen.step_count} of {seen.step_count + seen.steps_remaining} steps"
    _note(console, f"{verdict}: score {grade.score:.3f}, {steps} ({seen.end_reason})", style)
