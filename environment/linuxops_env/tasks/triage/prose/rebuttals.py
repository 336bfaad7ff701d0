"""Where a text states a cause, and then argues against it without a word of denial."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Final

from linuxops_env.tasks.triage.prose.account import Account
from linuxops_env.tasks.triage.prose.lexicon import LAPSES, SYMPTOMS
from linuxops_env.tasks.triage.prose.phrases import Terms
from linuxops_env.tasks.triage.prose.stance import AUXILIARIES, Stance, names_something
from linuxops_env.telemetry.incident import FALSE_ALARM

_TURNS: Final = Terms(
    "but, yet, however, except, that said, even so, in fact/reality/truth, actually, nevertheless",
    "nonetheless, on closer, the thing/catch/trouble is, then again",
)
# A turn that carries the story on tells of something getting worse. Any other may be a rebuttal.
WORSENS: Final = Terms(
    "rose, rise, climb, jump, spike, surge, grow, grew, fell, fall, drop, collapse, tank, double",
    "triple, fail, crash, exceed, overflow, saturate, overload, flood, exhaust, fill, stuck, stale",
    "block, stall, slow, worse, wrong, old, too, timeout, time out, expire, reject, silent, pile",
    "longer, slower, pin, peg, hang, starve, die, kill, leak",
)
_UNMOVED: Final = Terms(
    "not ~ budge/move/rise/climb/spike/drop/fall/grow/increase/dip, held steady/flat/level",
    "is/are/was/were/stays/remains/looks ~ flat/unchanged/steady/normal/nominal/stable/identical",
    "same as ~ before/yesterday/usual/always/ever, at/near ~ baseline, plenty of headroom/room",
    "never ~ above/exceeds/fills/reaches, as good/fast/high/low as ever/before/usual",
    "produce/give/return/yield/use/share/have ~ same/identical/equivalent",
    "zero/no weight/influence, not go/goes/went up",
)
# Standing still is the trouble itself for what should advance, or for what has piled up.
_STALLS: Final = Terms("not ~ budge/move")
_ADVANCES: Final = Terms("offset, partition, consumer, message")
_STAYS_UP: Final = Terms("not ~ drop/fall/dip")
_PILES_UP: Final = Terms("lag, backlog, retry, open/idle/held connections, in use, misses, age")
_ONLY_THIS: Final = Terms(
    "we/it/this/there/these ~ simply/just/merely, is/are real/genuine users/traffic/demand",
    "comes/boils down to, turns/turned out, what is ~ going on",
)
# The incident goes on until it is fixed, so what ended by itself was not its cause.
_ENDS: Final = Terms(
    "came/come/went/switched/moved ~ back, recovered, carried/moved/went on, happened ~ once/twice",
    "switched/returned/moved to ~ again, skipped it/them/past, self healed, cleared up, succeeded",
    "got past/through, sorted/corrected itself, only/just once, one off, caught up",
    "contained/absorbed/handled/stopped/ended/prevented it, took over, is/are fresh, beforehand",
)
# A call that succeeds with a bad answer is the fault itself, and not its end.
_BAD_ANSWERS: Final = Terms(
    "random, garbage, junk, nonsense, meaningless, irrelevant, arbitrary, unrelated, bad, poor",
    "incorrect, useless, without ~ error/exception/warning, not ~ error/errored/exception/alert",
)
_CALLS: Final = Terms("lookup, search, query, request, call, inference, prediction, results")
_NOT_FOR_GOOD: Final = Terms(
    "we, until, rollback, roll ~ back, revert, fix, restart, each, every, still, blip, hiccup, but"
)
_SOMETHING_ELSE: Final = Terms(
    "other/another/different/separate/unrelated reason/cause, something else/upstream/downstream",
    "lies/is/look elsewhere",
)
_AT_PRESENT: Final = Terms("what we see now")
_IT_IS: Final = Terms("it/they/that/those/these is/are/was/were/held/had")
_IDLE: Final = Terms("spare, unused, standby, redundant, retired, dormant, obsolete, tiny, rare")
_PASSES_ON: Final = Terms(
    "pass, relay, forward, surface, report, symptom, victim, effect, wait",
    "fed/given/receiving/getting/serving ~ bad/wrong/stale/corrupt/garbage/broken/inflated",
)

_TIES: Final = Terms("when, with, by, as, spent, waiting on/for, tracks, coincides, comes from")
_TROUBLE: Final = Terms("click, ctr, precision, latency, errors, ms, time, restart, crash, 503")
_NEUTRAL: Final = Terms(
    SYMPTOMS.source,
    LAPSES.source,
    WORSENS.source,
    "new, deploy, release, rollout, update, upgrade, push, land, ship, start, begin, began, live",
    "minute, hour, half, percent, factor, rate, peak, time, alert, page, long, large, high, full",
    "knock, cascade, downstream, expected, hit, reach, cap, limit, ceiling, max, maximum, empty",
)


def rebuttals(account: Account, *, is_repaired: bool = False) -> Iterator[str]:
    """A text that goes on past the repair may tell of a recovery."""
    if not account.is_built_in or account.cause == FALSE_ALARM:
        return
    is_told = False
    for earlier, stance in pairwise(account.stances):
        is_told = is_told or bool(account.own(earlier))
        if not is_told or account.own(stance):
            continue
        points_back = bool(account.own(earlier) and _IT_IS.reach(stance.sentence.words))
        idle = stance.sentence.find(_IDLE, stance.sentence.clauses[0])
        if points_back and any(not stance.negators(span) for span in idle):
            argues = True
        elif stance not in account.asides:
            argues = _argues(account, stance) or (not is_repaired and _has_ended(account, stance))
        else:
            # What an aside explains away is the cause itself, if its subject points back to that.
            argues = points_back and stance.stands(*account.other_things(stance)[:1])
        if argues:
            yield f"{stance.sentence} may argue against it"


def _argues(account: Account, stance: Stance) -> bool:
    sentence, story = stance.sentence, account.story
    if any(_shows_no_sign(account, stance, span) for span in sentence.find(_UNMOVED)):
        return True
    if stance.affirms(_SOMETHING_ELSE):
        return True
    if stance.affirms(_AT_PRESENT) and not any(map(sentence.find, (story.core, story.effects))):
        return True
    if _ties_to_a_stranger(account, stance) or _reasons_from_a_figure(account, stance):
        return True
    if sentence.find(LAPSES):
        return False
    if _TURNS.reach(sentence.words) and not stance.affirms(WORSENS):
        return True
    return any(
        not any(sentence.find(t, stance.part(span.start)) for t in (story.core, _PASSES_ON))
        and not stance.affirms(WORSENS, stance.part(span.start))
        for span in stance.affirms(_ONLY_THIS)
    )


def _shows_no_sign(account: Account, stance: Stance, unmoved: range) -> bool:
    sentence, story = stance.sentence, account.story
    clause = sentence.clause(unmoved.start)
    subject = range(clause.start, unmoved.start)
    if sentence.find(_PILES_UP, subject):
        is_trouble = sentence.find(_STAYS_UP, unmoved)
        is_ours = sentence.find(story.core, subject) or sentence.find(story.signs, subject)
    else:
        is_trouble = sentence.find(_STALLS, unmoved) and sentence.find(_ADVANCES, subject)
        is_ours = sentence.find(story.core, subject)
    return bool(is_ours) and not (is_trouble or account.is_about_another(stance, clause))


def _has_ended(account: Account, stance: Stance) -> bool:
    sentence = stance.sentence
    return not sentence.find(_NOT_FOR_GOOD) and any(
        not account.is_about_another(stance, sentence.clause(span.start))
        and not stance.affirms(WORSENS, range(span.stop, len(sentence.words)))
        and not _succeeds_in_vain(stance, span)
        for span in stance.affirms(_ENDS)
    )


def _succeeds_in_vain(stance: Stance, end: range) -> bool:
    sentence = stance.sentence
    is_a_call = sentence.find(_CALLS, range(sentence.clause(end.start).start, end.start))
    return bool(is_a_call and sentence.find(_BAD_ANSWERS, range(end.stop, len(sentence.words))))


def _ties_to_a_stranger(account: Account, stance: Stance) -> bool:
    """As "clicks fell when the layout changed" does, with no word of blame."""
    sentence, story = stance.sentence, account.story
    for tie in stance.affirms(_TIES):
        effect = range(sentence.clause(tie.start).start, tie.start)
        rest = range(tie.stop, sentence.clause(tie.stop).stop)
        is_ours = any(sentence.find(t, rest) for t in (story.signs, story.effects))
        is_ours = is_ours or not account.ours(stance).isdisjoint(range(effect.start, rest.stop))
        said = [word for word in sentence[rest] if word.isalpha() and len(word) > 2]
        is_trouble = sentence.find(_TROUBLE, effect) or sentence.find(story.signs, effect)
        if is_trouble and not is_ours and names_something(said, but=_NEUTRAL.words):
            return True
    return False


def _reasons_from_a_figure(account: Account, stance: Stance) -> bool:
    """No list can tell a good figure from a bad one, so what is drawn from it must be trouble."""
    sentence, first = stance.sentence, stance.sentence.clauses[0]
    words = sentence[first]
    is_figure = len(words) > 2 and words[-1][0].isdigit() and not AUXILIARIES.isdisjoint(words[-3:])
    if not is_figure or "so" not in sentence.words or stance.affirms(WORSENS):
        return False
    rest, story = range(first.stop, len(sentence.words)), account.story
    return not any(sentence.find(terms, rest) for terms in (story.core, story.effects))
