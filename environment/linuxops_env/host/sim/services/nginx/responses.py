"""From a reply to what goes on the wire: nginx's own pages, and the headers that it adds."""

import re
import zlib
from email.utils import parsedate_to_datetime
from typing import Final

from linuxops_env.host.sim.kernel.files import encode
from linuxops_env.host.sim.programs.network.messages import (
    Headers,
    Response,
    header,
    http_date,
    without,
)
from linuxops_env.host.sim.services.nginx.config import VERSION
from linuxops_env.host.sim.services.nginx.directives import (
    parse_milliseconds,
    parse_size,
    parse_time,
)
from linuxops_env.host.sim.services.nginx.variables import expand
from linuxops_env.host.sim.services.nginx.visit import Refusal, Reply, Visit

PLAIN_TO_HTTPS: Final = 497
NO_CERTIFICATE: Final = 496
HEADER_TOO_LARGE: Final = 494
_REASONS: Final = {
    200: "OK", 201: "Created", 202: "Accepted", 204: "No Content", 206: "Partial Content",
    301: "Moved Permanently", 302: "Moved Temporarily", 303: "See Other", 304: "Not Modified",
    307: "Temporary Redirect", 308: "Permanent Redirect", 400: "Bad Request", 401: "Unauthorized",
    402: "Payment Required", 403: "Forbidden", 404: "Not Found", 405: "Not Allowed",
    406: "Not Acceptable", 408: "Request Time-out", 409: "Conflict", 410: "Gone",
    411: "Length Required", 412: "Precondition Failed", 413: "Request Entity Too Large",
    414: "Request-URI Too Large", 415: "Unsupported Media Type",
    416: "Requested Range Not Satisfiable", 421: "Misdirected Request", 429: "Too Many Requests",
    500: "Internal Server Error", 501: "Not Implemented", 502: "Bad Gateway",
    503: "Service Temporarily Unavailable", 504: "Gateway Time-out",
    505: "HTTP Version Not Supported", 507: "Insufficient Storage",
}  # fmt: skip
_TITLES: Final = {302: "Found", 401: "Authorization Required"}
_KINDS_OF_400: Final = {
    PLAIN_TO_HTTPS: "The plain HTTP request was sent to HTTPS port",
    NO_CERTIFICATE: "No required SSL certificate was sent",
    HEADER_TOO_LARGE: "Request Header Or Cookie Too Large",
}
_SUCCESSES: Final = (200, 201, 204, 206, 301, 302, 303, 304, 307, 308)
_CLOSING: Final = (400, 413, 414, 500, 501)
_HAVE_CHARSET: Final = (
    "text/html", "text/xml", "text/plain", "text/vnd.wap.wml", "application/javascript",
    "application/rss+xml",
)  # fmt: skip
_RANGE: Final = re.compile(r"bytes=([0-9]{0,18})-([0-9]{0,18})")
_TEN_YEARS: Final = 315360000


def _signature(visit: Visit) -> str:
    return "nginx" if visit.block.value("server_tokens") == "off" else f"nginx/{VERSION}"


def own_page(visit: Visit, refusal: Refusal) -> Reply:
    detail = _KINDS_OF_400.get(refusal.status)
    status = 400 if detail else refusal.status
    reply = Reply(status, length=0, location=refusal.location, headers=refusal.headers)
    if status > 300 and status != 304 and status in _REASONS:
        heading = f"{status} {_TITLES.get(status) or _REASONS[status]}"
        lines = [
            "<html>",
            f"<head><title>{f'400 {detail}' if detail else heading}</title></head>",
            "<body>",
            f"<center><h1>{heading}</h1></center>",
            *([f"<center>{detail}</center>"] if detail else []),
            f"<hr><center>{_signature(visit)}</center>",
            "</body>",
            "</html>\r\n",
        ]
        reply.body, reply.content_type = encode("\r\n".join(lines)), "text/html"
        reply.length = len(reply.body)
    return reply


def _is_unchanged(visit: Visit, reply: Reply) -> bool:
    tags, since = (header(visit.request.headers, n) for n in ("If-None-Match", "If-Modified-Since"))
    if reply.status != 200 or reply.modified is None or not (tags or since):
        return False
    if tags and tags != "*" and (header(reply.headers, "ETag") or "\n") not in tags:
        return False
    try:
        return not since or parsedate_to_datetime(since).timestamp() == int(reply.modified)
    except (ValueError, OverflowError):
        return False


