"""Whether two runs of a job can overlap, found by starting three at almost the same time."""

import shlex
from collections.abc import Sequence
from itertools import cycle, islice, pairwise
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
_SLOWLY: Final = """
case " $* " in *" -"[dlt]*|*" -c"[dlt]*|*" --test "*) exec "$real" "$@" ;; esac
echo begins >> {trace}; sleep 4; "$real" "$@"; status=$?; echo ends >> {trace}; exit $status"""


class Run(NamedTuple):
    """A line of shell, and the account that runs it."""

    user: str
    script: str


def overlap(
    host: Host, ways: Sequence[Sequence[Run]], between: Sequence[Run], directory: str, mark: str
) -> str | None:
    """Each of `ways` is some runs of the job. The first in which it packs anything counts.

    The runs `between` are started while one is under way. The job can write in `directory`.
    """
    trace, scripts = f"{directory}/.packing-{mark}", dict[Run, str]()

    def start(run: Run) -> str:
        path = scripts.setdefault(run, f"/run/{mark}-{len(scripts)}")
        host.write(path, run.script)
        launch = f"systemd-run -q --uid={shlex.quote(run.user)} /bin/bash {path}"
        return f"{launch}; sleep 0.3; {_AGE}"

    wrap(host, _PACKER, mark, _SLOWLY.format(trace=trace))
    for runs in filter(None, ways):
        steps = (start(each) for run in islice(cycle(runs), _RUNS) for each in (run, *between))
        host.script("\n".join([*steps, "sleep 1"]))
        if events := (host.read(trace) or b"").split():
            overlaps = (b"begins", b"begins") in pairwise(events)
            return "a second run packed while the first was at work" if overlaps else None
    return "the job no longer packs with gzip, so its lock cannot be tried"
