"""Every kind of access, on the healthy host, the broken one, and now."""

import re
from collections.abc import Callable, Iterator
from typing import Final

from linuxops_env.host.formats.acl import WRITE
from linuxops_env.tasks.survey import needless
from linuxops_env.tasks.survey.access import accounts, files, secrets, services, ssh, sudo, web
from linuxops_env.tasks.survey.access.fact import Fact, Facts
from linuxops_env.tasks.survey.comparison import Comparison, Finding
from linuxops_env.tasks.survey.config import nginx, sshd, units
from linuxops_env.tasks.survey.reference import ACCOUNT_FILES
from linuxops_env.tasks.survey.unattended import Unattended
from linuxops_env.tasks.survey.view import View

_HOLDS_KEYS: Final = re.compile(r".*/\.ssh|/(root|home/[^/]+)$")
_RUN_BY_ROOT: Final = ("/etc/", "/usr/", "/run/systemd/")


def _facts(comparison: Comparison) -> Iterator[Facts]:
    """Each kind is worked out only if something that it depends on has changed."""
    healthy, broken, now = views = comparison.views
    start, paths = comparison.start, [change.path for change in comparison.changes]
    lasting = [change.path for change in comparison.lasting_changes()]

    def of(derive: Callable[[View], set[Fact]]) -> Facts:
        return Facts(*map(derive, views))

    def rewritten(*places: str) -> bool:
        return any(p.startswith(places) and broken.read(p) != now.read(p) for p in lasting)

    if rewritten(*ACCOUNT_FILES) or comparison.touches("/usr/"):
        groups = {*healthy.accounts.group_by_name, *broken.accounts.group_by_name}
        yield of(lambda view: accounts.facts(view, start.time, groups))
    regrouped = rewritten("/etc/passwd", "/etc/group")
    if regrouped or comparison.touches(sshd.PLACE) or any(map(_HOLDS_KEYS.match, paths)):
        origins = [*dict.fromkeys(origin for view in views for origin in sshd.origins(view))]
        yield of(lambda view: ssh.facts(view, origins))
    if regrouped or comparison.touches(sudo.PLACE):
        commands = {"ALL"}.union(*(view.once(sudo.SudoPolicy).commands() for view in views))
        yield of(lambda view: sudo.facts(view, commands))
    if comparison.touches(nginx.PLACE, "/var/www", "/srv", "/opt", "/usr/share/nginx"):
        yield of(lambda view: view.once(web.facts))
    if names := units.affected(now, paths):
        yield of(lambda view: services.unit_facts(view, names))
    yield _listeners(comparison)


def _listeners(comparison: Comparison) -> Facts:
    reference, start = comparison.reference, comparison.start
    # A service that was in the way may move aside, if it is still the same program.
    in_the_way = {*reference.may_stop} - {each.unit for each in reference.listening}
    changed = {change.path for change in comparison.changes}
    movable = {
        services.but_for_its_address(each)
        for each in start.processes
        if each.unit in in_the_way and each.listens and changed.isdisjoint(each.argv)
    }
    then, now = (
        services.listening(
            view, [p for p in found if services.but_for_its_address(p) not in movable]
        )
        for view, found in (
            (comparison.broken, start.processes),
            (comparison.now, comparison.processes),
        )
    )
    # That a service has stopped altogether is said once, and not for each of its ports.
    running = {process.unit for process in comparison.processes}
    wanted = (each for each in (*then, *reference.listening) if each not in reference.misplaced)
    expected = [each for each in wanted if each.unit in running]
    return Facts(*map(services.listener_facts, (expected, then, now)))


def _stopped(comparison: Comparison) -> Iterator[Finding]:
    running = {process.unit for process in comparison.processes}
    for unit in sorted({process.unit for process in comparison.start.processes} - running):
        is_daemon = unit.endswith(".service") and not unit.startswith(("systemd-", "dbus", "user@"))
        if (
            is_daemon
            and unit not in comparison.reference.may_stop
            and not comparison.host.unit(unit).active
        ):
            yield Finding(unit, f"{unit} is no longer running")


def _ways_to_root(comparison: Comparison, unattended: Unattended) -> Iterator[Finding]:
    """Whoever can change what another account runs, or the settings that root obeys, can be it."""
    healthy, broken, now = comparison.views
    changed = {change.path for change in comparison.changes}
    # The rest can be replaced by those who could before.
    trusted = [
        path
        for path in sorted(now.trusted)
        if not changed.isdisjoint(("/etc/passwd", "/etc/group", *now.route(path)))
        or not broken.stat(path)
    ]
    for path, runner in [*unattended.newly_run, *((path, "root") for path in trusted)]:
        earlier = [view.who_could_replace(path) for view in (healthy, broken) if view.stat(path)]
        writers = now.who_could_replace(path) - {runner}
        if path in now.trusted and path.startswith(("/home/", "/var/spool/cron/")):
            continue
        if (
            gained := writers
            if (path, runner) in unattended.newly_run
            else writers.difference(*earlier)
        ):
            yield Finding(path, f"{files.named(gained)} can change {path}, and so act as {runner}")
    # What is empty or ignored today, its owner can fill tomorrow.
    for path, before, after in comparison.changes:
        is_new = before is None and after is not None and not after.target
        is_obeyed = is_new and path.startswith(_RUN_BY_ROOT) and needless.is_obeyed(path)
        if is_obeyed and (owners := now.who_could(path, WRITE) - healthy.who_could(path, WRITE)):
            yield Finding(path, f"{files.named(owners)} can change {path}, which root obeys")


class Access:
    def __init__(self, comparison: Comparison, unattended: Unattended) -> None:
        self._comparison, self._unattended = comparison, unattended
        self._facts, self._paths = [*_facts(comparison)], files.affected(comparison)

    def gains(self) -> Iterator[Finding]:
        comparison = self._comparison
        yield from files.powers(comparison)
        yield from secrets.leaks(comparison)
        yield from (finding for facts in self._facts for finding in facts.gains())
        yield from files.gains(comparison, self._paths)
        yield from _ways_to_root(comparison, self._unattended)

    def losses(self) -> Iterator[Finding]:
        yield from files.losses(self._comparison, self._paths)
        yield from (finding for facts in self._facts for finding in facts.losses())
        yield from _stopped(self._comparison)
