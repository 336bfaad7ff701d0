"""How the host runs things: the agent's shell, whose state lasts, and commands on their own."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Final, NamedTuple

from linuxops_env.host.protocol import ROOT_ENV
from linuxops_env.host.sim.bash.running.scripts import Script
from linuxops_env.host.sim.bash.running.traps import update_signals
from linuxops_env.host.sim.bash.shell import Frame, Shell
from linuxops_env.host.sim.bash.startup import new_shell
from linuxops_env.host.sim.kernel.descriptors import NULL, Description
from linuxops_env.host.sim.kernel.execute import start
from linuxops_env.host.sim.kernel.machine import Machine
from linuxops_env.host.sim.kernel.pipes import PIPE_CAPACITY, UNBOUNDED
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.records import ProcessRecord
from linuxops_env.host.sim.kernel.routines import WAIT, Wait

MAX_OUTPUT_BYTES: Final = 24 * 2**20
# These last one step, so that a failure cannot end every later one. The twin does the same.
_ONE_STEP_OPTIONS: Final = frozenset(
    {"errexit", "nounset", "xtrace", "verbose", "pipefail", "noexec"}
)
_NO_INPUT: Final = NULL._replace(access="r")


class Console(NamedTuple):
    """Pipes for standard output and error, both of whose ends the host holds."""

    readers: tuple[Description, ...]
    writers: tuple[Description, ...]

    @classmethod
    def open(cls, machine: Machine) -> "Console":
        descriptions = machine.processes.descriptions
        readers, writers = zip(descriptions.new_pipe(), descriptions.new_pipe(), strict=True)
        descriptions.hold(readers + writers)
        return cls(readers, writers)

    def close(self, machine: Machine) -> None:
        machine.processes.descriptions.release(self.readers + self.writers)

    @property
    def fds(self) -> dict[int, Description]:
        return {0: _NO_INPUT, 1: self.writers[0], 2: self.writers[1]}

    def listen(self, machine: Machine) -> None:
        descriptions = machine.processes.descriptions
        for reader in self.readers:
            pipe = descriptions.pipes[reader.ino]
            descriptions.widen(pipe)
            pipe.limit = MAX_OUTPUT_BYTES

    def take(self, machine: Machine) -> list[bytes]:
        """What has been printed. Until the next step, a job can print only a pipe's worth more."""
        descriptions, printed = machine.processes.descriptions, []
        for reader in self.readers:
            pipe = descriptions.pipes[reader.ino]
            pipe.capacity, pipe.limit = PIPE_CAPACITY, UNBOUNDED
            printed.append(descriptions.take(pipe))
        return printed


def run_job(machine: Machine, job: int, finished: Callable[[], bool]) -> None:
    """If the step has to be cut short, the job is killed."""
    try:
        machine.cluster.scheduler.run_foreground(machine, job, finished)
    except BaseException:
        machine.budget.refill()
        machine.processes.kill_job(job)
        raise


def run_command(
    machine: Machine, console: Console, argv: Sequence[str], cwd: str, env: Mapping[str, str]
) -> int:
    table = machine.processes
    pid = table.add(ProcessRecord(tuple(argv), cwd=cwd, env=env, ppid=0, fds=console.fds)).pid
    try:
        start(machine, pid)
    except OSError as error:
        is_missing = isinstance(error, FileNotFoundError)
        reason = "command not found" if is_missing else error.strerror
        table.write(table.live[pid], 2, f"bash: {argv[0]}: {reason}\n".encode(errors="replace"))
        table.kill_job(pid)
        table.reap(pid)
        return 127 if is_missing else 126
    try:
        run_job(machine, pid, lambda: pid not in table.live)
    finally:
        how = table.reap(pid)
    return how.shell_status if how else 0


class _Prompt(Frame):
    """The bottom of the agent's shell: it runs each step as `eval` would, and then waits."""

    defers_traps = True

    def __init__(self, console: Console) -> None:
        self.console, self.is_idle = console, True
        self.script: str | None = None

    def advance(self, shell: Shell) -> Wait | None:
        process = shell.process
        if self.script is not None:
            shell.push(Script(self.script, 1, "eval: "))
            self.script = None
            return None
        streams = self.console.fds
        if not streams.items() <= process.record.fds.items():
            process.table.set_descriptors(process.pid, streams)
        if "EXIT" in shell.traps:
            shell.traps = {name: text for name, text in shell.traps.items() if name != "EXIT"}
            update_signals(shell)
        shell.options -= _ONE_STEP_OPTIONS
        self.is_idle = True
        return WAIT


class Terminal(NamedTuple):
    """`left` is what the last shell left, if it has ended: the next one carries on from that."""

    console: Console
    pid: int = 0
    left: Shell | None = None


def _log_in(machine: Machine, terminal: Terminal, directory: str) -> int:
    table, earlier = machine.processes, terminal.left
    umask = earlier.umask if earlier else 0o022
    directory = earlier.directory if earlier else directory
    directory = directory if machine.files.is_dir(directory) else "/root"
    cwd = directory
    with suppress(OSError):
        cwd = machine.files.realpath(directory)
    record = table.add(
        ProcessRecord(
            ("bash",), cwd=cwd, umask=umask, env=ROOT_ENV, ppid=0, fds=terminal.console.fds,
            program="bash",
        )
    )  # fmt: skip
    process = Process(machine, record)
    shell = new_shell(process).copy()
    process.files.owner = None
    shell.invoked, shell.indirection, shell.directory = "s", 2, directory
    shell.variables.store("OLDPWD", "/", "x", 0)
    if earlier is not None:
        shell.variables, shell.functions = earlier.variables.copy(), earlier.functions
        shell.options, shell.aliases = earlier.options - _ONE_STEP_OPTIONS, earlier.aliases
        while shell.variables.scopes[1:]:
            shell.variables.pop()
    shell.variables.store("PWD", directory, "x", 0)
    shell.frames.append(_Prompt(terminal.console))
    table.give(record.pid, shell)
    return record.pid


class Step:
    """One script of the agent's. `terminal` is how that is left, even if the step is cut short."""

    def __init__(self, machine: Machine, terminal: Terminal, directory: str) -> None:
        if not isinstance(machine.processes.routines.get(terminal.pid), Shell):
            machine.processes.reap(terminal.pid)
            terminal = Terminal(
                terminal.console, _log_in(machine, terminal, directory), terminal.left
            )
        self._machine, self.terminal = machine, terminal

    def run(self, script: str) -> int:
        machine, table, pid = self._machine, self._machine.processes, self.terminal.pid
        shell = table.own_routine(pid)
        assert isinstance(shell, Shell)
        prompt = shell.frames[0]
        assert isinstance(prompt, _Prompt)
        record = table.update(pid, job=table.next_pid(), stopped=False, cpu=0.0)
        self.terminal = self.terminal._replace(left=shell.copy())
        prompt.script, prompt.is_idle = script, False
        table.wake(pid)
        try:
            run_job(machine, record.job, lambda: prompt.is_idle or pid not in table.live)
        finally:
            how = table.reap(pid)
        if how is None:
            return shell.status
        self.terminal = self.terminal._replace(left=shell)
        return how.shell_status
