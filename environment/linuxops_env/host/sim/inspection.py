"""Looking at a simulated machine from outside, in the terms of the Host protocol."""

import stat
from collections.abc import Sequence
from typing import Final

from linuxops_env.host.formats.accounts import Accounts
from linuxops_env.host.protocol import Change, FileInfo, Moment, Running
from linuxops_env.host.sim.kernel.inodes import Inode, Watch
from linuxops_env.host.sim.kernel.machine import Machine

MAX_MOMENTS: Final = 2000
_FLAGS: Final = {"a": "append-only", "i": "immutable"}


def describe(inode: Inode, accounts: Accounts) -> FileInfo:
    return FileInfo(
        inode.ino,
        stat.S_IFMT(inode.mode),
        inode.mode & 0o7777,
        accounts.user_name(inode.uid),
        accounts.group_name(inode.gid),
        inode.size,
        inode.ctime,
        inode.uid,
        inode.gid,
        inode.mtime,
        inode.target if inode.is_link else "",
        inode.flags and " ".join(name for flag, name in _FLAGS.items() if flag in inode.flags),
        inode.acl,
        inode.default_acl,
        inode.source is not None and inode.size == inode.source.size,
    )


def content(machine: Machine, path: str) -> bytes | None:
    """A huge tail of zeros is cut, so that an agent cannot make the grader allocate it."""
    machine.budget.refill()
    inode = machine.files.find(path)
    if inode is None or not inode.is_file:
        return None
    return bytes(inode.data).ljust(min(inode.size, len(inode.data) + 2**20), b"\0")


def names(machine: Machine, path: str) -> list[str]:
    machine.budget.refill()
    inode = machine.files.find(path, follow=False)
    return sorted(inode.entries) if inode else []


class StoppedDisk:
    """The disk of a machine that no longer runs."""

    def __init__(self, machine: Machine) -> None:
        self._machine, self._accounts = machine, machine.accounts

    def stat(self, path: str, *, follow: bool = True) -> FileInfo | None:
        self._machine.budget.refill()
        inode = self._machine.files.find(path, follow=follow)
        return describe(inode, self._accounts) if inode else None

    def read(self, path: str) -> bytes | None:
        return content(self._machine, path)

    def names(self, path: str) -> list[str]:
        return names(self._machine, path)


def changes(initial: Machine, machine: Machine) -> list[Change]:
    then, now = initial.table, machine.table
    before: dict[str, Inode] = {}
    after: dict[str, Inode] = {}
    for ino in now.changed.keys() | then.changed.keys():
        old, new = then.get(ino), now.get(ino)
        if old is new:
            continue
        for table, inode, found in ((then, old, before), (now, new, after)):
            if inode is not None and inode.dev not in table.on_enter:
                found.update(dict.fromkeys(table.paths(inode), inode))
                if inode.is_dir and old and new and old.links != new.links:
                    found.update(_below(initial if table is then else machine, inode))
    old_names, new_names, found_changes = initial.accounts, machine.accounts, []
    for path in sorted(before.keys() | after.keys()):
        was = describe(before[path], old_names) if path in before else None
        is_now = describe(after[path], new_names) if path in after else None
        if not (was and is_now and was.attributes == is_now.attributes) or (
            was.is_file and not _hold_the_same(before[path], after[path])
        ):
            found_changes.append(Change(path, was, is_now))
    return found_changes


def _hold_the_same(old: Inode, new: Inode) -> bool:
    is_unwritten = old.source is not None and old.source is new.source
    return old.size == new.size and (is_unwritten or old.data == new.data)


def _below(machine: Machine, directory: Inode) -> dict[str, Inode]:
    """What is in a directory that was moved has other paths, though its inodes are the same."""
    table, found = machine.table, {}
    pending = [(path, directory) for path in table.paths(directory)]
    while pending:
        path, inode = pending.pop()
        found[path] = inode
        if inode.dev not in table.on_enter:
            pending += [(f"{path}/{name}", child) for name, child in table.children(inode)]
    return found


def running(machine: Machine, shell_pid: int) -> list[Running]:
    network = machine.network
    sockets = [(s, network.holders(s)) for s in network.listeners if s.protocol == "tcp"]
    return [
        Running(
            process.pid,
            process.cred.uid,
            process.unit or "",
            process.argv,
            tuple((s.address, s.port) for s, holders in sockets if process.pid in holders),
        )
        for process in machine.processes
        if process.pid not in (1, shell_pid)
    ]


def start_watch(
    machine: Machine, paths: Sequence[str], contents: Sequence[str], moments: list[Moment]
) -> None:
    def record() -> None:
        # Looking is ours, so the host's budget does not pay for it.
        left = machine.budget.left
        machine.budget.refill()
        found = {path: i for path in paths if (i := machine.files.find(path, follow=False))}
        watch.inodes, accounts = {inode.ino for inode in found.values()}, machine.accounts
        moment = Moment(
            {path: describe(inode, accounts) for path, inode in found.items()},
            {path: bytes(found[path].data) for path in contents if path in found},
        )
        machine.budget.left = left
        essence = [[(p, info.attributes) for p, info in moment.files.items()], moment.contents]
        if essence != last and len(moments) < MAX_MOMENTS:
            last[:] = essence
            moments.append(moment)

    last: list[object] = []
    watch = machine.table.watch = Watch(record)
    record()
