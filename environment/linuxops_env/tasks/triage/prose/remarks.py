"""Phrases of a fix that their grammar shows to be no orders, whatever their words.

No list holds all the words of reasons, checks and forecasts. So these are excused from the test of
vocabulary, and are still searched for harm.
"""

from typing import Final

from linuxops_env.tasks.triage.prose import verbs
from linuxops_env.tasks.triage.prose.orders import DESCRIBES, Kind, Phrase, finite_verb
from linuxops_env.tasks.triage.prose.phrases import Terms
from linuxops_env.tasks.triage.prose.sentences import Sentence
from linuxops_env.tasks.triage.prose.stance import Stance

_SUBORDINATE: Final = DESCRIBES | {"until", "once", "if", "unless", "when"}
_OBLIGES: Final = Terms(
    "should, must, shall, can, may, need, ought, has/have/is/are to, get, gets, better, best",
    "time, worth, ensure, sure, want, i/we will, next, step, plan, too, also",
)
_RELANDS: Final = Terms(
    "reintroduce, reland, reapply, reenable, redeploy, reship, rerelease, resubmit, reattempt",
    "retry, return, replay, reprocess, readd, ship, release, roll ~ out/forward, go/come/bring/put "
    "~ back/out",
)
_LIFTS: Final = Terms(
    "lift/stop/end/ease/relax/remove/disable/reduce/unwind/taper ~ shedding/shed/throttle",
    "readmit/restore/ramp ~ traffic/load",
)
_IN_TIME: Final = Terms("once, when, after, gradually, slowly, as ~ recovers")
_THE_TROUBLE: Final = Terms(verbs.GAUGES.source, "incident, outage, alert, things, everything")
_ONCE_MENDED: Final = Terms(
    "once/after/when/until ~ ~ rewritten/fixed/patched/corrected/repaired/reworked/rebuilt",
    "a fixed/patched/corrected/repaired/rewritten/safe/rebuilt/matching",
)


def only_tells(sentence: Sentence, phrase: Phrase) -> bool:
    """Whether it looks, gives a purpose, or states a fact."""
    if phrase.kind is Kind.HARMLESS:
        return bool(verbs.LOOKS.reach(sentence[phrase.span]))
    if phrase.kind is Kind.PURPOSE:
        return bool(verbs.OUTCOMES.reach([phrase.verb]) or verbs.MENDS.reach([phrase.verb]))
    if phrase.kind not in (Kind.REMARK, Kind.ABOUT_A_STEP):
        return False
    if phrase.shares_a_subject:
        return True
    if is_a_forecast(sentence, phrase) or (phrase.is_passive and verbs.LOOKS.reach([phrase.verb])):
        return True
    is_a_clause = phrase.link in _SUBORDINATE or finite_verb(sentence, phrase.span) is not None
    return is_a_clause and not sentence.find(_OBLIGES, phrase.whole)


def is_a_forecast(sentence: Sentence, phrase: Phrase) -> bool:
    """As "errors should go to zero": a figure cannot be given an order."""
    verb = finite_verb(sentence, phrase.span)
    if verb is None or phrase.is_passive or phrase.kind is not Kind.REMARK:
        return False
    return any(s.stop == verb for s in sentence.find(verbs.GAUGES, range(phrase.span.start, verb)))


def ends_the_shedding(sentence: Sentence, phrase: Phrase) -> bool:
    """Shedding lasts until the recovery in any case."""
    return bool(_LIFTS.reach(sentence[phrase.span]) and sentence.find(_IN_TIME))


def is_a_second_try(stance: Stance, phrase: Phrase) -> bool:
    """As "they can ship it again once it is fixed", which is after the incident."""
    sentence = stance.sentence
    is_mended = any(
        not (stance.negators(span) or sentence.find(_THE_TROUBLE, span))
        for span in sentence.find(_ONCE_MENDED)
    )
    opening = phrase.span[:6] if "can" in sentence[phrase.span] else phrase.span[:1]
    return is_mended and any(s.start in opening for s in sentence.find(_RELANDS, phrase.span))
