"""What nginx checks when the `http` block closes, since it depends on inherited settings."""

from collections.abc import Callable, Iterator, Sequence
from typing import Final

from linuxops_env.host.formats.nginx_syntax import ConfigError, UnmodelledError
from linuxops_env.host.sim.kernel.budget import Budget
from linuxops_env.host.sim.kernel.files import encode
from linuxops_env.host.sim.services.nginx.config import Block, Config
from linuxops_env.host.sim.services.nginx.directives import parse_size

_GATEWAYS: Final = ("proxy", "fastcgi", "uwsgi", "scgi")
_USUAL_HEADERS: Final = (
    "host", "connection", "content-length", "transfer-encoding", "te", "keep-alive", "expect",
    "upgrade",
)  # fmt: skip
_MOST_BUCKETS: Final = {"server_names": 512, "map": 2048, "proxy_headers": 512, "types": 1024}
_POINTER: Final = 8
_CACHE_LINE: Final = 64


def within(block: Block) -> Iterator[Block]:
    yield block
    for location in block.locations:
        yield from within(location)


def check_hash(
    budget: Budget, block: Block, kind: str, keys: Sequence[str], warn: Callable[[str], None]
) -> None:
    """Whether the keys fit a table of the configured sizes, laid out as nginx lays it out."""
    name = f"{kind}_hash"
    bucket = -(-int(block.value(f"{name}_bucket_size", "64")) // _CACHE_LINE) * _CACHE_LINE
    most = int(block.value(f"{name}_max_size", str(_MOST_BUCKETS[kind])))
    failure = f"could not build {name}, you should increase {name}"
    if not most:
        raise ConfigError(f"{failure}_max_size: 0")
    entries = []
    for key in map(encode, keys):
        size = _POINTER + -(-(len(key) + 2) // _POINTER) * _POINTER
        if size + _POINTER > bucket:
            raise ConfigError(f"{failure}_bucket_size: {bucket}")
        budget.spend(1 + (len(key) >> 3))
        number = 0
        for byte in key.lower():
            number = (number * 31 + byte) % 2**64
        entries.append((number, size))
    for count in range(most, 0, -1):
        used: dict[int, int] = {}
        for number, size in entries:
            used[number % count] = filled = used.get(number % count, _POINTER) + size
            if filled > bucket:
                break
        else:
            return
        budget.spend(1 + (len(used) >> 2))
    warn(
        f"could not build optimal {name}, you should increase either {name}_max_size: {most} "
        f"or {name}_bucket_size: {bucket}; ignoring {name}_bucket_size"
    )


def _size(block: Block, name: str, default: int) -> int:
    return parse_size(block.words(name)[-1]) or 0 if block.all(name) else default


def _buffer_mistake(block: Block, kind: str) -> str:
    count, each = int(block.value(f"{kind}_buffers", "8")), _size(block, f"{kind}_buffers", 4096)
    if count < 2:
        return f'there must be at least 2 "{kind}_buffers"'
    largest = max(each, _size(block, f"{kind}_buffer_size", 4096))
    enough = (
        "must be equal to or greater than the maximum of the value of "
        f'"{kind}_buffer_size" and one of the "{kind}_buffers"'
    )
    busy = _size(block, name := f"{kind}_busy_buffers_size", 2 * largest)
    if busy < largest:
        return f'"{name}" {enough}'
    if busy > (count - 1) * each:
        return f'"{name}" must be less than the size of all "{kind}_buffers" minus one buffer'
    if _size(block, name := f"{kind}_temp_file_write_size", largest) < largest:
        return f'"{name}" {enough}'
    if 0 < _size(block, name := f"{kind}_max_temp_file_size", 0) < largest:
        return f'"{name}" must be equal to zero to disable temporary files usage or {enough}'
    return ""


def check_server(
    budget: Budget, config: Config, server: Block, end: str, warn: Callable[[str], None]
) -> None:
    """`end` is the place of the closing brace, which nginx names in these messages."""
    pool = _size(server, "connection_pool_size", 512)
    if _size(server, "large_client_header_buffers", 8192) < pool:
        raise ConfigError(
            'the "large_client_header_buffers" size must be equal to or greater than '
            f'"connection_pool_size" in {end}'
        )
    for block in within(server):
        budget.spend(10)
        for kind in (kind for kind in _GATEWAYS if kind in config.families):
            budget.spend(20)
            if mistake := _buffer_mistake(block, kind):
                raise ConfigError(f"{mistake} in {end}")
            _check_cache(config, block, kind, end, warn)
        if "proxy" in config.families:
            _check_proxy(budget, block, warn)
        if "source" in config.families:
            _check_charsets(block)


def _check_cache(
    config: Config, block: Block, kind: str, end: str, warn: Callable[[str], None]
) -> None:
    name = block.value(f"{kind}_cache", "off")
    if name != "off" and "$" not in name and not config.zones[name].path:
        raise ConfigError(f'"{kind}_cache" zone "{name}" is unknown in {end}')
    if name != "off" and kind != "proxy" and not block.all(f"{kind}_cache_key"):
        warn(f'no "{kind}_cache_key" for "{kind}_cache" in {end}')


def _check_proxy(budget: Budget, block: Block, warn: Callable[[str], None]) -> None:
    if "proxy_set_header" in block.own:
        names = [directive.args[0].lower() for directive in block.own["proxy_set_header"]]
        usual = [name for name in _USUAL_HEADERS if name not in names]
        check_hash(budget, block, "proxy_headers", names + usual, warn)


def _check_charsets(block: Block) -> None:
    source, shown = block.value("source_charset", "off"), block.value("charset", "off")
    if "$" in source:
        raise UnmodelledError("source_charset with a variable")
    if "off" not in (source, shown) and source.lower() != shown.lower() and "$" not in shown:
        raise ConfigError(f'no "charset_map" between the charsets "{source}" and "{shown}"')
