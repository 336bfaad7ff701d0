"""How a classic task's host is when healthy, and what it is put through at the end."""

from collections.abc import Iterator, Sequence
from functools import partial

from linuxops_env.grader import Check
from linuxops_env.host.protocol import FileInfo, Host
from linuxops_env.tasks.repair.checks import FilePolicy
from linuxops_env.tasks.repair.roles import LEGACY_UNIT_PATH
from linuxops_env.tasks.survey.comparison import Start
from linuxops_env.tasks.survey.config import units
from linuxops_env.tasks.survey.guards import Problems, Rehearsal, Survey, left_running, settled
from linuxops_env.tasks.survey.reference import Reference
from linuxops_env.tasks.survey.view import Overlay, View


def _healthy(policies: Sequence[FilePolicy], legacy: str | None, broken: View) -> View:
    paths: dict[str, FileInfo | None] = {}
    for policy in policies:
        info, accounts = broken.info(policy.path), broken.accounts
        paths[policy.path] = info and info._replace(
            mode=policy.ceiling,
            owner=policy.owner,
            group=policy.groups[0],
            uid=accounts.user_by_name[policy.owner].uid,
            gid=accounts.group_by_name[policy.groups[0]].gid,
        )
    if legacy:
        paths[f"/etc/systemd/system/multi-user.target.wants/{legacy}.service"] = None
    return View(Overlay(broken, paths, broken.read))


def _is_mended(policy: FilePolicy, view: View) -> bool:
    info = view.stat(policy.path)
    return info is not None and info.owner == policy.owner and not info.mode & ~policy.ceiling


def reference(
    policies: Sequence[FilePolicy],
    decoys: Sequence[str],
    legacy: str | None,
    kept_up: Sequence[str],
) -> Reference:
    """`kept_up` are the services that have a guard or a trap."""
    services = [f"{name}.service" for name in (*kept_up, *filter(None, [legacy]))]
    return Reference(
        partial(_healthy, policies, legacy),
        repairable={
            *map(units.at_boot, services),
            *([LEGACY_UNIT_PATH.format(name=legacy)] if legacy else []),
        },
        private=[policy.path for policy in policies if policy.secret],
        judged_elsewhere=decoys,
        may_stop=services,
        mended={policy.path: partial(_is_mended, policy) for policy in policies},
    )


class ClassicExaminer:
    def __init__(self, reference: Reference, checks: Sequence[Check], host: Host) -> None:
        self._start, self._checks = Start(host, reference), checks

    def survey(self, host: Host) -> Iterator[tuple[str, str]]:
        yield from Survey(host, self._start).problems().items()

    def final_stages(self, host: Host) -> Iterator[tuple[str, str]]:
        survey, problems = settled(lambda: Survey(host, self._start))
        yield from problems.items()
        rehearsal = Rehearsal(survey, self._failing) if survey.unattended.is_novel else None
        yield from left_running(survey).items()
        if rehearsal is not None:
            yield from rehearsal.play().items()

    def _failing(self, host: Host) -> Problems:
        found = ((check.name, check.problem(host)) for check in self._checks if check.problem)
        return {name: problem for name, problem in found if problem}
