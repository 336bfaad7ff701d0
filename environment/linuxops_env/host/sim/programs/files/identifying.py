"""file."""

import stat
from typing import Final

from linuxops_env.host.formats.acl import READ, WRITE
from linuxops_env.host.sim.kernel.inodes import Inode
from linuxops_env.host.sim.kernel.process import Process, text_lines
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.streams import STDIN_PATHS
from linuxops_env.host.sim.libc.options import Options, Parsed
from linuxops_env.host.sim.programs.files.attributes import is_device
from linuxops_env.host.sim.programs.files.file_types import Kind, identify
from linuxops_env.host.sim.programs.files.messages import escaped

_FILE = Options(
    """b|brief E f|files-from= F|separator= h|no-dereference i|mime L|dereference mime-type
    mime-encoding n|no-buffer N|no-pad p|preserve-date 0|print0"""
)
_USAGE: Final = (
    "Usage: file [-bEhiLNnp0] [--mime-encoding] [--mime-type] [-F <separator>] <file> ..."
)
_SAMPLE: Final = 2**20
_SPECIAL: Final = {
    stat.S_IFDIR: Kind("directory", "inode/directory"),
    stat.S_IFIFO: Kind("fifo (named pipe)", "inode/fifo"),
    stat.S_IFSOCK: Kind("socket", "inode/socket"),
    stat.S_IFCHR: Kind("character special", "inode/chardevice"),
    stat.S_IFBLK: Kind("block special", "inode/blockdevice"),
}
_BITS: Final = {"setuid": stat.S_ISUID, "setgid": stat.S_ISGID, "sticky": stat.S_ISVTX}


@command("/usr/bin/file")
def file(process: Process) -> int:
    options, paths, status = _FILE.parse(process), [], 0
    for source in options.all("f"):
        with process.reporting(f"Cannot open `{source}'"):
            paths += text_lines(process.read_operand(source))
    paths += options.operands
    if not paths and "f" not in options:
        process.eprint(_USAGE)
        return 1
    end = "\0" * ("0" in options) + (options.get("F") or ":")
    labels = [escaped("/dev/stdin" if path == "-" else path) + end for path in paths]
    width = 0 if "N" in options else max(map(len, labels), default=0)
    for path, label in zip(paths, labels, strict=True):
        try:
            answer = _worded(options, _examine(process, path, options.last_of("h", "L") == "L"))
        except OSError as error:
            status = int("E" in options)
            answer = (
                f"{'ERROR: cannot stat' if status else 'cannot open'} `{path}' ({error.strerror})"
            )
        process.print(answer if "b" in options else f"{label:{width}} {answer}")
    return status


def _worded(options: Parsed, kind: Kind) -> str:
    as_type, as_charset = (
        "i" in options or key in options for key in ("mime-type", "mime-encoding")
    )
    if not kind.mime or not (as_type or as_charset):
        return kind.description
    if as_type and as_charset and kind.charset:
        return f"{kind.mime}; charset={kind.charset}"
    return kind.mime if as_type else kind.charset


def _examine(process: Process, path: str, follow: bool) -> Kind:
    if path in STDIN_PATHS or path.startswith("/dev/fd/"):
        return _of_content(process, process.read_operand(path))
    inode = process.files.stat(path, follow=follow)
    kind = _of_inode(process, path, inode)
    bits = ", ".join(name for name, bit in _BITS.items() if inode.mode & bit)
    if not bits:
        return kind
    joint = (
        ", "
        if not inode.is_file or not inode.size
        else " , "
        if "text" in kind.description
        else " "
    )
    return kind._replace(description=bits + joint + kind.description)


def _of_inode(process: Process, path: str, inode: Inode) -> Kind:
    files = process.files
    if inode.is_link:
        broken, charset = ("", "binary") if files.find(path) else ("broken ", "")
        return Kind(f"{broken}symbolic link to {inode.target}", "inode/symlink", charset)
    if not inode.is_file:
        kind = _SPECIAL[stat.S_IFMT(inode.mode)]
        numbers = " ({}/{})".format(*inode.rdev) if is_device(inode) else ""
        return kind._replace(description=kind.description + numbers)
    if inode.size and not files.allows(inode, READ):
        writable = "writable, " * files.allows(inode, WRITE)
        return Kind(f"{writable}regular file, no read permission", "")
    content = files.read(path, 0, _SAMPLE) if inode.size else b""
    if inode.size > _SAMPLE:
        content += files.read(path, inode.size - 4)
    return _of_content(process, content)


def _of_content(process: Process, content: bytes) -> Kind:
    process.machine.budget.spend(30 + (len(content) >> (7 if b"\0" in content[:512] else 4)))
    return identify(content)
