"""The data has outgrown the volume on which the backup is packed."""

from linuxops_env.tasks.faults.fault import Fault
from linuxops_env.tasks.faults.parts import Backup
from linuxops_env.tasks.faults.remedies import Remedies


def inject(backup: Backup) -> Remedies:
    size = f"size={backup.rng.choice((8, 12, 16))}k"
    backup.plan.edit_line("/etc/fstab", "size=1m", size)
    return Remedies(
        {
            "pack it on the disk": (
                f"sed -i 's|^STAGING=.*|STAGING=/var/lib/{backup.job}|' /etc/$JOB.conf"
            )
        },
        {
            "only until the reboot": "mount -o remount,size=4m $STAGING",
            "cut the data down": f"sed -i '20,$d' {backup.source}",
        },
        stopgap=f"mount -o remount,size=1m {backup.staging}",
    )


FAULT = Fault(
    "volume-too-small",
    "disks",
    "medium",
    Backup,
    inject,
    find="""
        [ $(df -k --output=size $STAGING | tail -n 1) -lt $(du -k --apparent-size $SOURCE |
        cut -f1) ]
        """,
    fix=r"""
        sed -i -E "\|$STAGING|s/size=[0-9]+k/size=8m/" /etc/fstab
        mount -o remount,size=8m $STAGING
        """,
    touches="volume",
    has_stopgap=True,
)
