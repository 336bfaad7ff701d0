"""set and shopt."""

from collections.abc import Iterable
from typing import Final

from linuxops_env.host.sim.bash import options as known
from linuxops_env.host.sim.bash.builtins.declaring import list_variables
from linuxops_env.host.sim.bash.builtins.registry import bad_option, builtin, take_options
from linuxops_env.host.sim.bash.errors import BuiltinError
from linuxops_env.host.sim.bash.shell import Shell
from linuxops_env.host.sim.bash.words import values

_SET_USAGE: Final = "set [-abefhkmnptuvxBCEHPT] [-o option-name] [--] [-] [arg ...]"
_EDITING_MODES: Final = frozenset({"vi", "emacs"})


def switch(shell: Shell, name: str, is_on: bool) -> None:
    if is_on and name in known.UNMODELLED:
        shell.unsupported(f"the option {name}")
    if name == "posix":
        _switch_posix(shell, is_on)
    elif name in known.FIXED or (name == "noexec" and shell.is_interactive):
        return
    elif not is_on:
        shell.options -= {name}
    elif name in _EDITING_MODES:
        shell.options = shell.options - _EDITING_MODES | {name}
    else:
        shell.options |= {name}


def _switch_posix(shell: Shell, is_on: bool) -> None:
    name, variables = "POSIXLY_CORRECT", shell.variables
    if is_on and variables.text(name) is None:
        variables.store(name, "y", "", 0)
    while not is_on and name in variables.visible:
        variables.remove(name)
    values.changed(shell, name)


def show_options(shell: Shell, names: Iterable[str], command: str = "") -> None:
    """As a table, or as the commands that would set them."""
    for name in names:
        is_on = name in shell.options
        if command == "set":
            shell.process.print(f"set {'-o' if is_on else '+o'} {name}")
        elif command:
            shell.process.print(f"shopt {'-s' if is_on else '-u'} {name}")
        else:
            label = f"{name:16}" if shell.dash else f"{name:15}\t"
            shell.process.print(label + ("on" if is_on else "off"))


def take_settings(shell: Shell, args: list[str]) -> list[str] | None:
    """Act on the options of `set`. Gives the new arguments, or None to keep the present ones."""
    letters = known.DASH_LETTERS if shell.dash else known.LETTERS
    names = known.DASH_OPTIONS if shell.dash else known.SET_OPTIONS
    pending, changes = args[::-1], []
    rest: list[str] | None = None
    while pending and pending[-1][:1] in ("-", "+"):
        word = pending.pop()
        is_on = word[0] == "-"
        shell.spend(3 * len(word))
        if word == "-":
            changes += [("xtrace", False), ("verbose", False)]
            break
        if word == "--":
            rest = []
            break
        for letter in word[1:]:
            if letter in letters:
                changes.append((letters[letter], is_on))
            elif letter != "o":
                raise bad_option(shell, word[0], letter, _SET_USAGE)
            elif pending and pending[-1][:1] not in ("-", "+", ""):
                changes.append((pending.pop(), is_on))
            else:
                if shell.dash and is_on:
                    shell.process.print("Current option settings")
                show_options(shell, names, "" if is_on else "set")
    for name, is_on in changes:
        if name not in names:
            problem = f"Illegal option -o {name}" if shell.dash else f"{name}: invalid option name"
            raise BuiltinError(problem, 2)
        switch(shell, name, is_on)
    return pending[::-1] or rest


@builtin("set")
def _set(shell: Shell, args: list[str]) -> None:
    if not args:
        list_variables(shell)
    elif (arguments := take_settings(shell, args)) is not None:
        shell.arguments = tuple(arguments)
        if shell.dash:
            shell.option_letter = (1, 1)
        shell.keep(sum(map(len, arguments)))
        if shell.call and shell.call.name == "source":
            shell.spend(len(shell.frames) >> 4)
            for call in [frame for frame in shell.frames if frame.is_call][-1:]:
                call.note_new_arguments(shell)


@builtin("shopt", dash=False)
def _shopt(shell: Shell, args: list[str]) -> int:
    options, names = take_options(shell, args, "opqsu", "shopt [-pqsu] [-o] [optname ...]")
    if "s" in options and "u" in options:
        raise BuiltinError("cannot set and unset shell options simultaneously")
    valid, command = (
        (known.SET_OPTIONS, "set") if "o" in options else (known.SHOPT_OPTIONS, "shopt")
    )
    command = command if "p" in options else ""
    changes, is_on, status = "s" in options or "u" in options, "s" in options, 0
    if not names and "q" not in options:
        listed = [name for name in valid if not changes or (name in shell.options) == is_on]
        show_options(shell, listed, command)
    for name in names:
        if name not in valid:
            kind = "option" if "o" in options else "shell option"
            shell.complain(f"shopt: {name}: invalid {kind} name")
            status = 1
        elif changes:
            switch(shell, name, is_on)
        else:
            show_options(shell, [] if "q" in options else [name], command)
            status |= name not in shell.options
    return status
