"""The order of `sort -V` and `ls -v`."""

import re
import string
from typing import Final

_SUFFIX: Final = re.compile(rb"[A-Za-z~][A-Za-z0-9~]*")
_RUN: Final = re.compile(rb"([^0-9]*)0*([0-9]*)")
_LETTERS: Final = string.ascii_letters.encode()
# A tilde comes before the end of a run, which 0 stands for; then letters, then the rest.
_ORDER: Final = b"~0" + _LETTERS[26:] + _LETTERS[:26]
_WEIGHTS: Final = bytes(map((_ORDER + bytes(range(256)).translate(None, _ORDER)).index, range(256)))


def _runs(text: bytes) -> list[tuple[bytes, int, bytes]]:
    return [
        ((letters + b"0").translate(_WEIGHTS), len(digits), digits)
        for letters, digits in _RUN.findall(text)
    ]


def version_key(name: bytes) -> tuple[object, ...]:
    """Suffixes such as `.tar.gz` count only between names that are equal without them."""
    parts = name.split(b".")
    while len(parts) > 1 and (len(parts) > 2 or parts[0]) and _SUFFIX.fullmatch(parts[-1]):
        parts.pop()
    stem = b".".join(parts)
    runs = _runs(stem)
    rank = name != b"", name != b".", name != b"..", name[:1] != b"."
    return rank, runs, runs if stem == name else _runs(name)
