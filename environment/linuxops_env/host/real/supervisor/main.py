"""The supervisor's loop: a JSON request on each line of standard input, and a reply to each."""

import ctypes
import errno
import json
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Final

from linuxops_env.host.real.supervisor import namespaces, running
from linuxops_env.host.real.supervisor.disk import must_run
from linuxops_env.host.real.supervisor.guest import Guest

_KEYCTL: Final = {"x86_64": 250, "aarch64": 219, "riscv64": 219, "ppc64le": 271, "s390x": 280}
_JOIN_SESSION_KEYRING: Final = 1


def _leave_keyring() -> None:
    """Keep the caller's keys from the guest, by starting an empty keyring on the caller's quota.

    runc would make one on the quota of the guests' root, which a few dozen guests use up.
    """
    libc = ctypes.CDLL(None, use_errno=True)
    failed = libc.syscall(_KEYCTL[os.uname().machine], _JOIN_SESSION_KEYRING, None) < 0
    # Where the call is missing or forbidden, the guest cannot use keys either.
    if failed and ctypes.get_errno() not in (errno.ENOSYS, errno.EPERM):
        raise OSError(ctypes.get_errno(), "cannot start a keyring for the guest")


class Supervisor:
    def __init__(self) -> None:
        self.guest: Guest | None = None

    def become_root(self, shared: Sequence[tuple[int, int]]) -> None:
        """Leave the caller's ids for the guest's root, once the caller has mapped it."""
        _leave_keyring()
        os.setgroups([])
        os.setresgid(0, 0, 0)
        # Only now is one process both their owner and in the guest's group, as chgrp requires.
        for descriptor, mode in shared:
            os.fchown(descriptor, -1, 0)
            os.fchmod(descriptor, mode)
            os.close(descriptor)
        os.setresuid(0, 0, 0)
        namespaces.end_with_parent()
        os.umask(0o022)
        # Directories that are closed to the new ids would only slow each search.
        path = os.environ["PATH"].split(":")
        os.environ["PATH"] = ":".join(entry for entry in path if os.access(entry, os.X_OK))

    def replace_root(self, archive: int | None) -> None:
        must_run("rm", "-rf", "rootfs")
        if archive is not None:
            os.mkdir("rootfs")
            unpack = ("tar", "-xpf", "-", "--numeric-owner", "-C", "rootfs")
            must_run(*unpack, "--anchored", "--exclude=./dev/*", "--exclude=dev/*", stdin=archive)

    def remove_groups(self, cgroup_fd: int) -> None:
        running.remove_groups(cgroup_fd)

    def boot(self, cgroup_fd: int, entrances: Sequence[int], has_systemd: bool, off: bool) -> None:
        # v2 lets in by the rights of whoever opened the entrance, and v1 only by the same uid.
        unified, *legacy = entrances
        reopened = [os.open(f"/proc/self/fd/{entrance}", os.O_WRONLY) for entrance in legacy]
        self.guest = Guest(cgroup_fd, [unified, *reopened], has_systemd)
        if not off and (problem := self.guest.reboot()) is not None:
            raise RuntimeError(f"the guest did not boot: {problem}")


# The agent can make these fail, so the grader must learn why, as it does from the simulation.
_WRITING = ("write", "mkdir", "set_access")


def _reply(result: object, error: str | int | None) -> None:
    sys.stdout.write(json.dumps([result, error]) + "\n")
    sys.stdout.flush()


def _continue_children(*_signal: object) -> None:
    """nsenter stops when its child does, as at a shutdown, and would then never reap it."""
    with suppress(OSError):
        while stopped := os.waitid(os.P_ALL, 0, os.WSTOPPED | os.WNOHANG):
            os.kill(stopped.si_pid, signal.SIGCONT)


def main() -> None:
    try:
        namespaces.enter()
    except OSError as error:
        _reply(None, str(error))
        return
    signal.signal(signal.SIGCHLD, _continue_children)
    supervisor = Supervisor()
    _reply("ready", None)
    try:
        for line in sys.stdin:
            method, args = json.loads(line)
            try:
                result = getattr(
                    supervisor if hasattr(supervisor, method) else supervisor.guest, method
                )(*args)
            except Exception as error:
                number = error.errno if isinstance(error, OSError) and method in _WRITING else None
                _reply(None, number or f"{method}: {type(error).__name__}: {error}")
            else:
                _reply(result, None)
    finally:
        if supervisor.guest is not None:
            supervisor.guest.stop()
