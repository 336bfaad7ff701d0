"""The application: the routes, put together."""

from typing import Final

from fastapi import FastAPI, Request
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.types import Receive, Scope, Send

from linuxops_env.models import EpisodeError
from linuxops_env.server.clients import Clients
from linuxops_env.server.connections import close_idle_connections
from linuxops_env.server.console import console_routes
from linuxops_env.server.discovery import DESCRIPTION, discovery_routes
from linuxops_env.server.episodes import Episodes
from linuxops_env.server.gate import Gate
from linuxops_env.server.logs import hide_queries
from linuxops_env.server.mcp import Mcp
from linuxops_env.server.mcp_http import MCP_HEADER, mcp_routes
from linuxops_env.server.naming import HEADER
from linuxops_env.server.openapi import DescribedApp
from linuxops_env.server.oracle import oracle_routes
from linuxops_env.server.refusals import Invalid, Refusal, refusal_for
from linuxops_env.server.rest import rest_routes
from linuxops_env.server.settings import Settings, load_settings
from linuxops_env.server.sockets import Sockets, socket_routes
from linuxops_env.server.splits import split_routes
from linuxops_env.server.wire import JsonReply, refused
from linuxops_env.tasks.catalog import Catalog, load_catalog
from linuxops_env.tasks.suites import SUITE_NAMES, load_suite

# OpenEnv reads the OpenAPI version as that of its protocol. Ours is in /metadata.
OPENENV_PROTOCOL: Final = "1.0.0"
GUIDE: Final = f"""{DESCRIPTION}

1. `POST /reset` starts an episode and gives a `session_id`. `GET /tasks` lists the tasks.
2. `POST /step` acts. Name the session in the `X-Session-Id` header; here a cookie does it.
3. `GET /grader` explains the score.

OpenEnv clients use the WebSocket at `/ws`, where one socket is one session. It takes
`{{"type": "reset" | "step" | "state" | "mcp" | "close", "data": ...}}`. `/mcp` is a WebSocket too.
"""


class _App(DescribedApp):
    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # Middleware would be too late: FastAPI gives it a `receive` of its own.
        if scope["type"] == "lifespan":
            close_idle_connections(receive)
        await super().__call__(scope, receive, send)


async def _refuse(_request: Request, error: Exception) -> JsonReply:
    return refused(refusal_for(error))


async def _wrong_method(request: Request, error: HTTPException) -> JsonReply:
    """Starlette's own answer lists only the methods of the first route on that path."""
    path = getattr(request.scope.get("route"), "path", None)
    described = request.app.openapi()["paths"].get(path)
    allowed = ", ".join(described).upper() if described else (error.headers or {})["Allow"]
    body = {"detail": f"this route takes {allowed}", "code": Invalid.code}
    return JsonReply(body, error.status_code, {"Allow": allowed})


def create_app(settings: Settings | None = None, catalog: Catalog | None = None) -> FastAPI:
    """By default the settings come from LINUXOPS_* variables, and the catalog from them."""
    settings = settings or load_settings()
    catalog = catalog or load_catalog(settings.task_dirs)
    episodes = Episodes(settings, catalog)
    mcp, clients = Mcp(episodes), Clients(settings)
    hide_queries()
    app = _App(
        title="linuxops-env",
        version=OPENENV_PROTOCOL,
        description=GUIDE,
        redoc_url=None,
        lifespan=lambda _app: episodes.running(),
        exception_handlers=dict.fromkeys((Refusal, EpisodeError, Exception), _refuse),
        generate_unique_id_function=lambda route: route.name,
    )
    app.exception_handler(405)(_wrong_method)
    app.state.sockets = sockets = Sockets(clients)
    app.add_middleware(Gate, settings=settings, clients=clients)
    if settings.allowed_origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=settings.allowed_origins,
            allow_methods=["*"],
            allow_headers=["*"],
            expose_headers=[HEADER, MCP_HEADER, "Retry-After"],
        )
    app.include_router(rest_routes(episodes))
    app.include_router(discovery_routes(episodes))
    app.include_router(oracle_routes(settings, catalog))
    app.include_router(console_routes())
    app.include_router(mcp_routes(episodes, mcp))
    app.include_router(socket_routes(episodes, mcp, sockets))
    app.include_router(
        split_routes({name: load_suite(name) for name in SUITE_NAMES}, settings.max_request_bytes)
    )
    return app
