"""Redirects. What one replaces is set aside under a negative descriptor, until it is undone."""

import errno
import re
from typing import Final

from linuxops_env.host.formats.bash.scanner import Quoting
from linuxops_env.host.formats.bash.syntax import Redirect
from linuxops_env.host.sim.bash.errors import Blocked, ShellError
from linuxops_env.host.sim.bash.shell import Frame, Shell
from linuxops_env.host.sim.bash.words import expansion, values
from linuxops_env.host.sim.kernel.connecting import connect
from linuxops_env.host.sim.kernel.descriptors import Description
from linuxops_env.host.sim.kernel.files import encode
from linuxops_env.host.sim.kernel.inodes import fail
from linuxops_env.host.sim.kernel.limits import soft_limit
from linuxops_env.host.sim.kernel.network import parse_port, service_names
from linuxops_env.host.sim.kernel.resolver import resolve_to_dial
from linuxops_env.host.sim.kernel.routines import WAIT, Wait

# Each descriptor that was changed, and where what it led to was set aside.
Saved = tuple[tuple[int, int], ...]
_ACCESS: Final = {"<": "r", ">": "w", ">|": "w", ">>": "a", "<>": "u", "&>": "w", "&>>": "a"}
_SOCKET: Final = re.compile(r"/dev/(tcp|udp)/([^/]*)/(.*)")
_DESCRIPTOR: Final = re.compile(r"([0-9]{1,9})(-?)")


class RedirectError(ShellError):
    """Only the command fails."""


def point(shell: Shell, fd: int, description: Description | None) -> Saved:
    process = shell.process
    record, shell.last_hidden_fd = process.record, shell.last_hidden_fd - 1
    shell.spend(len(record.fds) >> 4)
    process.table.set_descriptors(
        process.pid, {shell.last_hidden_fd: record.fds.get(fd), fd: description}
    )
    if fd in record.private:
        process.change(private=record.private - {fd})
    return ((fd, shell.last_hidden_fd),)


def undo(shell: Shell, saved: Saved) -> None:
    process = shell.process
    fds, changes = process.record.fds, dict[int, Description | None]()
    for fd, hidden in reversed(saved):
        changes[fd], changes[hidden] = fds.get(hidden), None
    process.table.set_descriptors(process.pid, changes)


def keep(shell: Shell, saved: Saved) -> None:
    """Make them last."""
    shell.process.table.set_descriptors(shell.process.pid, {hidden: None for _, hidden in saved})


def take_substituted(shell: Shell) -> Saved:
    """The descriptors of `<(...)` close when the command that they were made for ends."""
    fds, shell.substituted_fds = shell.substituted_fds, ()
    shell.last_hidden_fd -= 1
    return tuple((fd, shell.last_hidden_fd) for fd in fds)


def apply(shell: Shell, redirects: tuple[Redirect, ...]) -> Saved:
    """All or none. A RedirectError has been reported, where the earlier ones sent errors."""
    saved: Saved = ()
    try:
        for redirect in redirects:
            saved += _apply(shell, redirect)
    except (ShellError, Blocked) as error:
        if isinstance(error, ShellError) and error.message:
            shell.complain(error.message)
            error.message = ""
        undo(shell, saved)
        raise
    return saved


def _apply(shell: Shell, redirect: Redirect) -> Saved:
    operator = redirect.operator
    fd = int(operator[0] != "<") if redirect.fd is None else redirect.fd
    shell.spend(6)
    if fd > 2 and fd >= soft_limit(shell.process.record.limits, "nofile") >= 0:
        raise RedirectError(f"{fd}: Bad file descriptor")
    if operator.startswith("<<"):
        return _attach(
            shell, redirect, fd, _document(shell, redirect), "file descriptor out of range"
        )
    target = _target(shell, redirect)
    if operator[-1] != "&":
        opened = _open(shell, target, operator)
        saved = _attach(shell, redirect, fd, opened, target)
        return saved + point(shell, 2, opened) if operator[0] == "&" else saved
    if target == "-":
        return _close(shell, redirect, fd)
    source = _DESCRIPTOR.fullmatch(target)
    if source is None and shell.dash:
        raise ShellError("Syntax error: Bad fd number")
    if source is None and (operator, fd, redirect.variable) == (">&", 1, ""):
        opened = _open(shell, target, ">")
        return point(shell, 1, opened) + point(shell, 2, opened)
    if source is None:
        raise RedirectError(f"{target}: ambiguous redirect")
    description = shell.process.record.fds.get(int(source[1]))
    if int(source[1]) == fd and not redirect.variable:
        return ()
    if description is None:
        shown = source[1] if shell.dash else redirect.target.raw
        raise RedirectError(f"{shown}: Bad file descriptor")
    saved = _attach(shell, redirect, fd, description, target)
    return saved + point(shell, int(source[1]), None) if source[2] else saved


