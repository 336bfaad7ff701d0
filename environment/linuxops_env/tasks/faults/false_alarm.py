"""The guard of an incident in which nothing is wrong."""

import re
from fnmatch import fnmatchcase
from typing import Final

from linuxops_env.grader import Check
from linuxops_env.host.protocol import HostInspector
from linuxops_env.tasks.faults.plan import Plan
from linuxops_env.tasks.survey.reference import Reference

_SETTINGS: Final = re.compile(r"/(etc|usr|opt|srv)/")


def nothing_changed(plan: Plan, reference: Reference) -> Check:
    def is_written_by_jobs(path: str) -> bool:
        places = (f"{top}/" for top, role in reference.roles.items() if role == "scratch")
        is_output = any(fnmatchcase(path, pattern) for pattern in reference.outputs)
        return is_output or path.startswith((*places, *reference.logs))

    def problem(host: HostInspector) -> str | None:
        for path, _, _ in host.changes():
            entry = plan.entries.get(path)
            # What a job rewrites by itself has an age of its own in the plan.
            watched = _SETTINGS.match(path) if entry is None else entry.days is None
            if watched and not is_written_by_jobs(path):
                return f"{path} was changed, though nothing was wrong"
        return None

    return Check("nothing changed", "guard", problem)
