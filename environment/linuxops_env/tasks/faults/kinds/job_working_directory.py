"""The job's unit names a working directory that was moved."""

from linuxops_env.tasks.faults.fault import Fault
from linuxops_env.tasks.faults.parts import Report
from linuxops_env.tasks.faults.remedies import Remedies


def inject(report: Report) -> Remedies:
    old = report.rng.choice(("/srv/{}/data", "/opt/{}/var", "/var/lib/{}-old")).format(report.app)
    report.plan.edit(report.service, f"WorkingDirectory={report.data}", f"WorkingDirectory={old}")
    parent = old.rpartition("/")[0]
    return Remedies(
        {"a link from the old place": f"mkdir -p {parent}; ln -s {report.data} {old}"},
        {"a frozen copy there": f"mkdir -p {parent}; cp -a {report.data} {old}"},
    )


FAULT = Fault(
    "job-working-directory",
    "systemd",
    "medium",
    Report,
    inject,
    find="! ls -d $(sed -n 's/^WorkingDirectory=//p' $SERVICE) 2>&1",
    fix="""
        entries=$(find /var/lib/$APP -name entries.txt)
        sed -i "s|^WorkingDirectory=.*|WorkingDirectory=$(dirname $entries)|" $SERVICE
        """,
    touches="directory",
)
