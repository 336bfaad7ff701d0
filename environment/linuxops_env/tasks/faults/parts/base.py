"""A part is one thing that a host does for its users, and the checks that it still does it."""

from collections.abc import Sequence
from typing import ClassVar, Final

from linuxops_env.grader import Check
from linuxops_env.host.protocol import Host
from linuxops_env.tasks.faults.names import Names
from linuxops_env.tasks.faults.plan import Plan

HOUR: Final = 3600


def probe(host: Host, script: str) -> str:
    """What a script prints, run with programs that the agent cannot have changed."""
    return host.verify(f"{{ {script}\n}} 2>&1", cwd="/", initial_of="/etc/skel").stdout


def pass_a_day(host: Host) -> None:
    # The twin runs a due job once for each call, and the simulation has a budget for each.
    for _ in range(4):
        host.elapse(6 * HOUR)


def add_to_file(host: Host, path: str, text: str) -> None:
    """Leave it to the check to complain if the file is gone."""
    info, content = host.stat(path), host.read(path)
    if info is not None and content is not None:
        host.write(
            path, content + text.encode(), mode=info.mode, owner=f"{info.owner}:{info.group}"
        )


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

    def __init__(self, plan: Plan, names: Names) -> None:
        self.plan, self.names, self.rng = plan, names, plan.rng
        # Planted in its input at the end, so that only real work can show it in the output.
        self.fresh = names.token(16)

    def problem(self, host: Host) -> str | None:
        """What is wrong now. `test` prints a line for each fault that it finds."""
        complaint = probe(host, self.test).strip() if self.test else ""
        return " ".join(complaint.split())[:300] or None

    def before_reboot(self, host: Host) -> None:
        """Plant what must survive it."""

    def after_reboot(self, host: Host) -> None:
        """Plant what must be picked up as time passes."""

    def problem_later(self, host: Host) -> str | None:
        return self.problem(host)

    def guards(self) -> list[Check]:
        """What a repair of this part must not break."""
        return []


def guard(name: str, script: str) -> Check:
    """`script` prints what is wrong, or nothing. It runs after the reboot."""
    return Check(name, "guard", None, later=lambda host: probe(host, script).strip()[:300] or None)
