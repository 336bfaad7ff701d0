"""URLs as curl reads them, and the failure that ends a transfer."""

import itertools
import posixpath
import re
from collections.abc import Mapping, Sequence
from typing import Final, NamedTuple

from linuxops_env.host.sim.kernel.network import parse_port, split_endpoint
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.resolver import parse_address

USUAL_PORTS: Final = {"http": 80, "https": 443, "telnet": 23, "file": 0}
PROTOCOLS: Final = (
    "dict file ftp ftps gopher gophers http https imap imaps ldap ldaps mqtt pop3 pop3s rtmp rtsp "
    "scp sftp smb smbs smtp smtps telnet tftp"
)
_URL: Final = re.compile(r"(?:([a-zA-Z][\w+.-]*+)://)?([^/?#]*+)([^?#]*+)(\?[^#]*+)?(?:#.*)?")
_GLOB: Final = re.compile(r"(\{[^{}]*+\}|\[[^\[\]]*+\])")
_RANGE: Final = re.compile(r"\[([0-9]{1,9})-([0-9]{1,9})\]")


class TransferError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class Url(NamedTuple):
    """`query` includes its question mark."""

    scheme: str
    login: str
    host: str
    port: int
    path: str
    query: str

    @property
    def authority(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return host if self.port == USUAL_PORTS[self.scheme] else f"{host}:{self.port}"

    def __str__(self) -> str:
        return f"{self.scheme}://{self.authority}{self.path}{self.query}"


def _without_dots(path: str) -> str:
    kept: list[str] = []
    parts = path.split("/")[1:]
    for part in parts:
        if part == "..":
            del kept[-1:]
        elif part != ".":
            kept.append(part)
    return "/" + "/".join([*kept, ""] if parts[-1] in (".", "..") else kept)


def parse_url(process: Process, text: str, keep_dots: bool = False) -> Url:
    malformed = TransferError(3, "URL using bad/illegal format or missing URL")
    match = _URL.fullmatch(text)
    if match is None or any(character <= " " for character in text):
        raise malformed
    scheme, (login, _, place) = (match[1] or "http").lower(), match[2].rpartition("@")
    if scheme not in PROTOCOLS.split():
        raise TransferError(1, f'Protocol "{scheme}" not supported or disabled in libcurl')
    if scheme not in USUAL_PORTS:
        process.unsupported(f"the protocol {scheme}")
    host, port_text = split_endpoint(place)
    port = parse_port(port_text) if port_text else USUAL_PORTS[scheme]
    if port is None or (not host and scheme != "file") or (":" in host and "[" not in place):
        raise malformed
    path = match[3] or "/"
    return Url(
        scheme, login, host, port, path if keep_dots else _without_dots(path), match[4] or ""
    )


def resolve_reference(base: Url, reference: str) -> str:
    """Where a Location header leads."""
    if re.match(r"[a-zA-Z][\w+.-]*+://", reference):
        return reference
    if reference.startswith("//"):
        return f"{base.scheme}:{reference}"
    start = base.path if reference.startswith("?") else ""
    path = start + reference if start else posixpath.join(posixpath.dirname(base.path), reference)
    return f"{base.scheme}://{base.authority}{path}"


def check_allowed(url: Url, rules: str) -> None:
    """`--proto =https,+http`."""
    is_allowed = True
    for rule in rules.lower().split(","):
        if rule.lstrip("=+-") in ("all", url.scheme):
            is_allowed = not rule.startswith("-")
        elif rule.startswith("="):
            is_allowed = False
    if not is_allowed:
        raise TransferError(1, f'Protocol "{url.scheme}" not supported or disabled in libcurl')


def is_exempt(url: Url, exceptions: str) -> bool:
    """From going through a proxy."""
    host, names = url.host.lower(), exceptions.lower().replace(",", " ").split()
    return any(name == "*" or f".{host}".endswith(f".{name.lstrip('.')}") for name in names)


def proxy_for(env: Mapping[str, str], url: Url) -> str:
    """The one that the environment names, or nothing."""
    if is_exempt(url, env.get("no_proxy") or env.get("NO_PROXY") or ""):
        return ""
    # HTTP_PROXY is not obeyed, since a web server sets it from a request's header.
    own = ("https_proxy", "HTTPS_PROXY") if url.scheme == "https" else ("http_proxy",)
    return next(filter(None, map(env.get, (*own, "all_proxy", "ALL_PROXY"))), "")


def expand_url(process: Process, text: str) -> list[str]:
    """`{a,b}` and `[1-3]`."""
    choices: list[Sequence[str]] = []
    count = 1
    for at, part in enumerate(_GLOB.split(text)):
        if at % 2 == 0 or part == "[]" or parse_address(part[1:-1]):
            choices.append([part])
        elif part.startswith("{"):
            choices.append(part[1:-1].split(","))
        elif (span := _RANGE.fullmatch(part)) and int(span[1]) <= int(span[2]):
            process.machine.budget.spend(int(span[2]) - int(span[1]))
            numbers = range(int(span[1]), int(span[2]) + 1)
            choices.append([str(number).zfill(len(span[1])) for number in numbers])
        else:
            process.unsupported(f"the range {part} in a URL")
        count *= len(choices[-1])
        process.machine.budget.spend(count * (1 + (len(text) >> 6)))
    return ["".join(parts) for parts in itertools.product(*choices)]
