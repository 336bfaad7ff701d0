"""The files that are checked out: reading them, and moving them from one commit to another."""

import posixpath
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Final, NamedTuple

from linuxops_env.host.formats.git.errors import GitError, NotModelledError, fatal
from linuxops_env.host.formats.git.index import Index
from linuxops_env.host.formats.git.objects import EXECUTABLE, FILE, LINK, Entry, Snapshot
from linuxops_env.host.sim.kernel.files import decode, encode
from linuxops_env.host.sim.programs.git.ignore import Ignores
from linuxops_env.host.sim.programs.git.pathspec import Pathspec
from linuxops_env.host.sim.programs.git.repository import Repository

_EDITED: Final = ("Your local changes to the following files", "commit your changes or stash them")
_UNTRACKED: Final = ("The following untracked working tree files", "move or remove them")


class Untracked(NamedTuple):
    """Directories end in a slash, and are listed only in `empty`."""

    files: list[str]
    ignored: list[str]
    empty: list[str]


def folders_of(path: str) -> list[str]:
    """The directories above a path, outermost first, each with its slash."""
    return [path[: found.end()] for found in re.finditer("/", path)]


def collapsed(paths: Iterable[str], others: Iterable[str], spec: Pathspec) -> list[str]:
    """Name a directory in place of its files, where it holds none of the others."""
    mixed = {folder for path in others for folder in folders_of(path)}
    return sorted(
        {
            next((f for f in folders_of(path) if f not in mixed and f in spec), path)
            for path in paths
        }
    )


def _refusal(paths: Iterable[str], wording: tuple[str, str], fate: str, verb: str) -> str:
    listed, (what, remedy) = "".join(f"\t{path}\n" for path in sorted(paths)), wording
    doing = "switch branches" if verb == "checkout" else verb
    text = (
        f"error: {what} would be {fate} by {verb}:\n{listed}Please {remedy} before you {doing}.\n"
    )
    return text if listed else ""


