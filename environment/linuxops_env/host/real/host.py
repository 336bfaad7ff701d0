"""The real back end behind the Host protocol. The work is the supervisor's."""

import os
import time
import weakref
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, NoReturn

from linuxops_env.host.formats.acl import Acl
from linuxops_env.host.protocol import (
    Change,
    Completed,
    Disk,
    FileInfo,
    LazyContent,
    Moment,
    Placement,
    Role,
    Running,
    UnitInfo,
)
from linuxops_env.host.real import cgroups, delegation, image
from linuxops_env.host.real.connection import SupervisorConnection
from linuxops_env.host.real.due_jobs import fire_due_jobs
from linuxops_env.models import EpisodeError


class _Files:
    def __init__(self, supervisor: SupervisorConnection, *, initial: bool) -> None:
        self._supervisor, self._initial = supervisor, initial

    def stat(self, path: str, *, follow: bool = True) -> FileInfo | None:
        fields = self._supervisor.call("stat", path, follow, self._initial)
        return None if fields is None else _info(fields)

    def read(self, path: str) -> bytes | None:
        text: str | None = self._supervisor.call("read", path, self._initial)
        return None if text is None else text.encode("latin-1")

    def names(self, path: str) -> Sequence[str]:
        return list(self._supervisor.call("names", path, self._initial))


