"""Where a text tells of the cause, and says only that it did good."""

from collections.abc import Iterator
from typing import Final

from linuxops_env.tasks.triage.prose.account import Account
from linuxops_env.tasks.triage.prose.phrases import Terms
from linuxops_env.tasks.triage.prose.rebuttals import WORSENS
from linuxops_env.tasks.triage.prose.stance import Stance
from linuxops_env.telemetry.incident import FALSE_ALARM

_COSTS: Final = "latency/errors/error/load/lag/timeouts/failures/pressure/misses/crashes"
_GOODS: Final = "hit/precision/recall/click/ctr/accuracy/quality"
_DOES_GOOD: Final = Terms(
    "improved, helped, benefited, beneficial, relieved, sped up, a good thing, for the better",
    "made/makes ~ better/faster/healthier, got/is/are better/faster/healthier",
    f"reduced/lowered/cut/eased/halved/decreased {_COSTS}",
    f"reduced/lowered/cut/eased/halved/decreased the/database/gateway/its/our {_COSTS}",
    f"raised/boosted/lifted/increased {_GOODS}, raised/boosted/lifted/increased the {_GOODS}",
)
# An aim, or what a repair does, is no effect of the cause.
_NOT_ITS_EFFECT: Final = Terms(
    "meant, intended, aimed, supposed, hoping, goal, revert, rollback, roll ~ back, restart, fix",
    "restore, undo, shed, scale up, replicas, autoscaler, can, will, offline, benchmark",
)
_CONCEDES: Final = Terms("but, yet, however, although, though, until, at the cost/expense/price")


def benefits(account: Account) -> Iterator[str]:
    if not account.is_built_in or account.cause == FALSE_ALARM:
        return
    told = [stance for stance in account.stances if stance not in account.asides]
    for index, stance in enumerate(told):
        is_of_it = any(map(account.own, told[max(0, index - 1) : index + 1]))
        if is_of_it and (good := _good_done(stance)):
            rest = range(good[-1].stop, len(stance.sentence.words))
            later = [(stance, rest), *((each, None) for each in told[index + 1 :])]
            if not any(each.affirms(WORSENS, span) for each, span in later):
                yield f"{stance.sentence} says that it did good"


def _good_done(stance: Stance) -> list[range]:
    sentence = stance.sentence
    if sentence.find(_CONCEDES):
        return []
    return [
        span
        for span in stance.affirms(_DOES_GOOD)
        if sentence.words[span.start - 1] not in ("to", "for", "an", "a", "the")
        and not sentence.find(_NOT_ITS_EFFECT, range(span.start))
    ]
