"""A report that a systemd timer refreshes every hour."""

from collections.abc import Mapping
from typing import ClassVar

from linuxops_env.host.formats.acl import READ
from linuxops_env.host.protocol import Host
from linuxops_env.tasks.faults import needs
from linuxops_env.tasks.faults.layout import BY_CRON, Layout, Pins
from linuxops_env.tasks.faults.names import NamePool
from linuxops_env.tasks.faults.needs import need
from linuxops_env.tasks.faults.parts.base import (
    HOUR,
    RepairScope,
    add_to_file,
)
from linuxops_env.tasks.faults.parts.hourly import HourlyJob
from linuxops_env.tasks.faults.plan import Plan
from linuxops_env.tasks.survey.comparison import Start
from linuxops_env.tasks.survey.view import View, parent_of

_YEARS_OF_ENTRIES = 100_000
_ODD_ENTRIES = 'Two Words\n-1\n# 3\ncafé, "x"\n'


class Report(HourlyJob):
    symptom = "report_stale"
    goal = "the hourly report is current"
    complaints = (
        "{report} should be rebuilt every hour, and it still shows last week's figures.",
        "The {app} summary in {report} has stopped updating. We rely on it being hourly.",
        "Nothing new has appeared in {report} for days, though new entries arrive every hour.",
    )
    rules = (
        "It has to refresh by itself, as its own user, from the real entries.",
        "Please mend the schedule and not just the file. The job keeps its own user.",
    )
    plain: ClassVar[Pins] = {"scheduler": ["timer"], "units": ["local"]}

    def __init__(self, plan: Plan, names: NamePool, layout: Layout) -> None:
        super().__init__(plan, names, layout)
        app = self.app = self.short = names.take("app")
        self.title, self.account = f"the {app} summary", self.add_account(app)
        self.job, own = f"{app}-summary", f"{self.account}:{self.account}"
        self.data = plan.directory(self.place(layout.data, app), 0o750, own, "data")
        self.data_directory = self.data
        rows = "".join(f"{names.token(8)}\n" for _ in range(self.rng.randint(10, 40)))
        self.source = plan.file(f"{self.data}/entries.txt", rows, 0o640, own, "data", days=0.1)
        top = self.rng.choice(("/srv/reports", "/var/local/reports", "/var/www/reports"))
        self.output = plan.directory(f"{top}/{app}", 0o755, own)
        stale = f"entries: 7\nnewest: {names.token(8)}\n"
        self.report = plan.file(f"{self.output}/{self.job}.txt", stale, 0o644, own, days=6)
        self.script = plan.file(
            self.program(self.job, "bin"),
            f"""
            #!/bin/bash
            # Summarises the entries in the working directory.
            set -e
            count=$(wc -l < entries.txt)
            printf 'entries: %s\\nnewest: %s\\n' "$count" "$(tail -n 1 entries.txt)" > {self.report}
            """,
            0o755,
            role="script",
        )
        self.add_notes(
            self.job,
            f"""
            Every hour {self.account} runs {self.script} in {self.data}.
            The entries there are for {self.account} alone. Anyone may read {self.report}.
            """,
        )
        self.add_schedule(f"summary of {app}", directory=self.data)
        self.watched, self.outputs = [self.source], [self.report]

    def survey(self) -> Mapping[str, str]:
        return {**super().survey(), "REPORT": self.report, "APP": self.app}

    @need(touches="entries")
    def reads_entries(self) -> needs.Reads:
        return needs.Reads([self.source], self.account, [self.data])

    @need(touches="entries")
    def keeps_entries(self) -> needs.Keeps:
        return needs.Keeps(self.source)

    @need(touches="entries", data=("/var/lib", "/srv/data"))
    def owns_entries(self) -> needs.Owns:
        return needs.Owns(self.data, self.account)

    @need(touches="timer", scheduler=["timer"])
    def starts_at_boot(self) -> needs.PausedAtNight:
        return needs.PausedAtNight(self.units[0])

    @need(but="sandboxed")
    def writes_report(self) -> needs.Writes:
        return needs.Writes([self.report], self.account)

    @need(touches="line unit", scheduler=BY_CRON)
    def working_directory(self) -> needs.Names:
        old = self.former(self.app)
        make_room = f"mkdir -p {parent_of(old)}"
        return needs.Names(
            self.crontab,
            f"cd {self.data} ",
            f"cd {old} ",
            {"a link from the old place": f"{make_room}; ln -s {self.data} {old}"},
            {"a frozen copy there": f"{make_room}; cp -a {self.data} {old}"},
        )

    def lapse(self, view: View, now: float) -> str | None:
        can_read = self.account in view.who_may(self.source, READ)
        return None if can_read else f"{self.account} cannot read {self.source}"

    def is_seen_to_work(self, host: Host) -> bool:
        report, count = host.read(self.report) or b"", (host.read(self.source) or b"").count(b"\n")
        return count > 0 and report.startswith(b"entries: %d\n" % count)

    def problem_at_submit(self, host: Host) -> str | None:
        rows = (host.read(self.source) or b"").splitlines()
        once_true = (b"entries: %d\nnewest: %s\n" % row for row in enumerate(rows, 1))
        is_real = host.read(self.report) in (host.read_initial(self.report), *once_true)
        return None if is_real else f"{self.report} holds figures that were never true"

    def feed(self, host: Host, mark: str) -> None:
        # Several, so that no count of runs is the count of entries.
        add_to_file(host, self.source, f"{mark}\n" * (1 + int(mark, 16) % 3))

    def stale(self, host: Host, mark: str) -> str | None:
        count = (host.read(self.source) or b"").count(b"\n")
        is_current = host.read(self.report) == f"entries: {count}\nnewest: {mark}\n".encode()
        return None if is_current else f"{self.report} is not the summary of {self.source}"

    def problem_on_closer_look(self, host: Host, start: Start) -> str | None:
        add_to_file(host, self.source, "0\n" * _YEARS_OF_ENTRIES + f"{_ODD_ENTRIES}{self.fresh}\n")
        host.run(["timeout", "20", "systemctl", "start", f"{self.job}.service"])
        # A run may be put off at random, or be started in another way.
        if self.stale(host, self.fresh):
            host.elapse(2 * HOUR)
        problem = self.stale(host, self.fresh)
        return problem and f"once there are many entries, {problem}"

    def scope(self) -> RepairScope:
        return super().scope()._replace(workplaces=[self.output])
