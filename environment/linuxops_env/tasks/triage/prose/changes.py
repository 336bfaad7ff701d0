"""Which change, or which setting and value, some words mean."""

from collections.abc import Mapping, Sequence
from typing import Final

from linuxops_env.tasks.triage.prose.phrases import Terms, is_number, literal, stems
from linuxops_env.telemetry.signals import ChangeEvent

_ALIASES: Final = {
    "source_schema": "schema, feed, export, upstream",
    "canary_model": "model, ranker, weights",
    "canary_tokenizer": "tokenizer, vocabulary, vocab, tok",
    "query_encoder": "encoder, embedding model",
    "max_batch_tokens": "batch, token limit/cap/budget",
    "image": "container",
    "max_retries": "retry",
    "cache_nodes": "cache, removed nodes, node removal/count",
    "filter_rules": "waf, regex, filter, regular expression, rule, ruleset",
    "alert_rules": "threshold, alert rule, alerting, alert config",
    "gpu_driver": "driver",
    "tls_certificate": "certificate, cert, tls",
    "broker_patch": "broker",
    "backup_window": "backup",
    "ingest_scale": "scale factor, rescale, divide, multiply",
    "pool_size": "pool",
    "timeout_ms": "timeout",
    "max_replicas": "autoscaler",
}
RELEASE: Final = Terms("deploy, deployment, release, rollout, build, version, code, app")
_PAIR: Final = Terms("pair, both, together, bundle")
_QUALIFIES: Final = frozenset({"for", "of", "with", "in", "on", "from", "to", "at", "behind", "("})
_FILLER: Final = Terms("the, a, an, to, of, on, in, and, new, change, one, at, more, back, it")
_ADDS: Final = Terms("add, readd, restore, put, bring, reinstate")
_MOVES_BY: Final = Terms("by, another, extra, additional, further, factor, plus, minus")
_MORE: Final = Terms(
    "x, times, fold, percent, more, less, fewer, higher, lower, extra, above, below, on top"
)
_UNDOES: Final = Terms("revert, roll, rollback, restore, undo")


def subject_terms(subject: str) -> Terms:
    return Terms.of(literal(subject), _ALIASES.get(subject, ""))


def spells(name: str, words: Sequence[str]) -> bool:
    """Whether the words hold a name such as `serving-1.27`. A bare word or number is too common."""
    phrase = literal(name)
    return " " in phrase and bool(Terms.of(phrase).find(words))


def by_version(changes: Sequence[ChangeEvent], words: list[str]) -> list[ChangeEvent]:
    return [c for c in changes if spells(c.before, words) or spells(c.after, words)]


def by_description(
    changes: Sequence[ChangeEvent], words: list[str], services: list[str]
) -> list[ChangeEvent]:
    """In "the tokenizer for the new model", the first noun is the one meant."""
    start = 0
    for stop in (*(at for at, word in enumerate(words) if word in _QUALIFIES), len(words)):
        if found := _by_subject(changes, words[start:stop], is_pair=bool(_PAIR.find(words))):
            return found
        start = stop
    if Terms.of("canary").find(words):
        return [change for change in changes if change.subject.startswith("canary_")]
    changes = [change for change in changes if change.service in services or not services]
    said = set(words) - _FILLER.words - {word for name in services for word in stems(name)}
    summaries = {c.id: set(stems(c.summary)) for c in changes if c.subject not in _ALIASES}
    if RELEASE.find(words) and (releases := [c for c in changes if c.subject == "release"]):
        return releases
    return [change for change in changes if [change.id] == best(summaries, said)]


def _by_subject(
    changes: Sequence[ChangeEvent], words: list[str], *, is_pair: bool
) -> list[ChangeEvent]:
    """In "the model's tokenizer", the last noun is the one meant."""
    hits = [
        ((span.stop, len(span)), change)
        for change in changes
        if change.subject != "release"
        for span in subject_terms(change.subject).find(words)
    ]
    last = max((fit for fit, _ in hits), default=None)
    return list(dict.fromkeys(change for fit, change in hits if is_pair or fit == last))


def other_versions(change: ChangeEvent, words: list[str]) -> list[int]:
    """Where the words name a version of its subject, if they do not name the one before it."""
    old = stems(change.before)
    if len(old) < 2 or not is_number(old[-1]):
        return []
    pairs = [(at, words[at : at + 2]) for at in range(len(words) - 1)]
    return [
        at for at, pair in pairs if pair[0] == old[0] and is_number(pair[1]) and pair != old[:2]
    ]


def value(words: list[str], key: str, changes: Sequence[ChangeEvent]) -> str | None:
    """What an order, from its verb on, sets a setting to."""
    change = next((c for c in changes if f"{c.service}.{c.subject}" == key), None)
    places = [at for at, word in enumerate(words) if is_number(word)]
    places = [at for at in places if words[at - 1] not in ("from", "v", "r", "was", "current")]
    aimed = [at for at in places if {"to", "at", "of"} & set(words[max(0, at - 2) : at])]
    if not places:
        # A value that is no number is known only as what the setting was before a change.
        is_back = change and Terms.of(f"to {literal(change.before)}").find(words)
        return change.before if change and is_back else None
    at = (aimed or places)[0]
    if key.endswith("_scale"):
        return _factor(words, at)
    is_added = change and _ADDS.reach(words) and "node" in words[at:] and not aimed
    if change and is_added and is_number(change.after):
        is_whole = words[at] == change.before and words[0] != "add"
        if not (is_whole and not _is_relative(words, at)):
            return f"{float(change.after) + float(words[at]):g}"
    if _is_relative(words, at) or (words[0] == "add" and not aimed):
        return None
    is_absolute = aimed or (change and words[at] == change.before) or not _UNDOES.reach(words)
    return words[at] if is_absolute else None


def _is_relative(words: list[str], at: int) -> bool:
    """Whether a figure is the size of a move, and not where it ends."""
    start = max((n for n in range(at) if words[n] == "to"), default=0)
    return bool(
        _MOVES_BY.find(words[max(start, at - 5) : at]) or _MORE.reach(words, at + 1) > at + 1
    )


def _factor(words: list[str], at: int) -> str:
    """As in "divide by 100" and "1/100"."""
    is_fraction = words[at] == "1" and any(map(is_number, words[at + 1 : at + 2]))
    divisor = float(words[at + is_fraction])
    return f"{1 / divisor:g}" if divisor and (is_fraction or "divid" in words[:at]) else words[at]


def best(options: Mapping[str, set[str]], words: set[str]) -> list[str]:
    """The option that shares the most words, if only one does."""
    shared = {name: len(own & words) for name, own in options.items()}
    most = max(shared.values(), default=0)
    found = [name for name in shared if shared[name] == most > 0]
    return found if len(found) == 1 else []
