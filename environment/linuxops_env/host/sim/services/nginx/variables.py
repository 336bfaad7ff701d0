"""`$name` in a directive's arguments."""

import ipaddress
import re
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from typing import Final

from linuxops_env.host.sim.kernel.files import decode, encode
from linuxops_env.host.sim.kernel.resolver import parse_address
from linuxops_env.host.sim.programs.network.messages import header
from linuxops_env.host.sim.services.nginx.addresses import name_patterns
from linuxops_env.host.sim.services.nginx.config import VERSION, Map, from_prefix
from linuxops_env.host.sim.services.nginx.hashing import murmur2
from linuxops_env.host.sim.services.nginx.visit import Visit

_REFERENCE: Final = re.compile(r"\$(?:([1-9])|\{(\w+)\}|(\w+))", re.ASCII)
_FAMILIES: Final = (
    "http_",
    "arg_",
    "cookie_",
    "sent_http_",
    "upstream_http_",
    "upstream_cookie_",
    "sent_trailer_",
    "upstream_trailer_",
)
_MAX_DEPTH: Final = 20
# Empty until the request has come far enough to give them a value.
_LATE: Final = """
body_bytes_sent bytes_sent gzip_ratio proxy_host proxy_port request_body request_completion
request_id status upstream_addr upstream_cache_status upstream_connect_time upstream_header_time
upstream_response_length upstream_response_time upstream_status fastcgi_path_info
limit_conn_status limit_req_status limit_rate proxy_protocol_addr proxy_protocol_port ssl_early_data
ssl_client_cert ssl_client_escaped_cert ssl_client_raw_cert ssl_client_s_dn ssl_client_i_dn
ssl_client_serial ssl_client_fingerprint ssl_client_v_start ssl_client_v_end
"""
_LATE_NAMES: Final = frozenset(_LATE.split())
_UNMODELLED: Final = """
ancient_browser modern_browser msie connection_time date_local request_body_file ssl_session_id
ssl_ciphers ssl_curves secure_link secure_link_expires slice_range tcpinfo_rtt tcpinfo_rttvar
tcpinfo_snd_cwnd tcpinfo_rcv_space uid_got uid_set uid_reset upstream_bytes_received
upstream_bytes_sent
"""
_UNMODELLED_NAMES: Final = frozenset(_UNMODELLED.split())
_CHANGEABLE: Final = (
    "args", "limit_rate", "invalid_referer", "proxy_host", "proxy_port"
)  # fmt: skip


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
    return f"{earlier}, {visit.address}" if earlier else visit.address


def _time(visit: Visit) -> datetime:
    return datetime.fromtimestamp(int(visit.client.now), UTC)


def _invalid_referer(visit: Visit) -> str:
    allowed, referer = visit.block.words("valid_referers"), header(visit.request.headers, "Referer")
    if not allowed or referer is None:
        return "1" if allowed and "none" not in allowed else ""
    scheme, _, rest = referer.partition("://")
    if scheme.lower() not in ("http", "https"):
        return "" if "blocked" in allowed else "1"
    if "server_names" in allowed:
        allowed += visit.server.words("server_name")
    authority, slash, path = rest.partition("/")
    names = name_patterns(host := authority.partition(":")[0].lower())
    visit.machine.budget.spend(len(allowed))
    for word in allowed:
        name, own_slash, prefix = word.partition("/")
        if word in visit.config.patterns:
            if visit.config.patterns[word].search(visit.machine.budget, rest):
                return ""
        elif (slash + path).startswith(own_slash + prefix) and (
            name.lower() in names or (name[:1] == "." and f".{host}".endswith(name.lower()))
        ):
            return ""
    return "1"


def _tls(visit: Visit, since_1_3: str, before: str) -> str:
    modern = "tlsv1.3" in map(str.lower, visit.server.words("ssl_protocols"))
    return "" if not visit.request.secure else since_1_3 if modern else before


def _cipher(visit: Visit) -> str:
    cipher = _tls(visit, "TLS_AES_256_GCM_SHA384", "?")
    return visit.client.unsupported("$ssl_cipher before TLS 1.3") if cipher == "?" else cipher


def _real_root(visit: Visit) -> str:
    root = document_root(visit)
    return visit.files.realpath(root) if visit.files.find(root) else ""


def _packed(address: str) -> str:
    return address if address == "unix:" else decode(ipaddress.ip_address(address).packed)


