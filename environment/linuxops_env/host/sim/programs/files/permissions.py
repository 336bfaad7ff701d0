"""chmod, chown and chgrp."""

import errno
import re
import stat
from collections.abc import Iterator
from typing import NamedTuple

from linuxops_env.host.sim.kernel.inodes import ROOT_INO, Inode
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.libc.options import Options, Parsed
from linuxops_env.host.sim.programs.files.messages import (
    Failures,
    curly,
    quoted,
    quoted_if_needed,
    usage_error,
)
from linuxops_env.host.sim.programs.files.modes import apply_mode
from linuxops_env.host.sim.programs.files.walk import DENIED, Node, start_node, walk_tree

_COMMON = "R|recursive c|changes v|verbose f|silent|quiet preserve-root no-preserve-root reference="
_CHMOD = Options(_COMMON, complete=True)
_CHGRP = Options(f"{_COMMON} h|no-dereference dereference H L P", complete=True)
_CHOWN = Options(f"{_COMMON} h|no-dereference dereference H L P from=", complete=True)
_MODE_LIKE_OPTION = re.compile(r"-[rwxXstugoa,+=0-7]")


class _Change(Failures):
    """What the three programs share: which files are meant, and what is said about each."""

    def __init__(self, process: Process, options: Parsed) -> None:
        super().__init__(process)
        self.options = options
        self.verbosity = options.last_of("v", "c")

    def add(self, what: str, error: OSError | None = None, status: int = 1) -> None:
        if "f" in self.options:
            self.status = status
        else:
            super().add(what, error, status)

    def reference(self) -> Inode | None:
        path = self.options.get("reference")
        if path is None:
            return None
        with self.process.reporting(f"failed to get attributes of {quoted(path)}"):
            return self.process.files.stat(path)

    def nodes(self, paths: list[str], links: str, *, parents_last: bool) -> Iterator[Node]:
        """`links` is P, H or L: follow no links, those that are named, or all."""
        files = self.process.files
        for path in paths:
            try:
                top = start_node(files, path, follow=links != "P")
            except OSError as error:
                self.add(f"cannot access {quoted(path)}", error)
                continue
            if "R" not in self.options or not top.inode.is_dir:
                yield top
            elif top.inode.ino == ROOT_INO and self._preserves_root():
                self.add(f"it is dangerous to operate recursively on {quoted(path)}")
                self.add("use --no-preserve-root to override this failsafe")
            else:
                for node in walk_tree(
                    files, top, self._unreadable, follow=links == "L", revisit=parents_last
                ):
                    if node.hidden:
                        self.add(f"cannot access {quoted(node.path)}", DENIED)
                        node.pruned = True
                    elif not node.pruned and node.leaving == (parents_last and node.inode.is_dir):
                        yield node

    def _preserves_root(self) -> bool:
        return self.options.last_of("preserve-root", "no-preserve-root") == "preserve-root"

    def _unreadable(self, node: Node, error: OSError) -> None:
        node.pruned = True
        if error.errno != errno.ELOOP:
            self.add(f"cannot read directory {quoted(node.path)}", error)


def _spec_and_paths(process: Process, options: Parsed, spec: str = "") -> tuple[str, list[str]]:
    paths = options.operands
    if not spec and "reference" not in options and paths:
        if len(paths) == 1:
            usage_error(process, f"missing operand after {curly(paths[0])}")
        spec, *paths = paths
    if not paths:
        usage_error(process, "missing operand")
    return spec, paths


@command("/usr/bin/chmod")
def chmod(process: Process) -> int:
    args, umask = process.args, process.files.umask
    end = args.index("--") if "--" in args else len(args)
    dashed = [arg for arg in args[:end] if _MODE_LIKE_OPTION.match(arg)]
    others = [arg for arg in args[:end] if not _MODE_LIKE_OPTION.match(arg)] + args[end:]
    options = _CHMOD.parse(process, others)
    spec, paths = _spec_and_paths(process, options, ",".join(dashed))
    change = _Change(process, options)
    if model := change.reference():
        spec = f"={model.permissions:o}"
    if apply_mode(spec, 0, is_dir=False) is None:
        usage_error(process, f"invalid mode: {curly(spec)}")
    for node in change.nodes(paths, "H", parents_last=False):
        process.machine.budget.spend(len(spec))
        if not node.inode.is_link:
            old, is_dir = node.inode.permissions, node.inode.is_dir
            new = apply_mode(spec, old, is_dir=is_dir, umask=umask) or 0
            _change_mode(change, node, new)
            if dashed and new & ~(meant := apply_mode(spec, old, is_dir=is_dir) or 0):
                change.add(
                    f"{quoted_if_needed(node.path)}: new permissions are {_letters(new)}, "
                    f"not {_letters(meant)}"
                )
        elif not node.depth:
            change.add(f"cannot operate on dangling symlink {quoted(node.path)}")
        elif change.verbosity == "v":
            process.print(
                f"neither symbolic link {quoted(node.path)} nor referent has been changed"
            )
    return change.status


