"""Open files. Descriptors that were inherited or duplicated share one, with its offset and lock."""

import errno
from collections.abc import Callable, Iterable
from typing import Any, Final, Literal, NamedTuple, Protocol

from linuxops_env.host.sim.kernel.budget import MAX_BUFFER_BYTES, Runaway
from linuxops_env.host.sim.kernel.inodes import Inode, InodeTable, fail
from linuxops_env.host.sim.kernel.pipes import FIRST_ANONYMOUS_INO, UNBOUNDED, Pipe

MAX_PIPED_BYTES: Final = 2 * MAX_BUFFER_BYTES


class Sink(Protocol):
    """Takes what is written at once, as the journal does. Immutable."""

    def write(self, machine: Any, process: Any, data: bytes) -> None: ...


class Description(NamedTuple):
    """An open file. `path` is the name that it was opened by; `access` is r, w or u, as in lsof.

    `number` keys its changing state in `Descriptions`, and is 0 if it has none. A "file" may be a
    directory or a device too. `uid` owns a pipe that has no name. A socket is a "pipe" to read
    from, with a `sink` to write to.
    """

    kind: Literal["file", "null", "pipe", "sink"]
    ino: int
    path: str
    access: str
    number: int = 0
    appends: bool = False
    sink: Sink | None = None
    uid: int = 0


NULL: Final = Description("null", 0, "/dev/null", "u")


