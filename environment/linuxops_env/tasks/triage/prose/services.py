"""Which service a text holds at fault, as against those that it says suffered."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Final, NamedTuple

from linuxops_env.tasks.triage.prose.account import Account
from linuxops_env.tasks.triage.prose.blame import blames
from linuxops_env.tasks.triage.prose.phrases import SIGNAL, Terms, literal
from linuxops_env.tasks.triage.prose.sentences import Sentence
from linuxops_env.tasks.triage.prose.stance import Stance, names_something
from linuxops_env.telemetry.signals import Signals

_ALIASES: Final = {
    "gateway": "the edge, proxy",
    "model-server": "inference server/service/workers",
    "queue": "kafka, broker",
    "database": "db, postgres",
    "training-job": "trainer, training run/process/loop/pipeline",
}
# Parts that only one service has. They name it in a text that names none.
_PARTS: Final = {
    "gateway": "waf, filter rule, retry policy",
    "model-server": "canary, batch limit, serving image/container, query encoder, enc",
    "feature-store": "feature cache, vector index, order value, item price, trip distance, "
    "session length, refresh job",
    "queue": "partition, consumer, msg",
    "training-job": "training, ckpt",
}
_NOT_A_SERVICE: Final = Terms(
    "database/db/postgres connection/conn/session/pool/handle/read/query/load/cpu/lookup",
    "admission/letter/request/wait/deferred queue, vector database/db, queue up/behind",
    "requests/calls queue, modelserver call/request/pause/stall/blip/timeout/hiccup/overload",
)
_HARM: Final = (
    "overload/flood/swamp/hammer/overwhelm/saturate/drown/starve/crush/hit/slam/hurt/degrade/"
    "bury/affect/pound"
)
_BEFORE_A_VICTIM: Final = Terms(f"{_HARM}, to, onto, against, keeps, into, reach, load/pressure on")
_AFTER_A_VICTIM: Final = Terms(
    f"is/are/was/gets/being/stays ~ {_HARM}/fed, receives, sees, returns, answers, suffers, 503, "
    "5 xx",
    "precision, click, latency, error rate, paused, stalled, falls back, times out",
)
_PLACES: Final = frozenset({"in", "on", "of", "at", "from", "insid", "within"})
_FILLERS: Final = Terms("service, faulty, component, itself, located, lies, side")
_HEDGED: Final = frozenset({",", "and", "or", "the"})


class _Named(NamedTuple):
    name: str
    span: range


def service_terms(name: str) -> Terms:
    return Terms.of(literal(name), _ALIASES.get(name, ""))


def named_in(sentence: Sentence, signals: Signals) -> list[_Named]:
    unreal = {at for span in sentence.find(_NOT_A_SERVICE) for at in span}
    found = [
        _Named(service.name, span)
        for service in signals.services
        for span in sentence.find(service_terms(service.name))
    ]
    # The "db" of "orders-db" is no second service.
    kept = [
        one
        for one in found
        if one.span.start not in unreal
        and not any(len(o.span) > len(one.span) and one.span.start in o.span for o in found)
    ]
    return sorted(kept, key=lambda one: one.span.start)


def accused(stances: Sequence[Stance], signals: Signals) -> set[str]:
    """Those blamed in so many words: "the fault is in the queue", "queue: ..."."""
    found: set[str] = set()
    for index, stance in enumerate(stances):
        sentence, named = stance.sentence, named_in(stance.sentence, signals)
        spans = [blame.culprit for blame in blames(stance) if blame.is_verdict or blame.is_direct]
        if not index:
            spans.append(range(len(sentence.words)))
        for span in filter(None, spans):
            start = next((at for at in span if not sentence.breaks(at)), span.start)
            first = range(start, min(span.stop, sentence.clause(start).stop))
            inside = [one for one in named if one.span.start in first and stance.stands(one.span)]
            rest = [sentence.words[at] for at in first if not any(at in o.span for o in inside)]
            is_label = (
                span.start
                or span.stop < len(sentence.words)
                or sentence.words[first.stop : first.stop + 1] != ["and"]
            )
            if is_label and not names_something(rest, but={SIGNAL, *_FILLERS.words}):
                found.update(
                    name for one in inside for name in _with_its_list(sentence, named, one)
                )
    return found


def owners(account: Account, signals: Signals, home: Sequence[str]) -> set[str]:
    """Those to which the things of the cause are attached. `home` holds where it can arise."""
    attached: set[str] = set()
    near: set[str] = set()
    for stance in account.stances:
        if stance in account.asides and not account.own(stance):
            continue
        sentence = stance.sentence
        named = [o for o in named_in(sentence, signals) if _can_own(stance, o.span)]
        told = {at for mention in account.own(stance) for at in mention.places}
        things = {at for span in stance.affirms(account.story.core) for at in span} | told
        marks = {at for span in stance.affirms(account.story.marks) for at in span} | told
        for one in named:
            clause = sentence.clause(one.span.start)
            group = _with_its_list(sentence, named, one)
            if _is_attached(sentence, one.span, things if one.name in home else marks):
                attached.update(group)
            elif not told.isdisjoint(clause) or (
                one.name in home and not things.isdisjoint(clause)
            ):
                near.update(group)
    return attached or (near & set(home)) or near


def implied(stances: Sequence[Stance], signals: Signals, home: Sequence[str]) -> set[str]:
    """For a text that ties no service to the cause: one that it mentions, or whose part it does."""
    mentioned = _mentioned(stances, signals)
    if at_home := [name for name in mentioned if name in home]:
        return set(at_home[:1] if mentioned[0] in home or len(home) == 1 else at_home)
    parts = _parts(signals)
    found = {name for name in home for s in stances if name in parts and s.affirms(parts[name])}
    return found or set(mentioned[:1])


def first_named(stances: Sequence[Stance], signals: Signals) -> set[str]:
    """For a cause that is not known: the first service, or the one after a "because"."""
    for stance in stances:
        named = [o for o in named_in(stance.sentence, signals) if _can_own(stance, o.span)]
        culprits = [blame.culprit for blame in blames(stance)]
        blamed = [one for one in named if any(one.span.start in span for span in culprits)]
        if named:
            return _with_its_list(stance.sentence, named, (blamed or named)[0])
    return set()


def _mentioned(stances: Sequence[Stance], signals: Signals) -> list[str]:
    return [
        one.name
        for stance in stances
        for one in named_in(stance.sentence, signals)
        if _can_own(stance, one.span)
    ]


def cleared(stances: Sequence[Stance], signals: Signals) -> Iterator[str]:
    """Those said, without reserve, to be sound or to be victims."""
    for stance in stances:
        sentence = stance.sentence
        spans = [d.subject for d in stance.dismissals] + stance.exclusions
        for one in named_in(sentence, signals):
            for span in (span for span in spans if one.span.start in span):
                rest = [sentence.words[at] for at in span if at not in one.span]
                if not names_something(rest) and not {
                    "itself",
                    "otherwise",
                    "other",
                    "rest",
                    "else",
                } & set(sentence[sentence.clause(one.span.start)]):
                    yield one.name


def _parts(signals: Signals) -> Mapping[str, Terms]:
    own: dict[str, list[str]] = {}
    for service in signals.services:
        names = [*service.settings, *service.jobs, service.credential or ""]
        for change in signals.changes:
            if change.service == service.name:
                names += [
                    name for name in (change.subject, change.after) if "_" in name or "-" in name
                ]
        own[service.name] = [literal(name) for name in names]
    shared = [name for names in own.values() for name in set(names)]
    return {
        name: Terms.of(*(part for part in parts if shared.count(part) == 1), _PARTS.get(name, ""))
        for name, parts in own.items()
    }


def _can_own(stance: Stance, span: range) -> bool:
    words = stance.sentence.words
    before = [word for word in words[max(0, span.start - 3) : span.start] if word != "the"]
    is_victim = any(s.stop == len(before) for s in _BEFORE_A_VICTIM.find(before))
    is_victim = is_victim and not {
        "deploy",
        "push",
        "ship",
        "out",
        "add",
        "releas",
        "due",
        "down",
        "appli",
    } & set(before)
    end = _AFTER_A_VICTIM.reach(words, span.stop)
    is_victim = is_victim or (end > span.stop and not stance.sentence.raw[end - 1].endswith("ing"))
    is_denied = any(span.start in scope for scope in stance.exclusions)
    return not (is_victim or is_denied or stance.dismisses(span) or stance.entertains(span))


def _is_attached(sentence: Sentence, span: range, things: set[int]) -> bool:
    """As in "the gateway's new rule", "the gateway leaks" and "a leak in the gateway"."""
    clause = sentence.clause(span.start)
    if any(at in things for at in range(span.stop, min(clause.stop, span.stop + 4))):
        return True
    at = span.start - 1 - (sentence.words[span.start - 1] == "the")
    is_place = at >= 0 and sentence.words[at] in _PLACES | {"("}
    return is_place and not things.isdisjoint(range(max(0, at - 3), at))


def _with_its_list(sentence: Sentence, named: Sequence[_Named], one: _Named) -> set[str]:
    """Both of "the gateway or the queue"."""
    group, edge = {one.name}, one.span
    for other in named:
        gap = sentence.words[min(edge.stop, other.span.stop) : max(edge.start, other.span.start)]
        if (
            gap
            and set(gap) <= _HEDGED
            and ("or" in gap or _ends_a_list(sentence, max(edge.stop, other.span.stop), gap))
        ):
            group.add(other.name)
    return group


def _ends_a_list(sentence: Sentence, at: int, gap: list[str]) -> bool:
    return (
        "and" in gap
        and "," not in gap
        and (sentence.breaks(at) or sentence.words[at] in ("are", "both"))
    )
