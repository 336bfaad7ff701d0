"""bashkit's version 1 file-system ABI, over ctypes. The only file that touches C."""

import ctypes as c
import errno
import itertools
import os
import struct
from collections.abc import Callable
from typing import Any, Final, NamedTuple, Protocol

from bashkit import FileSystem


class Status(NamedTuple):
    """`type` is 0 for a file, 1 for a directory, 2 for a link and 3 for a FIFO."""

    type: int
    size: int
    mode: int
    modified: float


class Backend(Protocol):
    """Paths are absolute. Methods raise OSError; `stat` does not follow a last link."""

    def read(self, path: str) -> bytes: ...
    def write(self, path: str, data: bytes) -> None: ...
    def append(self, path: str, data: bytes) -> None: ...
    def mkdir(self, path: str, recursive: bool) -> None: ...
    def remove(self, path: str, recursive: bool) -> None: ...
    def stat(self, path: str) -> Status: ...
    def read_dir(self, path: str) -> list[tuple[str, Status]]: ...
    def exists(self, path: str) -> bool: ...
    def rename(self, source: str, target: str) -> None: ...
    def copy(self, source: str, target: str) -> None: ...
    def symlink(self, target: str, path: str) -> None: ...
    def read_link(self, path: str) -> str: ...
    def chmod(self, path: str, mode: int) -> None: ...

    def interrupt(self, cause: BaseException) -> None:
        """Told of any other exception, which cannot cross into C."""


class _Span(c.Structure):
    _fields_ = (("pointer", c.c_void_p), ("length", c.c_size_t))


class _Error(c.Structure):
    _fields_ = (("kind", c.c_uint32), ("message", _Span))


class _Handle(c.Structure):
    _fields_ = (
        ("version", c.c_uint32),
        ("reserved", c.c_uint32),
        ("instance", c.c_void_p),
        ("retain", c.c_void_p),
        ("release", c.c_void_p),
        ("vtable", c.c_void_p),
    )


# The ABI's error kinds, by position. Any other errno is kind 0, and still carries its text.
_KINDS: Final = {
    code: kind
    for kind, code in enumerate(
        (errno.ENOENT, errno.EEXIST, errno.EACCES, errno.EINVAL, errno.EISDIR, errno.ENOTDIR,
         errno.ENOTEMPTY, errno.ENOTSUP),
        start=1,
    )
}  # fmt: skip
# Type, size, mode, and the seconds and nanoseconds of the last change and of the birth.
_METADATA: Final = struct.Struct("B7xQIqIqI0q")
# A name's address and length, and then its metadata.
_ENTRY: Final = struct.Struct("PN" + _METADATA.format)
_CAPSULE_NAME: Final = b"bashkit.FileSystem.v1"

_backends: dict[int, Backend] = {}
_instance_ids = itertools.count(1)
# Memory that bashkit is still reading, by address.
_lent: dict[int, object] = {}


def _bytes(span: _Span) -> bytes:
    return c.string_at(span.pointer, span.length) if span.length else b""


def _text(span: _Span) -> str:
    return _bytes(span).decode(errors="surrogateescape")


def _address(buffer: bytearray) -> int:
    # A ctypes array would do, but each new length of one is a new class.
    return c.addressof(c.c_char.from_buffer(buffer))


def _lend(span: _Span, data: bytes) -> None:
    buffer = bytearray(data or b"\0")
    span.pointer = address = _address(buffer)
    span.length, _lent[address] = len(data), buffer


def _metadata(status: Status) -> tuple[int, ...]:
    seconds, fraction = divmod(max(0.0, status.modified), 1)
    time = int(seconds), int(fraction * 1e9)
    return status.type, status.size, status.mode, *time, *time


def _stat(backend: Backend, path: _Span, out: int) -> None:
    c.memmove(out, _METADATA.pack(*_metadata(backend.stat(_text(path)))), _METADATA.size)


