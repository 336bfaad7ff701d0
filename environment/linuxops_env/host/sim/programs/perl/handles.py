"""File handles: buffered reading and writing, `<>` and editing in place."""

import errno
import posixpath
from contextlib import suppress
from typing import Final

from linuxops_env.host.sim.kernel.routines import WAIT
from linuxops_env.host.sim.programs.perl.interpreter import Interpreter, Pause
from linuxops_env.host.sim.programs.perl.values import (
    Box,
    Die,
    Thing,
    Value,
    as_unicode,
    decoded,
    from_bytes,
    is_wide,
    to_bytes,
    to_system,
    truth,
    whole,
)

BUFFER_BYTES: Final = 8192


class Handle(Thing):
    """`text` from `at` on is read and not yet used, and `unwritten` waits to be written.

    `pid` is the command at a pipe's other end. `names` is what is left of a directory, reversed.
    While ARGV edits in place, `work` has the new file's handle, its path, and the old one's path.
    """

    __slots__ = (
        "at", "count", "ended", "fd", "name", "names", "pid", "size", "text", "unbuffered",
        "unwritten", "utf8", "work", "writes",
    )  # fmt: skip
    kind = "GLOB"

    def __init__(self, name: str, fd: int | None = None) -> None:
        self.name, self.fd, self.text, self.at = name, fd, "", 0
        self.count, self.unbuffered = Box(0), Box(0)
        self.unwritten: list[bytes] = []
        self.names: list[Value] = []
        self.work: list[Value] = []
        self.size = self.pid = 0
        self.utf8, self.writes, self.ended = False, fd in (1, 2), fd is None


def as_handle(perl: Interpreter, value: Value) -> Handle:
    if type(value) is Handle:
        return value
    if value is None:
        raise Die("Can't use an undefined value as filehandle reference")
    found: Handle = perl.globals.get(f"*{perl.text(value).rpartition('::')[2]}") or Handle("")
    return found


def handle_in(name: str, perl: Interpreter, box: Box) -> Handle:
    if type(box.value) is not Handle:
        box.value = Handle(name)
    handle: Handle = box.value
    return handle


def start_writing(perl: Interpreter, handle: Handle) -> None:
    handle.writes = True
    perl.writers = [*(each for each in perl.writers if each.writes), handle]
    perl.budget.spend(len(perl.writers) >> 3)


# Writing


def flush(perl: Interpreter, handle: Handle, count: int | None = None) -> bool:
    data = b"".join(handle.unwritten)
    count = len(data) if count is None else count
    handle.unwritten, handle.size = [data[count:]], len(data) - count
    try:
        if count and handle.fd is not None:
            perl.process.write(data[:count], handle.fd)
    except OSError as error:
        return bool(perl.failed(error.errno))
    return True


def flush_all(perl: Interpreter) -> None:
    for handle in perl.writers:
        if handle.size:
            flush(perl, handle)


def write(perl: Interpreter, handle: Handle, text: str, operation: str = "print") -> Value:
    if not handle.writes:
        return perl.failed(errno.EBADF)
    if handle.utf8:
        data = as_unicode(text).encode()
    else:
        if is_wide(text):
            perl.warn(f"Wide character in {operation}")
        data = to_bytes(text)
    handle.unwritten.append(data)
    handle.size += len(data)
    if handle.name == "STDERR" or truth(handle.unbuffered.value):
        return flush(perl, handle)
    return handle.size < BUFFER_BYTES or flush(perl, handle, handle.size & -BUFFER_BYTES)


# Reading


def fill(perl: Interpreter, handle: Handle) -> bool:
    """Say whether there was more."""
    if handle.ended or handle.fd is None:
        return False
    held = len(handle.text) - handle.at
    try:
        data = perl.process.read_some(handle.fd, max(BUFFER_BYTES, held))
        if data is None:
            if not perl.nesting:
                raise Pause(WAIT)
            data = perl.process.read_line(handle.fd)
    except OSError as error:
        data = perl.failed(error.errno, b"")
    perl.make(held + len(data), 2)
    handle.text, handle.at = handle.text[handle.at :] + from_bytes(data), 0
    return bool(data)


def next_record(perl: Interpreter, handle: Handle, separator: Value) -> str | None:
    if type(separator) is Box:
        return read_bytes(perl, handle, max(1, whole(perl.number(separator.value)))) or None
    mark = None if separator is None else perl.text(separator) or "\n\n"
    while True:
        while separator == "" and handle.text.startswith("\n", handle.at):
            handle.at += 1
        end = handle.text.find(mark, handle.at) if mark else -1
        if end >= 0 or not fill(perl, handle):
            break
    end = end + len(mark) if mark and end >= 0 else len(handle.text)
    record, handle.at = handle.text[handle.at : end], end
    while separator == "" and handle.text.startswith("\n", handle.at):
        handle.at += 1
    return record or None


def read_bytes(perl: Interpreter, handle: Handle, count: int) -> str:
    while len(handle.text) - handle.at < count and fill(perl, handle):
        pass
    text = handle.text[handle.at : handle.at + count]
    handle.at += len(text)
    return text


