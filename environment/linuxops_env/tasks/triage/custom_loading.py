"""From a user's `BaseTask` to a task, with every mistake reported before any episode."""

import inspect
import os
import re
import sys
import types
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Final

from pydantic import BeforeValidator, Field, ValidationError

from linuxops_env.actions import explain
from linuxops_env.models import Difficulty, Record, TaskInfo
from linuxops_env.reward import at_the_end
from linuxops_env.tasks.base import Scenario, Task
from linuxops_env.tasks.shell.definition import TaskDefinitionError
from linuxops_env.tasks.triage.commands import TRIAGE_COMMANDS
from linuxops_env.tasks.triage.custom import BaseTask, GroundTruth
from linuxops_env.tasks.triage.custom_case import CustomCase, reference_solutions, survey
from linuxops_env.tasks.triage.marks import BUDGETS, optimal_steps, settled
from linuxops_env.tasks.triage.world import ticket
from linuxops_env.telemetry.files import load_signals

_FILE_NAME: Final = re.compile(r"(\w+_)?incident\.py")


class _Attributes(Record):
    task_id: str = Field(pattern=r"^\w[\w.-]*(/\w[\w.-]*)*$", max_length=200)
    ticket: str = Field(min_length=1)
    signal_files: Annotated[
        tuple[Path, ...], BeforeValidator(lambda v: [v] if isinstance(v, str | os.PathLike) else v)
    ]
    signal_ids: tuple[str, ...] = Field(min_length=1)
    description: str
    difficulty: Difficulty
    optimal_steps: int | None = Field(ge=3)


def is_incident_file(path: Path) -> bool:
    """Loading a module runs it, so in a directory only these names are loaded."""
    return bool(_FILE_NAME.fullmatch(path.name))


def is_incident(value: object) -> bool:
    return isinstance(value, BaseTask) or (isinstance(value, type) and issubclass(value, BaseTask))


def in_module(path: Path) -> Iterator[Task]:
    """Every subclass that the file defines and gives a `task_id`."""
    module = types.ModuleType(f"linuxops_incident:{path.resolve()}")
    module.__file__ = str(path.resolve())
    sys.modules[module.__name__] = module
    try:
        exec(compile(path.read_bytes(), path, "exec"), module.__dict__)
    except Exception as error:
        problem = explain(error) if isinstance(error, ValidationError) else error
        raise TaskDefinitionError(f"{path}: {type(error).__name__}: {problem}") from error
    if not (found := [*defined_in(module, path)]):
        raise TaskDefinitionError(f"{path}: defines no subclass of BaseTask with a task_id")
    yield from found


def defined_in(module: types.ModuleType, path: Path) -> Iterator[Task]:
    own = [v for v in vars(module).values() if is_incident(v) and v.__module__ == module.__name__]
    for found in (value for value in own if isinstance(value, type) and hasattr(value, "task_id")):
        yield define_incident(found, f"{path}: {found.__name__}")


def define_incident(value: object, source: str) -> Task:
    """From a subclass of `BaseTask`, or an instance of one."""
    try:
        user = value() if isinstance(value, type) else value
        assert isinstance(user, BaseTask)
        return _task(user)
    except ValidationError as error:
        raise TaskDefinitionError(f"{source}: {explain(error)}") from None
    except ValueError as error:
        raise TaskDefinitionError(f"{source}: {error}") from None
    except Exception as error:
        raise TaskDefinitionError(f"{source}: {type(error).__name__}: {error}") from error


def _beside(user: BaseTask, paths: Sequence[Path]) -> list[Path]:
    file = getattr(inspect.getmodule(type(user)), "__file__", None)
    return [Path(file).parent / path if file else path for path in paths]


def _task(user: BaseTask) -> Task:
    names = (name for name in _Attributes.model_fields if hasattr(user, name))
    given = _Attributes.model_validate({name: getattr(user, name) for name in names})
    signals, fleet = load_signals(_beside(user, given.signal_files))
    truth = GroundTruth.model_validate(user.get_ground_truth())
    case = CustomCase.of(user, truth, given.signal_ids, signals, fleet)
    budget = BUDGETS[given.difficulty]
    optimal = given.optimal_steps or min(budget - 1, optimal_steps(len(survey(case)) + 3))
    if optimal >= budget:
        raise ValueError(f"optimal_steps must be below the budget of {budget} steps")
    scenario = Scenario(
        host="fleet",
        incident="page",
        ticket=ticket(given.ticket.strip(), signals.now),
        start=case.start,
        reward=at_the_end,
        solutions=lambda: reference_solutions(case, optimal),
        shown_id="incident",
        shown_description=BaseTask.description,
        settle=lambda grade, steps: settled(grade, steps, optimal=optimal, budget=budget),
    )
    info = TaskInfo(
        task_id=given.task_id,
        family="triage",
        difficulty=given.difficulty,
        description=given.description,
        max_steps=budget,
        backends=("sim",),
    )
    return Task(info, TRIAGE_COMMANDS, lambda _: scenario, oracle_score=0.9, masks_tokens=True)