def _letters(permissions: int) -> str:
    return stat.filemode(permissions)[1:]


def _change_mode(change: _Change, node: Node, new: int) -> None:
    process, old, failed = change.process, node.inode.permissions, False
    try:
        process.files.chmod(node.path, new)
    except OSError as error:
        change.add(f"changing permissions of {quoted(node.path)}", error)
        failed = True
    if not change.verbosity:
        return
    subject = f"mode of {quoted(node.path)}"
    before, after = (f"{mode:04o} ({_letters(mode)})" for mode in (old, new))
    if not failed and process.files.table[node.inode.ino].permissions != old:
        process.print(f"{subject} changed from {before} to {after}")
    elif change.verbosity == "v" and failed:
        process.print(f"failed to change {subject} from {before} to {after}")
    elif change.verbosity == "v":
        process.print(f"{subject} retained as {after}")


class _Owner(NamedTuple):
    """None leaves that half as it is. `label` is how reports name the new owner."""

    uid: int | None = None
    gid: int | None = None
    label: str = ""

    def matches(self, inode: Inode) -> bool:
        return self.uid in (None, inode.uid) and self.gid in (None, inode.gid)


def _parse_owner(process: Process, spec: str) -> _Owner:
    accounts = process.machine.accounts
    user, separator, group = spec.partition(":")
    if not separator and "." in spec and accounts.uid(spec) is None:
        user, separator, group = spec.partition(".")
    uid, gid = accounts.uid(user.removeprefix("+")), accounts.gid(group.removeprefix("+"))
    if (user and uid is None) or (separator == "." and group and gid is None):
        process.die(f"invalid user: {curly(spec)}")
    if group and gid is None:
        process.die(f"invalid group: {curly(spec)}")
    if user and separator and not group:
        if user not in accounts.user_by_name:
            process.die(f"invalid spec: {curly(spec)}")
        gid = accounts.user_by_name[user].gid
        group = accounts.group_name(gid)
    if separator == ".":
        process.warn(f"warning: '.' should be ':': {curly(spec)}")
    return _Owner(uid, gid, f"{user}:{group}" if group else user)


@command("/usr/bin/chown", "/usr/bin/chgrp")
def chown(process: Process) -> int:
    group_only, accounts = process.name == "chgrp", process.machine.accounts
    options = (_CHGRP if group_only else _CHOWN).parse(process)
    links = (options.last_of("H", "L", "P") or "P") if "R" in options else "P"
    dereference = options.last_of("h", "dereference")
    physical = "R" in options and links == "P"
    if physical and dereference == "dereference":
        process.die("-R --dereference requires either -H or -L")
    spec, paths = _spec_and_paths(process, options)
    change = _Change(process, options)
    if model := change.reference():
        group = accounts.group_name(model.gid)
        owner = _Owner(model.uid, model.gid, f"{accounts.user_name(model.uid)}:{group}")
        owner = _Owner(None, model.gid, group) if group_only else owner
    elif group_only:
        owner = _Owner(None, accounts.gid(spec.removeprefix("+")), spec)
        if spec and owner.gid is None:
            process.die(f"invalid group: {curly(spec)}")
    else:
        owner = _parse_owner(process, spec)
    required = _parse_owner(process, options.get("from") or "")
    for node in change.nodes(paths, links, parents_last=True):
        _change_owner(change, node, owner, required, not physical and dereference != "h")
    return change.status


def _change_owner(change: _Change, node: Node, new: _Owner, required: _Owner, follow: bool) -> None:
    process, name = change.process, quoted(node.path)
    try:
        inode = process.files.stat(node.path, follow=follow)
    except OSError as error:
        change.add(f"cannot dereference {name}", error)
        return
    kind = "group" if process.name == "chgrp" else "ownership"
    uid, gid, failed = inode.uid, inode.gid, False
    differs = required.matches(inode) and not new.matches(inode)
    try:
        if required.matches(inode):
            process.files.chown(node.path, new.uid, new.gid, follow=follow)
    except OSError as error:
        change.add(f"changing {'group' if new.uid is None else kind} of {name}", error)
        failed = True
    if not change.verbosity:
        return
    accounts = process.machine.accounts
    parts = [accounts.user_name(uid)] if kind == "ownership" else []
    old = ":".join(parts if new.gid is None else [*parts, accounts.group_name(gid)])
    if differs and not failed:
        process.print(f"changed {kind} of {name} from {old} to {new.label}")
    elif change.verbosity == "v" and failed:
        process.print(f"failed to change {kind} of {name} from {old} to {new.label}")
    elif change.verbosity == "v":
        process.print(f"{kind} of {name} retained as {new.label if new.matches(inode) else old}")
