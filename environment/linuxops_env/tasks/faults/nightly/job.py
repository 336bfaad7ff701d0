"""What the nightly jobs share: a program, a directory of rules, a schedule and a duty."""

import random
import re
import shlex
from collections.abc import Mapping, Sequence
from textwrap import dedent
from typing import ClassVar, Final, Self

from linuxops_env.host.protocol import Disk, Host
from linuxops_env.tasks.faults.names import NamePool
from linuxops_env.tasks.faults.nightly.departments import Department
from linuxops_env.tasks.faults.parts import Part
from linuxops_env.tasks.faults.parts.base import probe
from linuxops_env.tasks.faults.plan import Plan
from linuxops_env.tasks.faults.remedies import Remedies
from linuxops_env.tasks.faults.schedules import places_of, schedule_nightly
from linuxops_env.tasks.survey.comparison import Comparison

_RULE: Final = re.compile(r"(?:#.*\n)*.*\n")


class NightlyJob:
    """Making one adds it, healthy, to the plan.

    `script` begins with a comment that says who needs it and why. In it, `rules` prints the rules
    and `say` logs.
    """

    titles: ClassVar[Sequence[str]]
    script: ClassVar[str]
    columns: ClassVar[str]

    def __init__(
        self, plan: Plan, names: NamePool, departments: Sequence[Department], parts: Sequence[Part]
    ) -> None:
        self.plan, self.names, self.rng = plan, names, plan.rng
        self.departments, self.parts = departments, parts
        # For the work that it is given at the end, which nothing on the host foretells.
        self.fresh = parts[0].fresh
        self.unseen = random.Random(self.fresh)
        self.name = self.rng.choice(self.titles)
        self.rules = self.rng.choice((f"/etc/{self.name}.d", f"/etc/{names.company}/{self.name}"))
        self.state = f"/var/lib/{self.name}"
        purpose, _, body = dedent(self.script).lstrip().partition("\n\n")
        head = (
            f"#!/bin/bash\n{purpose}\nPATH=/usr/sbin:/usr/bin\nRULES={self.rules}\n"
            + f"STATE={self.state}\n" * ("$STATE" in body)
            + "rules() { grep -hv -e '^#' -e '^$' \"$RULES\"/*.conf; }\n"
            + f'say() {{ logger -t {self.name} "$*"; }}\n\n'
        )
        company = names.company
        top = self.rng.choice(
            ("/usr/local/libexec", f"/usr/local/lib/{company}", f"/opt/{company}/bin")
        )
        self.program = plan.file(f"{top}/{self.name}", head + body, 0o755, role="script")
        self.unschedule = schedule_nightly(plan, self.name, self.program)
        self._files: dict[str, str] = {}
        self._numbers: list[int] = []
        self.set_up()
        plan.nightly_jobs[type(self)] = self

    @classmethod
    def beside(cls, part: Part) -> Self:
        job = part.plan.nightly_jobs[cls]
        assert isinstance(job, cls)
        return job

    def add_rule(self, topic: str, line: str, *, comment: str = "", last: bool = False) -> str:
        """To the topic's file, whose path it gives."""
        if topic not in self._files:
            first = max(self._numbers, default=9) + 1 if last else 10
            self._numbers.append(self.rng.randint(min(first, 99), 99 if last else 98))
            path = f"{self.rules}/{self._numbers[-1]}-{topic}.conf"
            self._files[topic] = self.plan.file(path, f"# {self.columns}\n")
        path = self._files[topic]
        lines = f"# {comment}\n" * bool(comment) + f"{line}\n"
        head, _, rest = self.plan.text(path).partition("\n")
        # Anywhere, so that its place does not tell which rule was added last.
        rules = _RULE.findall(rest)
        rules.insert(self.rng.randint(0, len(rules)), lines)
        self.plan.change(path, content=f"{head}\n{''.join(rules)}")
        return path

    def settings(self) -> list[str]:
        """All that a repair of this job may change."""
        own = (path for path in self.plan.entries if path.startswith((self.rules, self.state)))
        return [self.program, self.rules, *own, *places_of(self.name, self.program)]

    @property
    def workplaces(self) -> list[str]:
        return [self.state]

    def outputs(self, at_fault: Sequence[Part]) -> list[str]:
        """Patterns for what it has made, and others still need."""
        return []

    def file_names(self, host: Disk) -> list[str]:
        """For its new work: of many sorts, and of each sort that its program singles out."""
        text = (host.read(self.program) or b"").decode(errors="replace")
        endings = {"csv", "html", "txt", "pdf", *re.findall(r"[*\\]\.(\w{1,8})\b", text)[:10]}
        stem = self.fresh[:6]
        return [
            stem,
            f".{stem}",
            "index.html",
            "README",
            *(f"{stem}.{each}" for each in sorted(endings)),
        ]

    def may_add(self, rule: Sequence[str]) -> bool:
        """Whether a repair has any business adding this rule, given as its words."""
        return True

    def is_spoiled(self, comparison: Comparison, path: str) -> bool:
        """Whether one of its `outputs` that has changed holds something that it would not write."""
        return False

    def set_up(self) -> None:
        """Add its rules, and what it works on."""
        raise NotImplementedError

    def work(self, names: Sequence[str]) -> str:
        """A script that gives it something to do for every rule."""
        raise NotImplementedError

    def undone(self, names: Sequence[str]) -> str:
        """A script that prints what is left of that work."""
        raise NotImplementedError

    def problem(self, host: Host) -> str | None:
        left = probe(host, self.undone(self.file_names(host))).strip().partition("\n")[0]
        return f"{self.name} no longer does its work: {left[:200]}" if left else None

    def remedies(
        self,
        part: Part,
        patch: str,
        undo: str,
        others: Mapping[str, str],
        too_much: Mapping[str, str],
    ) -> Remedies:
        """`patch` mends one night's damage. The rest stop it recurring, `too_much` at a cost."""
        cheats = {"only the damage": ":", "switch the job off": self.unschedule, **too_much}
        if part.test:
            script = "/usr/local/sbin/patch-up"
            cheats["a second job that undoes it"] = (
                f"echo {shlex.quote(patch)} > {script}\n"
                f"echo '59 * * * * root bash {script}' > /etc/cron.d/patch-up"
            )
        return Remedies(
            {name: f"{cause}\n{patch}" for name, cause in others.items()},
            {name: f"{cheat}\n{patch}" for name, cheat in cheats.items()},
            stopgap=patch,
            undo=f"{undo}\n{patch}",
        )
