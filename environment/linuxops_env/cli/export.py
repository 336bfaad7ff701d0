"""`linuxops-env export`: runs and suites, for other tools."""

import json
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import quote

import typer

from linuxops_env.adapters.harbor import folders
from linuxops_env.adapters.rollout import instances
from linuxops_env.agents.selection import left_out_note, not_for_training, select
from linuxops_env.cli import common
from linuxops_env.cli.evaluate import SUITE_HELP, Limit, OnlyTasks, Salt
from linuxops_env.cli.replay import RunDirectory
from linuxops_env.evaluation import exports, store
from linuxops_env.evaluation.outline import Outline
from linuxops_env.evaluation.records import Run
from linuxops_env.evaluation.run import among
from linuxops_env.models import TaskInfo
from linuxops_env.tasks.catalog import built_in, load_catalog
from linuxops_env.tasks.suites import load_suite

app = typer.Typer(no_args_is_help=True, help="Write runs and suites in other tools' formats.")

OutFile = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A new file. By default standard output.")
]
OutDirectory = Annotated[Path, typer.Option(metavar="DIR", help="A new or empty directory.")]
MinScore = Annotated[
    float, typer.Option(min=0, max=1, metavar="S", help="Only episodes that scored this or more.")
]
OnlyPassed = Annotated[bool, typer.Option("--passed", help="Only episodes that passed.")]


@app.command()
def atif(
    directory: RunDirectory,
    out: OutDirectory,
    tasks: OnlyTasks = None,
    passed: OnlyPassed = False,
    min_score: MinScore = 0,
) -> None:
    """Write each scored episode as an ATIF trajectory."""
    with common.plain_errors():
        run, episodes = _chosen(directory, tasks or [], passed, min_score)
        _require_empty(out)
        out.mkdir(parents=True, exist_ok=True)
        for episode in map(store.read, episodes):
            name = f"{quote(episode.task_id, safe='')}-{episode.seed}-{episode.repeat}.json"
            text = json.dumps(exports.atif(run, episode), indent=2)
            (out / name).write_text(f"{text}\n", encoding="utf-8")
        common.write_lines(f"Wrote {len(episodes)} trajectories to {out}", stderr=True)


@app.command()
def chat(
    directory: RunDirectory,
    out: OutFile = None,
    tasks: OnlyTasks = None,
    passed: OnlyPassed = False,
    min_score: MinScore = 0,
    style: Annotated[
        Literal["openai", "transformers"],
        typer.Option(help="A tool call's arguments as JSON text, or as an object."),
    ] = "openai",
    true_ids: Annotated[
        bool, typer.Option("--true-ids", help="Put ids that name the cause in the metadata.")
    ] = False,
) -> None:
    """Write each scored episode as one line of chat messages, for fine-tuning."""
    with common.plain_errors():
        _, episodes = _chosen(directory, tasks or [], passed, min_score)
        row = partial(exports.chat_row, parsed_arguments=style == "transformers", true_id=true_ids)
        _write_rows((row(store.read(episode)) for episode in episodes), out)


@app.command()
def prompts(
    suite: Annotated[str, typer.Option(metavar="NAME", help=SUITE_HELP)],
    salt: Salt = None,
    tasks: OnlyTasks = None,
    limit: Limit = None,
    out: OutFile = None,
) -> None:
    """Write each instance's opening messages and tools as one line, for a trainer."""
    with common.plain_errors():
        catalog = built_in()
        instances = load_suite(suite, salt=salt).instances
        chosen = among(instances, [task.info for task in catalog], tasks or [])[:limit]
        _write_rows((exports.prompt_row(instance, catalog) for instance in chosen), out)


@app.command()
def harbor(
    directory: Annotated[
        Path | None, typer.Argument(metavar="[DIR]", help="The same as --out.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A new or empty directory.")
    ] = None,
    tasks: OnlyTasks = None,
    seeds: Annotated[int, typer.Option(min=1, metavar="N", help="Seeds 0 to N-1 of each.")] = 1,
    suite: Annotated[
        str | None, typer.Option(metavar="NAME", help="Take the seeds from this suite.")
    ] = None,
    salt: Salt = None,
    task_dir: common.TaskDirs = None,
) -> None:
    """Write each instance of the shell tasks as a Harbor task folder."""
    with common.plain_errors():
        out = out or directory
        if out is None:
            raise ValueError("name a directory for the tasks, with --out")
        _require_empty(out)
        catalog = load_catalog(task_dir or ())
        chosen = instances(catalog, suite, tasks or "shell", seeds=seeds, salt=salt)
        out.parent.mkdir(parents=True, exist_ok=True)
        # A task that cannot be exported must not leave half a data set.
        with tempfile.TemporaryDirectory(dir=out.parent) as scratch:
            for each in chosen:
                task = catalog.get(each.task_id)
                folder = Path(scratch, folders.folder_name(task, each.seed))
                folder.mkdir()
                for name, content in folders.task_files(task, each.seed).items():
                    (folder / name).parent.mkdir(parents=True, exist_ok=True)
                    (folder / name).write_bytes(content)
                    (folder / name).chmod(0o755 if name.endswith(".sh") else 0o644)
            out.mkdir(exist_ok=True)
            for folder in list(Path(scratch).iterdir()):
                shutil.move(folder, out)
        common.write_lines(f"Wrote {len(chosen)} tasks to {out}", stderr=True)


def _chosen(
    directory: Path, names: list[str], passed: bool, min_score: float
) -> tuple[Run, list[Outline]]:
    _, run, episodes = store.load(directory)
    scored = [episode for episode in episodes if episode.score is not None]
    chosen = [e for e in scored if (e.score or 0) >= min_score and (e.passed or not passed)]
    if names:
        wanted = {info.task_id for info in select(_tasks_in(episodes), names)}
        chosen = [episode for episode in chosen if episode.key.task_id in wanted]
    if not chosen:
        raise ValueError(f"none of the {len(scored)} scored episodes in {directory} qualifies")
    played = {episode.key.task_id for episode in chosen}
    # `mcp` takes nothing but an id.
    named = [*names, *(played if run.agent == "mcp" else run.tasks)]
    if held := not_for_training(played, named, run.suite):
        if held == played:
            raise ValueError(left_out_note(held))
        common.write_lines(f"note: {left_out_note(held)}", stderr=True)
    return run, [episode for episode in chosen if episode.key.task_id not in held]


def _tasks_in(episodes: Sequence[Outline]) -> list[TaskInfo]:
    """From the records, since the run may have had tasks that this process lacks."""
    return [
        TaskInfo(
            task_id=name, family=e.family, difficulty=e.difficulty, description="", max_steps=0
        )
        for name, e in {episode.key.task_id: episode for episode in episodes}.items()
    ]


def _require_empty(directory: Path) -> None:
    if directory.exists() and (not directory.is_dir() or any(directory.iterdir())):
        raise ValueError(f"{directory} exists and is not an empty directory")


def _write_rows(rows: Iterable[exports.Json], out: Path | None) -> None:
    count = 0

    def lines() -> Iterator[str]:
        nonlocal count
        for row in rows:
            count += 1
            yield f"{json.dumps(row)}\n"

    if out is None:
        sys.stdout.writelines(lines())
        sys.stdout.flush()
        return
    if out.exists():
        raise ValueError(f"{out} exists; remove it, or name a new file")
    out.parent.mkdir(parents=True, exist_ok=True)
    store.write_whole(out, lines())
    common.write_lines(f"Wrote {count} lines to {out}", stderr=True)
