"""chattr and lsattr."""

import errno
from collections.abc import Iterator
from typing import Final

from linuxops_env.host.formats.acl import READ
from linuxops_env.host.sim.kernel.inodes import Inode, fail
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.routines import ProgramExit
from linuxops_env.host.sim.libc.options import Options
from linuxops_env.host.sim.programs.files.messages import Failures, join
from linuxops_env.host.sim.programs.files.walk import start_node, walk_tree

_LSATTR = Options("a d l R", usage_status=1)
_COLUMNS: Final = "suSDiadAcEjItTeCxFNPVm"
_NAMES: Final = {
    "i": "Immutable",
    "a": "Append_Only",
    "d": "No_Dump",
    "A": "No_Atime",
    "e": "Extents",
}
_SETTABLE: Final = "aAcCdDeijPsStTuFx"
_USAGE: Final = f"Usage: chattr [-RVf] [-+={_SETTABLE}] [-p project] [-v version] files..."


def _flags_of(process: Process, inode: Inode) -> str:
    """Every file of ext4 is stored in extents."""
    kind = process.machine.table.volume_of(inode).type
    if not (inode.is_file or inode.is_dir) or kind == "proc":
        raise fail(errno.ENOTSUP)
    if not process.files.allows(inode, READ):
        raise fail(errno.EACCES)
    return inode.flags + "e" * (kind == "ext4")


def _changes(process: Process) -> tuple[dict[str, str], str, list[str]]:
    """The letters after each of +, - and =; the options; and the files."""
    pending, changes, switches = process.args[::-1], dict[str, str](), ""
    while pending and pending[-1][:1] in ("+", "-", "=") and (word := pending.pop()) != "--":
        for letter in word[1:]:
            if word[0] == "-" and letter in "Rf":
                switches += letter
            elif letter in _NAMES:
                changes[word[0]] = changes.get(word[0], "") + letter
            elif letter in _SETTABLE + "Vvp":
                process.unsupported(f"{word[0]}{letter}")
            else:
                process.eprint(_USAGE)
                raise ProgramExit(1)
        changes |= {"=": changes.get("=", "")} if word[0] == "=" else {}
    return changes, switches, pending[::-1]


@command("/usr/bin/chattr")
def chattr(process: Process) -> int:
    changes, switches, paths = _changes(process)
    if not paths or not changes or ("=" in changes and len(changes) > 1):
        conflict = "= is incompatible with - and +" if changes else "Must use '-v', =, - or +"
        process.eprint(conflict if paths else _USAGE)
        return 1
    files, problems = process.files, []
    for path in paths:
        try:
            top = start_node(files, path, follow=False)
        except OSError as error:
            problems.append(f"{error.strerror} while trying to stat {path}")
            continue
        nodes = walk_tree(files, top, lambda node, error: None) if "R" in switches else [top]
        for node in nodes:
            doing = "reading"
            try:
                flags = {*changes.get("=", _flags_of(process, node.inode)), *changes.get("+", "")}
                doing = "setting"
                files.set_flags(node.path, "".join(flags - {"e", *changes.get("-", "")}))
            except OSError as error:
                problems.append(f"{error.strerror} while {doing} flags on {node.path}")
    for problem in problems if "f" not in switches else ():
        process.warn(problem)
    return int(bool(problems))


@command("/usr/bin/lsattr")
def lsattr(process: Process) -> int:
    options, files, failures = _LSATTR.parse(process), process.files, Failures(process)

    def show(path: str, inode: Inode) -> None:
        try:
            flags = _flags_of(process, inode)
        except OSError as error:
            failures.add(f"{error.strerror} While reading flags on {path}")
            return
        if "l" in options:
            names = ", ".join(name for letter, name in _NAMES.items() if letter in flags)
            process.print(f"{path:28} {names or '---'}")
        else:
            process.print("".join(c if c in flags else "-" for c in _COLUMNS) + f" {path}")

    def inside(path: str) -> Iterator[tuple[str, Inode]]:
        names = [".", "..", *files.listdir(path)] if files.access(path, 5) else []
        for name in names:
            if name[0] != "." or "a" in options:
                yield join(path, name), files.lstat(join(path, name))

    for path in options.operands or ["."]:
        inode = files.find(path, follow=False)
        if inode is None:
            failures.add(f"No such file or directory while trying to stat {path}")
            continue
        if not inode.is_dir or "d" in options:
            show(path, inode)
            continue
        status, pending = failures.status, [inside(path)]
        while pending:
            entry = next(pending[-1], None)
            if entry is None:
                pending.pop()
                process.write("\n" * bool(pending))
                continue
            show(*entry)
            if "R" in options and entry[1].is_dir and not entry[0].endswith(("/.", "/..")):
                process.print(f"\n{entry[0]}:")
                pending.append(inside(entry[0]))
        # Only what is named on the command line counts towards the status.
        failures.status = status
    return failures.status
