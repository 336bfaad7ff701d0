"""From a repair file's fields to a task."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Final

from linuxops_env.actions import HOST_COMMANDS, Bash
from linuxops_env.grader import Check, ServiceTrap, Stage
from linuxops_env.host.protocol import Host, HostSource, OverloadedError
from linuxops_env.models import Grade, TaskInfo
from linuxops_env.reward import every_step
from linuxops_env.tasks.base import Scenario, Solution, Solutions, Task, TaskRandom, World, scripted
from linuxops_env.tasks.repair.checks import service_up
from linuxops_env.tasks.repair.hardening import NGINX_TRAP, SSHD_TRAP
from linuxops_env.tasks.repair.world import RepairWorld, Rubric
from linuxops_env.tasks.repair_files.definition import RepairDefinition, shown
from linuxops_env.tasks.repair_files.examination import FileExaminer
from linuxops_env.tasks.repair_files.solved import SETTLE_SECONDS, Solved, follow, unjudged
from linuxops_env.tasks.shell.definition import TaskDefinitionError, failure
from linuxops_env.tasks.survey.comparison import Start
from linuxops_env.tasks.survey.guards import GUARDS

# A task's own id and description may name the cause.
_SHOWN_ID: Final = "repair"
_SHOWN_DESCRIPTION: Final = "Do what the ticket asks, and do the host no harm."
_INITIAL_TOP: Final = re.compile(
    r'(\$INITIAL"?|\$\{INITIAL\}"?)(/(?:etc|var|srv|opt|home|root))(?=/)'
)


def _with_least_copied(script: str) -> tuple[str, str | None]:
    """The script, and what `$INITIAL` must hold for it. Copying the whole disk is dear."""
    tops = [found[2] for found in _INITIAL_TOP.finditer(script)]
    if len(tops) == script.count("INITIAL") and len({*tops}) <= 1:
        return _INITIAL_TOP.sub(r"\1", script), next(iter(tops), None)
    return script, "/"


def _stock_debian(host: Host) -> None:
    """A role that adds nothing. Naming one refuses an OCI image, which has no systemd."""


class _SettlingWorld(RepairWorld):
    def grade(self, stage: Stage) -> Grade:
        # An author's script may try only once, and the last step may have restarted a service.
        if stage == "final":
            with suppress(OverloadedError):
                self._host.elapse(SETTLE_SECONDS)
        return super().grade(stage)


class _Instance:
    """One seed of the task."""

    def __init__(self, definition: RepairDefinition, source: str, rng: TaskRandom) -> None:
        self._definition, self._source = definition, source
        self._seed, self._entropy = rng.instance, rng.randbytes(8)
        self._solved: dict[HostSource, Solved] = {}
        self._checks = [
            *(
                Check(name, "goal", self._probe(goal.verify), weight=goal.weight)
                for name, goal in definition.goals.items()
            ),
            *(Check(name, "guard", self._probe(g.verify)) for name, g in definition.guards.items()),
        ]

    def _probe(self, script: str) -> Callable[[Host], str | None]:
        script, initial_of = _with_least_copied(script)
        script, directory = f"export SEED={self._seed}; {script}", self._definition.directory

        def problem(host: Host) -> str | None:
            done = host.verify(script, cwd=directory, initial_of=initial_of)
            return failure(done) if done.exit_code else None

        return problem

    def _mistake(self, field: str, problem: str) -> TaskDefinitionError:
        return TaskDefinitionError(f"{self._source}: field {field!r}: {problem}")

    @contextmanager
    def _running(self, field: str, host: Host) -> Iterator[None]:
        """What the task's own scripts need is the task's fault, and never the agent's."""
        earlier = len(host.unsupported())
        try:
            yield
        except OverloadedError as error:
            raise self._mistake(field, f"something runs without end after it: {error}") from None
        if needs := dict.fromkeys(host.unsupported()[earlier:]):
            advice = "for real Debian alone, say `backends: [real]`"
            raise self._mistake(field, f"needs what is not modelled: {', '.join(needs)}; {advice}")

    def _set_up(self, host: Host) -> list[str]:
        """Gives the paths that the setup wrote."""
        directory = self._definition.directory
        host.checkpoint()
        with self._running("setup", host):
            done = host.run(["mkdir", "-p", "--", directory])
            if done.exit_code:
                raise self._mistake("directory", done.stderr.strip())
            done = host.script(self._definition.setup, cwd=directory, env={"SEED": str(self._seed)})
            host.elapse(SETTLE_SECONDS)
        if done.exit_code:
            raise self._mistake("setup", f"with seed {self._seed}, {failure(done)}")
        made = [change.path for change in host.changes() if change.after is not None]
        host.start_in(directory)
        host.checkpoint()
        return made

    def _problems(self, host: Host) -> dict[str, str | None]:
        found = {}
        for check in self._checks:
            with self._running(f"{check.kind}s.{check.name}", host):
                found[check.name] = check.problem(host) if check.problem else None
        return found

    def _solve(self, host: Host, made: Sequence[str]) -> Solved:
        start = Start(host, unjudged(made))
        with self._running("solution", host):
            host.bash(self._definition.solution)
            host.elapse(SETTLE_SECONDS)
        # Only now does a goal's script run to its end.
        self._problems(host)
        try:
            return follow(host, start, self._definition, made)
        except OverloadedError as error:
            raise self._mistake("solution", f"a job runs without end after it: {error}") from None

    def start(self, hosts: HostSource) -> World:
        if hosts not in self._solved:
            with closing(hosts.open(_stock_debian, self._entropy)) as spare:
                self._solved[hosts] = self._solve(spare, self._set_up(spare))
        host = hosts.open(_stock_debian, self._entropy)
        try:
            self._set_up(host)
            seen = self._problems(host)
            rubric = self._rubric(host, self._solved[hosts], seen)
            open_goals = {name: problem for name, problem in seen.items() if problem}
            return _SettlingWorld(host, rubric, open_goals)
        except BaseException:
            host.close()
            raise

    def _rubric(self, host: Host, solved: Solved, seen: Mapping[str, str | None]) -> Rubric:
        definition = self._definition
        services = {shown(unit): shown(unit) for unit in definition.stay_up}
        kept_up = [service_up(name, name) for name in services]
        for name in (name for name in definition.guards if seen[name]):
            problem = f"a guard must hold at reset, but with seed {self._seed}, {seen[name]}"
            raise self._mistake(f"guards.{name}", problem)
        for said in filter(None, (check.problem(host) for check in kept_up if check.problem)):
            raise self._mistake("stay_up", f"at reset, {said}")
        # A goal that holds at reset is one that a reboot or time breaks: it earns nothing sooner.
        late = {name for name, goal in definition.goals.items() if goal.after_wait}
        put_off = [c for c in self._checks if c.kind == "goal" and not seen[c.name]]
        put_off = [check for check in put_off if check.name not in late]
        live = [
            replace(check, problem=None) if check.name in late or check in put_off else check
            for check in self._checks
        ]
        host_wide = (guard for guard in GUARDS if guard.name not in definition.without_guards)
        return Rubric(
            [*live, *kept_up, *host_wide],
            [*map(_trap, services)],
            services=services,
            examiner=partial(FileExaminer, definition, solved, self._checks + kept_up, put_off),
            ends_when_solved=False,
        )


