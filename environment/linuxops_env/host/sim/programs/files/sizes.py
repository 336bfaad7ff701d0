"""Sizes as coreutils reads and prints them."""

import re
from typing import Final, NamedTuple

from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.libc.options import Parsed
from linuxops_env.host.sim.programs.files.messages import quoted

_POWERS: Final = "KMGTPEZY"
_SIZE: Final = re.compile(r"([0-9]{0,30})(?:([kKmMgGtTPEZY])(B|iB)?)?")


def parse_size(text: str) -> int | None:
    """`10`, `4K`, `1MiB` or `2GB` in bytes."""
    match = _SIZE.fullmatch(text)
    if match is None or not text:
        return None
    power = _POWERS.index(match[2].upper()) + 1 if match[2] else 0
    scale: int = (1000 if match[3] == "B" else 1024) ** power
    return int(match[1] or 1) * scale


def human_size(size: int, base: int = 1024) -> str:
    """Rounded up, with one decimal below 10."""
    if size < base:
        return str(size)
    unit = 1
    for letter in _POWERS if base == 1024 else "k" + _POWERS[1:]:
        unit *= base
        tenths, whole = -(-size * 10 // unit), -(-size // unit)
        if tenths < 100:
            return f"{tenths // 10}.{tenths % 10}{letter}"
        if whole < base:
            break
    return f"{whole}{letter}"


class Scale(NamedTuple):
    """Whole blocks, rounded up; or, with `human`, the power of `block` that suits each size."""

    block: int
    suffix: str = ""
    human: bool = False

    def show(self, size: int) -> str:
        if self.human:
            return human_size(size, self.block)
        return f"{-(-size // self.block)}{self.suffix}"


BYTES: Final = Scale(1)
KIBIBYTES: Final = Scale(1024)
_BY_OPTION: Final = {
    "human-readable": Scale(1024, human=True),
    "si": Scale(1000, human=True),
    "kibibytes": KIBIBYTES,
    "mebibytes": Scale(2**20),
    "bytes": BYTES,
}


def _parse_scale(text: str) -> Scale | None:
    if text in ("human-readable", "si"):
        return _BY_OPTION[text]
    text = text.removeprefix("'")
    block = parse_size(text)
    if not block:
        return None
    suffix = "" if text[0].isdigit() else text[0].upper() + text[1:]
    return Scale(block, "kB" if suffix == "KB" else suffix)


def chosen_scale(process: Process, options: Parsed) -> Scale | None:
    """What the last of the size options asks for, or else the environment."""
    key = options.last_of("block-size", *_BY_OPTION)
    if key == "block-size":
        text = options.get(key) or ""
        scale = _parse_scale(text)
        if scale is None:
            option = "--block-size" if any(a.startswith("--bl") for a in process.args) else "-B"
            problem = "invalid suffix in" if re.match(r"[0-9]+[^0-9]", text) else "invalid"
            status = 2 if process.name in ("ls", "dir", "vdir") else 1
            process.die(f"{problem} {option} argument {quoted(text)}", status)
        return scale
    if key is not None:
        return _BY_OPTION[key]
    setting = process.env.get(f"{process.name.upper()}_BLOCK_SIZE") or process.env.get("BLOCK_SIZE")
    return _parse_scale(setting) if setting else None
