"""The smaller settings files of Debian's base packages. Most hold only a comment."""

import struct
from typing import Final

from linuxops_env.host.sim.kernel.installing import directory, link, put
from linuxops_env.host.sim.kernel.machine import Machine
from linuxops_env.host.sim.programs.accounts import pam_stack

_DIRECTORIES: Final = """
/etc/bash_completion.d /etc/binfmt.d /etc/ca-certificates/update.d /etc/dbus-1/session.d
/etc/dbus-1/system.d /etc/kernel/postinst.d /etc/modules-load.d /etc/security/namespace.d
/etc/systemd/network /etc/systemd/user /etc/xdg /usr/local/games /usr/local/include
/usr/local/share/man /usr/share/doc /usr/share/man /var/cache/debconf /var/lib/git /var/lib/misc
/var/lib/sudo/lectured /var/lib/systemd/coredump /var/lib/systemd/linger
"""
_PRIVATE_DIRECTORIES: Final = "/root/.ssh /var/cache/private /var/lib/private /var/log/private"
_UTC: Final = "/usr/share/zoneinfo/Etc/UTC"
_COMMENTS: Final = {
    "alternatives/README": "update-alternatives(1) keeps the links in this directory.",
    "deluser.conf": "Defaults for deluser(8).",
    "default/hwclock": "Settings for the hardware clock.",
    "default/nginx": "Read only by the init script, and not under systemd.",
    "default/nss": "Settings for NIS, which this host does not use.",
    "gai.conf": "The order in which getaddrinfo(3) sorts addresses. See gai.conf(5).",
    "hosts.allow": "Clients that may use the services that ask TCP wrappers. See hosts_access(5).",
    "hosts.deny": "Clients that may not use them, unless hosts.allow says so. See hosts_access(5).",
    "inputrc": "Key bindings for programs that use readline(3).",
    "pam.conf": "Not read while /etc/pam.d exists.",
    "security/access.conf": "Who may log in from where, if a service uses pam_access.",
    "security/faillock.conf": "When failures lock an account, if a service uses pam_faillock.",
    "security/group.conf": "Groups that pam_group adds to a session.",
    "security/namespace.conf": "Directories that pam_namespace makes private.",
    "security/pam_env.conf": "Variables that pam_env sets. See also /etc/environment.",
    "security/sepermit.conf": "Who may log in under SELinux, if a service uses pam_sepermit.",
    "security/time.conf": "When users may log in, if a service uses pam_time.",
    "sudo.conf": "The plugins of sudo(8). Rules go in /etc/sudoers.",
    "sysctl.d/README.sysctl": "Files here whose names end in .conf are applied at boot.",
}
_PROTOCOLS: Final = (
    "ip:0 icmp:1 igmp:2 tcp:6 udp:17 ipv6:41 gre:47 esp:50 ah:51 ipv6-icmp:58 sctp:132"
)
_FILES: Final = {
    "default/dbus": '# Read only by the init script.\nPARAMS=""\n',
    "default/rsync": "# Read only by the init script.\nRSYNC_ENABLE=false\nRSYNC_OPTS=''\n",
    "ld.so.conf": "include /etc/ld.so.conf.d/*.conf\n\n",
    "ld.so.conf.d/libc.conf": "/usr/local/lib\n",
    "ld.so.conf.d/x86_64-linux-gnu.conf": "".join(
        f"{top}/lib/x86_64-linux-gnu\n" for top in ("/usr/local", "", "/usr")
    ),
    "networks": "default\t\t0.0.0.0\nloopback\t127.0.0.0\nlink-local\t169.254.0.0\n\n",
    "protocols": "".join(
        f"{name}\t{number}\t{name.upper().replace('V6', 'v6')}\n"
        for name, number in (entry.split(":") for entry in _PROTOCOLS.split())
    ),
    "nsswitch.conf": """
        # Where the C library looks names up. See nsswitch.conf(5).

        passwd:         files
        group:          files
        shadow:         files
        gshadow:        files

        hosts:          files dns
        networks:       files

        protocols:      db files
        services:       db files
        ethers:         db files
        rpc:            db files

        netgroup:       nis
        """,
    "sysctl.conf": """
        # Kernel settings, applied at boot and by sysctl -p. See also /etc/sysctl.d/.
        #net.ipv4.conf.default.rp_filter=1
        #net.ipv4.conf.all.rp_filter=1
        #net.ipv4.tcp_syncookies=1
        #net.ipv4.ip_forward=1
        #net.ipv6.conf.all.forwarding=1
        #net.ipv4.conf.all.accept_redirects = 0
        #net.ipv4.conf.all.send_redirects = 0
        #net.ipv4.conf.all.accept_source_route = 0
        #net.ipv4.conf.all.log_martians = 1
        """,
    "cron.d/e2scrub_all": "".join(
        f"{when} root test -e /run/systemd/system || SERVICE_MODE=1 {line}\n"
        for when, line in (
            ("30 3 * * 0", "/usr/lib/x86_64-linux-gnu/e2fsprogs/e2scrub_all_cron"),
            ("10 3 * * *", "/sbin/e2scrub_all -A -r"),
        )
    ),
    "wgetrc": "# Defaults for wget(1).\npassive_ftp = on\n",
}
_VENDOR_SYSCTL: Final = {
    "50-pid-max.conf": "kernel.pid_max = 4194304\n",
    "99-protect-links.conf": "fs.protected_fifos = 1\nfs.protected_hardlinks = 1\n"
    "fs.protected_regular = 2\nfs.protected_symlinks = 1\n",
}
_DPKG_RULES: Final = (
    "monthly,rotate 12,compress,delaycompress,missingok,notifempty,create 644 root root"
)
_APT_RULES: Final = "rotate 12,monthly,compress,missingok,notifempty"
_ROTATIONS: Final = {
    "alternatives": {"alternatives.log": _DPKG_RULES},
    "apt": {"apt/term.log": _APT_RULES, "apt/history.log": _APT_RULES},
    "btmp": {"btmp": "missingok,monthly,create 0660 root utmp,rotate 1"},
    "dpkg": {"dpkg.log": _DPKG_RULES},
    "wtmp": {"wtmp": "missingok,monthly,create 0664 root utmp,minsize 1M,rotate 1"},
}


