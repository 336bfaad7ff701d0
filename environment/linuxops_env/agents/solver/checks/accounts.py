"""Is an account open, and in the groups that it needs?"""

from linuxops_env.agents.solver import outputs
from linuxops_env.agents.solver.case import Case, Work


def look_at(account: str) -> str:
    """The commands whose output `check_expiry` needs."""
    return f"id {account}; chage -l {account} | grep Account; date -I"


def check_expiry(case: Case, account: str, said: str) -> Work[None]:
    if day := outputs.expiry(said):
        case.drift.add("expiry")
        yield from case.mend(
            f"The account {account} expired on {day}, and the ticket says that it is still "
            "needed. I will lift the expiry for this account alone.",
            f"chage -E -1 {account}",
        )


def join_group(case: Case, account: str, group: str, evidence: str) -> Work[None]:
    case.drift.add("group")
    yield from case.mend(
        f"{evidence}, and {account} is not in {group}. I will add that one membership.",
        f"gpasswd -a {account} {group}",
        f"id {account}",
    )
