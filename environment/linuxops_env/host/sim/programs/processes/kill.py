"""procps's kill, whose options and words differ from the shell's."""

import re
from typing import Final

from linuxops_env.host.formats.accounts import parse_id
from linuxops_env.host.sim.kernel.killing import send
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.signals import NAMES, SIGTERM, parse_signal
from linuxops_env.host.sim.programs.processes import signals

_PID: Final = re.compile(r"\s*[-+]?[0-9]{1,10}")


def _translate(text: str) -> str | None:
    """A name's number, or the name of a number or of an exit status."""
    number = parse_id(text)
    if number is None:
        signal = parse_signal(text)
        return None if signal is None else str(signal)
    return NAMES.get(number - 128 if number > 128 else number) if number else "EXIT"


def _list(process: Process, option: str, operands: list[str]) -> int:
    wanted = option.partition("=")[2] or "".join(operands[:1])
    if option in ("-L", "--table"):
        for number, name in signals.CLASSIC_NAMES.items():
            process.write(f"{number:2} {name}\n" if number % 7 == 0 else f"{number:2} {name:8}")
        process.print()
    elif not wanted:
        signals.list_classic_names(process)
    elif answer := _translate(wanted):
        process.print(answer)
    else:
        process.warn(f"unknown signal name {wanted}")
    return 0


@command("/usr/bin/kill")
def kill(process: Process) -> int:
    process.name = process.path
    signal, args = signals.take_signal_option(process.args)
    pids, pending = [], args[::-1]
    while pending:
        arg = pending.pop()
        option, _, value = arg.partition("=")
        if option in ("-l", "--list", "-L", "--table"):
            return _list(process, arg, pending[::-1])
        if option in ("-s", "--signal") and (value or pending):
            spec = value or pending.pop()
            if (signal := parse_signal(spec)) is None:
                process.die(f"unknown signal name {spec}")
        elif _PID.fullmatch(arg):
            pids.append(int(arg))
        elif not arg.startswith("-"):
            process.die(f"failed to parse argument: '{arg}'")
        elif arg != "--":
            process.unsupported(f"option {arg}")
    if not pids:
        process.eprint("\nUsage:\n kill [options] <pid> [...]\n\nFor more details see kill(1).")
    status = int(not pids)
    for pid in pids:
        try:
            send(process, pid, SIGTERM if signal is None else signal)
        except OSError as error:
            process.warn(f"({pid}): {error.strerror}")
            status = 1
    return status
