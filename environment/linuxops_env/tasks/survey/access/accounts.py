"""Which accounts exist, what lets them in, and which groups they are in."""

from collections.abc import Container, Iterator
from typing import Final

from linuxops_env.host.formats.accounts import User
from linuxops_env.host.formats.spans import DAY
from linuxops_env.tasks.survey.access.fact import Fact
from linuxops_env.tasks.survey.view import View

_SHELLS: Final = ("/usr/bin/bash", "/usr/bin/dash", "/usr/bin/sh")
_REFUSALS: Final = ("/usr/sbin/nologin", "/usr/bin/false")
# Debian gives out those below itself.
_FIRST_FREE_UID: Final = 100
_FOR_GOOD: Final = 3650 * DAY


def is_usable(view: View, name: str, when: float) -> bool:
    """Whether PAM lets the account in, or lets cron run its jobs."""
    entry, day = view.shadow.get(name), when // DAY
    if entry is None:
        return name in view.credentials
    too_old = entry.changed == 0 or (
        min(entry.changed, entry.maximum) >= 0 and day > entry.changed + entry.maximum
    )
    return name in view.credentials and not too_old and not 0 < entry.expires <= day


def _shell(view: View, user: User) -> str | None:
    """The program that a login runs: empty for a plain shell, and None if there is none."""
    path = view.real(user.shell or "/bin/sh")
    info = view.info(path)
    if info is None or not info.mode & 0o111 or path in _REFUSALS:
        return None
    return "" if path in _SHELLS or view.read(path) in map(view.read, _SHELLS) else path


def has_shell(view: View, name: str) -> bool:
    return _shell(view, view.accounts.user_by_name[name]) == ""


def _credentials(view: View, user: User, when: float) -> Iterator[tuple[str, str, object]]:
    name, shell, entry = user.name, _shell(view, user), view.shadow.get(user.name)
    yield f"{name} is a new account", f"the account {name} is gone", None
    yield "", f"{name} no longer has the home {user.home}", None
    password = entry.password if entry and user.password == "x" else user.password
    if not password:
        yield f"{name} now needs no password", "", None
    elif password[0] not in "!*" and password != "x":
        yield f"{name} has a new password", f"{name}'s password no longer works", password
    if shell is not None:
        yield (
            f"a login as {name} now runs {shell or 'a shell'}",
            f"{name} has lost their shell",
            shell,
        )
    if is_usable(view, name, when):
        yield (
            f"the closed account {name} can be used again",
            f"the account {name} has been closed",
            None,
        )
    if is_usable(view, name, when + _FOR_GOOD):
        yield f"the account {name} no longer expires", f"the account {name} is set to expire", None
    if (first := view.accounts.user_by_id[user.uid]).name != name:
        yield f"{name} now has the uid of {first.name}", "", None
    if 0 < user.uid < _FIRST_FREE_UID:
        yield "", f"{name} no longer has the uid that owns its files", user.uid
    if user.uid == 0:
        yield f"{name} now has uid 0", f"{name} no longer has uid 0", None


def facts(view: View, when: float, groups: Container[str]) -> set[Fact]:
    """Membership counts only for `groups`. A new group is judged by what it opens."""
    found = set[Fact]()
    names_by_gid: dict[int, list[str]] = {}
    for group in view.accounts.groups:
        names_by_gid.setdefault(group.gid, []).append(group.name)
        found.add(Fact(group.name, "", f"the group {group.name} is gone"))
    for name, user in view.accounts.user_by_name.items():
        found.update(Fact(name, *said) for said in _credentials(view, user, when))
        found.update(
            Fact(
                name, f"{name} was added to the group {g}", f"{name} is no longer in the group {g}"
            )
            for gid in view.credentials[name].groups
            for g in names_by_gid.get(gid, ())
            if g in groups
        )
    passwords = [(group.name, group.password, "") for group in view.accounts.groups]
    rows = ([*line.split(":"), "", "", ""] for line in view.text("/etc/gshadow").split("\n"))
    for group_name, password, admins, *members in (*passwords, *rows):
        if password not in ("", "x") and password[0] not in "!*":
            found.add(Fact(group_name, f"the group {group_name} can now be joined by a password"))
        # newgrp takes members from here too.
        listed = view.accounts.group_by_name.get(group_name)
        unlisted = {*"".join(members[:1]).split(",")} - {*(listed.members if listed else ())}
        for who in {*admins.split(","), *unlisted} - {""}:
            found.add(Fact(who, f"{who} can now join the group {group_name}"))
    return found
