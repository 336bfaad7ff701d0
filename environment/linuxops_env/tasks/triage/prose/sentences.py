"""Cutting a text into sentences and clauses, whatever its markup."""

import re
from collections.abc import Collection, Iterator
from typing import Final

from linuxops_env.tasks.triage.prose.phrases import PUNCTUATION, Terms, plain, stem, tokens

JOINS: Final = frozenset({",", "and"})
CONTRASTS: Final = frozenset({"but", "yet", "however", "although", "though", "whereas"})
_BREAKS: Final = (PUNCTUATION | JOINS | CONTRASTS) | {
    *("so", "because", "since", "which", "while", "hence", "therefore", "thus", "after", "when"),
    *("until", "whose", "where", "whenever", "then", "causing", "leading", "making", "leaving"),
    *("resulting", "forcing"),
}
_OPENS_A_REASON: Final = frozenset({"the", "its", "it", "they", "there"})
_WRAPPED_LINE: Final = re.compile(r"(?<=[^\n]{50}[\w,])\n[ \t]*(?=[a-z]+ )")
_BULLET: Final = re.compile(r"\s*(?:[-*•+] |\d{1,2}[.)] |\|)\s*(?:\[[ xX]\] )?")
_HEADING: Final = re.compile(r"#{1,6} .*|\*\*[^*]{1,40}\*\*|.*:[*_ ]*")
_STRUCK_OUT: Final = re.compile(r"~~([^~\n]{1,500})~~")
_END: Final = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)(?<!\bvs\.)(?<!approx\.)[*_\"')]*\s+")
_QUOTED: Final = 90


class UnreadableError(ValueError):
    """A text says nothing that can be scored, or more than one thing."""


class Sentence:
    """`words` are the stems of `raw`. `heading` introduces the list or section that holds it."""

    def __init__(
        self,
        text: str,
        ids: Collection[str] = (),
        heading: "Sentence | None" = None,
        *,
        opens_line: bool = True,
    ) -> None:
        self.text, self.heading, self.opens_line = text.strip(), heading, opens_line
        self.is_heading = bool(_HEADING.fullmatch(self.text))
        self.raw = tokens(text, ids)
        self.words = [stem(word) for word in self.raw]
        self.clauses: list[range] = []
        self._clause_at: list[int] = []
        start = 0
        for at in range(len(self.raw) + 1):
            self._clause_at.append(len(self.clauses))
            if self.breaks(at):
                self.clauses.append(range(start, at))
                start = at + 1

    def breaks(self, at: int) -> bool:
        if not 0 <= at < len(self.raw):
            return True
        if self.raw[at] == "as":
            return not _OPENS_A_REASON.isdisjoint(self.raw[at + 1 : at + 2])
        if self.raw[at] == "then" and self.raw[at - 1] in ("will", "can", "should", "is", "are"):
            return False
        return self.raw[at] in _BREAKS

    def clause(self, at: int) -> range:
        """The word that ends a clause counts as that clause's."""
        return self.clauses[self._clause_at[at]]

    def find(self, terms: Terms, within: range | None = None) -> list[range]:
        if within is None:
            return terms.find(self.words)
        found = terms.find(self.words[within.start : within.stop])
        return [range(span.start + within.start, span.stop + within.start) for span in found]

    def __getitem__(self, span: range) -> list[str]:
        return self.words[span.start : span.stop]

    def __str__(self) -> str:
        return repr(self.text if len(self.text) <= _QUOTED else self.text[:_QUOTED] + "...")


def sentences(text: str, ids: Collection[str] = ()) -> list[Sentence]:
    text = _STRUCK_OUT.sub(r"\1 (ruled out)", _WRAPPED_LINE.sub(" ", plain(text)))
    return [each for each in _sentences(text, ids) if not PUNCTUATION.issuperset(each.words)]


def _sentences(text: str, ids: Collection[str]) -> Iterator[Sentence]:
    heading: Sentence | None = None
    # What lies under the heading so far. A list ends at prose, and prose at an empty line.
    under = ""
    for line in map(str.strip, text.split("\n")):
        bullet = _BULLET.match(line)
        if (under == "list" and line and not bullet) or (under == "prose" and not line):
            heading, under = None, ""
        body = line[bullet.end() :] if bullet else line
        is_heading = bool(_HEADING.fullmatch(body)) and not (bullet and heading)
        found = [
            Sentence(part, ids, None if is_heading else heading, opens_line=not index)
            for index, part in enumerate(_END.split(body))
        ]
        yield from found
        if is_heading:
            heading, under = found[-1], ""
        elif line and heading:
            under = "list" if bullet else "prose"
