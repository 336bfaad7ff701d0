"""Facts about Debian's packages, which tests/package_data.py takes from the twin."""

import lzma
from collections.abc import Mapping
from functools import cache
from importlib import resources
from typing import Final

LIBRARY_DIRECTORY: Final = "/lib/x86_64-linux-gnu"


def read(name: str) -> str:
    packed = resources.files(__package__).joinpath("data", f"{name}.xz").read_bytes()
    return lzma.decompress(packed).decode()


@cache
def contents() -> Mapping[str, tuple[str, ...]]:
    """The paths of each package, in dpkg's order."""
    blocks = (block.split("\n") for block in read("contents").split("\n\n") if block)
    return {name: tuple(paths) for name, *paths in blocks}


@cache
def owners() -> Mapping[str, list[str]]:
    """The packages that hold each path, the last by name first."""
    found: dict[str, list[str]] = {}
    for name, paths in reversed(list(contents().items())):
        for path in paths:
            found.setdefault(path, []).append(name)
    return found


@cache
def libraries() -> Mapping[str, tuple[str, ...]]:
    """What each compiled program loads: nothing, if it is linked statically."""
    rows = map(str.split, read("libraries").splitlines())
    return {name: tuple(n for n in needed if n != "-") for name, *needed in rows}
