"""Who and what a host's past is about."""

import random
from collections.abc import Sequence
from datetime import date
from typing import Final, NamedTuple, TypeVar

from linuxops_env.tasks.faults.names import NamePool
from linuxops_env.tasks.faults.plan import DAY, Plan

# They work as root at the console, and have no accounts.
_STAFF: Final = (
    "aoife", "bashir", "celine", "darko", "eun", "florin", "gideon", "halima", "ingrid", "joaquin",
    "kwame", "lucia", "marek", "noor", "oskar", "paloma",
)  # fmt: skip
TEAMS: Final = (
    "accounts", "warehouse", "reception", "procurement", "compliance", "helpdesk", "workshop",
    "dispatch", "personnel", "planning", "estates", "communications",
)  # fmt: skip
_OLD_PLACES: Final = ("/opt/apps", "/data", "/home/deploy", "/usr/local/apps", "/srv/prod")
_FIRST_DAY: Final = date(1970, 1, 1).toordinal()

_Item = TypeVar("_Item")
Words = dict[str, object]


class Subject(NamedTuple):
    """One part of the host. Units have their suffix, and all but the first three may be empty."""

    # One word that is fit for a file's name, such as "orders".
    name: str
    # Such as "the orders API".
    title: str
    # One sentence, as users report it.
    complaint: str
    paths: Sequence[str] = ()
    units: Sequence[str] = ()
    account: str = ""
    url: str = ""
    # A log that only it writes to.
    log: str = ""


class Topic(NamedTuple):
    """A subject, with the traits by which texts are chosen for it and the words that fill them."""

    subject: Subject
    traits: tuple[str, ...]
    words: Words


def pick(rng: random.Random, items: Sequence[_Item]) -> _Item:
    """`rng.choice` in a third of the time, since every reset draws some hundreds."""
    return items[int(rng.random() * len(items))]


def between(rng: random.Random, low: int, high: int) -> int:
    return low + int(rng.random() * (high - low + 1))


def day_before(now: float, days: int) -> date:
    return date.fromordinal(_FIRST_DAY + int(now // DAY) - days)


class Office:
    """It does not refer to the plan, so that what is made later sees the healthy host."""

    def __init__(self, plan: Plan, names: NamePool, subjects: Sequence[Subject]) -> None:
        self.rng = rng = random.Random(plan.rng.getrandbits(64))
        self.host, self.company, self.domain = names.host, names.company, names.domain
        self.staff = rng.sample(_STAFF, 4)
        self.network = f"10.{between(rng, 1, 250)}"
        self.accounts = dict(plan.accounts)
        self.people = [
            name
            for name, account in self.accounts.items()
            if account.shell == "/bin/bash" and account.uid and account.expires is None
        ]
        self.words: Words = {
            "host": self.host,
            "company": self.company,
            "domain": self.domain,
            "documents": plan.documents,
            "staff": " ".join(self.staff),
            "client": f"{self.network}.{between(rng, 1, 9)}.{between(rng, 2, 250)}",
            "person": pick(rng, self.people or self.staff).title(),
            "team": pick(rng, TEAMS).title(),
            "top": between(rng, 5, 40),
            "percent": between(rng, 75, 95),
        }
        self.topics: list[Topic] = []
        for subject in subjects:
            self.topics.append(Topic(subject, self._traits(subject), self._words(plan, subject)))

    def _traits(self, subject: Subject) -> tuple[str, ...]:
        paths = " ".join(subject.paths)
        has_timer = any(unit.endswith(".timer") for unit in subject.units)
        has_cron = "/etc/cron" in paths or "/crontabs/" in paths
        is_job = has_timer or has_cron
        is_service = not is_job and any(unit.endswith(".service") for unit in subject.units)
        is_person = subject.account in self.people and not subject.url and not is_job
        found = {
            "any": True,
            "software": not is_person,
            "service": is_service,
            "url": subject.url,
            "proxy": subject.url and is_service,
            "web": subject.url and not is_service,
            "job": is_job,
            "timer": has_timer,
            "cron": has_cron,
            "person": is_person,
            "ssh": is_person and ("/.ssh" in paths or "/etc/ssh" in paths),
            "sudo": is_person and "sudoers" in paths,
            "log": subject.log,
        }
        return tuple(trait for trait, holds in found.items() if holds)

    def _words(self, plan: Plan, subject: Subject) -> Words:
        rng, name = self.rng, subject.name
        old_path = f"{pick(rng, _OLD_PLACES)}/{name}"
        planned = [(path, plan.entries[path]) for path in subject.paths if path in plan.entries]
        files = [(path, entry) for path, entry in planned if entry.content is not None]
        directories = [path for path, entry in planned if entry.content is entry.target is None]
        path = subject.paths[0] if subject.paths else subject.log or f"/etc/{name}"
        program = next((p for p, entry in files if entry.mode & 0o100), f"{old_path}/run.sh")
        server, _, request = subject.url.partition("://")[2].partition("/")
        taken = [topic.words["file"] for topic in self.topics if topic.subject.name == name]
        while (port := between(rng, 8000, 9999)) in plan.ports:
            pass
        return self.words | {
            "name": name,
            "file": f"{name}-{len(taken) + 1}" if taken else name,
            "title": subject.title,
            "account": subject.account or "root",
            "url": subject.url,
            "server": server,
            "request": f"/{request}",
            "log": subject.log,
            "unit": next((u for u in subject.units if u.endswith(".service")), ""),
            "timer": next((u for u in subject.units if u.endswith(".timer")), ""),
            "path": path,
            "config": next((p for p, entry in files if not entry.mode & 0o100), path),
            "directory": directories[0] if directories else _above(path, name),
            "program": program,
            # As systemd names a process that it could not start.
            "short": program.rpartition("/")[2][-8:],
            "old_path": old_path,
            "port": port,
        }


def _above(path: str, name: str) -> str:
    """Never a directory of the whole system's, such as /etc."""
    parent = path.rpartition("/")[0]
    return parent if parent.count("/") > 1 else f"/var/lib/{name}"
