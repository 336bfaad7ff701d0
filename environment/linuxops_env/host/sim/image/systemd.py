"""systemd's own targets, services and configuration."""

from typing import Final

from linuxops_env.host.formats.unit_syntax import Name
from linuxops_env.host.sim.image.stock_units import unit_files
from linuxops_env.host.sim.kernel.installing import directory, install_unit, link, put
from linuxops_env.host.sim.kernel.machine import Machine
from linuxops_env.host.sim.systemd import stock
from linuxops_env.host.sim.systemd.timer import STAMPS
from linuxops_env.host.sim.systemd.unit_files import CONFIG, VENDOR

# Each target's description, and the targets that it needs and follows.
_TARGETS: Final = {
    "graphical": ("Graphical Interface", "multi-user.target"),
    "multi-user": ("Multi-User System", "basic.target"),
    "basic": ("Basic System", "sysinit.target sockets.target"),
    "sysinit": ("System Initialization", "local-fs.target"),
    "local-fs": ("Local File Systems", ""),
    "remote-fs": ("Remote File Systems", ""),
    "sockets": ("Socket Units", ""),
    "timers": ("Timer Units", ""),
    "getty": ("Login Prompts", ""),
    "network-pre": ("Preparation for Network", ""),
    "time-set": ("System Time Set", ""),
    "network": ("Network", ""),
    "network-online": ("Network is Online", ""),
    "nss-lookup": ("Host and Network Name Lookups", ""),
    "nss-user-lookup": ("User and Group Name Lookups", ""),
    "time-sync": ("System Time Synchronized", ""),
    "shutdown": ("System Shutdown", ""),
}
_EARLY_UNITS: Final = {
    "systemd-journald.service": """
        [Unit]
        Description=Journal Service
        Documentation=man:systemd-journald.service(8) man:journald.conf(5)
        DefaultDependencies=no
        Before=sysinit.target

        [Service]
        ExecStart=/lib/systemd/systemd-journald
        Restart=always
        RestartSec=0
        Type=notify
        """,
    "systemd-tmpfiles-setup.service": """
        [Unit]
        Description=Create System Files and Directories
        Documentation=man:tmpfiles.d(5) man:systemd-tmpfiles(8)
        DefaultDependencies=no
        After=local-fs.target systemd-journald.service
        Before=sysinit.target
        RefuseManualStop=yes

        [Service]
        Type=oneshot
        RemainAfterExit=yes
        ExecStart=systemd-tmpfiles --create --remove --boot --exclude-prefix=/dev
        SuccessExitStatus=DATAERR CANTCREAT
        """,
    "systemd-sysctl.service": """
        [Unit]
        Description=Apply Kernel Variables
        Documentation=man:systemd-sysctl.service(8) man:sysctl.d(5)
        DefaultDependencies=no
        Before=sysinit.target

        [Service]
        Type=oneshot
        RemainAfterExit=yes
        ExecStart=/lib/systemd/systemd-sysctl
        """,
    "systemd-update-utmp.service": """
        [Unit]
        Description=Record System Boot/Shutdown in UTMP
        Documentation=man:systemd-update-utmp.service(8) man:utmp(5)
        DefaultDependencies=no
        After=systemd-tmpfiles-setup.service
        Before=sysinit.target

        [Service]
        Type=oneshot
        RemainAfterExit=yes
        ExecStart=/lib/systemd/systemd-update-utmp reboot
        ExecStop=/lib/systemd/systemd-update-utmp shutdown
        """,
}
_LATE_UNITS: Final = {
    "dbus.service": """
        [Unit]
        Description=D-Bus System Message Bus
        Documentation=man:dbus-daemon(1)

        [Service]
        Type=notify
        ExecStart=/usr/bin/dbus-daemon --system --address=systemd: --nofork --nopidfile \
--systemd-activation --syslog-only
        """,
    "systemd-logind.service": """
        [Unit]
        Description=User Login Management
        Documentation=man:sd-login(3) man:systemd-logind.service(8) man:logind.conf(5)
        Documentation=man:org.freedesktop.login1(5)

        [Service]
        ExecStart=/lib/systemd/systemd-logind
        Restart=always
        RestartSec=0
        """,
}
_IDLE_UNITS: Final = {
    "systemd-journal-flush.service": """
        [Unit]
        Description=Flush Journal to Persistent Storage
        DefaultDependencies=no
        After=systemd-journald.service

        [Service]
        Type=oneshot
        RemainAfterExit=yes
        ExecStart=journalctl --flush
        """,
    "rsync.service": """
        [Unit]
        Description=fast remote file copy program daemon
        ConditionPathExists=/etc/rsyncd.conf
        After=network.target
        Documentation=man:rsync(1) man:rsyncd.conf(5)

        [Service]
        ExecStart=/usr/bin/rsync --daemon --no-detach
        RestartSec=1
        Restart=on-failure

        [Install]
        WantedBy=multi-user.target
        """,
    "rc-local.service": """
        # Started at boot if /etc/rc.local is executable.
        [Unit]
        Description=/etc/rc.local Compatibility
        Documentation=man:systemd-rc-local-generator(8)
        ConditionFileIsExecutable=/etc/rc.local
        After=network.target

        [Service]
        Type=forking
        ExecStart=/etc/rc.local start
        TimeoutSec=infinity
        RemainAfterExit=yes
        GuessMainPID=no
        """,
}
# Aliases, and with no target the masks of init scripts that systemd replaces.
_VENDOR_LINKS: Final = """
autovt@.service>getty@.service ctrl-alt-del.target>reboot.target
kmod.service>systemd-modules-load.service
dbus-org.freedesktop.hostname1.service>systemd-hostnamed.service
dbus-org.freedesktop.locale1.service>systemd-localed.service
dbus-org.freedesktop.login1.service>systemd-logind.service
dbus-org.freedesktop.timedate1.service>systemd-timedated.service
runlevel0.target>poweroff.target runlevel1.target>rescue.target runlevel2.target>multi-user.target
runlevel3.target>multi-user.target runlevel4.target>multi-user.target
runlevel5.target>graphical.target runlevel6.target>reboot.target
cryptdisks-early.service cryptdisks.service hwclock.service rc.service rcS.service sudo.service
x11-common.service
"""
# The twin's recipe masks these, so that the hour does not show.
_MASKED: Final = """
apt-daily.timer apt-daily-upgrade.timer dpkg-db-backup.timer e2scrub_all.timer e2scrub_reap.service
fstrim.timer console-getty.service getty-static.service
"""


