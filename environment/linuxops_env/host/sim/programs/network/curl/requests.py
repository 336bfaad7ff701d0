"""The request that curl's options describe."""

import base64
import textwrap
from typing import Final, NamedTuple
from urllib.parse import quote, quote_plus, unquote

from linuxops_env.host.sim.kernel.files import decode, encode
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.libc.options import Parsed
from linuxops_env.host.sim.programs.network.curl.urls import TransferError, Url
from linuxops_env.host.sim.programs.network.messages import Headers, Request, without

AGENT: Final = "curl/7.88.1"
_DATA: Final = ("d", "data-raw", "data-binary", "data-urlencode", "json")


class Payload(NamedTuple):
    method: str
    body: bytes | None = None
    content_type: str = ""


def warn(process: Process, options: Parsed, message: str) -> None:
    if "s" not in options:
        for line in textwrap.wrap(message[:1000], 69, drop_whitespace=False):
            process.eprint(f"Warning: {line}")


def _read_data(process: Process, options: Parsed, path: str) -> bytes:
    try:
        return process.read_operand(path)
    except OSError:
        warn(process, options, f'Couldn\'t read data from file "{path}", this makes an empty POST.')
        return b""


def _data(process: Process, options: Parsed, key: str, value: str) -> bytes:
    if key == "data-urlencode":
        name, mark, text = value.partition("=" if "=" in value else "@")
        content = (
            _read_data(process, options, text) if mark == "@" else encode(text if mark else name)
        )
        process.machine.budget.spend(len(content) >> 1)
        return encode(f"{name}=" * bool(mark and name) + quote_plus(content))
    if key == "data-raw" or not value.startswith("@"):
        return encode(value)
    content = _read_data(process, options, value[1:])
    return content.translate(None, b"\r\n") if key == "d" else content


def payload(process: Process, options: Parsed) -> Payload:
    if (path := options.get("T")) is not None:
        try:
            return Payload("PUT", process.read_operand(path))
        except OSError:
            process.warn(f"Can't open '{path}'")
            raise TransferError(
                26, "Failed to open/read local data from file/application"
            ) from None
    parts = [_data(process, options, key, value) for key, value in options.given if key in _DATA]
    if not parts:
        return Payload("HEAD" if "I" in options else "GET")
    if "json" in options:
        return Payload("POST", b"".join(parts), "application/json")
    return Payload("POST", b"&".join(parts), "application/x-www-form-urlencoded")


def place(options: Parsed, url: Url, sent: Payload) -> tuple[Url, Payload]:
    """`-G` moves the data into the URL, and `-T` names the file after a final slash."""
    if "T" in options and url.path.endswith("/"):
        name = (options.get("T") or "").rpartition("/")[2]
        return url._replace(path=url.path + quote(encode(name))), sent
    if "G" in options and sent.body is not None:
        query = f"{url.query}{'&' if url.query else '?'}{decode(sent.body)}"
        return url._replace(query=query), Payload("HEAD" if "I" in options else "GET")
    return url, sent


def _given_headers(process: Process, options: Parsed) -> tuple[Headers, list[str]]:
    """The headers to send, and the names of curl's own that they displace."""
    headers, names = [], []
    for text in options.all("H"):
        if text.startswith("@"):
            process.unsupported("headers from a file")
        name, colon, value = text.partition(":")
        if colon:
            names.append(name.lower())
        if value.strip() or (not colon and text.endswith(";")):
            headers.append((name.removesuffix(";"), value.strip()))
    return tuple(headers), names


def build(process: Process, options: Parsed, url: Url, sent: Payload, trusted: bool) -> Request:
    """After a redirect to another host, which is not `trusted`, secrets are left out."""
    login = options.get("u") or unquote(url.login)
    if "u" in options and ":" not in login:
        process.unsupported("asking for a password")
    if any("=" not in cookie for cookie in options.all("b")):
        process.unsupported("a cookie file")
    token = base64.b64encode(encode(login if ":" in login else f"{login}:")).decode()
    agent = options.get("A")
    first = {
        "Host": url.authority,
        "Authorization": f"Basic {token}" if login else "",
        "Range": f"bytes={options.get('r')}" if "r" in options else "",
        "User-Agent": AGENT if agent is None else agent,
        "Accept": "application/json" if "json" in options else "*/*",
        "Accept-Encoding": "deflate, gzip, br, zstd" if "compressed" in options else "",
        "Referer": options.get("e") or "",
        "Cookie": ";".join(options.all("b")),
    }
    last = {
        "Content-Length": "" if sent.body is None else str(len(sent.body)),
        "Content-Type": sent.content_type,
    }
    given, displaced = _given_headers(process, options)
    own, after = (
        without(tuple(pair for pair in group.items() if pair[1]), *displaced)
        for group in (first, last)
    )
    headers = tuple(sorted((*own, *given, *after), key=lambda pair: pair[0].lower() != "host"))
    if not trusted:
        headers = (("Host", url.authority), *without(headers, "host", "authorization", "cookie"))
    return Request(
        options.get("X") or sent.method,
        url.path + url.query,
        headers,
        sent.body or b"",
        "HTTP/1.0" if "0" in options else "HTTP/1.1",
        url.scheme == "https",
    )
