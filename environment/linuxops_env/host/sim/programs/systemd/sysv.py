"""The commands from before systemd, which Debian passes on to systemctl."""

from typing import Final

from linuxops_env.host.sim.kernel import runlevels
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.routines import Routine
from linuxops_env.host.sim.kernel.runlevels import SCRIPTS
from linuxops_env.host.sim.systemd.manager import systemd_of

_PASSED_ON: Final = ("start", "stop", "restart", "try-restart", "status", "reload", "force-reload")


def _act(process: Process, name: str, action: str, rest: list[str]) -> int | Routine:
    units = systemd_of(process.machine)
    if action in ("reload", "force-reload"):
        with units.acting():
            can_reload = bool(units.load(f"{name}.service").commands.get("ExecReload"))
        if not can_reload and action == "force-reload":
            action = "restart"
        elif not can_reload and process.files.find(f"{SCRIPTS}/{name}"):
            return process.exec([f"{SCRIPTS}/{name}", action])
        else:
            action = "reload"
    if action in _PASSED_ON:
        return process.exec(["systemctl", action, f"{name}.service"])
    if not process.files.find(f"{SCRIPTS}/{name}"):
        process.eprint(f"{name}: unrecognized service")
        return 1
    return process.exec([f"{SCRIPTS}/{name}", *filter(None, [action]), *rest])


@command("/usr/sbin/service")
def service(process: Process) -> int | Routine:
    if process.args == ["--status-all"]:
        units = systemd_of(process.machine)
        disk = units.disk
        for name in sorted(process.files.listdir(SCRIPTS)):
            running = units.state(disk.canonical(f"{name}.service")).is_up
            process.print(f" [ {'+' if running else '-'} ]  {name}")
        return 0
    if not process.args or process.args[0].startswith("-"):
        usage = "< option > | --status-all | [ service_name [ command | --full-restart ] ]"
        process.eprint(f"Usage: service {usage}")
        return 1
    name, action, *rest = [*process.args, ""][: max(2, len(process.args))]
    return _act(process, name, "restart" if action == "--full-restart" else action, rest)


@command("/usr/sbin/invoke-rc.d")
def invoke_rc_d(process: Process) -> int | Routine:
    words = [
        arg for arg in process.args if arg not in ("--quiet", "--force", "--skip-systemd-native")
    ]
    if len(words) < 2 or words[0].startswith("-"):
        process.unsupported("this form of the command")
    return _act(process, words[0], words[1], words[2:])


@command("/usr/sbin/update-rc.d")
def update_rc_d(process: Process) -> int | Routine:
    words, files = [word for word in process.args if word != "-f"], process.files
    if len(words) != 2 or words[1] not in ("enable", "disable", "defaults", "remove"):
        process.unsupported("this form of the command")
    if process.cred.uid:
        process.unsupported("running as another user than root")
    name, action = words
    if action == "remove":
        for path in runlevels.links_of(files, name):
            files.unlink(path)
    elif not files.find(f"{SCRIPTS}/{name}"):
        missing = "unable to read" if action == "defaults" else "cannot find a LSB script for"
        process.die(f"error: {missing} {f'{SCRIPTS}/' * (action == 'defaults')}{name}")
    elif action == "defaults":
        runlevels.add_links(files, name)
    elif not runlevels.default_levels(files, name, "Start"):
        process.die(f"error: {name} Default-Start contains no runlevels, aborting.")
    elif not runlevels.links_of(files, name):
        process.die("error: no runlevel symlinks to modify, aborting!")
    elif systemd_of(process.machine).disk.fragment(f"{name}.service"):
        return process.exec(["systemctl", "--quiet", action, f"{name}.service"])
    else:
        runlevels.switch_links(files, name, action == "enable")
    return process.exec(["systemctl", "daemon-reload"])
