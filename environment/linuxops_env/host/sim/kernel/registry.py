"""Which programs the host has, and how an executable file names its program."""

import importlib
import pkgutil
from collections.abc import Callable, Mapping
from functools import cache
from importlib import resources
from typing import TYPE_CHECKING, Final, NamedTuple

from linuxops_env.host.sim.kernel.inodes import Inode
from linuxops_env.host.sim.kernel.routines import Routine

if TYPE_CHECKING:
    from linuxops_env.host.sim.kernel.process import Process

Main = Callable[["Process"], int | Routine | None]
# An executable is a real file, so copying, deleting or replacing one has its usual effect.
ELF_HEADER: Final = b"\x7fELF\x02\x01\x01" + bytes(9)


class Program(NamedTuple):
    path: str
    main: Main
    mode: int
    group: str


class ProgramLink(NamedTuple):
    target: str
    # Where the chain of links ends.
    program: str


_programs: dict[str, Program] = {}


def command(*paths: str, mode: int = 0o755, group: str = "root") -> Callable[[Main], Main]:
    """Install a function as the program at each path.

    It returns its status, None for 0, or a routine that has the rest to do.
    """

    def register(main: Main) -> Main:
        for path in paths:
            name = path.rpartition("/")[2]
            if name in _programs:
                raise ValueError(f"the program {name} is defined twice")
            _programs[name] = Program(path, main, mode, group)
        return main

    return register


@cache
def programs() -> Mapping[str, Program]:
    for layer in ("bash", "programs", "services"):
        package = importlib.import_module(f"linuxops_env.host.sim.{layer}")
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            importlib.import_module(module.name)
    return dict(sorted(_programs.items()))


@cache
def _debian_rows() -> list[list[str]]:
    text = resources.files(__package__).joinpath("debian_programs.txt").read_text()
    return [line.split() for line in text.splitlines()]


@cache
def debian_programs() -> Mapping[str, str]:
    """Each program of real Debian with our packages, and its path; modelled or not."""
    return {path.rpartition("/")[2]: path for path, *_ in _debian_rows()}


@cache
def debian_links() -> Mapping[str, ProgramLink]:
    """Those of `debian_programs` that are symbolic links to another of them."""
    return {row[0].rpartition("/")[2]: ProgramLink(*row[1:]) for row in _debian_rows() if row[1:]}


def program_called(name: str, held: str) -> str:
    """What a file that holds one program does under a name: through `pkill`, pgrep kills."""
    link = debian_links().get(name)
    return name if link is not None and link.program == held else held


def executable_for(name: str) -> bytes:
    return ELF_HEADER + name.encode() + b"\n"


def program_name(inode: Inode) -> str | None:
    """The program that an executable holds, or None for a script or any other file."""
    if not inode.data.startswith(ELF_HEADER):
        return None
    return inode.data[len(ELF_HEADER) : 128].partition(b"\n")[0].decode(errors="replace")
