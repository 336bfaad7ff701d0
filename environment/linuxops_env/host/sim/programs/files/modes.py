"""Permission modes in chmod's notation."""

import re
import stat

_CLASS_BITS = {"u": 0o4700, "g": 0o2070, "o": 0o1007, "a": 0o7777}
_LETTER_BITS = {"r": 0o444, "w": 0o222, "x": 0o111, "s": 0o6000, "t": 0o1000}
_COPY_SHIFT = {"u": 6, "g": 3, "o": 0}
_SET_ID = stat.S_ISUID | stat.S_ISGID
_CLAUSE = re.compile(r"([ugoa]*)((?:[-+=](?:[ugo]|[rwxXst]*))+)")


def apply_mode(spec: str, current: int, *, is_dir: bool, umask: int = 0) -> int | None:
    """The permissions that a mode gives a file, or None if the mode is invalid."""
    if numeric := re.fullmatch(r"([-+=]?)([0-7]+)", spec):
        operator, bits = numeric[1], int(numeric[2], 8)
        if bits > 0o7777:
            return None
        if not operator:
            # GNU chmod keeps a directory's set-id bits unless five digits are given.
            return bits | (current & _SET_ID if is_dir and len(spec) < 5 else 0)
        return {"+": current | bits, "-": current & ~bits, "=": bits}[operator]
    for clause in spec.split(","):
        match = _CLAUSE.fullmatch(clause)
        if match is None:
            return None
        affected = 0
        for letter in match[1]:
            affected |= _CLASS_BITS[letter]
        for operator, letters in re.findall(r"([-+=])([^-+=]*)", match[2]):
            bits = _named_bits(letters, current, is_dir) & (affected or ~umask)
            if operator == "=":
                current &= ~((affected or 0o7777) & ~(_SET_ID if is_dir else 0))
            current = current & ~bits if operator == "-" else current | bits
    return current


def _named_bits(letters: str, current: int, is_dir: bool) -> int:
    if letters in _COPY_SHIFT:
        return (current >> _COPY_SHIFT[letters] & 0o7) * 0o111
    bits = 0o111 if "X" in letters and (is_dir or current & 0o111) else 0
    for letter in letters:
        bits |= _LETTER_BITS.get(letter, 0)
    return bits
