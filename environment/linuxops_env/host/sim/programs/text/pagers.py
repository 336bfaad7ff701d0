"""less and more, which only copy their input when there is no terminal."""

import re

from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.programs.text.inputs import read_all


def _paths(process: Process, valued: str) -> list[str]:
    """The operands. `valued` has the letters of the options that take a value."""
    paths, pending = [], process.args[::-1]
    while pending:
        arg = pending.pop()
        if arg in ("--help", "--version", "-V"):
            process.unsupported(f"option {arg}")
        if arg == "-" or not arg.startswith(("-", "+")):
            paths.append(arg)
        elif pending and re.fullmatch(f"-[^-{valued}]*[{valued}]", arg):
            pending.pop()
    return paths


@command("/usr/bin/less", "/usr/bin/pager", "/usr/bin/sensible-pager")
def less(process: Process) -> int:
    shown = False
    for path in _paths(process, "bhjkoOpPtTxyz#") or ["-"]:
        try:
            process.write(read_all(process, path))
            shown = True
        except IsADirectoryError:
            process.eprint(f"{path} is a directory")
        except OSError as error:
            process.eprint(f"{path}: {error.strerror}")
    return int(not shown)


@command("/usr/bin/more")
def more(process: Process) -> None:
    process.write(process.read_stdin())
    for path in _paths(process, "n"):
        try:
            data = read_all(process, path)
        except IsADirectoryError:
            process.print(f"\n*** {path}: directory ***\n")
        except OSError as error:
            process.warn(f"cannot open {path}: {error.strerror}")
        else:
            process.print(f"{':' * 14}\n{path}\n{':' * 14}")
            process.write(data)
