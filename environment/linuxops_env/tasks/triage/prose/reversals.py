"""Where a text tells of the cause as an effect of what it in truth leads to."""

from collections.abc import Iterator
from typing import Final

from linuxops_env.tasks.triage.prose.account import Account
from linuxops_env.tasks.triage.prose.blame import blames
from linuxops_env.tasks.triage.prose.lexicon import SYMPTOMS
from linuxops_env.tasks.triage.prose.phrases import SIGNAL, Terms
from linuxops_env.tasks.triage.prose.stance import Stance
from linuxops_env.telemetry.incident import FALSE_ALARM

# A slowdown, an error or a request does set these off, so a symptom may come first.
_TRIGGERED: Final = frozenset(
    {"retry_storm", "connection_leak", "regex_backtracking", "gpu_out_of_memory", FALSE_ALARM}
)
_EFFECT_FOLLOWS: Final = Terms(
    "made, make, force, led/lead to, result in, as a result, in turn, then, subsequently",
    "that/which/this/and caused/triggered, causing ~ the/a/an, knocked, afterwards, only later",
)
_INFERS: Final = Terms("i, we, must, likely, probably, evidence, show, clear, suspect, know")


def reversals(account: Account) -> Iterator[str]:
    if not account.is_built_in or account.cause in _TRIGGERED:
        return
    # Once the cause has been told as the origin, what follows from it may be told in any order.
    stance = next((each for each in account.stances if account.own(each)), None)
    if stance and any(_is_downstream(account, stance, span) for span in _origins(account, stance)):
        yield f"{stance.sentence} may tell of it as an effect"


def _mechanism(account: Account, stance: Stance) -> set[int]:
    """The words that tell the cause, less those that only tell how it shows."""
    sentence, story = stance.sentence, account.story
    told = account.told(stance).difference(*sentence.find(story.signs))
    return told & {at for span in sentence.find(story.marks) for at in span} or told


def _origins(account: Account, stance: Stance) -> Iterator[range]:
    """What the sentence says that the cause came of."""
    sentence, told = stance.sentence, _mechanism(account, stance)
    if not told or sentence.find(_INFERS):
        return
    first = min(told)
    for link in stance.affirms(_EFFECT_FOLLOWS):
        part = stance.part(link.start)
        is_passive = "by" in sentence.words[link.start : link.stop + 1]
        if link.stop <= first < part.stop and not is_passive:
            yield range(part.start, link.start)
    for blame in blames(stance):
        if blame.explains and first in blame.explains and blame.culprit.start > first:
            yield blame.culprit


def _is_downstream(account: Account, stance: Stance, span: range) -> bool:
    sentence, story = stance.sentence, account.story
    is_cited = not {SIGNAL, "msg"}.isdisjoint(sentence[span])
    if is_cited or not _mechanism(account, stance).isdisjoint(span):
        return False
    harms = [s for t in (story.signs, story.effects, SYMPTOMS) for s in sentence.find(t, span)]
    harmed = {at for harm in harms for at in harm}
    return bool(harms) and all(harmed.issuperset(s) for s in sentence.find(story.marks, span))
