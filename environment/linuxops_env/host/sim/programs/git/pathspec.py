"""Which paths a command's arguments select, and how git prints a path."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from typing import Final

from linuxops_env.host.formats.git.errors import GitError, NotModelledError, fatal
from linuxops_env.host.sim.kernel.files import decode, encode
from linuxops_env.host.sim.libc.patterns import glob_match
from linuxops_env.host.sim.programs.git.repository import Repository

_MAGIC: Final = re.compile(r":(?:\(([^)]*)\)|([/!^]*):?)(.*)", re.DOTALL)
_ESCAPES: Final = dict(zip(b'\a\b\t\n\v\f\r"\\', b'abtnvfr"\\', strict=True))


def quoted(repo: Repository, path: str, *, spaces: bool = False) -> str:
    """In C's quotes if it has unusual characters."""
    high = rb"\x80-\xff" if repo.config.flag("core.quotepath", True) else b""
    plain = encode(path)

    def escape(found: re.Match[bytes]) -> bytes:
        byte = found[0][0]
        return b"\\%c" % _ESCAPES[byte] if byte in _ESCAPES else b"\\%03o" % byte

    escaped = re.sub(rb'[\0-\x1f"\\\x7f' + high + b"]", escape, plain)
    return f'"{decode(escaped)}"' if escaped != plain or (spaces and " " in path) else path


def from_top(repo: Repository, given: str, prefix: str | None = None) -> str:
    """A path as typed, relative to the top of the work tree. The top itself is empty."""
    top = (repo.top or "/").rstrip("/")
    start = f"{top}/{repo.prefix if prefix is None else prefix}"
    path = posixpath.normpath(posixpath.join(start, given)).rstrip("/") + "/"
    if not path.startswith(f"{top}/"):
        raise fatal(f"{given}: '{given}' is outside repository at '{top}'")
    return path[len(top) + 1 : -1]


def has_wildcard(text: str) -> bool:
    return not set(text).isdisjoint("*?[")


class Pattern:
    def __init__(self, repo: Repository, given: str) -> None:
        if not given:
            raise fatal(
                "empty string is not a valid pathspec. "
                "please use . instead if you meant to match all paths"
            )
        magic, text = set(), given
        if found := _MAGIC.fullmatch(given):
            short = ["top" if char == "/" else "exclude" for char in found[2] or ""]
            magic, text = {*(found[1] or "").split(","), *short} - {""}, found[3]
        if unknown := magic - {"top", "exclude", "icase", "literal"}:
            raise NotModelledError(f"the pathspec magic '{min(unknown)}'")
        self.given, self.excludes, self._fold = given, "exclude" in magic, "icase" in magic
        self.path = from_top(repo, text, "" if "top" in magic else None)
        self._wild = has_wildcard(text) and "literal" not in magic

    def matches(self, path: str) -> bool:
        own, path = (self.path.lower(), path.lower()) if self._fold else (self.path, path)
        if not own or path == own or path.startswith(f"{own}/"):
            return True
        return self._wild and glob_match(own, path)


class Pathspec:
    """With no patterns it selects everything, and is false."""

    def __init__(self, repo: Repository, words: Sequence[str] = ()) -> None:
        patterns, self._budget = [Pattern(repo, word) for word in words], repo.budget
        self.wanted = [pattern for pattern in patterns if not pattern.excludes]
        self._unwanted = [pattern for pattern in patterns if pattern.excludes]

    def __bool__(self) -> bool:
        return bool(self.wanted or self._unwanted)

    def __contains__(self, path: str) -> bool:
        self._budget.spend(len(self.wanted) + len(self._unwanted))
        if any(pattern.matches(path) for pattern in self._unwanted):
            return False
        return not self.wanted or any(pattern.matches(path) for pattern in self.wanted)

    def select(self, paths: Iterable[str]) -> list[str]:
        return sorted(filter(self.__contains__, set(paths)))

    def unmatched(self, paths: Iterable[str]) -> list[Pattern]:
        known = list(paths)
        self._budget.spend(len(known) * len(self.wanted) >> 1)
        return [pattern for pattern in self.wanted if not any(map(pattern.matches, known))]

    def require_known(self, paths: Iterable[str]) -> None:
        lines = [
            f"error: pathspec '{pattern.given}' did not match any file(s) known to git"
            for pattern in self.unmatched(paths)
        ]
        if lines:
            raise GitError("\n".join(lines))
