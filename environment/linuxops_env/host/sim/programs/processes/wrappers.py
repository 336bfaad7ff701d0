"""Programs that run another in changed conditions: env, nohup, setsid, stdbuf, timeout, watch."""

import errno
import re
import shlex
from collections.abc import Mapping, Sequence
from typing import Final

from linuxops_env.host.sim.bash import jobs
from linuxops_env.host.sim.kernel.execute import find_executable
from linuxops_env.host.sim.kernel.process import Process, ProgramExit
from linuxops_env.host.sim.kernel.processes import HARMLESS_SIGNALS, SIGKILL, SIGTERM
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.libc.options import Options
from linuxops_env.host.sim.programs.accounts.su import entry_problem
from linuxops_env.host.sim.programs.processes import signals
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


def run_wrapped(
    process: Process,
    argv: Sequence[str],
    what: str,
    *,
    env: Mapping[str, str] | None = None,
    cwd: str | None = None,
) -> int:
    """`what` starts the complaint if the program cannot be started."""
    try:
        return process.run(argv, env=env, cwd=cwd)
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


@command("/usr/bin/env", binary=True)
def env(process: Process) -> int:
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
        return process.run(argv, env=variables, cwd=cwd)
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


@command("/usr/bin/nohup", binary=True)
def nohup(process: Process) -> int:
    """It redirects only what is a terminal, so here nothing. The session ignores SIGHUP for it."""
    argv = _NOHUP.parse(process).operands or _NOHUP.usage_error(process, "missing operand")
    return run_wrapped(process, argv, f"failed to run command '{argv[0]}'")


@command("/usr/bin/setsid", binary=True)
def setsid(process: Process) -> int:
    options, table = _SETSID.parse(process), process.machine.processes
    argv = options.operands or _SETSID.usage_error(process, "no command specified")
    what, pid = f"failed to execute {argv[0]}", process.pid
    if "f" not in options or "w" in options:
        if process.depth == 0 and not process.session.foreground:
            table.update(pid, session=pid)
        return run_wrapped(process, argv, what)
    try:
        find_executable(process.files, argv[0], process.env.get("PATH"))
    except OSError as error:
        # It is the forked child that fails.
        _not_started(process, what, error)
        return 0
    pid = jobs.spawn(process.child([process.path, "--", *argv]))
    if table.get(pid):
        table.update(pid, ppid=1, session=pid)
    return 0


@command("/usr/bin/stdbuf", binary=True)
def stdbuf(process: Process) -> int:
    options = _STDBUF.parse(process)
    for _, mode in options.given:
        if not re.fullmatch(r"L|[0-9]+([KMGkmg](i?B)?)?", mode):
            process.die(f"invalid mode ‘{mode}’", OWN_FAILURE)
    argv = options.operands or _STDBUF.usage_error(process, "missing operand")
    if not options.given:
        _STDBUF.usage_error(process, "you must specify a buffering mode option")
    return run_wrapped(process, argv, f"failed to run command ‘{argv[0]}’")


def _duration(process: Process, text: str) -> float:
    seconds = parse_duration(text)
    if seconds is None:
        _TIMEOUT.usage_error(process, f"invalid time interval ‘{text}’")
    return seconds or float("inf")


@command("/usr/bin/timeout", binary=True)
def timeout(process: Process) -> int:
    options, signal = _TIMEOUT.parse(process), SIGTERM
    for spec in options.all("s"):
        signal = signals.parse_signal(spec) or _TIMEOUT.usage_error(
            process, f"‘{spec}’: invalid signal"
        )
    if signal in HARMLESS_SIGNALS:
        process.unsupported("a signal that does not end the command")
    for text in options.all("k"):
        _duration(process, text)
    if len(options.operands) < 2:
        process.eprint("Try 'timeout --help' for more information.")
        raise ProgramExit(OWN_FAILURE)
    limit, *argv = options.operands
    status = process.session.with_deadline(
        _duration(process, limit),
        lambda: run_wrapped(process, argv, f"failed to run command ‘{argv[0]}’"),
    )
    if status is not None:
        return status
    if "v" in options:
        process.warn(f"sending signal {signals.NAMES.get(signal, signal)} to command ‘{argv[0]}’")
    return 128 + signal if signal == SIGKILL or "preserve-status" in options else TIMED_OUT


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
