"""A nightly job pauses the report's timer, and dies on a missing directory before resuming it."""

from linuxops_env.tasks.faults.fault import Fault
from linuxops_env.tasks.faults.nightly import Checksums
from linuxops_env.tasks.faults.parts import Report
from linuxops_env.tasks.faults.remedies import Remedies

MISSING = "for path in $(grep -h ^/ $POLICY/*.conf); do [ -d $path ] || echo $path; done"


def inject(report: Report) -> Remedies:
    job, dissolved = Checksums.beside(report), report.names.take("department")
    gone = f"{job.departments[0].exports.rpartition('/')[0]}/{dissolved}"
    job.add_rule(dissolved, gone, last=True)
    resume = """[ -z "$paused" ] || systemctl start $paused"""
    return job.remedies(
        report,
        f"systemctl start {report.job}.timer",
        {
            "skip what is missing": f"""sed -i 's/cd "$directory"/& || continue/' {job.program}""",
            "always resume": f"""sed -i '/^set -e/a trap '\\''{resume}'\\'' EXIT' {job.program}""",
        },
        {"no checksums at all": f"rm {job.rules}/*.conf; touch {job.rules}/none.conf"},
    )


FAULT = Fault(
    "timer-left-paused",
    "systemd",
    "hard",
    Report,
    inject,
    find=Checksums.located(f"{MISSING} | grep ."),
    fix=Checksums.located(
        f'for path in $({MISSING}); do sed -i "\\|^$path$|s/^/# /" $POLICY/*.conf; done\n'
        "systemctl start $JOB.timer"
    ),
    touches="paused",
    has_stopgap=True,
    nightly=Checksums,
)
