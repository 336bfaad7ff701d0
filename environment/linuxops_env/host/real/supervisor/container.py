"""Starting and entering a guest with runc and nsenter."""

import json
import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, Final

from linuxops_env.host.real.supervisor.disk import WORK

_CAPABILITIES: Final = """
AUDIT_CONTROL AUDIT_READ AUDIT_WRITE CHOWN DAC_OVERRIDE DAC_READ_SEARCH FOWNER FSETID IPC_LOCK
IPC_OWNER KILL LEASE LINUX_IMMUTABLE MKNOD NET_ADMIN NET_BIND_SERVICE NET_BROADCAST NET_RAW SETFCAP
SETGID SETPCAP SETUID SYS_ADMIN SYS_BOOT SYS_CHROOT SYS_NICE SYS_PTRACE SYS_RESOURCE SYS_TTY_CONFIG
"""
_SHARED: Final = {"pid": "pid", "network": "net", "cgroup": "cgroup"}
Mount = Mapping[str, object]


def mount(destination: str, type: str, options: str = "", source: str | None = None) -> Mount:
    return {
        "destination": destination,
        "type": type,
        "source": source or type,
        "options": options.split(),
    }


BASIC_MOUNTS: Final = (
    mount("/proc", "proc", "nosuid noexec nodev"),
    mount("/dev", "tmpfs", "nosuid mode=755 size=4m"),
    mount("/dev/pts", "devpts", "nosuid noexec newinstance ptmxmode=0666 mode=0620 gid=5"),
    mount("/dev/shm", "tmpfs", "nosuid nodev mode=1777 size=64m"),
)
INIT_MOUNTS: Final = (
    *BASIC_MOUNTS,
    mount("/run", "tmpfs", "nosuid nodev mode=755 size=64m"),
    # Empty, so that the guest learns nothing of the host's hardware.
    mount("/sys", "tmpfs", "nosuid noexec nodev mode=555 size=1m"),
    mount("/sys/fs/cgroup", "cgroup2", "nosuid noexec nodev"),
)


class GuestLauncher:
    """Starts processes inside the guest's control groups, whose entrances it holds open."""

    def __init__(self, entrances: Sequence[int]) -> None:
        self._entrances = entrances
        self._containers = 0

    def popen(self, argv: Sequence[str], **options: Any) -> "subprocess.Popen[bytes]":
        return subprocess.Popen(argv, preexec_fn=self._join, start_new_session=True, **options)

    def _join(self) -> None:
        for entrance in self._entrances:
            os.write(entrance, b"0")
        for number in (signal.SIGINT, signal.SIGHUP, signal.SIGQUIT):
            signal.signal(number, signal.SIG_DFL)

    def runc_line(
        self,
        root: str,
        argv: Sequence[str],
        env: Mapping[str, str],
        mounts: Sequence[Mount],
        *,
        hostname: str,
        beside: int = 0,
        detach: bool = False,
    ) -> list[str]:
        """Write a bundle, and give the command that runs it. Detached, its pid goes to WORK/pid.

        `beside` is a process whose processes, ports and control groups it is to see.
        """
        self._containers += 1
        bundle = f"{WORK}/bundle-{self._containers}"
        os.mkdir(bundle)
        capabilities = [f"CAP_{name}" for name in _CAPABILITIES.split()]
        namespaces = [{"type": kind} for kind in ("ipc", "uts", "mount")]
        for kind, name in _SHARED.items():
            namespaces.append(
                {"type": kind, "path": f"/proc/{beside}/ns/{name}"} if beside else {"type": kind}
            )
        config = {
            "ociVersion": "1.0.2",
            "root": {"path": root},
            "hostname": hostname,
            "mounts": mounts,
            "process": {
                "args": argv,
                "cwd": "/",
                "env": [f"{name}={value}" for name, value in env.items()],
                "user": {"uid": 0, "gid": 0, "umask": 0o022},
                "capabilities": dict.fromkeys(("bounding", "effective", "permitted"), capabilities),
            },
            "linux": {"namespaces": namespaces},
        }
        with open(f"{bundle}/config.json", "w", encoding="utf-8") as file:
            json.dump(config, file)
        how = ["--detach", "--pid-file", f"{WORK}/pid"] if detach else []
        runc = ["runc", "--root", f"{WORK}/runc", "--rootless", "true", "--log", f"{WORK}/runc.log"]
        return [
            *runc,
            "run",
            "--no-new-keyring",
            *how,
            "--bundle",
            bundle,
            f"linuxops{self._containers}",
        ]


def enter_line(init: int, argv: Sequence[str]) -> list[str]:
    return ["nsenter", f"--target={init}", "-m", "-p", "-n", "-i", "-u", "-C", "--", *argv]


def kill_group(process: "subprocess.Popen[bytes]") -> None:
    with suppress(OSError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
