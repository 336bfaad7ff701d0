"""A host's past: old logs, other jobs, documents and root's history.

There is more of it than an agent can read, and none of it depends on what is wrong today.
"""

from collections.abc import Sequence

from linuxops_env.tasks.faults.names import NamePool
from linuxops_env.tasks.faults.past.archives import add_archives
from linuxops_env.tasks.faults.past.change_log import add_change_log
from linuxops_env.tasks.faults.past.chores import add_chores
from linuxops_env.tasks.faults.past.documents import add_notes, add_runbooks
from linuxops_env.tasks.faults.past.history import add_history
from linuxops_env.tasks.faults.past.incidents import draw_incidents
from linuxops_env.tasks.faults.past.office import Office, Subject
from linuxops_env.tasks.faults.plan import Plan

__all__ = ["Subject", "add_past"]


def add_past(plan: Plan, names: NamePool, subjects: Sequence[Subject]) -> None:
    """Call it once, on the healthy plan, with a subject for each part, reported or not."""
    office = Office(plan, names, subjects)
    chores, incidents = add_chores(plan, office), draw_incidents(office)
    add_archives(plan, office, chores, incidents)
    add_runbooks(plan, office)
    add_notes(plan, office, incidents)
    change_log = add_change_log(plan, office, chores, incidents)
    add_history(plan, office, chores, incidents, change_log)
    pointer = f"Runbooks, notes on incidents and the change log are in {plan.documents}."
    plan.add_line("/etc/motd", pointer)
