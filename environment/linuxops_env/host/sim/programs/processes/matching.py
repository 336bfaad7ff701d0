"""Finding processes by name: pgrep, pkill, pidwait, pidof and killall."""

import re
from collections.abc import Callable
from typing import Final, NoReturn

from linuxops_env.host.formats.accounts import parse_id
from linuxops_env.host.sim.kernel.killing import everyone, send
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.procfs import executable_of
from linuxops_env.host.sim.kernel.records import ProcessRecord
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.routines import ProgramExit
from linuxops_env.host.sim.kernel.signals import SIGTERM, parse_signal
from linuxops_env.host.sim.libc.options import Options, Parsed
from linuxops_env.host.sim.libc.patterns import compile_regex
from linuxops_env.host.sim.programs.processes import signals

NAME_LENGTH: Final = 15
_CRITERIA: Final = (
    "g|pgroup= G|group= O|older= P|parent= s|session= t|terminal= u|euid= U|uid= F|pidfile= "
    "r|runstates= n|newest o|oldest"
)
_SHARED: Final = f"{_CRITERIA} c|count f|full i|ignore-case x|exact A|ignore-ancestors signal="
_AGE_UNITS: Final = {
    "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800, "M": 2419200, "y": 31449600,
}  # fmt: skip


class _ProcpsOptions(Options):
    def usage_error(self, process: Process, message: str) -> NoReturn:
        process.warn(message)
        process.eprint(f"Try `{process.name} --help' for more information.")
        raise ProgramExit(2)


_PGREP = _ProcpsOptions(f"{_SHARED} d|delimiter= l|list-name a|list-full v|inverse w|lightweight")
_PKILL = _ProcpsOptions(f"{_SHARED} e|echo")
_PIDOF = Options("s c n q w x z d|S= o=")
_KILLALL = Options(
    "e|exact I|ignore-case l|list o|older-than= y|younger-than= q|quiet r|regexp s|signal= "
    "u|user= v|verbose w|wait g|process-group"
)


def _numbers(process: Process, key: str, text: str) -> list[int]:
    accounts, own = process.machine.accounts, process.machine.processes.get(process.pid)
    lookup, complaint = {
        "u": (accounts.uid, "invalid user name"),
        "U": (accounts.uid, "invalid user name"),
        "G": (accounts.gid, "invalid group name"),
        "g": (parse_id, "invalid process group"),
        "s": (parse_id, "invalid session id"),
    }.get(key, (parse_id, "not a number"))
    numbers = []
    for word in text.split(","):
        if (number := lookup(word)) is None:
            process.die(f"{complaint}: {word}", 2)
        numbers.append(
            (own.group if key == "g" else own.session)
            if own and key in "gs" and not number
            else number
        )
    return numbers


def _criterion(process: Process, key: str, text: str) -> Callable[[ProcessRecord], bool]:
    if key == "t":
        return lambda record: "?" in text.split(",")
    if key == "r":
        return lambda record: record.state in text
    if key == "F":
        try:
            pid = parse_id("".join(process.files.read(text, 0, 32).decode("latin-1").split()[:1]))
        except OSError:
            pid = None
        if pid is None:
            process.die(f"pidfile not valid\nTry `{process.name} --help' for more information.")
        return lambda record: record.pid == pid
    numbers = _numbers(process, key, text)
    if key == "O":
        return lambda record: process.now - record.started >= numbers[0]
    fields: dict[str, Callable[[ProcessRecord], int]] = {
        "g": lambda record: record.group,
        "P": lambda record: record.ppid,
        "G": lambda record: record.cred.gid,
        "u": lambda record: record.cred.uid,
        "U": lambda record: record.cred.uid,
    }
    field = fields.get(key, lambda record: record.session)
    return lambda record: field(record) in numbers


def ancestors(process: Process, pid: int) -> list[ProcessRecord]:
    """A process and all above it, nearest first."""
    line = []
    while record := process.machine.processes.get(pid):
        line.append(record)
        pid = record.ppid
    return line


def _select(process: Process, spec: Options, options: Parsed) -> list[ProcessRecord]:
    tests = [_criterion(process, key, text) for key, text in options.given if key in "gGOPstuUFr"]
    if len(options.operands) > 1:
        spec.usage_error(process, "only one pattern can be provided")
    if not (tests or options.operands or options.last_of("n", "o")):
        spec.usage_error(process, "no matching criteria specified")
    pattern = "".join(options.operands)
    regex = compile_regex(process, pattern, extended=True, ignore_case="i" in options)
    matches = regex.fullmatch if "x" in options and pattern else regex.search
    hidden = [r.pid for r in ancestors(process, process.pid)[: None if "A" in options else 1]]
    found = []
    for record in everyone(process):
        text = record.command_line if "f" in options else record.name
        process.machine.budget.spend(4 + len(tests) + (len(text) >> 6))
        fits = all(test(record) for test in tests) and matches(text)
        if fits != ("v" in options) and record.pid not in hidden:
            found.append(record)
    if not found and "f" not in options and len(pattern) > NAME_LENGTH:
        process.warn(
            "pattern that searches for process name longer than 15 characters will result in zero "
            f"matches\nTry `{process.name} -f' option to match against the complete command line."
        )
    return {"n": found[-1:], "o": found[:1]}.get(options.last_of("n", "o") or "", found)


@command("/usr/bin/pgrep")
def pgrep(process: Process) -> int:
    options = _PGREP.parse(process)
    found = _select(process, _PGREP, options)
    if "c" in options:
        process.print(str(len(found)))
    elif found:
        labelled = "a" in options or "l" in options
        lines = (
            f"{r.pid} {r.command_line if 'a' in options else r.name}" if labelled else str(r.pid)
            for r in found
        )
        process.print(["\n", *options.all("d")][-1].join(lines))
    return int(not found)


