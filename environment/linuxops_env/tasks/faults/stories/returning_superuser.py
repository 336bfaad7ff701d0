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
        f"/usr/local/sbin/{name}",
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
    )


FAULT = Fault(
    "returning-superuser",
    "accounts",
    "hard",
    Superusers,
    inject,
    find="grep -l useradd /usr/local/sbin/*",
    fix="""
        sed -i '/useradd/d' $(grep -l useradd /usr/local/sbin/*)
        for user in $(awk -F: '$3 == 0 && $1 != "root" {print $1}' /etc/passwd)
        do userdel -f $user; done
        """,
)
