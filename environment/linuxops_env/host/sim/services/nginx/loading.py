"""Loading a configuration: reading it, then the checks that need all of it."""

from collections.abc import Callable
from functools import partial
from typing import Final

from linuxops_env.host.formats.nginx_syntax import ConfigError, Directive, UnmodelledError
from linuxops_env.host.sim.kernel.files import Files
from linuxops_env.host.sim.kernel.network import split_endpoint
from linuxops_env.host.sim.kernel.rereading import Rereader
from linuxops_env.host.sim.services.nginx import addresses, consistency, variables
from linuxops_env.host.sim.services.nginx.certificates import check_other_files, load_certificate
from linuxops_env.host.sim.services.nginx.config import (
    DEFAULT_ACCESS_LOG,
    Address,
    Block,
    Config,
    Port,
)
from linuxops_env.host.sim.services.nginx.reader import Reader

MAX_HELD: Final = 256
_REREADER: Final = Rereader[Config]()


def load(files: Files, path: str, preamble: str, warn: Callable[[str], None]) -> Config:
    """`preamble` is the text of `-g`. Raises ConfigError or UnmodelledError."""
    return _REREADER.read(files, (path, preamble), warn, partial(_load, path, preamble))


def _load(path: str, preamble: str, files: Files, warn: Callable[[str], None]) -> Config:
    reader = Reader(files, path, warn)
    reader.read(preamble)
    config = reader.config
    if len(config.ports) + len(config.log_paths) > MAX_HELD:
        raise UnmodelledError(f"more than {MAX_HELD} ports and log files")
    for directive in reader.passes:
        _find_upstream(config, files, directive)
    for name, group in config.groups.items():
        if all(peer.backup for peer in config.upstreams[name]):
            raise group.opener.error(f'no servers in upstream "{group.opener.args[0]}"')
    for server in config.servers:
        consistency.check_server(reader.budget, config, server, reader.end_of_http, warn)
        load_certificate(config, files, server, warn)
        check_other_files(config, files, server, reader.end_of_http)
        if not server.all("access_log") and DEFAULT_ACCESS_LOG not in config.log_paths:
            config.log_paths.append(DEFAULT_ACCESS_LOG)
    for server in config.servers:
        _check_locations(server)
    for port in config.ports.values():
        usable = port.fallback in config.chains or (
            port.fallback.flag("ssl_reject_handshake")
            and all(s in config.chains or s.flag("ssl_reject_handshake") for s in port.servers)
        )
        if port.ssl_place and not usable:
            raise ConfigError(
                'no "ssl_certificate" is defined for the "listen ... ssl" directive '
                f"in {port.fallback.opener.place}"
            )
        if port.fallback.flag("ssl"):
            port.flags.add("ssl")
    for address, port in config.ports.items():
        _index_names(reader, address, port)
    for name in reader.used:
        if name not in reader.defined and not variables.is_built_in(name):
            raise ConfigError(f'unknown "{name}" variable')
    return config


def _find_upstream(config: Config, files: Files, directive: Directive) -> None:
    target = addresses.parse_target(directive.name, directive.args[0])
    if target is None or "$" in directive.args[0]:
        return
    name, port = split_endpoint(target.host)
    if port and name.lower() in config.upstreams:
        raise directive.error(f'upstream "{name}" may not have port {port}')
    key = addresses.upstream_key(config, target)
    if key not in config.upstreams:
        config.upstreams[key] = addresses.implicit_peers(files, directive, target)


def _check_locations(block: Block) -> None:
    seen = set()
    for location in block.locations:
        key = (location.modifier == "=", location.path)
        if location.pattern is None and location.modifier != "@":
            if key in seen:
                raise location.opener.error(f'duplicate location "{location.path}"')
            seen.add(key)
        _check_locations(location)


def _index_names(reader: Reader, address: Address, port: Port) -> None:
    """A server that is alone at its address needs no table, so its names are not checked."""
    shared = len(port.servers) > 1
    for server in port.servers:
        names = [(d, name) for d in server.all("server_name") for name in d.args]
        reader.budget.spend(2 * len(names))
        for directive, name in names or [(server.opener, "")]:
            if name.startswith("~"):
                port.patterns.append((reader.pattern(directive, name[1:], True), server))
                continue
            name = name.lower()
            rest = name[2:] if name.startswith("*.") else name.removesuffix(".*")
            if shared and ("*" in rest or ".." in name):
                raise ConfigError(f'invalid server name or wildcard "{name}" on {address}')
            keys = [name[1:], f"*{name}"] if name.startswith(".") else [name]
            if shared and any(key in port.names for key in keys):
                reader.warn(f'conflicting server name "{name}" on {address}, ignored')
            else:
                port.names.update(dict.fromkeys(keys, server))
    if shared:
        exact = [name for name in port.names if "*" not in name and f"*.{name}" not in port.names]
        consistency.check_hash(reader.budget, port.fallback, "server_names", exact, reader.warn)
