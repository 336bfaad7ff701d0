"""Writing a repository as files, and reading one back, with no git on the host involved."""

import posixpath
from collections.abc import Mapping
from typing import Final

from linuxops_env.host.formats.git.errors import GitError
from linuxops_env.host.formats.git.index import Index
from linuxops_env.host.formats.git.objects import (
    FILE,
    NO_ID,
    Commit,
    Entry,
    Person,
    Snapshot,
    build_tree,
    loose_content,
    loose_path,
    object_id,
)
from linuxops_env.host.formats.git.packs import MAX_OBJECT_BYTES
from linuxops_env.host.formats.git.refs import HEADS, Move, Refs
from linuxops_env.host.formats.git.store import Store
from linuxops_env.host.formats.git.template import new_repository_files
from linuxops_env.tasks.shell.workspace import Workspace

_READING_WORK: Final = 4_000_000


class History:
    """One branch. `texts` is the work tree at its newest commit."""

    def __init__(self, branch: str, settings: str = "") -> None:
        self._ref, self._settings = HEADS + branch, settings
        self._git_files: dict[str, str | bytes] = {**new_repository_files(branch)}
        self._files: Snapshot = {}
        self._log = ""
        self.texts: dict[str, str] = {}
        self.commits: list[str] = []

    def _put(self, kind: str, data: bytes) -> str:
        oid = object_id(kind, data)
        if loose_path(oid) not in self._git_files:
            self._git_files[loose_path(oid)] = loose_content(kind, data)
        return oid

    def commit(self, who: Person, subject: str, changes: Mapping[str, str | None]) -> None:
        """None deletes a file."""
        for path, text in changes.items():
            if text is None:
                del self._files[path], self.texts[path]
            else:
                self._files[path] = Entry(FILE, self._put("blob", text.encode()))
                self.texts[path] = text
        parents, tree = tuple(self.commits[-1:]), build_tree(self._files, self._put)
        oid = self._put("commit", Commit(tree, parents, who, who, f"{subject}\n").serialised())
        how = "commit" if parents else "commit (initial)"
        self._log += str(Move(parents[0] if parents else NO_ID, oid, who, f"{how}: {subject}"))
        self.commits.append(oid)

    def files(self) -> dict[str, str | bytes]:
        """The work tree and `.git`."""
        own: dict[str, str | bytes] = {
            **self._git_files,
            "config": f"{self._git_files['config']!s}{self._settings}",
            "index": Index(self._files).serialised(),
            "logs/HEAD": self._log,
            f"logs/{self._ref}": self._log,
            self._ref: f"{self.commits[-1]}\n",
        }
        return {**{f".git/{path}": content for path, content in own.items()}, **self.texts}


class _LeftBehind:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def read(self, path: str) -> bytes | None:
        return self._workspace.find(f".git/{path}")

    def names(self, path: str) -> list[str]:
        """Only what the agent added, which is enough to find the packs of a `git gc`."""
        return [posixpath.basename(name) for name in self._workspace.added_below(f".git/{path}")]


class _Allowance:
    """Ends the reading of a repository that was made to have no end."""

    def __init__(self) -> None:
        self._left = _READING_WORK

    def spend(self, work: int) -> None:
        self._left -= work
        if self._left < 0:
            raise GitError("it is too much to read")

    def spend_bytes(self, count: int) -> None:
        if count > MAX_OBJECT_BYTES:
            raise GitError(f"an object has more than {MAX_OBJECT_BYTES >> 20} MiB")
        self.spend(1 + (count >> 10))


def read_back(workspace: Workspace) -> tuple[Refs, Store]:
    """Neither heeds replacement references, grafts or settings, so those cannot fake a history."""
    directory = _LeftBehind(workspace)
    return Refs(directory), Store(directory, _Allowance())