class RealHost(_Files):
    """See `Host` for what each method promises."""

    def __init__(
        self, oci_image: str | None = None, *, packages: Collection[str] = (), off: bool = False
    ) -> None:
        self._elapsed_until = 0.0
        root = image.build(oci_image) if oci_image else image.with_packages(packages)
        parents = delegation.find_parents()
        cgroups.sweep(parents)
        with ExitStack() as cleanup, ExitStack() as descriptors:
            groups = cgroups.Cgroups(parents)
            cleanup.callback(groups.remove)
            guest = descriptors.enter_context(cgroups.opened(groups.guest))
            entrances = [
                descriptors.enter_context(cgroups.opened(path, os.O_WRONLY))
                for path in groups.entrances()
            ]
            shared = {
                descriptors.enter_context(cgroups.opened(path)): mode
                for path, mode in groups.shared().items()
            }
            super().__init__(SupervisorConnection(root, [guest, *entrances], shared), initial=False)
            cleanup.callback(self._supervisor.close)
            self._supervisor.call("boot", guest, entrances, oci_image is None, off)
            self._finalise = weakref.finalize(self, _clean_up, cleanup.pop_all(), os.getpid())

    @classmethod
    def open(
        cls, role: Role | None = None, oci_image: str | None = None, packages: Collection[str] = ()
    ) -> "RealHost":
        host = cls(oci_image, packages=packages)
        try:
            if role is not None:
                role(host)
        except BaseException:
            host.close()
            raise
        return host

    def fork(self) -> NoReturn:
        raise EpisodeError("an episode on the real back end cannot be forked; replay its actions")

    def close(self) -> None:
        self._finalise()

    # Acting

    def bash(self, script: str) -> Completed:
        return _completed(self._supervisor.call("bash", script))

    def run(self, argv: Sequence[str]) -> Completed:
        return _completed(self._supervisor.call("run", list(argv), None, {}))

    def script(self, script: str, *, cwd: str = "/", env: Mapping[str, str] = {}) -> Completed:
        return _completed(self._supervisor.call("run", ["bash", "-c", script], cwd, dict(env)))

    def verify(self, script: str, *, cwd: str, initial_of: str | None = None) -> Completed:
        return _completed(self._supervisor.call("verify", script, cwd, initial_of))

    def start_in(self, directory: str) -> None:
        self._supervisor.call("start_in", directory)

    def elapse(self, seconds: float) -> None:
        start = max(self._elapsed_until, time.time())
        self._elapsed_until = start + seconds
        fire_due_jobs(self, start, seconds, self._run_with_grace)

    def _run_with_grace(self, argv: Sequence[str], grace: float) -> Completed:
        return _completed(self._supervisor.call("run", list(argv), None, {}, grace))

    @contextmanager
    def rehearsal(self) -> Iterator[None]:
        self._supervisor.call("begin_rehearsal")
        try:
            yield
        finally:
            self._supervisor.call("end_rehearsal")

    def reboot(self) -> None:
        self._supervisor.call("reboot")

    # Inspecting

    def at_checkpoint(self) -> Disk:
        return _Files(self._supervisor, initial=True)

    def read_initial(self, path: str) -> bytes | None:
        return self.at_checkpoint().read(path)

    @contextmanager
    def watching(self, paths: Sequence[str], contents: Sequence[str]) -> Iterator[list[Moment]]:
        moments: list[Moment] = []
        self._supervisor.call("start_watch", list(paths), list(contents))
        try:
            yield moments
        finally:
            moments += (
                Moment(
                    {path: _info(fields) for path, fields in files.items()},
                    {path: text.encode("latin-1") for path, text in texts.items()},
                )
                for files, texts in self._supervisor.call("end_watch")
            )

    def now(self) -> float:
        return time.time()

    def processes(self) -> Sequence[Running]:
        return [Running(*_tuples(fields)) for fields in self._supervisor.call("processes")]

    def mounts(self) -> Sequence[str]:
        return list(self._supervisor.call("mounts"))

    def journal_start(self) -> float | None:
        start: float | None = self._supervisor.call("journal_start")
        return start

    def unsupported(self) -> Sequence[str]:
        return ()

    def unit(self, name: str) -> UnitInfo:
        return UnitInfo(*self._supervisor.call("unit", name))

    def world_writable(self) -> Mapping[str, FileInfo]:
        return {path: _info(info) for path, info in self._supervisor.call("world_writable")}

    def checkpoint(self) -> None:
        self._supervisor.call("checkpoint")

    def changes(self) -> Sequence[Change]:
        changed = self._supervisor.call("changes")
        return [
            Change(path, before and _info(before), after and _info(after))
            for path, before, after in changed
        ]

    # Setting up

    def write(
        self, path: str, content: str | bytes, *, mode: int = 0o644, owner: str = "root:root"
    ) -> None:
        data = content.encode(errors="surrogateescape") if isinstance(content, str) else content
        self._supervisor.call("write", path, data.decode("latin-1"))
        self.set_access(path, mode=mode, owner=owner)

    def mkdir(self, path: str, *, mode: int = 0o755, owner: str = "root:root") -> None:
        self._supervisor.call("mkdir", path)
        self.set_access(path, mode=mode, owner=owner)

    def set_access(self, path: str, *, mode: int | None = None, owner: str | None = None) -> None:
        self._supervisor.call("set_access", path, mode, owner)

    def place(self, placements: Sequence[Placement]) -> None:
        now, sent = self.now(), []
        for path, content, *rest in placements:
            made = content.made(now) if isinstance(content, LazyContent) else content
            sent.append((path, None if made is None else made.decode("latin-1"), *rest))
        self._supervisor.call("place", sent)

    def rename_host(self, name: str) -> None:
        self._supervisor.call("rename_host", name)


def _clean_up(cleanup: ExitStack, owner: int) -> None:
    """A forked worker must not end its parent's guests as it exits."""
    if os.getpid() == owner:
        cleanup.close()


def _completed(fields: list[Any]) -> Completed:
    status, stdout, stderr, truncated = fields
    return Completed(status, stdout, stderr, truncated)


def _tuples(value: Any) -> Any:
    """JSON has made lists of them."""
    return tuple(map(_tuples, value)) if isinstance(value, list) else value


def _info(fields: list[Any]) -> FileInfo:
    info = FileInfo(*_tuples(fields))
    acl, default_acl = (each and Acl(*each) for each in (info.acl, info.default_acl))
    return info._replace(acl=acl, default_acl=default_acl)
