"""The commands as MCP tools, for standard clients and for OpenEnv's dialect."""

import inspect
from collections.abc import Mapping
from functools import cache
from typing import Annotated, Any, Final, Literal

from pydantic import BaseModel, Field, StrictInt, StrictStr

from linuxops_env._version import __version__
from linuxops_env.actions import Command
from linuxops_env.models import Action, Observation, ResetOptions, StepResult
from linuxops_env.server.callers import Caller
from linuxops_env.server.discovery import ENV_NAME
from linuxops_env.server.episodes import Episodes
from linuxops_env.server.naming import HEADER
from linuxops_env.server.refusals import (
    Invalid,
    NotRpc,
    Refusal,
    UnknownType,
    Unnamed,
    UnsupportedVersion,
    refusal_for,
)
from linuxops_env.server.schemas import all_commands
from linuxops_env.server.sessions import Session
from linuxops_env.server.wire import Json, encode, validated

# It has no sessions of its own, so it is offered only where the request names one of ours.
CURRENT_VERSION: Final = "2026-07-28"
# Newest first. The version before these requires batches, which are not offered.
HANDSHAKE_VERSIONS: Final = ("2025-11-25", "2025-06-18")
_META: Final = "io.modelcontextprotocol/"
_SERVER: Final = {"name": ENV_NAME, "version": __version__}
_CAPABILITIES: Final[Json] = {"tools": {}}
_NOT_TO_BE_CACHED: Final = {"ttlMs": 0, "cacheScope": "private"}


class RpcRequest(BaseModel):
    """A JSON-RPC 2.0 request or notification."""

    jsonrpc: Literal["2.0"]
    method: str = Field(max_length=200)
    params: dict[str, Any] | None = None
    id: Annotated[StrictStr, Field(max_length=1024)] | StrictInt | None = None

    @property
    def is_notification(self) -> bool:
        return self.id is None and self.method.startswith("notifications/")

    @property
    def version(self) -> object:
        """None before 2026-07-28, when `initialize` settled it for the whole session."""
        return self._meta("protocolVersion")

    def check_meta(self) -> None:
        if not (
            isinstance(self.version, str) and isinstance(self._meta("clientCapabilities"), dict)
        ):
            raise Invalid(
                f"params._meta needs {_META}protocolVersion and {_META}clientCapabilities"
            )

    def _meta(self, name: str) -> object:
        meta = (self.params or {}).get("_meta")
        return meta.get(_META + name) if isinstance(meta, dict) else None


class ToolCall(BaseModel):
    name: str
    arguments: dict[str, Any] | None = None


@cache
def _tool(command: type[Command]) -> Json:
    schema = command.model_json_schema()
    schema.pop("description", None)
    return {"name": command.command, "description": inspect.getdoc(command), "inputSchema": schema}


def tool_result(observation: Observation) -> Json:
    """What a model sees, and so without the reward. OpenEnv's clients read `data`."""
    return {
        "content": [{"type": "text", "text": encode(observation).decode()}],
        "structuredContent": observation,
        "data": observation,
        "isError": observation.error is not None,
    }


def rpc_error(refusal: Refusal, request_id: str | int | None = None) -> Json:
    data = {"code": refusal.code, **refusal.details}
    error = {"code": refusal.rpc_code, "message": str(refusal), "data": data}
    return {"jsonrpc": "2.0", "id": request_id, "error": error}


def rpc_request(message: object) -> RpcRequest:
    try:
        return validated(RpcRequest, message)
    except Invalid as invalid:
        raise NotRpc(f"not a JSON-RPC 2.0 request: {invalid}") from None


def unsupported_version(requested: str, *, named: bool) -> UnsupportedVersion:
    supported = [CURRENT_VERSION] * named + [*HANDSHAKE_VERSIONS]
    return UnsupportedVersion(
        f"this server offers MCP {' and '.join(HANDSHAKE_VERSIONS)} through initialize, and "
        f"{CURRENT_VERSION} at /mcp?session_id=ID, with an id from POST /reset",
        {"supported": supported, "requested": requested[:200]},
    )


def _options_in(query: Mapping[str, str]) -> ResetOptions:
    given: Json = {name: query[name] for name in ResetOptions.model_fields if name in query}
    for name in given.keys() & {"seed", "max_steps"}:
        if given[name].isdecimal() and len(given[name]) < 20:
            given[name] = int(given[name])
    return validated(ResetOptions, given)


