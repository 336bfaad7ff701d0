"""Finding a script's syntax error without running it, and without a real bash."""

import re
from collections.abc import Iterator
from typing import Final, NamedTuple

import bashkit
import tree_sitter_bash
from tree_sitter import Language, Node, Parser

_PLACED: Final = re.compile(r"parse error at line (\d+), column \d+: (.{1,100})")
_NOT_ABOUT_SYNTAX: Final = re.compile(r"nesting too deep|analysis produced")
# On a stray bracket bashkit spins until its fuel is gone, and a sound script this long can too.
_LONG: Final = 20_000
# tree-sitter takes these for the names of programs.
_CLOSERS: Final = frozenset(b"then elif else fi do done esac in } ]]".split())


class Slip(NamedTuple):
    """`line` counts from 1."""

    line: int
    problem: str


def complaint(script: str) -> str | None:
    """Why the simulation's shell cannot parse the script. Now and then real bash can."""
    try:
        bashkit.Bash().analyze(f"{script}\n")
    except bashkit.BashError as error:
        return str(error)
    return None


def syntax_error(script: str) -> Slip | None:
    """bashkit and tree-sitter each refuse some valid bash, so it takes both to say so."""
    tree = Parser(Language(tree_sitter_bash.language())).parse(f"{script}\n".encode())
    nodes = list(_in_order(tree.root_node))
    flaw = next(filter(_is_flaw, nodes), None)
    if flaw is None:
        return None
    said = complaint(script)
    if said is None:
        # bashkit lets these two through.
        tokens = [n for n in nodes if n.text and not n.child_count and n.type != "comment"]
        if tokens and tokens[-1].type in ("&&", "||"):
            return Slip(tokens[-1].start_point[0] + 1, "syntax error: unexpected end of file")
        if not _leaves_a_bracket_open(script):
            return None
    elif _NOT_ABOUT_SYNTAX.search(said) or ("fuel" in said and len(script) > _LONG):
        return None
    if placed := _PLACED.match(said or ""):
        line, problem = int(placed[1]), placed[2]
    else:
        line, problem = flaw.start_point[0] + 1, "syntax error, such as an open quote or bracket"
    return Slip(min(line, script.rstrip().count("\n") + 1), problem)


def _leaves_a_bracket_open(script: str) -> bool:
    """It then swallows a stray one. So does a here-document that runs to the end, as it may."""
    return "<<" not in script and complaint(f"{script}\n\n)") is None


def _is_flaw(node: Node) -> bool:
    is_stray = node.type == "command_name" and node.text in _CLOSERS
    return node.is_error or node.is_missing or is_stray


def _in_order(root: Node) -> Iterator[Node]:
    """Without recursion, since a script may nest deeper than Python's stack."""
    waiting = [root]
    while waiting:
        yield (node := waiting.pop())
        waiting += reversed(node.children)
