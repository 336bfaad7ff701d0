"""Which lines differ between two texts: a shortest edit script, placed as GNU diff places it."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from linuxops_env.host.sim.kernel.budget import Budget


class Change(NamedTuple):
    """old[old_start:old_end] is replaced by new[new_start:new_end]. Either may be empty."""

    old_start: int
    old_end: int
    new_start: int
    new_end: int


def split_lines(data: bytes) -> list[bytes]:
    """Lines with their newlines. Only the last may lack one."""
    *whole, rest = data.split(b"\n")
    return [line + b"\n" for line in whole] + ([rest] if rest else [])


def diff_lines(
    old: Sequence[Hashable], new: Sequence[Hashable], budget: Budget, *, horizon: int = 0
) -> list[Change]:
    """The changes in order. One may slide up to `horizon` lines into the common start or end."""
    budget.spend((len(old) + len(new)) >> 1)
    shorter, head, tail = min(len(old), len(new)), 0, 0
    while head < shorter and old[head] == new[head]:
        head += 1
    head = max(0, head - horizon)
    while tail < shorter - head and old[-1 - tail] == new[-1 - tail]:
        tail += 1
    tail = max(0, tail - horizon)
    numbers: dict[Hashable, int] = {}
    left = [numbers.setdefault(line, len(numbers)) for line in old[head : len(old) - tail]]
    right = [numbers.setdefault(line, len(numbers)) for line in new[head : len(new) - tail]]
    removed, added = _mark(left, right, budget)
    _slide(left, removed, added, budget)
    _slide(right, added, removed, budget)
    changes, x, y = [], 0, 0
    while x < len(left) or y < len(right):
        if removed[x] or added[y]:
            x_end, y_end = removed.index(False, x), added.index(False, y)
            changes.append(Change(head + x, head + x_end, head + y, head + y_end))
            x, y = x_end, y_end
        x, y = x + 1, y + 1
    return changes


def group_hunks(changes: Sequence[Change], context: int) -> list[list[Change]]:
    """Gather the changes whose context would touch."""
    hunks: list[list[Change]] = []
    for change in changes:
        if hunks and change.old_start - hunks[-1][-1].old_end <= 2 * context:
            hunks[-1].append(change)
        else:
            hunks.append([change])
    return hunks


def hunk_extent(hunk: Sequence[Change], old_length: int, context: int) -> Change:
    """The lines that a hunk shows, context included."""
    first, last = hunk[0], hunk[-1]
    before, after = min(context, first.old_start), min(context, old_length - last.old_end)
    return Change(
        first.old_start - before,
        last.old_end + after,
        first.new_start - before,
        last.new_end + after,
    )


def marked(prefix: bytes, lines: Sequence[bytes]) -> bytes:
    text = b"".join([prefix + line for line in lines])
    return text if not text or text[-1] == 10 else text + b"\n\\ No newline at end of file\n"


def unified_hunk(
    old: Sequence[bytes], new: Sequence[bytes], hunk: Sequence[Change], context: int
) -> tuple[bytes, bytes]:
    """The `@@ ... @@` heading, without its newline, and the lines below it."""
    extent = hunk_extent(hunk, len(old), context)
    parts, position = [], extent.old_start
    for change in hunk:
        parts.append(marked(b" ", old[position : change.old_start]))
        parts.append(marked(b"-", old[change.old_start : change.old_end]))
        parts.append(marked(b"+", new[change.new_start : change.new_end]))
        position = change.old_end
    parts.append(marked(b" ", old[position : extent.old_end]))
    heading = f"@@ -{_unified_range(*extent[:2])} +{_unified_range(*extent[2:])} @@"
    return heading.encode(), b"".join(parts)


def _unified_range(start: int, end: int) -> str:
    return f"{end}" if end - start == 1 else f"{start + (end > start)},{end - start}"


def _mark(left: list[int], right: list[int], budget: Budget) -> tuple[list[bool], list[bool]]:
    """Flag the changed lines. A last False stands for both the line before and the line after."""
    removed, added = [True] * len(left) + [False], [True] * len(right) + [False]
    # A line that the other side lacks cannot be kept, so the search need not see it.
    shared = set(left) & set(right)
    x_places = [place for place, line in enumerate(left) if line in shared]
    y_places = [place for place, line in enumerate(right) if line in shared]
    xs, ys = [left[place] for place in x_places], [right[place] for place in y_places]
    pending = [(0, len(xs), 0, len(ys))]
    while pending:
        x0, x1, y0, y1 = pending.pop()
        while x0 < x1 and y0 < y1 and xs[x0] == ys[y0]:
            removed[x_places[x0]] = added[y_places[y0]] = False
            x0, y0 = x0 + 1, y0 + 1
        while x0 < x1 and y0 < y1 and xs[x1 - 1] == ys[y1 - 1]:
            x1, y1 = x1 - 1, y1 - 1
            removed[x_places[x1]] = added[y_places[y1]] = False
        if x0 < x1 and y0 < y1:
            x, y = _midpoint(xs[x0:x1], ys[y0:y1], budget)
            pending += [(x0, x0 + x, y0, y0 + y), (x0 + x, x1, y0 + y, y1)]
    return removed, added


def _midpoint(xs: list[int], ys: list[int], budget: Budget) -> tuple[int, int]:
    """A point halfway along a shortest path, by Myers's search from both ends.

    Each front maps a diagonal (x - y) to the furthest x reached on it.
    """
    width, height = len(xs), len(ys)
    odd = (width - height) & 1
    forward, backward = {0: 0}, {width - height: width}
    while True:
        steps, reached = 0, {}
        for diagonal in _next_diagonals(forward, width, height):
            start = x = max(forward.get(diagonal - 1, -2) + 1, forward.get(diagonal + 1, -1))
            while x < width and x - diagonal < height and xs[x] == ys[x - diagonal]:
                x += 1
            if odd and diagonal in backward and backward[diagonal] <= x:
                return x, x - diagonal
            reached[diagonal], steps = x, steps + x - start
        forward, reached = reached, {}
        for diagonal in _next_diagonals(backward, width, height):
            start = x = min(
                backward.get(diagonal - 1, width + 1), backward.get(diagonal + 1, width + 2) - 1
            )
            while x > 0 and x - diagonal > 0 and xs[x - 1] == ys[x - diagonal - 1]:
                x -= 1
            if not odd and diagonal in forward and x <= forward[diagonal]:
                return x, x - diagonal
            reached[diagonal], steps = x, steps + start - x
        backward = reached
        budget.spend(2 + len(forward) + (steps >> 2))


def _next_diagonals(front: dict[int, int], width: int, height: int) -> range:
    highest, lowest = next(iter(front)), next(reversed(front))
    highest += 1 if highest < width else -1
    lowest += -1 if lowest > -height else 1
    return range(highest, lowest - 1, -2)


def _slide(lines: list[int], changed: list[bool], other: list[bool], budget: Budget) -> None:
    """Merge runs of changes where equal lines allow, then move each down as far as it goes,
    or to the lowest place where it faces a change on the other side."""
    # faces[n]: the other side has a change after its first n unchanged lines.
    faces = [other[place - 1] for place, flag in enumerate(other) if not flag]
    end = kept = 0
    while end < len(lines):
        if not changed[end]:
            end, kept = end + 1, kept + 1
            continue
        start, end, length, best = end, changed.index(False, end), 0, 0
        while length != end - start:
            length = end - start
            while start and lines[start - 1] == lines[end - 1]:
                start, end, kept = start - 1, end - 1, kept - 1
                changed[start], changed[end] = True, False
                while changed[start - 1]:
                    start -= 1
            best, highest = end if faces[kept] else len(lines), start
            while end < len(lines) and lines[start] == lines[end]:
                changed[start], changed[end] = False, True
                start, end, kept = start + 1, changed.index(False, end), kept + 1
                best = end if faces[kept] else best
            budget.spend(start - highest)
        while best < end:
            start, end, kept = start - 1, end - 1, kept - 1
            changed[start], changed[end] = True, False
