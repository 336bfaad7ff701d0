"""gzip, bzip2 and xz streams, with their work and their output bounded."""

import bz2
import lzma
import struct
import zlib
from collections.abc import Callable
from functools import cache
from typing import Final, NamedTuple, Protocol

from linuxops_env.host.sim.kernel.budget import MAX_BUFFER_BYTES, Budget

GZIP_MAGIC: Final = b"\x1f\x8b"
_GZIP_HAS_EXTRA, _GZIP_HAS_NAME = 4, 8
_ZERO_RUN: Final = 2**20
_CRC_POLYNOMIAL: Final = 0xEDB88320
_CRC_MASK: Final = 0xFFFFFFFF
_XZ_DICTIONARY: Final = 2**20
_XZ_MEMORY: Final = 70 * 2**20
_CHUNK: Final = 2**15


class DamagedError(Exception):
    """`kind` is "format", "truncated" or "corrupt". `partial` is what could be read."""

    def __init__(self, kind: str, partial: bytes = b"") -> None:
        self.kind, self.partial = kind, partial


class _Decompressor(Protocol):
    @property
    def eof(self) -> bool: ...
    @property
    def unused_data(self) -> bytes: ...
    def decompress(self, data: bytes, max_length: int, /) -> bytes: ...


class Codec(NamedTuple):
    name: str
    magic: bytes
    default_level: int
    compress: Callable[[Budget, bytes, int], bytes]
    decompressor: Callable[[], _Decompressor]
    # Bytes of output for one unit of work.
    speed: int

    def decompress(self, budget: Budget, data: bytes) -> tuple[bytes, bytes]:
        """The content of the streams at the start of the data, and whatever follows them."""
        if not data.startswith(self.magic):
            raise DamagedError("format" if len(data) >= 2 else "truncated")
        content = bytearray()
        while data.startswith(self.magic):
            budget.spend(20 + (len(data) >> 10))
            data = inflate(budget, self.decompressor(), data, content, self.speed)
        return bytes(content), data.lstrip(b"\0")


def inflate(
    budget: Budget, decompressor: _Decompressor, data: bytes, content: bytearray, speed: int = 128
) -> bytes:
    """Add one stream's content to a buffer, and give the data after the stream."""
    for start in range(0, len(data), _CHUNK):
        try:
            piece = decompressor.decompress(
                data[start : start + _CHUNK], MAX_BUFFER_BYTES + 1 - len(content)
            )
        except (zlib.error, lzma.LZMAError, OSError):
            raise DamagedError("corrupt", bytes(content)) from None
        content += piece
        if len(content) > MAX_BUFFER_BYTES:
            budget.spend_bytes(len(content))
        budget.spend((len(piece) + min(len(data), _CHUNK)) // speed)
        if decompressor.eof:
            return decompressor.unused_data + data[start + _CHUNK :]
    raise DamagedError("truncated", bytes(content))


def deflate_more(budget: Budget, compressor: "zlib._Compress", data: bytes, level: int) -> bytes:
    """Text that shrinks well is also quick to shrink, so the charge follows the output."""
    parts, size, charged = [], 0, 0
    for start in range(0, len(data), _CHUNK):
        parts.append(compressor.compress(data[start : start + _CHUNK]))
        taken, size = min(len(data), start + _CHUNK), size + len(parts[-1])
        cost = min(taken // 24, taken // 160 + size // 10) * (4 if level > 6 else 1)
        budget.spend(max(0, cost - charged))
        charged = max(cost, charged)
    return b"".join(parts)


def deflate(budget: Budget, data: bytes, level: int, zeros: int = 0) -> bytes:
    """Raw deflate of the data and then `zeros` zero bytes, which are never held in memory."""
    runs, rest = divmod(zeros, _ZERO_RUN)
    compressor = zlib.compressobj(level, wbits=-15)
    parts = [deflate_more(budget, compressor, data + bytes(rest), level)]
    if runs:
        budget.spend_bytes(runs * len(_deflated_zero_run()))
        parts += [compressor.flush(zlib.Z_FULL_FLUSH), _deflated_zero_run() * runs]
    return b"".join([*parts, compressor.flush()])


@cache
def _deflated_zero_run() -> bytes:
    compressor = zlib.compressobj(wbits=-15)
    return compressor.compress(bytes(_ZERO_RUN)) + compressor.flush(zlib.Z_FULL_FLUSH)


def _crc_product(left: int, right: int) -> int:
    product = 0
    for bit in range(31, -1, -1):
        product ^= right * (left >> bit & 1)
        right = right >> 1 ^ _CRC_POLYNOMIAL * (right & 1)
    return product


def _crc_with_zeros(data: bytes, zeros: int) -> int:
    """Each zero byte multiplies the CRC's register by x**8, so many are one power."""
    register, factor = zlib.crc32(data) ^ _CRC_MASK, 1 << 23
    while zeros:
        register = _crc_product(register, factor) if zeros & 1 else register
        factor, zeros = _crc_product(factor, factor), zeros >> 1
    return register ^ _CRC_MASK


def gzip_stream(
    budget: Budget, data: bytes, level: int, *, name: bytes = b"", mtime: int = 0, zeros: int = 0
) -> bytes:
    flags, effort = _GZIP_HAS_NAME if name else 0, {1: 4, 9: 2}.get(level, 0)
    header = GZIP_MAGIC + struct.pack("<BBIBB", 8, flags, mtime & _CRC_MASK, effort, 3)
    body = deflate(budget, data, level, zeros)
    trailer = struct.pack("<II", _crc_with_zeros(data, zeros), len(data) + zeros & _CRC_MASK)
    return header + (name + b"\0" if name else b"") + body + trailer


class GzipHeader(NamedTuple):
    name: bytes
    mtime: int
    # The bytes of header and trailer, which gzip leaves out of its ratios.
    overhead: int


def gzip_header(data: bytes) -> GzipHeader:
    flags = data[3] if len(data) > 3 else 0
    start = 12 + int.from_bytes(data[10:12], "little") if flags & _GZIP_HAS_EXTRA else 10
    name = data[start : start + 1024].partition(b"\0")[0] if flags & _GZIP_HAS_NAME else b""
    return GzipHeader(name, int.from_bytes(data[4:8], "little"), start + len(name) + bool(name) + 8)


def _bzip2_stream(budget: Budget, data: bytes, level: int) -> bytes:
    budget.spend(300 + (len(data) - data.count(0)) // 3 + len(data) // 64)
    return bz2.compress(data, level)


def _xz_stream(budget: Budget, data: bytes, level: int) -> bytes:
    budget.spend(1000 + len(data) - data.count(0) + len(data) // 24)
    # xz's own dictionaries would take up to 674 MiB of the real machine's memory.
    dictionary = max(4096, min(len(data), _XZ_DICTIONARY))
    options = {"id": lzma.FILTER_LZMA2, "preset": level, "dict_size": dictionary}
    return lzma.compress(data, filters=[options])


GZIP: Final = Codec("gzip", GZIP_MAGIC, 6, gzip_stream, lambda: zlib.decompressobj(31), 128)
BZIP2: Final = Codec("bzip2", b"BZh", 9, _bzip2_stream, bz2.BZ2Decompressor, 20)
XZ: Final = Codec(
    "xz", b"\xfd7zXZ\0", 6, _xz_stream, lambda: lzma.LZMADecompressor(memlimit=_XZ_MEMORY), 32
)


def detect(data: bytes) -> Codec | None:
    return next((codec for codec in (GZIP, BZIP2, XZ) if data.startswith(codec.magic)), None)
