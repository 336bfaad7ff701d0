"""tail, which reads only the end of a large file."""

import re
import stat
from collections import deque
from dataclasses import dataclass
from typing import Final

from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.routines import YIELD, Routine, Wait
from linuxops_env.host.sim.kernel.signals import SIGPIPE
from linuxops_env.host.sim.libc.filters import PIECE_BYTES
from linuxops_env.host.sim.libc.options import Options, Parsed
from linuxops_env.host.sim.programs.files.messages import choose, curly, quoted, quoted_if_needed
from linuxops_env.host.sim.programs.text.head import (
    SHARED_OPTIONS,
    Excerpt,
    after_lines,
    before_lines,
)
from linuxops_env.host.sim.programs.text.inputs import integer

_TAIL: Final = Options(
    SHARED_OPTIONS
    + "f follow=? F retry pid= s|sleep-interval= max-unchanged-stats= 0 1 2 3 4 5 6 7 8 9",
    complete=True,
)
_OLD_FORM: Final = re.compile(r"(?:(\+)([0-9]*)|-([0-9]+))([bcl]?)(f?)")
_FIRST_GUESS: Final = 8192


@dataclass
class _Followed:
    name: str
    title: str
    fd: int | None


class _Tail(Excerpt):
    """`manner` is how it follows files afterwards: "descriptor", "name" or not at all."""

    def __init__(self, process: Process, given: Parsed) -> None:
        super().__init__(process, given)
        self.manner = {"f": "descriptor", "F": "name", None: ""}.get(
            given.last_of("f", "F", "follow")
        )
        if self.manner is None:
            wanted = given.get("follow") or "descriptor"
            self.manner = choose(process, "--follow", wanted, ("descriptor", "name"))
        self.manner = "name" if "F" in given and "follow" not in given else self.manner
        self.retries, self.keeps_open = bool(given.last_of("F", "retry")), bool(self.manner)
        self.watched = integer(process, given.get("pid") or "0", "invalid PID", least=0)
        if not re.fullmatch(r"[0-9]+\.?[0-9]*|\.[0-9]+", interval := given.get("s") or "1"):
            process.die(f"invalid number of seconds: {curly(interval)}")
        if self.retries and self.manner != "name":
            process.warn(
                "warning: --retry only effective for the initial open"
                if self.manner
                else "warning: --retry ignored; --retry is useful only when following"
            )
        if self.watched and not self.manner:
            process.warn("warning: PID ignored; --pid=PID is useful only when following")
        if self.manner == "name" and "-" in self.pending:
            process.die("cannot follow '-' by name")
        self.followed: list[_Followed] = []
        self.shown: _Followed | None = None
        self.has_failed = False
        # The end of a stream so far, in pieces, with how many lines or bytes each has.
        self.held: deque[tuple[bytes, int]] | None = None
        self.total = self.size = 0

    def cannot_open(self, process: Process, error: OSError) -> None:
        super().cannot_open(process, error)
        self.has_failed = True
        if self.retries:
            self.followed.append(_Followed(self.name, self.title, None))

    def start_file(self, process: Process) -> None:
        self.heading(process, self.title)
        fd, self.held = self.fd or 0, None
        self.left = max(0, self.count - 1) if self.sign == "+" else 0
        if self.sign != "+" and process.is_seekable(fd):
            process.seek(fd, self._start(process, fd))
        elif self.sign != "+":
            self.held, self.total, self.size = deque(), 0, 0
        elif self.by_bytes and process.is_seekable(fd):
            process.seek(fd, min(process.inode_of(fd).size, process.tell(fd) + self.left))
            self.left = 0

    def _start(self, process: Process, fd: int) -> int:
        inode, first, length = process.inode_of(fd), process.tell(fd), _FIRST_GUESS
        if self.by_bytes:
            return max(first, inode.size - self.count)
        stop, wanted = inode.size, self.count
        while stop > first and wanted:
            start = max(first, stop - length)
            data = process.files.read_at(inode, start, stop - start)
            data = data.removesuffix(self.end) if stop == inode.size else data
            if (found := data.count(self.end)) >= wanted:
                return start + len(data.rsplit(self.end, wanted)[0]) + 1
            stop, wanted, length = start, wanted - found, PIECE_BYTES
        return max(first, stop)

    def feed(self, process: Process, data: bytes) -> None:
        found = len(data) if self.by_bytes else data.count(self.end)
        if self.held is not None:
            self.held.append((data, found))
            self.total, self.size = self.total + found, self.size + len(data)
            while self.total - self.held[0][1] > self.count:
                data, found = self.held.popleft()
                self.total, self.size = self.total - found, self.size - len(data)
            process.machine.budget.check_size(self.size)
        elif found < self.left:
            self.left -= found
        else:
            cut = self.left if self.by_bytes else after_lines(data, self.left, self.end)
            self.left = 0
            process.write(data[cut:])

    def end_file(self, process: Process) -> None:
        if self.held:
            data, self.held = b"".join([piece for piece, _ in self.held]), None
            start = (
                len(data) - self.count
                if self.by_bytes
                else before_lines(data, self.count, self.end)
            )
            process.write(data[max(0, start) :])
        if not self.manner:
            return
        inode = process.inode_of(self.fd or 0)
        if inode.is_dir:
            ending = "" if self.retries else "; giving up on this name"
            process.warn(
                f"{quoted_if_needed(self.title)}: cannot follow end of this type of file{ending}"
            )
            self.has_failed = True
        elif self.name != "-" or not stat.S_ISFIFO(inode.mode):
            self.shown = _Followed(self.name, self.title, self.fd)
            self.followed.append(self.shown)

    def resume(self, process: Process) -> int | Wait | Routine:
        outcome = super().resume(process)
        if not isinstance(outcome, int) or not self.manner:
            return outcome
        has_ended = bool(self.watched) and process.machine.processes.get(self.watched) is None
        for file in list(self.followed):
            if not self._catch_up(process, file):
                return YIELD
            if self.manner == "name" or file.fd is None:
                self._look_again(process, file)
                if not self._catch_up(process, file):
                    return YIELD
        if not self.followed and self.has_failed:
            process.die("no files remaining")
        if has_ended or not self.followed:
            return self.status
        output = process.description(1)
        if output.kind == "pipe" and not process.table.descriptions.pipes[output.ino].readers:
            process.raise_signal(SIGPIPE)
            return 1
        return Wait(polls=True, patient=bool(self.watched))

    def _catch_up(self, process: Process, file: _Followed) -> bool:
        """False if there may be more to show."""
        if file.fd is None:
            return True
        if process.is_seekable(file.fd) and process.inode_of(file.fd).size < process.tell(file.fd):
            process.warn(f"{quoted_if_needed(file.title)}: file truncated")
            process.seek(file.fd, 0)
        while data := process.read_some(file.fd, PIECE_BYTES):
            if file is not self.shown:
                self.heading(process, file.title)
                self.shown = file
            process.write(data)
            if process.should_yield():
                return False
        return True

    def _look_again(self, process: Process, file: _Followed) -> None:
        """See whether the name now stands for another file, or for none."""
        old, name = file.fd, quoted(file.name)
        try:
            found = process.files.stat(file.name)
            if found.is_dir or (old is not None and found.ino == process.inode_of(old).ino):
                return
            if old is not None:
                process.close(old)
            file.fd = process.open(file.name)
        except OSError as error:
            if old is None:
                return
            process.close(old)
            file.fd, self.has_failed = None, True
            if self.retries:
                process.warn(f"{name} has become inaccessible: {error.strerror}")
            else:
                process.warn(f"{quoted_if_needed(file.name)}: {error.strerror}")
                self.followed.remove(file)
        else:
            change = "appeared" if old is None else "been replaced"
            process.warn(f"{name} has {change};  following new file")


def _modern_form(args: list[str]) -> list[str]:
    """`tail -5` and `tail +5` are understood only before at most one file."""
    old = _OLD_FORM.fullmatch(args[0]) if args else None
    rest = args[2:] if args[1:2] == ["--"] else args[1:]
    if old is None or rest[1:] or (rest and re.match("-.", args[1]) and args[1] != "--"):
        return args
    count = (old[1] or "") + (old[2] or old[3] or "10") + "b" * (old[4] == "b")
    return ["-c" if old[4] in ("b", "c") else "-n", count, *["-f"] * len(old[5]), *args[1:]]


@command("/usr/bin/tail")
def tail(process: Process) -> Routine | None:
    given = _TAIL.parse(process, _modern_form(process.args))
    for key, _ in given.given:
        if key.isdigit():
            process.die(f"option used in invalid context -- {key}")
    routine = _Tail(process, given)
    return routine if routine.count or routine.manner or routine.sign == "+" else None
