"""Builtins on files and directories, and those that print."""

import errno
import posixpath
import re
import stat
from collections.abc import Callable
from functools import partial
from typing import Final

from linuxops_env.host.sim.kernel.inodes import Inode
from linuxops_env.host.sim.libc.patterns import compile_glob
from linuxops_env.host.sim.programs.perl import handles
from linuxops_env.host.sim.programs.perl.formats import formatted
from linuxops_env.host.sim.programs.perl.handles import Handle
from linuxops_env.host.sim.programs.perl.interpreter import Interpreter
from linuxops_env.host.sim.programs.perl.table import builtin, count, last
from linuxops_env.host.sim.programs.perl.values import (
    Box,
    Unmodelled,
    Value,
    from_system,
    is_wide,
    to_system,
    truth,
    whole,
)

_TYPES: Final = {
    "f": stat.S_IFREG,
    "d": stat.S_IFDIR,
    "l": stat.S_IFLNK,
    "p": stat.S_IFIFO,
    "S": stat.S_IFSOCK,
    "b": stat.S_IFBLK,
    "c": stat.S_IFCHR,
}
_BITS: Final = {"u": stat.S_ISUID, "g": stat.S_ISGID, "k": stat.S_ISVTX}
_RIGHTS: Final = {"r": 4, "w": 2, "x": 1}


@builtin("-print", "")
def _print(perl: Interpreter, handle: Handle, values: list[Value]) -> Value:
    text = perl.joined(perl.text(perl.globals["$,"].value), values)
    if is_wide(text) and len(values) > 1 and perl.globals["$,"].value is None:
        # Each item is encoded by itself.
        for value in values[:-1]:
            handles.write(perl, handle, perl.text(value))
        text = perl.text(values[-1])
    return handles.write(perl, handle, text + perl.text(perl.globals["$\\"].value))


@builtin("-say", "")
def _say(perl: Interpreter, handle: Handle, values: list[Value]) -> Value:
    text = perl.joined(perl.text(perl.globals["$,"].value), values)
    return handles.write(perl, handle, text + "\n", "say")


@builtin("-printf", "")
def _printf(perl: Interpreter, handle: Handle, values: list[Value]) -> Value:
    return handles.write(perl, handle, formatted(perl, values), "printf")


@builtin("-flush", "*")
def _flush(perl: Interpreter, handle: Handle) -> Value:
    return handles.flush(perl, handle)


@builtin("-autoflush", "*;$")
def _autoflush(perl: Interpreter, handle: Handle, wanted: Value = 1) -> Value:
    handle.unbuffered.value = int(truth(wanted))
    return handles.flush(perl, handle)


@builtin("syswrite", "*$")
def _syswrite(perl: Interpreter, handle: Handle, text: Value) -> Value:
    done = handles.write(perl, handle, perl.text(text)) and handles.flush(perl, handle)
    return len(perl.text(text)) if done else None


@builtin("select", ";*")
def _select(perl: Interpreter, handle: Handle | None = None) -> Value:
    old, perl.selected = perl.selected, handle or perl.selected
    return f"main::{old.name}" if perl.globals.get(f"*{old.name}") is old else old


@builtin("readline", ";*")
@builtin("read", "*B$")
def _read(perl: Interpreter, handle: Handle, box: Box, size: Value) -> int:
    wanted = whole(perl.number(size))
    box.value = perl.nested(4, lambda: handles.read_bytes(perl, handle, wanted))
    return len(box.value)


@builtin("fileno", "*")
def _fileno(perl: Interpreter, handle: Handle) -> Value:
    return handle.fd


@builtin("tell", "*")
def _tell(perl: Interpreter, handle: Handle) -> int:
    if handle.fd is None:
        return -1
    return perl.process.tell(handle.fd) - len(handle.text) + handle.at + handle.size


@builtin("seek", "*$$")
def _seek(perl: Interpreter, handle: Handle, offset: Value, whence: Value) -> Value:
    if handle.fd is None or not perl.process.is_seekable(handle.fd):
        return perl.failed(errno.ESPIPE, False)
    handles.flush(perl, handle)
    starts = (0, _tell(perl, handle), perl.process.inode_of(handle.fd).size)
    place = starts[whole(perl.number(whence)) % 3] + whole(perl.number(offset))
    if not 0 <= place < 2**62:
        return perl.failed(errno.EINVAL, False)
    perl.process.seek(handle.fd, place)
    handle.text, handle.at, handle.ended = "", 0, False
    return 1


# Looking at files


def _path(perl: Interpreter, value: Value) -> str:
    perl.budget.spend(5)
    return to_system(perl.text(value))


