"""basename, dirname and pathchk."""

import re
from typing import Final

from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.libc.options import Options
from linuxops_env.host.sim.programs.files.messages import (
    Failures,
    base_name,
    curly,
    parent_name,
    quoted,
    quoted_if_needed,
)

_BASENAME: Final = Options("a|multiple s|suffix= z|zero", complete=True, permute=False)
_PATHCHK: Final = Options("p P portability", complete=True, permute=False)
_DIRNAME: Final = Options("z|zero", complete=True)


@command("/usr/bin/basename")
def basename(process: Process) -> None:
    given = _BASENAME.parse(process)
    paths, suffix, end = given.operands, given.get("s") or "", "\0" if "z" in given else "\n"
    if not paths:
        _BASENAME.usage_error(process, "missing operand")
    if "a" not in given and "s" not in given:
        if paths[2:]:
            _BASENAME.usage_error(process, f"extra operand {curly(paths[2])}")
        paths, suffix = paths[:1], "".join(paths[1:])
    names = map(base_name, paths)
    process.write("".join((name.removesuffix(suffix) or name) + end for name in names))


@command("/usr/bin/dirname")
def dirname(process: Process) -> None:
    given = _DIRNAME.parse(process)
    if not given.operands:
        _DIRNAME.usage_error(process, "missing operand")
    end = "\0" if "z" in given else "\n"
    process.write("".join(parent_name(path) + end for path in given.operands))


def _path_problem(process: Process, path: str, is_portable: bool, is_strict: bool) -> str | None:
    if is_strict and re.search("(^|/)-", path):
        return f"leading '-' in a component of file name {quoted(path)}"
    if not path:
        return "empty file name" if is_portable or is_strict else "'': No such file or directory"
    if not is_portable:
        try:
            process.files.lstat(path)
        except OSError as error:
            if not isinstance(error, FileNotFoundError):
                return f"{quoted_if_needed(path)}: {error.strerror}"
        return None
    if odd := re.search(r"[^A-Za-z0-9._/-]", path):
        return f"nonportable character {curly(odd[0])} in file name {quoted(path)}"
    if len(path) > 255:
        return f"limit 255 exceeded by length {len(path)} of file name {quoted(path)}"
    if long := re.search("[^/]{15,}", path):
        return f"limit 14 exceeded by length {len(long[0])} of file name component {curly(long[0])}"
    return None


@command("/usr/bin/pathchk")
def pathchk(process: Process) -> int:
    given, failures = _PATHCHK.parse(process), Failures(process)
    if not given.operands:
        _PATHCHK.usage_error(process, "missing operand")
    is_portable, is_strict = (bool(given.last_of(key, "portability")) for key in "pP")
    for path in given.operands:
        if problem := _path_problem(process, path, is_portable, is_strict):
            failures.add(problem)
    return failures.status
