"""logrotate skips the log, because a group may write to its directory and no `su` is set."""

from linuxops_env.tasks.faults.fault import Fault
from linuxops_env.tasks.faults.parts import Rotation
from linuxops_env.tasks.faults.remedies import Remedies


def inject(logs: Rotation) -> Remedies:
    logs.plan.change(logs.directory, mode=0o770)
    return Remedies(
        {"close the directory": "chmod g-w $LOGS"},
        {"take it from the application": "chown -R root:root $LOGS; chmod 700 $LOGS"},
    )


FAULT = Fault(
    "rotation-insecure-directory",
    "logs",
    "hard",
    Rotation,
    inject,
    find="find $LOGS -maxdepth 0 -perm -g=w | grep .",
    fix=r'sed -i "1a\\    su $ACCOUNT $ACCOUNT" $RULES',
    touches="directory",
    may_be_meant=True,
)
