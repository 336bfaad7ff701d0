"""What nginx does about its limit on open files."""

from linuxops_env.host.formats.nginx_syntax import ConfigError
from linuxops_env.host.sim.kernel.limits import soft_limit
from linuxops_env.host.sim.kernel.machine import Machine
from linuxops_env.host.sim.kernel.records import ProcessRecord
from linuxops_env.host.sim.services.nginx.config import Config
from linuxops_env.host.sim.services.nginx.logs import FIRST_FD

_TOO_MANY = "failed (24: Too many open files)"


def check_limit(machine: Machine, master: ProcessRecord, config: Config) -> str | None:
    """Raises ConfigError if the logs and sockets do not fit, and gives the warning, if any."""
    limit = soft_limit(master.limits, "nofile")
    if limit < 0:
        return None
    opened = [f'open() "{path}"' for path in config.log_paths]
    opened += [f"socket() {address}" for address in config.sockets]
    opened.append(f'open() "{config.pid_path}"')
    if FIRST_FD + len(opened) > limit:
        raise ConfigError(f"{opened[max(0, limit - FIRST_FD)]} {_TOO_MANY}")
    own = int(config.main.value("worker_rlimit_nofile") or limit)
    # The workers' channels, their polling, one connection and one file.
    if FIRST_FD + len(opened) + 2 * config.workers + 2 > min(limit, own):
        machine.note_unsupported("nginx: workers that are short of file descriptors")
    if config.connections <= max(limit, own):
        return None
    return f"{config.connections} worker_connections exceed open file resource limit: {own}"
