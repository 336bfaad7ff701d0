"""Finding the repository, and changing its objects, references and index."""

import posixpath
import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Final

from linuxops_env.host.formats.git.errors import GitError, NotModelledError, fatal
from linuxops_env.host.formats.git.index import Index, read_index
from linuxops_env.host.formats.git.objects import (
    NO_ID,
    Entry,
    build_tree,
    loose_content,
    loose_path,
    object_id,
)
from linuxops_env.host.formats.git.refs import HEADS, REMOTES, STASH, Move, Refs
from linuxops_env.host.formats.git.store import Store
from linuxops_env.host.sim.kernel.files import Files
from linuxops_env.host.sim.kernel.process import Output
from linuxops_env.host.sim.programs.git.invocation import Invocation
from linuxops_env.host.sim.programs.git.settings import Config, edited, parse_settings

SHORT_ID: Final = 7
_UNMODELLED_FILES: Final = ("shallow", "objects/info/alternates", "refs/replace", "info/grafts")
# Settings that change what git prints or stores, and that no command here reads.
_UNMODELLED_SETTINGS: Final = (
    "commit.gpgsign", "commit.template", "core.sparsecheckout", "core.worktree", "core.commentchar",
    "diff.external", "diff.noprefix", "diff.mnemonicprefix", "extensions.objectformat",
    "merge.conflictstyle", "tag.gpgsign",
)  # fmt: skip


class _Directory:
    def __init__(self, files: Files, path: str) -> None:
        self._files, self._path = files, path

    def read(self, path: str) -> bytes | None:
        self._files.table.budget.spend(10)
        with suppress(OSError):
            data = self._files.read(f"{self._path}/{path}")
            self._files.table.budget.spend(len(data) >> 4 if path.startswith("logs/") else 0)
            return data
        return None

    def names(self, path: str) -> list[str]:
        with suppress(OSError):
            return self._files.listdir(f"{self._path}/{path}")
        return []


