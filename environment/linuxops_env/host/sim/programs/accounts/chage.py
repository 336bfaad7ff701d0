"""chage and chsh."""

from typing import Any, Final

from linuxops_env.host.formats.accounts import Shadow
from linuxops_env.host.sim.kernel.accounts import read_shadow
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.libc.options import Options
from linuxops_env.host.sim.programs.accounts import database as db

_CHAGE = db.ShadowOptions(
    "d|lastday= E|expiredate= i|iso8601 I|inactive= l|list m|mindays= M|maxdays= W|warndays=",
    "[options] LOGIN",
    unmodelled="R=",
)
_CHFN = db.ShadowOptions(
    "f|full-name= r|room= w|work-phone= h|home-phone= o|other=", "[options] [LOGIN]"
)
# The parts of the comment field in order, and what is said of a bad value.
_DETAILS = {
    "f": "invalid name: '{}'",
    "r": "invalid room number: '{}'",
    "w": "invalid work phone: '{}'",
    "h": "invalid home phone: '{}'",
    "o": "'{}' contains illegal characters",
}
_CHSH = Options("s|shell=")
_FIELDS: Final = {
    "d": "changed",
    "E": "expires",
    "I": "inactive",
    "m": "minimum",
    "M": "maximum",
    "W": "warning",
}
_FOREVER: Final = 10000


def _report(entry: Shadow, style: str) -> list[str]:
    def after_change(*periods: int) -> str:
        if entry.changed == 0:
            return "password must be changed"
        unset = min(entry.changed, 0, *periods) < 0 or (periods and entry.maximum >= _FOREVER)
        return "never" if unset else db.day_text(entry.changed + sum(periods), style)

    return [
        f"Last password change\t\t\t\t\t: {after_change()}",
        f"Password expires\t\t\t\t\t: {after_change(entry.maximum)}",
        f"Password inactive\t\t\t\t\t: {after_change(entry.maximum, entry.inactive)}",
        f"Account expires\t\t\t\t\t\t: {db.day_text(entry.expires, style)}",
        f"Minimum number of days between password change\t\t: {entry.minimum}",
        f"Maximum number of days between password change\t\t: {entry.maximum}",
        f"Number of days of warning before password expires\t: {entry.warning}",
    ]


@command("/usr/bin/chage", mode=0o2755, group="shadow")
def chage(process: Process) -> None:
    options, changes = _CHAGE.parse(process), {}
    for key, text in (given for given in options.given if given[0] in _FIELDS):
        value = db.parse_day(process, text) if key in "dE" else db.parse_days(text)
        if value is None:
            _CHAGE.usage_error(
                process, f"invalid {'date' if key in 'dE' else 'numeric argument'} '{text}'"
            )
        changes[_FIELDS[key]] = value
    name = _CHAGE.one_operand(process, options)
    if "l" in options and changes:
        _CHAGE.usage_error(process, 'do not include "l" with other flags')
    user = process.machine.accounts.user_by_name.get(name)
    if user is None:
        process.die(f"user '{name}' does not exist in /etc/passwd")
    if process.caller.uid and ("l" not in options or user.uid != process.caller.uid):
        process.die("Permission denied.")
    if "l" in options:
        entry = read_shadow(process.files).get(name, Shadow(name, ""))
        process.print("\n".join(_report(entry, "%Y-%m-%d" if "i" in options else "%b %d, %Y")))
    elif not changes:
        process.unsupported("asking for each value")
    else:
        database = db.Database(process)
        fields: dict[str, Any] = database.shadow_of(name)._asdict() | changes
        database.change_shadow(Shadow(**fields))
        database.note(f"changed password expiry for {name}")
        database.commit()


@command("/usr/bin/chsh", mode=0o4755)
def chsh(process: Process) -> None:
    options = _CHSH.parse(process)
    user, shell = db.require_user(process, [*options.operands, "root"][0], 1), options.get("s")
    if shell is None or process.caller.uid:
        process.unsupported("asking for a password or a shell")
    if process.files.find(db.field_value(process, shell, "entry")) is None:
        process.warn(f"Warning: {shell} does not exist")
    database = db.Database(process)
    database["passwd"].put([str(field) for field in user._replace(shell=shell)])
    database.note(f"changed user '{user.name}' shell to '{shell}'")
    database.commit()


@command("/usr/bin/chfn", mode=0o4755)
def chfn(process: Process) -> None:
    options = _CHFN.parse(process)
    user = db.require_user(process, [*options.operands, "root"][0], 1)
    if not options.given or process.caller.uid:
        process.unsupported("asking for a password or a user's details")
    parts = dict(zip(_DETAILS, [*user.gecos.split(",", 4), "", "", "", ""], strict=False))
    for key, value in options.given:
        if any(mark in value for mark in (":\n" if key == "o" else ":,=\n")):
            process.die(_DETAILS[key].format(value))
        parts[key] = value
    database, gecos = db.Database(process), ",".join(parts.values())
    changed = user._replace(gecos=gecos if parts["o"] else gecos[:-1])
    database["passwd"].put([str(field) for field in changed])
    database.note(f"changed user '{user.name}' information")
    database.commit()
