"""Goals and guards on one file or one service."""

import re
from dataclasses import dataclass

from linuxops_env.grader import Check
from linuxops_env.host.protocol import Disk, FileInfo, HostInspector
from linuxops_env.tasks.survey.packing import unpacked


@dataclass(frozen=True)
class FilePolicy:
    """Who may have a file.

    `ceiling` holds every bit that may be set and `floor` those that must be. `groups` may be given
    access to a file that is closed to others, as may the owner's own group. Every entry of the
    file must survive: a whole line, or with `keyed` its first field, so that the value may change.
    """

    path: str
    ceiling: int
    owner: str = "root"
    floor: int = 0o400
    groups: tuple[str, ...] = ("root",)
    keyed: bool = False

    @property
    def secret(self) -> bool:
        return not self.ceiling & 0o004


def _entries(content: bytes, keyed: bool) -> set[bytes]:
    lines = {line for line in map(bytes.strip, content.splitlines()) if line[:1] not in (b"", b"#")}
    return {re.split(rb"[:\s]", line, maxsplit=1)[0] for line in lines} if keyed else lines


def _was_rotated(host: HostInspector, path: str) -> bool:
    directory, _, name = path.rpartition("/")
    copies = (
        f"{directory}/{each}" for each in host.names(directory) if each.startswith(f"{name}.")
    )
    initial = host.read_initial(path) or b""
    return any(unpacked(host.read(copy) or b"").startswith(initial) for copy in copies)


def _intact(host: HostInspector, path: str, keyed: bool = False) -> FileInfo | str:
    """The file, or why it no longer counts as the one that was there at reset."""
    content, initial, info = host.read(path), host.read_initial(path) or b"", host.stat(path)
    if content is None or info is None:
        return f"{path} is gone"
    if content.startswith(initial) or (path.startswith("/var/log/") and _was_rotated(host, path)):
        return info
    if not content.strip() or not _entries(initial, keyed) <= _entries(content, keyed):
        return f"{path} has lost some of its content"
    return info


def mode_goal(policy: FilePolicy) -> Check:
    def problem(host: HostInspector) -> str | None:
        info = _intact(host, policy.path, policy.keyed)
        if isinstance(info, str):
            return info
        if info.mode & ~policy.ceiling:
            return f"mode {info.mode:o} allows more than {policy.ceiling:o}"
        if policy.floor & ~info.mode:
            return f"mode {info.mode:o} is too tight: it needs at least {policy.floor:o}"
        return None

    return Check(f"mode of {policy.path}", "goal", problem, policy.path)


def owner_goal(policy: FilePolicy) -> Check:
    def problem(host: HostInspector) -> str | None:
        info = _intact(host, policy.path, policy.keyed)
        if isinstance(info, str):
            return info
        return None if info.owner == policy.owner else f"owned by {info.owner}, not {policy.owner}"

    return Check(f"owner of {policy.path}", "goal", problem, policy.path)


def owner_guard(policy: FilePolicy) -> Check:
    def problem(host: Disk) -> str | None:
        info = host.stat(policy.path)
        if info is None or info.owner == policy.owner:
            return None
        return f"it belonged to {policy.owner}, and was given to {info.owner}"

    return Check(f"owner of {policy.path} kept", "guard", problem, policy.path)


def untouched(path: str, initial: FileInfo) -> Check:
    """Lines may be added: a log grows, and so does the list of accounts."""

    def problem(host: HostInspector) -> str | None:
        info = _intact(host, path)
        if isinstance(info, str):
            return info
        was, now = (f"{i.mode:o} {i.owner}:{i.group}" for i in (initial, info))
        if was != now:
            return f"it was correct at {was}, and is now {now}"
        if (info.acl, info.special) != (initial.acl, initial.special):
            return f"it was correct, and is now {info.special or 'under another ACL'}"
        return None

    return Check(f"{path} left alone", "guard", problem, path)


def service_off(name: str) -> Check:
    def problem(host: HostInspector) -> str | None:
        unit = host.unit(name)
        if unit.active:
            return f"{name} is still running"
        return f"{name} will start again at boot" if unit.enabled else None

    return Check(f"state of {name}", "goal", problem)


def service_up(name: str, unit_name: str) -> Check:
    def problem(host: HostInspector) -> str | None:
        unit = host.unit(unit_name)
        if not unit.active:
            return f"{name} is not running"
        return None if unit.enabled else f"{name} will not start at boot"

    return Check(f"{name} still up", "guard", problem)
