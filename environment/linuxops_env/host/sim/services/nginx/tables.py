"""The lines inside `map`, `geo`, `split_clients` and `types`, which are entries, not directives."""

import re
from collections.abc import Callable

from linuxops_env.host.formats.nginx_syntax import Directive, UnmodelledError
from linuxops_env.host.sim.services.nginx.addresses import parse_network
from linuxops_env.host.sim.services.nginx.config import Map
from linuxops_env.host.sim.services.nginx.regexes import Pattern


def add_new_type(types: dict[str, str] | None, words: tuple[str, ...]) -> bool:
    """The short way for most lines of mime.types. False if the line is not of that kind."""
    if types is None or len(words) != 2 or words[0] == "include" or words[1].lower() in types:
        return False
    types[words[1].lower()] = words[0]
    return True


def add_types(types: dict[str, str], entry: Directive, warn: Callable[[str], None]) -> None:
    for extension in map(str.lower, entry.args):
        if extension in types:
            warn(
                f'duplicate extension "{extension}", content type: "{entry.name}", '
                f'previous content type: "{types[extension]}" in {entry.place}'
            )
        types[extension] = entry.name


def add_mapping(
    table: Map, entry: Directive, pattern: Callable[[Directive, str, bool], Pattern]
) -> None:
    if entry.name in ("hostnames", "volatile") and not entry.args:
        table.flags.add(entry.name)
        return
    if len(entry.args) != 1:
        raise entry.error("invalid number of the map parameters")
    key, value = entry.name, entry.args[0]
    if key == "default":
        if key in table.flags:
            raise entry.error("duplicate default map parameter")
        table.default = value
        table.flags.add(key)
    elif key.startswith("~"):
        table.patterns.append((pattern(entry, key[1:].removeprefix("*"), key[1:2] == "*"), value))
    else:
        literal = key.removeprefix("\\").lower()
        both = "hostnames" in table.flags and literal.startswith(".")
        for each in [literal[1:], f"*{literal}"] if both else [literal]:
            if each in table.exact:
                raise entry.error(f'conflicting parameter "{key}"')
            table.exact[each] = value


def add_network(table: Map, entry: Directive, warn: Callable[[str], None]) -> None:
    if entry.name in ("ranges", "proxy", "proxy_recursive", "delete"):
        raise UnmodelledError(f"{entry.name} in geo")
    if len(entry.args) != 1:
        raise entry.error("invalid number of the geo parameters")
    value = entry.args[0]
    if entry.name == "default":
        table.default = value
        return
    network = parse_network(entry.name, entry, warn)
    if network is None:
        raise entry.error(f'invalid network "{entry.name}"')
    if network in table.networks:
        warn(
            f'duplicate network "{entry.name}", value: "{value}", '
            f'old value: "{table.networks[network]}" in {entry.place}'
        )
    table.networks[network] = value


def add_share(table: Map, entry: Directive) -> None:
    """Shares are in hundredths of a percent, and 0 takes the rest."""
    match = re.fullmatch(r"([0-9]{1,3})(?:\.([0-9]{0,2}))?%", entry.name)
    share = int(match[1] + (match[2] or "").ljust(2, "0")) if match else 0
    if not share and entry.name != "*":
        raise entry.error(f'invalid percent value "{entry.name}"')
    table.shares.append((share, "".join(entry.args[:1])))
