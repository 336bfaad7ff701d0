"""ss."""

import ipaddress
import operator
import re
from collections.abc import Callable
from typing import Final

from linuxops_env.host.sim.kernel.killing import owns
from linuxops_env.host.sim.kernel.network import (
    ANY_ADDRESSES,
    parse_port,
    service_names,
    split_endpoint,
)
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.resolver import name_of, resolve
from linuxops_env.host.sim.kernel.socket_table import Entry, socket_table
from linuxops_env.host.sim.libc.options import Options, Parsed

_OPTIONS: Final = Options(
    "l|listening a|all t|tcp u|udp x|unix w|raw n|numeric p|processes H|no-header O|oneline "
    "4|ipv4 6|ipv6 s|summary e|extended o|options r|resolve f|family= A|query|socket="
)
_CONNECTED: Final = frozenset(("ESTAB", "FIN-WAIT-2", "CLOSE-WAIT"))
_PASSING: Final = "syn-sent syn-recv fin-wait-1 time-wait last-ack closing"
_GROUPS: Final = {
    **dict.fromkeys(("all", "big"), _CONNECTED | {"LISTEN", "UNCONN"}),
    **dict.fromkeys(("connected", "synchronized"), _CONNECTED),
    "bucket": frozenset(("SYN-RECV", "TIME-WAIT")),
}
_STATES: Final = {
    **{name: name.upper() for name in f"{_PASSING} fin-wait-2 close-wait listen estab".split()},
    "established": "ESTAB",
    "listening": "LISTEN",
    "closed": "UNCONN",
    "unconnected": "UNCONN",
}
_TABLES: Final = {"tcp": "t", "udp": "u", "unix": "x", "raw": "w", "inet": "tuw", "all": "tuxw"}
_COMPARISONS: Final[dict[str, Callable[[int, int], bool]]] = {
    spelling: test
    for test, spellings in (
        (operator.eq, "= == eq"), (operator.ne, "!= ne neq"), (operator.lt, "< lt"),
        (operator.le, "<= le leq"), (operator.gt, "> gt"), (operator.ge, ">= ge geq"),
    )
    for spelling in spellings.split()
}  # fmt: skip
_MAX_FILTER_WORDS: Final = 100

Test = Callable[[Entry], bool]


class _Filter:
    """`sport = :22 or ( src 127.0.0.1 and not sport = :80 )`."""

    def __init__(self, process: Process, words: list[str]) -> None:
        self._process, self._pending = process, words[::-1]

    def parse(self) -> Test:
        test = self._either() if self._pending else lambda entry: True
        if self._pending:
            self._process.unsupported("this filter")
        return test

    def _accept(self, *words: str) -> str:
        return self._pending.pop() if self._pending and self._pending[-1] in words else ""

    def _next(self) -> str:
        if not self._pending:
            self._process.unsupported("this filter")
        return self._pending.pop()

    def _either(self) -> Test:
        tests = [self._both()]
        while self._accept("or", "|", "||"):
            tests.append(self._both())
        return lambda entry: any(test(entry) for test in tests)

    def _both(self) -> Test:
        tests = [self._single()]
        while self._pending and self._pending[-1] not in ("or", "|", "||", ")"):
            self._accept("and", "&", "&&")
            tests.append(self._single())
        return lambda entry: all(test(entry) for test in tests)

    def _single(self) -> Test:
        word = self._next()
        if word in ("not", "!"):
            inner = self._single()
            return lambda entry: not inner(entry)
        if word == "(":
            inner = self._either()
            if self._accept(")"):
                return inner
        elif word in ("sport", "dport"):
            compare = _COMPARISONS[self._accept(*_COMPARISONS) or "="]
            port = self._port(self._next().removeprefix(":"))
            return lambda entry: entry.protocol == "tcp" and compare(_end(entry, word)[1], port)
        elif word in ("src", "dst"):
            self._accept("=", "==")
            return self._place(word, self._next())
        return self._process.unsupported("this filter")

    def _place(self, side: str, text: str) -> Test:
        if text.startswith(("/", "unix:")):
            path = text.removeprefix("unix:")
            if "*" in path.rstrip("*"):
                self._process.unsupported("this filter")
            stem = path.rstrip("*")
            return lambda entry: (
                entry.protocol == "unix"
                and (
                    _end(entry, side)[0] == path
                    or (stem != path and _end(entry, side)[0].startswith(stem))
                )
            )
        host, port_text = split_endpoint(text)
        port = 0 if port_text in ("", "*") else self._port(port_text)
        name, slash, bits = host.partition("/")
        try:
            networks = [
                ipaddress.ip_network(
                    f"{each}/0" if each in ANY_ADDRESSES else each + slash + bits, False
                )
                for each in (
                    ANY_ADDRESSES if host in ("", "*") else resolve(self._process.files, name)
                )
            ]
        except ValueError:
            networks = []
        if not networks:
            self._process.unsupported("this filter")
        return lambda entry: (
            entry.protocol == "tcp"
            and port in (0, _end(entry, side)[1])
            and any(ipaddress.ip_address(_end(entry, side)[0]) in each for each in networks)
        )

    def _port(self, text: str) -> int:
        by_name = {name: port for port, name in service_names(self._process.files).items()}
        port = parse_port(text) or by_name.get(text)
        if port is None:
            self._process.eprint(f'Error: "{text}" does not look like a port.')
            self._process.die("cannot parse the filter")
        return port


def _end(entry: Entry, side: str) -> tuple[str, int]:
    return entry.local if side.startswith("s") else entry.remote


