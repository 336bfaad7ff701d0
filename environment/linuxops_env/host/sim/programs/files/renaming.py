"""rename.ul and savelog."""

import re
from contextlib import suppress
from typing import Final

from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.libc.dates import format_time
from linuxops_env.host.sim.libc.options import Options, Parsed
from linuxops_env.host.sim.programs.files.messages import base_name, parent_name

_RENAME: Final = Options("v|verbose n|no-act a|all l|last o|no-overwrite")
_SAVELOG: Final = Options("m= u= g= c= r= t p l j J n q 1 2 3 4 5 6 7 8 9", permute=False)
_COMPRESSORS: Final = {"j": ("bzip2", ".bz2"), "J": ("xz", ".xz"), None: ("gzip", ".gz")}


def _replaced(given: Parsed, path: str, old: str, new: str) -> str | None:
    start = 0 if "/" in old + new else path.rstrip("/").rfind("/") + 1
    name = path[start:]
    if old not in name:
        return None
    if "l" in given:
        at = name.rindex(old)
        return path[: start + at] + new + name[at + len(old) :]
    return path[:start] + name.replace(old, new, -1 if "a" in given else 1)


@command("/usr/bin/rename.ul")
def rename(process: Process) -> int:
    given, files = _RENAME.parse(process), process.files
    if len(given.operands) < 3:
        _RENAME.usage_error(process, "not enough arguments")
    (old, new, *paths), has_renamed, has_failed = given.operands, False, False
    for path in paths if old != new else ():
        process.machine.budget.spend_bytes(len(path) * len(new))
        target, problem = _replaced(given, path, old, new), "not accessible"
        try:
            files.lstat(path)
            if target is not None and "o" in given and files.find(target):
                process.write(f"Skipping existing file: `{target}'\n" * ("v" in given))
            elif target is not None:
                problem = f"rename to {target} failed"
                if "n" not in given:
                    files.rename(path, target)
                process.write(f"`{path}' -> `{target}'\n" * ("v" in given))
                has_renamed = True
        except OSError as error:
            process.warn(f"{path}: {problem}: {error.strerror}")
            has_failed = True
    return 1 + has_renamed if has_failed else 0 if has_renamed else 4


def _rotate(process: Process, given: Parsed, path: str, count: int) -> None:
    files, (compressor, ending) = process.files, _COMPRESSORS[given.last_of("j", "J")]
    directory = parent_name(path) + (f"/{given.get('r')}" if "r" in given else "")
    stem = f"{directory}/{base_name(path)}"
    files.makedirs(directory, 0o755)
    for suffix in ("", ending):
        with suppress(FileNotFoundError):
            files.unlink(f"{stem}.{count - 1}{suffix}")
        for index in range(count - 2, 0, -1):
            with suppress(FileNotFoundError):
                files.rename(f"{stem}.{index}{suffix}", f"{stem}.{index + 1}{suffix}")
    if files.find(f"{stem}.0"):
        files.rename(f"{stem}.0", f"{stem}.1")
        if "l" not in given:
            process.run(
                [compressor, "-f", f"-{given.last_of(*'123456789') or 9}", "--", f"{stem}.1"]
            )
    old = files.find(path)
    if old:
        files.rename(path, f"{stem}.0")
    if given.last_of("t", "p", "m", "u", "g"):
        files.write(path, b"")
        if old and "p" in given:
            files.chown(path, old.uid, old.gid)
            files.chmod(path, old.permissions)
    made = [name for name in (path, f"{stem}.0") if files.find(name)]
    for key, program in (("u", "chown"), ("g", "chgrp"), ("m", "chmod")):
        if key in given:
            process.run([program, "--", given.get(key) or "", *made])


@command("/usr/bin/savelog")
def savelog(process: Process) -> int:
    given, status = _SAVELOG.parse(process), 0
    count = given.get("c") or "7"
    if not re.fullmatch("[0-9]{1,4}", count) or int(count) < 2:
        process.die("count must be at least 2", 2)
    for path in given.operands:
        inode = process.files.find(path)
        if inode and not inode.is_file:
            process.warn(f"{path} is not a regular file")
            status = 3
        elif (inode and inode.size) or "n" not in given:
            _rotate(process, given, path, int(count))
            when = format_time("%a %b %e %H:%M:%S %Z %Y", process.now)
            process.write(f"Rotated `{path}' at {when}.\n" * ("q" not in given))
    return status
