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


def read_accounts(files: Files) -> Accounts:
    passwd, group = files.find("/etc/passwd"), files.find("/etc/group")
    return parse_accounts(
        bytes(passwd.data[:MAX_DATABASE_BYTES]) if passwd else b"",
        bytes(group.data[:MAX_DATABASE_BYTES]) if group else b"",
    )


def read_shadow(files: Files) -> Mapping[str, Shadow]:
    """By name. Empty for whoever may not read the file."""
    if not files.access("/etc/shadow", READ):
        return {}
    return shadow_entries(bytes(files.stat("/etc/shadow").data[:MAX_DATABASE_BYTES]))
