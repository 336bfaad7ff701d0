"""What systemd remembers about a unit while it is loaded."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from operator import attrgetter
from typing import Final, NamedTuple

from linuxops_env.host.sim.kernel.signals import SIGNALS, Exit

_ACTIVE_STATES: Final = {
    sub: active
    for active, subs in {
        "inactive": "dead",
        "failed": "failed",
        "activating": "condition start-pre start start-post auto-restart",
        "active": "active running exited waiting elapsed listening mounted",
        "reloading": "reload",
        "deactivating": "stop stop-sigterm stop-sigkill stop-post",
    }.items()
    for sub in subs.split()
}
STATUSES: Final = {
    0: "SUCCESS", 1: "FAILURE", 2: "INVALIDARGUMENT", 3: "NOTIMPLEMENTED", 4: "NOPERMISSION",
    5: "NOTINSTALLED", 6: "NOTCONFIGURED", 7: "NOTRUNNING", 64: "USAGE", 65: "DATAERR",
    66: "NOINPUT", 67: "NOUSER", 68: "NOHOST", 69: "UNAVAILABLE", 70: "SOFTWARE", 71: "OSERR",
    72: "OSFILE", 73: "CANTCREAT", 74: "IOERR", 75: "TEMPFAIL", 76: "PROTOCOL", 77: "NOPERM",
    78: "CONFIG", 200: "CHDIR", 203: "EXEC", 208: "STDIN", 209: "STDOUT", 216: "GROUP", 217: "USER",
    222: "STDERR", 226: "NAMESPACE", 233: "RUNTIME_DIRECTORY", 238: "STATE_DIRECTORY",
    239: "CACHE_DIRECTORY", 240: "LOGS_DIRECTORY", 241: "CONFIGURATION_DIRECTORY",
    255: "EXCEPTION",
}  # fmt: skip


def signal_name(signal: int) -> str:
    return SIGNALS[signal] if signal < len(SIGNALS) else str(signal)


def describe_exit(how: Exit) -> str:
    if how.signal:
        return f"code=killed, status={how.signal}/{signal_name(how.signal)}"
    return f"code=exited, status={how.status}/{STATUSES.get(how.status, 'n/a')}"


class Run(NamedTuple):
    """One process that systemd started or adopted. `exit` is None while it runs."""

    pid: int
    started: float
    exit: Exit | None = None
    ended: float = 0.0


class Client(NamedTuple):
    """A systemd-run that waits for the unit, and keeps it loaded meanwhile."""

    pid: int
    lends_streams: bool


# A command of a unit: its key, such as ExecStartPre, and its place in that list.
Step = tuple[str, int]


@dataclass(slots=True)
class State:
    """Changed only through `UnitManager.edit`, which copies one that a fork may share."""

    sub: str = "dead"
    result: str = "success"
    # Rises whenever a deadline is set or dropped, so that an older one does nothing.
    epoch: int = 0
    changed: float = 0.0
    left_inactive: float = 0.0
    # The journal's last entry at that moment. `systemctl status` shows only later ones.
    log_start: int = 0
    became_active: float = 0.0
    left_active: float = 0.0
    became_inactive: float = 0.0
    recent_starts: tuple[float, int] = (0.0, 0)
    hit_start_limit: bool = False
    checked: float = 0.0
    # The conditions or assertions that stopped its last start.
    unmet: tuple[str, ...] = ()
    invocation: str = ""
    client: Client | None = None

    main_pid: int = 0
    main: Run | None = None
    main_step: Step | None = None
    control_pid: int = 0
    control_step: Step = ("", 0)
    runs: Mapping[Step, Run] = field(default_factory=dict)
    # The directories that hold its own /tmp and /var/tmp.
    private_tmp: tuple[str, ...] = ()
    status_text: str = ""
    reload_failed: bool = False
    restarts: int = 0
    restarting: bool = False
    stop_requested: bool = False

    # Init's descriptors: a socket's listeners, or the connection that a service was started for.
    fds: tuple[int, ...] = ()
    accepted: int = 0
    # The socket or path unit that started a service, and what that adds to its environment.
    trigger: str = ""
    trigger_env: Mapping[str, str] = field(default_factory=dict)
    # What a path unit last saw of each path.
    seen: tuple[object, ...] = ()

    next_elapse: float | None = None
    last_trigger: float = 0.0

    def copy(self) -> "State":
        return State(*_all_fields(self))

    @property
    def active(self) -> str:
        return _ACTIVE_STATES[self.sub]

    @property
    def is_up(self) -> bool:
        return _ACTIVE_STATES[self.sub] in ("active", "reloading")

    @property
    def is_down(self) -> bool:
        return self.sub in ("dead", "failed")


_all_fields: Final = attrgetter(*(item.name for item in fields(State)))
