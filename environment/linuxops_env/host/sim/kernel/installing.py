"""Helpers for laying down the image."""

from textwrap import dedent

from linuxops_env.host.sim.kernel.machine import Machine


def put(
    machine: Machine, path: str, content: str | bytes, mode: int = 0o644, owner: str = "root:root"
) -> None:
    """Write a file and its missing parents. Text is dedented and loses its leading newline."""
    machine.files.makedirs(path.rpartition("/")[0] or "/")
    machine.files.write(path, dedent(content).lstrip("\n") if isinstance(content, str) else content)
    _set_access(machine, path, mode, owner)


def directory(machine: Machine, path: str, mode: int = 0o755, owner: str = "root:root") -> None:
    machine.files.makedirs(path)
    _set_access(machine, path, mode, owner)


def link(machine: Machine, path: str, target: str) -> None:
    machine.files.makedirs(path.rpartition("/")[0] or "/")
    machine.files.symlink(target, path)


def _set_access(machine: Machine, path: str, mode: int, owner: str) -> None:
    if owner != "root:root":
        user, group = owner.split(":")
        accounts = machine.accounts
        machine.files.chown(
            path, accounts.user_by_name[user].uid, accounts.group_by_name[group].gid
        )
    machine.files.chmod(path, mode)


def install_unit(machine: Machine, name: str, text: str) -> None:
    """Add a package's unit, enabled as its [Install] section says."""
    path = f"/lib/systemd/system/{name}"
    put(machine, path, text)
    for key, _, value in (line.strip().partition("=") for line in text.splitlines()):
        if key in ("WantedBy", "Alias"):
            entry = value if key == "Alias" else f"{value}.wants/{name}"
            link(machine, f"/etc/systemd/system/{entry}", path)


def install_init_script(machine: Machine, name: str, **actions: str) -> None:
    """/etc/init.d/NAME, which leaves all but `actions` to systemctl."""
    cases = "".join(f"  {action}) {line} ;;\n" for action, line in actions.items())
    verbs = "start|stop|restart|try-restart|reload|force-reload|status"
    script = (
        f'#!/bin/sh\ncase "$1" in\n{cases}  {verbs}) systemctl "$1" {name}.service ;;\n'
        f'  *) echo "Usage: $0 {{{verbs}}}" >&2; exit 2 ;;\nesac\n'
    )
    put(machine, f"/etc/init.d/{name}", script, 0o755)
