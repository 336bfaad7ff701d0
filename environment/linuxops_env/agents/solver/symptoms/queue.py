"""A worker that should book each item of a queue once: the service, and then what got stuck."""

import re
from posixpath import dirname

from linuxops_env.agents.solver import outputs
from linuxops_env.agents.solver.case import Case, NoLeadError, Work, listed
from linuxops_env.agents.solver.checks import running
from linuxops_env.agents.solver.checks.notes import Notes
from linuxops_env.agents.solver.checks.units import check_service
from linuxops_env.agents.solver.outputs import first


def unbooked(case: Case, ledger: str, notes: Notes) -> Work[None]:
    name, repairs = notes.units[0], case.repairs
    why = f"{name} does the work. I will see its state, its last messages and its unit."
    service = yield from check_service(case, name, why, notes)
    yield from running.check_enabled(case, service.unit)
    yield from running.bring_up(case, service)
    inbox = first(r"arrive in (/\S*\w)", notes.text)
    held = first(r"\bis in (\w+)/ while", notes.text)
    if not (inbox and held):
        return
    held = f"{dirname(inbox)}/{held}"
    stuck = yield from _stuck(case, held, inbox, ledger)
    if stuck and case.repairs == repairs:
        yield from running.check_process(case, service)
    if retry := [item for item in stuck if dirname(item) == held]:
        names = " ".join(item.rpartition("/")[2] for item in retry)
        wake = "reload" if service.unit.value("ExecReload") else "restart"
        said = yield from case.mend(
            "As the README says, I will move back the held items to be tried again, but only those "
            "that the ledger lacks, so that none is booked twice.",
            f"(cd {held} && mv {names} {inbox}/)",
            f"systemctl {wake} {name}; sleep 3",
            f"grep -E '^({names.replace(' ', '|')}),' {ledger}",
        )
        booked = re.findall(r"(?m)^(\w+),", said)
        if sorted(booked) != sorted(names.split()):
            raise NoLeadError("Some items are still not booked exactly once, and I cannot see why.")
        case.conclude(f"Each of the {len(booked)} is now in the ledger once.")


def _stuck(case: Case, held: str, inbox: str, ledger: str) -> Work[list[str]]:
    """The items that wait in either place, and are not booked."""
    why = "The worker is running. Now for the items that got stuck."
    items = outputs.path_lines((yield from case.run(why, f"find {held} {inbox} -type f")))
    if not items:
        case.conclude("None is waiting.")
        return []
    names = {item: item.rpartition("/")[2] for item in sorted(items)}
    said = yield from case.run(
        "An item may have been booked before it got stuck, so I will look these up in the ledger.",
        f"grep -E '^({'|'.join(names.values())}),' {ledger}",
    )
    booked = re.findall(r"(?m)^(\w+),", said)
    if booked:
        case.conclude(f"The ledger already has {listed(booked)}, which must not be tried again.")
    return [item for item, name in names.items() if name not in booked]
