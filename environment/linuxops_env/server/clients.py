"""Who a request is from, and how much one client may ask for."""

import math
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, IPv6Network, ip_address
from typing import Final

from limits import parse
from limits.aio.storage import MemoryStorage
from limits.aio.strategies import FixedWindowRateLimiter
from starlette.requests import HTTPConnection

from linuxops_env.server import metrics
from linuxops_env.server.refusals import Crowded, TooFast
from linuxops_env.server.settings import Settings

UNKNOWN: Final = "unknown"


@lru_cache(maxsize=4096)
def _address(text: str) -> IPv4Address | IPv6Address | None:
    """Some proxies add a port."""
    if text.startswith("["):
        text = text[1:].partition("]")[0]
    elif text.count(":") == 1:
        text = text.partition(":")[0]
    try:
        address = ip_address(text)
    except ValueError:
        return None
    return (address.ipv4_mapped or address) if isinstance(address, IPv6Address) else address


class Clients:
    def __init__(self, settings: Settings) -> None:
        self._proxies = settings.trusted_proxies
        self._max_sockets = settings.max_sessions_per_client
        self._rate = parse(settings.rate_limit)
        self._limiter = FixedWindowRateLimiter(MemoryStorage())
        self._sockets: Counter[str | None] = Counter()

    def identify(self, connection: HTTPConnection) -> str | None:
        """None for a client on this machine, which has no limits. A forwarded one always has."""
        address = _address(connection.client.host) if connection.client else None
        forwarded = connection.headers.getlist("x-forwarded-for") if self._trusts(address) else []
        if not forwarded and (connection.client is None or (address and address.is_loopback)):
            return None
        # Each proxy adds its own client on the right. Past the last that we trust, it is hearsay.
        hops = ",".join(forwarded).split(",") if forwarded else []
        while hops and self._trusts(address):
            address = _address(hops.pop().strip()[:64])
        if isinstance(address, IPv6Address):
            # One subscriber has a whole /64.
            return str(IPv6Network((int(address), 64), strict=False))
        return UNKNOWN if address is None else str(address)

    def is_proxy(self, connection: HTTPConnection) -> bool:
        return connection.client is not None and self._trusts(_address(connection.client.host))

    async def admit(self, client: str | None) -> None:
        """Count one request or frame."""
        if client is not None and not await self._limiter.hit(self._rate, client):
            window = await self._limiter.get_window_stats(self._rate, client)
            raise TooFast(str(self._rate), max(1, math.ceil(window.reset_time - time.time())))

    @contextmanager
    def socket_of(self, client: str | None) -> Iterator[None]:
        """A socket that opens no session costs a descriptor all the same."""
        if client is not None and self._sockets[client] >= self._max_sockets:
            raise Crowded(self._max_sockets, "open sockets")
        self._sockets[client] += 1
        try:
            with metrics.SOCKETS.track_inprogress():
                yield
        finally:
            self._sockets[client] -= 1
            if not self._sockets[client]:
                del self._sockets[client]

    def _trusts(self, address: IPv4Address | IPv6Address | None) -> bool:
        return address is not None and any(address in proxy for proxy in self._proxies)
