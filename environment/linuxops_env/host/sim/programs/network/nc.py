"""OpenBSD's netcat, as Debian patches it."""

import math
import re
import stat
from contextlib import suppress
from typing import Final, NoReturn

from linuxops_env.host.sim.kernel import connecting
from linuxops_env.host.sim.kernel.network import Listener, is_local, service_names
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.resolver import name_of, parse_address, resolve_to_dial
from linuxops_env.host.sim.kernel.routines import ProgramExit, Routine
from linuxops_env.host.sim.kernel.signals import SIGPIPE
from linuxops_env.host.sim.kernel.waiting import WAIT, YIELD, Wait
from linuxops_env.host.sim.libc.options import Options, Parsed

_USAGE: Final = """usage: nc [-46CDdFhklNnrStUuvZz] [-I length] [-i interval] [-M ttl]
\t  [-m minttl] [-O length] [-P proxy_username] [-p source_port]
\t  [-q seconds] [-s sourceaddr] [-T keyword] [-V rtable] [-W recvlimit]
\t  [-w timeout] [-X proxy_protocol] [-x proxy_address[:port]]
\t  [destination] [port]"""
_SUMMARY: Final = """\t-l  wait for a connection; with -k, for one after another
\t-z  only find out whether the ports, such as 80 or 20-25, are open
\t-v  say what happens; -n looks up no names
\t-w  give up after this many idle seconds
\t-N  when the input ends, tell the other side; -q then quits after this many seconds
\t-U  the destination is a Unix socket"""
_UNMODELLED: Final = "b F r S t Z i= I= M= m= O= P= T= V= X= x="
_BUFFER: Final = 16384
_NO_NAME: Final = "Temporary failure in name resolution"


class _NcOptions(Options):
    def usage_error(self, process: Process, message: str) -> NoReturn:
        if message:
            process.warn(message)
        process.eprint(_USAGE)
        raise ProgramExit(1)


_OPTIONS: Final = _NcOptions(
    f"4 6 C D d h k l N n U u v z p= q= s= W= w= {_UNMODELLED}", complete=True
)


