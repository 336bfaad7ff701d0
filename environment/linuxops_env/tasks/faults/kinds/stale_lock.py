"""A run that was killed left its lock behind."""

from linuxops_env.tasks.faults.fault import Fault
from linuxops_env.tasks.faults.parts import Backup
from linuxops_env.tasks.faults.remedies import Remedies


def inject(backup: Backup) -> Remedies:
    backup.plan.directory(backup.lock, 0o750, backup.own)
    return Remedies(
        {
            "remove the lock": f"rm -r {backup.lock}",
            "flock, which cannot go stale": (
                f'sed -i \'/^mkdir "$LOCK"/d; s/; rmdir "$LOCK"//\' {backup.script}\n'
                f"sed -i 's| {backup.script}| flock -n /var/lib/{backup.job}/lock&|' $TAB"
            ),
        },
        {"no lock at all": f"sed -i '/^mkdir \"$LOCK\"/d' {backup.script}"},
    )


FAULT = Fault(
    "stale-lock",
    "processes",
    "easy",
    Backup,
    inject,
    find="ls -ld /var/lib/$JOB/running 2>/dev/null && ! pgrep -u $JOB",
    fix="rmdir /var/lib/$JOB/running",
    touches="lock",
)
