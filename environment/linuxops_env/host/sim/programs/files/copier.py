"""Copying files and trees, for cp, install and a mv between volumes."""

import errno
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from linuxops_env.host.formats.acl import READ, WRITE, Acl
from linuxops_env.host.sim.kernel.files import Files
from linuxops_env.host.sim.kernel.inodes import Inode, fail
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.streams import STREAM_PATHS
from linuxops_env.host.sim.programs.files.messages import (
    Failures,
    confirm,
    join,
    parent_name,
    quoted,
)
from linuxops_env.host.sim.programs.files.targets import Backups
from linuxops_env.host.sim.programs.files.walk import DENIED, Node, walk_tree

EVERYTHING = frozenset({"mode", "ownership", "timestamps", "links"})


class Refused(Exception):
    """One file could not be dealt with; the message says why."""


@contextmanager
def attempt(what: str, *paths: str) -> Iterator[None]:
    """Turn a failed file call into a refusal. `what` has a {} for each path."""
    try:
        yield
    except OSError as error:
        raise Refused(f"{what.format(*map(quoted, paths))}: {error.strerror}") from None


def is_stream(path: str) -> bool:
    return path == "/dev/stdin" or path.startswith("/dev/fd/")


def existing_target(
    files: Files, target: str, what: str = "cannot stat {}", *, follow: bool = False
) -> Inode | None:
    """None if the name is free. Any other failure to look it up is a refusal."""
    with attempt(what, target), suppress(FileNotFoundError):
        return files.stat(target, follow=follow)
    return None


def require_same_kind(source: str, inode: Inode, target: str, existing: Inode) -> None:
    if inode.is_dir and not existing.is_dir:
        raise Refused(
            f"cannot overwrite non-directory {quoted(target)} with directory {quoted(source)}"
        )
    if existing.is_dir and not inode.is_dir:
        raise Refused(f"cannot overwrite directory {quoted(target)} with non-directory")


