"""Where a text states the mechanism of a cause."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice, pairwise, product
from typing import Final, NamedTuple

from linuxops_env.tasks.triage.prose.phrases import Terms, is_number, stem
from linuxops_env.tasks.triage.prose.sentences import Sentence
from linuxops_env.tasks.triage.prose.stance import Stance
from linuxops_env.tasks.triage.prose.stories import STORIES, Cue, Story

_MOST_PAIRINGS: Final = 60
_FACTORS: Final = (100, 1000)
_FACTOR_SLACK: Final = 0.2
_NUMBERS: Final = "one two three four five six seven eight nine ten eleven twelve"
_SPELLED: Final = {stem(word): str(n) for n, word in enumerate(_NUMBERS.split(), 1)}
_TIMES: Final = Terms("x, times, fold, factor, by")
_IN_WORDS: Final = Terms("hundred/thousand times/fold, factor of ~ hundred/thousand")
GUESS: Final = Terms(
    "could be/have, might, may be/have, could/may ~ cause/explain, maybe, perhaps, possibly",
    "possible cause/explanation/that/culprit, is possible, possibility, candidates, conceivably",
    "potentially, can cause/lead",
)


class Mention(NamedTuple):
    """A `scattered` one is pieced together from several sentences, of which this is the first."""

    cause: str
    stance: Stance
    spans: tuple[range, ...]
    scattered: bool = False

    @property
    def places(self) -> set[int]:
        return {at for span in self.spans for at in span}

    @property
    def stands(self) -> bool:
        return self.stance.stands(*self.spans)

    @property
    def in_one_clause(self) -> bool:
        clauses = {self.stance.sentence.clause(span.start) for span in self.spans}
        return len(clauses) == 1 and not self.scattered

    @property
    def is_guess(self) -> bool:
        last = max(self.places)
        return any(
            guess.start <= self.stance.sentence.clause(last).stop
            for guess in self.stance.affirms(GUESS)
        )


def mentions(stances: Sequence[Stance], stories: Mapping[str, Story]) -> list[Mention]:
    texts = [(stance, with_figures(stance.sentence)) for stance in stances]
    found: list[Mention] = []
    for cause, story in stories.items():
        for cue in story.cues:
            if cue.reach is None:
                found += _scattered(cause, cue, texts)
                continue
            for stance, words in texts:
                found += (Mention(cause, stance, spans) for spans in _pairings(words, cue))
    # A user's "expired certificate" is not also the built-in expired credential.
    taken = {(m.stance, at) for m in found if m.cause not in STORIES for at in m.places}
    return [
        m
        for m in found
        if m.cause not in STORIES or not any((m.stance, at) in taken for at in m.places)
    ]


def _pairings(words: list[str], cue: Cue) -> Iterator[tuple[range, ...]]:
    found = []
    for terms in cue.terms:
        found.append(terms.find(words))
        if not found[-1]:
            return
    for spans in islice(product(*found), _MOST_PAIRINGS):
        gap = max(span.start for span in spans) - min(span.stop for span in spans)
        if gap < (cue.reach or 0) and len(set(spans)) == len(spans):
            yield spans


def _scattered(cause: str, cue: Cue, texts: list[tuple[Stance, list[str]]]) -> list[Mention]:
    pieces = []
    for terms in cue.terms:
        found = (
            Mention(cause, stance, (span,), scattered=True)
            for stance, words in texts
            for span in terms.find(words)
        )
        piece = next((m for m in found if not m.is_guess and m.stands), None)
        if piece is None:
            return []
        pieces.append(piece)
    return pieces[:1]


def with_figures(sentence: Sentence) -> list[str]:
    """Its stems, in which "10 to 7" holds `@fall` and "100x" is `@hundredfold`."""
    figures = [_SPELLED.get(word, word) for word in sentence.words]
    words = list(figures)
    numbers = [
        at for at, word in enumerate(words) if is_number(word) and words[at - 1] not in ("v", "r")
    ]
    for at in numbers:
        near = words[max(0, at - 2) : at + 2]
        if _is_factor(float(words[at])) and _TIMES.find(near):
            words[at] = "@hundredfold"
    for first, second in pairwise(numbers):
        between = sentence.words[first + 1 : second]
        old, new = float(figures[first]), float(figures[second])
        if len(between) <= 3 and "to" in between and old != new:
            at = first + 1 + between.index("to")
            words[at] = "@rise" if new > old else "@fall"
            if old and _is_factor(new / old):
                words[second] = "@hundredfold"
    words = [new if new[0] == "@" else old for old, new in zip(sentence.words, words, strict=True)]
    for span in sentence.find(_IN_WORDS):
        words[span[-1]] = "@hundredfold"
    return words


def _is_factor(ratio: float) -> bool:
    return any(abs(ratio / factor - 1) <= _FACTOR_SLACK for factor in _FACTORS)