def _target(shell: Shell, redirect: Redirect) -> str:
    if shell.dash or "posix" in shell.options:
        return expansion.expand_string(shell, redirect.target)
    fields = expansion.expand_words(shell, (redirect.target,))
    if len(fields) != 1:
        raise RedirectError(f"{redirect.target.raw}: ambiguous redirect")
    return fields[0]


def _document(shell: Shell, redirect: Redirect) -> Description:
    process, document = shell.process, redirect.document
    if document is None:
        text = expansion.expand_string(shell, redirect.target) + "\n"
    elif document.is_quoted:
        text = document.text
    else:
        text = expansion.expand_text(shell, document.text, Quoting.DOCUMENT)
    process.machine.budget.spend_bytes(len(text))
    return process.table.descriptions.pipe_of(encode(text), process.cred.uid)


def _attach(
    shell: Shell, redirect: Redirect, fd: int, description: Description, target: str
) -> Saved:
    if not redirect.variable:
        return point(shell, fd, description)
    process = shell.process
    try:
        shell.spend(len(process.record.fds) >> 2)
        # A file is opened on the lowest free descriptor, and then moved above it.
        opened_on = 0 if redirect.operator[-1] == "&" else process.free_descriptor(0)
        fd = process.adopt(description, process.free_descriptor(max(10, opened_on + 1)))
    except OSError as error:
        process.close(process.adopt(description, -1 + shell.last_hidden_fd))
        problem = f"redirection error: cannot duplicate fd: {error.strerror}"
        process.eprint(shell.place(line=0) + problem)
        raise RedirectError(f"{target}: {error.strerror}") from None
    process.change(private=process.record.private - {fd})
    try:
        values.set_named(shell, redirect.variable, str(fd))
    except ShellError as error:
        process.close(fd)
        raise RedirectError(error.message) from None
    return ()


def _close(shell: Shell, redirect: Redirect, fd: int) -> Saved:
    if redirect.variable:
        number = expansion.expand_text(shell, f"${{{redirect.variable}-}}", Quoting.DOCUMENT)
        if not _DESCRIPTOR.fullmatch(number) or "-" in number:
            raise RedirectError(f"{redirect.variable}: ambiguous redirect")
        fd = int(number)
    return point(shell, fd, None)


def _open(shell: Shell, path: str, operator: str) -> Description:
    process, access = shell.process, _ACCESS[operator]
    if path.startswith("/dev/") and not shell.dash and (socket := _SOCKET.fullmatch(path)):
        return _connect(shell, path, *socket.groups())
    try:
        if "noclobber" in shell.options and operator in (">", "&>"):
            _require_new(shell, path)
        if process.record.limits:
            process.free_descriptor(0)
        return process.open_description(path, access)
    except OSError as error:
        reason = error.strerror
        if not shell.dash:
            raise RedirectError(f"{path}: {reason}") from None
        if error.errno in (errno.ENOENT, errno.ENOTDIR):
            reason = "No such file" if access == "r" else "Directory nonexistent"
        verb = "open" if access == "r" else "create"
        raise RedirectError(f"cannot {verb} {path}: {reason}") from None


def _require_new(shell: Shell, path: str) -> None:
    files = shell.process.files
    inode = files.find(path) or files.find(path, follow=False)
    if inode is not None and (inode.is_file or inode.is_link):
        if shell.dash:
            raise fail(errno.EEXIST)
        raise RedirectError(f"{path}: cannot overwrite existing file")


def _connect(shell: Shell, path: str, protocol: str, host: str, service: str) -> Description:
    process = shell.process
    if protocol == "udp":
        shell.unsupported("UDP")
    numbers = {name: port for port, name in service_names(process.files).items()}
    port = parse_port(service) or numbers.get(service)
    addresses = resolve_to_dial(process.files, host)
    if port is None or not addresses:
        problem = "Temporary failure in name resolution"
        shell.complain(
            f"{host}: {problem}" if port else f"{service}: Servname not supported for ai_socktype"
        )
        raise RedirectError(f"{path}: Invalid argument")
    for address in addresses:
        try:
            return connect(process, address, port)
        except OSError as error:
            reason = error.strerror
    process.eprint(f"{shell.call.source if shell.call else shell.name}: connect: {reason}")
    raise RedirectError(f"{path}: {reason}")


class Undo(Frame):
    """Lies under a command, and undoes its redirects when it ends."""

    defers_traps = True

    def __init__(self, saved: Saved) -> None:
        self.saved = saved

    def advance(self, shell: Shell) -> None:
        shell.frames.pop().leave(shell)

    def leave(self, shell: Shell) -> None:
        if self.saved:
            undo(shell, self.saved)


def awaits_peers(shell: Shell, saved: Saved) -> bool:
    """Whether one of them opened a named pipe that has nobody at its other end yet."""
    return any(shell.process.awaits_peer(fd) for fd, _ in saved)


class AwaitPeers(Frame):
    def __init__(self, saved: Saved) -> None:
        self.saved = saved

    def advance(self, shell: Shell) -> Wait | None:
        if awaits_peers(shell, self.saved):
            return WAIT
        shell.frames.pop()
        return None
