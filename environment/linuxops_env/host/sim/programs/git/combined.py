"""The combined diff of a merge: the result against both of its parents at once."""

from collections.abc import Sequence
from typing import Final, NamedTuple

from linuxops_env.host.formats.git.errors import NotModelledError
from linuxops_env.host.formats.git.objects import NO_ID, Entry
from linuxops_env.host.sim.kernel.files import decode
from linuxops_env.host.sim.libc.line_diff import diff_lines, split_lines
from linuxops_env.host.sim.programs.git.changes import is_binary
from linuxops_env.host.sim.programs.git.patches import function_above
from linuxops_env.host.sim.programs.git.pathspec import quoted
from linuxops_env.host.sim.programs.git.repository import Repository

_CONTEXT: Final = 3


class _Row(NamedTuple):
    """`marks` has a `+`, `-` or space for each parent. `place` is its line in the result."""

    marks: str
    text: bytes
    place: int

    def is_in(self, parent: int) -> bool:
        return self.marks[parent] == ("-" if "-" in self.marks else " ")


def _rows(repo: Repository, parents: Sequence[list[bytes]], result: list[bytes]) -> list[_Row]:
    added = [[" ", " "] for _ in result]
    lost: dict[int, tuple[list[bytes], list[bytes]]] = {}
    for side, lines in enumerate(parents):
        for edit in diff_lines(lines, result, repo.budget, horizon=len(lines) + len(result)):
            lost.setdefault(edit.new_start, ([], []))[side].extend(lines[edit[0] : edit[1]])
            for marks in added[edit.new_start : edit.new_end]:
                marks[side] = "+"
    rows = []
    for place in range(len(result) + 1):
        first, second = lost.get(place, ([], []))
        at = 0
        for edit in diff_lines(first, second, repo.budget):
            rows += [_Row("--", line, place) for line in first[at : edit.old_start]]
            rows += [_Row("- ", line, place) for line in first[edit.old_start : edit.old_end]]
            rows += [_Row(" -", line, place) for line in second[edit.new_start : edit.new_end]]
            at = edit.old_end
        rows += [_Row("--", line, place) for line in first[at:]]
        rows += [_Row("".join(added[place]), line, place) for line in result[place : place + 1]]
    repo.budget.spend(10 * len(rows))
    return rows


def _spans(rows: Sequence[_Row]) -> list[range]:
    """The places to show. A group of changes that just takes one parent's side is left out."""
    groups: list[list[_Row]] = []
    for row in (row for row in rows if row.marks != "  "):
        if groups and row.place - groups[-1][-1].place < _CONTEXT + ("+" in groups[-1][-1].marks):
            groups[-1].append(row)
        else:
            groups.append([row])
    spans: list[range] = []
    for group in groups:
        sides = {row.marks.replace("-", "+") for row in group}
        if len(sides) > 1 or sides == {"++"}:
            start = max(0, group[0].place - _CONTEXT)
            if spans and start <= spans[-1].stop:
                start = spans.pop().start
            spans.append(range(start, group[-1].place + _CONTEXT + ("+" in group[-1].marks)))
    return spans


def combined_patch(
    repo: Repository,
    path: str,
    parents: Sequence[Entry | None],
    result: Entry | None,
    *,
    stored: bool = True,
) -> str:
    entries = [entry for entry in (*parents, result) if entry]
    contents = [repo.store.blob(entry.id) for entry in entries]
    if len(entries) != 3 or len({e.mode for e in entries}) > 1 or any(map(is_binary, contents)):
        raise NotModelledError("a combined diff of anything but two versions of a text file")
    first, second, lines = map(split_lines, contents)
    rows, text = _rows(repo, (first, second), lines), ""
    for span in _spans(rows):
        repo.budget.spend(len(rows))
        before = [row for row in rows if row.place < span.start]
        shown = [row for row in rows if row.place in span]
        ranges = [
            f"-{1 + sum(row.is_in(n) for row in before)},{sum(row.is_in(n) for row in shown)}"
            for n in (0, 1)
        ]
        ranges.append(f"+{span.start + 1},{sum('-' not in row.marks for row in shown)}")
        # git cuts the last character from this heading.
        text += (
            f"@@@ {' '.join(ranges)} @@@{function_above(lines, span.start)[:41][:-1].rstrip()}\n"
        )
        text += "".join(row.marks + decode(row.text).removesuffix("\n") + "\n" for row in shown)
    if stored and not text:
        return ""
    ids = [
        repo.short(oid)
        for oid in (*(e.id for e in entries[:2]), entries[2].id if stored else NO_ID)
    ]
    names = [quoted(repo, prefix + path) for prefix in ("", "a/", "b/")]
    return (
        "diff --cc {}\nindex {},{}..{}\n--- {}\n+++ {}\n".format(names[0], *ids, *names[1:]) + text
    )
