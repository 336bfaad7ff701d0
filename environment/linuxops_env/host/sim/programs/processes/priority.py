"""nice and renice. A niceness is shown and inherited; nothing here competes for a processor."""

import re
from typing import Final

from linuxops_env.host.formats.accounts import parse_id
from linuxops_env.host.sim.kernel.killing import everyone, owns
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.records import ProcessRecord
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.routines import Routine
from linuxops_env.host.sim.libc.options import Options
from linuxops_env.host.sim.programs.processes.wrappers import OWN_FAILURE, become

_NICE: Final = Options("n|adjustment=", complete=True, permute=False, usage_status=OWN_FAILURE)
_RENICE: Final = Options("")
_NUMBER: Final = re.compile(r"[-+]?[0-9]{1,18}")
_KINDS: Final = {
    **dict.fromkeys(("-p", "--pid"), "process ID"),
    **dict.fromkeys(("-g", "--pgrp"), "process group ID"),
    **dict.fromkeys(("-u", "--user"), "user ID"),
}


def _clamped(niceness: int) -> int:
    return max(-20, min(19, niceness))


@command("/usr/bin/nice")
def nice(process: Process) -> int | Routine:
    args = process.args
    if args and args[0].startswith("-") and _NUMBER.fullmatch(args[0][1:]):
        args = ["-n", args[0][1:], *args[1:]]
    options, before = _NICE.parse(process, args), process.record.nice
    argv, text = options.operands, ["10", *options.all("n")][-1]
    if not _NUMBER.fullmatch(text):
        process.die(f"invalid adjustment ‘{text}’", OWN_FAILURE)
    if not argv:
        if "n" in options:
            _NICE.usage_error(process, "a command must be given with an adjustment")
        process.print(str(before))
        return 0

    if int(text) < 0 and process.cred.uid:
        process.warn("cannot set niceness: Permission denied")
    else:
        process.change(nice=_clamped(before + int(text)))
    return become(process, argv, f"‘{argv[0]}’")


def _renice_one(process: Process, kind: str, text: str, niceness: int) -> bool:
    number = process.machine.accounts.uid(text) if kind == "user ID" else parse_id(text)
    if number is None:
        process.warn(f"unknown user {text}" if kind == "user ID" else f"bad {kind} value: {text}")
        return False

    def key(record: ProcessRecord) -> int:
        return {"user ID": record.cred.uid, "process ID": record.pid}.get(kind, record.group)

    records, subject = [r for r in everyone(process) if key(r) == number], f"{number} ({kind})"
    if not records:
        process.warn(f"failed to get priority for {subject}: No such process")
        return False
    for record in records:
        if not owns(process, record) or (process.cred.uid and niceness < record.nice):
            reason = "Permission denied" if owns(process, record) else "Operation not permitted"
            process.warn(f"failed to set priority for {subject}: {reason}")
            return False
        if not record.is_zombie:
            process.table.update(record.pid, nice=niceness)
    before = min(record.nice for record in records)
    process.print(f"{subject} old priority {before}, new priority {niceness}")
    return True


@command("/usr/bin/renice")
def renice(process: Process) -> int:
    args = process.args[1:] if process.args[:1] in (["-n"], ["--priority"]) else process.args
    if len(args) < 2:
        _RENICE.usage_error(process, "not enough arguments")
    if not _NUMBER.fullmatch(args[0]):
        _RENICE.usage_error(process, f"invalid priority '{args[0]}'")
    kind, status = "process ID", 0
    for arg in args[1:]:
        if arg in _KINDS:
            kind = _KINDS[arg]
        elif not _renice_one(process, kind, arg, _clamped(int(args[0]))):
            status = 1
    return status
