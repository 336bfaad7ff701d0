"""The job's service account has expired, and cron will not run its jobs."""

from linuxops_env.tasks.faults.fault import Fault
from linuxops_env.tasks.faults.parts import Backup
from linuxops_env.tasks.faults.remedies import Remedies


def inject(backup: Backup) -> Remedies:
    backup.plan.change_account(backup.user, expires=backup.rng.randint(20200, 20240))
    return Remedies(
        {"usermod": "usermod -e '' $JOB"},
        {"run it as root": 'sed -i "s/ $JOB \\// root \\//" $TAB'},
    )


FAULT = Fault(
    "job-account-expired",
    "accounts",
    "hard",
    Backup,
    inject,
    find="chage -l $JOB | grep 'Account expires' | grep -v never",
    fix="chage -E -1 $JOB",
    touches="account",
)
