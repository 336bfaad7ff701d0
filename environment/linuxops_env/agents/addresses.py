"""The addresses of servers and model endpoints, and what may be said of them."""

import ipaddress
import ssl
from contextlib import suppress
from functools import cache

import httpx


def http_url(text: str, what: str = "the server's URL") -> httpx.URL:
    with suppress(httpx.InvalidURL):
        url = httpx.URL(text)
        if url.scheme in ("http", "https") and url.host:
            return url
    raise ValueError(f"{what} must start with http:// or https:// and a host, but is {text!r}")


def public_url(text: str) -> str:
    """Without the parts that may hold a key."""
    return str(http_url(text).copy_with(username=None, password=None, query=None))


def is_loopback(url: httpx.URL) -> bool:
    """A proxy cannot reach such an address, and so must not be sent what is meant for it."""
    try:
        address = ipaddress.ip_address(url.host)
    except ValueError:
        return url.host.removesuffix(".").rpartition(".")[2] == "localhost"
    address = getattr(address, "ipv4_mapped", None) or address
    # Servers print 0.0.0.0 as their address, and a connection to it stays on this machine.
    return address.is_loopback or address.is_unspecified


@cache
def certificates() -> ssl.SSLContext:
    """Loading them for each client would take longer than an episode."""
    return httpx.create_ssl_context()
