"""Passing a request on to another server on the host."""

import errno
import re
from collections.abc import Iterator
from typing import Final

from linuxops_env.host.formats.nginx_syntax import ConfigError, Directive, reason
from linuxops_env.host.sim.kernel.files import encode
from linuxops_env.host.sim.kernel.network import Connection, split_endpoint
from linuxops_env.host.sim.kernel.resolver import parse_address
from linuxops_env.host.sim.programs.network.http import Exchange, tls_offer
from linuxops_env.host.sim.programs.network.messages import Request, Response, header, without
from linuxops_env.host.sim.services.nginx import addresses, caching, hashing
from linuxops_env.host.sim.services.nginx.balancing import Balancer
from linuxops_env.host.sim.services.nginx.config import Address, Peer, Target
from linuxops_env.host.sim.services.nginx.directives import parse_milliseconds
from linuxops_env.host.sim.services.nginx.static import escape_uri
from linuxops_env.host.sim.services.nginx.variables import expand
from linuxops_env.host.sim.services.nginx.visit import (
    CLIENT_GONE,
    Jump,
    Outcome,
    Refusal,
    Reply,
    Visit,
)

# Real nginx follows a loop of proxies until it has no connections left.
MAX_HOPS: Final = 12
_NOT_SENT_ON: Final = ("transfer-encoding", "te", "keep-alive", "expect", "upgrade")
_NOT_SENT_BACK: Final = (
    "connection", "keep-alive", "transfer-encoding", "content-length", "content-type"
)  # fmt: skip
_HIDDEN: Final = (
    "date", "server", "x-pad", "x-accel-expires", "x-accel-redirect", "x-accel-limit-rate",
    "x-accel-buffering", "x-accel-charset",
)  # fmt: skip
# What a reply with X-Accel-Redirect hands on to the reply that replaces it.
_KEPT: Final = ("content-type", "set-cookie", "content-disposition", "cache-control", "expires")
_CONNECTING: Final = "while connecting to upstream"
_READING: Final = "while reading response header from upstream"


def pass_directive(visit: Visit) -> Directive | None:
    """An `if` or a `limit_except` has its location's; a nested location has not."""
    for block in (visit.block, visit.location):
        for name in addresses.PASSES:
            if name in block.own:
                return block.own[name][0]
    return None


def forward(visit: Visit, directive: Directive) -> Outcome:
    url = expand(visit, directive.args[0])
    target = addresses.parse_target(directive.name, url)
    if target is None:
        visit.log("error", f'invalid URL prefix in "{url}"')
        return Refusal(500)
    request = _request(visit, target, "$" in directive.args[0])
    key = f"{target.scheme}://{target.host}{request.target}"
    entry = caching.entry_for(visit, key) if directive.name == "proxy_pass" else None
    if entry is None:
        response = _fetch(visit, directive, target, request)
    else:
        response = _through_cache(visit, entry, directive, target, request)
    return response if isinstance(response, Refusal) else _reply(visit, target, response, entry)


def _through_cache(
    visit: Visit, entry: caching.Entry, directive: Directive, target: Target, request: Request
) -> Response | Refusal:
    block, bypass = visit.block, caching.is_set(visit, "proxy_cache_bypass")
    old = entry.stored.response if entry.stored and not bypass else None
    if old and entry.is_fresh:
        visit.values["upstream_cache_status"] = "HIT"
        return old
    visit.values["upstream_cache_status"] = "BYPASS" if bypass else "EXPIRED" if old else "MISS"
    headers = without(request.headers, *caching.CONDITIONS)
    if old and block.flag("proxy_cache_revalidate"):
        marks = (("If-Modified-Since", "Last-Modified"), ("If-None-Match", "ETag"))
        headers += tuple((ask, v) for ask, name in marks if (v := header(old.headers, name)))
    method = "GET" if request.method == "HEAD" else request.method
    new = _fetch(visit, directive, target, request._replace(method=method, headers=headers))
    stale = block.words("proxy_cache_use_stale")
    if old and ("error" if isinstance(new, Refusal) else f"http_{new.status}") in stale:
        visit.values["upstream_cache_status"] = "STALE"
        return old
    if isinstance(new, Response):
        if old and new.status == 304:
            visit.values["upstream_cache_status"], new = "REVALIDATED", old
        entry.store(new)
    if old and "updating" in stale and block.flag("proxy_cache_background_update"):
        visit.values["upstream_cache_status"] = "STALE"
        return old
    return new


