"""ACLs as getfacl prints them and setfacl reads them."""

import re
from typing import Final, NamedTuple

from linuxops_env.host.formats.accounts import Accounts
from linuxops_env.host.formats.acl import Acl

# A tag, and the id that it names or -1. They sort in the order in which entries are listed.
Key = tuple[int, int]
Entries = dict[Key, int]
TAGS: Final = ("user", "group", "mask", "other")
OWNER: Final = (0, -1)
GROUP: Final = (1, -1)
MASK: Final = (2, -1)
OTHER: Final = (3, -1)
_TAG: Final = re.compile(r"\s*(?:(d|default):)?(?:(u|user|g|group|m|mask|o|other)(?::|$))?")
_BITS: Final = {"r": 4, "w": 2, "x": 1}


class BadEntry(ValueError):
    """`position` counts from 0, and is None if the text just ends too soon."""

    def __init__(self, position: int | None) -> None:
        self.position = position


class Request(NamedTuple):
    """One entry of a command line. `if_runnable` is the letter X."""

    default: bool
    key: Key
    bits: int = 0
    if_runnable: bool = False


def entries_of(acl: Acl) -> Entries:
    entries = {OWNER: acl.owner, GROUP: acl.group, OTHER: acl.other}
    entries |= {(0, uid): bits for uid, bits in acl.users}
    entries |= {(1, gid): bits for gid, bits in acl.groups}
    return entries if acl.mask is None else entries | {MASK: acl.mask}


def acl_of(entries: Entries) -> Acl:
    users, groups = (
        tuple(sorted((n, bits) for (tag, n), bits in entries.items() if tag == kind and n >= 0))
        for kind in (0, 1)
    )
    return Acl(entries[OWNER], entries[GROUP], entries[OTHER], entries.get(MASK), users, groups)


def letters(bits: int) -> str:
    return "".join(letter if bits & bit else "-" for letter, bit in _BITS.items())


def entry_text(key: Key, bits: int, accounts: Accounts | None) -> str:
    """With no accounts, ids stay numbers."""
    tag, number = key
    name = "" if number < 0 else str(number)
    if name and accounts:
        name = accounts.group_name(number) if tag else accounts.user_name(number)
    return f"{TAGS[tag]}:{name}:{letters(bits)}"


def parse_entries(text: str, accounts: Accounts, *, with_permissions: bool) -> list[Request]:
    requests, start = [], 0
    for part in text.removesuffix(",").split(","):
        try:
            requests.append(_parse_entry(part, accounts, with_permissions))
        except BadEntry as bad:
            position = start + (len(part) if bad.position is None else bad.position)
            raise BadEntry(position if position < len(text) else None) from None
        start += len(part) + 1
    return requests


def _parse_entry(text: str, accounts: Accounts, with_permissions: bool) -> Request:
    match = _TAG.match(text)
    if match is None or not text:
        raise BadEntry(None)
    tag, rest = "ugmo".index((match[2] or "u")[0]), text[match.end() :].rstrip()
    name, _, granted = rest.partition(":") if tag < 2 else ("", "", rest.removeprefix(":"))
    number = -1 if not name else accounts.gid(name) if tag else accounts.uid(name)
    if number is None:
        raise BadEntry(match.end())
    request, offset = Request(bool(match[1]), (tag, number)), len(text.rstrip()) - len(granted)
    if not with_permissions:
        if granted:
            raise BadEntry(offset)
        return request
    if re.fullmatch("0*[0-7]", granted):
        return request._replace(bits=int(granted[-1]))
    if not granted:
        raise BadEntry(None)
    for index, letter in enumerate(granted):
        if letter not in "rwxX-" or (letter != "-" and letter in granted[:index]):
            raise BadEntry(offset + index)
    bits = sum(bit for letter, bit in _BITS.items() if letter in granted)
    return request._replace(bits=bits, if_runnable="X" in granted)
