"""systemd-run: a command as a unit that lasts only as long as it is needed."""

import re
from typing import Final

from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.libc.options import Options, Parsed
from linuxops_env.host.sim.programs.systemd.control import wait_for_job
from linuxops_env.host.sim.programs.systemd.invocation import unit_name
from linuxops_env.host.sim.systemd.manager import systemd_of
from linuxops_env.host.sim.systemd.spawning import locate
from linuxops_env.host.sim.systemd.transaction import Refused
from linuxops_env.host.sim.systemd.unit_files import TRANSIENT

_TIMES: Final = {
    "on-active": "OnActiveSec",
    "on-boot": "OnBootSec",
    "on-startup": "OnStartupSec",
    "on-unit-active": "OnUnitActiveSec",
    "on-unit-inactive": "OnUnitInactiveSec",
    "on-calendar": "OnCalendar",
}
_SETTINGS: Final = {
    "uid": "User",
    "gid": "Group",
    "service-type": "Type",
    "nice": "Nice",
    "working-directory": "WorkingDirectory",
}
_RUN = Options(
    "u|unit= description= p|property= timer-property= E|setenv= q|quiet wait P|pipe no-block "
    "r|remain-after-exit G|collect d|same-dir " + " ".join(f"{key}=" for key in _TIMES | _SETTINGS),
    permute=False,
)
_HEADER: Final = (
    "# This is a transient unit file, created programmatically via the systemd API. Do not edit."
)


def _quoted(word: str) -> str:
    return '"' + re.sub(r'["\\]', r"\\\g<0>", word).replace("\n", "\\n").replace("%", "%%") + '"'


def _write(process: Process, name: str, description: str, lines: list[str]) -> None:
    section = name.rpartition(".")[2].capitalize()
    title = description.replace("%", "%%").replace("\n", " ")
    text = [_HEADER, "[Unit]", f"Description={title}", "", f"[{section}]", *lines, ""]
    process.files.makedirs(TRANSIENT)
    process.files.write(f"{TRANSIENT}/{name}", "\n".join(text))


def _service_lines(process: Process, options: Parsed, argv: list[str]) -> list[str]:
    lines = options.all("p") + [f"{_SETTINGS[k]}={v}" for k, v in options.given if k in _SETTINGS]
    lines += ["RemainAfterExit=yes"] * ("r" in options)
    lines += [f"WorkingDirectory={process.cwd}"] * ("d" in options)
    lines += [f"Environment={_quoted(assignment)}" for assignment in options.all("E")]
    return [*lines, "ExecStart=", f"ExecStart={' '.join(map(_quoted, argv))}"]


@command("/usr/bin/systemd-run")
def systemd_run(process: Process) -> int:
    options, machine = _RUN.parse(process), process.machine
    if not options.operands:
        process.eprint("Command line to execute required.")
        return 1
    try:
        argv = [process.files.absolute(locate(process.files, options.operands[0]))]
    except OSError as error:
        process.eprint(f"Failed to find executable {options.operands[0]}: {error.strerror}")
        return 1
    argv += options.operands[1:]
    written = options.get("u") or f"run-r{machine.random().getrandbits(128):032x}"
    stem = unit_name(process, written).rpartition(".")[0]
    service, lines = f"{stem}.service", _service_lines(process, options, argv)
    times = [f"{_TIMES[key]}={value}" for key, value in options.given if key in _TIMES]
    name, piped = f"{stem}.timer" if times else service, f"/run/systemd/{service}.pipe"
    if "P" in options:
        lines += [f"StandardOutput=append:{piped}1", f"StandardError=append:{piped}2"]
    try:
        if process.cred.uid:
            raise Refused("Access denied")
        if systemd_of(machine).disk.fragment(service):
            raise Refused(f"Unit {service} was already loaded or has a fragment file.")
        description = options.get("description") or " ".join(argv)
        _write(process, service, description, lines)
        if times:
            extra = [*options.all("timer-property"), "RemainAfterElapse=no"]
            _write(process, name, description, [*times, *extra])
        with systemd_of(machine).acting():
            job = systemd_of(machine).jobs.request(name, "start")
    except Refused as refusal:
        process.eprint(f"Failed to start transient {name.rpartition('.')[2]} unit: {refusal}")
        return 1
    if "no-block" not in options and not wait_for_job(process, name, job):
        return 1
    if "q" not in options:
        both = f"Running timer as unit: {name}\nWill run service as unit: {service}"
        process.eprint(both if times else f"Running as unit: {service}")
    return _await_end(process, service, piped) if "wait" in options or "P" in options else 0


def _await_end(process: Process, service: str, piped: str) -> int:
    machine = process.machine
    process.wait_until(lambda: systemd_of(machine).state(service).is_down)
    for fd in (1, 2):
        if machine.files.find(f"{piped}{fd}"):
            process.write(machine.files.read(f"{piped}{fd}"), fd)
            machine.files.unlink(f"{piped}{fd}")
    main = systemd_of(machine).state(service).main
    return 0 if main is None or main.exit is None else 255 if main.exit.signal else main.exit.status
