"""reboot and its relatives. The host goes down when the step ends, and always comes up again."""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Final

from linuxops_env.host.formats.spans import DAY, format_moment
from linuxops_env.host.sim.kernel.machine import Machine
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.libc.options import Options
from linuxops_env.host.sim.systemd.manager import systemd_of

_REBOOT = Options("f|force p|poweroff reboot halt no-wall n|no-sync d|no-wtmp")
_SHUTDOWN = Options("r|reboot P|poweroff H|halt h c no-wall")
_SCHEDULED: Final = "/run/systemd/shutdown/scheduled"


@dataclass(frozen=True)
class _Scheduled:
    """Does nothing unless the file still holds this plan."""

    plan: str

    def fire(self, machine: Machine) -> None:
        if (inode := machine.files.find(_SCHEDULED)) and inode.data == self.plan.encode():
            systemd_of(machine).going_down = True


def go_down(process: Process, verb: str) -> int:
    if process.cred.uid:
        call = {"poweroff": "PowerOff"}.get(verb, verb.capitalize())
        process.eprint(f"Call to {call} failed: Access denied")
        return 1
    systemd_of(process.machine).going_down = True
    return 0


@command("/usr/sbin/reboot", "/usr/sbin/poweroff", "/usr/sbin/halt")
def reboot(process: Process) -> int:
    _REBOOT.parse(process)
    return go_down(process, process.name)


@command("/usr/sbin/shutdown")
def shutdown(process: Process) -> int:
    options, now = _SHUTDOWN.parse(process), process.now
    verb, written = "reboot" if "r" in options else "poweroff", [*options.operands, "+1"][0]
    if process.cred.uid or written in ("now", "+0", "0"):
        return go_down(process, verb)
    if "c" in options:
        with suppress(OSError):
            process.files.unlink(_SCHEDULED)
        return 0
    if re.fullmatch(r"\+[0-9]{1,6}", written):
        when = now + 60 * int(written)
    elif clock := re.fullmatch(r"([01]?[0-9]|2[0-3]):([0-5][0-9])", written):
        when = now + (int(clock[1]) * 3600 + int(clock[2]) * 60 - now) % DAY
    else:
        process.eprint(f"Failed to parse time specification: {written}")
        return 1
    plan = f"USEC={int(when * 1e6)}\nWARN_WALL=1\nMODE={verb}\n"
    process.files.makedirs(_SCHEDULED.rpartition("/")[0])
    process.files.write(_SCHEDULED, plan)
    process.machine.schedule(when, _Scheduled(plan))
    name = "Reboot" if verb == "reboot" else "Shutdown"
    process.eprint(f"{name} scheduled for {format_moment(when)}, use 'shutdown -c' to cancel.")
    return 0
