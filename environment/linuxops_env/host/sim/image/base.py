"""The directory tree, volumes, devices and identity of the host."""

import stat

from linuxops_env.host.sim.kernel import fstab
from linuxops_env.host.sim.kernel.installing import directory, link, put
from linuxops_env.host.sim.kernel.machine import Machine
from linuxops_env.host.sim.kernel.mounts import add_volume
from linuxops_env.host.sim.kernel.procfs import ProcFs

_DIRECTORIES = """
/boot /dev /etc/default /etc/opt /etc/profile.d /etc/ssl/certs /home /media /mnt /opt /proc /run
/srv /sys /usr/bin /usr/games /usr/include /usr/lib /usr/lib64 /usr/libexec /usr/local/bin
/usr/local/etc /usr/local/lib /usr/local/sbin /usr/local/share /usr/local/src /usr/sbin /usr/share
/usr/src /var/backups /var/cache /var/lib /var/local /var/log /var/opt /var/spool
"""
_DEVICES = {
    "null": (1, 3),
    "zero": (1, 5),
    "full": (1, 7),
    "random": (1, 8),
    "urandom": (1, 9),
    "tty": (5, 0),
}


def install(machine: Machine) -> None:
    files = machine.files
    add_volume(
        machine.table,
        None,
        source=fstab.ROOT_DEVICE,
        type="ext4",
        options=fstab.ROOT_OPTIONS,
        blocks=5_111_808,
        inodes=1_310_720,
    )
    for path in _DIRECTORIES.split():
        directory(machine, path)
    ProcFs(machine).mount()
    fstab.mount_system_volumes(files)
    put(
        machine,
        fstab.FSTAB,
        f"""
        # <file system> <mount point> <type> <options> <dump> <pass>
        UUID={fstab.ROOT_UUID} / ext4 defaults 0 1
        """,
    )
    for name in ("bin", "lib", "lib64", "sbin"):
        link(machine, f"/{name}", f"usr/{name}")
    for path in ("/tmp", "/var/tmp"):
        directory(machine, path, 0o1777)
    for path in ("/root", "/etc/ssl/private"):
        directory(machine, path, 0o700)
    link(machine, "/var/run", "/run")
    link(machine, "/var/lock", "/run/lock")
    for name, numbers in _DEVICES.items():
        files.mknod(f"/dev/{name}", stat.S_IFCHR, numbers)
        files.chmod(f"/dev/{name}", 0o666)
    for name, target in (("fd", ""), ("stdin", "/0"), ("stdout", "/1"), ("stderr", "/2")):
        link(machine, f"/dev/{name}", f"/proc/self/fd{target}")
    put(machine, "/etc/hostname", f"{machine.hostname}\n")
    put(
        machine,
        "/etc/hosts",
        f"127.0.0.1\tlocalhost\n127.0.1.1\t{machine.hostname}\n"
        "::1\tlocalhost ip6-localhost ip6-loopback\n",
    )
    link(machine, "/etc/mtab", "../proc/self/mounts")
    put(machine, "/etc/environment", "")
    put(machine, "/etc/timezone", "Etc/UTC\n")
