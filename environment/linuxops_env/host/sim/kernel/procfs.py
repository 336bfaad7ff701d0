"""/proc: a volume that is brought up to date whenever a path enters it."""

import stat
from collections.abc import Mapping
from typing import Final, NamedTuple

from linuxops_env.host.sim.kernel import proc_text, socket_table, tunables
from linuxops_env.host.sim.kernel.descriptors import Description
from linuxops_env.host.sim.kernel.files import decode, encode
from linuxops_env.host.sim.kernel.inodes import Inode, InodeTable
from linuxops_env.host.sim.kernel.machine import Machine
from linuxops_env.host.sim.kernel.mounts import add_volume
from linuxops_env.host.sim.kernel.pipes import FIRST_ANONYMOUS_INO
from linuxops_env.host.sim.kernel.proc_net import network_files
from linuxops_env.host.sim.kernel.proc_text import Writable
from linuxops_env.host.sim.kernel.records import ProcessRecord

DELETED: Final = " (deleted)"
# Its inodes are numbered apart from the disks', so that reading /proc leaves no mark on those.
_FIRST_INO: Final = 4_026_531_840
_NODE_WORK: Final = 6
_LINK_MODES: Final = {"r": 0o500, "w": 0o300, "u": 0o700}
_PRIVATE: Final = {"environ": 0o400, "fd": 0o500}
_SEARCH_PATH: Final = ("/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin")


class _Link(NamedTuple):
    """With an `ino`, it leads to that file whatever has become of its name."""

    target: str
    ino: int = 0
    permissions: int = 0o777


_Node = str | _Link | Mapping[str, "_Node"]


def present_name(table: InodeTable, file: Description) -> str:
    """What an open file is called now, which follows a rename."""
    if file.kind == "null" or file.ino >= FIRST_ANONYMOUS_INO:
        return file.path
    paths = list(table.paths(table[file.ino]))
    return file.path if file.path in paths else paths[0] if paths else file.path + DELETED


def executable_of(machine: Machine, record: ProcessRecord) -> str:
    """The program that a process runs. A daemon may have rewritten its argv, but not its name."""
    first, files = record.argv[0], machine.files
    if record.pid == 1:
        return "/usr/lib/systemd/systemd"
    names = [first.rpartition("/")[2], record.name]
    paths = [f"{directory}/{name}" for name in names for directory in _SEARCH_PATH]
    if "/" in first and " " not in first:
        paths.insert(0, first if first.startswith("/") else f"{record.cwd}/{first}")
    found = next((path for path in paths if "/proc/" not in path and files.find(path)), None)
    real = files.realpath(found) if found else first + DELETED
    # `exec -a` can give it the name of another of the system's programs.
    own = (f"{directory}/{record.program}" for directory in _SEARCH_PATH if record.program)
    if real.startswith(("/usr/bin/", "/usr/sbin/")) and (path := next(filter(files.find, own), "")):
        return files.realpath(path)
    return real


def _descriptors(
    machine: Machine, record: ProcessRecord, sockets: Mapping[int, int]
) -> dict[str, _Link]:
    links = {
        fd: _Link(present_name(machine.table, each), each.ino, _LINK_MODES[each.access])
        for fd, each in record.fds.items()
        if fd >= 0
    }
    for fd, inode in sockets.items():
        links.setdefault(fd, _Link(f"socket:[{inode}]", 0, 0o700))
    return {str(fd): links[fd] for fd in sorted(links)}


