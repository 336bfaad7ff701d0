"""Which crontabs cron has loaded, and the checks that each must pass."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Final, NamedTuple

from linuxops_env.host.formats.crontabs import CronJob, is_part_name, parse_crontab
from linuxops_env.host.sim.kernel.files import Files, decode
from linuxops_env.host.sim.kernel.inodes import Inode
from linuxops_env.host.sim.kernel.journal_entries import ERROR, INFO
from linuxops_env.host.sim.kernel.machine import Machine

SYSTEM_CRONTAB: Final = "/etc/crontab"
SYSTEM_DIRECTORY: Final = "/etc/cron.d"
SPOOL: Final = "/var/spool/cron/crontabs"

Log = Callable[[str, int], None]
# Virtual time stands still within a step, so the time of a change is not enough to show it.
_Version = tuple[float, bytes | tuple[int, ...]] | None


class _Table(NamedTuple):
    version: _Version
    jobs: tuple[CronJob, ...]


class Tables(NamedTuple):
    """By path. Each job names its user. `watched` are the files whose change starts a new scan."""

    loaded: Mapping[str, _Table] = {}
    watched: tuple[tuple[str, _Version], ...] = ()
    retries: bool = True

    @property
    def jobs(self) -> list[CronJob]:
        return [job for table in self.loaded.values() for job in table.jobs]

    def refreshed(self, machine: Machine, log: Log) -> "Tables":
        """As in cron, a user's crontab that was changed in place goes unnoticed."""
        files = machine.files
        if not self.retries and all(_version(files.find(p)) == seen for p, seen in self.watched):
            return self
        loaded, retries = {}, False
        watched = [SYSTEM_CRONTAB, SYSTEM_DIRECTORY, SPOOL]
        for path, user in _candidates(files):
            name = user or "*system*" + path.removeprefix(SYSTEM_CRONTAB).rpartition("/")[2]
            source = _Source(machine, path, user, name, log)
            watched += [] if user or path == SYSTEM_CRONTAB else [path]
            if table := source.load(self.loaded.get(path)):
                loaded[path] = table
            retries |= table is None and user is None
        return Tables(loaded, tuple((p, _version(files.find(p))) for p in watched), retries)


def _version(inode: Inode | None) -> _Version:
    if inode is None:
        return None
    return inode.mtime, tuple(inode.entries.values()) if inode.is_dir else bytes(inode.data)


def _candidates(files: Files) -> Iterator[tuple[str, str | None]]:
    if files.find(SYSTEM_CRONTAB, follow=False):
        yield SYSTEM_CRONTAB, None
    with suppress(OSError):
        for name in filter(is_part_name, sorted(files.listdir(SYSTEM_DIRECTORY))):
            yield f"{SYSTEM_DIRECTORY}/{name}", None
    with suppress(OSError):
        for name in sorted(files.listdir(SPOOL)):
            if not name.startswith((".", "tmp.")):
                yield f"{SPOOL}/{name}", name


class _Source(NamedTuple):
    """One crontab file. `name` is what the log calls it."""

    machine: Machine
    path: str
    user: str | None
    name: str
    log: Log

    def load(self, earlier: _Table | None) -> _Table | None:
        """None if the file may not be trusted. One with a mistake in it has no jobs."""
        shown = self.path.removeprefix("/var/spool/cron/")
        if self.user and self.user not in self.machine.accounts.user_by_name:
            self._report("ORPHAN", "no passwd entry")
            return None
        if refusal := self._refusal():
            self._report(refusal, shown)
            return None
        inode = self.machine.files.stat(self.path)
        if earlier is not None and earlier.version == _version(inode):
            return earlier
        if earlier is not None:
            self._report("RELOAD", shown)
        self.machine.budget.spend(20 * inode.data.count(b"\n") + (len(inode.data) >> 1))
        return _Table(_version(inode), self._jobs(decode(inode.data)))

    def _refusal(self) -> str | None:
        entry = self.machine.files.lstat(self.path)
        inode = entry if self.user else self.machine.files.find(self.path)
        if entry.is_link and self.user:
            return "CAN'T OPEN"
        if entry.is_link and entry.uid:
            return "WRONG SYMLINK OWNER"
        if inode is None:
            return "CAN'T OPEN SYMLINK"
        if inode.uid not in (0, self.machine.accounts.uid(self.user or "0")):
            return "WRONG FILE OWNER"
        if not inode.is_file:
            return "NOT A REGULAR FILE"
        if self.user and inode.permissions != 0o600:
            return "INSECURE MODE (mode 0600 expected)"
        if inode.mode & 0o022:
            return "INSECURE MODE (group/other writable)"
        return "NUMBER OF HARD LINKS > 1" if inode.nlink > 1 else None

    def _jobs(self, text: str) -> tuple[CronJob, ...]:
        crontab = parse_crontab(text, system=self.user is None)
        jobs = tuple(job if job.user else job._replace(user=self.user) for job in crontab.jobs)
        known = self.machine.accounts.user_by_name
        mistakes = [(problem.line, problem.reason) for problem in crontab.problems]
        mistakes += [(job.line, "bad username") for job in jobs if job.user not in known]
        if mistakes:
            what = f"crontab for user {self.user}" if self.user else self.path
            self.log(f"Error: {min(mistakes)[1]}; while reading {what}", ERROR)
            reason = "Syntax error"
        elif crontab.too_long:
            reason = "crontab must not be longer than 10000 lines"
        elif crontab.lacks_final_newline:
            reason = "Missing newline before EOF"
        else:
            return jobs
        self._report("ERROR", f"{reason}, this crontab file will be ignored")
        return ()

    def _report(self, event: str, detail: str) -> None:
        self.log(f"({self.name}) {event} ({detail})", INFO)
