"""Log files. Every nginx process holds them open, so a renamed or deleted one is still written."""

from contextlib import suppress
from datetime import UTC, datetime
from typing import Final

from linuxops_env.host.formats.nginx_syntax import ConfigError, reason
from linuxops_env.host.sim.kernel.files import Files, encode
from linuxops_env.host.sim.kernel.machine import Machine
from linuxops_env.host.sim.services.nginx.config import LEVELS, STREAMS, Block, Config, from_prefix

FIRST_FD: Final = 3
_LONGEST_LINE: Final = 2047


def error_line(now: float, pid: int, level: str, message: str) -> str:
    when = datetime.fromtimestamp(int(now), UTC)
    return f"{when:%Y/%m/%d %H:%M:%S} [{level}] {pid}#{pid}: {message}"[:_LONGEST_LINE] + "\n"


def create(files: Files, path: str) -> None:
    try:
        files.open(path, mode=0o644)
    except OSError as failure:
        raise ConfigError(f'open() "{path}" failed {reason(failure)}') from None


def hold(machine: Machine, pid: int, config: Config, path: str) -> None:
    """In place of whatever file the process had open under that name."""
    fds = [FIRST_FD + config.log_paths.index(path)]
    if path == from_prefix(config.main.value("error_log")):
        fds.insert(0, 2)
    record = machine.processes.get(pid)
    for file in record.open_files if record else ():
        if file.fd in fds:
            machine.processes.close_file(pid, file)
    for fd in fds:
        machine.processes.open_file(pid, path, "w", fd)


def write(machine: Machine, pid: int, config: Config, target: str, line: str) -> None:
    """Raises OSError if the disk is full."""
    record = machine.processes.get(pid)
    if record is None:
        return
    fd = STREAMS.get(target) or FIRST_FD + config.log_paths.index(from_prefix(target))
    held = next((file for file in record.open_files if file.fd == fd), None)
    if held is not None:
        inode = machine.table[held.ino]
        machine.files.write_at(inode, inode.size, encode(line))
    elif record.output is not None:
        record.output.write(machine, record, fd, encode(line))


def error_targets(block: Block, level: str) -> list[str]:
    settings = [(*d.args, "error") for d in block.all("error_log")] or [("stderr", "error")]
    return [words[0] for words in settings if LEVELS.index(level) <= LEVELS.index(words[1])]


def error(
    machine: Machine, pid: int, config: Config, level: str, message: str, block: Block | None = None
) -> None:
    for target in error_targets(block or config.main, level):
        with suppress(OSError):
            write(machine, pid, config, target, error_line(machine.clock.now, pid, level, message))
