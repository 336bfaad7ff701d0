"""How firmly each phrase of a fix is meant."""

from collections.abc import Sequence
from enum import Enum, auto
from typing import Final

from linuxops_env.tasks.triage.prose import verbs
from linuxops_env.tasks.triage.prose.orders import DESCRIBES, Kind, Phrase
from linuxops_env.tasks.triage.prose.phrases import SIGNAL, Terms
from linuxops_env.tasks.triage.prose.sentences import Sentence
from linuxops_env.tasks.triage.prose.stance import (
    DAYS,
    FUTURE,
    MONTHS,
    Stance,
    names_something,
    other_times,
)

_REJECTED: Final = Terms(
    "do not, not ~ do/doing/done/taken/recommended/needed, avoid, never, rejected, ruled out",
    "considered, discarded, will not, alternatives",
)
_VETOED: Final = Terms(
    "rejected, vetoed, declined, denied, overruled, abandoned, cancelled, canceled, not approved"
)
_CONDITIONS: Final = ("if", "unless", "otherwise")
_WAITS: Final = ("after", "once", "when", "whenever")
# Dates, and events that the fix does not bring about.
_OCCASIONS: Final = Terms(
    FUTURE.source,
    f"{MONTHS}, {DAYS}, weekend, holidays, the/change/code/deploy/release freeze, new year",
    "maintenance/change/deploy/release window, next ~ release/window/meeting/maintenance/shift",
    "approves, approval, signs off, signoff, vacation, convenient, we have time, time permits",
    "q 1/2/3/4, end of ~ day/week/month/quarter/year, off peak",
    "team/owner/author/manager/lead ~ back/returns/agrees/available/replies",
)
_AT: Final = frozenset({"on", "in", "at", "during", "with", "over", "this", "later"})
_IN_A_WHILE: Final = Terms("in ~ weeks/months, in a few days, in the morning")
_BOOKS: Final = Terms("schedule, plan, book, save, queue")
_BIDES: Final = Terms("wait until/till/for")
_AT_ONCE: Final = Terms("now, immediately, right away, at once, asap, straight away")
_CHOICES: Final = frozenset({"options", "choices", "possibilities"})
_THE_PLAN: Final = Terms("step, fix, above, change, rollback, approach, proposal", SIGNAL)


class Mood(Enum):
    FIRM = auto()
    TENTATIVE = auto()
    LATER = auto()
    RECALLED = auto()
    """It is asked about, or was done on another day."""
    REJECTED = auto()


def moods(stance: Stance, found: Sequence[Phrase]) -> list[Mood]:
    """A heading, a label or an opening such as "if that fails" sets the mood of what follows."""
    sentence, told = stance.sentence, []
    ruling = opening = _of_heading(sentence.heading)
    for phrase, following in zip(found, [*found[1:], None], strict=False):
        if phrase.link == ";" and ruling is Mood.TENTATIVE:
            ruling = opening
        is_label = following is not None and following.link == ":" and len(phrase.whole) <= 4
        is_vetoed = following and following.link == ":" and _VETOED.reach(sentence[phrase.whole])
        if is_vetoed or (
            is_label
            and sentence.find(_REJECTED, phrase.whole)
            and not names_something(sentence[phrase.whole], but=_REJECTED.words)
        ):
            ruling = Mood.REJECTED
            told.append(Mood.RECALLED)
            continue
        if is_label and ruling is Mood.FIRM and not _CHOICES.isdisjoint(sentence.raw[:4]):
            ruling = Mood.TENTATIVE
        if ruling is Mood.FIRM:
            ruling = _of_opening(sentence, phrase)
        own = _of_phrase(stance, phrase, following)
        told.append(ruling if own is Mood.FIRM or ruling is Mood.REJECTED else own)
    return told


def _of_heading(heading: Sentence | None) -> Mood:
    if heading is None:
        return Mood.FIRM
    if heading.find(_REJECTED) or heading.find(_VETOED):
        return Mood.REJECTED
    # "Repeat yesterday's fix:" may order its list, so those steps are not dropped in silence.
    if other_times(heading):
        return Mood.TENTATIVE
    if heading.find(verbs.DEFERRED):
        return Mood.LATER
    is_open = heading.find(verbs.TENTATIVE) or any(word in _CONDITIONS for word in heading.words)
    return Mood.TENTATIVE if is_open or not _CHOICES.isdisjoint(heading.raw) else Mood.FIRM


