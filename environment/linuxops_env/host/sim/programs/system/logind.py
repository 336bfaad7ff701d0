"""The message bus and the login manager, which only idle, and loginctl."""

from typing import Final

from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.records import Behaviour
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.libc.options import Options
from linuxops_env.host.sim.systemd.manager import systemd_of

_LOGINCTL: Final = Options("a|all l|full p|property= value no-pager no-legend")
_EMPTY_LISTS: Final = {"list-sessions": "No sessions.", "list-users": "No users."}


@command("/usr/bin/dbus-daemon", "/usr/lib/systemd/systemd-logind")
def idle(process: Process) -> None:
    if process.name == "dbus-daemon" and "--system" not in process.args:
        process.unsupported("a bus other than the system's")
    accounts = process.machine.accounts
    if process.name == "dbus-daemon" and (user := accounts.user_by_name.get("messagebus")):
        process.change(cred=process.cred if process.cred.uid else accounts.credentials(user))
    systemd_of(process.machine).notify_ready(process.become_daemon(Behaviour()))
    process.stay()


@command("/usr/bin/loginctl")
def loginctl(process: Process) -> int:
    """With no pam_systemd installed, nobody ever has a session."""
    options = _LOGINCTL.parse(process)
    verb, *names = options.operands or ["list-sessions"]
    legend = "no-legend" not in options
    if verb in _EMPTY_LISTS:
        process.write(f"{_EMPTY_LISTS[verb]}\n" * legend)
        return 0
    if verb == "list-seats":
        process.print("SEAT\nseat0\n\n1 seats listed." if legend else "seat0")
        return 0
    if verb not in ("show-user", "user-status", "terminate-user", "kill-user") or not names:
        process.unsupported(f"the command {verb}")
    uid = process.machine.accounts.uid(names[0])
    doing = {"terminate-user": "Could not terminate", "kill-user": "Could not kill"}
    process.eprint(
        f"Failed to look up user {names[0]}: No such process"
        if uid is None
        else f"{doing.get(verb, 'Failed to get')} user: User ID {uid} is not logged in or lingering"
    )
    return 1
