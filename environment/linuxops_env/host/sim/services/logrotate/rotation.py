"""Rotating one log: moving the old copies along, and making the new file."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Final

from linuxops_env.host.formats.spans import DAY
from linuxops_env.host.sim.kernel.files import Files
from linuxops_env.host.sim.kernel.inodes import Inode
from linuxops_env.host.sim.kernel.process import Output, Process
from linuxops_env.host.sim.libc.dates import format_time
from linuxops_env.host.sim.services.logrotate.config import Block, split_ownership

_EXTENSIONS: Final = {"gzip": ".gz", "bzip2": ".bz2", "xz": ".xz"}
_DIGITS: Final = {"%Y": 4, "%m": 2, "%d": 2, "%H": 2, "%M": 2, "%S": 2, "%V": 2, "%s": 10}


class RotationError(Exception):
    pass


class Rotation:
    """With `dry` it only tells, through `say`, what it would do."""

    def __init__(
        self,
        process: Process,
        files: Files,
        block: Block,
        log: str,
        say: Callable[[str], None],
        dry: bool,
    ) -> None:
        self.process, self.files, self.log, self.say, self.dry = process, files, log, say, dry
        self.block, self.settings = block, block.settings
        directory, _, name = log.rpartition("/")
        old = self.settings.get("olddir", "")
        self.directory = old if old.startswith("/") else f"{directory}/{old}".rstrip("/")
        self.stem, self.target = f"{self.directory}/{name}", ""
        self.compressor = self.settings.get("compresscmd", "/bin/gzip")
        usual = _EXTENSIONS.get(self.compressor.rpartition("/")[2], ".gz")
        self.suffix = self.settings.get("compressext", usual) if "compress" in self.settings else ""
        self.count = block.number("rotate")
        self.doomed: list[str] = []

    def make_room(self) -> None:
        self.say(f"rotating log {self.log}, log->rotateCount is {self.count}")
        if (
            "createolddir" in self.settings
            and not self.dry
            and not self.files.is_dir(self.directory)
        ):
            self.files.mkdir(self.directory, 0o755)
            self._own(
                self.directory, self.files.stat(self.directory), self.settings["createolddir"]
            )
        hourly = self.settings.get("period") == "hourly"
        form = self.settings.get("dateformat", "-%Y%m%d%H" if hourly else "-%Y%m%d")
        date = format_time(form, self.process.now - DAY * ("dateyesterday" in self.settings))
        pattern = re.sub("%.", lambda found: "[0-9]" * _DIGITS.get(found[0], 0), form)
        self.say(f"dateext suffix '{date}'\nglob pattern '{pattern}'")
        if "dateext" in self.settings:
            self._make_room_by_date(date)
        else:
            self._make_room_by_number()

    def _make_room_by_date(self, date: str) -> None:
        self.target = self.stem + date
        for taken in filter(
            self.files.find, dict.fromkeys([self.target + self.suffix, self.target])
        ):
            raise RotationError(f"destination {taken} already exists, skipping rotation")
        shape = re.escape(self.stem) + re.sub("[0-9]", "[0-9]", re.escape(date))
        if self.suffix and "delaycompress" in self.settings:
            for path in self._siblings(shape):
                self._compress(path)
        kept = self._siblings(shape + re.escape(self.suffix))
        excess = max(0, len(kept) + 1 - self.count) if self.count >= 0 else 0
        self.doomed = kept[:excess] + list(filter(self._is_too_old, kept[excess:]))

    def _make_room_by_number(self) -> None:
        start, files = self.block.number("start", 1), self.files
        self.target = f"{self.stem}.{start}"
        if self.suffix and "delaycompress" in self.settings and files.find(self.target):
            self._compress(self.target)
        unlimited = len(self._siblings(rf"{re.escape(self.stem)}\.[0-9]+.*")) + 1
        count = unlimited if self.count < 0 else max(self.count, 1)
        self.process.machine.budget.spend(5 * count)
        for number in range(start + count - 1, start - 1, -1):
            old, new = (f"{self.stem}.{n}{self.suffix}" for n in (number, number + 1))
            self.say(
                f"renaming {old} to {new} (rotatecount {count}, logstart {start}, i {number}), "
            )
            if not files.find(old):
                self.say(f"old log {old} does not exist") if not self.dry else None
            elif not self.dry:
                files.rename(old, new)
                self.doomed += [new] if self._is_too_old(new) else []
        last = f"{self.stem}.{start + count}{self.suffix}"
        if files.find(last):
            self.doomed.append(last)
        else:
            self.say(f"log {last} doesn't exist -- won't try to dispose of it")

    def _siblings(self, pattern: str) -> list[str]:
        names = self.files.listdir(self.directory) if self.files.is_dir(self.directory) else []
        return sorted(
            filter(re.compile(pattern).fullmatch, (f"{self.directory}/{n}" for n in names))
        )

    def _is_too_old(self, path: str) -> bool:
        age = self.process.now - self.files.stat(path).mtime
        return 0 < self.block.number("maxage") < age // DAY

    def move(self) -> None:
        files, log, inode = self.files, self.log, self.files.stat(self.log)
        if "copytruncate" in self.settings or "copy" in self.settings:
            self.say(f"copying {log} to {self.target}")
            if not self.dry:
                files.copy_content(log, files.open(self.target, mode=0o600))
                self._own(self.target, inode)
            if "copytruncate" in self.settings:
                self.say(f"truncating {log}")
                files.resize(files.open(log), 0) if not self.dry else None
            return
        self.say(f"renaming {log} to {self.target}")
        if not self.dry:
            try:
                files.rename(log, self.target)
            except OSError as error:
                raise RotationError(
                    f"failed to rename {log} to {self.target}: {error.strerror}"
                ) from None
        if "create" in self.settings:
            mode, uid, gid = self._ownership(inode, self.settings["create"])
            self.say(f"creating new {log} mode = {mode:04o} uid = {uid} gid = {gid}")
            if not self.dry:
                files.open(log, mode=0o600)
                self._own(log, inode, self.settings["create"])

    def finish(self, run_script: Callable[[str, str], bool]) -> None:
        if self.count == 0:
            self.doomed.append(self.target)
        elif self.suffix and "delaycompress" not in self.settings:
            self._compress(self.target)
        for path in dict.fromkeys(self.doomed):
            self.say(f"removing old log {path}")
            if run_script("preremove", path) and not self.dry:
                with suppress(FileNotFoundError):
                    self.files.unlink(path)

    def _compress(self, path: str) -> None:
        self.say(f"compressing log with: {self.compressor}")
        if self.dry:
            return
        files, inode, output = self.files, self.files.stat(path), Output()
        argv = [self.compressor, *self.settings.get("compressoptions", "").split()]
        if self.process.run(argv, stdin=files.read(path), output=output, cred=files.cred):
            raise RotationError(f"failed to compress log {path}")
        files.write(path + self.suffix, output.stream(1), mode=0o600)
        self._own(path + self.suffix, inode)
        files.utime(path + self.suffix, inode.atime, inode.mtime)
        files.unlink(path)

    def _ownership(self, like: Inode, written: str) -> tuple[int, int, int]:
        accounts, (mode, user, group) = self.process.machine.accounts, split_ownership(written)
        uid, gid = (
            accounts.uid(user) if user else like.uid,
            accounts.gid(group) if group else like.gid,
        )
        return like.permissions if mode is None else mode, uid or 0, gid or 0

    def _own(self, path: str, like: Inode, written: str = "") -> None:
        mode, uid, gid = self._ownership(like, written)
        self.files.chown(path, uid, gid)
        self.files.chmod(path, mode)
