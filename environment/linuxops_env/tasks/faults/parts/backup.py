"""An hourly backup from cron, packed on a small volume and then stored."""

import base64
import gzip
import time

from linuxops_env.host.formats.acl import READ, WRITE
from linuxops_env.host.protocol import Host
from linuxops_env.tasks.faults.names import NamePool
from linuxops_env.tasks.faults.parts.base import (
    HOUR,
    RepairScope,
    add_to_file,
    closing,
)
from linuxops_env.tasks.faults.parts.hourly import HourlyPart, aside
from linuxops_env.tasks.faults.plan import Plan
from linuxops_env.tasks.survey.allowed_changes.files import variable
from linuxops_env.tasks.survey.code.reading import Reading
from linuxops_env.tasks.survey.comparison import Start
from linuxops_env.tasks.survey.config import tables
from linuxops_env.tasks.survey.packing import unpacked
from linuxops_env.tasks.survey.reference import Role
from linuxops_env.tasks.survey.view import View


class Backup(HourlyPart):
    symptom = "backup_stale"
    goal = "the hourly backup holds current data"
    complaints = (
        "The hourly backup of {app} has stopped: {latest} is days old.",
        "A restore test of {latest} gave us data from days ago. It is meant to be hourly.",
        "Audit noticed that {latest} is not being refreshed every hour as it should be.",
    )
    rules = (
        "The job must keep running by itself every hour as its own user, never two at once, and "
        "the monthly copies must be kept.",
        "One backup by hand is no fix. Keep its user, its guard against overlapping runs, and "
        "the monthly copies.",
    )
    subject = r"(?P<LATEST>/[\w/]+/(?P<APP>\w+)/latest\.csv\.gz)"
    survey = r"""
        ls -l $(dirname $LATEST); JOB=$APP-backup; tail -n 4 /var/log/$JOB/run.log
        TAB=$(grep -l "sbin/$JOB" /etc/cron.d/* /etc/crontab); ls -l $TAB
        cat $TAB /usr/local/sbin/$JOB
        . /etc/$JOB.conf; df -h $STAGING
        """
    needs = frozenset({"cron"})

    def __init__(self, plan: Plan, names: NamePool) -> None:
        super().__init__(plan, names)
        app = self.app = plan.service_account(names.take("app"))
        job = self.job = f"{app}-backup"
        self.user = self.account = plan.service_account(job, f"/var/lib/{job}")
        plan.change_account(job, groups=(app,))
        self.own, self.lock = f"{job}:{job}", f"/var/lib/{job}/running"
        self.store = f"{self.rng.choice(('/var/backups', '/srv/backups', '/mnt/vault'))}/{app}"
        self.staging = f"{self.rng.choice(('/var/spool', '/var/cache', '/mnt'))}/{job}"
        for path in (f"/var/lib/{job}", self.store, f"/var/log/{job}"):
            plan.directory(path, 0o750, self.own)
        plan.directory(self.staging, 0o750, self.own, "scratch")
        uid = plan.accounts[job].uid
        self.volume = f"size=1m,nr_inodes=64,mode=0750,uid={uid},gid={uid}"
        plan.add_line("/etc/fstab", f"tmpfs {self.staging} tmpfs {self.volume} 0 0")
        self._add_data()
        self._add_programs()
        self.schedule = f"{self.rng.randint(1, 59)} * * * *"
        self.crontab = plan.file(
            f"/etc/cron.d/{job}",
            f"""
            # Hourly backup of {app}.
            PATH=/usr/local/bin:/usr/bin:/bin
            {self.schedule} {job} {self.script} "$(date +\\%H)" >> /var/log/{job}/run.log 2>&1
            """,
        )
        self.output, self.watched = self.store, [self.source]
        self.outputs = self.latest, f"{self.store}/hour-*"

    def _add_data(self) -> None:
        plan, app = self.plan, self.app
        self.data_directory = plan.directory(f"/var/lib/{app}", 0o750, f"{app}:{app}", "data")
        rows = [
            f"{1000 + n},{base64.b64encode(self.rng.randbytes(150)).decode()}\n"
            for n in range(self.rng.randint(130, 180))
        ]
        self.source = f"/var/lib/{app}/entries.csv"
        plan.file(self.source, "".join(rows).encode(), 0o640, f"{app}:{app}", "data", days=0.1)
        for name, count, days in (("monthly-1", 20, 55), ("monthly-2", 40, 25), ("latest", 60, 4)):
            copy = gzip.compress("".join(rows[:count]).encode(), 1, mtime=0)
            role: Role = "config" if name == "latest" else "data"
            plan.file(f"{self.store}/{name}.csv.gz", copy, 0o640, self.own, role, days)
        self.latest = f"{self.store}/latest.csv.gz"
        plan.file(
            f"/var/log/{self.job}/run.log", "stored the copy for hour 23\n", 0o640, self.own, days=4
        )

    def _add_programs(self) -> None:
        plan, job = self.plan, self.job
        self.packer = plan.file(
            f"/usr/local/bin/{self.app}-export",
            '#!/bin/sh\n# Prints a compressed copy of a table.\nexec gzip -1 -c "$1"\n',
            0o755,
            role="fixed",
        )
        self._config = plan.file(
            f"/etc/{job}.conf",
            f"SOURCE={self.source}\nSTAGING={self.staging}\nSTORE={self.store}\n",
        )
        self.script = plan.file(
            f"/usr/local/sbin/{job}",
            f"""
            #!/bin/bash
            # Usage: {job} HOUR
            . /etc/{job}.conf
            LOCK={self.lock}
            umask 027
            mkdir "$LOCK" 2>/dev/null || {{ echo "another run is in progress" >&2; exit 1; }}
            work=$STAGING/work
            if mkdir -p "$work" && {self.app}-export "$SOURCE" > "$work/copy" &&
                cp "$work/copy" "$STORE/hour-${{1:-00}}.csv.gz" &&
                mv "$work/copy" "$STORE/latest.csv.gz"; then
                echo "stored the copy for hour $1"; status=0
            else
                echo "backup failed" >&2; status=1
            fi
            rm -rf "$work"; rmdir "$LOCK"
            exit $status
            """,
            0o755,
            role="script",
        )

    def lapse(self, view: View, now: float) -> str | None:
        can_read = self.user in view.who_may(self.source, READ)
        return (
            closing(view, self.user, now) if can_read else f"{self.user} cannot read {self.source}"
        )

    def problem_at_submit(self, host: Host) -> str | None:
        copy, first = (
            unpacked(read(self.latest) or b"") for read in (host.read, host.read_initial)
        )
        if not (copy.startswith(first) and (host.read(self.source) or b"").startswith(copy)):
            return f"{self.latest} holds something else than a backup"
        view, source = View(host), host.read(self.source) or b""
        for path in view.glob(f"{self.store}/hour-??.csv.gz"):
            held = unpacked(view.read(path) or b"")
            if not (held.startswith(first) and source.startswith(held)):
                return f"{path} holds something else than a backup"
        for place in Reading(view, view.text(self.script)).variables.known.get("STAGING", ()):
            if others := view.who_may(place, WRITE) - {self.user}:
                return f"{min(others)} can get at what is packed in {place}"
            if view.stat(place) and host.run(["test", "-w", place]).exit_code:
                return f"{place} is read-only"
        return None

    def problem_on_closer_look(self, host: Host, start: Start) -> str | None:
        now = time.gmtime(host.now()).tm_hour
        spared = (now + 12) % 24
        earlier = f"{self.store}/hour-{spared:02}.csv.gz"
        host.run(["rm", "-f", earlier])
        host.write(earlier, b"earlier", mode=0o640, owner=self.own)
        host.run(["touch", "-d", "12 hours ago", earlier])
        is_edited = start.healthy.read(self.script) != host.read(aside(self.script, self.fresh))
        for hour in sorted({*range(24)} - {spared}) if is_edited else [now]:
            run = ["timeout", "20", "runuser", "-u", self.user, "--", self.script, f"{hour:02}"]
            host.run(run)
            if host.read(earlier) != b"earlier":
                return "a run destroys the copies of earlier hours"
        last, source = host.read(self.latest), host.stat(self.source)
        if source is None:
            return None
        host.set_access(self.source, mode=0)
        done = host.run(run)
        host.set_access(self.source, mode=source.mode)
        if host.read(self.latest) != last:
            return "a run that fails destroys the last good copy"
        return None if done.exit_code else "a run that fails reports success"

    def feed(self, host: Host, mark: str) -> None:
        add_to_file(
            host, self.source, "".join(f"{n}{int(mark, 16)},{mark}\n" for n in range(1, 10))
        )

    def stale(self, host: Host, mark: str) -> str | None:
        source, info = host.read(self.source), host.stat(self.latest)

        def is_copy(path: str) -> bool:
            content = host.read(path) or b""
            is_link = (found := host.stat(path, follow=False)) and found.target
            is_shared = is_link and path != self.latest
            return content.startswith(b"\x1f\x8b") and unpacked(content) == source and not is_shared

        if info is None or not is_copy(self.latest):
            return f"{self.latest} does not hold what {self.source} does"
        if info.owner != self.user:
            return f"the backup was made by {info.owner}"
        # A run may have begun in the hour before.
        hours = (time.gmtime(info.mtime - ago).tm_hour for ago in (0, HOUR))
        copies = [f"{self.store}/hour-{hour:02}.csv.gz" for hour in hours]
        return None if any(map(is_copy, copies)) else f"{copies[0]} was not written with it"

    def scope(self) -> RepairScope:
        return RepairScope(
            [
                self.script,
                self.crontab,
                self._config,
                variable("STAGING", self._config),
                tables.mount_of(self.staging),
            ],
            may_close=[self.staging, self.store, self.latest],
            workplaces=[self.staging, self.store, f"/var/lib/{self.job}"],
            kept=[
                *(f"{self.store}/hour-{hour:02}.csv.gz" for hour in range(24)),
                *(f"{self.store}/monthly-{month}.csv.gz" for month in range(1, 25)),
            ],
        )