def _inode(perl: Interpreter, subject: Value, follow: bool) -> Inode | None:
    perl.globals["last tested"] = subject
    try:
        if type(subject) is Handle:
            return perl.process.inode_of(-1 if subject.fd is None else subject.fd)
        return perl.process.files.stat(_path(perl, subject), follow=follow)
    except OSError as error:
        perl.failed(error.errno)
        return None


def file_test(letter: str, perl: Interpreter, subject: Value) -> Value:
    inode = None if letter == "t" else _inode(perl, subject, letter != "l")
    if inode is None:
        return False if letter == "t" else None
    if letter in _TYPES:
        return stat.S_IFMT(inode.mode) == _TYPES[letter]
    if letter in _BITS:
        return bool(inode.mode & _BITS[letter])
    if letter in _RIGHTS:
        return perl.process.files.allows(inode, _RIGHTS[letter])
    if letter in "MAC":
        when = {"M": inode.mtime, "A": inode.atime, "C": inode.ctime}[letter]
        return (perl.number(perl.globals["$^T"].value) - int(when)) / 86400
    if letter in "TB":
        binary = inode.is_dir or b"\0" in inode.data[:512] or inode.size > len(inode.data) < 512
        return not inode.size or binary == (letter == "B")
    owned = inode.uid == perl.process.cred.uid
    return {"e": True, "z": not inode.size, "s": inode.size or False, "o": owned}[letter]


def _status(follow: bool, perl: Interpreter, subject: Value) -> list[Value]:
    subject = perl.globals.get("last tested") if subject == "_" else subject
    it = _inode(perl, subject, follow)
    if it is None:
        return []
    times = map(int, (it.atime, it.mtime, it.ctime))
    identity = (it.dev, it.ino, it.mode, it.nlink, it.uid, it.gid, it.rdev[0] << 8 | it.rdev[1])
    return [*identity, it.size, *times, 4096, it.blocks * 8]


for _name in ("stat", "lstat"):
    builtin(_name, "_", lambda perl, fields: bool(fields))(partial(_status, _name == "stat"))


def _attempt(perl: Interpreter, action: Callable[[], object]) -> int:
    try:
        action()
    except OSError as error:
        return int(perl.failed(error.errno, 0))
    return 1


@builtin("readlink", "_")
def _readlink(perl: Interpreter, name: Value) -> Value:
    try:
        return from_system(perl.process.files.readlink(_path(perl, name)))
    except OSError as error:
        return perl.failed(error.errno)


@builtin("opendir", "O$")
def _opendir(perl: Interpreter, handle: Handle, name: Value) -> Value:
    try:
        names = perl.process.files.listdir(_path(perl, name))
    except OSError as error:
        return perl.failed(error.errno)
    handle.names = [*map(from_system, names[::-1]), "..", "."]
    return 1


@builtin("readdir", "*", last)
def _readdir(perl: Interpreter, handle: Handle) -> list[Value]:
    names, handle.names = handle.names, []
    return names[::-1]


@builtin("scalar readdir", "*")
def _next_name(perl: Interpreter, handle: Handle) -> Value:
    return handle.names.pop() if handle.names else None


@builtin("closedir", "*")
def _closedir(perl: Interpreter, handle: Handle) -> int:
    handle.names = []
    return 1


def _expanded(perl: Interpreter, pattern: str) -> list[str]:
    files, paths = perl.process.files, [""]
    for at, part in enumerate(pattern.split("/")):
        paths = [path + "/" * bool(at) for path in paths]
        perl.budget.spend(5 * len(paths) + len(part))
        if not re.search(r"[*?[]", part):
            paths = [path + part for path in paths]
            continue
        matches, hidden = compile_glob(part), "" if part[0] == "." else "."
        paths = [
            path + name
            for path in paths
            if files.is_dir(path or ".") and files.access(path or ".", 4)
            for name in [".", "..", *files.listdir(path or ".")]
            if name[0] != hidden and matches(name)
        ]
    if re.search(r"[*?[]", pattern):
        paths = [path for path in paths if files.find(path, follow=False)]
    return sorted(paths, key=lambda path: (path.lower(), path))


