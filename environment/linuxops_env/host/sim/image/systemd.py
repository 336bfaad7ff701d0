"""systemd's own targets, services and configuration."""

from typing import Final

from linuxops_env.host.sim.kernel.installing import directory, install_unit, link, put
from linuxops_env.host.sim.kernel.machine import Machine
from linuxops_env.host.sim.systemd.timer import STAMPS
from linuxops_env.host.sim.systemd.unit_files import CONFIG, VENDOR

# Each target's description, and the targets that it needs and follows.
_TARGETS: Final = {
    "graphical": ("Graphical Interface", "multi-user.target"),
    "multi-user": ("Multi-User System", "basic.target network.target remote-fs.target"),
    "basic": ("Basic System", "sysinit.target sockets.target"),
    "sysinit": ("System Initialization", "local-fs.target"),
    "local-fs": ("Local File Systems", ""),
    "remote-fs": ("Remote File Systems", ""),
    "sockets": ("Socket Units", ""),
    "timers": ("Timer Units", ""),
    "network": ("Network", ""),
    "network-online": ("Network is Online", "network.target"),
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
}


def install(machine: Machine) -> None:
    for path in (CONFIG, STAMPS, "/etc/tmpfiles.d", "/etc/init.d"):
        directory(machine, path)
    for name, (description, needs) in _TARGETS.items():
        lines = ["[Unit]", f"Description={description}", "Documentation=man:systemd.special(7)"]
        lines += [f"{key}={needs}" for key in ("Requires", "After") if needs]
        lines += ["Wants=timers.target"] if name == "basic" else []
        lines += ["DefaultDependencies=no"] if name == "timers" else []
        put(machine, f"{VENDOR}/{name}.target", "\n".join([*lines, ""]))
    link(machine, f"{VENDOR}/default.target", "graphical.target")
    for name, text in _EARLY_UNITS.items():
        install_unit(machine, name, text)
        link(machine, f"{VENDOR}/sysinit.target.wants/{name}", f"../{name}")
    _install_tmpfiles(machine)
    put(machine, "/etc/machine-id", "8d2f6b1c74e94a30b5c9e07a3f61d2c8\n", 0o444)
    put(
        machine,
        "/etc/systemd/journald.conf",
        """
        # The values shown are the defaults. Drop-ins go in journald.conf.d/.
        # See journald.conf(5).

        [Journal]
        #Storage=auto
        #SystemMaxUse=
        #SystemMaxFiles=100
        #ForwardToSyslog=yes
        #MaxLevelStore=debug
        #MaxLevelSyslog=debug
        """,
    )


def _install_tmpfiles(machine: Machine) -> None:
    put(machine, "/usr/lib/tmpfiles.d/tmp.conf", "D /tmp 1777 root root -\n")
    put(machine, "/usr/lib/tmpfiles.d/debian.conf", "L /run/shm - - - - /dev/shm\n")
    head = (
        "[Unit]\nDescription={}Cleanup of Temporary Directories\nDocumentation=man:tmpfiles.d(5)\n"
    )
    name = "systemd-tmpfiles-clean"
    run = "Type=oneshot\nExecStart=systemd-tmpfiles --clean\nSuccessExitStatus=DATAERR\n"
    install_unit(machine, f"{name}.service", f"{head.format('')}\n[Service]\n{run}")
    schedule = "OnBootSec=15min\nOnUnitActiveSec=1d\n"
    install_unit(machine, f"{name}.timer", f"{head.format('Daily ')}\n[Timer]\n{schedule}")
    link(machine, f"{VENDOR}/timers.target.wants/{name}.timer", f"../{name}.timer")
