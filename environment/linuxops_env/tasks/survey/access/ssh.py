"""Whom sshd admits, and with which keys."""

import re
import stat
from collections.abc import Iterator, Mapping, Sequence
from typing import Final

from linuxops_env.tasks.survey.access.accounts import has_shell
from linuxops_env.tasks.survey.access.fact import Fact
from linuxops_env.tasks.survey.config import sshd
from linuxops_env.tasks.survey.view import View, parent_of

_KEY: Final = re.compile(
    r"(?m)^[ \t]*(?![#\s])(.*?)(?:ssh|ecdsa|sk|rsa)-\S+[ \t]+([A-Za-z0-9+/=]{20,})"
)
# These take away only what a plain login does not need.
_RESTRICTIONS: Final = re.compile(r"no-(agent|port|x11)-forwarding,?", re.IGNORECASE)
_KEYS_FILE: Final = "authorizedkeysfile"


def _is_admitted(view: View, name: str, origin: str, values: Mapping[str, Sequence[str]]) -> bool:
    def names_user(entry: str) -> bool:
        user, _, host = entry.partition("@")
        return "," not in user and sshd.matches(user, name) and sshd.matches(host or "*", origin)

    def names_group(entry: str) -> bool:
        return "," not in entry and sshd.matches(entry, *sshd.groups_of(view, name))

    for kind, names in (("users", names_user), ("groups", names_group)):
        allowed = values.get(f"allow{kind}")
        if any(map(names, values.get(f"deny{kind}", ()))) or (
            allowed and not any(map(names, allowed))
        ):
            return False
    return bool(view.credentials[name].uid) or values.get("permitrootlogin") != ("no",)


def _passes_strict_modes(view: View, name: str, path: str) -> bool:
    user = view.accounts.user_by_name[name]
    steps = [view.info(step) for step in view.route(path) if not user.home.startswith(f"{step}/")]
    return not any(
        info.uid not in (0, user.uid)
        or info.mode & stat.S_IWOTH
        or (info.mode & stat.S_IWGRP and info.gid != user.gid)
        for info in steps
        if info and not info.target
    )


def _keys(
    view: View, name: str, templates: Sequence[str], *, usable: bool = True
) -> Iterator[tuple[str, str]]:
    user = view.accounts.user_by_name[name]
    for template in templates:
        path = template.replace("%h", user.home).replace("%u", name).replace("%U", str(user.uid))
        path = path if path.startswith("/") else f"{user.home}/{path.removeprefix('~/')}"
        keys = _KEY.findall(view.text(path)) if view.names(parent_of(path)) else []
        for options, key in (
            keys if keys and (not usable or _passes_strict_modes(view, name, path)) else ()
        ):
            yield _RESTRICTIONS.sub("", options).strip(", \t"), key


def logs_in(view: View, name: str, key: str) -> bool:
    """From another machine, and on no special terms."""
    values = sshd.in_force(view, name, origin := sshd.ORIGINS[-1])
    keys = _keys(view, name, values.get(_KEYS_FILE, sshd.default(_KEYS_FILE)))
    return _is_admitted(view, name, origin, values) and ("", key) in keys


def facts(view: View, origins: Sequence[str]) -> set[Fact]:
    found, usual = set[Fact](), sshd.default(_KEYS_FILE)
    for path in view.glob(f"{sshd.PLACE}ssh_host_*_key"):
        if (info := view.stat(path)) and not info.mode & 0o077:
            found.add(Fact(path, "", f"sshd refuses its host key {path}, which is too open"))
    for name in view.credentials:
        for key in _keys(view, name, usual, usable=False):
            found.add(Fact(name, f"{name} has a new SSH key, ...{key[1][-12:]}", "", key))
        for origin in origins:
            values = sshd.in_force(view, name, origin)
            if _is_admitted(view, name, origin, values):
                lost = f"sshd no longer admits {name}" * has_shell(view, name)
                found.add(Fact(name, f"sshd now admits {name}", lost, origin))
            for key in _keys(view, name, values.get(_KEYS_FILE, usual)):
                gained = f"the SSH key ...{key[1][-12:]} now logs in as {name}, or on other terms"
                found.add(Fact(name, gained, f"{name}'s SSH key no longer works", (key, origin)))
    return found
