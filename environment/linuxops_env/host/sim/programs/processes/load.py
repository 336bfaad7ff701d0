"""How busy the host is: uptime, free, vmstat, and top in batch mode."""

import time
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Final

from linuxops_env.host.formats.accounts import parse_id
from linuxops_env.host.sim.kernel import resources
from linuxops_env.host.sim.kernel.hardware import PROCESSORS, TICKS_PER_SECOND, TOTAL_MEMORY
from linuxops_env.host.sim.kernel.killing import everyone
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.records import ProcessRecord
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.resources import footprint
from linuxops_env.host.sim.kernel.routines import Routine, Wait
from linuxops_env.host.sim.libc.options import Options, Parsed
from linuxops_env.host.sim.programs.processes.sleep import parse_duration

_UPTIME: Final = Options("p|pretty s|since")
_FREE: Final = Options(
    "b|bytes k|kibi m|mebi g|gibi kilo mega giga h|human si t|total w|wide s|seconds= c|count="
)
_TOP: Final = Options(
    "b|batch-mode c|cmdline-toggle d|delay= H|threads-show i|idle-toggle n|iterations= "
    "o|sort-override= p|pid= u|U|filter-only-euser= w|width=?"
)
_UNITS: Final = {
    "b": 1, "k": 2**10, "m": 2**20, "g": 2**30, "kilo": 10**3, "mega": 10**6, "giga": 10**9,
}  # fmt: skip
_DECIMAL_UNITS: Final = {"k": "kilo", "m": "mega", "g": "giga"}
_TOP_HEADER: Final = (
    "    PID USER      PR  NI    VIRT    RES    SHR S  %CPU  %MEM     TIME+ COMMAND"
)
_VMSTAT: Final = Options("a|active n|one-header s|stats S|unit= t|timestamp w|wide")
_VMSTAT_UNITS: Final = {"k": 10**3, "K": 2**10, "m": 10**6, "M": 2**20}
# The first line and the widths of the columns, without and with -w.
_VMSTAT_LAYOUTS: Final = (
    (
        "procs -----------memory---------- ---swap-- -----io---- -system-- ------cpu-----",
        (2, 2, 6, 6, 6, 6, 4, 4, 5, 5, 4, 4, 2, 2, 2, 2, 2),
    ),
    (
        "--procs-- -----------------------memory---------------------- ---swap-- -----io---- "
        "-system-- ----------cpu----------",
        (4, 4, 12, 12, 12, 12, 4, 4, 5, 5, 4, 4, 3, 3, 3, 3, 3, 3),
    ),
)
_TICK_KINDS: Final = (
    "non-nice user", "nice user", "system", "idle", "IO-wait", "IRQ", "softirq", "stolen",
    "non-nice guest", "nice guest",
)  # fmt: skip
REPORT_WORK: Final = 200


def _counted(count: int, unit: str) -> str:
    return f"{count} {unit}{'' if count == 1 else 's'}"


def uptime_line(process: Process) -> str:
    minutes = int(process.now - process.machine.booted) // 60
    days, hours = minutes // 1440, minutes // 60 % 24
    span = f"{_counted(days, 'day')}, " if days else ""
    span += f"{hours:2}:{minutes % 60:02}" if hours else f"{minutes % 60} min"
    loads = ", ".join(f"{load:.2f}" for load in resources.load_averages(process.machine))
    clock = time.strftime("%T", time.gmtime(process.now))
    return f" {clock} up {span},  0 user,  load average: {loads}"


@command("/usr/bin/uptime")
def uptime(process: Process) -> None:
    options, booted = _UPTIME.parse(process), process.machine.booted
    if "s" in options:
        process.print(time.strftime("%F %T", time.gmtime(booted)))
    elif "p" in options:
        left, parts = int(process.now - booted) // 60, []
        for unit, length in (("year", 525600), ("week", 10080), ("day", 1440), ("hour", 60)):
            count, left = divmod(left, length)
            parts += [_counted(count, unit)] * bool(count)
        parts += [_counted(left, "minute")] if left or not parts else []
        process.print(f"up {', '.join(parts)}")
    else:
        process.print(uptime_line(process))


def _human(kib: int, decimal: bool) -> str:
    size, suffix = float(kib << 10), "" if decimal else "i"
    if size < 1000:
        return f"{size:.0f}B"
    for unit in "KMGT":
        size /= 1000 if decimal else 1024
        for text in (f"{size:.1f}{unit}", f"{int(size)}{unit}"):
            if len(text) <= 4:
                return text + suffix
    return text + suffix


_Report = Callable[[Process, Parsed, int], None]


