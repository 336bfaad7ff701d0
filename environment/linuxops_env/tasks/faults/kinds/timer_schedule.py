"""The timer's calendar is not the hourly one that was meant."""

from linuxops_env.tasks.faults.fault import Fault
from linuxops_env.tasks.faults.parts import Report
from linuxops_env.tasks.faults.remedies import Remedies


def inject(report: Report) -> Remedies:
    minute = report.rng.randint(1, 28)
    wrong = report.rng.choice(
        (f"*-*-{minute:02} 00:00:00", f"2024-*-* *:{minute:02}:00", f"Sun 00:{minute:02}")
    )
    report.plan.edit(report.timer, report.schedule, wrong)
    return Remedies(
        {"every half hour": "sed -i 's|^OnCalendar=.*|OnCalendar=*:0/30|' $TIMER"},
        {
            "write the report by hand": (
                "tail -n 1 /var/lib/$APP/entries.txt | sed 's/^/newest: /' > $REPORT"
            )
        },
    )


FAULT = Fault(
    "timer-schedule",
    "jobs",
    "easy",
    Report,
    inject,
    find=r"grep ^OnCalendar $TIMER | grep -v '=\*-\*-\* \*:'",
    fix="sed -i 's/^OnCalendar=.*/OnCalendar=hourly/' $TIMER",
    touches="schedule",
)
