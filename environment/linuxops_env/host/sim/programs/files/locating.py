"""which, whereis and namei."""

import errno
import posixpath
import stat
from collections.abc import Iterator
from typing import Final, NamedTuple

from linuxops_env.host.formats.acl import EXECUTE, READ
from linuxops_env.host.sim.kernel.inodes import Inode, fail
from linuxops_env.host.sim.kernel.paths import MAX_LINK_HOPS
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.libc.options import Options, Parsed
from linuxops_env.host.sim.programs.files.messages import base_name, usage_error

_WHEREIS = Options("b m s")
_NAMEI = Options("l|long m|modes o|owners n|nosymlinks v|vertical x|mountpoints")
_PLACES: Final = {
    "b": "/usr/bin /usr/sbin /usr/lib /usr/lib64 /etc /usr/games /usr/local/bin /usr/local/sbin "
    "/usr/local/etc /usr/local/lib /usr/include /usr/local /usr/libexec /usr/share /opt/*/bin",
    "m": "/usr/share/man/* /usr/local/man/* /usr/share/info",
    "s": "/usr/src/*",
}


@command("/usr/bin/which", "/usr/bin/which.debianutils")
def which(process: Process) -> int:
    names, every, files = process.args[::-1], False, process.files
    while names and names[-1].startswith("-") and names[-1] != "-":
        letters = names.pop()[1:]
        if letters == "-":
            break
        if unknown := letters.lstrip("a"):
            process.eprint(f"Illegal option -{unknown[0]}")
            process.print("Usage: /usr/bin/which [-a] args")
            return 2
        every = True
    status, directories = int(not names), process.env.get("PATH", "").split(":")
    for name in reversed(names):
        paths = [name] if "/" in name else [f"{folder or '.'}/{name}" for folder in directories]
        found = [path for path in paths if files.access(path, EXECUTE) and files.stat(path).is_file]
        process.write("".join(f"{path}\n" for path in (found if every else found[:1])))
        status |= not found
    return status


def _directories(process: Process, kind: str) -> list[str]:
    files, paths = process.files, []
    for place in _PLACES[kind].split():
        parent, star, rest = place.partition("/*")
        if star and files.is_dir(parent) and files.access(parent, READ):
            paths += [f"{parent}/{name}{rest}" for name in files.listdir(parent)]
        elif not star:
            paths.append(place)
    paths += process.env.get("PATH", "").split(":") if kind == "b" else []
    usable = (path for path in paths if files.is_dir(path) and files.access(path, READ))
    return list(dict.fromkeys(map(files.realpath, usable)))


@command("/usr/bin/whereis")
def whereis(process: Process) -> None:
    options = _WHEREIS.parse(process)
    if not options.operands:
        usage_error(process, "not enough arguments")
    kinds = [kind for kind in _PLACES if kind in options] or list(_PLACES)
    places = [(kind, path) for kind in kinds for path in _directories(process, kind)]
    for name in map(base_name, options.operands):
        found = [
            f"{directory}/{entry}"
            for kind, directory in places
            for entry in process.files.listdir(directory)
            if entry == name
            or (kind != "b" and entry.removesuffix(".gz").rpartition(".")[0] == name)
        ]
        process.print(" ".join([f"{name}:", *found]))


class _Step(NamedTuple):
    level: int
    name: str
    found: Inode | OSError


class _Trace:
    """The components of one path, and of each link on the way."""

    def __init__(self, process: Process, follow: bool) -> None:
        self.files, self.follow, self.hops = process.files, follow, 0

    def steps(self, start: str, path: str, level: int) -> Iterator[_Step]:
        names = ["/"] * path.startswith("/") + [name for name in path.split("/") if name]
        for name in names:
            parent, start = start, posixpath.join(start, name)
            try:
                inode = self.files.lstat(start)
            except OSError as error:
                yield _Step(level, name, error)
                return
            yield _Step(level, name, inode)
            if inode.is_link and self.follow:
                self.hops += 1
                if self.hops > MAX_LINK_HOPS // 2:
                    raise fail(errno.ELOOP)
                yield from self.steps(parent, inode.target, level + 1)


@command("/usr/bin/namei")
def namei(process: Process) -> int:
    options, status = _NAMEI.parse(process), 0
    if not options.operands:
        usage_error(process, "pathname argument is missing")
    widths = [0, 0]
    for path in options.operands:
        steps: list[_Step] = []
        try:
            for step in _Trace(process, "n" not in options).steps(".", path, 0):
                steps.append(step)
                if isinstance(step.found, OSError):
                    status = 1
                    break
        except OSError:
            process.warn(f"{path}: exceeded limit of symlinks")
            status = 1
        for step in steps:
            if isinstance(step.found, Inode):
                names = _owners(process, step.found)
                widths = [max(width, len(name)) for width, name in zip(widths, names, strict=True)]
        process.print(
            "\n".join([f"f: {path}", *(_line(process, options, s, widths) for s in steps)])
        )
    return status


def _owners(process: Process, inode: Inode) -> tuple[str, str]:
    accounts = process.machine.accounts
    return accounts.user_name(inode.uid), accounts.group_name(inode.gid)


def _line(process: Process, options: Parsed, step: _Step, widths: list[int]) -> str:
    modes, owners, vertical = ("l" in options or key in options for key in "mov")
    inode, indent = step.found, "  " * step.level
    if isinstance(inode, OSError):
        blanks = 1 + 9 * modes + (sum(widths) + 2) * owners + (not vertical) + ("x" not in options)
        return f"{' ' * blanks}{indent}{step.name} - {inode.strerror}"
    facts = stat.filemode(inode.mode)[: 10 if modes else 1]
    if "x" in options and process.machine.table.volume_of(inode).root == inode.ino:
        facts = "D" + facts[1:]
    if owners:
        user, group = _owners(process, inode)
        facts += f" {user:{widths[0]}} {group:{widths[1]}}"
    name = f"{step.name} -> {inode.target}" if inode.is_link else step.name
    return f"{facts} {indent}{name}" if vertical else f"{indent} {facts} {name}"
