"""What the text programs share: reading their operands, and their numeric arguments."""

import errno
import os
import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Final

from linuxops_env.host.sim.kernel.budget import Runaway
from linuxops_env.host.sim.kernel.devices import DEV_FULL, DEV_RANDOM, DEV_ZERO, DEVICE_CHUNK
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.streams import STDIN_PATHS
from linuxops_env.host.sim.libc.filters import BufferedFilter
from linuxops_env.host.sim.programs.files.messages import curly, quoted_if_needed
from linuxops_env.host.sim.programs.files.sizes import parse_size

_ENDLESS: Final = (DEV_ZERO, DEV_FULL, *DEV_RANDOM)


def parse_count(text: str) -> int | None:
    """A size, or a number of 512-byte blocks such as `2b`."""
    if text.endswith("b") and (blocks := parse_size(text[:-1] or "1")) is not None:
        return blocks * 512
    return parse_size(text)


def number(process: Process, text: str, what: str, *, least: int = 0, status: int = 1) -> int:
    value = parse_count(text)
    if value is None or value < least:
        process.die(f"{what}: {curly(text)}", status)
    return value


def is_stream(path: str) -> bool:
    return path in STDIN_PATHS or path.startswith("/dev/fd/")


def is_endless(process: Process, path: str) -> bool:
    inode = None if is_stream(path) else process.files.find(path)
    return inode is not None and inode.rdev in _ENDLESS


def read_all(process: Process, path: str) -> bytes:
    """An operand to its end, which /dev/zero and its kin never reach."""
    data = process.read_operand(path)
    if len(data) == DEVICE_CHUNK and is_endless(process, path):
        raise Runaway(f"{process.name} would read {path} for ever")
    return data


def read_part(process: Process, path: str, offset: int, length: int | None) -> bytes:
    """Part of an operand, without touching the rest of a large file."""
    if is_stream(path):
        return process.read_operand(path)[offset:][:length]
    if length is None and is_endless(process, path):
        return read_all(process, path)
    return process.files.read(path, offset, length)


def read_or_die(process: Process, path: str, status: int = 1) -> bytes:
    with process.reporting(quoted_if_needed(path), status):
        return read_all(process, path)


def records(process: Process, data: bytes, end: bytes = b"\n", *, work: int = 1) -> list[bytes]:
    """Lines without their ends, charged at `work` for each."""
    process.machine.budget.spend(data.count(end) * work + (len(data) >> 8))
    lines = data.split(end)
    return lines if lines[-1] else lines[:-1]


def terminated(lines: Sequence[bytes], end: bytes = b"\n") -> bytes:
    return end.join([*lines, b""])


def display_width(text: str) -> int:
    if text.isascii():
        return len(text)
    visible = (char for char in text if not unicodedata.combining(char))
    return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in visible)


class Inputs:
    """Each operand's name and content. One that cannot be read is reported and sets `status`."""

    def __init__(self, process: Process, paths: Sequence[str]) -> None:
        self._process, self._paths, self.status = process, paths or ["-"], 0

    def __iter__(self) -> Iterator[tuple[str, bytes]]:
        for path in self._paths:
            try:
                data = read_all(self._process, path)
            except OSError as error:
                self._process.warn(f"{quoted_if_needed(path)}: {error.strerror}")
                self.status = 1
            else:
                yield path, data


def caret_notation(byte: int) -> str:
    """A byte as `cat -v` shows it."""
    low = byte & 0x7F
    return "M-" * (byte > 127) + (chr(low) if 32 <= low < 127 else f"^{chr(low ^ 64)}")


class TextFilter(BufferedFilter):
    """A filter that words its failures as coreutils does."""

    def cannot_open(self, process: Process, error: OSError) -> None:
        self.flush(process)
        process.warn(f"{quoted_if_needed(self.name)}: {error.strerror}")
        self.status = 1


def integer(
    process: Process, text: str, what: str, *, least: int = -(2**63), most: int = 2**63 - 1
) -> int:
    """A plain decimal number, which takes no suffix."""
    if not re.fullmatch(r"\s*[-+]?[0-9]{1,1000}", text):
        process.die(f"{what}: {curly(text)}")
    value = int(text)
    if not least <= value <= most:
        reason = errno.EOVERFLOW if abs(value) >= 2**30 else errno.ERANGE
        process.die(f"{what}: {curly(text)}: {os.strerror(reason)}")
    return value
