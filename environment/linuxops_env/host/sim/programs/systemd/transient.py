"""systemd-run: a command as a unit that lasts only as long as it is needed."""

import re
from typing import Final

from linuxops_env.host.formats import unit_keys
from linuxops_env.host.formats.spans import format_span
from linuxops_env.host.sim.kernel.process import PATIENTLY, Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.routines import Routine, Wait
from linuxops_env.host.sim.kernel.signals import Exit
from linuxops_env.host.sim.libc.options import Options, Parsed
from linuxops_env.host.sim.programs.systemd.control import AwaitJobs
from linuxops_env.host.sim.programs.systemd.invocation import unit_name
from linuxops_env.host.sim.systemd.manager import systemd_of
from linuxops_env.host.sim.systemd.spawning import locate
from linuxops_env.host.sim.systemd.state import Client, State, signal_name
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


def _is_general(line: str) -> bool:
    key = line.partition("=")[0]
    return key in unit_keys.SECTIONS["Unit"] or key.startswith(unit_keys.CONDITIONS)


def _write(process: Process, name: str, description: str, lines: list[str], collect: bool) -> None:
    section = name.rpartition(".")[2].capitalize()
    title = description.replace("%", "%%").replace("\n", " ")
    general = [line for line in lines if _is_general(line)]
    general += ["CollectMode=inactive-or-failed"] * collect
    own = [line for line in lines if line not in general]
    text = [_HEADER, "[Unit]", f"Description={title}", *general, "", f"[{section}]", *own, ""]
    process.machine.files.makedirs(TRANSIENT)
    process.machine.files.write(f"{TRANSIENT}/{name}", "\n".join(text))


def _service_lines(process: Process, options: Parsed, argv: list[str]) -> list[str]:
    lines = options.all("p") + [f"{_SETTINGS[k]}={v}" for k, v in options.given if k in _SETTINGS]
    lines += ["RemainAfterExit=yes"] * ("r" in options)
    lines += [f"WorkingDirectory={process.cwd}"] * ("d" in options)
    lines += [f"Environment={_quoted(assignment)}" for assignment in options.all("E")]
    return [*lines, "ExecStart=", f"ExecStart={' '.join(map(_quoted, argv))}"]


@command("/usr/bin/systemd-run")
def systemd_run(process: Process) -> int | Routine:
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
    name, waits = f"{stem}.timer" if times else service, bool(options.last_of("wait", "P"))
    if waits and (times or "no-block" in options or ("wait" in options and "r" in options)):
        process.unsupported("waiting with a timer, --no-block or --remain-after-exit")
    for key in (setting.partition("=")[0] for setting in options.all("p")):
        if key not in unit_keys.SECTIONS["Service"] and not _is_general(key):
            process.eprint(f"Unknown assignment: {next(x for x in lines if x.startswith(key))}")
            return 1
    units = systemd_of(machine)
    try:
        if process.cred.uid:
            raise Refused("Access denied")
        if units.disk.fragment(service):
            raise Refused(f"Unit {service} was already loaded or has a fragment file.")
        description = options.get("description") or " ".join(argv)
        _write(process, service, description, lines, "G" in options)
        if times:
            extra = [*options.all("timer-property"), "RemainAfterElapse=no"]
            _write(process, name, description, [*times, *extra], "G" in options)
        with units.acting():
            job = units.jobs.request(name, "start")
            if waits:
                units.edit(name).client = Client(process.pid, lends_streams="P" in options)
    except Refused as refusal:
        process.eprint(f"Failed to start transient {name.rpartition('.')[2]} unit: {refusal}")
        return 1
    both = f"Running timer as unit: {name}\nWill run service as unit: {service}"
    notice = "" if "q" in options else f"{both}\n" if times else f"Running as unit: {service}\n"
    if waits:
        process.write(notice, 2)
        ending = _AwaitEnd(service, reports="wait" in options and "q" not in options)
        return _AwaitStart({name: job}, "", ending)
    return _AwaitStart({} if "no-block" in options else {name: job}, notice, None)


class _AwaitStart(AwaitJobs):
    def __init__(self, jobs: dict[str, int], notice: str, then: Routine | None) -> None:
        super().__init__(jobs)
        self.notice, self.then = notice, then

    def finish(self, process: Process) -> int | Routine:
        if self.status:
            _let_go(process, self.names[0])
            return self.status
        process.write(self.notice, 2)
        return self.then or 0


class _AwaitEnd(Routine):
    def __init__(self, service: str, *, reports: bool) -> None:
        self.service, self.reports = service, reports

    def resume(self, process: Process) -> int | Wait:
        units = systemd_of(process.machine)
        state = units.state(self.service)
        if not state.is_down or self.service in units.jobs.pending:
            return PATIENTLY
        how = (state.main and state.main.exit) or Exit()
        if self.reports:
            _report(process, state, how)
        _let_go(process, self.service)
        return {"success": 0, "exit-code": how.status, "signal": 255}.get(state.result, 1)


def _report(process: Process, state: State, how: Exit) -> None:
    code = (
        f"killed/status={signal_name(how.signal)}" if how.signal else f"exited/status={how.status}"
    )
    runtime = format_span(state.became_inactive - state.left_inactive + 0.004, decimals=3)
    process.eprint(f"Finished with result: {state.result}")
    process.eprint(f"Main processes terminated with: code={code}")
    process.eprint(f"Service runtime: {runtime}\nCPU time consumed: 2ms")


def _let_go(process: Process, name: str) -> None:
    units = systemd_of(process.machine)
    with units.acting():
        units.edit(name).client = None
