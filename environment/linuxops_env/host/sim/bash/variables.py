"""Where variables are kept: scopes, arrays and the environment."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Final, NamedTuple

from linuxops_env.host.sim.kernel.files import encode

_BUCKETS: Final = 1024
_MOST_HASHED: Final = 256
ELEMENT_BYTES: Final = 100


@lru_cache(maxsize=4096)
def _hash(key: str) -> int:
    """FNV-1 over signed bytes."""
    value = 2166136261
    for byte in encode(key):
        value = (value * 16777619 ^ (byte - 256 if byte > 127 else byte)) & 0xFFFFFFFF
    return value


def in_table_order(keys: Iterable[str], buckets: int = _BUCKETS) -> list[str]:
    """The order in which bash walks a hash table, given the order in which it was filled.

    Scripts print associative arrays unsorted, so it shows.
    """
    filled: list[str] = []
    for key in keys:
        if len(filled) >= 2 * buckets:
            filled, buckets = in_table_order(filled, buckets), 4 * buckets
        filled.append(key)
    # The newest comes first in each bucket.
    filled.reverse()
    return sorted(filled, key=lambda key: _hash(key[:_MOST_HASHED]) % buckets)


class Array:
    """Keys are numbers, or text if it is associative. Only its `owner` may change it.

    `end` is one past the highest index.
    """

    __slots__ = ("_is_sorted", "end", "is_associative", "items", "owner", "paid_at")

    def __init__(self, is_associative: bool, values: Iterable[str] = ()) -> None:
        self.is_associative, self._is_sorted = is_associative, True
        self.items: dict[int | str, str] = dict(enumerate(values))
        self.end = len(self.items)
        self.owner: object = None
        self.paid_at = -1

    def copy(self) -> "Array":
        copy = Array(self.is_associative)
        copy.items, copy._is_sorted, copy.end = self.items.copy(), self._is_sorted, self.end
        return copy

    def keys(self) -> Sequence[int | str]:
        if self.is_associative:
            return in_table_order(map(str, self.items))
        return list(self.items) if self._is_sorted else sorted(self.items)

    def values(self) -> list[str]:
        if self._is_sorted and not self.is_associative:
            return list(self.items.values())
        return [self.items[key] for key in self.keys()]

    def pairs(self) -> list[tuple[str, str]]:
        return [(str(key), self.items[key]) for key in self.keys()]

    @property
    def listing_work(self) -> int:
        """What it costs to put the elements in order."""
        if not self.is_associative:
            return len(self.items) >> (5 if self._is_sorted else 2)
        hashed = sum(min(len(str(key)), _MOST_HASHED) for key in self.items)
        return 2 * len(self.items) + (hashed >> 3)

    @property
    def first_key(self) -> int | str:
        """The element that the bare name stands for."""
        return "0" if self.is_associative else 0

    def put(self, key: int | str, value: str) -> None:
        if type(key) is int:
            if key >= self.end:
                self.end = key + 1
            elif key not in self.items:
                self._is_sorted = False
        self.items[key] = value

    def extend(self, values: Sequence[str]) -> None:
        self.items.update(enumerate(values, self.end))
        self.end += len(values)

    def remove(self, key: int | str) -> int:
        """Gives the work that it took."""
        if self.items.pop(key, None) is None or key != self.end - 1:
            return 0
        if self.end - 2 in self.items:
            self.end -= 1
            return 0
        self.end = int(max(self.items, default=-1)) + 1
        return len(self.items) >> 5


class Variable(NamedTuple):
    """`flags` has declare's letters; `d` if the shell works its value out when asked; and
    `o` if it was declared local over an assignment before a command, in that command's scope.

    `scope` is 0 for a global, and `hidden` is the variable of the same name further out.
    """

    value: str | Array | None
    flags: str = ""
    scope: int = 0
    hidden: "Variable | None" = None


class Scope(NamedTuple):
    """A function's, or that of the assignments before a command.

    `function` is the number of the innermost that is a function's, or 0.
    """

    is_function: bool
    function: int = 0
    names: tuple[str, ...] = ()


class Variables:
    """`visible` has the innermost variable of each name."""

    def __init__(self, visible: dict[str, Variable]) -> None:
        self.visible = visible
        self.scopes: list[Scope] = [Scope(False)]
        self._token = object()
        # How often the script has had them shared. A fork of the host must not alter its work.
        self.sharings = 0
        self._environment: Mapping[str, str] | None = None
        # The state of $RANDOM, which an expansion changes as it would a variable.
        self.seed, self.last_random = 0, -1

    def copy(self, *, by_script: bool = True) -> "Variables":
        copy = Variables(self.visible.copy())
        copy.sharings = self.sharings = self.sharings + by_script
        copy.scopes, copy._environment = self.scopes.copy(), self._environment
        copy.seed, copy.last_random, self._token = self.seed, self.last_random, object()
        return copy

    def find(self, name: str, scope: int | None = None) -> Variable | None:
        """The one that is seen from a scope."""
        variable = self.visible.get(name)
        while scope is not None and variable is not None and variable.scope > scope:
            variable = variable.hidden
        return variable

    def text(self, name: str) -> str | None:
        """For a variable that steers the shell, such as PATH."""
        variable = self.visible.get(name)
        value = variable and variable.value
        return value.items.get(value.first_key) if isinstance(value, Array) else value

    def store(self, name: str, value: str | Array | None, flags: str, scope: int) -> None:
        """Make or replace the variable of that name in a scope."""
        inner, outer = [], self.visible.get(name)
        if "x" in flags or (outer is not None and "x" in outer.flags):
            self._environment = None
        while outer is not None and outer.scope > scope:
            inner.append(outer)
            outer = outer.hidden
        if outer is not None and outer.scope == scope:
            outer = outer.hidden
        elif scope:
            is_function, function, names = self.scopes[scope]
            self.scopes[scope] = Scope(is_function, function, (*names, name))
        variable = tuple.__new__(Variable, (value, flags, scope, outer))
        for each in reversed(inner):
            variable = each._replace(hidden=variable)
        self.visible[name] = variable

    def remove(self, name: str) -> None:
        """Take the innermost away."""
        variable = self.visible.pop(name)
        if variable.hidden is not None:
            self.visible[name] = variable.hidden
        if "x" in variable.flags or variable.hidden is not None:
            self._environment = None

    def own(self, array: Array) -> Array:
        """The array, or a copy of it, that is safe to change. Store it afterwards."""
        if array.owner is not self._token:
            array = array.copy()
            array.owner, array.paid_at = self._token, self.sharings
        return array

    def push(self, *, is_function: bool) -> None:
        function = len(self.scopes) if is_function else self.function_scope
        self.scopes.append(Scope(is_function, function))

    def pop(self) -> None:
        depth = len(self.scopes) - 1
        for name in self.scopes.pop().names:
            if (variable := self.visible.get(name)) is not None and variable.scope == depth:
                self.remove(name)

    @contextmanager
    def without_innermost(self) -> Iterator[None]:
        """For a while, as it was before the last scope was pushed."""
        scope, depth = self.scopes[-1], len(self.scopes) - 1
        found = {name: self.visible.get(name) for name in scope.names}
        self.pop()
        try:
            yield
        finally:
            self.push(is_function=scope.is_function)
            for name, variable in found.items():
                if variable is not None and variable.scope == depth:
                    self.store(name, variable.value, variable.flags, depth)

    @property
    def function_scope(self) -> int:
        return self.scopes[-1].function

    def is_temporary(self, variable: Variable) -> bool:
        """Whether it comes of an assignment before a command."""
        return bool(variable.scope) and not self.scopes[variable.scope].is_function

    def environment(self) -> Mapping[str, str]:
        if self._environment is None:
            values: dict[str, str] = {}
            for name, top in self.visible.items():
                for variable in _chain(top) if top.hidden or "x" in top.flags else ():
                    if "x" in variable.flags and variable.value is not None:
                        if type(variable.value) is str:
                            values[name] = variable.value
                        break
            self._environment = {name: values[name] for name in in_table_order(values)}
        return self._environment

    def size(self) -> tuple[int, int]:
        """How many values there are, and about how many bytes they take."""
        count = size = 0
        for variable in (each for top in self.visible.values() for each in _chain(top)):
            value = variable.value
            items = value.items if isinstance(value, Array) else {0: value or ""}
            count, size = count + len(items), size + sum(map(len, items.values()))
            if isinstance(value, Array) and value.is_associative:
                size += sum(len(str(key)) for key in items)
        return count, size + sum(map(len, self.visible)) + ELEMENT_BYTES * count


def _chain(variable: Variable | None) -> Iterator[Variable]:
    while variable is not None:
        yield variable
        variable = variable.hidden
