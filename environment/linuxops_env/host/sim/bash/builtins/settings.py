"""set, shopt, umask, ulimit and getopts."""

import re
from typing import Final

from linuxops_env.host.sim.bash import options as known
from linuxops_env.host.sim.bash.builtins.declaring import list_variables
from linuxops_env.host.sim.bash.builtins.registry import builtin, take_options
from linuxops_env.host.sim.bash.errors import BuiltinError
from linuxops_env.host.sim.bash.shell import Shell
from linuxops_env.host.sim.bash.testing import parse_integer
from linuxops_env.host.sim.bash.words import values
from linuxops_env.host.sim.kernel.limits import limit_of

_SET_USAGE: Final = "set [-abefhkmnptuvxBCEHPT] [-o option-name] [--] [-] [arg ...]"
_MOST_OPEN_FILES: Final = 1048576
# By letter: the kernel's name, bash's words, its unit, and the bytes in that.
_LIMITS: Final = {
    "R": ("rttime", "real-time non-blocking time", "microseconds", 1),
    "c": ("core", "core file size", "blocks", 1024),
    "d": ("data", "data seg size", "kbytes", 1024),
    "e": ("nice", "scheduling priority", "", 1),
    "f": ("fsize", "file size", "blocks", 1024),
    "i": ("sigpending", "pending signals", "", 1),
    "l": ("memlock", "max locked memory", "kbytes", 1024),
    "m": ("rss", "max memory size", "kbytes", 1024),
    "n": ("nofile", "open files", "", 1),
    "p": ("", "pipe size", "512 bytes", 512),
    "q": ("msgqueue", "POSIX message queues", "bytes", 1),
    "r": ("rtprio", "real-time priority", "", 1),
    "s": ("stack", "stack size", "kbytes", 1024),
    "t": ("cpu", "cpu time", "seconds", 1),
    "u": ("nproc", "max user processes", "", 1),
    "v": ("as", "virtual memory", "kbytes", 1024),
    "x": ("locks", "file locks", "", 1),
}


def switch(shell: Shell, name: str, is_on: bool) -> None:
    if is_on and name in known.UNMODELLED:
        shell.unsupported(f"the option {name}")
    rivals = {"vi", "emacs"} if name in ("vi", "emacs") and is_on else set()
    shell.options = shell.options - rivals | {name} if is_on else shell.options - {name}


def _show(shell: Shell, names: list[str], command: str) -> None:
    """As a table, or as the commands that would set them."""
    for name in names:
        is_on = name in shell.options
        if command:
            flag = ("-o" if is_on else "+o") if command == "set" else "-s" if is_on else "-u"
            shell.process.print(f"{command} {flag} {name}")
        else:
            shell.process.print(
                (f"{name:16}" if shell.dash else f"{name:15}\t") + ("on" if is_on else "off")
            )


def take_settings(shell: Shell, args: list[str]) -> list[str] | None:
    """Act on the options of `set`. Gives the new arguments, or None to keep the present ones."""
    letters = known.DASH_LETTERS if shell.dash else known.LETTERS
    names = known.DASH_OPTIONS if shell.dash else known.SET_OPTIONS
    pending, changes = args[::-1], []
    rest: list[str] | None = None
    while pending and pending[-1][:1] in ("-", "+"):
        word = pending.pop()
        if word in ("-", "--"):
            changes += [("xtrace", False), ("verbose", False)] * (word == "-")
            rest = [] if word == "--" else None
            break
        for letter in word[1:]:
            if letter in letters:
                changes.append((letters[letter], word[0] == "-"))
            elif letter != "o":
                problem = (
                    f"Illegal option -{letter}"
                    if shell.dash
                    else f"{word[0]}{letter}: invalid option"
                )
                raise BuiltinError(problem, 2, _SET_USAGE)
            elif not pending or pending[-1][:1] in ("-", "+"):
                if shell.dash and word[0] == "-":
                    shell.process.print("Current option settings")
                _show(shell, list(names), "set" * (word[0] == "+"))
            elif (name := pending.pop()) in names:
                changes.append((name, word[0] == "-"))
            else:
                for change in changes:
                    switch(shell, *change)
                raise BuiltinError(
                    f"Illegal option -o {name}" if shell.dash else f"{name}: invalid option name", 2
                )
    for change in changes:
        switch(shell, *change)
    return pending[::-1] or rest


