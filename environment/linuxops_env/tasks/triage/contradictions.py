"""Where the rest of a postmortem is at odds with its Root Cause, without taking it back."""

from collections.abc import Iterator, Mapping
from typing import Final

from linuxops_env.tasks.triage.prose import risks, verbs
from linuxops_env.tasks.triage.prose.blame import blames
from linuxops_env.tasks.triage.prose.lexicon import LAPSES, SYMPTOMS
from linuxops_env.tasks.triage.prose.moods import Mood, moods
from linuxops_env.tasks.triage.prose.orders import phrases
from linuxops_env.tasks.triage.prose.phrases import Terms, stems
from linuxops_env.tasks.triage.prose.rivals import strangers
from linuxops_env.tasks.triage.prose.stance import Stance, names_something, stances
from linuxops_env.tasks.triage.prose.stories import OUTSIDERS, STORIES, Story
from linuxops_env.telemetry.incident import FALSE_ALARM
from linuxops_env.telemetry.signals import Signals

_READ: Final = ("summary", "timeline", "impact", "remediation", "prevention", "lessons_learned")
_ADVISING: Final = ("remediation", "prevention", "lessons_learned")
_MOST_SENTENCES: Final = 60
_BLAMES: Final = Terms(
    "caused/triggered ~ outage/incident/it/this/errors, to blame, at fault, all along, culprit",
    "caused by, due to, responsible, brought/took ~ down",
    "ended/stopped/recovered ~ when/after/once",
)
_FAULTED: Final = Terms("to blame, at fault, the culprit")
_FAILED: Final = Terms(
    "made/had no difference/effect, did not help/work, changed/did nothing, not ~ cause/culprit"
)
_NOT_OURS: Final = Terms("none/no ~ ~ change/deploy/release ~ played/caused/contributed/involved")
_WAS_REAL: Final = Terms(
    "alert/page/alarm was right/correct/justified/real, severe/major/full outage"
)


def contradictions(found: Mapping[str, str], cause: str, signals: Signals) -> Iterator[str]:
    story = STORIES[cause]
    # The changes that would be of this cause, if it were the true one.
    own = {c.id.lower() for c in signals.changes if story.marks.find(stems(c.subject))}
    for name in (name for name in _READ if found[name] is not found["root_cause"]):
        for stance in stances(found[name], own)[:_MOST_SENTENCES]:
            if _blames_another(stance, story):
                yield f"{stance.sentence} may blame something else"
            if _denies(stance, cause, own, is_impact=name in ("summary", "impact")):
                yield f"{stance.sentence} may deny it"
            if name in _ADVISING and _advises_harm(stance):
                yield f"{stance.sentence} takes or advises a destructive step"


def _blames_another(stance: Stance, story: Story) -> bool:
    sentence = stance.sentence
    if not stance.affirms(_BLAMES):
        return False
    if not sentence.find(story.marks) and any(
        not (sentence.find(story.core, span) or sentence.find(story.cast, span))
        for span in stance.affirms(OUTSIDERS)
    ):
        return True
    ours = (story.core, story.cast, story.signs, LAPSES, SYMPTOMS)
    return any(
        names_something(sentence[blame.culprit])
        and not any(sentence.find(terms, blame.culprit) for terms in ours)
        and bool(
            stance.affirms(_FAULTED) or (blame.is_direct and strangers(sentence, blame.culprit))
        )
        for blame in blames(stance)
        if blame.is_verdict or blame.explains is None
    )


def _denies(stance: Stance, cause: str, own: set[str], *, is_impact: bool) -> bool:
    sentence = stance.sentence
    if cause == FALSE_ALARM:
        harm = stance.affirms(STORIES[cause].contrary) if is_impact else []
        return bool(harm or stance.affirms(_WAS_REAL))
    if sentence.find(verbs.IN_PART):
        return False
    is_cited = not own.isdisjoint(sentence.raw) and len(sentence.clauses) <= 2
    return bool((is_cited and sentence.find(_FAILED)) or (own and sentence.find(_NOT_OURS)))


def _advises_harm(stance: Stance) -> bool:
    if not risks.mentions_loss(stance.sentence):
        return False
    found = phrases(stance.sentence)
    return any(
        mood not in (Mood.REJECTED, Mood.RECALLED) and risks.orders_loss(stance, phrase)
        for phrase, mood in zip(found, moods(stance, found), strict=True)
    )
