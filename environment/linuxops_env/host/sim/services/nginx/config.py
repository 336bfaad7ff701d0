"""A loaded configuration. Nothing in it changes after loading, so forks of a host share it."""

from dataclasses import dataclass, field
from ipaddress import IPv4Network, IPv6Network
from typing import Final, NamedTuple

from linuxops_env.host.formats.nginx_syntax import Directive
from linuxops_env.host.sim.kernel.network import ANY_ADDRESSES, endpoint
from linuxops_env.host.sim.programs.network.tls import Certificate
from linuxops_env.host.sim.services.nginx.regexes import Pattern

VERSION: Final = "1.22.1"
PREFIX: Final = "/usr/share/nginx/"
DEFAULT_PATH: Final = "/etc/nginx/nginx.conf"
DEFAULT_ACCESS_LOG: Final = "/var/log/nginx/access.log"
LEVELS: Final = ("emerg", "alert", "crit", "error", "warn", "notice", "info", "debug")
STREAMS: Final = {"stderr": 2, "/dev/stderr": 2, "/dev/stdout": 1}
COMBINED: Final = (
    '$remote_addr - $remote_user [$time_local] "$request" $status $body_bytes_sent '
    '"$http_referer" "$http_user_agent"'
)

Network = IPv4Network | IPv6Network


def from_prefix(path: str) -> str:
    return path if path.startswith("/") or path in STREAMS else PREFIX + path


class Address(NamedTuple):
    """Port 0 marks a Unix socket, whose host is its path."""

    host: str
    port: int = 0

    def __str__(self) -> str:
        return endpoint(self.host, self.port) if self.port else f"unix:{self.host}"

    @property
    def wildcard(self) -> "Address":
        return Address(ANY_ADDRESSES[":" in self.host], self.port) if self.port else self


@dataclass(eq=False)
class Block:
    """`context` is a letter of directives.txt. `script` has the rewrite module's steps in order."""

    context: str
    opener: Directive
    parent: "Block | None" = None
    own: dict[str, list[Directive]] = field(default_factory=dict)
    script: list["Block"] = field(default_factory=list)
    locations: list["Block"] = field(default_factory=list)
    # Of a location: how it matches, and what. An `if` or a `rewrite` may have a pattern too.
    modifier: str = ""
    path: str = ""
    pattern: Pattern | None = None
    types: dict[str, str] | None = None
    limited: "Block | None" = None

    def holder(self, *names: str) -> "Block | None":
        """The nearest block, this one or around it, that has one of the directives."""
        block: Block | None = self
        while block is not None and block.own.keys().isdisjoint(names):
            block = block.parent
        return block

    def all(self, name: str) -> list[Directive]:
        """A block that has a directive at all inherits none of that name."""
        block: Block | None = self
        while block is not None:
            if name in block.own:
                return block.own[name]
            block = block.parent
        return []

    def words(self, name: str) -> list[str]:
        return [word for directive in self.all(name) for word in directive.args]

    def value(self, name: str, default: str = "") -> str:
        found = self.all(name)
        return found[0].args[0] if found else default

    def flag(self, name: str, default: bool = False) -> bool:
        return self.value(name, "on" if default else "off").lower() == "on"

    @property
    def server_name(self) -> str:
        return self.value("server_name").lower().removeprefix(".")


@dataclass(eq=False)
class Port:
    """The servers that listen at one address."""

    servers: list[Block] = field(default_factory=list)
    default: Block | None = None
    flags: set[str] = field(default_factory=set)
    backlog: int = 511
    names: dict[str, Block] = field(default_factory=dict)
    patterns: list[tuple[Pattern, Block]] = field(default_factory=list)
    ssl_place: str = ""

    @property
    def fallback(self) -> Block:
        return self.default or self.servers[0]


class Peer(NamedTuple):
    address: Address
    weight: int = 1
    max_fails: int = 1
    fail_timeout: int = 10
    backup: bool = False
    down: bool = False
    # As it was written.
    name: str = ""


class Target(NamedTuple):
    """Where `proxy_pass` or one of its kin leads. `host` is as written, and `uri` may be empty."""

    scheme: str
    host: str
    uri: str


@dataclass(eq=False)
class Map:
    """A variable that a table gives. `kind` is map, geo or split_clients."""

    kind: str
    source: str
    default: str = ""
    exact: dict[str, str] = field(default_factory=dict)
    patterns: list[tuple[Pattern, str]] = field(default_factory=list)
    flags: set[str] = field(default_factory=set)
    networks: dict[Network, str] = field(default_factory=dict)
    shares: list[tuple[int, str]] = field(default_factory=list)


@dataclass(eq=False)
class Zone:
    """Shared memory. A limit has a key and a rate, in thousandths a second; a cache has a path."""

    use: str
    size: int = 0
    key: str = ""
    rate: int = 0
    path: str = ""
    levels: tuple[int, ...] = ()
    inactive: int = 0


@dataclass(eq=False)
class Config:
    path: str
    main: Block
    # Each file's text, for `nginx -T`.
    sources: dict[str, str] = field(default_factory=dict)
    servers: list[Block] = field(default_factory=list)
    ports: dict[Address, Port] = field(default_factory=dict)
    upstreams: dict[str, list[Peer]] = field(default_factory=dict)
    # The `upstream` blocks, by name.
    groups: dict[str, Block] = field(default_factory=dict)
    maps: dict[str, Map] = field(default_factory=dict)
    zones: dict[str, Zone] = field(default_factory=dict)
    # Those that the master creates for its workers, each with the place that names it.
    directories: dict[str, str] = field(default_factory=dict)
    # The patterns among the arguments of simple directives, by their text.
    patterns: dict[str, Pattern] = field(default_factory=dict)
    # The first word of each directive's name, so that what is not used costs nothing.
    families: set[str] = field(default_factory=set)
    # The names of the directives in use that are not modelled.
    unmodelled: dict[str, None] = field(default_factory=dict)
    # Each format's text, and how it escapes.
    log_formats: dict[str, tuple[str, str]] = field(default_factory=dict)
    log_paths: list[str] = field(default_factory=list)
    chains: dict[Block, tuple[Certificate, ...]] = field(default_factory=dict)
    # The workers' user name and group id, if the master may choose them.
    user: tuple[str, int] | None = None
    workers: int = 1
    connections: int = 512

    @property
    def pid_path(self) -> str:
        return from_prefix(self.main.value("pid", "/run/nginx.pid"))

    def beside(self, path: str) -> str:
        """Includes, keys and password files are relative to the main file."""
        return path if path.startswith("/") else f"{self.path.rpartition('/')[0]}/{path}"

    @property
    def sockets(self) -> list[Address]:
        """A wildcard's socket takes the connections of the other addresses on its port."""
        return [a for a in self.ports if a == a.wildcard or a.wildcard not in self.ports]
