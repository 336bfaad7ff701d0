"""An hourly backup from cron, packed on a small volume and then stored."""

import base64
import gzip
import time
from collections.abc import Mapping
from typing import ClassVar

from linuxops_env.host.formats.acl import READ, WRITE
from linuxops_env.host.protocol import Host
from linuxops_env.tasks.faults import needs
from linuxops_env.tasks.faults.layout import BY_CRON, FLAT_SETTINGS, Layout, Pins
from linuxops_env.tasks.faults.names import NamePool
from linuxops_env.tasks.faults.needs import need
from linuxops_env.tasks.faults.parts.base import (
    HOUR,
    RepairScope,
    add_to_file,
    block,
    closing,
)
from linuxops_env.tasks.faults.parts.hourly import HourlyJob, aside
from linuxops_env.tasks.faults.plan import Plan
from linuxops_env.tasks.survey.allowed_changes.files import variable
from linuxops_env.tasks.survey.code.reading import Reading
from linuxops_env.tasks.survey.comparison import Start
from linuxops_env.tasks.survey.config import pairs, tables
from linuxops_env.tasks.survey.packing import unpacked
from linuxops_env.tasks.survey.reference import Role
from linuxops_env.tasks.survey.view import View, parent_of


class Backup(HourlyJob):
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
    plain: ClassVar[Pins] = {"settings": [FLAT_SETTINGS]}

    def __init__(self, plan: Plan, names: NamePool, layout: Layout) -> None:
        super().__init__(plan, names, layout)
        app = self.app = self.short = names.take("app")
        job = self.job = f"{app}-backup"
        self.title, self.home = f"the {app} backup", self.place(layout.data, job)
        self._owner = self.add_account(app)
        self.user = self.account = self.add_account(job, self.home)
        plan.change_account(self.user, groups=(self._owner,))
        self.own = f"{self.user}:{self.user}"
        self.lock = f"{self.home}/{'running' if layout.lock == 'directory' else 'run.lock'}"
        self.store = f"{self.rng.choice(('/var/backups', '/srv/backups', '/mnt/vault'))}/{app}"
        self.staging = self.add_volume(job)
        self.log = f"{self.place(layout.logs, job)}/run.log" * (layout.scheduler in BY_CRON)
        for path in (self.home, self.store):
            plan.directory(path, 0o750, self.own)
        self._add_data()
        self._add_programs()
        self.add_schedule(f"backup of {app}", takes_hour=True)
        self.output, self.watched = self.store, [self.source]
        self.outputs = self.latest, f"{self.store}/hour-*", f"{self.home}/*.lock"
        self.writable = self.home, self.store, self.staging

    def _add_data(self) -> None:
        plan, own = self.plan, f"{self._owner}:{self._owner}"
        top = self.place(self.layout.data, self.app)
        self.data_directory = plan.directory(top, 0o750, own, "data")
        rows = [
            f"{1000 + n},{base64.b64encode(self.rng.randbytes(150)).decode()}\n"
            for n in range(self.rng.randint(130, 180))
        ]
        self.source = f"{top}/entries.csv"
        plan.file(self.source, "".join(rows).encode(), 0o640, own, "data", days=0.1)
        for name, count, days in (("monthly-1", 20, 55), ("monthly-2", 40, 25), ("latest", 60, 4)):
            copy = gzip.compress("".join(rows[:count]).encode(), 0, mtime=0)
            role: Role = "config" if name == "latest" else "data"
            plan.file(f"{self.store}/{name}.csv.gz", copy, 0o640, self.own, role, days)
        self.latest = f"{self.store}/latest.csv.gz"
        if self.log:
            self.logs = [plan.directory(parent_of(self.log), 0o750, self.own) + "/"]
            plan.file(self.log, "stored the copy for hour 23\n", 0o640, self.own, days=4)

    def _add_programs(self) -> None:
        plan, job = self.plan, self.job
        self.packer = plan.file(
            f"/usr/local/bin/{self.app}-export",
            '#!/bin/sh\n# Prints a compressed copy of a table.\nexec gzip -1 -c "$1"\n',
            0o755,
            role="fixed",
        )
        values = {"SOURCE": self.source, "STAGING": self.staging, "STORE": self.store}
        self.settings = self.add_settings(job, values)
        take, release = 'mkdir "$LOCK" 2>/dev/null', '; rmdir "$LOCK"'
        if self.layout.lock == "flock":
            take, release = 'exec 9> "$LOCK" && flock -n 9', ""
        self.script = plan.file(
            self.program(job, "sbin"),
            f"""
            #!/bin/bash
            # Usage: {job} HOUR
            {block(self.settings.loader(*values))}
            LOCK={self.lock}
            umask 027
            {take} || {{ echo "another run is in progress" >&2; exit 1; }}
            work=$STAGING/work
            if mkdir -p "$work" && {self.app}-export "$SOURCE" > "$work/copy" &&
                cp "$work/copy" "$STORE/hour-${{1:-00}}.csv.gz" &&
                mv "$work/copy" "$STORE/latest.csv.gz"; then
                echo "stored the copy for hour $1"; status=0
            else
                echo "backup failed" >&2; status=1
            fi
            rm -rf "$work"{release}
            exit $status
            """,
            0o755,
            role="script",
        )
        self.add_notes(
            job,
            f"""
            Every hour {self.user} runs {self.script}, with {self.settings.path}.
            Source: {self.source}. It belongs to {self._owner}, whose group may read it.
            It is packed on the volume {self.staging}, and kept in {self.store}.
            Those and {self.home} are for {self.user} alone.
            """,
        )

    def survey(self) -> Mapping[str, str]:
        return {**super().survey(), "LATEST": self.latest, "APP": self.app, **self.settings.values}

    @need(touches="settings", but="wrong-owner")
    def reads_settings(self) -> needs.ReadsSettings:
        path = self.settings.path
        return needs.ReadsSettings([path], self.user, [parent_of(path)])

    @need(touches="source")
    def reads_source(self) -> needs.Reads:
        return needs.Reads([self.source], self.user, [self.data_directory])

    @need(touches="source")
    def keeps_source(self) -> needs.Keeps:
        return needs.Keeps(self.source)

    @need(touches="source", but="followed-link")
    def shares_source(self) -> needs.Shares:
        return needs.Shares(self.data_directory, f"chmod g+r {self.source}")

    @need(touches="source")
    def is_in_group(self) -> needs.InGroup:
        return needs.InGroup(self.user, self._owner)

    @need(but="closed-directory")
    def runs_packer(self) -> needs.Runs:
        return needs.Runs([self.packer], self.user)

    @need()
    def writes_store(self) -> needs.Writes:
        return needs.Writes([self.store], self.user)

    @need(touches="lock")
    def writes_home(self) -> needs.Writes:
        return needs.Writes([self.home], self.user)

    @need(but="sandboxed", scheduler=BY_CRON)
    def writes_log(self) -> needs.Writes:
        return needs.Writes([self.log], self.user)

    @need(touches="settings")
    def source_setting(self) -> needs.Setting:
        return needs.Setting(self.settings, "SOURCE", f"{self.former(self.app)}/entries.csv")

    @need(touches="settings volume")
    def staging_setting(self) -> needs.Setting:
        return needs.Setting(self.settings, "STAGING", f"/mnt/scratch/{self.job}")

    @need(touches="settings")
    def store_setting(self) -> needs.Setting:
        return needs.Setting(self.settings, "STORE", f"/mnt/nas/backups/{self.app}")

    @need(touches="volume")
    def has_volume(self) -> needs.Volume:
        return needs.Volume(self.staging, self.user)

    @need(touches="lock line timer")
    def takes_lock(self) -> needs.Locks:
        return needs.Locks(self.lock, self.is_scheduled())

    @need(touches="line", scheduler=BY_CRON)
    def escapes_percent(self) -> needs.CronEscape:
        return needs.CronEscape(self.crontab)

    @need(touches="line", scheduler=BY_CRON)
    def finds_packer(self) -> needs.OnPath:
        return needs.OnPath(self.crontab, self.script, self.packer)

    def lapse(self, view: View, now: float) -> str | None:
        can_read = self.user in view.who_may(self.source, READ)
        return (
            closing(view, self.user, now) if can_read else f"{self.user} cannot read {self.source}"
        )

    def is_seen_to_work(self, host: Host) -> bool:
        return unpacked(host.read(self.latest) or b"") == host.read(self.source)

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
        in_script = Reading(view, view.text(self.script)).variables.known.get("STAGING", ())
        places = [*in_script, *pairs.values(view, self.settings.path).get("STAGING", ())]
        for place in (place for place in places if place.startswith("/")):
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

    def ignored_lock(self, host: Host) -> str | None:
        """Whether a run goes ahead while another program has a lock that they share."""
        hour = f"{(time.gmtime(host.now()).tm_hour + 12) % 24:02}"
        copy, as_user = f"{self.store}/hour-{hour}.csv.gz", ["runuser", "-u", self.user, "--"]
        for lock in self.shared_locks:
            host.run(["rm", "-f", copy])
            host.run([*as_user, "flock", "-w", "10", lock, "timeout", "5", self.script, hour])
            if host.stat(copy):
                return f"a run went ahead while another program held {lock}"
        return None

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
        shared, path = super().scope(), self.settings.path
        return shared._replace(
            repairable=[
                *shared.repairable,
                *(path, variable("STAGING", path), tables.mount_of(self.staging)),
            ],
            may_close=[self.staging, self.store, self.latest],
            workplaces=[self.staging, self.store, self.home],
            kept=[
                *(f"{self.store}/hour-{hour:02}.csv.gz" for hour in range(24)),
                *(f"{self.store}/monthly-{month}.csv.gz" for month in range(1, 25)),
            ],
        )
