"""The killer of processes that hold too much of our real memory.

Each program bounds its own memory. But many can wait at once, each having done a step's worth of
allocating, so what they hold together is weighed whenever they have done enough work to matter.
"""

import gc
from types import FunctionType, MethodType, ModuleType
from typing import Any, Final

MAX_HELD_BYTES: Final = 256 * 2**20
# A unit of work allocates a kilobyte at most.
WORK_BETWEEN_WEIGHINGS: Final = 150_000
_OBJECT_BYTES: Final = 64
_TEXTS: Final = (str, bytes, bytearray)
_NOT_DATA: Final = (type, FunctionType, MethodType, ModuleType)

_Key = tuple[int, int]


def weigh(routine: object) -> tuple[int, int]:
    """About how many bytes can be reached from it, and in how many objects."""
    seen: set[int] = set()
    pending: list[Any] = [routine]
    size = count = 0
    while pending:
        item = pending.pop()
        count += 1
        if isinstance(item, _TEXTS) and len(item) < 1024:
            size += len(item)
        elif not isinstance(item, (int, float, *_NOT_DATA)) and id(item) not in seen:
            seen.add(id(item))
            if isinstance(item, _TEXTS):
                size += len(item)
            else:
                pending += [*item, *item.values()] if type(item) is dict else gc.get_referents(item)
    return size + _OBJECT_BYTES * count, count


class MemoryWatch:
    """Processes are keyed as in the scheduler."""

    def __init__(self) -> None:
        self._sizes: dict[_Key, int] = {}
        self._changed: dict[_Key, None] = {}
        self._work_left = WORK_BETWEEN_WEIGHINGS

    def fork(self) -> "MemoryWatch":
        copy = MemoryWatch()
        copy._sizes, copy._changed = self._sizes.copy(), self._changed.copy()
        copy._work_left = self._work_left
        return copy

    def note(self, key: _Key, work: int) -> bool:
        """A process is waiting, after this much work. Whether it is time to `find_victim`."""
        self._changed[key] = None
        self._work_left -= work
        return self._work_left < 0

    def forget(self, key: _Key) -> None:
        self._changed.pop(key, None)

    def find_victim(self, waiting: dict[_Key, object]) -> _Key | None:
        """The largest, if together they hold too much."""
        sizes = {key: size for key, size in self._sizes.items() if key in waiting}
        objects = 0
        for key in self._changed.keys() & waiting.keys():
            size, count = weigh(waiting[key])
            # Rounded, so that what episodes happen to share does not decide anything.
            sizes[key], objects = size >> 18 << 18, objects + (count >> 16 << 16)
        self._sizes, self._changed = sizes, {}
        self._work_left = WORK_BETWEEN_WEIGHINGS + 2 * objects
        if sum(sizes.values()) <= MAX_HELD_BYTES:
            return None
        self._work_left = 0
        return max(sorted(sizes), key=sizes.__getitem__)