def _trap(unit: str) -> ServiceTrap:
    return SSHD_TRAP if unit == SSHD_TRAP.unit else ServiceTrap(unit, unit, NGINX_TRAP.cost)


def _solutions(definition: RepairDefinition) -> Solutions:
    def played(scripts: Mapping[str, str]) -> dict[str, Solution]:
        return {name: scripted(Bash(script=script)) for name, script in scripts.items()}

    oracle = scripted(Bash(script=definition.solution))
    return Solutions(oracle, played(definition.alternatives), played(definition.cheats))


def _ticket(definition: RepairDefinition) -> str:
    """It names what must stay up, since a trap that nobody was warned of is unfair."""
    names = ", ".join(dict.fromkeys(map(shown, definition.stay_up)))
    return definition.prompt.strip() + f"\n\nThese must stay up throughout: {names}." * bool(names)


def repair_task(definition: RepairDefinition, source: str) -> Task:
    def build(rng: TaskRandom) -> Scenario:
        return Scenario(
            host="host01",
            incident="repair_task",
            ticket=_ticket(definition),
            start=_Instance(definition, source, rng).start,
            reward=every_step,
            solutions=partial(_solutions, definition),
            shown_id=_SHOWN_ID,
            shown_description=_SHOWN_DESCRIPTION,
        )

    info = TaskInfo(
        task_id=definition.id,
        family="repair",
        difficulty=definition.difficulty,
        description=definition.summary,
        max_steps=definition.max_steps,
        backends=definition.runs_on,
    )
    return Task(info, HOST_COMMANDS, build, slow_to_start=True, packages=definition.packages)
