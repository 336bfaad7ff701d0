"""Finding a script's syntax error without running it, and without a real bash."""

import re
from collections.abc import Iterator
from itertools import pairwise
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
_NEED_A_COMMAND: Final = ("then", "else", "do", "{")
_COMPOUNDS: Final = ("if_statement", "case_statement", "do_group", "compound_statement")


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
    tokens = [n for n in nodes if n.text and not n.child_count and n.type != "comment"]
    pairs = list(pairwise(tokens))
    hollow = (second for first, second in pairs if _is_empty_body(first, second))
    flaw = next(filter(_is_flaw, nodes), None) or next(hollow, None)
    if flaw is None:
        return None
    said = complaint(script)
    if said is None:
        # bashkit lets these through.
        if tokens and tokens[-1].type in ("&&", "||", "<", ">", ">>"):
            return Slip(tokens[-1].start_point[0] + 1, "syntax error: unexpected end of file")
        # tree-sitter can take the text of a here-document for commands.
        for first, second in [] if "<<" in script else pairs:
            if _lacks_a_separator(first, second):
                return Slip(second.start_point[0] + 1, f"syntax error: no `;' after `{first.type}'")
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
    """Besides its own errors, what tree-sitter accepts and bash does not."""
    match node.type:
        case "command_name":
            return node.text in _CLOSERS
        case "subshell" if node.parent and node.parent.type == "command":
            return True
        case ";;" if node.parent and node.parent.type != "case_item":
            return True
        case "compound_statement" if re.match(rb"\{\S", node.text or b""):
            return True
    return node.is_error or node.is_missing


def _is_empty_body(first: Node, second: Node) -> bool:
    return first.type in _NEED_A_COMMAND and second.text in _CLOSERS


def _lacks_a_separator(first: Node, second: Node) -> bool:
    """As in `fi echo done`."""
    whole, word = first.parent, second.text or b""
    return (
        first.type in ("fi", "esac", "done", "}")
        and whole is not None
        and whole.type in _COMPOUNDS
        and not whole.has_error
        and first.end_point[0] == second.start_point[0]
        and word.isalpha()
        and word not in _CLOSERS
    )


def _in_order(root: Node) -> Iterator[Node]:
    """Without recursion, since a script may nest deeper than Python's stack."""
    waiting = [root]
    while waiting:
        yield (node := waiting.pop())
        waiting += reversed(node.children)
