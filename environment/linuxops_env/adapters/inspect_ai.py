"""Inspect tasks: `inspect eval linuxops_env/linuxops` and `linuxops_env/shell_ops`."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import click
from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageSystem, ChatMessageUser, GenerateConfig
from inspect_ai.scorer import Score, Scorer, Target, accuracy, mean, scorer, stderr
from inspect_ai.solver import Generate, Solver, TaskState, solver
from inspect_ai.tool import Tool, ToolDef, ToolParams

from linuxops_env.adapters.rollout import Rollout, instances
from linuxops_env.agents import prompts, verdicts
from linuxops_env.agents.completions import Reply
from linuxops_env.agents.conversation import MAX_UNUSABLE_REPLIES
from linuxops_env.models import Backend, View
from linuxops_env.tasks.catalog import Catalog, load_catalog
from linuxops_env.tasks.suites import VERSION, Instance

# By sample uuid, since Inspect's store holds only what it can log.
_rollouts: dict[str, Rollout] = {}
# The environment cuts long output itself, and says so.
_MAX_OUTPUT = 1_000_000


def _tool(rollout: Rollout, function: dict[str, Any]) -> Tool:
    async def execute(**kwargs: Any) -> str:
        return await asyncio.to_thread(rollout.call, function["name"], kwargs)

    schema = function["parameters"]
    # Inspect demands a description of every argument.
    described = {name: {"description": name, **p} for name, p in schema["properties"].items()}
    return ToolDef(
        execute,
        function["name"],
        function["description"],
        ToolParams(properties=described, required=schema.get("required", [])),
        parallel=False,
    ).as_tool()


def _opening(catalog: Catalog, **options: Any) -> Solver:
    @solver
    def open_ticket() -> Solver:
        async def solve(state: TaskState, generate: Generate) -> TaskState:
            task_id, seed = state.metadata["task_id"], state.metadata["seed"]
            rollout = await asyncio.to_thread(Rollout, task_id, seed, catalog=catalog, **options)
            _rollouts[state.uuid] = rollout
            system, user = (message["content"] for message in rollout.conversation.messages())
            state.messages = [ChatMessageSystem(content=system), ChatMessageUser(content=user)]
            state.tools = [_tool(rollout, t["function"]) for t in prompts.tools(rollout.commands)]
            return state

        return solve

    return open_ticket()


@solver
def work_on_ticket() -> Solver:
    """Call the model until the episode ends, or it keeps replying without a command."""

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        rollout, idle = _rollouts[state.uuid], 0
        while not (rollout.last.done or state.completed or idle >= MAX_UNUSABLE_REPLIES):
            before = rollout.last
            state = await generate(state, tool_calls="single")
            if state.output.stop_reason == "model_length":
                break
            if not state.output.message.tool_calls:
                reply = Reply(state.output.completion)
                answers = await asyncio.to_thread(rollout.answer, reply)
                state.messages += [ChatMessageUser(content=each["content"]) for each in answers]
            idle = idle + 1 if rollout.last is before else 0
        return state

    return solve


@scorer(metrics=[mean(), stderr()])
def ticket_score() -> Scorer:
    """The grader's score. A fault of the environment is the sample's error, and not a 0."""

    async def score(state: TaskState, target: Target) -> Score:
        rollout = _rollouts[state.uuid]
        figures, grade = await asyncio.to_thread(rollout.figures), rollout.finish()
        reasons = [f"{check.name}: {check.reason}" for check in grade.checks if not check.passed]
        reasons += [f"{p.name}: {p.reason}" for p in grade.penalties if p.kind != "guard"]
        explanation = "\n".join([*(reasons or ["Every check holds."]), *verdicts.doubts(grade)])
        return Score(value=figures["score"], explanation=explanation, metadata=figures)

    return score


@scorer(metrics=[accuracy(), stderr()])
def ticket_passed() -> Scorer:
    async def score(state: TaskState, target: Target) -> Score:
        figures = await asyncio.to_thread(_rollouts[state.uuid].figures)
        return Score(value="C" if figures["passed"] else "I")

    return score


async def _close(state: TaskState) -> None:
    if rollout := _rollouts.pop(state.uuid, None):
        await asyncio.to_thread(rollout.close)


class _Mistake(click.ClickException, ValueError):
    """`inspect eval` prints it with no traceback, and a program may catch it as a ValueError."""


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise _Mistake(str(error)) from None


def _task(catalog: Catalog, chosen: Sequence[Instance], **options: Any) -> Task:
    samples = []
    for each in chosen:
        found = catalog.get(each.task_id)
        about = {**dict(each), "family": found.info.family, "difficulty": found.info.difficulty}
        ticket = found.scenario(each.seed).ticket
        samples.append(Sample(input=ticket, id=f"{each.task_id}@{each.seed}", metadata=about))
    return Task(
        dataset=samples,
        setup=_opening(catalog, **options),
        solver=work_on_ticket(),
        scorer=[ticket_score(), ticket_passed()],
        cleanup=_close,
        config=GenerateConfig(max_tool_output=_MAX_OUTPUT),
        version=VERSION,
    )


@task
def linuxops(
    suite: str | None = "test",
    tasks: str | list[str] | None = None,
    seeds: int = 1,
    salt: str | None = None,
    backend: Backend | None = None,
    view: View | None = None,
    task_dirs: str | Sequence[str] = (),
) -> Task:
    """A suite's instances of `tasks`, or with no suite their first `seeds` seeds."""
    with _plain_errors():
        catalog = load_catalog(task_dirs)
        chosen = instances(
            catalog, suite, tasks, seeds=seeds, salt=salt, backend=backend, for_training=False
        )
    return _task(catalog, chosen, backend=backend, view=view)


@task
def shell_ops(
    seeds: int = 1, backend: Backend | None = None, docker_image: str | None = None
) -> Task:
    """The first `seeds` seeds of every shell task."""
    with _plain_errors():
        catalog = load_catalog()
        chosen = instances(catalog, None, "shell", seeds=seeds)
    return _task(catalog, chosen, backend=backend, docker_image=docker_image)