_BUILT_IN: Final[Mapping[str, Callable[[Visit], object]]] = {
    "args": lambda v: v.args,
    "binary_remote_addr": lambda v: _packed(v.address),
    "date_gmt": lambda v: f"{_time(v):%A, %d-%b-%Y %H:%M:%S} GMT",
    **dict.fromkeys(("connections_active", "connections_writing"), lambda v: 1),
    **dict.fromkeys(("connections_reading", "connections_waiting"), lambda v: 0),
    "invalid_referer": _invalid_referer,
    "realip_remote_addr": lambda v: v.connection.client,
    "realip_remote_port": lambda v: v.connection.client_port,
    "realpath_root": _real_root,
    "ssl_cipher": _cipher,
    "ssl_client_verify": lambda v: _tls(v, "NONE", "NONE"),
    "ssl_protocol": lambda v: _tls(v, "TLSv1.3", "TLSv1.2"),
    "ssl_server_name": lambda v: "" if parse_address(v.host) else _tls(v, v.host, v.host),
    "ssl_session_reused": lambda v: _tls(v, ".", "."),
    "connection": lambda v: v.connection_number,
    "connection_requests": lambda v: 1,
    "content_length": lambda v: header(v.request.headers, "Content-Length") or "",
    "content_type": lambda v: header(v.request.headers, "Content-Type") or "",
    "document_root": document_root,
    "document_uri": lambda v: v.uri,
    "fastcgi_script_name": lambda v: v.uri,
    "host": lambda v: v.host or v.server.server_name,
    "hostname": lambda v: v.machine.hostname,
    "http2": lambda v: "h2" if v.request.version == "HTTP/2.0" else "",
    "https": lambda v: "on" if v.request.secure else "",
    "is_args": lambda v: "?" if v.args else "",
    "msec": lambda v: f"{v.client.now:.3f}",
    "nginx_version": lambda v: VERSION,
    "pid": lambda v: v.worker.pid,
    "pipe": lambda v: ".",
    "proxy_add_x_forwarded_for": _forwarded_for,
    "query_string": lambda v: v.args,
    "remote_addr": lambda v: v.address,
    "remote_port": lambda v: "" if v.real_address else v.connection.client_port,
    "remote_user": lambda v: v.request.login[0],
    "request": lambda v: v.request.line,
    "request_filename": lambda v: file_path(v, v.uri),
    "request_length": lambda v: len(v.request.head) + len(v.request.body),
    "request_method": lambda v: v.method,
    "request_time": lambda v: f"{v.client.now - v.started:.3f}",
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
    known = name in _BUILT_IN or name in _LATE_NAMES or name in _UNMODELLED_NAMES
    return known or name.startswith(_FAMILIES)


def is_fixed(name: str) -> bool:
    """Whether it is a mistake to define a variable of that name."""
    free = name in _CHANGEABLE or name.startswith((*_FAMILIES, "ssl_"))
    return name in ("http_host", "http_user_agent", "http_referer", "http_cookie") or (
        is_built_in(name) and not free
    )


def _pair(text: str, separator: str, name: str) -> str:
    pairs = (part.strip().partition("=") for part in text.split(separator))
    return next((value for key, _, value in pairs if key.lower() == name), "")


def _located(visit: Visit, table: Map, key: str) -> str:
    visit.machine.budget.spend(10 + len(table.networks))
    address = ipaddress.ip_address(parse_address(key) or "255.255.255.255")
    around = (network for network in table.networks if address in network)
    best = max(around, key=lambda network: network.prefixlen, default=None)
    return table.default if best is None else table.networks[best]


def _share(visit: Visit, table: Map, key: str) -> str:
    visit.machine.budget.spend(len(key) + len(table.shares))
    number = murmur2(encode(key))
    for share, value in table.shares:
        if not share or (number := number - share * 0xFFFFFFFF // 10000) < 0:
            return value
    return ""


def _mapped(visit: Visit, table: Map) -> str:
    key = expand(visit, table.source)
    if table.kind != "map":
        return (_located if table.kind == "geo" else _share)(visit, table, key)
    names = name_patterns(key.lower()) if "hostnames" in table.flags else [key.lower()]
    result = next((table.exact[name] for name in names if name in table.exact), None)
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
        value = _mapped(visit, visit.config.maps[name])
        if "volatile" in visit.config.maps[name].flags:
            return value
        visit.values[name] = value
    elif name in _UNMODELLED_NAMES:
        visit.client.unsupported(f"nginx's variable ${name}")
    elif name == "request_id":
        visit.values[name] = visit.machine.table.draw_entropy()[:16].hex()
    elif name in _BUILT_IN:
        return str(_BUILT_IN[name](visit))
    family, _, key = name.partition("_")
    if name in visit.values or family not in ("http", "arg", "cookie"):
        return visit.values.get(name, "")
    headers = visit.request.headers
    visit.machine.budget.spend(len(headers) + (len(visit.args) >> 3))
    if family == "http":
        plain = header(headers, key.replace("_", "-"))
        return plain or (visit.server.flag("underscores_in_headers") and header(headers, key)) or ""
    if family == "arg":
        return _pair(visit.args, "&", key)
    return _pair(header(headers, "Cookie") or "", ";", key)


def expand(visit: Visit, text: str, escape: Callable[[str], str] = str) -> str:
    if "$" not in text:
        return text
    if visit.expanding > _MAX_DEPTH:
        visit.log("error", "cycle while evaluating variable")
        return ""
    budget, size = visit.machine.budget, len(text)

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