def _details(process: Process, options: Parsed, entry: Entry) -> str:
    records = [(process.table.live[pid], fd) for pid, fd in reversed(entry.holders)]
    users = [f'("{r.name}",pid={r.pid},fd={fd})' for r, fd in records if owns(process, r)]
    text = f" users:({','.join(users)})" if users and "p" in options else ""
    if "e" in options and entry.protocol == "tcp":
        unit = records[-1][0].unit if records else None
        text += f" uid:{entry.uid}" if entry.uid else ""
        text += f" ino:{entry.inode} sk:{entry.inode % 4096:x}"
        text += f" cgroup:/system.slice/{unit}" if unit else " cgroup:/"
        if entry.is_ipv6 and entry.state == "LISTEN":
            text += f" v6only:{int(not entry.dual_stack)}"
    return text + " <->" * ("e" in options)


def _row(process: Process, options: Parsed, entry: Entry) -> list[str]:
    cells = [entry.state, str(entry.queued), str(entry.backlog)]
    if entry.protocol == "unix":
        cells += [f"{entry.local[0] or '*'} ", str(entry.inode), "* ", str(entry.peer_inode)]
        return [
            "u_dgr" if entry.is_datagram else "u_str",
            *cells,
            _details(process, options, entry),
        ]
    names = {} if "n" in options else service_names(process.files)
    for address, port in (entry.local, entry.remote):
        host = "*" if entry.dual_stack else f"[{address}]" if entry.is_ipv6 else address
        host = ("r" in options and name_of(process.files, address)) or host
        cells += [f"{host}:", names.get(port) or str(port or "*")]
    return ["tcp", *cells, _details(process, options, entry)]


def _print_table(process: Process, rows: list[list[str]], hidden: list[bool]) -> None:
    widths = [max(len(row[column]) for row in rows) for column in range(len(rows[0]))]
    for row in rows:
        fields = [
            (text.rjust(width) if column in (4, 6) else text.ljust(width))
            + (" " if column in (0, 1, 2, 3, 5) else "")
            for column, (text, width) in enumerate(zip(row, widths, strict=True))
            if column > 1 or not hidden[column]
        ]
        process.print("".join(fields))


def _take_states(process: Process, options: Parsed, words: list[str]) -> frozenset[str]:
    """Take `state` and `exclude` off the front of the filter."""
    states: frozenset[str] | None = None
    while len(words) > 1 and words[0] in ("state", "exclude", "excl"):
        name = words[1].lower()
        if name not in _GROUPS and name not in _STATES:
            process.die(f"wrong state name: {words[1]}", 255)
        named = _GROUPS.get(name) or frozenset((_STATES[name],))
        if words[0] == "state":
            states = (states or frozenset()) | named
        else:
            states = (_GROUPS["all"] if states is None else states) - named
        del words[:2]
    if states is not None:
        return states
    usual = frozenset(("LISTEN", "UNCONN")) if "l" in options else _CONNECTED
    return _GROUPS["all"] if options.last_of("a", "l") == "a" else usual


def _print_summary(process: Process, entries: list[Entry]) -> None:
    tcp = [entry for entry in entries if entry.protocol == "tcp"]
    new, open_ = sum(each.is_ipv6 for each in tcp), sum(each.state == "ESTAB" for each in tcp)
    process.print(f"Total: {len(entries)}")
    process.print(f"TCP:   {len(tcp)} (estab {open_}, closed 0, orphaned 0, timewait 0)\n")
    process.print("Transport Total     IP        IPv6")
    for name in ("RAW", "UDP", "TCP", "INET", "FRAG"):
        counts = (len(tcp), len(tcp) - new, new) if name in ("TCP", "INET") else (0, 0, 0)
        process.print(f"{name}\t  " + " ".join(f"{count:<9}" for count in counts))
    process.print()


def _chosen(process: Process, options: Parsed) -> tuple[set[str], set[str]]:
    """The tables, by their options' letters, and the families."""
    tables, family = ({key for key in keys if key in options} for keys in ("tuxw", "46"))
    for name in (name for value in options.all("A") for name in value.split(",")):
        tables.update(_TABLES.get(name) or process.unsupported(f"the table {name}"))
    for name in options.all("f"):
        if name not in ("inet", "inet6", "unix"):
            process.unsupported(f"the family {name}")
        (tables if name == "unix" else family).add({"inet": "4", "inet6": "6", "unix": "x"}[name])
    return tables or set("tu" if family else "tux"), family


@command("/usr/bin/ss")
def ss(process: Process) -> None:
    options, entries = _OPTIONS.parse(process), socket_table(process.machine)
    words = re.findall(r"[()]|[!<>=]=?|[^\s()!<>=]+", " ".join(options.operands))
    if len(words) > _MAX_FILTER_WORDS:
        process.unsupported("a filter this long")
    if "s" in options:
        _print_summary(process, entries)
        if not (words or options.last_of(*"tuxw46")):
            return
    states, (tables, family) = _take_states(process, options, words), _chosen(process, options)
    test = _Filter(process, words).parse()
    process.machine.budget.spend(len(entries) * (20 + 5 * len(words)))
    rows = [
        _row(process, options, entry)
        for entry in entries
        if entry.state in states
        and ("x" if entry.protocol == "unix" else "t") in tables
        and (not family or entry.protocol == "unix" or "46"[entry.is_ipv6] in family)
        and test(entry)
    ]
    heading = ["Netid", "State", "Recv-Q", "Send-Q", "Local Address:", "Port", "Peer Address:"]
    if "H" not in options:
        rows.insert(0, [*heading, "Port", "Process"])
    elif rows:
        # The queues keep their width when there is no heading.
        rows = [[*row[:2], row[2].ljust(6), row[3].ljust(6), *row[4:]] for row in rows]
    if rows:
        _print_table(process, rows, [len(tables) == 1 and "x" not in tables, len(states) == 1])
