"""Programs that run another in changed conditions: env, nohup, setsid, stdbuf, timeout, watch."""

import errno
import math
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Final

from linuxops_env.host.sim.kernel.killing import everyone
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.routines import AfterChild, ProgramExit, Routine, Wait
from linuxops_env.host.sim.kernel.signals import (
    NAMES,
    SIGCONT,
    SIGHUP,
    SIGINT,
    SIGKILL,
    SIGQUIT,
    SIGTERM,
    parse_signal,
)
from linuxops_env.host.sim.libc.options import Options
from linuxops_env.host.sim.programs.accounts.su import entry_problem
from linuxops_env.host.sim.programs.processes.sleep import parse_duration

OWN_FAILURE: Final = 125
TIMED_OUT: Final = 124
_ENV: Final = Options(
    "i|ignore-environment 0|null u|unset= C|chdir= S|split-string=",
    permute=False,
    usage_status=OWN_FAILURE,
)
_PRINTENV: Final = Options("0|null", complete=True, permute=False, usage_status=2)
_NOHUP: Final = Options("", complete=True, permute=False, usage_status=OWN_FAILURE)
_SETSID: Final = Options("f|fork w|wait", permute=False)
_STDBUF: Final = Options(
    "i|input= o|output= e|error=", complete=True, permute=False, usage_status=OWN_FAILURE
)
_TIMEOUT: Final = Options(
    "k|kill-after= s|signal= v|verbose foreground preserve-status",
    complete=True,
    permute=False,
    usage_status=OWN_FAILURE,
)
_TTY: Final = Options("s|silent|quiet", complete=True, usage_status=2)


def become(
    process: Process, argv: Sequence[str], what: str, env: Mapping[str, str] | None = None
) -> int | Routine:
    """`what` starts the complaint if the program cannot be started."""
    try:
        return process.exec(argv, env=env)
    except OSError as error:
        return _not_started(process, what, error)


def _not_started(process: Process, what: str, error: OSError) -> int:
    process.warn(f"{what}: {error.strerror}")
    return 127 if error.errno == errno.ENOENT else 126


def _split_strings(process: Process) -> list[str]:
    """A `#!` line hands over all of `-S program arguments` as one word."""
    first, *rest = process.args or [""]
    if not first.startswith("-S") or not (first[2:] or rest):
        return process.args
    text = first[2:] or rest.pop(0)
    if re.search(r"[\\$]", text):
        process.unsupported("escapes and variables in -S")
    try:
        return [*shlex.split(text), *rest]
    except ValueError:
        process.die("no terminating quote in -S string", OWN_FAILURE)


@command("/usr/bin/env")
def env(process: Process) -> int | Routine:
    options = _ENV.parse(process, _split_strings(process))
    if "S" in options:
        process.unsupported("-S after another option")
    cleared = options.operands[:1] == ["-"]
    argv, directory = options.operands[cleared:], options.get("C")
    variables = {} if cleared or "i" in options else dict(process.env)
    for name in options.all("u"):
        if "=" in name or not name:
            process.die(f"cannot unset ‘{name}’: Invalid argument", OWN_FAILURE)
        variables.pop(name, None)
    while argv and "=" in argv[0]:
        name, _, variables[name] = argv.pop(0).partition("=")
    if not argv:
        if directory is not None:
            _ENV.usage_error(process, "must specify command with --chdir (-C)")
        end = "\0" if "0" in options else "\n"
        process.write("".join(f"{name}={value}{end}" for name, value in variables.items()))
        return 0
    if directory is not None and (problem := entry_problem(process, process.cred, directory)):
        process.die(f"cannot change directory to '{directory}': {problem}", OWN_FAILURE)
    cwd = process.files.realpath(directory) if directory else None
    shown = argv[0].replace("\r", "\\r")
    try:
        return process.exec(argv, env=variables, cwd=cwd)
    except OSError as error:
        status = _not_started(process, f"‘{shown}’", error)
    if status == 127 and re.search(r"\s", argv[0]):
        process.warn("use -[v]S to pass options in shebang lines")
    return status


@command("/usr/bin/printenv")
def printenv(process: Process) -> int:
    options, variables = _PRINTENV.parse(process), process.env
    lines = [variables[name] for name in options.operands if name in variables]
    if not options.operands:
        lines = [f"{name}={value}" for name, value in variables.items()]
    process.write("".join(line + ("\0" if "0" in options else "\n") for line in lines))
    return int(len(lines) < len(options.operands))


@command("/usr/bin/nohup")
def nohup(process: Process) -> int | Routine:
    """It redirects only what is a terminal, so here nothing."""
    argv = _NOHUP.parse(process).operands or _NOHUP.usage_error(process, "missing operand")
    process.change(ignored=process.record.ignored | {SIGHUP})
    return become(process, argv, f"failed to run command '{argv[0]}'")


