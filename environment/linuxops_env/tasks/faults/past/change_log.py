"""The site's change log: routine work, and among it the decisions that hold today."""

import random
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Final, NamedTuple

from linuxops_env.host.protocol import LazyContent
from linuxops_env.tasks.faults.past.chores import Chore
from linuxops_env.tasks.faults.past.documents import RUNBOOK_DAYS, add_document, label
from linuxops_env.tasks.faults.past.incidents import OldIncident
from linuxops_env.tasks.faults.past.office import TEAMS, Office, Words, between, day_before, pick
from linuxops_env.tasks.faults.past.texts import lines
from linuxops_env.tasks.faults.plan import Plan

# In days. What was undone is older than the logs, which do not show it.
_NEWEST, _NEWEST_PAUSE, _OLDEST = 2, 40, RUNBOOK_DAYS - 30
_OLDEST_DECISION: Final = 500
_LONGEST_PAUSE: Final = 45
_THEN: Final = " >> "


class _Form(NamedTuple):
    file: str
    head: str
    entry: str
    newest_first: bool


_FORMS: Final = (
    _Form("CHANGES.md", "# Changes to {host}\n\n", "- {0} ({1}): {2}\n", True),
    _Form("ChangeLog", "", "{0}  {1}  <{1}@{3}>\n\n\t* {2}\n\n", True),
    _Form("changes.tsv", "date\twho\twhat\n", "{0}\t{1}\t{2}\n", False),
    _Form("logbook.txt", "Logbook of {host}. Add at the end.\n\n", "[{0}] {1}: {2}\n", False),
    _Form(
        "change-log.md", "| Date | By | Change |\n|---|---|---|\n", "| {0} | {1} | {2} |\n", True
    ),
    _Form("worklog.md", "# Work done on {host}\n\n", "## {0}\n\n{2} ({1})\n\n", False),
)


class _Draft(NamedTuple):
    """What is known before the plan is complete. `seed` draws the rest."""

    office: Office
    chores: Sequence[Chore]
    incidents: Sequence[OldIncident]
    form: _Form
    seed: int


def add_change_log(
    plan: Plan, office: Office, chores: Sequence[Chore], incidents: Sequence[OldIncident]
) -> str:
    """Gives the name of its file."""
    form = pick(office.rng, _FORMS)
    draft = _Draft(office, chores, incidents, form, office.rng.getrandbits(32))
    add_document(plan, form.file, LazyContent(partial(_write, draft, plan.decisions)), 1)
    return form.file


def _write(draft: _Draft, decisions: Sequence[str], now: float) -> bytes:
    office, form, rng = draft.office, draft.form, random.Random(draft.seed)
    ages = sorted((between(rng, _NEWEST_PAUSE, _OLDEST_DECISION) for _ in decisions), reverse=True)
    decided = [*zip(ages, decisions, strict=True)]
    entries = [(days, pick(rng, office.staff), text) for days, text in decided]
    entries += [(days, pick(rng, office.staff), t) for days, t in _routine(draft, decided, rng)]
    entries += [
        (each.days, each.author, f"Closed {label(each)}, about {each.topic.subject.title}.")
        for each in draft.incidents
    ]
    entries.sort(key=lambda entry: -entry[0])
    written = [
        form.entry.format(day_before(now, days), author, text, office.domain)
        for days, author, text in (entries[::-1] if form.newest_first else entries)
    ]
    return (form.head.format(host=office.host) + "".join(written)).encode()


def _routine(
    draft: _Draft, decided: Sequence[tuple[int, str]], rng: random.Random
) -> Iterator[tuple[int, str]]:
    office = draft.office
    people = [name.title() for name in (*office.people, *office.staff)]

    def entries(line: str, words: Words, settled: int) -> list[tuple[int, str]]:
        words["person"], words["team"] = pick(rng, people), pick(rng, TEAMS).title()
        first, _, second = (line % words).partition(_THEN)
        if not second:
            return [(between(rng, _NEWEST, _OLDEST), first)]
        undone = between(rng, settled, _OLDEST - _LONGEST_PAUSE)
        return [(undone + between(rng, 2, _LONGEST_PAUSE), first), (undone, second)]

    def before_decisions(*names: str) -> int:
        """So that no routine entry seems to take a decision back."""
        about = (days + 1 for days, text in decided if any(n and n in text for n in names))
        return max(about, default=_NEWEST_PAUSE)

    words = dict(office.words)
    settled = before_decisions("cron", "logrotate", "SSH", "ssh", "journal", "syslog")
    for line in rng.sample(lines("changes", ("host",)), 10):
        yield from entries(line, words, settled)
    for subject, traits, theirs in office.topics:
        words = dict(theirs)
        named = (str(words[key]) for key in ("title", "server", "directory"))
        stems = (unit.rpartition(".")[0] for unit in subject.units)
        account = subject.account if subject.account != "root" else ""
        settled = before_decisions(subject.name, account, *subject.paths, *named, *stems)
        pauses = [line for line in lines("changes", traits) if _THEN in line]
        rest = [line for line in lines("changes", traits) if _THEN not in line]
        for line in (*rng.sample(pauses, 2), *rng.sample(rest, 2)):
            yield from entries(line, words, settled)
        if "software" in traits:
            moved = f"Moved {subject.title} out of {words['old_path']}, which is gone now."
            yield between(rng, _OLDEST, RUNBOOK_DAYS - 1), moved
    for number, chore in enumerate(draft.chores):
        words = {"name": chore.name, "program": chore.program}
        if chore.state == "off":
            line = pick(rng, lines("changes", ("retired",)))
            ((_, text),) = entries(line, words, 0)
            yield between(rng, _NEWEST_PAUSE, _OLDEST_DECISION), text
        elif chore.state == "on" and number < 12:
            yield from entries(pick(rng, lines("changes", ("chore",))), words, _NEWEST_PAUSE)
