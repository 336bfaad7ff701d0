"""wget's log, as it is when there is no terminal."""

from datetime import UTC, datetime
from typing import Final

from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.libc.options import Parsed

# A transfer takes no virtual time, so it has no speed to measure.
SPEED: Final = "100 MB/s"
_DOTS: Final = 50


class Log:
    """`level` is 2 as usual, 1 for `-nv` and 0 for `-q`."""

    def __init__(self, options: Parsed, fd: int) -> None:
        self.level = 0 if "q" in options else 1 if options.last_of("nv", "v") == "nv" else 2
        self.fd = fd

    def detail(self, process: Process, text: str) -> None:
        process.write(text if self.level == 2 else "", self.fd)

    def brief(self, process: Process, text: str) -> None:
        process.write(text if self.level == 1 else "", self.fd)

    def notice(self, process: Process, text: str) -> None:
        process.write(text if self.level else "", self.fd)


def stamp(process: Process) -> str:
    return f"{datetime.fromtimestamp(int(process.now), UTC):%Y-%m-%d %H:%M:%S}"


def quoted(process: Process, text: str) -> str:
    locale = next(filter(None, map(process.env.get, ("LC_ALL", "LC_CTYPE", "LANG"))), "C")
    return f"'{text}'" if locale in ("C", "POSIX") else f"\u2018{text}\u2019"


def amount(size: int) -> str:
    if size < 1024:
        return str(size)
    value, unit = (size / 2**10, "K") if size < 2**20 else (size / 2**20, "M")
    return f"{value:.{int(value < 10)}f}{unit}"


def progress(size: int, is_known: bool) -> str:
    """A dot for each KiB."""
    lines = []
    for start in range(0, (size >> 10) + 1, _DOTS):
        count = min(_DOTS, (size >> 10) - start)
        marks = ("." * count).ljust(_DOTS)
        dots = " ".join(marks[at : at + 10] for at in range(0, _DOTS, 10))
        done = min(size, (start + _DOTS) << 10)
        share = f"{100 * done // size:3}%" if is_known and size else "   "
        ending = "=0s" if count < _DOTS else " 0s" * is_known
        lines.append(f"{start:6}K {dots}{share} {' 100M' if size else ' 0.00 '}{ending}\n")
    return "".join(lines)
