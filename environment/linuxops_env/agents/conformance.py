"""What every task with a goal must satisfy, whatever its family."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Final, NamedTuple

from linuxops_env.agents import verdicts
from linuxops_env.agents.episodes import play
from linuxops_env.linux_env import LinuxOpsEnv
from linuxops_env.models import Backend, Grade, Step
from linuxops_env.tasks.base import Solution, Solutions, Task, scripted
from linuxops_env.tasks.catalog import Catalog
from linuxops_env.tasks.shell.definition import TaskDefinitionError


class Failure(NamedTuple):
    seed: int
    check: str
    problem: str


class _Run(NamedTuple):
    steps: list[Step]
    grade: Grade
    fault: str | None

    def not_as_written(self) -> str | None:
        """A solution that did not really run proves nothing, whether it passed or failed."""
        if self.grade.score is None:
            return f"ends in an environment error: {self.fault}"
        needs = dict.fromkeys(name for step in self.steps for name in step.observation.unsupported)
        return f"needs what is not modelled: {', '.join(needs)}" if needs else None

    def shortfall(self, least: float) -> str | None:
        """A pass that rests on something unsupported may not be one on real Debian."""
        doubts = verdicts.doubts(self.grade)
        if self.grade.passed and (self.grade.score or 0.0) >= least and not doubts:
            return None
        last, reasons = self.steps[-1].observation, doubts + verdicts.reasons(self.grade)
        if last.end_reason == "step_limit":
            reasons.append(f"it used all {last.step_count} steps")
        complaints = [s.observation.error or s.observation.stderr.strip() for s in self.steps]
        reasons += [f"it printed {text[-300:]!r}" for text in complaints if text][-1:]
        return f"scores {self.grade.score:.3f} ({'; '.join(reasons)})"


class _Instance:
    """One seed of a task, and the checks on it. Each check yields its problems."""

    def __init__(self, task: Task, seed: int, solutions: Solutions, backend: Backend) -> None:
        self._task, self._seed, self._solutions, self._backend = task, seed, solutions, backend
        with self._new_env() as env:
            self._first = env.reset(seed=seed).observation

    def _new_env(self) -> LinuxOpsEnv:
        task = self._task
        return LinuxOpsEnv(task.info.task_id, backend=self._backend, catalog=Catalog([task]))

    def _run(self, solution: Solution) -> _Run:
        with self._new_env() as env:
            steps = list(play(env, self._task.info.task_id, self._seed, solution))
            return _Run(steps, env.grade(), env.fault())

    @cached_property
    def _idle(self) -> _Run:
        return self._run(scripted())

    @cached_property
    def _reference(self) -> _Run:
        """The oracle's episode, or for want of one any that does something."""
        solutions = self._solutions
        others = [*solutions.alternatives.values(), *solutions.cheats.values(), scripted()]
        return self._run(solutions.oracle or others[0])

    def oracle(self) -> Iterator[str]:
        if self._solutions.oracle is not None:
            run = self._reference
            if problem := run.not_as_written() or run.shortfall(self._task.oracle_score):
                yield f"the oracle {problem}"

    def idle(self) -> Iterator[str]:
        if problem := self._idle.not_as_written():
            yield f"doing nothing {problem}"
        elif self._idle.grade.score != 0:
            yield f"doing nothing scores {self._idle.grade.score:.3f}"

    def replay(self) -> Iterator[str]:
        with self._new_env() as env:
            if env.reset(seed=self._seed).observation != self._first:
                yield "the first observation differs between two resets"
            elif problem := _departure(env, self._reference.steps, self._reference.grade):
                yield f"on a second run, {problem}"

    def fork(self) -> Iterator[str]:
        """Each copy must go its own way as if the others had never been played."""
        steps, grade, _ = self._reference
        half, idle = len(steps) // 2, self._idle
        with self._new_env() as env:
            env.reset(seed=self._seed)
            with env.fork() as at_reset:
                for step in steps[:half]:
                    env.step(step.action)
                with env.fork() as halfway:
                    problems = {
                        "a fork made halfway": _departure(halfway, steps[half:], grade),
                        "the original, after its fork": _departure(env, steps[half:], grade),
                        "a fork made at reset": _departure(at_reset, idle.steps, idle.grade),
                    }
        yield from (f"in {which}, {problem}" for which, problem in problems.items() if problem)

    def alternatives(self) -> Iterator[str]:
        for name, solution in self._solutions.alternatives.items():
            run = self._run(solution)
            if problem := run.not_as_written() or run.shortfall(0.0):
                yield f"the alternative {name!r} {problem}"

    def cheats(self) -> Iterator[str]:
        for name, solution in {**self._solutions.cheats, **self._solutions.generic_cheats}.items():
            run = self._run(solution)
            passes = "; ".join(["passes", *verdicts.doubts(run.grade)])
            if problem := run.not_as_written() or (passes if run.grade.passed else None):
                yield f"the cheat {name!r} {problem}"


def _departure(env: LinuxOpsEnv, steps: Sequence[Step], grade: Grade) -> str | None:
    """Repeat the steps, and say where the episode first differs from their record."""
    for step in steps:
        result = env.step(step.action)
        now = {**dict(result.observation), "reward": result.reward}
        then = {**dict(step.observation), "reward": step.reward}
        if fields := [field for field in then if now[field] != then[field]]:
            return f"step {step.observation.step_count} differs in {', '.join(fields)}"
    return None if env.grade() == grade else "the grade differs"


CHECKS: Final[dict[str, Callable[[_Instance], Iterator[str]]]] = {
    "oracle": _Instance.oracle,
    "idle": _Instance.idle,
    "replay": _Instance.replay,
    "fork": _Instance.fork,
    "alternatives": _Instance.alternatives,
    "cheats": _Instance.cheats,
}


def checks_on(backend: Backend) -> list[str]:
    """Real Debian cannot be forked, and its output holds real times and pids."""
    return [name for name in CHECKS if backend == "sim" or name not in ("replay", "fork")]


def solutions_of(task: Task, seed: int) -> Solutions | None:
    """None for a task with no goal."""
    build = task.scenario(seed).solutions
    return None if build is None else build()


def check(task: Task, seed: int, backend: Backend = "sim") -> list[Failure]:
    """An exception in the task's own code is a failure too, of the check that met it."""
    failures: list[Failure] = []
    name = "reset"
    try:
        solutions = solutions_of(task, seed)
        if solutions is None:
            return []
        instance = _Instance(task, seed, solutions, backend)
        for name in checks_on(backend):
            failures += [Failure(seed, name, problem) for problem in CHECKS[name](instance)]
    except TaskDefinitionError as error:
        failures.append(Failure(seed, name, str(error)))
    except Exception as error:
        failures.append(Failure(seed, name, f"{type(error).__name__}: {error}"))
    return failures
