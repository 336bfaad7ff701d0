"""A task's verify script, run beside the guest on a copy of its disk with the image's programs.

It shares the guest's processes and ports, and reaches its systemd.
"""

import os
from collections.abc import Iterator
from typing import Final

from linuxops_env.host.real.supervisor import commands, container, disk, running

# Everything that decides what a command does.
_FROM_IMAGE: Final = """
/usr/bin /usr/sbin /usr/lib /usr/lib64 /usr/libexec /usr/share /usr/local/lib /bin /sbin /lib /lib64
/etc/alternatives /etc/python3 /etc/python3.11 /etc/ld.so.cache /etc/nsswitch.conf
"""
_EMPTIED: Final = ("/etc/ld.so.preload", "/etc/gitconfig", "/etc/bash.bashrc")
_INITIAL: Final = "/dev/.initial"
# An OCI image may keep its python3 in /usr/local/bin, where the agent's work must stay in sight.
_LOCAL_PROGRAMS: Final = "/dev/.bin"
_SOCKETS: Final = ("/run/systemd/private", "/run/dbus/system_bus_socket")
_KEPT_OPTIONS: Final = ("size", "nr_inodes", "nosuid", "nodev", "noexec")


def verify(
    launcher: container.GuestLauncher,
    init: int,
    hostname: str,
    script: str,
    cwd: str,
    initial_of: str | None,
) -> commands.Result:
    place = f"{disk.WORK}/verifier"
    disk.mount_memory(place)
    try:
        mounts = [*container.BASIC_MOUNTS, *_volumes(init, place), *_shield(f"{place}/upper")]
        if initial_of is not None:
            mounts.append(container.mount(_INITIAL, "bind", "bind ro", disk.INITIAL + initial_of))
        if os.path.isdir(local := f"{disk.IMAGE}/usr/local/bin"):
            mounts.append(container.mount(_LOCAL_PROGRAMS, "bind", "bind ro", local))
        disk.mount_overlay(f"{place}/root", disk.MERGED, place)
        env = {
            "PATH": f"{_LOCAL_PROGRAMS}:/usr/bin:/usr/sbin:/bin:/sbin",
            "HOME": "/dev/.home",
            "USER": "root",
            "LANG": "C.UTF-8",
            **({} if initial_of is None else {"INITIAL": _INITIAL}),
            # Its root is not process 1's, and systemctl would then do nothing and succeed.
            "SYSTEMD_IGNORE_CHROOT": "1",
        }
        # A shell that is process 1 would ignore signals, so the script gets one of its own.
        argv = ["/bin/bash", "-c", 'cd -- "$1" && bash -c "$2"; exit', "verify", cwd, script]
        line = launcher.runc_line(
            f"{place}/root", argv, env, mounts, hostname=hostname, beside=init
        )
        return commands.run_once(launcher, line, os.environ)
    finally:
        disk.must_run("umount", "--recursive", "--lazy", place)


def _volumes(init: int, place: str) -> Iterator[container.Mount]:
    """A copy of each volume that the guest has in memory."""
    for number, (path, _, options) in enumerate(disk.memory_volumes(running.mounted(init))):
        copy, words = f"{place}/volume-{number}", options.split(",")
        os.mkdir(copy)
        kept = ",".join(["rw", *(word for word in words if word.startswith(_KEPT_OPTIONS))])
        disk.must_run("mount", "-t", "tmpfs", "-o", kept, "tmpfs", copy)
        disk.copy_tree(f"/proc/{init}/root{path}/.", copy)
        for socket in _SOCKETS if path == "/run" else ():
            inside = copy + socket.removeprefix("/run")
            if os.path.realpath(inside) == inside and os.path.exists(inside):
                os.unlink(inside)
                os.symlink(f"/proc/1/root{socket}", inside)
        yield container.mount(path, "bind", f"bind {words[0]}", copy)


def _shield(upper: str) -> list[container.Mount]:
    """Give each protected path its old type in the top layer, and mount the old content."""
    mounts = []
    for path in (*_EMPTIED, *_FROM_IMAGE.split(), "/proc", "/dev"):
        original = disk.IMAGE + path
        if path not in _EMPTIED and not os.path.lexists(original):
            continue
        os.makedirs(upper + os.path.dirname(path), exist_ok=True)
        if os.path.islink(original):
            os.symlink(os.readlink(original), upper + path)
            continue
        if os.path.isdir(original):
            os.mkdir(upper + path)
        else:
            os.close(os.open(upper + path, os.O_CREAT | os.O_WRONLY, 0o644))
        if path in _FROM_IMAGE.split():
            mounts.append(container.mount(path, "bind", "bind ro", original))
    return mounts