def _read_dir(backend: Backend, path: _Span, out: Any) -> None:
    found = backend.read_dir(_text(path))
    names = [name.encode(errors="replace") for name, _ in found]
    table_size = _ENTRY.size * len(found)
    buffer = bytearray().join([bytes(table_size), *names, b"\0"])
    address = _address(buffer)
    name_address = address + table_size
    for index, name in enumerate(names):
        metadata = _metadata(found[index][1])
        _ENTRY.pack_into(buffer, index * _ENTRY.size, name_address, len(name), *metadata)
        name_address += len(name)
    out[0], _lent[address] = (address, len(found)), buffer


def _exists(backend: Backend, path: _Span, out: Any) -> None:
    out[0] = backend.exists(_text(path))


def _slot(second: Any, perform: Callable[[Backend, _Span, Any], None]) -> Any:
    def call(instance: int, path: _Span, argument: Any, error: Any) -> int:
        backend = _backends[instance]
        try:
            perform(backend, path, argument)
        except OSError as failure:
            code = failure.errno or errno.EIO
        except BaseException as failure:  # ctypes would swallow it and report success
            backend.interrupt(failure)
            code = errno.EINTR
        else:
            return 0
        error[0].kind = _KINDS.get(code, 0)
        _lend(error[0].message, os.strerror(code).encode())
        return 1

    return c.CFUNCTYPE(c.c_uint32, c.c_void_p, _Span, second, c.POINTER(_Error))(call)


def _free(_instance: int, span: _Span) -> None:
    _lent.pop(span.pointer, None)


_OUT: Final = c.POINTER(_Span)
_FREE: Final = c.CFUNCTYPE(None, c.c_void_p, _Span)(_free)
# In the order of the ABI's vtable.
_SLOTS: Final = (
    _slot(_OUT, lambda fs, path, out: _lend(out[0], fs.read(_text(path)))),
    _slot(_Span, lambda fs, path, data: fs.write(_text(path), _bytes(data))),
    _slot(_Span, lambda fs, path, data: fs.append(_text(path), _bytes(data))),
    _slot(c.c_bool, lambda fs, path, recursive: fs.mkdir(_text(path), recursive)),
    _slot(c.c_bool, lambda fs, path, recursive: fs.remove(_text(path), recursive)),
    _slot(c.c_void_p, _stat),
    _slot(_OUT, _read_dir),
    _slot(c.POINTER(c.c_bool), _exists),
    _slot(_Span, lambda fs, source, target: fs.rename(_text(source), _text(target))),
    _slot(_Span, lambda fs, source, target: fs.copy(_text(source), _text(target))),
    _slot(_Span, lambda fs, target, path: fs.symlink(_text(target), _text(path))),
    _slot(
        _OUT,
        lambda fs, path, out: _lend(out[0], fs.read_link(_text(path)).encode(errors="replace")),
    ),
    _slot(c.c_uint32, lambda fs, path, mode: fs.chmod(_text(path), mode)),
    _FREE,
    _FREE,
)
_VTABLE: Final = (c.c_void_p * len(_SLOTS))(*(c.cast(slot, c.c_void_p) for slot in _SLOTS))
# bashkit may drop its last reference while Python shuts down, so this must not call into Python.
_NO_OP: Final = c.cast(c.pythonapi.Py_IsInitialized, c.c_void_p)
_new_capsule: Final = c.PYFUNCTYPE(c.py_object, c.c_void_p, c.c_char_p, c.c_void_p)(
    ("PyCapsule_New", c.pythonapi)
)


class Bridge:
    """A bashkit file system served by a Python backend, until `close`."""

    def __init__(self, backend: Backend) -> None:
        self._instance = next(_instance_ids)
        _backends[self._instance] = backend
        self._handle = _Handle(1, 0, self._instance, _NO_OP, _NO_OP, c.addressof(_VTABLE))

    @property
    def file_system(self) -> FileSystem:
        """Not kept, since each holds three descriptors of its own, which a mount does not need."""
        return FileSystem.from_capsule(_new_capsule(c.addressof(self._handle), _CAPSULE_NAME, None))

    def close(self) -> None:
        del _backends[self._instance]