@command("/usr/bin/setsid")
def setsid(process: Process) -> int | Routine:
    options = _SETSID.parse(process)
    argv = options.operands or _SETSID.usage_error(process, "no command specified")
    what = f"failed to execute {argv[0]}"
    if "f" not in options and process.record.group != process.pid:
        process.change(session=process.pid, group=process.pid)
        return become(process, argv, what)
    try:
        pid = process.spawn(argv)
    except OSError as error:
        # It is the forked child that fails.
        return _not_started(process, what, error) * ("w" in options)
    job = process.record.job if "w" in options else pid
    process.table.update(pid, session=pid, group=pid, job=job)
    return AfterChild(pid) if "w" in options else 0


@command("/usr/bin/stdbuf")
def stdbuf(process: Process) -> int | Routine:
    options = _STDBUF.parse(process)
    for _, mode in options.given:
        if not re.fullmatch(r"L|[0-9]+([KMGkmg](i?B)?)?", mode):
            process.die(f"invalid mode ‘{mode}’", OWN_FAILURE)
    argv = options.operands or _STDBUF.usage_error(process, "missing operand")
    if not options.given:
        _STDBUF.usage_error(process, "you must specify a buffering mode option")
    modes = {f"_STDBUF_{key.upper()}": mode for key, mode in options.given}
    return become(process, argv, f"failed to run command ‘{argv[0]}’", {**process.env, **modes})


def _duration(process: Process, text: str) -> float:
    seconds = parse_duration(text)
    if seconds is None:
        _TIMEOUT.usage_error(process, f"invalid time interval ‘{text}’")
    return seconds or float("inf")


@command("/usr/bin/timeout")
def timeout(process: Process) -> int | Routine:
    options, signal = _TIMEOUT.parse(process), SIGTERM
    for spec in options.all("s"):
        signal = parse_signal(spec) or _TIMEOUT.usage_error(process, f"‘{spec}’: invalid signal")
    grace = [math.inf, *(_duration(process, text) for text in options.all("k"))][-1]
    if len(options.operands) < 2:
        process.eprint("Try 'timeout --help' for more information.")
        raise ProgramExit(OWN_FAILURE)
    limit, *argv = options.operands
    deadline = process.now + _duration(process, limit)
    if "foreground" not in options:
        process.change(group=process.pid)
    try:
        child = process.spawn(argv)
    except OSError as error:
        return _not_started(process, f"failed to run command ‘{argv[0]}’", error)
    process.change(caught=frozenset({SIGHUP, SIGINT, SIGQUIT, SIGTERM, signal} - {SIGKILL}))
    return _Timeout(child, argv[0], deadline, signal, grace, frozenset(k for k, _ in options.given))


@dataclass
class _Timeout(Routine):
    child: int
    name: str
    deadline: float
    signal: int
    grace: float
    flags: frozenset[str]
    has_expired: bool = False

    def resume(self, process: Process) -> int | Wait:
        for signal in process.take_signals():
            self._send(process, signal)
        how = process.reap(self.child)
        if how is None and process.now >= self.deadline:
            self._send(process, SIGKILL if self.has_expired else self.signal)
            self.deadline, self.has_expired = process.now + self.grace, True
            how = process.reap(self.child)
        if how is None:
            return Wait(self.deadline)
        if how.signal and not self.has_expired:
            process.change(caught=frozenset())
            process.raise_signal(how.signal)
        preserves = "preserve-status" in self.flags or how.signal == SIGKILL
        return TIMED_OUT if self.has_expired and not preserves else how.shell_status

    def _send(self, process: Process, signal: int) -> None:
        if "v" in self.flags:
            process.warn(f"sending signal {NAMES.get(signal, signal)} to command ‘{self.name}’")
        whole_group = "foreground" not in self.flags
        group = [r.pid for r in everyone(process) if whole_group and r.group == process.pid]
        for pid in dict.fromkeys([self.child, *group]):
            if pid != process.pid:
                process.table.signal(pid, signal)
                process.table.signal(pid, SIGCONT)
        if whole_group and signal == SIGKILL:
            process.raise_signal(signal)


@command("/usr/bin/watch")
def watch(process: Process) -> int:
    if process.env.get("TERM"):
        process.unsupported("drawing on a screen (use a loop with sleep)")
    process.eprint("Error opening terminal: unknown.")
    return 1


@command("/usr/bin/tty")
def tty(process: Process) -> int:
    if "s" not in _TTY.parse(process):
        process.print("not a tty")
    return 1
