"""ssh and ssh-keyscan."""

import math
import re
from collections.abc import Sequence
from typing import Final

from linuxops_env.host.formats.accounts import parse_id
from linuxops_env.host.sim.kernel import connecting
from linuxops_env.host.sim.kernel.descriptors import NULL
from linuxops_env.host.sim.kernel.files import encode
from linuxops_env.host.sim.kernel.network import Connection, parse_port, split_endpoint
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.routines import ProgramExit, Routine
from linuxops_env.host.sim.kernel.waiting import Wait
from linuxops_env.host.sim.libc.options import Options
from linuxops_env.host.sim.programs.network.tls import OPENSSL_VERSION
from linuxops_env.host.sim.services.ssh import known_hosts, values
from linuxops_env.host.sim.services.ssh.client import Client, greet, reach
from linuxops_env.host.sim.services.ssh.client_config import ClientConfig
from linuxops_env.host.sim.services.ssh.client_keywords import keywords
from linuxops_env.host.sim.services.ssh.config_syntax import BANNER, VERSION, FatalError
from linuxops_env.host.sim.services.ssh.daemon import Sshd
from linuxops_env.host.sim.services.ssh.logins import Login
from linuxops_env.host.sim.services.ssh.sessions import FAILED, Session

SSH_OPTIONS: Final = Options(
    "4 6 A a C f G N n q T t V v X x c= D= F= i= J= L= l= m= o= p= Q= R=",
    permute=False,
    usage_status=255,
)
_KEYSCAN: Final = Options("H T= p= t=")
_AS_SETTING: Final = {
    "4": "AddressFamily inet",
    "6": "AddressFamily inet6",
    "A": "ForwardAgent yes",
    "a": "ForwardAgent no",
    "C": "Compression yes",
    "c": "Ciphers {}",
    "D": "DynamicForward {}",
    "f": "ForkAfterAuthentication yes\nStdinNull yes",
    "J": "ProxyJump {}",
    "L": "LocalForward {}",
    "l": "User {}",
    "m": "MACs {}",
    "N": "SessionType none\nRequestTTY no",
    "o": "{}",
    "p": "Port {}",
    "q": "LogLevel QUIET",
    "R": "RemoteForward {}",
    "T": "RequestTTY no",
    "t": "RequestTTY yes",
    "v": "LogLevel DEBUG",
    "X": "ForwardX11 yes",
    "x": "ForwardX11 no",
}
_QUERIES: Final = {"cipher": "ciphers", "mac": "macs", "kex": "kexalgorithms"}
_USAGE: Final = """usage: ssh [-46AaCfGgKkMNnqsTtVvXxYy] [-B bind_interface]
           [-c cipher_spec] [-F configfile] [-i identity_file] [-l login_name]
           [-m mac_spec] [-o option] [-p port] [-Q query_option]
           destination [command [argument ...]]"""


def _as_setting(key: str, value: str) -> str:
    if key in "LR":
        value = re.sub(
            r":(\[[^]]*+\]:[0-9]+|[^:]*+:[0-9]+|/[^:]*+)$", r" \1", value[:1024], count=1
        )
    return _AS_SETTING[key].format(value)


def client_for(process: Process, destination: str, given: Sequence[tuple[str, str]]) -> Client:
    """`given` has ssh's options. Ends the program if the configuration is wrong."""
    local = process.machine.accounts.user_by_id.get(process.cred.uid)
    user, _, alias = destination.removeprefix("ssh://").rpartition("@")
    if destination.startswith("ssh://"):
        alias, port = split_endpoint(alias.removesuffix("/"))
        given = [*given, ("p", port)] if port else given
    try:
        if local is None:
            raise FatalError(f"No user exists for uid {process.cred.uid}")
        if bad := [value for key, value in given if key == "p" and parse_port(value) is None]:
            raise FatalError(f"Bad port '{bad[0]}'")
        config = ClientConfig(process, local, alias)
        overrides = [_as_setting(key, value) for key, value in given if key in _AS_SETTING]
        config.load(overrides + [f"User {user}"] * bool(user), dict(given).get("F"))
    except FatalError as error:
        process.write(f"{error}\r\n", 2)
        raise ProgramExit(error.status) from None
    identities = []
    for path in (value for key, value in given if key == "i"):
        try:
            process.files.stat(config.path(path))
            identities.append(path)
        except OSError as error:
            process.eprint(f"Warning: Identity file {path} not accessible: {error.strerror}.")
    return Client(process, config, identities)


