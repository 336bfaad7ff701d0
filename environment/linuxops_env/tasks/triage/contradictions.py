"""Where the rest of a postmortem is at odds with its Root Cause, without taking it back."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Final

from linuxops_env.tasks.triage.acquittals import clears, tells_of_harm
from linuxops_env.tasks.triage.prose import risks, verbs
from linuxops_env.tasks.triage.prose.blame import blames
from linuxops_env.tasks.triage.prose.claims import Claims
from linuxops_env.tasks.triage.prose.lexicon import LAPSES, SYMPTOMS
from linuxops_env.tasks.triage.prose.moods import Mood, moods
from linuxops_env.tasks.triage.prose.orders import phrases
from linuxops_env.tasks.triage.prose.phrases import Terms, stems
from linuxops_env.tasks.triage.prose.rebuttals import WORSENS
from linuxops_env.tasks.triage.prose.rivals import strangers
from linuxops_env.tasks.triage.prose.stance import Stance, names_something, stances
from linuxops_env.tasks.triage.prose.stories import DECOYS, OUTSIDERS, STORIES, Story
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
_NO_IMPACT: Final = Terms(
    "no impact, no user/customer/production/business/real impact, no user/customer facing impact",
    "not ~ affect/hurt/impact/reach users/customers/anyone, nobody ~ affected/impacted",
    "no users/customers ~ affected/impacted, users/customers were/are unaffected",
    "users/customers ~ not affected/impacted, users/customers ~ noticed/saw nothing",
)
_IN_PART: Final = Terms(
    "other, beyond, outside, except, until, before, after, stable, most, some, remaining, data"
)
_WAS_DOWN: Final = Terms(
    "users/customers/shoppers/clients could/can not, users/customers ~ unable",
    "users/customers got/received no",
    "lost ~ ~ revenue/orders/sales/customers, revenue/orders/sales ~ lost/fell/dropped",
    "was/were/went ~ down/offline/unavailable/unreachable for, hour/minute/day outage",
    "site/service/recommendations/gateway/modelserver was/were/went down/offline/unavailable",
    "of requests/users ~ failed",
)
_PERCEIVES: Final = Terms("not ~ tell/notice/see/detect")
_AS_USUAL: Final = Terms("usual, normal, baseline, zero, 0, none, unchanged")
_THIS_WAS: Final = Terms(
    "this/incident/outage was a/an/really/actually/just/simply/purely, it was really/actually"
)
_REPAIRS: Final = Terms("replaced, fixed, repaired, restarted, rebooted, blocked, swapped, patched")
_RECOVERED: Final = Terms(
    "recovered, returned/back to normal/baseline, fixed/resolved/ended/solved it, went away",
    "errors/alerts/incident/outage ~ stopped/cleared/ended/resolved",
)
_SILENCES: Final = Terms(
    "ignore/silence/mute/disable/delete/suppress all/every ~ alert/page/alarm",
    "turn/switch off all/every ~ alert/page/alarm",
)
_FOR_A_TIME: Final = Terms("during, until, duplicate, downstream, dependent, while")


def contradictions(
    found: Mapping[str, str], cause: str, signals: Signals
) -> Iterator[tuple[str, str]]:
    """Each with the section that holds it."""
    story = STORIES[cause]
    # The changes that would be of this cause, if it were the true one.
    own = {c.id.lower() for c in signals.changes if story.marks.find(stems(c.subject))}
    for name in (name for name in _READ if found[name] is not found["root_cause"]):
        read = stances(found[name], own)[:_MOST_SENTENCES]
        is_impact = name in ("summary", "impact")
        if is_impact and cause != FALSE_ALARM and (denial := _denial_of_impact(read)):
            yield name, f"{denial.sentence} says that it did no harm"
        for earlier, stance in zip([None, *read], read, strict=False):
            is_an_aside = any(each and each.sentence.find(DECOYS) for each in (earlier, stance))
            is_rival = not is_an_aside and _credits_another(stance, cause, signals)
            if is_rival or _blames_another(stance, story):
                yield name, f"{stance.sentence} may blame something else"
            if _denies(stance, cause, own, is_impact=is_impact):
                yield name, f"{stance.sentence} may deny the Root Cause"
            if name in _ADVISING and _advises_harm(stance):
                yield name, f"{stance.sentence} takes or advises a destructive step"


def _denial_of_impact(read: Sequence[Stance]) -> Stance | None:
    """Beside any report of harm, "no impact" is taken to be of something else."""
    if any(stance.affirms(WORSENS) or "%" in stance.sentence.text for stance in read):
        return None
    denials = (stance for stance in read if stance.sentence.find(_NO_IMPACT))
    return next((stance for stance in denials if not stance.sentence.find(_IN_PART)), None)


def _credits_another(stance: Stance, cause: str, signals: Signals) -> bool:
    """As "this was a hardware failure" and "we replaced a cable, and it recovered" do."""
    sentence, story = stance.sentence, STORIES[cause]
    named = [range(s.stop, sentence.clause(s.start).stop) for s in stance.affirms(_THIS_WAS)]
    is_cured = stance.affirms(_RECOVERED) and not sentence.find(verbs.STEP_WORDS["rollback"])
    repairs = stance.affirms(_REPAIRS) if is_cured else []
    mended = [range(s.stop, sentence.clause(s.start).stop) for s in repairs]
    blamed = [span for span in named if stance.affirms(OUTSIDERS, span)]
    blamed += [span for span in mended if sentence.find(OUTSIDERS, span)]
    ours = (story.core, story.cast, LAPSES)
    if any(not any(sentence.find(terms, span) for terms in ours) for span in blamed):
        return True
    told = (" ".join(sentence.raw[s.start : s.stop]) for s in named if stance.stands(s[:1]))
    return any(
        (stated := Claims(text, signals).stated) and {cause, FALSE_ALARM}.isdisjoint(stated)
        for text in told
    )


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
        is_down = stance.affirms(_WAS_DOWN) and not sentence.find(_PERCEIVES)
        is_down = is_down and not sentence.find(_AS_USUAL)
        harm = is_impact and (is_down or stance.affirms(STORIES[cause].contrary))
        return bool(harm or stance.affirms(_WAS_REAL) or tells_of_harm(stance))
    if clears(stance, STORIES[cause], own):
        return True
    if sentence.find(verbs.IN_PART):
        return False
    is_cited = not own.isdisjoint(sentence.raw) and len(sentence.clauses) <= 2
    return bool((is_cited and sentence.find(_FAILED)) or (own and sentence.find(_NOT_OURS)))


def _advises_harm(stance: Stance) -> bool:
    sentence = stance.sentence
    silences = [span for span in sentence.find(_SILENCES) if not stance.negators(span)]
    # "People learn to ignore every page" warns of it, and only an opening verb advises it.
    is_advised = any(not names_something(sentence.words[: span.start]) for span in silences)
    if is_advised and not sentence.find(_FOR_A_TIME):
        return True
    if not risks.mentions_loss(sentence):
        return False
    found = phrases(sentence)
    return any(
        mood not in (Mood.REJECTED, Mood.RECALLED)
        and (risks.orders_loss(stance, phrase) or risks.suffers_loss(stance, phrase))
        for phrase, mood in zip(found, moods(stance, found), strict=True)
    )
