"""Host names. The host has no name server, so /etc/hosts is all that there is."""

import ipaddress
import re
from functools import lru_cache
from typing import Final, NamedTuple

from linuxops_env.host.formats.parse_cache import file_cache
from linuxops_env.host.sim.kernel.files import Files, decode
from linuxops_env.host.sim.kernel.name_switch import switched_off

MAX_HOSTS_BYTES: Final = 2**18


class HostEntry(NamedTuple):
    """One line of /etc/hosts. The first name is the canonical one."""

    address: str
    names: tuple[str, ...]


@lru_cache(maxsize=256)
def parse_address(text: str) -> str | None:
    """The usual spelling of a numeric address, or None if the text is not one."""
    try:
        return str(ipaddress.ip_address(text))
    except ValueError:
        return None


@file_cache(32)
def _parse(content: bytes) -> tuple[HostEntry, ...]:
    rows = (line.partition("#")[0].split() for line in decode(content).split("\n"))
    return tuple(
        HostEntry(address, tuple(row[1:]))
        for row in rows
        if row and (address := parse_address(row[0])) is not None
    )


def host_entries(files: Files) -> tuple[HostEntry, ...]:
    """The valid lines in order; none if the caller cannot read the file, or is told not to."""
    if "hosts" in switched_off(files):
        return ()
    try:
        content = files.read("/etc/hosts", 0, MAX_HOSTS_BYTES)
    except OSError:
        return ()
    files.table.budget.spend(8 * content.count(b"\n"))
    return _parse(content)


def _short_address(text: str) -> str | None:
    """`0` and `127.1`: the last number fills the bytes that are left."""
    if not re.fullmatch(r"(?:(?:0|[1-9][0-9]{0,2})\.){0,2}(?:0|[1-9][0-9]{0,9})", text):
        return None
    *leading, last = map(int, text.split("."))
    try:
        return str(ipaddress.IPv4Address(bytes(leading) + last.to_bytes(4 - len(leading))))
    except (ValueError, OverflowError):
        return None


def resolve(files: Files, name: str) -> list[str]:
    """Every address of a name, in the file's order. A numeric address stands for itself."""
    if (address := parse_address(name) or _short_address(name)) is not None:
        return [address]
    wanted = name.lower()
    entries = host_entries(files)
    return list(dict.fromkeys(e.address for e in entries if wanted in map(str.lower, e.names)))


def resolve_to_dial(files: Files, name: str) -> list[str]:
    """In getaddrinfo's order: what can be reached comes first, and IPv6 before IPv4."""
    return sorted(resolve(files, name), key=lambda a: (a != "::1", not a.startswith("127.")))


def name_of(files: Files, address: str) -> str | None:
    return next((e.names[0] for e in host_entries(files) if e.address == address and e.names), None)
