"""The routes that say what this server is and what it offers."""

from typing import Final, Literal

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse, RedirectResponse

from linuxops_env._version import __version__
from linuxops_env.models import Record, TaskInfo
from linuxops_env.server import metrics
from linuxops_env.server.episodes import Episodes
from linuxops_env.server.refusals import Busy
from linuxops_env.server.schemas import protocol_schemas
from linuxops_env.server.wire import Json, JsonReply

ENV_NAME: Final = "linuxops_env"
DESCRIPTION: Final = (
    "A simulated Debian host in which AI agents learn, and are tested on, operating Linux."
)


class Health(Record):
    status: Literal["healthy"] = "healthy"


class Unhealthy(Record):
    status: Literal["unhealthy"] = "unhealthy"
    detail: str = "the store is away, or is read-only"
    code: str = Busy.code


class Metadata(Record):
    name: str = ENV_NAME
    description: str = DESCRIPTION
    version: str = __version__
    readme_content: str | None = None
    author: str | None = None
    documentation_url: str | None = None


class TaskList(Record):
    tasks: list[TaskInfo]


def discovery_routes(episodes: Episodes) -> APIRouter:
    router, catalog = APIRouter(tags=["Discovery"]), episodes.catalog
    schemas = protocol_schemas(catalog)

    @router.get("/", response_model=Health, responses={307: {"description": "For a browser."}})
    async def root(request: Request) -> Response:
        """Says that the process is up, whatever its store does. A browser is sent to /web."""
        vary = {"Vary": "Accept"}
        if "text/html" in request.headers.get("accept", ""):
            # Relative, so that it holds behind a proxy that ends TLS or adds a prefix.
            return RedirectResponse("web", headers=vary)
        return JsonReply(Health(), headers=vary)

    @router.get("/health", response_model=Health, responses={503: {"model": Unhealthy}})
    async def health() -> JsonReply:
        """Healthy, full or not, unless the store cannot be written."""
        if await episodes.is_healthy():
            return JsonReply(Health())
        return JsonReply(Unhealthy(), Busy.status, {"Retry-After": str(Busy.retry_seconds)})

    @router.get("/metrics", response_class=PlainTextResponse)
    async def prometheus() -> Response:
        """Counts and timings, in Prometheus's text format."""
        return Response(metrics.exposition(), media_type=metrics.CONTENT_TYPE)

    @router.get("/metadata")
    async def metadata() -> Metadata:
        """The environment's name and version."""
        return Metadata()

    @router.get("/schema", response_model=Json)
    async def schema() -> JsonReply:
        """JSON Schemas: `action`, `observation`, `reset_observation`, `state` and `reset`."""
        return JsonReply(schemas)

    @router.get("/tasks")
    async def tasks() -> TaskList:
        """Every task that /reset takes."""
        return TaskList(tasks=[task.info for task in catalog])

    return router
