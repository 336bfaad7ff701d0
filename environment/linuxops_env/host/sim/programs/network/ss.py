"""ss. A connection lasts no time on this host, so only listeners are ever shown."""

import operator
import re
from collections.abc import Callable
from typing import Final

from linuxops_env.host.sim.kernel.killing import owns
from linuxops_env.host.sim.kernel.network import (
    ANY_ADDRESSES,
    Listener,
    parse_port,
    service_names,
    split_endpoint,
)
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.libc.options import Options, Parsed

_OPTIONS: Final = Options(
    "l|listening a|all t|tcp u|udp x|unix w|raw n|numeric p|processes H|no-header O|oneline "
    "4|ipv4 6|ipv6"
)
_OTHER_STATES: Final = (
    "established", "connected", "synchronized", "bucket", "syn-sent", "syn-recv", "fin-wait-1",
    "fin-wait-2", "time-wait", "closed", "close-wait", "last-ack", "closing",
)  # fmt: skip
_COMPARISONS: Final[dict[str, Callable[[int, int], bool]]] = {
    spelling: test
    for test, spellings in (
        (operator.eq, "= == eq"), (operator.ne, "!= ne neq"), (operator.lt, "< lt"),
        (operator.le, "<= le leq"), (operator.gt, "> gt"), (operator.ge, ">= ge geq"),
    )
    for spelling in spellings.split()
}  # fmt: skip
_MAX_FILTER_WORDS: Final = 100

Test = Callable[[Listener], bool]


class _Filter:
    """`sport = :22 or ( src 127.0.0.1 and not sport = :80 )`."""

    def __init__(self, process: Process, words: list[str]) -> None:
        self._process, self._pending = process, words[::-1]

    def parse(self) -> Test:
        test = self._either() if self._pending else lambda listener: True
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
        return lambda listener: any(test(listener) for test in tests)

    def _both(self) -> Test:
        tests = [self._single()]
        while self._pending and self._pending[-1] not in ("or", "|", "||", ")"):
            self._accept("and", "&", "&&")
            tests.append(self._single())
        return lambda listener: all(test(listener) for test in tests)

    def _single(self) -> Test:
        word = self._next()
        if word in ("not", "!"):
            inner = self._single()
            return lambda listener: not inner(listener)
        if word == "(":
            inner = self._either()
            if self._accept(")"):
                return inner
        elif word in ("sport", "dport"):
            compare = _COMPARISONS[self._accept(*_COMPARISONS) or "="]
            port = self._port(self._next().removeprefix(":"))
            return lambda listener: compare(listener.port if word == "sport" else 0, port)
        elif word == "src":
            self._accept("=", "==")
            host, port_text = split_endpoint(self._next())
            port = 0 if port_text in ("", "*") else self._port(port_text)
            if "/" not in host and not re.search("[g-z]", host):
                return lambda each: port in (0, each.port) and _is_at(each, host)
        return self._process.unsupported("this filter")

    def _port(self, text: str) -> int:
        by_name = {name: port for port, name in service_names(self._process.files).items()}
        port = parse_port(text) or by_name.get(text)
        if port is None:
            self._process.eprint(f'Error: "{text}" does not look like a port.')
            self._process.die("cannot parse the filter")
        return port


def _is_at(listener: Listener, host: str) -> bool:
    if host in ANY_ADDRESSES:
        return (":" in host) == (":" in listener.address)
    return host in ("", "*", listener.address)


def _users(process: Process, listener: Listener) -> str:
    records = map(
        process.machine.processes.get, reversed(process.machine.network.holders(listener))
    )
    shown = [
        f'("{r.name}",pid={r.pid},fd={listener.fd})' for r in records if r and owns(process, r)
    ]
    return f" users:({','.join(shown)})" if shown else ""


def _row(process: Process, options: Parsed, listener: Listener) -> list[str]:
    users = _users(process, listener) if "p" in options else ""
    queues = ["LISTEN", "0", str(listener.backlog)]
    if listener.protocol == "unix":
        return ["u_str", *queues, f"{listener.address} ", str(listener.port), "* ", "0", users]
    names = {} if "n" in options else service_names(process.files)
    local, peer = listener.address, "0.0.0.0"
    if ":" in local:
        local, peer = ("*", "*") if listener.dual_stack else (f"[{local}]", "[::]")
    port = names.get(listener.port) or str(listener.port)
    return ["tcp", *queues, f"{local}:", port, f"{peer}:", "*", users]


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


def _take_states(process: Process, words: list[str]) -> list[str]:
    states = []
    while len(words) > 1 and words[0] == "state":
        if words[1] not in ("listening", "listen", "all", *_OTHER_STATES):
            process.die(f"wrong state name: {words[1]}", 255)
        states.append(words[1])
        del words[:2]
    return states


@command("/usr/bin/ss")
def ss(process: Process) -> None:
    options = _OPTIONS.parse(process)
    words = re.findall(r"[()]|[!<>=]=?|[^\s()!<>=]+", " ".join(options.operands))
    if len(words) > _MAX_FILTER_WORDS:
        process.unsupported("a filter this long")
    states = _take_states(process, words)
    listening = (
        {"listening", "listen", "all"} & set(states)
        if states
        else {"l", "a"} & {k for k, _ in options.given}
    )
    test, family = _Filter(process, words).parse(), {key for key in "46" if key in options}
    tables = [key for key in "tuxw" if key in options] or ["t", "u", *([] if family else ["x"])]
    process.machine.budget.spend(len(process.machine.network.listeners) * (20 + len(words)))
    shown = [
        listener
        for listener in process.machine.network.listeners
        if listening
        and ("x" if listener.protocol == "unix" else "t") in tables
        and (not family or "46"[":" in listener.address] in family)
        and (not words if listener.protocol == "unix" else test(listener))
    ]
    shown.sort(key=lambda listener: (listener.protocol != "unix", ":" in listener.address))
    rows = [_row(process, options, listener) for listener in shown]
    heading = ["Netid", "State", "Recv-Q", "Send-Q", "Local Address:", "Port", "Peer Address:"]
    if "H" not in options:
        rows.insert(0, [*heading, "Port", "Process"])
    elif rows:
        # The queues keep their width when there is no heading.
        rows = [[*row[:2], row[2].ljust(6), row[3].ljust(6), *row[4:]] for row in rows]
    one_state = len(states) == 1 and states[0] not in ("all", "connected", "synchronized", "bucket")
    if rows:
        _print_table(process, rows, [tables in (["t"], ["u"], ["w"]), one_state])
