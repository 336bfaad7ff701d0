"""HTTP between programs.

One of our daemons is simply called with the request. Anything else is spoken to in bytes.
"""

import math
import re
from dataclasses import dataclass
from typing import Final, NamedTuple

from linuxops_env.host.sim.kernel.budget import Budget
from linuxops_env.host.sim.kernel.connecting import acceptor_of, is_readable, open_stream, send
from linuxops_env.host.sim.kernel.files import decode
from linuxops_env.host.sim.kernel.network import Connection
from linuxops_env.host.sim.kernel.pipes import UNBOUNDED
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.records import ProcessRecord
from linuxops_env.host.sim.kernel.routines import Wait
from linuxops_env.host.sim.programs.network.messages import (
    MAX_HEAD_BYTES,
    Head,
    Request,
    Response,
    content_length,
    header,
    parse_body,
    parse_head,
    parse_status,
)
from linuxops_env.host.sim.programs.network.serving import Conversation, Talker
from linuxops_env.host.sim.programs.network.tls import Certificate

EXCHANGE_WORK: Final = 150
_REQUEST_LINE: Final = re.compile(r"([A-Z_-]++) ++(\S++)(?: ++(HTTP/1\.[0-9]))? *+")
_OLDEST: Final = "HTTP/0.9"


class TlsOffer(NamedTuple):
    """A server's side of the handshake. `versions` holds 3 for TLS 1.3, and so on."""

    chain: tuple[Certificate, ...]
    versions: frozenset[int]
    http2: bool


@dataclass(frozen=True)
class Server(Talker):
    """A daemon that speaks HTTP.

    `client` is whose turn it is: it waits, and is told of limits. The daemon's machine is the
    connection's.
    """

    def handshake(self, budget: Budget, connection: Connection, name: str) -> TlsOffer | None:
        """What a client that asks for this name is offered. None if the port has no TLS."""
        return None

    def respond(
        self, client: Process, record: ProcessRecord, connection: Connection, request: Request
    ) -> Response | None:
        """None hangs up. A request line that makes no sense is the `target`, with no `method`."""
        return None

    def patience(self, connection: Connection, has_answered: bool) -> float:
        """How long it waits for a request."""
        return math.inf

    def converse(self, process: Process, connection: Connection, talk: Conversation) -> bool:
        if not talk.turns:
            talk.deadline = process.now + self.patience(connection, False)
        while (request := _take_request(process.machine.budget, talk)) is not None:
            process.machine.budget.spend(EXCHANGE_WORK)
            record = process.record
            daemon = record.behaviour if isinstance(record.behaviour, Server) else self
            response = daemon.respond(process, record, connection, request)
            if response is None:
                return False
            if request.version == _OLDEST:
                talk.say(process, response.body)
            else:
                talk.say(process, response.head if request.method == "HEAD" else response.wire)
            if header(response.headers, "Connection") != "keep-alive" or request.version == _OLDEST:
                return False
            talk.deadline = process.now + self.patience(connection, True)
        return True


def _take_request(budget: Budget, talk: Conversation) -> Request | None:
    heard = talk.heard
    if heard.startswith((b"\r", b"\n")):
        heard[:] = heard.lstrip(b"\r\n")
    end = heard.find(b"\n", 0, MAX_HEAD_BYTES)
    if end < 0 and not (heard and talk.has_ended) and len(heard) < MAX_HEAD_BYTES:
        return None
    text = decode(bytes(heard[: MAX_HEAD_BYTES if end < 0 else end])).removesuffix("\r")
    line = _REQUEST_LINE.fullmatch(text)
    if line is None or not line[3]:
        heard.clear()
        return Request(line[1], line[2], (), version=_OLDEST) if line else Request("", text, ())
    head = parse_head(budget, heard)
    if head is None:
        return None
    body = parse_body(budget, heard, head, content_length(head.headers) or 0)
    if body.end is None:
        return None
    del heard[: body.end]
    return Request(line[1], line[2], head.headers, body.data, line[3])


def tls_offer(connection: Connection, name: str) -> TlsOffer | None:
    record = acceptor_of(connection)
    if record is None or not isinstance(record.behaviour, Server):
        return None
    return record.behaviour.handshake(connection.machine.budget, connection, name)


class Exchange:
    """One request, and what has come of its answer. A routine may keep it between turns.

    `response` has as much of the body as has come, once `advance` or `abandon` has ended it. With
    none, `heard` is what came instead.
    """

    def __init__(self, client: Process, connection: Connection, request: Request) -> None:
        client.machine.budget.spend(
            EXCHANGE_WORK + (len(request.head) >> 1) + (len(request.body) >> 8)
        )
        self.response: Response | None = None
        self.heard, self.is_whole, self.fd = bytearray(), False, -1
        self._head: Head | None = None
        self._wants_body = request.method != "HEAD"
        record = acceptor_of(connection)
        if record is not None and isinstance(record.behaviour, Server) and not record.stopped:
            self.response = record.behaviour.respond(client, record, connection, request)
            self.is_whole = self.response is not None
            if self.response is not None and not self._wants_body:
                self.response = self.response._replace(body=b"")
        else:
            self.fd = client.adopt(open_stream(client, connection))
            send(client, self.fd, request.head + request.body)

    def advance(self, client: Process) -> bool:
        """Take what has come, and say whether that is all. If not, the routine must WAIT."""
        while self.fd >= 0:
            data = client.read_some(self.fd, UNBOUNDED)
            if data is None:
                return False
            client.machine.budget.check_size(len(self.heard) + len(data))
            self.heard += data
            if self._is_enough(client.machine.budget, not data) or not data:
                self.abandon(client)
                self.is_whole |= self.response is not None and self._runs_to_the_end
        return True

    def wait(self, client: Process, deadline: float) -> bool:
        """For a plain function: wait for the end, and say whether it came in time."""
        while not self.advance(client):
            if client.now >= deadline:
                self.abandon(client)
                return False
            client.wait_until(
                lambda: client.now >= deadline or is_readable(client, self.fd),
                Wait(deadline, patient=True),
            )
        return True

    def abandon(self, client: Process) -> None:
        if self.fd >= 0:
            client.close(self.fd)
            self.fd = -1
            self._read_body(client.machine.budget)

    @property
    def _runs_to_the_end(self) -> bool:
        headers = self._head.headers if self._head else ()
        return content_length(headers) is None and not header(headers, "Transfer-Encoding")

    def _is_enough(self, budget: Budget, has_ended: bool) -> bool:
        while self._head is None:
            if not b"HTTP/".startswith(self.heard[:5]):
                return True
            head = parse_head(budget, self.heard, has_ended)
            if head is None:
                return False
            self.response = parse_status(head, self.heard)
            if self.response is None:
                return True
            if self.response.status == 100:
                self.response = None
                del self.heard[: head.size]
            else:
                self._head = head
        if not self._wants_body or (self.response and self.response.status in (204, 304)):
            self.is_whole, self._wants_body = True, False
            return True
        if header(self._head.headers, "Transfer-Encoding"):
            return self.heard.endswith((b"\n\r\n", b"\n\n")) and self._read_body(budget)
        length = content_length(self._head.headers)
        return length is not None and len(self.heard) >= self._head.size + length

    def _read_body(self, budget: Budget) -> bool:
        if self._head is not None and self.response is not None and self._wants_body:
            body = parse_body(budget, self.heard, self._head, content_length(self._head.headers))
            self.response = self.response._replace(body=body.data)
            self.is_whole = body.end is not None
        return self.is_whole