def install(machine: Machine) -> None:
    for path in _DIRECTORIES.split():
        directory(machine, path)
    for path in _PRIVATE_DIRECTORIES.split():
        directory(machine, path, 0o700)
    for name, comment in _COMMENTS.items():
        put(machine, f"/etc/{name}", f"# {comment}\n".encode())
    for name, text in _FILES.items():
        put(machine, f"/etc/{name}", text)
    for name, text in pam_stack.STOCK.items():
        put(machine, f"{pam_stack.DIRECTORY}/{name}", f"# See pam.d(5).\n{text}".encode())
    for name, text in _VENDOR_SYSCTL.items():
        put(machine, f"/usr/lib/sysctl.d/{name}", text)
    for name, logs in _ROTATIONS.items():
        blocks = ("\n\t".join([f"/var/log/{log} {{", *logs[log].split(",")]) for log in logs)
        put(machine, f"/etc/logrotate.d/{name}", "\n".join(f"{block}\n}}\n" for block in blocks))
    put(machine, "/etc/security/opasswd", b"", 0o600)
    put(machine, "/etc/update-motd.d/10-uname", "#!/bin/sh\nuname -snrvm\n", 0o755)
    put(machine, "/var/log/faillog", b"")
    put(machine, _UTC, b"TZif" + struct.pack(">16x6l6x4s", 0, 0, 0, 0, 1, 4, b"UTC"))
    link(machine, "/etc/localtime", _UTC)
    link(machine, "/etc/sysctl.d/99-sysctl.conf", "../sysctl.conf")
    link(machine, "/var/lib/dbus/machine-id", "/etc/machine-id")
    link(machine, "/var/spool/mail", "../mail")
    link(machine, "/usr/local/man", "share/man")
    link(machine, "/usr/sbin/ip", "/bin/ip")
