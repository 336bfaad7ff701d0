"""Builtins for jobs and signals: jobs, wait, kill, disown and trap."""

import re
from typing import Final, NoReturn

from linuxops_env.host.formats.accounts import parse_id
from linuxops_env.host.formats.bash.escapes import single_quoted
from linuxops_env.host.formats.bash.printing import command_text
from linuxops_env.host.sim.bash.builtins.registry import builtin, number, take_options
from linuxops_env.host.sim.bash.errors import BuiltinError
from linuxops_env.host.sim.bash.records import Job
from linuxops_env.host.sim.bash.running.children import collect, is_done, pipeline_status
from linuxops_env.host.sim.bash.running.traps import update_signals
from linuxops_env.host.sim.bash.shell import Frame, Shell
from linuxops_env.host.sim.bash.words import values
from linuxops_env.host.sim.kernel.killing import send
from linuxops_env.host.sim.kernel.routines import Wait
from linuxops_env.host.sim.kernel.signals import NAMES, SIGTERM, parse_signal

NO_SUCH_CHILD: Final = 127
_KILL_USAGE: Final = (
    "kill [-s sigspec | -n signum | -sigspec] pid | jobspec ... or kill -l [sigspec]"
)
_TRAP_USAGE: Final = "trap [-lp] [[arg] signal_spec ...]"
_PID: Final = re.compile(r"\s*[-+]?[0-9]{1,10}")
_EVENTS: Final = ("DEBUG", "ERR", "RETURN")


def _job(shell: Shell, spec: str) -> Job | None:
    jobs, name = shell.jobs, spec.removeprefix("%")
    shell.spend(len(jobs) >> 3)
    if name in ("", "%", "+", "-"):
        return next(iter(jobs[-2 if name == "-" else -1 :]), None)
    if name.isdigit():
        return next((job for job in jobs if str(job.number) == name), None)
    for job in reversed(jobs):
        text = _text_of(shell, job)
        if name[1:] in text if name[0] == "?" else text.startswith(name):
            return job
    return None


def _text_of(shell: Shell, job: Job) -> str:
    text = command_text(job.command)
    shell.spend(5 + (len(text) >> 1))
    return text


def _forget(shell: Shell, jobs: list[Job]) -> None:
    numbers = {job.number for job in jobs}
    shell.jobs = tuple(job for job in shell.jobs if job.number not in numbers)


def _status_of(shell: Shell, job: Job) -> int:
    return pipeline_status(shell, [how.shell_status if how else 0 for how in job.exits.values()])


@builtin("jobs")
def _jobs(shell: Shell, args: list[str]) -> int:
    usage = "jobs [-lnprs] [jobspec ...] or jobs -x command [args]"
    options, specs = take_options(shell, args, "lnprs", usage)
    process, live = shell.process, shell.process.table.live
    collect(shell)
    shell.spend(10 * len(shell.jobs))
    chosen = [_job(shell, spec) for spec in specs] or list(shell.jobs)
    for spec, job in zip(specs, chosen, strict=False):
        if job is None:
            shell.complain(f"jobs: {spec}: no such job")
    for job in filter(None, chosen):
        pid, is_running = next(iter(job.exits)), any(pid in live for pid in job.exits)
        if "s" in options or (not is_running and ("r" in options or job.parent != process.pid)):
            continue
        mark = "+" if job is shell.jobs[-1] else "-" if job is shell.jobs[-2] else " "
        status = _status_of(shell, job)
        state = "Running" if is_running else f"Exit {status}" if status else "Done"
        text = f"{state:24}{_text_of(shell, job)}{' &' * is_running}"
        shown = f"{pid:5} " if "l" in options else " "
        line = f"[{job.number}]{mark} {shown}{text}"
        if shell.dash:
            # Without job control it does not keep the text of a command.
            line = f"[{job.number}] {mark} {shown.lstrip()}{state}".ljust(33)
        process.print(str(pid) if "p" in options else line)
    if "p" not in options:
        _forget(shell, [job for job in chosen if job and is_done(job)])
    return int(None in chosen)


@builtin("disown", dash=False)
def _disown(shell: Shell, args: list[str]) -> None:
    options, specs = take_options(shell, args, "ahr", "disown [-h] [-ar] [jobspec ... | pid ...]")
    chosen = list(shell.jobs) if not specs and not options.keys().isdisjoint("ar") else []
    for spec in specs or ["%+"] * options.keys().isdisjoint("ar"):
        by_pid = (job for job in shell.jobs if parse_id(spec) in job.exits)
        job = _job(shell, spec) if spec.startswith("%") else next(by_pid, None)
        if job is None:
            raise BuiltinError(f"{spec if specs else 'current'}: no such job")
        chosen.append(job)
    _forget(shell, [] if "h" in options else chosen)


