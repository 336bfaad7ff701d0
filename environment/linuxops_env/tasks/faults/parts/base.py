"""A part is one thing that a host does for its users, and the checks that it still does it."""

from collections.abc import Callable, Mapping, Sequence
from typing import ClassVar, Final, NamedTuple

from linuxops_env.host.formats.spans import DAY
from linuxops_env.host.protocol import Host, HostRunner
from linuxops_env.tasks.faults.layout import FLAT_SETTINGS, Layout, Pins
from linuxops_env.tasks.faults.names import NamePool
from linuxops_env.tasks.faults.needs import Uses
from linuxops_env.tasks.faults.plan import Plan
from linuxops_env.tasks.faults.settings_file import SettingsFile, suffix_of
from linuxops_env.tasks.survey.access.accounts import is_usable
from linuxops_env.tasks.survey.comparison import Start
from linuxops_env.tasks.survey.reference import Listening
from linuxops_env.tasks.survey.view import View, parent_of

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


def block(lines: str) -> str:
    """For several lines in a script that is written in a method, and dedented later."""
    return lines.replace("\n", "\n" + " " * 12)


class Part:
    """Making one adds it, healthy, to the plan. Texts are formatted with its attributes.

    Its methods that are marked with `need` say what it relies on, and so how it can be broken.
    """

    symptom: ClassVar[str]
    goal: ClassVar[str]
    complaints: ClassVar[Sequence[str]]
    rules: ClassVar[Sequence[str]]
    # Of nginx, ssh, cron and rsyslog, those without which it may not work.
    daemons: ClassVar[frozenset[str]] = frozenset()
    # Where its plain layout is not the first choice.
    plain: ClassVar[Pins] = {}
    # Whether a host can have only one.
    is_single: ClassVar[bool] = False
    # How long it takes to do its work once.
    period: ClassVar[int] = 1
    # Whether `test` writes to the logs, as its users would have.
    leaves_traces: ClassVar[bool] = False
    # Whether it does its work only at night.
    works_at_night: ClassVar[bool] = False
    # What people call it, such as "the orders API", and the word by which they would search for it.
    title: str
    short: str
    account: str = "root"
    url: str = ""
    log: str = ""
    # A script that tells whether it works now. With none, it is judged only at the end.
    test: str = ""
    # A script that follows every scripted repair, such as a restart.
    apply: str = ""
    # What another team would take snapshots of.
    data_directory: str = ""
    # The files on which `lapse` depends, besides the accounts.
    watched: Sequence[str] = ()
    # The units that no other team's job may stop.
    units: Sequence[str] = ()
    # The service that does its work, and all that this writes to.
    worker: str = ""
    writable: Sequence[str] = ()
    # See `Reference`.
    outputs: Sequence[str] = ()
    logs: Sequence[str] = ()
    private: Sequence[str] = ()
    listening: Sequence[Listening] = ()

    def __init__(self, plan: Plan, names: NamePool, layout: Layout) -> None:
        self.plan, self.names, self.layout, self.rng = plan, names, layout, plan.rng
        # Planted in its input at the end, so that only real work can show it in the output.
        self.fresh = names.token(16)
        # The needs that something keeps taking away. They must hold at every moment.
        self.threatened: list[Uses] = []
        # The locks that other programs take too, to keep it from starting.
        self.shared_locks: list[str] = []

    # Where the layout puts things

    def place(self, top: str, name: str) -> str:
        """`top` is one of the layout's directories."""
        return f"{top.format(company=self.names.company)}/{name}"

    def program(self, name: str, kind: str) -> str:
        """`kind` is bin, sbin or libexec."""
        top = self.layout.programs
        return self.place(f"{top}/{kind}" if top == "/usr/local" else top, name)

    def add_account(self, name: str, home: str = "/nonexistent") -> str:
        return self.plan.service_account(self.layout.accounts.format(name), home)

    def add_settings(
        self, name: str, values: Mapping[str, str], reader: str = "", *, instance: str = ""
    ) -> SettingsFile:
        """With a `reader`, they are private. `instance` tells apart several files of one name."""
        layout = self.layout
        path = layout.settings.format(name=name, company=self.names.company) + instance
        settings = SettingsFile(path + suffix_of(layout.format), layout.format, values)
        if layout.settings != FLAT_SETTINGS:
            self.plan.directory(parent_of(path))
        mode, owner = (0o640, f"root:{reader}") if reader else (0o644, "root:root")
        if reader and layout.grant == "owner":
            mode, owner = 0o600, f"{reader}:{reader}"
        self.plan.file(settings.path, settings.text, mode, owner)
        return settings

    def own_directory(self, settings: str) -> list[str]:
        """That of its settings, unless they lie in /etc itself."""
        return [parent_of(settings)] * (self.layout.settings != FLAT_SETTINGS)

    def former(self, name: str) -> str:
        """Where its data might once have been."""
        places = ("/srv/{}/data", "/opt/{}/var", "/var/lib/{}-old", "/mnt/nas/{}", "/var/data/{}")
        return self.rng.choice(places).format(name)

    def who_reads_settings(self) -> str:
        """A sentence for its notes."""
        if self.layout.grant == "owner":
            return f"They hold a secret, and belong to {self.account} alone."
        return f"They hold a secret, and are root's; {self.account} may read but not change them."

    def add_notes(self, name: str, text: str) -> str:
        return self.plan.file(f"/usr/local/share/doc/{name}/README", text, role="data")

    # For scripted repairs

    def survey(self) -> Mapping[str, str]:
        """The shell variables that they may use."""
        return {}

    def shortcuts(self) -> Mapping[str, str]:
        """Scripts by name, each of which spoils a repair that is otherwise right."""
        return {}

    # For grading

    def problem(self, host: Host) -> str | None:
        """What is wrong now. `test` prints a line for each fault that it finds."""
        complaint = probe(host, self.test).strip() if self.test else ""
        return " ".join(complaint.split())[:300] or None

    def is_seen_to_work(self, host: Host) -> bool:
        """By a look that changes nothing, as befits a part that is to be left alone."""
        return bool(self.test) and not self.problem(host)

    def problem_once_reloaded(self, host: Host) -> str | None:
        """Asked where a reboot would end its fault, and so could not expose a stand-in."""
        return None

    def problem_at_submit(self, host: Host) -> str | None:
        """What else is wrong now. It is asked only at the end, before the reboot."""
        return None

    def lapse(self, view: View, now: float) -> str | None:
        """Why it could not work with its files as they are at one moment."""
        return None

    def lost_need(self, view: View) -> str | None:
        """Which of the `threatened` does not hold at one moment."""
        for need in self.threatened:
            for path in need.paths:
                info = view.stat(path)
                is_roots = need.user == "root" and info and info.mode & 0o111
                if not (is_roots or need.user in view.who_may(path, need.rights)):
                    return f"{need.user} cannot use {path}"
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
