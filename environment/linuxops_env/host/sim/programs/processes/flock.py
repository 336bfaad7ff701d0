"""flock. A lock belongs to an open file, so it ends with the command or with its process."""

import re
from typing import Final

from linuxops_env.host.formats.accounts import parse_id
from linuxops_env.host.formats.acl import READ, WRITE
from linuxops_env.host.sim.kernel.inodes import Inode
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.libc.options import Options, Parsed
from linuxops_env.host.sim.programs.processes.priority import run_then_undo
from linuxops_env.host.sim.programs.processes.signals import everyone

_FLOCK: Final = Options(
    "s|shared x|e|exclusive u|unlock n|nb|nonblock|nonblocking w|wait|timeout= "
    "E|conflict-exit-code= o|close F|no-fork verbose",
    complete=True,
    permute=False,
    usage_status=64,
)
USAGE: Final = 64
NO_INPUT: Final = 66
UNAVAILABLE: Final = 69


def _open(process: Process, path: str) -> Inode:
    files = process.files
    with process.reporting(f"cannot open lock file {path}", NO_INPUT):
        if files.access(path, READ) or files.access(path, WRITE):
            return files.stat(path)
        return files.open(path)


def _acquire(process: Process, options: Parsed, ino: int, kind: str) -> bool:
    def is_free() -> bool:
        held = (f.lock for r in everyone(process) for f in r.open_files if f.ino == ino and f.lock)
        return all(lock == kind == "R" for lock in held)

    def wait() -> int:
        process.session.wait_until(process, is_free)
        return 0

    patience = "0" if "n" in options else options.get("w")
    if patience is None:
        return wait() == 0
    if not re.fullmatch(r"[0-9]{1,9}(\.[0-9]*)?|\.[0-9]+", patience):
        process.die(f"invalid timeout value: '{patience}'", USAGE)
    if is_free() or (float(patience) and process.session.with_deadline(float(patience), wait) == 0):
        return True
    if "verbose" in options:
        process.warn(
            "timeout while waiting to get lock" if float(patience) else "failed to get lock"
        )
    return False


@command("/usr/bin/flock", binary=True)
def flock(process: Process) -> int:
    options, pid, began = _FLOCK.parse(process), process.pid, process.now
    path, *argv = options.operands or _FLOCK.usage_error(process, "not enough arguments")
    conflict = parse_id(options.get("E") or "1")
    if conflict is None or conflict > 255:
        process.die("exit code out of range (expected 0 to 255)", USAGE)
    if not argv and parse_id(path) is None:
        process.die(f"bad file descriptor: '{path}'", USAGE)
    if not argv:
        process.unsupported("locking a descriptor (use flock FILE COMMAND)")
    if argv[0] in ("-c", "--command"):
        if len(argv) != 2:
            process.die(f"{argv[0]} requires exactly one command argument", USAGE)
        argv = [process.env.get("SHELL") or "/bin/sh", "-c", argv[1]]
    kind = {"s": "R", "u": ""}.get(options.last_of("s", "x", "u") or "", "W")
    inode = _open(process, path)
    if kind and not _acquire(process, options, inode.ino, kind):
        return conflict
    if "verbose" in options:
        process.print(f"flock: getting lock took {process.now - began:.6f} seconds")
        process.print(f"flock: executing {argv[0]}")
    # The file may have been removed during the wait.
    _open(process, path)
    held = process.machine.processes.open_file(pid, process.files.absolute(path), "r", lock=kind)

    def work() -> int:
        try:
            return process.run(argv)
        except OSError as error:
            process.warn(f"failed to execute {argv[0]}: {error.strerror}")
            return UNAVAILABLE

    return run_then_undo(process, work, lambda: process.machine.processes.close_file(pid, held))
