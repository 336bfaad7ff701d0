"""Signals by name and number, and how a process ends."""

from typing import Final, NamedTuple

from linuxops_env.host.formats.accounts import parse_id

SIGHUP: Final = 1
SIGINT: Final = 2
SIGQUIT: Final = 3
SIGKILL: Final = 9
SIGPIPE: Final = 13
SIGTERM: Final = 15
SIGCHLD: Final = 17
SIGCONT: Final = 18
SIGSTOP: Final = 19
SIGXCPU: Final = 24
SIGXFSZ: Final = 25
STOP_SIGNALS: Final = frozenset({19, 20, 21, 22})
# CHLD, CONT, URG and WINCH do nothing by default; the four stop signals do not end a process.
HARMLESS_SIGNALS: Final = frozenset({0, 17, 18, 19, 20, 21, 22, 23, 28})
SIGNALS: Final = (
    "0", "HUP", "INT", "QUIT", "ILL", "TRAP", "ABRT", "BUS", "FPE", "KILL", "USR1", "SEGV", "USR2",
    "PIPE", "ALRM", "TERM", "STKFLT", "CHLD", "CONT", "STOP", "TSTP", "TTIN", "TTOU", "URG", "XCPU",
    "XFSZ", "VTALRM", "PROF", "WINCH", "IO", "PWR", "SYS",
)  # fmt: skip
NAMES: Final = {
    **dict(enumerate(SIGNALS[1:], 1)),
    34: "RTMIN",
    **{34 + n: f"RTMIN+{n}" for n in range(1, 16)},
    **{64 - n: f"RTMAX-{n}" for n in range(14, 0, -1)},
    64: "RTMAX",
}
_NUMBERS: Final = {name: n for n, name in NAMES.items()} | {"POLL": 29, "EXIT": 0}
_DESCRIPTIONS: Final = (
    "Done", "Hangup", "Interrupt", "Quit", "Illegal instruction", "Trace/breakpoint trap",
    "Aborted", "Bus error", "Floating point exception", "Killed", "User defined signal 1",
    "Segmentation fault", "User defined signal 2", "Broken pipe", "Alarm clock", "Terminated",
    "Stack fault", "Child exited", "Continued", "Stopped (signal)", "Stopped",
    "Stopped (tty input)", "Stopped (tty output)", "Urgent I/O condition",
    "CPU time limit exceeded", "File size limit exceeded", "Virtual timer expired",
    "Profiling timer expired", "Window changed", "I/O possible", "Power failure", "Bad system call",
)  # fmt: skip


class Exit(NamedTuple):
    """How a process ended: with a status, or by a signal."""

    status: int = 0
    signal: int = 0

    @property
    def shell_status(self) -> int:
        return 128 + self.signal if self.signal else self.status


def parse_signal(text: str) -> int | None:
    number = parse_id(text)
    if number is not None:
        return number if number <= max(NAMES) else None
    return _NUMBERS.get(text.upper().removeprefix("SIG"))


def describe_signal(signal: int) -> str:
    """strsignal(3)."""
    if signal < len(_DESCRIPTIONS):
        return _DESCRIPTIONS[signal]
    return f"Real-time signal {signal - 34}"
