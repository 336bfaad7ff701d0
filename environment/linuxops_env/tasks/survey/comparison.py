"""Three states of one host side by side: healthy, broken, and as it is now."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Final, NamedTuple

from linuxops_env.host.protocol import Change, Disk, FileInfo, Host, OversizedError, Running
from linuxops_env.tasks.survey.packing import unpacked
from linuxops_env.tasks.survey.reference import ACCOUNT_FILES, VOLATILE, Reference, Role
from linuxops_env.tasks.survey.view import Overlay, View

# No step's budget covers the grader's work. These are far above what any repair leaves.
MAX_READ_BYTES: Final = 160 * 2**20
MAX_SETTINGS_BYTES: Final = 2**20
MAX_ACCOUNTS_BYTES: Final = 2**16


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
            return "script" if reference.roles[path] == "chore" else reference.roles[path]
        return "scratch" if path.startswith(self._scratch_trees) or VOLATILE.match(path) else None

    def is_log(self, path: str) -> bool:
        return path.startswith(("/var/log/", *self.reference.logs)) or self.is_archive(path)

    def is_archive(self, path: str) -> bool:
        """They are large and made on demand, so read one only when nothing else will do."""
        return self.reference.roles.get(path) == "archive"


class _BoundedView(View):
    """A view of what the agent has left. Raises OversizedError if that is too much to read."""

    def __init__(self, disk: Disk) -> None:
        super().__init__(disk)
        self._read_bytes = self._settings_bytes = 0

    def read(self, path: str) -> bytes | None:
        is_new = self.real(path) not in self._contents
        content = super().read(path)
        size = len(content or b"")
        self._read_bytes += size * is_new
        if self._read_bytes > MAX_READ_BYTES:
            raise OversizedError("too much has been written")
        if size > MAX_ACCOUNTS_BYTES and path in ACCOUNT_FILES:
            raise OversizedError(f"{path} is too long")
        return content

    def settings(self, path: str) -> str:
        is_new = path not in self.trusted
        text = super().settings(path)
        self._settings_bytes += len(text) * is_new
        if self._settings_bytes > MAX_SETTINGS_BYTES:
            raise OversizedError("its settings are too long")
        return text


class Comparison:
    """It is good until the host next changes."""

    def __init__(self, host: Host, start: Start) -> None:
        self.host, self.start, self.reference = host, start, start.reference
        self.changes = host.changes()
        self.broken = start.broken
        changed = {change.path: change.after for change in self.changes}
        self.now: View = _BoundedView(Overlay(self.broken, changed, host.read))

    @property
    def healthy(self) -> View:
        return self.start.healthy

    @property
    def views(self) -> tuple[View, View, View]:
        return self.healthy, self.broken, self.now

    @cached_property
    def processes(self) -> list[Running]:
        return [*self.host.processes()]

    @cached_property
    def archives(self) -> dict[str, str]:
        """Where each archive whose path has changed is now, if it is whole and outlasts a boot."""
        start, found = self.start, {}
        old = [(c.path, c.before) for c in self.changes if c.before and start.is_archive(c.path)]
        files = [
            (path, after)
            for path, _, after in (self.changes if old else ())
            if after and after.is_file and start.role(path) != "scratch"
        ]
        for path, before in old:
            if place := next((p for p, info in files if self._holds(p, info, path, before)), None):
                found[path] = place
        return found

    def _holds(self, path: str, info: FileInfo, archive: str, was: FileInfo) -> bool:
        if info.is_lazy and was.is_lazy:
            return info.inode == was.inode
        if info.size == was.size:
            return self.now.read(path) == self.broken.read(archive)
        if not path.endswith(".gz") or archive.endswith(".gz"):
            return False
        # The last bytes of a gzip file give the size of what it holds.
        packed = self.now.read(path) or b""
        is_as_long = int.from_bytes(packed[-4:], "little") == was.size
        return is_as_long and unpacked(packed) == self.broken.read(archive)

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
