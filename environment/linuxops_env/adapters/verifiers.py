"""Tasksets for verifiers 0.4, with a harness that runs no command on the user's machine."""

import asyncio
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

import openai
import verifiers.v1 as vf
from pydantic import model_validator

from linuxops_env.adapters.rollout import RewardKind, Rollout, instances
from linuxops_env.agents import prompts
from linuxops_env.agents.addresses import certificates, http_url, is_loopback
from linuxops_env.agents.completions import read_completion
from linuxops_env.agents.conformance import solutions_of
from linuxops_env.agents.episodes import play
from linuxops_env.agents.transport import drop_ambient_headers
from linuxops_env.evaluation.exports import prompt_row
from linuxops_env.evaluation.playing import catalog_of
from linuxops_env.linux_env import LinuxOpsEnv
from linuxops_env.models import Backend
from linuxops_env.tasks.suites import Instance

# By trace id. The harness drops each one, after scoring and on every other way out.
_rollouts: dict[str, Rollout] = {}


class TicketData(vf.TaskData):
    """It is written to the traces, and only its prompts reach the model."""

    task_id: str
    seed: int
    backend: Backend | None = None
    docker_image: str | None = None
    task_dirs: tuple[Path, ...] = ()
    reward: RewardKind = "score"

    def options(self) -> dict[str, Any]:
        catalog = catalog_of(self.task_dirs)
        return {"backend": self.backend, "docker_image": self.docker_image, "catalog": catalog}


class Ticket(vf.Task[TicketData]):
    async def setup(self, trace: vf.Trace, runtime: vf.Runtime) -> None:
        data = self.data
        # `vf-validate` has no agent, and so no harness.
        config = trace.agent.config.harness if trace.agent else None
        if config is not None and not isinstance(vf.load_harness(config), TicketHarness):
            raise ValueError(
                f"the harness {config.id!r} would run commands outside the task's host"
            )
        rollout = await asyncio.to_thread(Rollout, data.task_id, data.seed, **data.options())
        _rollouts[trace.id] = rollout

    async def finalize(self, trace: vf.Trace, runtime: vf.Runtime) -> None:
        rollout = _rollouts.pop(trace.id)
        try:
            figures = await asyncio.to_thread(rollout.figures)
            trace.info["grade"] = rollout.finish().model_dump(mode="json")
        finally:
            rollout.close()
        trace.info["figures"] = figures
        trace.record_metrics(figures)

    @vf.reward
    async def graded(self, trace: vf.Trace) -> float:
        return float(trace.info["figures"][self.data.reward])

    async def validate(self, runtime: vf.Runtime) -> bool | None:
        return await asyncio.to_thread(_oracle_passes, self.data)


def _oracle_passes(data: TicketData) -> bool | None:
    solutions = solutions_of(catalog_of(data.task_dirs).get(data.task_id), data.seed)
    if solutions is None or solutions.oracle is None:
        return None
    with LinuxOpsEnv(**data.options()) as env:
        list(play(env, data.task_id, data.seed, solutions.oracle))
        return env.grade().passed


def _client(endpoint: str, secret: str) -> openai.AsyncOpenAI:
    """The endpoint is verifiers' own, which passes our headers on to the model's."""
    return openai.AsyncOpenAI(
        base_url=endpoint,
        api_key=secret,
        default_headers={"Authorization": f"Bearer {secret}"},
        timeout=None,
        http_client=openai.DefaultAsyncHttpxClient(
            trust_env=not is_loopback(http_url(endpoint)),
            verify=certificates(),
            event_hooks={"request": [_before_sending]},
        ),
    )


async def _before_sending(request: Any) -> None:
    drop_ambient_headers(request)


