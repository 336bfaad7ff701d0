"""cd, pwd and the directory stack."""

import errno
import posixpath
import re

from linuxops_env.host.formats.acl import EXECUTE
from linuxops_env.host.sim.bash.builtins.registry import builtin, last_of, take_options
from linuxops_env.host.sim.bash.errors import BuiltinError
from linuxops_env.host.sim.bash.shell import Shell
from linuxops_env.host.sim.bash.words import values
from linuxops_env.host.sim.kernel.files import Files
from linuxops_env.host.sim.kernel.inodes import fail


def _logical(files: Files, base: str, path: str) -> str:
    """`..` takes the last name away, and does not follow it if it is a link."""
    result = "/" if path.startswith("/") else base
    for name in path.split("/"):
        if name == "..":
            if result != base:
                files.stat(f"{result}/.")
            result = posixpath.dirname(result)
        elif name not in ("", "."):
            result = posixpath.join(result, name)
    return "/" + result if path.startswith("//") and not path.startswith("///") else result


def _enter(shell: Shell, path: str, is_physical: bool) -> None:
    """Raises OSError."""
    process, files = shell.process, shell.process.files
    shell.spend(len(path) * (1 + (len(path) >> 12)) >> 3)
    target = path if is_physical else _logical(files, shell.directory, path)
    if is_physical and not path.startswith("/") and not files.is_dir("."):
        target = posixpath.normpath(posixpath.join(files.cwd, path))
    if not is_physical and not files.is_dir(target):
        target, is_physical = path, True
    inode = files.stat(target)
    if not inode.is_dir:
        raise fail(errno.ENOTDIR)
    if not files.allows(inode, EXECUTE):
        raise fail(errno.EACCES)
    process.change(cwd=files.realpath(target))
    previous, shell.directory = shell.directory, files.cwd if is_physical else target
    previous = shell.variables.text("PWD") or previous
    values.set_text(shell, "PWD", shell.directory)
    values.set_text(shell, "OLDPWD", previous)


def _change(shell: Shell, path: str, is_physical: bool) -> bool:
    """Whether CDPATH found it, so that it should be shown."""
    files, prefix = shell.process.files, ""
    if not re.match(r"/|\.\.?(/|$)", path) and (search := shell.variables.text("CDPATH")):
        tops = (top for top in search.split(":") if files.is_dir(posixpath.join(top, path)))
        prefix = next(tops, "")
    try:
        _enter(shell, posixpath.join(prefix, path) or ".", is_physical)
    except OSError as error:
        problem = f"can't cd to {path}" if shell.dash else f"{path}: {error.strerror}"
        raise BuiltinError(problem) from None
    return bool(prefix)


def _is_physical(shell: Shell, options: dict[str, str]) -> bool:
    last = last_of(options, "LP")
    return last == "P" if last else "physical" in shell.options


@builtin("cd")
@builtin("chdir", bash=False)
def _cd(shell: Shell, args: list[str]) -> None:
    options, operands = take_options(shell, args, "LPe", "cd [-L|[-P [-e]] [-@]] [dir]")
    if operands[1:] and not shell.dash:
        raise BuiltinError("too many arguments")
    path: str | None = operands[0] if operands else None
    if variable := {None: "HOME", "-": "OLDPWD"}.get(path):
        path = shell.variables.text(variable)
        if path is None and not shell.dash:
            raise BuiltinError(f"{variable} not set")
    if _change(shell, path or "", _is_physical(shell, options)) or variable == "OLDPWD":
        shell.process.print(shell.directory)


@builtin("pwd")
def _pwd(shell: Shell, args: list[str]) -> None:
    options, process = take_options(shell, args, "LP", "pwd [-LP]")[0], shell.process
    if _is_physical(shell, options) and not process.files.is_dir("."):
        reason = "getcwd: cannot access parent directories: No such file or directory"
        process.eprint(f"pwd: error retrieving current directory: {reason}")
        raise BuiltinError("")
    process.print(process.cwd if _is_physical(shell, options) else shell.directory)


def _stack(shell: Shell) -> list[str]:
    shell.spend(len(shell.directory_stack))
    return [shell.directory, *shell.directory_stack]


def _position(shell: Shell, word: str, usage: str) -> int:
    if not re.fullmatch("[-+][0-9]{1,9}", word):
        kind = "number" if word[:1] in "-+" else "argument"
        raise BuiltinError(f"{word}: invalid {kind}", 2, usage)
    size, count = len(_stack(shell)), int(word[1:])
    if count >= size:
        problem = f"{word}: directory stack index out of range"
        raise BuiltinError(problem if size > 1 else "directory stack empty")
    return count if word[0] == "+" else size - 1 - count


def _shown(shell: Shell, is_long: bool) -> list[str]:
    home = "" if is_long else shell.variables.text("HOME") or ""
    return [
        f"~{p[len(home) :]}" if home[1:] and f"{p}/".startswith(f"{home}/") else p
        for p in _stack(shell)
    ]


@builtin("dirs", dash=False)
def _dirs(shell: Shell, args: list[str]) -> None:
    usage, flags = "dirs [-clpv] [+N] [-N]", {"-c", "-l", "-p", "-v", "--"}.intersection(args)
    positions = [_position(shell, arg, usage) for arg in args if arg not in flags]
    rows = list(enumerate(_shown(shell, "-l" in flags)))
    rows = [rows[positions[-1]]] if positions else rows
    if "-c" in flags:
        shell.directory_stack = ()
    elif "-v" in flags:
        shell.process.print("\n".join(f"{index:2}  {path}" for index, path in rows))
    else:
        shell.process.print(("\n" if "-p" in flags else " ").join(path for _, path in rows))


def _restack(shell: Shell, stack: list[str], moves: bool) -> None:
    if moves:
        _change(shell, stack[0], "physical" in shell.options)
    shell.directory_stack = tuple(stack[1:])
    shell.keep(sum(map(len, stack[:2])))
    shell.process.print(" ".join(_shown(shell, False)))


@builtin("pushd", dash=False)
def _pushd(shell: Shell, args: list[str]) -> None:
    usage, stack, moves = "pushd [-n] [+N | -N | dir]", _stack(shell), "-n" not in args
    operands = [arg for arg in args if arg not in ("-n", "--")]
    if not operands:
        if not stack[1:]:
            raise BuiltinError("no other directory")
        _restack(shell, [stack[1], stack[0], *stack[2:]], moves)
    elif operands[0][:1] in ("-", "+") and operands[0] != "-" and "--" not in args:
        position = _position(shell, operands[0], usage)
        _restack(shell, stack[position:] + stack[:position], moves)
    elif operands[1:]:
        raise BuiltinError("too many arguments")
    else:
        path = shell.variables.text("OLDPWD") or "" if operands == ["-"] else operands[0]
        _restack(shell, [path, *stack] if moves else [stack[0], path, *stack[1:]], moves)


@builtin("popd", dash=False)
def _popd(shell: Shell, args: list[str]) -> None:
    usage, stack, moves = "popd [-n] [+N | -N]", _stack(shell), "-n" not in args
    positions = [_position(shell, arg, usage) for arg in args if arg not in ("-n", "--")]
    if not stack[1:]:
        raise BuiltinError("directory stack empty")
    position = max(positions[-1] if positions else 0, int(not moves))
    _restack(shell, stack[:position] + stack[position + 1 :], not position)
