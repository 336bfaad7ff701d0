"""Where a text blames something besides the cause that it states, known or not."""

from collections.abc import Iterator
from functools import cache
from typing import Final

from linuxops_env.tasks.triage.prose.account import Account
from linuxops_env.tasks.triage.prose.blame import Blame, blames
from linuxops_env.tasks.triage.prose.lexicon import DISCOURSE, LAPSES, OPERATIONS
from linuxops_env.tasks.triage.prose.mentions import Mention, with_figures
from linuxops_env.tasks.triage.prose.phrases import NEGATORS, SIGNAL, Terms
from linuxops_env.tasks.triage.prose.sentences import CONTRASTS, Sentence
from linuxops_env.tasks.triage.prose.services import named_in
from linuxops_env.tasks.triage.prose.stance import AUXILIARIES, VERDICT, Stance, names_something
from linuxops_env.tasks.triage.prose.stories import DECOYS, OUTSIDERS, STORIES
from linuxops_env.telemetry.incident import FALSE_ALARM

_THE_INCIDENT: Final = Terms(
    "outage, incident, the page, higherrorrate, highlatency, lowprecision, lowclickrate, latency",
    "error rate, 503, 5 xx, click, precision, slowdown, slowness, users/requests ~ fail/suffer",
    "everything, all this, the errors/failures",
)
_THE_TROUBLE: Final = Terms("the drop/fall/decline/problem/trouble/slump, errors, ctr, bad results")
_IS_REAL: Final = Terms("is/are/was real/genuine, real/genuine ~ too, is/are what/why, contribute")
# The fleet's own logs give grounds to speak of these.
_LOOK_ALIKES: Final = Terms("attack, ddos, network, organic, maintenance, thermal, overheating")
_FAULTS: Final = Terms(
    "too low/small/few/short/high/long/slow/big/large/tight, is/are/was/went ~ down/offline/broken",
    "misconfigured, buggy, bug, faulty, defective, slow query/queries, not ~ enough, insufficient",
    "bad/broken/wrong/failing ~ node/host/config/deploy/release/model/setting/machine/replica",
    "out of capacity/replicas/threads/space, lack of capacity/replicas, regression in",
    "outgrown, outgrew, underprovisioned, undersized, need more/bigger",
)
_AFTER_THE_FACT: Final = Terms("actually, in fact/reality/truth, really, instead, still, that said")
_GOES_ON: Final = Terms(
    "not ~ stop/recover/end/drain/renew/rebuilt/converted/told/updated/adjusted/warmed/failed",
    "not ~ keep up, not ~ cope/absorb/handle/free/release/close/return/help/shed/succeed",
)
_UNSEEN: Final = Terms(
    "not ~ logged/fired/noticed/caught/detected/flagged/alerted/paged",
    "not ~ error/errored/exception/crash/throw/threw/thrown/complain/warn, nothing ~ fail/broke",
    "went/goes ~ unnoticed/undetected, validation/checks/probes/tests ~ pass/green, is/was silent",
)
_NO_FAULT: Final = Terms("false, alarm, positive, alert, page, wrong, broken, spurious, system")
_PLACEHOLDERS: Final = Terms(
    "change, deploy, release, update, upgrade, rollout, push, @id, service, config, setting, new",
    "configuration, bad, faulty, recent",
)


@cache
def _vocabulary() -> frozenset[str]:
    parts = [DISCOURSE, OPERATIONS, DECOYS, OUTSIDERS]
    for story in STORIES.values():
        parts += [story.core, story.cast, *(terms for cue in story.cues for terms in cue.terms)]
    return frozenset[str]().union(*(terms.words for terms in parts))


def strangers(sentence: Sentence, span: range) -> list[int]:
    """The places of the words that no list holds."""
    raw, known = sentence.raw, _vocabulary()
    odd = (at for at in span if raw[at].isalpha() and len(raw[at]) > 2 and raw[at][-2:] != "ly")
    return [at for at in odd if sentence.words[at] not in known]


def rivals(account: Account) -> Iterator[str]:
    for stance in account.stances:
        for span in (*_named(account, stance), *_blamed(account, stance)):
            yield _may_blame(stance.sentence, span)


