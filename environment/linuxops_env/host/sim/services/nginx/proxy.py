"""Passing a request on to another server on the host."""

import errno
from typing import Final

from linuxops_env.host.formats.nginx_syntax import ConfigError, Directive, reason
from linuxops_env.host.sim.kernel.network import Connection, split_endpoint
from linuxops_env.host.sim.kernel.resolver import parse_address
from linuxops_env.host.sim.programs.network.http import (
    Headers,
    Request,
    Response,
    exchange,
    header,
    server_of,
    without,
)
from linuxops_env.host.sim.services.nginx import addresses
from linuxops_env.host.sim.services.nginx.balancing import Balancer
from linuxops_env.host.sim.services.nginx.config import Address, Peer, Target
from linuxops_env.host.sim.services.nginx.static import escape_uri
from linuxops_env.host.sim.services.nginx.variables import expand
from linuxops_env.host.sim.services.nginx.visit import Refusal, Reply, Visit

# Real nginx follows a loop of proxies until it has no connections left.
MAX_HOPS: Final = 12
_NOT_SENT_ON: Final = ("transfer-encoding", "te", "keep-alive", "expect", "upgrade")
_NOT_SENT_BACK: Final = (
    "date", "server", "x-pad", "connection", "keep-alive", "transfer-encoding", "content-length",
    "content-type",
)  # fmt: skip
_CONNECTING: Final = "while connecting to upstream"
_READING: Final = "while reading response header from upstream"


def pass_directive(visit: Visit) -> Directive | None:
    """An `if` or a `limit_except` has its location's; a nested location has not."""
    for block in (visit.block, visit.location):
        for name in addresses.PASSES:
            if name in block.own:
                return block.own[name][0]
    return None


def forward(visit: Visit, directive: Directive) -> Reply | Refusal:
    url = expand(visit, directive.args[0])
    target = addresses.parse_target(directive.name, url)
    if target is None:
        visit.log("error", f'invalid URL prefix in "{url}"')
        return Refusal(500)
    name = addresses.upstream_key(visit.config, target)
    peers = visit.config.upstreams.get(name) or _peers_at_run_time(visit, directive, target)
    if not peers:
        return Refusal(502)
    request = _request(visit, target, "$" in directive.args[0])
    path = request.target if directive.name == "proxy_pass" else ""
    balancer = Balancer(name, peers, visit.standings, visit.client.now)
    while (chosen := balancer.choose()) is not None:
        visit.client.machine.budget.spend(20 + 2 * len(peers))
        address = peers[chosen].address
        visit.upstream = f"{target.scheme}://{address}{'' if address.port else ':'}{path}"
        if request.hops > MAX_HOPS:
            limit = visit.config.connections
            visit.log("alert", f"{limit} worker_connections are not enough {_CONNECTING}")
            return Refusal(500)
        response = _ask(visit, address, target, request)
        balancer.report(chosen, response is None)
        _note_attempt(visit, address, response.status if response else 502)
        if response is not None:
            return _reply(visit, target, response)
        if balancer.exhausted:
            return Refusal(502)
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
    headers = (*chosen, *without(usual_headers, *names), *(h for h in theirs if "_" not in h[0]))
    return Request(
        visit.method,
        uri,
        tuple(pair for pair in headers if pair[1]),
        visit.request.body,
        f"HTTP/{visit.block.value('proxy_http_version', '1.0')}",
        target.scheme == "https",
        visit.request.hops + 1,
    )


def _connect(visit: Visit, address: Address) -> Connection | None:
    network = visit.client.machine.network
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


def _ask(visit: Visit, address: Address, target: Target, request: Request) -> Response | None:
    client, connection = visit.client, _connect(visit, address)
    if connection is None:
        return None
    if target.scheme not in ("http", "https"):
        client.unsupported(f"nginx speaking {target.scheme} to a program")
    server = server_of(client, connection)[0]
    if request.secure and server.handshake(client.machine.budget, connection, "") is None:
        visit.log(
            "error",
            "SSL_do_handshake() failed (SSL: error:0A00010B:SSL routines::wrong version number) "
            "while SSL handshaking to upstream",
        )
        return None
    response = exchange(client, connection, request)
    if isinstance(response, Response):
        return response
    if response:
        client.unsupported("nginx passing on a reply that is not HTTP")
    visit.log("error", f"upstream prematurely closed connection {_READING}")
    return None


def _reply(visit: Visit, target: Target, response: Response) -> Reply | Refusal:
    block, status = visit.block, response.status
    for name, value in response.headers:
        visit.values[f"upstream_http_{name.lower().replace('-', '_')}"] = value
    visit.values["upstream_response_length"] = str(len(response.body))
    has_page = any(str(status) in page.args[:-1] for page in block.all("error_page"))
    if has_page and block.flag("proxy_intercept_errors"):
        return Refusal(status)
    if header(response.headers, "X-Accel-Redirect"):
        visit.client.unsupported("X-Accel-Redirect")
    hidden = map(str.lower, block.words("proxy_hide_header"))
    headers: Headers = without(response.headers, *_NOT_SENT_BACK, *hidden)
    location = _redirected(visit, target, header(headers, "Location") or "")
    length = header(response.headers, "Content-Length") or ""
    return Reply(
        status,
        response.body,
        header(response.headers, "Content-Type") or "",
        int(length) if length.isascii() and length.isdigit() and len(length) < 19 else None,
        location=location,
        reason=response.reason,
        headers=without(headers, "location") if location else headers,
    )


def _redirected(visit: Visit, target: Target, location: str) -> str:
    """What `proxy_redirect` makes of a Location header. Empty if it leaves it alone."""
    origin = f"{target.scheme}://{target.host}"
    usual = (origin + target.uri, visit.location.path) if target.uri else (f"{origin}/", "/")
    for rule in [directive.args for directive in visit.block.all("proxy_redirect")] or [usual]:
        if rule == ("off",):
            break
        old, new = usual if len(rule) == 1 else (expand(visit, part) for part in rule)
        if location.startswith(old):
            return new + location[len(old) :]
    return ""
