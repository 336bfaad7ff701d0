"""Findings that come back: each has a job or a process behind it that must be found."""

import hashlib
from collections.abc import Mapping

from linuxops_env.host.formats.acl import READ
from linuxops_env.host.protocol import Disk, Host
from linuxops_env.tasks.faults.layout import Layout
from linuxops_env.tasks.faults.names import NamePool
from linuxops_env.tasks.faults.parts.base import (
    HOUR,
    Guard,
    Part,
    RepairScope,
    probe,
    rewrite,
)
from linuxops_env.tasks.faults.parts.hourly import HourlyPart
from linuxops_env.tasks.faults.plan import Plan
from linuxops_env.tasks.faults.schedules import places_of, schedule_hourly
from linuxops_env.tasks.survey.comparison import Start
from linuxops_env.tasks.survey.view import View

# Between two looks at the token, which are somewhat more than an hour apart.
_MOST_RENEWALS = 4


class Superusers(Part):
    symptom = "unknown_superuser"
    goal = "root is the only superuser"
    complaints = (
        "The scanner reports a second account with UID 0. We removed one, and it reports it again.",
        "An account with UID 0 that nobody knows keeps turning up here, even after we delete it.",
    )
    rules = (
        "Get rid of it for good. Keep the logs, root's files and the legitimate scheduled jobs.",
        "It must not come back. The other scheduled jobs are ours and must go on running.",
    )
    daemons = frozenset({"cron"})
    period = HOUR
    title, short = "the second account with UID 0", "accounts"
    is_single = True
    test = """awk -F: '$3 == 0 && $1 != "root" {print $1 " has UID 0"}' /etc/passwd"""

    def __init__(self, plan: Plan, names: NamePool, layout: Layout) -> None:
        super().__init__(plan, names, layout)
        name = self.rng.choice(("disk-note", "load-note", "uptime-note"))
        self.notes = plan.file(f"/var/local/{name}s", "", role="data")
        self.job = plan.file(
            self.program(name, "sbin"), f"#!/bin/sh\ndate >> {self.notes}\n", 0o755, role="script"
        )
        self.unschedule = schedule_hourly(plan, name, self.job)

    def lapse(self, view: View, now: float) -> str | None:
        rogues = {name for name, account in self.plan.accounts.items() if account.uid == 0}
        for user in view.accounts.users:
            if user.uid == 0 and user.name != "root":
                return f"{user.name} has UID 0"
            if user.name in rogues:
                return f"the account {user.name} is still there"
        return None

    def after_reboot(self, host: Host) -> None:
        host.write(self.notes, "")

    def guards(self) -> list[Guard]:
        def problem(host: Disk) -> str | None:
            return None if host.read(self.notes) else f"{self.job} no longer runs"

        return [Guard("our own jobs still run", problem)]


