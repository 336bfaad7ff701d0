"""The order of Debian's version numbers."""

import re
from itertools import zip_longest


def _split(version: str) -> tuple[str, str, str]:
    epoch, rest = version.split(":", 1) if ":" in version else ("0", version)
    upstream, revision = rest.rsplit("-", 1) if "-" in rest else (rest, "")
    return epoch, upstream, revision


def _weight(character: str) -> int:
    """A tilde sorts before the end of the text, and letters before all other characters."""
    if character in ("~", ""):
        return -len(character)
    return ord(character) + (0 if character.isalpha() else 256)


def _compare_part(left: str, right: str) -> int:
    runs = (re.findall(r"([^0-9]*)0*([0-9]*)", part) for part in (left, right))
    for (text, digits), (other_text, other_digits) in zip_longest(*runs, fillvalue=("", "")):
        for one, other in zip_longest(text, other_text, fillvalue=""):
            if one != other:
                return _weight(one) - _weight(other)
        if digits != other_digits:
            return 1 if (len(digits), digits) > (len(other_digits), other_digits) else -1
    return 0


def compare(left: str, right: str) -> int:
    """Negative if the left is older, and positive if it is newer. An empty one is the oldest."""
    if not left or not right:
        return bool(left) - bool(right)
    return next(filter(None, map(_compare_part, _split(left), _split(right))), 0)


def problem(version: str) -> tuple[str, bool] | None:
    """What is wrong with a version, and whether that stops dpkg from using it."""
    epoch, upstream, revision = _split(version)
    faults = (
        (" " in version, "version string has embedded spaces", True),
        (not epoch[:1].isdigit(), "epoch in version is empty", True),
        (not epoch.isdigit(), "epoch in version is not number", True),
        (version.endswith(":"), "nothing after colon in version number", True),
        (version.endswith("-"), "revision number is empty", True),
        (not upstream[:1].isdigit(), "version number does not start with digit", False),
        (re.search(r"[^A-Za-z0-9.+~:-]", upstream), "invalid character in version number", False),
        (re.search(r"[^A-Za-z0-9.+~]", revision), "invalid character in revision number", False),
    )
    return next(((text, fatal) for found, text, fatal in faults if found and version), None)
