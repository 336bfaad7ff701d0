"""`$name` in a directive's arguments."""

import re
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from typing import Final

from linuxops_env.host.sim.programs.network.http import header
from linuxops_env.host.sim.services.nginx.config import VERSION, from_prefix
from linuxops_env.host.sim.services.nginx.visit import Visit

_REFERENCE: Final = re.compile(r"\$(?:([1-9])|\{(\w+)\}|(\w+))", re.ASCII)
_FAMILIES: Final = ("http_", "arg_", "cookie_", "sent_http_", "upstream_http_")
_MAX_DEPTH: Final = 20
# Empty until the request has come far enough to give them a value.
_LATE: Final = """
body_bytes_sent bytes_sent gzip_ratio proxy_host proxy_port request_body request_completion
request_id status upstream_addr upstream_cache_status upstream_connect_time upstream_header_time
upstream_response_length upstream_response_time upstream_status fastcgi_path_info
"""
_LATE_NAMES: Final = frozenset(_LATE.split())
_UNMODELLED: Final = """
binary_remote_addr connection_time date_gmt date_local invalid_referer limit_rate
proxy_protocol_addr realip_remote_addr realpath_root request_body_file ssl_cipher ssl_client_cert
ssl_client_s_dn ssl_client_verify ssl_early_data ssl_protocol ssl_server_name ssl_session_id
upstream_bytes_received upstream_bytes_sent
"""
UNMODELLED: Final = frozenset(_UNMODELLED.split())


def document_root(visit: Visit) -> str:
    holder = visit.block.holder("root", "alias")
    if holder is not None and "alias" in holder.own:
        return from_prefix(expand(visit, holder.value("alias")))
    return from_prefix(expand(visit, visit.block.value("root", "html").removesuffix("/") or "/."))


def file_path(visit: Visit, uri: str) -> str:
    """The file that a URI stands for, under `root` or `alias`."""
    holder, root = visit.block.holder("root", "alias"), document_root(visit)
    if holder is None or "alias" not in holder.own:
        return root.removesuffix("/.") + uri
    return root + (visit.alias_suffix if holder.pattern else uri[len(holder.path) :])


def _forwarded_for(visit: Visit) -> str:
    earlier = header(visit.request.headers, "X-Forwarded-For")
    return f"{earlier}, {visit.connection.client}" if earlier else visit.connection.client


def _time(visit: Visit) -> datetime:
    return datetime.fromtimestamp(int(visit.client.now), UTC)


_BUILT_IN: Final[Mapping[str, Callable[[Visit], object]]] = {
    "args": lambda v: v.args,
    "connection": lambda v: v.connection.number,
    "connection_requests": lambda v: 1,
    "content_length": lambda v: header(v.request.headers, "Content-Length") or "",
    "content_type": lambda v: header(v.request.headers, "Content-Type") or "",
    "document_root": document_root,
    "document_uri": lambda v: v.uri,
    "fastcgi_script_name": lambda v: v.uri,
    "host": lambda v: v.host or v.server.server_name,
    "hostname": lambda v: v.client.machine.hostname,
    "http2": lambda v: "h2" if v.request.version == "HTTP/2.0" else "",
    "https": lambda v: "on" if v.request.secure else "",
    "is_args": lambda v: "?" if v.args else "",
    "msec": lambda v: f"{v.client.now:.3f}",
    "nginx_version": lambda v: VERSION,
    "pid": lambda v: v.worker.pid,
    "pipe": lambda v: ".",
    "proxy_add_x_forwarded_for": _forwarded_for,
    "query_string": lambda v: v.args,
    "remote_addr": lambda v: v.connection.client,
    "remote_port": lambda v: v.connection.client_port,
    "remote_user": lambda v: v.request.login[0],
    "request": lambda v: v.request.line,
    "request_filename": lambda v: file_path(v, v.uri),
    "request_length": lambda v: len(v.request.head) + len(v.request.body),
    "request_method": lambda v: v.method,
    "request_time": lambda v: "0.000",
    "request_uri": lambda v: v.request.target,
    "scheme": lambda v: "https" if v.request.secure else "http",
    "server_addr": lambda v: v.connection.address,
    "server_name": lambda v: v.server.server_name,
    "server_port": lambda v: v.connection.port or "",
    "server_protocol": lambda v: v.request.version,
    "time_iso8601": lambda v: _time(v).isoformat(),
    "time_local": lambda v: f"{_time(v):%d/%b/%Y:%H:%M:%S} +0000",
    "uri": lambda v: v.uri,
}


def names_in(text: str) -> list[str]:
    found = _REFERENCE.findall(text)
    return [(braced or bare).lower() for digit, braced, bare in found if not digit]


def is_built_in(name: str) -> bool:
    return name in _BUILT_IN or name in _LATE_NAMES or name.startswith(_FAMILIES)


def _pair(text: str, separator: str, name: str) -> str:
    pairs = (part.strip().partition("=") for part in text.split(separator))
    return next((value for key, _, value in pairs if key.lower() == name), "")


def _mapped(visit: Visit, name: str) -> str:
    table = visit.config.maps[name]
    key = expand(visit, table.source)
    result = table.exact.get(key.lower())
    if result is None:
        by_pattern = (
            value for pattern, value in table.patterns if key and visit.matches(pattern, key)
        )
        result = next(by_pattern, table.default)
    return expand(visit, result)


def lookup(visit: Visit, name: str) -> str:
    if name in visit.values:
        return visit.values[name]
    if name in visit.config.maps:
        visit.values[name] = _mapped(visit, name)
    elif name == "request_id":
        visit.values[name] = visit.client.machine.table.draw_entropy()[:16].hex()
    elif name in _BUILT_IN:
        return str(_BUILT_IN[name](visit))
    family, _, key = name.partition("_")
    if name in visit.values or family not in ("http", "arg", "cookie"):
        return visit.values.get(name, "")
    headers = visit.request.headers
    visit.client.machine.budget.spend(len(headers) + (len(visit.args) >> 3))
    if family == "http":
        return header(headers, key.replace("_", "-")) or ""
    if family == "arg":
        return _pair(visit.args, "&", key)
    return _pair(header(headers, "Cookie") or "", ";", key)


def expand(visit: Visit, text: str, escape: Callable[[str], str] = str) -> str:
    if "$" not in text:
        return text
    if visit.expanding > _MAX_DEPTH:
        visit.log("error", "cycle while evaluating variable")
        return ""
    budget, size = visit.client.machine.budget, len(text)

    def value(match: re.Match[str]) -> str:
        nonlocal size
        if match[1]:
            found = "".join(visit.groups[int(match[1]) :][:1])
        else:
            found = lookup(visit, (match[2] or match[3]).lower())
        size += len(found)
        budget.spend(3 + (size >> 3))
        return escape(found)

    visit.expanding += 1
    result = _REFERENCE.sub(value, text)
    visit.expanding -= 1
    return result
