"""The grammar of expressions."""

from collections.abc import Sequence
from typing import Final

from linuxops_env.host.sim.libc.regexes import RegexError
from linuxops_env.host.sim.programs.text.awk.lexer import BUILTINS, Lexer
from linuxops_env.host.sim.programs.text.awk.patterns import compile_pattern, complaint
from linuxops_env.host.sim.programs.text.awk.tree import NOTHING, PLACES, Invalid, Node, Unsupported

# It keeps our own recursion, and Python's over the translation, well inside any stack.
MAX_DEPTH: Final = 44
TERNARY, OR, AND, IN, MATCH, COMPARE, PIPE, JOIN, ADD, MULTIPLY, UNARY, POWER = range(12)
_LEVELS: Final = {
    "?": TERNARY, "||": OR, "&&": AND, "in": IN, "~": MATCH, "!~": MATCH, "|": PIPE, "|&": PIPE,
    "+": ADD, "-": ADD, "*": MULTIPLY, "/": MULTIPLY, "%": MULTIPLY, "^": POWER,
    **dict.fromkeys(("<", "<=", "==", "!=", ">=", ">"), COMPARE),
    **dict.fromkeys(
        ("name", "call", "builtin", "number", "string", "$", "(", "!", "++", "--", "@", "getline"),
        JOIN,
    ),
}  # fmt: skip
_ASSIGNMENTS: Final = ("=", "+=", "-=", "*=", "/=", "%=", "^=")


