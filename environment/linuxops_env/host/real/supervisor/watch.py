"""Each state that some of the guest's files go through, noticed with inotify."""

import ctypes
import os
from collections.abc import Sequence
from contextlib import suppress
from typing import Final

from linuxops_env.host.protocol import FileInfo
from linuxops_env.host.real.supervisor.tree import Describer, Tree

MAX_MOMENTS: Final = 2000
_ATTRIB, _CLOSE_WRITE, _MOVED, _DELETE, _DONT_FOLLOW = 4, 8, 0xC0, 0x200, 1 << 25
_libc = ctypes.CDLL(None, use_errno=True)

Seen = tuple[dict[str, FileInfo], dict[str, str]]


class FileWatch:
    """A change that is undone before the supervisor wakes, in under a millisecond, is missed."""

    def __init__(self, tree: Tree, paths: Sequence[str], contents: Sequence[str]) -> None:
        # Files before the directories above them, since they are what changes briefly.
        self._paths = sorted(paths, key=lambda path: -path.count("/"))
        self._tree, self._contents, self._describe = tree, contents, Describer(tree)
        self.fd: int = _libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        if self.fd < 0:
            raise OSError(ctypes.get_errno(), "cannot watch the guest's files")
        self.moments: list[Seen] = []
        self._last: object = None
        self.record()

    def record(self) -> None:
        with suppress(BlockingIOError):
            while os.read(self.fd, 2**16):
                pass
        texts = {p: t.decode("latin-1") for p in self._contents if (t := self._tree.read(p))}
        files = {path: info for path in self._paths if (info := self._describe(path))}
        for path, info in files.items():
            events = _MOVED | _DELETE if info.is_directory else _CLOSE_WRITE * (path in texts)
            name = os.fsencode(self._tree.root + path)
            _libc.inotify_add_watch(self.fd, name, events | _ATTRIB | _DONT_FOLLOW)
        essence = [(path, info.attributes) for path, info in files.items()], texts
        if essence != self._last and len(self.moments) < MAX_MOMENTS:
            self._last = essence
            self.moments.append((files, texts))

    def close(self) -> list[Seen]:
        self.record()
        os.close(self.fd)
        return self.moments
