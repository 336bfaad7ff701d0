"""Debian's rsyslog package."""

from linuxops_env.host.sim.kernel.installing import directory, install_unit, put
from linuxops_env.host.sim.kernel.machine import Machine


def install(machine: Machine) -> None:
    install_unit(
        machine,
        "rsyslog.service",
        """
        [Unit]
        Description=System Logging Service
        Requires=syslog.socket
        Documentation=man:rsyslogd(8)
        Documentation=man:rsyslog.conf(5)
        Documentation=https://www.rsyslog.com/doc/

        [Service]
        Type=notify
        ExecStart=/usr/sbin/rsyslogd -n -iNONE
        StandardOutput=null
        Restart=on-failure
        LimitNOFILE=16384

        [Install]
        WantedBy=multi-user.target
        Alias=syslog.service
        """,
    )
    install_unit(
        machine,
        "syslog.socket",
        """
        [Unit]
        Description=Syslog Socket
        Documentation=man:systemd.special(7)
        DefaultDependencies=no
        Before=sockets.target

        [Socket]
        ListenDatagram=/run/systemd/journal/syslog
        SocketMode=0666
        """,
    )
    put(
        machine,
        "/etc/rsyslog.conf",
        """
        # See rsyslog.conf(5). Local additions go in /etc/rsyslog.d/.

        module(load="imuxsock") # provides support for local system logging
        #module(load="imklog")   # messages from the kernel

        # For the log files that rsyslog creates.
        $FileOwner root
        $FileGroup adm
        $FileCreateMode 0640
        $DirCreateMode 0755
        $Umask 0022

        $WorkDirectory /var/spool/rsyslog

        $IncludeConfig /etc/rsyslog.d/*.conf

        # All but authentication.
        *.*;auth,authpriv.none\t\t-/var/log/syslog

        auth,authpriv.*\t\t\t/var/log/auth.log
        cron.*\t\t\t\t-/var/log/cron.log
        kern.*\t\t\t\t-/var/log/kern.log
        mail.*\t\t\t\t-/var/log/mail.log
        user.*\t\t\t\t-/var/log/user.log

        *.emerg\t\t\t\t:omusrmsg:*
        """,
    )
    directory(machine, "/etc/rsyslog.d")
    directory(machine, "/var/spool/rsyslog", 0o700)
    directory(machine, "/var/log/journal", 0o2755, "root:systemd-journal")
    put(
        machine,
        "/usr/lib/rsyslog/rsyslog-rotate",
        "#!/bin/sh\nsystemctl kill -s HUP rsyslog.service\n",
        0o755,
    )
