"""ssh and ssh-keyscan."""

import re
from collections.abc import Sequence
from typing import Final

from linuxops_env.host.sim.kernel.network import parse_port, split_endpoint
from linuxops_env.host.sim.kernel.process import Output, Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.routines import ProgramExit
from linuxops_env.host.sim.libc.options import Options
from linuxops_env.host.sim.programs.network.tls import OPENSSL_VERSION
from linuxops_env.host.sim.services.ssh import known_hosts, values
from linuxops_env.host.sim.services.ssh.client import Client, greet, reach
from linuxops_env.host.sim.services.ssh.client_config import ClientConfig
from linuxops_env.host.sim.services.ssh.client_keywords import keywords
from linuxops_env.host.sim.services.ssh.config_syntax import BANNER, VERSION, FatalError

_SSH: Final = Options(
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


@command("/usr/bin/ssh")
def ssh(process: Process) -> int:
    before = _SSH.parse(process)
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
    after = _SSH.parse(process, before.operands[1:])
    given, remote = before.given + after.given, " ".join(after.operands)
    flags = [key for key, _ in given]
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
        login = client.log_in()
    except FatalError as error:
        if str(error):
            client.say(str(error), "FATAL")
        return error.status
    client.say(f"Sending command: {remote}", "DEBUG")
    stdin = b"" if "n" in flags else process.read_stdin()
    output = Output()
    status = login.run(remote, client.environment, stdin, output)
    for fd, data in output.chunks:
        process.write(data, fd)
    client.say(f"Exit status {status}", "DEBUG")
    return status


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