class Descriptions:
    """One machine's open files.

    `wake` gives a process a turn, `cut_off` sends it SIGPIPE, and `hang_up` closes a socket.
    """

    def __init__(
        self,
        table: InodeTable,
        wake: Callable[[int], None],
        cut_off: Callable[[int], None],
        hang_up: Callable[[int], None],
    ) -> None:
        self._table, self._wake, self._cut_off, self._hang_up = table, wake, cut_off, hang_up
        self._uses: dict[int, int] = {}
        self.offsets: dict[int, int] = {}
        # For each that holds a flock(2): the inode, and R if it is shared or W if not.
        self.locks: dict[int, tuple[int, str, int]] = {}
        self.pipes: dict[int, Pipe] = {}
        self.stalled: set[int] = set()
        self._last = self._piped = 0

    def take_over(self, parent: "Descriptions") -> None:
        self._uses, self.offsets = parent._uses.copy(), parent.offsets.copy()
        self.locks, self.stalled = parent.locks.copy(), parent.stalled.copy()
        self.pipes = {ino: pipe.copy() for ino, pipe in parent.pipes.items()}
        self._last, self._piped = parent._last, parent._piped

    # Opening. What is opened has no holder yet: put it in a process's table, or `hold` it.

    def open_file(self, inode: Inode, path: str, access: str, appends: bool = False) -> Description:
        self._last += 1
        self._uses[self._last] = self.offsets[self._last] = 0
        self._table.hold(inode.ino)
        return Description("file", inode.ino, path, access, self._last, appends)

    def open_sink(self, sink: Sink, kind: str = "socket") -> Description:
        self._last += 1
        name = f"{kind}:[{_shown(self._last)}]"
        return Description("sink", FIRST_ANONYMOUS_INO + self._last, name, "u", sink=sink)

    def open_socket(self, uid: int) -> Description:
        """The caller gives it a sink."""
        number = self._last + 1
        return self.open_pipe(FIRST_ANONYMOUS_INO + number, f"socket:[{_shown(number)}]", "u", uid)

    def new_pipe(self, uid: int = 0) -> tuple[Description, Description]:
        """Its ends for reading and for writing."""
        ino = FIRST_ANONYMOUS_INO + self._last + 1
        name = f"pipe:[{_shown(self._last + 1)}]"
        return self.open_pipe(ino, name, "r", uid), self.open_pipe(ino, name, "w", uid)

    def pipe_of(self, data: bytes, uid: int = 0) -> Description:
        """The reading end of a pipe that holds this and then ends."""
        reader, writer = self.new_pipe(uid)
        self.put(self.pipes[reader.ino], data)
        self.hold((writer,))
        self.release((writer,))
        return reader

    def open_pipe(self, ino: int, path: str, access: str, uid: int = 0) -> Description:
        pipe = self.pipes.get(ino)
        if pipe is None:
            pipe = self.pipes[ino] = Pipe()
            if ino < FIRST_ANONYMOUS_INO:
                self._table.hold(ino)
        if access != "w":
            pipe.readers, pipe.had_reader = pipe.readers + 1, True
        if access != "r":
            pipe.writers, pipe.had_writer = pipe.writers + 1, True
        if pipe.waiting or pipe.stalled:
            self.stir(pipe)
        self._last += 1
        self._uses[self._last] = 0
        return Description("pipe", ino, path, access, self._last, False, None, uid)

    # Sharing

    def hold(self, descriptions: Iterable[Description]) -> None:
        uses = self._uses
        for description in descriptions:
            if description.number:
                uses[description.number] += 1

    def release(self, descriptions: Iterable[Description]) -> None:
        uses = self._uses
        for description in descriptions:
            if number := description.number:
                uses[number] -= 1
                if not uses[number]:
                    self._close(description)

    def _close(self, description: Description) -> None:
        del self._uses[description.number]
        self.locks.pop(description.number, None)
        if description.kind == "file":
            del self.offsets[description.number]
            self._table.release(description.ino)
            return
        pipe = self.pipes[description.ino]
        pipe.readers -= description.access != "w"
        pipe.writers -= description.access != "r"
        if description.sink is not None:
            pipe.writers = 0
            self._hang_up(description.ino)
        if not pipe.readers and not pipe.writers:
            del self.pipes[description.ino]
            self._piped -= len(pipe.buffer)
            if description.ino < FIRST_ANONYMOUS_INO:
                self._table.release(description.ino)
        if not pipe.readers and pipe.had_reader:
            stalled, pipe.stalled = pipe.stalled, ()
            for pid in stalled:
                self.stalled.discard(pid)
                self._cut_off(pid)
        elif not pipe.writers:
            self.stir(pipe)

    # Pipes

    def put(self, pipe: Pipe, data: bytes) -> None:
        if not pipe.readers and pipe.had_reader:
            raise fail(errno.EPIPE)
        if len(pipe.buffer) + len(data) > pipe.limit:
            raise Runaway(f"a command printed more than {pipe.limit >> 20} MiB")
        if self._piped + len(data) > MAX_PIPED_BYTES:
            raise Runaway(f"pipes hold more than {MAX_PIPED_BYTES >> 20} MiB")
        pipe.buffer += data
        self._piped += len(data)
        if pipe.waiting and pipe.capacity != UNBOUNDED:
            self.stir(pipe)

    def put_back(self, pipe: Pipe, data: bytes) -> None:
        pipe.buffer[:0] = data
        self._piped += len(data)

    def take(self, pipe: Pipe, limit: int = UNBOUNDED) -> bytes:
        data = bytes(pipe.buffer if limit >= len(pipe.buffer) else pipe.buffer[:limit])
        del pipe.buffer[:limit]
        self._piped -= len(data)
        if pipe.stalled:
            self._unstall(pipe)
        return data

    def widen(self, pipe: Pipe) -> None:
        """For a reader that wants it all: writers need not wait, and only the end wakes it."""
        pipe.capacity = UNBOUNDED
        self._unstall(pipe)

    def stall(self, pid: int, ino: int) -> bool:
        """Hold a writer back if the pipe is still over capacity, and say so."""
        pipe = self.pipes.get(ino)
        if pipe is None or not pipe.is_overfull:
            return False
        if not pipe.readers and pipe.had_reader:
            return False
        pipe.stalled += (pid,)
        self.stalled.add(pid)
        return True

    def stir(self, pipe: Pipe) -> None:
        waiting, pipe.waiting = pipe.waiting, ()
        for pid in waiting:
            self._wake(pid)
        if pipe.stalled:
            self._unstall(pipe)

    def _unstall(self, pipe: Pipe) -> None:
        if not pipe.is_overfull:
            stalled, pipe.stalled = pipe.stalled, ()
            for pid in stalled:
                self.stalled.discard(pid)
                self._wake(pid)

    # Locks

    def lock(self, description: Description, kind: str, taker: int) -> bool:
        """flock(2) that does not wait. An empty kind unlocks."""
        self.locks.pop(description.number, None)
        held = [other for ino, other, _ in self.locks.values() if ino == description.ino]
        if kind and any("W" in (kind, other) for other in held):
            return False
        if kind and description.number:
            self.locks[description.number] = (description.ino, kind, taker)
        return True

    def lock_of(self, number: int) -> str:
        return self.locks[number][1] if number in self.locks else ""


def shown_inode(ino: int) -> int:
    """The number in the name of a pipe or socket."""
    return _shown(ino - FIRST_ANONYMOUS_INO)


def _shown(number: int) -> int:
    return 200_000 + number
