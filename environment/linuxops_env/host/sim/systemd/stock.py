"""The stock units of early boot, which nothing that is modelled depends on.

Starting them would double the cost of a boot, so they are scenery: the links to them pull nothing
in, and those in `UP` are simply up. One that is overridden is loaded and started like any other.
"""

from typing import Final

from linuxops_env.host.formats.unit_keys import names

# The scenery that each target wants.
WANTED: Final = {
    "graphical.target": names("display-manager.service systemd-update-utmp-runlevel.service"),
    "multi-user.target": names("""
        getty.target systemd-ask-password-wall.path systemd-update-utmp-runlevel.service
        systemd-user-sessions.service
        """),
    "basic.target": names("tmp.mount paths.target slices.target"),
    "slices.target": names("-.slice system.slice"),
    "getty.target": names("console-getty.service getty-static.service"),
    "local-fs.target": names("systemd-remount-fs.service"),
    "sockets.target": names("""
        dbus.socket systemd-initctl.socket systemd-journald-audit.socket
        systemd-journald-dev-log.socket systemd-journald.socket
        """),
    "sysinit.target": names("""
        cryptsetup.target dev-hugepages.mount dev-mqueue.mount integritysetup.target swap.target
        kmod-static-nodes.service proc-sys-fs-binfmt_misc.automount sys-fs-fuse-connections.mount
        sys-kernel-config.mount sys-kernel-debug.mount sys-kernel-tracing.mount veritysetup.target
        systemd-ask-password-console.path systemd-binfmt.service systemd-firstboot.service
        systemd-journal-flush.service systemd-machine-id-commit.service systemd-modules-load.service
        systemd-pcrphase-sysinit.service systemd-pcrphase.service systemd-random-seed.service
        systemd-repart.service systemd-sysusers.service systemd-tmpfiles-setup-dev.service
        """),
}
# The same, through links in /etc. The timers and e2scrub_reap are masked, as on the twin.
ENABLED: Final = {
    "getty.target": names("getty@tty1.service"),
    "multi-user.target": names("e2scrub_reap.service"),
    "sysinit.target": names("systemd-pstore.service"),
    "timers.target": names("""
        apt-daily.timer apt-daily-upgrade.timer dpkg-db-backup.timer e2scrub_all.timer fstrim.timer
        """),
}
SCENERY: Final = frozenset(
    name for group in (*WANTED.values(), *ENABLED.values()) for name in group
) - {"system.slice"}
# With each one's sub-state.
UP: Final = {
    name: sub
    for sub, group in {
        "active": """
            cryptsetup.target getty.target integritysetup.target local-fs-pre.target paths.target
            slices.target swap.target veritysetup.target -.slice user.slice system-getty.slice
            system-modprobe.slice
            """,
        "exited": """
            systemd-journal-flush.service systemd-remount-fs.service systemd-sysusers.service
            systemd-tmpfiles-setup-dev.service systemd-user-sessions.service
            """,
        "running": "init.scope dbus.socket systemd-journald.socket systemd-journald-dev-log.socket",
        "listening": "systemd-initctl.socket",
        "waiting": "systemd-ask-password-console.path systemd-ask-password-wall.path",
        "mounted": "-.mount dev-mqueue.mount",
    }.items()
    for name in names(group)
}
# Units that have no file.
BUILT_IN: Final = {
    "-.mount": "Root Mount",
    "-.slice": "Root Slice",
    "init.scope": "System and Service Manager",
}
PRESET_DISABLED: Final = names("""
    console-getty.service debug-shell.service halt.target kexec.target poweroff.target rescue.target
    exit.target systemd-networkd-wait-online.service systemd-time-wait-sync.service syslog.socket
    systemd-boot-check-no-failures.service proc-sys-fs-binfmt_misc.mount
    """)
_RUNNABLE: Final = names("""
    systemd-journald systemd-logind systemd-sysctl systemd-journal-flush systemd-tmpfiles-setup
    systemd-tmpfiles-clean systemd-update-utmp
    """)
_FOR_SHOW: Final = names("""
    systemd- initrd apt-daily dpkg-db-backup e2scrub fstrim. getty@ getty-static console-getty
    container-getty serial-getty debug-shell kmod-static modprobe@ pam_namespace quotaon user@
    user-runtime-dir@ system-update ssh.socket emergency. rescue. rescue-ssh. exit.target
    halt.target kexec.target poweroff.target reboot.target suspend hibernate. hybrid-sleep.
    factory-reset.
    """)


def is_for_show(name: str) -> bool:
    """Whether Debian's unit of this name does something that we do not model."""
    return name.startswith(_FOR_SHOW) and name.rpartition(".")[0] not in _RUNNABLE
