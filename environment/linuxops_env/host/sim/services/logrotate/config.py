"""logrotate's configuration: which files are read, and which logs they name."""

from typing import Final

from linuxops_env.host.formats.logrotate import TABOO_PATTERNS, log_patterns
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.libc.patterns import glob_match
from linuxops_env.host.sim.programs.network.config_files import expand_glob, is_glob
from linuxops_env.host.sim.services.logrotate.parser import Parser
from linuxops_env.host.sim.services.logrotate.rotation import RotationError, set_ownership
from linuxops_env.host.sim.services.logrotate.settings import Block

_MAX_INCLUDES: Final = 16


class Reader:
    def __init__(self, process: Process, verbose: bool) -> None:
        self.process, self.verbose = process, verbose
        self.blocks: list[Block] = []
        self.failed = False
        self.defaults = {"ifempty": "", "size": str(2**20)}
        self.taboo = [*TABOO_PATTERNS]

    def say(self, message: str) -> None:
        if self.verbose:
            self.process.eprint(message)

    def error(self, message: str, *, fails: bool = True) -> None:
        self.process.eprint(f"error: {message}")
        self.failed |= fails

    def read(self, path: str, depth: int = 0, place: str = "") -> bool:
        """A file, or those of a directory. Says whether there were no mistakes."""
        if depth > _MAX_INCLUDES:
            self.error(f"{place} include nesting too deep")
            return False
        doing = "stat"
        try:
            if not self.process.files.stat(path).is_dir:
                return self._read_file(path, path, depth)
            doing = "open directory"
            names = [
                name for name in sorted(self.process.files.listdir(path)) if self._allows(name)
            ]
        except OSError as error:
            self.error(f"cannot {doing} {path}: {error.strerror}")
            return False
        sound = True
        for name in names:
            before = self.defaults.copy()
            if not self._read_file(f"{path}/{name}", name, depth):
                self.error(f"found error in file {name}, skipping")
                self.defaults, sound = before, False
        return sound

    def _allows(self, name: str) -> bool:
        self.process.machine.budget.spend(len(self.taboo))
        for pattern in self.taboo:
            if glob_match(pattern, name) and (name[0] != "." or pattern[0] == "."):
                self.say(f"Ignoring {name}, because of {pattern} pattern match")
                return False
        return True

    def _read_file(self, path: str, name: str, depth: int) -> bool:
        process = self.process
        try:
            inode = process.files.stat(path)
            text = process.files.read_text(path) if inode.is_file else ""
        except OSError as error:
            self.error(f"failed to open config file {name}: {error.strerror}")
            return False
        if not inode.is_file:
            self.say(f"Ignoring {name} because it's not a regular file.")
        elif process.cred.uid == 0 and inode.mode & 0o022:
            process.eprint(
                f"warning: Potentially dangerous mode on {name}: {inode.permissions:04o}"
            )
            self.error(f"Ignoring {name} because it is writable by group or others.", fails=False)
        elif process.cred.uid == 0 and inode.uid:
            why = "the file owner is wrong (should be root or user with uid 0)"
            self.error(f"Ignoring {name} because {why}.", fails=False)
        elif not text:
            self.say(f"Ignoring {name} because it's empty.")
        else:
            self.say(f"reading config file {name}")
            process.machine.budget.spend(50 + len(text))
            sound = Parser(self, name, text, depth).parse()
            self.failed |= not sound
            return sound
        return True

    def add(self, block: Block, place: str) -> bool:
        """Finds the block's logs. A duplicate is a mistake, and ends the pattern that has it."""
        files, sound = self.process.files, True
        self.blocks.append(block)
        owners = {log: other for other in self.blocks for log in other.logs}
        self.process.machine.budget.spend(len(self.blocks) + len(owners) >> 2)
        for pattern in log_patterns(block.pattern):
            if pattern.startswith("~/"):
                pattern = self.process.env.get("HOME", "") + pattern[1:]
            found = expand_glob(files, files.absolute(pattern)) if is_glob(pattern) else []
            for log in found or [pattern]:
                if (inode := files.find(log, follow=False)) and inode.is_dir:
                    continue
                if log not in owners:
                    owners[log] = block
                    block.logs.append(log)
                elif "ignoreduplicates" in owners[log].settings:
                    self.say(f"{place} ignore duplicate log entry for {log}")
                else:
                    self.error(f"{place} duplicate log entry for {log}")
                    sound = False
                    break
        return sound

    def check_olddir(self, block: Block) -> str | None:
        """Creates it if the block says to. Gives what is wrong with it."""
        files, settings = self.process.files, block.settings
        for log in block.logs if "olddir" in settings else ():
            parent, old = log.rpartition("/")[0] or "/", settings["olddir"]
            old = old if old.startswith("/") else f"{parent}/{old}"
            if (home := files.find(parent)) is None:
                if "missingok" in settings:
                    continue
                return f"error verifying log file path {parent}: No such file or directory"
            try:
                if "createolddir" in settings and not files.find(old):
                    inode = files.mkdir(old, 0o755)
                    set_ownership(self.process, files, old, inode, settings["createolddir"])
                volume = files.table.volume_of(files.stat(old))
            except RotationError as error:
                return str(error)
            except OSError as error:
                if "createolddir" in settings:
                    return f"error creating {old}: {error.strerror}"
                return f"error verifying olddir path {old}: {error.strerror}"
            copies = not settings.keys().isdisjoint(("copy", "copytruncate", "renamecopy"))
            if volume != files.table.volume_of(home) and not copies:
                return f"olddir {settings['olddir']} and log file {log} are on different devices"
        return None
