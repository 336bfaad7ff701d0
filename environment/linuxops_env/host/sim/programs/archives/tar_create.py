"""From files to the members of a tar archive."""

import stat
from collections.abc import Callable
from typing import Final

from linuxops_env.host.sim.kernel.budget import MAX_BUFFER_BYTES
from linuxops_env.host.sim.kernel.inodes import Inode
from linuxops_env.host.sim.libc.dates import parse_date
from linuxops_env.host.sim.programs.archives.tar_format import (
    FILE_TYPES,
    HARD_LINK,
    HEADER_WORK,
    Member,
    pack,
)
from linuxops_env.host.sim.programs.archives.tar_job import Name, TarJob, printable
from linuxops_env.host.sim.programs.files.modes import apply_mode

_KINDS: Final = {file_type: kind for kind, file_type in FILE_TYPES.items()}


class Collector:
    """`archive` is the file being written, and `held` the times of the members that -u keeps."""

    def __init__(self, job: TarJob, archive: Inode | None, held: dict[str, int]) -> None:
        self.job, self.files, self.given = job, job.process.files, job.given
        self._archive, self._held = archive, held
        self._members: list[Member] = []
        self._first_names: dict[int, str] = {}
        self._size = 0
        self._accounts = job.process.machine.accounts
        self._mtime, self._newer = self._time("mtime"), self._time("N")
        self._newer_mtime = self._time("newer-mtime")
        self.paths: list[str] = []
        self.unseen: int | None = None

    def collect(self) -> bytes:
        job, given = self.job, self.given
        format = "posix" if "posix" in given else given.get("H") or "gnu"
        if format not in ("gnu", "posix", "pax", "ustar"):
            job.process.unsupported(f"the archive format {format}")
        if given.get("sort") not in (None, "none", "name"):
            job.process.unsupported(f"--sort={given.get('sort')}")
        for operand in job.names:
            job.enter(operand.directory)
            self._walk(operand)
        names = job.transform([member.name.rstrip("/") or "/" for member in self._members])
        links = job.transform([member.link for member in self._members])
        parts = []
        for member, name, link in zip(self._members, names, links, strict=True):
            try:
                parts.append(pack(member._replace(name=name, link=member.link and link), format))
            except ValueError:
                job.error(f"{name}: file name is too long (cannot be split); not dumped")
        return b"".join(parts)

    def _time(self, option: str) -> float | None:
        text = self.given.get(option)
        if text is None:
            return None
        if text.startswith(("/", ".")):
            with self.job.process.reporting(f"{text}: Cannot stat", 2):
                return self.files.stat(text).mtime
        when = parse_date(text, self.job.process.now)
        if when is None:
            self.job.process.unsupported(f"the unknown date format {text}")
        return when

    def _walk(self, operand: Name) -> None:
        pending: list[tuple[str, tuple[int, ...]]] = [(operand.text, ())]
        while pending:
            name, above = pending.pop()
            if self.job.is_excluded(name, operand.excludes):
                continue
            path = name if name.startswith("/") or not name else f"{operand.directory}/{name}"
            step = "stat"
            try:
                self.job.relative(name)
                inode = self.files.stat(path.rstrip("/") or path, follow="h" in self.given)
                step = "open"
                children = self.files.listdir(path) if inode.is_dir else []
                self._add(name, path, inode)
            except OSError as error:
                self._failed(f"{printable(name)}: ", f"Cannot {step}: {error.strerror}")
                continue
            crosses = bool(above) and self.files.table[above[-1]].dev != inode.dev
            if inode.ino in above or (crosses and "one-file-system" in self.given):
                continue
            if operand.recursive:
                children = sorted(children) if self.given.get("sort") == "name" else children
                prefix, below = name.rstrip("/"), (*above, inode.ino)
                pending += [(f"{prefix}/{child}", below) for child in reversed(children)]

    def _failed(self, subject: str, problem: str) -> None:
        if "ignore-failed-read" in self.given:
            self.job.process.warn(f"{subject}Warning: {problem}")
        else:
            self.job.error(subject + problem)

    def _is_too_old(self, stored: str, inode: Inode) -> bool:
        if stored in self._held and int(inode.mtime) <= self._held[stored]:
            return True
        return not inode.is_dir and (
            (self._newer is not None and max(inode.mtime, inode.ctime) < self._newer)
            or (self._newer_mtime is not None and inode.mtime < self._newer_mtime)
        )

    def _add(self, name: str, path: str, inode: Inode) -> None:
        job, budget = self.job, self.job.process.machine.budget
        budget.spend(HEADER_WORK)
        name = name.rstrip("/") + "/" * inode.is_dir
        stored, kind = job.relative(name), _KINDS.get(stat.S_IFMT(inode.mode))
        if self._is_too_old(stored, inode) or inode.ino == self.unseen:
            return
        if self._archive is not None and inode.ino == self._archive.ino:
            job.process.warn(f"{name}: file is the archive; not dumped")
            return
        if kind is None:
            job.process.warn(f"{name}: socket ignored")
            return
        link, data = inode.target if inode.is_link else "", b""
        if not inode.is_dir and "hard-dereference" not in self.given:
            first = self._first_names.get(inode.ino)
            # With several operands one file can be reached twice, whatever its link count.
            if first is None and (inode.nlink > 1 or len(job.names) > 1 or "h" in self.given):
                job.relative(name, "hard link targets")
            if first is not None:
                kind, link = HARD_LINK, first
        if kind == "0":
            self._size += inode.size
            if self._size > MAX_BUFFER_BYTES:
                budget.spend_bytes(self._size)
            data = self.files.read(path)
        self._first_names.setdefault(inode.ino, stored)
        member = self._describe(stored, kind, inode)._replace(link=link, data=data)
        shows_stored = "show-transformed-names" in self.given
        job.announce(member, job.transform([stored])[0] if shows_stored else name)
        self._members.append(member)
        self.paths.append(path)

    def _describe(self, name: str, kind: str, inode: Inode) -> Member:
        accounts, spec = self._accounts, self.given.get("mode")
        mode = inode.permissions
        if spec is not None:
            changed = apply_mode(spec, mode, is_dir=inode.is_dir, umask=self.files.umask)
            mode = self.job.fatal("Invalid mode given on option") if changed is None else changed
        uid, user = self._identity("owner", inode.uid, accounts.uid, accounts.user_name)
        gid, group = self._identity("group", inode.gid, accounts.gid, accounts.group_name)
        mtime = int(inode.mtime if self._mtime is None else self._mtime)
        return Member(name, kind, mode, uid, gid, user, group, mtime, device=inode.rdev)

    def _identity(
        self,
        option: str,
        own: int,
        to_id: Callable[[str], int | None],
        to_name: Callable[[int], str],
    ) -> tuple[int, str]:
        name, _, digits = (self.given.get(option) or "").partition(":")
        found = to_id(digits or name.lstrip("+")) if digits or name else None
        number = own if found is None else found
        name = name if name and not name.lstrip("+").isdigit() else to_name(number)
        return number, "" if name.isdigit() or "numeric-owner" in self.given else name
