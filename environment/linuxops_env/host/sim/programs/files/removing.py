"""rm, rmdir and unlink."""

import errno

from linuxops_env.host.formats.acl import WRITE
from linuxops_env.host.sim.kernel.files import Files
from linuxops_env.host.sim.kernel.inodes import ROOT_INO
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.libc.options import Options
from linuxops_env.host.sim.programs.files.attributes import type_name
from linuxops_env.host.sim.programs.files.messages import (
    Failures,
    choose,
    confirm,
    curly,
    parent_name,
    quoted,
    usage_error,
)
from linuxops_env.host.sim.programs.files.walk import Node, start_node, walk_tree

_RM = Options(
    "f|force i I interactive=? one-file-system no-preserve-root preserve-root=? r|R|recursive "
    "d|dir v|verbose",
    complete=True,
)
_RMDIR = Options("ignore-fail-on-non-empty p|parents v|verbose", complete=True)
_NO_OPTIONS = Options("", complete=True)


class Removal(Failures):
    """Removes trees. A directory that keeps some of its content stays, with no second complaint."""

    def __init__(self, process: Process, *, verbose: bool = False) -> None:
        super().__init__(process)
        self.verbose = verbose
        self.ask = self.one_volume = False
        self._kept: set[Node] = set()
        self._unlisted: dict[Node, OSError] = {}

    def remove_tree(self, top: Node) -> None:
        for node in walk_tree(self.process.files, top, self._unlisted.__setitem__, revisit=True):
            if node.leaving or not node.inode.is_dir:
                if node not in self._kept:
                    self.remove(node)
            elif self.one_volume and node.inode.dev != top.inode.dev:
                self.add(f"skipping {quoted(node.path)}, since it's on a different device")
                self._keep(node)
            elif node.inode.entries and not self._agreed("descend into", node):
                self._keep(node)

    def remove(self, node: Node) -> None:
        files, is_dir = self.process.files, node.inode.is_dir
        if not self._agreed("remove", node):
            return
        try:
            (files.rmdir if is_dir else files.unlink)(node.path)
        except OSError as error:
            self.add(f"cannot remove {quoted(node.path)}", self._unlisted.get(node, error))
            self._keep(node)
            return
        if self.verbose:
            self.process.print(f"removed {'directory ' if is_dir else ''}{quoted(node.path)}")

    def _keep(self, node: Node) -> None:
        node.pruned, above = True, node.parent
        while above is not None and above not in self._kept:
            self._kept.add(above)
            above = above.parent

    def _agreed(self, verb: str, node: Node) -> bool:
        if not self.ask:
            return True
        writable = node.inode.is_link or self.process.files.access(node.path, WRITE)
        kind = ("" if writable else "write-protected ") + type_name(node.inode)
        return confirm(self.process, f"rm: {verb} {kind} {quoted(node.path)}? ")


@command("/usr/bin/rm")
def rm(process: Process) -> int:
    options = _RM.parse(process)
    paths, recursive = options.operands, "r" in options
    asking = options.last_of("f", "i", "I", "interactive")
    if asking == "interactive":
        when = options.get(asking) or "always"
        asking = choose(process, "--interactive", when, ("never|no|none", "once", "always|yes"))
    force = asking == "f" or (asking == "never" and "f" in options)
    if not paths and not force:
        usage_error(process, "missing operand")
    if asking in ("I", "once") and (recursive or len(paths) > 3):
        what = f"{len(paths)} argument{'s' * (len(paths) > 1)}{' recursively' * recursive}"
        if not confirm(process, f"rm: remove {what}? "):
            return 0
    if options.get("preserve-root"):
        process.unsupported("--preserve-root=all")
    guards_root = options.last_of("preserve-root", "no-preserve-root") != "no-preserve-root"
    removal = Removal(process, verbose="v" in options)
    removal.ask, removal.one_volume = asking in ("i", "always"), "one-file-system" in options
    for path in paths:
        try:
            top = start_node(process.files, path, follow=False)
        except OSError:
            # rm tries all the same, and reports that error, which differs for a dangling `link/`.
            try:
                process.files.unlink(path)
            except OSError as error:
                if not (force and error.errno in (errno.ENOENT, errno.ENOTDIR)):
                    removal.add(f"cannot remove {quoted(path)}", error)
            continue
        if not top.inode.is_dir or ("d" in options and not recursive):
            removal.remove(top)
        elif not recursive:
            removal.add(f"cannot remove {quoted(path)}: Is a directory")
        elif top.name in (".", ".."):
            removal.add(f"refusing to remove '.' or '..' directory: skipping {quoted(path)}")
        elif top.inode.ino == ROOT_INO and guards_root:
            alias = "" if path == "/" else " (same as '/')"
            removal.add(f"it is dangerous to operate recursively on {quoted(path)}{alias}")
            removal.add("use --no-preserve-root to override this failsafe")
        else:
            removal.remove_tree(top)
    return removal.status


@command("/usr/bin/rmdir")
def rmdir(process: Process) -> int:
    options, failures = _RMDIR.parse(process), Failures(process)
    if not options.operands:
        usage_error(process, "missing operand")
    for path in options.operands:
        kind = ""
        while True:
            if "v" in options:
                process.print(f"rmdir: removing directory, {quoted(path)}")
            try:
                process.files.rmdir(path)
            except OSError as error:
                if error.errno == errno.ENOTDIR and _is_unfollowed_link(process.files, path):
                    failures.add(f"failed to remove {quoted(path)}: Symbolic link not followed")
                elif not (error.errno == errno.ENOTEMPTY and "ignore-fail-on-non-empty" in options):
                    failures.add(f"failed to remove {kind}{quoted(path)}", error)
                break
            if "p" not in options or "/" not in path.rstrip("/"):
                break
            path, kind = parent_name(path), "directory "
    return failures.status


def _is_unfollowed_link(files: Files, path: str) -> bool:
    """Whether "Not a directory" would mislead: `link/` may lead to one, for all that is known."""
    link = files.find(path.rstrip("/"), follow=False) if path.endswith("/") else None
    if link is None or not link.is_link:
        return False
    try:
        return files.stat(path).is_dir
    except OSError as error:
        return error.errno != errno.ENOTDIR


def exact_operands(process: Process, count: int) -> list[str]:
    operands = _NO_OPTIONS.parse(process).operands
    if len(operands) < count:
        after = f" after {curly(operands[-1])}" if operands else ""
        usage_error(process, f"missing operand{after}")
    if len(operands) > count:
        usage_error(process, f"extra operand {curly(operands[count])}")
    return operands


@command("/usr/bin/unlink")
def unlink(process: Process) -> None:
    (path,) = exact_operands(process, 1)
    with process.reporting(f"cannot unlink {quoted(path)}"):
        process.files.unlink(path)
