"""Parses statements, and so whole programs."""

from typing import Final

from linuxops_env.host.sim.programs.perl.library import BLOCK_FUNCTIONS, EXPORTS, FUNCTIONS
from linuxops_env.host.sim.programs.perl.scanner import (
    NOTHING,
    TOPIC,
    WORD,
    Block,
    Node,
)
from linuxops_env.host.sim.programs.perl.terms import TermParser, flattened
from linuxops_env.host.sim.programs.perl.values import Unmodelled, decoded

_TRUE: Final[Node] = ("const", 1)
_ITERATORS: Final = ("readline", "readdir", "glob")


def _loop_test(test: Node) -> Node:
    """`while (<>)` and its kin assign to `$_`, and stop only at undef."""
    if test[0] == "list" and len(test[1]) == 1:
        test = test[1][0]
    if test[0] == "func" and test[1] in _ITERATORS:
        test = ("assign", TOPIC, test)
    if test[0] == "assign" and test[2][0] == "func" and test[2][1] in _ITERATORS:
        return test if test[1][0] == "list" else ("func", "defined", [test])
    return _TRUE if test == NOTHING else test


def _words(node: Node) -> list[str]:
    if node[0] in ("list", "commas"):
        return [word for part in node[1] for word in _words(part)]
    if node[0] not in ("const", "bareword"):
        raise Unmodelled("a computed list of imports")
    return [str(node[1])]


class Parser(TermParser):
    # What follows __DATA__ or __END__.
    data: str | None = None

    def program(self) -> Block:
        body = self.statements()
        if self.skip():
            self.fail()
        return body

    def statements(self) -> Block:
        self.deeper()
        body: Block = []
        while (char := self.skip()) and char != "}":
            if self.take(r"__(?:END|DATA)__\b.*\n?"):
                self.data, self.at = self.source[self.at :], len(self.source)
            elif not self.accept(";"):
                body.append((self.line, self._statement()))
        self.context.depth -= 1
        return body

    def _statement(self) -> Node:
        found = self.take(r"([A-Z][A-Z\d_]*)\s*:(?!:)")
        label = found[1] if found else ""
        if self.skip() == "{" and not self.sees(r"\{\s*(?:\w+\s*=>|%[$\w])"):
            return ("bare", label, self.block())
        if found := self.take(r"(?:sub\s+)?(BEGIN|END)\s*(?=\{)"):
            return ("phase", found[1], self.block())
        if found := self.take(r"sub\s+(\w+)"):
            self.context.subs.add(found[1])
            return ("define", found[1], self.sub_body())
        if found := self.take(r"(if|unless)\s*\("):
            return self._conditional(found[1] == "unless")
        if found := self.take(r"(while|until)\s*\("):
            test = _loop_test(self.enclosed(")"))
            body, after = self.block(), self.block() if self.take(r"continue\b") else []
            return ("while", label, test if found[1] == "while" else ("not", test), body, after)
        if self.take(r"for(?:each)?\b"):
            return self._for(label)
        found = self.take(r"(use|no|require)\s+")
        node = self._use(found[1]) if found else self._modified(self.expression())
        if self.skip() not in ("", "}"):
            self.expect(";")
        return node

    def _modified(self, node: Node) -> Node:
        line, found = self.line, self.take(r"(?:if|unless|while|until|foreach|for)\b")
        if not found:
            return node
        word, test = found[0], self.expression()
        if word in ("if", "unless"):
            return ("logic", "&&" if word == "if" else "||", test, node)
        if word.startswith("for"):
            return ("foreach", "", TOPIC, test, [(line, node)])
        test = _loop_test(test) if word == "while" else ("not", test)
        return (
            ("repeat", test, node) if node[0] == "do" else ("while", "", test, [(line, node)], [])
        )

    def _conditional(self, negated: bool) -> Node:
        test = self.enclosed(")")
        arms = [(("not", test) if negated else test, self.block())]
        while self.take(r"elsif\s*\("):
            arms.append((self.enclosed(")"), self.block()))
        return ("if", arms, self.block() if self.take(r"else\b") else None)

    def _for(self, label: str) -> Node:
        variable = TOPIC
        if found := self.take(r"(my|our)?\s*(\$\w+)"):
            variable = ("declare", found[1], found[2]) if found[1] else ("var", found[2])
        self.expect("(")
        line, first = self.line, NOTHING if self.skip() in ";)" else self.expression()
        if self.accept(")"):
            return ("foreach", label, variable, first, self.block())
        self.expect(";")
        test, step = _loop_test(self.enclosed(";")), self.enclosed(")")
        loop = ("while", label, test, self.block(), [(line, step)])
        return ("do", [(line, first), (line, loop)])

    def sub_body(self) -> Block:
        """A signature becomes the statements that it stands for."""
        start: Block = []
        if not self.take(r"\([$@%;\s]*\)") and self.accept("("):
            while found := self.take(r"[$@%]\w+"):
                value: Node = ("func", "shift", []) if found[0][0] == "$" else ("var", "@_")
                if self.accept("="):
                    value = ("cond", ("var", "@_"), value, self.expression(6))
                start.append((self.line, ("assign", ("declare", "my", found[0]), value)))
                self.accept(",")
            self.expect(")")
        return start + self.block()

    def _use(self, verb: str) -> Node:
        context = self.context
        if found := self.take(r"v?5\.0*(\d+)[.\d]*"):
            version = int(found[1][:2])
            context.has_say |= version >= 10
            return (
                "pragma",
                {"strict": version >= 12} | ({"warnings": True} if version > 34 else {}),
            )
        module = (self.take(WORD.pattern) or self.fail())[0]
        given = self.expression() if self.starts_term() else None
        if module == "constant" and given:
            return self._constants(given)
        names = _words(given) if given else None
        if module in ("strict", "warnings") and "FATAL" not in (names or ()):
            return ("pragma", {"refs" if names == ["refs"] else module: verb == "use"})
        context.has_say |= module == "feature"
        if module == "utf8":
            self.source = self.source[: self.at] + decoded(self.source[self.at :])
        if module in ("feature", "utf8"):
            return ("pragma", {})
        if module not in EXPORTS:
            raise Unmodelled(f"the module {module}")
        context.modules.add(module)
        for name in [] if verb != "use" else EXPORTS[module].split() if names is None else names:
            full = f"{module}::{name}"
            if full in FUNCTIONS or full in BLOCK_FUNCTIONS:
                context.imported[name] = full
            else:
                raise Unmodelled(f"`{full}`")
        return ("pragma", {})

    def _constants(self, given: Node) -> Node:
        parts = flattened(given[1] if given[0] == "new_hash" else given)
        pairs = [(parts[0], ("list", parts[1:]))] if parts else []
        if given[0] == "new_hash":
            pairs = list(zip(parts[::2], parts[1::2], strict=False))
        if any(name[0] != "const" for name, _ in pairs):
            raise Unmodelled("a computed name for a constant")
        self.context.constants.update(str(name[1]) for name, _ in pairs)
        return ("constants", [(str(name[1]), value) for name, value in pairs])