class ExpressionParser(Lexer):
    depth = 0
    # BEGIN or the like, "function", or "" in a rule for records.
    context = ""
    # In the bare arguments of print, > and | redirect.
    printing = False

    def node(self, kind: str, *kids: Node, text: str = "", number: float = 0) -> Node:
        where = kids[0].where if kids and kids[0].where else self.where
        node = Node(kind, where, kids, text, number)
        if node.height > MAX_DEPTH:
            raise Unsupported("a program that nests so deeply")
        return node

    def descend(self) -> None:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise Unsupported("a program that nests so deeply")

    def expression(self, least: int = TERNARY, *, may_be_list: bool = False) -> Node:
        self.descend()
        left = self._operand()
        if left.kind == "list" and self.kind != "in":
            if not may_be_list or (_LEVELS.get(self.kind, PIPE) != PIPE and self.kind != ">"):
                self.fail()
        elif self.kind in _ASSIGNMENTS and left.kind in PLACES and least <= PIPE:
            sign = self.kind
            self.advance()
            left = self.node("assign", left, self.expression(), text=sign[:-1])
        while (level := self._level()) >= least:
            left = self._operation(left, level)
        self.depth -= 1
        return left

    def _level(self) -> int:
        if self.printing and self.kind in (">", "|", "|&"):
            return -1
        return _LEVELS.get(self.kind, -1)

    def _operation(self, left: Node, level: int) -> Node:
        sign = self.kind
        if level in (OR, AND, JOIN, ADD) or sign == "*":
            return self._chain(left, level)
        self.advance()
        if level == TERNARY:
            self.skip_newlines()
            chosen = self.expression()
            self.expect(":")
            self.skip_newlines()
            return self.node("ternary", left, chosen, self.expression())
        if level == IN:
            keys = left.kids if left.kind == "list" else [left]
            return self.node("in", self._key(keys), self.variable())
        if level == PIPE:
            if sign == "|&":
                raise Unsupported("a coprocess")
            self.expect("getline")
            return self.node("getline", self._getline_target(), left, text="|")
        right = self.expression(UNARY if level == POWER else level + 1)
        if level == COMPARE and self._level() == COMPARE:
            self.fail()
        if sign in "/%" and right.kind == "number" and not right.number:
            self.error("division by zero attempted" + " in `%'" * (sign == "%"))
        kind = {MATCH: "matches", COMPARE: "compare"}.get(level, "divide")
        return self.node(kind, left, right, text=sign)

    def _chain(self, first: Node, level: int) -> Node:
        """Operands in a row make one node, so that a long sum is not a deep tree."""
        kids, signs = [first], []
        while self._level() == level and self.kind not in ("/", "%"):
            if level != JOIN:
                signs.append(self.kind)
                self.advance()
            if level in (OR, AND):
                self.skip_newlines()
            kids.append(self.expression(level + 1))
        kind = {OR: "or", AND: "and", JOIN: "join"}.get(level, "arithmetic")
        return self.node(kind, *kids, text="".join(signs))

    def _operand(self) -> Node:
        sign = self.kind
        if sign in ("!", "-", "+"):
            self.advance()
            return self.node("unary", self.expression(UNARY), text=sign)
        if sign in ("++", "--"):
            self.advance()
            if self.kind not in ("name", "$"):
                self.fail()
            one = self.node("number", number=1.0)
            return self.node("assign", self._primary(), one, text=sign[0])
        node = self._primary()
        if self.kind in ("++", "--") and node.kind in PLACES:
            node = self.node("step", node, text=self.kind[0])
            self.advance()
        return node

    def _primary(self) -> Node:
        kind, text = self.kind, self.text
        if kind == "name":
            return self.variable()
        if kind in ("number", "string"):
            node = self.node(kind, text=text, number=self.number)
            self.advance()
            return node
        if kind in ("/", "/="):
            return self._regex("regex")
        if kind == "(":
            self.advance()
            inner = self._enclosed(")")
            self.advance()
            return self.node("group" if len(inner) == 1 else "list", *inner)
        if kind == "builtin":
            return self._builtin()
        if kind == "call":
            self.advance()
            node = self.node("call", *self._arguments(), text=text)
            self.advance()
            return node
        if kind not in ("$", "@", "getline"):
            self.fail()
        self.advance()
        self.descend()
        node = self._field() if kind == "$" else self._at() if kind == "@" else self._getline()
        self.depth -= 1
        return node

    def _field(self) -> Node:
        signed = self.kind in ("!", "-", "+", "++", "--")
        return self.node("field", self._operand() if signed else self._primary())

    def _at(self) -> Node:
        if self.kind in ("/", "/="):
            return self._regex("typed")
        name = self.node("variable", text=self.expect("call"))
        node = self.node("indirect", name, *self._arguments())
        self.advance()
        return node

    def _regex(self, kind: str) -> Node:
        node = self.node(kind, text=self.read_regex())
        try:
            compile_pattern(node.text, self.utf8)
        except RegexError as error:
            self.error(complaint(error, node.text))
            raise Invalid(*self.tree.messages) from None
        self.advance()
        return node

    def _getline(self) -> Node:
        target = self._getline_target()
        if self.accept("<"):
            return self.node("getline", target, self.expression(ADD), text="<")
        if self.context in ("BEGINFILE", "ENDFILE"):
            self.error(f"non-redirected `getline' invalid inside `{self.context}' rule")
        return self.node("getline", target, NOTHING)

    def _getline_target(self) -> Node:
        return self._primary() if self.kind in ("name", "$") else NOTHING

    def variable(self) -> Node:
        node = self.node("variable", text=self.text)
        self.expect("name")
        while self.accept("["):
            node = self.node("element", node, self._key(self._enclosed("]")))
            self.advance()
        return node

    def _key(self, parts: Sequence[Node]) -> Node:
        return parts[0] if len(parts) == 1 else self.node("subscripts", *parts)

    def _enclosed(self, closing: str) -> list[Node]:
        """Expressions between commas. It stops at the closing bracket."""
        printing, self.printing = self.printing, False
        nodes = self.more_expressions(self.expression())
        self.printing = printing
        if self.kind != closing:
            self.fail()
        return nodes

    def more_expressions(self, first: Node) -> list[Node]:
        nodes = [first]
        while self.accept(","):
            self.skip_newlines()
            nodes.append(self.expression())
        return nodes

    def _arguments(self) -> list[Node]:
        self.expect("(")
        return [] if self.kind == ")" else self._enclosed(")")

    def _builtin(self) -> Node:
        name = self.expect("builtin")
        if name == "length" and self.kind != "(":
            return self.node("builtin", self.record(), text=name)
        kids = self._arguments()
        least, most = BUILTINS[name]
        if not least <= len(kids) <= most:
            self.fail(f"{len(kids)} is invalid as number of arguments for {name}")
        if (name, len(kids)) in (("length", 0), ("sub", 2), ("gsub", 2), ("gensub", 3)):
            kids.append(self.record())
        if name in ("sub", "gsub") and kids[2].kind not in (*PLACES, "string", "number", "group"):
            self.fail(f"{name} third parameter is not a changeable object")
        node = self.node(name if name in ("system", "close") else "builtin", *kids, text=name)
        self.advance()
        return node

    def record(self) -> Node:
        return self.node("field", self.node("number", number=0.0))
