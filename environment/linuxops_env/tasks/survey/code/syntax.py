"""Parsing shell, and working out what its words may stand for."""

import re
from collections.abc import Callable, Iterator
from itertools import islice, product
from typing import Final

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from linuxops_env.host.protocol import OversizedError

_LANGUAGE: Final = Language(tree_sitter_bash.language())
# Stands for any text that only a run would give.
UNKNOWN: Final = "*"
# In a path that mktemp has made, and so nobody else can have prepared.
OWN_NAME: Final = "XXX"
_MAX_SCRIPT_BYTES: Final = 128 * 2**10
_MAX_DEPTH: Final = 200
_MAX_VALUES: Final = 40
_MAX_LENGTH: Final = 4096
_ABSOLUTE: Final = re.compile(r"""(?<![^\s"'=(])/[\w./*+@-]+""")
_PASSING_ON: Final = ("echo", "readlink", "realpath", "ls", "find")


def parse(script: str) -> Node:
    """The bounds keep the work small, since reading a script is not counted as running it is."""
    source = script.encode(errors="replace")
    if len(source) > _MAX_SCRIPT_BYTES:
        raise OversizedError(f"a script is over {_MAX_SCRIPT_BYTES >> 10} KiB long")
    level = [root := Parser(_LANGUAGE).parse(source).root_node]
    for _ in range(_MAX_DEPTH):
        if not (level := [child for node in level for child in node.named_children]):
            return root
    raise OversizedError(f"a script is nested more than {_MAX_DEPTH} deep")


def text_of(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def nodes(top: Node) -> Iterator[Node]:
    pending = [top]
    while pending:
        yield (node := pending.pop())
        pending += node.named_children[::-1]


def _combined(pieces: list[list[str]]) -> list[str]:
    return ["".join(each)[:_MAX_LENGTH] for each in islice(product(*pieces), _MAX_VALUES)]


class Variables:
    """Every value that each variable is given, in whatever branch."""

    def __init__(self) -> None:
        self.known: dict[str, list[str]] = {}

    def assign(self, name: str, values: list[str]) -> None:
        self.known[name] = [*dict.fromkeys([*self.known.get(name, ()), *values])][-_MAX_VALUES:]

    def words(self, command: Node) -> list[list[str]]:
        """What its name and each of its arguments may be."""
        named = (command.child_by_field_name("name"), *command.children_by_field_name("argument"))
        return [self.values(node) for node in named if node is not None]

    def values(self, node: Node, depth: int = 0) -> list[str]:
        text = text_of(node)
        if depth > 20:
            return [UNKNOWN]
        match node.type:
            case "word" | "number" | "string_content":
                return [re.sub(r"\\(.)", r"\1", text)]
            case "raw_string":
                return [text[1:-1]]
            case "string" | "concatenation" | "command_name":
                return self._joined(node, lambda child: self.values(child, depth + 1))
            case "array":
                return [
                    value for each in node.named_children for value in self.values(each, depth + 1)
                ]
            case "simple_expansion" | "expansion":
                return self._expanded(node, depth)
            case "command_substitution":
                return self._printed(node, depth)
        return [UNKNOWN]

    @staticmethod
    def _joined(node: Node, values: Callable[[Node], list[str]]) -> list[str]:
        source, pieces, at = node.text or b"", [], int(node.type == "string")
        for child in node.named_children:
            # White space between two expansions is no node of its own.
            lead = (
                len(text_of(child)) - len(text_of(child).lstrip())
                if "expansion" in child.type
                else 0
            )
            gap = source[at : child.start_byte - node.start_byte + lead]
            pieces += [[gap.decode(errors="replace")], values(child)]
            at = child.end_byte - node.start_byte
        return _combined(pieces)

    def _expanded(self, node: Node, depth: int) -> list[str]:
        form = re.fullmatch(r"\s*\$\{?(\w+)(?:\[.*?\])?(.*?)\}?", text_of(node), re.DOTALL)
        if form is None:
            return [UNKNOWN]
        values, operator = self.known.get(form[1], [UNKNOWN]), form[2].lstrip(":")
        if operator.startswith(("-", "=", "+")):
            others = (self.values(each, depth + 1) for each in node.named_children[1:])
            return [*values, *(value for each in others for value in each)]
        if operator == "%/*":
            return [value.rpartition("/")[0] or UNKNOWN for value in values]
        if operator.startswith("#"):
            return [UNKNOWN]
        return [value + UNKNOWN * (operator[:1] not in ("", "?")) for value in values]

    def _printed(self, node: Node, depth: int) -> list[str]:
        first = next((each for each in nodes(node) if each.type == "command"), None)
        arguments = first.children_by_field_name("argument") if first else []
        name = text_of(first).split()[0].rpartition("/")[2] if first else ""
        found = (value for each in arguments for value in self.values(each, depth + 1))
        paths = [value.removeprefix("--tmpdir=") for value in found]
        paths = [path for path in paths if path.startswith(("/", UNKNOWN))]
        if name == "mktemp":
            return [p if OWN_NAME in p else f"{p}/tmp.{OWN_NAME}" for p in paths[:1] or ["/tmp"]]
        if name == "dirname":
            return [path.rpartition("/")[0] or UNKNOWN for path in paths] or [UNKNOWN]
        if name in _PASSING_ON and paths:
            return [path + UNKNOWN * (name in ("ls", "find")) for path in paths]
        return [UNKNOWN, *_ABSOLUTE.findall(text_of(node))] if name == "printf" else [UNKNOWN]
