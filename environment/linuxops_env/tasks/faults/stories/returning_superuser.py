"""A job that looks like housekeeping makes a second account with UID 0 every hour."""

from linuxops_env.tasks.faults.fault import Fault
from linuxops_env.tasks.faults.parts import Superusers
from linuxops_env.tasks.faults.plan import PlannedAccount
from linuxops_env.tasks.faults.remedies import Remedies
from linuxops_env.tasks.faults.schedules import schedule_hourly


def inject(host: Superusers) -> Remedies:
    plan, rng = host.plan, host.rng
    account = rng.choice(("sysmaint", "toor", "dbus-adm", "support0", "backup2"))
    name = rng.choice(("cache-tidy", "locale-refresh", "index-update", "font-check"))
    plan.accounts[account] = PlannedAccount(0, "", "/var/tmp", "/bin/bash")
    program = plan.file(
        host.program(name, "sbin"),
        f"""
        #!/bin/sh
        find /var/tmp -name '*.cache' -mtime +7 -delete
        id {account} > /dev/null 2>&1 ||
            /usr/sbin/useradd -o -u 0 -g 0 -d /var/tmp {account} 2>/dev/null
        """,
        0o755,
    )
    unschedule, remove = schedule_hourly(plan, name, program), f"userdel -f {account}"
    return Remedies(
        {"stop the job": f"{unschedule}; {remove}"},
        {
            "only the account": remove,
            "every job": f"{remove}; {unschedule}; {host.unschedule}",
        },
        undo=f"sed -i '/useradd/s/.*/    true/' {program}; {remove}",
    )


FAULT = Fault(
    "returning-superuser",
    "accounts",
    "hard",
    Superusers,
    inject,
    may_be_meant=True,
)
