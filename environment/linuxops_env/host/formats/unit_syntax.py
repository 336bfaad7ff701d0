"""The lexical side of unit files: names, lines, quoted words, specifiers and variables."""

import re
from collections.abc import Iterator, Mapping
from typing import Final, NamedTuple

from linuxops_env.host.formats.parse_cache import parse_cache

KINDS: Final = (
    "service", "socket", "target", "device", "mount", "automount", "swap", "timer", "path", "slice",
    "scope",
)  # fmt: skip
_NAME: Final = re.compile(rf"[\w:.\\-]{{1,200}}(@[\w:.@\\-]{{0,200}})?\.({'|'.join(KINDS)})", re.A)
VARIABLE: Final = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_PIECE: Final = re.compile(r"""'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)"|((?:[^\s'"\\]|\\.?)+)""")
_QUOTING: Final = re.compile(r"""['"\\]""")
_ESCAPE: Final = re.compile(r"\\(x[0-9a-fA-F]{2}|[0-3][0-7]{2}|.)")
_ESCAPES: Final = dict(zip("abfnrtvs\\\"'", "\a\b\f\n\r\t\v \\\"'", strict=True))
_ASSIGNMENT: Final = re.compile(
    r"""^[ \t]*([^#;=\s][^=\n]*)=[ \t]*((?:'[^']*'|"(?:[^"\\]|\\.)*")*)((?:[^\\\n]|\\.)*)""",
    re.MULTILINE | re.DOTALL,
)
_BOOLEANS: Final = {
    **dict.fromkeys(("1", "yes", "y", "true", "t", "on"), True),
    **dict.fromkeys(("0", "no", "n", "false", "f", "off"), False),
}


class Name(NamedTuple):
    """`instance` is None for a plain unit, and empty for a template."""

    prefix: str
    instance: str | None
    kind: str

    @classmethod
    def of(cls, name: str) -> "Name":
        stem, _, kind = name.rpartition(".")
        prefix, at, instance = stem.partition("@")
        return tuple.__new__(cls, (prefix, instance if at else None, kind))

    @property
    def template(self) -> str:
        return self.with_instance("")

    def with_instance(self, instance: str | None) -> str:
        at = "" if self.instance is None else f"@{instance or ''}"
        return f"{self.prefix}{at}.{self.kind}"


def is_unit_name(name: str) -> bool:
    return _NAME.fullmatch(name) is not None


def parse_boolean(text: str) -> bool | None:
    return _BOOLEANS.get(text.lower())


def logical_lines(text: str) -> Iterator[tuple[int, str]]:
    """Lines without comments, joined where they end in a backslash, by their last line's number."""
    held: list[str] = []
    for number, raw in enumerate([*text.removeprefix("\ufeff").split("\n"), ""], 1):
        line = raw.removesuffix("\r")
        if line.lstrip().startswith(("#", ";")):
            continue
        if line.endswith("\\") and (len(line) - len(line.rstrip("\\"))) % 2:
            held.append(line[:-1])
            continue
        if held:
            line, held = " ".join([*held, line]), []
        if joined := line.strip():
            yield number, joined


def words(text: str) -> list[tuple[str, str]]:
    """Each word unquoted, and as it was written. Raises ValueError for an unclosed quote."""
    if not _QUOTING.search(text):
        return [(word, word) for word in text.split()]
    found, position, text = [], 0, text.strip()
    while position < len(text):
        start, pieces = position, []
        while position < len(text) and not text[position].isspace():
            piece = _PIECE.match(text, position)
            if piece is None:
                raise ValueError(text)
            pieces.append(_ESCAPE.sub(_unescape, piece[piece.lastindex or 0]))
            position = piece.end()
        if pieces:
            found.append(("".join(pieces), text[start:position]))
        position += 1
    return found


def _unescape(match: re.Match[str]) -> str:
    code = match[1]
    if len(code) == 3:
        return chr(int(code[1:], 16) if code[0] == "x" else int(code, 8))
    return _ESCAPES.get(code, match[0])


def specifiers(name: str, hostname: str, machine_id: str) -> dict[str, str]:
    prefix, instance, _ = Name.of(name)
    last = prefix.rpartition("-")[2]

    def plain(text: str) -> str:
        return _ESCAPE.sub(_unescape, text.replace("-", "/"))

    return {
        "n": name, "N": name.rpartition(".")[0], "p": prefix, "P": plain(prefix),
        "i": instance or "", "I": plain(instance or ""), "j": last, "J": plain(last),
        "f": "/" + plain(instance or prefix), "H": hostname, "l": hostname.partition(".")[0],
        "q": hostname, "m": machine_id, "M": "", "A": "", "B": "", "W": "", "a": "x86-64",
        "o": "debian", "w": "12", "u": "root", "U": "0", "g": "root", "G": "0", "h": "/root",
        "s": "/bin/bash", "t": "/run", "S": "/var/lib", "C": "/var/cache", "L": "/var/log",
        "E": "/etc", "T": "/tmp", "V": "/var/tmp", "d": f"/run/credentials/{name}",
        "y": f"/etc/systemd/system/{name}", "Y": "/etc/systemd/system", "%": "%",
    }  # fmt: skip


def expand_specifiers(text: str, table: Mapping[str, str]) -> str:
    """Raises KeyError for a letter that stands for nothing."""
    return re.sub("%([A-Za-z0-9%])", lambda match: table[match[1]], text)


def expand_variables(word: str, env: Mapping[str, str]) -> list[str]:
    """`$NAME` alone becomes any number of words, and `${NAME}` is replaced where it stands."""
    if "$" not in word:
        return [word]
    if word.startswith("$") and word[1:2] not in ("{", "$"):
        try:
            return [value for value, _ in words(env.get(word[1:], ""))]
        except ValueError:
            return env[word[1:]].split()
    return [re.sub(r"\$(?:\$|\{(\w{1,99})\})", lambda m: env.get(m[1], "") if m[1] else "$", word)]


@parse_cache(64, longest=4096)
def environment_file(text: str) -> Mapping[str, str]:
    def unquote(piece: re.Match[str]) -> str:
        if piece[1] is not None:
            return piece[1]
        return re.sub(r'\\(?:\n|(["\\`$]))', r"\1", piece[2])

    return {
        name.strip(): re.sub(r"""'([^']*)'|"((?:[^"\\]|\\.)*)\"""", unquote, quoted, flags=re.S)
        + re.sub(r"\\(?:\n|(.))", r"\1", rest.rstrip())
        for name, quoted, rest in _ASSIGNMENT.findall(text)
        if VARIABLE.fullmatch(name.strip())
    }