class WorkTree:
    def __init__(self, repo: Repository) -> None:
        self._repo, self._files, self._top = repo, repo.files, repo.work_tree.rstrip("/")
        attributes = repo.text_of(self.path(".gitattributes"))
        converts = repo.config.get("core.autocrlf")
        if converts == "true" or re.search(r"\s-?(filter|eol=crlf|ident|merge|diff)\b", attributes):
            raise NotModelledError("core.autocrlf, and attributes that convert or compare files")
        self._normalises = converts == "input" or bool(re.search(r"\s(text|eol)\b", attributes))

    def path(self, path: str) -> str:
        return f"{self._top}/{path}"

    def exists(self, path: str) -> bool:
        return self._files.find(self.path(path), follow=False) is not None

    @cached_property
    def ignores(self) -> Ignores:
        return Ignores(self._repo)

    def entry(self, path: str) -> Entry | None:
        """What `git add` would record. Its blob can be read, but is not stored."""
        repo, inode = self._repo, self._files.find(self.path(path), follow=False)
        if inode is None or not (inode.is_file or inode.is_link):
            return None
        if inode.is_link:
            return Entry(LINK, repo.store.hold(encode(inode.target)))
        try:
            data = self._files.read(self.path(path))
        except OSError as error:
            raise GitError(
                f'error: open("{path}"): {error.strerror}\nfatal: cannot hash {path}', 128
            ) from None
        if self._normalises and b"\r\n" in data and b"\0" not in data:
            raise NotModelledError("converting line ends")
        mode = EXECUTABLE if inode.mode & 0o100 else FILE
        if not repo.config.flag("core.filemode", True):
            mode = (
                EXECUTABLE if repo.index.files.get(path, Entry(0, "")).mode == EXECUTABLE else FILE
            )
        return Entry(mode, repo.store.hold(data))

    def snapshot(self, paths: Iterable[str]) -> Snapshot:
        return {path: entry for path in paths if (entry := self.entry(path))}

    def stored(self, path: str) -> Entry | None:
        if entry := self.entry(path):
            self._repo.put("blob", self._repo.store.blob(entry.id))
        return entry

    def untracked(self) -> Untracked:
        found, pending, index = Untracked([], [], []), [""], self._repo.index
        tracked_folders = {folder for path in index.paths() for folder in folders_of(path)}
        while pending:
            folder = pending.pop()
            try:
                entries = self._files.scandir(self.path(folder))
            except OSError as error:
                problem = f"could not open directory '{folder}': {error.strerror}"
                self._repo.process.eprint(f"warning: {problem}")
                continue
            if folder and not entries and folder not in tracked_folders:
                found.empty.append(folder)
            for name, inode in entries:
                path = folder + name
                if name == ".git":
                    if folder and not self.ignores.ignores(folder[:-1], True):
                        raise NotModelledError("a repository inside another")
                elif inode.is_dir:
                    pending.append(f"{path}/")
                elif path not in index and (inode.is_file or inode.is_link):
                    (found.ignored if self.ignores.ignores(path) else found.files).append(path)
        return Untracked(*map(sorted, found))

    def write(self, path: str, entry: Entry) -> None:
        files, target, data = self._files, self.path(path), self._repo.store.blob(entry.id)
        try:
            for folder in folders_of(path):
                found = files.find(place := self.path(folder[:-1]), follow=False)
                if found and not found.is_dir:
                    files.unlink(place)
                if not (found and found.is_dir):
                    files.mkdir(place)
            for old, inode in reversed(list(files.tree(target))) if self.exists(path) else ():
                (files.rmdir if inode.is_dir else files.unlink)(old)
            if entry.mode == LINK:
                files.symlink(decode(data), target)
            else:
                files.write(target, data, mode=0o777 if entry.mode == EXECUTABLE else 0o666)
        except OSError as error:
            raise GitError(f"error: unable to create file {path}: {error.strerror}", 255) from None

    def remove(self, path: str) -> None:
        """Its directories go too once they are empty, except the working directory."""
        try:
            self._files.unlink(self.path(path))
        except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
            pass
        except OSError as error:
            raise fatal(f"unable to unlink '{path}': {error.strerror}") from None
        with suppress(OSError):
            while (path := posixpath.dirname(path)) and f"{path}/" != self._repo.prefix:
                self._files.rmdir(self.path(path))

    def put(self, wanted: Mapping[str, Entry | None]) -> int:
        """Make these paths so, and give how many had to be written."""
        stale = {path: entry for path, entry in wanted.items() if self.entry(path) != entry}
        for path, entry in sorted(stale.items(), key=lambda item: (bool(item[1]), item[0])):
            if entry:
                self.write(path, entry)
            else:
                self.remove(path)
        return sum(map(bool, stale.values()))

    def force(self, target: Snapshot) -> None:
        """Make the index and every tracked file match, whatever is lost."""
        old, self._repo.index = self._repo.index.paths(), Index(dict(target))
        self._repo.save_index()
        self.put({**dict.fromkeys(old), **target})

    def move(self, old: Snapshot, new: Snapshot, verb: str) -> None:
        """Apply the difference to the index and the files, unless local changes would be lost."""
        index = self._repo.index
        changed = [p for p in sorted(old.keys() | new.keys()) if old.get(p) != new.get(p)]
        unlisted = [path for path in changed if path not in new and path not in index]
        if kept := [path for path in unlisted if path in self._obstacles(path)]:
            raise GitError(_refusal(kept, _UNTRACKED, "removed", verb) + "Aborting")
        changed = [path for path in changed if index.files.get(path) != new.get(path)]
        dirty, in_the_way = [], set()
        for path in changed:
            staged, current = index.files.get(path), self.entry(path)
            if staged != old.get(path) or (staged and current not in (None, staged)):
                dirty.append(path)
            elif staged is None:
                in_the_way.update(self._obstacles(path))
        if dirty or in_the_way:
            text = _refusal(dirty, _EDITED, "overwritten", verb)
            raise GitError(
                text + _refusal(in_the_way, _UNTRACKED, "overwritten", verb) + "Aborting"
            )
        for path in changed:
            index.set(path, new.get(path))
        self._repo.save_index()
        self.put({path: new.get(path) for path in changed})

    def _obstacles(self, path: str) -> list[str]:
        """The untracked files that writing this one would destroy."""
        places = [folder[:-1] for folder in folders_of(path)]
        if self.exists(path):
            places += [p[len(self._top) + 1 :] for p, _ in self._files.tree(self.path(path))]
        untracked = (place for place in places if place not in self._repo.index)
        return [
            place for place in untracked if self.entry(place) and not self.ignores.ignores(place)
        ]
