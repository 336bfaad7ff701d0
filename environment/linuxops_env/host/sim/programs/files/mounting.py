"""mount, umount and mountpoint."""

import errno
from typing import Final

from linuxops_env.host.sim.kernel.fstab import (
    FSTAB,
    ROOT_DEVICE,
    FstabEntry,
    device_of,
    read_fstab,
    volume_at,
)
from linuxops_env.host.sim.kernel.inodes import Volume, fail
from linuxops_env.host.sim.kernel.mounts import (
    mount_point,
    mount_tmpfs,
    mounted,
    remount,
    remove_volume,
)
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.libc.options import Options, Parsed
from linuxops_env.host.sim.programs.files.attributes import volume_numbers
from linuxops_env.host.sim.programs.files.links import canonical
from linuxops_env.host.sim.programs.files.messages import Failures, usage_error

_MOUNT = Options(
    """a|all f|fake l|show-labels n|no-mtab o|options= r|read-only t|types= v|verbose
    w|rw|read-write m|mkdir L|label= U|uuid= T|fstab= source= target="""
)
_UMOUNT = Options("f|force l|lazy n|no-mtab q|quiet R|recursive v|verbose")
_MOUNTPOINT = Options("q|quiet d|fs-devno nofollow")
MOUNT_FAILURE: Final = 32
_SOME_FAILED: Final = 64
_HINT: Final = "\n       dmesg(1) may have more information after failed mount system call."
_UNMODELLED_WORDS: Final = frozenset(
    {"bind", "rbind", "move", "loop", "shared", "private", "slave"}
)
_DISK_TYPES: Final = ("", "auto", "ext2", "ext3", "ext4", "xfs", "btrfs", "vfat", "iso9660")
_OTHER_TYPES: Final = ("proc", "sysfs", "devtmpfs", "devpts", "ramfs", "overlay", "cgroup2", "fuse")


def has_type(types: str | None, kind: str) -> bool:
    """`types` is a list with commas, which a leading `no` turns into its opposite."""
    if not types:
        return True
    listed = kind in (name.removeprefix("no") for name in types.split(","))
    return listed != types.startswith("no")


def fstab_entries(process: Process, path: str = FSTAB) -> list[FstabEntry]:
    entries, malformed = read_fstab(process.files, path)
    for number in malformed:
        process.warn(f"{path}: parse error at line {number} -- ignored")
    return entries


def full_path(process: Process, path: str) -> str:
    """As util-linux names a path: resolved if it exists, and otherwise as it was given."""
    try:
        return canonical(process.files, path, "e")
    except OSError:
        return path


class _Refusal(Exception):
    """The kernel's answer, in mount's words."""


@command("/usr/bin/mount", mode=0o4755)
def mount(process: Process) -> int:
    options, table = _MOUNT.parse(process), process.machine.table
    tags = [f"{tag}={options.get(tag[0])}" for tag in ("LABEL", "UUID") if tag[0] in options]
    operands = [*tags, *options.all("source"), *options.operands, *options.all("target")]
    words = [
        {"r": "ro", "w": "rw", "m": "X-mount.mkdir"}.get(key, word)
        for key, value in options.given
        if key in ("o", "r", "w", "m")
        for word in value.split(",")
    ]
    if "a" in options:
        return _mount_all(process, options, words)
    if len(operands) > 2 or (words and not operands):
        usage_error(process, "bad usage")
    if not operands:
        for volume in mounted(table):
            if has_type(options.get("t"), volume.type):
                where = mount_point(table, volume)
                process.print(f"{volume.source} on {where} type {volume.type} ({volume.options})")
        return 0
    entry = _entry_for(process, options, operands, "remount" in words)
    allowed = len(operands) == 1 and not words and not {"user", "users"}.isdisjoint(entry.words)
    status = _mount(process, options, entry, [*entry.words, *words], allowed)
    if not status and "v" in options:
        process.print(f"mount: {entry.source} mounted on {full_path(process, entry.target)}.")
    return status


