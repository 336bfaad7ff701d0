"""Which builtins each shell has, and how they read their options."""

from collections.abc import Callable, Mapping
from typing import Final, TypeVar

from linuxops_env.host.sim.bash.errors import BuiltinError
from linuxops_env.host.sim.bash.shell import Frame, Shell
from linuxops_env.host.sim.bash.testing import parse_integer

# It gives its status, or None for 0, or a frame that will set the status.
Builtin = Callable[[Shell, list[str]], int | Frame | None]
_Builtin = TypeVar("_Builtin", bound=Builtin)

# In dash and in POSIX mode, an error in one of these ends the shell.
SPECIAL: Final = frozenset(
    {".", ":", "break", "continue", "eval", "exec", "exit", "export", "readonly", "return", "set"}
    | {"shift", "times", "trap", "unset"}
)
_BASH: Final[dict[str, Builtin]] = {}
_DASH: Final[dict[str, Builtin]] = {}


def builtin(*names: str, bash: bool = True, dash: bool = True) -> Callable[[_Builtin], _Builtin]:
    def register(function: _Builtin) -> _Builtin:
        for table in [_BASH] * bash + [_DASH] * dash:
            table.update(dict.fromkeys(names, function))
        return function

    return register


def builtins_of(shell: Shell) -> Mapping[str, Builtin]:
    return _DASH if shell.dash else _BASH


def bad_option(shell: Shell, sign: str, letter: str, usage: str) -> BuiltinError:
    problem = f"Illegal option -{letter}" if shell.dash else f"{sign}{letter}: invalid option"
    return BuiltinError(problem, 2, usage)


def take_options(
    shell: Shell, args: list[str], letters: str, usage: str, *, plus: bool = False
) -> tuple[dict[str, str], list[str]]:
    """A colon follows each letter that takes a value. With `plus`, "+x" can be a key too."""
    options: dict[str, str] = {}
    at, signs = 0, "-+" if plus else "-"
    while at < len(args) and len(args[at]) > 1 and args[at][0] in signs:
        word, at = args[at], at + 1
        if word == "--":
            break
        if word == "--help" and not shell.dash:
            shell.process.print(f"{usage.split()[0]}: {usage}")
            raise BuiltinError("", 2)
        shell.spend(len(word) >> 2)
        for index, letter in enumerate(word[1:], 2):
            if letter not in letters or letter == ":":
                raise bad_option(shell, word[0], letter, usage)
            key = letter if word[0] == "-" else f"+{letter}"
            options.pop(key, None)
            if f"{letter}:" not in letters:
                options[key] = ""
            elif word[index:] or at < len(args):
                options[key], at = word[index:] or args[at], at + (not word[index:])
                break
            else:
                raise BuiltinError(f"-{letter}: option requires an argument", 2, usage)
    # Whatever a builtin does with an operand takes about this long.
    shell.spend(2 * (len(args) - at))
    return options, args[at:]


def last_of(options: dict[str, str], letters: str) -> str:
    """Whichever of some options that overrule each other counts, or nothing."""
    return next((key for key in reversed(options) if key in letters), "")


def number(
    shell: Shell, text: str, problem: str = "numeric argument required", status: int = 1
) -> int:
    value = parse_integer(text)
    if value is None or (shell.dash and value < 0):
        message = f"Illegal number: {text}" if shell.dash else f"{text}: {problem}"
        raise BuiltinError(message, status)
    return value
