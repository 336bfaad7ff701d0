"""Associative arrays, and the order in which gawk's hash tables give up their keys."""

from copy import copy, deepcopy
from itertools import islice
from typing import Any, Final, Self

from linuxops_env.host.sim.kernel.files import encode
from linuxops_env.host.sim.programs.text.awk.values import UNTYPED

_SIZES: Final = (
    13, 127, 1021, 8191, 16381, 32749, 65497, 131101, 262147, 524309, 1048583, 2097169, 4194319,
)  # fmt: skip
_WORD: Final = 0xFFFFFFFF
# Room for small integers is set aside in runs, until this much of it would lie unused.
_MAX_UNUSED: Final = 2048


def _integer(key: str) -> int | None:
    if len(key) > 11 or not key.isascii() or not key.removeprefix("-").isdigit():
        return None
    number = int(key)
    return number if -(2**31) <= number < 2**31 and str(number) == key else None


class _Table:
    """Keys of one kind. Those of any other go to `rest`, which is listed first."""

    def __init__(self) -> None:
        self.count = self.longest = 0
        self.rest: _Table | None = None

    def take(self, key: str) -> bool:
        raise NotImplementedError

    def drop(self, key: str) -> bool:
        raise NotImplementedError

    def own_keys(self) -> list[str]:
        raise NotImplementedError

    def copy(self) -> Self:
        other = copy(self)
        other.rest = self.rest and self.rest.copy()
        return other

    def add(self, key: str) -> None:
        if not self.take(key):
            self.rest = self.rest or (_Strings() if _integer(key) is None else _Integers())
            self.rest.add(key)

    def remove(self, key: str) -> "_Table | None":
        """Gives what is left: a table that has emptied gives way to its rest."""
        if self.drop(key):
            self.count -= 1
        elif self.rest:
            self.rest = self.rest.remove(key)
        return self if self.count else self.rest

    def longest_chain(self) -> int:
        return self.longest + (self.rest.longest_chain() if self.rest else 0)

    def numbers(self) -> list[str]:
        """The keys that are held as integers."""
        if self.__class__ is _Strings:
            return []
        return self.own_keys() + (self.rest.numbers() if self.rest else [])

    def listed(self) -> list[str]:
        return self.rest.listed() + self.own_keys() if self.rest else self.own_keys()


class _Strings(_Table):
    """Chains of (hash, key), each with its head last."""

    def __init__(self) -> None:
        super().__init__()
        self.size = _SIZES[0]
        self.chains: dict[int, list[tuple[int, str]]] = {}

    def entry(self, key: str) -> tuple[int, str] | None:
        code = 0
        for byte in memoryview(encode(key)).cast("b"):
            code = (code * 65599 + byte) & _WORD
        return code, key

    def from_head(self, chain: list[tuple[int, str]]) -> list[tuple[int, str]]:
        return chain[::-1]

    def unlink(self, chain: list[tuple[int, str]], at: int) -> None:
        del chain[at]

    def copy(self) -> Self:
        other = super().copy()
        other.chains = {at: chain[:] for at, chain in self.chains.items()}
        return other

    def _entries(self) -> list[tuple[int, str]]:
        return [entry for at in sorted(self.chains) for entry in self.from_head(self.chains[at])]

    def take(self, key: str) -> bool:
        new = self.entry(key)
        if new is None:
            return False
        self.count += 1
        entries = [new]
        if self.count // self.size > 2 and self.size != _SIZES[-1]:
            entries = [*self._entries(), new]
            self.size, self.chains = _SIZES[_SIZES.index(self.size) + 1], {}
        for entry in entries:
            chain = self.chains.setdefault(entry[0] % self.size, [])
            chain.append(entry)
            if len(chain) > self.longest:
                self.longest = len(chain)
        return True

    def drop(self, key: str) -> bool:
        entry = self.entry(key)
        if entry is not None:
            chain = self.chains[entry[0] % self.size]
            self.unlink(chain, chain.index(entry))
            if not chain:
                del self.chains[entry[0] % self.size]
        return entry is not None

    def own_keys(self) -> list[str]:
        return [key for _, key in self._entries()]


