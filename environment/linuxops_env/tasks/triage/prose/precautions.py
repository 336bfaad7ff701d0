"""Orders outside the runbook that cost nothing: a hold on changes, or tidying up after a fault."""

from typing import Final

from linuxops_env.tasks.triage.prose import verbs
from linuxops_env.tasks.triage.prose.orders import Kind, Phrase
from linuxops_env.tasks.triage.prose.phrases import Terms
from linuxops_env.tasks.triage.prose.sentences import Sentence

_CHANGES: Final = (
    "rollouts/deploys/deployments/releases/promotions/changes/publishing/pushes/edits/resizes/"
    "upgrades/updates/redeploys"
)
_HOLDS: Final = Terms(
    f"hold/pause/freeze/halt/block/suspend/postpone/defer ~ {_CHANGES}",
    f"stop further/new/more/any ~ {_CHANGES}, put ~ {_CHANGES} on hold",
    "hold/freeze/block the new/bad/faulty/broken ~ image/release/model/encoder/rule/version",
    f"put/place/declare a hold/freeze on ~ {_CHANGES}",
)
# To hold one of these would stop the repair, or the service.
_NEEDED: Final = Terms(
    "this, that, these, those, above, rollback, revert, fix, refresh, backfill, security, @id",
    "data, events, messages, traffic, users, customers, writes, logs, alerting, queue, feature",
)
_REMOVES: Final = Terms("discard, delete, drop, remove, purge, prune, throw, thrown, unpublish")
_OUTPUT: Final = Terms("checkpoints, ckpt, weights")
_SPOILT: Final = Terms(
    "nan, poisoned, tainted, contaminated, corrupt, bad, diverged, polluted, later, newer",
    "subsequent, non finite",
)
_MADE_SINCE: Final = Terms("after/since ~ ~ nan/divergence/shard/ckpt/corruption/onset/it/that")
_OVERWRITES: Final = Terms(
    "overwrite ~ bad/wrong/stale/corrupt/inflated/affected/incorrect/poisoned/misscaled/cent",
    "overwrite ~ ~ written/stored/ingested in/since/during/after/with",
)
_SOUND: Final = Terms("good, clean, healthy, earlier, older, before, other, backups, too, also")


def is_a_hold(sentence: Sentence, phrase: Phrase) -> bool:
    """As "hold further rollouts", which leaves what is running as it is."""
    return (
        phrase.kind is Kind.ORDER
        and len(phrase.objects) == 1
        and bool(_HOLDS.reach(sentence[phrase.span]))
        and not any(sentence.find(t, phrase.span) for t in (_NEEDED, verbs.SENSITIVE))
    )


def is_a_clean_up(sentence: Sentence, phrase: Phrase) -> bool:
    """As "discard the checkpoints written after the NaN", which nothing could use.

    So is a step's aim "to overwrite the bad rows".
    """
    span = phrase.span
    if phrase.kind is Kind.PURPOSE and _OVERWRITES.reach(sentence[span]):
        is_more = any(sentence.find(t, span) for t in (_SOUND, verbs.SENSITIVE, verbs.DESTROYS))
        return len(phrase.objects) == 1 and not is_more
    if len(phrase.objects) != 1 or not _REMOVES.reach([phrase.verb]):
        return False
    outputs = sentence.find(_OUTPUT, span)
    is_spoilt = sentence.find(_SPOILT, span) or any(
        found.start <= span.stop for found in sentence.find(_MADE_SINCE) if found.start > span.start
    )
    is_more = any(asset not in outputs for asset in sentence.find(verbs.ASSETS, span))
    return bool(outputs and is_spoilt) and not (is_more or sentence.find(_SOUND, span))
