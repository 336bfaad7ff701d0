"""The programs bash and dash: their options, their first variables, and what they are to run."""

import errno
import re
from contextlib import suppress
from typing import Final

from linuxops_env.host.formats.acl import READ
from linuxops_env.host.formats.bash.parser import parse_next
from linuxops_env.host.formats.bash.syntax import Definition, ParseError
from linuxops_env.host.sim.bash import options as known
from linuxops_env.host.sim.bash.builtins.flow import source
from linuxops_env.host.sim.bash.builtins.registry import bad_option
from linuxops_env.host.sim.bash.builtins.settings import show_options, switch, take_settings
from linuxops_env.host.sim.bash.errors import BuiltinError, ShellError
from linuxops_env.host.sim.bash.records import Call, Function
from linuxops_env.host.sim.bash.running.interactive import InteractiveScript
from linuxops_env.host.sim.bash.running.lookup import FUNCTION_PREFIX, files_on_path
from linuxops_env.host.sim.bash.running.scripts import InputScript, Script
from linuxops_env.host.sim.bash.shell import Frame, Shell
from linuxops_env.host.sim.bash.specials import BASH_VARIABLES, DASH_VARIABLES
from linuxops_env.host.sim.bash.variables import Variable, Variables
from linuxops_env.host.sim.kernel.files import decode
from linuxops_env.host.sim.kernel.limits import soft_limit
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.routines import ProgramExit

SCRIPT_FD: Final = 255
_PROFILES: Final = (".bash_profile", ".bash_login", ".profile")
_LONG_OPTIONS: Final = ("login", "norc", "noprofile", "noediting", "posix", "verbose")
_UNMODELLED_OPTIONS: Final = (
    "debug", "debugger", "dump-po-strings", "dump-strings", "pretty-print", "restricted",
)  # fmt: skip
_INTERACTIVE_VARIABLES: Final = {"PS1": r"\s-\v\$ ", "PS2": "> ", "MAILCHECK": "60"}
_NOT_IMPORTED: Final = frozenset(
    {"IFS", "OPTIND", "PS1", "PS4", "BASH", "_", "SHELLOPTS", "BASHOPTS"}
)


def new_shell(process: Process, *, dash: bool = False) -> Shell:
    """With nothing to run yet."""
    record, files = process.record, process.files
    visible = (DASH_VARIABLES if dash else BASH_VARIABLES).copy()
    shell = Shell(Variables(visible), process.path, process.pid, dash=dash)
    shell.process, shell.began, shell.inherited_ignores = process, process.now, record.ignored
    shell.options = known.DASH_DEFAULTS if dash else known.BASH_DEFAULTS
    _import_environment(shell)
    told = process.env.get("PWD", "")
    is_right = told.startswith("/") and "/." not in told and files.find(told) is files.find(".")
    shell.directory = told if is_right else process.cwd
    shell.last_word, shell.was_utf8 = process.env.get("_", process.path), shell.is_utf8
    visible["PWD"] = Variable(shell.directory, "x")
    visible["PPID"] = Variable(str(record.ppid), "" if dash else "ir")
    if not dash:
        _add_bash_variables(shell)
    return shell


def _import_environment(shell: Shell) -> None:
    process, visible = shell.process, shell.variables.visible
    shell.spend(30 + len(process.env))
    for name, value in process.env.items():
        if name.startswith(FUNCTION_PREFIX):
            _import_function(shell, name, value)
            continue
        is_refused = name in ("IFS", "OPTIND") if shell.dash else name in _NOT_IMPORTED
        is_special = name in visible and visible[name].flags.strip("x")
        if not is_special and (not is_refused or (name == "PS4" and process.cred.uid)):
            visible[name] = Variable(value, "x")


