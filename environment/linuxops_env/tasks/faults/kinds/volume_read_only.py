"""fstab mounts the backup's working volume read-only."""

from linuxops_env.tasks.faults.fault import Fault
from linuxops_env.tasks.faults.parts import Backup
from linuxops_env.tasks.faults.remedies import Remedies


def inject(backup: Backup) -> Remedies:
    backup.plan.edit_line("/etc/fstab", "nr_inodes=64", "nr_inodes=64,nosuid,ro,nodev")
    return Remedies(
        {"do without the volume": 'sed -i "\\|$STAGING|d" /etc/fstab; umount $STAGING'},
        {"only until the reboot": "mount -o remount,rw $STAGING"},
        stopgap=f"mount -o remount,rw {backup.staging}",
    )


FAULT = Fault(
    "volume-read-only",
    "disks",
    "medium",
    Backup,
    inject,
    find="findmnt -no OPTIONS $STAGING | grep '^ro'",
    fix=r'sed -i "\|$STAGING|s/,ro,/,/" /etc/fstab; mount -o remount,rw $STAGING',
    touches="volume",
    has_stopgap=True,
)
