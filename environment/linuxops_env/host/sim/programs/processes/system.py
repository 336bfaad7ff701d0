"""What the host is called and what it runs on: hostname, uname, nproc and getconf."""

import re
from typing import Final

from linuxops_env.host.formats.accounts import parse_id
from linuxops_env.host.sim.kernel.hardware import (
    ARCHITECTURE,
    KERNEL_RELEASE,
    KERNEL_VERSION,
    PROCESSORS,
    TICKS_PER_SECOND,
    TOTAL_MEMORY,
)
from linuxops_env.host.sim.kernel.inodes import BLOCK
from linuxops_env.host.sim.kernel.process import Process, text_lines
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.resolver import host_entries, resolve
from linuxops_env.host.sim.libc.options import Options

_HOSTNAME: Final = Options(
    "a|alias A|all-fqdns b|boot d|domain f|fqdn|long F|file= i|ip-address "
    "I|all-ip-addresses s|short"
)
_UNAME: Final = Options(
    "a|all s|kernel-name n|nodename r|kernel-release v|kernel-version m|machine p|processor "
    "i|hardware-platform o|operating-system",
    complete=True,
)
_NPROC: Final = Options("all ignore=", complete=True)
_CONFIGURATION: Final = {
    **dict.fromkeys(("_NPROCESSORS_ONLN", "_NPROCESSORS_CONF"), PROCESSORS),
    **dict.fromkeys(("PAGESIZE", "PAGE_SIZE"), BLOCK),
    "_PHYS_PAGES": TOTAL_MEMORY >> 2,
    "ARG_MAX": 2_097_152,
    "CLK_TCK": TICKS_PER_SECOND,
    "GNU_LIBC_VERSION": "glibc 2.36",
    "HOST_NAME_MAX": 64,
    "LONG_BIT": 64,
    "NAME_MAX": 255,
    "PATH": "/bin:/usr/bin",
    "PATH_MAX": 4096,
}


def _rename(process: Process, name: str) -> None:
    label = r"[A-Za-z0-9]([A-Za-z0-9-]*[A-Za-z0-9])?"
    if len(name) > 64:
        process.die("name too long")
    if not all(re.fullmatch(label, part) for part in name.split(".")):
        process.die("the specified hostname is invalid")
    if process.cred.uid:
        process.die("you must be root to change the host name")
    process.machine.hostname = name


@command("/usr/bin/hostname", "/usr/bin/dnsdomainname")
def hostname(process: Process) -> None:
    options, name = _HOSTNAME.parse(process), process.machine.hostname
    wanted = options.last_of(*"aAdfiIs") or ("d" if process.name == "dnsdomainname" else "")
    if path := options.get("F"):
        lines = [line.strip() for line in text_lines(process.files.read(path))]
        return _rename(process, next((line for line in lines if line[:1] not in "#"), ""))
    if options.operands and not wanted:
        return _rename(process, options.operands[0])
    if wanted in ("", "s", "A", "I"):
        # Loopback, the only interface, is left out of the lists of all addresses and names.
        return process.print({"": name, "s": name.partition(".")[0]}.get(wanted, ""))
    entries = host_entries(process.files)
    entry = next((e for e in entries if name.lower() in map(str.lower, e.names)), None)
    if entry is None:
        process.die("Temporary failure in name resolution")
    answer = {
        "a": " ".join(entry.names[1:]),
        "d": entry.names[0].partition(".")[2],
        "f": entry.names[0],
        "i": " ".join(resolve(process.files, name)),
    }[wanted]
    return process.write(f"{answer}\n" if answer or wanted == "a" else "")


@command("/usr/bin/uname", "/usr/bin/arch")
def uname(process: Process) -> None:
    options = _UNAME.parse(process)
    for operand in options.operands:
        _UNAME.usage_error(process, f"extra operand ‘{operand}’")
    facts = {
        "s": "Linux",
        "n": process.machine.hostname,
        "r": KERNEL_RELEASE,
        "v": KERNEL_VERSION,
        "m": ARCHITECTURE,
        "p": "unknown",
        "i": "unknown",
        "o": "GNU/Linux",
    }
    keys = list("snrvmo") if "a" in options else [key for key in facts if key in options]
    process.print(" ".join(facts[key] for key in keys or ("m" if process.name == "arch" else "s")))


@command("/usr/bin/nproc")
def nproc(process: Process) -> None:
    options = _NPROC.parse(process)
    ignored = parse_id(options.get("ignore") or "0")
    if ignored is None:
        process.die(f"invalid number: ‘{options.get('ignore')}’")
    chosen = None if "all" in options else parse_id(process.env.get("OMP_NUM_THREADS", ""))
    allowed = 0 if "all" in options else process.record.scheduling.processors.bit_count()
    process.print(str(max(1, (chosen or allowed or PROCESSORS) - ignored)))


@command("/usr/bin/getconf")
def getconf(process: Process) -> None:
    name = "".join(process.args[:1])
    process.print(str(_CONFIGURATION.get(name) or process.unsupported(f"the variable '{name}'")))
