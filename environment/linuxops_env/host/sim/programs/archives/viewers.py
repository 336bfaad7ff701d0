"""zgrep, zdiff, zless and their kin: an ordinary program run on decompressed files."""

import re
from typing import Final

from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.programs.archives.codecs import BZIP2, GZIP, XZ, DamagedError, detect
from linuxops_env.host.sim.programs.archives.compressors import describe_damage
from linuxops_env.host.sim.programs.text.inputs import read_all

_CODECS: Final = {"z": GZIP, "b": BZIP2, "x": XZ}
_TAKES_VALUE: Final = re.compile(r"-[^-ABCDdefm]*[ABCDdefm]|--(regexp|file|max-count|\S*context)")
_GIVES_PATTERN: Final = re.compile(r"-[^-ABCDdm]*[ef].*|--(regexp|file)(=.*)?", re.DOTALL)
_REFUSED: Final = re.compile(r"-[a-zA-Z]*[drRzZ][a-zA-Z]*|--(recursive|include|exclude|null).*")


def _programs(*endings: str) -> list[str]:
    return [f"/usr/bin/{prefix}{ending}" for prefix in ("z", "bz", "xz") for ending in endings]


def _content(process: Process, path: str) -> tuple[bytes, bool]:
    """As much as can be read, and whether that is all. Plain files pass through."""
    own = _CODECS[process.name[0]]
    if own is GZIP and process.files.find(path) is None and path != "-":
        path += "" if path.endswith(".gz") or path.startswith("/dev/fd/") else ".gz"
    try:
        data = read_all(process, path)
    except OSError as error:
        process.eprint(f"{own.name}: {path}: {error.strerror}")
        return b"", False
    codec = detect(data)
    if codec is None or own not in (codec, XZ):
        return data, True
    try:
        return codec.decompress(process.machine.budget, data)[0], True
    except DamagedError as damage:
        process.eprint(describe_damage(codec, damage.kind, path)[0])
        return damage.partial, False


@command(*_programs("grep", "egrep", "fgrep"))
def zgrep(process: Process) -> int:
    options = {"e": ["-E"], "f": ["-F"]}.get(process.name[-5], [])
    operands, pending, has_pattern = [], process.args[::-1], False
    while pending:
        arg = pending.pop()
        if arg == "--":
            break
        if not arg.startswith("-") or arg == "-":
            operands.append(arg)
            continue
        if _REFUSED.fullmatch(arg) and not arg.startswith("-e"):
            process.die(f"{arg}: option not supported", 2)
        has_pattern |= bool(_GIVES_PATTERN.fullmatch(arg))
        options += [arg, pending.pop()] if pending and _TAKES_VALUE.fullmatch(arg) else [arg]
    operands += pending[::-1]
    if not has_pattern:
        if not operands:
            process.die(f"missing pattern; try `{process.name} --help' for help")
        options += ["-e", operands.pop(0)]
    statuses = []
    for path in operands or ["-"]:
        data, whole = _content(process, path)
        label = [] if path == "-" else [f"--label={path}"]
        status = process.run(["grep", *["-H"] * (len(operands) > 1), *label, *options], stdin=data)
        statuses.append(status if whole else 2)
    return max(statuses) if max(statuses) > 1 else min(statuses)


@command(*_programs("less", "more"))
def zless(process: Process) -> None:
    paths = [arg for arg in process.args if arg == "-" or not arg.startswith(("-", "+"))]
    for path in paths or ["-"]:
        if len(paths) > 1 and process.name.endswith("more"):
            process.print(f"{':' * 14}\n{path}\n{':' * 14}")
        process.write(_content(process, path)[0])


@command(*_programs("diff", "cmp"))
def zdiff(process: Process) -> int:
    options = [arg for arg in process.args if arg.startswith("-") and arg != "-"]
    paths = [arg for arg in process.args if arg not in options]
    if len(paths) == 1:
        paths.append(paths[0].rpartition(".")[0])
    if len(paths) != 2:
        process.die(f"invalid number of operands; try `{process.name} --help' for help", 2)
    (old, old_whole), (new, new_whole) = (_content(process, path) for path in paths)
    if not (old_whole and new_whole):
        return 2
    program = "diff" if process.name.endswith("diff") else "cmp"
    inputs = {fd: process.table.descriptions.pipe_of(data) for fd, data in ((5, old), (0, new))}
    child = process.spawn([program, *options, "/dev/fd/5", "-"], fds=inputs)
    return process.wait_for(child).shell_status
