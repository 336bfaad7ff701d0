"""`proxy_cache`. Replies are files under the zone's path, so deleting them purges the cache."""

import hashlib
import re
import struct
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Final, NamedTuple

from linuxops_env.host.formats.nginx_syntax import reason
from linuxops_env.host.sim.kernel.files import decode, encode
from linuxops_env.host.sim.programs.network.messages import Response, header
from linuxops_env.host.sim.services.nginx.directives import parse_number, parse_time
from linuxops_env.host.sim.services.nginx.variables import expand
from linuxops_env.host.sim.services.nginx.visit import Visit

CONDITIONS: Final = (
    "if-modified-since", "if-unmodified-since", "if-none-match", "if-match", "range", "if-range"
)  # fmt: skip
# The format's version, when the reply expires, and a digest of the headers that it varies with.
_HEADER: Final = struct.Struct("<qq16s304x")
_VERSION: Final = 5
_HEAD: Final = re.compile(r"(HTTP/\S+) ([0-9]{3}) ?(.*)")


class Stored(NamedTuple):
    response: Response
    expires: int
    variant: bytes


def is_set(visit: Visit, name: str) -> bool:
    return any(expand(visit, word) not in ("", "0") for word in visit.block.words(name))


class Entry:
    """One request's place in a cache. `stored` is what was there, fresh or not."""

    def __init__(self, visit: Visit, name: str, key: str) -> None:
        self._visit, self._name, self._zone, self._key = visit, name, visit.config.zones[name], key
        self._digest = hashlib.md5(encode(key), usedforsecurity=False).hexdigest()
        now, known = int(visit.client.now), visit.shared.get(name, self._digest)
        idle = known is not None and now - known[1] > self._zone.inactive
        self._uses = 1 + (known[0] if known and not idle else 0)
        visit.shared.put(name, self._digest, (self._uses, now))
        self.stored = self._read()
        if self.stored and self.stored.variant != (variant := self._variant(self.stored.response)):
            self._digest = hashlib.md5(encode(key) + variant, usedforsecurity=False).hexdigest()
            self.stored = self._read()
        if idle and self.stored:
            self.stored = None
            with suppress(OSError):
                visit.files.unlink(self._paths[-1])

    @property
    def is_fresh(self) -> bool:
        return self.stored is not None and self.stored.expires >= int(self._visit.client.now)

    @property
    def _paths(self) -> list[str]:
        """The directory of each level, and then the file."""
        paths, rest = [self._zone.path], self._digest
        for width in self._zone.levels:
            paths.append(f"{paths[-1]}/{rest[-width:]}")
            rest = rest[:-width]
        return [*paths[1:], f"{paths[-1]}/{self._digest}"]

    def _variant(self, response: Response) -> bytes:
        names = (self._header(response, "Vary") or "").replace(",", " ").split()[:32]
        values = [header(self._visit.request.headers, name) or "" for name in names]
        return hashlib.md5(encode("\n".join(values)), usedforsecurity=False).digest()

    def _read(self) -> Stored | None:
        try:
            data = self._visit.files.read(self._paths[-1])
        except OSError:
            return None
        head, _, body = data[_HEADER.size + 1 :].partition(b"\n")[2].partition(b"\r\n\r\n")
        self._visit.machine.budget.spend(20 + (len(head) >> 4))
        first, *lines = decode(head).split("\r\n")
        if (match := _HEAD.fullmatch(first)) is None:
            return None
        _, expires, variant = _HEADER.unpack_from(data)
        headers = tuple(line.partition(": ")[::2] for line in lines)
        return Stored(Response(int(match[2]), match[3], headers, body, match[1]), expires, variant)

    def _header(self, response: Response, name: str) -> str | None:
        ignored = map(str.lower, self._visit.block.words("proxy_ignore_headers"))
        values = [value for key, value in response.headers if key.lower() == name.lower()]
        return ", ".join(values) if values and name.lower() not in ignored else None

    def _lifetime(self, response: Response) -> int:
        """In seconds. The reply's own headers come before `proxy_cache_valid`."""
        if self._header(response, "Set-Cookie") or self._header(response, "Vary") == "*":
            return 0
        if (seconds := parse_number(self._header(response, "X-Accel-Expires") or "")) is not None:
            return seconds
        control = (self._header(response, "Cache-Control") or "").lower()
        if any(word in control for word in ("no-cache", "no-store", "private")):
            return 0
        for name in ("s-maxage", "max-age"):
            if match := re.search(name + "=([0-9]{1,12})", control):
                return int(match[1])
        if (date := self._header(response, "Expires")) is not None:
            try:
                return int(parsedate_to_datetime(date).timestamp() - self._visit.client.now)
            except (ValueError, OverflowError):
                return 0
        for _, (*codes, time), _ in self._visit.block.all("proxy_cache_valid"):
            if not {"any", str(response.status)}.isdisjoint(codes or ("200", "301", "302")):
                return parse_time(time) or 0
        return 0

    def store(self, response: Response) -> None:
        visit, lifetime = self._visit, min(self._lifetime(response), 2**40)
        if (
            lifetime <= 0
            or self._uses < int(visit.block.value("proxy_cache_min_uses", "1"))
            or not visit.block.flag("proxy_buffering", True)
            or is_set(visit, "proxy_no_cache")
        ):
            return
        start = _HEADER.pack(_VERSION, int(visit.client.now) + lifetime, self._variant(response))
        *directories, path = self._paths
        doing = ""
        try:
            for directory in directories:
                doing = f'mkdir() "{directory}"'
                if not visit.files.find(directory):
                    visit.files.mkdir(directory, 0o700)
            doing = f'open() "{path}"'
            content = start + encode(f"\nKEY: {self._key}\n") + response.head + response.body
            visit.files.write(path, content, mode=0o600)
        except OSError as error:
            visit.log("crit", f"{doing} failed {reason(error)} while reading upstream")


def entry_for(visit: Visit, usual_key: str) -> Entry | None:
    """None if this request is not one for a cache."""
    block = visit.block
    name = expand(visit, block.value("proxy_cache", "off"))
    methods = ("GET", "HEAD", *map(str.upper, block.words("proxy_cache_methods")))
    if name in ("", "off") or visit.method not in methods:
        return None
    if name not in visit.config.zones or not visit.config.zones[name].path:
        visit.client.unsupported("a variable that names no cache")
    key = (
        expand(visit, block.value("proxy_cache_key")) if block.all("proxy_cache_key") else usual_key
    )
    return Entry(visit, name, key)
