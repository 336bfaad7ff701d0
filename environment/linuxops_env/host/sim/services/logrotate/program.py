"""logrotate: decides which logs are due, and runs their scripts around each rotation."""

import time
from typing import Final, NoReturn

from linuxops_env.host.formats.acl import Credentials
from linuxops_env.host.formats.spans import DAY
from linuxops_env.host.sim.kernel.files import Files
from linuxops_env.host.sim.kernel.inodes import Inode
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.routines import ProgramExit
from linuxops_env.host.sim.libc.options import Options
from linuxops_env.host.sim.services.logrotate.config import Reader
from linuxops_env.host.sim.services.logrotate.rotation import Rotation, RotationError
from linuxops_env.host.sim.services.logrotate.settings import Block
from linuxops_env.host.sim.services.logrotate.state import State


class _PoptOptions(Options):
    def usage_error(self, process: Process, message: str) -> NoReturn:
        name = message.split("'")[1]
        process.warn(f"bad argument {name if len(name) > 1 else '-' + name}: unknown error")
        raise ProgramExit(2)


_LOGROTATE: Final = _PoptOptions(
    "d|debug f|force m|mail= s|state= skip-state-lock wait-for-state-lock v|verbose l|log= usage",
    complete=True,
)
_STATE_FILE: Final = "/var/lib/logrotate/status"
_USAGE: Final = """Usage: logrotate [-dfv?] [-d|--debug] [-f|--force] [-m|--mail=command]
        [-s|--state=statefile] [--skip-state-lock] [--wait-for-state-lock]
        [-v|--verbose] [-l|--log=logfile] [--version] [-?|--help] [--usage]
        [OPTION...] <configfile>"""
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
_PERIOD_UNITS: Final = {
    "hourly": "an hour", "daily": "a day", "weekly": "a week", "monthly": "a month",
    "yearly": "a year",
}  # fmt: skip
_SCRIPT_NAMES: Final = {"firstaction": "first action", "lastaction": "last action"}


def _stamp(when: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.gmtime(when))


