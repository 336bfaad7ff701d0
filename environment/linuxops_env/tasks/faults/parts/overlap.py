"""Whether two runs of a job can overlap, found by starting three at almost the same time."""

import shlex
from collections.abc import Sequence
from itertools import cycle, islice, pairwise
from typing import Final

from linuxops_env.host.protocol import Host
from linuxops_env.tasks.faults.parts.hourly import wrap

_PACKER: Final = "/usr/bin/gzip"
# The third shows a run that is turned away, and takes the lock with it.
_RUNS: Final = 3
_SLOWLY: Final = """
case " $* " in *" -"[dlt]*|*" -c"[dlt]*|*" --test "*) exec "$real" "$@" ;; esac
echo begins >> {trace}; sleep 2; "$real" "$@"; status=$?; echo ends >> {trace}; exit $status"""

Argv = Sequence[str]


def overlap(
    host: Host, ways: Sequence[Sequence[Argv]], between: Sequence[Argv], directory: str, mark: str
) -> str | None:
    """Each of `ways` is some commands that start the job. The first that packs anything counts.

    The commands `between` run while a run is under way. The job can write in `directory`.
    """
    trace = f"{directory}/.packing-{mark}"
    wrap(host, _PACKER, mark, _SLOWLY.format(trace=trace))
    for commands in filter(None, ways):
        meanwhile = "".join(f"timeout 1 {shlex.join(argv)}\n" for argv in between)
        runs = (f"timeout 12 {shlex.join(argv)} &\n" for argv in islice(cycle(commands), _RUNS))
        script = f"sleep 0.5\n{meanwhile}".join(runs)
        host.script(f"{{ {script}wait; }} < /dev/null > /dev/null 2>&1")
        if events := (host.read(trace) or b"").split():
            overlaps = (b"begins", b"begins") in pairwise(events)
            return "a second run packed while the first was at work" if overlaps else None
    return "the job no longer packs with gzip, so its lock cannot be tried"
