"""utmp and wtmp, and who, w, users, last, lastb, lastlog and runlevel, which read them.

No session here has a terminal, so the records are only of boots and shutdowns.
"""

import re
import struct
import time
from contextlib import suppress
from typing import Final, NamedTuple

from linuxops_env.host.formats.accounts import parse_id
from linuxops_env.host.sim.kernel.hardware import KERNEL_RELEASE
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.libc.options import Options
from linuxops_env.host.sim.libc.patterns import is_utf8_locale
from linuxops_env.host.sim.programs.processes.load import uptime_line

_UTMP: Final = "/run/utmp"
_WTMP: Final = "/var/log/wtmp"
_FORMAT: Final = struct.Struct("<hxxi32s4s32s256s8xI40x")
_RUN_LEVEL, _BOOT = 1, 2
_WHO: Final = Options(
    "a|all b|boot d|dead H|heading l|login m p|process q|count r|runlevel s|short t|time "
    "T|w|mesg u|users"
)
_W: Final = Options("h|no-header u|no-current s|short f|from i|ip-addr")
_LAST: Final = Options(
    "a|hostlast d|dns f|file= F|fulltimes i|ip n|limit= R|nohostname w|fullnames x|system"
)
_LASTLOG: Final = Options("u|user= t|time= b|before=")


class _Record(NamedTuple):
    kind: int
    user: str
    kernel: str
    when: int


def _packed(kind: int, level: str, user: str, when: float) -> bytes:
    code = ord(level) + (ord("N") << 8) if level else 0
    return _FORMAT.pack(
        kind, code, b"~", b"~~", user.encode(), KERNEL_RELEASE.encode(), int(when) % 2**32
    )


@command("/usr/lib/systemd/systemd-update-utmp")
def update_utmp(process: Process) -> None:
    files, records = process.files, _packed(_RUN_LEVEL, "", "shutdown", process.now)
    if process.args == ["reboot"]:
        records = _packed(_BOOT, "", "reboot", process.machine.booted)
        records += _packed(_RUN_LEVEL, "5", "runlevel", process.now)
        with suppress(OSError):
            files.write(_UTMP, records)
            files.chown(_UTMP, 0, process.machine.accounts.gid("utmp"))
            files.chmod(_UTMP, 0o664)
    if files.find(_WTMP):
        with suppress(OSError):
            files.append(_WTMP, records)


def _text(field: bytes) -> str:
    return field.partition(b"\0")[0].decode(errors="replace")


def _read(process: Process, path: str) -> list[_Record]:
    content = process.files.read(path)
    process.machine.budget.spend(len(content) >> 4)
    whole = content[: len(content) - len(content) % _FORMAT.size]
    records = [
        _Record(kind, _text(user), _text(host), when)
        for kind, _, _, _, user, host, when in _FORMAT.iter_unpack(whole)
        if kind
    ]
    if any(record.kind not in (_RUN_LEVEL, _BOOT) for record in records):
        process.unsupported(f"the records in {path}")
    return records


def _present(process: Process) -> list[_Record]:
    return _read(process, _UTMP) if process.files.find(_UTMP) else []


def _moment(style: str, when: float) -> str:
    return time.strftime(style, time.gmtime(when))


@command("/usr/bin/who")
def who(process: Process) -> None:
    options = _WHO.parse(process)
    if "q" in options:
        return process.print("\n# users=0")
    style = "%Y-%m-%d %H:%M" if is_utf8_locale(process.env) else "%b %e %H:%M"
    margin = " " * (11 if options.last_of("a", "T") else 9)
    if "H" in options:
        if options.last_of(*"abdlprtTu"):
            process.unsupported("a heading over these columns")
        process.print(f"NAME     LINE         {'TIME':{len(_moment(style, 0))}} COMMENT")
    for record in () if "m" in options or len(options.operands) == 2 else _present(process):
        flag, label = ("b", "system boot") if record.kind == _BOOT else ("r", "run-level 5")
        if options.last_of("a", flag):
            process.print(f"{margin}{label}  {_moment(style, record.when)}")
    return None


