"""Log files. Every nginx process holds them open, so a renamed or deleted one is still written."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Final, NamedTuple

from linuxops_env.host.formats.nginx_syntax import ConfigError, Directive, reason
from linuxops_env.host.sim.kernel.files import Files, encode
from linuxops_env.host.sim.kernel.machine import Machine
from linuxops_env.host.sim.kernel.records import ProcessRecord
from linuxops_env.host.sim.programs.network.http import Server
from linuxops_env.host.sim.services.nginx.addresses import peer_addresses
from linuxops_env.host.sim.services.nginx.config import LEVELS, STREAMS, Block, Config, from_prefix

FIRST_FD: Final = 3
_LONGEST_LINE: Final = 2047
_FACILITIES: Final = (
    "kern", "user", "mail", "daemon", "auth", "intern", "lpr", "news", "uucp", "clock", "authpriv",
    "ftp", "ntp", "audit", "alert", "cron", *(f"local{number}" for number in range(8)),
)  # fmt: skip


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
    for fd in fds:
        machine.processes.open_file(pid, path, "w", fd)


def _syslog_settings(target: str) -> dict[str, str]:
    return dict(part.partition("=")[::2] for part in target.removeprefix("syslog:").split(","))


def check_syslog(files: Files, directive: Directive) -> None:
    settings = _syslog_settings(directive.args[0])
    for name, value in settings.items():
        choices = {"facility": _FACILITIES, "severity": LEVELS}.get(name)
        if name not in ("server", "facility", "severity", "tag", "nohostname"):
            raise directive.error(f'unknown syslog parameter "{name}{value and "="}{value}"')
        if choices and value not in choices:
            raise directive.error(f'unknown syslog {name} "{value}"')
        if name == "tag" and not value.replace("_", "a").isalnum():
            raise directive.error('syslog "tag" only allows alphanumeric characters and underscore')
    if "server" not in settings:
        raise directive.error("no syslog server specified")
    try:
        peer_addresses(files, directive, settings["server"], 514)
    except ConfigError as error:
        problem = str(error).partition(" in upstream")[0]
        raise directive.error(f'{problem} in syslog server "{settings["server"]}"') from None


def _to_syslog(machine: Machine, record: ProcessRecord, target: str, line: str, level: str) -> None:
    settings = _syslog_settings(target)
    if settings["server"] != "unix:/dev/log":
        machine.note_unsupported("nginx: logging to a syslog server other than /dev/log")
        return
    tag, bare = settings.get("tag", "nginx"), "nohostname" in settings
    machine.journal.log(
        tag if bare else "nginx",
        line.rstrip("\n") if bare else f"{machine.hostname} {tag}: {line.rstrip()}",
        pid=record.pid,
        unit=record.unit,
        priority=LEVELS.index(level or settings.get("severity", "info")),
        facility=_FACILITIES.index(settings.get("facility", "local7")),
        uid=record.cred.uid,
    )


@dataclass(frozen=True)
class Buffering(Server):
    """A process with lines for its access logs that it has not yet written."""

    config: Config
    unwritten: Mapping[str, str] = field(default_factory=dict, kw_only=True)


class _Flush(NamedTuple):
    pid: int
    target: str

    def fire(self, machine: Machine) -> None:
        flush(machine, self.pid, self.target)


def write_later(machine: Machine, pid: int, target: str, line: str, size: int, wait: float) -> None:
    """Through a buffer of that size, which is emptied after `wait` seconds unless that is 0."""
    record = machine.processes.get(pid)
    if record is None or not isinstance(holder := record.behaviour, Buffering):
        return
    text = holder.unwritten.get(target, "")
    machine.budget.spend(10 + (len(text) >> 10))
    if len(text) + len(line) > size:
        write(machine, pid, holder.config, target, text)
        text = ""
    if wait and not text:
        machine.schedule(machine.clock.now + wait, _Flush(pid, target))
    unwritten = {**holder.unwritten, target: text + line}
    machine.processes.update(pid, behaviour=replace(holder, unwritten=unwritten))


def flush(machine: Machine, pid: int, only: str | None = None) -> None:
    record = machine.processes.get(pid)
    if record and isinstance(holder := record.behaviour, Buffering) and holder.unwritten:
        kept = {
            target: text for target, text in holder.unwritten.items() if only not in (None, target)
        }
        machine.processes.update(pid, behaviour=replace(holder, unwritten=kept))
        for target, text in holder.unwritten.items():
            if target not in kept:
                with suppress(OSError):
                    write(machine, pid, holder.config, target, text)


def write(
    machine: Machine, pid: int, config: Config, target: str, line: str, level: str = ""
) -> None:
    """Raises OSError if the disk is full."""
    record = machine.processes.get(pid)
    if record is None:
        return
    if target.startswith("syslog:"):
        _to_syslog(machine, record, target, line, level)
        return
    fd = STREAMS.get(target) or FIRST_FD + config.log_paths.index(from_prefix(target))
    held = next((file for file in record.open_files if file.fd == fd), None)
    if held is not None:
        inode = machine.table[held.ino]
        machine.files.write_at(inode, inode.size, encode(line))
    else:
        machine.processes.write(record, fd, encode(line))


def error_targets(block: Block, level: str) -> list[str]:
    settings = [(*d.args, "error") for d in block.all("error_log")] or [("stderr", "error")]
    return [
        words[0]
        for words in settings
        if LEVELS.index(level) <= LEVELS.index(words[1].partition("_")[0])
    ]


def error(
    machine: Machine, pid: int, config: Config, level: str, message: str, block: Block | None = None
) -> None:
    for target in error_targets(block or config.main, level):
        with suppress(OSError):
            write(
                machine,
                pid,
                config,
                target,
                error_line(machine.clock.now, pid, level, message),
                level,
            )
