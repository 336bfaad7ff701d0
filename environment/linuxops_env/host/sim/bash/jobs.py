"""A shell's background jobs, which are entries of the host's process table."""

import re
from dataclasses import dataclass
from typing import Final

from linuxops_env.host.sim.kernel.execute import find_executable, report_failed_start
from linuxops_env.host.sim.kernel.machine import Machine
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.processes import Exit, ProcessRecord, Sink
from linuxops_env.host.sim.libc.options import Options

_JOBS: Final = Options("l p r", usage_status=2)
_WAIT: Final = Options("n f", usage_status=2)
_DISOWN: Final = Options("a h r", complete=True, usage_status=2)
_READ_ONLY: Final = re.compile(
    r"^declare -\S+ (BASH\w*|E?UID|PPID|SHELLOPTS|PIPESTATUS|FUNCNAME|_)(=.*)?\n", re.MULTILINE
)
# The variable in which a job's shell receives its parent's variables and functions.
INHERITED_STATE: Final = "__state"


@dataclass(frozen=True)
class JobOutput:
    """`routes` gives, for standard output and error, an open inode or the parent's -1 or -2."""

    parent: Sink | None
    routes: tuple[int, int]

    def write(self, machine: Machine, process: ProcessRecord, fd: int, data: bytes) -> None:
        route = self.routes[fd - 1]
        if route < 0:
            if self.parent is not None:
                self.parent.write(machine, process, -route, data)
        elif (inode := machine.table.get(route)) is not None:
            machine.files.write_at(inode, inode.size, data)


def spawn(process: Process) -> int:
    """Start a job from `fd operator target... -- argv`, or `... --shell state script $0 $@`."""
    machine, args, env = process.machine, process.args, dict(process.env)
    end = next(index for index in range(0, len(args), 3) if args[index].startswith("--"))
    argv = args[end + 1 :]
    if args[end] == "--shell":
        env[INHERITED_STATE] = _READ_ONLY.sub("", argv[0] + "\n")
        argv = ["/usr/bin/bash", "-c", *argv[1:]]
    parent = machine.processes.get(process.session.pid)
    pid = machine.processes.add(
        ProcessRecord(
            tuple(argv),
            cred=process.cred,
            cwd=process.cwd,
            umask=process.files.umask,
            env=env,
            ppid=process.session.pid,
            unit=parent.unit if parent else None,
        )
    ).pid
    try:
        routes, stdin = _open_streams(process, pid, args[:end])
    except OSError as error:
        process.warn(f"{error.filename}: {error.strerror}")
        machine.processes.exit(pid, Exit(1))
        return pid
    try:
        find_executable(process.files, argv[0], env.get("PATH"))
    except OSError as error:
        machine.processes.exit(pid, Exit(report_failed_start(process.child(argv), error, "bash")))
        return pid
    machine.processes.update(pid, output=JobOutput(parent.output if parent else None, routes))
    machine.launcher.start(machine, pid, stdin)
    return pid


def _open_streams(process: Process, pid: int, words: list[str]) -> tuple[tuple[int, int], bytes]:
    files, routes, stdin = process.files, {"1": -1, "2": -2}, b""
    paths: dict[str, str | None] = {}
    for fd, operator, target in zip(words[::3], words[1::3], words[2::3], strict=True):
        if operator == "<":
            stdin = files.read(target)
        elif operator == ">&":
            routes[fd], paths[fd] = routes[target], paths.get(target)
        else:
            inode = files.open(target)
            if operator != ">>":
                files.resize(inode, 0)
            routes[fd], paths[fd] = inode.ino, files.absolute(target)
    for fd, path in paths.items():
        if path is not None:
            process.machine.processes.open_file(pid, path, "w", int(fd))
    return (routes["1"], routes["2"]), stdin


def _running(process: Process) -> list[ProcessRecord]:
    return [
        record
        for record in process.machine.processes
        if record.ppid == process.session.pid and isinstance(record.output, JobOutput)
    ]


def with_pids(process: Process, args: list[str]) -> list[str]:
    """Replace each job specification that names a running job with its pid."""
    pids = [str(record.pid) for record in _running(process)]
    specs = {f"%{number}": pid for number, pid in enumerate(pids, 1)}
    if pids:
        specs |= {"%%": pids[-1], "%+": pids[-1], "%": pids[-1], "%-": pids[-2:][0]}
    return [specs.get(arg, arg) for arg in args]


def wait(process: Process) -> int:
    options, table = (
        _WAIT.parse(process, with_pids(process, process.args)),
        process.machine.processes,
    )
    running = [record.pid for record in _running(process)]
    if "n" in options:
        if not running:
            return 127
        process.session.wait_until(process, lambda: not all(map(table.get, running)))
        return next(how for pid in running if (how := table.exit_of(pid))).shell_status
    if not options.operands:
        process.session.wait_until(process, lambda: not any(map(table.get, running)))
    return [0, *(_wait_for(process, operand) for operand in options.operands)][-1]


def _wait_for(process: Process, operand: str) -> int:
    table = process.machine.processes
    if not re.fullmatch(r"[0-9]{1,9}", operand):
        process.warn(f"{operand}: no such job")
        return 127
    pid = int(operand)
    record = table.get(pid)
    if record is not None and record.ppid == process.session.pid:
        process.session.wait_until(process, lambda: process.machine.processes.get(pid) is None)
    how = process.machine.processes.exit_of(pid)
    if how is None:
        process.warn(f"pid {pid} is not a child of this shell")
    return how.shell_status if how else 127


def list_jobs(process: Process) -> None:
    options, running = _JOBS.parse(process), _running(process)
    for number, record in enumerate(running, 1):
        mark = {0: "+", 1: "-"}.get(len(running) - number, " ")
        pid = f"{record.pid:5}" if "l" in options else ""
        line = f"[{number}]{mark} {pid} {'Running':24}{' '.join(record.argv)} &"
        process.print(str(record.pid) if "p" in options else line)


def disown(process: Process) -> None:
    options, running = _DISOWN.parse(process, with_pids(process, process.args)), _running(process)
    chosen = [record for record in running if str(record.pid) in options.operands]
    for record in running if "a" in options else chosen or running[-1:]:
        process.machine.processes.update(record.pid, ppid=1)
