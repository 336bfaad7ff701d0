"""The places in a sentence where something is blamed, whatever it is."""

from collections.abc import Iterator
from typing import Final, NamedTuple

from linuxops_env.tasks.triage.prose.phrases import Terms
from linuxops_env.tasks.triage.prose.stance import AUXILIARIES, VERDICT, Stance, names_something

_CULPRIT_FOLLOWS: Final = Terms(
    "caused/triggered/driven/explained/produced/induced/introduced by, due/down/owing/thanks to",
    "because of, come/came/stem/result/originate/arise/is/are from, originate/lies in",
    "result/symptom/consequence/effect of, attributable/attribute/traced ~ to, blame",
)
_REASON_FOLLOWS: Final = Terms("because, after, since")
_IT_IS: Final = Terms("it/this is/was really/actually, really/actually/instead it/this is/was")
_LABELS: Final = Terms("cause, culprit, fault, faulty service/component, service, origin, source")
_PREDICATES: Final = Terms(
    "to blame, at fault, is/are/was/were ~ responsible, did it, is/are what/why"
)
_ONES_FAULT: Final = Terms("is/are/was/were the ~ fault/doing")
_CAUSES: Final = Terms("causes, triggers, explains, broke, led/leads to")


class Blame(NamedTuple):
    """A verdict says that this is the cause. Other blame may be one link in a chain."""

    culprit: range
    is_verdict: bool = False
    is_direct: bool = True
    explains: range | None = None


def blames(stance: Stance) -> Iterator[Blame]:
    sentence, words = stance.sentence, stance.sentence.words
    for span in _affirmed(stance, VERDICT):
        clause = sentence.clause(span.start)
        lead = range(clause.start, span.start)
        if not AUXILIARIES.isdisjoint(sentence[lead]) or sentence.find(_PREDICATES, span):
            yield Blame(_onwards(stance, lead), is_verdict=True)
        else:
            yield Blame(range(_after_link(stance, span), len(words)), is_verdict=True)
    label = sentence.clauses[0]
    if label and _LABELS.reach(words) == label.stop and words[label.stop : label.stop + 1] == [":"]:
        yield Blame(range(label.stop + 1, len(words)), is_verdict=True)
    for span in _affirmed(stance, _ONES_FAULT):
        yield Blame(span[1:-1], is_verdict=True)
    for span in _affirmed(stance, _IT_IS):
        yield Blame(range(span.stop, len(words)), is_verdict=True)
    for span in _affirmed(stance, _PREDICATES):
        lead = range(sentence.clause(span.start).start, span.start)
        yield Blame(
            _onwards(stance, lead), is_verdict=sentence.words[span[-1]] not in ("what", "why")
        )
    for terms in (_CULPRIT_FOLLOWS, _REASON_FOLLOWS):
        for span in _affirmed(stance, terms):
            culprit = range(span.stop, sentence.clause(span.stop).stop)
            effect = sentence.clause(span.start)
            if not names_something(words[effect.start : span.start]) and effect.start:
                effect = sentence.clause(effect.start - 1)
            is_direct = terms is _CULPRIT_FOLLOWS
            is_reason = is_direct or words[span.start] == "because"
            yield Blame(culprit, is_direct=is_direct, explains=effect if is_reason else None)
    for span in _affirmed(stance, _CAUSES):
        lead = range(sentence.clause(span.start).start, span.start)
        if names_something(sentence[lead]) and AUXILIARIES.isdisjoint(sentence[lead][-2:]):
            yield Blame(lead)


def _affirmed(stance: Stance, terms: Terms) -> list[range]:
    found = stance.sentence.find(terms)
    return [
        span
        for span in found
        if not (stance.negators(span) or stance.entertains(span) or stance.dismisses(span))
    ]


def _onwards(stance: Stance, lead: range) -> range:
    """In "the gateway is at fault: its retries multiply", what follows is blamed too."""
    words = stance.sentence.words
    start = lead.start if names_something(stance.sentence[lead]) else 0
    stop = stance.sentence.clause(lead.stop).stop
    return range(start, len(words) if words[stop : stop + 1] == [":"] else lead.stop)


def _after_link(stance: Stance, verdict: range) -> int:
    """Past the "of the errors is" in "the cause of the errors is the leak"."""
    sentence = stance.sentence
    rest = range(verdict.stop, sentence.clause(verdict.stop).stop)
    if sentence[rest][:1] in (["of"], ["for"]):
        return next((at + 1 for at in rest if sentence.words[at] in AUXILIARIES), rest.stop)
    return verdict.stop