def loose_ends(account: Account) -> Iterator[str]:
    """What is not understood, and so could be a rival."""
    earlier = None
    for stance in account.stances if account.is_built_in else ():
        for span in _turns(account, stance, earlier):
            yield _may_blame(stance.sentence, span)
        if stance not in account.asides and (unknown := _unexplained(account, stance)):
            words = ", ".join(unknown[:5])
            yield f"{stance.sentence} has words that may name another cause: {words}"
        earlier = stance


def _may_blame(sentence: Sentence, span: range) -> str:
    return f"{sentence} may also blame {' '.join(sentence.raw[span.start : span.stop][:8])!r}"


def _named(account: Account, stance: Stance) -> Iterator[range]:
    sentence, ours = stance.sentence, account.ours(stance)
    is_aside = stance in account.asides and not account.own(stance)
    for span in () if is_aside else account.story.contrary.find(with_figures(sentence)):
        if stance.stands(span) and not account.is_about_another(
            stance, sentence.clause(span.start)
        ):
            yield span
    outsiders = [span for span in stance.affirms(OUTSIDERS) if not ours.issuperset(span)]
    yield from (span for span in outsiders if not sentence.find(_LOOK_ALIKES, span))
    spans = [*outsiders, *(span for span in account.other_things(stance) if stance.stands(span))]
    spans += [
        range(min(mention.places), max(mention.places) + 1)
        for mention in account.mentions[stance]
        if _is_rival(account, mention)
    ]
    for span in stance.affirms(_FAULTS) if account.is_built_in else ():
        clause = sentence.clause(span.start)
        is_ours = not ours.union(account.told(stance)).isdisjoint(clause)
        is_ours = is_ours or sentence[clause] == ["faulti", "servic"]
        if not (
            is_ours or any(sentence.find(t, clause) for t in (_THE_INCIDENT, account.story.signs))
        ):
            spans.append(clause)
    yield from (span for span in spans if not _is_explained_away(account, stance, span))


def _is_rival(account: Account, mention: Mention) -> bool:
    stance = mention.stance
    if mention.cause == account.cause or not (mention.stands and mention.in_one_clause):
        return False
    if mention.cause == FALSE_ALARM:
        clause = stance.sentence.clause(mention.spans[0].start)
        return not names_something(stance.sentence[clause], but=_NO_FAULT.words)
    shared = account.ours(stance) | account.told(stance)
    return not any(shared.issuperset(span) for span in mention.spans)


def _is_explained_away(account: Account, stance: Stance, span: range) -> bool:
    """Not if its own clause ties it to the incident."""
    clause = stance.sentence.clause(span.start)
    return stance in account.asides and not (
        stance.affirms(VERDICT, clause)
        or stance.affirms(_THE_INCIDENT, clause)
        or stance.affirms(_IS_REAL, stance.part(span.start))
    )


def _blamed(account: Account, stance: Stance) -> Iterator[range]:
    for blame in blames(stance):
        if (blame.is_verdict or stance not in account.asides) and _is_other(account, stance, blame):
            yield blame.culprit


def _is_other(account: Account, stance: Stance, blame: Blame) -> bool:
    sentence, culprit, story = stance.sentence, blame.culprit, account.story
    first = range(culprit.start, min(culprit.stop, sentence.clause(culprit.start).stop))
    changes = account.changes(stance, first) if account.is_built_in else []
    if changes and blame.is_direct and not any(map(story.core.find, changes)):
        return True
    told = account.told(stance)
    if not told.isdisjoint(culprit) or account.names(stance, culprit, story.core):
        return False
    # A verdict may name just the service, and leave the rest to what follows.
    services = {at for one in named_in(sentence, account.signals) for at in one.span}
    said = [sentence.words[at] for at in culprit if at not in services]
    if blame.is_verdict:
        return names_something(said, but=_PLACEHOLDERS.words)
    if not account.is_built_in:
        return False
    # Why something did not show is no account of what went wrong.
    if blame.explains and _UNSEEN.find(sentence[blame.explains]):
        return False
    if strangers(sentence, culprit) or (blame.is_direct and sentence.find(DECOYS, culprit)):
        return True
    is_effect = sentence.find(story.signs, culprit) or sentence.find(story.effects, culprit)
    if blame.explains and told.isdisjoint(blame.explains) and not is_effect:
        effect = range(blame.explains.start, min(blame.explains.stop, culprit.start))
        if sentence.find(_THE_INCIDENT, effect) or sentence.find(_THE_TROUBLE, effect):
            return names_something(said, but={*_figures(said), *_PLACEHOLDERS.words})
    # What is said to lie behind the cause must be part of its story, or else be a lapse.
    is_behind = blame.explains is not None and not told.isdisjoint(blame.explains)
    is_behind = is_behind or bool(told and blame.explains and max(told) < blame.explains.stop)
    is_lapse = sentence.find(LAPSES, culprit) or not NEGATORS.isdisjoint(said)
    is_story = is_effect or not account.ours(stance).isdisjoint(culprit)
    return is_behind and names_something(said, but=_figures(said)) and not (is_lapse or is_story)