class _AwaitingBanner(Routine):
    """With a server that is not sshd."""

    def __init__(self, client: Client, connection: Connection) -> None:
        process = client.process
        self.fd = process.adopt(connecting.open_stream(process, connection))
        self.place, self.speaks = (
            f"{connection.address} port {connection.port}",
            client.shows("ERROR"),
        )
        self.deadline = process.now + (parse_id(client.config["connecttimeout"]) or math.inf)
        connecting.send(process, self.fd, encode(f"{BANNER}\r\n"))

    def resume(self, process: Process) -> int | Wait:
        while data := process.read_some(self.fd, through=b"\n"):
            if data.startswith(b"SSH-"):
                process.unsupported("speaking SSH to another kind of server")
        if data is None and process.now < self.deadline:
            return Wait(self.deadline)
        lines = (
            ("Connection timed out during banner exchange", f"Connection to {self.place} timed out")
            if data is None
            else (
                "kex_exchange_identification: Connection closed by remote host",
                f"Connection closed by {self.place}",
            )
        )
        process.write("".join(f"{line}\r\n" for line in lines if self.speaks), 2)
        return FAILED


@command("/usr/bin/ssh")
def ssh(process: Process) -> int | Routine:
    before = SSH_OPTIONS.parse(process)
    if "V" in before:
        process.eprint(f"{VERSION}, {OPENSSL_VERSION}")
        return 0
    if query := before.get("Q"):
        name = _QUERIES.get(query, query.lower())
        if name not in _QUERIES.values():
            process.unsupported(f"-Q {query}")
        process.print("\n".join(values.available(keywords()[name])))
        return 0
    if not before.operands:
        process.eprint(_USAGE)
        return 255
    after = SSH_OPTIONS.parse(process, before.operands[1:])
    given, remote = before.given + after.given, " ".join(after.operands)
    flags = [key for key, _ in given]
    if "f" in flags and not (remote or "N" in flags or "G" in flags):
        process.write("Cannot fork into background without a command to execute.\r\n", 2)
        return FAILED
    if flags.count("t") > 1:
        process.unsupported("a terminal")
    client = client_for(process, before.operands[0], given)
    wanted, remote_set = client.config["requesttty"], remote or client.config["remotecommand"]
    if wanted == "yes" or (wanted == "auto" and not remote_set):
        client.say("Pseudo-terminal will not be allocated because stdin is not a terminal.", "INFO")
    if "G" in flags:
        process.print("\n".join(client.config.listing(client.identities)))
        return 0
    try:
        connection = client.connect()
        daemon = connecting.acceptor_of(connection)
        if daemon is None or not isinstance(daemon.behaviour, Sshd):
            return _AwaitingBanner(client, connection)
        login = client.log_in(connection)
    except FatalError as error:
        if str(error):
            client.say(str(error), "FATAL")
        return error.status
    client.say(f"Sending command: {remote}", "DEBUG")
    return _open_session(client, login, remote_set, sends="n" not in flags)


def _open_session(client: Client, login: Login, remote: str, sends: bool) -> int | Routine:
    process = client.process
    config, plan = client.config, login.plan(remote, client.environment)
    detaches, kind = config["forkafterauthentication"] == "yes", config["sessiontype"]
    if kind == "subsystem":
        process.unsupported("a subsystem")
    sends = sends and not (detaches or config["stdinnull"] == "yes" or kind == "none")
    session = Session(process, login, None if kind == "none" else plan, sends)
    session.take_over_signals(process)
    if client.shows("INFO"):
        session.lament = f"Connection to {client.config.host} closed by remote host.\r\n"
    if client.shows("DEBUG"):
        session.farewell = "debug1: Exit status {}\r\n"
    if not detaches:
        return session
    child = process.fork(session, {0: NULL, session.fd: session.fd})
    process.table.update(child, session=child, group=child, job=child, caught=process.record.caught)
    return 0


@command("/usr/bin/ssh-keyscan")
def ssh_keyscan(process: Process) -> int:
    options, status = _KEYSCAN.parse(process), 1
    port = parse_port(options.get("p") or "22")
    if port is None:
        process.eprint(f"Bad port '{options.get('p')}'")
        return 1
    for host in options.operands:
        try:
            keys = greet(process, reach(process, host, port))[2]
        except FatalError:
            continue
        for kind in (options.get("t") or "rsa,ecdsa,ed25519").upper().split(","):
            process.eprint(f"# {host}:{port} {BANNER}")
            for key in (key for key in keys if kind in (key.label, key.type.upper())):
                label, status = known_hosts.host_label(host, port), 0
                process.write(known_hosts.new_line(process.machine, label, key, "H" in options))
    return status
