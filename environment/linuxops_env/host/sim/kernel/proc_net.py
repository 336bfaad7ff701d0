"""What the files under /proc/net say."""

import ipaddress
from functools import lru_cache
from typing import Final

from linuxops_env.host.sim.kernel.network import Listener

_FIRST_SOCKET: Final = 14_000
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


def _tcp_row(number: int, listener: Listener, uid: int) -> str:
    packed = ipaddress.ip_address(listener.address).packed
    local = "".join(packed[at : at + 4][::-1].hex().upper() for at in range(0, len(packed), 4))
    return (
        f"{number:4}: {local}:{listener.port:04X} {'0' * len(local)}:0000 0A 00000000:00000000 "
        f"00:00000000 00000000 {uid:5}        0 {socket_inode(listener.port, listener.address)} 1 "
        "0000000000000000 100 0 0 10 0"
    )


@lru_cache(maxsize=16)
def network_files(sockets: tuple[tuple[Listener, int], ...]) -> dict[str, str]:
    """From each listener and the user who owns it."""
    tcp = [pair for pair in sockets if pair[0].protocol == "tcp"]
    rows, rows_6 = (
        [
            _tcp_row(n, *pair)
            for n, pair in enumerate(p for p in tcp if (":" in p[0].address) == six)
        ]
        for six in (False, True)
    )
    unix = "".join(
        f"{0:016}: 00000002 00000000 00010000 0001 01 "
        f"{socket_inode(each.port, each.address):5} {each.address}\n"
        for each, _ in sockets
        if each.protocol == "unix"
    )
    return {
        "dev": _DEVICES,
        "route": f"{_ROUTE:127}\n",
        "sockstat": f"sockets: used {len(sockets)}\n"
        f"TCP: inuse {len(rows)} orphan 0 tw 0 alloc {len(tcp)} mem 0\n"
        "UDP: inuse 0 mem 0\nRAW: inuse 0\nFRAG: inuse 0 memory 0\n",
        "tcp": "".join(f"{row:149}\n" for row in (f"  {_ADDRESSES}{_COLUMNS}", *rows)),
        "tcp6": "".join(f"{row}\n" for row in (f"  {_ADDRESSES_6}{_COLUMNS}", *rows_6)),
        "udp": f"   {_ADDRESSES}{_COLUMNS} ref pointer drops".ljust(127) + "\n",
        "udp6": f"  {_ADDRESSES_6}{_COLUMNS} ref pointer drops\n",
        "unix": f"Num       RefCount Protocol Flags    Type St Inode Path\n{unix}",
    }
