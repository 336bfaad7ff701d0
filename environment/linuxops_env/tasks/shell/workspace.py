"""Laying out a built-in task's inputs, and reading back what the agent left."""

import hashlib
import itertools
import posixpath
import stat
from collections.abc import Callable, Mapping, Sequence
from typing import Final

from linuxops_env.host.protocol import FileInfo, Host, HostProvisioner
from linuxops_env.tasks.shell.assignment import WORKSPACE, Verifier

# Contents by path, relative to the workspace.
Tree = Mapping[str, str | bytes]
# What the agent wrote, names included, can be of any length.
_QUOTED: Final = 100
LONGEST_REASON: Final = 500
_KINDS: Final = {stat.S_IFREG: "a file", stat.S_IFDIR: "a directory", stat.S_IFLNK: "a link"}


class WrongAnswerError(Exception):
    """Ends a check, and says what it found and what it wanted."""


def require(holds: object, problem: str) -> None:
    if not holds:
        raise WrongAnswerError(problem)


def as_bytes(content: str | bytes) -> bytes:
    return content.encode() if isinstance(content, str) else content


def as_text(lines: Sequence[str]) -> str:
    return "".join(f"{line}\n" for line in lines)


def cut(text: str, limit: int = _QUOTED) -> str:
    return text if len(text) <= limit else f"{text[: limit - 3]}..."


def quoted(text: str) -> str:
    return cut(repr(text[:_QUOTED]))


def _text_of(content: bytes) -> str | None:
    try:
        return None if b"\0" in content else content.decode()
    except UnicodeDecodeError:
        return None


def _described(content: bytes) -> str:
    if (text := _text_of(content)) is not None:
        return quoted(text)
    return f"{len(content)} bytes with SHA-256 {hashlib.sha256(content).hexdigest()[:12]}..."


def require_lines(name: str, found: Sequence[str], wanted: Sequence[str]) -> None:
    counts = f"{name} has {len(found)} lines, not {len(wanted)}: " * (len(found) != len(wanted))
    for number, pair in enumerate(itertools.zip_longest(found, wanted), 1):
        if pair[0] != pair[1]:
            has, should = ("absent" if line is None else quoted(line) for line in pair)
            line = f"line {number}" if counts else f"line {number} of {name}"
            raise WrongAnswerError(f"{counts}{line} is {has}, and should be {should}")


def require_content(name: str, found: bytes, wanted: bytes) -> None:
    if found != wanted:
        has, should = _text_of(found), _text_of(wanted)
        if has and should:
            require_lines(name, has.splitlines(keepends=True), should.splitlines(keepends=True))
        raise WrongAnswerError(
            f"{name} holds {_described(found)}, and should hold {_described(wanted)}"
        )


def laid_out(tree: Tree, modes: Mapping[str, int] = {}) -> Callable[[Host], None]:
    def prepare(host: HostProvisioner) -> None:
        for path, content in tree.items():
            host.write(f"{WORKSPACE}/{path}", content, mode=modes.get(path, 0o644))

    return prepare


class Workspace:
    """The agent's directory, read without running anything that the agent could have changed."""

    def __init__(self, host: Host) -> None:
        self._host = host

    def info(self, path: str) -> FileInfo | None:
        return self._host.stat(f"{WORKSPACE}/{path}", follow=False)

    def find(self, path: str) -> bytes | None:
        return self._host.read(f"{WORKSPACE}/{path}")

    def kind(self, path: str) -> str:
        info = self.info(path)
        return "missing" if info is None else _KINDS.get(info.type, "a special file")

    def read(self, path: str, wanted: str) -> bytes:
        """`wanted` says what the file should hold, in case there is none."""
        content = self.find(path)
        if content is None:
            found = "" if self.info(path) is None else f", only {self.kind(path)}"
            raise WrongAnswerError(f"there is no file {path}{found}; it should hold {wanted}")
        return content

    def lines(self, path: str, wanted: Sequence[str]) -> list[str]:
        """Line ends, a byte order mark and blank lines at the end make no difference."""
        start = quoted(wanted[0])
        about = start if len(wanted) == 1 else f"{len(wanted)} lines, from {start} on"
        text = self.read(path, about).decode("utf-8-sig", errors="replace")
        text = text.replace("\r\n", "\n").rstrip("\n")
        return text.split("\n") if text else []

    def added_below(self, directory: str) -> list[str]:
        """The paths that did not exist at reset."""
        return [
            change.path.removeprefix(f"{WORKSPACE}/")
            for change in self._host.changes()
            if change.before is None and change.path.startswith(f"{WORKSPACE}/{directory}/")
        ]

    def require_file(self, path: str, content: str | bytes) -> None:
        """A link will not do, since it holds no copy of its own."""
        info, wanted = self.info(path), as_bytes(content)
        if info is None or not info.is_file:
            raise WrongAnswerError(
                f"{path} is {self.kind(path)}, and should be a file that holds {_described(wanted)}"
            )
        require_content(path, self.read(path, _described(wanted)), wanted)

    def require_tree(self, directory: str, start: Tree, expected: Tree) -> None:
        """The directory held the files of `start`, and must now hold exactly `expected`."""
        for path, content in expected.items():
            self.require_file(path, content)
        folders = {posixpath.dirname(path) for path in expected}
        for path in (*start, *self.added_below(directory)):
            if path.startswith(f"{directory}/") and path not in expected and path not in folders:
                how = "left" if path in start else "added"
                problem = f"{cut(path)} should not be there, but {self.kind(path)} was {how}"
                require(self.info(path) is None, problem)


def judged_by(check: Callable[[Workspace], None]) -> Verifier:
    def verify(host: Host) -> str | None:
        try:
            check(Workspace(host))
        except WrongAnswerError as wrong:
            return cut(str(wrong), LONGEST_REASON)
        return None

    return verify
