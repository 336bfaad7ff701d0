"""`linuxops-env new-task`: a repair task to start from."""

import re
import shlex
from pathlib import Path
from typing import Annotated, Final

import typer

from linuxops_env.cli import common
from linuxops_env.tasks.catalog import built_in
from linuxops_env.tasks.repair_files.starter import starter

_DEFAULT_NAME: Final = "my-task.yaml"
_LONGEST_ID: Final = 100


def new_task(
    file: Annotated[
        str,
        typer.Argument(
            metavar="[FILE]", help="A new YAML file, whose name is the task's id; or a directory."
        ),
    ] = _DEFAULT_NAME,
) -> None:
    """Write a commented repair task that passes `check`, to edit. It never overwrites a file."""
    with common.plain_errors():
        path = _yaml_file(file)
        task_id = re.sub(r"[^\w.-]+", "-", path.stem).strip(".-")[:_LONGEST_ID]
        if not task_id or path.name.startswith("."):
            raise ValueError(f"{path}: the name is the task's id, so begin it with a letter")
        if any(task_id in (task.info.task_id, task.info.family, "all") for task in built_in()):
            raise ValueError(f"{path}: {task_id!r} already names built-in tasks; choose another")
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with path.open("x", encoding="utf-8", newline="\n") as written:
                written.write(starter(task_id))
        except FileExistsError:
            raise ValueError(f"{path} exists, and was left as it is; choose another name") from None
        where = f"{task_id} --task-dir {shlex.quote(str(path))}"
        common.write_lines(
            f"Wrote {path}. Next:\n  linuxops-env check {where}\n  linuxops-env play {where}"
        )


def _yaml_file(name: str) -> Path:
    path = Path(name)
    if path.is_dir() or name.endswith("/"):
        return path / _DEFAULT_NAME
    if path.suffix.lower() in (".toml", ".py", ".json"):
        raise ValueError(f"{path}: the starting file is YAML, so end its name with .yaml")
    is_yaml = path.suffix.lower() in (".yaml", ".yml")
    return path if is_yaml else path.with_name(f"{path.name}.yaml")