def _entry_for(process: Process, options: Parsed, operands: list[str], again: bool) -> FstabEntry:
    if len(operands) == 2:
        return FstabEntry(operands[0], operands[1], options.get("t") or "")
    name, entries = operands[0], fstab_entries(process, options.get("T") or FSTAB)
    matches = [e for e in entries if full_path(process, e.target) == full_path(process, name)]
    matches += [entry for entry in entries if device_of(entry.source) == device_of(name)]
    if matches:
        return matches[0]
    if not again:
        process.die(f"{name}: can't find in /etc/fstab.")
    volume = _volume_named(process, name)
    target = mount_point(process.machine.table, volume) if volume else name
    return FstabEntry(volume.source if volume else "none", target, "")


def _mount_all(process: Process, options: Parsed, words: list[str]) -> int:
    failed = succeeded = False
    for entry in fstab_entries(process, options.get("T") or FSTAB):
        present = volume_at(process.files, entry.target)
        outcome = "successfully mounted"
        if (
            not entry.is_automatic
            or entry.target == "/"
            or not has_type(options.get("t"), entry.type)
        ):
            outcome = "ignored"
        elif present and present.source == device_of(entry.source) and "remount" not in words:
            outcome = "already mounted"
        elif _mount(process, options, entry, [*entry.words, *words], False):
            failed = True
            continue
        else:
            succeeded = True
        if "v" in options:
            process.print(f"{entry.target:25}: {outcome}")
    return (_SOME_FAILED if succeeded else MOUNT_FAILURE) if failed else 0


def _mount(
    process: Process, options: Parsed, entry: FstabEntry, words: list[str], anyone: bool
) -> int:
    source, again = device_of(entry.source), "remount" in words
    if unmodelled := sorted(_UNMODELLED_WORDS.intersection(words)):
        process.unsupported(f"the option {unmodelled[0]}")
    is_tag = source.startswith(("UUID=", "LABEL=", "PARTUUID=", "PARTLABEL="))
    is_absent = is_tag or (entry.type in _DISK_TYPES and not process.files.find(source))
    if is_absent and source != ROOT_DEVICE and "nofail" in words and not again:
        return 0
    if is_tag and not again:
        process.warn(f"{entry.target}: can't find {source}.")
        return 1
    try:
        if process.caller.uid and not anyone:
            raise _Refusal("must be superuser to use mount")
        if "f" not in options:
            (_remount if again else _attach)(process, entry._replace(source=source), words)
    except _Refusal as refusal:
        process.warn(f"{full_path(process, entry.target)}: {refusal}.{_HINT}")
        return MOUNT_FAILURE
    return 0


def _require_unconfined(process: Process) -> None:
    if (view := process.record.view) and view.read_only:
        process.unsupported("changing mounts in a service's own namespace")


def _attach(process: Process, entry: FstabEntry, words: list[str]) -> None:
    _require_unconfined(process)
    files, source = process.files, entry.source
    if "x-mount.mkdir" in map(str.lower, words):
        files.makedirs(entry.target)
    covered = files.find(entry.target)
    if covered is None:
        raise _Refusal("mount point does not exist")
    if source == ROOT_DEVICE and covered.ino == files.stat("/").ino:
        raise _Refusal(f"{source} already mounted on /")
    if entry.type in _DISK_TYPES and source != ROOT_DEVICE and not files.find(source):
        raise _Refusal(f"special device {source} does not exist")
    if entry.type in (*_DISK_TYPES, *_OTHER_TYPES):
        process.unsupported("mounting anything other than a tmpfs")
    if entry.type != "tmpfs":
        raise _Refusal(f"unknown filesystem type '{entry.type}'")
    try:
        mount_tmpfs(files.table, covered, source, [_with_id(process, word) for word in words])
    except OSError as error:
        if error.errno == errno.ENOTSUP:
            process.unsupported("mounting over / or in /proc")
        reasons = {
            errno.ENOTDIR: "mount point is not a directory",
            errno.EINVAL: f"wrong fs type, bad option, bad superblock on {source}, missing "
            "codepage or helper program, or other error",
        }
        other = f"mount(2) system call failed: {error.strerror}"
        raise _Refusal(reasons.get(error.errno or 0, other)) from None