def _preferred(visit: Visit, name: str, peers: list[Peer]) -> Iterator[int]:
    own = visit.config.groups[name].own if name in visit.config.groups and peers[1:] else {}
    if "ip_hash" in own:
        return hashing.by_address(peers, visit.address)
    if "random" in own:
        return hashing.by_key(peers, visit.machine.table.draw_entropy())
    if "hash" in own and (key := encode(expand(visit, own["hash"][0].args[0]))):
        if own["hash"][0].args[1:]:
            return hashing.on_ring(visit.machine.budget, peers, key)
        return hashing.by_key(peers, key)
    return iter(())


def _fetch(
    visit: Visit, directive: Directive, target: Target, request: Request
) -> Response | Refusal:
    name = addresses.upstream_key(visit.config, target)
    peers = visit.config.upstreams.get(name) or _peers_at_run_time(visit, directive, target)
    if not peers:
        return Refusal(502)
    path = request.target if directive.name == "proxy_pass" else ""
    setting = directive.name.replace("_pass", "_next_upstream")
    reasons = visit.block.words(setting) or ["error", "timeout"]
    tries = 1 if "off" in reasons else int(visit.block.value(f"{setting}_tries", "0"))
    repeatable = request.method not in ("POST", "LOCK", "PATCH") or "non_idempotent" in reasons
    balancer = Balancer(
        name, peers, visit.standings, visit.client.now, _preferred(visit, name, peers)
    )
    while (chosen := balancer.choose()) is not None:
        visit.machine.budget.spend(20 + 2 * len(peers))
        address = peers[chosen].address
        visit.upstream = f"{target.scheme}://{address}{'' if address.port else ':'}{path}"
        if request.hops > MAX_HOPS:
            limit = visit.config.connections
            visit.log("alert", f"{limit} worker_connections are not enough {_CONNECTING}")
            return Refusal(500)
        response = _ask(visit, address, target, request)
        status, failed = response.status, isinstance(response, Refusal)
        _note_attempt(visit, address, status)
        if failed and status == CLIENT_GONE:
            return response
        tries -= 1
        cause = f"http_{status}" if not failed else "timeout" if status == 504 else "error"
        again = cause in reasons and (repeatable or cause == "error")
        again = again and tries != 0 and not balancer.exhausted
        balancer.report(chosen, failed or (again and status not in (403, 404)))
        if not again:
            return response
    visit.upstream = f"{target.scheme}://{target.host}{path}"
    visit.log("error", f"no live upstreams {_CONNECTING}")
    return Refusal(502)


def _peers_at_run_time(visit: Visit, directive: Directive, target: Target) -> list[Peer]:
    """A name that a variable gives is looked up only in DNS, never in /etc/hosts."""
    host = split_endpoint(target.host)[0]
    if host != "unix" and parse_address(host) is None:
        if visit.block.all("resolver"):
            visit.client.unsupported("nginx asking a name server")
        visit.log("error", f"no resolver defined to resolve {host}")
        return []
    try:
        return addresses.implicit_peers(visit.files, directive, target)
    except ConfigError as error:
        visit.log("error", str(error).removesuffix(f" in {directive.place}"))
        return []


def _note_attempt(visit: Visit, address: Address, status: int) -> None:
    times = dict.fromkeys(("response_time", "connect_time", "header_time"), "0.000")
    for key, value in {"addr": str(address), "status": str(status), **times}.items():
        earlier = visit.values.get(f"upstream_{key}")
        visit.values[f"upstream_{key}"] = f"{earlier}, {value}" if earlier else value


