"""A leftover service fills the working volume with empty files at each boot."""

from linuxops_env.tasks.faults.fault import Fault
from linuxops_env.tasks.faults.parts import Backup
from linuxops_env.tasks.faults.parts.api import add_leftover
from linuxops_env.tasks.faults.remedies import Remedies


def inject(backup: Backup) -> Remedies:
    script = (
        f"cd {backup.staging} && mkdir -p .shards && touch .shards/{{1..80}} 2>/dev/null\nexit 0"
    )
    name = add_leftover(backup.plan, backup.names, "Lay out shards (abandoned experiment)", script)
    return Remedies(
        {
            "more inodes": (
                "sed -i 's/nr_inodes=64/nr_inodes=4096/' /etc/fstab\n"
                "mount -o remount,nr_inodes=4096 $STAGING"
            )
        },
        {
            "only delete the files": "rm -r $STAGING/.shards",
            "only stop it": f"systemctl stop {name}; rm -r $STAGING/.shards",
        },
        stopgap=f"sleep 0.3; rm -r {backup.staging}/.shards",
    )


FAULT = Fault(
    "inodes-exhausted",
    "disks",
    "hard",
    Backup,
    inject,
    find="df -i $STAGING | grep 100%",
    fix="""
        maker=$(grep -l $STAGING /usr/local/libexec/*); systemctl disable --now ${maker##*/}
        find $STAGING -mindepth 1 -delete
        """,
    touches="volume",
    has_stopgap=True,
)
