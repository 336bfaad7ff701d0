"""Which web pages may call the server."""

import socket
from ipaddress import ip_address
from typing import Final

from starlette.datastructures import Headers
from starlette.requests import HTTPConnection

from linuxops_env.server.clients import Clients
from linuxops_env.server.refusals import ForeignPage
from linuxops_env.server.settings import Settings

# The public DNS has no such names, so a stranger cannot point one at this machine.
_PRIVATE_ENDINGS: Final = (".localhost", ".local", ".internal", ".svc", ".lan", ".home.arpa")
_FORWARDING: Final = ("forwarded", "x-forwarded-for", "x-forwarded-proto", "x-real-ip")


def is_foreign(connection: HTTPConnection) -> bool:
    """Whether a browser sent this for a page on another origin. Another port is one too."""
    headers = connection.headers
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    origin = headers.get("origin")
    return origin is not None and origin.partition("://")[2] != headers.get("host")


def is_visit(connection: HTTPConnection) -> bool:
    return connection.scope.get("method") in ("GET", "HEAD")


def _is_browser(headers: Headers) -> bool:
    """Over plain HTTP, a page's GET to its own origin has neither of the first two headers."""
    agent = headers.get("user-agent", "")
    is_named = agent.startswith("Mozilla/") and "PowerShell" not in agent
    return "origin" in headers or "sec-fetch-site" in headers or is_named


def _name_in(authority: str) -> str:
    name, colon, port = authority.lower().rpartition(":")
    return (name if colon and port.isdecimal() else authority.lower()).removesuffix(".")


def _is_address(name: str) -> bool:
    try:
        ip_address(name.strip("[]"))
    except ValueError:
        return False
    return True


class Pages:
    """DNS rebinding makes a stranger's page look like one of our own, but for its name.

    So a browser must call this server by a name that no stranger controls. Other clients may use
    any name, since they could as well have used the address.
    """

    def __init__(self, settings: Settings, clients: Clients) -> None:
        self._settings, self._clients = settings, clients
        listed = (*settings.allowed_hosts, settings.host, socket.gethostname())
        pages = (origin.partition("://")[2] for origin in settings.allowed_origins)
        self._names = {_name_in(name) for name in (*listed, *pages)}
        wildcards = (name[1:] for name in settings.allowed_hosts if name.startswith("*"))
        self._endings = (*_PRIVATE_ENDINGS, *wildcards)

    def check(self, connection: HTTPConnection) -> None:
        headers = connection.headers
        origin = headers.get("origin")
        if origin in self._settings.allowed_origins:
            return
        # A link or a frame may lead here from anywhere. Those are GETs, and change nothing.
        if is_foreign(connection) and (origin or not is_visit(connection)):
            raise ForeignPage(
                "this request comes from a page on another origin; to let that page in, add it "
                "to LINUXOPS_ALLOWED_ORIGINS"
            )
        # A stranger's page does not have the token.
        if self._settings.token or not _is_browser(headers):
            return
        name = _name_in(headers.get("host", ""))
        if not (self._is_ours(name) or self._is_vouched_for(connection)):
            raise ForeignPage(
                f"a browser called this server {name[:255]!r}, as it would after DNS rebinding; "
                "if that name is yours, add it to LINUXOPS_ALLOWED_HOSTS"
            )

    def _is_ours(self, name: str) -> bool:
        is_known = name in self._names or name.endswith(self._endings)
        return is_known or "." not in name or _is_address(name)

    def _is_vouched_for(self, connection: HTTPConnection) -> bool:
        """A page can forge forwarding headers, so they count only beside what it cannot."""
        headers = connection.headers
        is_forwarded = any(name in headers for name in _FORWARDING)
        by_proxy = is_forwarded and self._clients.is_proxy(connection)
        if origin := headers.get("origin"):
            is_secure = origin.startswith("https://")
        else:
            # Browsers send the first only over HTTPS, and a page cannot add it.
            is_told = headers.get("x-forwarded-proto") == "https"
            is_secure = "sec-fetch-site" in headers or (is_told and by_proxy)
        if is_secure:
            # Whoever ended TLS had a certificate for the name.
            return is_forwarded or connection.scope["scheme"] in ("https", "wss")
        # A named proxy on port 80 chooses its own names. Compose's, on a local port, does not.
        on_port_80 = ":" not in headers.get("host", "") + (origin or "").partition("://")[2]
        return by_proxy and on_port_80 and not self._settings.allowed_hosts
