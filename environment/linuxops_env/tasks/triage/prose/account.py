"""A text, on the assumption that it blames one given cause."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Final

from linuxops_env.tasks.triage.prose.mentions import Mention
from linuxops_env.tasks.triage.prose.phrases import Terms, literal, stems
from linuxops_env.tasks.triage.prose.stance import Stance
from linuxops_env.tasks.triage.prose.stories import DECOYS, OUTSIDERS, STORIES, Story
from linuxops_env.telemetry.causes import CAUSES
from linuxops_env.telemetry.signals import Signals

ALERTS: Final = Terms(
    "alert, alarm, warning, scare, line, entry, log",
    *(literal(cause.alarm.alert) for cause in CAUSES.values()),
)
# What is said of these is not said of the incident itself.
_ANOTHER_ONE: Final = Terms(
    "other, stable, earlier, old, older, previous, prior, else, rest, remaining, before, until",
    "itself, otherwise, happy/normal/success path, spare, alone, check, validation, types, test",
    "own, individually, isolation, short/small/normal/ordinary/most inputs/requests/batches",
)
_HARMED_BY: Final = Terms("overloaded/saturated/swamped/flooded/slowed/exhausted/overwhelmed by")
# Trouble in both groups points away from the canary.
_BOTH_GROUPS: Final = Terms("canary and ~ stable, stable and ~ canary")
_COMES_FROM: Final = Terms("is, are, was, were, comes from")
_GOES_ON: Final = Terms("it, its, that, this, they, those, these, both, so, likewise, same, only")


class Account:
    def __init__(
        self,
        cause: str,
        stories: Mapping[str, Story],
        stances: Sequence[Stance],
        mentions: Sequence[Mention],
        signals: Signals,
    ) -> None:
        self.cause, self.story, self.stances, self.signals = cause, stories[cause], stances, signals
        self.others = [story for name, story in stories.items() if name != cause]
        self.mentions: dict[Stance, list[Mention]] = {stance: [] for stance in stances}
        for mention in mentions:
            self.mentions[mention.stance].append(mention)
        self.is_built_in = self.story is STORIES.get(cause)
        """A user's incident has a vocabulary of its own, which no list here can foresee."""
        self._ours: dict[Stance, set[int]] = {}
        self._other_things: dict[Stance, list[range]] = {}

    def own(self, stance: Stance) -> list[Mention]:
        """Where it affirms this cause."""
        return [m for m in self.mentions[stance] if m.cause == self.cause and m.stands]

    def told(self, stance: Stance) -> set[int]:
        return {at for mention in self.own(stance) for at in mention.places}

    def ours(self, stance: Stance) -> set[int]:
        """The places of the words that belong in this cause's story."""
        if stance not in self._ours:
            spans = [*stance.sentence.find(self.story.core), *stance.sentence.find(self.story.cast)]
            self._ours[stance] = {at for span in spans for at in span}
        return self._ours[stance]

    def other_things(self, stance: Stance, within: range | None = None) -> list[range]:
        """Things of the fleet that have no part in this cause, in order."""
        if stance not in self._other_things:
            marks = (DECOYS, *(story.marks for story in self.others))
            found = [span for terms in marks for span in stance.sentence.find(terms)]
            innocent = self.ours(stance).union(*stance.sentence.find(_BOTH_GROUPS))
            found = [span for span in found if not innocent.issuperset(span)]
            self._other_things[stance] = sorted(found, key=lambda span: span.start)
        return [s for s in self._other_things[stance] if within is None or s.start in within]

    def is_about_another(self, stance: Stance, span: range) -> bool:
        return bool(
            stance.sentence.find(_ANOTHER_ONE, span)
            or self.other_things(stance, span)
            or stance.sentence.find(OUTSIDERS, span)
        )

    def changes(self, stance: Stance, span: range) -> list[list[str]]:
        """What each change that is cited there was a change of."""
        cited = stance.sentence.raw[span.start : span.stop]
        return [stems(c.subject) for c in self.signals.changes if c.id.lower() in cited]

    def names(self, stance: Stance, span: range, terms: Terms) -> bool:
        """Whether the words, or a change that they cite, are among the terms."""
        found = stance.sentence.find(terms, span)
        return bool(found) or any(map(terms.find, self.changes(stance, span)))

    @cached_property
    def asides(self) -> set[Stance]:
        """Sentences that explain something else away."""
        found: set[Stance] = set()
        follows_one = False
        for stance in self.stances:
            goes_on = follows_one and not stance.sentence.opens_line and not self.own(stance)
            goes_on = goes_on and _GOES_ON.reach(stance.sentence.words) > 0
            follows_one = goes_on or stance.is_listed_aside or self._is_aside(stance)
            if follows_one:
                found.add(stance)
        return found

    def _is_aside(self, stance: Stance) -> bool:
        sentence, others = stance.sentence, self.other_things(stance)
        if not others:
            return False
        clause = sentence.clause(others[0].start)
        if not self.told(stance).isdisjoint(clause) and stance.stands(others[0]):
            return False
        if sentence.find(ALERTS, clause):
            return True
        if self.own(stance):
            return any(stance.dismisses(span) for span in others)
        if stance.dismissals or not all(stance.stands(span) for span in others):
            return True
        # "The lag is a broker election": another cause's sign, with its harmless reason.
        decoys = sentence.find(DECOYS)
        opening = range(max((span.start for span in decoys), default=0))
        if sentence.find(_HARMED_BY):
            return False
        first = min(span.stop for span in (*others, *sentence.find(OUTSIDERS)))
        if sentence.find(_COMES_FROM, range(first, opening.stop)):
            return True
        signs = any(sentence.find(story.signs, opening) for story in self.others)
        return signs and not sentence.find(self.story.signs) and not sentence.find(self.story.marks)
