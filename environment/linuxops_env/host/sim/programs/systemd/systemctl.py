"""systemctl's command line."""

from typing import Final

from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.routines import Routine
from linuxops_env.host.sim.libc.options import Options
from linuxops_env.host.sim.programs.systemd import (
    control,
    enablement,
    listings,
    properties,
    settings,
    status,
)
from linuxops_env.host.sim.programs.systemd.invocation import Invocation, Verb
from linuxops_env.host.sim.programs.systemd.power import go_down

_SYSTEMCTL = Options(
    "t|type= state= p|property= P= a|all failed l|full value now q|quiet no-block no-reload "
    "no-legend legend= no-pager no-ask-password no-wall plain reverse after before runtime f|force "
    "s|signal= kill-whom|kill-who= n|lines= o|output= user system i|ignore-inhibitors "
    "show-types wait job-mode= what="
)
_KINDS: Final = "service mount swap socket target device automount timer path slice scope"
_JOBS: Final = "start stop restart reload try-restart reload-or-restart try-reload-or-restart"
_LINKS: Final = "enable disable reenable link mask unmask revert preset"
_RENAMED: Final = {"condrestart": "try-restart", "force-reload": "try-reload-or-restart"}
_ON_UNITS: Final[dict[str, Verb]] = {
    **dict.fromkeys(_JOBS.split(), control.change_state),
    **dict.fromkeys(_LINKS.split(), enablement.change_links),
    **dict.fromkeys(("add-wants", "add-requires"), enablement.add_dependency),
    **dict.fromkeys(("set-environment", "unset-environment"), settings.change_environment),
    "set-property": settings.set_property,
    "clean": control.clean,
    "kill": control.kill,
    "cat": status.cat,
    "is-active": status.is_active,
    "is-failed": status.is_failed,
    "is-enabled": enablement.is_enabled,
    "set-default": enablement.set_default,
    "edit": lambda call: call.fail("Cannot edit units if not on a tty."),
}
_ON_ANY: Final[dict[str, Verb]] = {
    "status": status.status,
    "show": properties.show,
    "reset-failed": control.reset_failed,
    "list-units": listings.list_units,
    "list-unit-files": listings.list_unit_files,
    "list-timers": listings.list_timers,
    "list-sockets": listings.list_sockets,
    "list-jobs": listings.list_jobs,
    "list-dependencies": listings.list_dependencies,
}
_ON_NONE: Final[dict[str, Verb]] = {
    **dict.fromkeys(("daemon-reload", "daemon-reexec"), control.daemon_reload),
    **dict.fromkeys(("reboot", "poweroff", "halt"), lambda call: go_down(call.process, call.verb)),
    "show-environment": settings.show_environment,
    "get-default": enablement.get_default,
    "is-system-running": status.is_system_running,
}
_UNMODELLED: Final = """
list-automounts list-machines isolate freeze thaw bind mount-image service-log-level
service-log-target preset-all cancel help default import-environment log-level log-target rescue
emergency kexec exit switch-root suspend hibernate hybrid-sleep
"""


@command("/usr/bin/systemctl")
def systemctl(process: Process) -> int | Routine | None:
    options = _SYSTEMCTL.parse(process)
    verb, *args = options.operands or ["list-units"]
    call = Invocation(process, options, verb := _RENAMED.get(verb, verb), args)
    if "user" in options:
        call.fail("Failed to connect to bus: No medium found")
    if "help" in options.all("t"):
        process.print("\n".join(["Available unit types:", *_KINDS.split()]))
        return 0
    if "help" in options.all("state") or options.get("job-mode") not in (None, "replace"):
        process.unsupported("--state=help, or a job mode other than replace")
    if "wait" in options and "no-block" in options:
        call.fail("--wait may not be combined with --no-block.")
    if verb in _UNMODELLED.split():
        process.unsupported(verb)
    action = _ON_UNITS.get(verb) or _ON_ANY.get(verb) or _ON_NONE.get(verb)
    if action is None:
        call.fail(f"Unknown command verb {verb}.")
    if verb in _ON_UNITS and not args:
        call.fail("Too few arguments.")
    if verb in _ON_NONE and args:
        call.fail("Too many arguments.")
    return action(call)
