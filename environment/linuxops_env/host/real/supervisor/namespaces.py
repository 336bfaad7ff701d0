"""The supervisor's own namespaces, which it enters once its code is loaded.

unshare(1) would start Python inside them, where even root cannot read a user's closed home.
"""

import ctypes
import os
import signal
from typing import Final

_NEW_USER_MOUNT_NET_PID: Final = 0x10000000 | 0x20000 | 0x40000000 | 0x20000000
_RECURSIVE_PRIVATE: Final = 0x4000 | 0x40000
_NOSUID_NODEV_NOEXEC: Final = 2 | 4 | 8
_SET_PARENT_DEATH_SIGNAL: Final = 1


def _call(name: str, *arguments: bytes | int | None) -> None:
    passed = (ctypes.c_ulong(each) if isinstance(each, int) else each for each in arguments)
    if getattr(ctypes.CDLL(None, use_errno=True), name)(*passed) < 0:
        raise OSError(f"{name}: {os.strerror(ctypes.get_errno())}")


def enter() -> None:
    """Returns in process 1 of a new pid namespace, so the kernel ends the guest when it ends."""
    _call("unshare", _NEW_USER_MOUNT_NET_PID)
    if supervisor := os.fork():
        # When a unit is stopped, the supervisor sees its caller go, and needs time to clear up.
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        os.waitpid(supervisor, 0)
        os._exit(0)
    _call("mount", None, b"/", None, _RECURSIVE_PRIVATE, None)
    _call("mount", b"proc", b"/proc", b"proc", _NOSUID_NODEV_NOEXEC, None)


def end_with_parent() -> None:
    """The kernel forgets this whenever the process changes its ids."""
    _call("prctl", _SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)
