"""An unescaped % ends the job's command early."""

from linuxops_env.tasks.faults.fault import Fault
from linuxops_env.tasks.faults.parts import Backup
from linuxops_env.tasks.faults.remedies import Remedies


def inject(backup: Backup) -> Remedies:
    backup.plan.edit(backup.crontab, "\\%H", "%H")
    return Remedies(
        {"no % at all": "sed -i 's/$(date +%H)/$(date -Ihours | cut -c12-13)/' $TAB"},
        {
            "touch the copy": "touch $LATEST",
            "only at boot": f'echo "@reboot $JOB sleep 1; exit; {backup.script}" > $TAB',
        },
    )


FAULT = Fault(
    "cron-percent",
    "jobs",
    "hard",
    Backup,
    inject,
    find=r"grep '[^\\]%' $TAB",
    fix=r"sed -i 's/+%H/+\\%H/' $TAB",
    touches="line",
)
