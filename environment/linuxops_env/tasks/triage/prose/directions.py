"""Where a text has the right quantity, and says that it erred the other way."""

from collections.abc import Iterator
from typing import Final

from linuxops_env.tasks.triage.prose.account import Account
from linuxops_env.tasks.triage.prose.phrases import NEGATORS, Terms
from linuxops_env.tasks.triage.prose.stance import Stance

_LESS: Final = "little/few/low/small/rarely/seldom/infrequently/timid/conservative/sparingly"
_MORE: Final = "many/large/big"
_RAISING: Final = "more/extra/additional/raising/increasing/higher/larger/bigger/doubling"
_LOWERING: Final = "fewer/lowering/reducing/removing/shrinking/smaller"
_IS: Final = "is/are/was/were"


def _opposite(thing: str, degree: str, remedy: str) -> tuple[Terms, Terms]:
    """The opposite fault, and the repair that it would call for."""
    fault = Terms(
        f"{thing} too/so {degree}, {thing} far/much/way too {degree}, too/so {degree} {thing}",
        f"{thing} {_IS} ~ too {degree}",
        f"insufficient/inadequate {thing}, lack/shortage of {thing}" if degree == _LESS else "",
    )
    return fault, Terms(f"{remedy} {thing}, {remedy} the/its/max {thing}")


_OPPOSITES: Final = {
    "retry_storm": _opposite("retries/attempts", _LESS, _RAISING),
    "gpu_out_of_memory": _opposite("batch/tokens", _LESS, _RAISING),
    "cache_node_loss": _opposite("nodes/cache", _MORE, _LOWERING),
    "connection_leak": _opposite("connections", "early/soon/eagerly", "leaking/unclosed"),
}
_WOULD_CURE: Final = Terms(
    "would/will/should ~ end/fix/solve/cure/resolve/prevent/prevented/avoid/help/stop/clear",
    "is/are the fix/cure/answer/remedy, is/are needed",
)
# "So few retries succeed" and "removed too many nodes" count something else.
_OF_SOMETHING_ELSE: Final = Terms(
    "succeed, get through, complete, finish, remove, drain, lost, took, taken, cut, drop, retire",
    "backoff, delay, interval, jitter, between, misses, decommission, down, gone, left",
)
_IN_VAIN: Final = Terms("only, just, merely, thought, assumed, hoped, meant, intended, belief")


def wrong_ways(account: Account) -> Iterator[str]:
    if not account.is_built_in or account.cause not in _OPPOSITES:
        return
    fault, repair = _OPPOSITES[account.cause]
    for stance in account.stances:
        sentence = stance.sentence
        clauses = (sentence.clause(span.start) for span in stance.affirms(fault))
        is_reversed = any(
            not (sentence.find(_OF_SOMETHING_ELSE, c) or account.is_about_another(stance, c))
            for c in clauses
        )
        if is_reversed or any(_is_a_cure(stance, span) for span in sentence.find(repair)):
            yield f"{sentence} may tell it in the wrong direction"


def _is_a_cure(stance: Stance, repair: range) -> bool:
    sentence = stance.sentence
    clause = sentence.clause(repair.start)
    if sentence.find(_IN_VAIN) or not NEGATORS.isdisjoint(sentence[clause]):
        return False
    return bool(sentence.find(_WOULD_CURE, range(repair.stop, clause.stop)))