def _remount(process: Process, entry: FstabEntry, words: list[str]) -> None:
    _require_unconfined(process)
    table, volume = process.machine.table, volume_at(process.files, entry.target)
    if not process.files.find(entry.target):
        raise _Refusal("mount point does not exist")
    access = [word for word in words if word in ("ro", "rw")]
    if volume and access[-1:] == ["ro"] and not volume.read_only and _is_written(process, volume):
        raise _Refusal("mount point is busy")
    try:
        if volume is None:
            raise fail(errno.EINVAL)
        remount(table, volume, [_with_id(process, word) for word in words])
    except OSError as error:
        if error.errno == errno.ENOTSUP:
            process.unsupported("remounting /proc")
        raise _Refusal("mount point not mounted or bad option") from None


def _with_id(process: Process, word: str) -> str:
    """The kernel takes owners by number only."""
    name, _, value = word.partition("=")
    look_up = {"uid": process.machine.accounts.uid, "gid": process.machine.accounts.gid}.get(name)
    number = look_up(value) if look_up else None
    return word if number is None else f"{name}={number}"


def _is_written(process: Process, volume: Volume) -> bool:
    table = process.machine.table
    return any(
        table[file.ino].dev == volume.dev and (file.access != "r" or not table[file.ino].links)
        for record in process.machine.processes
        for file in record.open_files
    )


def _volume_named(process: Process, name: str) -> Volume | None:
    by_source = [v for v in mounted(process.machine.table) if v.source == device_of(name)]
    return volume_at(process.files, name) or next(reversed(by_source), None)


@command("/usr/bin/umount", mode=0o4755)
def umount(process: Process) -> int:
    _require_unconfined(process)
    options, failures, table = _UMOUNT.parse(process), Failures(process), process.machine.table
    if not options.operands:
        usage_error(process, "bad usage")
    for name in options.operands:
        volume = _volume_named(process, name)
        if volume is None:
            problem = "not mounted" if process.files.find(name) else "no mount point specified"
            if "q" not in options:
                process.warn(f"{name}: {problem}.")
            failures.status = MOUNT_FAILURE
            continue
        inside = mount_point(table, volume).rstrip("/") + "/"
        below = [v for v in mounted(table) if mount_point(table, v).startswith(inside)]
        for doomed in [*below[::-1], volume] if "R" in options and volume.covers else [volume]:
            target = mount_point(table, doomed)
            if failure := _unmount(process, doomed, lazily="l" in options):
                failures.add(f"{target}: {failure}.", status=MOUNT_FAILURE)
                break
            if "v" in options:
                process.warn(f"{target} ({doomed.source}) unmounted")
    return failures.status


def _unmount(process: Process, volume: Volume, *, lazily: bool) -> str | None:
    """Gives the reason if it cannot be done."""
    machine = process.machine
    if process.caller.uid and not any(
        volume_at(process.files, entry.target) == volume and {"user", "users"} & {*entry.words}
        for entry in read_fstab(process.files)[0]
    ):
        return "must be superuser to unmount"
    others = (record.cwd for record in machine.processes if record.pid != process.pid)
    directories = map(machine.files.find, {process.cwd, *others})
    try:
        if not lazily and any(inode and inode.dev == volume.dev for inode in directories):
            raise fail(errno.EBUSY)
        remove_volume(machine.table, volume, lazily=lazily)
    except OSError as error:
        if error.errno == errno.ENOTSUP:
            process.unsupported("unmounting /proc")
        return "target is busy"
    return None


@command("/usr/bin/mountpoint")
def mountpoint(process: Process) -> int:
    options, table = _MOUNTPOINT.parse(process), process.machine.table
    if len(options.operands) != 1:
        usage_error(process, "bad usage")
    path, quiet = options.operands[0], "q" in options
    try:
        inode = process.files.stat(path, follow="nofollow" not in options)
    except OSError as error:
        return 1 if quiet else process.die(f"{path}: {error.strerror}")
    is_top = table.volume_of(inode).root == inode.ino
    if is_top and "d" in options:
        process.print("{}:{}".format(*volume_numbers(table, inode.dev)))
    elif not quiet:
        process.print(f"{path} is {'a' if is_top else 'not a'} mountpoint")
    return 0 if is_top else MOUNT_FAILURE
