"""Debian's logrotate package."""

from linuxops_env.host.sim.kernel.installing import directory, install_unit, put
from linuxops_env.host.sim.kernel.machine import Machine


def install(machine: Machine) -> None:
    documents = "Documentation=man:logrotate(8) man:logrotate.conf(5)"
    install_unit(
        machine,
        "logrotate.service",
        f"""
        [Unit]
        Description=Rotate log files
        {documents}
        RequiresMountsFor=/var/log
        ConditionACPower=true

        [Service]
        Type=oneshot
        ExecStart=/usr/sbin/logrotate /etc/logrotate.conf
        Nice=19
        IOSchedulingClass=best-effort
        IOSchedulingPriority=7
        PrivateDevices=true
        PrivateTmp=true
        ProtectSystem=full
        """,
    )
    install_unit(
        machine,
        "logrotate.timer",
        f"""
        [Unit]
        Description=Daily rotation of log files
        {documents}

        [Timer]
        OnCalendar=daily
        AccuracySec=1h
        Persistent=true

        [Install]
        WantedBy=timers.target
        """,
    )
    put(
        machine,
        "/etc/logrotate.conf",
        """
        # Defaults for every log. See logrotate(8).
        weekly
        rotate 4
        create
        #dateext
        #compress

        include /etc/logrotate.d
        """,
    )
    logs = ("syslog", "mail.log", "kern.log", "auth.log", "user.log", "cron.log")
    rules = "rotate 4,weekly,missingok,notifempty,compress,delaycompress,sharedscripts,postrotate"
    body = [*rules.split(","), "\t/usr/lib/rsyslog/rsyslog-rotate", "endscript"]
    lines = [*(f"/var/log/{log}" for log in logs), "{", *(f"\t{line}" for line in body), "}"]
    put(machine, "/etc/logrotate.d/rsyslog", "\n".join([*lines, ""]))
    directory(machine, "/var/lib/logrotate")
