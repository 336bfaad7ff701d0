"""Time zones by the TZ variable. The rules come from the tzdata package, never from the machine."""

import io
import re
import struct
from datetime import UTC, timedelta, timezone, tzinfo
from functools import cache, lru_cache
from importlib import resources
from typing import Final

_NAME: Final = r"(?:[A-Za-z]{3,}|<[-+\w]{3,}>)"
_OFFSET: Final = r"[-+]?\d{1,2}(?::\d\d){0,2}"
_POSIX: Final = re.compile(rf"{_NAME}{_OFFSET}(?P<summer>{_NAME}(?:{_OFFSET})?)?(?P<rules>,.*)?")
_DEFAULT_RULES: Final = ",M3.2.0,M11.1.0"
# A zone file with no transitions, after which comes the POSIX rule for all time.
_EMPTY_ZONE: Final = (b"TZif2" + bytes(15) + struct.pack(">6l", 0, 0, 0, 0, 1, 1) + bytes(7)) * 2


@cache
def _zone_names() -> frozenset[str]:
    return frozenset(resources.files("tzdata").joinpath("zones").read_text().split())


@lru_cache(maxsize=64)
def time_zone(setting: str | None) -> tzinfo:
    """As in glibc, a setting that means nothing is UTC under another name."""
    name = (setting or "UTC")[:100].removeprefix(":").removeprefix("/usr/share/zoneinfo/")
    if name in ("UTC", "UTC0", "/etc/localtime"):
        return UTC
    from zoneinfo import ZoneInfo

    if name in _zone_names():
        rules = resources.files("tzdata").joinpath(f"zoneinfo/{name}").read_bytes()
        return ZoneInfo.from_file(io.BytesIO(rules))
    posix = _POSIX.fullmatch(name)
    if posix and name.isascii() and not re.search(r"^\D+(2[4-9]|[3-9]\d)", name):
        name += _DEFAULT_RULES if posix["summer"] and not posix["rules"] else ""
        try:
            return ZoneInfo.from_file(io.BytesIO(_EMPTY_ZONE + f"\n{name}\n".encode()))
        except ValueError:
            pass
    letters = re.match("[A-Za-z]{3,}", name)
    return timezone(timedelta(), letters[0] if letters else "")
