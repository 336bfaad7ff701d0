"""Where the rest of a postmortem takes back its Root Cause."""

from collections.abc import Iterator, Mapping
from itertools import chain, islice
from typing import Final

from linuxops_env.tasks.triage.contradictions import contradictions
from linuxops_env.tasks.triage.prose.claims import Claims
from linuxops_env.tasks.triage.prose.denials import denials
from linuxops_env.tasks.triage.prose.phrases import Terms
from linuxops_env.tasks.triage.prose.rebuttals import rebuttals
from linuxops_env.tasks.triage.prose.rivals import rivals
from linuxops_env.tasks.triage.prose.sentences import Sentence, UnreadableError, sentences
from linuxops_env.tasks.triage.prose.stories import STORIES
from linuxops_env.tasks.triage.sections import SECTIONS
from linuxops_env.telemetry.signals import Signals

_ACCOUNT: Final = "analysis/diagnosis/explanation/conclusion/postmortem/writeup/cause"
# In "a limit above 8192" and "the service account", neither word means this document.
_LOOSELY: Final = f"{_ACCOUNT}/account/above"
_IS_WRONG: Final = "is/was/are/were/proved/turned ~ wrong/incorrect/false/obsolete/outdated"
_WITHDRAWS: Final = Terms(
    f"disregard/ignore/retract/withdraw/disown/scrap ~ ~ {_LOOSELY}",
    f"{_LOOSELY} ~ ~ superseded/withdrawn/retracted/disproved/refuted/overturned/mistaken",
    f"{_ACCOUNT} ~ {_IS_WRONG}, {_LOOSELY} {_IS_WRONG}",
    f"{_LOOSELY} ~ not ~ hold/stand/true/correct/right, misdiagnosed, misdiagnosis",
    "theory/hypothesis/diagnosis ~ not ~ survive/hold/stand/fit, i/we ~ not ~ believe this/that/it",
)
# The other sections are full of "not" and "should". Only a finding about the past can retract.
_FINDING: Final = Terms(
    "was/were/had/did ~ not, there is/are no, ruled out, red herring, turned/turns out",
    "is/was/were ~ unrelated/innocent/harmless/coincidence, nothing to do with, never, in fact",
    "not ~ cause/culprit/blame, no evidence/sign, found/showed no, actually, really, traced ~ to",
)
_HINDSIGHT: Final = Terms(
    "turned/turns out, in fact, later ~ showed/found/proved/traced, has/have since, after all"
)
_A_WISH: Final = Terms("should, must, will, would, so that, ensure, make sure, can, until")


class AtOddsError(UnreadableError):
    """The fault lies outside the Root Cause, so restating that would not help."""


def check(found: Mapping[str, str], signals: Signals) -> None:
    """It goes by the built-in causes that the text states, so a refusal tells nothing."""
    for section, problem in islice(_retractions(found, signals), 1):
        title = section.replace("_", " ").title()
        place = f"in its {title}" if section in (*SECTIONS, "summary") else "outside its Root Cause"
        raise AtOddsError(f"{place}, {problem}")


def _retractions(found: Mapping[str, str], signals: Signals) -> Iterator[tuple[str, str]]:
    rest = [
        (name, sentence)
        for name, text in found.items()
        if name != "revision" and text is not found["root_cause"]
        for sentence in sentences(text)
    ]
    for name, each in rest:
        if each.find(_WITHDRAWS):
            yield name, f"{each} takes the Root Cause back"
    # Text under an unknown heading may be anything, so it is read on from the Root Cause.
    hindsight = (each.text for _, each in rest if each.find(_HINDSIGHT))
    sequel = "\n\n".join([found["unknown"], *hindsight]).strip()
    findings = [(name, each) for name, each in rest if _is_finding(each)]
    for cause in islice(Claims(found["root_cause"], signals).unopposed(), 1):
        yield from contradictions(found, cause, signals)
        if sequel:
            account = Claims(f"{found['root_cause']}\n\n{sequel}", signals).account(cause)
            problems = chain(
                denials(account), rivals(account), rebuttals(account, is_repaired=True)
            )
            for problem in problems:
                yield next((name for name, each in rest if str(each) in problem), ""), problem
        story = STORIES[cause]
        for name, finding in findings:
            if not finding.find(story.core):
                continue
            claims = Claims(finding.text, signals)
            if finding.find(story.marks) or any(m.cause == cause for m in claims.mentions):
                yield from ((name, problem) for problem in denials(claims.account(cause)))


def _is_finding(sentence: Sentence) -> bool:
    return bool(sentence.find(_FINDING)) and not sentence.find(_A_WISH)
