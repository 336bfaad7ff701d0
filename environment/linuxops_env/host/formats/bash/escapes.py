"""Backslash escapes, read and written, and the other ways in which the shell quotes a value."""

import re
from typing import Final

from linuxops_env.host.formats.text import decode, encode

_LETTERS: Final = {
    "a": "\a", "b": "\b", "e": "\x1b", "E": "\x1b", "f": "\f", "n": "\n", "r": "\r", "t": "\t",
    "v": "\v", "\\": "\\",
}  # fmt: skip
_UNICODE: Final = r"x[0-9a-fA-F]{1,2}|u[0-9a-fA-F]{1,4}|U[0-9a-fA-F]{1,8}"
# Each kind of text has its own set.
ANSI_C: Final = re.compile(
    rf"""\\([abeEfnrtv\\'"?]|[0-7]{{1,3}}|x\{{[0-9a-fA-F]*\}}?|{_UNICODE}|c\\\\|c.)""", re.DOTALL
)
FORMAT: Final = re.compile(rf"""\\([abeEfnrtv\\'"?]|[0-7]{{1,3}}|{_UNICODE})""")
ECHO: Final = re.compile(rf"\\([abeEfnrtvc\\]|0[0-7]{{0,3}}|{_UNICODE})")
PERCENT_B: Final = re.compile(rf"\\([abeEfnrtvc\\]|0[0-7]{{0,3}}|[0-7]{{1,3}}|{_UNICODE})")
DASH_ECHO: Final = re.compile(r"\\([abefnrtvc\\]|0[0-7]{0,3}|[0-7]{1,3})")
DASH_FORMAT: Final = re.compile(r"\\([abefnrtv\\]|[0-7]{1,3})")
_SPECIAL: Final = re.compile(r"""[ \t\n'"\\|&;()<>!{}*\[?\]^$`]|^[#~]|(?<=[:=])~""")
_NEEDS_BACKSLASH: Final = re.compile(r"""[ \t\n'"\\|&;()<>!{}*\[?\]^$`,]|^[#~]|(?<=[:=])~""")
_NAMED: Final = {value: f"\\{key}" for key, value in _LETTERS.items()} | {"'": "\\'"}


def tidy(text: str) -> str:
    """Bytes that were apart may now spell a character."""
    return text if text.isascii() else decode(encode(text))


def _utf8(point: int) -> bytes:
    """As it was first defined, with up to six bytes."""
    if point < 0x110000:
        return chr(point).encode(errors="surrogatepass")
    if point >= 2**31:
        return b""
    following = (point.bit_length() - 2) // 5
    lead = (0xFF80 >> following & 0xFF) | point >> 6 * following
    return bytes([lead, *(0x80 | point >> 6 * at & 0x3F for at in reversed(range(following)))])


def _character(escape: str, utf8: bool) -> str:
    kind = escape[0]
    if kind == "x":
        return decode(bytes([int(escape[1:].strip("{}")[-2:] or "0", 16)]))
    if kind in "01234567":
        return decode(bytes([int(escape, 8) & 0xFF]))
    if kind in "uU":
        point = int(escape[1:], 16)
        if point > 127 and not utf8:
            return f"\\u{point:04X}" if point < 0x10000 else f"\\U{point:08X}"
        return decode(_utf8(point))
    if kind == "c":
        return "\x7f" if escape[1] == "?" else chr(ord(escape[1]) & 31)
    return _LETTERS.get(kind, kind)


def unescape(text: str, escapes: re.Pattern[str], utf8: bool = True) -> tuple[str, bool]:
    """The text that it stands for, and whether `\\c` cut it short."""
    if "\\" not in text:
        return text, False
    pieces = escapes.split(text)
    for index in range(1, len(pieces), 2):
        if pieces[index] == "c":
            return tidy("".join(pieces[:index])), True
        pieces[index] = _character(pieces[index], utf8)
    return tidy("".join(pieces)), False


def is_printable(text: str) -> bool:
    return text.isprintable() or all(c.isprintable() or "\xa0" <= c < "\ud800" for c in text)


def ansi_quoted(text: str) -> str:
    def written(char: str) -> str:
        if char in _NAMED:
            return _NAMED[char]
        return char if is_printable(char) else "".join(f"\\{byte:03o}" for byte in encode(char))

    return f"$'{''.join(map(written, text))}'"


def single_quoted(text: str) -> str:
    return "\\'" if text == "'" else "'" + text.replace("'", "'\\''") + "'"


def double_quoted(text: str) -> str:
    """As `declare -p` shows a value."""
    if not is_printable(text):
        return ansi_quoted(text)
    return '"' + re.sub(r'[$`"\\]', r"\\\g<0>", text) + '"'


def backslash_quoted(text: str) -> str:
    """As `printf %q` does."""
    if not is_printable(text):
        return ansi_quoted(text)
    return _NEEDS_BACKSLASH.sub(r"\\\g<0>", text) or "''"


def has_special(text: str) -> bool:
    return _SPECIAL.search(text) is not None


def quoted_if_needed(text: str) -> str:
    """As `set -x` shows a word."""
    if not text or has_special(text):
        return single_quoted(text)
    return text if is_printable(text) else ansi_quoted(text)
