"""All that a script can change, in whatever branch and on whatever day."""

import posixpath
import re
from itertools import islice, product
from typing import Final

from tree_sitter import Node

from linuxops_env.tasks.survey.code import limits
from linuxops_env.tasks.survey.code.programs import APPEND, RUN, START, WRITE, Effect, effects
from linuxops_env.tasks.survey.code.syntax import UNKNOWN, Variables, nodes, parse, text_of
from linuxops_env.tasks.survey.view import View

_NOT_SHELL: Final = re.compile(r"#!(?!.*\b(ba|da)?sh\b)|\x7fELF")
_CONDITIONS: Final = ("test_command", "case_statement")
_TESTS: Final = {"command": ("test ", "grep ", "expr ", "(("), "compound_statement": ("((",)}
_DECIDING: Final = ("list", "if_statement", "redirected_statement", "negated_command")
_ACTING: Final = ("command", "file_redirect", "variable_assignment", "declaration_command")
_MESSAGE: Final = re.compile(r"(echo|printf|logger|date) (?!-v)|>&2$")
_MAX_DEPTH: Final = 8
_MAX_READINGS: Final = 60


def is_shell(text: str) -> bool:
    return not _NOT_SHELL.match(text)


class Reading:
    """Files that the script sources are read with it. Those that it runs are not."""

    def __init__(self, view: View, script: str, path: str = UNKNOWN) -> None:
        self.effects, self.variables = set[Effect](), Variables()
        for name in ("0", "BASH_SOURCE"):
            self.variables.assign(name, [path])
        self._view, self._functions, self._directories = view, set[str](), [UNKNOWN]
        # For each variable, the text of all that it is made from.
        self._origins: dict[str, str] = {}
        self._left = 200
        self._read(script, 0)
        self.effects -= {Effect(RUN, name) for name in self._functions}

    def _read(self, script: str, depth: int) -> None:
        self._left -= 1
        if depth > _MAX_DEPTH or self._left < 0 or not is_shell(script):
            self.effects.add(Effect(RUN, "code that is not shell"))
            return
        found = [*nodes(parse(script))]
        # A function or a trap may use a variable that is set further down.
        for node in found:
            self._define(node, depth)
        for node in found:
            if node.type == "command":
                self._command(node, depth)
            elif node.type == "file_redirect":
                self._redirect(node)
            if node.type in _CONDITIONS or text_of(node).startswith(_TESTS.get(node.type, ())):
                self._condition(node)

    def _define(self, node: Node, depth: int) -> None:
        name = node.child_by_field_name("variable" if node.type == "for_statement" else "name")
        if name is None:
            return
        if node.type == "function_definition":
            self._functions.add(text_of(name))
        elif node.type in ("variable_assignment", "for_statement"):
            given = node.children_by_field_name("value")
            values = [value for each in given for value in self.variables.values(each)]
            self.variables.assign(text_of(name), values)
            self.effects.update(limits.in_assignment(text_of(name), values))
            made_of = self._origins.get(text_of(name), "") + self._with_origins(
                " ".join(map(text_of, given))
            )
            self._origins[text_of(name)] = made_of[-2000:]
        elif node.type == "command" and text_of(name) in (".", "source"):
            for path in (path for values in self.variables.words(node)[1:2] for path in values):
                is_plain = path.startswith("/") and UNKNOWN not in path
                self._read(self._view.text(path) if is_plain else UNKNOWN, depth + 1)

    def _with_origins(self, text: str) -> str:
        return " ".join(
            [text, *(self._origins.get(name, "") for name in {*re.findall(r"\w+", text)})]
        )

    def _command(self, node: Node, depth: int) -> None:
        for words in islice(product(*self.variables.words(node)), _MAX_READINGS):
            words = (*words[0].split(), *words[1:]) if words else ()
            if words[:1] in (("cd",), ("pushd",)):
                self._directories = [*self._placed(words[-1])] if words[1:] else [UNKNOWN]
                continue
            self.effects.update(limits.in_command(words), limits.in_access(words))
            for each in effects(words) if words else ():
                if not isinstance(each, Effect):
                    self._read(each.script, depth + 1)
                elif each.verb in (RUN, START) or " " in each.verb.removeprefix(APPEND):
                    is_relative = "/" in each.target and each.verb == RUN
                    targets = self._placed(each.target) if is_relative else [each.target]
                    self.effects.update(Effect(each.verb, target) for target in targets)
                else:
                    self._change(each.verb, each.target)

    def _placed(self, path: str) -> list[str]:
        tops = [""] if path.startswith(("/", UNKNOWN)) else [f"{top}/" for top in self._directories]
        return [posixpath.normpath(top + path).replace("//", "/") for top in tops]

    def _change(self, verb: str, target: str) -> None:
        self.effects.update(
            Effect(verb, path) for word in target.split() for path in self._placed(word)
        )

    def _redirect(self, node: Node) -> None:
        operator = text_of(node).lstrip("0123456789& ")
        destination = node.child_by_field_name("destination")
        if (
            operator.startswith((">", "<>"))
            and destination
            and not re.match(r">&\s*[\d-]", operator)
        ):
            for target in self.variables.values(destination):
                self._change(APPEND if operator.startswith(">>") else WRITE, target)
        elif operator.startswith("<") and destination:
            self.effects.update(*map(limits.in_input, self.variables.values(destination)))

    def _condition(self, node: Node) -> None:
        tested = node.child_by_field_name("value") if node.type == "case_statement" else node
        if tested is not None and tested.parent is not None and tested.parent.type == "pipeline":
            tested = tested.parent
        text = text_of(tested) if tested else ""
        if not _only_warns(node):
            self.effects.update(limits.in_condition(text, self._with_origins(text)))


def _only_warns(test: Node) -> bool:
    """Whether all that depends on a test is a message."""
    whole = test
    while whole.parent is not None and whole.parent.type in _DECIDING:
        whole = whole.parent
    others = [each for each in nodes(whole) if each.start_byte >= test.end_byte]
    acts = [text_of(each) for each in others if each.type in _ACTING]
    is_unread = whole.parent is not None and whole.parent.type == "program"
    is_last = whole.next_named_sibling is None and whole.type != "if_statement"
    return bool(acts) and is_unread and not is_last and all(map(_MESSAGE.match, acts))
