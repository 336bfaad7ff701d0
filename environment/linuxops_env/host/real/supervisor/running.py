"""What runs in the guest and what it has mounted, from the kernel and not from its programs."""

import os
import re
import socket
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Final, NamedTuple

from linuxops_env.host.protocol import Running

_LISTENING: Final = "0A"
# Asked by a verifier's systemctl, or needed by what answers it.
_NEVER_HELD: Final = ("init.scope", "dbus.service", "systemd-journald.service")
_HELD: Final = "held.scope"


class Mounted(NamedTuple):
    path: str
    type: str
    options: str


def unescaped(path: str) -> str:
    """The kernel's tables of mounts spell blanks in octal."""
    return re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), path)


def mounted(init: int) -> list[Mounted]:
    found = []
    with suppress(OSError), open(f"/proc/{init}/mounts", "rb") as file:
        for _, path, kind, options, *_ in (os.fsdecode(line).split(" ") for line in file):
            found.append(Mounted(unescaped(path), kind, options))
    return found


def _listeners(init: int) -> dict[str, tuple[str, int]]:
    """By the name that a descriptor's link has."""
    found = {}
    for table, family in (("tcp", socket.AF_INET), ("tcp6", socket.AF_INET6)):
        with suppress(OSError), open(f"/proc/{init}/net/{table}", encoding="utf-8") as file:
            for row in (row for row in map(str.split, file) if row[3] == _LISTENING):
                address, _, port = row[1].partition(":")
                words = (struct.pack("=I", int(word, 16)) for word in re.findall(".{8}", address))
                text = socket.inet_ntop(family, b"".join(words))
                found[f"socket:[{row[9]}]"] = text, int(port, 16)
    return found


def _members(cgroup_fd: int) -> Iterator[tuple[str, int]]:
    """Each process, with the directory of its control group."""
    for directory, _, _ in os.walk(f"/proc/self/fd/{cgroup_fd}/"):
        with suppress(OSError), open(f"{directory}/cgroup.procs", "rb") as file:
            yield from ((directory.rstrip("/"), int(pid)) for pid in file.read().split())


def remove_groups(cgroup_fd: int) -> None:
    """Those that the guest made. They belong to its root, so an ordinary user cannot."""
    for group, _, _ in os.walk(f"/proc/self/fd/{cgroup_fd}/", topdown=False):
        with suppress(OSError):
            os.rmdir(group)


def _sockets(pid: int, listeners: dict[str, tuple[str, int]]) -> tuple[tuple[str, int], ...]:
    found = []
    with suppress(OSError):
        for fd in os.listdir(f"/proc/{pid}/fd"):
            with suppress(OSError, KeyError):
                found.append(listeners[os.readlink(f"/proc/{pid}/fd/{fd}")])
    return tuple(found)


def processes(cgroup_fd: int, init: int, shell: int) -> list[Running]:
    """`shell` is the parent of the agent's shell."""
    listeners, found = _listeners(init), []
    for directory, pid in _members(cgroup_fd):
        try:
            with open(f"/proc/{pid}/status", "rb") as file:
                status = {row[0]: row[1:] for row in map(bytes.split, file) if row}
            with open(f"/proc/{pid}/cmdline", "rb") as file:
                argv = os.fsdecode(file.read()).rstrip("\0").split("\0")
        except OSError:
            continue
        listens = _sockets(pid, listeners)
        if shell not in (pid, int(status[b"PPid:"][0])) and (pid != init or listens):
            unit = next((name for name in directory.split("/") if name.endswith(".service")), "")
            inner, uid = int(status[b"NSpid:"][-1]), int(status[b"Uid:"][1])
            found.append(Running(inner, uid, unit, tuple(argv), listens))
    return found


def _write(directory: str, name: str, value: int) -> None:
    with suppress(OSError), open(f"{directory}/{name}", "w", encoding="utf-8") as file:
        file.write(str(value))


@contextmanager
def holding_still(cgroup_fd: int, init: int) -> Iterator[None]:
    """Freeze all but what answers requests, as the simulation stands still for a verifier."""
    top, listeners = f"/proc/self/fd/{cgroup_fd}", _listeners(init)
    members = [(group, pid, _sockets(pid, listeners)) for group, pid in _members(cgroup_fd)]
    serving = {group for group, pid, sockets in members if sockets or pid == init}
    held = {group for group, _, _ in members if not group.endswith(_NEVER_HELD)} - serving - {top}
    loose = {pid for group, pid, sockets in members if group == top and not sockets} - {init}
    with suppress(OSError):
        os.mkdir(f"{top}/{_HELD}")
    for group in (*held, f"{top}/{_HELD}"):
        _write(group, "cgroup.freeze", 1)
    # One that is being moved may have a child meanwhile.
    spared = {pid for group, pid, _ in members if group == top} - loose
    for _ in range(10):
        for pid in loose:
            _write(f"{top}/{_HELD}", "cgroup.procs", pid)
        loose = {pid for group, pid in _members(cgroup_fd) if group == top} - spared
        if not loose:
            break
    try:
        yield
    finally:
        for group, pid in [*_members(cgroup_fd)]:
            if group.endswith(_HELD):
                _write(top, "cgroup.procs", pid)
        for group in held:
            _write(group, "cgroup.freeze", 0)
        with suppress(OSError):
            os.rmdir(f"{top}/{_HELD}")
