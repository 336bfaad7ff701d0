"""Performing the commands that act on a host."""

from linuxops_env.actions import Bash, Chmod, Chown, Command, DisableService, Ls, Stat
from linuxops_env.host.protocol import HostRunner
from linuxops_env.tasks.base import Outcome


def perform(host: HostRunner, command: Command) -> Outcome:
    """A structured action runs the program that a shell line would, and fails if that does."""
    if isinstance(command, Bash):
        done, error = host.bash(command.script), None
    else:
        done = host.run(_argv(command))
        error = (done.stderr.strip() or f"exit status {done.exit_code}") if done.exit_code else None
    return Outcome(
        done.stdout, done.stderr, done.exit_code, done.truncated, done.unsupported, error=error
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
