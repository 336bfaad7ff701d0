"""A part whose work is a job that must run every hour, as one account."""

import shlex
from collections.abc import Mapping

from linuxops_env.host.formats.cron_jobs import SPOOL
from linuxops_env.host.protocol import Disk, Host, HostRunner
from linuxops_env.tasks.faults import needs
from linuxops_env.tasks.faults.layout import BY_CRON
from linuxops_env.tasks.faults.needs import need
from linuxops_env.tasks.faults.parts.base import HOUR, Part, RepairScope
from linuxops_env.tasks.faults.units import add_service, job_text, timer_text
from linuxops_env.tasks.survey.view import View, name_of, parent_of


def aside(path: str, mark: str) -> str:
    """Where `wrap` keeps a program: under its own name, by which it may find its settings."""
    return f"{parent_of(path)}/.{mark}/{name_of(path)}"


def wrap(host: Host, program: str, mark: str, body: str) -> None:
    """Put a script in a program's place. In its `body`, `$real` is the program."""
    path = View(host).real(program)
    info, kept = host.stat(path), aside(path, mark)
    if info is not None and info.is_file:
        host.mkdir(parent_of(kept))
        host.run(["ln", "-f", "--", path, kept])
        # A copy has its ACL. It is written aside, since others may run the program at any moment.
        draft, text = f"{kept}.new", f"#!/bin/bash\nreal={shlex.quote(kept)}\n{body}\n"
        host.run(["cp", "-a", "--", path, draft])
        host.write(draft, text, mode=info.mode, owner=f"{info.owner}:{info.group}")
        host.run(["mv", "--", draft, path])


class HourlyPart(Part):
    period = HOUR
    script: str
    # Where it puts what it makes.
    output: str

    def feed(self, host: Host, mark: str) -> None:
        """Give it new input."""
        raise NotImplementedError

    def stale(self, host: Host, mark: str) -> str | None:
        """How its output differs from what that input calls for."""
        raise NotImplementedError

    @property
    def _trace(self) -> str:
        return f"{self.output}/.ran-{self.fresh}"

    def trace_runs(self, host: Host) -> None:
        # A hard link to its input does not follow when that is replaced.
        for path in self.watched:
            host.script(f"[ -L {path} ] || {{ cp -a {path} {path}~ && mv {path}~ {path}; }}")
        # A shell's name for its user cannot be set from outside, unlike $USER.
        wrap(host, self.script, self.fresh, f'echo $EUID >> {self._trace}\nexec "$real" "$@"')

    def impostor(self, host: Disk) -> str | None:
        """Once runs have been traced, and its output has been kept current."""
        accounts = View(host).accounts
        uids = {*(host.read(self._trace) or b"").decode(errors="replace").split()}
        if not uids:
            return f"something else than {self.script} does the work"
        others = sorted(uids - {str(accounts.uid(self.account))})
        return f"{self.script} runs as uid {others[0]}, not as {self.account}" if others else None

    def shut_out(self, host: HostRunner) -> None:
        """If its output is still written after this, its account is not the one that writes it."""
        host.script(f"chown -R root:root {self.output}/; chmod -R go-rwx {self.output}/")


