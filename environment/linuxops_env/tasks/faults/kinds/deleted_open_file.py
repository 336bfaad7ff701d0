"""A leftover service holds a deleted file that takes all of the working volume."""

from linuxops_env.tasks.faults.fault import Fault
from linuxops_env.tasks.faults.parts import Backup
from linuxops_env.tasks.faults.parts.api import add_leftover
from linuxops_env.tasks.faults.remedies import Remedies


def inject(backup: Backup) -> Remedies:
    script = (
        f"buffer={backup.staging}/buffer\n"
        "head -c 1040000 /dev/zero > $buffer\n"
        "sleep infinity >> $buffer &\n"
        "sleep 0.2; rm $buffer\n"
        "exec sleep infinity"
    )
    name = add_leftover(backup.plan, backup.names, "Trace buffer (abandoned experiment)", script)
    return Remedies(
        {"remove its unit": f"systemctl stop {name}; rm /etc/systemd/system/{name}.service"},
        {
            "only kill it": f"systemctl kill {name}",
            "make room in the store": "rm $STORE/monthly-*",
        },
        stopgap=f"sleep 0.5; systemctl stop {name}",
    )


FAULT = Fault(
    "deleted-open-file",
    "disks",
    "hard",
    Backup,
    inject,
    find="lsof +L1 | grep $STAGING",
    fix="""
        systemctl disable --now $(ps -o unit= -p $(lsof +L1 |
        awk -v top=$STAGING 'index($0, top) {print $2; exit}'))
        """,
    touches="volume",
    has_stopgap=True,
)
