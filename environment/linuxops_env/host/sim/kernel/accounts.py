"""Users and groups, read from the host's own /etc/passwd, /etc/group and /etc/shadow."""

from collections.abc import Mapping

from linuxops_env.host.formats.accounts import (
    MAX_DATABASE_BYTES,
    Accounts,
    Shadow,
    parse_accounts,
    shadow_entries,
)
from linuxops_env.host.formats.acl import READ
from linuxops_env.host.sim.kernel.files import Files
from linuxops_env.host.sim.kernel.name_switch import switched_off


def read_accounts(files: Files) -> Accounts:
    off = switched_off(files)
    passwd = None if "passwd" in off else files.find("/etc/passwd")
    group = None if "group" in off else files.find("/etc/group")
    return parse_accounts(
        bytes(passwd.data[:MAX_DATABASE_BYTES]) if passwd else b"",
        bytes(group.data[:MAX_DATABASE_BYTES]) if group else b"",
    )


def read_shadow(files: Files) -> Mapping[str, Shadow]:
    """By name. Empty for whoever may not read the file."""
    if not files.access("/etc/shadow", READ) or "shadow" in switched_off(files):
        return {}
    return shadow_entries(bytes(files.stat("/etc/shadow").data[:MAX_DATABASE_BYTES]))
