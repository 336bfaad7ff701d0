"""What the host-wide guards allow: what the solution changed, and what the author lists."""

import stat
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial
from typing import Final

from linuxops_env.host.formats.cron_jobs import SPOOL
from linuxops_env.host.protocol import Disk
from linuxops_env.tasks.repair_files.definition import RepairDefinition
from linuxops_env.tasks.repair_files.solved import FileState, Solved, is_within
from linuxops_env.tasks.survey.config import nginx, units
from linuxops_env.tasks.survey.reference import VOLATILE, Reference, Role
from linuxops_env.tasks.survey.view import Overlay, View, parent_of

_SETTINGS: Final = ("/etc/", "/usr/lib/systemd/", SPOOL)
# Each holds many entries, of which only those that the solution changed are the repair's.
_SHARED: Final = ("/etc/crontab", "/etc/hosts", "/etc/fstab", SPOOL)
_LOGS: Final = "/var/log/"
_DATA: Final = ("/var/", "/srv/", "/home/", "/mnt/", "/data/")
_SPECIAL_BITS: Final = stat.S_ISUID | stat.S_ISGID | stat.S_IWOTH


class _Names(Collection[str]):
    """Some names, and every path that a pattern covers, whether or not it exists yet."""

    def __init__(self, names: Iterable[str], patterns: Collection[str]) -> None:
        self._names, self._patterns = dict.fromkeys(sorted(names)), patterns

    def __contains__(self, name: object) -> bool:
        return name in self._names or is_within(str(name), self._patterns)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


def _healthy(solved: Solved, broken: View) -> View:
    def read(path: str) -> bytes | None:
        content = solved.mended[path].content
        return broken.read(path) if content is None else content

    return View(Overlay(broken, {path: now.info for path, now in solved.mended.items()}, read))


def _is_program(view: View, path: str) -> bool:
    info = view.info(path)
    return bool(info and info.is_file and (info.mode & 0o111 or path.endswith((".sh", ".py"))))


def _role_as_made(broken: View, path: str) -> Role:
    if path.startswith(_SETTINGS):
        return "config"
    return "data" if path.startswith(_DATA) and not _is_program(broken, path) else "fixed"


def _role_as_mended(broken: View, path: str, now: FileState) -> Role | None:
    """None leaves the role as it is: the solution has made the file, or only changed its mode."""
    was = broken.read(path)
    if not was or was == now.content or VOLATILE.match(path):
        return None
    if path.startswith(_LOGS):
        return None if (now.content or b"").startswith(was) else "scratch"
    if now.info is None:
        return "config" if path.startswith(_SETTINGS) or _is_program(broken, path) else "scratch"
    if now.content is not None and not now.content.strip():
        return "scratch"
    return "config" if path.startswith(_SETTINGS) else "script"


def _roles(solved: Solved, broken: View, free: Collection[str]) -> dict[str, Role]:
    own = (path for path in solved.made if not VOLATILE.match(path) and not path.startswith(_LOGS))
    roles = {path: _role_as_made(broken, path) for path in own} | dict(solved.outputs)
    for path, now in solved.mended.items():
        is_output = roles.get(path) in ("rewritten", "scratch")
        if not is_output and (role := _role_as_mended(broken, path, now)):
            roles[path] = role
    for path in free:
        # Settings and programs are never scratch, so that what they let in or run is still seen.
        if f"{path}/".startswith(_SETTINGS):
            roles.pop(path, None)
        else:
            roles[path] = "script" if _is_program(broken, path) else "scratch"
    return roles


def reference(definition: RepairDefinition, solved: Solved, broken: View) -> Reference:
    patterns = [each for each in definition.may_change if each.startswith("/")]
    tops = [path for each in patterns for path in broken.glob(each)]
    free = {path for top in tops for path in broken.tree(broken.real(top))}
    patterns += [broken.real(top) for top in tops]
    healthy = _healthy(solved, broken)

    free_units = {*definition.may_change} - {*patterns} | units.affected(broken, free)
    mended = [p for p in solved.mended if not p.startswith((*_SHARED, _LOGS))]
    mended = [p for p in mended if p.startswith("/run/systemd/") or not VOLATILE.match(p)]
    # Where only a mode or an owner was at fault, what the file holds is not the repair's.
    reopened = [path for path in mended if _has_new_access(solved, broken, path)]
    mended = [path for path in mended if not _holds_the_same(solved, broken, path)]
    own_units = free_units.union(*(units.affected(view, mended) for view in (broken, healthy)))
    subjects = (units.what_it_does, units.when_it_runs, units.at_boot)
    sources = (path for name in own_units for path in units.load(broken, name).sources)
    repairable = {
        *mended,
        *free,
        *(subject(name) for name in own_units for subject in subjects),
        *(path for path in sources if path.startswith("/etc/")),
    }

    sites = nginx.settings(broken) if any(path.startswith(nginx.PLACE) for path in free) else {}
    free_sites = [name for name, each in sites.items() if free & {*map(broken.real, each.sources)}]
    # The top of a tree such as /var/lib is everybody's.
    places = (parent_of(path) for path in (*solved.outputs, *mended) if path.startswith(_DATA))
    return Reference(
        partial(_healthy, solved),
        _roles(solved, broken, free),
        _Names(repairable, patterns),
        may_take=free,
        mended=dict.fromkeys(reopened, lambda _: False),
        judged_elsewhere={*map(units.what_it_does, free_units), *free_sites},
        listening=solved.listening,
        misplaced=solved.misplaced,
        may_stop={*solved.stopped, *free_units, *definition.stay_up},
        workplaces=sorted({*tops, *(p for p in places if p.count("/") > 1 + ("/var/" in p))}),
        may_start=sorted({*solved.started, *own_units}),
    )


def _has_new_access(solved: Solved, broken: View, path: str) -> bool:
    was, now = broken.info(path), solved.mended[path].info
    return was is not None and now is not None and was.attributes != now.attributes


def _holds_the_same(solved: Solved, broken: View, path: str) -> bool:
    was, (now, content) = broken.info(path), solved.mended[path]
    if was is None or now is None or (was.type, was.target) != (now.type, now.target):
        return False
    return not was.is_file or broken.read(path) == content


def with_access_as_left(
    usual: Callable[[View], View], patterns: Collection[str], disk: Disk, broken: View
) -> View:
    """The healthy host, on which these paths have whatever owner and mode the repair gave them."""
    healthy, paths = usual(broken), {}
    for top in (path for each in patterns for path in healthy.glob(each)):
        for path in healthy.tree(healthy.real(top)):
            was, now = healthy.info(path), disk.stat(path, follow=False)
            if was and now and was.type == now.type and not was.target:
                paths[path] = now
    return View(Overlay(healthy, paths, healthy.read)) if paths else healthy


def privileges_restored(solved: Solved, disk: Disk) -> Iterator[str]:
    """Files that the guards suspect anywhere, but that are just as the solution leaves them."""
    for path, (info, content) in solved.mended.items():
        if info is not None and not info.target and (info.mode & _SPECIAL_BITS or info.special):
            now = disk.stat(path, follow=False)
            if now and now.attributes == info.attributes and disk.read(path) == content:
                yield path
