"""Merging two sets of changes to the same files."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from linuxops_env.host.formats.git.errors import NotModelledError
from linuxops_env.host.formats.git.objects import LINK, Entry, Snapshot
from linuxops_env.host.sim.kernel.budget import Budget
from linuxops_env.host.sim.kernel.files import encode
from linuxops_env.host.sim.libc.line_diff import Change, diff_lines, split_lines
from linuxops_env.host.sim.programs.git.changes import compare, is_binary, with_renames
from linuxops_env.host.sim.programs.git.repository import Repository
from linuxops_env.host.sim.programs.git.worktree import WorkTree, folders_of

# Conflicts with no more than this many lines between them are shown as one.
_NEAR = 3
_Pair = tuple[list[bytes], list[bytes]]


def _regions(edits: Sequence[Sequence[Change]]) -> list[tuple[int, int, list[int]]]:
    """Runs of the base that are changed, with how much each side has grown by their end."""
    regions: list[tuple[int, int, list[int]]] = []
    growth = [0, 0]
    for edit, side in sorted((change, n) for n in (0, 1) for change in edits[n]):
        start, end = edit.old_start, edit.old_end
        if regions and start <= regions[-1][1]:
            start, reached, _ = regions.pop()
            end = max(end, reached)
        growth[side] = edit.new_end - edit.old_end
        regions.append((start, end, list(growth)))
    return regions


def _pieces(base: list[bytes], sides: _Pair, budget: Budget) -> list[_Pair]:
    """The merged file as our lines and theirs, which are the same where there is no conflict."""
    edits = [diff_lines(base, side, budget, horizon=len(base) + len(side)) for side in sides]
    pieces: list[_Pair] = []
    done, before = 0, [0, 0]
    for start, end, after in _regions(edits):
        ours, theirs = (sides[n][start + before[n] : end + after[n]] for n in (0, 1))
        pieces.append((base[done:start], base[done:start]))
        if base[start:end] in (ours, theirs):
            ours = theirs = theirs if ours == base[start:end] else ours
        at = 0
        for edit in diff_lines(ours, theirs, budget):
            pieces.append((ours[at : edit.old_start], ours[at : edit.old_start]))
            pieces.append(
                (ours[edit.old_start : edit.old_end], theirs[edit.new_start : edit.new_end])
            )
            at = edit.old_end
        pieces.append((ours[at:], ours[at:]))
        done, before = end, after
    return [*pieces, (base[done:], base[done:])]


def merge_text(
    contents: Sequence[bytes], labels: Sequence[str], favour: int | None, budget: Budget
) -> tuple[bytes, bool]:
    """From the base, ours and theirs: the result, and whether it has conflicts."""
    base, ours, theirs = map(split_lines, contents)
    runs: list[_Pair] = []
    for left, right in _pieces(base, (ours, theirs), budget):
        if favour is not None:
            left = right = (left, right)[favour]
        if runs and left == right and runs[-1][0] == runs[-1][1]:
            left = right = runs.pop()[0] + left
        elif left != right and len(runs) > 1 and len(runs[-1][0]) <= _NEAR:
            between, earlier = runs.pop()[0], runs.pop()
            left, right = earlier[0] + between + left, earlier[1] + between + right
        budget.spend(len(left) >> 4)
        runs.append((left, right))
    parts = []
    for pair in runs:
        texts = [b"".join(lines) for lines in pair]
        if texts[0] != texts[1]:
            first, second = (text + b"\n" * (text[-1:] not in b"\n") for text in texts)
            texts[0] = b"<<<<<<< %b\n%b=======\n%b>>>>>>> %b\n" % (
                encode(labels[0]), first, second, encode(labels[1]),
            )  # fmt: skip
        parts.append(texts[0])
    return b"".join(parts), any(left != right for left, right in runs)


@dataclass
class Merge:
    """`files` is what goes in the work tree, conflict markers and all."""

    repo: Repository
    labels: tuple[str, str]
    favour: int | None = None
    files: Snapshot = field(default_factory=dict)
    conflicts: dict[str, dict[int, Entry]] = field(default_factory=dict)
    messages: list[str] = field(default_factory=list)

    def compute(self, base: Snapshot, ours: Snapshot, theirs: Snapshot) -> None:
        base, ours, theirs = self._aligned(base, ours, theirs)
        for path in sorted({*base, *ours, *theirs}):
            old, left, right = base.get(path), ours.get(path), theirs.get(path)
            if left == right or old in (left, right):
                entry = right if old == left else left
            elif left and right:
                entry = self._of_contents(path, old, left, right)
            else:
                entry, (gone, kept) = left or right, self.labels[:: -1 if left else 1]
                self._conflict(
                    path,
                    (old, left, right),
                    f"(modify/delete): {path} deleted in {gone} and modified in {kept}.  "
                    f"Version {kept} of {path} left in tree.",
                )
            if entry:
                self.files[path] = entry
        if any(folder[:-1] in self.files for path in self.files for folder in folders_of(path)):
            raise NotModelledError("a merge of a file with a directory")

    def _aligned(self, *snapshots: Snapshot) -> list[Snapshot]:
        """Where one side renamed a file, give it that name on all three."""
        base, *sides = (dict(snapshot) for snapshot in snapshots)
        found = [with_renames(self.repo.store, compare(base, side)) for side in sides]
        renames = [{c.source: c.path for c in changes if c.status == "R"} for changes in found]
        for side, other in ((0, 1), (1, 0)):
            for source, path in renames[side].items():
                if renames[other].get(source) != path:
                    if source not in sides[other] or path in sides[other]:
                        raise NotModelledError("a merge in which renames conflict")
                    sides[other][path] = sides[other].pop(source)
                if source in base:
                    base[path] = base.pop(source)
        return [base, *sides]

    def _conflict(self, path: str, entries: Sequence[Entry | None], message: str) -> None:
        self.conflicts[path] = {stage: entry for stage, entry in enumerate(entries, 1) if entry}
        self.messages.append(f"CONFLICT {message}")

    def _of_contents(self, path: str, old: Entry | None, left: Entry, right: Entry) -> Entry:
        repo, mode = self.repo, right.mode if old and old.mode == left.mode else left.mode
        if left.id == right.id or (old and old.id in (left.id, right.id)):
            return Entry(mode, right.id if old and old.id == left.id else left.id)
        contents = [repo.store.blob(entry.id) if entry else b"" for entry in (old, left, right)]
        if LINK in (left.mode, right.mode):
            raise NotModelledError("a merge of symbolic links")
        if any(map(is_binary, contents)):
            data, conflicted = contents[1 + (self.favour or 0)], self.favour is None
            warning = "warning: Cannot merge binary files: {} ({} vs. {})".format(
                path, *self.labels
            )
            self.messages += [warning] * conflicted
        else:
            data, conflicted = merge_text(contents, self.labels, self.favour, repo.budget)
        self.messages.append(f"Auto-merging {path}")
        if conflicted:
            kind = "content" if old else "add/add"
            self._conflict(path, (old, left, right), f"({kind}): Merge conflict in {path}")
        return Entry(mode, repo.put("blob", data))

    def apply(self, base: Snapshot, theirs: Snapshot) -> None:
        """Merge into the index and the work tree."""
        index, ours = self.repo.index, dict(self.repo.index.files)
        self.compute(base, ours, theirs)
        WorkTree(self.repo).move(ours, self.files, "merge")
        for path, stages in self.conflicts.items():
            index.set(path, None)
            index.conflicts[path] = stages
        self.repo.save_index()
        self.repo.process.write("".join(f"{message}\n" for message in self.messages))

    def conflict_note(self) -> str:
        listed = "".join(f"#\t{path}\n" for path in self.conflicts)
        return f"\n# Conflicts:\n{listed}" if listed else ""


def favoured_side(options: Sequence[str]) -> int | None:
    """From the values of -X."""
    if unknown := set(options) - {"ours", "theirs"}:
        raise NotModelledError(f"the strategy option {min(unknown)}")
    return ("ours", "theirs").index(options[-1]) if options else None