@builtin("fg", "bg")
def _job_control(shell: Shell, args: list[str]) -> NoReturn:
    if "monitor" in shell.options:
        shell.unsupported("job control")
    raise BuiltinError("no job control")


class _Waiting(Frame):
    """For all of some groups of processes, or with `any_one`, the first of them to end."""

    def __init__(
        self, groups: list[tuple[int, ...]], any_one: bool, variable: str, status: int | None
    ) -> None:
        self.groups, self.any_one, self.variable = tuple(groups), any_one, variable
        self.status, self.is_interrupted = status, False
        self.running: frozenset[int] = frozenset()

    def interrupt(self, shell: Shell, signal: int) -> None:
        self.is_interrupted, shell.status = True, 128 + signal

    def advance(self, shell: Shell) -> Wait | None:
        if self.is_interrupted:
            shell.frames.pop()
            return None
        live = shell.process.table.live
        shell.spend(len(self.groups) >> 2)
        ended = [group for group in self.groups if live.keys().isdisjoint(group)]
        if len(ended) < (1 if self.any_one else len(self.groups)):
            self.running = self.running or frozenset(
                pid for g in self.groups for pid in g if pid in live
            )
            return Wait(patient=True)
        collect(shell)
        order = {pid: index for index, pid in enumerate(shell.ended)}
        ended = [min(ended, key=lambda group: order.get(group[-1], 0))] if self.any_one else ended
        pids = {pid for group in ended for pid in group}
        _forget(shell, [job for job in shell.jobs if pids.issuperset(job.exits)])
        shell.frames.pop()
        exits = [shell.ended.get(pid) for pid in ended[-1]] if ended else []
        statuses = [how.shell_status if how else NO_SUCH_CHILD for how in exits] or [0]
        shell.status = pipeline_status(shell, statuses) if self.status is None else self.status
        if self.status == 0 and not shell.dash:
            # With no operands it forgets those that it had to wait for.
            shell.ended = {pid: how for pid, how in shell.ended.items() if pid not in self.running}
        if self.variable and ended:
            values.set_named(shell, self.variable, str(ended[-1][-1]))
        return None


@builtin("wait")
def _wait(shell: Shell, args: list[str]) -> int | Frame:
    usage = "wait [-fn] [-p var] [id ...]"
    options, operands = take_options(shell, args, "" if shell.dash else "fnp:", usage)
    process, status = shell.process, None if operands or "n" in options else 0
    own = [job for job in shell.jobs if job.parent == process.pid]
    groups = [] if operands else [tuple(job.exits) for job in own]
    shell.spend(len(operands) * (len(own) >> 3))
    # A job that has only just been killed can still be named.
    named = {operand: _job(shell, operand) for operand in operands if operand.startswith("%")}
    collect(shell)
    for operand in operands:
        pid, group, status = parse_id(operand), None, None
        if operand in named:
            job = named[operand]
            group, problem = tuple(job.exits) if job else None, f"{operand}: no such job"
        elif pid is None:
            problem, status = f"`{operand}': not a pid or valid job spec", 1
        else:
            record, problem = process.table.get(pid), f"pid {pid} is not a child of this shell"
            is_child = record.ppid == process.pid if record else pid in shell.ended
            group = next((tuple(job.exits) for job in own if pid in job.exits), (pid,) * is_child)
        if group:
            groups.append(group)
        else:
            status = status or NO_SUCH_CHILD
            if not shell.dash:
                shell.complain(f"wait: {problem}")
    if "n" in options and not groups:
        return NO_SUCH_CHILD
    return _Waiting(groups, "n" in options, options.get("p", ""), status)


def translate_signal(text: str) -> str | None:
    """A name's number, or the name of a number or of an exit status."""
    status = parse_id(text)
    if status is None:
        signal = parse_signal(text)
        return None if signal is None else str(signal)
    return NAMES.get(status - 128 if status > 128 else status) if status else "EXIT"


