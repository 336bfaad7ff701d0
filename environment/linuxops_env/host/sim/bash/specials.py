"""The variables that the shell starts with, and those whose values it works out when asked."""

from collections.abc import Callable, Iterator, Mapping
from itertools import chain
from typing import Final

from linuxops_env.host.formats.bash.printing import header_text
from linuxops_env.host.sim.bash.options import SET_OPTIONS, SHOPT_OPTIONS
from linuxops_env.host.sim.bash.records import Call
from linuxops_env.host.sim.bash.shell import Shell
from linuxops_env.host.sim.bash.testing import parse_integer
from linuxops_env.host.sim.bash.variables import Array, Variable

VERSION: Final = "5.2.15(1)-release"
MACHINE_TYPE: Final = "x86_64-pc-linux-gnu"
DEFAULT_IFS: Final = " \t\n"


def calls(shell: Shell) -> Iterator[Call]:
    call = shell.call
    while call is not None:
        shell.spend(1)
        yield call
        call = call.outer


def _function_names(shell: Shell) -> Array | None:
    names = [call.name for call in calls(shell)]
    return Array(False, names) if shell.variables.function_scope else None


def _random(shell: Shell) -> str:
    """bash's own generator, so that a seed gives the same numbers."""
    variables = shell.variables
    seed = variables.seed or shell.process.machine.random().randrange(1, 2**31 - 1)
    number = variables.last_random
    while number == variables.last_random:
        high, low = divmod(seed, 127773)
        seed = 16807 * low - 2836 * high
        seed += 0x7FFFFFFF if seed < 0 else 0
        number = ((seed >> 16) ^ (seed & 65535)) & 32767
        seed = seed or 123459876
    variables.seed, variables.last_random = seed, number
    return str(number)


def _table(shell: Shell, items: Mapping[str, str]) -> Array:
    shell.spend(len(items) >> 3)
    array = Array(True)
    array.items.update(items.items())
    return array


def _command(shell: Shell) -> str:
    text = header_text(shell.command) if shell.command else ""
    shell.spend(len(text) >> 1)
    return text


def _argument_lists(shell: Shell) -> list[tuple[str, ...]]:
    lists = [call.arguments for call in calls(shell) if call.arguments is not None]
    shell.spend(sum(map(len, lists)) >> 3)
    return lists


def _groups(shell: Shell) -> Array:
    cred = shell.process.cred
    return Array(False, map(str, [cred.gid, *sorted(cred.groups - {cred.gid})]))


DYNAMIC: Final[Mapping[str, Callable[[Shell], str | Array | None]]] = {
    "_": lambda shell: shell.last_word,
    "BASHOPTS": lambda shell: ":".join(o for o in SHOPT_OPTIONS if o in shell.options),
    "BASHPID": lambda shell: str(shell.process.pid),
    "BASH_ALIASES": lambda shell: _table(shell, shell.aliases),
    "BASH_ARGC": lambda shell: Array(False, [str(len(each)) for each in _argument_lists(shell)]),
    "BASH_ARGV": lambda shell: Array(False, chain(*map(reversed, _argument_lists(shell)))),
    "BASH_ARGV0": lambda shell: shell.name,
    "BASH_CMDS": lambda shell: _table(shell, {name: hit[0] for name, hit in shell.hashed.items()}),
    "BASH_COMMAND": _command,
    "BASH_LINENO": lambda shell: Array(False, [str(call.line) for call in calls(shell)]),
    "BASH_SOURCE": lambda shell: Array(False, [call.source for call in calls(shell)]),
    "BASH_SUBSHELL": lambda shell: str(shell.subshells),
    "DIRSTACK": lambda shell: Array(False, [shell.directory, *shell.directory_stack]),
    "EPOCHREALTIME": lambda shell: f"{shell.process.now:.6f}",
    "EPOCHSECONDS": lambda shell: str(int(shell.process.now)),
    "FUNCNAME": _function_names,
    "GROUPS": _groups,
    "LINENO": lambda shell: str(shell.line),
    "PIPESTATUS": lambda shell: Array(False, map(str, shell.pipe_statuses)),
    "RANDOM": _random,
    "SECONDS": lambda shell: str(int(shell.process.now - shell.began + 1e-6)),
    "SHELLOPTS": lambda shell: ":".join(o for o in SET_OPTIONS if o in shell.options),
    "SRANDOM": lambda shell: str(shell.process.machine.random().getrandbits(32)),
}
_DYNAMIC_FLAGS: Final = {
    **dict.fromkeys(("BASHOPTS", "SHELLOPTS"), "r"),
    **dict.fromkeys(("BASHPID", "RANDOM", "SECONDS", "SRANDOM"), "i"),
    **dict.fromkeys(("BASH_ALIASES", "BASH_CMDS"), "A"),
    **dict.fromkeys(("BASH_LINENO", "BASH_SOURCE", "DIRSTACK", "FUNCNAME", "GROUPS"), "a"),
    **dict.fromkeys(("BASH_ARGC", "BASH_ARGV", "PIPESTATUS"), "a"),
}


def set_dynamic(shell: Shell, name: str, key: int | str | None, value: str) -> None:
    """Most of them ignore an assignment."""
    if name == "RANDOM":
        seed = parse_integer(value) or 0
        shell.variables.seed, shell.variables.last_random = seed % 2**32 or 123459876, 0
    elif name == "SECONDS":
        shell.began = shell.process.now - (parse_integer(value) or 0)
    elif name == "BASH_ARGV0":
        shell.name = value
    elif name == "BASH_ALIASES" and isinstance(key, str):
        shell.spend(len(shell.aliases) >> 4)
        shell.aliases = {**shell.aliases, key: value}
    elif name in ("BASH_CMDS", "DIRSTACK"):
        shell.unsupported(f"assigning to {name}")


DASH_VARIABLES: Final = {
    "IFS": Variable(DEFAULT_IFS),
    "OPTIND": Variable("1"),
    "PATH": Variable("/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"),
    "PS1": Variable("# "),
    "PS2": Variable("> "),
    "PS4": Variable("+ "),
}
BASH_VARIABLES: Final = {
    **{name: Variable(None, f"d{_DYNAMIC_FLAGS.get(name, '')}") for name in DYNAMIC},
    "BASH": Variable("/usr/bin/bash"),
    "BASH_VERSINFO": Variable(Array(False, ["5", "2", "15", "1", "release", MACHINE_TYPE]), "ar"),
    "BASH_VERSION": Variable(VERSION),
    "HISTCMD": Variable("0", "i"),
    "HOSTTYPE": Variable("x86_64"),
    "IFS": Variable(DEFAULT_IFS),
    "MACHTYPE": Variable(MACHINE_TYPE),
    "OLDPWD": Variable(None, "x"),
    "OPTERR": Variable("1"),
    "OPTIND": Variable("1", "i"),
    "OSTYPE": Variable("linux-gnu"),
    "PATH": Variable("/usr/local/bin:/usr/local/sbin:/usr/bin:/usr/sbin:/bin:/sbin:."),
    "PS4": Variable("+ "),
    "SHELL": Variable("/bin/bash"),
    "TERM": Variable("dumb"),
}
