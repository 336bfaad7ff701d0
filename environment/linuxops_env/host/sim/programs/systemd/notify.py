"""systemd-notify: how a script says that its service is ready."""

from linuxops_env.host.formats.accounts import parse_id
from linuxops_env.host.sim.kernel.journal_entries import WARNING
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.libc.options import Options
from linuxops_env.host.sim.systemd.manager import systemd_of

_NOTIFY = Options("ready status= pid=? booted no-block")


@command("/usr/bin/systemd-notify")
def notify(process: Process) -> int:
    options, record = _NOTIFY.parse(process), process.record
    if "booted" in options:
        return 0
    said = dict(operand.partition("=")[::2] for operand in options.operands)
    said |= {"READY": "1"} if "ready" in options else {}
    said |= {"STATUS": options.get("status") or ""} if "status" in options else {}
    if "pid" in options:
        said["MAINPID"] = str(parse_id(options.get("pid") or "") or record.ppid)
    if not said:
        process.unsupported("having nothing to say")
    if "NOTIFY_SOCKET" not in process.env:
        process.eprint("No status data could be sent: $NOTIFY_SOCKET was not set")
        return 1
    units = systemd_of(process.machine)
    if record.unit is None or record.unit not in units.loaded:
        return 0
    unit, state = units.loaded[record.unit], units.state(record.unit)
    if said.get("MAINPID", str(state.main_pid)) != str(state.main_pid) or "STOPPING" in said:
        process.unsupported("changing the main process, or STOPPING=")
    # Only root may speak in its parent's name.
    sender = record.ppid if record.ppid > 1 and not process.cred.uid else process.pid
    allowed = {"main": [state.main_pid], "exec": [state.main_pid, state.control_pid]}
    if sender not in allowed.get(unit.notify_access, [sender]):
        whose = f"reception only permitted for main PID {state.main_pid}"
        units.say(
            unit.name,
            f"{unit.name}: Got notification message from PID {sender}, but {whose}",
            WARNING,
        )
        return 0
    if "STATUS" in said:
        units.edit(unit.name).status_text = said["STATUS"][:4096]
    if said.get("READY") == "1":
        units.notify_ready(state.main_pid)
    return 0
