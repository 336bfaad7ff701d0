"""The route that shows a task being solved."""

import asyncio
from collections.abc import Generator
from typing import Final

from fastapi import APIRouter, Request
from pydantic import Field

from linuxops_env.agents.conformance import solutions_of
from linuxops_env.agents.episodes import play
from linuxops_env.linux_env import LinuxOpsEnv
from linuxops_env.models import (
    MAX_SEED,
    Action,
    Backend,
    Grade,
    Observation,
    Record,
    Step,
    UnknownTaskError,
    View,
)
from linuxops_env.server.openapi import Error, described, errors
from linuxops_env.server.refusals import Invalid, NotFound, Refusal
from linuxops_env.server.settings import Settings
from linuxops_env.server.wire import JsonReply, read_object, validated
from linuxops_env.tasks.base import Task
from linuxops_env.tasks.catalog import DEFAULT_TASK_ID, Catalog
from linuxops_env.tasks.suites import FIRST_TEST_SEED

# Spectators wait for each other, so that they cannot take the threads that sessions need.
PLAYS_AT_ONCE: Final = 2


class Withheld(Refusal):
    status, code = 403, "VALIDATION_ERROR"


class OracleRequest(Record):
    """It names no session: the oracle cannot be asked about an episode that is running."""

    task_id: str = Field(default=DEFAULT_TASK_ID, max_length=200)
    seed: int = Field(default=0, ge=0, le=MAX_SEED, strict=True)
    view: View | None = None


class OracleOffer(Record):
    enabled: bool
    seeds_below: int | None = Field(default=None, description="Absent if no seed is set apart.")


class Demonstration(Record):
    """A whole episode. The fields are named as in the records of `linuxops-env eval`."""

    task_id: str
    seed: int
    first: Observation
    steps: tuple[Step, ...]
    grade: Grade


def demonstrate(task: Task, seed: int, view: View | None, backend: Backend) -> Demonstration:
    task_id, solutions = task.info.task_id, solutions_of(task, seed)
    oracle = solutions.oracle if solutions else None
    if oracle is None:
        raise NotFound(f"the task {task_id} has no oracle")
    seen: list[Observation] = []

    def watched(first: Observation) -> Generator[Action, Observation, None]:
        seen.append(first)
        return oracle(first)

    with LinuxOpsEnv(task_id, view=view, backend=backend, catalog=Catalog([task])) as env:
        steps = tuple(play(env, task_id, seed, watched))
        return Demonstration(
            task_id=task_id, seed=seed, first=seen[0], steps=steps, grade=env.grade()
        )


def oracle_routes(settings: Settings, catalog: Catalog) -> APIRouter:
    router = APIRouter(tags=["Oracle"])
    turns = asyncio.Semaphore(PLAYS_AT_ONCE)
    seeds_below = FIRST_TEST_SEED if settings.oracle == "training" else None

    @router.get("/oracle", response_model_exclude_none=True)
    async def oracle_offer() -> OracleOffer:
        """Whether this server shows its oracle, and for which seeds."""
        return OracleOffer(enabled=bool(settings.oracle), seeds_below=seeds_below)

    @router.post(
        "/oracle",
        response_model=Demonstration,
        responses=errors(400, 413, 422)
        | {
            403: {"model": Error, "description": "LINUXOPS_ORACLE does not allow this seed."},
            404: {"model": Error, "description": "The task has no oracle."},
        },
        openapi_extra=described(OracleRequest, required=False),
    )
    async def oracle(request: Request) -> JsonReply:
        """Have the task's own solution play a fresh episode, and give all of its steps.

        By default only for training seeds. `GET /oracle` says which.
        """
        if not settings.oracle:
            raise Withheld("this server does not show its oracle (LINUXOPS_ORACLE)")
        asked = validated(OracleRequest, await read_object(request, settings.max_request_bytes))
        if seeds_below is not None and asked.seed >= seeds_below:
            raise Withheld(
                f"seed {asked.seed} is kept for testing, and the oracle is shown only for seeds "
                f"below {seeds_below:,}; a server started with LINUXOPS_ORACLE=on shows it for all"
            )
        try:
            task = catalog.get(asked.task_id)
        except UnknownTaskError as error:
            raise Invalid(str(error)) from None
        usable = [each for each in task.info.backends if each in settings.backends]
        if not usable:
            raise Invalid(f"this server offers no back end for {asked.task_id} (LINUXOPS_BACKENDS)")
        backend: Backend = "sim" if "sim" in usable else "real"
        async with turns:
            try:
                shown = await asyncio.to_thread(demonstrate, task, asked.seed, asked.view, backend)
            except ValueError as error:
                raise Invalid(str(error)) from None
        return JsonReply(shown)

    return router