def _expiry(visit: Visit, reply: Reply) -> tuple[float, str] | None:
    *modified, template = visit.block.words("expires") or ["off"]
    text, now = expand(visit, template), int(visit.client.now)
    if text in ("epoch", "max"):
        return (1, "no-cache") if text == "epoch" else (2145916555, f"max-age={_TEN_YEARS}")
    if (seconds := parse_time(text.lstrip("+-@"))) is None:
        return None
    seconds = min(seconds, 100 * _TEN_YEARS) * (-1 if text.startswith("-") else 1)
    if text.startswith("@"):
        seconds = (seconds - now - 1) % 86400 + 1
    when = seconds + (int(reply.modified) if modified and reply.modified else now)
    return when, "no-cache" if when < now else f"max-age={when - now}"


def _added_headers(visit: Visit, reply: Reply) -> Headers:
    added, succeeded = [], reply.status in _SUCCESSES
    if reply.content_type:
        visit.values["sent_http_content_type"] = reply.content_type
    if succeeded and (expiry := _expiry(visit, reply)):
        reply.headers = without(reply.headers, "expires", "cache-control")
        added += [("Expires", http_date(expiry[0])), ("Cache-Control", expiry[1])]
    for _, (name, template, *always), _ in visit.block.all("add_header"):
        if (succeeded or always) and (value := expand(visit, template)):
            added.append((name, value))
    return tuple(added)


def _has_type(visit: Visit, reply: Reply, name: str, usual: tuple[str, ...] = ()) -> bool:
    types = {"text/html", *map(str.lower, visit.block.words(name) or usual)}
    return not types.isdisjoint(("*", reply.content_type.partition(";")[0].lower()))


def _substitute(visit: Visit, reply: Reply) -> None:
    rules, budget = visit.block.all("sub_filter"), visit.machine.budget
    if not rules or reply.length == 0 or not _has_type(visit, reply, "sub_filter_types"):
        return
    pairs = ((expand(visit, old), expand(visit, new)) for _, (old, new), _ in reversed(rules))
    pending = {encode(old).lower(): encode(new) for old, new in pairs if old}
    text, once, pieces, at = reply.body.lower(), visit.block.flag("sub_filter_once", True), [], 0
    places = dict.fromkeys(pending, -1)
    while True:
        for old in [old for old, place in places.items() if place < at]:
            places[old] = place = text.find(old, at)
            budget.spend(1 + ((len(text) if place < 0 else place) - at >> 8))
            if place < 0:
                del places[old]
        if not places:
            break
        old = min(places, key=places.__getitem__)
        budget.spend(len(places) + (len(pending[old]) >> 4))
        pieces += [reply.body[at : places[old]], pending[old]]
        at = places[old] + len(old)
        if once:
            del places[old]
    reply.body, reply.length = b"".join([*pieces, reply.body[at:]]), None
    if not visit.block.flag("sub_filter_last_modified"):
        reply.modified, reply.headers = None, without(reply.headers, "etag", "last-modified")


def _compress(visit: Visit, reply: Reply) -> bool:
    """Says whether the reply is one that is compressed for the clients that ask."""
    block = visit.block
    if (
        block.flag("gunzip")
        and header(reply.headers, "Content-Encoding")
        and not visit.accepts_gzip
    ):
        visit.client.unsupported("nginx's directive gunzip")
    shortest = parse_size(block.value("gzip_min_length", "20")) or 0
    if (
        not block.flag("gzip")
        or reply.status not in (200, 403, 404)
        or header(reply.headers, "Content-Encoding")
        or (reply.length is not None and reply.length < shortest)
        or not _has_type(visit, reply, "gzip_types")
    ):
        return False
    if visit.accepts_gzip:
        visit.machine.budget.spend(len(reply.body) >> 4)
        level = int(block.value("gzip_comp_level", "1"))
        reply.body, reply.length = zlib.compress(reply.body, level, wbits=31), None
        weakened = ((k, f"W/{v}" if k == "ETag" else v) for k, v in reply.headers)
        reply.headers, reply.allows_ranges = (*weakened, ("Content-Encoding", "gzip")), False
    return True


