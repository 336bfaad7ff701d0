"""Programs that want a terminal, which no process here has."""

import re
from typing import Final

from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.libc.options import Options

_TPUT: Final = Options("T=")
_CLEAR: Final = "\x1b[H\x1b[2J\x1b[3J"
_SIZES: Final = {"cols": ("COLUMNS", "80"), "lines": ("LINES", "24")}
_XTERM: Final = {
    "bold": "\x1b[1m",
    "clear": _CLEAR,
    "el": "\x1b[K",
    "rev": "\x1b[7m",
    "rmul": "\x1b[24m",
    "sgr0": "\x1b(B\x1b[m",
    "smul": "\x1b[4m",
    **{f"setaf {colour}": f"\x1b[3{colour}m" for colour in range(8)},
    **{f"setab {colour}": f"\x1b[4{colour}m" for colour in range(8)},
}
_COLOURS: Final = {"dumb": -1, "xterm": 8, "xterm-256color": 256}


@command("/usr/bin/tput", "/usr/bin/clear")
def tput(process: Process) -> int:
    options = _TPUT.parse(process)
    kind = options.get("T") or process.env.get("TERM")
    wanted = "clear" if process.name == "clear" else " ".join(options.operands)
    if not kind and process.name == "clear":
        process.eprint("TERM environment variable not set.")
        return 1
    if not kind:
        process.die("No value for $TERM and no -T specified", 2)
    if kind not in _COLOURS or wanted not in ("colors", *_SIZES, *_XTERM):
        process.unsupported(f"'{wanted}' on the terminal {kind}")
    if wanted in _SIZES:
        variable, usual = _SIZES[wanted]
        size = process.env.get(variable, "")
        process.print(size if re.fullmatch("[1-9][0-9]{0,4}", size) else usual)
    elif wanted == "colors":
        process.print(str(_COLOURS[kind]))
    elif kind == "dumb":
        return 1
    else:
        process.write(_XTERM[wanted])
    return 0


@command("/usr/bin/stty")
def stty(process: Process) -> None:
    if any(arg.startswith(("-F", "--file")) for arg in process.args):
        process.unsupported("option --file")
    process.die("'standard input': Inappropriate ioctl for device")


@command("/usr/bin/mesg")
def mesg(process: Process) -> int:
    return 2


@command("/usr/bin/wall")
def wall(process: Process) -> None:
    if not Options("n|nobanner t|timeout= g|group=").parse(process).operands:
        process.read_stdin()
