"""POSIX access control lists, and the kernel's rule for who may use a file."""

from typing import Final, NamedTuple, Protocol

READ: Final = 4
WRITE: Final = 2
EXECUTE: Final = 1

# Pairs of a uid or gid and its permission bits, in order of id.
Named = tuple[tuple[int, int], ...]


class Acl(NamedTuple):
    """Permissions are three bits each. The mask caps all but those of the owner and of others."""

    owner: int
    group: int
    other: int
    mask: int | None = None
    users: Named = ()
    groups: Named = ()

    @classmethod
    def of_mode(cls, mode: int) -> "Acl":
        return cls(mode >> 6 & 7, mode >> 3 & 7, mode & 7)

    @property
    def mode(self) -> int:
        """The bits that ls shows: where there is a mask, it takes the group's place."""
        return self.owner << 6 | (self.group if self.mask is None else self.mask) << 3 | self.other

    def with_mode(self, mode: int) -> "Acl":
        """An ACL that has a mask, after chmod."""
        return self._replace(owner=mode >> 6 & 7, mask=mode >> 3 & 7, other=mode & 7)


class Credentials(NamedTuple):
    uid: int
    gid: int
    groups: frozenset[int] = frozenset()

    def in_group(self, gid: int) -> bool:
        return gid == self.gid or gid in self.groups


class Owned(Protocol):
    @property
    def uid(self) -> int: ...
    @property
    def gid(self) -> int: ...
    @property
    def mode(self) -> int: ...
    @property
    def acl(self) -> Acl | None: ...


def allows(cred: Credentials, file: Owned, want: int) -> bool:
    """For anyone but root."""
    if cred.uid == file.uid:
        granted = file.mode >> 6
    elif file.acl is not None and file.acl.mask:
        return _acl_allows(cred, file.acl, file.gid, want)
    elif cred.in_group(file.gid):
        granted = file.mode >> 3
    else:
        granted = file.mode
    return granted & want == want


def _acl_allows(cred: Credentials, acl: Acl, gid: int, want: int) -> bool:
    """A user's own entry decides; else any one of their groups' entries; else that of others."""
    entries = [bits for uid, bits in acl.users if uid == cred.uid] or [
        bits for group, bits in ((gid, acl.group), *acl.groups) if cred.in_group(group)
    ]
    if not entries:
        return acl.other & want == want
    return any(bits & (acl.mask or 0) & want == want for bits in entries)
