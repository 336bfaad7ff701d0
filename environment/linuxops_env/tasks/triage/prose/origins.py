"""Doubt about how a fault arose, which takes the fault itself for granted."""

import re
from typing import Final

from linuxops_env.tasks.triage.prose.phrases import NEGATORS, Terms, stems
from linuxops_env.tasks.triage.prose.stories import OUTSIDERS, STORIES

_QUESTION: Final = r"(?:exactly )?(?:how|why|who|where|when|what) [\w' -]{3,80}?"
_WE_DO_NOT: Final = (
    r"(?:we|i)(?: are| am|'re|'m)? (?:still )?(?:(?:do|have|can|could)(?: ?not|n?'t) |not )"
    r"(?:yet )?(?:know|sure|say|tell|determined?|established?|found(?: out)?)(?: yet)?"
    r"|(?:we|i)(?: are| am|'re|'m) still (?:investigating|looking into|working out)"
)
_IS_OPEN: Final = (
    r"(?:is|remains) (?:still )?(?:unclear|unknown|not (?:yet )?(?:known|clear)"
    r"|under investigation|being investigated|an open question)"
)
_DOUBT: Final = re.compile(
    r"(?:^|(?<=[.!] )|[,;] )(?:(?:but|though|although|and) )?"
    rf"(?:(?:{_WE_DO_NOT}|it {_IS_OPEN}) ({_QUESTION})|({_QUESTION}) {_IS_OPEN})(?=\.(?:\s|$)|$)",
    re.IGNORECASE | re.MULTILINE,
)
_AROSE: Final = Terms(
    "damaged, corrupted, malformed, truncated, produced, written, wrote, introduced, came from",
    "got in/into/past/through, approved, merged, chosen, missed, published, sent, built, made",
)
# These put in doubt that it is the cause, or say more than that its origin is unknown.
_MORE_THAN_THAT: Final = Terms(
    "cause, explain, matter, could, would, can, really, actually, wrong, blame, and, but, so, if",
    "because, since, or, incident, outage, problem, errors, latency, precision, diagnosis, claim",
    OUTSIDERS.source,
)
_PARTS: Final = Terms("it, change, @id, msg", *(story.core.source for story in STORIES.values()))


def without_open_origins(text: str) -> str:
    """Less any clause such as "we do not yet know how the shard got damaged"."""
    return _DOUBT.sub(lambda found: "" if _is_of_origin(found[1] or found[2]) else found[0], text)


def _is_of_origin(question: str) -> bool:
    words = stems(question)
    is_plain = not _MORE_THAN_THAT.find(words) and NEGATORS.isdisjoint(words)
    return bool(is_plain and _PARTS.find(words) and _AROSE.find(words))
