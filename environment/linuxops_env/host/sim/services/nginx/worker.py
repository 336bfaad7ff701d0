"""A worker process: it answers requests, as the user that the configuration names."""

from dataclasses import dataclass, field, replace
from typing import Final

from linuxops_env.host.formats.nginx_syntax import ConfigError
from linuxops_env.host.sim.kernel.budget import Budget
from linuxops_env.host.sim.kernel.confined import files_of
from linuxops_env.host.sim.kernel.machine import Machine
from linuxops_env.host.sim.kernel.network import Connection
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.records import ProcessRecord
from linuxops_env.host.sim.kernel.signals import SIGHUP, SIGTERM, Exit
from linuxops_env.host.sim.programs.network.http import TlsOffer
from linuxops_env.host.sim.programs.network.messages import Request, Response, without
from linuxops_env.host.sim.services.nginx import limits, logs, routing
from linuxops_env.host.sim.services.nginx.balancing import Standings
from linuxops_env.host.sim.services.nginx.config import Config
from linuxops_env.host.sim.services.nginx.directives import parse_milliseconds
from linuxops_env.host.sim.services.nginx.requests import answer
from linuxops_env.host.sim.services.nginx.sharing import Shared
from linuxops_env.host.sim.services.nginx.visit import Visit

SIGINT, SIGQUIT, SIGUSR1, SIGUSR2, SIGPIPE, SIGALRM, SIGWINCH = 2, 3, 10, 12, 13, 14, 28
ENDING_SIGNALS: Final = (SIGINT, SIGQUIT, SIGTERM)
_TLS_VERSIONS: Final = {"tlsv1": 0, "tlsv1.1": 1, "tlsv1.2": 2, "tlsv1.3": 3}


def reopen_logs(machine: Machine, process: ProcessRecord, config: Config) -> None:
    files = files_of(machine.table, process, umask=0)
    machine.budget.spend(len(config.log_paths) * (30 + len(config.log_paths)))
    for path in config.log_paths:
        try:
            logs.create(files, path)
        except ConfigError as error:
            logs.error(machine, process.pid, config, "emerg", str(error))
        else:
            logs.hold(machine, process.pid, config, path)


@dataclass(frozen=True)
class Worker(logs.Buffering):
    standings: Standings = field(default_factory=dict)
    served: int = 0

    def on_signal(self, machine: Machine, process: ProcessRecord, signal: int) -> None:
        if signal in (*ENDING_SIGNALS, SIGWINCH, SIGUSR1):
            logs.flush(machine, process.pid)
        if signal in (*ENDING_SIGNALS, SIGWINCH):
            machine.processes.exit(process.pid, Exit())
        elif signal == SIGUSR1:
            reopen_logs(machine, process, self.config)
        elif signal not in (SIGHUP, SIGUSR2, SIGPIPE, SIGALRM):
            super().on_signal(machine, process, signal)

    def handshake(self, budget: Budget, connection: Connection, name: str) -> TlsOffer | None:
        port, chains = routing.port_of(self.config, connection), self.config.chains
        if "ssl" not in port.flags:
            return None
        server = routing.find_server(port, name.lower(), lambda p, text: p.search(budget, text))
        if server.flag("ssl_reject_handshake"):
            return TlsOffer((), frozenset(), False)
        # The version is settled before the name is read, so the default server decides it.
        allowed = port.fallback.words("ssl_protocols") or ["TLSv1", "TLSv1.1", "TLSv1.2"]
        versions = frozenset(_TLS_VERSIONS.get(word.lower(), -1) for word in allowed)
        return TlsOffer(
            chains.get(server) or chains[port.fallback], versions, "http2" in port.flags
        )

    def patience(self, connection: Connection, has_answered: bool) -> float:
        server = routing.port_of(self.config, connection).fallback
        name, usual = (
            ("keepalive_timeout", "75") if has_answered else ("client_header_timeout", "60")
        )
        return (parse_milliseconds(server.value(name, usual)) or 0) / 1000

    def respond(
        self, client: Process, record: ProcessRecord, connection: Connection, request: Request
    ) -> Response | None:
        machine, server = connection.machine, routing.port_of(self.config, connection).fallback
        files = files_of(machine.table, record)
        if request.target.startswith(("http://", "https://")):
            host, _, path = request.target.partition("://")[2].partition("/")
            headers = (("Host", host), *without(request.headers, "host"))
            request = request._replace(target=f"/{path}", headers=headers)
        number = Shared(machine, record.ppid).number_connection(connection.number)
        visit = Visit(
            client, record, self.config, connection, request, files, server, server, server,
            request.method, dict(self.standings), self.served + 1, number, started=client.now,
        )  # fmt: skip
        machine.processes.update(record.pid, behaviour=replace(self, served=visit.served))
        try:
            response = answer(visit)
        finally:
            limits.release(visit)
        # A request to itself may have changed the worker, and an upstream may have ended it.
        now = machine.processes.get(record.pid)
        if now and isinstance(now.behaviour, Worker) and visit.standings != self.standings:
            later = replace(now.behaviour, standings=visit.standings)
            machine.processes.update(record.pid, behaviour=later)
        return response