class _Integers(_Strings):
    """Here each link of a chain holds two keys."""

    def entry(self, key: str) -> tuple[int, str] | None:
        code = _integer(key)
        if code is None:
            return None
        code &= _WORD
        for left, right in ((3, 5), (4, 17), (25, 6)):
            code ^= (code << left) & _WORD
            code = (code + (code >> right)) & _WORD
        return code, key

    def from_head(self, chain: list[tuple[int, str]]) -> list[tuple[int, str]]:
        return [entry for at in range(0, len(chain), 2)[::-1] for entry in chain[at : at + 2]]

    def unlink(self, chain: list[tuple[int, str]], at: int) -> None:
        if at % 2 == 0 and at + 1 < len(chain):
            chain[at] = chain[at + 1]
            at += 1
        chain[at] = chain[-1]
        chain.pop()


class _Naturals(_Table):
    """Integers from zero, listed in ascending order."""

    def __init__(self) -> None:
        super().__init__()
        self.capacity = 0
        self.members: dict[str, int] = {}
        # How many members each run has, by its first number.
        self.runs: dict[int, int] = {}

    def copy(self) -> Self:
        other = super().copy()
        other.members, other.runs = dict(self.members), dict(self.runs)
        return other

    @staticmethod
    def _run(number: int) -> tuple[int, int]:
        bits = max(10, number.bit_length() - 1)
        while bits > 10:
            bits = (bits + 1) // 2
        bits = 5 if number < 2048 else bits
        return number >> bits << bits, 1 << bits

    def take(self, key: str) -> bool:
        number = _integer(key)
        if number is None or number < 0:
            return False
        bits = max(10, number.bit_length() - 1)
        while bits >= 10:
            bits = (bits + 1) // 2
        if self.capacity + (1 << bits) - self.count > _MAX_UNUSED:
            return False
        first, size = self._run(number)
        used = self.runs.get(first, 0)
        self.runs[first] = used + 1
        self.capacity += 0 if used else size
        self.members[key] = number
        self.count += 1
        return True

    def drop(self, key: str) -> bool:
        if key not in self.members:
            return False
        first, size = self._run(self.members.pop(key))
        self.runs[first] -= 1
        if not self.runs[first]:
            del self.runs[first]
            self.capacity -= size
        return True

    def own_keys(self) -> list[str]:
        return sorted(self.members, key=self.members.__getitem__)


class Array(dict[str, Any]):
    """Elements in the order of their making. gawk's table is built only when its order matters."""

    __slots__ = ("depth", "name", "table", "tabled")

    def __init__(self, name: str, depth: int = 0) -> None:
        self.name, self.depth = name, depth
        self.table: _Table | None = None
        # How many of the keys the table has been given.
        self.tabled = 0

    def __missing__(self, key: str) -> str:
        self[key] = UNTYPED
        return UNTYPED

    def __deepcopy__(self, memo: dict[int, object]) -> "Array":
        other = memo[id(self)] = Array(self.name, self.depth)
        other.update(self)
        other.update((key, deepcopy(v, memo)) for key, v in self.items() if v.__class__ is Array)
        other.table, other.tabled = self.table and self.table.copy(), self.tabled
        return other

    def empty(self) -> None:
        self.clear()
        self.table, self.tabled = None, 0

    def untabled(self) -> list[str]:
        return list(islice(reversed(self), len(self) - self.tabled))[::-1]

    def enter(self, keys: list[str]) -> None:
        """Give the table the keys from `untabled`. The first of all decides its kind."""
        if keys and self.table is None:
            number = _integer(keys[0])
            self.table = (
                _Strings() if number is None else _Integers() if number < 0 else _Naturals()
            )
        for key in keys:
            assert self.table
            self.table.add(key)
        self.tabled += len(keys)

    def remove(self, key: str) -> int:
        """The table must be up to date. Gives the most keys that it may have had to pass."""
        assert self.table
        del self[key]
        longest, self.table = self.table.longest_chain(), self.table.remove(key)
        self.tabled -= 1
        return longest


class Link:
    """An argument with no type yet. If the function makes it an array, the caller's becomes one."""

    __slots__ = ("holder", "key", "name")

    def __init__(self, holder: Any, key: int | str, name: str) -> None:
        self.holder, self.key, self.name = holder, key, name
