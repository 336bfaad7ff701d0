"""Commands that run in children of the shell: subshells, pipelines and jobs."""

from typing import Final

from linuxops_env.host.formats.bash import syntax
from linuxops_env.host.formats.bash.printing import command_text
from linuxops_env.host.formats.bash.syntax import Node
from linuxops_env.host.sim.bash.records import Job
from linuxops_env.host.sim.bash.running import redirects
from linuxops_env.host.sim.bash.shell import Frame, Run, Shell, starts
from linuxops_env.host.sim.bash.words import values
from linuxops_env.host.sim.kernel.budget import Runaway
from linuxops_env.host.sim.kernel.descriptors import NULL, Description
from linuxops_env.host.sim.kernel.processes import MAX_PROCESSES
from linuxops_env.host.sim.kernel.routines import WAIT, Wait
from linuxops_env.host.sim.kernel.signals import (
    SIGINT,
    SIGPIPE,
    SIGQUIT,
    SIGTERM,
    Exit,
    describe_signal,
)

# Leaves room for the commands that would clear them up.
MAX_WITH_JOBS: Final = MAX_PROCESSES - 32
REMEMBERED_EXITS: Final = 1024
MAX_DONE_JOBS: Final = 256


def collect(shell: Shell) -> None:
    """Take note of the children that have ended."""
    process = shell.process
    ended = {
        pid: how for pid in process.table.ended_children(process.pid) if (how := process.reap(pid))
    }
    if not ended:
        return
    shell.spend((len(shell.ended) >> 5) + (len(shell.jobs) >> 1))
    shell.ended = dict([*shell.ended.items(), *ended.items()][-REMEMBERED_EXITS:])
    jobs = []
    for job in shell.jobs:
        if not ended.keys().isdisjoint(job.exits):
            job = job._replace(exits={pid: ended.get(pid, how) for pid, how in job.exits.items()})
            how = [*job.exits.values()][-1]
            if is_done(job) and how and how.signal:
                # Told of, or not worth telling: either way, it is no longer a job.
                if how.signal != SIGTERM or shell.dash:
                    _report_signal(shell, [*job.exits][-1], how, job.command, in_background=True)
                continue
            if is_done(job) and shell.invoked == "c" and not shell.dash:
                continue
        jobs.append(job)
    done = set([job.number for job in jobs if is_done(job)][:-MAX_DONE_JOBS])
    shell.jobs = tuple(job for job in jobs if job.number not in done)


def is_done(job: Job) -> bool:
    return None not in job.exits.values()


def pipeline_status(shell: Shell, statuses: list[int]) -> int:
    if "pipefail" in shell.options:
        return next(filter(None, reversed(statuses)), 0)
    return statuses[-1]


def _report_signal(
    shell: Shell, pid: int, how: Exit, command: Node, *, in_background: bool
) -> None:
    if how.signal in (0, SIGINT, SIGPIPE) or shell.is_quiet or (shell.dash and in_background):
        return
    if shell.dash or how.signal == SIGTERM:
        shell.process.eprint(describe_signal(how.signal))
    else:
        text = command_text(command)
        shell.spend(len(text) >> 1)
        shell.complain(f"{pid:5} {describe_signal(how.signal):24}{text}")


class Foreground(Frame):
    """Waits for children. With `ends_in_shell`, the shell has itself run the last stage."""

    defers_traps = True

    def __init__(
        self,
        pids: tuple[int, ...],
        node: Node | None,
        tested: bool | None,
        ends_in_shell: bool = False,
    ) -> None:
        self.pids, self.node, self.ends_in_shell = pids, node, ends_in_shell
        # None if another frame will finish the command.
        self.finishes = tested

    def advance(self, shell: Shell) -> Wait | None:
        process = shell.process
        live = process.table.live
        for pid in self.pids:
            if pid in live:
                return WAIT
        shell.frames.pop()
        exits = [process.reap(pid) or shell.ended.get(pid) or Exit() for pid in self.pids]
        if exits[-1].signal and self.node is not None:
            _report_signal(shell, self.pids[-1], exits[-1], self.node, in_background=False)
        if shell.last_job:
            collect(shell)
        statuses = [how.shell_status for how in exits] + [shell.status] * self.ends_in_shell
        shell.status = pipeline_status(shell, statuses)
        if self.finishes is not None:
            shell.finish(shell.status, self.finishes, tuple(statuses))
        return None


def _child(shell: Shell, node: Node, tested: bool) -> Shell:
    """A subshell that is all that its process does needs no process of its own."""
    is_simple = isinstance(node, syntax.Simple)
    if isinstance(node, syntax.Subshell):
        node = node.body
    elif isinstance(node, syntax.Redirected) and isinstance(node.body, syntax.Subshell):
        node = node._replace(body=node.body.body)
    child = shell.subshell(Run(node, tested))
    if is_simple:
        child.loops = shell.loops
    else:
        child.subshells, child.jobs = shell.subshells + 1, ()
    return child


