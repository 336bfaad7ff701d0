"""`$(command)` and `<(command)`: each is a child of the shell, at the other end of a pipe."""

from contextlib import suppress
from typing import Final

from linuxops_env.host.formats.bash.parser import parse_next
from linuxops_env.host.formats.bash.syntax import (
    FileContent,
    Node,
    ParseError,
    ProcessSubstitution,
    Simple,
)
from linuxops_env.host.sim.bash.errors import Blocked
from linuxops_env.host.sim.bash.running.scripts import Script
from linuxops_env.host.sim.bash.shell import Frame, Run, Shell
from linuxops_env.host.sim.kernel.budget import MAX_BUFFER_BYTES
from linuxops_env.host.sim.kernel.files import decode
from linuxops_env.host.sim.kernel.routines import WAIT

# Far from any number that a script can name.
_FIRST_HIDDEN_FD: Final = -(2**40)
_HIGHEST_FD: Final = 63
_ONLY_INPUT: Final = ([(None, "", "<")], [(0, "", "<")])


def _is_shallow(shell: Shell) -> bool:
    """Whether a child may run on top of the expansion that is on Python's stack."""
    return shell.expanding <= 4 and shell.calculating <= 12


def _note_status(shell: Shell, status: int) -> None:
    shell.substitution_status = status
    if not shell.dash:
        shell.status = status


def _remembered(shell: Shell) -> str | None:
    progress = shell.progress
    if progress is None or progress.used == len(progress.results):
        return None
    text, status = progress.results[progress.used]
    progress.used += 1
    shell.build(len(text))
    if status >= 0:
        _note_status(shell, status)
    return text


def _remember(shell: Shell, text: str, status: int) -> str:
    if (progress := shell.progress) is not None:
        progress.results += ((text, status),)
        progress.used, progress.awaited = len(progress.results), None
        progress.is_repeating = False
        shell.spend(progress.used >> 6)
    return text


def _file_read_by(shell: Shell, body: Node | str) -> FileContent | None:
    """If all that it has is `< file`."""
    command: Node | str | None = body
    if isinstance(body, str) and body[:80].lstrip().startswith("<"):
        shell.spend(len(body))
        with suppress(ParseError):
            parsed = parse_next(body, 0, shell.line, shell.dialect, {})
            command = parsed.command if parsed.is_last else None
    if not isinstance(command, Simple) or command.words or command.assignments or shell.dash:
        return None
    is_only_input = [redirect[:3] for redirect in command.redirects] in _ONLY_INPUT
    return FileContent(command.redirects[0], command.line) if is_only_input else None


def _child(shell: Shell, body: Node | str) -> Shell:
    frame: Frame
    body = _file_read_by(shell, body) or body
    if isinstance(body, str):
        frame = Script(body, shell.line, "command substitution: ", shell.tested, may_exec=True)
    else:
        frame = Run(body, shell.tested)
    child = shell.subshell(frame)
    child.is_quiet, child.loops = True, shell.loops
    child.subshells += 1
    child.indirection += 1
    return child


def output_of(shell: Shell, body: Node | str) -> str:
    """Raises Blocked if the command has to wait, and the expansion can be taken up again."""
    if (text := _remembered(shell)) is not None:
        return text
    process, progress = shell.process, shell.progress
    if progress is None and not _is_shallow(shell):
        shell.unsupported("a command substitution this deep inside a variable's expression")
    pid, fd = (progress and progress.awaited) or _start(shell, body)
    descriptions = process.table.descriptions
    pipe = descriptions.pipes[process.description(fd).ino]

    def has_ended() -> bool:
        return pipe.has_ended and process.table.get(pid) is None

    if not has_ended():
        pipe.notify(process.pid)
        if progress is not None:
            progress.awaited = (pid, fd)
            raise Blocked
        process.wait_until(has_ended, WAIT)
    shell.build(len(pipe.buffer))
    data, how = descriptions.take(pipe), process.reap(pid)
    process.table.set_descriptors(process.pid, {fd: None})
    if b"\0" in data:
        data = data.replace(b"\0", b"")
        if not shell.dash:
            shell.complain("warning: command substitution: ignored null byte in input")
    status = how.shell_status if how else 0
    _note_status(shell, status)
    shell.keep(len(data))
    return _remember(shell, decode(data.rstrip(b"\n")), status)


def _start(shell: Shell, body: Node | str) -> tuple[int, int]:
    process, child = shell.process, _child(shell, body)
    if "inherit_errexit" not in shell.options and "posix" not in shell.options:
        child.options = shell.options - {"errexit"} if "errexit" in shell.options else shell.options
    descriptions = process.table.descriptions
    reader, writer = descriptions.new_pipe(process.cred.uid)
    pipe = descriptions.pipes[reader.ino]
    descriptions.widen(pipe)
    pipe.limit = MAX_BUFFER_BYTES
    fd = _FIRST_HIDDEN_FD - reader.number
    process.table.set_descriptors(process.pid, {fd: reader})
    pid = shell.fork(child, {1: writer})
    scheduler = process.machine.cluster.scheduler
    if _is_shallow(shell) and scheduler.is_next(process.machine, pid):
        scheduler.run_ready()
    return pid, fd


def path_of(shell: Shell, part: ProcessSubstitution) -> str:
    if (text := _remembered(shell)) is not None:
        return text
    process = shell.process
    reader, writer = process.table.descriptions.new_pipe(process.cred.uid)
    ours, theirs = (reader, {1: writer}) if part.direction == "<" else (writer, {0: reader})
    # The child must not hold the ends that are meant for the command.
    closed = dict.fromkeys(shell.substituted_fds)
    shell.last_job = shell.fork(_child(shell, part.body), {**closed, **theirs})
    fds = process.record.fds
    fd = next((n for n in range(_HIGHEST_FD, 9, -1) if n not in fds), max(fds, default=0) + 1)
    process.table.set_descriptors(process.pid, {fd: ours})
    shell.substituted_fds += (fd,)
    return _remember(shell, f"/dev/fd/{fd}", -1)
