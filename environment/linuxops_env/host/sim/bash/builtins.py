"""The builtins that need the host's state, and the hidden ones that the planner inserts."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Final

from linuxops_env.host.sim.bash import jobs
from linuxops_env.host.sim.bash.vocabulary import KEYWORDS, SHELL_BUILTINS
from linuxops_env.host.sim.kernel.execute import find_executable
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.libc.options import Options
from linuxops_env.host.sim.programs.files.modes import apply_mode
from linuxops_env.host.sim.programs.processes.kill import shell_kill


@dataclass
class Shell:
    """A running shell. `name` starts its messages; its umask is in `process.files`."""

    process: Process
    name: str = "bash"
    last_job: int = 0
    errors_go_to: int = 2
    umasks: list[int] = field(default_factory=list)
    timers: list[float] = field(default_factory=list)


Builtin = Callable[[Shell, Process], int | None]

_UMASK: Final = Options("S p", complete=True, usage_status=2)
_TYPE: Final = Options("a f p P t v V", complete=True, permute=False, usage_status=2)


def _umask(shell: Shell, process: Process) -> None:
    options, files = _UMASK.parse(process), shell.process.files
    if options.operands:
        spec = options.operands[0]
        if re.fullmatch(r"[0-7]{1,4}", spec):
            files.umask = int(spec, 8) & 0o777
            return
        if spec[:1].isdigit():
            process.die(f"{spec}: octal number out of range")
        allowed = apply_mode(spec, ~files.umask & 0o777, is_dir=False)
        if allowed is None:
            process.die(f"`{spec[:1]}': invalid symbolic mode operator")
        files.umask = ~allowed & 0o777
    elif "S" in options:
        classes = (
            who + "=" + "".join(c for i, c in enumerate("rwx") if not files.umask >> shift & 4 >> i)
            for who, shift in (("u", 6), ("g", 3), ("o", 0))
        )
        process.print(",".join(classes))
    else:
        process.print(f"{'umask ' if 'p' in options else ''}{files.umask:04o}")


def _enter(shell: Shell, process: Process) -> None:
    shell.umasks.append(shell.process.files.umask)


def _leave(shell: Shell, process: Process) -> int:
    if shell.umasks:
        shell.process.files.umask = shell.umasks.pop()
    return int(process.args[0])


def _merge(shell: Shell, process: Process) -> None:
    shell.errors_go_to = 1


def _home(shell: Shell, process: Process) -> None:
    user = process.machine.accounts.user_by_name.get(process.args[0])
    process.print(user.home if user else f"~{process.args[0]}")


def _timer(shell: Shell, process: Process) -> None:
    shell.timers.append(process.now)


def _timed(shell: Shell, process: Process) -> int:
    """Only waiting takes virtual time, so no processor time is ever used."""
    status, posix = map(int, process.args)
    real = process.now - shell.timers.pop() if shell.timers else 0.0
    if posix:
        process.eprint(f"real {real:.2f}\nuser 0.00\nsys 0.00")
    else:
        process.eprint(f"\nreal\t{real // 60:.0f}m{real % 60:.3f}s\nuser\t0m0.000s\nsys\t0m0.000s")
    return status


def _clock(shell: Shell, process: Process) -> None:
    name, *since = process.args
    if name == "SRANDOM":
        process.print(str(process.machine.random().getrandbits(32)))
    elif name == "EPOCHREALTIME":
        process.print(f"{process.now:.6f}")
    else:
        process.print(str(int(process.now) - (int(since[0]) if name == "SECONDS" and since else 0)))


def _type(shell: Shell, process: Process) -> int:
    """`type`, `command -v` and `command -V`. bashkit would call every utility a builtin."""
    caller, declared, *args = process.args
    process.name = f"{shell.name}: line 1: {caller}"
    options, missing = _TYPE.parse(process, args), 0
    functions = {line.rpartition(" ")[2] for line in declared.split("\n")}
    for name in options.operands:
        kinds = [
            (kind, description)
            for kind, names, description in (
                ("keyword", KEYWORDS, "a shell keyword"),
                ("function", functions, "a function"),
                ("builtin", SHELL_BUILTINS, "a shell builtin"),
            )
            if name in names and "P" not in options
        ]
        try:
            kinds.append(("file", find_executable(process.files, name, process.env.get("PATH"))[0]))
        except OSError:
            missing += not kinds
        brief = options.last_of("t", "v", "P", "p" if caller == "type" else "P")
        if not kinds and brief is None:
            process.warn(f"{name}: not found")
        for kind, description in kinds if "a" in options else kinds[:1]:
            if brief is None:
                process.print(f"{name} is {description}")
            elif brief == "t" or kind == "file" or brief == "v":
                process.print(kind if brief == "t" else description if kind == "file" else name)
    return int(missing == len(options.operands) > 0 if caller == "command" else missing > 0)


def _spawn(shell: Shell, process: Process) -> None:
    process.name = shell.name
    shell.last_job = jobs.spawn(process)


def _no_job_control(shell: Shell, process: Process) -> None:
    process.die("no job control")


BUILTINS: Final[dict[str, Builtin]] = {
    "umask": _umask,
    "kill": lambda shell, process: shell_kill(process),
    "wait": lambda shell, process: jobs.wait(process),
    "jobs": lambda shell, process: jobs.list_jobs(process),
    "disown": lambda shell, process: jobs.disown(process),
    "fg": _no_job_control,
    "bg": _no_job_control,
    "__enter": _enter,
    "__leave": _leave,
    "__home": _home,
    "__merge": _merge,
    "__timer": _timer,
    "__timed": _timed,
    "__clock": _clock,
    "__type": _type,
    "__spawn": _spawn,
    "__last_job": lambda shell, process: process.print(str(shell.last_job)),
}
