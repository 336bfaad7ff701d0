"""kill, both procps's program and bash's builtin, which differ in their options and words."""

import re
from typing import Final

from linuxops_env.host.formats.accounts import parse_id
from linuxops_env.host.sim.bash.jobs import with_pids
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.processes import SIGTERM
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.programs.processes import signals

_BUILTIN_USAGE: Final = (
    "kill: usage: kill [-s sigspec | -n signum | -sigspec] pid | jobspec ... or kill -l [sigspec]"
)
_PID: Final = re.compile(r"\s*[-+]?[0-9]{1,10}")


def _translate(text: str) -> str | None:
    """A name's number, or the name of a number or of an exit status."""
    number = parse_id(text)
    if number is None:
        signal = signals.parse_signal(text)
        return None if signal is None else str(signal)
    return signals.NAMES.get(number - 128 if number > 128 else number) if number else "EXIT"


def _list_for_shell(process: Process, operands: list[str]) -> int:
    if not operands:
        cells = [f"{number:2}) SIG{name}" for number, name in signals.NAMES.items()]
        rows = ("\t".join(cells[start : start + 5]) for start in range(0, len(cells), 5))
        process.print("\n".join(rows) + "\t")
    answers = [_translate(operand) for operand in operands]
    for operand, answer in zip(operands, answers, strict=True):
        if answer is None:
            process.warn(f"{operand}: invalid signal specification")
        else:
            process.print(answer)
    return int(None in answers)


def shell_kill(process: Process) -> int:
    args, spec = with_pids(process, process.args), None
    while args and args[0].startswith("-") and (spec is None or args[0] == "--"):
        option = args.pop(0)
        if option == "--":
            break
        if option in ("-l", "-L"):
            return _list_for_shell(process, args)
        if option in ("-s", "-n") and not args:
            process.die(f"{option}: option requires an argument")
        spec = args.pop(0) if option in ("-s", "-n") else option[1:]
    signal = SIGTERM if spec is None else signals.parse_signal(spec)
    if signal is None:
        process.die(f"{spec}: invalid signal specification")
    if not args:
        process.eprint(_BUILTIN_USAGE)
        return 2
    delivered = False
    for arg in args:
        if arg.startswith("%"):
            process.warn(f"{arg}: no such job")
        elif not arg:
            process.warn("`': not a pid or valid job spec")
        elif not _PID.fullmatch(arg):
            process.warn(f"{arg}: arguments must be process or job IDs")
        else:
            try:
                signals.send(process, int(arg), signal)
                delivered = True
            except OSError as error:
                process.warn(f"({int(arg)}) - {error.strerror}")
    return int(not delivered)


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
            if (signal := signals.parse_signal(spec)) is None:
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
            signals.send(process, pid, SIGTERM if signal is None else signal)
        except OSError as error:
            process.warn(f"({pid}): {error.strerror}")
            status = 1
    return status
