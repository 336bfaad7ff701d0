"""Closing connections on which no request arrives. uvicorn would wait for ever."""

import asyncio
from typing import Any, Final

import uvicorn
from starlette.types import Receive

HEAD_SECONDS: Final = 15.0


class _Impatient(asyncio.Protocol):
    """Goes in front of one of uvicorn's HTTP/1 protocols.

    The clock starts with the connection, or with the first byte after a reply, and only a whole
    head stops it. `read_body` times the body, and uvicorn the silence after a reply.
    """

    transport: asyncio.Transport
    cycle: Any
    _clock: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self._time(True)

    def data_received(self, data: bytes) -> None:
        before = self.cycle
        super().data_received(data)
        is_socket = self.transport.get_protocol() is not self
        is_between = before is None or before.response_complete
        self._time(is_between and self.cycle is before and not is_socket)

    def connection_lost(self, exc: Exception | None) -> None:
        self._time(False)
        super().connection_lost(exc)

    def _time(self, waiting: bool) -> None:
        if waiting and self._clock is None:
            self._clock = asyncio.get_running_loop().call_later(HEAD_SECONDS, self.transport.close)
        elif not waiting and self._clock is not None:
            self._clock.cancel()
            self._clock = None


def close_idle_connections(lifespan: Receive) -> None:
    """ASGI hides a connection until its first request, so this changes the protocol of the uvicorn
    that starts the app, and of no other. That happens before it accepts a connection.
    """
    config = getattr(getattr(lifespan, "__self__", None), "config", None)
    if isinstance(config, uvicorn.Config):
        theirs = config.http_protocol_class
        # With HTTP/2 it only chooses another protocol, and serves no request itself.
        if hasattr(theirs, "on_response_complete"):
            config.http_protocol_class = type(theirs.__name__, (_Impatient, theirs), {})
