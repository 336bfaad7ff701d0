"""A maintenance flag was left behind, so systemd skips the job without failing it."""

from linuxops_env.tasks.faults.fault import Fault
from linuxops_env.tasks.faults.parts import Report
from linuxops_env.tasks.faults.remedies import Remedies


def inject(report: Report) -> Remedies:
    flag = f"{report.rng.choice(('/etc', '/var/lib', '/var/local'))}/{report.app}.paused"
    report.plan.file(flag, "Paused for the migration, which finished in May.\n")
    report.plan.edit(report.service, "\n\n[Service]", f"\nConditionPathExists=!{flag}\n\n[Service]")
    return Remedies(
        {"drop the condition": "sed -i '/^Condition/d' $SERVICE"},
        {"run the script by hand": f"cd {report.data} && runuser -u $APP -- {report.script}"},
    )


FAULT = Fault(
    "timer-condition",
    "systemd",
    "medium",
    Report,
    inject,
    find="""
        flag=$(sed -n 's/^ConditionPathExists=!//p' $SERVICE); [ -n "$flag" ] && cat $flag
        """,
    fix="rm $flag",
    touches="condition",
)