def _cut_range(visit: Visit, reply: Reply) -> Reply:
    if not reply.allows_ranges or reply.status != 200 or reply.length is None:
        return reply
    asked, size = header(visit.request.headers, "Range") or "", reply.length
    if "," in asked:
        visit.client.unsupported("several ranges in one request")
    if (match := _RANGE.fullmatch(asked)) is None or not size:
        reply.headers += (("Accept-Ranges", "bytes"),)
        return reply
    start = int(match[1]) if match[1] else max(0, size - int(match[2] or 0))
    end = min(size, int(match[2]) + 1) if match[1] and match[2] else size
    if start >= end:
        return own_page(visit, Refusal(416, headers=(("Content-Range", f"bytes */{size}"),)))
    reply.status, reply.body, reply.length = 206, reply.body[start:end], end - start
    reply.headers += (("Content-Range", f"bytes {start}-{end - 1}/{size}"),)
    return reply


def _absolute(visit: Visit, path: str) -> str:
    block, port, secure = visit.block, visit.connection.port, visit.request.secure
    host = visit.server.server_name if block.flag("server_name_in_redirect") else visit.host
    shown = port not in (0, 443 if secure else 80) and block.flag("port_in_redirect", True)
    origin = f"http{'s' * secure}://{host or visit.connection.address}"
    return f"{origin}:{port}{path}" if shown else origin + path


def _spend_time(visit: Visit, size: int) -> None:
    """Under `limit_rate`, the first second's worth goes at once."""
    text = visit.values.get("limit_rate") or expand(visit, visit.block.value("limit_rate", "0"))
    if rate := parse_size(text):
        free = parse_size(expand(visit, visit.block.value("limit_rate_after", "0"))) or 0
        if size - free > rate:
            visit.client.sleep((size - free) / rate - 1)


def finish(visit: Visit, reply: Reply) -> Response:
    block, request = visit.block, visit.request
    if visit.kept:
        reply.headers = without(visit.kept, "content-type") + reply.headers
        if reply.status == 200:
            reply.content_type = header(visit.kept, "Content-Type") or reply.content_type
    if _is_unchanged(visit, reply):
        reply.status = 304
    if reply.status in (204, 304):
        reply.body, reply.content_type, reply.length = b"", "", None
    as_url = reply.location.startswith("/") and block.flag("absolute_redirect", True)
    if reply.location and not as_url:
        reply.headers = (("Location", reply.location), *reply.headers)
    given, added = reply.headers, _added_headers(visit, reply)
    reply.headers += added
    _substitute(visit, reply)
    varies = (_compress(visit, reply) or visit.varies) and block.flag("gzip_vary")
    reply = _cut_range(visit, reply)
    charset = "off" if reply.status in (301, 302) else expand(visit, block.value("charset", "off"))
    bare = reply.content_type and ";" not in reply.content_type
    if bare and charset != "off" and _has_type(visit, reply, "charset_types", _HAVE_CHARSET):
        reply.content_type += f"; charset={charset}"
    _spend_time(visit, len(reply.body))
    timeout, *shown = block.words("keepalive_timeout") or ["75"]
    old = request.version == "HTTP/1.0"
    wish = (header(request.headers, "Connection") or "").lower()
    closes = reply.status in _CLOSING or wish == "close"
    closes = closes or (old and (wish != "keep-alive" or reply.length is None))
    closes = closes or not parse_milliseconds(timeout)
    chunked = reply.length is None and reply.status not in (204, 304) and request.method != "HEAD"
    usual = {
        "Server": _signature(visit),
        "Date": http_date(visit.client.now),
        "Content-Type": reply.content_type,
        "Content-Length": "" if reply.length is None else str(reply.length),
        "Last-Modified": "" if reply.modified is None else http_date(reply.modified),
        "Location": _absolute(visit, reply.location) if as_url else "",
        "Transfer-Encoding": "chunked" if chunked and not old else "",
        "Connection": "close" if closes else "keep-alive",
        "Keep-Alive": f"timeout={parse_time(shown[0])}" if shown and not closes else "",
        "Vary": "Accept-Encoding" if varies else "",
    }
    passed_on = [name for name in ("Server", "Date") if header(given, name)]
    headers = (*((k, v) for k, v in usual.items() if v and k not in passed_on), *reply.headers)
    body = b"" if request.method == "HEAD" else reply.body
    if request.version == "HTTP/2.0":
        kept = without(headers, "connection", "keep-alive", "transfer-encoding")
        return Response(reply.status, "", tuple((k.lower(), v) for k, v in kept), body, "HTTP/2")
    return Response(reply.status, reply.reason or _REASONS.get(reply.status, ""), headers, body)
