"""Taking a shell script apart, so that each of its branches can be run."""

import shlex
from contextlib import suppress
from typing import Final, NamedTuple

from tree_sitter import Node

from linuxops_env.tasks.survey.code.syntax import nodes, parse, text_of

_DECLARING: Final = ("variable_assignment", "variable_assignments", "declaration_command")
_SIMPLE: Final = ("command", "test_command", "unset_command", *_DECLARING)
_BRANCHING: Final = (
    "list", "if_statement", "case_statement", "while_statement", "for_statement", "subshell",
    "c_style_for_statement", "compound_statement",
)  # fmt: skip
_EXPANSIONS: Final = ("simple_expansion", "expansion")
_ALWAYS_SET: Final = frozenset(
    {"HOME", "PATH", "LOGNAME", "USER", "PWD", "RANDOM", "UID", "EUID", "$"}
)
# These run their argument as a script.
_RUNS_TEXT: Final = ("eval", "trap", "-c", "-lc", "-ec")
_MAX_DEPTH: Final = 60


class ShellStatement(NamedTuple):
    """`script` runs `text` by itself, after the definitions that come before it."""

    text: str
    script: str


def simple_statements(script: str) -> list[str]:
    """Every command, assignment, redirect and definition, in whatever branch."""
    kinds = (*_SIMPLE, "file_redirect", "function_definition", "ERROR")
    found = (" ".join(text_of(node).split()) for node in nodes(parse(script)) if node.type in kinds)
    return [text for text in found if not text.endswith("/dev/null") or text[0] not in "12&>"]


def _variables(node: Node, *parents: str) -> set[str]:
    return {
        text_of(each)
        for each in nodes(node)
        if each.type.endswith("variable_name") and each.parent and each.parent.type in parents
    }


class _Splitter:
    def __init__(self) -> None:
        self.found: list[ShellStatement] = []
        self._known, self._definitions = {*_ALWAYS_SET}, list[str]()

    def _is_determined(self, node: Node) -> bool:
        """Whether it needs no value that only a real run has, such as a line of input."""
        return _variables(node, *_EXPANSIONS) <= self._known | _variables(node, "for_statement")

    def _add(self, node: Node, loops: tuple[str, ...]) -> None:
        text = text_of(node)
        script = "".join(f"{head}; do\n" for head in loops) + text + "\ndone" * len(loops)
        self.found.append(ShellStatement(text, "\n".join([*self._definitions, script])))

    def visit(self, node: Node, loops: tuple[str, ...] = (), depth: int = 0) -> None:
        words = text_of(node).split(maxsplit=1)
        if depth > _MAX_DEPTH or node.type == "comment" or not words:
            return
        if node.type == "function_definition":
            self._definitions.append(text_of(node))
        elif node.type in _DECLARING or (
            node.type == "command" and words[0] in ("cd", ".", "source")
        ):
            self._define(node, loops, sourced=words[0] in (".", "source"))
        elif node.type == "for_statement" and (head := self._literal_loop(node)):
            loops = (*loops, head)
        elif node.type in (*_SIMPLE, "pipeline", "redirected_statement") and not any(
            each.type in _BRANCHING for each in nodes(node)
        ):
            if self._is_determined(node):
                self._add(node, loops)
            self._visit_quoted(node, loops, depth)
            return
        for child in node.named_children:
            self.visit(child, loops, depth + 1)
        if node.type == "redirected_statement" and self._is_determined(node):
            self._visit_redirected(node, loops)

    def _visit_redirected(self, node: Node, loops: tuple[str, ...]) -> None:
        """A redirect after `a && b` or a group is parsed as the whole's, and acts on the last."""
        body = node.child_by_field_name("body")
        if body is not None and body.type != "while_statement":
            last = [each for each in nodes(body) if each.type == "command"][-1:]
            tail = text_of(node)[len(text_of(body)) :]
            if last and self.found and self.found[-1].text == text_of(last[0]):
                self.found.pop()
            for statement in parse(f"{text_of(last[0]) if last else ':'}{tail}").named_children[:1]:
                self._add(statement, loops)

    def _define(self, node: Node, loops: tuple[str, ...], *, sourced: bool) -> None:
        names = _variables(node, "variable_assignment")
        # Run again, mktemp would name another file than the one that earlier statements filled.
        is_repeatable = self._is_determined(node) and "mktemp" not in text_of(node)
        if not is_repeatable or (loops and _variables(node, *_EXPANSIONS)):
            self._known -= names
            self._definitions += ["cd $(mktemp -d)"] * text_of(node).startswith("cd")
            return
        self._add(node, loops)
        self._known |= names
        text = text_of(node).removeprefix("local ")
        self._definitions.append(f"{text} || exit" if text.startswith("cd") else text)
        if sourced:
            # What it sets cannot be told from here, and `set -u` stops at what it does not.
            self._known |= {
                name for name in _variables(_root(node), *_EXPANSIONS) if name.isupper()
            }

    def _literal_loop(self, node: Node) -> str:
        values, name = node.children_by_field_name("value"), node.child_by_field_name("variable")
        computed = any(each.type == "command_substitution" for v in values for each in nodes(v))
        if name is None or computed or not values or not all(map(self._is_determined, values)):
            return ""
        self._known.add(text_of(name))
        return f"for {text_of(name)} in {' '.join(map(text_of, values))}"

    def _visit_quoted(self, node: Node, loops: tuple[str, ...], depth: int) -> None:
        for each in nodes(node):
            before = each.prev_named_sibling
            if each.type in ("raw_string", "string") and before and text_of(before) in _RUNS_TEXT:
                with suppress(ValueError):
                    self.visit(parse(shlex.split(text_of(each))[0]), loops, depth + 10)
            elif each.type == "heredoc_body" and text_of(node).split()[0].endswith("sh"):
                self.visit(parse(text_of(each)), loops, depth + 10)


def _root(node: Node) -> Node:
    while node.parent is not None:
        node = node.parent
    return node


def branches(script: str) -> list[ShellStatement]:
    """The statements that can run by themselves, in order, whatever conditions guard them."""
    splitter = _Splitter()
    splitter.visit(parse(script))
    return splitter.found
