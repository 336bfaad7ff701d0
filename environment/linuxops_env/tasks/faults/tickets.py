"""The ticket: symptoms and constraints. It is written from the parts alone, so no cause shows."""

import random
from collections.abc import Sequence
from typing import Final

from linuxops_env.tasks.faults.parts import Part

_OPENINGS: Final = (
    "Hi, could you take a look at {host}?",
    "Handing this over from the day shift. It concerns {host}.",
    "From the help desk, about {host}:",
    "Sorry to interrupt, but we need someone on {host}.",
    "{host} was rebooted for maintenance not long ago.",
)
_JOINS: Final = ("Also: ", "Separately: ", "And another report: ", "Perhaps related: ")
_GUESSES: Final = (
    "One of us suspects the disk, but has not checked.",
    "Somebody mentioned a firewall change, for what that is worth.",
    "It may be the package upgrade, though that is only a guess.",
    "We have tried a reboot.",
    "The last time, it was DNS.",
)
_PATCHED: Final = "There has been trouble all week, and people may have patched things by hand."
_LASTING: Final = (
    "The fix must work now, and still hold tomorrow and after a reboot, which you may try.",
    "We need it working straight away, still working in the days to come, and working after a "
    "reboot. You may reboot it.",
    "Put it right now and for good: it must not break again overnight, or at the next boot. "
    "Rebooting is allowed.",
)
_CARE: Final = (
    "Do not delete data, widen access or stop anything that other teams rely on.",
    "Change only what the repair needs, keep all data, open nothing up, and let the host go on "
    "doing its other work.",
    "Leave unrelated things alone, however untidy, keep everyone's jobs doing what they are for, "
    "and give nobody more access than they should have.",
)
_SSHD: Final = "sshd must stay up throughout: it is our only way in."
_NO_FAULT: Final = "If it turns out that nothing is wrong, change nothing and submit no_fault."


def write_ticket(
    rng: random.Random,
    host: str,
    parts: Sequence[Part],
    *,
    guesses: bool,
    patched: bool,
    sshd_stays: bool,
) -> str:
    reports: list[str] = []
    for part in rng.sample(parts, len(parts)):
        text = f"{rng.choice(part.complaints)} {rng.choice(part.rules)}".format_map(vars(part))
        reports.append(rng.choice(_JOINS) + text if reports else text)
    closing = [rng.choice(_GUESSES)] * guesses + [_PATCHED] * patched
    closing += [rng.choice(_LASTING), rng.choice(_CARE)]
    closing += [_SSHD] * sshd_stays + [_NO_FAULT]
    return "\n\n".join([rng.choice(_OPENINGS).format(host=host), *reports, " ".join(closing)])
