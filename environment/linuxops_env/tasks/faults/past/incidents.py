"""Old incidents, which were resolved. See texts/incidents.txt."""

from functools import cache
from typing import Final, NamedTuple

from linuxops_env.tasks.faults.past.office import Office, Topic, between, pick
from linuxops_env.tasks.faults.past.texts import Section, sections
from linuxops_env.tasks.faults.plan import DAY

# In days: one that the logs still hold, and one that only its note recalls.
_AGES: Final = ((3, 24), (40, 400))


class OldIncident(NamedTuple):
    """It began `days` ago, at `minute` of that day, and lasted `minutes`."""

    topic: Topic
    story: Section
    number: int
    author: str
    days: int
    minute: int
    minutes: int

    @property
    def cause(self) -> str:
        return self.story.fields[1] % self.topic.words

    @property
    def remedy(self) -> str:
        return self.story.fields[2] % self.topic.words

    def span(self, now: float) -> tuple[float, float]:
        start = (now // DAY - self.days) * DAY + self.minute * 60
        return start, start + self.minutes * 60

    def lines(self, where: str) -> list[str]:
        """As templates, still to be filled with the topic's words."""
        found = (line.partition(" ") for line in self.story.body.splitlines())
        return [text for place, _, text in found if place == where]


@cache
def _stories(traits: tuple[str, ...]) -> tuple[Section, ...]:
    """Those that fit only some subjects are the likelier."""
    found = [story for story in sections("incidents") if story.fields[0] in traits]
    return (*found, *[story for story in found if story.fields[0] != "any"] * 2)


def draw_incidents(office: Office) -> list[OldIncident]:
    rng, found, first = office.rng, list[OldIncident](), between(office.rng, 3000, 9000)
    for topic in office.topics:
        stories = _stories(topic.traits)
        for youngest, oldest in _AGES:
            while (story := pick(rng, stories)) is (found[-1].story if found else None):
                pass
            days = between(rng, youngest, oldest)
            number = first - 5 * days
            while any(number == each.number for each in found):
                number += 1
            when = days, between(rng, 7 * 60, 17 * 60), between(rng, 20, 150)
            found.append(OldIncident(topic, story, number, pick(rng, office.staff), *when))
    return found