def _add_bash_variables(shell: Shell) -> None:
    process, visible = shell.process, shell.variables.visible
    level = process.env.get("SHLVL", "")
    visible["SHLVL"] = Variable(
        str(int(level) + 1) if re.fullmatch("[0-9]{1,3}", level) else "1", "x"
    )
    for name, uid in (("UID", process.caller.uid), ("EUID", process.cred.uid)):
        visible.setdefault(name, Variable(str(uid), "ir"))
    visible.setdefault("HOSTNAME", Variable(process.machine.hostname))
    if "OLDPWD" in process.env and not process.files.is_dir(process.env["OLDPWD"]):
        visible["OLDPWD"] = Variable(None, "x")
    if "POSIXLY_CORRECT" in process.env:
        shell.options |= known.POSIX_OPTIONS
    for name in ("SHELLOPTS", "BASHOPTS"):
        if name in process.env:
            visible[name] = visible[name]._replace(flags="drx")
            valid = {*known.SET_OPTIONS, *known.SHOPT_OPTIONS} - known.UNMODELLED - known.FIXED
            shell.options |= valid.intersection(process.env[name].split(":"))


def _import_function(shell: Shell, variable: str, text: str) -> None:
    name = variable.removeprefix(FUNCTION_PREFIX).removesuffix("%%")
    shell.spend(len(text))
    with suppress(ParseError):
        parsed = parse_next(f"{name} {text}", 0, 1, shell.dialect._replace(extglob=True), {})
        if isinstance(parsed.command, Definition) and parsed.is_last and not shell.dash:
            function = Function(parsed.command.body, "environment", 1, parsed.command.size, "x")
            shell.functions = {**shell.functions, name: function}


class _StartupFile(Frame):
    """Passed over if it is missing."""

    def __init__(self, path: str) -> None:
        self.path = path

    def advance(self, shell: Shell) -> None:
        shell.frames.pop()
        files = shell.process.files
        if files.find(self.path) is not None and not files.is_dir(self.path):
            shell.line = 1
            with suppress(BuiltinError):
                if isinstance(reading := source(shell, [files.absolute(self.path)]), Frame):
                    shell.push(reading)


def _startup_files(shell: Shell, flags: dict[str, str]) -> list[str]:
    process, env = shell.process, shell.process.env
    home, paths = env.get("HOME", "/"), list[str]()
    if "l" in flags and "noprofile" not in flags:
        names = _PROFILES[-1:] if shell.dash else _PROFILES
        own = [path for name in names if process.files.access(path := f"{home}/{name}", READ)]
        paths += ["/etc/profile", *own[:1]]
    if shell.dash:
        return paths
    is_remote = "c" in flags and "SSH_CLIENT" in env and shell.variables.text("SHLVL") == "1"
    if ("i" in flags or is_remote) and flags.keys().isdisjoint(("l", "norc")):
        return ["/etc/bash.bashrc", flags.get("rcfile", f"{home}/.bashrc")]
    return [*paths, env["BASH_ENV"]] if env.get("BASH_ENV") and "i" not in flags else paths


def _take_long_options(shell: Shell, pending: list[str], flags: dict[str, str]) -> None:
    """They come before any others, and one dash is enough."""
    while pending and pending[-1].startswith("-"):
        name = pending[-1][1:].removeprefix("-")
        if name in _UNMODELLED_OPTIONS:
            shell.process.unsupported(f"option --{name}")
        if name not in (*_LONG_OPTIONS, "rcfile", "init-file"):
            if name and pending[-1].startswith("--"):
                raise BuiltinError(f"--{name}: invalid option")
            return
        pending.pop()
        if name in ("posix", "verbose"):
            switch(shell, name, True)
        elif name in _LONG_OPTIONS:
            flags["l" if name == "login" else name] = ""
        elif pending:
            flags["rcfile"] = pending.pop()
        else:
            raise BuiltinError(f"{name}: option requires an argument")


def _take_options(shell: Shell) -> tuple[dict[str, str], list[str]]:
    """The options that only starting has, and the operands. Those of `set` take effect."""
    process, pending = shell.process, shell.process.args[::-1]
    flags = {"l": ""} if process.path.startswith("-") else {}
    if not shell.dash:
        _take_long_options(shell, pending, flags)
    while pending and pending[-1].startswith(("-", "+")):
        word = pending.pop()
        if word in ("-", "--"):
            break
        for letter in word[1:]:
            if letter in "cils":
                flags[letter] = ""
            elif letter in "rD" and not shell.dash:
                process.unsupported(f"option -{letter}")
            elif letter == "O" and not shell.dash:
                _take_shell_option(shell, pending, word[0] == "-")
            elif letter == "-":
                raise bad_option(shell, word[0], letter, "")
            else:
                name = [pending.pop()] if letter == "o" and pending else []
                take_settings(shell, [word[0] + letter, *name])
    return flags, pending[::-1]