class TicketHarness(vf.Harness[vf.HarnessConfig]):
    """It cuts nothing from the conversation, so that a trainer gets one token sequence."""

    APPENDS_SYSTEM_PROMPT = True
    EXECUTES_CODE = False
    NEEDS_CONTAINER = False

    async def launch(
        self,
        ctx: vf.ModelContext,
        trace: vf.Trace,
        runtime: vf.Runtime,
        endpoint: str,
        secret: str,
        mcp_urls: dict[str, str],
        data: vf.TaskData,
    ) -> vf.ProgramResult:
        rollout = _rollouts[trace.id]
        talk, tools = rollout.conversation, prompts.tools(rollout.commands)
        system = {"role": "system", "content": data.system_prompt}
        async with _client(endpoint, secret) as client:
            while not rollout.is_over:
                request: dict[str, Any] = {"messages": [system, *talk.turns], "tools": tools}
                try:
                    response = await client.chat.completions.with_raw_response.create(
                        model=ctx.model, **request
                    )
                except openai.APIStatusError:
                    if trace.stop_condition is None:
                        raise
                    # A limit on turns or tokens was reached, and the work so far is graded.
                    break
                await asyncio.to_thread(rollout.answer, read_completion(response.text))
        talk.require_unfiltered()
        return vf.ProgramResult(0, "", "")

    async def cleanup(self, trace: vf.Trace, runtime: vf.Runtime) -> None:
        if rollout := _rollouts.pop(trace.id, None):
            await asyncio.to_thread(rollout.close)


class TicketEnvConfig(vf.EnvConfig):
    # The default runtime is Prime's, which needs a login. Nothing is run in this one.
    agent: vf.AgentConfig = vf.AgentConfig(runtime=vf.SubprocessConfig())


class TicketEnv(vf.Env[TicketEnvConfig]):
    async def run(self, task: vf.Task, agents: vf.Agents) -> None:
        await agents.agent.run(task)


class LinuxOpsConfig(vf.TasksetConfig):
    suite: str | None = "test"
    """A suite's name, or None for the first `seeds` seeds of `tasks`."""
    tasks: str | list[str] | None = None
    """Task ids, families or patterns, in a list or with commas. Held-out kinds only by id."""
    seeds: int = 1
    salt: str | None = None
    backend: Backend | None = None
    docker_image: str | None = None
    """A local OCI image, as the root of shell tasks on the real back end."""
    task_dirs: list[Path] = []  # noqa: RUF012 - pydantic copies it
    reward: RewardKind = "score"
    """The final score, or the sum of the step rewards."""

    @model_validator(mode="after")
    def _names_some_tasks(self) -> Self:
        """verifiers explains a mistake that is found now, and gives a traceback for a later one."""
        self.chosen(quietly=True)
        return self

    def chosen(self, *, quietly: bool = False) -> list[Instance]:
        choice = self.model_dump(include={"suite", "tasks", "seeds", "salt", "backend"})
        # Trainers and `vf-eval` load a taskset alike, so it counts as training data.
        return instances(catalog_of(tuple(self.task_dirs)), **choice, quietly=quietly)


class ShellOpsConfig(LinuxOpsConfig):
    suite: str | None = None
    tasks: str | list[str] | None = "shell"


def _tickets(config: LinuxOpsConfig) -> Iterator[Ticket]:
    catalog = catalog_of(tuple(config.task_dirs))
    options = config.model_dump(include={"backend", "docker_image", "task_dirs", "reward"})
    for each in config.chosen():
        system, user = (message["content"] for message in prompt_row(each, catalog)["prompt"])
        names = {"id": f"{each.task_id}:{each.seed}", "name": each.task_id}
        data = TicketData(prompt=user, system_prompt=system, **names, **dict(each), **options)
        yield Ticket(data, config.task)


class LinuxOpsTaskset(vf.Taskset[Ticket, LinuxOpsConfig]):
    def load(self) -> Iterator[Ticket]:
        return _tickets(self.config)


class ShellOpsTaskset(vf.Taskset[Ticket, ShellOpsConfig]):
    def load(self) -> Iterator[Ticket]:
        return _tickets(self.config)
