"""Cutting a postmortem into its six sections, whatever the style of its headings."""

import re
from collections.abc import Mapping
from typing import Final

from linuxops_env.tasks.triage.commands import SubmitPostmortem
from linuxops_env.tasks.triage.prose.phrases import plain

_HEADINGS: Final = {
    "timeline": r"time ?line(?: of (?:events|the incident))?|chronology|sequence of events|"
    r"what happened(?: and when| when)?|(?:course of |key )?events|when(?: it happened)?|history|"
    r"event log|how it unfolded",
    "root_cause": r"(?:probable |underlying |primary |technical )?(?:root[ _-]?)?causes?|rca|"
    r"why(?: (?:did )?(?:it|this) (?:happen(?:ed)?|br(?:oke|eak)|fail(?:ed)?))?|diagnosis|"
    r"what (?:went wrong|caused (?:it|this|the \w+)|broke|failed)|(?:five|5) whys|analysis|"
    r"explanation|(?:underlying|root|core) (?:problem|issue|fault)|findings|failure mechanism|"
    r"(?:root )?cause of (?:the )?(?:incident|outage|failure)|causal (?:chain|factors)",
    "impact": r"(?:user |customer |business )?(?:impact|effects?)(?: on \w+)?|blast radius|"
    r"damage|consequences|affected \w+|"
    r"(?:who|what) (?:was|were|is) (?:affected|impacted|hurt)|scope|how bad (?:it was|was it)",
    "remediation": r"(?:immediate )?(?:remediations?|resolution|mitigations?|fix(?:es)?)|"
    r"recovery|response|repair|remedy|what (?:fixed|resolved) it|steps taken|"
    r"how (?:we|it was|did we) (?:fix|resolve|mitigate|recover)(?:e?d)?(?: it)?|what we did|"
    r"actions taken|solution",
    "prevention": r"prevent(?:ions?|(?:at)?ive \w+|ing (?:a )?(?:recurrence|repeat))|action items|"
    r"follow[ -]?ups?(?: items)?|next steps|corrective actions|future work|recommendations|"
    r"improvements|"
    r"how (?:we(?: will|'ll)?|to|do we) (?:prevent|avoid|stop)[a-z ]{0,25}?|to[ -]?dos?|"
    r"what we(?: will|'ll) (?:do|change)|going forward|"
    r"(?:future|long[ -]term) (?:prevention|fix\w*)",
    "lessons_learned": r"lessons?(?:[ _-]learn(?:ed|t))?|what (?:did )?we learn(?:ed|t)?|"
    r"(?:key )?(?:learnings|takeaways?)|retrospective|reflections?|what went well",
    "summary": r"(?:executive )?summary|overview|tl;?dr",
    "other": r"detection|contributing factors|where we got lucky|ruled out|red herrings?",
    "unknown": r"appendix",
    "revision": r"(?:updates?|edit|corrections?|addend(?:um|a)|errat(?:um|a)|amendments?|p\.?s|"
    r"postscript|revis(?:ed|ion)|retraction|final (?:finding|verdict)s?|conclusion)"
    r"(?: (?:after|from|following|\d|root|analysis|cause)[\w ,-]{0,30})?",
}
SECTIONS: Final = tuple(_HEADINGS)[:6]
_NAME: Final = "|".join(f"(?P<{section}>{pattern})" for section, pattern in _HEADINGS.items())
_TAGS: Final = re.compile(r"</?(?:h[1-6]|p|li|ul|ol|div|br)\s?/?>", re.IGNORECASE)
_EMPHASIS: Final = re.compile(r"</?(?:b|strong|em|i|u)>", re.IGNORECASE)
# At the start of a line or a sentence, after any marks or numbering, and closed by a mark.
_HEADING: Final = re.compile(
    r"(?:^|(?<=[.!?;] )|(?<=\s)(?=#|\*\*))"
    r"(?:[^\w\n]|_){0,12}(?:(?:h[1-6]|\d{1,2}|[ivx]{1,4}|[a-f])[.):](?:[^\w\n]|_){1,6})?"
    rf"(?:incident |the )?(?:{_NAME})"
    r"(?: (?:steps|taken|summary|assessment|plan|analysis|measures|actions))?"
    r"(?: (?:and|&|/) [a-z -]{3,25}?)?(?: ?\([^)\n]{0,40}\))?"
    r"(?:(?:[^\w\n]|_){0,12}$|[*_ ]{0,4}[:|\]\u2013\u2014]|[*_]{0,3} -+ |\.?\*\*|\. (?=\w))",
    re.IGNORECASE | re.MULTILINE,
)
_BARE_BULLET: Final = re.compile(r"\s*[-*•] \w")
_OTHER_HEADING: Final = re.compile(r"^(#{1,6}) ", re.MULTILINE)
_BOLD_HEADING: Final = re.compile(r"(?<=\n\n)\*\*[^*\n]{1,60}\*\*")
_VERDICT: Final = re.compile(
    r"\b(?:the )?(?:(?:real|actual|true)(?: root)?|root) (?:cause|culprit|problem) (?:is|was)\b"
    r"(?! found| identified| not (?:found|obvious|clear|visible))[^.\n]{0,300}|"
    r"\b(?:the|this) (?:outage|incident) (?:is|was) (?:\w+ly )?(?:caused by|due to)[^.\n]{0,300}|"
    r"\b(?:the|this|our) (?:root cause|diagnosis)[\w ]{0,20} (?:wrong|false|incorrect)\b",
    re.IGNORECASE,
)
_WORDS_IN_A_TITLE: Final = 5
_USUAL: Final = re.compile("time ?line|root|impact|remediation|prevention|lessons", re.IGNORECASE)


