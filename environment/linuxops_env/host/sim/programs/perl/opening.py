"""Opening and closing files, and running commands."""

import errno
import re
from typing import Any, Final

from linuxops_env.host.sim.kernel.routines import WAIT
from linuxops_env.host.sim.programs.perl.handles import (
    Handle,
    fill,
    flush_all,
    next_record,
    release,
    start_writing,
)
from linuxops_env.host.sim.programs.perl.interpreter import Interpreter, Pause
from linuxops_env.host.sim.programs.perl.table import builtin
from linuxops_env.host.sim.programs.perl.values import (
    Box,
    Thing,
    Unmodelled,
    Value,
    to_system,
)

_SHELL_SYNTAX: Final = re.compile(r"""[$&*(){}\[\]'";\\|?<>~`\n]|^\s*(?:\w+=|exec\s|\.\s)""")
_MODE: Final = re.compile(r"\s*(\+?<|\+?>>?|-\||\|-|)(&=?)?\s*(.*)", re.DOTALL)
STANDARD: Final = ("STDIN", "STDOUT", "STDERR")
_ACCESS: Final = {"<": "r", "": "r", ">": "w", ">>": "a"}


@builtin("close", "*")
def close(perl: Interpreter, handle: Handle) -> bool:
    if handle.fd is None and handle.ended:
        return bool(perl.failed(errno.EBADF))
    written, handle.count.value = release(perl, handle), 0
    if handle.pid and handle.name != "ARGV":
        pid, handle.pid = handle.pid, 0
        perl.failed(0)
        return not _note_exit(perl, perl.process.wait_for(pid)) and written
    return written


def _note_exit(perl: Interpreter, how: Any) -> int:
    status: int = how.signal or how.status << 8
    perl.globals["$?"].value = status
    return status


def reap(perl: Interpreter, pid: int | None) -> int:
    if pid is None:
        perl.globals["$?"].value = -1
        return -1
    how = perl.process.wait_for(pid) if perl.nesting else perl.process.reap(pid)
    if how is None:
        raise Pause(WAIT)
    return _note_exit(perl, how)


def command_line(perl: Interpreter, words: list[Value]) -> tuple[list[str], dict[str, str]]:
    """The arguments and the environment. One word goes to the shell only if it needs to."""
    flush_all(perl)
    argv = [to_system(perl.text(word)) for word in words]
    if len(argv) == 1:
        argv = ["/bin/sh", "-c", argv[0]] if _SHELL_SYNTAX.search(argv[0]) else argv[0].split()
    variables = perl.globals["%ENV"].items
    perl.budget.spend(len(variables) + len(argv))
    env = {to_system(name): to_system(perl.text(box.value)) for name, box in variables.items()}
    return argv or [""], env


@builtin("system", "@")
def spawn(perl: Interpreter, words: list[Value], fds: dict[int, int] | None = None) -> int | None:
    argv, env = command_line(perl, words)
    try:
        return perl.process.spawn(argv, env=env, fds=fds)
    except OSError as error:
        perl.failed(error.errno)
        return None


def _open_pipe(perl: Interpreter, handle: Handle, words: list[Value], writes: bool) -> Value:
    try:
        reader, writer = perl.process.pipe()
    except OSError as error:
        return perl.failed(error.errno)
    handle.fd, theirs = (writer, reader) if writes else (reader, writer)
    handle.pid = spawn(perl, words, {0 if writes else 1: theirs}) or 0
    perl.process.close(theirs)
    handle.ended = False
    if not handle.pid:
        release(perl, handle)
    elif writes:
        start_writing(perl, handle)
    return handle.pid or None


@builtin("readpipe", "_")
def _readpipe(perl: Interpreter, command: Value) -> Handle:
    handle = Handle("")
    _open_pipe(perl, handle, [command], False)
    return handle


def read_output(many: bool, perl: Interpreter, handle: Handle) -> Value:
    while fill(perl, handle):
        pass
    started, handle.ended = handle.fd is not None, True
    reap(perl, handle.pid or None)
    separator = perl.globals["$/"].value if many else None
    lines: list[Value] = []
    while (line := next_record(perl, handle, separator)) is not None:
        perl.make(64, 1)
        lines.append(line)
    release(perl, handle)
    return lines if many else "".join(lines) if started else None


def open_mode(text: str) -> tuple[str, str]:
    """The mode in the second argument of `open`, and the layers or the file that follow it."""
    found: Any = _MODE.fullmatch(text[:4096].strip())
    if found[2] or "+" in found[1]:
        raise Unmodelled(f"the mode {found[1]}{found[2] or ''} of `open`")
    if found[3].startswith(":"):
        is_utf8_layer(found[3])
    return found[1], found[3]


def is_utf8_layer(layers: str) -> bool:
    if layers.lower() not in ("", ":raw", ":utf8", ":encoding(utf-8)", ":encoding(utf8)"):
        raise Unmodelled(f"the layer {layers}")
    return "8" in layers


@builtin("open", "O$;@")
def _open(perl: Interpreter, handle: Handle, how: Value, targets: list[Value]) -> Value:
    mode, rest = open_mode(perl.text(how))
    if handle.name in STANDARD:
        raise Unmodelled(f"opening {handle.name} anew")
    if handle.fd is not None:
        close(perl, handle)
    if not targets and "|" in (rest[:1], rest[-1:]):
        return _open_pipe(perl, handle, [rest.strip("|")], rest[0] == "|")
    if "|" in mode:
        return _open_pipe(perl, handle, targets or [rest], mode == "|-")
    if targets and type(targets[0]) is Box and mode == "<":
        handle.text, handle.at, handle.ended = perl.text(targets[0].value), 0, False
        return 1
    if (targets and isinstance(targets[0], Thing)) or (not targets and rest == "-"):
        raise Unmodelled("this form of `open`")
    try:
        path = to_system(perl.text(targets[0]) if targets else rest)
        perl.budget.spend(15)
        handle.fd, handle.ended = perl.process.open(path, _ACCESS[mode]), False
    except OSError as error:
        return perl.failed(error.errno)
    if ">" in mode:
        start_writing(perl, handle)
    # Perl asks whether the file is a terminal, and `die` takes its status from the answer.
    perl.failed(errno.ENOTTY)
    default = ":utf8" * (("o" if handle.writes else "i") in perl.unicode)
    return _binmode(perl, handle, (rest if targets else "") or default)


@builtin("binmode", "*;$")
def _binmode(perl: Interpreter, handle: Handle, layers: Value = "") -> int:
    handle.utf8 = is_utf8_layer(perl.text(layers))
    return 1
