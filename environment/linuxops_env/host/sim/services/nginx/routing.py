"""Which server and which location answer a request."""

from collections.abc import Callable
from urllib.parse import unquote

from linuxops_env.host.sim.kernel.network import Connection
from linuxops_env.host.sim.services.nginx.addresses import PASSES, name_patterns
from linuxops_env.host.sim.services.nginx.config import Address, Block, Config, Port
from linuxops_env.host.sim.services.nginx.regexes import Pattern
from linuxops_env.host.sim.services.nginx.visit import Visit

_HEX = frozenset("0123456789abcdefABCDEF")


def port_of(config: Config, connection: Connection) -> Port:
    address = Address(connection.address, connection.port)
    return config.ports.get(address) or config.ports[address.wildcard]


def find_server(port: Port, host: str, matches: Callable[[Pattern, str], object]) -> Block:
    """The exact name, then the longest leading wildcard, the longest trailing one, the patterns."""
    for name in name_patterns(host):
        if name in port.names:
            return port.names[name]
    return next((server for p, server in port.patterns if matches(p, host)), port.fallback)


def normal_uri(path: str) -> str | None:
    """Decoded, with no `.`, `..` or doubled slash. None if it is malformed or climbs too high."""
    if not all(len(rest) > 1 and _HEX.issuperset(rest[:2]) for rest in path.split("%")[1:]):
        return None
    decoded = unquote(path, errors="surrogateescape")
    if not path.startswith("/") or " " in path or "\0" in decoded:
        return None
    kept: list[str] = []
    parts = decoded.split("/")
    for part in parts:
        if part == "..":
            if not kept:
                return None
            kept.pop()
        elif part not in ("", "."):
            kept.append(part)
    return "/" + "/".join([*kept, ""] if kept and parts[-1] in ("", ".", "..") else kept)


def find_location(visit: Visit, block: Block) -> tuple[Block, bool]:
    """The best location within a block, or the block itself; and whether the search is over."""
    uri, longest = visit.uri, None
    visit.machine.budget.spend(len(block.locations))
    for location in block.locations:
        if location.modifier == "=" and location.path == uri:
            return location, True
        is_prefix = location.modifier in ("", "^~") and uri.startswith(location.path)
        if is_prefix and (longest is None or len(location.path) > len(longest.path)):
            longest = location
    if longest is None or longest.path != uri:
        for location in block.locations:
            if lacks_slash(location, uri):
                return location, True
    best, final = find_location(visit, longest) if longest else (block, False)
    if final or (longest and longest.modifier == "^~"):
        return best, final
    for location in block.locations:
        if location.pattern and visit.matches(location.pattern, uri):
            return find_location(visit, location)[0], True
    return best, False


def lacks_slash(location: Block, uri: str) -> bool:
    """A proxied location that ends in a slash redirects the same path without one."""
    is_proxied = not location.own.keys().isdisjoint(PASSES)
    return is_proxied and location.pattern is None and location.path == f"{uri}/"
