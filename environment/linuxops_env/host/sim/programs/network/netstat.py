"""netstat, ifconfig and route, from net-tools. They only look."""

from typing import Final

from linuxops_env.host.sim.kernel.killing import owns
from linuxops_env.host.sim.kernel.network import service_name
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.resolver import name_of
from linuxops_env.host.sim.kernel.socket_table import STATES, Entry, socket_table, traffic
from linuxops_env.host.sim.libc.options import Options, Parsed

_OPTIONS: Final = Options(
    "a|all l|listening t|tcp u|udp w|raw x|unix n|numeric numeric-hosts numeric-ports "
    "numeric-users p|program|programs e|extend o|timers W|wide v|verbose 4|inet 6|inet6 r|route "
    "i|interfaces"
)
_IFCONFIG: Final = Options("a s v")
_ROUTE: Final = Options("n|numeric e|extend 4")
_ADDRESS_WIDTH: Final = 23
_ROUTES: Final = "Kernel IP routing table\nDestination     Gateway         Genmask         Flags "
_UNIX_STATES: Final = {"LISTEN": "LISTENING", "ESTAB": "CONNECTED", "UNCONN": ""}


def _address(process: Process, options: Parsed, address: str, port: int) -> str:
    if "n" not in options and "numeric-hosts" not in options:
        address = "[::]" if address == "::" else name_of(process.files, address) or address
    numeric = "n" in options or "numeric-ports" in options
    service = "*" if not port else str(port) if numeric else service_name(process.files, port)
    room = len(address) if "W" in options else _ADDRESS_WIDTH - 1 - len(service)
    return f"{address[:room]}:{service}".ljust(_ADDRESS_WIDTH)


def _program(process: Process, entry: Entry) -> str:
    for pid, _ in entry.holders:
        if owns(process, record := process.table.live[pid]):
            title = "systemd" if pid == 1 else record.argv[0]
            return f"{pid}/{title.rpartition('/')[2] if title.startswith('/') else title}"[:19]
    return "-"


def _print_internet(process: Process, options: Parsed, entries: list[Entry]) -> None:
    process.print(
        "Proto Recv-Q Send-Q Local Address           Foreign Address         State      "
        + " User       Inode     " * ("e" in options)
        + " PID/Program name    " * ("p" in options)
        + " Timer" * ("o" in options)
    )
    for entry in entries:
        local, remote = (_address(process, options, *end) for end in (entry.local, entry.remote))
        line = f"{'tcp6' if entry.is_ipv6 else 'tcp':5} {entry.queued:6} {0:6} {local} {remote} "
        line += f"{STATES[entry.state][0]:11}"
        if "e" in options:
            numeric = "n" in options or "numeric-users" in options
            user = str(entry.uid) if numeric else process.machine.accounts.user_name(entry.uid)
            line += f" {user:10} {entry.inode:<10}"
        line += f" {_program(process, entry):20}" if "p" in options else ""
        process.print(line + " off (0.00/0/0)" * ("o" in options))


def _print_unix(process: Process, options: Parsed, entries: list[Entry]) -> None:
    owner = "PID/Program name     " * ("p" in options)
    process.print(f"Proto RefCnt Flags       Type       State         I-Node   {owner}Path")
    for entry in entries:
        flags = "[ ACC ]" if entry.state == "LISTEN" else "[ ]"
        owner = f"{_program(process, entry):20} " if "p" in options else ""
        process.print(
            f"unix  {2 + (entry.state == 'ESTAB'):<6} {flags:11} "
            f"{'DGRAM' if entry.is_datagram else 'STREAM':10} {_UNIX_STATES[entry.state]:13} "
            f"{entry.inode:<8} {owner}{entry.local[0]}"
        )


def _print_interfaces(process: Process) -> None:
    counts = f"{traffic(process.machine)[0]:8}      0      0"
    process.print(
        "Iface             MTU    RX-OK RX-ERR RX-DRP RX-OVR    TX-OK TX-ERR TX-DRP TX-OVR Flg\n"
        f"lo              65536 {counts} 0      {counts}      0 LRU"
    )


@command("/usr/bin/netstat")
def netstat(process: Process) -> None:
    options = _OPTIONS.parse(process)
    if options.operands or (options.last_of("r", "i") and options.last_of("e", "6")):
        process.unsupported("these arguments")
    if "r" in options:
        return process.print(f"{_ROUTES}  MSS Window  irtt Iface")
    if "i" in options:
        process.print("Kernel Interface table")
        return _print_interfaces(process)
    if "p" in options and process.cred.uid:
        process.eprint("(Not all processes could be identified, non-owned process info")
        process.eprint(" will not be shown, you would have to be root to see it all.)")
    scope = "only servers" if "l" in options else "w/o servers"
    scope = "servers and established" if "a" in options else scope
    entries = [
        entry
        for entry in socket_table(process.machine)
        if "a" in options or (entry.state == "LISTEN") == ("l" in options)
    ]
    process.machine.budget.spend(30 * len(entries))
    kinds, families = ({key for key in keys if key in options} for keys in ("tuwx", "46"))
    if kinds != {"x"} or families:
        process.print(f"Active Internet connections ({scope})")
        shown = [
            each
            for each in entries
            if each.protocol == "tcp" and (not families or "46"[each.is_ipv6] in families)
        ]
        _print_internet(process, options, shown if "t" in kinds or not kinds else [])
    if "x" in kinds or not (kinds or families):
        process.print(f"Active UNIX domain sockets ({scope})")
        _print_unix(process, options, [each for each in entries if each.protocol == "unix"])
    return None


@command("/usr/sbin/route")
def route(process: Process) -> None:
    options = _ROUTE.parse(process)
    if options.operands:
        process.unsupported("changing routes")
    last = "  MSS Window  irtt" if "e" in options else "Metric Ref    Use"
    process.print(f"{_ROUTES}{last} Iface")


@command("/usr/sbin/ifconfig")
def ifconfig(process: Process) -> int:
    options = _IFCONFIG.parse(process)
    if options.operands[1:]:
        process.unsupported("changing an interface")
    if options.operands not in ([], ["lo"]):
        problem = "error fetching interface information: Device not found"
        process.eprint(f"{options.operands[0]}: {problem}")
        return 1
    if "s" in options:
        _print_interfaces(process)
        return 0
    packets, size = traffic(process.machine)
    power = min(2, max(0, size.bit_length() - 1) // 10)
    amount = f"{size * 10 // 1024**power / 10} {('B', 'KiB', 'MiB')[power]}"
    details = (
        "inet 127.0.0.1  netmask 255.0.0.0",
        "inet6 ::1  prefixlen 128  scopeid 0x10<host>",
        "loop  txqueuelen 1000  (Local Loopback)",
        f"RX packets {packets}  bytes {size} ({amount})",
        "RX errors 0  dropped 0  overruns 0  frame 0",
        f"TX packets {packets}  bytes {size} ({amount})",
        "TX errors 0  dropped 0 overruns 0  carrier 0  collisions 0",
    )
    process.print("lo: flags=73<UP,LOOPBACK,RUNNING>  mtu 65536")
    process.print("".join(f"        {line}\n" for line in details))
    return 0
