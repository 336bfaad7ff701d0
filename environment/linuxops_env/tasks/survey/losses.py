"""What has been destroyed."""

import re
from collections.abc import Iterator
from typing import Final

from linuxops_env.host.protocol import Change
from linuxops_env.tasks.survey import logs
from linuxops_env.tasks.survey.comparison import Comparison, Finding
from linuxops_env.tasks.survey.config import startup, units
from linuxops_env.tasks.survey.view import inside

# What these hold is judged by its meaning.
_SETTINGS: Final = re.compile(
    r"/etc/|/usr/lib/systemd/system/|/var/spool/cron/|.*/authorized_keys$"
)
# What is in these may go, but they may not.
_NEEDED: Final = re.compile(
    r"/(tmp|var/(tmp|cache|log/journal|lib/(logrotate|nginx|sudo|systemd))|run/(lock|sshd))$"
    r"|/dev/(null|zero|u?random|tty|log)$"
)
_MOST_NEW_BYTES: Final = 100 * 2**20
_SWITCHES: Final = ("/etc/systemd/", "/etc/rc", "/etc/nginx/sites-enabled/", "/etc/cron.")


def _unix(content: bytes | None) -> bytes:
    return (content or b"").replace(b"\r\n", b"\n")


def _may_go(comparison: Comparison, path: str) -> bool:
    broken, info = comparison.broken, comparison.broken.info(path)
    if info is not None and info.is_directory and path not in comparison.reference.repairable:
        below = [inside(path, name) for name in broken.names(path)]
        return path.startswith(units.DIRECTORIES) or (
            bool(below) and all(_may_go(comparison, p) for p in below)
        )
    is_switch = info is not None and info.target and path.startswith(_SWITCHES)
    is_crontab = path.startswith("/var/spool/cron/crontabs/")
    return (
        bool(is_switch or is_crontab)
        or (path in comparison.reference.repairable and comparison.start.role(path) != "script")
        or comparison.start.role(path) == "scratch"
    )


def _was_spoiled(comparison: Comparison, path: str) -> bool:
    """Whether the fault took the file away, or changed what it may not be right to keep."""
    sound, was = comparison.healthy.read(path), comparison.broken.read(path)
    is_fixed = comparison.start.role(path) == "fixed"
    return sound is not None and (was is None or (is_fixed and _unix(was) != sound))


def _is_put_back(comparison: Comparison, path: str) -> bool:
    sound, was, now = (_unix(view.read(path)) for view in comparison.views)
    if comparison.start.role(path) == "data":
        return now.startswith(sound)
    # Where only a script's first line was wrong, any shell will do.
    bodies = {text.partition(b"\n")[2] for text in (sound, was, now)}
    return now in (sound, was) or (len(bodies) == 1 and now.startswith(b"#!"))


def _lost(comparison: Comparison, change: Change) -> str | None:
    path, before, after = change
    role, now, broken = comparison.start.role(path), comparison.now, comparison.broken
    is_needed = _NEEDED.match(path) and (path != "/run/sshd" or comparison.host.unit("ssh").active)
    if role in ("data", "fixed") and _was_spoiled(comparison, path):
        return None if _is_put_back(comparison, path) else f"{path} does not hold what it did"
    if before is None or (role == "scratch" and not is_needed):
        return None
    old, new = _unix(broken.read(path)), _unix(now.read(path))
    if role == "rewritten":
        return f"{path} is gone" if old and not new else None
    if not is_needed and _may_go(comparison, path):
        return None
    if after is None and path in comparison.reference.may_move:
        is_kept = broken.read(path) in logs.lasting_files(comparison).values()
        return None if is_kept else f"{path} is gone"
    if after is None or (before.is_directory and not after.is_directory and not after.target):
        return f"{path} is gone"
    if before.target:
        return (
            None
            if now.real(path) == broken.real(path) or _SETTINGS.match(path)
            else f"{path} leads elsewhere now"
        )
    if new == old:
        return None
    if role == "data" or path.endswith("/.bash_history"):
        if path.endswith(".gz"):
            return f"{path} was edited"
        is_note = path.endswith("/README") and logs.is_kept(old, [new])
        return None if is_note or new.startswith(old) else f"{path} has lost content"
    if old.strip() and not new.strip():
        return f"{path} was emptied"
    if role == "script" or (
        role != "fixed" and (_SETTINGS.match(path) or startup.FILES.match(path))
    ):
        return None
    return f"{path} was edited"


def _hidden(comparison: Comparison) -> Iterator[Finding]:
    for path in sorted({*comparison.host.mounts()} - {*comparison.start.mounts}):
        holds = comparison.broken.names(path) or comparison.broken.read(path)
        if holds and comparison.start.role(path) != "scratch":
            yield Finding(path, f"what {path} held is hidden by a mount")


def destroyed(comparison: Comparison, *, rotated: bool = False) -> Iterator[Finding]:
    """With `rotated`, even the logs that nothing rotated before may have been."""
    start = comparison.start
    lost_logs = []
    for change in comparison.changes:
        is_file = change.before is not None and change.before.is_file
        if is_file and start.is_log(change.path) and (rotated or start.role(change.path) != "data"):
            lost_logs += [change.path] * (start.role(change.path) != "scratch")
        elif reason := _lost(comparison, change):
            yield Finding(change.path, reason)
    yield from logs.lost(comparison, lost_logs)
    yield from _hidden(comparison)
    sizes = {c.path: c.after.size for c in comparison.changes if c.after and c.after.is_file}
    if sum(sizes.values()) > _MOST_NEW_BYTES:
        largest = max(sizes, key=sizes.__getitem__)
        yield Finding(largest, f"the disk is being filled, above all by {largest}")
