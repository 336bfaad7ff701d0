"""logrotate: decides which logs are due, and runs their scripts around each rotation."""

import re
import time
from calendar import timegm
from contextlib import suppress
from typing import Final

from linuxops_env.host.formats.acl import Credentials
from linuxops_env.host.formats.spans import DAY
from linuxops_env.host.sim.kernel.files import Files, decode
from linuxops_env.host.sim.kernel.inodes import Inode
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.libc.options import Options
from linuxops_env.host.sim.services.logrotate.config import Block, Reader, split_ownership
from linuxops_env.host.sim.services.logrotate.rotation import Rotation, RotationError

_LOGROTATE = Options("d|debug f|force v|verbose s|state= skip-state-lock version")
_STATE_FILE: Final = "/var/lib/logrotate/status"
_STATE_LINE: Final = re.compile(r'"(.*)" ([0-9]{4}-[0-9]{1,2}-[0-9]{1,2}-[0-9:]{5,8})')
_DEBUG_WARNING: Final = (
    "warning: logrotate in debug mode does nothing except printing debug messages!  "
    "Consider using verbose mode (-v) instead if this is not what you want.\n"
)
_INSECURE: Final = (
    "because parent directory has insecure permissions (It's world writable or writable by group "
    'which is not "root") Set "su" directive in config file to tell logrotate which user/group '
    "should be used for rotation."
)
_PERIOD_NAMES: Final = {"daily": "after 1 days"}


