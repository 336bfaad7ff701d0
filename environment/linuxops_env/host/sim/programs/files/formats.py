"""The parts of printf's notation that stat and find share, and plain tables."""

import re
from collections.abc import Container, Sequence
from typing import Final

from linuxops_env.host.sim.kernel.files import decode
from linuxops_env.host.sim.kernel.process import Process

_ESCAPE: Final = re.compile(r'\\([0-7]{1,3}|x[0-9a-fA-F]{1,2}|[abefnrtv\\"])')
_LETTERS: Final = dict(zip('abefnrtv\\"', '\a\b\x1b\f\n\r\t\v\\"', strict=True))


def unescape(text: str) -> str:
    return _ESCAPE.sub(_character, text)


def _character(escape: re.Match[str]) -> str:
    code = escape[1]
    if code in _LETTERS:
        return _LETTERS[code]
    return decode(bytes([int(code[1:], 16) if code[0] == "x" else int(code, 8) & 0xFF]))


def pad(
    process: Process, text: str, flags: str, width: str, precision: str | None, *, numeric: bool
) -> str:
    if not width and precision is None:
        return text
    columns, digits = int(width[:12] or 0), int((precision or "0")[:12])
    process.machine.budget.spend_bytes(columns + digits)
    if precision is not None:
        text = text.zfill(digits) if numeric else text[:digits]
    if "-" in flags:
        return text.ljust(columns)
    return text.rjust(columns, "0" if numeric and "0" in flags else " ")


def align(
    rows: Sequence[Sequence[str]], right: Container[int], minimum: Sequence[int] = ()
) -> list[str]:
    """Columns one space apart. Those in `right` are set right; the last is otherwise not padded."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for index, least in enumerate(minimum):
        widths[index] = max(widths[index], least)
    layout = [f"%{'' if index in right else '-'}{width}s" for index, width in enumerate(widths)]
    if layout and len(layout) - 1 not in right:
        layout[-1] = "%s"
    template = " ".join(layout)
    return [template % tuple(row) for row in rows]
