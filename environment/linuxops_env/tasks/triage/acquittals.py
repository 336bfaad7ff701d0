"""Sentences of a postmortem that clear its culprit, or that make a false alarm a real one."""

from collections.abc import Collection
from typing import Final

from linuxops_env.tasks.triage.prose.phrases import NEGATORS, Terms
from linuxops_env.tasks.triage.prose.stance import Stance
from linuxops_env.tasks.triage.prose.stories import OUTSIDERS, Story

_IS_SOUND: Final = Terms(
    "passed/passes every/all ~ checksum/check/test, checksum ~ matched/passed/verified",
    "trains/reads/parses/decodes/loads/runs/works/replays ~ cleanly/fine/perfectly/flawlessly",
    "is/was/were/proved/be ~ intact/sound/innocent/blameless/fine/uncorrupted/undamaged/valid",
    "cleared/exonerated by, checked out",
)
_ON_REVIEW: Final = Terms(
    "later, afterwards, subsequently, retest, recheck, inspection, proved, turned out, all along",
    "exonerated, innocent, blameless",
)
# A mended or a different thing may well be sound, and so may the culprit where it was not tried.
_NOT_AS_IT_WAS: Final = Terms(
    "rebuilt, regenerated, repaired, fixed, patched, corrected, rewritten, renewed, restored, copy",
    "replacement, reverted, rollback, rolled, once, after, now, until, before, other, previous",
    "old, remaining, staging, ci, review, but, yet, short, small, stable, fresh, next, resumed",
)
_UNAIDED: Final = Terms("on its/their own, by itself/themselves, spontaneously, regardless, anyway")
_WENT_WRONG: Final = Terms("diverged, failed, broke, crashed, died, degraded, blew up, overflowed")

_PEOPLE: Final = "users/customers/shoppers/visitors/buyers/clients/merchants/people"
_HARM: Final = Terms(
    f"{_PEOPLE} ~ saw/got/received/hit/faced/experienced/shown/served ~ "
    "empty/blank/broken/error/outage/junk/garbage/irrelevant/timeouts/failures/wrong/bad/slow",
    f"{_PEOPLE} ~ complained/churned/abandoned/suffered, {_PEOPLE} ~ locked/turned out/away",
    "refunded, compensated, issued/paid ~ refunds/credits/compensation, breached/missed ~ sla",
    "checkout/checkouts/orders/purchases/payments ~ failed/broke/stopped/cancelled/halted",
)
_WAS_A_FAULT: Final = Terms(
    "threshold/alert/page/alarm ~ caught/revealed/exposed/detected/uncovered ~ "
    "broken/real/genuine/degraded/failing/outage/regression",
    "model/modelserver/service was/were ~ broken/degraded/failing",
)
_UNREAL: Final = Terms("had this/it, could, might, may, feared, risk, as if, past, previously")


def clears(stance: Stance, story: Story, own: Collection[str]) -> bool:
    """As "the shard later passed every checksum" and "the optimiser diverged on its own" do."""
    sentence = stance.sentence
    if sentence.find(_NOT_AS_IT_WAS):
        return False
    for span in stance.affirms(_UNAIDED):
        clause = sentence.clause(span.start)
        is_other = stance.affirms(story.contrary, clause) or stance.affirms(OUTSIDERS, clause)
        if is_other and stance.affirms(_WENT_WRONG, clause):
            return True
    if not sentence.find(_ON_REVIEW):
        return False
    # A dismissal is what is sought here, so `affirms` would not do.
    leads = (
        range(sentence.clause(span.start).start, span.start)
        for span in sentence.find(_IS_SOUND)
        if not (stance.negators(span) or stance.entertains(span))
    )
    return any(
        sentence.find(story.marks, lead) or any(sentence.raw[at] in own for at in lead)
        for lead in leads
    )


def tells_of_harm(stance: Stance) -> bool:
    sentence = stance.sentence
    return not sentence.find(_UNREAL) and any(
        NEGATORS.isdisjoint(sentence[sentence.clause(span.start)])
        for span in (*stance.affirms(_HARM), *stance.affirms(_WAS_A_FAULT))
    )