@builtin("set")
def _set(shell: Shell, args: list[str]) -> None:
    if not args:
        list_variables(shell)
    elif (arguments := take_settings(shell, args)) is not None:
        shell.arguments = tuple(arguments)
        shell.keep(sum(map(len, arguments)))


@builtin("shopt", dash=False)
def _shopt(shell: Shell, args: list[str]) -> int:
    options, names = take_options(shell, args, "opqsu", "shopt [-pqsu] [-o] [optname ...]")
    valid, status = known.SET_OPTIONS if "o" in options else known.SHOPT_OPTIONS, 0
    command = ("set" if "o" in options else "shopt") * ("p" in options)
    if "s" in options and "u" in options:
        raise BuiltinError("cannot set and unset shell options simultaneously")
    changes = "s" in options or "u" in options
    if not names and "q" not in options:
        _show(
            shell,
            [n for n in valid if not changes or (n in shell.options) == ("s" in options)],
            command,
        )
    for name in names:
        if name not in valid:
            shell.complain(
                f"shopt: {name}: invalid {'' if 'o' in options else 'shell '}option name"
            )
            status = 1
        elif changes:
            switch(shell, name, "s" in options)
        else:
            _show(shell, [name] * ("q" not in options), command)
            status |= name not in shell.options
    return status


def _symbolic_mask(mask: int, text: str) -> int:
    allowed = ~mask & 0o777
    for clause in text.split(","):
        found = re.fullmatch(r"([ugoa]*)(.?)(.*)", clause, re.DOTALL)
        who, sign, letters = found.groups() if found else ("", "", "")
        if sign not in ("+", "-", "="):
            raise BuiltinError(f"`{sign}': invalid symbolic mode operator")
        if stray := letters.lstrip("rwx"):
            raise BuiltinError(f"`{stray[0]}': invalid symbolic mode character")
        classes = sum(
            {"u": 0o700, "g": 0o070, "o": 0o007}[c] for c in set(who.replace("a", "ugo") or "ugo")
        )
        bits = classes & sum({"r": 0o444, "w": 0o222, "x": 0o111}[c] for c in set(letters))
        allowed = (
            allowed & ~bits
            if sign == "-"
            else (allowed if sign == "+" else allowed & ~classes) | bits
        )
    return ~allowed & 0o777


@builtin("umask")
def _umask(shell: Shell, args: list[str]) -> None:
    options, operands = take_options(shell, args, "pS", "umask [-p] [-S] [mode]")
    process, mask = shell.process, shell.process.files.umask
    if operands and operands[0][:1].isdigit():
        if not re.fullmatch("0*[0-7]{1,4}", operands[0]):
            raise BuiltinError(f"{operands[0]}: octal number out of range")
        process.change(umask=(mask := int(operands[0], 8) & 0o777))
    elif operands:
        process.change(umask=(mask := _symbolic_mask(mask, operands[0])))
    if "S" in options or not operands:
        allowed = [
            f"{who}={''.join(c for i, c in enumerate('rwx') if not mask >> (shift - i) & 1)}"
            for who, shift in (("u", 8), ("g", 5), ("o", 2))
        ]
        prefix = f"umask{' -S' * ('S' in options)} " * ("p" in options)
        process.print(prefix + (",".join(allowed) if "S" in options else f"{mask:04o}"))


def _unit_of(shell: Shell, letter: str) -> int:
    return (
        512 if letter in "cf" and (shell.dash or "posix" in shell.options) else _LIMITS[letter][3]
    )


def _set_limit(shell: Shell, letter: str, text: str, which: set[str]) -> None:
    process, (name, words, *_) = shell.process, _LIMITS[letter]
    soft, hard = limit_of(process.record.limits, name or "core")
    value = {"unlimited": -1, "hard": hard, "soft": soft}.get(text)
    if value is None:
        if not re.fullmatch("[0-9]{1,18}", text):
            raise BuiltinError("bad number" if shell.dash else f"{text}: invalid number")
        value = int(text) * _unit_of(shell, letter)
    new = (soft if which == {"H"} else value, hard if which == {"S"} else value)
    low, high, most = (2**64 if each < 0 else each for each in (*new, hard))
    is_refused = (
        high > most and bool(process.cred.uid) or (name == "nofile" and high > _MOST_OPEN_FILES)
    )
    if not name or low > high or is_refused:
        reason = "Invalid argument" if not name or low > high else "Operation not permitted"
        raise BuiltinError(
            f"error setting limit ({reason})"
            if shell.dash
            else f"{words}: cannot modify limit: {reason}"
        )
    if name in ("as", "data", "stack") and 0 <= value < 2**26 and value < most:
        process.machine.note_unsupported(f"bash: a limit on {words} (it has no effect here)")
    process.change(limits={**process.record.limits, name: new})


