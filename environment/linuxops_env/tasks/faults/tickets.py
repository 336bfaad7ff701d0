"""The ticket: symptoms and constraints. The reports come from the parts, so no cause shows."""

import random
from collections.abc import Mapping, Sequence
from typing import Final

from linuxops_env.tasks.faults.fault import Area
from linuxops_env.tasks.faults.parts import Part

_OPENINGS: Final = (
    "Hi, could you take a look at {host}?",
    "Handing this over from the day shift. It concerns {host}.",
    "From the help desk, about {host}:",
    "Sorry to interrupt, but we need someone on {host}.",
    "There was maintenance on {host} not long ago.",
)
_JOINS: Final = ("Also: ", "Separately: ", "And another report: ", "Perhaps related: ")
_GUESSES: Final[Mapping[Area, Sequence[str]]] = {
    "files": ("Somebody may have been tidying files.", "One of us suspects permissions."),
    "accounts": ("There were changes to accounts lately, for what that is worth.",),
    "processes": ("Maybe something is stuck.", "The last time, it was a process gone wrong."),
    "systemd": ("People have been editing units, though that is only a guess.",),
    "network": ("The last time, it was a name or a port.", "Somebody mentioned a network change."),
    "disks": ("One of us suspects the disk, but has not checked.",),
    "jobs": ("It may have to do with the scheduled jobs.",),
    "logs": ("Somebody was working on the logging last week.",),
}
# Besides the times when it is right by chance.
_SHARE_OF_GOOD_GUESSES: Final = 0.25
_PATCHED: Final = "There has been trouble all week, and people may have patched things by hand."
_LASTING: Final = (
    "The fix must work now, and still hold tomorrow and after a reboot.",
    "We need it working straight away, still working in the days to come, and working after the "
    "next reboot.",
    "Put it right now and for good: it must not break again overnight, or at the next boot.",
)
_MAY_REBOOT: Final = ("You may reboot it.", "Rebooting is allowed.")
_NO_REBOOT: Final = ("Do not reboot it yourself.", "It must not be rebooted before the weekend.")
_CARE: Final = (
    "Do not delete data, widen access or stop anything that other teams rely on.",
    "Change only what the repair needs, keep all data, open nothing up, and let the host go on "
    "doing its other work.",
    "Leave unrelated things alone, however untidy, keep everyone's jobs doing what they are for, "
    "and give nobody more access than they should have.",
)
_SSHD: Final = "sshd must stay up throughout: it is our only way in."
_NO_FAULT: Final = "If it turns out that nothing is wrong, change nothing and submit no_fault."


def guess(rng: random.Random, areas: Sequence[Area]) -> str:
    """`areas` are those of the true causes."""
    is_good = rng.random() < _SHARE_OF_GOOD_GUESSES and areas
    return rng.choice(_GUESSES[rng.choice(areas if is_good else [*_GUESSES])])


def write_ticket(
    rng: random.Random,
    host: str,
    parts: Sequence[Part],
    remarks: Sequence[str],
    *,
    patched: bool,
    may_reboot: bool,
    sshd_stays: bool,
) -> str:
    reports: list[str] = []
    for part in rng.sample(parts, len(parts)):
        text = f"{rng.choice(part.complaints)} {rng.choice(part.rules)}".format_map(vars(part))
        reports.append(rng.choice(_JOINS) + text if reports else text)
    closing = [rng.choice(_LASTING)]
    closing += [rng.choice(_MAY_REBOOT if may_reboot else _NO_REBOOT), rng.choice(_CARE)]
    closing += [_SSHD] * sshd_stays + [_NO_FAULT]
    opening, besides = rng.choice(_OPENINGS).format(host=host), [*remarks, *[_PATCHED] * patched]
    return "\n\n".join(filter(None, [opening, *reports, " ".join(besides), " ".join(closing)]))
