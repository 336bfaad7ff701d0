"""Cutting a sentence of a fix into phrases, and telling what kind of thing each one says."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Final

from linuxops_env.tasks.triage.prose import verbs
from linuxops_env.tasks.triage.prose.phrases import ARROW, NEGATORS, Terms
from linuxops_env.tasks.triage.prose.rivals import strangers
from linuxops_env.tasks.triage.prose.sentences import Sentence
from linuxops_env.tasks.triage.prose.stance import AUXILIARIES

_LINKS: Final = Terms(
    "before, prior to, once, if, unless, or, except, followed by, along/together with, plus, that",
    "as well/soon as, in order to, so as to, now that, otherwise",
)
_REJECTING_LINKS: Final = Terms(
    "not, never, nor, without, rather than, instead of, unlike, avoiding"
)
_LINK_NAMES: Final = {ARROW: "then", "followed": "then", "prior": "before", "in": "to"}
_MEANS: Final = frozenset({"by", "via", "using", "with", "through"})
_CONTINUES: Final = frozenset({",", "(", ")", ":"})
_ADDS: Final = frozenset({"and", "along", "together", "plus", "as", "or"})
_SUBORDINATE: Final = frozenset({"once", "after", "when", "until", "if", "before", "while"})
DESCRIBES: Final = frozenset({"which", "that", "because", "since", "whose", "where"})
_DESCRIBING_LEAD: Final = frozenset(
    {
        "we",
        "you",
        "would",
        "either",
        "both",
        "are",
        "still",
        "now",
        "only",
        "have",
        "had",
        "already",
        "will",
        "also",
        "just",
    }
)
_NO_GERUNDS: Final = frozenset(
    {"serving", "training", "ring", "bring", "during", "string", "spring"}
)
# Each has the stem of a noun or an adjective: "serving", "stored".
_ONLY_VERBS: Final = frozenset({"serve", "store", "fail", "miss", "leak", "train", "retrieve"})
_BE: Final = frozenset({"be", "been", "is", "are", "was", "were", "get", "got", "need", "being"})
_PARTICIPLES: Final = frozenset(
    {"set", "put", "run", "rerun", "reset", "cut", "shed", "undone", "rebuilt", "brought", "shut"}
    | {"thrown", "taken", "sent", "given", "torn"}
)
_ANY_STEP: Final = Terms(
    *(terms.source for terms in (*verbs.STEP_WORDS.values(), verbs.GOES_BACK, verbs.TAKES_OUT))
)
_ANY_VERB: Final = Terms(
    *(
        t.source
        for t in (_ANY_STEP, verbs.HARMLESS, verbs.OUTCOMES, verbs.DESTROYS, verbs.DISRUPTS)
    ),
    "prevent, avoid, protect, relieve, break, be, match, minimise, minimize",
)
_STEP_NOUN: Final = Terms(
    "rollback, roll back, revert, restart, reboot, backfill, reindex, rebuild, warmup, warm up",
    "refresh, rerun, quarantine, failover, flush, renewal, feature backfill/refresh, load shed",
    "index rebuild, cache warmup/warm/flush, credential renewal/rotation, scale up, reset",
)
_AN_ALERT: Final = re.compile(r"\b(?:[A-Z][a-z]+){2,5}\b")
_QUALITY: Final = re.compile(r"\w{3,}(?:ible|able|less|ful|ous)|safe|quick|fast|cheap|easy|simple")
_RATINGS: Final = Terms("low, medium, high, minimal, small, minor, moderate, negligible")
_TOPICS: Final = Terms(
    "risk, risks, eta, blast radius, impact, user/customer/expected impact, owner, trade off, cost",
    "tradeoff, downtime, caveat, duration, confidence, success/exit criteria, side effect, context",
)
_RELIEVES: Final = Terms("take ~ pressure/load/strain off")
_ASKS: Final = Terms("ask, tell, page, escalate")
_FUNCTION_WORDS: Final = Terms(
    "all, both, as, at, by, for, from, in, on, of, with, within, over, under, per, about, around",
    "via, is, was, has, does, that, what, how, whether, during",
    "together, already, across, between, against, above, below, into, onto, throughout, near",
    "toward, towards, upon, behind, beyond, soon, even, here, there, most, many, several, enough",
    "two, three, four, five, six, ten, fifteen, twenty, thirty, half, few",
)
_LABEL_WORDS: Final = Terms(
    verbs.DEFERRED.source,
    "fix, plan, step, action, immediate, mitigation, remediation, verification, validation, "
    "summary",
    "runbook, resolution, recovery, recommended, proposed, in order, short, now, the, of, to, do",
    "stop the bleeding/damage, repair, mitigate, clean up, cleanup, contain, containment, why, "
    "note",
    "monitoring, stabilise, stabilize, phase, here is, what, primary, main, optional, done, taken",
    "two, three, things, part, as follows, following, this, expected, outcome, result, goal, data",
    "options, choices, possibilities, decision, chosen, version, tl, dr, tldr, sequence, four, my",
    "our, i, we, did, will, am, are, doing, take, next, then, first, finally, last, after, that",
    "bottom line, today, tonight, right, quick, final, answer, approach, solution, recommendation",
    "for, and, a, so, far, needed, required, simple, details, commands",
)


class Kind(Enum):
    ORDER = auto()
    """It asks for something to be done, which may or may not be in the runbook."""
    ABOUT_A_STEP = auto()
    """A step is its subject: "a restart would only hide it"."""
    PURPOSE = auto()
    REJECTION = auto()
    HARMLESS = auto()
    LABEL = auto()
    REMARK = auto()


@dataclass
class Phrase:
    """`link` is the word before it, and `span` starts after any lead-in such as "then we should".

    If it has a `verb`, it has a list of words for each of that verb's `objects`.
    """

    link: str
    lead: range
    span: range
    follows_a_pause: bool
    kind: Kind = Kind.REMARK
    verb: str = ""
    objects: list[list[str]] = field(default_factory=list)
    is_passive: bool = False
    shares_a_subject: bool = False

    @property
    def whole(self) -> range:
        return range(self.lead.start, self.span.stop)


def phrases(sentence: Sentence) -> list[Phrase]:
    found: list[Phrase] = []
    cut = list(_cut(sentence))
    for index, phrase in enumerate(cut):
        last = found[-1] if found else None
        _classify(sentence, phrase, last)
        if last:
            _share_a_subject(sentence, last, phrase)
        raw = sentence.raw[phrase.span.start : phrase.span.stop]
        takes_more = last and last.verb and last.kind is not Kind.ABOUT_A_STEP
        takes_more = takes_more and not (last and _is_a_topic(sentence, last))
        takes_more = takes_more and "otherwise" not in sentence[phrase.whole]
        if last and takes_more and phrase.link in _CONTINUES | _ADDS and _is_noun(sentence, phrase):
            if phrase.link in _ADDS or (
                phrase.link == "," and _is_listed(sentence, cut[index + 1 :])
            ):
                last.objects.append(raw)
            else:
                last.objects[-1] += ["(", *raw]
            last.span = range(last.span.start, phrase.span.stop)
            continue
        if last and phrase.is_passive and phrase.link == "and" and _is_noun(sentence, last):
            phrase.objects.insert(0, sentence.raw[last.span.start : last.span.stop])
        found.append(phrase)
    return found


def _share_a_subject(sentence: Sentence, last: Phrase, phrase: Phrase) -> None:
    """Neither "diverge" in "it would fail and diverge" nor "a" in "a or b would hurt" orders."""
    if phrase.kind is Kind.ABOUT_A_STEP and phrase.link == "or" and last.kind is Kind.ORDER:
        if _is_gerund(sentence.raw[last.span.start]) and not last.lead:
            last.kind, last.verb, last.objects = Kind.REMARK, "", []
    elif phrase.kind is Kind.ORDER and _goes_on_telling(sentence, last, phrase):
        phrase.kind, phrase.verb, phrase.objects = Kind.REMARK, "", []
        phrase.shares_a_subject = True


def _goes_on_telling(sentence: Sentence, last: Phrase, phrase: Phrase) -> bool:
    span, words = phrase.span, sentence[phrase.span]
    head, is_a_check = sentence.raw[span.start], bool(verbs.LOOKS.reach(sentence[last.span]))
    if any(t.reach(words) for t in (verbs.DESTROYS, verbs.DISRUPTS, verbs.TUNES, _STEP_NOUN)):
        return False
    # "Before redeploying" gives a time, and "finite and decreasing" a state. Neither acts on much.
    if _is_gerund(head) and (phrase.link == "before" or (is_a_check and len(words) == 1)):
        is_known = not (strangers(sentence, span[:1]) or _ANY_STEP.reach(words))
        return len(words) == 1 or (is_known and not verbs.ASSETS.find(words))
    # "Faster and safer than a rebuild" compares, and "nothing to restart or scale" lists.
    if head.endswith("er") and words[1:2] == ["than"]:
        return True
    is_nothing_to = sentence.words[: last.whole.start][-2:] == ["nothing", "to"]
    if is_nothing_to and phrase.link == "or" and len(words) <= 2:
        return True
    if _ANY_STEP.reach(words):
        return False
    if len(words) == 1 and _QUALITY.fullmatch(head):
        return True
    if is_a_check and phrase.link in ("and", ","):
        is_a_gauge = len(words) == 2 and verbs.GAUGES.reach(words, 1) > 1
        return not _may_be_a_verb(words) and (
            len(words) == 1 or (is_a_gauge and not strangers(sentence, span[:1]))
        )
    is_told = last.kind in (Kind.REMARK, Kind.ABOUT_A_STEP) and (
        finite_verb(sentence, last.whole) is not None or sentence.words[last.span.start] in _BE
    )
    has_object = len(words) > 1 and not _FUNCTION_WORDS.reach(words[1:])
    is_safe = not (verbs.ASSETS.find(words) or (has_object and strangers(sentence, span)))
    is_joined = phrase.link in ("and", "but", "or") and not phrase.follows_a_pause
    return is_told and is_joined and is_safe and "we" not in sentence[phrase.lead]


def _is_listed(sentence: Sentence, rest: list[Phrase]) -> bool:
    """Whether more nouns follow, up to an "and"."""
    for phrase in rest:
        if not _is_noun(sentence, phrase) or _ANY_VERB.reach(sentence[phrase.span]):
            return False
        if phrase.link != ",":
            return phrase.link == "and"
    return False


def _cut(sentence: Sentence) -> Iterator[Phrase]:
    at, link, is_pause = 0, "", True
    while at < len(sentence.words):
        stop = head = _after_lead_in(sentence, at)
        while stop < len(sentence.words) and _after_link(sentence, stop, head) is None:
            stop += 1
        if stop > at:
            yield Phrase(link, range(at, head), range(head, stop), is_pause)
        if stop == len(sentence.words):
            return
        word, following = sentence.raw[stop], _after_link(sentence, stop, head) or stop
        # Of ", and then", the "then" tells most.
        is_pause = stop == at
        if stop > at or (word not in _CONTINUES and (word, link) != ("that", "so")):
            is_to = sentence.words[following - 1] == "to" and word not in _LINK_NAMES
            link = "to" if is_to else _LINK_NAMES.get(word, word)
            link = "because" if word == "as" and sentence.breaks(stop) else link
        at = following


def _after_link(sentence: Sentence, at: int, head: int) -> int | None:
    """Where the next phrase starts, if this word ends one."""
    words, raw = sentence.words, sentence.raw
    if raw[at] == "leaving":
        return at if at > head else None
    if sentence.breaks(at):
        return at + 1
    end = _LINKS.reach(words, at)
    if end > at and (raw[at] != "that" or _is_relative(sentence, at, head)):
        return end
    if at == head or at + 1 == len(words):
        return None
    if _REJECTING_LINKS.reach(words, at) > at:
        if verbs.STEP_WORDS["no_action"].reach(words, head) > at:
            return None
        return at if AUXILIARIES.isdisjoint(words[max(head, at - 2) : at]) else None
    if raw[at] in _MEANS:
        return at + 1 if _is_gerund(raw[at + 1]) else None
    if words[at] != "to" or words[at + 1] in ("dead", "dlq", "quarantin", "be"):
        return None
    if verbs.REJECTS.reach(words, head) == at + 1:
        return None
    is_verb = _ANY_VERB.reach(words, at + 1) > at + 1 and not _is_a_noun_at(sentence, at + 1)
    return at + 1 if is_verb else None


def _is_gerund(word: str) -> bool:
    return word.endswith("ing") and word not in _NO_GERUNDS and not word.endswith("thing")


def _is_relative(sentence: Sentence, at: int, head: int) -> bool:
    """In "roll back that change", it is no link."""
    is_noun = (
        sentence.breaks(at + 1) or at <= head + 1 or sentence.words[at - 1] in ("just", "only")
    )
    return not is_noun and sentence.words[at - 1] not in ("back", "of", "on", "to", "for", "from")


def _after_lead_in(sentence: Sentence, at: int) -> int:
    words, raw = sentence.words, sentence.raw
    while at < len(words):
        is_adverb = raw[at].endswith("ly") and not raw[at].endswith(("ply", "anomaly"))
        is_numbering = raw[at].isdecimal() and words[at - 1 : at] in ([], ["step"])
        begins = raw[at] in ("start", "begin") and any(map(_is_gerund, raw[at + 1 : at + 2]))
        end = max(verbs.LEAD_INS.reach(words, at), at + (is_adverb or is_numbering or begins))
        if end == at:
            break
        at = end
    return at


def finite_verb(sentence: Sentence, span: range) -> int | None:
    """Where a phrase that starts with its subject has its verb."""
    words, raw = sentence.words, sentence.raw
    for at in span[1:]:
        is_after_noun = raw[at - 1] not in ("the", "its", "of", "both", "all", "and", "failed")
        is_outcome = _is_inflected(sentence, at) and (
            verbs.OUTCOMES.reach(words, at) > at
            or (_ANY_VERB.reach(words, at) > at and words[at + 1 : at + 2] == ["the"])
        )
        if (
            words[at] in AUXILIARIES
            or words[at] in ("might", "may")
            or (is_outcome and is_after_noun)
        ):
            return at
    return None


def _is_inflected(sentence: Sentence, at: int) -> bool:
    word = sentence.raw[at]
    return word.endswith("s") and not word.endswith(("ss", "us")) and word != sentence.words[at]


def _is_noun(sentence: Sentence, phrase: Phrase) -> bool:
    span = phrase.span
    if phrase.shares_a_subject:
        return False
    if phrase.kind is not Kind.REMARK or not span or finite_verb(sentence, span) is not None:
        return False
    if sentence.words[span.start] in AUXILIARIES or not AUXILIARIES.isdisjoint(
        sentence[phrase.lead]
    ):
        return False
    ends = (span[:1], span[-1:])
    return not any(
        sentence.find(verbs.OUTCOMES, e) and not sentence.find(verbs.NOUNS, e) for e in ends
    )


def _is_a_noun_at(sentence: Sentence, at: int) -> bool:
    words = sentence.words
    if sentence.raw[at] in _ONLY_VERBS:
        return False
    if _FUNCTION_WORDS.reach(words, at) > at or not sentence.raw[at].isalpha():
        return True
    if sentence.raw[at] in map(str.lower, _AN_ALERT.findall(sentence.text)):
        return True
    has_object = words[at + 1 : at + 2] in (["the"], ["a"], ["an"], ["it"], ["all"], ["out"])
    has_object = has_object and AUXILIARIES.isdisjoint(words[at + 2 : at + 3])
    is_verb = has_object or _ANY_STEP.reach(words, at) > at + 1
    return verbs.NOUNS.reach(words, at) > at and not is_verb


def _classify(sentence: Sentence, phrase: Phrase, last: Phrase | None) -> None:
    words, span = sentence[phrase.span], phrase.span
    if not words or _is_label(sentence, phrase):
        phrase.kind = Kind.LABEL
    elif verbs.STEP_WORDS["no_action"].reach(words):
        _take_verb(sentence, phrase, Kind.ORDER, span)
    elif (end := _rejecting_head(words)) and not verbs.KEEPS_ON.reach(words):
        start = min(_after_lead_in(sentence, span.start + end), span.stop)
        _take_verb(sentence, phrase, Kind.REJECTION, _from_step(sentence, range(start, span.stop)))
    else:
        _classify_by_head(sentence, phrase, last)
        if last and last.kind is Kind.REJECTION and _is_still_rejected(sentence, phrase):
            phrase.kind = Kind.REJECTION


def _rejecting_head(words: list[str]) -> int:
    """To skip a restart is to turn it down, but to skip a message is a step."""
    if verbs.LEAVES_OUT.reach(words):
        return 0
    is_skipped = words[0] in ("skip", "forget", "omit") and _STEP_NOUN.find(words[1:4])
    return 1 if is_skipped else verbs.REJECTS.reach(words)


def _is_still_rejected(sentence: Sentence, phrase: Phrase) -> bool:
    """As in "do not restart, flush or fail over"."""
    ends = ("or", "nor", "and", ";", "then", "but", "instead")
    closing = next((word for word in sentence.raw[phrase.span.start :] if word in ends), "")
    is_listed = phrase.link == "," and closing in ("or", "nor") and not phrase.lead
    return is_listed or phrase.link in ("or", "nor", "to", "by")


def _is_label(sentence: Sentence, phrase: Phrase) -> bool:
    is_title = sentence.text.startswith(("#", "**")) and phrase.whole.stop == len(sentence.words)
    is_closed = is_title or sentence.words[phrase.span.stop : phrase.span.stop + 1] == [":"]
    is_closed = is_closed or (sentence.is_heading and sentence.breaks(phrase.span.stop))
    if is_closed and sentence[phrase.span][1:] == ["risk"]:
        return bool(_STEP_NOUN.reach(sentence[phrase.span]))
    return is_closed and _LABEL_WORDS.words.issuperset(
        w for w in sentence[phrase.span] if w.isalpha()
    )


def is_a_caption(sentence: Sentence, phrase: Phrase) -> bool:
    """A few words before a colon, with no verb: "Risk:", "For another day:"."""
    words, stop = sentence[phrase.span], phrase.span.stop
    is_closed = phrase.whole.start == 0 and sentence.words[stop : stop + 1] == [":"]
    is_short = phrase.kind in (Kind.ORDER, Kind.REMARK) and 0 < len(words) <= 4
    is_known = not strangers(sentence, phrase.span) and not _may_be_a_verb(words)
    return is_closed and is_short and (is_known or _is_a_topic(sentence, phrase))


def _is_a_topic(sentence: Sentence, phrase: Phrase) -> bool:
    words = sentence[phrase.span]
    return phrase.whole.start == 0 and 0 < len(words) == _TOPICS.reach(words)


def _may_be_a_verb(words: list[str]) -> bool:
    return any(terms.reach(words) for terms in (_ANY_VERB, verbs.BUILDS, verbs.MENDS))


def is_a_bare_step(sentence: Sentence, phrase: Phrase) -> bool:
    """As "the rebuild" is, which leaves its target to another sentence."""
    words = sentence[phrase.span]
    return words[0] == "the" and _STEP_NOUN.reach(words, 1) == len(words) > 1


def _from_step(sentence: Sentence, span: range) -> range:
    """Past the "do a full" of "do a full restart"."""
    words = sentence.words
    at = verbs.LIGHT_VERBS.reach(words, span.start)
    while at < span.stop and verbs.ARTICLES.reach(words, at) > at:
        at += 1
    return range(at, span.stop) if at < span.stop and _STEP_NOUN.reach(words, at) > at else span


def _take_verb(sentence: Sentence, phrase: Phrase, kind: Kind, span: range) -> None:
    phrase.kind = kind
    if span:
        phrase.verb = sentence.words[span.start]
        phrase.objects = [sentence.raw[span.start + 1 : span.stop]]


def _classify_by_head(sentence: Sentence, phrase: Phrase, last: Phrase | None) -> None:
    span = _from_step(sentence, phrase.span)
    words, head = sentence[span], span.start
    is_step_noun = bool(_STEP_NOUN.reach(words))
    is_gerund = _is_gerund(sentence.raw[head]) and bool(_ANY_STEP.reach(words))
    is_purpose = phrase.link == "to" or sentence[phrase.lead] == ["to"]
    is_asked = last is not None and _ASKS.reach(sentence[last.span])
    # In "revert the limit to what it was", the "was" is not the verb of "revert".
    is_imperative = words[1:2] == ["the"] and not _is_gerund(sentence.raw[head])
    finite = None if is_imperative else finite_verb(sentence, span)
    is_a_gloss = phrase.link in (":", "(") and last is not None and last.kind is Kind.ORDER
    is_third_person = _is_inflected(sentence, head) and (
        is_a_gloss or not strangers(sentence, span[:1])
    )
    # In "it frees the pool and restores service", the second verb has the first one's subject.
    goes_on = last is not None and last.kind in (Kind.REMARK, Kind.PURPOSE) and phrase.link == "and"
    is_result = verbs.OUTCOMES.reach(words) and not is_step_noun and not phrase.lead
    is_result = is_result and (
        (_is_gerund(sentence.raw[head]) and phrase.link == ",")
        or (goes_on and not _ANY_STEP.reach(words))
    )
    is_result = is_result or (words in (["close"], ["resolv"]) and phrase.link == "before")
    is_result = is_result or bool(phrase.link == "and" and _RELIEVES.reach(words))
    is_result = is_result or words in (["work"], ["help"], ["suffic"], ["do"])
    if (is_purpose and not is_asked) or is_result:
        _take_verb(sentence, phrase, Kind.PURPOSE, span)
    elif finite is not None and (is_step_noun or is_gerund or _is_advised_against(sentence, span)):
        _take_verb(sentence, phrase, Kind.ABOUT_A_STEP, range(head, finite))
    elif verbs.HARMLESS.reach(words) and not verbs.TUNES.reach(words):
        phrase.kind = Kind.HARMLESS
        _take_passive(sentence, phrase)
    elif is_third_person or _only_describes(sentence, phrase) or _is_a_statement(sentence, phrase):
        _take_passive(sentence, phrase)
    elif is_step_noun and not (phrase.link in _SUBORDINATE and span != phrase.span):
        _take_verb(sentence, phrase, Kind.ORDER, span)
    elif _is_a_noun_at(sentence, phrase.span.start) or (
        f"{sentence.raw[head]}_" in sentence.text and not _ANY_STEP.reach(words)
    ):
        _take_passive(sentence, phrase)
    else:
        _take_verb(sentence, phrase, Kind.ORDER, span)


def _is_a_statement(sentence: Sentence, phrase: Phrase) -> bool:
    """An order starts with its verb, so "anything later is suspect" is none."""
    span, words = phrase.span, sentence[phrase.span]
    head = sentence.raw[span.start]
    if sentence[phrase.lead][-1:] == ["are"] and not (
        head.endswith(("ing", "ed")) or _may_be_a_verb(words)
    ):
        return True
    if len(words) == 1:
        is_predicate = sentence.raw[span.start] in ("needed", "required", "necessary")
        return is_predicate or (phrase.link == ":" and bool(_RATINGS.reach(words)))
    # "Historical rows are consistent" leaves no room for a first verb and its object.
    if len(words) > 3 and words[2] in AUXILIARIES and _is_inflected(sentence, span.start + 1):
        return not verbs.DISRUPTS.reach(words) and not verbs.DESTROYS.reach(words)
    if _may_be_a_verb(words) or strangers(sentence, span[:1]):
        return False
    has_plural_subject = any(
        _is_inflected(sentence, at - 1) and verbs.OUTCOMES.reach(sentence.words, at) > at
        for at in span[1:]
    )
    # In "pressure on the database eases", the last word is the verb.
    ends_on_a_verb = words[1] in ("on", "of", "in") and _may_be_a_verb(words[-1:])
    ends_on_a_verb = ends_on_a_verb and _is_inflected(sentence, span[-1])
    if finite_verb(sentence, span) is None and not (has_plural_subject or ends_on_a_verb):
        return False
    return words[1] not in ("the", "a", "an", "all", "every", "whatever", "what", "everything")


def _is_advised_against(sentence: Sentence, span: range) -> bool:
    """As in "retraining is unnecessary", whatever retraining may be."""
    is_against = sentence.find(verbs.AGAINST, span) or not NEGATORS.isdisjoint(sentence[span])
    return _is_gerund(sentence.raw[span.start]) and bool(is_against)


def _only_describes(sentence: Sentence, phrase: Phrase) -> bool:
    """As "because we would lose them" does, and "because we must drop them" does not."""
    is_subordinate = phrase.link in DESCRIBES | {"until", "if", "unless"}
    if phrase.link == "which" and sentence[phrase.lead] == ["should"]:
        return bool(verbs.OUTCOMES.reach(sentence[phrase.span])) and not _ANY_STEP.reach(
            sentence[phrase.span]
        )
    return is_subordinate and _DESCRIBING_LEAD.issuperset(
        sentence.raw[phrase.lead.start : phrase.span.start]
    )


def _take_passive(sentence: Sentence, phrase: Phrase) -> None:
    """In "the change should be reverted", the object comes first."""
    words, raw, span = sentence.words, sentence.raw, phrase.span
    for at in span[1:]:
        before = [
            w for w in words[span.start : at] if w not in ("then", "also", "both", "first", "not")
        ]
        is_participle = raw[at].endswith("ed") or raw[at] in _PARTICIPLES
        is_owed = _is_gerund(raw[at]) and before[-1:] == ["need"]
        if is_owed or (is_participle and _BE.intersection(before[-1:])):
            first = next(n for n in span if words[n] in _BE | AUXILIARIES)
            phrase.verb, phrase.is_passive = words[at], True
            phrase.objects = [[*raw[span.start : first], *raw[at + 1 : span.stop]]]
            if not NEGATORS.isdisjoint(words[span.start : at]):
                phrase.kind = Kind.REJECTION
            return
