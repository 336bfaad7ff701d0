"""Opening a host on a back end, and performing the host commands on it."""

from linuxops_env.actions import Bash, Chmod, Chown, Command, DisableService, Ls, Stat
from linuxops_env.host.protocol import Host, Role
from linuxops_env.host.real import doctor
from linuxops_env.host.sim.host import SimHost
from linuxops_env.tasks.base import Outcome, Platform


def open_host(
    platform: Platform, role: Role | None = None, entropy: bytes = b"", *, off: bool = False
) -> Host:
    """`entropy` seeds what looks random on a simulated host.

    A host that is `off` can be read, renamed and given files, and then waits for `reboot`.
    """
    if platform.backend == "sim":
        return SimHost.open(role, entropy, off=off)
    if platform.image is not None and (off or role is not None):
        raise ValueError("a repair task needs our Debian root; an OCI image serves shell tasks")
    doctor.require(debian_root=platform.image is None)
    # Only now, since the twin imports modules that only Linux has.
    from linuxops_env.host.real.host import RealHost

    return RealHost(off=True) if off else RealHost.open(role, platform.image)


def perform(host: Host, command: Command) -> Outcome:
    """A structured action runs the program that a shell line would, and fails if that does."""
    if isinstance(command, Bash):
        done, error = host.bash(command.script), None
    else:
        done = host.run(_argv(command))
        error = (done.stderr.strip() or f"exit status {done.exit_code}") if done.exit_code else None
    warnings = ("the step ran out of time and was undone",) if done.timed_out else ()
    return Outcome(
        done.stdout, done.stderr, done.exit_code, done.truncated, done.unsupported, warnings, error
    )


def _argv(command: Command) -> list[str]:
    match command:
        case Chmod():
            return ["chmod", "--", str(command.mode), command.path]
        case Chown():
            return ["chown", "--", command.owner, command.path]
        case Ls():
            return ["ls", "-la", "--", command.path]
        case Stat():
            return ["stat", "--", command.path]
        case DisableService():
            # Debian's alias goes away once the unit is disabled; the action's must not.
            name = "ssh" if command.name in ("sshd", "sshd.service") else command.name
            return ["systemctl", "disable", "--now", "--", name]
    raise TypeError(f"{command.command} is not a host command")
