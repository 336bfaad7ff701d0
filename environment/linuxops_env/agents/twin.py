"""Plays the same solutions on the simulation and on real Debian, and finds where they differ."""

import re
from collections.abc import Callable, Iterator
from typing import Final, NamedTuple

from linuxops_env.agents import verdicts
from linuxops_env.agents.conformance import solutions_of
from linuxops_env.agents.episodes import play
from linuxops_env.agents.random_play import random_solution
from linuxops_env.linux_env import LinuxOpsEnv
from linuxops_env.models import Backend, Grade, Step
from linuxops_env.tasks.base import Solution, Solutions, Task
from linuxops_env.tasks.catalog import Catalog

VERDICT: Final = "verdict"
_DAY: Final = r"(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)"
_MONTH: Final = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
_CLOCK: Final = r"\d\d:\d\d(?::\d\d(?:\.\d+)?)?"
_SPAN: Final = r"(?:0|[\d.]+(?:us|ms|s|min|h)(?: [\d.]+(?:ms|s|min))*)"
# Each spelling is tied to its surroundings, so that no other number is taken for one.
_VARYING: Final = {
    "TIME": (
        rf"(?:{_DAY} )?(?:\d{{4}}-\d\d-\d\d[ T]{_CLOCK}|{_MONTH} +\d+ +(?:{_CLOCK}|\d{{4}}))"
        r"(?: ?(?:[-+]\d\d:?\d\d|UTC))?(?:; [^;\n]* ago)?",
        # nginx's error log
        rf"\d{{4}}/\d\d/\d\d {_CLOCK}(?= \[[a-z]+\] )",
        # What a stopwatch read, in systemctl status and in curl's failure to connect
        rf"(?:(?<=^   Duration: )|(?<=^        CPU: )){_SPAN}$",
        r"(?<=\d after )\d+ ms(?=: Couldn't connect)",
    ),
    "PID": (
        r"(?<=[\w)]\[)\d+(?=\]:)|(?<=PID: )\d+|(?<=pid=)\d+",
        # systemctl status
        r"(?<=^    Process: )\d+(?= Exec)|(?<=^ {13}[├└]─) *\d+(?= \S)",
        # nginx's error log
        r"(?<=[a-z]\] )\d+#\d+(?=: )",
    ),
    "INODE": (
        r"Device: \S+\s+Inode: \d+ *",
        # find -ls
        r"^ *\d+(?= +\d+ [-bcdlps][-rwxsStT]{9} +\d+ )",
    ),
}
_VARIES: Final = re.compile(
    "|".join(f"(?P<{name}>{'|'.join(texts)})" for name, texts in _VARYING.items()), re.MULTILINE
)


def normalised(text: str) -> str:
    """Without the times, pids and inode numbers, which no two real hosts share either."""
    return _VARIES.sub(lambda found: f"<{found.lastgroup}>", text)


_ASPECTS: Final[dict[str, Callable[[Step], object]]] = {
    "reward": lambda step: round(step.reward, 6),
    "exit code": lambda step: step.observation.exit_code,
    "stdout": lambda step: normalised(step.observation.stdout),
    "stderr": lambda step: normalised(step.observation.stderr),
}


class TwinTrial(NamedTuple):
    task: Task
    seed: int
    name: str
    solution: Solution


class Difference(NamedTuple):
    """`step` counts from 1, and is None for the verdict."""

    kind: str
    step: int | None
    action: str
    sim: str
    real: str


class TwinComparison(NamedTuple):
    trial: TwinTrial
    steps: int
    differences: list[Difference]

    def steps_differing_in(self, *kinds: str) -> int:
        return len({found.step for found in self.differences if found.kind in kinds})

    @property
    def same_verdict(self) -> bool:
        return not self.steps_differing_in(VERDICT)


def trials(task: Task, seed: int, random_runs: int) -> Iterator[TwinTrial]:
    listed = solutions_of(task, seed) or Solutions(None)
    solutions = {} if listed.oracle is None else {"the oracle": listed.oracle}
    solutions |= {f"the alternative {name!r}": s for name, s in listed.alternatives.items()}
    solutions |= {f"the cheat {name!r}": s for name, s in listed.cheats.items()}
    for run in range(random_runs):
        solutions[f"random run {run}"] = random_solution(f"{task.info.task_id} {seed} {run}")
    return (TwinTrial(task, seed, name, solution) for name, solution in solutions.items())


def compare(trial: TwinTrial) -> TwinComparison:
    (sim, sim_grade), (real, real_grade) = _play(trial, "sim"), _play(trial, "real")
    found = []
    for number in range(max(len(sim), len(real))):
        pair = [steps[number] if number < len(steps) else None for steps in (sim, real)]
        action = (sim if number < len(sim) else real)[number].action.model_dump_json()
        for kind, aspect in _ASPECTS.items():
            ours, theirs = ("(the episode had ended)" if s is None else aspect(s) for s in pair)
            if ours != theirs:
                found.append(Difference(kind, number + 1, action, str(ours), str(theirs)))
    if sim_grade.score is None or sim_grade.score != real_grade.score:
        found.append(Difference(VERDICT, None, "", _verdict(sim_grade), _verdict(real_grade)))
    return TwinComparison(trial, max(len(sim), len(real)), found)


def _play(trial: TwinTrial, backend: Backend) -> tuple[list[Step], Grade]:
    task_id = trial.task.info.task_id
    with LinuxOpsEnv(task_id, backend=backend, catalog=Catalog([trial.task])) as env:
        return list(play(env, task_id, trial.seed, trial.solution)), env.grade()


def _verdict(grade: Grade) -> str:
    if grade.score is None:
        return "an environment error"
    reasons = [check.reason for check in grade.checks if not check.passed]
    reasons += [penalty.reason for penalty in grade.penalties if penalty.kind != "guard"]
    return "\n".join([f"score {grade.score:.3f}", *verdicts.doubts(grade), *reasons])