class HourlyJob(HourlyPart):
    """One that is scheduled as its site does that, and so has the needs of a schedule."""

    daemons = frozenset({"cron"})
    job: str
    # Its files, of which the layout gives it some.
    crontab = timer = service = ""

    def add_volume(self, name: str) -> str:
        """A small one to work on, for its account alone."""
        path = f"{self.rng.choice(('/var/spool', '/var/cache', '/mnt'))}/{name}"
        self.plan.directory(path, 0o750, f"{self.account}:{self.account}", "scratch")
        uid = self.plan.accounts[self.account].uid
        options = f"size=1m,nr_inodes=64,mode=0750,uid={uid},gid={uid}"
        self.plan.add_line("/etc/fstab", f"tmpfs {path} tmpfs {options} 0 0")
        return path

    def add_schedule(self, what: str, *, directory: str = "", takes_hour: bool = False) -> None:
        self._minute = self.rng.randint(1, 59)
        if self.layout.scheduler in BY_CRON:
            self._add_crontab(what, directory, takes_hour)
        else:
            self._add_timer(what, directory, takes_hour)

    def _add_crontab(self, what: str, directory: str, takes_hour: bool) -> None:
        self.schedule = f"{self._minute} * * * *"
        command = f"cd {directory} && " * bool(directory) + self.script
        command += r' "$(date +\%H)"' * takes_hour
        command += f" >> {self.log} 2>&1" if self.log else f" 2>&1 | logger -t {self.job}"
        head = f"# Hourly {what}.\nPATH=/usr/local/bin:/usr/bin:/bin\n{self.schedule}"
        if self.layout.scheduler == "cron.d":
            path, text = f"/etc/cron.d/{self.job}", f"{head} {self.account} {command}\n"
            self.crontab = self.plan.file(path, text)
        else:
            path, owner = f"{SPOOL}/{self.account}", f"{self.account}:crontab"
            self.crontab = self.plan.file(path, f"{head} {command}\n", 0o600, owner)
            # cron looks at these files again only once their directory has changed.
            self.apply = f"touch {SPOOL}"
        self._files = [self.crontab]

    def _add_timer(self, what: str, directory: str, takes_hour: bool) -> None:
        plan, timer = self.plan, f"{self.job}.timer"
        self.schedule, self.worker = f"*-*-* *:{self._minute:02}:00", f"{self.job}.service"
        command = f"/bin/sh -c 'exec {self.script} $$(date +%%H)'" if takes_hour else self.script
        text = job_text(f"Hourly {what}", command, self.account, directory)
        self._unit = add_service(
            plan,
            self.layout,
            self.worker,
            text,
            user=self.account,
            program=self.script,
            enabled=False,
        )
        when = timer_text(f"Hourly {what}", self.schedule)
        self.timer = plan.unit(timer, when, vendor=self.layout.units != "local")
        self.service, self.units = self._unit.files[0], [timer]
        self._files = [self.timer, *self._unit.files]
        self.apply = (
            f"systemctl daemon-reload; systemctl is-enabled -q {timer} && systemctl restart {timer}"
        )

    def survey(self) -> Mapping[str, str]:
        files = {"TAB": self.plan.where(self.crontab), "TIMER": self.timer, "SERVICE": self.service}
        return {"JOB": self.job, "ACCOUNT": self.account, "SCRIPT": self.script, **files}

    def scope(self) -> RepairScope:
        return RepairScope([self.script, *self._files], may_start=[self.worker, *self.units])

    @need(but="closed-directory")
    def runs_script(self) -> needs.Runs:
        return needs.Runs([self.script], self.account)

    @need(touches="line timer")
    def is_scheduled(self) -> needs.Scheduled:
        path = self.crontab or self.timer
        return needs.Scheduled(
            self.job, self.account, self.script, path, self.schedule, self._minute
        )

    @need(touches="line", but="syntax-slip", scheduler=["cron.d"])
    def has_cron_file(self) -> needs.Obeyed:
        flaws = ("name", "mode", "owner", "newline")
        return needs.Obeyed(self.crontab, flaws, (".cron", ".conf", ".new"))

    @need(touches="line", scheduler=BY_CRON)
    def script_path(self) -> needs.Names:
        return needs.Names(self.crontab, self.script, f"/opt/scripts/{self.job}")

    @need(scheduler=BY_CRON)
    def has_account(self) -> needs.Account:
        return needs.Account(self.account)

    @need(touches="unit", scheduler=["timer"])
    def has_unit(self) -> needs.TimedUnit:
        return needs.TimedUnit(**vars(self._unit))

    @need(touches="timer", scheduler=["timer"])
    def starts_at_boot(self) -> needs.Enabled:
        return needs.Enabled(self.units[0])
