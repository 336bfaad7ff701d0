"""getent."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Final

from linuxops_env.host.sim.kernel.name_switch import switched_off
from linuxops_env.host.sim.kernel.process import Process, text_lines
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.resolver import host_entries, parse_address, resolve_to_dial
from linuxops_env.host.sim.libc.options import Options

_GETENT = Options("s|service=")
_UNMODELLED: Final = ("aliases", "ethers", "netgroup")
_NOT_FOUND: Final = 2

# Gives the lines for one key, or every line for None.
_Lookup = Callable[[Process, str, str | None], Iterator[str]]


def _accounts(process: Process, database: str, key: str | None) -> Iterator[str]:
    accounts = process.machine.accounts
    rows = [[*map(str, user)] for user in accounts.users] if database == "passwd" else []
    if database == "group":
        rows = [[g.name, g.password, str(g.gid), ",".join(g.members)] for g in accounts.groups]
    elif database.endswith("shadow"):
        with suppress(OSError):
            rows = [line.split(":") for line in text_lines(process.files.read(f"/etc/{database}"))]
    column = 2 if key and key.isdigit() and not database.endswith("shadow") else 0
    found = [":".join(row) for row in rows if key in (None, row[column])]
    return iter(found if key is None else found[:1])


def _initgroups(process: Process, database: str, key: str | None) -> Iterator[str]:
    gids = (f" {group.gid}" for group in process.machine.accounts.groups if key in group.members)
    yield f"{key or '':21}{''.join(gids)}"


def _hosts(process: Process, database: str, key: str | None) -> Iterator[str]:
    entries = list(host_entries(process.files))
    if key is None:
        entries = [e._replace(address="127.0.0.1") if e.address == "::1" else e for e in entries]
        entries = [entry for entry in entries if ":" not in entry.address]
    elif address := parse_address(key):
        entries = [entry for entry in entries if entry.address == address][:1]
    else:
        entries = [entry for entry in entries if key.lower() in map(str.lower, entry.names)]
        entries = [entry for entry in entries if ":" in entry.address] or entries
    return (f"{entry.address:15} {' '.join(entry.names)}" for entry in entries)


def _address_info(process: Process, database: str, key: str | None) -> Iterator[str]:
    # One family is looked up only on a host that has an address of it outside the loopback device.
    if database != "ahosts":
        return
    named = (e.names[0] for e in host_entries(process.files) if key in e.names)
    canonical = next(named, key or "")
    for address in resolve_to_dial(process.files, key or ""):
        for kind in ("STREAM", "DGRAM", "RAW"):
            yield f"{address:15} {kind:6} {canonical}"
            canonical = ""


def _numbered(process: Process, database: str, key: str | None) -> Iterator[str]:
    """Services, protocols and the like: a name, a number and other names on each line."""
    wanted, _, protocol = (key or "").partition("/")
    for line in text_lines(process.files.read(f"/etc/{database}")):
        process.machine.budget.spend(2)
        name, port, *aliases = [*line.partition("#")[0].split(), "", ""]
        matches = wanted in (name, port.partition("/")[0], *aliases) and port.endswith(protocol)
        if port and (key is None or matches):
            start = f"{name:15} {port} " if database == "rpc" else f"{name:21} {port}"
            yield " ".join([start, *aliases]).rstrip()
            if key is not None:
                return


_DATABASES: Final[dict[str, _Lookup]] = {
    **dict.fromkeys(("passwd", "group", "shadow", "gshadow"), _accounts),
    **dict.fromkeys(("ahosts", "ahostsv4", "ahostsv6"), _address_info),
    "initgroups": _initgroups,
    "hosts": _hosts,
    **dict.fromkeys(("services", "protocols", "networks", "rpc"), _numbered),
}


@command("/usr/bin/getent")
def getent(process: Process) -> int:
    database, *keys = _GETENT.parse(process).operands or [""]
    if database in _UNMODELLED:
        process.unsupported(f"the {database} database")
    if database not in _DATABASES:
        process.eprint(
            f"Unknown database: {database}" if database else "getent: wrong number of arguments"
        )
        process.eprint("Try `getent --help' or `getent --usage' for more information.")
        return 1
    status, is_off = 0, database in switched_off(process.files)
    wanted: list[str | None] = [*keys] or [None]
    for key in wanted:
        lines = [] if is_off else list(_DATABASES[database](process, database, key))
        process.write("".join(f"{line}\n" for line in lines))
        status = _NOT_FOUND if key is not None and not lines else status
    return status
