"""The columns that ps can show, and how it lays them out."""

import time
from collections.abc import Callable, Iterable
from typing import Final, NamedTuple

from linuxops_env.host.formats.accounts import Accounts
from linuxops_env.host.sim.kernel import resources
from linuxops_env.host.sim.kernel.hardware import PROCESSORS
from linuxops_env.host.sim.kernel.machine import Machine
from linuxops_env.host.sim.kernel.proc_text import control_group
from linuxops_env.host.sim.kernel.procfs import executable_of
from linuxops_env.host.sim.kernel.records import ProcessRecord

DAY: Final = 86400


class Row(NamedTuple):
    """`branch` is what a forest draws before the command."""

    record: ProcessRecord
    machine: Machine
    accounts: Accounts
    args: str
    branch: str = ""

    @property
    def age(self) -> int:
        return max(0, int(self.machine.clock.now - self.record.started))

    @property
    def cpu_time(self) -> int:
        return int(resources.cpu_seconds(self.record, self.machine.clock.now))

    @property
    def size(self) -> resources.Footprint:
        return resources.footprint(self.record)

    def started(self, style: str) -> str:
        return time.strftime(style, time.gmtime(self.record.started))


class Column(NamedTuple):
    """`align` is > or <; or, for text that is cut to fit, `.`, and `+` if the cut is marked."""

    header: str
    width: int
    align: str
    value: Callable[[Row], str | int]
    order: Callable[[Row], float] | None = None


def _clock_time(seconds: int) -> str:
    days = f"{seconds // DAY}-" if seconds >= DAY else ""
    return f"{days}{seconds % DAY // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"


def _elapsed(row: Row) -> str:
    return _clock_time(row.age)[3 if row.age < 3600 else 0 :]


def _start_time(row: Row) -> str:
    then, now = time.gmtime(row.record.started), time.gmtime(row.machine.clock.now)
    if then.tm_year != now.tm_year:
        return row.started("%Y")
    return row.started("%H:%M" if then.tm_yday == now.tm_yday else "%b%d")


def _long_start(row: Row) -> str:
    return time.asctime(time.gmtime(row.record.started))


def _status(row: Row) -> str:
    record = row.record
    priority = "<" if record.nice < 0 else "N" if record.nice else ""
    return record.state + priority + ("s" if record.session == record.pid else "")


def _short_name(row: Row) -> str:
    return row.branch + row.record.name + " <defunct>" * row.record.is_zombie


def _tenths(percent: float) -> str:
    return f"{int(percent * 10) / 10:.1f}" if percent < 100 else str(int(percent))


def _supplementary(row: Row, name: Callable[[int], str]) -> str:
    return ",".join(map(name, sorted(row.record.cred.groups))) or "-"


def _by_start(row: Row) -> float:
    return row.record.started


def _by_age(row: Row) -> float:
    return -row.record.started


def _by_cpu_time(row: Row) -> float:
    return row.cpu_time


def _named(*entries: tuple[str, Column]) -> dict[str, Column]:
    """`name` alone takes the column's header, or its own in capitals; `name=HEADER` that one."""
    return {
        name: column._replace(header=header or column.header or name.upper())
        for names, column in entries
        for name, _, header in (word.partition("=") for word in names.split())
    }


