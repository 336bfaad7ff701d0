"""One request on its way through a worker, and the reply that it ends in."""

import re
from dataclasses import dataclass, field
from typing import Final

from linuxops_env.host.sim.kernel.files import Files
from linuxops_env.host.sim.kernel.machine import Machine
from linuxops_env.host.sim.kernel.network import Connection, split_endpoint
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.records import ProcessRecord
from linuxops_env.host.sim.programs.network.messages import Headers, Request, header
from linuxops_env.host.sim.services.nginx import logs
from linuxops_env.host.sim.services.nginx.balancing import Standing
from linuxops_env.host.sim.services.nginx.config import Block, Config
from linuxops_env.host.sim.services.nginx.regexes import Pattern
from linuxops_env.host.sim.services.nginx.sharing import Shared

MAX_REDIRECTS: Final = 10
CLIENT_GONE: Final = 499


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
    connection_number: int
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
    # The client's address, if a trusted proxy has told it.
    real_address: str = ""
    # The zones and keys of `limit_conn` in which this request counts.
    counted: list[tuple[str, str]] = field(default_factory=list)
    # The URI of `auth_request`, in the visit that asks it.
    subrequest: str = ""
    started: float = 0.0
    # The headers that outlive an X-Accel-Redirect.
    kept: Headers = ()
    # Whether the reply depends on Accept-Encoding.
    varies: bool = False

    @property
    def machine(self) -> Machine:
        return self.connection.machine

    @property
    def accepts_gzip(self) -> bool:
        block, headers = self.block, self.request.headers
        if not re.search(
            r"(?i)\bgzip\b(?! *; *q=0(\.0*)?(,| |$))", header(headers, "Accept-Encoding") or ""
        ):
            return False
        if self.request.version == "HTTP/1.0" and block.value("gzip_http_version") != "1.0":
            return False
        if header(headers, "Via") and "any" not in (proxied := block.words("gzip_proxied")):
            if proxied not in ([], ["off"]):
                self.client.unsupported("gzip_proxied with conditions")
            return False
        agent, budget = header(headers, "User-Agent") or "", self.machine.budget
        patterns = (self.config.patterns[f"~*{word}"] for word in block.words("gzip_disable"))
        return not any(pattern.search(budget, agent) for pattern in patterns)

    @property
    def address(self) -> str:
        return self.real_address or self.connection.client

    @property
    def shared(self) -> Shared:
        return Shared(self.machine, self.worker.ppid)

    @property
    def host(self) -> str:
        given = header(self.request.headers, "Host") or ""
        name = split_endpoint(given)[0].lower().removesuffix(".")
        return f"[{name}]" if given.startswith("[") else name

    def matches(self, pattern: Pattern, text: str) -> bool:
        """A match sets the pattern's captures."""
        found = pattern.search(self.machine.budget, text)
        if found is not None:
            self.groups = found.groups if len(found.groups) > 1 else self.groups
            self.values.update(found.named)
        return found is not None

    def log(self, level: str, message: str) -> None:
        headers = self.request.headers
        details = {
            "request": self.request.line,
            "subrequest": self.subrequest,
            "upstream": self.upstream,
            "host": header(headers, "Host"),
            "referrer": header(headers, "Referer"),
        }
        text = (
            f"*{self.connection_number} {message}, client: {self.address}, "
            f"server: {self.server.server_name}"
        ) + "".join(f', {name}: "{value}"' for name, value in details.items() if value)
        logs.error(self.machine, self.worker.pid, self.config, level, text, self.block)