class _Run:
    def __init__(self, config: Reader, state: State, *, dry: bool, force: bool) -> None:
        self.process, self.config, self.state = config.process, config, state
        self.dry, self.force, self.say = dry, force, config.say

    def _describe(self, block: Block) -> None:
        settings, count = block.settings, block.number("rotate")
        period = settings.get("period", "")
        when = (
            f"{settings['size']} bytes" if "size" in settings else _PERIOD_NAMES.get(period, period)
        )
        when = "forced from command line" if self.force else when
        kept = f"({count} rotations)\n" if count else "(no old logs will be kept)\n"
        notes = {
            "minsize": "only log files >= {} bytes are rotated",
            "maxsize": "log files >= {} are rotated earlier",
            "minage": "only log files older than {} days are rotated",
        }
        parts = [
            *([f"olddir is {settings['olddir']}"] if "olddir" in settings else []),
            f"empty log files are {'' if 'ifempty' in settings else 'not '}rotated",
            *(note.format(settings[key]) for key, note in notes.items() if block.number(key)),
            f"old logs mailed to {settings['mail']}"
            if "mail" in settings
            else "old logs are removed",
        ]
        start = f"\nrotating pattern: {block.pattern} {when} {kept * (count >= 0)}"
        self.say(start + ", ".join(parts))

    def handle(self, block: Block) -> None:
        self._describe(block)
        if not block.logs:
            self.say("No logs found. Rotation not needed.")
            return
        files, own = self._files_for(block), self.process.cred
        self._switch(own, files.cred)
        due = [
            Rotation(self.process, files, block, log, self.say, self.dry)
            for log in block.logs
            if self._is_due(files, block, log)
        ]
        for log in block.logs:
            self.state.of(log)
        shared = "sharedscripts" in block.settings
        if not due:
            for key in ("firstaction", *("prerotate", "postrotate") * shared, "lastaction"):
                if key in block.settings:
                    tense = "were" if key == "postrotate" else "will be"
                    name = _SCRIPT_NAMES.get(key, key)
                    self.say(f"not running {name} script, since no logs {tense} rotated")
        elif self._script(block, "firstaction", block.pattern):
            for group in [due] if shared else [[one] for one in due]:
                self._rotate(block, group)
            self._script(block, "lastaction", block.pattern)
        self._switch(files.cred, own)

    def _switch(self, old: Credentials, new: Credentials) -> None:
        if (old.uid, old.gid) != (new.uid, new.gid):
            self.say(
                f"switching euid from {old.uid} to {new.uid} and egid from {old.gid} to {new.gid} "
                f"(pid {self.process.pid})"
            )

    def _files_for(self, block: Block) -> Files:
        if "su" not in block.settings or self.process.cred.uid:
            return self.process.files
        machine, (user, group) = self.process.machine, block.settings["su"].split()
        uid, gid = machine.accounts.uid(user) or 0, machine.accounts.gid(group) or 0
        return self.process.files.like(Credentials(uid, gid, frozenset({gid})))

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
        last = self.state.of(log)
        if inode.is_link:
            self.say(
                f"  log {log} is symbolic link. Rotation of symbolic links is not allowed to "
                "avoid security issues -- skipping."
            )
            return False
        if inode.nlink > 1 and "allowhardlink" not in block.settings:
            self.say(
                f"  log {log} has multiple ({inode.nlink}) hard links. Rotation of files with "
                f"multiple hard links is not allowed for {block.pattern} -- skipping."
            )
            return False
        self.say(f"  Now: {_stamp(now)}\n  Last rotated at {_stamp(last)}")
        if last > now + DAY + 3600 and not self.force and "size" not in block.settings:
            self.config.error(
                f"log {log} last rotated in the future -- rotation forced", fails=False
            )
            return True
        reason = self._reason_to_wait(block, inode, last)
        self.say(f"  log does not need rotating ({reason})" if reason else "  log needs rotating")
        return reason is None

    def _reason_to_wait(self, block: Block, inode: Inode, last: float) -> str | None:
        now, settings = self.process.now, block.settings
        if not (self.force or 0 < block.number("maxsize") < inode.size):
            if "size" in settings and inode.size < block.number("size"):
                return "log size is below the 'size' threshold"
            if "size" not in settings and last // 3600 == now // 3600:
                return "log has already been rotated"
            if "size" not in settings and not _period_is_over(block, last, now):
                unit = _PERIOD_UNITS[settings["period"]]
                return f"log has been rotated at {_stamp(last)}, which is less than {unit} ago"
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

        self.state.last_rotated |= {rotation.log: self.process.now for rotation in group}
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
        self.say(f"running {_SCRIPT_NAMES.get(key, key)} script")
        if self.dry:
            self.say(f'running script with args {args[0]} {"".join(args[1:])}: "{script}"')
        elif self.process.run(["/bin/sh", "-c", script, "logrotate_script", *args]):
            if key in _SCRIPT_NAMES:
                what = f"{_SCRIPT_NAMES[key]} script for {args[0]}"
            elif key == "preremove":
                what = f"{key} script for {args[0]} of '{block.pattern}'. Not removing this file."
            elif "sharedscripts" in block.settings:
                what = f"shared {key} script for '{args[0]}'"
            else:
                what = f"non-shared {key} script for {args[0]} of '{block.pattern}'"
            self.config.error(f"error running {what}")
            return False
        return True


def _period_is_over(block: Block, last: float, now: float) -> bool:
    period, then, today = block.settings["period"], time.gmtime(last), time.gmtime(now)
    if period == "weekly":
        days = now // DAY - last // DAY
        return days >= 7 or (days >= 1 and (today.tm_wday + 1) % 7 == block.number("weekday"))
    places = {"yearly": 1, "monthly": 2, "daily": 3, "hourly": 4}[period]
    return then[:places] != today[:places]


@command("/usr/sbin/logrotate")
def logrotate(process: Process) -> int:
    options = _LOGROTATE.parse(process)
    if "usage" in options:
        process.print(_USAGE)
        return 0
    if not options.operands:
        process.eprint(f"logrotate 3.21.0\n\n{_USAGE}")
        return 1
    if "l" in options:
        process.unsupported("option --log")
    dry, path = "d" in options, options.get("s") or _STATE_FILE
    config = Reader(process, verbose=dry or "v" in options)
    if dry:
        process.eprint(_DEBUG_WARNING)
    for operand in options.operands:
        config.read(operand)
    state, keeps_state = State(config, path), not dry and path != "/dev/null"
    if keeps_state and not state.lock("skip-state-lock" in options):
        return 3
    state.load()
    config.say(f"\nHandling {len(config.blocks)} logs")
    run = _Run(config, state, dry=dry, force="f" in options)
    for block in config.blocks:
        run.handle(block)
    if keeps_state:
        state.save()
    return int(config.failed)
