"""Choosing tasks by id, family or pattern."""

import difflib
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from typing import Final

from linuxops_env.models import Backend, TaskInfo, UnknownTaskError
from linuxops_env.tasks.suites import HELD_OUT_SUITE, HELD_OUT_TASKS

DEFAULT_TASK_IDS: Final = (
    "security_audit",
    "provisioning_repair",
    "log_audit",
    "incident_response",
    "certificate_exposure",
    "log-error-count",
    "csv-recover-malformed",
    "git-restore-deleted",
    "json-deep-merge",
    "triage_easy",
    "triage_medium",
    "triage_hard",
)


def select(offered: Sequence[TaskInfo], names: Sequence[str]) -> list[TaskInfo]:
    """Each name is a comma-separated list. With none, those default tasks that are on offer."""
    by_id = {info.task_id: info for info in offered}
    wanted = _words(names)
    if not wanted:
        return [by_id[task_id] for task_id in DEFAULT_TASK_IDS if task_id in by_id]
    chosen: dict[str, TaskInfo] = {}
    for name in wanted:
        found = [by_id[name]] if name in by_id else [i for i in offered if _matches(i, name)]
        if not found:
            close = difflib.get_close_matches(name, by_id, n=1)
            hint = f"did you mean {close[0]!r}? " if close else ""
            raise UnknownTaskError(f"unknown task {name!r}; {hint}`linuxops-env tasks` lists them")
        chosen.update((info.task_id, info) for info in found)
    return list(chosen.values())


def runnable(chosen: Sequence[TaskInfo], names: Sequence[str], backend: Backend) -> list[TaskInfo]:
    """Without those that the back end cannot run. It is an error to have named one by its id.

    Triage has no host to choose a back end for, so it is left out however it was named.
    """
    kept, by_id = [info for info in chosen if backend in info.backends], _words(names)
    for info in chosen:
        if (info.task_id in by_id and info.family != "triage") or not kept:
            info.require(backend)
    return kept


def cannot_run_note(count: int, what: str, backend: Backend) -> str:
    return f"Leaving out {count} {what}{'s' * (count != 1)} that the {backend} back end cannot run."


def not_for_training(task_ids: Iterable[str], names: Sequence[str], suite: str | None) -> set[str]:
    """The held-out kinds among them that were not asked for, by id or by their suite."""
    if suite == HELD_OUT_SUITE:
        return set()
    return set(task_ids).intersection(HELD_OUT_TASKS).difference(_words(names))


def left_out_note(task_ids: Iterable[str]) -> str:
    return (
        f"training data leaves out what the {HELD_OUT_SUITE} suite holds out, unless you name it "
        f"by id among the tasks: {', '.join(sorted(task_ids))}"
    )


def _words(names: Sequence[str]) -> list[str]:
    return [word for name in names for word in name.replace(",", " ").split()]


def _matches(info: TaskInfo, name: str) -> bool:
    if info.family == "scratch":
        return False
    return name in ("all", info.family) or fnmatchcase(info.task_id, name)
