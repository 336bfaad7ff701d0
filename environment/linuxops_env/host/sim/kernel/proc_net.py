"""What the files under /proc/net say."""

import ipaddress
from functools import lru_cache
from typing import Final

from linuxops_env.host.sim.kernel.descriptors import shown_number
from linuxops_env.host.sim.kernel.network import Listener, Sockets
from linuxops_env.host.sim.kernel.pipes import FIRST_ANONYMOUS_INO

_FIRST_SOCKET: Final = 14_000
_ESTABLISHED, _LISTENING = "01", "0A"
_COLUMNS: Final = "st tx_queue rx_queue tr tm->when retrnsmt   uid  timeout inode"
_ADDRESSES: Final = "sl  local_address rem_address   "
_ADDRESSES_6: Final = f"sl  {'local_address':38}{'remote_address':38}"
_ROUTE: Final = (
    "Iface\tDestination\tGateway \tFlags\tRefCnt\tUse\tMetric\tMask\t\tMTU\tWindow\tIRTT"
)
_DEVICES: Final = """\
Inter-|   Receive                                                |  Transmit
 face |bytes    packets errs drop fifo frame compressed multicast|bytes    packets errs drop \
fifo colls carrier compressed
    lo:       0       0    0    0    0     0          0         0        0       0    0    0 \
   0     0       0          0
"""


def socket_inode(port: int, address: str) -> int:
    return _FIRST_SOCKET + 2 * port + (":" in address)


@lru_cache(maxsize=256)
def _hex(address: str, port: int) -> str:
    packed = ipaddress.ip_address(address).packed
    words = (packed[at : at + 4][::-1].hex().upper() for at in range(0, len(packed), 4))
    return f"{''.join(words)}:{port:04X}"


def _shown(ino: int) -> int:
    return shown_number(ino - FIRST_ANONYMOUS_INO)


def _number(listener: Listener) -> int:
    return (
        _shown(listener.socket)
        if listener.socket
        else socket_inode(listener.port, listener.address)
    )


def _tcp_rows(network: Sockets, six: bool) -> list[str]:
    nobody = ("::" if six else "0.0.0.0", 0)
    listening = [
        ((each.address, each.port), nobody, _LISTENING, each.uid, _number(each))
        for each in network.listeners
        if each.protocol == "tcp"
    ]
    connected = [
        (each.local, each.remote, _ESTABLISHED, each.uid, _shown(ino))
        for ino, each in network.sockets.items()
        if each.peer and each.listener.protocol == "tcp"
    ]
    found = (row for row in (*listening, *connected) if (":" in row[0][0]) == six)
    return [
        f"{index:4}: {_hex(*local)} {_hex(*remote)} {state} 00000000:00000000 00:00000000 00000000 "
        f"{uid:5}        0 {inode} 1 0000000000000000 100 0 0 10 0"
        for index, (local, remote, state, uid, inode) in enumerate(found)
    ]


def network_files(network: Sockets) -> dict[str, str]:
    rows, rows_6 = _tcp_rows(network, False), _tcp_rows(network, True)
    named = [each for each in network.listeners if each.protocol == "unix"]
    unix = "".join(
        f"{0:016}: 00000002 00000000 00010000 0001 01 {_number(each):5} {each.address}\n"
        for each in named
    )
    count = len(rows) + len(rows_6)
    return {
        "dev": _DEVICES,
        "route": f"{_ROUTE:127}\n",
        "sockstat": f"sockets: used {count + len(named)}\n"
        f"TCP: inuse {len(rows)} orphan 0 tw 0 alloc {count} mem 0\n"
        "UDP: inuse 0 mem 0\nRAW: inuse 0\nFRAG: inuse 0 memory 0\n",
        "tcp": "".join(f"{row:149}\n" for row in (f"  {_ADDRESSES}{_COLUMNS}", *rows)),
        "tcp6": "".join(f"{row}\n" for row in (f"  {_ADDRESSES_6}{_COLUMNS}", *rows_6)),
        "udp": f"   {_ADDRESSES}{_COLUMNS} ref pointer drops".ljust(127) + "\n",
        "udp6": f"  {_ADDRESSES_6}{_COLUMNS} ref pointer drops\n",
        "unix": f"Num       RefCount Protocol Flags    Type St Inode Path\n{unix}",
    }