@starts(syntax.Subshell)
def start_subshell(shell: Shell, node: syntax.Subshell | syntax.Redirected, tested: bool) -> None:
    shell.line = node.line
    if not shell.running_traps:
        shell.command = node
    shell.push(Foreground((shell.fork(_child(shell, node, tested)),), node, tested))


def _start_stages(
    shell: Shell, stages: tuple[Node, ...], tested: bool, source: Description | None, is_open: bool
) -> tuple[tuple[int, ...], Description | None]:
    """Their pids, and if the pipeline `is_open`, its end, which the caller releases."""
    descriptions, pids = shell.process.table.descriptions, []
    for index, stage in enumerate(stages):
        fds = {} if source is None else {0: source}
        source = None
        if is_open or index < len(stages) - 1:
            source, fds[1] = descriptions.new_pipe(shell.process.cred.uid)
            descriptions.hold((source, fds[1]))
        try:
            child = _child(shell, stage, tested)
            child.has_own_input |= index > 0
            child.is_stage |= len(stages) > 1
            pids.append(shell.fork(child, fds))
        except BaseException:
            descriptions.release([source] if source else [])
            raise
        finally:
            descriptions.release(fds.values())
    return tuple(pids), source


@starts(syntax.Pipeline)
def _pipeline(shell: Shell, node: syntax.Pipeline, tested: bool) -> None:
    ends_in_shell = "lastpipe" in shell.options and "monitor" not in shell.options
    stages = node.commands[:-1] if ends_in_shell else node.commands
    pids, end = _start_stages(shell, stages, tested, None, ends_in_shell)
    if not shell.running_traps and isinstance(node.commands[-1], syntax.Simple):
        shell.command = node.commands[-1]
    shell.line = node.line
    shell.push(Foreground(pids, node, tested, ends_in_shell))
    if end is not None:
        shell.push(redirects.Undo(redirects.point(shell, 0, end)))
        shell.process.table.descriptions.release((end,))
        shell.push(Run(node.commands[-1], tested))


def _add_job(shell: Shell, command: Node, pids: tuple[int, ...]) -> None:
    process, table = shell.process, shell.process.table
    # What a job starts in the background stays part of it, so that a fork bomb is one job.
    job = pids[0] if process.machine.cluster.scheduler.is_in_front(process) else process.record.job
    for pid in pids:
        if "monitor" in shell.options:
            table.update(pid, job=job, group=pids[0])
        else:
            table.update(pid, job=job, ignored=process.record.ignored | {SIGINT, SIGQUIT})
    own = tuple(each for each in shell.jobs if each.parent == process.pid)
    number = max((each.number for each in own), default=0) + 1
    shell.spend(len(own) >> 2)
    shell.jobs = (*own, Job(number, process.pid, command, dict.fromkeys(pids)))
    shell.last_job, shell.status = pids[-1], 0


def _make_room(shell: Shell) -> None:
    collect(shell)
    if len(shell.process.table.live) >= MAX_WITH_JOBS:
        raise Runaway(f"the host has more than {MAX_WITH_JOBS} processes")


@starts(syntax.Background)
def _background(shell: Shell, node: syntax.Background, tested: bool) -> None:
    _make_room(shell)
    stages = node.body.commands if isinstance(node.body, syntax.Pipeline) else (node.body,)
    # Inside `... | while read` or `{ ...; } < file`, bash lets a job read that input.
    source = None if shell.has_own_input and not shell.dash else NULL
    _add_job(shell, node.body, _start_stages(shell, stages, tested, source, False)[0])
    if len(shell.process.table.live) > MAX_WITH_JOBS // 2:
        # Those that are quick should end before more are started.
        shell.process.slice_ends = shell.process.machine.budget.left + 1


@starts(syntax.Coprocess)
def _coprocess(shell: Shell, node: syntax.Coprocess, tested: bool) -> None:
    _make_room(shell)
    process = shell.process
    descriptions = process.table.descriptions
    (output, to_output), (from_input, to_input) = (
        descriptions.new_pipe(process.cred.uid) for _ in "io"
    )
    free = (fd for fd in range(63, 2**20) if fd not in process.record.fds)
    fds = [process.adopt(output, next(free)), process.adopt(to_input, next(free))]
    pid = shell.fork(_child(shell, node.body, tested), {0: from_input, 1: to_output})
    _add_job(shell, node, (pid,))
    values.set_list(shell, node.name, [str(fd) for fd in fds])
    values.set_text(shell, f"{node.name}_PID", str(pid))
