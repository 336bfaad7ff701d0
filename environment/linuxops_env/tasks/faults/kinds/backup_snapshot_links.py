"""A nightly snapshot is made of hard links, so making it private closes the backup's source too."""

from linuxops_env.tasks.faults.fault import Fault
from linuxops_env.tasks.faults.nightly import Snapshots
from linuxops_env.tasks.faults.parts import Backup
from linuxops_env.tasks.faults.remedies import Remedies


def inject(backup: Backup) -> Remedies:
    return Snapshots.beside(backup).link(backup, f"chmod g+r {backup.source}")


FAULT = Fault(
    "backup-snapshot-links",
    "jobs",
    "hard",
    Backup,
    inject,
    find=Snapshots.find_linked("${SOURCE%/*}"),
    fix=Snapshots.fix_linked("${SOURCE%/*}", "chmod g+r $SOURCE"),
    touches="snapshot",
    has_stopgap=True,
    nightly=Snapshots,
)