COLUMNS: Final = _named(
    ("pid tgid tid lwp spid", Column("", 7, ">", lambda r: r.record.pid)),
    ("ppid", Column("", 7, ">", lambda r: r.record.ppid)),
    ("pgid pgrp", Column("", 7, ">", lambda r: r.record.group)),
    ("sid sess session=SESS", Column("", 7, ">", lambda r: r.record.session)),
    ("tpgid", Column("", 7, ">", lambda r: -1)),
    ("uid euid ruid suid", Column("", 5, ">", lambda r: r.record.cred.uid)),
    ("gid egid rgid sgid", Column("", 5, ">", lambda r: r.record.cred.gid)),
    (
        "user euser ruser suser uname=USER",
        Column("", 8, "+", lambda r: r.accounts.user_name(r.record.cred.uid)),
    ),
    (
        "group egroup rgroup sgroup",
        Column("", 8, "+", lambda r: r.accounts.group_name(r.record.cred.gid)),
    ),
    ("supgid", Column("", 20, ".", lambda r: _supplementary(r, str))),
    ("supgrp", Column("", 40, ".", lambda r: _supplementary(r, r.accounts.group_name))),
    ("args command cmd=CMD", Column("COMMAND", 27, ".", lambda r: r.branch + r.args)),
    ("comm ucomm ucmd=CMD", Column("COMMAND", 15, ".", _short_name)),
    ("fname", Column("COMMAND", 8, ".", lambda r: r.branch + r.record.name[:8])),
    ("exe", Column("", 27, ".", lambda r: executable_of(r.machine, r.record))),
    ("unit", Column("", 31, ".", lambda r: control_group(r.record).rpartition("/")[2])),
    ("cgroup", Column("", 27, ".", lambda r: f"0::{control_group(r.record)}")),
    ("tty tt tname=TTY", Column("TT", 8, "<", lambda r: "?")),
    ("stat", Column("", 4, "<", _status)),
    ("s state", Column("S", 1, "<", lambda r: r.record.state)),
    ("f flag flags", Column("F", 1, ">", lambda r: 4 if r.record.cred.uid == 0 else 0)),
    ("ni nice", Column("NI", 3, ">", lambda r: r.record.nice)),
    ("pri", Column("", 3, ">", lambda r: 19 - r.record.nice)),
    ("opri", Column("PRI", 3, ">", lambda r: 80 + r.record.nice)),
    ("priority", Column("PRI", 3, ">", lambda r: 20 + r.record.nice)),
    ("cls class=CLS policy=POL", Column("", 3, ">", lambda r: "TS")),
    ("rtprio", Column("", 6, ">", lambda r: "-")),
    ("psr", Column("", 3, ">", lambda r: r.record.pid % PROCESSORS)),
    ("nlwp", Column("", 4, ">", lambda r: 1)),
    ("thcount", Column("THCNT", 5, ">", lambda r: 1)),
    ("wchan", Column("", 6, ".", lambda r: "-")),
    ("addr", Column("", 1, "<", lambda r: "-")),
    ("c", Column("", 2, ">", lambda r: min(99, int(r.record.cpu)))),
    ("%cpu pcpu", Column("%CPU", 4, ">", lambda r: _tenths(r.record.cpu), lambda r: r.record.cpu)),
    (
        "%mem pmem",
        Column("%MEM", 4, ">", lambda r: _tenths(r.size.percent), lambda r: r.size.resident),
    ),
    ("rss rsz rssize=RSS", Column("", 5, ">", lambda r: r.size.resident)),
    ("vsz vsize", Column("VSZ", 6, ">", lambda r: r.size.virtual)),
    ("sz", Column("", 5, ">", lambda r: r.size.virtual >> 2)),
    ("etime", Column("ELAPSED", 11, ">", _elapsed, _by_age)),
    ("etimes", Column("ELAPSED", 7, ">", lambda r: r.age)),
    ("time cputime", Column("TIME", 8, ">", lambda r: _clock_time(r.cpu_time), _by_cpu_time)),
    ("times cputimes", Column("TIME", 8, ">", lambda r: r.cpu_time)),
    (
        "bsdtime",
        Column("TIME", 6, ">", lambda r: f"{r.cpu_time // 60}:{r.cpu_time % 60:02}", _by_cpu_time),
    ),
    ("start_time=START stime", Column("", 5, "<", _start_time, _by_start)),
    ("lstart", Column("STARTED", 24, ">", _long_start, _by_start)),
    (
        "start",
        Column("STARTED", 8, ">", lambda r: r.started("%b %d" if r.age > DAY else "%T"), _by_start),
    ),
    (
        "bsdstart",
        Column("START", 6, ">", lambda r: r.started("%b %e" if r.age > DAY else "%R"), _by_start),
    ),
)
# The real ps has these too.
_UNMODELLED: Final = """
blocked caught cgname cp cuc cuu drs eip esp fgid fgroup fuid fuser ignored ipcns label lsession
luid lxc machine maj_flt majflt min_flt minflt mntns netns numa nwchan oom oomadj ouid pending pidns
pss rbytes sched seat sgi_p sig sigcatch sigignore sigmask size slice stackp svgid svuid timens trs
userns uss utsns uunit wbytes
"""
UNMODELLED_COLUMNS: Final = frozenset(_UNMODELLED.split())


def lay_out(columns: list[Column], cells: Iterable[str], *, heading: bool = False) -> str:
    """A cell that is too wide pushes the next along, and later padding takes the slack back."""
    line, edge = "", 0
    for index, (column, cell) in enumerate(zip(columns, cells, strict=True)):
        if len(cell) > column.width and index < len(columns) - 1 and not heading:
            cut = {"+": cell[: column.width - 1] + "+", ".": cell[: column.width]}
            cell = cut.get(column.align, cell)
        padding = max(0, column.width - len(cell)) if column.align == ">" else 0
        line += " " * max(edge - len(line) + padding, 1 if index else 0) + cell
        edge += column.width + 1
    return line
