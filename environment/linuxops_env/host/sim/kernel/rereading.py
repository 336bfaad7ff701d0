"""Sparing a daemon the parse of settings that are as they were when they were last read.

A unit checks its settings and then starts, and a graded episode boots several times.
"""

from collections.abc import Callable, Hashable
from typing import Final, Generic, NamedTuple, TypeVar

from linuxops_env.host.sim.kernel.budget import STEP_WORK
from linuxops_env.host.sim.kernel.files import Files
from linuxops_env.host.sim.kernel.inodes import Inode
from linuxops_env.host.sim.kernel.paths import Place

_MOST_LOOKS: Final = 300
_MOST_BYTES: Final = 2**18

_Result = TypeVar("_Result")
Say = Callable[[str], None]


class _Look(NamedTuple):
    path: str
    follow: bool
    seen: object


class _Reading(NamedTuple, Generic[_Result]):
    """`work` is what it cost, but for its lookups."""

    key: Hashable
    looks: list[_Look]
    work: int
    result: _Result


def _seen(inode: Inode) -> object:
    """All of a file that a reader of settings may go by."""
    content = (*inode.entries,) if inode.is_dir else bytes(inode.data)
    return inode.mode, inode.uid, inode.gid, inode.size, content


class _NotingFiles(Files):
    """Notes what each lookup found. `looks` is None once that no longer tells what was read."""

    __slots__ = ("_bytes", "looks", "lookup_work")
    sees_all = False

    def __init__(self, files: Files) -> None:
        super().__init__(files.table, files.cred, files.cwd, files.umask)
        self.owner, self.lookup_work, self._bytes = files.owner, 0, 0
        self.looks: list[_Look] | None = []

    def stat(self, path: str, *, follow: bool = True) -> Inode:
        left = self.table.budget.left
        try:
            inode = super().stat(path, follow=follow)
        except OSError as error:
            self._note(path, follow, error.errno, left)
            raise
        self._bytes += inode.size
        is_stored = inode.is_file or inode.is_dir or inode.is_link
        if not is_stored or inode.dev in self.table.on_enter or self._bytes > _MOST_BYTES:
            self.looks = None
        self._note(path, follow, self.looks is not None and _seen(inode), left)
        return inode

    def _note(self, path: str, follow: bool, seen: object, left: int) -> None:
        self.lookup_work += left - self.table.budget.left
        if self.looks is not None:
            self.looks.append(_Look(path, follow, seen))
            self.looks = self.looks if len(self.looks) < _MOST_LOOKS else None

    def _walk(self, path: str, *, follow: bool, creating: bool = False) -> Place:
        self.looks = None
        return super()._walk(path, follow=follow, creating=creating)


class Rereader(Generic[_Result]):
    """For a `read` that only looks at files, and whose result nobody changes.

    The result and the charge are the same whether or not it is called. What fails or has something
    to say is not kept.
    """

    def __init__(self) -> None:
        self._last: _Reading[_Result] | None = None

    def read(
        self, files: Files, key: Hashable, say: Say, read: Callable[[Files, Say], _Result]
    ) -> _Result:
        """`key` has all else that the result depends on."""
        if files.cred.uid or not files.sees_all:
            return read(files, say)
        last, budget, key = self._last, files.table.budget, (key, files.cwd)
        left = budget.left
        if last is not None and last.key == key:
            # Looking must not use up a budget that reading would not have.
            budget.left = STEP_WORK
            is_the_same = _is_as_it_was(files, last.looks)
            work, budget.left = STEP_WORK - budget.left + last.work, left
            if is_the_same and work <= left:
                budget.spend(work)
                return last.result
        noting = _NotingFiles(files)

        def say_and_forget(message: str) -> None:
            noting.looks = None
            say(message)

        result = read(noting, say_and_forget)
        if noting.looks is not None:
            work = left - budget.left - noting.lookup_work
            self._last = _Reading(key, noting.looks, work, result)
        return result


def _is_as_it_was(files: Files, looks: list[_Look]) -> bool:
    for path, follow, seen in looks:
        try:
            inode = files.stat(path, follow=follow)
        except OSError as error:
            if seen != error.errno:
                return False
        else:
            if inode.size > _MOST_BYTES or seen != _seen(inode):
                return False
    return True
