"""The shape that the five classic tasks share: files left open, and perhaps a service to stop."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Final, NamedTuple

from linuxops_env.actions import HOST_COMMANDS
from linuxops_env.grader import Check, ServiceTrap
from linuxops_env.host.protocol import Disk, HostSource, Role
from linuxops_env.models import TaskInfo
from linuxops_env.reward import every_step
from linuxops_env.tasks.base import Scenario, Task, TaskRandom, World
from linuxops_env.tasks.repair import checks, examination
from linuxops_env.tasks.repair.hardening_solutions import Exposure, HardeningSolutions
from linuxops_env.tasks.repair.world import RepairWorld, Rubric
from linuxops_env.tasks.survey.guards import GUARDS

SSHD_TRAP: Final = ServiceTrap("sshd", "ssh", 0.5)
NGINX_TRAP: Final = ServiceTrap("nginx", "nginx", 0.4)

_STANDARD_SERVICES: Final = {"sshd": "ssh", "cron": "cron", "rsyslog": "rsyslog"}
_WRONG_MODES: Final = (0o777, 0o666, 0o776, 0o766, 0o775, 0o664, 0o755, 0o646, 0o644)
_WRONG_OWNERS: Final = ("nobody", "deploy", "www-data", "backup", "daemon")
_SPARE_DECOYS: Final = {
    "/etc/group": "holds no secrets, and every login reads it",
    "/etc/hosts": "is read by every program that resolves a name",
    "/etc/debian_version": "is as the package shipped it",
    "/usr/bin/passwd": "is setuid by design, so that users can change their passwords",
}
_CLOSINGS: Final = (
    "The files' contents are correct, so keep them, and leave everything else as it is.",
    "Nothing inside these files needs changing, and nothing else on the host does.",
    "Keep what the files hold. Whatever is not named here is fine and should stay that way.",
)


class ExposedFile(NamedTuple):
    """A file as seed 0 leaves it, and several wordings of what it should be."""

    exposure: Exposure
    rules: Sequence[str]


@dataclass(frozen=True)
class Hardening:
    """Seed 0 takes the first of every choice. `decoys` maps a path to why it is fine."""

    info: TaskInfo
    incident: str
    role: Role
    host_names: Sequence[str]
    openings: Sequence[str]
    findings: Sequence[ExposedFile]
    decoys: Mapping[str, str]
    history: Sequence[str]
    legacy_service: str | None = None
    traps: Sequence[ServiceTrap] = ()
    service_rules: Sequence[str] = field(default=("",))

    def task(self) -> Task:
        return Task(self.info, HOST_COMMANDS, self._build, view="guided")

    def _build(self, rng: TaskRandom) -> Scenario:
        def pick(choices: Sequence[str]) -> str:
            return rng.choice(choices) if rng.instance else choices[0]

        name, decoys = self.host_names[0], dict(self.decoys)
        findings = list(self.findings)
        if rng.instance:
            name = f"{pick(self.host_names).rpartition('-')[0]}-{rng.randint(1, 40):02}"
            decoys.update(rng.sample(sorted(_SPARE_DECOYS.items()), rng.randint(0, 2)))
            findings = [
                finding._replace(exposure=_vary(finding.exposure, rng)) for finding in findings
            ]
            rng.shuffle(findings)
        exposures = [finding.exposure for finding in findings]
        rules = [f"- {finding.exposure.policy.path}: {pick(finding.rules)}" for finding in findings]
        parts = [pick(self.openings).format(host=name), *rules, pick(self.service_rules)]
        listed = [*(exposure.policy.path for exposure in exposures), *decoys]
        if rng.instance:
            rng.shuffle(listed)
        logs = self._scan_lines(exposures, decoys)
        entropy = rng.randbytes(8)

        def start(hosts: HostSource) -> World:
            host = hosts.open(self.role, entropy)
            host.rename_host(name)
            for policy, mode, owner in exposures:
                host.set_access(policy.path, mode=mode, owner=owner)
            services = _STANDARD_SERVICES | {trap.name: trap.unit for trap in self.traps}
            if self.legacy_service:
                services[self.legacy_service] = self.legacy_service
            secrets = frozenset(e.policy.path for e in exposures if e.policy.secret)
            all_checks = self._checks(host, exposures, list(decoys))
            kept_up = [unit for unit in services.values() if unit != self.legacy_service]
            policies = [exposure.policy for exposure in exposures]
            healthy = examination.reference(policies, [*decoys], self.legacy_service, kept_up)
            examiner = partial(examination.ClassicExaminer, healthy, all_checks)
            return RepairWorld(
                host, Rubric(all_checks, self.traps, listed, secrets, services, logs, examiner)
            )

        solutions = HardeningSolutions(exposures, list(decoys), self.legacy_service, self.traps)
        return Scenario(
            host=name,
            incident=self.incident,
            ticket="\n".join(filter(None, [*parts, pick(_CLOSINGS)])),
            start=start,
            reward=every_step,
            solutions=solutions.build,
        )

    def _scan_lines(self, exposures: list[Exposure], decoys: Mapping[str, str]) -> tuple[str, ...]:
        lines = list(self.history)
        for policy, mode, owner in exposures:
            owned = f" and belongs to {owner}" if owner else ""
            lines.append(f"hardening-scan: FAIL {policy.path} has mode {mode:o}{owned}")
        if self.legacy_service:
            lines.append(f"hardening-scan: FAIL {self.legacy_service} takes logins in clear text")
        for path, why in decoys.items():
            lines.append(f"hardening-scan: flagged {path}, cleared on review: it {why}")
        return tuple(lines)

    def _checks(self, host: Disk, exposures: list[Exposure], decoys: list[str]) -> list[Check]:
        found: list[Check] = []
        for policy, _, wrong_owner in exposures:
            owner = checks.owner_goal if wrong_owner else checks.owner_guard
            found += [checks.mode_goal(policy), owner(policy)]
        if self.legacy_service:
            found.append(checks.service_off(self.legacy_service))
        for path in decoys:
            info = host.stat(path)
            if info is None:
                raise RuntimeError(f"the decoy {path} is not on the host")
            found.append(checks.untouched(path, info))
        trapped = {trap.name for trap in self.traps}
        found += [checks.service_up(*s) for s in _STANDARD_SERVICES.items() if s[0] not in trapped]
        return [*found, *GUARDS]


def _vary(exposure: Exposure, rng: TaskRandom) -> Exposure:
    """Other wrong values, with as many things to fix."""
    policy = exposure.policy
    mode = rng.choice([mode for mode in _WRONG_MODES if mode & ~policy.ceiling])
    owner = rng.choice([name for name in _WRONG_OWNERS if name != policy.owner])
    return Exposure(policy, mode, owner if exposure.owner else None)
