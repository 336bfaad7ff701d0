"""Where guests' control groups go: below the caller's own group, and never outside it."""

import os
import re
import subprocess
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath
from subprocess import DEVNULL, PIPE
from typing import Final, NamedTuple

from linuxops_env.host.real.errors import UnavailableError
from linuxops_env.host.real.supervisor.running import unescaped

MOUNT: Final = Path("/sys/fs/cgroup")
PROCESS: Final = Path("/proc/self")
NEEDED: Final = ("memory", "pids")
# Before version 252, systemd gives users no cpu controller. The scheduler still shares time.
WANTED: Final = (*NEEDED, "cpu")
# A v2 group that hands controllers down may hold no process, so its processes move in here.
CALLERS: Final = "linuxops.callers"
_ONLY_V2: Final = "boot with systemd.unified_cgroup_hierarchy=1"


class Parents(NamedTuple):
    """The caller's group in the v2 tree, and in each v1 tree that has a controller we use."""

    unified: Path
    legacy: dict[str, Path]

    def controllers(self) -> list[str]:
        handed_down = _words(self.unified / "cgroup.subtree_control")
        return [name for name in WANTED if name in self.legacy or name in handed_down]


def find_parents(mount: Path = MOUNT, process: Path = PROCESS) -> Parents:
    """Also makes the v2 group hand its controllers down, if it does not yet."""
    trees = dict(line.split(":", 2)[1:] for line in (process / "cgroup").read_text().splitlines())
    own = {name: PurePosixPath(path) for tree, path in trees.items() for name in tree.split(",")}
    top = mount if (mount / "cgroup.controllers").exists() else mount / "unified"
    if "" not in own or not top.exists():
        raise UnavailableError("this machine has no cgroup v2 tree", remedy=_ONLY_V2)
    legacy = _legacy_groups(own, process)
    for tree, path_in_tree in trees.items() if top == mount else ():
        unseen = set(tree.split(",")).intersection(WANTED) - legacy.keys()
        if unseen and (root := _unmounted_tree(tree)):
            legacy |= dict.fromkeys(unseen, root / path_in_tree.lstrip("/"))
    if closed := [name for name in NEEDED if name in own and name not in legacy]:
        problem = f"the {closed[0]} controller is in a v1 tree that this user cannot write to"
        raise UnavailableError(problem, remedy=f"run as root, or {_ONLY_V2}")
    path = own[""].parent if own[""].name == CALLERS else own[""]
    group = top / path.relative_to("/")
    offered = _words(group / "cgroup.controllers")
    wanted = {name for name in WANTED if name in offered} - _words(group / "cgroup.subtree_control")
    if not os.access(group / "cgroup.procs", os.W_OK) or (wanted and not _is_delegated(path)):
        problem = f"the control group {path} is not delegated to this user"
        raise UnavailableError(problem, remedy=_how_to_delegate(path))
    if lacking := [name for name in NEEDED if name not in legacy and name not in offered]:
        problem = f"the control group {path} has no {lacking[0]} controller"
        raise UnavailableError(problem, remedy=_how_to_delegate(path))
    if wanted:
        _hand_down(group, wanted)
    return Parents(group, legacy)


def _words(file: Path) -> set[str]:
    return set(file.read_text().split())


def _legacy_groups(own: Mapping[str, PurePosixPath], process: Path) -> dict[str, Path]:
    found = {}
    for fields in map(str.split, os.fsdecode((process / "mountinfo").read_bytes()).splitlines()):
        root, point = map(unescaped, fields[3:5])
        kind, *_, options = fields[fields.index("-") + 1 :]
        for name in options.split(",") if kind == "cgroup" else ():
            if name in WANTED and own[name].is_relative_to(root):
                group = point / own[name].relative_to(root)
                # Only v1 has this file, so a tree that another mount hides is passed over.
                if os.access(group / "tasks", os.W_OK):
                    found[name] = Path(group)
    return found


@cache
def _unmounted_tree(controllers: str) -> Path | None:
    """A kernel may keep a controller in v1 where only v2 is mounted, and only v1 can then cap.

    Root may mount it. That is done in a namespace of its own, so only this descriptor remains.
    """
    script = 'mount -t cgroup -o "$1" cgroup "$2" && echo && read -r _'
    command = ["unshare", "--mount", "sh", "-c", script, "sh", controllers, str(MOUNT)]
    with (
        suppress(OSError),
        subprocess.Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL) as mounter,
    ):
        if mounter.stdout and mounter.stdout.readline():
            descriptor = os.open(f"/proc/{mounter.pid}/root{MOUNT}", os.O_PATH)
            return Path(f"/proc/self/fd/{descriptor}")
    return None


def _units(path: PurePosixPath) -> list[str]:
    return [part.removeprefix("_") for part in path.parts if part.endswith((".service", ".scope"))]


def _is_delegated(path: PurePosixPath) -> bool:
    """Being writable is not enough: in any other unit systemd takes the controllers back."""
    if not (units := _units(path)):
        return True
    in_user_manager = any(re.fullmatch(r"user@\d+\.service", unit) for unit in units[:-1])
    manager = "--user" if in_user_manager else "--system"
    ask = ["systemctl", manager, "show", "--property=Delegate", "--value", "--", units[-1]]
    with suppress(FileNotFoundError):
        return subprocess.run(ask, capture_output=True, check=False).stdout == b"yes\n"
    return False


def _how_to_delegate(path: PurePosixPath) -> str:
    if not (units := _units(path)):
        return "run in a group that this user owns and that has the memory and pids controllers"
    manager = "" if os.geteuid() == 0 else "--user "
    shell = f"work in the shell that this starts: systemd-run {manager}--scope -p Delegate=yes bash"
    return shell if units[-1].endswith(".scope") else f"set Delegate=yes in {units[-1]}, or {shell}"


def _hand_down(group: Path, controllers: Iterable[str]) -> None:
    # The machine's top group, which alone has no type, may keep its processes.
    keeps_processes = not (group / "cgroup.type").exists()
    # One that is being moved may have a child meanwhile.
    for _ in range(0 if keeps_processes else 100):
        if not (pids := _words(group / "cgroup.procs")):
            break
        (group / CALLERS).mkdir(0o755, exist_ok=True)
        for pid in pids:
            with suppress(ProcessLookupError):
                (group / CALLERS / "cgroup.procs").write_text(pid)
    (group / "cgroup.subtree_control").write_text(" ".join(f"+{name}" for name in controllers))
