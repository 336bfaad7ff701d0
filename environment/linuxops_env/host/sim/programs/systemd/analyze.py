"""systemd-analyze verify, cat-config, calendar and timespan."""

from linuxops_env.host.formats.accounts import parse_id
from linuxops_env.host.formats.calendar import parse_calendar
from linuxops_env.host.formats.spans import (
    format_moment,
    format_relative,
    format_span,
    parse_span,
)
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.libc.dates import parse_date
from linuxops_env.host.sim.libc.options import Options, Parsed
from linuxops_env.host.sim.programs.systemd.invocation import print_table, unit_name
from linuxops_env.host.sim.systemd.manager import systemd_of
from linuxops_env.host.sim.systemd.spawning import locate
from linuxops_env.host.sim.systemd.state import STATUSES
from linuxops_env.host.sim.systemd.timer import CALENDAR_WORK
from linuxops_env.host.sim.systemd.transaction import load_problem
from linuxops_env.host.sim.systemd.unit_files import SEARCH_PATH, UnitFiles

_ANALYZE = Options("iterations= base-time= no-pager man=?")


@command("/usr/bin/systemd-analyze")
def analyze(process: Process) -> int:
    options = _ANALYZE.parse(process)
    verb, *operands = options.operands or ["time"]
    if verb in ("time", "blame"):
        return _startup(process, verb)
    if verb == "exit-status" and operands:
        return _exit_status(process, operands)
    action = {
        "verify": _verify,
        "calendar": _calendar,
        "timespan": _timespan,
        "cat-config": _cat_config,
    }.get(verb)
    if action is None:
        process.unsupported(verb)
    if not operands:
        process.eprint("Too few arguments.")
        return 1
    failed = False
    for index, operand in enumerate(operands, 1):
        failed |= not action(process, options, operand)
        if verb in ("calendar", "timespan") and index < len(operands) and not failed:
            process.print()
    return int(failed)


def _startup(process: Process, verb: str) -> int:
    units, booted = systemd_of(process.machine), process.machine.booted
    # A start that takes no simulated time stands for a short one.
    taken = {
        name: state.became_active - state.left_inactive + 0.004
        for name in units.loaded
        if name.endswith(".service") and (state := units.state(name)).is_up
    }
    if verb == "blame":
        spans = {name: format_span(taken[name], decimals=3) for name in taken}
        width = max(map(len, spans.values()), default=0)
        for name in sorted(taken, key=lambda name: -taken[name]):
            process.print(f"{spans[name]:>{width}} {name}")
        return 0
    target = units.disk.canonical("default.target")
    if not units.state(target).is_up:
        process.eprint("Bootup is not yet finished.")
        return 1
    span = format_span(units.state(target).became_active - booted + 0.9, decimals=3)
    process.print(f"Startup finished in {span} (userspace) ")
    process.print(f"{target} reached after {span} in userspace.")
    return 0


def _exit_status(process: Process, operands: list[str]) -> int:
    numbers, rows = (
        {name: number for number, name in STATUSES.items()},
        [["NAME", "STATUS", "CLASS"]],
    )
    for operand in operands:
        number = numbers.get(operand, parse_id(operand))
        if number is None or number not in STATUSES:
            process.unsupported(f"the exit status {operand}")
        origin = (
            "libc" if number < 2 else "LSB" if number < 64 else "BSD" if number < 200 else "systemd"
        )
        rows.append([STATUSES[number], f"{number:6}", origin])
    print_table(process, rows)
    return 0


def _verify(process: Process, options: Parsed, operand: str) -> bool:
    directory, _, written = process.files.absolute(operand.removeprefix("./")).rpartition("/")
    disk = UnitFiles(process.machine, (directory, *SEARCH_PATH))
    unit = disk.load(name := disk.canonical(unit_name(process, written)))
    problems = [] if unit.load == "loaded" else [load_problem(unit)]
    for required in map(disk.load, unit.related("Requires", "BindsTo", "Requisite")):
        if required.load != "loaded":
            problems.append(f"{name}: Failed to create {name}/start: {load_problem(required)}")
    for path in [c.path for commands in unit.commands.values() for c in commands if not c.may_fail]:
        try:
            locate(process.files, path)
        except OSError as error:
            problems.append(f"{name}: Command {path} is not executable: {error.strerror}")
    for line in (*unit.complaints, *problems):
        process.eprint(line)
    return not problems


def _cat_config(process: Process, options: Parsed, operand: str) -> bool:
    files, name = process.files, operand.removeprefix("/etc/")
    directories = (f"{top}/{name}.d" for top in ("/usr/lib", "/run", "/etc"))
    drop_ins = {e: f"{d}/{e}" for d in filter(files.is_dir, directories) for e in files.listdir(d)}
    paths = [f"/etc/{name}", *(drop_ins[e] for e in sorted(drop_ins) if e.endswith(".conf"))]
    process.write(
        "\n".join(f"# {path}\n{files.read_text(path)}" for path in filter(files.find, paths))
    )
    return True


def _calendar(process: Process, options: Parsed, operand: str) -> bool:
    calendar = parse_calendar(operand)
    when = parse_date(options.get("base-time") or "now", process.now)
    if calendar is None or when is None:
        process.eprint(f"Failed to parse calendar specification '{operand}': Invalid argument")
        return False
    if str(calendar) != operand:
        process.print(f"  Original form: {operand}")
    process.print(f"Normalized form: {calendar}")
    for number in range(1, (parse_id(options.get("iterations") or "1") or 1) + 1):
        process.machine.budget.spend(CALENDAR_WORK)
        if (when := calendar.next_after(when)) is None:
            process.write("    Next elapse: never\n" if number == 1 else "")
            break
        label = "Next elapse" if number == 1 else f"Iter. #{number}"
        process.print(f"{label:>15}: {format_moment(when)}")
        process.print(f"       From now: {format_relative(when, process.now)}")
    return True


def _timespan(process: Process, options: Parsed, operand: str) -> bool:
    seconds = parse_span(operand)
    if seconds is None:
        process.eprint(f"Failed to parse time span '{operand}': Invalid argument")
        return False
    micros = round(min(seconds * 1e6, 2**64 - 1))
    process.print(f"Original: {operand}\n      μs: {micros}\n   Human: {format_span(seconds)}")
    return True
