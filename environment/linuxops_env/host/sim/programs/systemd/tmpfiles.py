"""systemd-tmpfiles: makes, empties and ages the paths that tmpfiles.d lists."""

import re
import shlex
from contextlib import suppress
from typing import Final, NamedTuple

from linuxops_env.host.formats.spans import parse_span
from linuxops_env.host.sim.kernel.files import Files
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.libc.options import Options
from linuxops_env.host.sim.libc.patterns import glob_match
from linuxops_env.host.sim.systemd.conditions import matching_paths
from linuxops_env.host.sim.systemd.spawning import remove_tree

_TMPFILES = Options("create remove clean boot prefix= exclude-prefix= cat-config no-pager")
_DIRECTORIES: Final = ("/usr/lib/tmpfiles.d", "/run/tmpfiles.d", "/etc/tmpfiles.d")
_MAKES_DIRECTORY: Final = "dDvqQ"
_KNOWN: Final = f"{_MAKES_DIRECTORY}efFwLzZrRxX"
_BAD_LINE, _CANNOT_CREATE = 65, 73


class _Line(NamedTuple):
    kind: str
    modifiers: str
    path: str
    mode: int | None
    uid: int | None
    gid: int | None
    age: float | None
    argument: str


def _parse(process: Process, text: str) -> _Line:
    """Raises ValueError, with the complaint."""
    words = shlex.split(text) if re.search(r"[\"'\\]", text) else text.split()
    kind, path, mode, user, group, age = [*words, *"-----"][:6]
    argument, accounts = " ".join(words[6:]), process.machine.accounts
    if len(words) < 2 or not kind:
        raise ValueError("Syntax error.")
    if kind[0] in "pcbCtThHaA" or "%" in path:
        process.unsupported(f"the line '{text}'")
    if kind[0] not in _KNOWN:
        raise ValueError(f"Unknown command type '{kind[0]}'.")
    if not path.startswith("/"):
        raise ValueError(f"Path '{path}' not absolute.")
    uid, gid = accounts.uid(user), accounts.gid(group)
    for what, name, number in (("user", user, uid), ("group", group, gid)):
        if name != "-" and number is None:
            raise ValueError(f"Failed to resolve {what} '{name}': No such process")
    if not re.fullmatch("-|0?[0-7]{1,4}", mode):
        raise ValueError(f"Invalid mode '{mode}'.")
    if age != "-" and parse_span(age) is None:
        raise ValueError(f"Invalid age '{age}'.")
    bits, argument = None if mode == "-" else int(mode, 8), "" if argument == "-" else argument
    return _Line(kind[0], kind[1:], path, bits, uid, gid, parse_span(age), argument)


def _configuration(process: Process, named: list[str]) -> list[str]:
    files = process.files
    found = {
        name: f"{directory}/{name}"
        for directory in filter(files.is_dir, _DIRECTORIES)
        for name in files.listdir(directory)
        if name.endswith(".conf")
    }
    return [found.get(name, name) for name in named or sorted(found)]


@command("/usr/bin/systemd-tmpfiles")
def tmpfiles(process: Process) -> int:
    options, files, status, lines = _TMPFILES.parse(process), process.files, 0, []
    paths = _configuration(process, options.operands)
    if "cat-config" in options:
        process.write("\n".join(f"# {path}\n{files.read_text(path)}" for path in paths))
        return 0
    if not options.last_of("create", "remove", "clean"):
        process.eprint("You need to specify at least one of --clean, --create or --remove.")
        return 1
    for path in paths:
        for number, text in enumerate(map(str.strip, files.read_text(path).split("\n")), 1):
            process.machine.budget.spend(2 * len(text))
            try:
                lines += [_parse(process, text)] if text and text[0] != "#" else []
            except ValueError as problem:
                process.eprint(f"{path}:{number}: {problem}")
                status = _BAD_LINE
    lines = [
        line
        for line in lines
        if ("!" not in line.modifiers or "boot" in options)
        and line.path.startswith(tuple(options.all("prefix")) or "/")
        and not line.path.startswith(tuple(options.all("exclude-prefix")))
    ]
    for line in lines:
        if "remove" in options:
            _remove(files, line)
        if "clean" in options and line.age is not None:
            _clean(files, line.path, process.now - line.age, [other.path for other in lines])
    for line in sorted(lines, key=lambda line: line.path) if "create" in options else ():
        try:
            _create(files, line)
        except OSError as error:
            process.eprint(f"Failed to create {line.path}: {error.strerror}")
            status = status if "-" in line.modifiers else _CANNOT_CREATE
    return status


def _remove(files: Files, line: _Line) -> None:
    for path in matching_paths(files, line.path) if line.kind in "DrR" else ():
        if line.kind != "r":
            remove_tree(files, path, keep_top=line.kind == "D")
            continue
        with suppress(OSError):
            (files.rmdir if files.lstat(path).is_dir else files.unlink)(path)


def _clean(files: Files, top: str, cutoff: float, spared: list[str]) -> None:
    """What another line names is that line's business."""
    below = [pattern for pattern in spared if pattern.startswith(f"{top}/")]
    found = list(files.tree(top))[1:] if files.is_dir(top) else []
    for path, inode in reversed(found):
        touched = max(inode.mtime, inode.atime, 0 if inode.is_dir else inode.ctime)
        if touched < cutoff and not any(
            glob_match(pattern, path) or glob_match(f"{pattern}/*", path) for pattern in below
        ):
            with suppress(OSError):
                (files.rmdir if inode.is_dir else files.unlink)(path)


def _create(files: Files, line: _Line) -> None:
    kind, path, mode = line.kind, line.path, line.mode
    present, forced = files.find(path, follow=False), "+" in line.modifiers or kind == "F"
    if kind in f"{_MAKES_DIRECTORY}fFL":
        files.makedirs(path if kind in _MAKES_DIRECTORY else path.rpartition("/")[0] or "/")
    if kind == "L":
        if forced and present:
            remove_tree(files, path)
        if forced or not present:
            files.symlink(line.argument, path)
        return
    if (kind in "fF" and (forced or not present)) or (kind == "w" and present):
        files.write(path, line.argument)
    for match in matching_paths(files, path) if kind not in "rRxXw" else ():
        for inside in [found for found, _ in files.tree(match)] if kind == "Z" else [match]:
            files.chown(inside, line.uid, line.gid, follow=False)
            if mode is not None and not files.lstat(inside).is_link:
                files.chmod(inside, mode)
