"""The rotated logs of the weeks before this boot, when the host still had the installer's name."""

import gzip
from typing import Final

from linuxops_env.host.formats.spans import DAY, WEEK
from linuxops_env.host.sim.kernel.clock import BOOT_TIME
from linuxops_env.host.sim.kernel.installing import put
from linuxops_env.host.sim.kernel.journal_entries import rfc3339_time, spread
from linuxops_env.host.sim.kernel.machine import Machine

_WEEKS: Final = 3
_HOURLY: Final = "(root) CMD (cd / && run-parts --report /etc/cron.hourly)"
_ROTATION: Final = "logrotate.service - Rotate log files"


def _week(start: int) -> dict[str, str]:
    logs: dict[str, list[str]] = {"syslog": [], "auth.log": [], "cron.log": []}

    def note(when: int, line: str, *names: str) -> None:
        stamp = rfc3339_time(when * 10**6 + spread(when, 900_000) + len(logs[names[0]]) * 90)
        for name in names:
            logs[name].append(f"{stamp} debian {line}\n")

    for hour in range(start, start + WEEK, 3600):
        if hour % DAY == 0:
            for message in (f"Starting {_ROTATION}...", f"Finished {_ROTATION}."):
                note(hour + 2, f"systemd[1]: {message}", "syslog")
        when, pid = hour + 17 * 60 + 1, 400 + hour // 900 % 30000
        session = f"CRON[{pid}]: pam_unix(cron:session): session"
        note(when, f"{session} opened for user root(uid=0) by (uid=0)", "auth.log")
        note(when, f"CRON[{pid + 1}]: {_HOURLY}", "syslog", "cron.log")
        note(when, f"{session} closed for user root", "auth.log")
    return {name: "".join(lines) for name, lines in logs.items()}


def install(machine: Machine) -> None:
    # The epoch began on a Thursday, and logs are rotated on Sundays.
    sunday = int((BOOT_TIME + 4 * DAY) // WEEK * WEEK) - 4 * DAY
    for age in range(1, _WEEKS + 1):
        for name, text in _week(sunday - age * WEEK).items():
            path = f"/var/log/{name}.{age}{'.gz' * (age > 1)}"
            content = gzip.compress(text.encode(), mtime=0) if age > 1 else text.encode()
            put(machine, path, content, 0o640, "root:adm")
            machine.files.utime(path, *[sunday - (age - 1) * WEEK] * 2)
