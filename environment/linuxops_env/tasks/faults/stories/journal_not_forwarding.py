"""journald does not pass ordinary messages on to rsyslog."""

from linuxops_env.tasks.faults.fault import Fault
from linuxops_env.tasks.faults.parts import AppLog
from linuxops_env.tasks.faults.remedies import Remedies


def inject(log: AppLog) -> Remedies:
    setting = log.rng.choice(
        ("ForwardToSyslog=no", "MaxLevelSyslog=warning", "MaxLevelSyslog=notice")
    )
    name = log.rng.choice(("90-io", "tuning", "20-quiet"))
    path = log.plan.file(
        f"/etc/systemd/journald.conf.d/{name}.conf", f"[Journal]\nSystemMaxUse=400M\n{setting}\n"
    )
    return Remedies(
        {"remove the file": f"rm {path}"},
        {"write to the log by hand": 'echo "$APP: alive" >> $LOG'},
    )


FAULT = Fault(
    "journal-not-forwarding",
    "logs",
    "hard",
    AppLog,
    inject,
    find="grep -rsE '^(ForwardToSyslog|MaxLevelSyslog)' /etc/systemd/journald.conf.d",
    fix="""
        sed -i -E '/^(ForwardToSyslog|MaxLevelSyslog)/d' /etc/systemd/journald.conf.d/*.conf
        """,
    breaks="rsyslog",
    touches="journal",
)
