"""A host on paper. A fault changes the plan, so the broken file is no newer than the others."""

import random
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from textwrap import dedent
from typing import Any, Final, NamedTuple

from linuxops_env.host.protocol import Host, LazyContent, Placement
from linuxops_env.tasks.survey.guards import Survey
from linuxops_env.tasks.survey.reference import Role

DAY: Final = 86400
UNIT_DIRECTORY: Final = "/etc/systemd/system"
VENDOR_UNIT_DIRECTORY: Final = "/usr/lib/systemd/system"
# Days since 1970, long past on both back ends.
LAST_PASSWORD_CHANGE: Final = 19900
_DOCUMENTS: Final = "/srv/docs /srv/ops/docs /opt/runbooks /usr/local/share/ops /var/local/notes"


@dataclass(frozen=True)
class PlannedPath:
    """A directory has neither `content` nor `target`. `days` is its age, if that matters.

    A function gives that age from the host's time.
    """

    content: str | bytes | LazyContent | None
    target: str | None
    mode: int
    owner: str
    role: Role
    days: float | Callable[[float], float] | None = None


@dataclass(frozen=True)
class PlannedAccount:
    """`expires` is a day since 1970."""

    uid: int
    full_name: str
    home: str
    shell: str
    groups: tuple[str, ...] = ()
    expires: int | None = None


class Duty(NamedTuple):
    """More that the check of that name asks of the host, as the repair has left it.

    One that `lasts` is asked again before the reboot and after it, in case of a delayed change.
    One that `waits` is asked whenever the reported parts have just been tried with new work.
    """

    check: str
    problem: Callable[[Survey], str | None]
    lasts: bool = False
    waits: bool = False


