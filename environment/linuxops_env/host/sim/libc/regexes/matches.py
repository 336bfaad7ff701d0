"""A match from any engine, with the methods of `re.Match`."""

from collections.abc import Mapping, Sequence
from typing import Any, AnyStr, Generic


class Found(Generic[AnyStr]):
    __slots__ = ("_names", "regs", "string")

    def __init__(
        self, string: AnyStr, regs: Sequence[tuple[int, int]], names: Mapping[str, int]
    ) -> None:
        self.string: AnyStr = string
        self.regs, self._names = regs, names

    def span(self, group: int | str = 0) -> tuple[int, int]:
        return self.regs[group if isinstance(group, int) else self._names[group]]

    def start(self, group: int | str = 0) -> int:
        return self.span(group)[0]

    def end(self, group: int | str = 0) -> int:
        return self.span(group)[1]

    def group(self, group: int | str = 0) -> AnyStr | Any:
        """None if the group took no part."""
        start, end = self.span(group)
        return None if start < 0 else self.string[start:end]

    __getitem__ = group

    def groups(self, default: Any = None) -> tuple[AnyStr | Any, ...]:
        return tuple(default if a < 0 else self.string[a:b] for a, b in self.regs[1:])

    def groupdict(self, default: Any = None) -> dict[str, AnyStr | Any]:
        groups = self.groups(default)
        return {name: groups[number - 1] for name, number in self._names.items()}
