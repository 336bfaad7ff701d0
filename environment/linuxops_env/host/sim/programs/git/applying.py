"""git apply, for patches to text files."""

import re
from dataclasses import dataclass, field
from typing import Final

from linuxops_env.host.formats.git.errors import FATAL_STATUS, GitError, NotModelledError
from linuxops_env.host.formats.git.objects import FILE, Entry
from linuxops_env.host.sim.kernel.files import decode, encode
from linuxops_env.host.sim.libc.line_diff import split_lines
from linuxops_env.host.sim.programs.git.invocation import Arguments
from linuxops_env.host.sim.programs.git.repository import Repository
from linuxops_env.host.sim.programs.git.worktree import WorkTree

_HUNK: Final = re.compile(r"@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@")
_MODE: Final = re.compile(r"(old|new|deleted file|new file) mode (100644|100755|120000)")
_UNMODELLED: Final = ("Binary files ", "GIT binary patch", "copy from ", 'diff --git "', '--- "')

# Each of these pairs is the old side, then the new.
_Hunk = tuple[list[int], list[list[str]]]


@dataclass
class _Patch:
    """A name is None on the side where the file does not exist."""

    names: list[str | None]
    modes: list[int | None] = field(default_factory=lambda: [None, None])
    hunks: list[_Hunk] = field(default_factory=list)


def _hunk(heading: re.Match[str], lines: list[str], at: int) -> tuple[_Hunk, int]:
    sizes, sides = [int(heading[n] or 1) for n in (2, 4)], [list[str](), list[str]()]
    touched: list[list[str]] = []
    while [*map(len, sides)] != sizes or (lines[at : at + 1] and lines[at][0] == "\\"):
        line = lines[at] if at < len(lines) else "?"
        if line[0] not in " -+\\\n":
            raise GitError(f"error: corrupt patch at line {at + 1}", FATAL_STATUS)
        if line[0] == "\\":
            for side in touched:
                side[-1] = side[-1].removesuffix("\n")
        else:
            touched = {"-": sides[:1], "+": sides[1:]}.get(line[0], sides)
            for side in touched:
                side.append(line[1:] or "\n")
        at += 1
    return ([int(heading[1]), int(heading[3])], sides), at


def _parse(lines: list[str], strip: int) -> list[_Patch]:
    def name(text: str) -> str | None:
        text = text.partition("\t")[0]
        return None if text == "/dev/null" else text.split("/", strip)[-1]

    patches: list[_Patch] = []
    at = 0
    while at < len(lines):
        line, at = lines[at].rstrip("\n"), at + 1
        if line.startswith(_UNMODELLED):
            raise NotModelledError("a patch with binary files, copies or quoted names")
        if line.startswith("diff --git "):
            patches.append(_Patch([name(line[11:][: (len(line) - 12) // 2])] * 2))
        elif line.startswith("--- ") and "".join(lines[at : at + 1]).startswith("+++ "):
            patches += [_Patch([])] * (not patches or bool(patches[-1].hunks))
            patches[-1].names = [name(line[4:]), name(lines[at][4:].rstrip("\n"))]
        elif patches and (found := _MODE.fullmatch(line)):
            side = int(found[1].startswith("new"))
            patches[-1].modes[side] = int(found[2], 8)
            if found[1].endswith("file"):
                patches[-1].names[1 - side] = None
        elif patches and (found := re.fullmatch(r"rename (from|to) (.+)", line)):
            patches[-1].names[found[1] == "to"] = found[2]
        elif patches and (found := _HUNK.match(line)):
            hunk, at = _hunk(found, lines, at)
            patches[-1].hunks.append(hunk)
    return patches


def _patched(repo: Repository, path: str, data: bytes, hunks: list[_Hunk]) -> bytes:
    """A hunk may have moved, unless it has to be at the start or the end. There is no fuzz."""
    lines = [decode(line) for line in split_lines(data)]
    for (old_start, new_start), (old, new) in hunks:
        repo.budget.spend(len(lines) * (1 + (len(old) >> 5)))
        last, ends = len(lines) - len(old), old[-1:] != new[-1:]
        places = [
            at
            for at in range(last + 1)
            if (old_start > 1 or at == 0) and (not ends or at == last)
            if lines[at : at + len(old)] == old
        ]
        if not places:
            raise GitError(
                f"error: patch failed: {path}:{old_start}\nerror: {path}: patch does not apply"
            )
        at = min((abs(place - new_start + 1), -place, place) for place in places)[2]
        lines[at : at + len(old)] = new
    return encode("".join(lines))


def _outcome(repo: Repository, given: Arguments, patches: list[_Patch]) -> dict[str, Entry | None]:
    tree, staged, results = WorkTree(repo), given.any("index", "cached"), dict[str, Entry | None]()

    def current(path: str) -> Entry | None:
        if path in results:
            return results[path]
        entry = repo.index.files.get(path) if staged else tree.entry(path)
        if "index" in given and tree.entry(path) not in (None, entry):
            raise GitError(f"error: {path}: does not match index")
        return entry

    for patch in patches:
        source, target = patch.names
        old, path = current(source) if source else None, source or target or ""
        if source and old is None:
            why = "does not exist in index" if staged else "No such file or directory"
            raise GitError(f"error: {source}: {why}")
        if target and target != source and current(target):
            where = "index" if staged else "working directory"
            raise GitError(f"error: {target}: already exists in {where}")
        data = _patched(repo, path, repo.store.blob(old.id) if old else b"", patch.hunks)
        if target is None and data:
            raise GitError(
                f"error: removal patch leaves file contents\nerror: {path}: patch does not apply"
            )
        results[path] = None
        if target:
            results[target] = Entry(
                patch.modes[1] or (old.mode if old else FILE), repo.store.hold(data)
            )
    return results


def apply(repo: Repository, args: list[str]) -> None:
    given, lines = repo.parse("R|reverse check index cached p=", args), list[str]()
    for path in given.words or ["-"]:
        try:
            lines += map(decode, split_lines(repo.process.read_operand(path)))
        except OSError as error:
            problem = f"error: can't open patch '{path}': {error.strerror}"
            raise GitError(problem, FATAL_STATUS) from None
    repo.budget.spend(4 * len(lines))
    patches = _parse(lines, given.number("p", 1))
    if not patches:
        raise GitError(
            'error: No valid patches in input (allow with "--allow-empty")', FATAL_STATUS
        )
    names = [name for patch in patches for name in patch.names if name]
    if repo.prefix or any({"", "..", ".git"} & {*name.split("/")} for name in names):
        raise NotModelledError("a patch applied below the top, or to a path outside the work tree")
    if "R" in given:
        patches = [
            _Patch(p.names[::-1], p.modes[::-1], [(at[::-1], sides[::-1]) for at, sides in p.hunks])
            for p in reversed(patches)
        ]
    results = _outcome(repo, given, patches)
    if "check" in given:
        return
    if given.any("index", "cached"):
        for path, entry in results.items():
            if entry:
                repo.put("blob", repo.store.blob(entry.id))
            repo.index.set(path, entry)
        repo.save_index()
    if "cached" not in given:
        WorkTree(repo).put(results)
