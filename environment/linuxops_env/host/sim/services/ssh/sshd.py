"""The sshd command line."""

from typing import Final

from linuxops_env.host.sim.kernel.network import endpoint, parse_port
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.libc.options import Options, Parsed
from linuxops_env.host.sim.programs.network.tls import OPENSSL_VERSION
from linuxops_env.host.sim.services.ssh import daemon, server_config
from linuxops_env.host.sim.services.ssh.config_syntax import FatalError

_OPTIONS: Final = Options("4 6 D T V e t C= f= h= o= p=")
_FACTS: Final = {
    "user": "user", "host": "host", "addr": "address", "laddr": "localaddress", "lport": "localport"
}  # fmt: skip


def _invocation(process: Process, options: Parsed) -> daemon.Invocation:
    if options.operands:
        raise FatalError(f"Extra argument {options.operands[0]}.", 1)
    if not all(map(parse_port, options.all("p"))):
        raise FatalError("Bad port number.", 1)
    overrides = options.all("o")
    overrides += [f"HostKey {process.files.absolute(path)}" for path in options.all("h")]
    if family := options.last_of("4", "6"):
        overrides.append(f"AddressFamily {'inet' if family == '4' else 'inet6'}")
    return daemon.Invocation(
        options.get("f") or server_config.DEFAULT_PATH,
        tuple(overrides),
        tuple(options.all("p")),
        (process.path, *process.args),
        "e" in options,
    )


def _facts(options: Parsed) -> dict[str, str]:
    facts = {}
    for part in filter(None, ",".join(options.all("C")).split(",")):
        name, _, value = part.partition("=")
        if name not in _FACTS:
            raise FatalError(f"Invalid test mode specification {part}", 1)
        facts[_FACTS[name]] = value
    if facts and "T" not in options:
        raise FatalError("Config test connection parameter (-C) provided without test mode (-T)")
    return facts


def _run(process: Process, options: Parsed) -> None:
    files, testing = process.files, "t" in options or "T" in options
    invocation, facts = _invocation(process, options), _facts(options)
    if not testing and not process.path.startswith("/"):
        raise FatalError("sshd re-exec requires execution with an absolute path")

    def say(message: str) -> None:
        process.write(f"{message}\r\n", 2)

    entries = invocation.read(files, say)
    settings = server_config.settings(files, entries, facts if "T" in options else None)
    addresses = daemon.listen_addresses(files, settings)
    daemon.check_host(process.machine, files, settings, say)
    if "T" in options:
        settings["listenaddress"] = [endpoint(*address) for address in addresses]
        del settings["debianbanner"]
        process.write("".join(f"{name} {v}\n" for name, values in settings.items() for v in values))
    if testing:
        return
    behaviour = daemon.Sshd(invocation, entries)
    start = process.become_daemon if "D" in options else process.fork_daemon
    behaviour.listen(process.machine, start(behaviour))
    if "D" in options:
        process.stay()


@command("/usr/sbin/sshd")
def sshd(process: Process) -> int:
    options = _OPTIONS.parse(process)
    if "V" in options:
        process.eprint(f"OpenSSH_9.2, {OPENSSL_VERSION}")
        return 0
    try:
        _run(process, options)
    except server_config.UnmodelledKeywordError as error:
        process.unsupported(str(error))
    except FatalError as error:
        # The few messages that do not go through sshd's logger have a plain line ending.
        plain = error.status == 1 and not str(error).startswith("sshd:")
        process.write(f"{error}\n" if plain else f"{error}\r\n", 2)
        return error.status
    return 0
