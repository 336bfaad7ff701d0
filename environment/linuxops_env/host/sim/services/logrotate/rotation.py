"""Rotating one log: moving the old copies along, and making the new file."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Final

from linuxops_env.host.formats.spans import DAY
from linuxops_env.host.sim.kernel.files import Files, decode
from linuxops_env.host.sim.kernel.inodes import Inode
from linuxops_env.host.sim.kernel.process import Output, Process
from linuxops_env.host.sim.libc.dates import format_time
from linuxops_env.host.sim.services.logrotate.settings import Block, split_ownership

_DIGITS: Final = {"%Y": 4, "%m": 2, "%d": 2, "%H": 2, "%M": 2, "%S": 2, "%V": 2, "%s": 10}


class RotationError(Exception):
    pass


@contextmanager
def _explained(doing: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise RotationError(f"{doing}: {error.strerror}") from None


def _ownership(process: Process, like: Inode, written: str) -> tuple[int, int, int]:
    accounts, (mode, names) = process.machine.accounts, split_ownership(written)
    uid = accounts.uid(names[0]) if names else like.uid
    gid = accounts.gid(names[1]) if names[1:] else like.gid
    return like.permissions if mode is None else mode, uid or 0, gid or 0


def set_ownership(process: Process, files: Files, path: str, like: Inode, written: str) -> None:
    """As a directive such as `create` has it written, and for the rest as `like` has it."""
    mode, uid, gid = _ownership(process, like, written)
    try:
        files.chown(path, uid, gid)
    except OSError as error:
        raise RotationError(
            f"error setting owner of {path} to uid {uid} and gid {gid}: {error.strerror}"
        ) from None
    files.chmod(path, mode)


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
        # What stays at the end of the name, after the number or the date.
        self.ending = self.settings.get("addextension", "")
        if name.endswith(kept := self.settings.get("extension") or "/"):
            self.ending = kept
        self.stem, self.target = f"{self.directory}/{name.removesuffix(self.ending)}", ""
        self.compressor = self.settings.get("compresscmd", "/bin/gzip")
        self.suffix = self.settings.get("compressext", ".gz") if "compress" in self.settings else ""
        self.count = block.number("rotate")
        self.doomed: list[str] = []

    def make_room(self) -> None:
        self.say(f"rotating log {self.log}, log->rotateCount is {self.count}")
        if "renamecopy" in self.settings:
            self.process.unsupported("the directive renamecopy")
        hourly = self.settings.get("period") == "hourly"
        form = self.settings.get("dateformat", "-%Y%m%d%H" if hourly else "-%Y%m%d")
        back = DAY * ("dateyesterday" in self.settings) + 3600 * ("datehourago" in self.settings)
        date = format_time(form, self.process.now - back)
        if "dateformat" in self.settings:
            self.say(f"Converted '{form}' -> '{form}'")
        pattern = re.sub("%.", lambda found: "[0-9]" * _DIGITS.get(found[0], 0), form)
        self.say(f"dateext suffix '{date}'\nglob pattern '{pattern}'")
        if "dateext" in self.settings:
            self._make_room_by_date(date)
        else:
            self._make_room_by_number()

    def _make_room_by_date(self, date: str) -> None:
        self.target = self.stem + date + self.ending
        digits = re.sub("[0-9]", "[0-9]", re.escape(date))
        shape = re.escape(self.stem) + digits + re.escape(self.ending)
        if self.suffix and "delaycompress" in self.settings:
            if not (plain := self._siblings(shape)):
                self.say("glob finding logs to compress failed")
            for path in plain:
                self._compress(path)
        if not (kept := self._siblings(shape + re.escape(self.suffix))):
            self.say("glob finding old rotated logs failed")
        for taken in filter(self.files.find, [self.target + self.suffix, self.target]):
            raise RotationError(f"destination {taken} already exists, skipping rotation")
        excess = max(0, len(kept) + 1 - self.count) if self.count >= 0 else 0
        self.doomed = kept[:excess] + list(filter(self._is_too_old, kept[excess:]))

    def _make_room_by_number(self) -> None:
        start, files = self.block.number("start", 1), self.files
        self.target = f"{self.stem}.{start}{self.ending}"
        if self.suffix and "delaycompress" in self.settings:
            if files.find(self.target):
                self._compress(self.target)
            else:
                self.say(f"previous log {self.target} does not exist")
        count, tail = max(self.count, 1), self.ending + self.suffix
        if self.count < 0:
            found = self._siblings(rf"{re.escape(self.stem)}\.[0-9]{{1,9}}{re.escape(tail)}")
            numbers = (int(path[len(self.stem) + 1 :].removesuffix(tail)) for path in found)
            count = max(numbers, default=0)
        self.process.machine.budget.spend(5 * count)
        for number in range(start + count - 1, start - 1, -1):
            old, new = (f"{self.stem}.{n}{tail}" for n in (number, number + 1))
            self.say(
                f"renaming {old} to {new} (rotatecount {count}, logstart {start}, i {number}), "
            )
            if self.dry:
                continue
            with _explained(f"error renaming {old} to {new}"):
                try:
                    files.rename(old, new)
                except FileNotFoundError:
                    self.say(f"old log {old} does not exist")
                    continue
            self.doomed += [new] if self._is_too_old(new) else []
        last = f"{self.stem}.{start + count}{tail}"
        if self.count >= 0 and files.find(last):
            self.doomed.append(last)
        elif self.count >= 0:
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
            self.say(f"{'skip ' * (not self.count)}copying {log} to {self.target}")
            if not self.dry:
                with _explained(f"error opening {log}"):
                    files.open(log) if "copytruncate" in self.settings else files.read(log, 0, 0)
            if self.count and not self.dry:
                with _explained(f"error creating output file {self.target}"):
                    copy = files.open(self.target, mode=0o600)
                self._own(self.target, inode)
                with _explained(f"error writing to {self.target}"):
                    files.copy_content(log, copy)
            if "copytruncate" in self.settings:
                self.say(f"truncating {log}")
                files.resize(files.open(log), 0) if not self.dry else None
            return
        self.say(f"renaming {log} to {self.target}")
        if not self.dry:
            with _explained(f"failed to rename {log} to {self.target}"):
                files.rename(log, self.target)
        if self.count == 0:
            self.say(f"disposeName will be {self.target}")
            self.doomed.append(self.target)
        if "create" in self.settings:
            mode, uid, gid = _ownership(self.process, inode, self.settings["create"])
            self.say(f"creating new {log} mode = {mode:04o} uid = {uid} gid = {gid}")
            if not self.dry:
                files.open(log, mode=0o600)
                self._own(log, inode, self.settings["create"])

    def finish(self, run_script: Callable[[str, str], bool]) -> None:
        if "mail" in self.settings and (self.doomed or "mailfirst" in self.settings):
            self.process.unsupported("mailing a log")
        if self.count and self.suffix and "delaycompress" not in self.settings:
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
        content = files.read(path)
        try:
            failed = self.process.run(argv, stdin=content, output=output, cred=files.cred)
            complaint = decode(output.stream(2))
        except OSError as error:
            failed = 1
            complaint = f"error: cannot execute compress command '{argv[0]}': {error.strerror}\n"
        if complaint:
            lead = "Compressing program wrote following message to stderr when compressing log"
            self.process.write(f"error: {lead} {path}:\n{complaint}", 2)
        if failed:
            raise RotationError(f"failed to compress log {path}")
        files.write(path + self.suffix, output.stream(1), mode=0o600)
        self._own(path + self.suffix, inode)
        files.utime(path + self.suffix, inode.atime, inode.mtime)
        files.unlink(path)

    def _own(self, path: str, like: Inode, written: str = "") -> None:
        set_ownership(self.process, self.files, path, like, written)
