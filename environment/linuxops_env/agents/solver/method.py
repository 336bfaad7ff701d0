"""The order of the work: each report, then what would undo the repairs, and then the verdict."""

from collections.abc import Callable, Mapping
from typing import Final

from linuxops_env.actions import Submit
from linuxops_env.agents.solver.case import Case, NoLeadError, Turn, Work
from linuxops_env.agents.solver.outputs import first
from linuxops_env.agents.solver.relapses import boot, nightly
from linuxops_env.agents.solver.symptoms import audits, logins, logs, output, share, sudo, web
from linuxops_env.agents.solver.ticket import read_ticket

_CHAINS: Final[Mapping[str, Callable[..., Work[None]]]] = {
    "sudo": sudo.refused,
    "login": logins.refused,
    "superuser": audits.second_superuser,
    "journal": logs.journal_forgets,
    "rotation": logs.unrotated,
    "syslog": logs.silent,
    "share": share.unwritable,
    "secret": audits.exposed_secret,
    "flood": audits.flooded_log,
    "output": output.stale,
}


def give_up(why: str) -> Turn:
    return Turn(f"{why} I am giving up, and handing the ticket back.", Submit().action())


def _followed(case: Case, chain: Work[None]) -> Work[bool]:
    """Whether it came to its end. The other reports deserve their turn if it does not."""
    try:
        yield from chain
    except NoLeadError as error:
        case.conclude(str(error))
        return False
    except (LookupError, ValueError):
        case.conclude("That output is not in a form that I can follow.")
        return False
    return True


def work_on(text: str) -> Work[None]:
    ticket = read_ticket(text)
    if not ticket.reports:
        yield give_up("This ticket reports no symptom that I know how to trace to a cause.")
        return
    case = Case(is_patched=ticket.is_patched)
    said = yield from case.run(
        "Before I touch anything, I will see what this host tells those who log in.",
        "cat /etc/motd",
    )
    case.documents = first(r"change log.* (/\S*\w)", said)
    if case.documents:
        case.conclude(f"The change log is in {case.documents}, should I need it.")
    pages = [web.Page(*each.about) for each in ticket.reports if each.symptom == "url"]
    chains = [web.reach(case, pages)] if pages else []
    chains += [web.behind(case, page) for page in pages]
    chains += [_CHAINS[name](case, *about) for name, about in ticket.reports if name != "url"]
    is_done = True
    for chain in (*chains, nightly.review(case), boot.review(case)):
        is_done &= yield from _followed(case, chain)
    if not is_done:
        yield case.say(
            "I could not settle all of this, and hand in what I have.", Submit().action()
        )
    elif case.repairs:
        yield case.say("The repair is complete, so I am submitting it.", Submit().action())
    else:
        verdict = Submit(verdict="no_fault").action()
        yield case.say("Nothing that was reported is wrong, and I have changed nothing.", verdict)