def sections(given: SubmitPostmortem) -> dict[str, str]:
    """The six, and the rest. A summary, or "What happened", stands in for a missing root cause."""
    text = _EMPHASIS.sub("**", _TAGS.sub("\n", plain(given.text or "")))
    headings = list(_HEADING.finditer(text))
    # "Fix:" is a heading only where "Remediation" is missing; elsewhere it starts a line of prose.
    titled = {h.lastgroup for h in headings if _USUAL.search(h[0]) and not _BARE_BULLET.match(h[0])}
    headings = [
        h
        for h in headings
        if h.lastgroup not in titled or (_USUAL.search(h[0]) and not _BARE_BULLET.match(h[0]))
    ]
    found = {section: getattr(given, section, None) or "" for section in _HEADINGS}
    found["summary"] = text[: headings[0].start() if headings else len(text)]
    ends = [heading.start() for heading in headings[1:]] + [len(text)]
    for heading, end in zip(headings, ends, strict=False):
        body = text[heading.end() : end]
        depth = heading[0].count("#")
        others = (o.start() for o in _OTHER_HEADING.finditer(body) if len(o[1]) <= depth)
        stop = next(others, len(body))
        found[heading.lastgroup or ""] += "\n" + body[:stop]
        found["unknown"] += "\n" + body[stop:]
    if headings and headings[-1].lastgroup != "root_cause":
        # Only after the last section is a bold line more likely a heading than a subheading.
        bold = _BOLD_HEADING.search(text, headings[-1].end() + 2)
        found["unknown"] += "\n" + text[bold.start() :] if bold and "**" in headings[-1][0] else ""
    if not found["root_cause"].strip():
        is_a_title = len(found["summary"].split()) <= _WORDS_IN_A_TITLE
        found["root_cause"] = found["timeline" if is_a_title else "summary"]
    return found


def root_cause_of(found: Mapping[str, str]) -> str:
    """That section, with any later revision, and any sentence elsewhere that gives the cause."""
    others = (text for text in found.values() if text is not found["root_cause"])
    verdicts = (m[0] for text in others for m in _VERDICT.finditer(text))
    return "\n\n".join([found["root_cause"], found["revision"], *verdicts]).strip()
