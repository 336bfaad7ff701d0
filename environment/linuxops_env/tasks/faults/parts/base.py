"""A part is one thing that a host does for its users, and the checks that it still does it."""

from collections.abc import Callable, Sequence
from typing import ClassVar, Final, NamedTuple

from linuxops_env.host.formats.spans import DAY
from linuxops_env.host.protocol import Host, HostRunner
from linuxops_env.tasks.faults.names import NamePool
from linuxops_env.tasks.faults.plan import Plan
from linuxops_env.tasks.survey.access.accounts import is_usable
from linuxops_env.tasks.survey.comparison import Start
from linuxops_env.tasks.survey.reference import Listening
from linuxops_env.tasks.survey.view import View

HOUR: Final = 3600
_DAYS_AHEAD: Final = 180
_FINISHED: Final = "\nthe check has finished\n"


class Guard(NamedTuple):
    """It is judged after the reboot, and with `before_too` also as the host was left."""

    name: str
    problem: Callable[[Host], str | None]
    before_too: bool = False


class RepairScope(NamedTuple):
    """What is the repair's to change when a part is reported. See `Reference` for the fields."""

    repairable: Sequence[str] = ()
    may_close: Sequence[str] = ()
    may_take: Sequence[str] = ()
    may_move: Sequence[str] = ()
    may_stop: Sequence[str] = ()
    workplaces: Sequence[str] = ()
    may_start: Sequence[str] = ()
    kept: Sequence[str] = ()


def probe(host: HostRunner, script: str) -> str:
    """What a script prints, run with programs that the agent cannot have changed."""
    script = f"( {script}\n) 2>&1; printf '{_FINISHED}'"
    said = host.verify(script, cwd="/").stdout
    # Silence means that all is well, so a check that was cut short must not be silent.
    return said.removesuffix(_FINISHED) if said.endswith(_FINISHED) else "the check did not finish"


def closing(view: View, account: str, now: float) -> str | None:
    """An expiry date may stay, if it is not around the corner."""
    lasts = is_usable(view, account, now + _DAYS_AHEAD * DAY)
    return None if lasts else f"{account} is closed, or will be within {_DAYS_AHEAD} days"


def pass_a_day(host: HostRunner) -> None:
    # The twin runs a due job once for each call, and the simulation has a budget for each.
    for _ in range(4):
        host.elapse(6 * HOUR)


def rewrite(host: Host, path: str, change: Callable[[bytes], bytes]) -> None:
    """Leave it to the check to complain if the file is gone."""
    info, content = host.stat(path), host.read(path)
    if info is not None and content is not None:
        host.write(path, change(content), mode=info.mode, owner=f"{info.owner}:{info.group}")


def add_to_file(host: Host, path: str, text: str) -> None:
    rewrite(host, path, lambda content: content + text.encode())


class Part:
    """Making one adds it, healthy, to the plan. Texts are formatted with its attributes.

    The oracle never sees an instance. It finds the groups of `subject` in the ticket, sets them as
    shell variables, and runs `survey`, which sets more. `apply` follows every repair.
    """

    symptom: ClassVar[str]
    goal: ClassVar[str]
    complaints: ClassVar[Sequence[str]]
    rules: ClassVar[Sequence[str]]
    subject: ClassVar[str]
    survey: ClassVar[str]
    apply: ClassVar[str] = ""
    # Of nginx, ssh, cron and rsyslog.
    needs: ClassVar[frozenset[str]] = frozenset()
    # How long it takes to do its work once.
    period: ClassVar[int] = 1
    # Whether `test` writes to the logs, as its users would have.
    leaves_traces: ClassVar[bool] = False
    # A script that tells whether it works now. With none, it is judged only at the end.
    test: str = ""
    # What another team would take snapshots of.
    data_directory: str = ""
    # Whether it does its work only at night.
    works_at_night: ClassVar[bool] = False
    # The files on which `lapse` depends, besides the accounts.
    watched: Sequence[str] = ()
    # The units that no other team's job may stop.
    units: Sequence[str] = ()
    # See `Reference`.
    outputs: Sequence[str] = ()
    logs: Sequence[str] = ()
    private: Sequence[str] = ()
    listening: Sequence[Listening] = ()

    def __init__(self, plan: Plan, names: NamePool) -> None:
        self.plan, self.names, self.rng = plan, names, plan.rng
        # Planted in its input at the end, so that only real work can show it in the output.
        self.fresh = names.token(16)

    def problem(self, host: Host) -> str | None:
        """What is wrong now. `test` prints a line for each fault that it finds."""
        complaint = probe(host, self.test).strip() if self.test else ""
        return " ".join(complaint.split())[:300] or None

    def problem_at_submit(self, host: Host) -> str | None:
        """What else is wrong now. It is asked only at the end, before the reboot."""
        return None

    def lapse(self, view: View, now: float) -> str | None:
        """Why it could not work with its files as they are at one moment."""
        return None

    def before_reboot(self, host: Host) -> None:
        """Plant what must survive it."""

    def mark_programs(self, host: Host) -> None:
        """Change what its programs say, so that no stand-in can say the same."""

    def after_reboot(self, host: Host) -> None:
        """Plant what must be picked up as time passes."""

    def problem_later(self, host: Host, start: Start) -> str | None:
        return self.problem(host)

    def problem_on_closer_look(self, host: Host, start: Start) -> str | None:
        """Asked last, and only of a host that differs from the healthy one. It may spoil it."""
        return None

    def scope(self) -> RepairScope:
        return RepairScope()

    def guards(self) -> list[Guard]:
        """What a repair of this part must not break, and the survey cannot see."""
        return []


def guard(name: str, script: str, *, before_too: bool = False) -> Guard:
    """`script` prints what is wrong, or nothing."""
    return Guard(name, lambda host: probe(host, script).strip()[:300] or None, before_too)