@dataclass
class Copier:
    """`links` is P, H or L: follow no links, those that are named, or all.

    `method` is copy, hard, symbolic or attributes. `existing` is overwrite, keep or ask.
    """

    process: Process
    failures: Failures
    backups: Backups | None = None
    recursive: bool = False
    links: str = "L"
    preserve: frozenset[str] = frozenset()
    method: str = "copy"
    existing: str = "overwrite"
    force: bool = False
    remove_first: bool = False
    only_newer: bool = False
    one_volume: bool = False
    default_mode: bool = False
    verbose: bool = False
    _first_copies: dict[int, str] = field(default_factory=dict)
    _made: dict[str, str] = field(default_factory=dict)

    def copy(self, source: str, target: str) -> bool:
        """Whether the source is now at the target, with nothing refused."""
        files, before, self.failures.status = self.process.files, self.failures.status, 0
        try:
            if is_stream(source) or target in STREAM_PATHS:
                self._copy_stream(source, target)
            else:
                with attempt("cannot stat {}", source):
                    top = Node(source, source, files.stat(source, follow=self.links != "P"))
                self._copy_operand(top, target)
        except Refused as refusal:
            self.failures.add(str(refusal))
        succeeded = not self.failures.status
        self.failures.status |= before
        return succeeded

    def _copy_stream(self, source: str, target: str) -> None:
        with attempt("cannot stat {}", source):
            data = self.process.read_operand(source)
        existing = None if target in STREAM_PATHS else self.process.files.find(target)
        if existing and self.existing != "overwrite" and not self._may_replace(target):
            return
        with attempt("cannot create regular file {}", target):
            if existing and self.backups:
                self.backups.make(target)
            elif existing and self.remove_first:
                self.process.files.unlink(target)
            if target in STREAM_PATHS:
                self.process.write_operand(target, data)
            else:
                self.process.files.write(target, data, mode=0o600)

    def _copy_operand(self, top: Node, target: str) -> None:
        if top.inode.is_dir:
            if not self.recursive:
                raise Refused(f"-r not specified; omitting directory {quoted(top.path)}")
            return self._copy_tree(top, target)
        if self._made.get(target) == top.path:
            return self.process.warn(
                f"warning: source file {quoted(top.path)} specified more than once"
            )
        if target in self._made and not self.backups and self.existing != "keep":
            raise Refused(
                f"will not overwrite just-created {quoted(target)} with {quoted(top.path)}"
            )
        self._copy_file(top, target)
        self._made[target] = top.path
        return None

    def _copy_tree(self, top: Node, top_target: str) -> None:
        files, failures = self.process.files, self.failures
        # For each directory that we made, the mode that it gets once it is filled.
        modes: dict[Node, int] = {}
        destination = None
        for node in walk_tree(
            files,
            top,
            self._unreadable,
            by_inode=True,
            follow=self.links == "L",
            one_volume=self.one_volume,
            revisit=True,
        ):
            below = node.path[len(top.path) :].lstrip("/")
            target = join(top_target, below) if below else top_target
            try:
                if node.hidden:
                    raise Refused(f"cannot stat {quoted(node.path)}: {DENIED.strerror}")
                if not node.inode.is_dir:
                    self._copy_file(node, target)
                elif node.leaving:
                    if node in modes:
                        files.chmod(target, modes.pop(node))
                    self.copy_attributes(node.inode, target)
                elif node.inode.ino == destination:
                    raise Refused(
                        f"cannot copy a directory, {quoted(top.path)}, into itself, "
                        f"{quoted(top_target)}"
                    )
                else:
                    self._enter_directory(node, target, modes)
                    destination = destination or files.stat(target).ino
            except Refused as refusal:
                failures.add(str(refusal))
                node.pruned = True

    def _unreadable(self, node: Node, error: OSError) -> None:
        if error.errno == errno.ELOOP:
            self.failures.add(f"cannot copy cyclic symbolic link {quoted(node.path)}")
        else:
            self.failures.add(f"cannot access {quoted(node.path)}", error)

    def _enter_directory(self, node: Node, target: str, modes: dict[Node, int]) -> None:
        files = self.process.files
        if existing := existing_target(files, target):
            referent = files.find(target) if self.links == "P" else existing
            if referent is not None and referent.ino == node.inode.ino:
                raise Refused(f"{quoted(node.path)} and {quoted(target)} are the same file")
            require_same_kind(node.path, node.inode, target, existing)
            return
        with attempt("cannot create directory {}", target):
            made = files.mkdir(target, 0o777 if self.default_mode else node.inode.permissions)
        if made.mode & 0o700 != 0o700:
            modes[node] = made.permissions
            files.chmod(target, made.permissions | 0o700)
        self._announce(node.path, target)

    def _announce(self, source: str, target: str, backup: str = "") -> None:
        if self.verbose:
            note = f" (backup: {quoted(backup)})" if backup else ""
            self.process.print(f"{quoted(source)} -> {quoted(target)}{note}")

    def _may_replace(self, target: str) -> bool:
        question = f"{self.process.name}: overwrite {quoted(target)}? "
        return self.existing == "ask" and confirm(self.process, question)

    def _copy_file(self, node: Node, target: str) -> None:
        files, inode, source = self.process.files, node.inode, node.path
        by_content = self.method in ("copy", "attributes") and (
            inode.is_file or not (self.recursive or inode.is_link)
        )
        backup = ""
        if found := existing_target(files, target):
            through_link = by_content and not self.remove_first and not self.backups
            existing = existing_target(files, target, follow=True) if through_link else found
            if existing is None:
                raise Refused(f"not writing through dangling symlink {quoted(target)}")
            if not self._should_replace(node, target, existing):
                return None
            backup = self._clear(target, by_content)
        self._announce(source, target, backup)
        earlier = self._first_copies.get(inode.ino)
        if earlier or self.method == "hard":
            with attempt("cannot create hard link {} to {}", target, earlier or source):
                if earlier and files.find(target, follow=False):
                    files.unlink(target)
                files.link(earlier or source, target, follow=not earlier and not inode.is_link)
            return None
        if self.method == "symbolic":
            return self._link_symbolically(source, target)
        if by_content:
            self._copy_content(node, target)
        elif inode.is_link:
            with attempt("cannot create symbolic link {}", target):
                files.symlink(inode.target, target)
        else:
            with attempt("cannot create special file {}", target):
                files.mknod(target, inode.mode & ~0o7000, inode.rdev)
        if "links" in self.preserve and (inode.nlink > 1 or self.links != "P"):
            self._first_copies[inode.ino] = target
        return self.copy_attributes(inode, target)

    def _should_replace(self, node: Node, target: str, existing: Inode) -> bool:
        files, inode = self.process.files, node.inode
        if self.existing == "keep":
            return False
        referent = files.find(node.path) if inode.is_link and not existing.is_link else inode
        if referent is not None and referent.ino == existing.ino:
            if self.method == "hard":
                return False
            replaces = self.backups or self.remove_first
            if not replaces or files.realpath(node.path) == files.realpath(target):
                raise Refused(f"{quoted(node.path)} and {quoted(target)} are the same file")
        require_same_kind(node.path, inode, target, existing)
        if self.only_newer and inode.mtime <= existing.mtime:
            return False
        return self.existing == "overwrite" or self._may_replace(target)

    def _clear(self, target: str, by_content: bool) -> str:
        """Get a file out of the way, unless it is to be written over. Gives its backup."""
        if self.backups:
            with attempt("cannot backup {}", target):
                return self.backups.make(target)
        files = self.process.files
        if by_content:
            remove = self.force and not files.access(target, WRITE)
        else:
            remove = self.force or self.method not in ("hard", "symbolic")
        if remove or self.remove_first:
            with attempt("cannot remove {}", target):
                files.unlink(target)
            if self.verbose and not self.force:
                self.process.print(f"removed {quoted(target)}")
        return ""

    def _link_symbolically(self, source: str, target: str) -> None:
        files = self.process.files
        if source[0] != "/" and files.find(parent_name(target)) is not files.find("."):
            raise Refused(f"{target}: can make relative symbolic links only in current directory")
        with attempt("cannot create symbolic link {} to {}", target, source):
            files.symlink(source, target)

    def _copy_content(self, node: Node, target: str) -> None:
        files = self.process.files
        with attempt("cannot open {} for reading", node.path):
            if not files.allows(files.stat(node.path), READ):
                raise fail(errno.EACCES)
        mode = 0o666 if self.default_mode else node.inode.mode & 0o777
        with attempt("cannot create regular file {}", target):
            try:
                opened = files.open(target, mode=mode)
            except IsADirectoryError:
                # GNU's rewording of what the kernel says to a missing name with a final slash.
                raise fail(errno.ENOTDIR) from None
            if opened.is_protected:
                raise fail(errno.EPERM)
        if self.method == "copy":
            with attempt("error writing {}", target):
                files.copy_content(node.path, opened)

    def copy_attributes(self, inode: Inode, target: str) -> None:
        files, permissions, follow = self.process.files, inode.permissions, not inode.is_link
        if "timestamps" in self.preserve:
            with attempt("preserving times for {}", target):
                files.utime(target, inode.atime, inode.mtime, follow=follow)
        if "ownership" in self.preserve:
            try:
                files.chown(target, inode.uid, inode.gid, follow=follow)
            except PermissionError:
                # Only root can give a file away; the copy must not then run as its new owner.
                permissions &= ~(stat.S_ISUID | stat.S_ISGID | stat.S_ISVTX)
                with suppress(PermissionError):
                    files.chown(target, None, inode.gid, follow=follow)
        if "mode" in self.preserve and follow:
            with attempt("preserving permissions for {}", target):
                files.chmod(target, permissions)
                if inode.acl or files.stat(target).acl:
                    files.set_acl(target, inode.acl or Acl.of_mode(permissions))
                if inode.is_dir:
                    files.set_default_acl(target, inode.default_acl)
