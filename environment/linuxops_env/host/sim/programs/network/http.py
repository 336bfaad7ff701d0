"""HTTP between the host's own programs. A request is a call on the listening daemon's behaviour."""

import base64
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Final, NamedTuple

from linuxops_env.host.sim.kernel.budget import Budget
from linuxops_env.host.sim.kernel.files import decode, encode
from linuxops_env.host.sim.kernel.network import Connection
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.records import Behaviour, ProcessRecord
from linuxops_env.host.sim.programs.network.tls import Certificate

Headers = tuple[tuple[str, str], ...]
EXCHANGE_WORK: Final = 150


def header(headers: Headers, name: str) -> str | None:
    name = name.lower()
    return next((value for key, value in headers if key.lower() == name), None)


def without(headers: Headers, *names: str) -> Headers:
    """`names` are in lower case."""
    return tuple(pair for pair in headers if pair[0].lower() not in names)


def http_date(seconds: float) -> str:
    return f"{datetime.fromtimestamp(int(seconds), UTC):%a, %d %b %Y %H:%M:%S} GMT"


def _head(first_line: str, headers: Headers) -> bytes:
    return encode("\r\n".join([first_line, *(f"{k}: {v}" for k, v in headers), "", ""]))


class Request(NamedTuple):
    """`hops` counts the proxies that it has passed, so that a loop of them ends."""

    method: str
    target: str
    headers: Headers
    body: bytes = b""
    version: str = "HTTP/1.1"
    secure: bool = False
    hops: int = 0

    @property
    def line(self) -> str:
        return f"{self.method} {self.target} {self.version}"

    @property
    def head(self) -> bytes:
        return _head(self.line, self.headers)

    @property
    def login(self) -> tuple[str, str]:
        """The name and password in a Basic authorisation."""
        scheme, _, token = (header(self.headers, "Authorization") or "").partition(" ")
        try:
            name, _, password = decode(base64.b64decode(token)).partition(":")
        except ValueError:
            return "", ""
        return (name, password) if scheme == "Basic" else ("", "")


class Response(NamedTuple):
    status: int
    reason: str
    headers: Headers
    body: bytes = b""
    version: str = "HTTP/1.1"

    @property
    def head(self) -> bytes:
        return _head(f"{self.version} {self.status} {self.reason}", self.headers)


class TlsOffer(NamedTuple):
    """A server's side of the handshake. `versions` holds 3 for TLS 1.3, and so on."""

    chain: tuple[Certificate, ...]
    versions: frozenset[int]
    http2: bool


@dataclass(frozen=True)
class Server(Behaviour):
    """A daemon that takes connections. `client` is there to charge, and to be told of limits."""

    def handshake(self, budget: Budget, connection: Connection, name: str) -> TlsOffer | None:
        """What a client that asks for this name is offered. None if the port has no TLS."""
        return None

    def respond(
        self, client: Process, record: ProcessRecord, connection: Connection, request: Request
    ) -> Response | bytes:
        """A response, or whatever else the daemon sends before it hangs up."""
        return b""


def server_of(client: Process, connection: Connection) -> tuple[Server, ProcessRecord]:
    """The process that accepts a connection: the oldest worker, if there are workers."""
    listener = connection.listener
    holders = map(client.machine.processes.get, listener.heirs or listener.holders)
    record = next((holder for holder in holders if holder and not holder.stopped), None)
    if record is None or not isinstance(record.behaviour, Server):
        client.unsupported(f"talking to the program on port {listener.port}")
    return record.behaviour, record


def exchange(client: Process, connection: Connection, request: Request) -> Response | bytes:
    """Bytes come back only if they are not HTTP."""
    client.machine.budget.spend(EXCHANGE_WORK + (len(request.head) >> 1) + (len(request.body) >> 8))
    server, record = server_of(client, connection)
    reply = server.respond(client, record, connection, request)
    if isinstance(reply, bytes):
        reply = _parse_response(client, reply)
    if isinstance(reply, Response) and request.method == "HEAD":
        return reply._replace(body=b"")
    return reply


def _parse_response(client: Process, raw: bytes) -> Response | bytes:
    ends = [(at, len(gap)) for gap in (b"\r\n\r\n", b"\n\n") if (at := raw.find(gap)) >= 0]
    end, gap = min(ends, default=(len(raw), 0))
    client.machine.budget.spend(raw.count(b"\n", 0, end))
    first, *lines = decode(raw[:end]).replace("\r", "").split("\n")
    version, status, reason, *_ = [*first.split(" ", 2), "", ""]
    if version not in ("HTTP/1.0", "HTTP/1.1") or not (
        len(status) == 3 and status.isascii() and status.isdigit()
    ):
        return raw
    fields = (line.partition(":") for line in lines if ":" in line)
    headers, body = tuple((name, value.strip()) for name, _, value in fields), raw[end + gap :]
    if header(headers, "Transfer-Encoding"):
        client.unsupported("a chunked reply from a script")
    length = header(headers, "Content-Length") or ""
    if length.isascii() and length.isdigit() and len(length) < 12:
        body = body[: int(length)]
    return Response(int(status), reason, headers, body, version)
