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
_LOGIN_DEFS = """
    # Settings for login, su, useradd and the other shadow tools. See login.defs(5).
    MAIL_DIR        /var/mail
    FAILLOG_ENAB\t\tyes
    LOG_UNKFAIL_ENAB\tno
    LOG_OK_LOGINS\t\tno
    SYSLOG_SU_ENAB\t\tyes
    SYSLOG_SG_ENAB\t\tyes
    FTMP_FILE\t/var/log/btmp
    SU_NAME\t\tsu
    HUSHLOGIN_FILE\t.hushlogin

    # The first PATH of root, and of everyone else.
    ENV_SUPATH\tPATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
    ENV_PATH\tPATH=/usr/local/bin:/usr/bin:/bin:/usr/local/games:/usr/games

    TTYGROUP\ttty
    TTYPERM\t\t0600
    ERASECHAR\t0177
    KILLCHAR\t025

    # The mode of a new home is HOME_MODE, or else follows from UMASK.
    UMASK\t\t022
    #HOME_MODE\t0700

    # Password ageing for new accounts.
    PASS_MAX_DAYS\t99999
    PASS_MIN_DAYS\t0
    PASS_WARN_AGE\t7

    # Where new ids come from.
    UID_MIN\t\t\t 1000
    UID_MAX\t\t\t60000
    #SYS_UID_MIN\t\t  100
    #SYS_UID_MAX\t\t  999
    SUB_UID_MIN\t\t   100000
    SUB_UID_MAX\t\t600100000
    SUB_UID_COUNT\t\t    65536
    GID_MIN\t\t\t 1000
    GID_MAX\t\t\t60000
    #SYS_GID_MIN\t\t  100
    #SYS_GID_MAX\t\t  999
    SUB_GID_MIN\t\t   100000
    SUB_GID_MAX\t\t600100000
    SUB_GID_COUNT\t\t    65536

    LOGIN_RETRIES\t\t5
    LOGIN_TIMEOUT\t\t60
    CHFN_RESTRICT\t\trwh
    DEFAULT_HOME\tyes
    USERGROUPS_ENAB yes
    ENCRYPT_METHOD SHA512
    NONEXISTENT\t/nonexistent
    PREVENT_NO_AUTH superuser
    """
_SUDOERS = """
    # Edit with visudo, and put local rules in /etc/sudoers.d.
    Defaults\tenv_reset
    Defaults\tmail_badpass
    Defaults\tsecure_path="/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
    Defaults\tuse_pty

    root\tALL=(ALL:ALL) ALL
    %sudo\tALL=(ALL:ALL) ALL

    @includedir /etc/sudoers.d
    """
_SUDOERS_README = """
    # Rules for sudo, one file to a team or a purpose.
    #
    # The last line of /etc/sudoers brings in the files of this directory:
    #
    #     @includedir /etc/sudoers.d
    #
    # They are read in the order of their names, so it helps to begin each
    # name with a number of two digits. Where several rules match a command,
    # the one that is read last decides, however exact an earlier one is.
    #
    # A file is passed over without any warning if its name holds a dot or
    # ends in ~. That keeps the leftovers of editors and of package upgrades
    # out of the policy, but it also means that a name like team.conf is
    # never read.
    #
    # Each file should belong to root, with mode 0440. sudo will not trust
    # one that everybody can write to, or that another account owns.
    #
    # Edit a file with visudo -f FILE, which checks the syntax before it
    # saves anything. To check the whole policy at once, run visudo -c, and
    # to see what it grants to one account, run sudo -l -U NAME.
    #
    # This file holds only comments, so it grants nothing. The syntax of the
    # rules is described at length in sudoers(5), and the editor in visudo(8).
    """
_FILES = {
    "/etc/login.defs": _LOGIN_DEFS,
    "/etc/subuid": "",
    "/etc/subgid": "",
    "/etc/default/useradd": """
        # Defaults for useradd(8).
        SHELL=/bin/sh
        # GROUP=100
        # HOME=/home
        # INACTIVE=-1
        # EXPIRE=
        # SKEL=/etc/skel
        # CREATE_MAIL_SPOOL=no
        """,
    "/etc/adduser.conf": """
        # Defaults for adduser(8).
        #DSHELL=/bin/bash
        #DHOME=/home
        #SKEL=/etc/skel
        #DIR_MODE=0700
        #SYS_DIR_MODE=0755
        """,
    "/etc/security/limits.conf": """
        # Resource limits for login sessions. Services take theirs from their units.
        #<domain>      <type>  <item>         <value>
        #*               soft    core            0
        """,
    "/root/.bashrc": """
        # Read by root's interactive shells.
        # umask 022
        # alias ll='ls -l'
        """,
    "/root/.profile": """
        # Read by root's login shells.
        if [ "$BASH" ]; then
          if [ -f ~/.bashrc ]; then
            . ~/.bashrc
          fi
        fi
        """,
    "/etc/skel/.bash_logout": """
        # Read when a login shell ends.
        if [ "$SHLVL" = 1 ]; then
            [ -x /usr/bin/clear_console ] && /usr/bin/clear_console -q
        fi
        """,
    "/etc/skel/.bashrc": """
        # Read by bash. Everything after this test is for interactive shells only.
        case $- in
            *i*) ;;
              *) return;;
        esac

        HISTCONTROL=ignoreboth
        HISTSIZE=1000
        HISTFILESIZE=2000
        PS1='\\u@\\h:\\w\\$ '

        if [ -f ~/.bash_aliases ]; then
            . ~/.bash_aliases
        fi
        """,
    "/etc/skel/.profile": """
        # Read by login shells, unless ~/.bash_profile or ~/.bash_login exists.
        #umask 022

        if [ -n "$BASH_VERSION" ]; then
            if [ -f "$HOME/.bashrc" ]; then
                . "$HOME/.bashrc"
            fi
        fi

        if [ -d "$HOME/bin" ] ; then
            PATH="$HOME/bin:$PATH"
        fi

        if [ -d "$HOME/.local/bin" ] ; then
            PATH="$HOME/.local/bin:$PATH"
        fi
        """,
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
    put(machine, "/etc/sudoers", _SUDOERS, 0o440)
    put(machine, "/etc/sudoers.d/README", _SUDOERS_README, 0o440)
    for path, content in _FILES.items():
        put(machine, path, content)
    directory(machine, "/etc/security/limits.d")
    directory(machine, "/var/mail", 0o2775, "root:mail")
    directory(machine, "/var/local", 0o2775, "root:staff")
    for name, mode in (("btmp", 0o660), ("lastlog", 0o664), ("wtmp", 0o664)):
        put(machine, f"/var/log/{name}", "", mode, "root:utmp")