class Mcp:
    def __init__(self, episodes: Episodes) -> None:
        self._episodes = episodes
        first_of_name = {c.command: c for c in reversed(all_commands(episodes.catalog))}
        self._every_command = dict(reversed(first_of_name.items()))

    async def tools(self, session: Session | None) -> list[Json]:
        """The commands of the session's task; without an episode, those of every task."""
        commands = (session and await self._episodes.commands(session)) or self._every_command
        return [_tool(command) for command in commands.values()]

    async def call(
        self, session: Session, name: object, arguments: object, request_id: str | None = None
    ) -> StepResult:
        args = {} if arguments is None else arguments
        action = validated(Action, {"command": name, "args": args})
        return await self._episodes.step(session, action, request_id)

    async def answer(
        self, message: object, caller: Caller, query: Mapping[str, str]
    ) -> Json | None:
        """The response to one message, or None for a notification."""
        request = None
        try:
            request = rpc_request(message)
            return None if request.is_notification else await self.perform(request, caller, query)
        except Exception as error:
            return rpc_error(refusal_for(error), request.id if request else None)

    async def perform(self, request: RpcRequest, caller: Caller, query: Mapping[str, str]) -> Json:
        params = dict(request.params or {})
        session_id = params.pop("session_id", None)
        if not isinstance(session_id, str | None):
            raise Invalid("session_id must be a string")
        await caller.join(session_id)
        if caller.session and session_id not in (None, caller.session.id):
            raise Unnamed("the request names more than one session")
        if request.version is None or request.version in HANDSHAKE_VERSIONS:
            result = await self._result(request.method, params, caller, query)
        else:
            result = await self._current_result(request, params, caller)
        return {"jsonrpc": "2.0", "id": request.id, "result": result}

    async def _current_result(self, request: RpcRequest, params: Json, caller: Caller) -> Json:
        """A client that is told the versions on offer goes back to `initialize` by itself."""
        request.check_meta()
        if request.version != CURRENT_VERSION or caller.session is None:
            raise unsupported_version(str(request.version), named=caller.session is not None)
        match request.method:
            case "server/discover":
                result = _NOT_TO_BE_CACHED | {
                    "supportedVersions": [CURRENT_VERSION, *HANDSHAKE_VERSIONS],
                    "capabilities": _CAPABILITIES,
                    "instructions": await self._instructions(caller.session),
                }
            case "tools/list":
                result = _NOT_TO_BE_CACHED | {"tools": await self.tools(caller.session)}
            case "tools/call":
                result = await self._result(request.method, params, caller, {})
            case method:
                raise _unknown(method)
        return result | {"resultType": "complete", "_meta": {f"{_META}serverInfo": _SERVER}}

    async def _result(
        self, method: str, params: Json, caller: Caller, query: Mapping[str, str]
    ) -> Json:
        match method:
            case "initialize":
                return await self._initialize(params, caller, query)
            case "ping":
                return {}
            case "tools/list":
                return {"tools": await self.tools(caller.session)}
            case "tools/call":
                call = validated(ToolCall, params)
                result = await self.call(_named(caller), call.name, call.arguments)
                return tool_result(result.observation)
            case "openenv/session/create":
                if not params:
                    return {"session_id": (await caller.open()).id}
                result = await caller.reset(validated(ResetOptions, params))
                return {"session_id": caller.current().id, "observation": result.observation}
            case "openenv/session/close":
                await self._episodes.close(_named(caller))
                return {"session_id": caller.current().id, "closed": True}
        raise _unknown(method)

    async def _initialize(self, params: Json, caller: Caller, query: Mapping[str, str]) -> Json:
        """A standard client cannot reset, so its URL chooses the episode or names a session."""
        if caller.session is None:
            await caller.reset(_options_in(query))
        asked = params.get("protocolVersion")
        return {
            "protocolVersion": asked if asked in HANDSHAKE_VERSIONS else HANDSHAKE_VERSIONS[0],
            "capabilities": _CAPABILITIES,
            "serverInfo": _SERVER,
            "instructions": await self._instructions(caller.current()),
        }

    async def _instructions(self, session: Session) -> str:
        seen = (await self._episodes.state(session)).observation
        return f"{seen.message}\n\nEach tool call is one step, and {seen.steps_remaining} are left."


def _unknown(method: str) -> UnknownType:
    return UnknownType(f"unknown method {method!r}; tools/list and tools/call are offered")


def _named(caller: Caller) -> Session:
    if caller.session is None:
        raise Unnamed(
            "no session is named: get one from POST /reset, or from openenv/session/create with a "
            f"task_id, and send it as params.session_id or the {HEADER} header"
        )
    return caller.session
