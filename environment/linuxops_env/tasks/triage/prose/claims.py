"""The one cause that a text blames.

A cause is taken only if the text states its mechanism and nothing else in the text stands against
it. So each sentence must be accounted for, and what cannot be is an objection.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain
from typing import Final

from linuxops_env.tasks.triage.prose.account import Account
from linuxops_env.tasks.triage.prose.benefits import benefits
from linuxops_env.tasks.triage.prose.comments import comments
from linuxops_env.tasks.triage.prose.denials import denials, wavering
from linuxops_env.tasks.triage.prose.directions import wrong_ways
from linuxops_env.tasks.triage.prose.mentions import Mention, mentions
from linuxops_env.tasks.triage.prose.origins import without_open_origins
from linuxops_env.tasks.triage.prose.rebuttals import rebuttals
from linuxops_env.tasks.triage.prose.reversals import reversals
from linuxops_env.tasks.triage.prose.rivals import loose_ends, rivals
from linuxops_env.tasks.triage.prose.sentences import UnreadableError
from linuxops_env.tasks.triage.prose.stance import Stance, stances
from linuxops_env.tasks.triage.prose.stories import STORIES, Story
from linuxops_env.telemetry.incident import FALSE_ALARM
from linuxops_env.telemetry.signals import Signals

_MOST_SENTENCES: Final = 150


class Claims:
    def __init__(self, text: str, signals: Signals, stories: Mapping[str, Story] = STORIES) -> None:
        self.signals, self.stories = signals, stories
        self.ids = {name.lower(): name for name in signals.ids()}
        self.stances: Sequence[Stance] = stances(without_open_origins(text), self.ids)
        self._accounts: dict[str, Account] = {}
        if len(self.stances) > _MOST_SENTENCES:
            raise UnreadableError(f"it has more than {_MOST_SENTENCES} sentences")

    @cached_property
    def mentions(self) -> list[Mention]:
        return mentions(self.stances, self.stories)

    @cached_property
    def stated(self) -> list[str]:
        """Every cause whose mechanism is affirmed somewhere."""
        return list(dict.fromkeys(m.cause for m in self.mentions if m.stands and not m.is_guess))

    def account(self, cause: str) -> Account:
        if cause not in self._accounts:
            account = Account(cause, self.stories, self.stances, self.mentions, self.signals)
            self._accounts[cause] = account
        return self._accounts[cause]

    def _objection(self, cause: str, *, is_named: bool = False) -> str | None:
        """Beside a cause that is named by its id, only what plainly opposes it counts."""
        account = self.account(cause)
        doubts = (
            () if is_named else chain(loose_ends(account), comments(account), rebuttals(account))
        )
        opposed = chain(denials(account), rivals(account), reversals(account), benefits(account))
        return next(chain(opposed, wrong_ways(account), doubts), None)

    def check_decided(self) -> None:
        if doubt := next(wavering(self.stances), None):
            raise UnreadableError(doubt)

    def check_agrees(self, cause: str) -> None:
        self.check_decided()
        if objection := self._objection(cause, is_named=True):
            raise UnreadableError(f"the cause is given as {cause}, but {objection}")

    def allows(self, cause: str) -> bool:
        return self._objection(cause, is_named=True) is None

    def unopposed(self) -> Iterator[str]:
        return (cause for cause in self.stated if self._objection(cause) is None)

    def cited(self, cause: str | None) -> frozenset[str]:
        """The ids given in support, and not those given while ruling something out."""
        asides = self.account(cause).asides if cause else set()
        telling = {m.stance for m in self.mentions if m.cause == cause and m.stands}
        return frozenset(
            self.ids[word]
            for stance in self.stances
            if stance in telling or stance not in asides
            for at, word in enumerate(stance.sentence.raw)
            if word in self.ids and _supports(stance, at, is_all_well=cause == FALSE_ALARM)
        )

    def cause(self) -> str:
        self.check_decided()
        found = list(self.unopposed())
        if len(found) == 1:
            return found[0]
        if not self.stated:
            raise UnreadableError("it does not affirm the mechanism of any known cause")
        if len(found) > 1:
            raise UnreadableError(f"it blames more than one cause: {', '.join(found)}")
        objection = self._objection(self.stated[0])
        raise UnreadableError(f"it tells of {' and '.join(self.stated)}, but {objection}")


def _supports(stance: Stance, at: int, *, is_all_well: bool) -> bool:
    """An id in brackets goes with the clause before them."""
    sentence = stance.sentence
    opened = [n for n in range(at) if sentence.words[n] == "(" and ")" not in sentence.words[n:at]]
    places = {at, max(0, opened[-1] - 1)} if opened else {at}
    ruled_out = [*stance.exclusions]
    for dismissal in stance.dismissals:
        if not (is_all_well or dismissal.only_demotes) and dismissal.subject:
            ruled_out.append(range(dismissal.subject.start, dismissal.cue.stop))
    return not any(place in span for span in ruled_out for place in places)
