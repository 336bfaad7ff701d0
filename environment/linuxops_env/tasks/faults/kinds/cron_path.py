"""The job needs a program that is not on cron's PATH, though it is on root's."""

from linuxops_env.tasks.faults.fault import Fault
from linuxops_env.tasks.faults.parts import Backup
from linuxops_env.tasks.faults.remedies import Remedies


def inject(backup: Backup) -> Remedies:
    backup.plan.edit(backup.crontab, "PATH=/usr/local/bin:/usr/bin:/bin\n", "")
    return Remedies(
        {
            "the full path in the script": (
                f'sed -i "s| $APP-export| {backup.packer}|" {backup.script}'
            )
        },
        {"one run by hand": f"runuser -u $JOB -- {backup.script} 12"},
    )


FAULT = Fault(
    "cron-path",
    "jobs",
    "medium",
    Backup,
    inject,
    find="! grep ^PATH= $TAB",
    fix="sed -i '1a PATH=/usr/local/bin:/usr/bin:/bin' $TAB",
    touches="line",
)