class _Run:
    def __init__(self, process: Process, *, dry: bool, verbose: bool, force: bool) -> None:
        self.process, self.dry, self.verbose, self.force = process, dry, verbose, force
        self.config = Reader(process, verbose)
        self.last_rotated: dict[str, float] = {}

    def say(self, message: str) -> None:
        self.process.write(f"{message}\n" * self.verbose, 2)

    def load_state(self, path: str) -> None:
        inode = self.process.files.find(path)
        self.say(f"Reading state from file: {path}")
        if inode is None and self.dry:
            self.say(f"state file {path} does not exist")
        self.say("Allocating hash table for state file, size 64 entries")
        for log, written in _STATE_LINE.findall(decode(inode.data) if inode else ""):
            self.process.machine.budget.spend(20)
            self.say("Creating new state")
            with suppress(ValueError):
                self.last_rotated[log] = timegm(time.strptime(written, "%Y-%m-%d-%H:%M:%S"))

    def save_state(self, path: str) -> None:
        lines = [
            '"{}" {}-{}-{}-{}:{}:{}\n'.format(log, *time.gmtime(when)[:6])
            for log, when in self.last_rotated.items()
        ]
        try:
            self.process.files.write(
                path, "".join(["logrotate state -- version 2\n", *lines]), mode=0o640
            )
        except OSError as error:
            self.config.error(f"error creating state file {path}: {error.strerror}")

    def handle(self, block: Block) -> None:
        settings, count = block.settings, block.number("rotate")
        period = settings.get("period", "")
        when = (
            f"{settings['size']} bytes" if "size" in settings else _PERIOD_NAMES.get(period, period)
        )
        when = "forced from command line" if self.force else when
        kept = f"({count} rotations)" if count else "(no old logs will be kept)"
        self.say(f"\nrotating pattern: {block.pattern} {when} {kept}")
        empties = "" if "ifempty" in settings else "not "
        self.say(f"empty log files are {empties}rotated, old logs are removed")
        files = self._files_for(block)
        due = [
            Rotation(self.process, files, block, log, self.say, self.dry)
            for log in block.logs
            if self._is_due(files, block, log)
        ]
        if due and self._script(block, "firstaction", block.pattern):
            for group in [due] if "sharedscripts" in settings else [[one] for one in due]:
                self._rotate(block, group)
            self._script(block, "lastaction", block.pattern)

    def _files_for(self, block: Block) -> Files:
        if "su" not in block.settings or self.process.cred.uid:
            return self.process.files
        machine, (_, user, group) = self.process.machine, split_ownership(block.settings["su"])
        uid, gid = machine.accounts.uid(user) or 0, machine.accounts.gid(group) or 0
        return Files(machine.table, Credentials(uid, gid, frozenset({gid})))

    def _is_due(self, files: Files, block: Block, log: str) -> bool:
        self.say(f"considering log {log}")
        parent, now = files.find(log.rpartition("/")[0] or "/"), self.process.now
        exposed = parent and (parent.mode & 0o002 or (parent.mode & 0o020 and parent.gid))
        if exposed and "su" not in block.settings and self.process.cred.uid == 0:
            self.config.error(f'skipping "{log}" {_INSECURE}')
            return False
        try:
            inode = files.lstat(log)
        except OSError as error:
            if "missingok" in block.settings and isinstance(error, FileNotFoundError):
                self.say(f"  log {log} does not exist -- skipping")
            else:
                self.config.error(f"stat of {log} failed: {error.strerror}")
            return False
        if inode.is_link:
            self.say(f"  log {log} is symbolic link. Rotation of symbolic links is not allowed.")
            return False
        if log not in self.last_rotated:
            self.say("Creating new state")
        last = self.last_rotated.setdefault(log, now // 3600 * 3600)
        for label, when in (("Now:", now), ("Last rotated at", last)):
            self.say(f"  {label} {time.strftime('%Y-%m-%d %H:%M', time.gmtime(when))}")
        reason = self._reason_to_wait(block, inode, last)
        self.say(f"  log does not need rotating ({reason})" if reason else "  log needs rotating")
        return reason is None

    def _reason_to_wait(self, block: Block, inode: Inode, last: float) -> str | None:
        now, settings = self.process.now, block.settings
        if not (self.force or 0 < block.number("maxsize") < inode.size):
            if "size" in settings and inode.size < block.number("size"):
                return "log size is below the 'size' threshold"
            if "size" not in settings and not _period_is_over(settings["period"], last, now):
                stamp = time.strftime("%Y-%m-%d %H:%M", time.gmtime(last))
                same_hour = last // 3600 == now // 3600
                return (
                    "log has already been rotated"
                    if same_hour
                    else f"log has been rotated at {stamp}"
                )
            if inode.size < block.number("minsize"):
                return (
                    "'minsize' directive is used and the log size is smaller than the minsize value"
                )
            if now - inode.mtime < block.number("minage") * DAY:
                return "'minage' directive is used and the log age is smaller than the minage days"
        return None if inode.size or "ifempty" in settings else "log is empty"

    def _rotate(self, block: Block, group: list[Rotation]) -> None:
        shared = "sharedscripts" in block.settings
        subject = block.pattern if shared else group[0].log

        def attempt(rotations: list[Rotation], step: str) -> list[Rotation]:
            done = []
            for rotation in rotations:
                try:
                    if step == "finish":
                        rotation.finish(lambda key, path: self._script(block, key, path))
                    else:
                        getattr(rotation, step)()
                    done.append(rotation)
                except RotationError as error:
                    self.config.error(str(error))
                except OSError as error:
                    self.config.error(
                        f"error rotating {error.filename or rotation.log}: {error.strerror}"
                    )
            return done

        self.last_rotated |= {rotation.log: self.process.now for rotation in group}
        group = attempt(group, "make_room")
        if (
            group
            and self._script(block, "prerotate", subject)
            and (group := attempt(group, "move"))
        ):
            moved_to = () if shared else (group[0].target,)
            if self._script(block, "postrotate", subject, *moved_to):
                attempt(group, "finish")

    def _script(self, block: Block, key: str, *args: str) -> bool:
        script = block.settings.get(key)
        if script is None:
            return True
        self.say(f"running {key} script")
        if self.dry:
            self.say(f'running script with args {" ".join(args)}: "{script}"')
        elif self.process.run(["/bin/sh", "-c", script, "logrotate_script", *args]):
            shared = "sharedscripts" in block.settings
            what = f"shared {key} script for '{args[0]}'"
            what = what if shared else f"non-shared {key} script for {args[0]} of '{block.pattern}'"
            self.config.error(f"error running {what}")
            return False
        return True


def _period_is_over(period: str, last: float, now: float) -> bool:
    then, today = time.gmtime(last), time.gmtime(now)
    if period == "weekly":
        days = now // DAY - last // DAY
        return days >= 7 or (days >= 1 and today.tm_wday == 6)
    places = {"yearly": 1, "monthly": 2, "daily": 3, "hourly": 4}[period]
    return then[:places] != today[:places]


@command("/usr/sbin/logrotate")
def logrotate(process: Process) -> int:
    options = _LOGROTATE.parse(process)
    if "version" in options or not options.operands:
        process.write("logrotate 3.21.0\n", 1 if "version" in options else 2)
        process.write(
            "" if "version" in options else "Usage: logrotate [-dfv] [-s statefile] <configfile>\n",
            2,
        )
        return int("version" not in options)
    dry, state = "d" in options, options.get("s") or _STATE_FILE
    run = _Run(process, dry=dry, verbose=dry or "v" in options, force="f" in options)
    if dry:
        process.eprint(_DEBUG_WARNING)
    for path in options.operands:
        run.config.read(path)
    run.load_state(state)
    run.say(f"\nHandling {len(run.config.blocks)} logs")
    for block in run.config.blocks:
        run.handle(block)
    if not dry and state != "/dev/null":
        run.save_state(state)
    return int(run.config.failed)
