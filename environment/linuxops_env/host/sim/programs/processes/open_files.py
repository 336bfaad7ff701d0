"""lsof and fuser: what each process holds open."""

import re
from collections.abc import Callable, Iterator
from typing import Final, NamedTuple

from linuxops_env.host.sim.kernel.inodes import Inode
from linuxops_env.host.sim.kernel.killing import everyone, owns, send
from linuxops_env.host.sim.kernel.machine import Machine
from linuxops_env.host.sim.kernel.network import ANY_ADDRESSES, endpoint, service_name
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.records import DEFAULT_PATH, ProcessRecord
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.resolver import name_of, resolve
from linuxops_env.host.sim.kernel.signals import SIGKILL
from linuxops_env.host.sim.kernel.socket_table import STATES, Entry, socket_table
from linuxops_env.host.sim.libc.options import Options, Parsed
from linuxops_env.host.sim.programs.processes.signals import take_signal_option

_LSOF = Options("a b n P t w l U i=? p= u= c= s=? d= D= directory= links=")
_FUSER = Options("v|verbose k|kill m|mount c s|silent u|user n|namespace=")
_PROGRAM_DIRECTORIES: Final = (*DEFAULT_PATH.split(":"), "/usr/lib/systemd")
_ADDRESS: Final = re.compile(r"([46]?)(tcp|udp)?(?:@([^:]+))?(?::([\w,-]+))?", re.IGNORECASE)


class _Held(NamedTuple):
    """`fd` is cwd, rtd, txt, or a number and an access letter."""

    record: ProcessRecord
    fd: str
    name: str
    inode: Inode | None = None
    socket: Entry | None = None


_Test = Callable[[_Held], object]


def _held_by(machine: Machine, record: ProcessRecord) -> Iterator[_Held]:
    files = machine.files
    machine.budget.spend(30)
    program = next(filter(files.find, (f"{top}/{record.name}" for top in _PROGRAM_DIRECTORIES)), "")
    for fd, path in (("cwd", record.cwd), ("rtd", "/"), ("txt", program)):
        if path and (inode := files.find(path)):
            yield _Held(record, fd, files.realpath(path), inode)
    for file in sorted(record.open_files):
        inode = machine.table[file.ino]
        name = next(machine.table.paths(inode), f"{file.path} (deleted)")
        yield _Held(
            record,
            f"{file.fd}{file.access}{machine.processes.descriptions.lock_of(file.number)}",
            name,
            inode,
        )


def _visible(process: Process) -> list[_Held]:
    machine, sockets = process.machine, dict[int, list[_Held]]()
    for socket in socket_table(machine):
        inode = machine.table.get(socket.local[1]) if socket.protocol == "unix" else None
        for pid, fd in socket.holders:
            held = _Held(process.table.live[pid], f"{fd}u", socket.local[0], inode, socket)
            sockets.setdefault(pid, []).append(held)
    return [
        held
        for record in everyone(process)
        if owns(process, record) and not record.is_zombie
        for held in sorted([*_held_by(machine, record), *sockets.get(record.pid, ())], key=_number)
    ]


def _number(held: _Held) -> int:
    return int(held.fd.rstrip("rwuRW")) if held.fd[0].isdigit() else -1


def _lsof_arguments(args: list[str]) -> list[str]:
    """Rewrite lsof's own syntax, with its `+` options and loose values, as ordinary options."""
    plain: list[str] = []
    for arg in args:
        follows = plain[-1] if plain else ""
        if (re.fullmatch("-[abnPtwl]*i", follows) and _ADDRESS.fullmatch(arg)) or (
            follows == "-s" and ":" in arg
        ):
            plain[-1] += arg
        elif links := re.fullmatch(r"\+(a?)L([0-9]{1,4})", arg):
            plain += [*["-a"] * len(links[1]), f"--links={links[2]}"]
        else:
            plain.append({"+D": "-D", "+d": "--directory"}.get(arg, arg))
    return plain


def _socket_test(process: Process, text: str, either_end: bool = True) -> _Test:
    parts = _ADDRESS.fullmatch(text)
    if parts is None:
        process.die(f"unknown protocol name ({text}) in: -i {text}")
    version, protocol, host, ports = parts.groups()

    def has_port(port: int, wanted: str) -> bool:
        ends = re.fullmatch("([0-9]{1,5})(?:-([0-9]{1,5}))?", wanted)
        if ends is None:
            return wanted == service_name(process.files, port)
        return int(ends[1]) <= port <= int(ends[2] or ends[1])

    def is_at(address: str, port: int) -> bool:
        return (host is None or address in resolve(process.files, host)) and (
            not ports or any(has_port(port, wanted) for wanted in ports.split(","))
        )

    return lambda held: (
        (socket := held.socket) is not None
        and socket.protocol == "tcp" == (protocol or "tcp").lower()
        and version in ("", "46"[socket.is_ipv6])
        and (is_at(*socket.local) or (either_end and socket.remote[1] and is_at(*socket.remote)))
    )


