"""Cutting a stream into records."""

import codecs
import re
from dataclasses import dataclass, field
from typing import Final

from linuxops_env.host.sim.programs.text.awk.outputs import Blocked
from linuxops_env.host.sim.programs.text.awk.patterns import find_all
from linuxops_env.host.sim.programs.text.awk.records import Records
from linuxops_env.host.sim.programs.text.awk.state import STRAY
from linuxops_env.host.sim.programs.text.awk.symbols import RT
from linuxops_env.host.sim.programs.text.awk.values import string, to_text

_PIECE: Final = 64 * 1024
_NEWLINES: Final = re.compile(r"\n*")


@dataclass(slots=True)
class Reader:
    """What is unread is `ready` from its end, then `text` from `at`, then `undecoded`."""

    # Below zero once it is closed.
    fd: int
    pid: int = 0
    ready: list[str] = field(default_factory=list)
    text: str = ""
    at: int = 0
    undecoded: bytes = b""
    ended: bool = False

    def rejoin(self, separator: str) -> None:
        if self.ready:
            self.text = separator.join([*self.ready[::-1], self.text[self.at :]])
            self.at = 0
            self.ready.clear()

    def read(self, state: Records) -> str | None:
        """The next record, or None at the end. Raises Blocked, or OSError."""
        if self.ready:
            return self.ready.pop()
        while True:
            found = self._find(state) if self.at < len(self.text) else None
            if found is None and self.ended:
                found = len(self.text), len(self.text)
                if self.at >= len(self.text):
                    return None
            if found is not None:
                break
            self._fill(state)
        start, end = found
        record, self.at = self.text[self.at : start], end
        state.work += 10
        if "RT" in state.program.mentioned:
            state.globals[RT] = string(self.text[start:end])
        elif len(state.rs) == 1:
            self._cut_ahead(state)
        return record

    def _cut_ahead(self, state: Records) -> None:
        end = self.text.rfind(state.rs, self.at, self.at + _PIECE)
        if end >= 0:
            self.ready += self.text[self.at : end].split(state.rs)[::-1]
            self.at = end + 1
            state.work += len(self.ready)

    def _find(self, state: Records) -> tuple[int, int] | None:
        """Where the next separator starts and ends, if no more input could change that."""
        text, separator = self.text, state.rs
        if len(separator) == 1:
            start = text.find(separator, self.at)
            return None if start < 0 else (start, start + 1)
        if not separator:
            self.at = _after_newlines(text, self.at)
            start = text.find("\n\n", self.at)
            if start < 0 and self.ended and self.at < len(text) and text.endswith("\n"):
                start = len(text) - 1
            found = None if start < 0 else (start, _after_newlines(text, start))
        else:
            matches = find_all(state.budget, state.regex(separator), text, self.at)
            found = next((each.span() for each in matches if each.end() > each.start()), None)
        return found if found and (found[1] < len(text) or self.ended) else None

    def _fill(self, state: Records) -> None:
        rest = self.text[self.at :]
        # A regex is run over all that is held, so that is kept short.
        data = state.process.read_some(
            self.fd, max(len(rest), _PIECE if len(state.rs) < 2 else 2048)
        )
        if data is None:
            raise Blocked
        self.ended = not data
        state.weigh(len(rest) + len(data))
        data = self.undecoded + data
        if state.utf8:
            text, used = codecs.utf_8_decode(data, "surrogateescape", self.ended)
            self.undecoded = data[used:]
        else:
            text = to_text(data, False)
        if not text.isascii():
            state.budget.spend(len(text) >> 6)
            state.strays |= state.utf8 and STRAY.search(text) is not None
        state.note_spaces(text)
        self.text, self.at = rest + text, 0


def _after_newlines(text: str, at: int) -> int:
    match = _NEWLINES.match(text, at)
    assert match
    return match.end()