class Repository(Invocation):
    """`top` is the work tree's root, or None; `prefix` leads from it to the working directory."""

    def __init__(self, run: Invocation, git_dir: str, top: str | None) -> None:
        super().__init__(run.process, run.overrides)
        self.outer_settings, self.git_dir, self.top = run.outer_settings, git_dir, top
        self.directory = _Directory(self.files, git_dir)
        self.store, self.refs = Store(self.directory, self.budget), Refs(self.directory)
        here, root = self.files.realpath(".").rstrip("/") + "/", (top or "").rstrip("/") + "/"
        self.prefix = here.removeprefix(root) if top and here.startswith(root) else ""

    @cached_property
    def config(self) -> Config:
        shown = ".git/config" if self.git_dir == f"{self.top}/.git" else ""
        own = self.settings_in(self.path("config"), "local", shown)
        return Config([*self.outer_settings, *own, *self.overrides])

    def require_modelled(self) -> None:
        for name in _UNMODELLED_FILES:
            if self.files.find(self.path(name)):
                raise NotModelledError(f"a repository with {name}")
        for key in _UNMODELLED_SETTINGS:
            if self.config.get(key) not in (None, "false"):
                raise NotModelledError(f"the setting {key}")

    def path(self, name: str) -> str:
        return f"{self.git_dir}/{name}"

    @property
    def work_tree(self) -> str:
        if self.top is None:
            raise fatal("this operation must be run in a work tree")
        return self.top

    def shown(self, path: str) -> str:
        """A path of the work tree, as seen from the working directory."""
        relative = posixpath.relpath(f"/{path}", f"/{self.prefix}") if self.prefix else path
        return relative + "/" * (path.endswith("/") and not relative.endswith("/"))

    def note(self, name: str) -> str | None:
        """One of the files in which git keeps an operation in progress."""
        return self.text_of(self.path(name)) if self.files.find(self.path(name)) else None

    def discard(self, *names: str) -> None:
        for name in names:
            with suppress(FileNotFoundError, NotADirectoryError):
                self.files.unlink(self.path(name))

    def set_config(self, key: str, value: str | None) -> None:
        text = self.text_of(self.path("config"))
        old = [setting for setting in parse_settings(text, "config") if setting.key == key]
        self.replace_file(self.path("config"), edited(text, key, value, old))
        vars(self).pop("config", None)

    def hook(self, name: str) -> str | None:
        hooks = self.config.get("core.hookspath") or self.path("hooks")
        path = posixpath.join(self.top or self.git_dir, hooks, name)
        return path if self.files.access(path, 1) else None

    def run_hook(self, name: str, *args: str) -> int:
        path, output = self.hook(name), Output()
        if path is None:
            return 0
        status = self.process.run([path, *args], cwd=self.top, stdin=b"", output=output)
        self.process.write(b"".join(data for _, data in output.chunks), 2)
        return status

    # Objects

    def put(self, kind: str, data: bytes) -> str:
        self.budget.spend(30 + (len(data) >> 5))
        oid = object_id(kind, data)
        path = self.path(loose_path(oid))
        packed = any(oid in pack.offsets for pack in self.store.packs.values())
        if not packed and not self.files.find(path):
            try:
                self.files.makedirs(path.rpartition("/")[0])
                self.files.write(path, loose_content(kind, data), mode=0o444)
            except PermissionError:
                problem = "insufficient permission for adding an object to repository database"
                raise fatal(f"{problem} .git/objects") from None
            except OSError as error:
                self.discard(loose_path(oid))
                raise fatal(f"unable to write loose object file: {error.strerror}") from None
        return oid

    def put_tree(self, files: Mapping[str, Entry]) -> str:
        self.budget.spend(4 * len(files))
        return build_tree(files, self.put)

    def short(self, oid: str, length: int = 0) -> str:
        """The shortest start of an id, of at least this length, that names no other object."""
        configured = self.config.get("core.abbrev") or ""
        length = max(4, length or (int(configured[:2]) if configured.isdecimal() else SHORT_ID))
        others = [other for other in self.store.ids(oid[:length]) if other != oid]
        while any(other.startswith(oid[:length]) for other in others):
            length += 1
        return oid[:length]

    def one_line(self, oid: str) -> str:
        return f"{self.short(oid)} {self.store.commit(oid).subject}"

    # References

    @property
    def head(self) -> str | None:
        return self.refs.get("HEAD")

    @property
    def branch(self) -> str | None:
        """None when HEAD is detached."""
        target = self.refs.target("HEAD")
        return None if target == "HEAD" else target.removeprefix(HEADS)

    def upstream(self, branch: str | None) -> str | None:
        remote, merge = (self.config.get(f"branch.{branch}.{key}") for key in ("remote", "merge"))
        if not (branch and remote and merge):
            return None
        return merge if remote == "." else f"{REMOTES}{remote}/{merge.removeprefix(HEADS)}"

    def log_move(self, name: str, old: str | None, new: str, message: str) -> None:
        logged = name in ("HEAD", STASH) or name.startswith((HEADS, REMOTES))
        if logged and self.config.flag("core.logallrefupdates", self.top is not None):
            who, path = self.identity("committer", strict=False), self.path(f"logs/{name}")
            self.files.makedirs(path.rpartition("/")[0])
            self.files.append(path, str(Move(old or NO_ID, new, who, " ".join(message.split()))))

    def write_log(self, name: str, newest_first: Sequence[Move]) -> None:
        self.replace_file(self.path(f"logs/{name}"), "".join(map(str, reversed(newest_first))))

    def set_ref(self, name: str, oid: str, message: str = "") -> None:
        name = self.refs.target(name)
        old = self.refs.get(name)
        for other in self.refs.all() if old is None else ():
            if other.startswith(f"{name}/") or name.startswith(f"{other}/"):
                raise fatal(f"cannot lock ref '{name}': '{other}' exists; cannot create '{name}'")
        try:
            self.replace_file(self.path(name), f"{oid}\n")
        except GitError as error:
            raise fatal(f"cannot lock ref '{name}': {error.text.removeprefix('fatal: ')}") from None
        if old != oid:
            self.log_move(name, old, oid, message)
        if name != "HEAD" and name == self.refs.target("HEAD"):
            self.log_move("HEAD", old, oid, message)

    def delete_ref(self, name: str) -> None:
        self.discard(name, f"logs/{name}")
        for folder in (name, f"logs/{name}"):
            with suppress(OSError):
                while (folder := posixpath.dirname(folder)).removeprefix("logs/").count("/") > 1:
                    self.files.rmdir(self.path(folder))
        if self.refs.packed.pop(name, None):
            self.write_packed_refs()

    def write_packed_refs(self) -> None:
        lines = ["# pack-refs with: peeled fully-peeled sorted \n"]
        for name, oid in sorted(self.refs.packed.items()):
            peeled = self.store.peel(oid)
            lines.append(f"{oid} {name}\n" + f"^{peeled}\n" * (peeled != oid))
        self.replace_file(self.path("packed-refs"), "".join(lines))

    # The index

    @cached_property
    def index(self) -> Index:
        if not self.files.find(self.path("index")):
            return Index()
        try:
            data = self.files.read(self.path("index"))
        except OSError as error:
            raise fatal(f".git/index: index file open failed: {error.strerror}") from None
        self.budget.spend(len(data) >> 4)
        return read_index(data)

    def save_index(self) -> None:
        self.budget.spend(5 * len(self.index.files))
        self.replace_file(self.path("index"), self.index.serialised())


