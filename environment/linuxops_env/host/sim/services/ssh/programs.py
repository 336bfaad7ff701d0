"""ssh and ssh-keyscan."""

from collections.abc import Sequence
from typing import Final

from linuxops_env.host.sim.kernel.network import parse_port
from linuxops_env.host.sim.kernel.process import Output, Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.routines import ProgramExit
from linuxops_env.host.sim.libc.options import Options
from linuxops_env.host.sim.programs.network.tls import OPENSSL_VERSION
from linuxops_env.host.sim.services.ssh import known_hosts
from linuxops_env.host.sim.services.ssh.client import Client, greet, reach
from linuxops_env.host.sim.services.ssh.client_config import ClientConfig
from linuxops_env.host.sim.services.ssh.config_syntax import BANNER, VERSION, FatalError

_SSH: Final = Options("4 6 A a C n q T t V v x F= i= l= o= p=", permute=False, usage_status=255)
_KEYSCAN: Final = Options("H T= p= t=")
_AS_SETTING: Final = {
    "4": "AddressFamily inet",
    "6": "AddressFamily inet6",
    "l": "User {}",
    "o": "{}",
    "p": "Port {}",
    "q": "LogLevel QUIET",
    "v": "LogLevel DEBUG",
}


def client_for(process: Process, destination: str, given: Sequence[tuple[str, str]]) -> Client:
    """`given` has ssh's options. Ends the program if the configuration is wrong."""
    local = process.machine.accounts.user_by_id.get(process.cred.uid)
    user, _, alias = destination.rpartition("@")
    if "://" in destination:
        process.unsupported("a destination in the form of a URL")
    try:
        if local is None:
            raise FatalError(f"No user exists for uid {process.cred.uid}")
        if bad := [value for key, value in given if key == "p" and parse_port(value) is None]:
            raise FatalError(f"Bad port '{bad[0]}'")
        config = ClientConfig(process, local, alias)
        overrides = [_AS_SETTING[key].format(value) for key, value in given if key in _AS_SETTING]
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
    if not before.operands:
        process.eprint("usage: ssh [options] destination [command [argument ...]]")
        return 255
    after = _SSH.parse(process, before.operands[1:])
    given, remote = before.given + after.given, " ".join(after.operands)
    flags = [key for key, _ in given]
    if flags.count("t") > 1:
        process.unsupported("a terminal")
    client = client_for(process, before.operands[0], given)
    if "t" in flags or not (remote or "T" in flags):
        client.say("Pseudo-terminal will not be allocated because stdin is not a terminal.", "INFO")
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
