"""The request that curl's options describe."""

import base64
import textwrap
from typing import Final, NamedTuple
from urllib.parse import quote, quote_plus, unquote

from linuxops_env.host.sim.kernel.files import decode, encode
from linuxops_env.host.sim.kernel.process import Process, text_lines
from linuxops_env.host.sim.libc.options import Parsed
from linuxops_env.host.sim.programs.network.curl.urls import TransferError, Url
from linuxops_env.host.sim.programs.network.messages import Headers, Request, without

AGENT: Final = "curl/7.88.1"
_DATA: Final = ("d", "data-raw", "data-binary", "data-urlencode", "json")
_FORM: Final = ("F", "form-string")
_UNREADABLE: Final = "Failed to open/read local data from file/application"
_TYPES: Final = {
    **{ending: f"image/{ending}" for ending in ("gif", "jpeg", "png")},
    **{ending: f"application/{ending}" for ending in ("pdf", "xml")},
    **dict.fromkeys(("htm", "html"), "text/html"),
    "jpg": "image/jpeg",
    "txt": "text/plain",
}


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


def _form_part(process: Process, key: str, text: str) -> bytes:
    name, _, value = text.partition("=")
    lines, content = [f'Content-Disposition: form-data; name="{name}"'], encode(value)
    if key == "F":
        value, *extras = value.split(";")
        terms = dict(extra.strip().partition("=")[::2] for extra in extras)
        content = encode(value)
        if value.startswith(("@", "<")):
            try:
                content = process.read_operand(value[1:])
            except OSError:
                raise TransferError(26, _UNREADABLE) from None
        if value.startswith("@"):
            terms.setdefault("filename", value[1:].rpartition("/")[2])
            ending = terms["filename"].rpartition(".")[2].lower()
            terms.setdefault("type", _TYPES.get(ending, "application/octet-stream"))
        lines[0] += f'; filename="{terms["filename"]}"' if "filename" in terms else ""
        lines += [f"Content-Type: {terms['type']}"] if "type" in terms else []
    process.machine.budget.spend_bytes(len(content))
    return encode("\r\n".join([*lines, "", ""])) + content


def _form(process: Process, options: Parsed) -> Payload:
    boundary = "-" * 24 + process.machine.random().randbytes(8).hex()
    body, mark = b"", encode(f"--{boundary}")
    for key, text in options.given:
        if key in _FORM:
            body += mark + b"\r\n" + _form_part(process, key, text) + b"\r\n"
            process.machine.budget.spend_bytes(len(body))
    return Payload("POST", body + mark + b"--\r\n", f"multipart/form-data; boundary={boundary}")


def payload(process: Process, options: Parsed) -> Payload:
    if options.last_of(*_FORM):
        return _form(process, options)
    if (path := options.get("T")) is not None:
        try:
            return Payload("PUT", process.read_operand(path))
        except OSError:
            process.warn(f"Can't open '{path}'")
            raise TransferError(26, _UNREADABLE) from None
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


def with_headers_read(process: Process, options: Parsed) -> Parsed:
    """`-H @file` stands for a header on each line."""
    given = []
    for key, value in options.given:
        if key != "H" or not value.startswith("@"):
            given.append((key, value))
            continue
        try:
            lines = text_lines(process.read_operand(value[1:]))
        except OSError:
            warn(process, options, f"Failed to open {value[1:]}!")
        else:
            process.machine.budget.spend(5 * len(lines))
            given += [("H", line.rstrip("\r")) for line in lines]
    return Parsed(given, options.operands)


def _given_headers(options: Parsed) -> tuple[Headers, list[str]]:
    """The headers to send, and the names of curl's own that they displace."""
    headers, names = [], []
    for text in options.all("H"):
        name, colon, value = text.partition(":")
        if colon:
            names.append(name.lower())
        if value.strip() or (not colon and text.endswith(";")):
            headers.append((name.removesuffix(";"), value.strip()))
    return tuple(headers), names


def build(
    process: Process,
    options: Parsed,
    url: Url,
    sent: Payload,
    trusted: bool,
    cookies: list[str],
    offset: int,
) -> Request:
    """After a redirect to another host, which is not `trusted`, secrets are left out."""
    login = options.get("u") or unquote(url.login)
    if "u" in options and ":" not in login:
        process.unsupported("asking for a password")
    token = base64.b64encode(encode(login if ":" in login else f"{login}:")).decode()
    agent, bearer = options.get("A"), options.get("oauth2-bearer") or ""
    literal = ";".join(value for value in options.all("b") if "=" in value and trusted)
    span = f"{offset}-" if offset else options.get("r")
    first = {
        "Host": url.authority,
        "Authorization": f"Basic {token}" if login else bearer and f"Bearer {bearer}",
        "Range": f"bytes={span}" if span else "",
        "User-Agent": AGENT if agent is None else agent,
        "Accept": "application/json" if "json" in options else "*/*",
        "Accept-Encoding": "deflate, gzip, br, zstd" if "compressed" in options else "",
        "Referer": options.get("e") or "",
        "Cookie": "; ".join([*cookies, *filter(None, [literal])]),
    }
    last = {
        "Content-Length": "" if sent.body is None else str(len(sent.body)),
        "Content-Type": sent.content_type,
    }
    given, displaced = _given_headers(options)
    given = given if trusted else without(given, "cookie")
    own, after = (
        without(tuple(pair for pair in group.items() if pair[1]), *displaced)
        for group in (first, last)
    )
    headers = tuple(sorted((*own, *given, *after), key=lambda pair: pair[0].lower() != "host"))
    if not trusted:
        headers = (("Host", url.authority), *without(headers, "host", "authorization"))
    return Request(
        options.get("X") or sent.method,
        url.path + url.query,
        headers,
        sent.body or b"",
        "HTTP/1.0" if "0" in options else "HTTP/1.1",
        url.scheme == "https",
    )
