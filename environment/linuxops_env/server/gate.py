"""What every request and socket passes first: its rate, its origin and its token."""

import base64
import hmac
import logging
import time
from contextlib import ExitStack
from typing import Final

from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from linuxops_env.server import metrics
from linuxops_env.server.clients import Clients
from linuxops_env.server.origins import Pages, is_visit
from linuxops_env.server.refusals import Refusal, Unauthorized, refusal_for
from linuxops_env.server.settings import Settings
from linuxops_env.server.wire import refused

logger = logging.getLogger(__name__)
# A load balancer's probe has no token, and must not be told to slow down.
OPEN_PATHS: Final = frozenset({"/", "/health"})
_CLIENT: Final = "linuxops.client"


def client_of(connection: HTTPConnection) -> str | None:
    client: str | None = connection.scope[_CLIENT]
    return client


def _presented_token(connection: HTTPConnection) -> bytes:
    """Basic is for clients that can be given only a URL, and for browsers."""
    scheme, _, value = connection.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "basic":
        try:
            return base64.b64decode(value).partition(b":")[2]
        except ValueError:
            return b""
    return value.strip().encode("latin-1") if scheme.lower() == "bearer" else b""


class Gate:
    def __init__(self, app: ASGIApp, settings: Settings, clients: Clients) -> None:
        self._app, self._clients, self._pages = app, clients, Pages(settings, clients)
        self._token = settings.token and settings.token.get_secret_value().encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await (self._app if scope["type"] == "lifespan" else self._pass)(scope, receive, send)
            return
        started, status = time.perf_counter(), 500

        async def watch(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._pass(scope, receive, watch)
        finally:
            seconds = time.perf_counter() - started
            # The route's pattern, since the URL may hold a session id.
            route = getattr(scope.get("route"), "path", "other")
            metrics.REQUESTS.labels(route, status).inc()
            metrics.REQUEST_SECONDS.labels(route).observe(seconds)
            facts = {"method": scope["method"], "route": route, "status": status}
            facts |= {"ms": round(seconds * 1000, 2), "client": scope.get(_CLIENT) or "loopback"}
            logger.info("request", extra=facts)

    async def _pass(self, scope: Scope, receive: Receive, send: Send) -> None:
        connection = HTTPConnection(scope)
        scope[_CLIENT] = client = self._clients.identify(connection)
        with ExitStack() as stack:
            try:
                if scope["path"].removeprefix(scope.get("root_path", "")) not in OPEN_PATHS:
                    await self._clients.admit(client)
                    self._check(connection)
                if scope["type"] == "websocket":
                    stack.enter_context(self._clients.socket_of(client))
            except Refusal as refusal:
                await refused(refusal_for(refusal))(scope, receive, send)
            else:
                await self._app(scope, receive, send)

    def _check(self, connection: HTTPConnection) -> None:
        self._pages.check(connection)
        # The console's files are the same for everyone, and it asks for the token itself.
        path = connection.scope["path"].removeprefix(connection.scope.get("root_path", ""))
        if is_visit(connection) and f"{path}/".startswith("/web/"):
            return
        if self._token and not hmac.compare_digest(_presented_token(connection), self._token):
            raise Unauthorized(
                "this server needs its token: send `Authorization: Bearer TOKEN`, or give it as "
                "the password in the URL"
            )
