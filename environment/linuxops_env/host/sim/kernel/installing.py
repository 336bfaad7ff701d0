"""Helpers for laying down the image."""

from textwrap import dedent

from linuxops_env.host.sim.kernel import runlevels
from linuxops_env.host.sim.kernel.machine import Machine
from linuxops_env.host.sim.kernel.stock_files import stock_files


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
    put(machine, f"/lib/systemd/system/{name}", text)
    enable_unit(machine, name)


def enable_unit(machine: Machine, name: str) -> None:
    """Link a package's unit as its [Install] section says."""
    path = f"/lib/systemd/system/{name}"
    for line in machine.files.read(path).decode().splitlines():
        key, _, value = line.partition("=")
        if key in ("WantedBy", "Alias"):
            entry = value if key == "Alias" else f"{value}.wants/{name}"
            link(machine, f"/etc/systemd/system/{entry}", path)


def install_files(machine: Machine, package: str | None, name: str = "stock.txt") -> None:
    """Lay down all that one text of stock files holds. An init script gets its links too."""
    for path, mode, target, text in stock_files(package, name):
        if target:
            link(machine, path, target)
        elif path.endswith("/"):
            directory(machine, path.rstrip("/"), mode)
        else:
            put(machine, path, text.encode(), mode)
        if path.startswith(f"{runlevels.SCRIPTS}/"):
            runlevels.add_links(machine.files, path.rpartition("/")[2])
