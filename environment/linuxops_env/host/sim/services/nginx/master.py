"""The master process: it holds the ports and the logs, and keeps its workers running."""

import errno
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Final

from linuxops_env.host.formats.acl import Credentials
from linuxops_env.host.formats.nginx_syntax import ConfigError, UnmodelledError, reason
from linuxops_env.host.sim.kernel.confined import files_of
from linuxops_env.host.sim.kernel.files import Files
from linuxops_env.host.sim.kernel.machine import Machine
from linuxops_env.host.sim.kernel.network import Listener
from linuxops_env.host.sim.kernel.records import ProcessRecord
from linuxops_env.host.sim.kernel.signals import SIGHUP, Exit
from linuxops_env.host.sim.programs.network.handover import paid_ahead
from linuxops_env.host.sim.services.nginx import logs
from linuxops_env.host.sim.services.nginx.config import Address, Config
from linuxops_env.host.sim.services.nginx.descriptors import check_limit
from linuxops_env.host.sim.services.nginx.loading import load
from linuxops_env.host.sim.services.nginx.sharing import Sharing
from linuxops_env.host.sim.services.nginx.worker import (
    ENDING_SIGNALS,
    SIGALRM,
    SIGPIPE,
    SIGUSR1,
    SIGUSR2,
    SIGWINCH,
    Worker,
    reopen_logs,
)

BIND_TRIES: Final = 5
STILL_NOT_BOUND: Final = "still could not bind()"
_TEMPORARY: Final = ("body", "proxy", "fastcgi", "uwsgi", "scgi")
_WORKER_WORK: Final = 100


def worker_credentials(machine: Machine, config: Config, master: Credentials) -> Credentials:
    name, gid = config.user or ("nobody", 65534)
    user = machine.accounts.user_by_name.get(name)
    if master.uid or user is None:
        return master
    return machine.accounts.credentials(user._replace(gid=gid))


def check_complete(config: Config) -> None:
    if "events" not in config.main.own:
        raise ConfigError('no "events" section in configuration')
    if config.connections <= len(config.sockets):
        raise ConfigError(
            f"{config.connections} worker_connections are not enough "
            f"for {len(config.sockets)} listening sockets"
        )


def write_pid(files: Files, config: Config, pid: int | None) -> None:
    """With no pid, only shows that the file can be opened, as `nginx -t` does."""
    try:
        files.open(config.pid_path, mode=0o644)
        if pid is not None:
            files.write(config.pid_path, f"{pid}\n")
    except OSError as error:
        raise ConfigError(f'open() "{config.pid_path}" failed {reason(error)}') from None


def create_files(machine: Machine, files: Files, config: Config) -> None:
    owner = worker_credentials(machine, config, files.cred).uid
    usual = [f"/var/lib/nginx/{name}" for name in _TEMPORARY if "http" in config.main.own]
    for path in [*config.directories, *usual]:
        try:
            if (files.find(path) or files.mkdir(path, 0o700)).uid != owner and not files.cred.uid:
                files.chown(path, owner, None)
        except OSError as error:
            raise ConfigError(f'mkdir() "{path}" failed {reason(error)}') from None
    for path in config.log_paths:
        logs.create(files, path)
    for name, zone in config.zones.items():
        if not zone.size:
            raise ConfigError(f'zero size shared memory zone "{name}"')


def ports_in_use(
    machine: Machine, files: Files, config: Config, held: Collection[Address] = ()
) -> list[str]:
    """A complaint for each address that is taken. Any other failure to bind raises ConfigError."""
    complaints = []
    for address in (address for address in config.sockets if address not in held):
        try:
            if address.port:
                machine.network.check_bind(Listener(address.host, address.port, 0), files.cred.uid)
            else:
                machine.network.check_bind_unix(files, address.host)
        except OSError as error:
            complaints.append(f"bind() to {address} failed {reason(error)}")
            if error.errno != errno.EADDRINUSE:
                raise ConfigError(complaints[-1]) from None
    return complaints


def _held(machine: Machine, pid: int) -> dict[Address, Listener]:
    return {
        Address(each.address, each.port if each.protocol == "tcp" else 0): each
        for each in machine.network.listeners
        if each.pid == pid
    }


def _close(machine: Machine, listener: Listener) -> None:
    machine.network.close(listener)
    if listener.protocol == "unix":
        with suppress(OSError):
            machine.files.unlink(listener.address)


