"""Debian's unit files that are there to be listed and named. `systemd.stock` says which can run."""

from collections.abc import Iterator
from typing import Final

# Name, description and settings. A service with no ExecStart runs /lib/systemd/NAME.
_UNITS: Final = r"""
apt-daily-upgrade.service|Daily apt upgrade and clean activities|
  ExecStart=/usr/lib/apt/apt.systemd.daily
apt-daily-upgrade.timer|Daily apt upgrade and clean activities|OnCalendar=daily
  WantedBy=timers.target
apt-daily.service|Daily apt download activities|ExecStart=/usr/lib/apt/apt.systemd.daily
apt-daily.timer|Daily apt download activities|OnCalendar=daily WantedBy=timers.target
blockdev@.target|Block Device Preparation for %I
bluetooth.target|Bluetooth Support
boot-complete.target|Boot Completion Check
console-getty.service|Console Getty|ExecStart=/sbin/agetty WantedBy=getty.target
container-getty@.service|Container Getty on /dev/pts/%I|ExecStart=/sbin/agetty
cryptsetup-pre.target|Local Encrypted Volumes (Pre)
cryptsetup.target|Local Encrypted Volumes
dbus.socket|D-Bus System Message Bus Socket|ListenStream=/run/dbus/system_bus_socket
debug-shell.service|Early root shell on /dev/tty9 FOR DEBUGGING ONLY|ExecStart=/bin/bash
  WantedBy=sysinit.target
dev-hugepages.mount|Huge Pages File System
dev-mqueue.mount|POSIX Message Queue File System
dpkg-db-backup.service|Daily dpkg database backup service|
  ExecStart=/usr/libexec/dpkg/dpkg-db-backup
dpkg-db-backup.timer|Daily dpkg database backup timer|OnCalendar=daily WantedBy=timers.target
e2scrub@.service|Online ext4 Metadata Check for %I|ExecStart=/sbin/e2scrub
e2scrub_all.service|Online ext4 Metadata Check for All Filesystems|ExecStart=/sbin/e2scrub_all
e2scrub_all.timer|Periodic ext4 Online Metadata Check for All Filesystems|OnCalendar=weekly
  WantedBy=timers.target
e2scrub_fail@.service|Online ext4 Metadata Check Failure Reporting for %I|
  ExecStart=/usr/lib/x86_64-linux-gnu/e2fsprogs/e2scrub_fail
e2scrub_reap.service|Remove Stale Online ext4 Metadata Check Snapshots|
  ExecStart=/sbin/e2scrub_all WantedBy=multi-user.target
emergency.service|Emergency Shell|ExecStart=/lib/systemd/systemd-sulogin-shell
emergency.target|Emergency Mode
exit.target|Exit the Container|Alias=ctrl-alt-del.target
factory-reset.target|Factory Reset
final.target|Late Shutdown Services
first-boot-complete.target|First Boot Complete
fstrim.service|Discard unused blocks on filesystems from /etc/fstab|ExecStart=/sbin/fstrim
fstrim.timer|Discard unused blocks once a week|OnCalendar=weekly WantedBy=timers.target
getty-pre.target|Preparation for Logins
getty-static.service|getty on tty2-tty6 if dbus and logind are not available|ExecStart=systemctl
getty@.service|Getty on %I|ExecStart=/sbin/agetty WantedBy=getty.target DefaultInstance=tty1
halt.target|System Halt|Alias=ctrl-alt-del.target
hibernate.target|System Hibernation
hybrid-sleep.target|Hybrid Suspend+Hibernate
initrd-cleanup.service|Cleaning Up and Shutting Down Daemons|ExecStart=systemctl
initrd-fs.target|Initrd File Systems
initrd-parse-etc.service|Mountpoints Configured in the Real Root|
  ExecStart=/lib/systemd/system-generators/systemd-fstab-generator
initrd-root-device.target|Initrd Root Device
initrd-root-fs.target|Initrd Root File System
initrd-switch-root.service|Switch Root|ExecStart=systemctl
initrd-switch-root.target|Switch Root
initrd-udevadm-cleanup-db.service|Cleanup udev Database|ExecStart=udevadm
initrd-usr-fs.target|Initrd /usr File System
initrd.target|Initrd Default Target
integritysetup-pre.target|Local Integrity Protected Volumes (Pre)
integritysetup.target|Local Integrity Protected Volumes
kexec.target|Reboot via kexec|Alias=ctrl-alt-del.target
kmod-static-nodes.service|Create List of Static Device Nodes|ExecStart=/bin/kmod
local-fs-pre.target|Preparation for Local File Systems
machine.slice|Virtual Machine and Container Slice
modprobe@.service|Load Kernel Module %i|ExecStart=/sbin/modprobe
pam_namespace.service|Make the parent directories of /etc/security/namespace.conf|
  ExecStart=/sbin/pam_namespace_helper
paths.target|Path Units
poweroff.target|System Power Off|Alias=ctrl-alt-del.target
printer.target|Printer Support
proc-sys-fs-binfmt_misc.automount|Arbitrary Executable File Formats File System Automount Point
proc-sys-fs-binfmt_misc.mount|Arbitrary Executable File Formats File System|
  WantedBy=sysinit.target
quotaon.service|Enable File System Quotas|ExecStart=/sbin/quotaon
reboot.target|System Reboot|Alias=ctrl-alt-del.target
remote-cryptsetup.target|Remote Encrypted Volumes|WantedBy=multi-user.target
remote-fs-pre.target|Preparation for Remote File Systems
remote-veritysetup.target|Remote Verity Protected Volumes|WantedBy=multi-user.target
rescue-ssh.target|Rescue with network and ssh
rescue.service|Rescue Shell|ExecStart=/lib/systemd/systemd-sulogin-shell
rescue.target|Rescue Mode
rpcbind.target|RPC Port Mapper
serial-getty@.service|Serial Getty on %I|ExecStart=/sbin/agetty WantedBy=getty.target
sigpwr.target|Power Failure
sleep.target|Sleep
slices.target|Slice Units
smartcard.target|Smart Card
sound.target|Sound Card
suspend-then-hibernate.target|Suspend; Hibernate if not used for a period of time
suspend.target|Suspend
swap.target|Swaps
sys-fs-fuse-connections.mount|FUSE Control File System
sys-kernel-config.mount|Kernel Configuration File System
sys-kernel-debug.mount|Kernel Debug File System
sys-kernel-tracing.mount|Kernel Trace File System
system-systemd\x2dcryptsetup.slice|Cryptsetup Units Slice
system-update-cleanup.service|Remove the Offline System Updates Symlink|ExecStart=rm
system-update-pre.target|Offline System Update (Pre)
system-update.target|Offline System Update
systemd-ask-password-console.path|Dispatch Password Requests to Console Directory Watch|
  DirectoryNotEmpty=/run/systemd/ask-password
systemd-ask-password-console.service|Dispatch Password Requests to Console|
  ExecStart=systemd-tty-ask-password-agent
systemd-ask-password-wall.path|Forward Password Requests to Wall Directory Watch|
  DirectoryNotEmpty=/run/systemd/ask-password
systemd-ask-password-wall.service|Forward Password Requests to Wall|
  ExecStart=systemd-tty-ask-password-agent
systemd-backlight@.service|Load/Save Screen Backlight Brightness of %i
systemd-binfmt.service|Set Up Additional Binary Formats
systemd-boot-check-no-failures.service|Check if Any System Units Failed|
  RequiredBy=boot-complete.target
systemd-exit.service|Exit the Container
systemd-firstboot.service|First Boot Wizard|ExecStart=systemd-firstboot
systemd-fsck-root.service|File System Check on Root Device|ExecStart=/lib/systemd/systemd-fsck
systemd-fsck@.service|File System Check on %I
systemd-fsckd.service|File System Check Daemon to report status
systemd-fsckd.socket|fsck to fsckd communication Socket|ListenStream=/run/systemd/fsck.progress
systemd-halt.service|System Halt|ExecStart=systemctl
systemd-hibernate-resume@.service|Resume from hibernation using device %I
systemd-hibernate.service|System Hibernate|ExecStart=/lib/systemd/systemd-sleep
systemd-hostnamed.service|Hostname Service
systemd-hybrid-sleep.service|System Hybrid Suspend+Hibernate|ExecStart=/lib/systemd/systemd-sleep
systemd-initctl.service|initctl Compatibility Daemon
systemd-initctl.socket|initctl Compatibility Named Pipe|ListenFIFO=/run/initctl
systemd-journald-audit.socket|Journal Audit Socket|Service=systemd-journald.service
  ListenNetlink=audit
systemd-journald-dev-log.socket|Journal Socket (/dev/log)|
  ListenDatagram=/run/systemd/journal/dev-log Service=systemd-journald.service
systemd-journald-varlink@.socket|Journal Varlink Socket for Namespace %i|
  Service=systemd-journald@%i.service ListenStream=/run/systemd/journal.%i/io.systemd.journal
systemd-journald.socket|Journal Socket|ListenDatagram=/run/systemd/journal/socket
  ListenStream=/run/systemd/journal/stdout Service=systemd-journald.service
systemd-journald@.service|Journal Service for Namespace %i
systemd-journald@.socket|Journal Socket for Namespace %i|Service=systemd-journald@%i.service
  ListenStream=/run/systemd/journal.%i/stdout ListenDatagram=/run/systemd/journal.%i/socket
  ListenDatagram=/run/systemd/journal.%i/dev-log
systemd-kexec.service|Reboot via kexec|ExecStart=systemctl
systemd-localed.service|Locale Service
systemd-machine-id-commit.service|Commit a transient machine-id on disk|
  ExecStart=systemd-machine-id-setup
systemd-modules-load.service|Load Kernel Modules
systemd-network-generator.service|Generate network units from Kernel command line|
  WantedBy=sysinit.target
systemd-networkd-wait-online.service|Wait for Network to be Configured|
  WantedBy=network-online.target
systemd-networkd-wait-online@.service|Wait for Network Interface %i to be Configured|
  WantedBy=network-online.target
systemd-networkd.service|Network Configuration|ExecStart=/lib/systemd/systemd-networkd
  WantedBy=multi-user.target Alias=dbus-org.freedesktop.network1.service
systemd-networkd.socket|Network Service Netlink Socket|ListenNetlink=route WantedBy=sockets.target
systemd-pcrphase-initrd.service|TPM2 PCR Barrier (initrd)|ExecStart=/lib/systemd/systemd-pcrphase
systemd-pcrphase-sysinit.service|TPM2 PCR Barrier (Initialization)|
  ExecStart=/lib/systemd/systemd-pcrphase
systemd-pcrphase.service|TPM2 PCR Barrier (User)
systemd-poweroff.service|System Power Off
systemd-pstore.service|Platform Persistent Storage Archival|WantedBy=sysinit.target
  ConditionDirectoryNotEmpty=/sys/fs/pstore
systemd-quotacheck.service|File System Quota Check
systemd-random-seed.service|Load/Save Random Seed
systemd-reboot.service|System Reboot
systemd-remount-fs.service|Remount Root and Kernel File Systems
systemd-repart.service|Repartition Root Disk|ExecStart=/bin/systemd-repart
systemd-rfkill.service|Load/Save RF Kill Switch Status
systemd-rfkill.socket|Load/Save RF Kill Switch Status /dev/rfkill Watch|ListenSpecial=/dev/rfkill
systemd-suspend-then-hibernate.service|System Suspend then Hibernate|
  ExecStart=/lib/systemd/systemd-sleep
systemd-suspend.service|System Suspend|ExecStart=/lib/systemd/systemd-sleep
systemd-sysext.service|Merge System Extension Images into /usr/ and /opt/|
  ExecStart=systemd-sysext WantedBy=sysinit.target
systemd-sysusers.service|Create System Users|ExecStart=systemd-sysusers
systemd-time-wait-sync.service|Wait Until Kernel Time Synchronized|WantedBy=sysinit.target
systemd-timedated.service|Time & Date Service
systemd-tmpfiles-setup-dev.service|Create Static Device Nodes in /dev|ExecStart=systemd-tmpfiles
systemd-update-utmp-runlevel.service|Record Runlevel Change in UTMP|
  ExecStart=/lib/systemd/systemd-update-utmp
systemd-user-sessions.service|Permit User Sessions
systemd-volatile-root.service|Enforce Volatile Root File Systems
umount.target|Unmount All Filesystems
usb-gadget.target|Hardware activated USB gadget
user-runtime-dir@.service|User Runtime Directory /run/user/%i|
  ExecStart=/lib/systemd/systemd-user-runtime-dir
user.slice|User and Session Slice
user@.service|User Manager for UID %i|ExecStart=/lib/systemd/systemd
veritysetup-pre.target|Local Verity Protected Volumes (Pre)
veritysetup.target|Local Verity Protected Volumes
"""
_INSTALL_KEYS: Final = ("WantedBy=", "RequiredBy=", "Alias=", "DefaultInstance=")


def unit_files() -> Iterator[tuple[str, str]]:
    """Each one's name and text."""
    for row in _UNITS.replace("\n  ", " ").strip().split("\n"):
        name, description, written = [*row.split("|"), ""][:3]
        stem, _, kind = name.rpartition(".")
        install = [each for each in written.split() if each.startswith(_INSTALL_KEYS)]
        conditions = [each for each in written.split() if each.startswith("Condition")]
        own = [each for each in written.split() if each not in install + conditions]
        if kind == "service":
            own = own or [f"ExecStart=/lib/systemd/{stem.rstrip('@')}"]
        general = [f"Description={description}", "DefaultDependencies=no", *conditions]
        sections = {"Unit": general, kind.capitalize(): own, "Install": install}
        yield (
            name,
            "\n".join(
                "\n".join([f"[{section}]", *lines, ""])
                for section, lines in sections.items()
                if lines
            ),
        )
