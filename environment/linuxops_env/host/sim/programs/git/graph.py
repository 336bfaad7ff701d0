"""The lines that `--graph` draws to the left of a log."""

from collections.abc import Sequence


class Graph:
    """Each lane waits for one commit. A merge opens lanes, and lanes that agree run together."""

    def __init__(self) -> None:
        self._lanes: list[str] = []
        self._rows: list[str] = []
        self._width = 0

    def advance(self, oid: str, parents: Sequence[str]) -> str:
        """Lay out a commit's rows, and give the prefix for a blank line above it."""
        above = "| " * len(self._lanes)
        lanes = self._lanes if oid in self._lanes else [*self._lanes, oid]
        at, beyond = lanes.index(oid), len(lanes) - lanes.index(oid) - 1
        extra = len(parents) - 2
        self._rows = ["| " * at + "* " + "| " * beyond]
        if extra > 0:
            self._rows = ["| " * at + "*" + "-" * (2 * extra - 1) + ". " + "\\ " * beyond]
        if extra >= 0:
            self._rows.append("| " * at + "|\\" + " \\" * (extra + beyond))
        edges = [*lanes[:at], *(parents or [""]), *lanes[at + 1 :]]
        self._lanes, self._width = list(dict.fromkeys(filter(None, edges))), 2 * len(edges)
        moving = [(2 * n, 2 * self._lanes.index(edge)) for n, edge in enumerate(edges) if edge]
        while any(place != goal for place, goal in moving):
            row = [" "] * self._width
            for place, goal in moving:
                row[place - (place != goal)] = "|" if place == goal else "/"
            self._rows.append("".join(row))
            moving = [(max(goal, place - 2), goal) for place, goal in moving]
        return above.ljust(self._width)

    def prefix(self) -> str:
        return (self._rows.pop(0) if self._rows else "| " * len(self._lanes)).ljust(self._width)

    def beside(self, text: str) -> str:
        """The text with a row before each line, and then the rows that are left."""
        *whole, rest = text.split("\n")
        lines = [self.prefix() + line for line in whole + [rest] * bool(rest)]
        lines += [self.prefix() for _ in range(len(self._rows))]
        return "\n".join(lines) + "\n" * bool(lines and not rest)
