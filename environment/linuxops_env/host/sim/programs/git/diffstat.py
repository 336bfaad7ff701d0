"""The table of `--stat`, and the lines of `--summary`."""

import posixpath
from collections.abc import Sequence
from typing import Final, NamedTuple

from linuxops_env.host.sim.programs.git.changes import Change
from linuxops_env.host.sim.programs.git.pathspec import quoted
from linuxops_env.host.sim.programs.git.repository import Repository
from linuxops_env.host.sim.programs.git.times import counted

STAT_WIDTH: Final = 80


class Tally(NamedTuple):
    """Lines, or for a binary file its sizes after and before."""

    name: str
    added: int
    removed: int
    binary: bool = False


def stat_name(repo: Repository, change: Change) -> str:
    """For a rename, the directories that both names share are written once."""
    old, new = quoted(repo, change.source), quoted(repo, change.path)
    if old == new or '"' in old + new:
        return new if old == new else f"{old} => {new}"
    start = posixpath.commonprefix([old, new]).rfind("/") + 1
    # The slash that ends the shared start may also begin the shared end.
    tails = [name[max(0, start - 1) :][::-1] for name in (old, new)]
    end = posixpath.commonprefix(tails).rfind("/") + 1
    middle = f"{old[start : len(old) - end]} => {new[start : len(new) - end]}"
    return f"{old[:start]}{{{middle}}}{old[len(old) - end :]}" if start or end else middle


def totals(tallies: Sequence[Tally]) -> str:
    added = sum(tally.added for tally in tallies if not tally.binary)
    removed = sum(tally.removed for tally in tallies if not tally.binary)
    text = f" {counted(len(tallies), 'file')} changed"
    text += f", {counted(added, 'insertion')}(+)" * bool(added or not removed)
    return text + f", {counted(removed, 'deletion')}(-)" * bool(removed or not added) + "\n"


def _bar(tally: Tally, room: int, most: int) -> str:
    def scaled(count: int) -> int:
        return count and 1 + count * (room - 1) // most

    added, removed = tally.added, tally.removed
    if room <= most:
        total = max(scaled(added + removed), 2 * bool(added and removed))
        added = scaled(added) if added < removed else total - scaled(removed)
        removed = total - added
    return "+" * added + "-" * removed


def table(tallies: Sequence[Tally], width: int) -> str:
    most = max((t.added + t.removed for t in tallies if not t.binary), default=0)
    sizes = [len(f"{t.added}{t.removed}") + 10 for t in tallies if t.binary]
    digits = max(len(str(most)), 3 * bool(sizes))
    width = max(width, 22 + digits)
    names, bars, free = max(len(t.name) for t in tallies), max([most, *sizes]), width - digits - 6
    if names + bars > free:
        bars = min(bars, max(6, width * 3 // 8 - digits - 6))
        names = min(names, free - bars)
        bars = free - names
    lines = []
    for tally in tallies:
        name = tally.name
        if len(name) > names:
            name = name[len(name) - names + 3 :]
            name = "..." + name[max(0, name.find("/")) :]
        figure = f"{tally.added + tally.removed:{digits}} {_bar(tally, bars, most or 1)}".rstrip()
        if tally.binary:
            figure = f"{'Bin':>{digits}}"
            figure += f" {tally.removed} -> {tally.added} bytes" * bool(tally.added + tally.removed)
        lines.append(f" {name:{names}} | {figure}\n")
    return "".join(lines) + totals(tallies)


def summary(repo: Repository, change: Change) -> str:
    old, new, name = change.old, change.new, stat_name(repo, change)
    if not (old and new):
        entry = old or new
        return f" {'delete' if old else 'create'} mode {entry.mode:o} {name}\n" if entry else ""
    mode = f" mode change {old.mode:o} => {new.mode:o}"
    if change.status == "R":
        return f" rename {name} ({change.similarity}%)\n" + f"{mode}\n" * (old.mode != new.mode)
    return f"{mode} {name}\n" * (old.mode != new.mode)
