"""The kernel's settings. As in the twin's container, root may change only those of its namespaces.

A line of tunables.txt has a name, what it accepts and its first value. It accepts nothing (`ro`),
one of some words, or numbers from `least:most`. A `*` in a name stands for each interface.
"""

import errno
import hashlib
import re
import uuid
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import Final, Protocol

from linuxops_env.host.sim.kernel.hardware import KERNEL_RELEASE, KERNEL_VERSION
from linuxops_env.host.sim.kernel.inodes import fail

_INTERFACES: Final = ("all", "default", "lo")
_LARGEST: Final = 2**31 - 1
# A change to these would be seen on loopback, and nothing here obeys them.
_NOT_OBEYED: Final = ("all.disable_ipv6", "lo.disable_ipv6", "bindv6only")


class Tuned(Protocol):
    """A machine, as far as its settings go."""

    hostname: str
    booted: float
    tunables: Mapping[str, str]

    def note_unsupported(self, what: str) -> None: ...


@cache
def _table() -> Mapping[str, tuple[str, str]]:
    rows = map(str.split, files(__package__).joinpath("tunables.txt").read_text().splitlines())
    return {
        name.replace("*", interface): (accepts, ("\t" if words[0].isdigit() else " ").join(words))
        for name, accepts, *words in rows
        for interface in _INTERFACES
    }


def _facts(machine: Tuned) -> dict[str, str]:
    boot = hashlib.sha256(f"{machine.hostname}{machine.booted}".encode(errors="replace")).digest()
    return {
        "kernel.hostname": machine.hostname,
        "kernel.osrelease": KERNEL_RELEASE,
        "kernel.random.boot_id": str(uuid.UUID(bytes=boot[:16], version=4)),
        "kernel.version": KERNEL_VERSION,
    }


@cache
def _first_values(facts: tuple[str, ...]) -> Mapping[str, str]:
    """In order of name, with a place for each of the facts."""
    first = {name: value for name, (_, value) in _table().items()} | dict.fromkeys(facts, "")
    return dict(sorted(first.items()))


def settings(machine: Tuned) -> dict[str, str]:
    facts = _facts(machine)
    return {**_first_values(tuple(facts)), **facts, **machine.tunables}


def number(machine: Tuned, name: str) -> int:
    return int(machine.tunables.get(name) or _table()[name][1])


def is_writable(name: str) -> bool:
    return name in _table() and _table()[name][0] != "ro"


def change(machine: Tuned, name: str, text: str) -> None:
    """Raises what writing the text to the setting's file would."""
    if not is_writable(name):
        raise fail(errno.EACCES)
    accepts, first = _table()[name]
    old, words = machine.tunables.get(name, first).split(), text[:256].split()
    least, is_numeric, most = accepts.partition(":")
    if not is_numeric and "".join(words[:1]) not in accepts.split("|"):
        raise fail(errno.ENOENT)
    if is_numeric:
        numbers = [int(word) for word in words if re.fullmatch("-?[0-9]{1,20}", word)]
        fits = all(int(least or -_LARGEST) <= n <= int(most or _LARGEST) for n in numbers)
        if not (words and fits and len(numbers) == len(words) <= len(old)):
            raise fail(errno.EINVAL)
        words = [*map(str, numbers), *old[len(words) :]]
    value = "\t".join(words[: len(old)])
    if name.endswith(_NOT_OBEYED) and value != first:
        machine.note_unsupported(f"the effect of {name}")
    machine.tunables = {**machine.tunables, name: value}
