"""One request on its way through a worker, and the reply that it ends in."""

from dataclasses import dataclass, field
from typing import Final

from linuxops_env.host.sim.kernel.files import Files
from linuxops_env.host.sim.kernel.network import Connection, split_endpoint
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.processes import ProcessRecord
from linuxops_env.host.sim.programs.network.http import Headers, Request, header
from linuxops_env.host.sim.services.nginx import logs
from linuxops_env.host.sim.services.nginx.balancing import Standing
from linuxops_env.host.sim.services.nginx.config import Block, Config
from linuxops_env.host.sim.services.nginx.regexes import Pattern

MAX_REDIRECTS: Final = 10


@dataclass
class Reply:
    """`length` is None when it is not known ahead. A `location` that is a path becomes a URL."""

    status: int
    body: bytes = b""
    content_type: str = ""
    length: int | None = None
    modified: float | None = None
    location: str = ""
    reason: str = ""
    headers: Headers = ()
    allows_ranges: bool = False


@dataclass(frozen=True)
class Refusal:
    """A status whose page is still to be chosen, by `error_page` or else by nginx."""

    status: int
    location: str = ""
    headers: Headers = ()


@dataclass(frozen=True)
class Jump:
    """An internal redirect, to a URI or a named location. `args` of None keeps the query."""

    uri: str
    args: str | None = None


Outcome = Reply | Refusal | Jump


@dataclass
class Visit:
    """`block` is the innermost block that applies by now, and `location` the one that matched."""

    client: Process
    worker: ProcessRecord
    config: Config
    connection: Connection
    request: Request
    files: Files
    server: Block
    block: Block
    location: Block
    method: str
    standings: dict[tuple[str, int], Standing]
    served: int
    first_uri: str = ""
    uri: str = ""
    args: str = ""
    internal: bool = False
    # Set by `rewrite ... break`, after which the URI no longer starts with the location's path.
    rewritten: bool = False
    redirects: int = 0
    # Whether an `error_page` is being served.
    refused: bool = False
    groups: tuple[str, ...] = ()
    values: dict[str, str] = field(default_factory=dict)
    # A file that try_files found under an alias in a pattern's location.
    alias_suffix: str = ""
    upstream: str = ""
    expanding: int = 0

    @property
    def host(self) -> str:
        given = header(self.request.headers, "Host") or ""
        name = split_endpoint(given)[0].lower().removesuffix(".")
        return f"[{name}]" if given.startswith("[") else name

    def matches(self, pattern: Pattern, text: str) -> bool:
        """A match sets the pattern's captures."""
        found = pattern.search(self.client.machine.budget, text)
        if found is not None:
            self.groups = found.groups if len(found.groups) > 1 else self.groups
            self.values.update(found.named)
        return found is not None

    def log(self, level: str, message: str) -> None:
        headers = self.request.headers
        details = {
            "request": self.request.line,
            "upstream": self.upstream,
            "host": header(headers, "Host"),
            "referrer": header(headers, "Referer"),
        }
        text = (
            f"*{self.connection.number} {message}, client: {self.connection.client}, "
            f"server: {self.server.server_name}"
        ) + "".join(f', {name}: "{value}"' for name, value in details.items() if value)
        logs.error(self.client.machine, self.worker.pid, self.config, level, text, self.block)
