"""/etc/security/limits.conf and limits.d, as pam_limits reads them."""

import re
from collections.abc import Iterator
from typing import Final

from linuxops_env.host.formats.accounts import User
from linuxops_env.host.formats.parse_cache import file_cache
from linuxops_env.host.sim.kernel.files import decode
from linuxops_env.host.sim.kernel.limits import LIMITS
from linuxops_env.host.sim.kernel.machine import Machine

UNLIMITED: Final = -1
_PATH: Final = "/etc/security/limits"
_MAX_BYTES: Final = 2**15
MOST_FILES: Final = 1_048_576
_SCALES: Final = {
    **dict.fromkeys(("core", "data", "fsize", "memlock", "rss", "stack", "as"), 1024),
    "cpu": 60,
}
_SIDES: Final = {"soft": (0,), "hard": (1,), "-": (0, 1)}
# A line for a user beats one for a group, which beats one for everyone.
_EVERYONE, _GROUP, _USER = range(3)


@file_cache(32)
def _parse(content: bytes) -> tuple[list[str], ...]:
    return tuple(
        filter(None, (line.partition("#")[0].split() for line in decode(content).split("\n")))
    )


def _rows(machine: Machine) -> Iterator[list[str]]:
    extra = machine.files.find(f"{_PATH}.d")
    names = sorted(name for name in (extra.entries if extra else ()) if name.endswith(".conf"))
    for path in (f"{_PATH}.conf", *(f"{_PATH}.d/{name}" for name in names)):
        inode = machine.files.find(path)
        rows = _parse(machine.settings_in(path, inode, _MAX_BYTES)) if inode else ()
        machine.budget.spend(4 + 4 * len(rows))
        yield from rows


def _rank(machine: Machine, domain: str, user: User) -> int | None:
    """How closely a domain names a user. On Debian only its own name or number stands for root."""
    if span := re.fullmatch(r"(@?)([0-9]{0,10}):([0-9]{0,10})", domain):
        number, first, last = user.gid if span[1] else user.uid, span[2] or span[3], span[3]
        inside = first and int(first) <= number <= int(last or 2**32)
        return (_GROUP if span[1] else _USER) if inside else None
    if domain == user.name or not user.uid:
        return _USER if domain == user.name else None
    group = machine.accounts.group_by_name.get(domain[1:]) if domain[0] == "@" else None
    if group and (group.gid == user.gid or user.name in group.members):
        return _GROUP
    return _EVERYONE if domain == "*" else None


def _amount(item: str, text: str) -> int | None:
    if text in ("unlimited", "infinity", "-1") and item != "nice":
        return MOST_FILES if item == "nofile" else UNLIMITED
    number = re.match(r"-?[0-9]{1,18}" if item == "nice" else r"[0-9]{1,18}", text)
    if number is None:
        return None
    value = int(number[0])
    return 20 - max(-20, min(19, value)) if item == "nice" else value * _SCALES.get(item, 1)


def configured_limits(machine: Machine, user: User) -> dict[str, tuple[int, int]]:
    """The soft and hard limits that the files give a user. A line that is not valid is skipped."""
    chosen: dict[tuple[str, int], tuple[int, int]] = {}
    for domain, *words in _rows(machine):
        if (rank := _rank(machine, domain, user)) is None:
            continue
        if words == ["-"] and rank != _EVERYONE:
            return {}
        kind, item, text = [*map(str.lower, words), "", "", ""][:3]
        if item in ("priority", "nonewprivs", "chroot"):
            machine.note_unsupported(f"pam_limits: {item} (ignored)")
        amount = _amount(item, text) if item in LIMITS else None
        for side in _SIDES.get(kind, ()):
            if amount is not None and rank >= chosen.get((item, side), (rank, 0))[0]:
                chosen[item, side] = rank, amount
    limits = {}
    for item in dict.fromkeys(item for item, _ in chosen):
        usual = LIMITS[item][1:3]
        soft, hard = (chosen.get((item, side), (0, usual[side]))[1] for side in (0, 1))
        if hard != UNLIMITED and (soft == UNLIMITED or soft > hard):
            soft = hard
        if item != "nofile" or hard <= MOST_FILES:
            limits[item] = soft, hard
    return limits
