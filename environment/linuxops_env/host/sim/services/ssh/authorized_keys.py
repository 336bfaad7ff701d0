"""Whether a user's authorized_keys lets a key in, and on what terms."""

import re
import stat
from datetime import UTC, datetime
from typing import Final

from linuxops_env.host.formats.accounts import Accounts, User
from linuxops_env.host.sim.kernel.files import Files
from linuxops_env.host.sim.kernel.inodes import Inode
from linuxops_env.host.sim.services.ssh.config_syntax import in_list, with_tokens
from linuxops_env.host.sim.services.ssh.daemon import Log
from linuxops_env.host.sim.services.ssh.key_formats import PublicKey, parse_public

_WITH_OPTIONS: Final = re.compile(r'((?:"(?:\\"|[^"])*+"|[^\s"])++)\s++(.*)')
_OPTION: Final = re.compile(r'([\w-]++)(?:="((?:\\"|[^"])*+)")?(?:,|$)')
_PERMISSIONS: Final = ("agent-forwarding", "port-forwarding", "pty", "user-rc", "x11-forwarding")
_KNOWN: Final = (
    *_PERMISSIONS, *(f"no-{name}" for name in _PERMISSIONS), "restrict", "command", "from",
    "environment", "expiry-time", "permitopen", "permitlisten", "tunnel",
)  # fmt: skip


def is_secure(accounts: Accounts, inode: Inode, user: User) -> bool:
    """Debian allows group write, if the user is the group's only member."""
    if inode.uid not in (0, user.uid) or inode.mode & stat.S_IWOTH:
        return False
    if not inode.mode & stat.S_IWGRP:
        return True
    group = accounts.group_by_id.get(inode.gid)
    members = {other.name for other in accounts.users if other.gid == inode.gid}
    return group is not None and members | set(group.members) == {user.name}


def _unsafe_part(accounts: Accounts, files: Files, path: str, user: User) -> str | None:
    """StrictModes looks at the file, and at each directory above it as far as the home."""
    path = files.realpath(path)
    if not is_secure(accounts, files.stat(path), user):
        return f"file {path}"
    home = files.realpath(user.home) if files.find(user.home) else "/"
    while path not in (home, "/"):
        path = path.rpartition("/")[0] or "/"
        if not is_secure(accounts, files.stat(path), user):
            return f"directory {path}"
    return None


def _read(log: Log, user: User, path: str) -> str:
    accounts = log.machine.accounts
    files = Files(log.machine.table, accounts.credentials(user))
    try:
        text = files.read_text(path)
    except FileNotFoundError:
        return ""
    except IsADirectoryError:
        log(f"User '{user.name}' authorized keys '{path}' is not a regular file")
        return ""
    except OSError as error:
        log(f"Could not open user '{user.name}' authorized keys '{path}': {error.strerror}")
        return ""
    if log.settings.yes("strictmodes") and (part := _unsafe_part(accounts, files, path, user)):
        log(f"Authentication refused: bad ownership or modes for {part}")
        return ""
    return text


def _terms(line: str, key: PublicKey) -> dict[str, str] | None:
    """The line's options, if it is this key's line and is well formed."""
    if (plain := parse_public(line)) is not None:
        return {} if plain.blob == key.blob else None
    parts = _WITH_OPTIONS.fullmatch(line)
    listed = parse_public(parts[2]) if parts else None
    if not parts or not listed or listed.blob != key.blob:
        return None
    terms, at = {}, 0
    while at < len(parts[1]):
        option = _OPTION.match(parts[1], at)
        if option is None or option[1].lower() not in _KNOWN:
            return None
        terms[option[1].lower()], at = (option[2] or "").replace('\\"', '"'), option.end()
    return terms


def _objection(log: Log, terms: dict[str, str], user: User, address: str) -> str | None:
    if "from" in terms and not in_list(log.machine.budget, terms["from"], address):
        return (
            f"Authentication tried for {user.name} with correct key but not from a permitted host "
            f"(host={address}, ip={address}, required={terms['from']})."
        )
    digits = terms.get("expiry-time", "9").removesuffix("Z").ljust(14, "0")
    if digits < f"{datetime.fromtimestamp(log.machine.clock.now, UTC):%Y%m%d%H%M%S}":
        return "entry expired at {}{}-{}-{}T{}:{}:{}".format(*re.findall("..", digits))
    return None


def find_key(log: Log, user: User, key: PublicKey, address: str) -> dict[str, str] | None:
    """The options of the line that admits the key. None if no line does."""
    tokens = {"h": user.home, "u": user.name, "U": str(user.uid)}
    for template in log.settings.one("authorizedkeysfile").split():
        path = with_tokens(template.replace("~/", "%h/"), tokens)
        path = path if path.startswith("/") else f"{user.home.rstrip('/')}/{path}"
        text = "" if template == "none" else _read(log, user, path)
        log.machine.budget.spend(15 * text.count("\n") + (len(text) >> 4))
        for number, line in enumerate(map(str.strip, text.split("\n")), 1):
            terms = None if line.startswith("#") else _terms(line, key)
            if terms is None:
                continue
            if (objection := _objection(log, terms, user, address)) is None:
                log(
                    f"Accepted key {key.label} {key.fingerprint} found at {path}:{number}",
                    "VERBOSE",
                )
                return terms
            log(f"{path}:{number}: {objection}")
            log("Refused by key options", "ERROR")
    return None
