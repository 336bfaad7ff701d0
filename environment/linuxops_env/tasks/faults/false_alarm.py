"""The guard of an incident in which nothing is wrong."""

import re
from typing import Final

from linuxops_env.grader import Check
from linuxops_env.host.protocol import HostInspector
from linuxops_env.tasks.faults.plan import Plan

_SETTINGS: Final = re.compile(r"/(etc|usr|opt|srv)/")


def nothing_changed(plan: Plan) -> Check:
    def problem(host: HostInspector) -> str | None:
        for path, _, _ in host.changes():
            entry = plan.entries.get(path)
            # What a job rewrites by itself has an age of its own in the plan.
            watched = _SETTINGS.match(path) if entry is None else entry.days is None
            if watched and not path.endswith((".csv.gz", ".lock")):
                return f"{path} was changed, though nothing was wrong"
        return None

    return Check("nothing changed", "guard", problem)