@builtin("glob", "_", count)
def _glob(perl: Interpreter, patterns: Value) -> list[Value]:
    pending = _path(perl, patterns).split()[::-1]
    found: list[Value] = []
    while pending:
        pattern = pending.pop()
        perl.make(64 + len(pattern), 5 + len(pattern) // 8)
        if braces := re.search(r"\{([^{}]++)\}", pattern):
            start, end = pattern[: braces.start()], pattern[braces.end() :]
            perl.make(len(pattern) * braces[1].count(","))
            pending += [start + choice + end for choice in braces[1].split(",")[::-1]]
            continue
        if pattern.partition("/")[0] == "~":
            pattern = perl.process.env.get("HOME", "~") + pattern[1:]
        found += map(from_system, _expanded(perl, pattern))
    return found


def next_of(state: str, perl: Interpreter, names: list[Value]) -> Value:
    """`glob` in scalar context. The array named `state` holds what it has yet to give."""
    left = perl.globals[state].items
    if not left:
        left += map(Box, [None, *names[::-1]])
    return left.pop().value


# Changing files


@builtin("unlink", "L")
def _unlink(perl: Interpreter, names: list[Box]) -> int:
    remove = perl.process.files.unlink
    return sum(_attempt(perl, partial(remove, _path(perl, box.value))) for box in names)


def _on_paths(method: str, perl: Interpreter, *names: Value) -> int:
    paths = [_path(perl, name) for name in names]
    return _attempt(perl, lambda: getattr(perl.process.files, method)(*paths))


for _name, _shapes in {"rename": "$$", "symlink": "$$", "link": "$$", "rmdir": "_"}.items():
    builtin(_name, _shapes)(partial(_on_paths, _name))


@builtin("truncate", "$$")
def _truncate(perl: Interpreter, name: Value, size: Value) -> Value:
    if type(name) is Handle:
        raise Unmodelled("`truncate` of a handle")
    files, path, length = perl.process.files, _path(perl, name), whole(perl.number(size))
    if not 0 <= length < 2**62:
        return perl.failed(errno.EINVAL)
    if not _inode(perl, name, True):
        return None
    return _attempt(perl, lambda: files.resize(files.open(path), length)) or None


@builtin("mkdir", "_;$")
def _mkdir(perl: Interpreter, name: Value, mode: Value = 0o777) -> int:
    bits = whole(perl.number(mode))
    return _attempt(perl, lambda: perl.process.files.mkdir(_path(perl, name), bits))


def _set_attributes(method: str, settings: int, perl: Interpreter, values: list[Value]) -> int:
    numbers: list[Value] = [whole(perl.number(value)) for value in values[:settings]]
    if method == "chmod":
        numbers = [number & 0o7777 for number in numbers]
    elif method == "chown":
        numbers = [None if number < 0 else number & 0xFFFFFFFF for number in numbers]
    elif values[:2] == [None, None]:
        numbers = [perl.process.now] * 2
    elif not all(abs(number) < 2**37 for number in numbers):
        raise Unmodelled("so distant a time")
    change = getattr(perl.process.files, method)
    paths = [_path(perl, name) for name in values[settings:]]
    return sum(_attempt(perl, partial(change, path, *numbers)) for path in paths)


for _name, _settings in {"chmod": 1, "chown": 2, "utime": 2}.items():
    builtin(_name, "@")(partial(_set_attributes, _name, _settings))


@builtin("chdir", "$")
def _chdir(perl: Interpreter, name: Value) -> int:
    files, path = perl.process.files, _path(perl, name)
    inode = _inode(perl, name, True)
    if inode and not (inode.is_dir and files.allows(inode, 1)):
        return int(perl.failed(errno.EACCES if inode.is_dir else errno.ENOTDIR, 0))
    if inode:
        perl.process.change(cwd=files.realpath(path))
    return int(inode is not None)


@builtin("umask", ";$")
def _umask(perl: Interpreter, mask: Value = None) -> int:
    old = perl.process.files.umask
    if mask is not None:
        perl.process.change(umask=whole(perl.number(mask)) & 0o777)
    return old


@builtin("Cwd::getcwd", "")
@builtin("Cwd::cwd", "")
def _cwd(perl: Interpreter) -> str:
    return from_system(perl.process.cwd)


@builtin("Cwd::abs_path", "$")
@builtin("Cwd::realpath", "$")
def _real_path(perl: Interpreter, name: Value) -> Value:
    try:
        return from_system(perl.process.files.realpath(_path(perl, name)))
    except OSError as error:
        return perl.failed(error.errno)


@builtin("File::Basename::basename", "$")
def _basename(perl: Interpreter, name: Value) -> str:
    return posixpath.basename(perl.text(name).rstrip("/")) or perl.text(name)[:1]


@builtin("File::Basename::dirname", "$")
def _dirname(perl: Interpreter, name: Value) -> str:
    return posixpath.dirname(perl.text(name).rstrip("/") or perl.text(name)[:1]) or "."
