"""What the files under /proc/net say."""

import ipaddress
from functools import lru_cache

from linuxops_env.host.sim.kernel.machine import Machine
from linuxops_env.host.sim.kernel.socket_table import STATES, Entry, traffic


@lru_cache(maxsize=256)
def _in_hex(address: str, port: int) -> str:
    packed = ipaddress.ip_address(address).packed
    words = (packed[at : at + 4][::-1].hex() for at in range(0, len(packed), 4))
    return f"{''.join(words).upper()}:{port:04X}"


def _tcp_line(number: int, entry: Entry) -> str:
    return (
        f"{number:4}: {_in_hex(*entry.local)} {_in_hex(*entry.remote)} "
        f"{STATES[entry.state][1]:02X} 00000000:{entry.queued:08X} 00:00000000 00000000 "
        f"{entry.uid:5}        0 {entry.inode} 1 {entry.inode:016x} "
        + ("100 0 0 10 0" if entry.state == "LISTEN" else "20 0 0 10 -1")
    )


def _unix_line(entry: Entry) -> str:
    connected = entry.state == "ESTAB"
    return (
        f"{entry.inode:016x}: {2 + connected:08} 00000000 {(entry.state == 'LISTEN') << 16:08X} "
        f"{1 + entry.is_datagram:04} {3 if connected else 1:02} {entry.inode:5} {entry.local[0]}"
    ).rstrip()


def network_files(machine: Machine, entries: list[Entry]) -> dict[str, str]:
    def text(lines: list[str], width: int = 0) -> str:
        return "".join(f"{line:{width}}\n" if width else f"{line}\n" for line in lines)

    old, new = (
        [each for each in entries if each.protocol == "tcp" and each.is_ipv6 == wanted]
        for wanted in (False, True)
    )
    columns = "st tx_queue rx_queue tr tm->when retrnsmt   uid  timeout inode"
    heading = f"  sl  local_address rem_address   {columns}"
    wide_heading = f"  sl  {'local_address':38}{'remote_address':38}{columns}"
    packets, size = traffic(machine)
    return {
        "arp": "IP address       HW type     Flags       HW address            Mask     Device\n",
        "dev": f"Inter-|   {'Receive':55}|  Transmit\n"
        " face |bytes    packets errs drop fifo frame compressed multicast"
        "|bytes    packets errs drop fifo colls carrier compressed\n"
        f"    lo:{size:8} {packets:7}    0    0    0     0          0         0 "
        f"{size:8} {packets:7}    0    0    0     0       0          0\n",
        "route": text(
            ["Iface\tDestination\tGateway \tFlags\tRefCnt\tUse\tMetric\tMask\t\tMTU\tWindow\tIRTT"],
            127,
        ),
        "sockstat": f"sockets: used {len(entries)}\n"
        f"TCP: inuse {len(old)} orphan 0 tw 0 alloc {len(old) + len(new)} mem 1\n"
        "UDP: inuse 0 mem 0\nRAW: inuse 0\nFRAG: inuse 0 memory 0\n",
        "tcp": text([heading, *(_tcp_line(*each) for each in enumerate(old))], 149),
        "tcp6": text([wide_heading, *(_tcp_line(*each) for each in enumerate(new))]),
        "udp": text([f" {heading} ref pointer drops"], 127),
        "udp6": text([f"{wide_heading} ref pointer drops"]),
        "unix": "Num       RefCount Protocol Flags    Type St Inode Path\n"
        + text([_unix_line(each) for each in entries if each.protocol == "unix"]),
    }
