"""The listening sshd: how it starts, and what signals do to it."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Final, NamedTuple

from linuxops_env.host.sim.kernel.confined import files_of
from linuxops_env.host.sim.kernel.files import Files, decode, encode
from linuxops_env.host.sim.kernel.machine import Machine
from linuxops_env.host.sim.kernel.network import Connection, Listener, split_endpoint
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.records import ProcessRecord
from linuxops_env.host.sim.kernel.resolver import resolve
from linuxops_env.host.sim.kernel.signals import SIGHUP, SIGTERM, Exit
from linuxops_env.host.sim.programs.network.handover import paid_ahead
from linuxops_env.host.sim.programs.network.serving import Conversation, Talker
from linuxops_env.host.sim.services.ssh import server_config
from linuxops_env.host.sim.services.ssh.config_syntax import BANNER, LOG_LEVELS, FatalError
from linuxops_env.host.sim.services.ssh.key_files import BadKeyError, read_private
from linuxops_env.host.sim.services.ssh.key_formats import PublicKey
from linuxops_env.host.sim.services.ssh.server_config import Entry, Settings, UnmodelledKeywordError
from linuxops_env.host.sim.services.ssh.values import FACILITIES
from linuxops_env.host.sim.systemd.manager import systemd_of

PRIVSEP_DIRECTORY: Final = "/run/sshd"
_SIGQUIT: Final = 3
_PRIORITIES: Final = {"FATAL": 2, "ERROR": 3}

_NO_NAME: Final = "Temporary failure in name resolution"


class Invocation(NamedTuple):
    """The command line, which SIGHUP runs again."""

    path: str
    overrides: tuple[str, ...]
    ports: tuple[str, ...]
    argv: tuple[str, ...]
    to_stderr: bool

    def read(self, files: Files, say: Callable[[str], None]) -> tuple[Entry, ...]:
        entries = server_config.read_config(files, self.path, self.overrides, say)
        server_config.check_together(server_config.settings(files, entries, None), say)
        if not self.ports:
            return entries
        return (Entry("port", self.ports, None), *(e for e in entries if e.keyword != "port"))


def host_keys(files: Files, settings: Settings, say: Callable[[str], None]) -> list[PublicKey]:
    keys = []
    for path in settings["hostkey"]:
        with suppress(BadKeyError):
            if not (key := read_private(files, path, say)).locked:
                keys.append(key.public)
        if not path.startswith("/etc/ssh/ssh_host_") and not files.find(path):
            say(f"Unable to load host key: {path}")
    return keys


def check_host(
    machine: Machine, files: Files, settings: Settings, say: Callable[[str], None]
) -> None:
    """What `sshd -t` needs beyond a valid file."""
    if "sshd" not in machine.accounts.user_by_name:
        raise FatalError("Privilege separation user sshd does not exist")
    if not host_keys(files, settings, say):
        raise FatalError("sshd: no hostkeys available -- exiting.", 1)
    directory = files.find(PRIVSEP_DIRECTORY)
    if directory is None or not directory.is_dir:
        raise FatalError(f"Missing privilege separation directory: {PRIVSEP_DIRECTORY}")
    if directory.uid or directory.mode & 0o022:
        raise FatalError(
            f"{PRIVSEP_DIRECTORY} must be owned by root and not group or world-writable."
        )


def listen_addresses(files: Files, settings: Settings) -> list[tuple[str, int]]:
    """In the order of `sshd -T`, which is the reverse of the order of binding."""
    family, found = settings.one("addressfamily"), []
    for text in settings["listenaddress"] or [""]:
        name, own_port = split_endpoint(text)
        hosts = resolve(files, name) if text else ["::", "0.0.0.0"]
        cause = "Address family for hostname not supported" if hosts else _NO_NAME
        hosts = [host for host in hosts if family in ("any", "inet6" if ":" in host else "inet")]
        if not hosts:
            raise FatalError(f"bad addr or host: {name} ({cause})")
        ports = [own_port] if own_port else settings["port"]
        files.table.budget.spend(10 * len(ports))
        found += [(host, int(port)) for port in ports for host in hosts]
    return found


class Log(NamedTuple):
    """The lines of one sshd process: the listener, or its child for one connection."""

    machine: Machine
    listener: ProcessRecord
    settings: Settings
    pid: int

    def __call__(self, message: str, level: str = "INFO") -> None:
        if LOG_LEVELS.index(level) > LOG_LEVELS.index(self.settings.one("loglevel")):
            return
        daemon = self.listener.behaviour
        if not (isinstance(daemon, Sshd) and daemon.invocation.to_stderr):
            text = f"{level.lower()}: {message}" if level in _PRIORITIES else message
            self.send(
                text, _PRIORITIES.get(level, 6), FACILITIES[self.settings.one("syslogfacility")]
            )
        else:
            self.machine.processes.write(self.listener, 2, encode(f"{message}\r\n"))

    def send(self, message: str, priority: int = 6, facility: int = 10) -> None:
        """PAM's lines come here directly, whatever sshd's settings."""
        self.machine.journal.log(
            "sshd",
            message,
            pid=self.pid,
            unit=self.listener.unit,
            priority=priority,
            facility=facility,
        )


@dataclass(frozen=True)
class Sshd(Talker):
    invocation: Invocation
    entries: tuple[Entry, ...]

    def log(self, machine: Machine, process: ProcessRecord, pid: int | None = None) -> Log:
        settings = server_config.settings(machine.files, self.entries, None)
        return Log(machine, process, settings, pid or process.pid)

    def listen(self, machine: Machine, pid: int) -> None:
        """The process ends if it can have none of its ports."""
        process = machine.processes.update(pid, behaviour=self)
        log, files, bound = self.log(machine, process), files_of(machine.table, process), 0
        for host, port in reversed(listen_addresses(files, log.settings)):
            try:
                machine.network.listen(Listener(host, port, pid, fd=3 + bound), process.cred.uid)
            except OSError as error:
                log(f"Bind to port {port} on {host} failed: {error.strerror}.", "ERROR")
            else:
                log(f"Server listening on {host} port {port}.")
                bound += 1
        if not bound:
            log("Cannot bind any address.", "FATAL")
            machine.processes.exit(pid, Exit(255))
            return
        start, _, full = log.settings.one("maxstartups").split(":")
        title = f"sshd: {' '.join(self.invocation.argv)} [listener] 0 of {start}-{full} startups"
        machine.processes.update(pid, argv=(title,))
        if (path := log.settings.one("pidfile")) != "none":
            try:
                files.write(path, f"{pid}\n")
            except OSError as error:
                log(f'Couldn\'t create pid file "{path}": {error.strerror}', "ERROR")
        systemd_of(machine).notify_ready(pid)

    def on_signal(self, machine: Machine, process: ProcessRecord, signal: int) -> None:
        if signal not in (SIGHUP, SIGTERM, _SIGQUIT):
            super().on_signal(machine, process, signal)
            return
        log, files = self.log(machine, process), files_of(machine.table, process)
        log(
            "Received SIGHUP; restarting."
            if signal == SIGHUP
            else f"Received signal {signal}; terminating."
        )
        with suppress(OSError):
            files.unlink(log.settings.one("pidfile"))
        if signal == SIGHUP:
            self._restart(machine, process, files)
        else:
            machine.processes.exit(process.pid, Exit())

    def _restart(self, machine: Machine, process: ProcessRecord, files: Files) -> None:
        """Unlike nginx, sshd does not survive a mistake in the new configuration."""

        def say(message: str) -> None:
            machine.processes.write(process, 2, encode(f"{message}\r\n"))

        try:
            entries = self.invocation.read(files, say)
            settings = server_config.settings(files, entries, None)
            addresses = listen_addresses(files, settings)
            check_host(machine, files, settings, say)
        except UnmodelledKeywordError as error:
            machine.note_unsupported(f"sshd: {error}")
        except FatalError as error:
            say(str(error))
            machine.processes.exit(process.pid, Exit(error.status))
        else:
            with paid_ahead(machine.budget, 200 * len(addresses)):
                machine.network.release(process.pid)
                replace(self, entries=entries).listen(machine, process.pid)

    def converse(self, process: Process, connection: Connection, talk: Conversation) -> bool:
        """With a client that is not ssh, which gets no further than the banner."""
        machine, peer = connection.machine, f"{connection.client} port {connection.client_port}"
        if not talk.turns:
            talk.say(process, encode(f"{BANNER}\r\n"))
            grace = self.log(machine, process.record).settings.one("logingracetime")
            talk.deadline = process.now + (int(grace) or math.inf)
        line, newline, _ = talk.heard.partition(b"\n")
        greeted = bool(newline) and line.startswith(b"SSH-2.0-")
        if not (talk.has_ended or talk.is_late) and (greeted or not newline):
            return True
        log = self.log(machine, process.record, machine.processes.next_pid())
        if talk.is_late:
            log(f"Timeout before authentication for {peer}", "FATAL")
        elif greeted:
            log(f"Connection closed by {peer} [preauth]")
        elif newline:
            text = decode(bytes(line[:256])).removesuffix("\r")
            problem = f'client sent invalid protocol identifier "{text}"'
            log(f"kex_exchange_identification: {problem}", "ERROR")
            log(f"banner exchange: Connection from {peer}: invalid format")
            talk.say(process, b"Invalid SSH identification string.\r\n")
        else:
            log("kex_exchange_identification: Connection closed by remote host", "ERROR")
            log(f"Connection closed by {peer}")
        return False
