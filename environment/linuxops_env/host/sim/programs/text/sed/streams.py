"""What sed reads and writes, and the files that it edits in place."""

import string
from contextlib import suppress
from typing import Final, NamedTuple

from linuxops_env.host.formats.acl import Acl
from linuxops_env.host.sim.kernel.files import encode
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.libc.buffering import BufferedOutput
from linuxops_env.host.sim.libc.filters import PIECE_BYTES
from linuxops_env.host.sim.libc.regexes import as_characters
from linuxops_env.host.sim.programs.text.sed.script import SedError, Syntax

_NAME_LETTERS: Final = string.ascii_letters + string.digits


class Sink:
    """An output. A line that came without its end gets one only if more follows it."""

    def __init__(self, name: str, buffer: BufferedOutput, end: str) -> None:
        self.name, self.buffer, self._end = name, buffer, end
        self.parts: list[str] = []
        self.owes_end = False

    def line(self, text: str, ended: bool = True) -> None:
        if self.owes_end:
            self.parts.append(self._end)
        self.parts.append(text + self._end if ended else text)
        self.owes_end = not ended

    def raw(self, text: str) -> None:
        self.line(text, False)
        self.owes_end = False

    def send(self, process: Process, flush: bool = False) -> None:
        if parts := self.parts[:]:
            self.parts.clear()
            try:
                self.buffer.write(process, encode("".join(parts)))
            except OSError as error:
                size = len(encode(parts[-1].removesuffix(self._end).rpartition(self._end)[2])) or 1
                what = f"write {size} item{'s' * (size != 1)} to"
                what = "flush" if self.buffer.eager else what
                raise SedError(f"couldn't {what} {self.name}: {error.strerror}") from None
        if flush:
            try:
                self.buffer.flush(process)
            except OSError as error:
                raise SedError(f"couldn't flush {self.name}: {error.strerror}") from None


class Reader:
    """The lines of one open file. `lines[at:]` have been read and not used."""

    def __init__(self, fd: int, name: str, syntax: Syntax) -> None:
        self.fd, self.name, self._syntax = fd, name, syntax
        self.lines: list[str] = []
        self.at, self._partial = 0, bytearray()
        # `unended` is for the file's last line, which then is alone in `lines`.
        self.at_end = self.unended = False

    def fill(self, process: Process) -> bool:
        """Read on, once every line is used. False if there is nothing to read yet."""
        end, budget = self._syntax.end, process.machine.budget
        try:
            data = process.read_some(self.fd, PIECE_BYTES)
        except OSError as error:
            name = "stdin" if self.name == "-" else self.name
            raise SedError(f"read error on {name}: {error.strerror}") from None
        if data is None:
            return False
        cut = data.rfind(ord(end)) + 1
        if data and not cut:
            self._partial += data
            budget.check_size(len(self._partial))
            return True
        text = as_characters(bytes(self._partial) + data[:cut], self._syntax.utf8)
        self.lines, self.at, self._partial = text.split(end), 0, bytearray(data[cut:])
        self.at_end, self.unended = not data, bool(self.lines[-1])
        if not self.unended:
            self.lines.pop()
        budget.spend(2 + (len(text) >> 8) + (len(self.lines) >> 3))
        return True

    def give_back(self, process: Process) -> None:
        """Leave what is unused to whoever shares the file."""
        end = self._syntax.end
        unused = "".join(line + end for line in self.lines[self.at :])
        process.unread(self.fd, encode(unused[:-1] if self.unended else unused) + self._partial)

    def close(self, process: Process) -> None:
        if self.fd:
            process.close(self.fd)


class Replacement(NamedTuple):
    """A temporary file that takes the place of `path` once it is whole."""

    path: str
    sink: Sink

    @classmethod
    def begin(cls, process: Process, path: str, end: str) -> "Replacement":
        if not process.files.stat(path).is_file:
            raise SedError(f"couldn't edit {path}: not a regular file")
        directory, slash, _ = path.rpartition("/")
        letters = "".join(process.machine.random().choices(_NAME_LETTERS, k=6))
        name = f"{directory if slash else '.'}/sed{letters}"
        try:
            process.files.open(name, mode=0o600, exclusive=True)
            fd = process.open(name, "w")
        except OSError as error:
            raise SedError(f"couldn't open temporary file {name}: {error.strerror}") from None
        return cls(path, Sink(name, BufferedOutput(process, fd), end))

    def commit(self, process: Process, suffix: str) -> None:
        files, name = process.files, self.sink.name
        self.sink.send(process, flush=True)
        if old := files.find(self.path):
            for uid in (old.uid, None):
                with suppress(OSError):
                    files.chown(name, uid, old.gid)
                    break
            with suppress(OSError):
                files.chmod(name, old.permissions)
                if old.acl:
                    files.set_acl(name, old.acl)
                elif files.stat(name).acl:
                    files.set_acl(name, Acl.of_mode(old.permissions))
        if suffix not in ("", "*"):
            backup = suffix.replace("*", self.path) if "*" in suffix else self.path + suffix
            _rename(process, self.path, backup)
        _rename(process, name, self.path)
        process.close(self.sink.buffer.fd)

    def abandon(self, process: Process) -> None:
        with suppress(OSError):
            process.files.unlink(self.sink.name)


def _rename(process: Process, source: str, target: str) -> None:
    try:
        process.files.rename(source, target)
    except OSError as error:
        raise SedError(f"cannot rename {source}: {error.strerror}") from None


def follow_links(process: Process, path: str) -> str:
    """The file that a chain of links ends at, still relative if they are."""
    try:
        for _ in range(40):
            if not (inode := process.files.lstat(path)).is_link:
                return path
            directory, slash, _ = path.rpartition("/")
            path = inode.target if inode.target[0] == "/" else directory + slash + inode.target
    except OSError as error:
        raise SedError(f"couldn't readlink {path}: {error.strerror}") from None
    raise SedError(f"couldn't follow symlink {path}: Too many levels of symbolic links")
