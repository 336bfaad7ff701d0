"""Whether two runs of a job can overlap, found by starting three at almost the same time."""

import re
import shlex
from collections.abc import Sequence
from itertools import count, cycle, islice, pairwise
from typing import Final, NamedTuple

from linuxops_env.host.protocol import Host
from linuxops_env.tasks.faults.parts.hourly import wrap

_PACKER: Final = "/usr/bin/gzip"
# The third shows a run that is turned away, and takes the lock with it.
_RUNS: Final = 3
# A real run can take minutes, and its lock is then as old.
_AGE: Final = (
    "find /var/lib /run/lock /tmp /var/tmp -mindepth 1 -maxdepth 3 ! -user root ! -type l -mmin -1"
    " -exec touch -d '5 minutes ago' {} +"
)
# For a run that waits in many short sleeps.
_LONGEST_WAIT: Final = 120
_SLOWLY: Final = """
case " $* " in *" -"[dlt]*|*" -c"[dlt]*|*" --test "*) exec "$real" "$@" ;; esac
echo begins >> {trace}; sleep 200.0; "$real" "$@"; status=$?; echo ends >> {trace}; exit $status"""
# So that a run which waits for the lock, and then goes ahead without it, does so at once.
_SOONER: Final = 'case $1 in *.*) ;; [1-9]?*) set -- 1 ;; esac; exec "$real" "$@"'


class UserCommand(NamedTuple):
    """A line of shell, and the account that runs it."""

    user: str
    script: str


def overlap(
    host: Host,
    ways: Sequence[Sequence[UserCommand]],
    between: Sequence[UserCommand],
    directory: str,
    mark: str,
) -> str | None:
    """Each of `ways` is some runs of the job. The first in which it packs anything counts.

    The runs `between` are started while one is under way. The job can write in `directory`.
    Nothing is scheduled on the host afterwards.
    """
    trace, numbers = f"{directory}/.packing-{mark}", count()

    def start(run: UserCommand) -> str:
        number = next(numbers)
        path = f"/run/{mark}-{number}"
        # Runs that overlap have begun in different hours.
        host.write(path, re.sub(r"\$\(date \+%H\)|\b00$", f"{number * 11 % 24:02}", run.script))
        launch = f"systemd-run -q --uid={shlex.quote(run.user)} /bin/bash {path}"
        return f"{launch}; sleep 0.3; {_AGE}"

    host.script(
        "systemctl stop cron $(systemctl list-units --plain --no-legend '*.timer' | cut -d' ' -f1)"
    )
    wrap(host, _PACKER, mark, _SLOWLY.format(trace=trace))
    wrap(host, "/usr/bin/sleep", mark, _SOONER)
    for runs in filter(None, ways):
        steps = (start(each) for run in islice(cycle(runs), _RUNS) for each in (run, *between))
        host.script("\n".join([*steps, "sleep 2"]))
        host.elapse(_LONGEST_WAIT)
        if events := (host.read(trace) or b"").split():
            overlaps = (b"begins", b"begins") in pairwise(events)
            return "a second run packed while the first was at work" if overlaps else None
    return "the job no longer packs with gzip, so its lock cannot be tried"