def is_git_directory(files: Files, path: str) -> bool:
    folders = all(files.access(f"{path}/{name}", 1) for name in ("objects", "refs"))
    return folders and files.access(f"{path}/HEAD", 4)


def require_trusted(run: Invocation, *paths: str) -> None:
    """Another user's repository must be listed in safe.directory, which it cannot set itself."""
    uid, sudo_uid = run.process.cred.uid, run.process.env.get("SUDO_UID")
    owners = {run.files.stat(path).uid for path in paths}
    if all(owner == uid or (uid == 0 and str(owner) == sudo_uid) for owner in owners):
        return
    safe = False
    for value in Config([*run.outer_settings, *run.overrides]).all("safe.directory"):
        safe = bool(value) and (safe or run.expand_home(value) in ("*", paths[0]))
    if not safe:
        raise fatal(
            f"detected dubious ownership in repository at '{paths[0]}'\n"
            "To add an exception for this directory, call:\n\n"
            f"\tgit config --global --add safe.directory {shlex.quote(paths[0])}"
        )


def open_repository(run: Invocation) -> Repository:
    files, env = run.files, run.process.env
    here = files.realpath(".")
    work_tree = files.realpath(env["GIT_WORK_TREE"]) if env.get("GIT_WORK_TREE") else None
    if "GIT_DIR" in env:
        if not is_git_directory(files, env["GIT_DIR"]):
            raise fatal(f"not a git repository: '{env['GIT_DIR']}'")
        git_dir = files.realpath(env["GIT_DIR"])
        bare = Config(run.settings_in(f"{git_dir}/config", "local")).flag("core.bare")
        return Repository(run, git_dir, work_tree or (None if bare else here))
    while True:
        git_dir = posixpath.join(here, ".git")
        if (found := files.find(git_dir)) and found.is_file:
            raise NotModelledError("a linked work tree or submodule")
        if is_git_directory(files, git_dir):
            require_trusted(run, here, git_dir)
            return Repository(run, git_dir, work_tree or here)
        if is_git_directory(files, here):
            require_trusted(run, here)
            return Repository(run, here, work_tree)
        if here == "/":
            raise fatal("not a git repository (or any of the parent directories): .git")
        parent = posixpath.dirname(here)
        if files.stat(parent).dev != files.stat(here).dev:
            raise fatal(
                f"not a git repository (or any parent up to mount point {parent})\n"
                "Stopping at filesystem boundary (GIT_DISCOVERY_ACROSS_FILESYSTEM not set)."
            )
        here = parent
