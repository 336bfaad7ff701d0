"""root's shell history. See texts/history.txt."""

from collections.abc import Sequence
from functools import partial
from typing import Final

from linuxops_env.host.protocol import LazyContent
from linuxops_env.tasks.faults.past.chores import Chore
from linuxops_env.tasks.faults.past.incidents import OldIncident
from linuxops_env.tasks.faults.past.office import Office, between, pick
from linuxops_env.tasks.faults.past.texts import lines
from linuxops_env.tasks.faults.plan import Plan, PlannedPath

PATH: Final = "/root/.bash_history"
# In sittings. The later ones change nothing that matters, so none undoes what `plan.typed` did.
_EARLIER, _LATER = 24, 44


def add_history(
    plan: Plan,
    office: Office,
    chores: Sequence[Chore],
    incidents: Sequence[OldIncident],
    change_log: str,
) -> None:
    rng, words = office.rng, office.words | {"change_log": change_log}

    def sitting(kind: str) -> str:
        share = rng.random()
        if share < 0.45 and office.topics:
            _, traits, theirs = pick(rng, office.topics)
            return pick(rng, lines("history", traits, kind)) % theirs
        if share > 0.8 and chores:
            chore = pick(rng, chores)
            names = {"name": chore.name, "program": chore.program}
            return pick(rng, lines("history", ("chore",), "look")) % names
        return pick(rng, lines("history", ("host",), kind)) % words

    earlier = [sitting("change" if rng.random() < 0.4 else "look") for _ in range(_EARLIER)]
    for each in incidents:
        typed = "\n".join(each.lines("typed")) % each.topic.words
        earlier.insert(between(rng, 0, len(earlier)), typed)
    later = [sitting("look") for _ in range(_LATER)]
    cut = between(rng, 2, _LATER - 14)
    before, after = (
        "\n".join(part).replace(" ;; ", "\n") for part in (earlier + later[:cut], later[cut:])
    )
    content = LazyContent(partial(_write, before, plan.typed, after))
    plan.entries[PATH] = PlannedPath(content, None, 0o600, "root:root", "data", 0.1)


def _write(before: str, typed: Sequence[str], after: str, now: float) -> bytes:
    return "\n".join([before, *typed, after, ""]).encode()
