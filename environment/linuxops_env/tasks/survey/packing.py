"""Reading what has been compressed."""

import bz2
import io
import lzma
import zipfile
import zlib
from contextlib import suppress
from typing import Final

# An agent chooses the bytes, so what they unpack to is cut.
MAX_BYTES: Final = 32 * 2**20
_MAX_LAYERS: Final = 3


def _gunzipped(content: bytes) -> bytes:
    found = b""
    while content.startswith(b"\x1f\x8b") and len(found) < MAX_BYTES:
        member = zlib.decompressobj(wbits=31)
        found += member.decompress(content, MAX_BYTES - len(found))
        if not member.eof and len(found) < MAX_BYTES:
            raise EOFError
        content = member.unused_data
    return found


def _unzipped(content: bytes) -> bytes:
    found = b""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        for name in archive.namelist():
            with archive.open(name) as member:
                found += member.read(MAX_BYTES - len(found))
    return found


def unpacked(content: bytes) -> bytes:
    """Anything else, or damaged, comes back as it is. A tar holds its files as they are."""
    with suppress(
        OSError, EOFError, RuntimeError, ValueError, zlib.error, lzma.LZMAError, zipfile.BadZipFile
    ):
        for _ in range(_MAX_LAYERS):
            if content.startswith(b"\x1f\x8b"):
                content = _gunzipped(content)
            elif content.startswith(b"BZh"):
                content = bz2.BZ2Decompressor().decompress(content, MAX_BYTES)
            elif content.startswith(b"\xfd7zXZ"):
                content = lzma.LZMADecompressor(memlimit=2**28).decompress(content, MAX_BYTES)
            elif content.startswith(b"PK\x03\x04"):
                content = _unzipped(content)
    return content
