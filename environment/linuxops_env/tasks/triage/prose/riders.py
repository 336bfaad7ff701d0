"""Words after a step's target that make it another step: other input, or a wider reach."""

from collections.abc import Sequence
from typing import Final

from linuxops_env.tasks.triage.prose.phrases import Terms, is_number
from linuxops_env.tasks.triage.prose.rivals import strangers
from linuxops_env.tasks.triage.prose.sentences import Sentence
from linuxops_env.telemetry.fleet import Step

_GIVEN: Final = Terms("with, using, from, against, on, in, into")
_DATA: Final = "values/data/keys/rows/entries/vectors/input/records/weights/embeddings/dataset"
_INPUT: Final = Terms(_DATA)
_UNFIT: Final = Terms(
    "dummy/fake/placeholder/random/synthetic/mock/junk/garbage/bogus/blank/empty/arbitrary/test/"
    f"sample/zeroed/null/default {_DATA}/features",
    "with/using zeros/nulls/placeholders/junk/garbage/noise, made up, dry run, read only mode",
    "with/using ~ expired/revoked/invalid credential/token/secret/key/password",
)
_SHORT_LIVED: Final = Terms(
    "lifetime/ttl/expiry/validity/valid/expires/lasts/lasting ~ ~ second/minute",
    "second/minute lifetime/ttl/expiry/validity/token/credential",
    "lifetime/ttl/expiry/validity/valid/lasts/lasting of/for zero/0",
    "lifetime/ttl/expiry/validity/valid/lasts/lasting of/for one/an/1 hour",
    "same/old/past expiry/expiration, expiry/expiration ~ past",
)
_ADDS: Final = Terms("with, and, plus, as well as, including")
_MANY: Final = frozenset({"messages", "events", "records", "shards", "partitions"})
_THE_REST: Final = Terms(
    "everything, backlog, rest of, whole/entire partition/topic/queue/dataset",
    "all/every ~ message/event/record/shard",
)
_ALIKE: Final = Terms("malformed, bad, corrupt, poison, undecodable, invalid, similar, like it")


def rider(sentence: Sentence, span: range, steps: Sequence[Step]) -> range | None:
    """Where the words are that the steps, as read, would leave out."""
    kinds, rest = {step.verb for step in steps}, span[1:]
    if "renew_credential" in kinds and (found := sentence.find(_SHORT_LIVED, rest)):
        return found[0]
    if "quarantine" in kinds:
        for link in sentence.find(_ADDS, rest):
            if _is_a_crowd(sentence, tail := range(link.start, span.stop)):
                return tail
    if not kinds.isdisjoint({"rerun_job", "resume_training"}):
        for link in sentence.find(_GIVEN, rest):
            if _is_other_input(sentence, tail := range(link.start, span.stop)):
                return tail
    return None


def _is_a_crowd(sentence: Sentence, tail: range) -> bool:
    raw = sentence.raw[tail.start : tail.stop]
    is_many = not _MANY.isdisjoint(raw) or sentence.find(_THE_REST, tail)
    return bool(is_many) and (any(map(is_number, raw)) or not sentence.find(_ALIKE, tail))


def _is_other_input(sentence: Sentence, tail: range) -> bool:
    # "Corrected" and "hottest" pick among the real data. Any other unknown kind is not trusted.
    odd = (at for at in strangers(sentence, tail) if not sentence.raw[at].endswith(("ed", "est")))
    is_unknown = any(_INPUT.reach(sentence.words, at + 1) > at + 1 for at in odd)
    is_fed = sentence.raw[tail.start] in ("with", "using")
    return (is_fed and is_unknown) or bool(sentence.find(_UNFIT, tail))
