"""The two WebSockets: OpenEnv's protocol on /ws, and bare JSON-RPC on /mcp.

Each request gets one reply, and nothing is sent unasked.
"""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Final, NamedTuple

from fastapi import APIRouter, WebSocket, WebSocketDisconnect

from linuxops_env.models import Action, ResetOptions
from linuxops_env.server.callers import Caller
from linuxops_env.server.clients import Clients
from linuxops_env.server.episodes import Episodes
from linuxops_env.server.gate import client_of
from linuxops_env.server.mcp import Mcp, rpc_error, tool_result
from linuxops_env.server.naming import Retriable, named_session
from linuxops_env.server.refusals import (
    Invalid,
    NoRoom,
    Refusal,
    UnknownSession,
    UnknownType,
    refusal_for,
)
from linuxops_env.server.wire import Json, decode, encode, validated

RESTARTING: Final = 1012


class _Answer(NamedTuple):
    reply: Json | None
    is_last: bool = False


class Sockets:
    """The loop that both protocols run, and a way to end it between two frames."""

    def __init__(self, clients: Clients) -> None:
        self.clients = clients
        self._answering, self._draining = 0, False

    async def converse(
        self, socket: WebSocket, answer: Callable[[bytes], Awaitable[_Answer]]
    ) -> None:
        with suppress(WebSocketDisconnect):
            while (event := await socket.receive())["type"] == "websocket.receive":
                if self._draining:
                    await _close(socket, RESTARTING)
                    return
                text = event.get("text")
                frame = event["bytes"] if text is None else text.encode(errors="surrogatepass")
                self._answering += 1
                try:
                    reply, is_last = await answer(frame)
                    if reply is not None:
                        await _send(socket, encode(reply).decode())
                finally:
                    self._answering -= 1
                if is_last:
                    await _close(socket, 1000)
                    return
                # An idle socket must not keep its last frame, which may be megabytes.
                del event, text, frame, reply
                # Nothing else need suspend, and a client that sends ahead would hog the loop.
                await asyncio.sleep(0)

    async def drain(self) -> None:
        """Take no more frames, and wait until those already taken have their replies."""
        self._draining = True
        while self._answering:
            await asyncio.sleep(0.02)


async def _send(socket: WebSocket, text: str) -> None:
    try:
        await socket.send_text(text)
    except RuntimeError:
        # uvicorn's word for a socket that it closed itself while the reply was being made.
        raise WebSocketDisconnect from None


async def _close(socket: WebSocket, code: int) -> None:
    with suppress(RuntimeError):
        await socket.close(code)


def _error_frame(refusal: Refusal) -> Json:
    data = {"message": str(refusal), "code": refusal.code, **refusal.details}
    return {"type": "error", "data": data}


class _Conversation:
    def __init__(
        self, episodes: Episodes, mcp: Mcp, clients: Clients, socket: WebSocket, caller: Caller
    ) -> None:
        self._episodes, self._mcp, self._clients = episodes, mcp, clients
        self._socket, self._caller = socket, caller

    async def answer_rpc(self, frame: bytes) -> _Answer:
        message = None
        try:
            message = decode(frame, self._episodes.settings.max_request_bytes)
            await self._clients.admit(self._caller.client)
            await self._caller.join(named_session(self._socket))
        except Refusal as refusal:
            asked = message.get("id") if isinstance(message, dict) else None
            request_id = asked if isinstance(asked, str | int) else None
            return _Answer(rpc_error(refusal_for(refusal), request_id))
        return _Answer(await self._mcp.answer(message, self._caller, self._socket.query_params))

    async def answer_openenv(self, frame: bytes) -> _Answer:
        """The last answer is to close, or says that there is no session to be had."""
        try:
            await self._clients.admit(self._caller.client)
            reply = await self._answer(decode(frame, self._episodes.settings.max_request_bytes))
        except Exception as error:
            homeless = isinstance(error, NoRoom) and self._caller.session is None
            is_last = homeless or isinstance(error, UnknownSession)
            return _Answer(_error_frame(refusal_for(error)), is_last)
        return _Answer(reply, reply is None)

    async def _answer(self, message: object) -> Json | None:
        if not isinstance(message, dict):
            raise Invalid('a frame must be a JSON object, such as {"type": "reset"}')
        caller, data = self._caller, message.get("data")
        request_id = None
        if "request_id" in message and message.get("type") == "step":
            request_id = validated(Retriable, {"request_id": message.pop("request_id")}).request_id
        if message.keys() - {"type", "data"}:
            raise Invalid("a frame has only type and data; put options and actions inside data")
        if caller.session is None:
            await caller.join(named_session(self._socket))
        match message.get("type"):
            case "reset":
                options = validated(ResetOptions, {} if data is None else data)
                return {"type": "observation", "data": await caller.reset(options)}
            case "step":
                return {"type": "observation", "data": await self._step(data, request_id)}
            case "state":
                state = await self._episodes.state(caller.current())
                return {"type": "state", "data": state}
            case "mcp":
                answer = await self._mcp.answer(data, caller, self._socket.query_params)
                return {"type": "mcp", "data": answer or {}}
            case "close":
                return None
        raise UnknownType("type must be reset, step, state, mcp or close")

    async def _step(self, data: object, request_id: str | None) -> object:
        """OpenEnv's MCP clients send tool requests as steps, and read the reward beside them."""
        match data:
            case {"type": "list_tools"}:
                tools = await self._mcp.tools(self._caller.session)
                return {"observation": {"tools": tools}, "reward": None, "done": False}
            case {"type": "call_tool", "tool_name": name, **rest}:
                session, arguments = self._caller.current(), rest.get("arguments")
                result = await self._mcp.call(session, name, arguments, request_id)
                seen = {"tool_name": name, "result": tool_result(result.observation), "error": None}
                return {"observation": seen, "reward": result.reward, "done": result.done}
        action = validated(Action, data)
        return await self._episodes.step(self._caller.current(), action, request_id)


def socket_routes(episodes: Episodes, mcp: Mcp, sockets: Sockets) -> APIRouter:
    router = APIRouter()

    @router.websocket("/ws")
    async def openenv_socket(socket: WebSocket) -> None:
        await socket.accept()
        async with Caller(episodes, client_of(socket), owns=True) as caller:
            conversation = _Conversation(episodes, mcp, sockets.clients, socket, caller)
            await sockets.converse(socket, conversation.answer_openenv)

    @router.websocket("/mcp")
    async def mcp_socket(socket: WebSocket) -> None:
        await socket.accept("mcp" if "mcp" in socket.scope.get("subprotocols", ()) else None)
        async with Caller(episodes, client_of(socket), owns=True) as caller:
            conversation = _Conversation(episodes, mcp, sockets.clients, socket, caller)
            await sockets.converse(socket, conversation.answer_rpc)

    return router
