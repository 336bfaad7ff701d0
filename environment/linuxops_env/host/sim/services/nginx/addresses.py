"""The directives that name an address: `listen`, an upstream's `server` and `proxy_pass`."""

import ipaddress
import re
from collections.abc import Callable

from linuxops_env.host.formats.nginx_syntax import Directive, UnmodelledError
from linuxops_env.host.sim.kernel.files import Files
from linuxops_env.host.sim.kernel.network import parse_port, split_endpoint
from linuxops_env.host.sim.kernel.resolver import resolve_to_dial
from linuxops_env.host.sim.services.nginx.config import (
    Address,
    Block,
    Config,
    Network,
    Peer,
    Port,
    Target,
)
from linuxops_env.host.sim.services.nginx.directives import parse_number, parse_size, parse_time

PASSES = ("proxy_pass", "fastcgi_pass", "uwsgi_pass", "scgi_pass", "grpc_pass", "memcached_pass")
_SOCKET_OPTIONS = (
    "backlog", "bind", "deferred", "fastopen", "ipv6only", "rcvbuf", "reuseport", "sndbuf",
    "so_keepalive",
)  # fmt: skip


def _network(text: str) -> Network | None:
    if not re.fullmatch(r"[0-9A-Fa-f.:]+(/[0-9]{1,3})?", text):
        return None
    try:
        return ipaddress.ip_network(text, strict=False)
    except ValueError:
        return None


def parse_network(text: str, directive: Directive, warn: Callable[[str], None]) -> Network | None:
    network = _network(text)
    if network and network.network_address != ipaddress.ip_address(text.partition("/")[0]):
        warn(f"low address bits of {text} are meaningless in {directive.place}")
    return network


def is_within(address: str, text: str) -> bool:
    if text in ("all", address) or address == "unix:":
        return text in ("all", address)
    network = _network(text)
    return network is not None and ipaddress.ip_address(address) in network


def name_patterns(host: str) -> list[str]:
    """The name, and then the wildcards that cover it, in the order that they are tried."""
    labels = host[:255].split(".")
    leading = (".".join(["*", *labels[at:]]) for at in range(1, len(labels)))
    trailing = (".".join([*labels[:at], "*"]) for at in range(len(labels) - 1, 0, -1))
    return [host, *leading, *trailing]


def _syntax_mistake(text: str) -> str:
    """Of `host`, `host:port` or `[address]:port`."""
    if "/" in text or (text.startswith("[") and "]" not in text):
        return "invalid host"
    bracketed = text.startswith("[")
    host, colon, port = text.rpartition("]")[2].partition(":")
    if colon and parse_port(port) is None:
        return "invalid port"
    return "" if host or bracketed else "no host"


def _listen_addresses(files: Files, directive: Directive) -> list[Address]:
    text = directive.args[0]
    if text.startswith("unix:"):
        return [Address(text[5:])]
    if problem := _syntax_mistake(text):
        raise directive.error(f'{problem} in "{text}" of the "listen" directive')
    host, port_text = ("*", text) if text.isdigit() else split_endpoint(text)
    port = parse_port(port_text or "80")
    hosts = ["0.0.0.0"] if host == "*" else resolve_to_dial(files, host)
    if port is None or not hosts:
        problem = "invalid port" if port is None else "host not found"
        raise directive.error(f'{problem} in "{text}" of the "listen" directive')
    return [Address(host, port) for host in hosts]


def add_listen(config: Config, files: Files, server: Block, directive: Directive) -> None:
    for address in _listen_addresses(files, directive):
        port = config.ports.setdefault(address, Port())
        if server in port.servers[-1:]:
            raise directive.error(f"a duplicate listen {address}")
        port.servers.append(server)
        had_options = not port.flags.isdisjoint(_SOCKET_OPTIONS)
        for parameter in directive.args[1:]:
            name, _, value = parameter.partition("=")
            if parameter in ("default_server", "default"):
                if port.default is not None:
                    raise directive.error(f"a duplicate default server for {address}")
                port.default = server
            elif parameter == "ipv6only=off":
                raise UnmodelledError(f"listen ... {parameter}")
            elif name in ("rcvbuf", "sndbuf") and parse_size(value) is None:
                raise directive.error(f'invalid {name} "{parameter}"')
            elif name not in _SOCKET_OPTIONS and parameter not in (
                "ssl",
                "http2",
                "proxy_protocol",
            ):
                raise directive.invalid(parameter)
            elif name in _SOCKET_OPTIONS and had_options:
                raise directive.error(f"duplicate listen options for {address}")
            elif name == "backlog":
                port.backlog = parse_number(value) or 0
                if not port.backlog:
                    raise directive.error(f'invalid backlog "{parameter}"')
            port.flags.add(name)
        if "ssl" in directive.args:
            port.ssl_place = port.ssl_place or directive.place


def peer_addresses(files: Files, directive: Directive, text: str, usual_port: int) -> list[Address]:
    if text.startswith("unix:"):
        return [Address(text[5:].removesuffix(":"))]
    if problem := _syntax_mistake(text):
        raise directive.error(f'{problem} in upstream "{text}"')
    host, port_text = split_endpoint(text)
    port = parse_port(port_text or str(usual_port))
    if port is None:
        raise directive.error(f'{"invalid" if port_text else "no"} port in upstream "{text}"')
    hosts = resolve_to_dial(files, host)
    if not hosts:
        named = text if directive.name == "server" else host
        raise directive.error(f'host not found in upstream "{named}"')
    return [Address(host, port) for host in hosts]


def parse_peers(files: Files, directive: Directive) -> list[Peer]:
    numbers = {"weight": 1, "max_fails": 1, "fail_timeout": 10, "max_conns": 0}
    for parameter in directive.args[1:]:
        name, _, text = parameter.partition("=")
        value = (parse_time if name == "fail_timeout" else parse_number)(text)
        if name in numbers and value is not None and (value or name != "weight"):
            numbers[name] = value
        elif parameter not in ("backup", "down"):
            raise directive.invalid(parameter)
    weight, max_fails, fail_timeout, _ = numbers.values()
    backup, down = "backup" in directive.args, "down" in directive.args
    return [
        Peer(address, weight, max_fails, fail_timeout, backup, down, directive.args[0])
        for address in peer_addresses(files, directive, directive.args[0], 80)
    ]


def parse_target(name: str, text: str) -> Target | None:
    """None if the URL of a `proxy_pass` has no scheme that it knows."""
    if name != "proxy_pass":
        address = re.sub("^(grpcs?|s?uwsgi)://", "", text)
        return Target(name.removesuffix("_pass"), address, "")
    scheme, _, rest = text.partition("://")
    if scheme.lower() not in ("http", "https") or "://" not in text:
        return None
    if rest.startswith("unix:"):
        path, _, uri = rest[5:].partition(":")
        return Target(scheme.lower(), f"unix:{path}", uri)
    host, slash, uri = rest.partition("/")
    return Target(scheme.lower(), host, slash + uri)


def upstream_key(config: Config, target: Target) -> str:
    """A named group, or else the implicit one of a single address."""
    name = target.host.lower()
    return name if name in config.upstreams else f"{target.scheme}://{target.host}"


def implicit_peers(files: Files, directive: Directive, target: Target) -> list[Peer]:
    usual_port = {"http": 80, "https": 443}.get(target.scheme, 0)
    return [Peer(a) for a in peer_addresses(files, directive, target.host, usual_port)]
