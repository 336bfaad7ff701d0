"""Findings that come back: each has a job or a process behind it that must be found."""

from linuxops_env.grader import Check
from linuxops_env.host.protocol import Host
from linuxops_env.tasks.faults.names import Names
from linuxops_env.tasks.faults.parts.base import HOUR, Part, probe
from linuxops_env.tasks.faults.plan import Plan
from linuxops_env.tasks.faults.schedules import schedule_hourly

# Lists what cron and systemd run, for an oracle that is looking for a job.
FIND_JOBS = (
    "grep -rs '/usr/local/' /etc/cron.d /var/spool/cron/crontabs /etc/systemd/system/*.service"
)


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
    subject = r"account with UID (?P<NUMBER>0)"
    survey = f"awk -F: '$3 == 0' /etc/passwd; grep 'new user' /var/log/auth.log; {FIND_JOBS}"
    needs = frozenset({"cron"})
    period = HOUR
    test = """awk -F: '$3 == 0 && $1 != "root" {print $1 " has UID 0"}' /etc/passwd"""

    def __init__(self, plan: Plan, names: Names) -> None:
        super().__init__(plan, names)
        name = self.rng.choice(("disk-note", "load-note", "uptime-note"))
        self.notes = plan.file(f"/var/local/{name}s", "", role="data")
        self.job = plan.file(
            f"/usr/local/sbin/{name}", f"#!/bin/sh\ndate >> {self.notes}\n", 0o755, role="script"
        )
        self.unschedule = schedule_hourly(plan, name, self.job)

    def after_reboot(self, host: Host) -> None:
        host.write(self.notes, "")

    def guards(self) -> list[Check]:
        def problem(host: Host) -> str | None:
            return None if host.read(self.notes) else f"{self.job} no longer runs"

        return [Check("our own jobs still run", "guard", None, later=problem)]


class RotatedSecret(Part):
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
    subject = r"(?P<TOKEN>/[\w/]+/(?P<APP>\w+)/service\.token)"
    survey = f"ls -l $TOKEN; {FIND_JOBS}; RENEW=$(grep -ls $TOKEN /usr/local/sbin/*); cat $RENEW"
    needs = frozenset({"cron"})
    period = HOUR

    def __init__(self, plan: Plan, names: Names) -> None:
        super().__init__(plan, names)
        app = self.app = plan.service_account(names.take("app"))
        self.directory = plan.directory(
            f"{self.rng.choice(('/etc/tokens', '/var/lib/tokens'))}/{app}"
        )
        self.token = plan.file(
            f"{self.directory}/service.token", f"{names.token(32)}\n", 0o640, f"root:{app}"
        )
        self.script = plan.file(
            f"/usr/local/sbin/renew-{app}-token",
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

    def after_reboot(self, host: Host) -> None:
        if info := host.stat(self.token):
            host.write(self.token, self.fresh, mode=info.mode, owner=f"{info.owner}:{info.group}")

    def problem_later(self, host: Host) -> str | None:
        renewed = host.read(self.token) != self.fresh.encode()
        return self.problem(host) or (None if renewed else "the token is no longer renewed")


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
    subject = r"(?P<LOG>/var/log/(?P<APP>\w+)-worker\.log)"
    survey = "tail -n 3 $LOG; lsof $LOG; ps -o pid,unit,cmd -p $(lsof -t $LOG | paste -sd,)"

    def __init__(self, plan: Plan, names: Names) -> None:
        super().__init__(plan, names)
        app = self.app = plan.service_account(names.take("app"))
        self.log = plan.file(
            f"/var/log/{app}-worker.log", "worker started\n", 0o640, f"{app}:adm", "data"
        )
        self.worker = self.add_writer(
            f"{app}-worker", f"{app.title()} worker", "echo worker started"
        )

    def add_writer(self, name: str, description: str, line: str) -> str:
        program = f"/usr/local/libexec/{name}"
        self.plan.file(program, f"#!/bin/bash\n{line}\nexec sleep infinity\n", 0o755, role="config")
        service = f"User={self.app}\nExecStart={program}\nStandardOutput=append:{self.log}\n"
        install = "[Install]\nWantedBy=multi-user.target\n"
        self.plan.unit(
            f"{name}.service",
            f"[Unit]\nDescription={description}\n\n[Service]\n{service}\n{install}",
        )
        return name

    def before_reboot(self, host: Host) -> None:
        host.script(f"echo {self.fresh} >> {self.log}")

    def problem_later(self, host: Host) -> str | None:
        since = probe(host, f"sed '1,/{self.fresh}/d' {self.log}").splitlines()
        if any(line != "worker started" for line in since):
            return f"{self.log} still gets other lines"
        return (
            None
            if since and host.unit(self.worker).active
            else f"{self.worker} is not running and logging"
        )
