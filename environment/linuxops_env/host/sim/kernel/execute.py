"""execve: from a command's name to its program, through PATH, permissions and `#!` lines."""

import errno
import stat
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Final, NamedTuple

from linuxops_env.host.formats.acl import EXECUTE, Credentials
from linuxops_env.host.sim.kernel.address_space import note_if_tight
from linuxops_env.host.sim.kernel.confined import files_of
from linuxops_env.host.sim.kernel.files import Files, decode
from linuxops_env.host.sim.kernel.inodes import Inode, fail
from linuxops_env.host.sim.kernel.machine import Machine
from linuxops_env.host.sim.kernel.manuals import ASKING, answer_first_argument
from linuxops_env.host.sim.kernel.registry import (
    debian_programs,
    program_called,
    program_name,
    programs,
)
from linuxops_env.host.sim.kernel.routines import YIELD, Routine, Wait

if TYPE_CHECKING:
    from linuxops_env.host.sim.kernel.process import Process

COMMAND_WORK: Final = 40
FALLBACK_PATH: Final = "/bin:/usr/bin"
MAX_ARGUMENT_BYTES: Final = 128 * 1024
MAX_ARGUMENTS_BYTES: Final = 2 * 2**20
MAX_INTERPRETERS: Final = 4
_SYSTEM_DIRECTORIES: Final = ("", "/bin", "/sbin", "/usr/bin", "/usr/sbin")


class Loaded(NamedTuple):
    """What a process becomes. `cred` is None unless the program is set-id."""

    program: str
    argv: tuple[str, ...]
    name: str
    cred: Credentials | None


class Start(Routine):
    """Calls the function of the program that the process has loaded."""

    def resume(self, process: "Process") -> int | Routine:
        program = programs().get(process.name)
        if program is None:
            process.unsupported("this program")
        if process.record.limits:
            if not process.can_open_another():
                why = "libc.so.6: cannot open shared object file: Error 24"
                process.die(f"error while loading shared libraries: {why}", 127)
            note_if_tight(process)
        if process.args and process.args[0] in ASKING:
            answer_first_argument(process)
        process.allow_starting_over()
        return program.main(process) or 0

    def copy(self) -> "Start":
        return self


class Replaced(Routine):
    """Ends the turn in which a process loaded another program, so that the next starts afresh."""

    def resume(self, process: "Process") -> Wait:
        process.machine.processes.give(process.pid, START)
        return YIELD


START: Final = Start()


def find_executable(files: Files, name: str, search_path: str | None) -> tuple[str, Inode]:
    """The file that a command's name stands for. Raises OSError as execvp does."""
    if "/" in name:
        inode = files.stat(name)
        if inode.is_file and files.allows(inode, EXECUTE):
            return name, inode
        raise fail(errno.EISDIR if inode.is_dir else errno.EACCES, name)
    failure = errno.ENOENT, name
    for directory in (FALLBACK_PATH if search_path is None else search_path).split(":"):
        # Most directories lack the name, and asking them so is cheaper than a failed lookup.
        parent = files.find(directory or ".")
        if parent is None or name not in parent.entries:
            continue
        path = f"{directory.rstrip('/') if directory else '.'}/{name}"
        found = files.find(path)
        if found is not None and found.is_file:
            if files.allows(found, EXECUTE):
                return path, found
            failure = errno.EACCES, path
    raise fail(*failure)


def is_trusted(machine: Machine, path: str) -> bool:
    """Whether a verifier gets Debian's own program for this name, without looking for its file."""
    directory, _, name = path.rpartition("/")
    known = machine.trusts_programs and (name in programs() or name in debian_programs())
    return known and directory in _SYSTEM_DIRECTORIES


def load(
    machine: Machine,
    files: Files,
    argv: Sequence[str],
    env: Mapping[str, str],
    path: str | None = None,
    shell: str = "/bin/sh",
) -> Loaded:
    """Raises OSError as execvp does, with `filename2` set if only an interpreter is missing.

    `path` is the file to run if it is not argv[0], and `shell` runs a script with no `#!` line.
    """
    size = sum(map(len, argv)) + 9 * len(argv) + sum(map(len, env.values()))
    machine.budget.spend(COMMAND_WORK + (len(argv) >> 3) + (len(env) >> 3))
    if size > MAX_ARGUMENT_BYTES and (
        size > MAX_ARGUMENTS_BYTES or max(map(len, [*argv, *env.values()])) >= MAX_ARGUMENT_BYTES
    ):
        raise fail(errno.E2BIG, path or argv[0])
    path, words, script = path or argv[0], tuple(argv), ""
    name = path.rpartition("/")[2][:15]
    for _ in range(MAX_INTERPRETERS + 1):
        if machine.trusts_programs and is_trusted(machine, path):
            return _original(files, path.rpartition("/")[2], words, name)
        try:
            path, inode = find_executable(files, path, env.get("PATH"))
        except OSError as error:
            if not script:
                raise
            raise OSError(error.errno, error.strerror, script, None, path) from None
        if (held := program_name(inode)) is not None:
            program = program_called(path.rpartition("/")[2], held)
            return Loaded(
                program, words, name, _set_id(files, inode) if inode.mode & 0o6000 else None
            )
        interpreter = _interpreter(inode, path) or [shell]
        words, script, path = (*interpreter, path, *words[1:]), script or path, interpreter[0]
    raise fail(errno.ELOOP, script)


def start(machine: Machine, pid: int) -> None:
    """Have a process that was just added run its argv. Raises OSError if it cannot."""
    table = machine.processes
    record = table.live[pid]
    loaded = load(machine, files_of(machine.table, record), record.argv, record.env)
    table.update(
        pid,
        argv=loaded.argv,
        name=loaded.name,
        program=loaded.program,
        cred=loaded.cred or record.cred,
        caller=loaded.cred and record.cred,
    )
    table.give(pid, START)
    table.wake(pid)


def _original(files: Files, program: str, argv: tuple[str, ...], name: str) -> Loaded:
    sets_id = program in programs() and programs()[program].mode & stat.S_ISUID
    return Loaded(program, argv, name, files.cred._replace(uid=0) if sets_id else None)


def _set_id(files: Files, inode: Inode) -> Credentials | None:
    if not files.honours_set_id(inode):
        return None
    cred = files.cred._replace(uid=inode.uid) if inode.mode & stat.S_ISUID else files.cred
    return cred._replace(gid=inode.gid) if inode.mode & stat.S_ISGID else cred


def _interpreter(inode: Inode, path: str) -> list[str]:
    if inode.data.startswith(b"#!"):
        line = decode(inode.data[2:256].partition(b"\n")[0]).replace("\t", " ").strip(" ")
        program, _, argument = line.partition(" ")
        if program:
            words = [program if "/" in program else f"./{program}"]
            return [*words, argument.strip(" ")] if argument else words
    elif b"\0" in inode.data[:80].partition(b"\n")[0] or inode.size > len(inode.data) == 0:
        raise fail(errno.ENOEXEC, path)
    return []
