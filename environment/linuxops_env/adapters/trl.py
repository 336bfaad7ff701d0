"""The environments and the dataset that TRL's `GRPOTrainer` takes."""

import inspect
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any, Final

from linuxops_env.actions import Command
from linuxops_env.adapters.rollout import (
    RewardKind,
    Rollout,
    UnscoredError,
    check_reward,
    instances,
)
from linuxops_env.agents import prompts
from linuxops_env.agents.remote import commands_of
from linuxops_env.models import Backend, Family, View
from linuxops_env.tasks.catalog import Catalog, built_in

_FAMILIES: Final[tuple[Family, ...]] = ("repair", "shell", "triage")
_TYPES: Final = {"string": str, "integer": int, "number": float, "boolean": bool, "object": dict}


class _Environment:
    """TRL offers the model every public method but these two, so there is no `close`."""

    def __init__(self, reward: RewardKind, **options: Any) -> None:
        self._reward, self._options = reward, options
        self._rollout: Rollout | None = None

    def reset(self, task_id: str, seed: int, **_row: object) -> str:
        if self._rollout is not None:
            self._rollout.close()
        self._rollout = Rollout(task_id, seed, **self._options)
        return prompts.briefing(self._rollout.first)

    def get_reward(self) -> float | None:
        """Submits the work if the model did not. None, TRL's "no reward", if the host failed."""
        try:
            return self._running().figures()[self._reward]
        except UnscoredError:
            return None

    def _running(self) -> Rollout:
        if self._rollout is None:
            raise RuntimeError("there is no episode yet; reset first")
        return self._rollout


def _hint(schema: dict[str, Any]) -> Any:
    first = schema.get("anyOf", [schema])[0]
    if first["type"] == "array":
        return list.__class_getitem__(_hint(first["items"]))
    return _TYPES[first["type"]]


def _method(command: type[Command]) -> Callable[..., str]:
    """Transformers reads a tool's schema from its signature and its docstring."""

    def method(self: _Environment, /, **arguments: object) -> str:
        return self._running().call(command.command, arguments)

    schema, parameter = prompts.arguments_schema(command), inspect.Parameter
    parameters, notes = [parameter("self", parameter.POSITIONAL_ONLY)], []
    method.__annotations__ = {}
    for name, argument in schema["properties"].items():
        default = parameter.empty if name in schema.get("required", ()) else None
        hint = _hint(argument)
        parameters.append(parameter(name, parameter.KEYWORD_ONLY, default=default, annotation=hint))
        notes.append(f"    {name}: {prompts.describe_argument(argument) or name}")
        method.__annotations__[name] = hint
    method.__name__ = method.__qualname__ = command.command
    method.__doc__ = "\n".join(
        [inspect.getdoc(command) or "", *["", "Args:"] * bool(notes), *notes]
    )
    method.__dict__["__signature__"] = inspect.Signature(parameters)
    return method


@cache
def _class_of(family: Family) -> type[_Environment]:
    methods = {name: _method(c) for name, c in commands_of("", family, built_in()).items()}
    return type(family.title(), (_Environment,), methods)


def environment_factory(
    *,
    reward: RewardKind = "score",
    view: View | None = None,
    backend: Backend | None = None,
    catalog: Catalog | None = None,
) -> dict[str, Callable[[], Any]]:
    """A factory for each family. The reward is the final score, or the sum of step rewards."""
    check_reward(reward)
    options = {"view": view, "backend": backend, "catalog": catalog}
    return {family: partial(_class_of(family), reward, **options) for family in _FAMILIES}


def dataset(
    suite: str | None = "train",
    tasks: str | Sequence[str] | None = None,
    *,
    seeds: int = 1,
    salt: str | None = None,
    catalog: Catalog | None = None,
) -> Any:
    """A `datasets.Dataset` of a suite's instances of `tasks`, or of their first `seeds` seeds.

    A pattern leaves out the held-out kinds. The user's message is empty: TRL appends the ticket
    that `reset` returns.
    """
    from datasets import Dataset

    catalog, rows = catalog or built_in(), []
    for each in instances(catalog, suite, tasks, seeds=seeds, salt=salt):
        task = catalog.get(each.task_id)
        # TRL ends a rollout at the first reply without a tool call, so JSON in text is no option.
        system = {"role": "system", "content": prompts.ROLE}
        prompt = [system, {"role": "user", "content": ""}]
        rows.append({"prompt": prompt, "environment": task.info.family, **dict(each)})
    return Dataset.from_list(rows)
