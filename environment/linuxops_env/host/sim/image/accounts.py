"""Debian's standard accounts and their settings, plus `syslog`, the classic tasks' log owner."""

from linuxops_env.host.sim.kernel.installing import directory, put
from linuxops_env.host.sim.kernel.machine import Machine

_PASSWD = """\
root:x:0:0:root:/root:/bin/bash
daemon:x:1:1:daemon:/usr/sbin:/usr/sbin/nologin
bin:x:2:2:bin:/bin:/usr/sbin/nologin
sys:x:3:3:sys:/dev:/usr/sbin/nologin
sync:x:4:65534:sync:/bin:/bin/sync
games:x:5:60:games:/usr/games:/usr/sbin/nologin
man:x:6:12:man:/var/cache/man:/usr/sbin/nologin
lp:x:7:7:lp:/var/spool/lpd:/usr/sbin/nologin
mail:x:8:8:mail:/var/mail:/usr/sbin/nologin
news:x:9:9:news:/var/spool/news:/usr/sbin/nologin
uucp:x:10:10:uucp:/var/spool/uucp:/usr/sbin/nologin
proxy:x:13:13:proxy:/bin:/usr/sbin/nologin
www-data:x:33:33:www-data:/var/www:/usr/sbin/nologin
backup:x:34:34:backup:/var/backups:/usr/sbin/nologin
list:x:38:38:Mailing List Manager:/var/list:/usr/sbin/nologin
irc:x:39:39:ircd:/run/ircd:/usr/sbin/nologin
_apt:x:42:65534::/nonexistent:/usr/sbin/nologin
nobody:x:65534:65534:nobody:/nonexistent:/usr/sbin/nologin
systemd-network:x:998:998:systemd Network Management:/:/usr/sbin/nologin
messagebus:x:100:102::/nonexistent:/usr/sbin/nologin
sshd:x:101:65534::/run/sshd:/usr/sbin/nologin
syslog:x:999:997::/home/syslog:/bin/sh
"""
_GROUPS = """
root:0 daemon:1 bin:2 sys:3 adm:4 tty:5 disk:6 lp:7 mail:8 news:9 uucp:10 man:12 proxy:13 kmem:15
dialout:20 fax:21 voice:22 cdrom:24 floppy:25 tape:26 sudo:27 audio:29 dip:30 www-data:33
backup:34 operator:37 list:38 irc:39 src:40 shadow:42 utmp:43 video:44 sasl:45 plugdev:46 staff:50
games:60 users:100 nogroup:65534 crontab:101 systemd-journal:999 systemd-network:998
messagebus:102 _ssh:103 syslog:997
"""
_MEMBERS = {"adm": "syslog"}
# Added by packages, so with a locked password and no ageing.
_LOCKED = {
    **dict.fromkeys(("systemd-network", "systemd-journal"), "!*"),
    **dict.fromkeys(("messagebus", "sshd", "syslog", "crontab", "_ssh"), "!"),
}


def install(machine: Machine) -> None:
    users = [line.partition(":")[0] for line in _PASSWD.splitlines()]
    groups = [entry.split(":") for entry in _GROUPS.split()]
    day = int(machine.clock.now // 86400)
    group = "".join(f"{name}:x:{gid}:{_MEMBERS.get(name, '')}\n" for name, gid in groups)
    shadow = "".join(
        f"{name}:{_LOCKED.get(name, '*')}:{day}:{'::' if name in _LOCKED else '0:99999:7'}:::\n"
        for name in users
    )
    gshadow = "".join(
        f"{name}:{_LOCKED.get(name, '*')}::{_MEMBERS.get(name, '')}\n" for name, _ in groups
    )
    for backup in ("", "-"):
        put(machine, f"/etc/passwd{backup}", _PASSWD)
        put(machine, f"/etc/group{backup}", group)
        put(machine, f"/etc/shadow{backup}", shadow, 0o640, "root:shadow")
        put(machine, f"/etc/gshadow{backup}", gshadow, 0o640, "root:shadow")
    directory(machine, "/var/mail", 0o2775, "root:mail")
    directory(machine, "/var/local", 0o2775, "root:staff")
    for name, mode in (("btmp", 0o660), ("lastlog", 0o664), ("wtmp", 0o664)):
        put(machine, f"/var/log/{name}", "", mode, "root:utmp")
