"""The syntax tree, and the errors that end a run."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Final, NamedTuple

# Nodes after which other processes may have had a turn, or another function's frame has run.
_PAUSING: Final = frozenset(
    ("getline", "call", "indirect", "system", "close", "range", "do", "for", "each", "switch")
)
PLACES: Final = ("variable", "element", "field")


class Invalid(Exception):
    """The program cannot be run. The arguments are the messages, each with its place."""


class Fatal(Exception):
    """An error at run time."""


class Unsupported(Exception):
    """Something that gawk does and we do not."""


class Source(NamedTuple):
    name: str
    text: str


class Node:
    """An expression or statement. `text` is its name, operator or string; `where` its line."""

    __slots__ = ("height", "kids", "kind", "number", "pauses", "text", "where")

    def __init__(
        self, kind: str, where: str, kids: Sequence["Node"] = (), text: str = "", number: float = 0
    ) -> None:
        self.kind, self.where, self.kids, self.text, self.number = kind, where, kids, text, number
        self.height: int = 1 + max((kid.height for kid in kids), default=0)
        if kind == "arithmetic":
            # Python nests a chain of operators.
            self.height += len(kids) // 16
        self.pauses: bool = kind in _PAUSING or any(kid.pauses for kid in kids)
        # A chain of `else if` is written as blocks, as a pause is.
        self.pauses |= kind == "if" and len(kids) > 3


NOTHING: Final = Node("nothing", "")


class Function(NamedTuple):
    parameters: tuple[str, ...]
    body: Node


@dataclass
class Tree:
    # Actions by BEGIN, END, BEGINFILE and ENDFILE; "" has the rules for records.
    rules: dict[str, list[Node]] = field(default_factory=dict)
    functions: dict[str, Function] = field(default_factory=dict)
    # Warnings and errors that do not stop the parser, in order.
    messages: list[str] = field(default_factory=list)
    failed: bool = False
    # The escapes that have had their one warning.
    warned: set[str] = field(default_factory=set)
    in_place: bool = False