@dataclass
class _Repeating(Routine):
    """With no count it goes on until a signal, or the step's budget, ends it."""

    report: _Report
    options: Parsed
    count: int | None
    seconds: float
    turn: int = 0
    due: float = 0.0

    def resume(self, process: Process) -> int | Wait:
        if process.now >= self.due:
            process.machine.budget.spend(REPORT_WORK)
            self.report(process, self.options, self.turn)
            self.turn, self.due = self.turn + 1, process.now + self.seconds
        return 0 if self.turn == self.count else Wait(self.due)


def _repeat(
    process: Process, report: _Report, options: Parsed, count: str | None, delay: str
) -> Routine:
    times, seconds = None if count is None else parse_id(count), parse_duration(delay)
    if seconds is None or (count is not None and not times):
        process.die(f"failed to parse argument: '{delay if seconds is None else count}'")
    return _Repeating(report, options, times, seconds)


def _free_report(process: Process, options: Parsed, turn: int) -> None:
    unit = options.last_of(*_UNITS) or "k"
    divisor = _UNITS[_DECIMAL_UNITS.get(unit, unit) if "si" in options else unit]

    def line(label: str, *sizes: int) -> None:
        human = "h" in options
        cells = (_human(n, "si" in options) if human else (n << 10) // divisor for n in sizes)
        process.print(f"{label:8}" + "".join(f"{cell:>12}" for cell in cells))

    memory = resources.memory(process.machine)
    cache = {"buff/cache": memory.buffers + memory.cached}
    if "w" in options:
        cache = {"buffers": memory.buffers, "cache": memory.cached}
    names = ("total", "used", "free", "shared", *cache, "available")
    process.print("\n" * bool(turn) + " " * 8 + "".join(f"{name:>12}" for name in names))
    totals = (TOTAL_MEMORY, memory.used, memory.free)
    line("Mem:", *totals, memory.shared, *cache.values(), memory.available)
    line("Swap:", 0, 0, 0)
    if "t" in options:
        line("Total:", *totals)


@command("/usr/bin/free")
def free(process: Process) -> Routine:
    options = _FREE.parse(process)
    count = options.get("c") or (None if "s" in options else "1")
    return _repeat(process, _free_report, options, count, options.get("s") or "1")


def _vmstat_report(process: Process, options: Parsed, turn: int) -> None:
    machine, stamped = process.machine, "t" in options
    memory, divisor = resources.memory(machine), _VMSTAT_UNITS[options.get("S") or "K"]
    banner, widths = _VMSTAT_LAYOUTS["w" in options]
    sizes = {"free": memory.free, "buff": memory.buffers, "cache": memory.cached}
    if "a" in options:
        sizes = {"free": memory.free, "inact": memory.cached, "active": memory.used}
    busy = round(100 * resources.busy_cores(machine) / PROCESSORS)
    cells = {
        "r": max(1, sum(record.state == "R" for record in machine.processes)),
        "b": 0,
        "swpd": 0,
        **{name: (kib << 10) // divisor for name, kib in sizes.items()},
        **dict.fromkeys(("si", "so", "bi", "bo"), 0),
        "in": 24 + 5 * busy,
        "cs": 41 + busy,
        "us": busy,
        "sy": 0,
        "id": 100 - busy,
        **dict.fromkeys(("wa", "st", "gu"), 0),
    }

    def row(values: Iterable[object]) -> str:
        return " ".join(str(v).rjust(width) for v, width in zip(values, widths, strict=False))

    if not turn:
        process.print(banner + " -----timestamp-----" * stamped)
        process.print(row(cells) + f"{'UTC':>20}" * stamped)
    process.print(row(cells.values()) + time.strftime(" %F %T", time.gmtime(process.now)) * stamped)


def _vmstat_totals(process: Process, unit: str) -> None:
    machine, memory = process.machine, resources.memory(process.machine)
    sizes = {
        "total memory": TOTAL_MEMORY,
        "used memory": memory.used,
        "active memory": memory.used,
        "inactive memory": memory.cached,
        "free memory": memory.free,
        "buffer memory": memory.buffers,
        "swap cache": memory.cached,
        **dict.fromkeys(("total swap", "used swap", "free swap"), 0),
    }
    busy = sum(resources.cpu_seconds(record, process.now) for record in machine.processes)
    idle = max(0.0, PROCESSORS * (process.now - machine.booted) - busy)
    ticks = dict.fromkeys(_TICK_KINDS, 0.0) | {"non-nice user": busy, "idle": idle}
    counts = {
        **{f"{unit} {name}": (kib << 10) // _VMSTAT_UNITS[unit] for name, kib in sizes.items()},
        **{f"{name} cpu ticks": int(t * TICKS_PER_SECOND) for name, t in ticks.items()},
        **dict.fromkeys(("K paged in", "K paged out", "pages swapped in", "pages swapped out"), 0),
        "interrupts": int(12 * idle),
        "CPU context switches": int(20 * idle),
        "boot time": int(machine.booted),
        "forks": process.pid,
    }
    process.write("".join(f"{count:13} {name}\n" for name, count in counts.items()))


@command("/usr/bin/vmstat")
def vmstat(process: Process) -> Routine | None:
    options = _VMSTAT.parse(process)
    if (unit := options.get("S") or "K") not in _VMSTAT_UNITS:
        process.die("-S requires k, K, m or M (default is KiB)")
    if "s" in options:
        _vmstat_totals(process, unit)
        return None
    delay, *count = options.operands or ["1", "1"]
    return _repeat(process, _vmstat_report, options, count[0] if count else None, delay)


def _top_summary(process: Process, records: list[ProcessRecord]) -> list[str]:
    states, memory = Counter(r.state for r in records), resources.memory(process.machine)
    busy = 100 * resources.busy_cores(process.machine) / PROCESSORS
    total, unused, used, cache, available = (
        f"{kib / 1024:8.1f}"
        for kib in (
            TOTAL_MEMORY, memory.free, memory.used, memory.buffers + memory.cached, memory.available
        )
    )  # fmt: skip
    return [
        f"top -{uptime_line(process)}",
        f"Tasks: {len(records):3} total, {states['R']:3} running, {states['S']:3} sleeping, "
        f"{states['T']:3} stopped, {states['Z']:3} zombie",
        f"%Cpu(s):{busy:5.1f} us,  0.0 sy,  0.0 ni,{100 - busy:5.1f} id,  0.0 wa,  0.0 hi,  0.0 si,"
        "  0.0 st ",
        f"MiB Mem : {total} total, {unused} free, {used} used, {cache} buff/cache     ",
        f"MiB Swap:      0.0 total,      0.0 free,      0.0 used. {available} avail Mem ",
        "",
        _TOP_HEADER,
    ]


def _fitted(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 1] + "+"


def _top_row(process: Process, record: ProcessRecord, command: str) -> str:
    size, seconds = footprint(record), resources.cpu_seconds(record, process.now)
    user = _fitted(process.machine.accounts.user_name(record.cred.uid), 8)
    resident = str(size.resident) if size.resident < 10**6 else f"{size.resident / 2**20:.1f}g"
    used = f"{seconds // 60:.0f}:{seconds % 60:05.2f}"
    return (
        f"{record.pid:7} {user:8} {20 + record.nice:3} {record.nice:3} {size.virtual:7} "
        f"{resident:>6} {size.shared:6} {record.state} {0 if record.stopped else record.cpu:5.1f} "
        f"{size.percent:5.1f} {used:>9} {command}"
    )


def _top_order(process: Process, options: Parsed) -> Callable[[ProcessRecord], float]:
    field = options.get("o") or "%CPU"
    keys: dict[str, Callable[[ProcessRecord], float]] = {
        "%CPU": lambda record: record.cpu,
        "%MEM": lambda record: footprint(record).resident,
        "RES": lambda record: footprint(record).resident,
        "VIRT": lambda record: footprint(record).virtual,
        "PID": lambda record: record.pid,
        "NI": lambda record: record.nice,
        "TIME+": lambda record: resources.cpu_seconds(record, process.now),
    }
    key = keys.get(field.lstrip("+-")) or process.unsupported(f"sorting by {field}")
    return key if field.startswith("-") else lambda record: -key(record)


def _top_report(process: Process, options: Parsed, turn: int) -> None:
    # The width may be a word of its own.
    width_text = options.get("w") or "".join(options.operands[:1]) or process.env.get("COLUMNS", "")
    width = min(512, parse_id(width_text) or (512 if "w" in options else 80))
    pids, order = ",".join(options.all("p")).split(","), _top_order(process, options)
    uid = process.machine.accounts.uid(options.get("u") or "0")
    if uid is None:
        process.die("Invalid user")
    records = [r for r in everyone(process) if "p" not in options or str(r.pid) in pids]
    process.print("\n" * bool(turn) + "\n".join(_top_summary(process, records)))
    for record in sorted(records, key=order):
        process.machine.budget.spend(25)
        idle = not record.cpu and record.state != "R"
        if ("u" not in options or record.cred.uid == uid) and not (idle and "i" in options):
            name = record.command_line if "c" in options else record.name
            process.print(_top_row(process, record, _fitted(name, max(7, width - 70))))


@command("/usr/bin/top")
def top(process: Process) -> Routine | int:
    options = _TOP.parse(process)
    if "b" not in options:
        unset = "TERM" not in process.env
        process.eprint("TERM environment variable not set." if unset else "top: failed tty get")
        return 1
    return _repeat(process, _top_report, options, options.get("n"), options.get("d") or "3")