def _number(process: Process, text: str, what: str, least: int, most: int = 2**31 // 1000) -> int:
    if not re.fullmatch(r"[-+]?[0-9]{1,18}", text):
        process.die(f"{what} invalid: {text}")
    if not least <= int(text) <= most:
        process.die(f"{what} too {'small' if int(text) < least else 'large'}: {text}")
    return int(text)


def _ports(process: Process, text: str) -> range:
    named = (port for port, name in service_names(process.files).items() if name == text)
    if port := next(named, None):
        return range(port, port + 1)
    ends = sorted(_number(process, end, "port number", 1, 65535) for end in text.split("-", 1))
    return range(ends[0], ends[-1] + 1)


class _Relay:
    """Carries one connection to and from the standard streams."""

    def __init__(self, process: Process, options: Parsed, fd: int) -> None:
        self.options, self.fd, self.active = options, fd, process.now
        self.sends, self.receives, self.reads = "d" not in options, True, 0
        self.quits_at = math.inf

    def advance(self, process: Process) -> Wait | None:
        """None once it is over."""
        options = self.options
        while self._send(process) | self._receive(process):
            self.active = process.now
            if process.should_yield():
                return YIELD
        output = process.record.fds.get(1)
        pipe = process.table.descriptions.pipes.get(output.ino) if output else None
        # It notices that its output has no reader, without having to write.
        self.receives &= pipe is None or bool(pipe.readers)
        idle_until = self.active + (int(options.get("w") or 0) or math.inf)
        is_spent = not self.receives and (not self.sends or "l" in options)
        if is_spent and self.quits_at == math.inf:
            self.quits_at = process.now + max(0, int(options.get("q") or 0))
        until = min(self.quits_at, idle_until)
        if process.now >= until:
            process.close(self.fd)
            return None
        is_held_up = self.sends and not connecting.has_room(process, self.fd)
        return Wait(until, polls=is_held_up or (pipe is not None and not self.sends))

    def _send(self, process: Process) -> bool:
        if not (self.sends and connecting.has_room(process, self.fd)):
            return False
        data = process.read_some(0, _BUFFER) if 0 in process.record.fds else b""
        if data is None:
            return False
        if "C" in self.options:
            data = data.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n")
        self.sends = bool(data) and connecting.send(process, self.fd, data)
        linger = int(self.options.get("q") or -1)
        if not self.sends and ("N" in self.options or linger >= 0):
            connecting.shutdown(process, self.fd)
            self.quits_at = process.now + linger if linger >= 0 else math.inf
        return True

    def _receive(self, process: Process) -> bool:
        data = process.read_some(self.fd, _BUFFER) if self.receives else None
        if data is None:
            return False
        self.reads += 1
        self.receives = bool(data) and self.reads != int(self.options.get("W") or 0)
        try:
            process.write(data)
        except OSError:
            self.receives = False
        return True


class _Caller(Routine):
    def __init__(self, options: Parsed, addresses: list[str], ports: list[range]) -> None:
        self.options, self.addresses, self.ports = options, addresses, ports
        self.relay: _Relay | None = None
        self.status = 1

    def resume(self, process: Process) -> int | Wait:
        while True:
            if self.relay and (wait := self.relay.advance(process)):
                return wait
            self.relay = None
            if not self.ports:
                return self.status
            if process.should_yield():
                return YIELD
            ports = self.ports.pop(0)
            self.ports[:0] = [ports[1:]] if ports[1:] else []
            if (fd := self._dial(process, ports[0])) is not None:
                self.status = 0
                if "z" in self.options:
                    process.close(fd)
                else:
                    self.relay = _Relay(process, self.options, fd)

    def _dial(self, process: Process, port: int) -> int | None:
        host, options = self.options.operands[0], self.options
        for address in self.addresses:
            process.machine.budget.spend(5)
            place = host if host == address else f"{host} ({address})"
            try:
                fd = process.adopt(connecting.connect(process, address, port))
            except OSError as error:
                if "v" in options:
                    process.warn(f"connect to {place} port {port} (tcp) failed: {error.strerror}")
                continue
            if "v" in options:
                name = "*" if "n" in options else service_names(process.files).get(port, "*")
                process.eprint(f"Connection to {place} {port} port [tcp/{name}] succeeded!")
            return fd
        return None


class _Answerer(Routine):
    def __init__(self, options: Parsed, fd: int) -> None:
        self.options, self.fd = options, fd
        self.relay: _Relay | None = None

    def resume(self, process: Process) -> int | Wait:
        while True:
            if self.relay is not None:
                if wait := self.relay.advance(process):
                    return wait
                if "k" not in self.options:
                    return 0
            self.relay, fd = None, connecting.accept(process, self.fd)
            if fd is None:
                return WAIT
            peer = connecting.socket_of(process, fd).remote
            _report(process, self.options, "Connection received", *peer)
            self.relay = _Relay(process, self.options, fd)


def _report(process: Process, options: Parsed, event: str, address: str, port: int) -> None:
    if "v" not in options:
        return
    if "U" in options:
        process.eprint(f"{event} on {options.operands[0]}")
    elif name := address if "n" in options or address == "::" else name_of(process.files, address):
        process.eprint(f"{event} on {name} {port}")
    else:
        process.warn(f"getnameinfo: {_NO_NAME}")


def _addresses(process: Process, options: Parsed, host: str, failure: str) -> list[str]:
    if "n" in options and not parse_address(host):
        process.die(f"{failure}: Name or service not known")
    family, found = options.last_of("4", "6"), resolve_to_dial(process.files, host)
    usable = [address for address in found if family in (None, "46"[":" in address])]
    if not usable:
        wrong = "Address family for hostname not supported"
        process.die(f"{failure}: {wrong if parse_address(host) else _NO_NAME}")
    return usable


def _listen(process: Process, options: Parsed) -> Routine:
    words = list(options.operands)
    if "U" in options:
        listener = Listener(words[0], 0, 0, 5, "unix")
        if (old := process.files.find(words[0], follow=False)) and stat.S_ISSOCK(old.mode):
            with suppress(OSError):
                process.files.unlink(words[0])
    else:
        port = options.get("p") or (words.pop() if words else process.die("missing port number"))
        host = words[0] if words else options.get("s") or ("::" if "6" in options else "0.0.0.0")
        address = _addresses(process, options, host, "getaddrinfo")[-1]
        number = 0 if port == "0" else _ports(process, port)[0]
        listener = Listener(address, number, 0, 1, dual_stack=address == "::", shares_port=True)
    try:
        fd = process.adopt(connecting.listen(process.machine, process.files, listener))
    except OSError as error:
        process.die(f"{error.strerror}")
    if "U" in options:
        _report(process, options, "Bound", "", 0)
    _report(process, options, "Listening", *connecting.socket_of(process, fd).local)
    return _Answerer(options, fd)


def _call_unix(process: Process, options: Parsed) -> int | Routine:
    with process.reporting(options.operands[0]):
        fd = process.adopt(connecting.connect_unix(process, options.operands[0]))
    if "z" in options:
        return 0
    caller = _Caller(options, [], [])
    caller.status, caller.relay = 0, _Relay(process, options, fd)
    return caller


def _parse_options(process: Process) -> Parsed:
    options = _OPTIONS.parse(process)
    if "h" in options:
        process.eprint(f"OpenBSD netcat (Debian patchlevel 1.219-1)\n{_USAGE}\n{_SUMMARY}")
        raise ProgramExit(0)
    for key, value in options.given:
        if key in _UNMODELLED or (key in "ps" and "l" not in options):
            process.unsupported(f"option -{key}")
        if key in "wWq":
            what = {"w": "timeout", "W": "receive limit", "q": "quit timer"}[key]
            _number(process, value, what, {"w": 0, "W": 1, "q": -(2**31)}[key])
    if not options.operands and ("l" not in options or "U" in options):
        _OPTIONS.usage_error(process, "")
    if "l" in options and "z" in options:
        process.die("cannot use -z and -l")
    if "k" in options and "l" not in options:
        process.die("must use -l with -k")
    if "u" in options and ("z" not in options or "U" in options):
        process.unsupported("UDP")
    return options


@command("/usr/bin/nc", "/usr/bin/netcat", "/usr/bin/nc.openbsd")
def nc(process: Process) -> int | Routine:
    options = _parse_options(process)
    process.change(ignored=process.record.ignored | {SIGPIPE})
    if "l" in options:
        return _listen(process, options)
    if "U" in options:
        return _call_unix(process, options)
    host, *words = options.operands
    if not words:
        process.die("missing port number")
    ports = [_ports(process, word) for word in words]
    failure = f'getaddrinfo for host "{host}" port {ports[0][0]}'
    addresses = _addresses(process, options, host, failure)
    if "u" in options:
        # Nothing on this host listens for datagrams.
        return 1 if all(map(is_local, addresses)) else process.unsupported("UDP")
    return _Caller(options, addresses, ports)
