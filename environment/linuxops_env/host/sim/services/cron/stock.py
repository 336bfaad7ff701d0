"""Debian's cron package."""

from linuxops_env.host.sim.kernel.installing import (
    directory,
    install_init_script,
    install_unit,
    put,
)
from linuxops_env.host.sim.kernel.machine import Machine


def install(machine: Machine) -> None:
    install_unit(
        machine,
        "cron.service",
        """
        [Unit]
        Description=Regular background program processing daemon
        Documentation=man:cron(8)
        After=remote-fs.target nss-user-lookup.target

        [Service]
        EnvironmentFile=-/etc/default/cron
        ExecStart=/usr/sbin/cron -f $EXTRA_OPTS
        IgnoreSIGPIPE=false
        KillMode=process
        Restart=on-failure

        [Install]
        WantedBy=multi-user.target
        """,
    )
    install_init_script(machine, "cron", reload="true")
    put(machine, "/etc/default/cron", '# More options for cron, such as -L 5.\n#EXTRA_OPTS=""\n')
    unless_anacron = "root\ttest -x /usr/sbin/anacron || { cd / && run-parts --report"
    put(
        machine,
        "/etc/crontab",
        f"""
        # The system's own jobs. cron notices an edit by itself.
        # Unlike a personal crontab, each line names the user who runs it.

        SHELL=/bin/sh
        PATH=/usr/local/sbin:/usr/local/bin:/sbin:/bin:/usr/sbin:/usr/bin

        # minute hour day month weekday user command
        17 *\t* * *\troot\tcd / && run-parts --report /etc/cron.hourly
        25 6\t* * *\t{unless_anacron} /etc/cron.daily; }}
        47 6\t* * 7\t{unless_anacron} /etc/cron.weekly; }}
        52 6\t1 * *\t{unless_anacron} /etc/cron.monthly; }}
        """,
    )
    for name in ("d", "hourly", "daily", "weekly", "monthly", "yearly"):
        put(machine, f"/etc/cron.{name}/.placeholder", "# Keeps this directory in place.\n")
    put(
        machine,
        "/etc/cron.daily/logrotate",
        """
        #!/bin/sh
        # Under systemd, logrotate.timer does this.
        [ -d /run/systemd/system ] || exec /usr/sbin/logrotate /etc/logrotate.conf
        """,
        0o755,
    )
    directory(machine, "/var/spool/cron/crontabs", 0o1730, "root:crontab")