def read_line(perl: Interpreter, handle: Handle) -> Value:
    separator = perl.globals["$/"].value
    perl.last_read, perl.globals["$."] = handle, handle.count
    while (line := next_record(perl, handle, separator)) is None:
        # Slurping an empty file gives an empty string, once.
        if separator is None and not handle.ended and not handle.text and handle.fd is not None:
            handle.ended, line = True, ""
            break
        if handle.name != "ARGV" or not _next_file(perl, handle):
            return None
    if separator is None:
        handle.ended = True
    handle.count.value = perl.number(handle.count.value) + 1
    return decoded(line) if handle.utf8 else line


def read_lines(perl: Interpreter, handle: Handle) -> list[Value]:
    """The lines are kept in the handle, since this may pause."""
    while (line := read_line(perl, handle)) is not None:
        perl.tick(2)
        handle.names.append(line)
    lines, handle.names = handle.names, []
    return lines


def at_end(perl: Interpreter, handle: Handle | None) -> bool:
    return handle is None or (handle.at == len(handle.text) and not fill(perl, handle))


def at_end_of_all(perl: Interpreter) -> bool:
    handle = perl.globals["*ARGV"]
    while at_end(perl, handle):
        # Looking ahead must not end an edit that the current line is still to be printed to.
        if (handle.pid and not perl.globals["@ARGV"].items) or not _next_file(perl, handle):
            return True
    return False


# ARGV, whose `pid` says whether it is in the middle of its files.


def _complain(perl: Interpreter, handle: Handle, message: str) -> None:
    """The loop of -n and -p is on no line, and only under -n has a statement just run."""
    letters = perl.switches
    lineless = "p" in letters or (bool(letters & set("naF")) and not handle.count.value)
    perl.warn(perl.located(message, lineless=lineless))


def _next_file(perl: Interpreter, handle: Handle) -> bool:
    process, names = perl.process, perl.globals["@ARGV"].items
    finish_edit(perl, handle, keep=True)
    release(perl, handle)
    if not handle.pid:
        handle.pid, handle.count.value = 1, 0
        if not names:
            names.append(Box("-"))
    while names:
        perl.budget.spend(10 + (len(names) >> 12))
        name = perl.globals["$ARGV"].value = perl.text(names.pop(0).value)
        editing = perl.globals["$^I"].value is not None and name != "-"
        try:
            handle.fd = 0 if name == "-" else process.open(to_system(name))
        except OSError as error:
            perl.failed(error.errno)
            _complain(perl, handle, f"Can't open {name}: {error.strerror}")
            continue
        handle.ended = False
        if name != "-":
            perl.failed(errno.ENOTTY)
        else:
            given = perl.globals["*STDIN"]
            handle.utf8 = given.utf8
            handle.text, handle.at, given.text, given.at = given.text, given.at, "", 0
        if not editing or _begin_edit(perl, handle, name):
            return True
        release(perl, handle)
    handle.pid = 0
    return False


def _begin_edit(perl: Interpreter, handle: Handle, name: str) -> bool:
    files, path = perl.process.files, to_system(name)
    old = files.stat(path)
    if not old.is_file:
        _complain(perl, handle, f"Can't do inplace edit: {name} is not a regular file")
        return False
    letters = "".join(perl.process.machine.random().choices("ABCDEFGHabcdefgh01234567", k=8))
    work = posixpath.join(posixpath.dirname(files.absolute(path)), letters)
    try:
        output = Handle("ARGVOUT", perl.process.open(work, "w"))
    except OSError as error:
        _complain(perl, handle, f"Cannot make temp name: {error.strerror}")
        return False
    with suppress(OSError):
        files.chown(work, old.uid, old.gid)
    files.chmod(work, old.permissions)
    output.utf8 = "o" in perl.unicode
    start_writing(perl, output)
    handle.work, perl.selected = [output, work, files.absolute(path)], output
    return True


def finish_edit(perl: Interpreter, handle: Handle, *, keep: bool) -> None:
    if not handle.work:
        return
    (output, work, path), handle.work = handle.work, []
    files, name = perl.process.files, perl.text(perl.globals["$ARGV"].value)
    suffix = to_system(perl.text(perl.globals["$^I"].value))
    perl.selected = perl.globals["*STDOUT"]
    written = release(perl, output)
    try:
        if not written:
            raise Die(f"Failed to close in-place work file {work}: {perl.globals['$!'].value.text}")
        if keep:
            backup = suffix.replace("*", to_system(name)) if "*" in suffix else path + suffix
            if suffix not in ("", "*"):
                files.rename(path, backup)
            files.rename(work, path)
    except OSError as error:
        perl.failed(error.errno)
        where = f"failed to rename work file '{posixpath.basename(work)}' to '{name}'"
        raise Die(f"Cannot complete in-place edit of {name}: {where}: {error.strerror}") from None
    finally:
        with suppress(OSError):
            files.unlink(work)


def release(perl: Interpreter, handle: Handle) -> bool:
    written = not handle.size or flush(perl, handle)
    if handle.fd is not None and (handle.fd or handle.name == "STDIN"):
        perl.process.close(handle.fd)
    handle.fd, handle.text, handle.at, handle.writes, handle.ended = None, "", 0, False, True
    return written
