"""HTTP's messages, and their form on the wire."""

import base64
import math
import re
from datetime import UTC, datetime
from typing import Final, NamedTuple

from linuxops_env.host.sim.kernel.budget import Budget
from linuxops_env.host.sim.kernel.files import decode, encode

Headers = tuple[tuple[str, str], ...]
MAX_HEAD_BYTES: Final = 2**17
_GAP: Final = re.compile(rb"\n\r?\n")
_STATUS_LINE: Final = re.compile(r"(HTTP/1\.[01]) +([0-9]{3})(?: (.*))?")
_CHUNK_SIZE: Final = re.compile(rb"([0-9a-fA-F]{1,12})[^\n]{0,200}\n")


def header(headers: Headers, name: str) -> str | None:
    name = name.lower()
    for key, value in headers:
        if key.lower() == name:
            return value
    return None


def without(headers: Headers, *names: str) -> Headers:
    """`names` are in lower case."""
    return tuple(pair for pair in headers if pair[0].lower() not in names)


def http_date(seconds: float) -> str:
    return f"{datetime.fromtimestamp(int(seconds), UTC):%a, %d %b %Y %H:%M:%S} GMT"


def _head(first_line: str, headers: Headers) -> bytes:
    return encode("\r\n".join([first_line, *(f"{k}: {v}" for k, v in headers), "", ""]))


class Request(NamedTuple):
    """`hops` counts the proxies that it has passed, so that a loop of them ends.

    `deadline` is when the client will hang up.
    """

    method: str
    target: str
    headers: Headers
    body: bytes = b""
    version: str = "HTTP/1.1"
    secure: bool = False
    hops: int = 0
    deadline: float = math.inf

    @property
    def line(self) -> str:
        if not self.method:
            return self.target
        return f"{self.method} {self.target} {self.version}".removesuffix(" HTTP/0.9")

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
    """`raw_head` is the head as it came, if it came as bytes."""

    status: int
    reason: str
    headers: Headers
    body: bytes = b""
    version: str = "HTTP/1.1"
    raw_head: bytes = b""

    @property
    def head(self) -> bytes:
        return self.raw_head or _head(f"{self.version} {self.status} {self.reason}", self.headers)

    @property
    def wire(self) -> bytes:
        if not is_chunked(self.headers):
            return self.head + self.body
        chunk = b"%x\r\n%b\r\n" % (len(self.body), self.body) if self.body else b""
        return self.head + chunk + b"0\r\n\r\n"


class Head(NamedTuple):
    first_line: str
    headers: Headers
    size: int


class Body(NamedTuple):
    """As much as has come. `end` is where the next message starts, once this one is whole."""

    data: bytes
    end: int | None


def is_chunked(headers: Headers) -> bool:
    return "chunked" in (header(headers, "Transfer-Encoding") or "").lower()


def content_length(headers: Headers) -> int | None:
    text = header(headers, "Content-Length") or ""
    return int(text) if text.isascii() and text.isdigit() and len(text) < 18 else None


def parse_head(budget: Budget, raw: bytes | bytearray, has_ended: bool = False) -> Head | None:
    """None while more of it may come."""
    gap = _GAP.search(raw, 0, MAX_HEAD_BYTES)
    size = gap.end() if gap else min(len(raw), MAX_HEAD_BYTES)
    budget.spend(2 + (size >> 7))
    if gap is None and not has_ended and len(raw) < MAX_HEAD_BYTES:
        return None
    first, *lines = decode(bytes(raw[:size])).replace("\r", "").split("\n")
    budget.spend(len(lines))
    fields = (line.partition(":") for line in lines if ":" in line)
    return Head(first, tuple((name, value.strip()) for name, _, value in fields), size)


def parse_status(head: Head, raw: bytes | bytearray) -> Response | None:
    """A response that has no body yet, or None if this is not HTTP."""
    line = _STATUS_LINE.fullmatch(head.first_line)
    if line is None:
        return None
    return Response(
        int(line[2]), line[3] or "", head.headers, b"", line[1], bytes(raw[: head.size])
    )


def parse_body(budget: Budget, raw: bytes | bytearray, head: Head, length: int | None) -> Body:
    """A `length` of None is all that comes, unless the head says that it comes in chunks."""
    budget.spend_bytes(len(raw))
    if not is_chunked(head.headers):
        end = head.size + length if length is not None else None
        whole = end is not None and end <= len(raw)
        return Body(bytes(raw[head.size : end]), end if whole else None)
    chunks: list[bytes | bytearray] = []
    at = head.size
    while opening := _CHUNK_SIZE.match(raw, at):
        budget.spend(2)
        size, start = int(opening[1], 16), opening.end()
        if not size:
            gap = _GAP.search(raw, start - 1)
            return Body(b"".join(chunks), gap.end() if gap else None)
        chunks.append(raw[start : start + size])
        at = raw.find(b"\n", start + size) + 1 or len(raw)
    return Body(b"".join(chunks), None)