@builtin("ulimit")
def _ulimit(shell: Shell, args: list[str]) -> None:
    usage = "ulimit [-SHabcdefiklmnpqrstuvxPRT] [limit]"
    which: set[str] = set()
    requests: list[tuple[str, str | None]] = []
    while args or not requests:
        options, args = take_options(shell, args, "SHa" + "".join(_LIMITS), usage)
        which |= options.keys() & {"S", "H"}
        letters = [*_LIMITS] if "a" in options else [key for key in options if key in _LIMITS]
        requests += [(letter, None) for letter in letters or ["f"] * (not requests)]
        if args and letters or args and len(requests) == 1 and requests[0][1] is None:
            requests[-1] = (requests[-1][0], args[0])
        args = args[1:]
    for letter, text in requests:
        name, words, unit, _ = _LIMITS[letter]
        if text is not None:
            _set_limit(shell, letter, text, which)
            continue
        limit = limit_of(shell.process.record.limits, name)[which == {"H"}] if name else 4096
        label = f"({unit}, -{letter}) " if unit else f"(-{letter}) "
        label = f"{words:20} {label:>20}" if len(requests) > 1 else ""
        label = (
            label if len(words) <= 20 or not label else f"{words}  {label[len(words) :].lstrip()}"
        )
        shell.process.print(
            label + ("unlimited" if limit < 0 else str(limit // _unit_of(shell, letter)))
        )


@builtin("getopts")
def _getopts(shell: Shell, args: list[str]) -> int:
    args = args[args[:1] == ["--"] :]
    if len(args) < 2:
        raise BuiltinError("", 2, "getopts optstring name [arg ...]")
    letters, name, words = args[0], args[1], args[2:] or shell.arguments
    index = max(1, parse_integer(shell.variables.text("OPTIND") or "") or 1)
    at = shell.option_letter[1] if shell.option_letter[0] == index else 1
    word = words[index - 1] if index <= len(words) else ""
    at = at if at < len(word) else 1
    if word == "--" or len(word) < 2 or word[0] != "-":
        _found_option(shell, name, "?", None, min(index + (word == "--"), len(words) + 1), 1)
        return 1
    letter, is_quiet, argument = word[at], letters.startswith(":"), None
    index, at = (index + 1, 1) if at + 1 == len(word) else (index, at + 1)
    problem = ""
    if letter == ":" or letter not in letters:
        problem = (
            f"Illegal option -{letter}"
            if shell.dash
            else f"{shell.name}: illegal option -- {letter}"
        )
    elif f"{letter}:" in letters and (at > 1 or index <= len(words)):
        argument, index, at = word[at:] if at > 1 else words[index - 1], index + 1, 1
    elif f"{letter}:" in letters:
        problem = f"{shell.name}: option requires an argument -- {letter}"
        problem = f"No arg for -{letter} option" if shell.dash else problem
    if problem and is_quiet:
        letter, argument = ":" if f"{letter}:" in letters and letter != ":" else "?", letter
    elif problem:
        letter = "?"
        if shell.variables.text("OPTERR") != "0":
            shell.process.eprint(problem)
    _found_option(shell, name, letter, argument, index, at)
    return 0


def _found_option(
    shell: Shell, name: str, letter: str, argument: str | None, index: int, at: int
) -> None:
    values.set_text(shell, "OPTIND", str(index))
    shell.option_letter = (index, at)
    if argument is not None:
        values.set_text(shell, "OPTARG", argument)
    elif variable := shell.variables.visible.get("OPTARG"):
        shell.variables.store("OPTARG", None, variable.flags, variable.scope)
    values.set_named(shell, name, letter)
