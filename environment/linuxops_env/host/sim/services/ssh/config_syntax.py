"""What the client's and the server's configuration files have in common."""

import ipaddress
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from typing import Final, NamedTuple

from linuxops_env.host.formats.parse_cache import parse_cache
from linuxops_env.host.sim.kernel.budget import Budget
from linuxops_env.host.sim.kernel.files import encode
from linuxops_env.host.sim.libc.patterns import glob_match

VERSION: Final = "OpenSSH_9.2p1 Debian-2+deb12u10"
BANNER: Final = f"SSH-2.0-{VERSION}"
LOG_LEVELS: Final = (
    "QUIET", "FATAL", "ERROR", "INFO", "VERBOSE", "DEBUG", "DEBUG1", "DEBUG2", "DEBUG3"
)  # fmt: skip
_LINE: Final = re.compile(r"([^\s=]*+)\s*+=?\s*+(.*)", re.DOTALL)
_WORD: Final = re.compile(r"""(?:"[^"]*+"|'[^']*+'|\S)++""")


class FatalError(Exception):
    """Ends the program with this message and status."""

    def __init__(self, message: str, status: int = 255) -> None:
        super().__init__(message)
        self.status = status


class Line(NamedTuple):
    number: int
    keyword: str
    rest: str

    @property
    def words(self) -> list[str] | None:
        """Up to any comment. None if a quote is left open."""
        words: list[str] = []
        for word in _WORD.findall(self.rest):
            if word.startswith("#"):
                break
            try:
                words += shlex.split(word) if {'"', "'"} & set(word) else [word]
            except ValueError:
                return None
        return words


def lines(budget: Budget, text: str) -> Iterator[Line]:
    budget.spend(text.count("\n") + (len(text) >> 4))
    for length, line in _split(text):
        budget.spend(10 + length)
        yield line


@parse_cache(32, longest=8192)
def _split(text: str) -> Sequence[tuple[int, Line]]:
    stripped = enumerate(map(str.strip, text.split("\n")), 1)
    return [
        (len(line), Line(number, match[1], match[2]))
        for number, line in stripped
        if line and line[0] != "#" and (match := _LINE.fullmatch(line))
    ]


def wildcard(pattern: str, text: str) -> bool:
    """Only `*` and `?` are special. A network such as 127.0.0.0/8 matches its addresses."""
    if "/" in pattern:
        try:
            return ipaddress.ip_address(text) in ipaddress.ip_network(pattern)
        except ValueError:
            return False
    return glob_match(pattern.replace("\\", "\\\\").replace("[", "\\["), text)


def in_list(budget: Budget, patterns: str, *texts: str) -> bool:
    """Some pattern of a comma-separated list matches, and none that starts with `!` does."""
    parts = patterns.split(",")
    budget.spend(30 * len(parts) + len(parts) * len(texts))
    hits = [p for p in parts if any(wildcard(p.removeprefix("!"), text) for text in texts)]
    return bool(hits) and not any(hit.startswith("!") for hit in hits)


def printable(text: str) -> str:
    """As the logger shows it, with other bytes in octal."""
    return re.sub(rb"[^ -~\t]", lambda match: b"\\%03o" % match[0][0], encode(text)).decode()


def with_tokens(text: str, tokens: Mapping[str, str]) -> str:
    return re.sub("%(.)", lambda match: {"%": "%", **tokens}.get(match[1], match[0]), text[:4096])
