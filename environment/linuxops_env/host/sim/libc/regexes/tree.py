"""A parsed pattern. Every dialect gives these nodes, and every engine takes them."""

import enum
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Final, NamedTuple

from linuxops_env.host.sim.libc.regexes.charsets import Chars

MAX_DEPTH: Final = 48
TOO_BIG: Final = "Regular expression too big"


class Dialect(enum.Enum):
    BASIC = enum.auto()
    EXTENDED = enum.auto()
    # As grep reads them: an operator out of place is forgiven.
    GREP = enum.auto()
    EGREP = enum.auto()
    AWK = enum.auto()
    PERL = enum.auto()
    FIXED = enum.auto()


class RegexError(Exception):
    """A faulty pattern, in the words of glibc, or of PCRE2 with the offset of the fault."""

    def __init__(self, message: str, offset: int = 0) -> None:
        super().__init__(message)
        self.message, self.offset = message, offset


class UnsupportedRegexError(RegexError):
    """A pattern that the real library takes, and we do not."""


class Flags(NamedTuple):
    ignore_case: bool = False
    multiline: bool = False
    dot_all: bool = True
    verbose: bool = False
    utf8: bool = True
    ascii_classes: bool = False
    # PCRE2 refuses `[\w-.]`, where Perl and Oniguruma take the hyphen as itself.
    strict_ranges: bool = False


class Anchor(enum.Enum):
    """A test of a position. Each value is its spelling for Python's `re`."""

    START = r"\A"
    END = r"\Z"
    END_OR_LAST_NEWLINE = r"$"
    LINE_START = r"(?m:^)"
    INNER_LINE_START = r"(?:\A|(?<=\n)(?!\Z))"
    LINE_END = r"(?m:$)"
    BOUNDARY = r"\b"
    INSIDE = r"(?!\b)"
    ASCII_BOUNDARY = r"(?a:\b)"
    ASCII_INSIDE = r"(?a:(?!\b))"
    WORD_START = r"\b(?=\w)"
    WORD_END = r"\b(?<=\w)"
    NO_WORD_BEFORE = r"(?<!\w)"
    NO_WORD_AFTER = r"(?!\w)"


class Mark(enum.Enum):
    KEEP = enum.auto()  # \K
    SEARCH_START = enum.auto()  # \G


@dataclass(slots=True)
class Sequence:
    items: "list[Node]"


@dataclass(slots=True)
class Choice:
    branches: "list[Node]"


@dataclass(slots=True)
class Repeat:
    body: "Node"
    least: int
    most: int | None
    lazy: bool = False


@dataclass(slots=True)
class Group:
    body: "Node"
    number: int


@dataclass(slots=True)
class Atomic:
    body: "Node"


@dataclass(slots=True)
class Look:
    """`behind` is how many characters back the body begins, or None to look ahead."""

    body: "Node"
    negated: bool
    behind: int | None = None


@dataclass(slots=True)
class Reference:
    number: int
    ignore_case: bool


Node = Chars | Anchor | Mark | Sequence | Choice | Repeat | Group | Atomic | Look | Reference


class Tree(NamedTuple):
    root: Node
    groups: int
    names: dict[str, int]
    warnings: tuple[str, ...] = ()


def sequence(items: list[Node]) -> Node:
    return items[0] if len(items) == 1 else Sequence(items)


def choice(branches: list[Node]) -> Node:
    return branches[0] if len(branches) == 1 else Choice(branches)


def children(node: Node) -> list[Node]:
    if isinstance(node, Sequence):
        return node.items
    if isinstance(node, Choice):
        return node.branches
    return [node.body] if isinstance(node, Repeat | Group | Atomic | Look) else []


def walk(root: Node) -> Iterator[Node]:
    pending = [root]
    while pending:
        node = pending.pop()
        yield node
        if type(node) is not Chars:
            pending += children(node)


def check_depth(root: Node) -> None:
    """Everything after the parser recurses over the tree."""
    level = [root]
    for _ in range(MAX_DEPTH * 2):
        level = [child for node in level if type(node) is not Chars for child in children(node)]
        if not level:
            return
    raise RegexError(TOO_BIG)


def flatten(node: Node) -> list[Node]:
    """What is matched one after another, with groups opened."""
    if isinstance(node, Sequence | Group):
        return [item for child in children(node) for item in flatten(child)]
    return [node]


def width(node: Node) -> int | None:
    """How many characters it matches, if that is always the same."""
    if isinstance(node, Chars):
        return 1
    if isinstance(node, Anchor | Mark | Look):
        return 0
    widths = [each for each in map(width, children(node)) if each is not None]
    if isinstance(node, Reference) or len(widths) < len(children(node)):
        return None
    if isinstance(node, Repeat):
        return widths[0] * node.least if node.least == node.most else None
    if isinstance(node, Choice):
        return widths[0] if len(set(widths)) == 1 else None
    return sum(widths)
