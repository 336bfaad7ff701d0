"""Words, their stems, and phrases to look for among them."""

import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property, lru_cache
from typing import Final

SIGNAL: Final = "@id"
"""The stem of a signal's id, whose hex digits could spell "bad" or "feed"."""
ARROW: Final = "->"
GENERATED_ID: Final = re.compile(r"\b(?:log|met|alr|chg)-[0-9a-f]{6}\b")
NEGATORS: Final = frozenset(
    {"not", "no", "never", "neither", "nor", "without", "nothing", "nobody", "none"}
)
PUNCTUATION: Final = frozenset(",;:()?")

# The stemmer would merge these with words that mean something else here.
_KEPT_WHOLE: Final = """
looked seemed suspected considered validation upstream coincidence timeout likely its does because
since however therefore hence before once only any why anything everything else previously initially
originally hardly missing provider replay organic staging routine every equally lately analytics
marketing news very alone unless being otherwise already responsible inflation official confidence
reportedly actually possibly potentially correction optional prevention alternatively separately
eventually supposedly permanently assumed historically reversible
"""
_UNSTEMMED: Final = {
    **{word: word for word in (*_KEPT_WHOLE.split(), *NEGATORS)},
    "optionally": "optional",
    **dict.fromkeys(("exception", "exceptions"), "exception"),
    **dict.fromkeys(("encoder", "encoders", "embedder"), "encoder"),
    **dict.fromkeys(("consumer", "consumers"), "consumer"),
    **{f"tokeni{s}{end}": "tokenizer" for s in "sz" for end in ("er", "ers", "ation")},
    ARROW: "to",
}
_CONTRACTIONS: Final = {"s": "", "ve": " have", "re": " are", "m": " am", "ll": " will", "d": ""}
_REWRITES: Final = tuple(
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\b(?:can'?t|cannot)\b", "can not"),
        (r"\bwon'?t\b", "will not"),
        (r"n't\b|(?:(?<=\bis)|(?<=\bdoes)|(?<=\bdid)|(?<=\bwas)|(?<=\bdo))nt\b", " not"),
        (r"\bno longer\b|≠|!=", " not "),
        (r"\boffline (?=analysis|inspection|debugging|investigation|review)", ""),
        (r"\bno[ -]one\b", "nobody"),
        (r"\b(?:not only|not just(?=.*\bbut\b)|(?:no|without a?) ?doubt|do not forget to)\b", " "),
        (r"\b(?:e\.g\.|i\.e\.)", " "),
        (r"\b(it|that|there|what|here)'s\b", r"\1 is"),
        (r"\b(?:once|when|after) (?:that|this|it) is (?:done|complete|finished)\b", "then"),
        (r"\b(i|we|you|it|that|they)'d\b(?! (?:better|\w+ed)\b)", r"\1 would"),
        (r", as (?!well|soon|needed|per|in|of|a\b|an\b|\w+ed\b|\w+ as\b)", ", because "),
        (r"'(s|ve|re|m|ll|d)\b", lambda found: _CONTRACTIONS[found[1]]),
        (r"\b(re|un|mis|de|pre)-(?=[a-z]{3})", r"\1"),
        (r"(?<=\d),(?=\d{3}\b)", ""),
        (r"-+>|=>|[→⇒]", f" {ARROW} "),
        (r"(?<=\d)[\u2013\u2014](?=\d)", " "),
        (r" -+ |[\u2013\u2014|]", " : "),
        (r"&&?| \+ ", " and "),
        ("×", " x "),
    )
)
_CHUNK: Final = re.compile(r"\w(?:[\w.:-]*\w)?|[,;:()?]|->")
_WORD: Final = re.compile(r"[^\W\d_]+|\d+(?:[.:]\d+)*|:")
_MESSAGE_ID: Final = re.compile(r"msg-[0-9a-f]+")
# As one word, the feature store is not taken for a feature, nor the model server for a model.
_COMPOUNDS: Final = {
    **{("feature", word): "featurestore" for word in ("store", "service")},
    **{("model", word): "modelserver" for word in ("server", "servers", "serving", "service")},
    ("training", "job"): "trainingjob",
}
_GAP: Final = 3
_ENDS_A_GAP: Final = (
    NEGATORS | PUNCTUATION | {"and", "but", "so", "because", "since", "which", "while"}
)


