"""git blame."""

import heapq
import re

from linuxops_env.host.formats.git.errors import NotModelledError, fatal, usage
from linuxops_env.host.formats.git.objects import NO_ID, Person
from linuxops_env.host.sim.kernel.files import decode
from linuxops_env.host.sim.libc.line_diff import diff_lines, split_lines
from linuxops_env.host.sim.programs.git.changes import compare, with_renames
from linuxops_env.host.sim.programs.git.pathspec import from_top
from linuxops_env.host.sim.programs.git.repository import Repository
from linuxops_env.host.sim.programs.git.revisions import require
from linuxops_env.host.sim.programs.git.times import show_date
from linuxops_env.host.sim.programs.git.worktree import WorkTree


def _kept_lines(repo: Repository, old: str, new: str) -> dict[int, int]:
    """For each line of the new blob that the old one has too, its number there."""
    before, after = split_lines(repo.store.blob(old)), split_lines(repo.store.blob(new))
    kept, x, y = dict[int, int](), 0, 0
    for edit in diff_lines(before, after, repo.budget, horizon=len(before) + len(after)):
        kept.update(zip(range(y, edit.new_start), range(x, edit.old_start), strict=True))
        x, y = edit.old_end, edit.new_end
    return kept | dict(zip(range(y, len(after)), range(x, len(before)), strict=True))


def _earlier_name(repo: Repository, parent: str, oid: str, path: str) -> str | None:
    if (entry := repo.store.entry_at(parent, path)) and entry.kind == "blob":
        return path
    changes = with_renames(repo.store, compare(*repo.store.differing(parent, oid)))
    return next((c.source for c in changes if c.path == path and c.status == "R"), None)


def _origins(repo: Repository, start: str, path: str, blob: str) -> dict[int, tuple[str, str]]:
    """For each line of the blob, the commit that it came from and the file's name there."""
    store, count = repo.store, len(split_lines(repo.store.blob(blob)))
    origins = dict.fromkeys(range(count), (NO_ID, path))
    # Each suspect holds its blob's line numbers, with those that they have in the result.
    queue = [(0, NO_ID, path, blob, [(number, number) for number in range(count)])]
    while queue:
        _, oid, name, blob, lines = heapq.heappop(queue)
        for parent in [start] if oid == NO_ID else store.commit(oid).parents:
            earlier = name if oid == NO_ID else _earlier_name(repo, parent, oid, name)
            if lines and earlier and (entry := store.entry_at(parent, earlier)):
                kept = _kept_lines(repo, entry.id, blob)
                passed = [(kept[own], final) for own, final in lines if own in kept]
                lines = [(own, final) for own, final in lines if own not in kept]
                age = -store.commit(parent).committer.time
                heapq.heappush(queue, (age, parent, earlier, entry.id, passed))
        origins |= {final: (oid, name) for _, final in lines}
    return origins


def _range(text: str, path: str, count: int) -> range:
    found = re.fullmatch(r"([0-9]{0,9})(?:,(\+?)([0-9]{0,9}))?", text)
    if found is None:
        raise NotModelledError(f"the range {text}")
    first = max(1, int(found[1] or 1))
    if text and first > count:
        raise fatal(f"file {path} has only {count} line{'s' * (count != 1)}")
    last = int(found[3] or count) + (first - 1 if found[2] else 0)
    return range(max(0, min(first, last) - 1), min(count, max(first, last)))


def blame(repo: Repository, args: list[str]) -> None:
    given, store = repo.parse("L= s l e|show-email date=", args), repo.store
    if len(given.words) not in (1, 2):
        raise usage("blame [<options>] [<rev>] [--] <file>")
    name, path = ["HEAD", *given.words][-2], from_top(repo, given.words[-1])
    start = require(repo, name, "commit", "bad revision '{}'")
    entry = store.entry_at(start, path)
    if len(given.words) == 1 and (entry or path in repo.index):
        if (entry := WorkTree(repo).entry(path)) is None:
            raise fatal(f"Cannot lstat '{path}': No such file or directory")
    elif entry is None or entry.kind != "blob":
        shown = path if given.words[1:] else f"'{path}'"
        raise fatal(f"no such path {shown} in {name}")
    lines, origins = split_lines(store.blob(entry.id)), _origins(repo, start, path, entry.id)
    numbers = sorted({n for text in given.all("L") or [""] for n in _range(text, path, len(lines))})
    nobody = Person("Not Committed Yet", "not.committed.yet", int(repo.process.now))
    rows = []
    for number in numbers:
        oid, source = origins[number]
        who = nobody if oid == NO_ID else store.commit(oid).author
        label = "^" * (oid != NO_ID and not store.commit(oid).parents) + oid
        date = show_date(who, given.get("date") or "iso", repo.process.now)
        repo.budget.spend(40)
        rows.append((label, source, f"<{who.email}>" if "e" in given else who.name, date))
    widths = [max((len(row[column]) for row in rows), default=0) for column in range(4)]
    renamed = any(row[1] != path for row in rows)
    for number, (label, source, author, date) in zip(numbers, rows, strict=True):
        text = label[: 40 if "l" in given else 8] + f" {source:{widths[1]}}" * renamed
        text += f" ({author:{widths[2]}} {date:{widths[3]}}" * ("s" not in given)
        line = decode(lines[number]).removesuffix("\n")
        repo.process.print(f"{text} {number + 1:{len(str(numbers[-1] + 1))}}) {line}")