@command("/usr/bin/pkill")
def pkill(process: Process) -> int:
    signal, args = signals.take_signal_option(process.args)
    options, delivered = _PKILL.parse(process, args), False
    for spec in options.all("signal"):
        if (signal := parse_signal(spec)) is None:
            process.eprint(f'Unknown signal "{spec}".')
            return 2
    found = _select(process, _PKILL, options)
    for record in found:
        # One that an earlier signal took with it would still have been there on a real host.
        try:
            if process.machine.processes.get(record.pid):
                send(process, record.pid, SIGTERM if signal is None else signal)
        except OSError as error:
            process.warn(f"killing pid {record.pid} failed: {error.strerror}")
            continue
        delivered = True
        if "e" in options:
            process.print(f"{record.name} killed (pid {record.pid})")
    if "c" in options:
        process.print(str(len(found)))
    return int(not delivered)


def _wait_for(process: Process, records: list[ProcessRecord]) -> None:
    process.wait_until(lambda: not any(process.table.get(record.pid) for record in records))


@command("/usr/bin/pidwait")
def pidwait(process: Process) -> int:
    options = _PKILL.parse(process)
    found = _select(process, _PKILL, options)
    for record in found if "e" in options else ():
        process.print(f"waiting for {record.name} (pid {record.pid})")
    if "c" in options:
        process.print(str(len(found)))
    _wait_for(process, found)
    return int(not found)


def _runs_file(process: Process, record: ProcessRecord, path: str) -> bool:
    wanted = process.files.find(path)
    running = process.machine.files.find(executable_of(process.machine, record))
    return wanted is not None and running is not None and wanted.ino == running.ino


def _is_program(process: Process, record: ProcessRecord, name: str, scripts: bool) -> bool:
    """A script goes by its interpreter's name, unless `scripts` are asked for."""
    called = record.argv[0].rpartition("/")[2].removeprefix("-")
    base = name.rpartition("/")[2]
    is_script = len(record.argv) > 1 and called[:NAME_LENGTH] != record.name and any(
        word.rpartition("/")[2][:NAME_LENGTH] == record.name for word in record.argv[1:3]
    )  # fmt: skip
    if is_script and base[:NAME_LENGTH] == record.name:
        return scripts
    if "/" in name:
        return record.argv[0] == name or _runs_file(process, record, name)
    return name in (called, record.name)


@command("/usr/bin/pidof")
def pidof(process: Process) -> int:
    options, pids = _PIDOF.parse(process), []
    omitted = ",".join(options.all("o")).replace("%PPID", str(process.record.ppid)).split(",")
    for name in options.operands:
        found = [
            str(record.pid)
            for record in reversed(everyone(process))
            if str(record.pid) not in omitted and _is_program(process, record, name, "x" in options)
        ]
        pids += found[:1] if "s" in options else found
    if pids and "q" not in options:
        process.print((options.get("d") or " ")[0].join(pids))
    return int(not pids)


def _killall_candidates(process: Process, options: Parsed) -> list[ProcessRecord]:
    records = everyone(process)
    for key, text in options.given:
        if key == "u":
            user = process.machine.accounts.user_by_name.get(text)
            if user is None:
                process.eprint(f"Cannot find user {text}")
                raise ProgramExit(1)
            records = [record for record in records if record.cred.uid == user.uid]
        elif key in "oy":
            if not re.fullmatch(r"[0-9]{1,9}[smhdwMy]", text):
                process.eprint("Invalid time format")
                raise ProgramExit(1)
            born = process.now - int(text[:-1]) * _AGE_UNITS[text[-1]]
            records = [record for record in records if (record.started <= born) == (key == "o")]
    return records


def _is_named(process: Process, options: Parsed, name: str) -> Callable[[ProcessRecord], bool]:
    if "r" in options:
        regex = compile_regex(process, name, extended=True, ignore_case="I" in options)
        return lambda record: regex.search(record.name)
    if "/" in name:
        return lambda record: _runs_file(process, record, name)
    fold = str.lower if "I" in options else str
    return lambda record: fold(record.name) == fold(name[:NAME_LENGTH])


@command("/usr/bin/killall")
def killall(process: Process) -> int:
    signal, args = signals.take_signal_option(process.args)
    options = _KILLALL.parse(process, args)
    if "l" in options:
        signals.list_classic_names(process)
        return 0
    for spec in options.all("s"):
        if (signal := parse_signal(spec)) is None:
            process.eprint(f"{spec}: unknown signal; killall -l lists signals.")
            return 1
    if not options.operands and "u" not in options:
        process.eprint("Usage: killall [OPTION]... [--] NAME...")
        return 1
    signal, status, reached = SIGTERM if signal is None else signal, 0, list[ProcessRecord]()
    candidates = _killall_candidates(process, options)
    for name in options.operands or [""]:
        process.machine.budget.spend(4 * len(candidates))
        before = len(reached)
        for record in filter(_is_named(process, options, name), candidates) if name else candidates:
            if _signal_one(process, options, record, signal):
                reached.append(record)
        if len(reached) == before:
            status = 1
            if name and "q" not in options:
                process.eprint(f"{name}: no process found")
    if "w" in options:
        _wait_for(process, reached)
    return status


def _signal_one(process: Process, options: Parsed, record: ProcessRecord, signal: int) -> bool:
    try:
        if process.machine.processes.get(record.pid):
            send(process, -record.group if "g" in options else record.pid, signal)
    except OSError as error:
        if "q" not in options:
            process.eprint(f"{record.name}({record.pid}): {error.strerror}")
        return False
    if "v" in options:
        process.eprint(f"Killed {record.name}({record.pid}) with signal {signal}")
    return True
