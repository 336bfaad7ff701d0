"""A closed project's pattern also fits the backup's source, so a nightly job seals it."""

from linuxops_env.tasks.faults.fault import Fault
from linuxops_env.tasks.faults.nightly import Closeout
from linuxops_env.tasks.faults.parts import Backup
from linuxops_env.tasks.faults.remedies import Remedies


def inject(backup: Backup) -> Remedies:
    return Closeout.beside(backup).overreach(backup, f"chmod g+r {backup.source}")


FAULT = Fault(
    "backup-closeout-pattern",
    "jobs",
    "hard",
    Backup,
    inject,
    find=Closeout.find_overreach("${SOURCE%/*}"),
    fix=Closeout.fix_overreach("${SOURCE%/*}", "chmod g+r $SOURCE"),
    touches="closeout",
    has_stopgap=True,
    nightly=Closeout,
)
