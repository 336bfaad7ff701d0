"""Where a text comments on its own account, other than to stand by it.

There is no end to the ways of taking something back, and few ways of confirming it. So it is the
confirmations that are listed, and any other comment is an objection.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import Final

from linuxops_env.tasks.triage.prose.account import Account
from linuxops_env.tasks.triage.prose.lexicon import DISCOURSE, LAPSES, SYMPTOMS
from linuxops_env.tasks.triage.prose.phrases import NEGATORS, SIGNAL, Terms
from linuxops_env.tasks.triage.prose.services import named_in
from linuxops_env.tasks.triage.prose.stance import Stance
from linuxops_env.telemetry.incident import FALSE_ALARM

_AN_ACCOUNT: Final = (
    "theory/hypothesis/idea/story/narrative/guess/explanation/diagnosis/assumption/claim/view/"
    "answer/conclusion/notion/account"
)
_ATTITUDES: Final = Terms(
    "wish, hope, pretend, think, thought, believe, say, said, claim, according, swear, bet, doubt",
    "everyone/people/they/you/others/some ~ assume/assumed/blame/suspect/expect/guess",
    "want you/us, like to, love to, story, theory, hypothesis, idea, narrative, notion, joke, lie",
    "on paper, official, popular ~ answer/explanation/view, obvious/easy/usual answer/suspect",
)
_OWN_VIEW: Final = Terms(
    "i/we ~ think/believe/say/bet, is to say, lies in/with/on, the story is, so to say",
    f"my/our/best/leading/working ~ {_AN_ACCOUNT} is",
    "log/line/error/message/metrics/evidence/data/alert/warning/@id ~ say/said",
    "according to ~ log/metrics/@id/evidence/data",
    "model/ranker/gateway/consumer/pool ~ thinks/believes, the idea was to",
)
_THAT_ACCOUNT: Final = Terms(f"that/this/such/nice/good/neat/fine {_AN_ACCOUNT}")
_ITSELF: Final = Terms(
    "it, that, this, they, i, we, you, which, so, but, yet, however, except, only, or, well, wait",
    "evidence, facts, data, logs, metrics, graphs, numbers, charts, reality, truth, signals",
)
_CONFIRMS: Final = Terms(
    "confirm, support, consistent, fits, match, explain, agree, prove, corroborate, correlate",
    "coincide, line up, lines up, show, bear ~ out, back ~ up, the/root/only/real cause/culprit",
    "to blame, at fault, why, confident, certain, sure, clear, conclusive, textbook, classic",
    "confidence high, high confidence, verified, reproduced, started, began, continue, ongoing",
    "getting/got worse, repeats, loop, cycle, sustain, follow, downstream, symptom, victim, "
    "fallout",
    "went unnoticed/undetected, silent, permanent, persist, stuck, wait, happening, see below",
    "i/we used/queried/traced/compared/searched/read",
    "consequence, result, effect, trigger, cascade, the problem/issue/fault, fix, needs",
)
_OTHER_THINGS: Final = Terms("else, other, rest, nobody, nothing ~ changed")
_UNDERMINES: Final = Terms("otherwise, different, other way, opposite, contrary, wait no/what")
_MAKES_LIGHT: Final = Terms(
    "as ~ always/ever/usual/intended/designed/planned, always has/had/did/was, by design",
    "handles/handled/copes/coped/tolerates/absorbs/absorbed ~ ~ well/fine/easily/gracefully",
    "without/no ~ trouble/harm/consequence/ill, not a big deal, no big deal, who cares, so what",
    "no/nobody/nothing model/service/one reads/uses/needs, nobody/nothing reads/uses/needs",
    "unused feature/column/shard/index/credential/rule, not ~ reads/uses/needs it",
    "worked/went ~ nicely/well/fine/smoothly, backward compatible, all it was",
    "nothing new, for months/years/weeks/ages, recovered/healed/fixed itself",
    "within/in ~ second/minute ~ recovered/fixed, was/were ~ fixed/resolved/repaired ~ ago/earlier",
)
_BAD_INPUT: Final = Terms(
    "as designed/intended on/with/given ~ bad/wrong/stale/corrupt/garbage/broken/inflated"
)
_IS_OVER: Final = Terms(
    "ended, stopped, subsided, ceased, passed, abated, died down/out, cleared up, went away",
    "has/had/was/is ~ ended/stopped/subsided/ceased/over/gone/fixed/resolved/cleared/patched",
)
_SURELY: Final = Terms(
    "probably, likely, clearly, definitely, certainly, evidently, silently, repeatedly, slowly",
    "endlessly, reproducibly, indefinitely, only, quietly, steadily, badly, apparently",
)
_EVIDENCE: Final = Terms("data, log, numbers, metric, signal, record")
_ASKS_WHY: Final = Terms("why, and, so, is, was, did, it, that, this, happen, now, then")
_IS_A: Final = Terms("is/was/were a/an/just/only/merely")
_SHORT: Final = 3


def comments(account: Account) -> Iterator[str]:
    is_told = False
    for stance in account.stances:
        own = account.own(stance)
        if own and _is_distant(account, stance):
            yield f"{stance.sentence} does not plainly stand by it"
        if is_told and own and _is_renamed(account, stance):
            yield f"{stance.sentence} may take it back"
        if is_told and not own and stance not in account.asides and _is_a_comment(account, stance):
            yield f"{stance.sentence} may take it back"
        is_told = is_told or bool(own)


def _is_distant(account: Account, stance: Stance) -> bool:
    sentence, told = stance.sentence, account.told(stance)
    own_view = {at for span in sentence.find(_OWN_VIEW) for at in span}
    found = [span for span in sentence.find(_ATTITUDES) if span.start not in own_view]
    found += sentence.find(_MAKES_LIGHT) if account.cause != FALSE_ALARM else []
    last = [clause for clause in sentence.clauses if clause][-1]
    if (
        len(last) == 1
        and sentence.raw[last.start].endswith("ly")
        and not sentence.find(_SURELY, last)
    ):
        return True
    end = _IS_OVER.reach(sentence.words, max(told) + 1)
    is_intransitive = sentence.breaks(end) or sentence.words[end] in ("at", "by", "before", "long")
    if end > max(told) + 1 and is_intransitive:
        return True
    return any(
        not told.isdisjoint(stance.part(span.start))
        and told.isdisjoint(span)
        and not account.is_about_another(stance, sentence.clause(span.start))
        for span in found
    )


def _is_renamed(account: Account, stance: Stance) -> bool:
    """As by "the storm was an artefact", once the storm has been told of."""
    end = max(account.told(stance)) + 1
    is_called = _IS_A.reach(stance.sentence.words, end) > end
    return is_called and not stance.affirms(_CONFIRMS, stance.sentence.clause(end))


def _is_a_comment(account: Account, stance: Stance) -> bool:
    sentence, words = stance.sentence, stance.sentence.words
    is_title = sentence.is_heading and not sentence.text.rstrip("*").endswith((".", "!"))
    asks_why = "?" in words and _ASKS_WHY.words >= {*words[:-1]}
    if is_title or stance.is_a_letdown or (asks_why and "why" in words):
        return False
    if account.other_things(stance):
        return False
    is_confirmed = stance.affirms(_CONFIRMS) and not sentence.find(_UNDERMINES)
    if sentence.find(_THAT_ACCOUNT, sentence.clauses[0]):
        return not is_confirmed
    if account.cause == FALSE_ALARM:
        return False
    content = [word for word in words if word.isalpha() and word not in DISCOURSE.words]
    makes_light = sentence.find(_MAKES_LIGHT) and not _is_the_old_value(account, stance)
    # "It works as designed on bad inputs" clears a victim, and keeps the fault.
    makes_light = makes_light and not stance.affirms(_BAD_INPUT)
    if makes_light and not account.is_about_another(stance, range(len(words))):
        return True
    if not account.is_built_in or _is_anchored(account, stance):
        return False
    is_lapse = sentence.find(LAPSES) or (content and not NEGATORS.isdisjoint(words[:3]))
    is_aside = sentence.find(_OTHER_THINGS) and not sentence.find(_UNDERMINES)
    is_terse = len(words) <= _SHORT and not any(each.subject for each in stance.dismissals)
    is_about_itself = is_terse or _ITSELF.find(words[:2])
    return bool(is_about_itself and not (is_confirmed or is_lapse or is_aside))


def _is_anchored(account: Account, stance: Stance) -> bool:
    """Whether it speaks of anything in the fleet."""
    sentence, story = stance.sentence, account.story
    spans = [span for t in (story.signs, story.effects, SYMPTOMS) for span in sentence.find(t)]
    places = account.ours(stance).union(*spans)
    return (
        any(sentence.words[at] not in _EVIDENCE.words for at in places)
        or any(word == SIGNAL or word[0].isdigit() for word in sentence.words)
        or bool(named_in(sentence, account.signals))
    )


def _is_the_old_value(account: Account, stance: Stance) -> bool:
    """As in "the limit had been 6144 for months", which dates what a change replaced."""
    before = {change.before for change in account.signals.changes}
    raw = stance.sentence.raw
    return any(word == "been" and value in before for word, value in pairwise(raw))
