"""How procps and psmisc spell signals."""

from typing import Final

from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.signals import NAMES, parse_signal

# procps and psmisc list only these, and call IO by its System V name.
CLASSIC_NAMES: Final = {n: "POLL" if n == 29 else name for n, name in NAMES.items() if n < 32}


def take_signal_option(args: list[str]) -> tuple[int | None, list[str]]:
    """Take the first `-9` or `-HUP` out of a command line, before its options are parsed."""
    for index, arg in enumerate(args):
        if arg == "--":
            break
        if arg.startswith("-") and (signal := parse_signal(arg[1:])) is not None:
            return signal, args[:index] + args[index + 1 :]
    return None, args


def list_classic_names(process: Process) -> None:
    names = list(CLASSIC_NAMES.values())
    process.print(" ".join(names[:16]) + "\n" + " ".join(names[16:]))