def _list_signals(shell: Shell, operands: list[str]) -> int:
    if shell.dash and operands:
        number(shell, operands[0])
    elif shell.dash:
        shell.process.print("\n".join(NAMES.get(signal, str(signal)) for signal in range(65)))
    elif not operands:
        cells = [f"{signal:2}) SIG{name}" for signal, name in NAMES.items()]
        rows = ("\t".join(cells[start : start + 5]) for start in range(0, len(cells), 5))
        shell.process.print("\n".join(rows) + "\t")
    answers = [translate_signal(operand) for operand in operands]
    for operand, answer in zip(operands, answers, strict=True):
        if answer is None:
            shell.complain(f"kill: {operand}: invalid signal specification")
        else:
            shell.process.print(answer)
    return int(None in answers)


@builtin("kill")
def _kill(shell: Shell, args: list[str]) -> int:
    spec = None
    while args and args[0].startswith("-") and (spec is None or args[0] == "--"):
        option = args.pop(0)
        if option == "--":
            break
        if option in ("-l", "-L"):
            return _list_signals(shell, args)
        if option in ("-s", "-n") and not args:
            raise BuiltinError(f"{option}: option requires an argument")
        spec = args.pop(0) if option in ("-s", "-n") else option[1:]
    signal = SIGTERM if spec is None else parse_signal(spec)
    if shell.dash and spec and spec.upper().startswith("SIG"):
        raise BuiltinError(f"Illegal option -{spec[0]}", 2)
    if signal is None:
        raise BuiltinError(f"{spec}: invalid signal specification")
    if not args:
        raise BuiltinError("", 2, _KILL_USAGE)
    shell.spend(3 * len(args))
    sent = [_signal_one(shell, target, signal) for target in args]
    return int(not any(sent))


def _signal_one(shell: Shell, target: str, signal: int) -> bool:
    problem = f"{target}: arguments must be process or job IDs"
    if not target:
        problem = "`': not a pid or valid job spec"
    elif target.startswith("%") and shell.dash and "monitor" not in shell.options:
        # It signals the job's group, which only job control would have made.
        problem = "No such process\n"
    elif target.startswith("%"):
        if (job := _job(shell, target)) is not None:
            for pid in filter(shell.process.table.get, job.exits):
                send(shell.process, pid, signal)
            return True
        problem = f"{target}: no such job"
    elif _PID.fullmatch(target):
        try:
            send(shell.process, int(target), signal)
        except OSError as error:
            problem = f"{error.strerror}\n" if shell.dash else f"({int(target)}) - {error.strerror}"
        else:
            return True
    shell.complain(f"kill: {problem}")
    return False


def _trap_name(shell: Shell, spec: str) -> str | None:
    signal = parse_signal(spec)
    if shell.dash and spec.upper().startswith("SIG"):
        signal = None
    if signal is not None:
        return NAMES.get(signal) if signal else "EXIT"
    if spec.upper() in _EVENTS and not shell.dash:
        return spec.upper()
    if shell.dash:
        shell.process.eprint(f"trap: {spec}: bad trap")
    else:
        shell.complain(f"trap: {spec}: invalid signal specification")
    return None


@builtin("trap")
def _trap(shell: Shell, args: list[str]) -> int:
    options, operands = take_options(shell, args, "" if shell.dash else "lp", _TRAP_USAGE)
    if "l" in options:
        return _list_signals(shell, [])
    if "p" in options or not operands:
        names = [_trap_name(shell, spec) for spec in operands]
        ignored = {NAMES[signal]: "" for signal in shell.inherited_ignores if not shell.dash}
        traps = {**ignored, **(shell.traps if shell.shown_traps is None else shell.shown_traps)}
        is_posix = shell.dash or "posix" in shell.options
        shell.spend(20)
        for name in names or ["EXIT", *NAMES.values(), *_EVENTS]:
            if name in traps:
                prefix = "SIG" * (name not in ("EXIT", *_EVENTS) and not is_posix)
                shell.process.print(f"trap -- {single_quoted(traps[name])} {prefix}{name}")
        return int(None in names)
    action, specs = operands[0], operands[1:]
    is_signal = parse_signal(action) is not None or action.upper() in _EVENTS
    if (is_signal and action.isdigit()) or ((is_signal or shell.dash) and not specs):
        action, specs = "-", operands
    elif not specs:
        raise BuiltinError("", 2, _TRAP_USAGE)
    names, changed = [_trap_name(shell, spec) for spec in specs], dict(shell.traps)
    for name in filter(None, names):
        changed.pop(name, None)
        # A signal that was ignored when the shell started cannot be trapped.
        if action != "-" and parse_signal(name) not in shell.inherited_ignores:
            changed[name] = action
    shell.traps, shell.shown_traps = changed, None
    shell.spend(10 + len(changed))
    shell.keep(len(action))
    update_signals(shell)
    return int(None in names)
