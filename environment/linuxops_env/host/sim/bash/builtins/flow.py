"""Builtins that decide what runs next."""

import errno
from typing import NoReturn

from linuxops_env.host.formats.acl import READ
from linuxops_env.host.sim.bash.builtins.registry import builtin, builtins_of, number, take_options
from linuxops_env.host.sim.bash.errors import (
    ArgumentsError,
    Become,
    BuiltinError,
    Leave,
    LeaveLoops,
    Return,
)
from linuxops_env.host.sim.bash.running.functions import SourcedFile
from linuxops_env.host.sim.bash.running.lookup import environment_for, files_on_path, search_path
from linuxops_env.host.sim.bash.running.scripts import Script
from linuxops_env.host.sim.bash.running.simple import (
    NOT_FOUND,
    refuse_many_wrappers,
    report_failed_start,
    run_builtin,
)
from linuxops_env.host.sim.bash.shell import Frame, Shell
from linuxops_env.host.sim.bash.specials import calls
from linuxops_env.host.sim.bash.testing import parse_integer
from linuxops_env.host.sim.bash.words import values
from linuxops_env.host.sim.kernel.files import decode
from linuxops_env.host.sim.kernel.routines import WAIT, Wait


@builtin(":", "true")
def _true(shell: Shell, args: list[str]) -> int:
    return 0


@builtin("false")
def _false(shell: Shell, args: list[str]) -> int:
    return 1


def _one_argument(shell: Shell, name: str, args: list[str]) -> str | None:
    args = args[args[:1] == ["--"] :]
    if args[1:] and parse_integer(args[0]) is not None and not shell.dash:
        raise ArgumentsError(f"{name}: too many arguments")
    return args[0] if args else None


def _count(shell: Shell, name: str, args: list[str]) -> str:
    text = _one_argument(shell, name, args)
    return "1" if text is None else text


def _status(shell: Shell, name: str, args: list[str]) -> int:
    text = _one_argument(shell, name, args)
    if text is None:
        is_in_trap = name == "exit" and shell.status_before_trap is not None
        return shell.status_before_trap or 0 if is_in_trap else shell.status
    if parse_integer(text) is None and not shell.dash:
        shell.complain(f"{name}: {text}: numeric argument required")
        return 2
    return number(shell, text) & 0xFF


@builtin("exit")
def _exit(shell: Shell, args: list[str]) -> NoReturn:
    raise Leave(_status(shell, "exit", args))


@builtin("logout", dash=False)
def _logout(shell: Shell, args: list[str]) -> NoReturn:
    if "login_shell" not in shell.options:
        raise BuiltinError("not login shell: use `exit'")
    raise Leave(_status(shell, "logout", args))


@builtin("return")
def _return(shell: Shell, args: list[str]) -> NoReturn:
    status, call = _status(shell, "return", args), shell.call
    if not shell.dash and (call is None or not call.line):
        raise BuiltinError("can only `return' from a function or sourced script", 2)
    raise Return(status)


def _leave_loops(shell: Shell, name: str, args: list[str]) -> int:
    if not shell.loops:
        if not shell.dash:
            shell.complain(f"{name}: only meaningful in a `for', `while', or `until' loop")
        return 0
    text = _count(shell, name, args)
    if parse_integer(text) is None and not shell.dash:
        shell.complain(f"{name}: {text}: numeric argument required")
        raise Leave(128 | shell.status)
    count = number(shell, text)
    if count < 1 and shell.dash:
        raise BuiltinError(f"Illegal number: {text}")
    if count < 1:
        shell.complain(f"{name}: {text}: loop count out of range")
        raise LeaveLoops(shell.loops, False, 1)
    raise LeaveLoops(min(count, shell.loops), name == "continue")


@builtin("break")
def _break(shell: Shell, args: list[str]) -> int:
    return _leave_loops(shell, "break", args)


@builtin("continue")
def _continue(shell: Shell, args: list[str]) -> int:
    return _leave_loops(shell, "continue", args)


@builtin("shift")
def _shift(shell: Shell, args: list[str]) -> int:
    count = number(shell, _count(shell, "shift", args))
    if count < 0 or (count > len(shell.arguments) and "shift_verbose" in shell.options):
        raise BuiltinError(f"{count}: shift count out of range")
    if count > len(shell.arguments):
        raise BuiltinError("can't shift that many" if shell.dash else "")
    shell.spend(len(shell.arguments) >> 7)
    shell.arguments = shell.arguments[count:]
    return 0


class _Evaluation(Frame):
    def __init__(self, text: str, tested: bool) -> None:
        self.text, self.tested, self.has_begun = text, tested, False

    def advance(self, shell: Shell) -> None:
        if self.has_begun:
            shell.frames.pop().leave(shell)
            return
        self.has_begun, shell.indirection = True, shell.indirection + 1
        shell.push(Script(self.text, 1 if shell.dash else shell.line, "eval: ", self.tested))

    def leave(self, shell: Shell) -> None:
        shell.indirection -= self.has_begun


@builtin("eval")
def _eval(shell: Shell, args: list[str]) -> Frame:
    words = args if shell.dash else take_options(shell, args, "", "eval [arg ...]")[1]
    shell.process.machine.budget.spend_bytes(sum(map(len, words)))
    return _Evaluation(" ".join(words), shell.tested)


