"""The text files in which the stock files are kept, many to each.

A line `=== PATH [MODE]` begins a file, `=== PATH/ [MODE]` is a directory, and `=== PATH -> TARGET`
is a link. Settings are Debian's and stand on Debian's line numbers, but its comments are left out:
a line `~N`, which may be indented, stands for N lines that hold only `#`.
"""

import re
from collections.abc import Iterator
from importlib import resources
from typing import NamedTuple


class StockFile(NamedTuple):
    path: str
    mode: int
    target: str
    text: str


def stock_files(package: str | None, name: str) -> Iterator[StockFile]:
    assert package
    text = resources.files(package).joinpath(name).read_text("utf-8")
    text = re.sub(r"(?m)^([ \t]*)~([0-9]+)\n", lambda gap: f"{gap[1]}#\n" * int(gap[2]), text)
    _, *parts = re.split(r"(?m)^=== (\S+)(?: ([0-7]+)| -> (\S+))?\n", text)
    for at in range(0, len(parts), 4):
        path, mode, target, content = parts[at : at + 4]
        usual = 0o755 if path.endswith("/") else 0o644
        yield StockFile(path, int(mode, 8) if mode else usual, target or "", content)
