"""Tasks by id."""

import difflib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from linuxops_env.models import UnknownTaskError
from linuxops_env.tasks import repair, scratch, user_tasks
from linuxops_env.tasks.base import Task
from linuxops_env.tasks.faults import Fault
from linuxops_env.tasks.faults.tasks import FAULT_TASKS
from linuxops_env.tasks.shell.built_in import SHELL_TASKS
from linuxops_env.tasks.shell.definition import TaskDefinitionError
from linuxops_env.tasks.triage import BaseTask
from linuxops_env.tasks.triage.generated import TRIAGE_TASKS

DEFAULT_TASK_ID = "security_audit"


class Catalog:
    def __init__(self, tasks: Iterable[Task]) -> None:
        self._tasks: dict[str, Task] = {}
        for task in tasks:
            if self._tasks.setdefault(task.info.task_id, task) is not task:
                raise ValueError(f"two tasks have the id {task.info.task_id!r}")

    def __iter__(self) -> Iterator[Task]:
        return iter(self._tasks.values())

    def get(self, task_id: str) -> Task:
        if task_id in self._tasks:
            return self._tasks[task_id]
        close = difflib.get_close_matches(task_id, self._tasks, n=1)
        hint = f"did you mean {close[0]!r}? " if close else ""
        raise UnknownTaskError(
            f"unknown task {task_id!r}; {hint}`linuxops-env tasks` and GET /tasks list them"
        )


@cache
def built_in() -> Catalog:
    return Catalog([*repair.CLASSIC, *FAULT_TASKS, *SHELL_TASKS, *TRIAGE_TASKS, scratch.TASK])


def load_catalog(
    task_dirs: Sequence[Path | str] = (),
    *,
    tasks: Sequence[Task | Fault[Any] | Mapping[str, object] | BaseTask | type[BaseTask]] = (),
) -> Catalog:
    """The built-in tasks, then those of entry points, of task files, and given in `tasks`.

    A mistake in any of them raises a ValueError that names its source and the field.
    """
    if isinstance(task_dirs, str | Path):
        task_dirs = [task_dirs]
    added = list(user_tasks.installed())
    known = [*built_in(), *(found.task for found in added)]
    for path in dict.fromkeys(map(Path, task_dirs)):
        added += user_tasks.in_path(path, known)
    added += user_tasks.in_value(tasks, "tasks")
    sources = {task.info.task_id: "a built-in task" for task in built_in()}
    for task, source in added:
        task_id = task.info.task_id
        if task_id in sources:
            raise TaskDefinitionError(
                f"{source}: field 'id': {task_id!r} is already taken by {sources[task_id]}"
            )
        sources[task_id] = source
    return Catalog([*built_in(), *(found.task for found in added)])