def _path_test(process: Process, path: str, how: str) -> _Test:
    files = process.files
    try:
        top = files.stat(path)
    except OSError as error:
        process.die(f"status error on {path}: {error.strerror}")
    if not how and files.table.volume_of(top).root == top.ino:
        return lambda held: held.inode and held.inode.dev == top.dev
    below = files.tree(path) if how == "D" else files.scandir(path) if how and top.is_dir else ()
    inos = {top.ino, *(inode.ino for _, inode in below)}
    return lambda held: held.inode and held.inode.ino in inos


def _lsof_test(process: Process, key: str, value: str) -> _Test:
    items, accounts = value.split(","), process.machine.accounts
    if value.startswith(("^", "/")) and key in ("p", "u", "c", "d"):
        process.unsupported(f"-{key} {value}")
    if key == "i":
        return _socket_test(process, value)
    if key in ("", "D", "directory"):
        return _path_test(process, value, key)
    if key == "links" and not (value.isdecimal() and len(value) < 19):
        process.unsupported(f"a count of links such as {value[:40]!r}")
    tests: dict[str, _Test] = {
        "p": lambda held: str(held.record.pid) in items,
        "u": lambda held: held.record.cred.uid in map(accounts.uid, items),
        "U": lambda held: held.socket and held.socket.protocol == "unix",
        "c": lambda held: held.record.name.startswith(value),
        "d": lambda held: held.fd in items or held.fd.rstrip("rwuRW") in items,
        "links": lambda held: held.inode and held.inode.nlink < int(value),
    }
    return tests[key]


def _end_name(process: Process, options: Parsed, address: str, port: int) -> str:
    host = "*" if address in ANY_ADDRESSES else address
    host = host if "n" in options else name_of(process.files, address) or host
    return endpoint(host, port if "P" in options else service_name(process.files, port))


def _is_in_state(held: _Held, wanted: str) -> bool:
    """`-s TCP:LISTEN`, or `TCP:^LISTEN`."""
    states = wanted.upper().partition(":")[2].split(",")
    if held.socket is None or held.socket.protocol != "tcp" or states == [""]:
        return True
    state = STATES[held.socket.state][0]
    return state in states or (f"^{state}" not in states and all("^" in each for each in states))


def _lsof_row(process: Process, options: Parsed, held: _Held) -> list[str]:
    record, inode, socket, name = held.record, held.inode, held.socket, held.name
    user = (
        str(record.cred.uid)
        if "l" in options
        else process.machine.accounts.user_name(record.cred.uid)
    )
    number = re.fullmatch("([0-9]*)(.*)", held.fd) or ["", "", ""]
    fd = f"{number[1]:>4}{number[2]:2}" if number[1] else f"{held.fd:>4}  "
    if socket is not None and socket.protocol == "tcp":
        ends = [
            _end_name(process, options, *end) for end in (socket.local, socket.remote) if end[1]
        ]
        name = f"{'->'.join(ends)} ({STATES[socket.state][0]})"
        cells = ["IPv6" if socket.is_ipv6 else "IPv4", str(socket.inode), "0t0", "", "TCP"]
    elif socket is not None:
        state = {"LISTEN": "LISTEN", "ESTAB": "CONNECTED"}.get(socket.state, "UNCONNECTED")
        name = f"{name} type={'DGRAM' if socket.is_datagram else 'STREAM'} ({state})".lstrip()
        inode, cells = None, ["unix", f"0x{socket.inode:016x}", "0t0", "", str(socket.inode)]
    elif inode is not None:
        kind = "DIR" if inode.is_dir else "REG" if inode.is_file else "CHR"
        size = str(inode.size) if kind in ("DIR", "REG") else "0t0"
        cells = [
            kind,
            f"{254 if inode.dev == 1 else 0},{inode.dev}",
            size,
            str(inode.nlink),
            str(inode.ino),
        ]
    else:
        cells = ["unix", "0", "0t0", "", "0"]
    for operand in options.operands:
        name = operand if inode is not None and process.files.find(operand) is inode else name
    return [record.name[:9], str(record.pid), user, fd, *cells, name]


