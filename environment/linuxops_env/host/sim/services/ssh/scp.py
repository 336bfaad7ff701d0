"""scp, to or from an account on this host."""

from typing import Final, NamedTuple

from linuxops_env.host.sim.kernel.files import Files
from linuxops_env.host.sim.kernel.inodes import Inode
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.routines import ProgramExit
from linuxops_env.host.sim.libc.options import Options, Parsed
from linuxops_env.host.sim.programs.network.config_files import expand_glob, is_glob
from linuxops_env.host.sim.services.ssh.config_syntax import FatalError
from linuxops_env.host.sim.services.ssh.programs import client_for
from linuxops_env.host.sim.services.ssh.sessions import try_shell

_OPTIONS: Final = Options("4 6 B C p q r v F= P= i= o=", permute=False)
_MAX_DEPTH: Final = 64


class _End(NamedTuple):
    files: Files
    path: str
    remote: bool

    def below(self, name: str) -> "_End":
        return self._replace(path=f"{self.path.rstrip('/')}/{name}")


def _open(process: Process, options: Parsed, operand: str) -> _End:
    destination, colon, path = operand.partition(":")
    if not colon or not destination or "/" in destination:
        return _End(process.files, operand, False)
    if "[" in destination:
        process.unsupported("an address in brackets")
    given = [("p" if key == "P" else key, value) for key, value in options.given if key != "p"]
    client = client_for(process, destination, given + [("o", "BatchMode yes")] * ("B" in options))
    try:
        login = client.log_in(client.connect())
    except FatalError as error:
        if str(error):
            client.say(str(error), "FATAL")
        raise _closed(process) from None
    if login.forced_command is not None:
        process.unsupported("copying with a forced command")
    if not any(entry.startswith("sftp ") for entry in login.settings["subsystem"]):
        client.say("subsystem request failed on channel 0")
        raise _closed(process)
    # The server's half runs under the user's shell, and anything that the shell prints derails it.
    status, noise = try_shell(process, login)
    if noise:
        process.write(f"scp: Received message too long {int.from_bytes(noise[:4])}\r\n", 2)
        process.die(
            "Ensure the remote shell produces no output for non-interactive sessions.\r", 255
        )
    if status:
        raise _closed(process)
    return _End(
        login.files(), path.removeprefix("~").removeprefix("/" * path.startswith("~")) or ".", True
    )


def _closed(process: Process) -> ProgramExit:
    process.write("scp: Connection closed\r\n", 2)
    return ProgramExit(255)


class _Copier:
    def __init__(self, process: Process, options: Parsed) -> None:
        self.process, self.options, self.status = process, options, 0

    def complain(self, *messages: str) -> None:
        self.status = 1
        self.process.write("".join(f"scp: {message}\r\n" for message in messages), 2)

    def copy(self, source: _End, target: _End, depth: int = 0) -> None:
        failed = [f"failed to upload file {source.path} to {target.path}"] * target.remote
        try:
            inode = source.files.stat(source.path)
        except OSError as error:
            subject = source.path if source.remote else f'stat local "{source.path}"'
            return self.complain(f"{subject}: {error.strerror}")
        if not (inode.is_file or (inode.is_dir and "r" in self.options)):
            problem = f"download {source.path}/:" if source.remote else f'local "{source.path}" is'
            return self.complain(f"{problem} not a regular file", *failed)
        if depth == 0 and target.files.is_dir(target.path):
            target = target.below(source.path.rstrip("/").rpartition("/")[2])
        if depth > _MAX_DEPTH:
            return self.complain(f"Maximum directory depth exceeded: {depth} levels")
        try:
            self._transfer(source, inode, target, depth)
        except OSError as error:
            if error.filename in (source.path, source.files.absolute(source.path)):
                step = f'{"remote open" if source.remote else "open local"} "{source.path}"'
            else:
                step = f'{"dest open" if target.remote else "open local"} "{target.path}"'
            self.complain(f"{step}: {error.strerror}", *failed)
        return None

    def _transfer(self, source: _End, inode: Inode, target: _End, depth: int) -> None:
        if inode.is_dir:
            names = source.files.listdir(source.path)
            if not target.files.is_dir(target.path):
                target.files.mkdir(target.path, inode.permissions | 0o700)
            for name in names:
                self.copy(source.below(name), target.below(name), depth + 1)
        else:
            target.files.write(target.path, source.files.read(source.path), mode=inode.mode & 0o777)
        if "p" in self.options:
            target.files.chmod(target.path, inode.mode & 0o777)
            target.files.utime(target.path, inode.atime, inode.mtime)


@command("/usr/bin/scp")
def scp(process: Process) -> int:
    options = _OPTIONS.parse(process)
    if len(options.operands) < 2:
        process.eprint("usage: scp [options] source ... target")
        return 1
    *operands, last = options.operands
    copier, target = _Copier(process, options), _open(process, options, last)
    if operands[1:] and not target.files.is_dir(target.path):
        process.die(f"{target.path}: Not a directory")
    for operand in operands:
        source = _open(process, options, operand)
        globbed = source.remote and is_glob(source.path)
        paths = expand_glob(source.files, source.files.absolute(source.path)) if globbed else []
        for path in paths or [source.path]:
            copier.copy(source._replace(path=path), target)
    return copier.status