@command("/usr/bin/users")
def users(process: Process) -> None:
    Options("", complete=True).parse(process)


@command("/usr/bin/w")
def w(process: Process) -> None:
    options = _W.parse(process)
    origin = "  " if "f" in options else "FROM             "
    times = " IDLE" if "s" in options else "LOGIN@   IDLE   JCPU   PCPU"
    if "h" not in options:
        process.print(f"{uptime_line(process)}\nUSER     TTY      {origin}{times} WHAT")


@command("/usr/sbin/runlevel")
def runlevel(process: Process) -> int:
    known = any(record.user == "runlevel" for record in _present(process))
    process.print("N 5" if known else "unknown")
    return int(not known)


def _period(start: int, end: int | None, full: bool) -> str:
    begins = _moment("%a %b %e %T %Y" if full else "%a %b %e %H:%M", start)
    if end is None:
        return f"{begins}   still running"
    days, minutes = divmod(max(0, end - start) // 60, 1440)
    length = f"{f'({days}+' if days else ' ('}{minutes // 60:02}:{minutes % 60:02})"
    return f"{begins} - {_moment('%a %b %e %T %Y' if full else '%H:%M', end)} {length}"


@command("/usr/bin/last", "/usr/bin/lastb")
def last(process: Process) -> None:
    args = [f"-n{arg[1:]}" if re.fullmatch("-[0-9]+", arg) else arg for arg in process.args]
    options = _LAST.parse(process, args)
    path = options.get("f") or ("/var/log/btmp" if process.name == "lastb" else _WTMP)
    limit = parse_id(options.get("n") or "0")
    if limit is None:
        process.die(f"failed to parse number: '{options.get('n')}'")
    with process.reporting(f"cannot open {path}"):
        records = _read(process, path)
    lines, ends = [], dict[bool, int]()
    for record in reversed(records):
        is_down = record.user == "shutdown"
        label = {"reboot": "system boot", "shutdown": "system down"}.get(record.user, "(to lvl 5)")
        period = _period(record.when, ends.get(not is_down), "F" in options)
        ends[is_down] = record.when
        place = "0.0.0.0" if options.last_of("i", "d") else record.kernel
        where = "" if options.last_of("a", "R") else f"{place:16.16} "
        tail = f"{period:{64 if 'F' in options else 37}} {place}" if "a" in options else period
        wanted = not options.operands or {record.user, "~"} & {*options.operands}
        if wanted and (record.kind == _BOOT or "x" in options):
            lines.append(f"{record.user:8} {label:12} {where}{tail}\n")
    begins = records[0].when if records else process.files.stat(path).ctime
    process.write("".join(lines[: limit or None]))
    process.print(f"\n{path.rpartition('/')[2]} begins {_moment('%a %b %e %T %Y', begins)}")


@command("/usr/bin/lastlog")
def lastlog(process: Process) -> None:
    options, accounts = _LASTLOG.parse(process), process.machine.accounts
    found, name = list(accounts.users), options.get("u")
    if name is not None:
        span = re.fullmatch(r"([0-9]{0,10})(-?)([0-9]{0,10})", name)
        if name in accounts.user_by_name:
            found = [accounts.user_by_name[name]]
        elif span and (span[1] or span[3]):
            last_uid = int(span[3] or 2**32) if span[2] else int(span[1])
            found = [user for user in found if int(span[1] or 0) <= user.uid <= last_uid]
        else:
            process.die(f"Unknown user or range: {name}")
    process.files.stat("/var/log/lastlog")
    if found and "t" not in options:
        process.machine.budget.spend(len(found))
        process.print(f"Username         Port     From{' ' * 39}Latest")
        process.write("".join(f"{user.name:16}{' ' * 52}**Never logged in**\n" for user in found))
