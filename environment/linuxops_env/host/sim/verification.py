"""Giving a verifier the start of the episode to compare with."""

from linuxops_env.host.sim.kernel.files import Files
from linuxops_env.host.sim.kernel.inodes import ROOT_INO
from linuxops_env.host.sim.kernel.machine import Machine
from linuxops_env.host.sim.kernel.mounts import add_volume

_PLENTY = 2**30


def make_room(throwaway: Machine) -> str:
    """Undo whatever could keep a verifier from writing, and give a path that nothing has."""
    table = throwaway.table
    root = table.volumes[table[ROOT_INO].dev]
    table.volumes[root.dev] = root._replace(options="rw", blocks=_PLENTY, inodes=_PLENTY)
    table.stored_bytes = 0
    return f"/.initial-{table.draw_entropy()[:6].hex()}"


def mount_copy(source: Machine, directory: str, target: Machine, top: str) -> None:
    """Mount a read-only copy of one machine's directory on another."""
    table, files = target.table, Files(target.table, umask=0)
    volume = add_volume(
        table,
        files.mkdir(top, 0o755),
        source="initial",
        type="tmpfs",
        options="rw",
        blocks=_PLENTY,
        inodes=_PLENTY,
    )
    scratch = source.fork()
    originals = scratch.files
    directory = originals.realpath(directory)
    for path, inode in originals.tree(directory):
        copy = top + path.removeprefix(directory.rstrip("/"))
        if inode.is_link:
            files.symlink(inode.target, copy)
        elif inode.is_dir:
            files.makedirs(copy)
        elif inode.is_file:
            files.write(copy, bytes(inode.data))
            files.resize(files.stat(copy), inode.size)
        else:
            continue
        files.chown(copy, inode.uid, inode.gid, follow=False)
        if not inode.is_link:
            files.chmod(copy, inode.permissions)
        files.utime(copy, inode.atime, inode.mtime, follow=False)
    table.volumes[volume.dev] = table.volumes[volume.dev]._replace(options="ro")
    scratch.cluster.discard()
    target.budget.refill()