@command("/usr/bin/lsof")
def lsof(process: Process) -> int:
    options = _LSOF.parse(process, _lsof_arguments(process.args))
    chosen = [
        (k, v)
        for k, v in options.given
        if k in ("i", "U", "p", "u", "c", "d", "D", "directory", "links")
    ]
    kinds: dict[str, list[_Test]] = {}
    for key, value in chosen + [("", path) for path in options.operands]:
        kinds.setdefault("" if key in ("D", "directory") else key, []).append(
            _lsof_test(process, key, value)
        )
    combine = all if "a" in options or not kinds else any
    found = [
        held
        for held in _visible(process)
        if combine(any(test(held) for test in tests) for tests in kinds.values())
        and _is_in_state(held, options.get("s") or "")
    ]
    if "t" in options:
        process.write(
            "".join(f"{pid}\n" for pid in dict.fromkeys(held.record.pid for held in found))
        )
    elif found:
        heading = [
            "COMMAND",
            "PID",
            "USER",
            "  FD  ",
            "TYPE",
            "DEVICE",
            "SIZE/OFF",
            "NLINK",
            "NODE",
            "NAME",
        ]
        rows = [heading, *(_lsof_row(process, options, held) for held in found)]
        rows = rows if "links" in options else [row[:7] + row[8:] for row in rows]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        for row in rows:
            middle = map(str.rjust, row[1:-1], widths[1:])
            process.print(" ".join([row[0].ljust(widths[0]), *middle, row[-1]]))
    return int(not found)


def _fuser_test(process: Process, options: Parsed, name: str) -> tuple[str, _Test] | None:
    port, _, space = (
        name.partition("/") if name.endswith(("/tcp", "/udp")) else (name, "", options.get("n"))
    )
    if space in ("tcp", "udp"):
        return f"{port}/{space}", _socket_test(process, f"{space}:{port}", either_end=False)
    top = process.files.find(name)
    if top is None:
        process.eprint(f"Specified filename {name} does not exist.")
        return None
    whole = bool(options.last_of("m", "c"))
    return (
        process.files.realpath(name),
        lambda held: (
            held.inode and (held.inode.dev == top.dev if whole else held.inode.ino == top.ino)
        ),
    )


def _access(uses: list[_Held]) -> str:
    numbered = [held.fd for held in uses if held.fd[0].isdigit()]
    opened = "." if not numbered else "f" if all(fd.endswith("r") for fd in numbered) else "F"
    fds = {held.fd for held in uses}
    return (
        opened
        + "".join(c if fd in fds else "." for c, fd in (("r", "rtd"), ("c", "cwd"), ("e", "txt")))
        + "."
    )


@command("/usr/bin/fuser")
def fuser(process: Process) -> int:
    signal, args = take_signal_option(process.args)
    options, used = _FUSER.parse(process, args), False
    if not options.operands:
        process.eprint("No process specification given")
    for label, test in filter(
        None, [_fuser_test(process, options, name) for name in options.operands]
    ):
        users: dict[int, list[_Held]] = {}
        for held in filter(test, _visible(process)):
            if held.record.pid == process.pid:
                continue
            users.setdefault(held.record.pid, []).append(held)
        if users and "s" not in options:
            process.write(
                f"{'USER':>25}{'PID':>11} ACCESS COMMAND\n" * ("v" in options and not used), 2
            )
            _print_users(process, options, label, users)
        for pid in users if "k" in options else ():
            send(process, pid, SIGKILL if signal is None else signal)
        used |= bool(users)
    return int(not used)


def _print_users(
    process: Process, options: Parsed, label: str, users: dict[int, list[_Held]]
) -> None:
    """Only the pids go to standard output."""
    lead = f"{label + ':':20}"
    lead += f"\n{'':20}" * ("v" in options and len(lead) > 20)
    for pid, uses in users.items():
        record, access = uses[0].record, _access(uses)
        user = process.machine.accounts.user_name(record.cred.uid)
        process.write(f"{lead} {user:9}" if "v" in options else lead, 2)
        process.write(f"{pid:6}")
        brief = access[1:].replace(".", "") + f"({user})" * ("u" in options)
        process.write(f" {access} {record.name}\n" if "v" in options else brief, 2)
        lead = " " * 20 * ("v" in options)
    process.write("" if "v" in options else "\n", 2)
