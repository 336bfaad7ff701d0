"""getopts. Besides OPTIND, the shell remembers how far into one word it has got."""

from collections.abc import Sequence
from typing import NamedTuple

from linuxops_env.host.sim.bash.builtins.registry import builtin, take_options
from linuxops_env.host.sim.bash.errors import BuiltinError
from linuxops_env.host.sim.bash.shell import Shell
from linuxops_env.host.sim.bash.testing import parse_integer
from linuxops_env.host.sim.bash.words import values


class _Found(NamedTuple):
    """The next letter to look at is `at` in word number `word`."""

    letter: str
    argument: str | None
    word: int
    at: int = 1


@builtin("getopts")
def _getopts(shell: Shell, args: list[str]) -> int:
    usage = "getopts optstring name [arg ...]"
    args = args if shell.dash else take_options(shell, args, "", usage)[1]
    if len(args) < 2:
        raise BuiltinError("", 2, usage)
    letters, name, words = args[0], args[1], args[2:] or shell.arguments
    number = max(1, parse_integer(shell.variables.text("OPTIND") or "") or 1)
    last_number, at = shell.option_letter
    if shell.dash and last_number:
        # dash reads OPTIND only when it has been assigned.
        number = last_number
    word = words[number - 1] if number <= len(words) else ""
    if word == "--" or len(word) < 2 or word[0] != "-":
        _store(shell, name, _Found("?", None, min(number + (word == "--"), len(words) + 1)))
        return 1
    at = at if last_number == number and at < len(word) else 1
    _store(shell, name, _take(shell, letters, words, number, at))
    return 0


def _take(shell: Shell, letters: str, words: Sequence[str], number: int, at: int) -> _Found:
    word = words[number - 1]
    letter, rest = word[at], word[at + 1 :]
    found = _Found(letter, None, number, at + 1) if rest else _Found(letter, None, number + 1)
    if letter == ":" or letter not in letters:
        mark, problem = "?", f"{shell.name}: illegal option -- {letter}"
        problem = f"Illegal option -{letter}" if shell.dash else problem
    elif f"{letter}:" not in letters:
        return found._replace(argument="") if shell.dash else found
    elif rest:
        return _Found(letter, rest, number + 1)
    elif number < len(words):
        return _Found(letter, words[number], number + 2)
    else:
        mark, problem = ":", f"{shell.name}: option requires an argument -- {letter}"
        problem = f"No arg for -{letter} option" if shell.dash else problem
    if letters.startswith(":"):
        return found._replace(letter=mark, argument=letter)
    if shell.variables.text("OPTERR") != "0":
        shell.process.eprint(problem)
    return found._replace(letter="?")


def _store(shell: Shell, name: str, found: _Found) -> None:
    values.set_text(shell, "OPTIND", str(found.word + (shell.dash and found.at > 1)))
    shell.option_letter = (found.word, found.at)
    variable = shell.variables.visible.get("OPTARG")
    if found.argument is not None:
        values.set_text(shell, "OPTARG", found.argument)
    elif variable is not None:
        shell.variables.store("OPTARG", None, variable.flags, variable.scope)
    values.set_named(shell, name, found.letter)
