"""The departments that share a host, for whom its nightly jobs work."""

from typing import NamedTuple

from linuxops_env.tasks.faults.names import NamePool
from linuxops_env.tasks.faults.plan import Plan


class Department(NamedTuple):
    """`exports` holds a link to `archive`, where its older files are."""

    name: str
    people: list[str]
    exports: str
    archive: str


def add_departments(plan: Plan, names: NamePool) -> list[Department]:
    rng, departments = plan.rng, []
    exports = rng.choice(("/srv/exports", "/srv/outbox", "/srv/extracts"))
    archives = rng.choice(("/var/archive", "/var/local/archive", "/srv/archive"))
    for _ in range(3):
        name = plan.group(names.take("department"))
        people = [plan.person(names.take("person"), name) for _ in range(rng.randint(1, 2))]
        new = Department(name, people, f"{exports}/{name}", f"{archives}/{name}")
        for directory, year in (new.exports, 2025), (new.archive, 2024):
            plan.directory(directory, 0o2775, f"root:{name}", "data")
            for month in rng.sample(range(1, 6), 2):
                path, rows = f"{directory}/{year}-{month:02}.csv", f"id\n{names.token()}\n"
                plan.file(path, rows, 0o640, f"{people[0]}:{name}", "data")
        plan.link(f"{new.exports}/older", new.archive)
        departments.append(new)
    return departments
