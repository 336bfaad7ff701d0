"""How busy the host is: uptime, free, and top in batch mode."""

import time
from collections import Counter
from collections.abc import Callable
from typing import Final

from linuxops_env.host.formats.accounts import parse_id
from linuxops_env.host.sim.kernel import resources
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.processes import ProcessRecord
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.resources import PROCESSORS, TOTAL_MEMORY, footprint
from linuxops_env.host.sim.libc.options import Options, Parsed
from linuxops_env.host.sim.programs.processes.ps import with_itself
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


def _repeat(process: Process, count: str | None, delay: str, report: Callable[[int], None]) -> None:
    """With no count it goes on until the step's budget, or a `timeout`, ends it."""
    times, seconds = None if count is None else parse_id(count), parse_duration(delay)
    if seconds is None or (count is not None and not times):
        process.die(f"failed to parse argument: '{delay if seconds is None else count}'")
    turn = 0
    while turn != times:
        if turn:
            process.sleep(seconds)
        process.machine.budget.spend(REPORT_WORK)
        report(turn)
        turn += 1


@command("/usr/bin/free")
def free(process: Process) -> None:
    options = _FREE.parse(process)
    unit = options.last_of(*_UNITS) or "k"
    divisor = _UNITS[_DECIMAL_UNITS.get(unit, unit) if "si" in options else unit]

    def line(label: str, *sizes: int) -> None:
        human = "h" in options
        cells = (_human(n, "si" in options) if human else (n << 10) // divisor for n in sizes)
        process.print(f"{label:8}" + "".join(f"{cell:>12}" for cell in cells))

    def report(turn: int) -> None:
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

    count = options.get("c") or (None if "s" in options else "1")
    _repeat(process, count, options.get("s") or "1", report)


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
        f"{states['T']:3} stopped,   0 zombie",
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


@command("/usr/bin/top")
def top(process: Process) -> int:
    options = _TOP.parse(process)
    if "b" not in options:
        unset = "TERM" not in process.env
        process.eprint("TERM environment variable not set." if unset else "top: failed tty get")
        return 1
    # The width may be a word of its own.
    width_text = options.get("w") or "".join(options.operands[:1]) or process.env.get("COLUMNS", "")
    width = min(512, parse_id(width_text) or (512 if "w" in options else 80))
    pids, order = ",".join(options.all("p")).split(","), _top_order(process, options)
    uid = process.machine.accounts.uid(options.get("u") or "0")
    if uid is None:
        process.die("Invalid user")

    def report(turn: int) -> None:
        records = [r for r in with_itself(process) if "p" not in options or str(r.pid) in pids]
        process.print("\n" * bool(turn) + "\n".join(_top_summary(process, records)))
        for record in sorted(records, key=order):
            process.machine.budget.spend(25)
            idle = not record.cpu and record.state != "R"
            if ("u" not in options or record.cred.uid == uid) and not (idle and "i" in options):
                name = record.command_line if "c" in options else record.name
                process.print(_top_row(process, record, _fitted(name, max(7, width - 70))))

    _repeat(process, options.get("n"), options.get("d") or "3", report)
    return 0