def _figures(words: list[str]) -> set[str]:
    return {word for word in words if not word.isalpha() or len(word) < 4}


def _turns(account: Account, stance: Stance, earlier: Stance | None) -> Iterator[range]:
    """A "but" straight after the cause, which goes on to something outside its story."""
    sentence, told = stance.sentence, account.told(stance)
    turns = [
        at
        for at, word in enumerate(sentence.words)
        if word in CONTRASTS - {"although", "though", "whereas"}
    ]
    starts = [at + 1 for at in turns if told and at > max(told)]
    opens = 0 in turns or _AFTER_THE_FACT.reach(sentence.words)
    if opens and not told and earlier is not None and account.own(earlier):
        starts.append(1)
    for start in starts:
        rest = range(start, len(sentence.words))
        story = (account.story.core, account.story.signs, account.story.effects)
        is_story = stance in account.asides or any(sentence.find(terms, rest) for terms in story)
        is_story = is_story and (stance in account.asides or NEGATORS.isdisjoint(sentence[rest]))
        is_lapse = sentence.find(LAPSES, rest) or sentence.find(_GOES_ON, rest)
        is_cleared = any(d.subject and d.subject.start >= start for d in stance.dismissals)
        if not (is_story or is_lapse or is_cleared):
            yield rest


def _unexplained(account: Account, stance: Stance) -> list[str]:
    """Unknown words, where they could be the name of a cause or a way to take one back."""
    sentence = stance.sentence
    for clause in sentence.clauses:
        unknown = [at for at in strangers(sentence, clause) if not _is_set_aside(stance, at)]
        known = [sentence.words[at] for at in clause if at not in unknown]
        is_label = sentence.words[clause.stop : clause.stop + 1] == [":"]
        is_adrift = not names_something(known, but={SIGNAL}) and not is_label
        is_adrift = is_adrift and not _says_why_unseen(sentence, clause)
        if len(unknown) > 1 or (unknown and (is_adrift or _judges(account, stance, unknown[0]))):
            return [sentence.raw[at] for at in unknown]
    return []


def _says_why_unseen(sentence: Sentence, clause: range) -> bool:
    is_a_reason = clause.start > 0 and sentence.words[clause.start - 1] in ("because", "since")
    return is_a_reason and bool(sentence.find(_UNSEEN, sentence.clause(clause.start - 1)))


def _is_set_aside(stance: Stance, at: int) -> bool:
    spans = (*stance.exclusions, *stance.concessions, *(each.cue for each in stance.dismissals))
    word = range(at, at + 1)
    return any(at in span for span in spans) or stance.dismisses(word) or stance.entertains(word)


def _judges(account: Account, stance: Stance, at: int) -> bool:
    """Whether the word is what the cause is said to be: "the leak is a sideshow"."""
    sentence = stance.sentence
    lead = range(sentence.clause(at).start, at)
    said = [word for word in sentence[lead] if word not in ("a", "an", "just", "only", "mere")]
    is_cause = sentence.find(account.story.marks, lead) or not account.told(stance).isdisjoint(lead)
    is_verb = sentence.raw[at].endswith(("ing", "ed"))
    return bool(is_cause) and said[-1] in AUXILIARIES and not is_verb
