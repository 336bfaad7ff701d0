"""The host that the plan gave before any fault, as the survey needs to know it."""

import stat
from collections.abc import Iterator, Mapping, Sequence
from typing import Final

from linuxops_env.host.protocol import FileInfo
from linuxops_env.tasks.faults.nightly import NightlyJob
from linuxops_env.tasks.faults.parts import Part, Site
from linuxops_env.tasks.faults.plan import Plan, PlannedPath
from linuxops_env.tasks.faults.policies import Policy
from linuxops_env.tasks.faults.schedules import ROOTS_CRONTAB
from linuxops_env.tasks.survey.access.web import WEB_USER
from linuxops_env.tasks.survey.config import units
from linuxops_env.tasks.survey.reference import ACCOUNT_FILES, Listening, Reference
from linuxops_env.tasks.survey.view import Overlay, View, name_of, parent_of

SERVICES: Final = ("ssh", "cron", "rsyslog", "nginx")
_WEB_SERVER: Final = [Listening("nginx.service", user, 80) for user in ("root", WEB_USER)]


class Healthy:
    """Make it as soon as the faults are in `plan`. `sound` is a copy from just before."""

    def __init__(self, sound: Plan, plan: Plan) -> None:
        self._sound, self._plan = sound, plan
        # A fault may need a story: somebody who has left, or a closed project's files.
        people = {n: a for n, a in plan.accounts.items() if n not in sound.accounts and a.uid}
        sound.accounts |= people
        sound.groups = plan.groups
        homes = tuple(f"{account.home}/" for account in people.values())
        self.culprits = {
            path
            for path in sound.entries.keys() | plan.entries.keys()
            if (entry := plan.entries.get(path)) != sound.entries.get(path)
            and not f"{path}/".startswith(homes)
            and (
                path in sound.entries or (entry is not None and entry.role not in ("data", "fixed"))
            )
        }
        self.culprits |= plan.changed_later
        # The services that a fault has added.
        self.leftovers = [
            name_of(path)
            for path in sorted(self.culprits - sound.entries.keys())
            if path.endswith(".service")
            and ".wants/" in path
            and name_of(path) not in map(name_of, sound.entries)
        ]

    def _tables(self, broken: View) -> Iterator[tuple[str, bytes]]:
        """The files to which the plan only adds lines."""
        laid, sound = ({**p.account_lines(), **p.additions} for p in (self._plan, self._sound))
        for path, lines in sound.items():
            if path in ACCOUNT_FILES:
                # By name, as jobs and colleagues have changed these since they were laid down.
                ours = tuple(line.partition(":")[0] + ":" for line in laid[path])
            else:
                ours = tuple(laid[path])
            stock = (line for line in broken.text(path).splitlines() if not line.startswith(ours))
            yield path, "".join(f"{line}\n" for line in (*stock, *lines)).encode()

    def _described(self, entry: PlannedPath, was: FileInfo | None, broken: View) -> FileInfo:
        kind = stat.S_IFDIR if entry.content is None else stat.S_IFREG
        (owner, group), accounts = entry.owner.split(":"), broken.accounts
        return (was or FileInfo(0, 0, 0, "", "", 0, 0.0))._replace(
            type=stat.S_IFLNK if entry.target else kind,
            mode=entry.mode,
            owner=owner,
            group=group,
            uid=accounts.uid(owner) or 0,
            gid=accounts.gid(group) or 0,
            target=entry.target or "",
            acl=None,
        )

    def view(self, broken: View) -> View:
        contents = dict(self._tables(broken))
        paths = {path: broken.info(path) for path in contents} | dict.fromkeys(self.culprits)
        # All of them, since a nightly job does its damage after the plan is laid down.
        for path, entry in self._sound.entries.items():
            paths[path] = self._described(entry, broken.info(path), broken)
            if path in self.culprits and isinstance(content := entry.content, str | bytes):
                contents[path] = content.encode() if isinstance(content, str) else content
            above = parent_of(path)
            while not (paths.get(above) or broken.info(above)):
                paths[above], above = broken.info("/etc"), parent_of(above)
        return View(Overlay(broken, paths, lambda path: contents.get(path) or broken.read(path)))

    def reference(
        self,
        parts: Sequence[Part],
        policies: Sequence[Policy],
        at_fault: Sequence[Part],
        jobs: Sequence[NightlyJob],
        faulty_jobs: Sequence[NightlyJob],
        master_copies: Mapping[str, str],
    ) -> Reference:
        plan, every = self._plan, [*parts, *(policy.part for policy in policies)]
        roles = {
            path: entry.role for each in (self._sound, plan) for path, entry in each.entries.items()
        }
        # A reboot may start or stop these.
        faults = ((each, each.injected.fault) for each in policies)
        revived = [each for each, fault in faults if fault.nightly or fault.is_in_memory]
        # Those that nginx serves listen as soon as it has been mended.
        served = (each for each in policies if isinstance(each.part, Site))
        listeners = [*parts, *(each.part for each in (*revived, *served))]
        scopes = [part.scope() for part in at_fault]
        stock = [f"{name}.service" for name in SERVICES]
        # Root's crontab is shared, so only the job that a fault put there is free.
        free = (p for p in self.culprits - {ROOTS_CRONTAB} if roles[p] not in ("data", "fixed"))
        repairable = {*free, *map(units.at_boot, stock), *plan.expendable.values()}
        repairable.update(*(s.repairable for s in scopes), *(job.settings() for job in faulty_jobs))
        kept_by_jobs = [pattern for job in jobs for pattern in job.outputs(at_fault)]
        roles.update((copy, "scratch") for copy, p in master_copies.items() if p in repairable)
        return Reference(
            self.view,
            roles,
            repairable,
            outputs=[*(each for part in every for each in part.outputs), *kept_by_jobs],
            logs=[top for part in every for top in part.logs],
            private=[path for part in parts for path in part.private],
            may_close={path for scope in scopes for path in scope.may_close},
            may_take={path for scope in scopes for path in scope.may_take},
            may_move={path for scope in scopes for path in scope.may_move},
            workplaces=[
                *(top for s in scopes for top in s.workplaces),
                *(top for job in faulty_jobs for top in job.workplaces),
            ],
            may_start=[unit for scope in scopes for unit in scope.may_start],
            kept=[path for scope in scopes for path in scope.kept],
            judged_elsewhere=[
                *(unit for each in policies for unit in each.units if unit.endswith(".timer")),
                *(path for each in policies for path in (*each.changed_later, *each.part.outputs)),
            ],
            listening=[
                *_WEB_SERVER,
                *(each for part in listeners for each in part.listening),
            ],
            may_stop=[
                *stock,
                *self.leftovers,
                *plan.expendable,
                *(unit for each in revived for unit in each.units),
                *(u for scope in scopes for u in scope.may_stop),
            ],
        )