def install(machine: Machine) -> None:
    for path in (CONFIG, STAMPS, "/etc/tmpfiles.d", "/etc/init.d"):
        directory(machine, path)
    for name, (description, needs) in _TARGETS.items():
        lines = ["[Unit]", f"Description={description}", "Documentation=man:systemd.special(7)"]
        lines += [f"{key}={needs}" for key in ("Requires", "After") if needs]
        lines += ["Wants=timers.target"] if name == "basic" else []
        lines += ["AllowIsolate=yes"] if name in ("graphical", "multi-user") else []
        lines += ["After=network.target"] if name == "network-online" else []
        lines += ["DefaultDependencies=no"] if name == "timers" else []
        lines += ["", "[Install]", "WantedBy=multi-user.target"] if name == "remote-fs" else []
        install_unit(machine, f"{name}.target", "\n".join([*lines, ""]))
    _install_scenery(machine)
    link(machine, f"{VENDOR}/default.target", "graphical.target")
    for name, text in _EARLY_UNITS.items():
        install_unit(machine, name, text)
        link(machine, f"{VENDOR}/sysinit.target.wants/{name}", f"../{name}")
    for name, text in {**_LATE_UNITS, **_IDLE_UNITS}.items():
        put(machine, f"{VENDOR}/{name}", text)
    for name in _LATE_UNITS:
        link(machine, f"{VENDOR}/multi-user.target.wants/{name}", f"../{name}")
    link(machine, f"{VENDOR}/procps.service", "systemd-sysctl.service")
    for name in _MASKED.split():
        link(machine, f"{CONFIG}/{name}", "/dev/null")
    _install_tmpfiles(machine)
    limits = "[Journal]\nSystemMaxFileSize=2M\nRuntimeMaxFileSize=2M\n"
    put(machine, "/etc/systemd/journald.conf.d/small.conf", limits)
    put(machine, "/etc/machine-id", "8d2f6b1c74e94a30b5c9e07a3f61d2c8\n", 0o444)


def _install_scenery(machine: Machine) -> None:
    for name, text in unit_files():
        put(machine, f"{VENDOR}/{name}", text)
    for top, wanted in ((VENDOR, stock.WANTED), (CONFIG, stock.ENABLED)):
        for target, names in wanted.items():
            for name in names:
                file = f"{'..' if top == VENDOR else VENDOR}/{Name.of(name).template}"
                link(machine, f"{top}/{target}.wants/{name}", file)
    for name, _, target in (pair.partition(">") for pair in _VENDOR_LINKS.split()):
        link(machine, f"{VENDOR}/{name}", target or "/dev/null")


def _install_tmpfiles(machine: Machine) -> None:
    put(machine, "/usr/lib/tmpfiles.d/tmp.conf", "D /tmp 1777 root root -\n")
    put(machine, "/usr/lib/tmpfiles.d/debian.conf", "L /run/shm - - - - /dev/shm\n")
    put(machine, "/usr/lib/tmpfiles.d/sudo.conf", "D /run/sudo 0711 root root\n")
    put(machine, "/usr/lib/tmpfiles.d/systemd.conf", "d /run/user 0755 root root -\n")
    locks = (f"r! /etc/{name}.lock\n" for name in ("gshadow", "shadow", "passwd", "group"))
    put(machine, "/usr/lib/tmpfiles.d/passwd.conf", "".join(locks))
    head = (
        "[Unit]\nDescription={}Cleanup of Temporary Directories\nDocumentation=man:tmpfiles.d(5)\n"
    )
    name = "systemd-tmpfiles-clean"
    run = "Type=oneshot\nExecStart=systemd-tmpfiles --clean\nSuccessExitStatus=DATAERR\n"
    install_unit(machine, f"{name}.service", f"{head.format('')}\n[Service]\n{run}")
    schedule = "OnBootSec=15min\nOnUnitActiveSec=1d\n"
    install_unit(machine, f"{name}.timer", f"{head.format('Daily ')}\n[Timer]\n{schedule}")
    link(machine, f"{VENDOR}/timers.target.wants/{name}.timer", f"../{name}.timer")
