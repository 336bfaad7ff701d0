"""hostnamectl and timedatectl."""

import re
import time

from linuxops_env.host.formats.spans import format_moment
from linuxops_env.host.formats.unit_syntax import environment_file
from linuxops_env.host.sim.kernel.hardware import KERNEL_RELEASE
from linuxops_env.host.sim.kernel.journal_files import machine_id
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.libc.options import Options

_HOSTNAMECTL = Options("static transient no-ask-password")
_TIMEDATECTL = Options("no-pager p|property= value")


def _print_rows(process: Process, rows: dict[str, str]) -> None:
    width = max(map(len, rows))
    for label, text in rows.items():
        process.print(f"{label:>{width}}: {text}")


@command("/usr/bin/hostnamectl")
def hostnamectl(process: Process) -> int:
    options, machine = _HOSTNAMECTL.parse(process), process.machine
    verb, *names = options.operands or ["status"]
    inode, only = machine.files.find("/etc/hostname"), options.last_of("static", "transient")
    static = inode.data[:64].decode(errors="replace").strip() if inode else ""
    if verb not in ("status", "hostname", "set-hostname"):
        process.unsupported(verb)
    if names and process.cred.uid:
        process.eprint("Could not set static hostname: Access denied")
        return 1
    if names:
        name = re.sub("[^A-Za-z0-9.-]", "", names[0])[:64]
        machine.hostname = name or "localhost"
        if only != "transient":
            machine.files.write("/etc/hostname", f"{name}\n")
    elif verb != "status" or only:
        process.print(static if only == "static" else machine.hostname)
    else:
        release = environment_file(process.files.read_text("/etc/os-release"))
        rows = {"Static hostname": static or "(unset)"}
        rows |= {"Transient hostname": machine.hostname} if machine.hostname != static else {}
        rows |= {
            "Icon name": "computer-vm",
            "Chassis": "vm",
            "Machine ID": machine_id(machine.files),
        }
        rows |= {"Boot ID": machine.journal.boot_id, "Virtualization": "kvm"}
        rows |= {"Operating System": release.get("PRETTY_NAME", "Linux")}
        _print_rows(process, rows | {"Kernel": f"Linux {KERNEL_RELEASE}", "Architecture": "x86-64"})
    return 0


@command("/usr/bin/timedatectl")
def timedatectl(process: Process) -> None:
    options, now = _TIMEDATECTL.parse(process), format_moment(process.now)
    if (operands := options.operands) == ["show"]:
        known = {"Timezone": "Etc/UTC"}
        known |= dict.fromkeys(("LocalRTC", "CanNTP", "NTP", "NTPSynchronized"), "no")
        for name, value in (known | {"TimeUSec": now, "RTCTimeUSec": now}).items():
            if "p" not in options or name in options.all("p"):
                process.print(value if "value" in options else f"{name}={value}")
        return
    if operands not in ([], ["status"]):
        process.unsupported(operands[0])
    rows = {"Local time": now, "Universal time": now}
    rows |= {"RTC time": time.strftime("%a %Y-%m-%d %H:%M:%S", time.gmtime(process.now))}
    rows |= {"Time zone": "Etc/UTC (UTC, +0000)", "System clock synchronized": "no"}
    _print_rows(process, rows | {"NTP service": "n/a", "RTC in local TZ": "no"})