@dataclass(frozen=True)
class Master(Sharing):
    """`preamble` is the text of `-g`, which every reload reads again."""

    config: Config
    preamble: str
    workers: tuple[int, ...] = ()

    def take_over(self, machine: Machine, pid: int) -> None:
        """Put this configuration into force, with new workers. Its ports and files are checked."""
        held = len(self.config.log_paths) + len(self.config.ports)
        with paid_ahead(machine.budget, (1 + self.config.workers) * _WORKER_WORK * (1 + held // 4)):
            self._take_over(machine, pid)

    def _take_over(self, machine: Machine, pid: int) -> None:
        config, record = (
            self.config,
            machine.processes.update(pid, behaviour=replace(self, workers=())),
        )
        for worker in self.workers:
            logs.flush(machine, worker)
            machine.processes.exit(worker, Exit())
        machine.processes.close_files(pid)
        for path in config.log_paths:
            logs.hold(machine, pid, config, path)
        held, sockets = _held(machine, pid), config.sockets
        for address in [address for address in held if address not in sockets]:
            _close(machine, held.pop(address))
        taken = {listener.fd for listener in held.values()}
        first = logs.FIRST_FD + len(config.log_paths)
        free = (fd for fd in range(first, first + len(sockets) + len(taken)) if fd not in taken)
        for address, fd in zip((a for a in sockets if a not in held), free, strict=False):
            listener = Listener(*address, pid, config.ports[address].backlog, fd=fd)
            if address.port:
                machine.network.listen(listener)
            else:
                machine.network.listen_unix(files_of(machine.table, record, umask=0o111), listener)
        workers = tuple(self._spawn(machine, pid) for _ in range(config.workers))
        machine.processes.update(pid, behaviour=replace(self, workers=workers))

    def _spawn(self, machine: Machine, pid: int) -> int:
        master = machine.processes.update(pid)
        limits = dict(master.limits)
        if most := self.config.main.value("worker_rlimit_nofile"):
            limits["nofile"] = (int(most), int(most))
        worker = master._replace(
            argv=("nginx: worker process",),
            cred=worker_credentials(machine, self.config, master.cred),
            ppid=pid,
            behaviour=Worker(self.config),
            limits=limits,
        )
        child = machine.processes.add(worker).pid
        machine.network.inherit(pid, child)
        return child

    def on_child_exit(self, machine: Machine, process: ProcessRecord, how: Exit) -> None:
        machine.budget.spend(_WORKER_WORK)
        gone = [pid for pid in self.workers if machine.processes.get(pid) is None]
        if not gone:
            return
        if how.signal:
            message = f"worker process {gone[0]} exited on signal {how.signal}"
            logs.error(machine, process.pid, self.config, "alert", message)
        workers = (
            *(pid for pid in self.workers if pid != gone[0]),
            self._spawn(machine, process.pid),
        )
        machine.processes.update(process.pid, behaviour=replace(self, workers=workers))

    def on_signal(self, machine: Machine, process: ProcessRecord, signal: int) -> None:
        if signal in ENDING_SIGNALS:
            with paid_ahead(machine.budget, _WORKER_WORK * len(self.workers)):
                self._stop(machine, process)
        elif signal == SIGHUP:
            self._reload(machine, process)
        elif signal == SIGUSR1:
            self._reopen(machine, process)
        elif signal in (SIGUSR2, SIGWINCH):
            machine.note_unsupported("nginx: upgrading the running program")
        elif signal not in (SIGPIPE, SIGALRM):
            super().on_signal(machine, process, signal)

    def _stop(self, machine: Machine, process: ProcessRecord) -> None:
        machine.processes.update(process.pid, behaviour=replace(self, workers=()))
        for worker in self.workers:
            logs.flush(machine, worker)
            machine.processes.exit(worker, Exit())
        for listener in _held(machine, process.pid).values():
            _close(machine, listener)
        with suppress(OSError):
            files_of(machine.table, process).unlink(self.config.pid_path)
        machine.processes.exit(process.pid, Exit())

    def _reopen(self, machine: Machine, process: ProcessRecord) -> None:
        reopen_logs(machine, process, self.config)
        owner = worker_credentials(machine, self.config, process.cred).uid
        for path in self.config.log_paths:
            inode = machine.files.find(path)
            if inode is not None and inode.is_file and not process.cred.uid:
                with suppress(OSError):
                    machine.files.chown(path, owner, None)
                    machine.files.chmod(path, inode.permissions | 0o600)
        for worker in self.workers:
            machine.processes.signal(worker, SIGUSR1)

    def _reload(self, machine: Machine, process: ProcessRecord) -> None:
        """A mistake is logged, and the old configuration stays in force."""
        old, pid = self.config, process.pid
        files = files_of(machine.table, process, umask=0)

        def log(message: str, level: str = "warn") -> None:
            logs.error(machine, pid, old, level, message)

        try:
            config = load(files, old.path, self.preamble, log)
            check_complete(config)
            create_files(machine, files, config)
            if warning := check_limit(machine, process, config):
                log(warning)
            if complaints := ports_in_use(machine, files, config, _held(machine, pid)):
                for complaint in complaints * BIND_TRIES:
                    log(complaint, "emerg")
                raise ConfigError(STILL_NOT_BOUND)
            if config.pid_path != old.pid_path:
                write_pid(files, config, pid)
                with suppress(OSError):
                    files.unlink(old.pid_path)
        except ConfigError as error:
            log(str(error), "emerg")
        except UnmodelledError as error:
            machine.note_unsupported(f"nginx: {error}")
        else:
            kept = {
                name
                for name, zone in config.zones.items()
                if name in old.zones
                and (zone.use, zone.size) == (old.zones[name].use, old.zones[name].size)
            }
            memory = {entry: value for entry, value in self.memory.items() if entry[0] in kept}
            replace(self, config=config, memory=memory).take_over(machine, pid)
