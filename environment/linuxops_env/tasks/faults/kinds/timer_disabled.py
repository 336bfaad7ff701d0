"""The report's timer is not enabled."""

from linuxops_env.tasks.faults.fault import Fault
from linuxops_env.tasks.faults.parts import Report
from linuxops_env.tasks.faults.remedies import Remedies


def inject(report: Report) -> Remedies:
    del report.plan.entries[report.plan.wants_link(f"{report.job}.timer")]
    return Remedies(
        {
            "a link by hand": (
                "ln -s $TIMER /etc/systemd/system/timers.target.wants/; systemctl start $JOB.timer"
            ),
            "from cron instead": 'echo "7 * * * * root systemctl start $JOB" > /etc/cron.d/$JOB',
        },
        {
            "only start the timer": "systemctl start $JOB.timer",
            "one run by hand": "systemctl start $JOB",
        },
        stopgap=f"systemctl start {report.job}.timer",
    )


FAULT = Fault(
    "timer-disabled",
    "jobs",
    "easy",
    Report,
    inject,
    find="systemctl is-enabled $JOB.timer | grep -x disabled",
    fix="systemctl enable --now $JOB.timer",
    touches="timer",
    has_stopgap=True,
)
