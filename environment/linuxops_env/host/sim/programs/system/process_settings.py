"""prlimit, pwdx and lslocks."""

import re
from collections.abc import Sequence
from typing import Final

from linuxops_env.host.formats.accounts import parse_id
from linuxops_env.host.sim.kernel import proc_text
from linuxops_env.host.sim.kernel.limits import LIMITS, limit_of
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.records import ProcessRecord
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.routines import Routine
from linuxops_env.host.sim.libc.options import Options, Parsed
from linuxops_env.host.sim.programs.accounts.limits_file import MOST_FILES, UNLIMITED
from linuxops_env.host.sim.programs.processes.wrappers import become

# Each resource's letter, description and unit.
_RESOURCES: Final = {
    "as": ("v", "address space limit", "bytes"),
    "core": ("c", "max core file size", "bytes"),
    "cpu": ("t", "CPU time", "seconds"),
    "data": ("d", "max data size", "bytes"),
    "fsize": ("f", "max file size", "bytes"),
    "locks": ("x", "max number of file locks held", "locks"),
    "memlock": ("l", "max locked-in-memory address space", "bytes"),
    "msgqueue": ("q", "max bytes in POSIX mqueues", "bytes"),
    "nice": ("e", "max nice prio allowed to raise", ""),
    "nofile": ("n", "max number of open files", "files"),
    "nproc": ("u", "max number of processes", "processes"),
    "rss": ("m", "max resident set size", "bytes"),
    "rtprio": ("r", "max real-time priority", ""),
    "rttime": ("y", "timeout for real-time tasks", "microsecs"),
    "sigpending": ("i", "max number of pending signals", "signals"),
    "stack": ("s", "max stack size", "bytes"),
}
_PRLIMIT: Final = Options(
    "p|pid= o|output= noheadings raw "
    + " ".join(f"{name}|{letter}=?" for name, (letter, *_) in _RESOURCES.items()),
    permute=False,
)
_LSLOCKS: Final = Options("p|pid= o|output= noheadings|n raw|r u|notruncate")
_LIMIT_COLUMNS: Final = ("RESOURCE", "DESCRIPTION", "SOFT", "HARD", "UNITS")
_LOCK_COLUMNS: Final = ("COMMAND", "PID", "TYPE", "SIZE", "MODE", "M", "START", "END", "PATH")
_RIGHT: Final = ("SOFT", "HARD", "PID", "TYPE", "SIZE", "START", "END")
_AMOUNT: Final = "([0-9]{1,19}|unlimited|-1)"


def _print_table(
    process: Process, options: Parsed, names: Sequence[str], rows: list[Sequence[str]]
) -> None:
    shown = (options.get("o") or "").upper().split(",") if "o" in options else names
    if unknown := [name for name in shown if name not in names]:
        process.unsupported(f"the column {unknown[0]}")
    process.machine.budget.spend(2 * len(shown) * len(rows))
    table = [[row[names.index(name)] for name in shown] for row in (names, *rows)]
    widths = [0 if "raw" in options else max(map(len, cells)) for cells in zip(*table, strict=True)]
    widths[-1] *= shown[-1] in _RIGHT
    for row in table["noheadings" in options :] if rows else ():
        cells = zip(shown, row, widths, strict=True)
        process.print(" ".join(c.rjust(w) if n in _RIGHT else c.ljust(w) for n, c, w in cells))


def _exceeds(amount: int, limit: int) -> bool:
    return limit != UNLIMITED and (amount == UNLIMITED or amount > limit)


def _set_limit(process: Process, target: ProcessRecord, name: str, text: str) -> ProcessRecord:
    label, old = name.upper(), limit_of(target.limits, name)
    given = re.fullmatch(f"{_AMOUNT}?:{_AMOUNT}?", text if ":" in text else f"{text}:{text}")
    if given is None:
        process.die(f"failed to parse {label} limit")
    soft, hard = (
        UNLIMITED if word == "unlimited" else int(word or kept)
        for word, kept in zip(given.groups(), old, strict=True)
    )
    if _exceeds(soft, hard):
        process.die(f"the soft limit {label} cannot exceed the hard limit")
    too_many_files = name == "nofile" and _exceeds(hard, MOST_FILES)
    if too_many_files or (process.cred.uid and _exceeds(hard, old[1])):
        process.die(f"failed to set the {label} resource limit: Operation not permitted")
    return process.machine.processes.update(
        target.pid, limits={**target.limits, name: (soft, hard)}
    )


@command("/usr/bin/prlimit")
def prlimit(process: Process) -> int | Routine:
    options, rows = _PRLIMIT.parse(process), list[Sequence[str]]()
    if "p" in options and options.operands:
        process.die("options --pid and COMMAND are mutually exclusive")
    pid = parse_id(options.get("p") or "0")
    if pid is None:
        process.die(f"invalid PID argument: '{options.get('p')}'")
    target = process.machine.processes.get(pid or process.pid)
    asked = [(name, text.removeprefix("=")) for name, text in options.given if name in LIMITS]
    for name, text in asked or [(name, "") for name in _RESOURCES]:
        if target is None or process.cred.uid not in (0, target.cred.uid):
            reason = "Operation not permitted" if target else "No such process"
            verb = "set" if text else "get"
            process.die(f"failed to {verb} the {name.upper()} resource limit: {reason}")
        if text:
            target = _set_limit(process, target, name, text)
            continue
        amounts = ("unlimited" if n == UNLIMITED else str(n) for n in limit_of(target.limits, name))
        rows.append((name.upper(), _RESOURCES[name][1], *amounts, _RESOURCES[name][2]))
    _print_table(process, options, _LIMIT_COLUMNS, rows)
    argv = options.operands
    return become(process, argv, f"failed to execute {argv[0]}") if argv else 0


@command("/usr/bin/pwdx")
def pwdx(process: Process) -> int:
    status = 0
    for text in process.args or process.unsupported("running without a process"):
        pid = parse_id(text.removeprefix("/proc/"))
        if not pid:
            process.die(f"invalid process id: {text}")
        record = process.machine.processes.get(pid)
        if record and process.cred.uid in (0, record.cred.uid):
            process.print(f"{text}: {record.cwd}")
        else:
            process.eprint(f"{text}: {'Permission denied' if record else 'No such process'}")
            status = 1
    return status


@command("/usr/bin/lslocks")
def lslocks(process: Process) -> None:
    options, table, rows = _LSLOCKS.parse(process), process.machine.table, list[Sequence[str]]()
    for record, ino, mode in proc_text.held_locks(process.machine):
        if options.get("p") in (None, str(record.pid)):
            inode = table[ino]
            size = f"{inode.size}B" if inode.size < 1024 else f"{inode.size / 1024:.3g}K"
            path = next(table.paths(inode), "")
            size, mode = size if inode.size else "", mode.ljust(5)
            rows.append((record.name, str(record.pid), "FLOCK", size, mode, "0", "0", "0", path))
    _print_table(process, options, _LOCK_COLUMNS, rows)
