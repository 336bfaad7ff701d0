"""A rule that drops another program's chatter is so broad that it drops these messages too."""

from linuxops_env.tasks.faults.fault import Fault
from linuxops_env.tasks.faults.parts import AppLog
from linuxops_env.tasks.faults.remedies import Remedies


def inject(log: AppLog) -> Remedies:
    broad = log.rng.choice(("$syslogseverity >= 6", "$syslogfacility-text == 'local2'"))
    log.plan.edit(log.discard, " then stop", f" or {broad} then stop")
    return Remedies(
        {"our rule first": f"mv {log.rule} /etc/rsyslog.d/05-{log.app}.conf"},
        {"drop nothing": f"rm {log.discard}"},
    )


FAULT = Fault(
    "syslog-discard-rule",
    "logs",
    "medium",
    AppLog,
    inject,
    find="grep -r ' or .* then stop' /etc/rsyslog.d",
    fix="sed -i 's/ or .* then stop/ then stop/' /etc/rsyslog.d/*.conf",
    touches="rules",
)
