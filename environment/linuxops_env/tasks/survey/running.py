"""What is wrong with a running host that its files do not show."""

import re
from collections.abc import Iterator
from typing import Final

from linuxops_env.host.protocol import Host, Running
from linuxops_env.tasks.survey.access import ssh
from linuxops_env.tasks.survey.comparison import Comparison
from linuxops_env.tasks.survey.config import jobs, sshd, units
from linuxops_env.tasks.survey.view import name_of

_INTERPRETER: Final = re.compile(r"-?(ba|da)?sh|python[\d.]*|perl|g?awk|watch")
_KNOCK: Final = """
since=$(wc -l < /var/log/auth.log)
for user in {users}; do
    ssh -F /dev/null -o BatchMode=yes -o PubkeyAuthentication=no -o StrictHostKeyChecking=no \\
        -o UserKnownHostsFile=/dev/null $user@localhost true < /dev/null > /dev/null 2>&1
done
sleep 0.3; tail -n +$((since + 1)) /var/log/auth.log | grep -o 'User .* not allowed.*'
"""


def stray_scripts(host: Host) -> list[Running]:
    loose = (each for each in host.processes() if not each.unit.endswith(".service") and each.argv)
    return [each for each in loose if _INTERPRETER.fullmatch(name_of(each.argv[0]))]


def stopped_timers(comparison: Comparison) -> Iterator[str]:
    repairable = comparison.reference.repairable
    scheduled = (job for job in comparison.broken.once(jobs.scheduled) if job.unit)
    timers = [job.name for job in scheduled if job.source not in repairable]
    states = (
        comparison.host.run(["systemctl", "is-active", "--", *timers]).stdout.split()
        if timers
        else []
    )
    for timer, state in zip(timers, states, strict=False):
        if state != "active" and units.at_boot(timer) not in repairable:
            yield f"{timer} has been stopped, though it was not at fault"


def turned_away(comparison: Comparison) -> Iterator[str]:
    """sshd may have loaded settings that are no longer on the disk."""
    host, broken = comparison.host, comparison.broken
    paths = broken.glob(f"{sshd.PLACE}sshd_config*") + broken.glob(f"{sshd.PLACE}sshd_config.d/*")
    if all(
        (now := host.stat(p)) and (was := broken.stat(p)) and now.ctime == was.ctime for p in paths
    ):
        return
    users = sorted(ssh.admitted(comparison.now) & ssh.admitted(broken))
    for line in host.script(_KNOCK.format(users=" ".join(users))).stdout.splitlines():
        yield f"the running sshd turns away an account that its files admit: {line}"
