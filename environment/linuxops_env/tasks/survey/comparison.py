"""Three states of one host side by side: healthy, broken, and as it is now."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cached_property
from typing import NamedTuple

from linuxops_env.host.protocol import Change, Host, Running
from linuxops_env.tasks.survey.reference import VOLATILE, Reference, Role
from linuxops_env.tasks.survey.view import Overlay, View


class Finding(NamedTuple):
    """`about` is the path or name at fault."""

    about: str
    reason: str


class Start:
    """The host at reset. Make it after the checkpoint; forks share it."""

    def __init__(self, host: Host, reference: Reference) -> None:
        self.reference, self.broken = reference, View(host.at_checkpoint())
        self.time, self.journal_start = host.now(), host.journal_start()
        self.processes, self.mounts = host.processes(), host.mounts()

    @cached_property
    def healthy(self) -> View:
        return self.reference.healthy(self.broken)

    @cached_property
    def _scratch_trees(self) -> tuple[str, ...]:
        return tuple(f"{path}/" for path, role in self.reference.roles.items() if role == "scratch")

    def role(self, path: str) -> Role | None:
        """None for a file of the system's."""
        reference = self.reference
        if any(fnmatchcase(path, pattern) for pattern in reference.outputs):
            return "rewritten"
        if path in reference.roles:
            return reference.roles[path]
        return "scratch" if path.startswith(self._scratch_trees) or VOLATILE.match(path) else None

    def is_log(self, path: str) -> bool:
        return path.startswith(("/var/log/", *self.reference.logs))


class Comparison:
    """It is good until the host next changes."""

    def __init__(self, host: Host, start: Start) -> None:
        self.host, self.start, self.reference = host, start, start.reference
        self.changes = host.changes()
        self.broken = start.broken
        self.now = View(Overlay(self.broken, {c.path: c.after for c in self.changes}, host.read))

    @property
    def healthy(self) -> View:
        return self.start.healthy

    @property
    def views(self) -> tuple[View, View, View]:
        return self.healthy, self.broken, self.now

    @cached_property
    def processes(self) -> list[Running]:
        return [*self.host.processes()]

    def touches(self, *prefixes: str) -> bool:
        return any(change.path.startswith(prefixes) for change in self.changes)

    def is_novel(self, path: str) -> bool:
        """Whether a path holds, or leads to, something else than it does on the healthy host."""
        was, now = self.healthy.info(path), self.now.info(path)
        if was is None or now is None:
            return not (was is now or (was is None and now is not None and now.is_directory))
        if was.type != now.type or self.healthy.real(path) != self.now.real(path):
            return True
        return now.is_file and self.healthy.read(path) != self.now.read(path)

    def lasting_changes(self) -> Iterator[Change]:
        """Without logs, scratch files and what jobs write."""
        start = self.start
        lasting = (c for c in self.changes if start.role(c.path) not in ("scratch", "rewritten"))
        return (change for change in lasting if not start.is_log(change.path))
