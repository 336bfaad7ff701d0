"""Pipes, named or not: a buffer, and who is waiting at each end."""

import stat
from typing import Final

from linuxops_env.host.sim.kernel.inodes import ROOT_INO, Inode, InodeTable

PIPE_CAPACITY: Final = 65536
# For a reader that takes everything at the end, so that the writers never wait.
UNBOUNDED: Final = 2**62
# Pipes and sockets are numbered apart from every file.
FIRST_ANONYMOUS_INO: Final = 7_000_000_000


class Pipe:
    """A write never waits, but a writer gets no further turn while the pipe is over capacity.

    A named pipe has no end, and no broken end, until each side has been opened once.
    """

    __slots__ = (
        "buffer", "capacity", "had_reader", "had_writer", "limit", "readers", "stalled", "waiting",
        "writers",
    )  # fmt: skip

    def __init__(self) -> None:
        self.buffer = bytearray()
        self.capacity, self.limit = PIPE_CAPACITY, UNBOUNDED
        self.readers = self.writers = 0
        self.had_reader = self.had_writer = False
        # The pids that found it empty, or without its other side, and those that overfilled it.
        self.waiting: tuple[int, ...] = ()
        self.stalled: tuple[int, ...] = ()

    def copy(self) -> "Pipe":
        copy = Pipe()
        copy.buffer, copy.capacity, copy.limit = self.buffer.copy(), self.capacity, self.limit
        copy.readers, copy.had_reader = self.readers, self.had_reader
        copy.writers, copy.had_writer = self.writers, self.had_writer
        copy.waiting, copy.stalled = self.waiting, self.stalled
        return copy

    @property
    def has_ended(self) -> bool:
        """Nothing will be added to what it holds."""
        return self.had_writer and not self.writers

    @property
    def is_overfull(self) -> bool:
        return len(self.buffer) > (self.capacity if self.had_reader else 0)

    def notify(self, pid: int) -> None:
        if pid not in self.waiting:
            self.waiting += (pid,)


def anonymous_inode(table: InodeTable, ino: int, uid: int, *, is_socket: bool = False) -> Inode:
    """What stat(2) says of a pipe or socket that has no name."""
    mode = stat.S_IFSOCK | 0o777 if is_socket else stat.S_IFIFO | 0o600
    return Inode(ino, table[ROOT_INO].dev, mode, uid, uid, table.clock.now)
