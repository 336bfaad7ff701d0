"""basename and dirname."""

from typing import Final

from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.libc.options import Options
from linuxops_env.host.sim.programs.files.messages import base_name, curly, parent_name

_BASENAME: Final = Options("a|multiple s|suffix= z|zero", complete=True, permute=False)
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
