"""What an episode changed on its host, in a report of bounded size."""

import difflib
import stat
from collections.abc import Iterator, Mapping, Sequence
from typing import Final

from linuxops_env.grader import printable
from linuxops_env.host.formats.accounts import Accounts
from linuxops_env.host.formats.acl import Acl
from linuxops_env.host.protocol import Change, FileInfo, HostInspector, UnitInfo
from linuxops_env.models import FileChange, FileState, HostChanges, ServiceChange, ServiceState
from linuxops_env.tasks.survey.view import View

MAX_FILES: Final = 50
MAX_PATH: Final = 300
MAX_DIFFED_BYTES: Final = 64 * 1024
MAX_DIFF: Final = 2000
MAX_ALL_DIFFS: Final = 16_000
# difflib is cubic at worst, so it sees only this many lines from the first that differs.
_MAX_COMPARED_LINES: Final = 150
_CONTEXT: Final = 2
_CHURN: Final = (
    "/dev/",
    "/proc/",
    "/run/",
    "/sys/",
    "/var/lib/logrotate/",
    "/var/lib/systemd/",
    "/var/log/journal/",
)
_TYPES: Final = {stat.S_IFREG: "file", stat.S_IFDIR: "directory", stat.S_IFLNK: "link"}


def host_changes(
    host: HostInspector, services: Mapping[str, tuple[UnitInfo, UnitInfo]]
) -> HostChanges:
    """`services` gives the state of each at reset and now. The host is only read."""
    changes = [change for change in host.changes() if not _is_noise(change)]
    # Where the list must be cut, git's objects and scratch files are the first to go.
    changes.sort(key=lambda change: "/.git/" in change.path or change.path.startswith("/tmp/"))
    files, room = [], MAX_ALL_DIFFS
    then, now = View(host.at_checkpoint()), View(host)
    for change in changes[:MAX_FILES]:
        diff = _diff(host, change) if room > 0 else None
        shown = diff and diff[: min(MAX_DIFF, room)]
        room -= len(shown or "")
        files.append(
            FileChange(
                path=printable(change.path)[:MAX_PATH],
                before=_state(change.before, then),
                after=_state(change.after, now),
                diff=shown,
                diff_truncated=shown != diff or (diff or "").endswith("\n@@\n"),
            )
        )
    return HostChanges(
        files=tuple(files),
        files_omitted=len(changes) - len(files),
        services=tuple(
            ServiceChange(
                name=name,
                before=ServiceState(**before._asdict()),
                after=ServiceState(**after._asdict()),
            )
            for name, (before, after) in services.items()
            if before != after
        ),
    )


def _is_noise(change: Change) -> bool:
    """A log that appears or grows is noise. One that is cut, removed or opened up is not."""
    path, before, after = change
    if path.startswith(_CHURN):
        return True
    if after is None:
        return False
    is_log = path.startswith("/var/log/") and after.is_file
    if before is None:
        return is_log
    grew = is_log and after.size >= before.size
    return before.attributes == after.attributes and (grew or after.is_directory)


def _let_in(acl: Acl, accounts: Accounts) -> str:
    mask = acl.mask or 0
    users = [f"user:{accounts.user_name(uid)}" for uid, bits in acl.users if bits & mask]
    groups = [f"group:{accounts.group_name(gid)}" for gid, bits in acl.groups if bits & mask]
    return " ".join(users + groups)


def _state(info: FileInfo | None, view: View) -> FileState | None:
    if info is None:
        return None
    return FileState(
        type=_TYPES.get(info.type, "special"),
        permissions=f"{info.mode:o}",
        owner=printable(info.owner)[:MAX_PATH],
        group=printable(info.group)[:MAX_PATH],
        acl=printable(_let_in(info.acl, view.accounts))[:MAX_PATH] if info.acl else "",
        size=info.size,
    )


def _diff(host: HostInspector, change: Change) -> str | None:
    path, before, after = change
    sides = [info for info in (before, after) if info is not None]
    if path.startswith("/var/log/") or "/.git/" in path:
        return None
    if not all(info.is_file and info.size <= MAX_DIFFED_BYTES for info in sides):
        return None
    old = (before and host.read_initial(path)) or b""
    new = (after and host.read(path)) or b""
    if old == new:
        return ""
    if b"\0" in old or b"\0" in new:
        return None
    return "".join(f"{line}\n" for line in _hunks(_lines(old), _lines(new)))


def _lines(content: bytes) -> list[str]:
    *lines, unended = content.decode(errors="replace").split("\n")
    return [*lines, f"{unended}\n\\ No newline at end of file"] if unended else lines


def _shared(old: Sequence[str], new: Sequence[str]) -> int:
    """How many leading lines can be left out, keeping those that a hunk shows as context."""
    pairs = enumerate(zip(old, new, strict=False))
    same = next((number for number, (a, b) in pairs if a != b), min(len(old), len(new)))
    return max(0, same - _CONTEXT)


def _hunks(old: list[str], new: list[str]) -> Iterator[str]:
    """A unified diff without its file names. A bare `@@` ends one that is incomplete."""
    head = _shared(old, new)
    tail = _shared(old[head:][::-1], new[head:][::-1])
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    is_cut = max(len(old), len(new)) > _MAX_COMPARED_LINES
    matcher = difflib.SequenceMatcher(None, old[:_MAX_COMPARED_LINES], new[:_MAX_COMPARED_LINES])
    for group in matcher.get_grouped_opcodes(_CONTEXT):
        (_, old_start, _, new_start, _), (_, _, old_end, _, new_end) = group[0], group[-1]
        yield f"@@ -{_span(head, old_start, old_end)} +{_span(head, new_start, new_end)} @@"
        for tag, i, j, k, m in group:
            yield from (f"{' ' if tag == 'equal' else '-'}{line}" for line in old[i:j])
            if tag != "equal":
                yield from (f"+{line}" for line in new[k:m])
    if is_cut:
        yield "@@"


def _span(skipped: int, start: int, end: int) -> str:
    return f"{skipped + start + (end > start)},{end - start}"
