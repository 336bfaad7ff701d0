"""flock. A lock belongs to an open file, so it ends when the last descriptor for that closes."""

import re
from dataclasses import dataclass
from typing import Final

from linuxops_env.host.formats.accounts import parse_id
from linuxops_env.host.formats.acl import READ
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.routines import AfterChild, Routine, Wait
from linuxops_env.host.sim.libc.options import Options

_FLOCK: Final = Options(
    "s|shared x|e|exclusive u|unlock n|nb|nonblock|nonblocking w|wait|timeout= "
    "E|conflict-exit-code= o|close F|no-fork verbose",
    complete=True,
    permute=False,
    usage_status=64,
)
USAGE: Final = 64
DATA_ERROR: Final = 65
NO_INPUT: Final = 66
UNAVAILABLE: Final = 69


@dataclass
class _Locking(Routine):
    fd: int
    kind: str
    argv: list[str]
    flags: frozenset[str]
    began: float
    patience: float
    conflict: int

    def resume(self, process: Process) -> int | Wait | Routine:
        if not process.table.descriptions.lock(
            process.description(self.fd), self.kind, process.pid
        ):
            if process.now < self.began + self.patience:
                return Wait(self.began + self.patience, polls=True, patient=True)
            if "verbose" in self.flags:
                waited = self.patience > 0
                process.warn(
                    "timeout while waiting to get lock" if waited else "failed to get lock"
                )
            return self.conflict
        if "verbose" in self.flags:
            process.print(f"flock: getting lock took {process.now - self.began:.6f} seconds")
        if not self.argv:
            return 0
        if "verbose" in self.flags:
            process.print(f"flock: executing {self.argv[0]}")
        with process.reporting(f"failed to execute {self.argv[0]}", UNAVAILABLE):
            if "F" in self.flags:
                process.change(private=frozenset())
                return process.exec(self.argv)
            inherited = {} if "o" in self.flags else {self.fd: self.fd}
            return AfterChild(process.spawn(self.argv, fds=inherited))


def _open(process: Process, path: str) -> int:
    with process.reporting(f"cannot open lock file {path}", NO_INPUT):
        if process.files.find(path) is None:
            process.files.open(path)
        return process.open(path, "r" if process.files.access(path, READ) else "a")


def _given_descriptor(process: Process, text: str) -> int:
    fd = parse_id(text)
    if fd is None:
        process.die(f"bad file descriptor: '{text}'", USAGE)
    if fd not in process.record.fds:
        process.die(f"{fd}: Bad file descriptor", DATA_ERROR)
    return fd


@command("/usr/bin/flock")
def flock(process: Process) -> Routine:
    options = _FLOCK.parse(process)
    path, *argv = options.operands or _FLOCK.usage_error(process, "not enough arguments")
    conflict = parse_id(options.get("E") or "1")
    if conflict is None or conflict > 255:
        process.die("exit code out of range (expected 0 to 255)", USAGE)
    patience = "0" if "n" in options else options.get("w")
    if patience is not None and not re.fullmatch(r"[0-9]{1,9}(\.[0-9]*)?|\.[0-9]+", patience):
        process.die(f"invalid timeout value: '{patience}'", USAGE)
    if argv and argv[0] in ("-c", "--command"):
        if len(argv) != 2:
            process.die(f"{argv[0]} requires exactly one command argument", USAGE)
        argv = [process.env.get("SHELL") or "/bin/sh", "-c", argv[1]]
    return _Locking(
        _open(process, path) if argv else _given_descriptor(process, path),
        {"s": "R", "u": ""}.get(options.last_of("s", "x", "u") or "", "W"),
        argv,
        frozenset(key for key, _ in options.given),
        process.now,
        float(patience or "inf"),
        conflict,
    )