class Plan:
    def __init__(self, rng: random.Random) -> None:
        self.rng = rng
        self.entries: dict[str, PlannedPath] = {}
        self.accounts: dict[str, PlannedAccount] = {}
        self.groups: dict[str, int] = {}
        # Lines for files that the host already has, such as /etc/hosts.
        self.additions: dict[str, list[str]] = {}
        # Shell commands for what no file can say, run once the host is up.
        self.commands: list[str] = []
        # The paths that those commands change.
        self.changed_later: set[str] = set()
        self.duties: list[Duty] = []
        # Services that those commands start, and that a repair may end, with their files.
        self.expendable: dict[str, str] = {}
        self._moved: dict[str, str] = {}
        self.ports: set[int] = set()
        # By their class, for the faults that spoil them.
        self.nightly_jobs: dict[type, object] = {}
        # Sentences for the site's change log, and lines for root's history; oldest first.
        # Append to them at any time before the plan is laid down.
        self.decisions: list[str] = []
        self.typed: list[str] = []

    @cached_property
    def documents(self) -> str:
        """The directory of the site's runbooks and change log."""
        return self.rng.choice(_DOCUMENTS.split())

    def file(
        self, path: str, text: str | bytes, mode: int = 0o644, owner: str = "root:root",
        role: Role = "config", days: float | None = None,
    ) -> str:  # fmt: skip
        """Text is dedented. Gives the path."""
        content = dedent(text).lstrip("\n") if isinstance(text, str) else text
        self.entries[path] = PlannedPath(content, None, mode, owner, role, days)
        return path

    def directory(
        self, path: str, mode: int = 0o755, owner: str = "root:root", role: Role = "config"
    ) -> str:
        self.entries[path] = PlannedPath(None, None, mode, owner, role)
        return path

    def link(self, path: str, target: str) -> str:
        self.entries[path] = PlannedPath(None, target, 0o777, "root:root", "config")
        return path

    def text(self, path: str) -> str:
        content = self.entries[path].content
        if not isinstance(content, str):
            raise TypeError(f"{path} is not a text file in the plan")
        return content

    def change(self, path: str, **fields: Any) -> None:
        self.entries[path] = replace(self.entries[path], **fields)

    def edit(self, path: str, old: str, new: str) -> None:
        if old not in self.text(path):
            raise ValueError(f"{path} does not hold {old!r}")
        self.change(path, content=self.text(path).replace(old, new, 1))

    def move(self, path: str, target: str) -> str:
        self.entries[target], self._moved[path] = self.entries.pop(path), target
        return target

    def where(self, path: str) -> str:
        """A fault may have moved it."""
        return self._moved.get(path, path)

    def run(self, script: str, *changed: str) -> None:
        """Once the host is up. `changed` are the paths of the plan that the script changes."""
        self.commands.append(script)
        self.changed_later.update(changed)

    def add_line(self, path: str, line: str) -> None:
        self.additions.setdefault(path, []).append(line)

    def edit_line(self, path: str, old: str, new: str) -> None:
        self.additions[path] = [line.replace(old, new) for line in self.additions[path]]

    def unit(self, name: str, text: str, *, enabled: bool = True, vendor: bool = False) -> str:
        path = self.file(f"{VENDOR_UNIT_DIRECTORY if vendor else UNIT_DIRECTORY}/{name}", text)
        if enabled:
            self.link(self.wants_link(name), path)
        return path

    @staticmethod
    def wants_link(name: str) -> str:
        target = "timers" if name.endswith(".timer") else "multi-user"
        return f"{UNIT_DIRECTORY}/{target}.target.wants/{name}"

    def port(self) -> int:
        while (port := self.rng.randint(3000, 9900)) in self.ports:
            pass
        self.ports.add(port)
        return port

    def _free_id(self, first: int) -> int:
        taken = {*self.groups.values()}
        return next(n for n in range(first + self.rng.randrange(60), first + 200) if n not in taken)

    def group(self, name: str) -> str:
        if name not in self.groups:
            self.groups[name] = self._free_id(2000)
        return name

    def service_account(self, name: str, home: str = "/nonexistent") -> str:
        uid = self.groups[name] = self._free_id(700)
        self.accounts[name] = PlannedAccount(uid, "", home, "/usr/sbin/nologin")
        return name

    def person(self, name: str, *groups: str) -> str:
        uid = self.groups[name] = self._free_id(1000)
        home = self.directory(f"/home/{name}", 0o750, f"{name}:{name}")
        self.accounts[name] = PlannedAccount(uid, name.title(), home, "/bin/bash", groups)
        self.file(f"{home}/.profile", "export EDITOR=nano\n", owner=f"{name}:{name}")
        self.file(f"{home}/.bashrc", "alias ll='ls -l'\n", owner=f"{name}:{name}")
        return name

    def copy(self) -> "Plan":
        """Of what it has so far."""
        copied = Plan(self.rng)
        copied.entries, copied.accounts = dict(self.entries), dict(self.accounts)
        copied.groups = dict(self.groups)
        copied.additions = {path: [*lines] for path, lines in self.additions.items()}
        return copied

    def change_account(self, name: str, **fields: Any) -> None:
        self.accounts[name] = replace(self.accounts[name], **fields)

    def lay_down(self, host: Host, ages: random.Random) -> None:
        """On a host that is off. Every file gets an age, and a few innocent ones are recent."""

        now = host.now()

        def age(days: float | Callable[[float], float] | None = None) -> float:
            if days is not None:
                return DAY * (days(now) if callable(days) else days)
            return DAY * (ages.uniform(0.1, 3) if ages.random() < 0.2 else ages.uniform(3, 90))

        extended = []
        for path, lines in (self.account_lines() | self.additions).items():
            info, old = host.stat(path), host.read(path) or b""
            mode, owner = (
                (info.mode, f"{info.owner}:{info.group}") if info else (0o644, "root:root")
            )
            content = old + "".join(f"{line}\n" for line in lines).encode()
            extended.append(Placement(path, content, None, mode, owner, age()))
        host.place(extended)
        host.place(
            [
                Placement(
                    path,
                    entry.content.encode() if isinstance(entry.content, str) else entry.content,
                    entry.target,
                    entry.mode,
                    entry.owner,
                    age(entry.days),
                )
                for path, entry in sorted(self.entries.items())
            ]
        )

    def account_lines(self) -> dict[str, list[str]]:
        accounts = sorted(self.accounts.items(), key=lambda item: item[1].uid)
        members = {
            group: ",".join(name for name, account in accounts if group in account.groups)
            for group in sorted(self.groups, key=self.groups.__getitem__)
        }
        return {
            "/etc/passwd": [
                f"{name}:x:{a.uid}:{self.groups.get(name, 0)}:{a.full_name}:{a.home}:{a.shell}"
                for name, a in accounts
            ],
            "/etc/shadow": [
                f"{name}:*:{LAST_PASSWORD_CHANGE}:0:99999:7::{a.expires or ''}:"
                for name, a in accounts
            ],
            "/etc/group": [f"{g}:x:{self.groups[g]}:{names}" for g, names in members.items()],
            "/etc/gshadow": [f"{group}:!::{names}" for group, names in members.items()],
        }
