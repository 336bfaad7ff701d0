"""/etc/pam.d. Debian's own stacks are modelled, with or without a few modules."""

import re
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Final, NamedTuple

from linuxops_env.host.sim.kernel.files import Files, decode

DIRECTORY: Final = "/etc/pam.d"
_MAX_BYTES: Final = 2**14
_MAX_FILES: Final = 24
_ROOT_IS_TRUSTED: Final = "auth       sufficient pam_rootok.so\n"
_LIMITS: Final = "session    required   pam_limits.so\n"
_LOGIN_UID: Final = "session    required     pam_loginuid.so\n"
_NEW_KEYS: Final = "session    optional     pam_keyinit.so force revoke\n"
_ENVIRONMENT: Final = (
    "session       required   pam_env.so readenv=1\n"
    "session       required   pam_env.so readenv=1 envfile=/etc/default/locale\n"
)
_MOTD: Final = (
    "session    optional     pam_motd.so  motd=/run/motd.dynamic\n"
    "session    optional     pam_motd.so noupdate\n"
)
_SELINUX: Final = (
    "session [success=ok ignore=ignore module_unknown=ignore default=bad]        pam_selinux.so "
)


def _including(*names: str) -> str:
    return "".join(f"@include common-{name}\n" for name in names)


def _common(stage: str, first: str) -> str:
    rules = (first, "requisite\t\t\tpam_deny.so", "required\t\t\tpam_permit.so")
    return "".join(f"{stage}\t{rule}\n" for rule in rules)


_SESSION: Final = (
    _common("session", "[default=1]\t\t\tpam_permit.so") + "session\trequired\tpam_unix.so \n"
)
_USUAL: Final = _including("auth", "account", "session")
STOCK: Final = {
    "common-account": _common(
        "account", "[success=1 new_authtok_reqd=done default=ignore]\tpam_unix.so "
    ),
    "common-auth": _common("auth", "[success=1 default=ignore]\tpam_unix.so nullok"),
    "common-password": _common(
        "password", "[success=1 default=ignore]\tpam_unix.so obscure yescrypt"
    ),
    "common-session": _SESSION,
    "common-session-noninteractive": _SESSION,
    **dict.fromkeys(("chpasswd", "newusers", "passwd"), _including("password")),
    "chfn": _ROOT_IS_TRUSTED + _USUAL,
    "chsh": f"auth       required   pam_shells.so\n{_ROOT_IS_TRUSTED}{_USUAL}",
    "cron": f"{_including('auth')}{_LOGIN_UID}session       required   pam_env.so\n"
    "session       required   pam_env.so envfile=/etc/default/locale\n"
    + _including("account", "session-noninteractive")
    + _LIMITS,
    "login": "auth       optional   pam_faildelay.so  delay=3000000\n"
    f"auth       requisite  pam_nologin.so\n{_SELINUX}close\n{_LOGIN_UID}{_MOTD}{_SELINUX}open\n"
    f"{_ENVIRONMENT}{_including('auth')}auth       optional   pam_group.so\n{_LIMITS}"
    "session    optional   pam_lastlog.so\nsession    optional   pam_mail.so standard\n"
    + _NEW_KEYS
    + _including("account", "session", "password"),
    "other": _including("auth", "account", "password", "session"),
    "runuser": "auth\t\tsufficient\tpam_rootok.so\nsession\t\toptional\tpam_keyinit.so revoke\n"
    "session\t\trequired\tpam_limits.so\nsession\t\trequired\tpam_unix.so\n",
    "runuser-l": f"auth\t\tinclude\t\trunuser\n{_NEW_KEYS}-session\toptional\tpam_systemd.so\n"
    "session\t\tinclude\t\trunuser\n",
    "sshd": f"{_including('auth')}account    required     pam_nologin.so\n{_including('account')}"
    f"{_SELINUX}close\n{_LOGIN_UID}{_NEW_KEYS}{_including('session')}{_MOTD}"
    "session    optional     pam_mail.so standard noenv # [1]\n"
    "session    required     pam_limits.so\nsession    required     pam_env.so # [1]\n"
    "session    required     pam_env.so user_readenv=1 envfile=/etc/default/locale\n"
    f"{_SELINUX}open\n{_including('password')}",
    "su": f"{_ROOT_IS_TRUSTED}{_ENVIRONMENT}session    optional   pam_mail.so nopen\n"
    f"{_LIMITS}{_USUAL}",
    "su-l": "".join(f"{stage}\t\tinclude\t\tsu\n" for stage in ("auth", "account", "password"))
    + f"{_NEW_KEYS}session\t\tinclude\t\tsu\n",
    "sudo": _LIMITS + _including("auth", "account", "session-noninteractive"),
    "sudo-i": _LIMITS + _USUAL,
}
# Modules whose presence is asked about, and those that change nothing without a terminal.
_FREE: Final = frozenset(
    f"pam_{name}.so" for name in ("limits", "motd", "mail", "keyinit", "loginuid", "lastlog")
)
_STAGES: Final = ("auth", "account", "password", "session")


class Rule(NamedTuple):
    stage: str
    control: str
    module: str
    arguments: tuple[str, ...] = ()


@lru_cache(maxsize=128)
def _parse(content: bytes) -> tuple[Rule, ...]:
    rules = []
    for line in decode(content).split("\n"):
        words = re.findall(r"\[[^\]]*\]?|\S+", line.partition("#")[0])
        if words[:1] == ["@include"]:
            rules.append(Rule("", "include", "".join(words[1:2])))
        elif words:
            stage, control, module, *arguments = words + [""] * (3 - len(words))
            rules.append(Rule(stage.lstrip("-"), control, module, tuple(arguments)))
    return tuple(rules)


def _expand(read: Callable[[str], bytes | None], service: str, stage: str) -> list[Rule]:
    """A service with no rules for a stage takes those of `other`."""
    found: list[Rule] = []
    for name in (service, "other"):
        pending, opened = list(_parse(read(name) or b""))[::-1], 0
        while pending:
            rule = pending.pop()
            if rule.stage != stage and rule.stage in _STAGES:
                continue
            opened += rule.control == "include"
            content = read(rule.module) if rule.control == "include" else None
            if content is None or opened > _MAX_FILES:
                found.append(rule)
            else:
                pending += _parse(content)[::-1]
        if found:
            break
    return found


def _deciding(rules: list[Rule]) -> list[Rule]:
    """Without the free modules, unless one of them is where a jump would pass over it."""
    return [
        rule
        for before, rule in zip([Rule("", "", ""), *rules], rules, strict=False)
        if not (rule.stage == "session" and rule.module in _FREE)
        or rule.control not in ("required", "optional")
        or "=1" in before.control
    ]


@cache
def _stock(service: str, stage: str) -> list[Rule]:
    return _deciding(_expand(lambda name: STOCK.get(name, "").encode(), service, stage))


class Stack(NamedTuple):
    modules: frozenset[str]
    is_modelled: bool


def read_stack(files: Files, service: str, stage: str) -> Stack:
    def read(name: str) -> bytes | None:
        inode = files.find(name if name.startswith("/") else f"{DIRECTORY}/{name}")
        files.table.budget.spend(3 + (min(inode.size, _MAX_BYTES) >> 6 if inode else 0))
        return bytes(inode.data[:_MAX_BYTES]) if inode else None

    rules = _expand(read, service, stage)
    modules = frozenset(rule.module for rule in rules)
    return Stack(modules, _deciding(rules) == _stock(service, stage))