def _request(visit: Visit, target: Target, computed: bool) -> Request:
    query = f"?{visit.args}" if visit.args else ""
    if target.uri and computed:
        uri = target.uri
    elif target.uri and not visit.rewritten:
        uri = target.uri + escape_uri(visit.uri[len(visit.location.path) :]) + query
    elif visit.internal or visit.uri != visit.first_uri:
        uri = escape_uri(visit.uri) + query
    else:
        uri = visit.request.target
    on_socket = target.host.startswith("unix:")
    usual = ":443" if target.scheme == "https" else ":80"
    visit.values["proxy_host"] = "localhost" if on_socket else target.host.removesuffix(usual)
    visit.values["proxy_port"] = "" if on_socket else split_endpoint(target.host)[1] or usual[1:]
    chosen = tuple(
        (d.args[0], expand(visit, d.args[1])) for d in visit.block.all("proxy_set_header")
    )
    names = [name.lower() for name, _ in chosen]
    usual_headers = (("Host", visit.values["proxy_host"]), ("Connection", "close"))
    theirs = without(visit.request.headers, "host", "connection", *names, *_NOT_SENT_ON)
    block, body = visit.block, visit.request.body
    if not visit.server.flag("underscores_in_headers"):
        theirs = tuple(pair for pair in theirs if "_" not in pair[0])
    theirs = theirs if block.flag("proxy_pass_request_headers", True) else ()
    if block.all("proxy_set_body"):
        body = encode(expand(visit, block.value("proxy_set_body")))
    elif visit.subrequest or not block.flag("proxy_pass_request_body", True):
        body = b""
    sized = body or header(theirs, "Content-Length")
    length = (("Content-Length", str(len(body)) if sized else ""),)
    headers = (
        *chosen,
        *without(usual_headers + length, *names),
        *without(theirs, "content-length"),
    )
    return Request(
        expand(visit, block.value("proxy_method")) or visit.method,
        uri,
        tuple(pair for pair in headers if pair[1]),
        body,
        f"HTTP/{visit.block.value('proxy_http_version', '1.0')}",
        target.scheme == "https",
        visit.request.hops + 1,
    )


def _connect(visit: Visit, address: Address) -> Connection | None:
    network = visit.machine.network
    visit.shared.number_connection()
    try:
        if address.port:
            return network.connect(address.host, address.port)
        return network.connect_unix(visit.files, address.host)
    except OSError as error:
        refused = error.errno == errno.ECONNREFUSED
        call = "connect()" if refused and address.port else f"connect() to {address}"
        level = "error" if refused or address.port else "crit"
        visit.log(level, f"{call} failed {reason(error)} {_CONNECTING}")
        return None


def _ask(visit: Visit, address: Address, target: Target, request: Request) -> Response | Refusal:
    client, connection = visit.client, _connect(visit, address)
    if connection is None:
        return Refusal(502)
    if target.scheme not in ("http", "https"):
        client.unsupported(f"nginx speaking {target.scheme} to a program")
    if request.secure and tls_offer(connection, "") is None:
        visit.log(
            "error",
            "SSL_do_handshake() failed (SSL: error:0A00010B:SSL routines::wrong version number) "
            "while SSL handshaking to upstream",
        )
        return Refusal(502)
    patience = (parse_milliseconds(visit.block.value("proxy_read_timeout", "60")) or 0) / 1000
    deadline = min(client.now + patience, visit.request.deadline)
    exchange = Exchange(client, connection, request._replace(deadline=deadline))
    exchange.wait(client, deadline)
    if exchange.response is not None:
        return exchange.response
    if client.now >= visit.request.deadline:
        return Refusal(CLIENT_GONE)
    if client.now >= deadline:
        visit.log("error", f"upstream timed out (110: Connection timed out) {_READING}")
        return Refusal(504)
    if exchange.heard:
        client.unsupported("nginx passing on a reply that is not HTTP")
    visit.log("error", f"upstream prematurely closed connection {_READING}")
    return Refusal(502)