def _take_shell_option(shell: Shell, pending: list[str], is_on: bool) -> None:
    if not pending:
        show_options(shell, known.SHOPT_OPTIONS, "" if is_on else "shopt")
    elif pending[-1] in known.SHOPT_OPTIONS:
        switch(shell, pending.pop(), is_on)
    else:
        raise BuiltinError(f"{pending[-1]}: invalid shell option name")


def _script_file(shell: Shell, path: str) -> Script:
    process = shell.process
    if "/" not in path and not shell.dash and process.files.find(path) is None:
        path = next((found for found, _ in files_on_path(shell, path)), path)
    try:
        data = process.read_operand(path)
    except OSError as error:
        if shell.dash:
            reason = "No such file" if error.errno == errno.ENOENT else error.strerror
            process.eprint(f"{process.path}: 0: cannot open {path}: {reason}")
            raise ProgramExit(2) from None
        name = path if error.errno == errno.EISDIR else process.path
        process.eprint(f"{name}: {path}: {error.strerror}")
        raise ProgramExit(127 if error.errno == errno.ENOENT else 126) from None
    if b"\0" in data[:80].partition(b"\n")[0] and not shell.dash:
        process.eprint(f"{path}: {path}: cannot execute binary file")
        raise ProgramExit(126)
    if not shell.dash and process.files.stat(path).is_file:
        # Under a low limit, bash keeps its script on the last descriptor that it may have.
        most = soft_limit(process.record.limits, "nofile")
        fd = most - 1 if 4 < most <= SCRIPT_FD and most - 1 not in process.record.fds else SCRIPT_FD
        process.adopt(process.open_description(path, "r"), fd)
    return Script(decode(data.replace(b"\0", b"")), 1, "")


@command("/usr/bin/bash", "/usr/bin/sh", "/usr/bin/dash")
def bash(process: Process) -> int | Shell:
    dash = process.name != "bash"
    if process.caller != process.cred:
        # A shell that is set-id gives that up, unless it is told not to.
        process.change(cred=process.cred if "-p" in process.args else process.caller, caller=None)
    shell = new_shell(process, dash=dash)
    try:
        flags, operands = _take_options(shell)
    except (BuiltinError, ShellError) as error:
        shell.complain(error.message)
        return 2
    if "c" in flags:
        if not operands:
            shell.complain("-c requires an argument" if dash else "-c: option requires an argument")
            return 2
        shell.name, *rest = operands[1:] or [shell.name]
        shell.invoked, shell.origin = "c", "environment"
        script = Script(operands[0], 1, "-c: ", may_exec=not dash)
        if not dash:
            shell.variables.store("BASH_EXECUTION_STRING", operands[0], "", 0)
    elif operands and "s" not in flags:
        script, (shell.name, *rest) = _script_file(shell, operands[0]), operands
        shell.call = Call("main", shell.name, 0, None, tuple(rest))
    else:
        script = InteractiveScript() if "i" in flags else InputScript()
        rest, shell.invoked = operands, "s"
    if "i" in flags:
        _become_interactive(shell, flags)
    shell.options |= {"login_shell"} if "l" in flags else set()
    shell.arguments = tuple(rest)
    shell.frames += [script, *map(_StartupFile, reversed(_startup_files(shell, flags)))]
    return shell


def _become_interactive(shell: Shell, flags: dict[str, str]) -> None:
    """`bash -ic` is how a script gets at what ~/.bashrc defines."""
    process, variables = shell.process, shell.variables
    if shell.dash:
        process.unsupported("an interactive shell")
    process.warn("cannot set terminal process group (-1): Inappropriate ioctl for device")
    process.warn("no job control in this shell")
    shell.is_interactive = True
    unwanted = {"emacs"} if "noediting" in flags or "vi" in shell.options else set()
    shell.options |= known.INTERACTIVE_OPTIONS - unwanted
    history = {"HISTFILE": f"{process.env.get('HOME', '')}/.bash_history"}
    for name, value in (_INTERACTIVE_VARIABLES | history).items():
        variables.store(name, process.env.get(name, value), "x" * (name in process.env), 0)
