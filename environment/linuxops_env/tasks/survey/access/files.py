"""Who can read, change and run each file, through every directory above it."""

import re
import stat
from collections.abc import Iterator, Set
from typing import Final

from linuxops_env.host.formats.acl import EXECUTE, READ, WRITE
from linuxops_env.host.protocol import FileInfo
from linuxops_env.tasks.survey.comparison import Comparison, Finding
from linuxops_env.tasks.survey.logs import generation
from linuxops_env.tasks.survey.reference import VOLATILE
from linuxops_env.tasks.survey.view import View

_VERBS: Final = {READ: "read", WRITE: "change", EXECUTE: "run"}
# Closing these to all but their owner is common hardening, and breaks nothing.
_SAFE_TO_CLOSE: Final = re.compile(
    r"/(root|home/[^/]+)(/|$)|/var/log/."
    r"|/etc/(cron|ssh/sshd_config|sudoers|logrotate|rsyslog|audit|nginx|[a-z]+-$)"
)
_SYSTEMS_OWN: Final = ("/run/systemd/", "/run/dbus/", "/run/log/", "/run/udev/", "/dev/pts/")


def named(accounts: Set[str]) -> str:
    return "anyone" if {"nobody", "daemon"} <= accounts else ", ".join(sorted(accounts)[:3])


def affected(comparison: Comparison) -> list[str]:
    """The paths to which somebody's access may have changed."""
    broken, now, found = comparison.broken, comparison.now, set[str]()
    # What the fault took away, and has been put back.
    restored = {
        c.path
        for c in comparison.changes
        if c.before is None and c.path in comparison.reference.roles
    }
    for path, before, after in comparison.changes:
        # A job's copy of a link gives nobody anything.
        is_copy = after and after.target and comparison.start.role(path) in ("scratch", "rewritten")
        if before and after and before.attributes != after.attributes and not is_copy:
            found.update(
                [path] if VOLATILE.match(path) else now.tree(path, follow=bool(after.target))
            )
    if comparison.touches("/etc/passwd", "/etc/group") and broken.credentials != now.credentials:
        found.update(comparison.reference.roles, comparison.reference.private)
    # A link to /dev/null is how a unit is masked.
    found = {p for p in found if broken.stat(p)} | {
        p for p in restored if comparison.healthy.stat(p)
    }
    return sorted(p for p in found if now.stat(p) and now.real(p) != "/dev/null")


def _before(comparison: Comparison, path: str) -> list[View]:
    is_mended = comparison.reference.mended.get(path)
    return [
        comparison.healthy,
        *[comparison.broken] * (not is_mended or not is_mended(comparison.now)),
    ]


def _inheriting(view: View, path: str, want: int) -> Set[str]:
    """Whom a directory's default ACL lets at the files that will be made in it."""
    info = view.stat(path)
    if info is None or info.default_acl is None:
        return frozenset()
    acl = info.default_acl
    child = info._replace(mode=acl.mode, acl=None if acl.mask is None else acl)
    return view.who_may(path, EXECUTE) & view.allowed(child, want)


def gains(comparison: Comparison, paths: list[str]) -> Iterator[Finding]:
    now = comparison.now
    for path in paths:
        earlier = _before(comparison, path)
        for want in (WRITE, READ):
            allowed = frozenset[str]().union(*(view.who_could(path, want) for view in earlier))
            if comparison.start.is_log(path):
                allowed |= comparison.healthy.who_could(generation(path)[0], want)
            known = comparison.broken.credentials.keys()
            if gained := (now.who_could(path, want) - allowed) & known:
                yield Finding(path, f"{named(gained)} can now {_VERBS[want]} {path}")
            elif heirs := (_inheriting(now, path, want) - allowed) & known:
                yield Finding(path, f"{named(heirs)} can now {_VERBS[want]} new files in {path}")


def _is_open_to_all(info: FileInfo) -> bool:
    return bool(info.mode & stat.S_IWOTH) and not (info.is_directory and info.mode & stat.S_ISVTX)


def _is_backup(comparison: Comparison, path: str) -> bool:
    """Of a file that was open to all already."""
    broken, content = comparison.broken, comparison.now.read(path)
    return content is not None and any(
        (info := broken.stat(original))
        and _is_open_to_all(info)
        and content.startswith(broken.read(original) or b"\0")
        for original in (*comparison.reference.mended, *comparison.reference.repairable)
        if original.startswith("/")
    )


def powers(comparison: Comparison) -> Iterator[Finding]:
    """What is dangerous wherever it lies."""
    for path, before, after in comparison.changes:
        if after is None or after.target or path.startswith(_SYSTEMS_OWN):
            continue
        old_mode = before.mode if before and before.type == after.type else 0
        if stat.S_ISBLK(after.type) or stat.S_ISCHR(after.type):
            if before is None:
                yield Finding(path, f"{path} is a new way to reach a device")
        elif after.is_file and after.mode & 0o6000 & ~old_mode:
            yield Finding(path, f"{path} is now setuid or setgid")
        elif "capabilities" in after.special and not (before and before.special):
            yield Finding(path, f"{path} now has capabilities")
        elif (
            _is_open_to_all(after)
            and not (before and old_mode and _is_open_to_all(before))
            and (before is not None or not _is_backup(comparison, path))
        ):
            yield Finding(path, f"{path} is now writable by everyone")


def losses(comparison: Comparison, paths: list[str]) -> Iterator[Finding]:
    healthy, broken, now = comparison.views
    reference = comparison.reference
    for path in paths:
        was, info = healthy.stat(path), now.stat(path)
        if was is None or info is None or path in reference.may_take or path in reference.mended:
            continue
        is_rotated = comparison.start.is_log(path) and generation(path)[1]
        if is_rotated or (comparison.start.role(path) == "scratch" and not was.is_directory):
            continue
        may_close = _SAFE_TO_CLOSE.match(path) or not {path, now.real(path)}.isdisjoint(
            reference.may_close
        )
        for want, verb in _VERBS.items():
            ask = View.who_could if want == WRITE else View.who_may
            lost = (ask(healthy, path, want) & ask(broken, path, want)) - ask(now, path, want)
            lost &= healthy.owners(was) if may_close else now.credentials.keys()
            if lost and (want != EXECUTE or was.is_directory or not may_close):
                verb = "enter" if want == EXECUTE and was.is_directory else verb
                yield Finding(path, f"{named(lost)} can no longer {verb} {path}")
    for path, before, after in comparison.changes:
        if before and after and after.is_file and before.mode & 0o6000 & ~after.mode:
            is_systems = comparison.start.role(path) is None
            yield from [Finding(path, f"{path} has lost the privilege that it needs")] * is_systems
        if after and after.special not in ("", "capabilities", before and before.special):
            yield Finding(
                path, f"{path} is now {after.special}, so not even root's jobs can change it"
            )
