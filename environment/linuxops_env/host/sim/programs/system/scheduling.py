"""ionice, taskset and chrt. What they set is shown and inherited, and changes no timing."""

import re
from typing import Final, NoReturn

from linuxops_env.host.formats.accounts import parse_id
from linuxops_env.host.sim.kernel.hardware import PROCESSORS
from linuxops_env.host.sim.kernel.killing import owns
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.records import IO_CLASSES, ProcessRecord
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.routines import ProgramExit, Routine
from linuxops_env.host.sim.libc.options import Options
from linuxops_env.host.sim.programs.processes.wrappers import become

_IONICE: Final = Options("c|class= n|classdata= p|pid= t|ignore", permute=False)
_TASKSET: Final = Options("a|all-tasks c|cpu-list p|pid", permute=False)
_CHRT: Final = Options("a|all-tasks b|batch f|fifo i|idle o|other r|rr m|max p|pid", permute=False)
_POLICIES: Final = {"o": "OTHER", "f": "FIFO", "r": "RR", "b": "BATCH", "i": "IDLE"}
_REAL_TIME: Final = ("FIFO", "RR")
_REFUSED: Final = "Operation not permitted"


def _bad_usage(process: Process) -> NoReturn:
    process.warn("bad usage")
    process.eprint(f"Try '{process.name} --help' for more information.")
    raise ProgramExit(1)


def _number(process: Process, text: str, what: str) -> int:
    number = parse_id(text)
    if number is None:
        process.die(f"invalid {what} argument: '{text}'")
    return number


def _find(process: Process, pid: int, failure: str) -> ProcessRecord:
    return process.table.get(pid or process.pid) or process.die(f"{failure}: No such process")


def _run(process: Process, argv: list[str]) -> int | Routine:
    return become(process, argv, f"failed to execute {argv[0]}")


@command("/usr/bin/ionice")
def ionice(process: Process) -> int | Routine:
    options = _IONICE.parse(process)
    text, sets = options.get("c") or "2", bool(options.last_of("c", "n"))
    kind = dict(zip("0123", IO_CLASSES, strict=True)).get(text, text.lower())
    if kind not in IO_CLASSES:
        process.die(f"unknown scheduling class: '{text}'")
    level = _number(process, options.get("n") or "4", "class data")
    if kind in ("none", "idle"):
        if "n" in options and "t" not in options:
            process.warn(f"ignoring given class data for {kind} class")
        level = 0
    argv = [] if "p" in options else options.operands
    if sets and not argv and "p" not in options:
        _bad_usage(process)
    for word in [*options.all("p")[-1:], *options.operands] if "p" in options else ["0"]:
        changes = sets or bool(argv)
        failure = f"ioprio_{'set' if changes else 'get'} failed"
        record = _find(process, _number(process, word, "PID"), failure)
        now = record.scheduling
        if not changes:
            process.print(now.io_class + f": prio {now.io_level}" * (now.io_class != "idle"))
        elif kind != "realtime" and owns(process, record):
            wanted = now._replace(io_class=kind, io_level=level % 8)
            process.table.update(record.pid, scheduling=wanted)
        elif "t" not in options:
            process.die(f"{failure}: {_REFUSED}")
    return _run(process, argv) if argv else 0


def _mask(process: Process, text: str, is_list: bool) -> int:
    if not is_list:
        if not re.fullmatch("(0x)?[0-9a-fA-F]{1,256}", text):
            process.die(f"failed to parse CPU mask: {text}")
        return int(text, 16)
    mask = 0
    for part in text.split(","):
        process.machine.budget.spend(2)
        span = re.fullmatch("([0-9]{1,9})(?:-([0-9]{1,9})(?::([1-9][0-9]{0,8}))?)?", part)
        if span is None or int(span[1]) > int(span[2] or span[1]):
            process.die(f"failed to parse CPU list: {text}")
        end = min(int(span[2] or span[1]) + 1, PROCESSORS)
        mask |= sum(1 << number for number in range(int(span[1]), end, int(span[3] or 1)))
    return mask


@command("/usr/bin/taskset")
def taskset(process: Process) -> int | Routine:
    options = _TASKSET.parse(process)
    words, is_list, every = options.operands, "c" in options, (1 << PROCESSORS) - 1
    if len(words) not in (1, 2) if "p" in options else len(words) < 2:
        _bad_usage(process)
    pid = (_number(process, words[-1], "PID") if "p" in options else 0) or process.pid
    record = _find(process, pid, f"failed to get pid {pid}'s affinity")

    def show(when: str, mask: int) -> None:
        listed = ",".join(str(number) for number in range(PROCESSORS) if mask >> number & 1)
        if "p" in options:
            shown = f"list: {listed}" if is_list else f"mask: {mask:x}"
            process.print(f"pid {pid}'s {when} affinity {shown}")

    wanted = _mask(process, words[0], is_list) & every if words[1:] else None
    show("current", record.scheduling.processors or every)
    if wanted is not None:
        if not (wanted and owns(process, record)):
            reason = _REFUSED if wanted else "Invalid argument"
            process.die(f"failed to set pid {pid}'s affinity: {reason}")
        process.table.update(pid, scheduling=record.scheduling._replace(processors=wanted))
        show("new", wanted)
    return 0 if "p" in options else _run(process, words[1:])


@command("/usr/bin/chrt")
def chrt(process: Process) -> int | Routine:
    options = _CHRT.parse(process)
    words, policy = options.operands, _POLICIES[options.last_of(*_POLICIES) or "r"]
    if "m" in options:
        for name in (*_POLICIES.values(), "DEADLINE"):
            process.print(
                f"SCHED_{name} min/max priority\t: {'1/99' if name in _REAL_TIME else '0/0'}"
            )
        return 0
    if len(words) < (1 if "p" in options else 2):
        _bad_usage(process)
    pid = _number(process, words[-1], "PID") if "p" in options else 0
    if not words[1:]:
        record = _find(process, pid, f"failed to get pid {pid}'s policy")
        lead = f"pid {record.pid}'s current scheduling"
        process.print(f"{lead} policy: SCHED_{record.scheduling.policy}\n{lead} priority: 0")
        return 0
    priority = _number(process, words[0], "priority")
    if priority not in (range(1, 100) if policy in _REAL_TIME else (0,)):
        process.die(
            f"unsupported priority value for the policy: {priority}: see --max for valid range"
        )
    failure = f"failed to set pid {pid}'s policy"
    record = _find(process, pid, failure)
    # As on the twin, nobody may take a real-time policy, or leave the idle one.
    leaves_idle = record.scheduling.policy == "IDLE" != policy
    if policy in _REAL_TIME or leaves_idle or not owns(process, record):
        process.die(f"{failure}: {_REFUSED}")
    process.table.update(record.pid, scheduling=record.scheduling._replace(policy=policy))
    return 0 if "p" in options else _run(process, words[1:])