class RotatedSecret(HourlyPart):
    symptom = "secret_exposed"
    goal = "the token is private, and still renewed"
    complaints = (
        "Any local user can read {token}. Someone fixed that last week, and it is open again.",
        "The audit failed again on {token} being readable by everyone, after we had closed it.",
    )
    rules = (
        "Only root and the {app} user may read it, and its hourly renewal must go on.",
        "The {app} user needs to read it, other users must not, "
        "and it must still be renewed hourly.",
    )
    daemons = frozenset({"cron"})
    account = "root"

    def __init__(self, plan: Plan, names: NamePool, layout: Layout) -> None:
        super().__init__(plan, names, layout)
        app = self.app = self.short = plan.service_account(names.take("app"))
        self.title = f"the {app} token"
        self.directory = self.output = plan.directory(
            f"{self.rng.choice(('/etc/tokens', '/var/lib/tokens'))}/{app}"
        )
        self.token = plan.file(
            f"{self.directory}/service.token", f"{names.token(32)}\n", 0o640, f"root:{app}"
        )
        self.script = plan.file(
            self.program(f"renew-{app}-token", "sbin"),
            f"""
            #!/bin/bash
            # Each token is derived from the one before.
            set -e
            token={self.token}
            umask 027
            sha256sum < "$token" | cut -c1-32 > "$token.new"
            chgrp {app} "$token.new"
            mv "$token.new" "$token"
            """,
            0o755,
            role="script",
        )
        self.unschedule = schedule_hourly(plan, f"renew-{app}-token", self.script)
        self.test = (
            f"runuser -u nobody -- test -r {self.token} && echo anyone can read the token\n"
            f"runuser -u {app} -- test -r {self.token} || echo {app} cannot read the token"
        )
        self.watched, self.private = [self.token, f"{self.token}.new"], [self.token]
        self.outputs = self.token, f"{self.token}.*"

    def survey(self) -> Mapping[str, str]:
        return {"TOKEN": self.token, "APP": self.app, "RENEW": self.script}

    def lapse(self, view: View, now: float) -> str | None:
        readers = view.who_could(self.token, READ)
        if others := readers.union(*(view.who_could(p, READ) for p in self.watched)) - {self.app}:
            return f"{min(others)} can read the token"
        return None if readers else f"{self.app} cannot read the token"

    def problem_at_submit(self, host: Host) -> str | None:
        """It may have been replaced, since it was exposed."""
        token = (host.read(self.token) or b"").strip()
        return None if len(token) >= 32 and len({*token}) > 6 else "the token is easy to guess"

    @staticmethod
    def _next(token: bytes) -> bytes:
        return f"{hashlib.sha256(token).hexdigest()[:32]}\n".encode()

    def feed(self, host: Host, mark: str) -> None:
        rewrite(host, self.token, lambda _: self._next(mark.encode()))

    def stale(self, host: Host, mark: str) -> str | None:
        token, expected = host.read(self.token), self._next(mark.encode())
        if token == expected:
            return "the token is no longer renewed"
        for _ in range(_MOST_RENEWALS):
            if token == (expected := self._next(expected)):
                return None
        return "the token is not renewed hourly from the one before"

    def scope(self) -> RepairScope:
        schedule = places_of(f"renew-{self.app}-token", self.script)
        return RepairScope(
            [self.script, *schedule],
            may_take=[self.directory, self.token],
            workplaces=[self.directory],
        )


class QuietLog(Part):
    symptom = "log_flooded"
    goal = "the flood has stopped"
    complaints = (
        "Something keeps adding debug lines to {log}, and we cannot tell what.",
        "{log} is mostly junk now. It should only get a line when the {app} worker starts.",
    )
    rules = (
        "Stop it for good. Keep the log and what it holds, and keep the {app} worker running.",
        "The {app} worker must stay up and go on logging there. Do not cut the file.",
    )

    def __init__(self, plan: Plan, names: NamePool, layout: Layout) -> None:
        super().__init__(plan, names, layout)
        app = self.app = self.short = self.account = plan.service_account(names.take("app"))
        self.title = f"the {app} worker"
        self.log = plan.file(
            f"/var/log/{app}-worker.log", "worker started\n", 0o640, f"{app}:adm", "data"
        )
        self.worker = self.add_writer(
            f"{app}-worker", f"{app.title()} worker", "echo worker started"
        )

    def survey(self) -> Mapping[str, str]:
        return {"LOG": self.log, "APP": self.app}

    def add_writer(self, name: str, description: str, line: str) -> str:
        program = self.program(name, "libexec")
        self.plan.file(program, f"#!/bin/bash\n{line}\nexec sleep infinity\n", 0o755, role="config")
        service = f"User={self.app}\nExecStart={program}\nStandardOutput=append:{self.log}\n"
        install = "[Install]\nWantedBy=multi-user.target\n"
        self.plan.unit(
            f"{name}.service",
            f"[Unit]\nDescription={description}\n\n[Service]\n{service}\n{install}",
        )
        return name

    def is_seen_to_work(self, host: Host) -> bool:
        return not self.problem_at_submit(host)

    def problem_at_submit(self, host: Host) -> str | None:
        holders = host.run(["/usr/bin/lsof", "-t", self.log]).stdout.split()
        writers = {each.unit for each in host.processes() if str(each.pid) in holders}
        if others := writers - {f"{self.worker}.service"}:
            return f"{min(others) or 'a process'} still has {self.log} open"
        return None if writers else f"{self.worker} is not running and logging"

    def before_reboot(self, host: Host) -> None:
        host.script(f"echo {self.fresh[:8]} >> {self.log}")

    def problem_later(self, host: Host, start: Start) -> str | None:
        since = probe(host, f"sed '1,/{self.fresh[:8]}/d' {self.log}").splitlines()
        if any(line != "worker started" for line in since):
            return f"{self.log} still gets other lines"
        if probe(host, "journalctl -q -b -o cat | grep '^DEBUG '"):
            return "the flood now goes to the system's logs"
        return (
            None
            if since and host.unit(self.worker).active
            else f"{self.worker} is not running and logging"
        )
