"""execve: from a command's name to its program, through PATH, permissions and `#!` lines."""

import errno
import logging
import stat
from typing import Final

from linuxops_env.host.formats.acl import EXECUTE
from linuxops_env.host.sim.kernel.budget import Runaway
from linuxops_env.host.sim.kernel.files import Files, decode
from linuxops_env.host.sim.kernel.inodes import Inode, fail
from linuxops_env.host.sim.kernel.process import Process, ProgramExit
from linuxops_env.host.sim.kernel.registry import program_name, programs

MAX_DEPTH: Final = 24
COMMAND_WORK: Final = 40
FALLBACK_PATH: Final = "/bin:/usr/bin"
CRASH_STATUS: Final = 134

logger = logging.getLogger(__name__)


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


def execute(process: Process) -> int:
    """Run a process to its end. Raises OSError only if it could not be started."""
    if process.depth > MAX_DEPTH:
        raise Runaway(f"programs started each other more than {MAX_DEPTH} levels deep")
    process.machine.budget.spend(COMMAND_WORK)
    path, inode = find_executable(process.files, process.path, process.env.get("PATH"))
    name = program_name(inode)
    if name is None:
        return _run_script(process, path, inode)
    sets_id = inode.mode & (stat.S_ISUID | stat.S_ISGID)
    if sets_id and not process.machine.table.volume_of(inode).has_option("nosuid"):
        cred, files = process.cred, process.files
        cred = cred._replace(uid=inode.uid) if inode.mode & stat.S_ISUID else cred
        cred = cred._replace(gid=inode.gid) if inode.mode & stat.S_ISGID else cred
        process.files = Files(files.table, cred, files.cwd, files.umask)
    return run_program(process, name)


def run_program(process: Process, name: str) -> int:
    process.name = name
    try:
        program = programs().get(name)
        if program is None:
            process.unsupported("this program")
        outcome = program.main(process) or 0
        while not isinstance(outcome, int):
            routine, outcome = outcome, outcome.resume(process)
            if isinstance(outcome, tuple):
                if outcome.until:
                    process.sleep(outcome.until - process.now)
                outcome = routine.copy()
        return outcome
    except ProgramExit as ending:
        return ending.status
    except OSError as error:
        process.warn(
            f"{error.filename}: {error.strerror}" if error.filename else f"{error.strerror}"
        )
        return 1
    except Exception:
        # As on a real host, one program's crash leaves the rest running.
        logger.exception("the simulated program %s crashed", name)
        process.machine.note_unsupported(f"{name}: these arguments or this input")
        process.warn("the simulation of this program failed on these arguments or this input")
        return CRASH_STATUS
    finally:
        if (watch := process.machine.table.watch) is not None:
            watch.settle()


def _run_script(process: Process, path: str, inode: Inode) -> int:
    interpreter = ["/bin/sh"]
    if inode.data.startswith(b"#!"):
        line = decode(inode.data[2:256].partition(b"\n")[0]).replace("\t", " ").strip(" ")
        program, _, argument = line.partition(" ")
        if program:
            interpreter = [program if "/" in program else f"./{program}"]
            interpreter += [argument.strip(" ")] if argument else []
    elif b"\0" in inode.data[:80]:
        raise fail(errno.ENOEXEC, path)
    try:
        return process.run([*interpreter, path, *process.args])
    except OSError as error:
        # The script is there, which tells a missing interpreter from a missing command.
        raise OSError(error.errno, error.strerror, path, None, interpreter[0]) from None


def report_failed_start(process: Process, error: OSError, shell: str) -> int:
    """Say why a command could not start, in bash's words, and give bash's status."""
    if error.errno != errno.ENOENT:
        binary = "cannot execute binary file: " if error.errno == errno.ENOEXEC else ""
        process.eprint(f"{shell}: {error.filename or process.path}: {binary}{error.strerror}")
        return 126
    if error.filename2:
        reason = "cannot execute: required file not found"
    else:
        reason = f"{error.strerror}" if "/" in process.path else "command not found"
    process.eprint(f"{shell}: {process.path}: {reason}")
    return 127
