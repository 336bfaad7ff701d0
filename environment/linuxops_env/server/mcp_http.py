"""MCP over HTTP: which headers a message needs, and which status an error gets.

OpenEnv's clients and its validator want errors with status 200, and the MCP specification often
wants 400. A standard client is known by its headers.
"""

import base64
from contextlib import suppress
from typing import Final

from fastapi import APIRouter, Request, Response
from starlette.datastructures import Headers

from linuxops_env.server.callers import Caller
from linuxops_env.server.episodes import Episodes
from linuxops_env.server.gate import client_of
from linuxops_env.server.mcp import (
    CURRENT_VERSION,
    HANDSHAKE_VERSIONS,
    Mcp,
    RpcRequest,
    rpc_error,
    rpc_request,
    unsupported_version,
)
from linuxops_env.server.naming import named_session
from linuxops_env.server.openapi import described, errors
from linuxops_env.server.refusals import (
    Invalid,
    Mismatch,
    NoMemory,
    NotRpc,
    Refusal,
    TooSlow,
    UnknownSession,
    UnknownType,
    Unnamed,
    UnsupportedVersion,
    refusal_for,
)
from linuxops_env.server.wire import Json, JsonReply, decode, read_body, refused

MCP_HEADER: Final = "Mcp-Session-Id"
VERSION_HEADER: Final = "MCP-Protocol-Version"
_EXAMPLES: Final[dict[str, Json]] = {
    "list": {"jsonrpc": "2.0", "id": 1, "method": "tools/list"},
    "call": {
        "jsonrpc": "2.0",
        "id": 2,
        "method": "tools/call",
        "params": {"name": "stat", "arguments": {"path": "/etc/shadow"}},
    },
}
_STATUSES: Final = {
    202: "A notification was accepted.",
    400: "The message, its headers or its protocol version cannot be accepted.",
    404: f"The session is gone, so initialize again; or {CURRENT_VERSION} has no such method.",
    413: "The message is past a size limit.",
    503: "There is no room, or the store is away. `Retry-After` says when to try again.",
}


def _is_standard(headers: Headers) -> bool:
    streams = "text/event-stream" in headers.get("accept", "")
    return streams or VERSION_HEADER in headers or MCP_HEADER in headers


def _check_version(headers: Headers, *, named: bool) -> None:
    for version in headers.getlist(VERSION_HEADER):
        if version not in (CURRENT_VERSION, *HANDSHAKE_VERSIONS):
            raise unsupported_version(version, named=named)


def _unwrapped(value: str) -> str:
    if value.startswith("=?base64?") and value.endswith("?="):
        with suppress(ValueError):
            return base64.b64decode(value[9:-2], validate=True).decode()
    return value


def _check_mirrors(headers: Headers, request: RpcRequest) -> None:
    """From 2026-07-28 on, headers repeat parts of the body for the sake of proxies."""
    mirrors = {VERSION_HEADER: request.version, "Mcp-Method": request.method}
    if request.method == "tools/call":
        mirrors["Mcp-Name"] = (request.params or {}).get("name")
    for name, expected in mirrors.items():
        given = headers.getlist(name)
        if ([*map(_unwrapped, given)] if name == "Mcp-Name" else given) != [expected]:
            raise Mismatch(f"the {name} header is missing, or differs from the body")


def _check(headers: Headers, request: RpcRequest, *, named: bool) -> None:
    if request.id is None and _is_standard(headers) and not request.is_notification:
        raise NotRpc("a request needs an id, which is a string or an integer")
    is_current = headers.get(VERSION_HEADER) == CURRENT_VERSION
    if request.version is not None and not request.is_notification:
        _check_mirrors(headers, request)
        request.check_meta()
    elif is_current and not request.is_notification and request.method != "initialize":
        request.check_meta()
    _check_version(headers, named=named)


def _is_never_answered(message: object) -> bool:
    """A notification or a response. Only a status can tell its sender that it was refused."""
    if not isinstance(message, dict):
        return False
    return "id" not in message if "method" in message else bool({"result", "error"} & {*message})


def _status_of_failed_call(refusal: Refusal, request: RpcRequest) -> int:
    if isinstance(refusal, UnknownType):
        return 404 if request.version == CURRENT_VERSION else 200
    is_for_http = isinstance(refusal, Unnamed | UnknownSession | UnsupportedVersion)
    return refusal.status if is_for_http or refusal.retry_seconds else 200


def _failed(refusal: Refusal, request: RpcRequest | None, status: int) -> JsonReply:
    reply = refused(refusal, rpc_error(refusal, request.id if request else None))
    reply.status_code = status
    return reply


def mcp_routes(episodes: Episodes, mcp: Mcp) -> APIRouter:
    router = APIRouter(tags=["MCP"])
    limit = episodes.settings.max_request_bytes

    @router.post(
        "/mcp",
        response_model=Json,
        responses={status: {"description": text} for status, text in _STATUSES.items()},
        openapi_extra=described(RpcRequest, examples=_EXAMPLES, session=True),
    )
    async def call_mcp(http: Request) -> Response:
        """One JSON-RPC message. Errors come as JSON-RPC errors.

        Methods: `initialize`, `ping`, `server/discover`, `tools/list`, `tools/call`,
        `openenv/session/create` and `openenv/session/close`. A tool call is a step; its result has
        no reward. A client that sends none of MCP's headers gets most errors with status 200.
        """
        is_standard, message, request = _is_standard(http.headers), None, None
        async with Caller(episodes, client_of(http), owns=False) as caller:
            try:
                message = decode(await read_body(http, limit), limit)
                request = rpc_request(message)
                named = named_session(http, http.headers.get(MCP_HEADER))
                _check(http.headers, request, named=named is not None)
                await caller.join(named)
            except Refusal as error:
                refusal = refusal_for(error)
                is_told = is_standard or isinstance(refusal, TooSlow | Mismatch)
                status = 400 if refusal.status == Invalid.status else refusal.status
                status = status if is_told or _is_never_answered(message) else 200
                return _failed(refusal, request, status)
            if request.is_notification:
                return Response(status_code=202)
            try:
                answer = await mcp.perform(request, caller, http.query_params)
            except Exception as error:
                refusal = refusal_for(error)
                is_told = is_standard or isinstance(refusal, NoMemory)
                status = _status_of_failed_call(refusal, request) if is_told else 200
                return _failed(refusal, request, status)
            # A standard client deletes the session that it is given, so not one that it joined.
            opened = caller.session if named is None else None
        return JsonReply(answer, headers={MCP_HEADER: opened.id} if opened else None)

    @router.delete("/mcp", status_code=204, responses=errors(400, 404, 503))
    async def close_mcp_session(request: Request) -> None:
        """Free the session in the `Mcp-Session-Id` header, as standard clients do on leaving."""
        _check_version(request.headers, named=True)
        if MCP_HEADER not in request.headers:
            raise Unnamed(f"no session is named: send the {MCP_HEADER} header")
        await episodes.close(await episodes.find(request.headers[MCP_HEADER]))

    return router
