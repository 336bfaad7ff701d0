"""The directives that declare a zone of shared memory, or use one."""

import re
from typing import Final

from linuxops_env.host.formats.nginx_syntax import Directive
from linuxops_env.host.sim.services.nginx.config import Block, Config, Zone, from_prefix
from linuxops_env.host.sim.services.nginx.directives import (
    parse_milliseconds,
    parse_number,
    parse_offset,
    parse_size,
    parse_time,
)

_SMALLEST: Final = 32768
_SMALLEST_CACHE: Final = 8192
_CACHE_NUMBERS: Final = {
    "inactive": parse_time, "max_size": parse_offset, "min_free": parse_offset,
    "loader_files": parse_number, "loader_sleep": parse_milliseconds,
    "loader_threshold": parse_milliseconds, "manager_files": parse_number,
    "manager_sleep": parse_milliseconds, "manager_threshold": parse_milliseconds,
}  # fmt: skip


def _zone(config: Config, directive: Directive, name: str, use: str, size: int = 0) -> Zone:
    """A use may come before the declaration, which alone gives the size."""
    zone = config.zones.setdefault(name, Zone(use))
    subject = f'shared memory zone "{name}"'
    if zone.use != use:
        raise directive.error(f"the {subject} is already declared for a different use")
    if size and zone.size not in (0, size):
        raise directive.error(
            f"the size {size} of {subject} conflicts with already declared size {zone.size}"
        )
    zone.size = zone.size or size
    return zone


def _name_and_size(directive: Directive, parameter: str, noun: str, least: int) -> tuple[str, int]:
    name, _, text = parameter.partition("=")[2].partition(":")
    size = parse_size(text)
    if size is None:
        raise directive.error(f'invalid {noun} size "{parameter}"')
    if size < least:
        raise directive.error(f'{noun} "{parameter}" is too small')
    return name, size


def declare_limit(config: Config, directive: Directive, block: Block) -> None:
    name, size, rate, use = "", 0, 1000, directive.name.removesuffix("_zone")
    for parameter in directive.args[1:]:
        if parameter.startswith("zone="):
            name, size = _name_and_size(directive, parameter, "zone", _SMALLEST)
        elif parameter.startswith("rate=") and use == "limit_req":
            match = re.fullmatch("0*([1-9][0-9]{0,9})(r/s|r/m|)", parameter[5:])
            if match is None:
                raise directive.error(f'invalid rate "{parameter}"')
            rate = int(match[1]) * 1000 // (60 if match[2] == "r/m" else 1)
        else:
            raise directive.invalid(parameter)
    if not name:
        raise directive.error(f'"{directive.name}" must have "zone" parameter')
    zone = _zone(config, directive, name, use, size)
    if zone.key:
        raise directive.error(f'{directive.name} "{name}" is already bound to key "{zone.key}"')
    zone.key, zone.rate = directive.args[0], rate


def limit_requests(config: Config, directive: Directive, block: Block) -> None:
    zone = ""
    for parameter in directive.args:
        name, equals, value = parameter.partition("=")
        if name == "zone" and equals:
            _zone(config, directive, value, "limit_req")
            zone = parameter
        elif name in ("burst", "delay") and equals:
            if not parse_number(value):
                raise directive.error(f'invalid {name} value "{parameter}"')
        elif parameter != "nodelay":
            raise directive.invalid(parameter)
    if not zone:
        raise directive.error('"limit_req" must have "zone" parameter')
    if any(zone in other.args for other in block.own.get("limit_req", [])[-64:]):
        raise directive.complaint("is duplicate")


def limit_connections(config: Config, directive: Directive, block: Block) -> None:
    name, text = directive.args
    _zone(config, directive, name, "limit_conn")
    if any(other.args[0] == name for other in block.own.get("limit_conn", [])[-64:]):
        raise directive.complaint("is duplicate")
    if not parse_number(text):
        raise directive.error(f'invalid number of connections "{text}"')
    if int(text) > 65535:
        raise directive.error("connection limit must be less 65536")


def declare_cache(config: Config, directive: Directive, block: Block) -> None:
    name, size, given = "", 0, {"levels": "", "inactive": "10m"}
    for parameter in directive.args[1:]:
        key, _, value = parameter.partition("=")
        if key == "keys_zone":
            name, size = _name_and_size(directive, parameter, "keys zone", _SMALLEST_CACHE)
        elif key == "levels":
            if not re.fullmatch("[12](:[12]){0,2}:?", value):
                raise directive.error(f'invalid "levels" "{parameter}"')
        elif key == "use_temp_path":
            if value not in ("on", "off"):
                raise directive.error(
                    f'invalid use_temp_path value "{parameter}", it must be "on" or "off"'
                )
        elif key not in _CACHE_NUMBERS:
            raise directive.invalid(parameter)
        elif _CACHE_NUMBERS[key](value) is None:
            raise directive.error(f'invalid {key} value "{parameter}"')
        given[key] = value
    if not name:
        raise directive.error(f'"{directive.name}" must have "keys_zone" parameter')
    path = from_prefix(directive.args[0].removesuffix("/"))
    if path in config.directories:
        earlier = config.directories[path]
        raise directive.error(f'the same path name "{path}" used in {earlier} and')
    config.directories[path] = directive.place
    zone = _zone(config, directive, name, directive.name.removesuffix("_path"), size)
    if zone.path:
        raise directive.error(f'duplicate zone "{name}"')
    zone.path, zone.inactive = path, parse_time(given["inactive"]) or 0
    zone.levels = tuple(int(level) for level in given["levels"].split(":") if level)


def use_cache(config: Config, directive: Directive, block: Block) -> None:
    if directive.args[0] != "off" and "$" not in directive.args[0]:
        _zone(config, directive, directive.args[0], directive.name)


def session_cache(config: Config, directive: Directive, block: Block) -> None:
    for word in directive.args:
        if re.fullmatch("off|none|builtin(:[0-9]+)?", word):
            continue
        kind, name, text = [*word.split(":", 2), "", ""][:3]
        if kind != "shared" or not name or (size := parse_size(text)) is None:
            raise directive.error(f'invalid session cache "{word}"')
        if size < _SMALLEST:
            raise directive.error(f'session cache "{word}" is too small')
        _zone(config, directive, name, "ssl", size)


def upstream_zone(config: Config, directive: Directive, block: Block) -> None:
    name, *text = directive.args
    size = parse_size(text[0]) if text else 0
    if size is None:
        raise directive.error(f'invalid zone size "{text[0]}"')
    if text and size < _SMALLEST:
        raise directive.error(f'zone "{name}" is too small')
    _zone(config, directive, name, "upstream", size)