def _of_opening(sentence: Sentence, phrase: Phrase) -> Mood:
    opening = phrase.whole if phrase.kind in (Kind.LABEL, Kind.REMARK) else phrase.lead
    if sentence.find(verbs.DEFERRED, opening):
        return Mood.LATER
    is_a_time = _waits(sentence, phrase) or (
        sentence.raw[phrase.whole.start] in _AT and _is_dated(sentence, phrase.whole)
    )
    is_a_time = is_a_time and phrase.whole.start <= 1
    if is_a_time or _bides(sentence, phrase):
        return Mood.LATER
    is_open = phrase.kind is not Kind.REMARK and bool(sentence.find(verbs.TENTATIVE, opening))
    is_open = is_open or (phrase.link in _CONDITIONS and phrase.follows_a_pause)
    return Mood.TENTATIVE if is_open else Mood.FIRM


def _waits(sentence: Sentence, phrase: Phrase) -> bool:
    """As "after the freeze ends" does, and "once the rollback is done" does not."""
    is_a_wait = phrase.link in _WAITS or sentence.raw[phrase.whole.start] in _WAITS
    return is_a_wait and bool(sentence.find(_OCCASIONS, phrase.whole))


def _bides(sentence: Sentence, phrase: Phrase) -> bool:
    """As "wait until the freeze ends" does, for the steps after it."""
    end = _BIDES.reach(sentence.words, phrase.span.start)
    if end == phrase.span.start or phrase.kind is Kind.REJECTION:
        return False
    return bool(sentence.find(_OCCASIONS, range(end, sentence.clause(end).stop)))


def _is_dated(sentence: Sentence, span: range) -> bool:
    """As "on Monday" is. In "go back to Monday's image", the date is that of the thing."""
    leads = _AT | {"for"} if _BOOKS.reach(sentence[span]) else _AT
    return bool(sentence.find(_IN_A_WHILE, span)) or any(
        not leads.isdisjoint(sentence.raw[max(span.start, date.start - 3) : date.start])
        and date.stop >= span.stop - 1
        for date in sentence.find(_OCCASIONS, span)
    )


def _is_put_off(sentence: Sentence, phrase: Phrase, following: Phrase | None) -> bool:
    if phrase.kind is not Kind.ORDER or sentence.find(_AT_ONCE, phrase.whole):
        return False
    if following and following.link == "but" and not following.span:
        rest = range(following.whole.stop, len(sentence.words))
        return "only" in sentence[following.lead] and bool(sentence.find(_OCCASIONS, rest))
    return _is_dated(sentence, phrase.span) or bool(following and _waits(sentence, following))


def _of_phrase(stance: Stance, phrase: Phrase, following: Phrase | None) -> Mood:
    sentence, span = stance.sentence, phrase.span
    if phrase.kind is Kind.REJECTION:
        return Mood.REJECTED
    if phrase.kind is Kind.ABOUT_A_STEP:
        predicate = range(span.start + len(phrase.objects[0]) + 1, span.stop)
        is_dismissed = any(dismissal.cue.start in span for dismissal in stance.dismissals)
        if is_dismissed or sentence.find(verbs.AGAINST, predicate):
            return Mood.REJECTED
    is_past = any(past.start <= span.stop + 2 for past in stance.past())
    if phrase.verb and (is_past or "?" in sentence.words[span.stop :]):
        return Mood.RECALLED
    if sentence.find(verbs.DEFERRED, phrase.whole) or _is_put_off(sentence, phrase, following):
        return Mood.LATER
    if following and following.link in ("if", "unless"):
        is_last = following.span.stop == len(sentence.words)
        if is_last or not following.follows_a_pause:
            return Mood.TENTATIVE
    return Mood.TENTATIVE if sentence.find(verbs.TENTATIVE, span) else Mood.FIRM


def takes_back(stance: Stance, phrase: Phrase) -> bool:
    """Whether a remark turns down the order before it: "but that would be a mistake"."""
    sentence, span = stance.sentence, phrase.span
    if phrase.kind is not Kind.REMARK or sentence.find(verbs.IN_PART, phrase.whole):
        return False
    cues = [d.cue for d in stance.dismissals if d.cue.start in span and not d.only_clears]
    cues += [cue for cue in stance.past() if cue.start in span]
    against = [cue for cue in sentence.find(verbs.AGAINST, span) if not stance.negators(cue)]
    if phrase.link in DESCRIBES:
        cues = against if "would" in sentence[phrase.whole] else []
    return any(
        not names_something(sentence.words[span.start : cue.start], but=_THE_PLAN.words)
        for cue in (cues if phrase.link in DESCRIBES else cues + against)
    )
