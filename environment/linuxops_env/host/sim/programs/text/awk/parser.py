"""The grammar of rules, functions and statements."""

from collections.abc import Sequence
from typing import Final

from linuxops_env.host.sim.programs.text.awk.expression_parser import JOIN, UNARY, ExpressionParser
from linuxops_env.host.sim.programs.text.awk.symbols import SPECIALS
from linuxops_env.host.sim.programs.text.awk.tree import (
    NOTHING,
    Function,
    Invalid,
    Node,
    Source,
    Tree,
    Unsupported,
)

_ENDS: Final = (";", "\n", "}", "end")
_REDIRECTIONS: Final = (">", ">>", "|", "|&")


def parse(sources: Sequence[Source], utf8: bool) -> Tree:
    tree = Tree()
    for source in sources:
        Parser(source, tree, utf8).program()
    return tree


class Parser(ExpressionParser):
    loops = switches = 0

    def program(self) -> None:
        self.advance()
        self.skip_newlines()
        while self.kind != "end":
            self.context = ""
            if self.kind in ("function", "func"):
                self._function()
            elif self.kind == "@" and self.source.startswith(
                ("include", "load", "namespace"), self.end
            ):
                self._directive()
            else:
                rule = self._rule()
                self.tree.rules.setdefault(self.context, []).append(rule)
            self.skip_newlines()
            self.accept(";")
            self.skip_newlines()

    def _directive(self) -> None:
        self.advance()
        directive, name = self.expect("name"), self.expect("string")
        if directive != "include" or name.removesuffix(".awk") != "inplace":
            raise Unsupported(f'@{directive} "{name}"')
        self.tree.in_place = True

    def _rule(self) -> Node:
        if self.kind in ("BEGIN", "END", "BEGINFILE", "ENDFILE"):
            self.context = self.kind
            self.advance()
            if self.kind in (";", "\n", "end"):
                self.accept("\n")
                message = f"{self.where}: {self.context} blocks must have an action part"
                raise Invalid(*self.tree.messages, message)
        if self.kind == ";":
            message = f"{self.where}: each rule must have a pattern or an action part"
            raise Invalid(*self.tree.messages, message)
        if self.kind == "{" or self.context:
            return self._block()
        pattern = self.expression()
        if self.accept(","):
            self.skip_newlines()
            pattern = self.node("range", pattern, self.expression())
        if self.kind not in ("{", ";", "\n", "end"):
            self.fail()
        action = self._block() if self.kind == "{" else self.node("print", NOTHING)
        return self.node("if", pattern, action)

    def _function(self) -> None:
        self.advance()
        name = self.text
        if self.kind == "builtin":
            self.fail(f"`{name}' is a built-in function, it cannot be redefined")
        self.expect("call" if self.kind == "call" else "name")
        if name in self.tree.functions or name in SPECIALS:
            self.error(f"function name `{name}' previously defined")
        self.expect("(")
        parameters: dict[str, int] = {}
        while self.kind != ")":
            if parameters:
                self.expect(",")
                self.skip_newlines()
            parameter, number = self.expect("name"), len(parameters) + 1
            if parameter == name:
                self.error(f"function `{name}': cannot use function name as parameter name")
            elif parameter in SPECIALS:
                self.error(
                    f"function `{name}': cannot use special variable `{parameter}'"
                    " as a function parameter"
                )
            elif parameter in parameters:
                self.error(
                    f"function `{name}': parameter #{number}, `{parameter}',"
                    f" duplicates parameter #{parameters[parameter]}"
                )
            parameters[parameter] = number
        self.advance()
        self.skip_newlines()
        self.context = "function"
        self.tree.functions[name] = Function(tuple(parameters), self._block())

    def _block(self) -> Node:
        self.expect("{")
        statements = self._statements("}")
        self.advance()
        return statements

    def _statements(self, *ends: str) -> Node:
        statements = []
        self.skip_newlines()
        while self.kind not in ends:
            statements.append(self._statement())
        return self.node("block", *statements)

    def _statement(self) -> Node:
        self.descend()
        if self.accept(";"):
            node = NOTHING
        elif self.kind == "{":
            node = self._block()
        elif self.kind in ("if", "while", "do", "for", "switch"):
            kind = self.expect(self.kind)
            node = getattr(self, f"_{kind}")()
        else:
            node = self._jump() or self._simple()
            if self.kind not in _ENDS:
                self.fail()
            self.accept(";")
        self.skip_newlines()
        self.depth -= 1
        return node

    def _condition(self) -> Node:
        self.expect("(")
        condition = self.expression()
        self.expect(")")
        self.skip_newlines()
        return condition

    def _if(self) -> Node:
        """Conditions and branches in turn, and last any branch that has no condition."""
        kids = [self._condition(), self._statement()]
        while self.accept("else"):
            self.skip_newlines()
            if not self.accept("if"):
                kids.append(self._statement())
                break
            kids += [self._condition(), self._statement()]
        return self.node("if", *kids)

    def _body(self) -> Node:
        self.skip_newlines()
        self.loops += 1
        body = self._statement()
        self.loops -= 1
        return body

    def _while(self) -> Node:
        return self.node("for", NOTHING, self._condition(), NOTHING, self._body())

    def _do(self) -> Node:
        body = self._body()
        self.expect("while")
        return self.node("do", body, self._condition())

    def _for(self) -> Node:
        self.expect("(")
        first = NOTHING if self.kind == ";" else self._simple()
        if first.kind == "in" and first.kids[0].kind == "variable" and self.accept(")"):
            return self.node("each", *first.kids, self._body())
        self.expect(";")
        self.skip_newlines()
        condition = NOTHING if self.kind == ";" else self.expression()
        self.expect(";")
        self.skip_newlines()
        step = NOTHING if self.kind == ")" else self._simple()
        self.expect(")")
        return self.node("for", first, condition, step, self._body())

    def _switch(self) -> Node:
        """The subject, then labels and bodies in turn."""
        kids, seen = [self._condition()], set()
        self.expect("{")
        self.skip_newlines()
        self.switches += 1
        while not self.accept("}"):
            label = NOTHING
            if not self.accept("default"):
                self.expect("case")
                if self.kind not in ("number", "string", "/", "/=", "-", "+", "@"):
                    self.fail()
                label = self.expression(UNARY)
            if label.kind in ("number", "string") and label.text in seen:
                self.error(f"duplicate case values in switch body: {label.text}")
            elif label.kind in ("number", "string"):
                seen.add(label.text)
            self.expect(":")
            kids += [label, self._statements("case", "default", "}")]
        self.switches -= 1
        return self.node("switch", *kids)

    def _jump(self) -> Node | None:
        kind = self.kind
        if kind not in ("break", "continue", "next", "nextfile", "exit", "return"):
            return None
        if kind == "return" and self.context != "function":
            self.fail("`return' used outside function context")
        if kind in ("break", "continue") and not self.loops + self.switches * (kind == "break"):
            # gawk says this twice.
            for _ in range(2):
                self.error(
                    f"`{kind}' is not allowed outside a loop" + " or switch" * (kind == "break")
                )
        allowed = ("", "function", "BEGINFILE") if kind == "nextfile" else ("", "function")
        if kind.startswith("next") and self.context not in allowed:
            self.error(f"`{kind}' used in {self.context} action")
        self.advance()
        if kind in ("exit", "return") and self.kind not in _ENDS:
            return self.node(kind, self.expression())
        return self.node(kind)

    def _simple(self) -> Node:
        if self.accept("delete"):
            bracketed = self.accept("(")
            node = self.node("delete", self.variable())
            if bracketed:
                self.expect(")")
            return node
        return self._print() if self.kind in ("print", "printf") else self.expression()

    def _print(self) -> Node:
        """The destination comes last."""
        kind = self.expect(self.kind)
        values: Sequence[Node] = []
        self.printing = True
        if self.kind not in (*_ENDS, *_REDIRECTIONS, ")"):
            first = self.expression(may_be_list=True)
            values = first.kids if first.kind == "list" else self.more_expressions(first)
        self.printing = False
        if self.kind not in _REDIRECTIONS:
            return self.node(kind, *values, NOTHING)
        sign = self.expect(self.kind)
        if sign == "|&":
            raise Unsupported("a coprocess")
        return self.node(kind, *values, self.expression(JOIN), text=sign)