class _Reading(Frame):
    """A file that is to be sourced, which may be a pipe."""

    def __init__(self, fd: int, path: str, arguments: tuple[str, ...] | None) -> None:
        self.fd, self.path, self.arguments, self.data = fd, path, arguments, b""

    def advance(self, shell: Shell) -> Wait | None:
        while data := shell.process.read_some(self.fd, 2**20):
            shell.process.machine.budget.spend_bytes(len(self.data) + len(data))
            self.data += data
        if data is None:
            return WAIT
        shell.frames.pop().leave(shell)
        text = decode(self.data.replace(b"\0", b""))
        shell.push(SourcedFile(shell, self.path, text, self.arguments))
        return None

    def leave(self, shell: Shell) -> None:
        shell.process.close(self.fd)


@builtin(".")
@builtin("source", dash=False)
def source(shell: Shell, args: list[str]) -> int | Frame:
    usage, process = "source filename [arguments]", shell.process
    operands = take_options(shell, args, "", usage)[1]
    if not operands:
        raise BuiltinError("filename argument required", 2, usage)
    path = operands[0]
    if "/" not in path and "sourcepath" in shell.options:
        found = [each for each, _ in files_on_path(shell, path) if process.files.access(each, READ)]
        if not found and shell.dash:
            raise BuiltinError(f"{path}: not found")
        path = found[0] if found else path
    if process.files.is_dir(path):
        raise BuiltinError(f"{path}: is a directory")
    try:
        fd = process.open(path)
    except OSError as error:
        if shell.dash or "posix" in shell.options:
            reason = "No such file" if error.errno == errno.ENOENT else error.strerror
            raise BuiltinError(f"cannot open {path}: {reason}") from None
        shell.complain(f"{path}: {error.strerror}")
        return 1
    return _Reading(fd, path, tuple(operands[1:]) if operands[1:] and not shell.dash else None)


@builtin("exec")
def _exec(shell: Shell, args: list[str]) -> int:
    usage = "exec [-cl] [-a name] [command [argument ...]] [redirection ...]"
    options, argv = ({}, args) if shell.dash else take_options(shell, args, "cla:", usage)
    if not argv:
        return 0
    path = argv[0] if "/" in argv[0] else search_path(shell, argv[0])
    if path is None:
        shell.complain(f"exec: {argv[0]}: not found")
        status = NOT_FOUND
    else:
        env = {} if "c" in options else environment_for(shell, path, is_last=not shell.is_subshell)
        argv[0] = "-" * ("l" in options) + options.get("a", argv[0])
        try:
            env = {name: value for name, value in env.items() if name != "_" or shell.dash}
            raise Become(shell.process.exec(argv, env=env, path=path))
        except OSError as error:
            status = report_failed_start(shell, f"exec: {path}" if shell.dash else path, error)
    if "execfail" in shell.options and not shell.is_subshell:
        return status
    raise Leave(status)


@builtin("builtin", dash=False)
def _builtin(shell: Shell, args: list[str]) -> int | Frame:
    argv = take_options(shell, args, "", "builtin [shell-builtin [arg ...]]")[1]
    refuse_many_wrappers(shell, argv)
    if argv and (argv[0] not in builtins_of(shell) or argv[0] in shell.disabled):
        raise BuiltinError(f"{argv[0]}: not a shell builtin")
    return run_builtin(shell, builtins_of(shell)[argv[0]], argv) if argv else 0


@builtin("let", dash=False)
def _let(shell: Shell, args: list[str]) -> int:
    expressions = args[args[:1] == ["--"] :]
    if not expressions:
        raise BuiltinError("expression expected")
    shell.spend(len(expressions))
    results = [values.calculate(shell, text) for text in expressions]
    return int(not results[-1])


@builtin("caller", dash=False)
def _caller(shell: Shell, args: list[str]) -> int:
    stack = list(calls(shell))
    depth = number(shell, args[0], "invalid number", 2) if args else 0
    if not 0 <= depth < len(stack) - bool(args):
        return 1
    outer = stack[depth + 1] if depth + 1 < len(stack) else None
    names = [outer.name] * bool(args) + [outer.source] if outer else ["NULL"]
    shell.process.print(" ".join([str(stack[depth].line), *names]))
    return 0


@builtin("times")
def _times(shell: Shell, args: list[str]) -> None:
    zero = "0m0.000000s" if shell.dash else "0m0.000s"
    shell.process.write(f"{zero} {zero}\n" * 2)


@builtin("history", dash=False)
def _history(shell: Shell, args: list[str]) -> None:
    """It is empty, since nothing is added to it."""
    usage = "history [-c] [-d offset] [n] or history -anrw [filename] or history -ps arg [arg...]"
    options, operands = take_options(shell, args, "acd:nprsw", usage)
    if "history" in shell.options or not options.keys().isdisjoint("dnprs"):
        shell.unsupported("the history of commands")
    if operands and not options:
        number(shell, _count(shell, "history", operands))


@builtin("complete", "bind", dash=False)
def _for_a_terminal(shell: Shell, args: list[str]) -> None:
    """Start-up files set these, and with no terminal they have no effect."""
    if not args or args[0] in ("-p", "-P", "-l", "-v", "-V"):
        shell.unsupported("listing completions or key bindings")
