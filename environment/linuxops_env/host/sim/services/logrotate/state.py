"""The state file, which has the time at which each log was last rotated."""

import re
import time
from calendar import timegm
from typing import Final

from linuxops_env.host.sim.kernel.files import encode
from linuxops_env.host.sim.services.logrotate.config import Reader

_TOP_LINES: Final = ("logrotate state -- version 1", "logrotate state -- version 2")
_LINE: Final = re.compile(
    r'"(.*)" ([0-9]{1,4})-([0-9]{1,2})-([0-9]{1,2})(?:-([0-9]{1,2}):([0-9]{1,2}):([0-9]{1,2}))?'
)
_RANGES: Final = {
    "year": (1970, 2100), "month": (1, 12), "day": (0, 31), "hour": (0, 23), "minute": (0, 59),
    "second": (0, 59),
}  # fmt: skip
_BUCKETS: Final = 64


def _bucket(log: str) -> int:
    number = 0
    for byte in encode(log):
        number = (number * 13 + byte) % _BUCKETS
    return number


class State:
    def __init__(self, config: Reader, path: str) -> None:
        self._config, self._process, self._path = config, config.process, path
        self.last_rotated: dict[str, float] = {}

    def of(self, log: str) -> float:
        """A log that is new counts as rotated at the start of this hour."""
        if log not in self.last_rotated:
            self._config.say("Creating new state")
        return self.last_rotated.setdefault(log, self._process.now // 3600 * 3600)

    def lock(self, skip: bool) -> bool:
        files, path, config = self._process.files, self._path, self._config
        is_new = files.find(path) is None
        if is_new:
            config.say(f"Creating stub state file: {path}")
        try:
            inode = files.open(path, mode=0o640)
        except OSError as error:
            doing = "creating stub" if is_new else "opening"
            config.error(f"error {doing} state file {path}: {error.strerror}")
            return False
        if skip:
            config.say(f"Skip locking state file {path}")
        elif inode.mode & 0o004:
            self._process.eprint(
                f"warning: state file {path} is world-readable and thus can be locked from other "
                "unprivileged users. Skipping lock acquisition..."
            )
        elif config.verbose:
            self._process.write(f"acquired lock on state file {path}", 2)
        return True

    def load(self) -> None:
        config, path, lines = self._config, self._path, []
        config.say(f"Reading state from file: {path}")
        try:
            lines = self._process.files.read_text(path).splitlines()
        except FileNotFoundError:
            config.say(f"state file {path} does not exist")
        except OSError as error:
            message = f"error opening state file {path}; assuming empty state: {error.strerror}"
            config.error(message, fails=False)
        config.say(f"Allocating hash table for state file, size {_BUCKETS} entries")
        if lines and lines[0] not in _TOP_LINES:
            config.error(f"bad top line in state file {path}")
            return
        for number, line in enumerate(lines[1:], 2):
            self._process.machine.budget.spend(20 + (len(line) >> 2))
            if line and (problem := self._take(number, line)):
                config.error(f"{problem} in state file {path}")
                return

    def _take(self, number: int, line: str) -> str | None:
        if (match := _LINE.fullmatch(line)) is None:
            return f"bad line {number}"
        log, parts = match[1], [int(part) for part in match.groups("0")[1:]]
        for (name, (low, high)), value in zip(_RANGES.items(), parts, strict=True):
            if not low <= value <= high:
                return f"bad {name} {value} for file {log}"
        self.of(log)
        self.last_rotated[log] = timegm((parts[0], parts[1], 1, *parts[3:])) + 86400 * (
            parts[2] - 1
        )
        return None

    def save(self) -> None:
        newest_first = reversed(self.last_rotated)
        lines = [
            '"{}" {}-{}-{}-{}:{}:{}\n'.format(log, *time.gmtime(self.last_rotated[log])[:6])
            for log in sorted(newest_first, key=_bucket)
        ]
        files = self._process.files
        try:
            files.write(self._path, "".join([f"{_TOP_LINES[1]}\n", *lines]), mode=0o640)
            files.chmod(self._path, files.stat(self._path).permissions & 0o660)
        except OSError as error:
            self._config.error(f"error creating temp state file {self._path}.tmp: {error.strerror}")
