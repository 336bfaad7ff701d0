"""Starting the host, and taking it down to start it again."""

from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Final

from linuxops_env.host.formats.acl import EXECUTE
from linuxops_env.host.sim.kernel import fstab
from linuxops_env.host.sim.kernel.journal_entries import ERROR
from linuxops_env.host.sim.kernel.records import ProcessRecord
from linuxops_env.host.sim.kernel.signals import SIGKILL, Exit
from linuxops_env.host.sim.systemd import stock
from linuxops_env.host.sim.systemd.manager import UnitManager, systemd_of
from linuxops_env.host.sim.systemd.spawning import remove_tree
from linuxops_env.host.sim.systemd.unit_files import RUNTIME, VENDOR

if TYPE_CHECKING:
    from linuxops_env.host.sim.kernel.machine import Machine

FIRMWARE_SECONDS: Final = 8
# Longer than a default timeout. A job that outlasts it goes on while the agent logs in.
PATIENCE_SECONDS: Final = 100


def boot(machine: "Machine") -> None:
    machine.booted, machine.init = machine.clock.now, UnitManager(machine)
    if machine.processes.get(1) is None:
        machine.processes.add(ProcessRecord(("/sbin/init",), "systemd", ppid=0))
    machine.processes.update(1, started=machine.booted)
    machine.tunables = {}
    machine.journal.begin_boot()
    for entry in fstab.mount_at_boot(machine.files):
        systemd_of(machine).say(None, f"Failed to mount {entry.target}.", ERROR)
        if "nofail" not in entry.words:
            machine.note_unsupported("emergency mode after a failed mount (the boot went on)")
    with suppress(OSError):
        machine.files.makedirs(RUNTIME)
        _generate_units(machine)
    systemd_of(machine).check_own_settings()
    systemd_of(machine).coming_up = True
    with systemd_of(machine).acting():
        disk = systemd_of(machine).disk
        systemd_of(machine).passive = {n: s for n, s in stock.UP.items() if disk.is_scenery(n)}
        target = systemd_of(machine).load("default.target").name
        if problem := systemd_of(machine).jobs.try_request(target, "start"):
            systemd_of(machine).say(None, f"Failed to start default target: {problem}", ERROR)
    try:
        _wait(machine, lambda: not systemd_of(machine).jobs.pending)
    finally:
        systemd_of(machine).coming_up = False
    systemd_of(machine).settle()


def _generate_units(machine: "Machine") -> None:
    if machine.files.access("/etc/rc.local", EXECUTE):
        wants = f"{RUNTIME}/multi-user.target.wants"
        machine.files.makedirs(wants)
        machine.files.symlink(f"{VENDOR}/rc-local.service", f"{wants}/rc-local.service")


def shut_down(machine: "Machine") -> None:
    units = systemd_of(machine)
    with units.acting():
        if units.loaded:
            units.say(None, "Shutting down.")
        units.going_down = True
        for name in list(units.loaded):
            if not units.state(name).is_down or name in units.jobs.pending:
                units.jobs.install(name, "stop")
    _wait(machine, lambda: not units.jobs.pending)
    # With no units loaded, nothing restarts what is killed.
    machine.init = UnitManager(machine)
    for process in machine.processes:
        if process.pid != 1:
            machine.processes.exit(process.pid, Exit(signal=SIGKILL))
    machine.processes.drop_routine(1)
    sockets = [fd for fd in machine.processes.live[1].fds if fd > 2] if units.loaded else []
    if sockets:
        machine.processes.set_descriptors(1, dict.fromkeys(sockets))
    machine.clock.cancel_all(machine.index)
    machine.clock.now = int(machine.clock.now) + FIRMWARE_SECONDS
    for directory in ("/run", "/dev/shm"):
        remove_tree(machine.files, directory, keep_top=True)


def reboot(machine: "Machine") -> None:
    shut_down(machine)
    if (inode := machine.files.find("/etc/hostname")) is not None:
        names = inode.data[:64].decode(errors="replace").split()
        machine.hostname = names[0] if names else "localhost"
    boot(machine)


def _wait(machine: "Machine", done: Callable[[], bool]) -> None:
    machine.cluster.scheduler.run_until(machine.clock.now + PATIENCE_SECONDS, done)