def _reply(
    visit: Visit, target: Target, response: Response, entry: caching.Entry | None
) -> Outcome:
    block, status = visit.block, response.status
    for name, value in response.headers:
        visit.values[f"upstream_http_{name.lower().replace('-', '_')}"] = value
    visit.values["upstream_response_length"] = str(len(response.body))
    has_page = any(str(status) in page.args[:-1] for page in block.all("error_page"))
    if has_page and block.flag("proxy_intercept_errors"):
        return Refusal(status)
    inner = header(response.headers, "X-Accel-Redirect")
    if inner and "x-accel-redirect" not in map(str.lower, block.words("proxy_ignore_headers")):
        visit.method = visit.method if visit.method == "HEAD" or inner[0] == "@" else "GET"
        visit.upstream = ""
        visit.kept = tuple(pair for pair in response.headers if pair[0].lower() in _KEPT)
        return Jump(*inner.partition("?")[::2])
    passed = [name.lower() for name in block.words("proxy_pass_header")]
    hidden = (*_HIDDEN, *map(str.lower, block.words("proxy_hide_header")))
    headers = without(response.headers, *_NOT_SENT_BACK, *(n for n in hidden if n not in passed))
    headers = tuple((k, _cookie(visit, v) if k.lower() == "set-cookie" else v) for k, v in headers)
    ranges = entry is not None and header(headers, "Accept-Ranges") is not None
    headers = without(headers, "accept-ranges") if ranges else headers
    location = _redirected(visit, target, header(headers, "Location") or "")
    headers = tuple(
        (k, location if location and k.lower() == "location" else v) for k, v in headers
    )
    length = header(response.headers, "Content-Length") or ""
    return Reply(
        status,
        response.body,
        header(response.headers, "Content-Type") or "",
        int(length) if length.isascii() and length.isdigit() and len(length) < 19 else None,
        location=location if location.startswith("/") else "",
        reason=response.reason,
        headers=without(headers, "location") if location.startswith("/") else headers,
        allows_ranges=ranges,
    )


def _redirected(visit: Visit, target: Target, location: str) -> str:
    """What `proxy_redirect` makes of a Location header. Empty if it leaves it alone."""
    origin = f"{target.scheme}://{target.host}"
    usual = (origin + target.uri, visit.location.path) if target.uri else (f"{origin}/", "/")
    rules = [directive.args for directive in visit.block.all("proxy_redirect")] or [usual]
    return _replaced(visit, [usual if rule == ("default",) else rule for rule in rules], location)


def _replaced(visit: Visit, rules: list[tuple[str, ...]], text: str) -> str:
    for old, new in (rule for rule in rules if rule != ("off",) and text):
        if old in visit.config.patterns:
            if visit.matches(visit.config.patterns[old], text):
                return expand(visit, new)
        elif text.startswith(start := expand(visit, old)):
            return expand(visit, new) + text[len(start) :]
    return ""


def _cookie(visit: Visit, cookie: str) -> str:
    def change(match: re.Match[str]) -> str:
        kind, value = match[2].lower(), match[3]
        rules = [directive.args for directive in visit.block.all(f"proxy_cookie_{kind}")]
        if kind == "domain":
            value = value.removeprefix(".").lower()
            rules = [(rule[0].removeprefix("."), *rule[1:]) for rule in rules]
            rules = [rule for rule in rules if rule[0][:1] in "~$" or rule[0].lower() == value]
        changed = _replaced(visit, rules, value)
        return (
            match[1] + match[3].lower().removesuffix(value) * (kind == "domain") + changed
            if changed
            else match[0]
        )

    return re.sub(r"(?i)(; *+(path|domain)=)([^;]*)", change, cookie)