class ProcFs:
    """Writes inodes straight into the table, and replaces rather than edits them: forks share."""

    __slots__ = ("_built", "_dev", "_machine", "_names", "_next_ino", "_stamp")

    def __init__(self, machine: Machine) -> None:
        self._machine, self._dev, self._next_ino = machine, 0, _FIRST_INO
        self._stamp: object = None
        self._names: object = None
        # What each process's directory was made from. Replaced, never changed.
        self._built: Mapping[str, object] = {}

    def fork(self, machine: Machine) -> "ProcFs":
        copy = ProcFs(machine)
        copy._dev, copy._next_ino, copy._built = self._dev, self._next_ino, self._built
        copy._stamp, copy._names = self._stamp, self._names
        machine.table.on_enter[self._dev] = copy._refresh
        machine.table.on_write[self._dev] = copy._write
        return copy

    def mount(self) -> None:
        table = self._machine.table
        volume = add_volume(
            table,
            self._machine.files.stat("/proc"),
            source="proc",
            type="proc",
            options="ro,nosuid,nodev,noexec,relatime",
            blocks=0,
            inodes=1,
            mode=0o555,
        )
        self._dev = volume.dev
        table.volumes[volume.dev] = volume._replace(inodes=0, used_inodes=0)
        table.on_enter[volume.dev] = self._refresh
        self._machine.generated.append(self)
        table.on_write[volume.dev] = self._write

    def _write(self, inode: Inode, content: bytes) -> None:
        path = next(self._machine.table.paths(inode), "")
        name = path.removeprefix("/proc/sys/").replace("/", ".")
        tunables.change(self._machine, name, decode(content))

    def _refresh(self) -> None:
        machine, table = self._machine, self._machine.table
        stamp = (
            machine.processes.version,
            machine.processes.current,
            machine.clock.now,
            machine.hostname,
            machine.tunables,
            machine.network.listeners,
            tuple(machine.network.sockets.values()),
            machine.cluster.network.connections,
            tuple(table.volumes.values()),
        )
        # `resolved` is replaced whenever any file is named, renamed or removed.
        if stamp == self._stamp and table.resolved is self._names:
            return
        self._stamp, self._names = stamp, table.resolved
        try:
            self._rebuild()
        except BaseException:
            self._stamp, self._built = None, {}
            raise

    def _rebuild(self) -> None:
        machine, table = self._machine, self._machine.table
        root = table[table.volumes[self._dev].root]
        current = (
            machine.processes.current if machine.processes.get(machine.processes.current) else 1
        )
        shared: dict[str, _Node] = {**proc_text.system_files(machine), "self": _Link(str(current))}
        sockets = socket_table.socket_table(machine)
        shared["net"] = network_files(machine, sockets)
        held: dict[int, dict[int, int]] = {}
        for socket in sockets:
            for pid, fd in socket.holders:
                held.setdefault(pid, {})[fd] = socket.inode
        entries = {name: self._sync(root, name, node, (0, 0)) for name, node in shared.items()}
        # The settings are many, and seldom change.
        built: dict[str, object] = {"sys": (machine.tunables, machine.hostname, machine.booted)}
        if self._built.get("sys") == built["sys"]:
            entries["sys"] = root.entries["sys"]
        else:
            entries["sys"] = self._sync(root, "sys", proc_text.setting_files(machine), (0, 0))
        mount_details = proc_text.mount_details(machine)
        for record in (*machine.processes, *machine.processes.zombies()):
            name = str(record.pid)
            descriptors = _descriptors(machine, record, held.get(record.pid, {}))
            table.budget.spend(_NODE_WORK + len(descriptors))
            built[name] = (record, descriptors, shared["mounts"], record.cpu and machine.clock.now)
            if self._built.get(name) == built[name] and name in root.entries:
                entries[name] = root.entries[name]
                continue
            tree: dict[str, _Node] = {
                **proc_text.process_files(machine, record),
                "mounts": shared["mounts"],
                "mountinfo": mount_details,
                "cwd": _Link(record.cwd),
                "exe": _Link(executable_of(machine, record)),
                "root": _Link("/"),
                "net": _Link("../net"),
                "fd": descriptors,
            }
            entries[name] = self._sync(root, name, tree, record.cred[:2])
        self._built = built
        self._store(self._with_entries(root.copy(), entries))

    def _sync(self, parent: Inode, name: str, node: _Node, owner: tuple[int, int]) -> int:
        """Make an entry of a directory hold what a node says, and give its inode number."""
        table = self._machine.table
        old = table.get(parent.entries.get(name, 0))
        table.budget.spend(1)
        if old is None:
            self._next_ino += 1
        ino = old.ino if old else self._next_ino
        born = old.btime if old else table.clock.now
        inode = Inode(ino, self._dev, _mode(name, node), *owner, born)
        inode.links = ((parent.ino, name),)
        if isinstance(node, str):
            inode.data = encode(node)
        elif isinstance(node, _Link):
            inode.data = encode(node.target)
            inode.entries = {"": node.ino} if node.ino else {}
        else:
            inode.entries = old.entries if old else {}
            self._with_entries(inode, {k: self._sync(inode, k, v, owner) for k, v in node.items()})
        # All hole, so that it takes no blocks.
        inode.size = inode.hole = len(inode.data)
        self._store(inode)
        return ino

    def _with_entries(self, directory: Inode, entries: dict[str, int]) -> Inode:
        table = self._machine.table
        for name, ino in directory.entries.items():
            if name not in entries:
                self._drop(ino)
        directory.entries = entries
        directory.subdirectories = sum(table[ino].is_dir for ino in entries.values())
        return directory

    def _store(self, inode: Inode) -> None:
        table = self._machine.table
        old = table.get(inode.ino)
        if old is None or _content(old) != _content(inode):
            table.budget.spend(_NODE_WORK + (len(inode.data) >> 8))
            table.changed[inode.ino] = inode

    def _drop(self, ino: int) -> None:
        table = self._machine.table
        inode = table.get(ino)
        for child in inode.entries.values() if inode and inode.is_dir else ():
            self._drop(child)
        table.changed.pop(ino, None)
        if inode is not None and ino in table.held:
            # Someone has it open, and will release it by its number.
            table.changed[ino] = inode = inode.copy()
            inode.links, inode.entries = (), {}
        elif table.get(ino) is not None:
            table.changed[ino] = None


def _mode(name: str, node: _Node) -> int:
    if isinstance(node, str):
        return stat.S_IFREG | (0o644 if isinstance(node, Writable) else _PRIVATE.get(name, 0o444))
    if isinstance(node, _Link):
        return stat.S_IFLNK | node.permissions
    return stat.S_IFDIR | _PRIVATE.get(name, 0o555)


def _content(inode: Inode) -> tuple[object, ...]:
    return inode.mode, inode.uid, inode.gid, inode.data, inode.entries
