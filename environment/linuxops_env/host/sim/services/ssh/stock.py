"""Debian's OpenSSH packages. The settings are Debian's, and keep their line numbers."""

from typing import Final

from linuxops_env.host.sim.kernel.installing import (
    directory,
    install_init_script,
    install_unit,
    put,
)
from linuxops_env.host.sim.kernel.machine import Machine
from linuxops_env.host.sim.services.ssh import key_formats as ssh_keys

_SERVER: Final = """
    # Settings of the OpenSSH server. See sshd_config(5).
    #
    # For most keywords the first value that sshd reads is the one it keeps,
    # so the files included below take precedence over the rest of this one.
    #
    # A line that is commented out shows the default.
    #
    # sshd reads its settings when it starts and when it is reloaded.
    # `sshd -t` checks them, and `sshd -T` prints them.


    Include /etc/ssh/sshd_config.d/*.conf

    #Port 22
    #AddressFamily any
    #ListenAddress 0.0.0.0
    #ListenAddress ::

    #HostKey /etc/ssh/ssh_host_rsa_key
    #HostKey /etc/ssh/ssh_host_ecdsa_key
    #HostKey /etc/ssh/ssh_host_ed25519_key

    # Session keys
    #RekeyLimit default none

    # Logs
    #SyslogFacility AUTH
    #LogLevel INFO

    # Logging in

    #LoginGraceTime 2m
    #PermitRootLogin prohibit-password
    #StrictModes yes
    #MaxAuthTries 6
    #MaxSessions 10

    #PubkeyAuthentication yes

    # Relative to the user's home directory.
    #AuthorizedKeysFile\t.ssh/authorized_keys .ssh/authorized_keys2

    #AuthorizedPrincipalsFile none

    #AuthorizedKeysCommand none
    #AuthorizedKeysCommandUser nobody

    # Trusting whole hosts, whose keys are in /etc/ssh/ssh_known_hosts
    #HostbasedAuthentication no
    # Whether a user's own list of known hosts
    # is left out of that decision
    #IgnoreUserKnownHosts no
    # And likewise a user's .rhosts and .shosts
    #IgnoreRhosts yes

    # Passwords
    #PasswordAuthentication yes
    #PermitEmptyPasswords no

    # Questions that PAM asks. With this on, a password may be accepted
    # even where the setting above forbids it.
    KbdInteractiveAuthentication no

    # Kerberos
    #KerberosAuthentication no
    #KerberosOrLocalPasswd yes
    #KerberosTicketCleanup yes
    #KerberosGetAFSToken no

    # GSSAPI
    #GSSAPIAuthentication no
    #GSSAPICleanupCredentials yes
    #GSSAPIStrictAcceptorCheck yes
    #GSSAPIKeyExchange no

    # PAM has a say in every login, however the user was identified:
    #
    #  - it refuses an account that has expired;
    #  - it demands a new password when the old one is too old;
    #  - it keeps out everyone but root while /etc/nologin exists;
    #  - it sets up the session and its environment.
    #
    # Without it, sshd refuses an account whose password is locked,
    # even for a login with a key.
    UsePAM yes

    #AllowAgentForwarding yes
    #AllowTcpForwarding yes
    #GatewayPorts no
    X11Forwarding yes
    #X11DisplayOffset 10
    #X11UseLocalhost yes
    #PermitTTY yes
    PrintMotd no
    #PrintLastLog yes
    #TCPKeepAlive yes
    #PermitUserEnvironment no
    #Compression delayed
    #ClientAliveInterval 0
    #ClientAliveCountMax 3
    #UseDNS no
    #PidFile /run/sshd.pid
    #MaxStartups 10:30:100
    #PermitTunnel no
    #ChrootDirectory none
    #VersionAddendum none

    # A file to show before the login
    #Banner none

    # The variables that a client may set
    AcceptEnv LANG LC_*

    # For sftp and scp
    Subsystem\tsftp\t/usr/lib/openssh/sftp-server

    # A Match block lasts until the next one, or to the end of its file.
    #Match User backup
    #\tX11Forwarding no
    #\tAllowTcpForwarding no
    #\tPermitTTY no
    """
_CLIENT: Final = """
    # Defaults for the OpenSSH client. See ssh_config(5).
    # The command line comes first, then ~/.ssh/config, then this file.

    Include /etc/ssh/ssh_config.d/*.conf

    Host *
    #   Port 22
    #   StrictHostKeyChecking ask
        SendEnv LANG LC_*
        HashKnownHosts yes
        GSSAPIAuthentication yes
    """
_UNIT: Final = """
    [Unit]
    Description=OpenBSD Secure Shell server
    Documentation=man:sshd(8) man:sshd_config(5)
    After=network.target auditd.service
    ConditionPathExists=!/etc/ssh/sshd_not_to_be_run

    [Service]
    EnvironmentFile=-/etc/default/ssh
    ExecStartPre=/usr/sbin/sshd -t
    ExecStart=/usr/sbin/sshd -D $SSHD_OPTS
    ExecReload=/usr/sbin/sshd -t
    ExecReload=/bin/kill -HUP $MAINPID
    KillMode=process
    Restart=on-failure
    RestartPreventExitStatus=255
    Type=notify
    RuntimeDirectory=sshd
    RuntimeDirectoryMode=0755

    [Install]
    WantedBy=multi-user.target
    Alias=sshd.service
    """


def install(machine: Machine) -> None:
    put(machine, "/etc/ssh/sshd_config", _SERVER)
    put(machine, "/etc/ssh/ssh_config", _CLIENT)
    for name in ("sshd_config.d", "ssh_config.d"):
        directory(machine, f"/etc/ssh/{name}")
    for kind, bits in ssh_keys.DEFAULT_BITS.items():
        private, public = ssh_keys.generate(kind.encode(), kind, bits, f"root@{machine.hostname}")
        put(machine, f"/etc/ssh/ssh_host_{kind}_key", private, 0o600)
        put(machine, f"/etc/ssh/ssh_host_{kind}_key.pub", public.line)
    put(machine, "/etc/default/ssh", "# More options for sshd's command line\nSSHD_OPTS=\n")
    install_unit(machine, "ssh.service", _UNIT)
    install_init_script(machine, "ssh")