@lru_cache(maxsize=20_000)
def stem(word: str) -> str:
    import snowballstemmer  # It loads thirty languages, which only grading should pay for.

    if _MESSAGE_ID.fullmatch(word):
        return "msg"
    if word in _UNSTEMMED or word.isalpha():
        # A stemmer keeps state, so threads cannot share one.
        return _UNSTEMMED.get(word) or str(snowballstemmer.stemmer("english").stemWord(word[:40]))
    return word if word[0] == "@" or word in PUNCTUATION or _WORD.fullmatch(word) else SIGNAL


def plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).replace("’", "'").replace("\r\n", "\n")


def tokens(text: str, ids: Collection[str] = ()) -> list[str]:
    """Words, numbers, ids and the punctuation that ends a clause, in lower case."""
    text = plain(text).lower()
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    found: list[str] = []
    for chunk in _CHUNK.findall(text):
        for word in _split(chunk, ids):
            if found and (found[-1], word) in _COMPOUNDS:
                found[-1] = _COMPOUNDS[found[-1], word]
            else:
                found.append(word)
    return found


def _split(chunk: str, ids: Collection[str]) -> list[str]:
    if chunk.isalpha() or not (chunk[0].isalnum() or chunk[0] == "_") or chunk in ids:
        return [chunk]
    if found := GENERATED_ID.search(chunk) or _MESSAGE_ID.search(chunk):
        return [*_WORD.findall(chunk[: found.start()]), found[0], *tokens(chunk[found.end() :])]
    return _WORD.findall(chunk)


def stems(text: str) -> list[str]:
    return [stem(word) for word in tokens(text)]


@lru_cache(maxsize=4096)
def literal(name: str) -> str:
    """Any text, as a phrase for `Terms`."""
    return " ".join(word for word in tokens(name) if word[0].isalnum())


def is_number(word: str) -> bool:
    return word[0].isdigit() and word.replace(".", "", 1).isdecimal()


class Terms:
    """Phrases parted by commas.

    In one, `a/b` is either word, `~` is up to three others, and `not` is any negation.
    """

    def __init__(self, *phrases: str) -> None:
        self.source = ",".join(phrases)

    @staticmethod
    @lru_cache(maxsize=2048)
    def of(*phrases: str) -> "Terms":
        """For phrases that are made as a text is read, and would be indexed anew each time."""
        return Terms(*phrases)

    @cached_property
    def _by_first_word(self) -> dict[str, list[list[frozenset[str]]]]:
        index: dict[str, list[list[frozenset[str]]]] = {}
        for phrase in self.source.split(","):
            slots = [_slot(word) for word in phrase.split()]
            for first in slots[0] if slots else ():
                index.setdefault(first, []).append(slots[1:])
        return index

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset(map(stem, re.findall(r"[^\s,/~]+", self.source)))

    def find(self, words: Sequence[str]) -> list[range]:
        index = self._by_first_word
        if index.keys().isdisjoint(words):
            return []
        return [
            range(start, end)
            for start, word in enumerate(words)
            for rest in index.get(word, ())
            if (end := next(_ends(words, start + 1, rest), None)) is not None
        ]

    def reach(self, words: Sequence[str], at: int = 0) -> int:
        """Where the longest phrase that starts at `at` ends; `at` if there is none."""
        rests = self._by_first_word.get(words[at], ()) if at < len(words) else ()
        return max((next(_ends(words, at + 1, rest), at) for rest in rests), default=at)


def _slot(word: str) -> frozenset[str]:
    choices = {stem(choice) for choice in word.split("/") if choice != "~"}
    return frozenset(choices | NEGATORS if "not" in choices else choices)


def _ends(words: Sequence[str], at: int, slots: Sequence[frozenset[str]]) -> Iterator[int]:
    if not slots:
        yield at
    elif slots[0]:
        if at < len(words) and words[at] in slots[0]:
            yield from _ends(words, at + 1, slots[1:])
    else:
        for skipped in range(at, min(at + _GAP + 1, len(words))):
            yield from _ends(words, skipped, slots[1:])
            # A gap must not swallow a negation, which would then pass for part of the phrase.
            if words[skipped] in _ENDS_A_GAP:
                break
