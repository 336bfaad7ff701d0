"""From bc's language to trees."""

import re
from typing import Final, NamedTuple

MAX_DEPTH: Final = 60
_TOKEN: Final = re.compile(
    r'(?P<skip>[ \t]+|\\\n|#[^\n]*|/\*.*?(?:\*/|\Z))|"[^"]*"|[a-z][a-z0-9_]*'
    r"|[0-9A-Z]+\.?[0-9A-Z]*|\.[0-9A-Z]+|\+\+|--|&&|\|\||[-+*/%^<>=!]=|.",
    re.DOTALL,
)
# The loosest first. Assignment binds more tightly than comparison, and has a rule of its own.
_LEVELS: Final = (("||",), ("&&",), ("<", "<=", ">", ">=", "==", "!="), ("+", "-"), ("*", "/", "%"))
_COMPARISON, _SUM = 2, 3
_KEYWORDS: Final = "auto break continue define else for halt if print quit return while"


class Node(NamedTuple):
    kind: str
    text: str = ""
    parts: tuple["Node", ...] = ()


class BadSyntaxError(Exception):
    pass


class TooDeepError(Exception):
    pass


class Parser:
    def __init__(self, source: str) -> None:
        self._tokens, line = list[tuple[str, int]](), 1
        for found in _TOKEN.finditer(source):
            self._tokens += [] if found["skip"] else [(found[0], line)]
            line += found[0].count("\n")
        self._tokens.append(("", line))
        self._at = self._depth = 0

    @property
    def ahead(self) -> str:
        """Empty at the end."""
        return self._tokens[self._at][0]

    @property
    def line(self) -> int:
        """As in bc, the end of a line counts as part of the next."""
        return self._tokens[self._at][1] + (self.ahead == "\n")

    def _take(self, *wanted: str) -> str:
        token = self.ahead
        self._at += token in wanted
        return token if token in wanted else ""

    def _expect(self, token: str) -> None:
        if not self._take(token):
            raise BadSyntaxError

    def _name(self) -> str:
        if not re.fullmatch(r"[a-z]\w*", self.ahead) or self.ahead in _KEYWORDS.split():
            raise BadSyntaxError
        return self._take(self.ahead)

    def _skip_lines(self) -> None:
        while self._take("\n"):
            pass

    def abandon_line(self) -> None:
        self._depth = 0
        while self.ahead and self._take(self.ahead) != "\n":
            pass

    def statements(self, end: str = "\n") -> Node:
        """One line of input, which bc runs only once all of it is read; or a block."""
        found = []
        while not self._take(end):
            if not self._take(";", "\n"):
                found.append(self._statement())
                if self.ahead not in (";", "\n", end) and found[-1].kind != "define":
                    raise BadSyntaxError
        return Node("block", "", tuple(found))

    def _deeper(self) -> None:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise TooDeepError

    def _statement(self) -> Node:
        self._deeper()
        word = self._take("{", *_KEYWORDS.replace("else", "").split())
        if word == "{":
            node = self.statements("}")
        elif word in ("if", "while", "for"):
            node = self._control(word)
        elif word == "define":
            name, parameters = self._name(), self._arguments()
            self._skip_lines()
            self._expect("{")
            node = Node(word, name, (*parameters, self.statements("}")))
        elif word in ("print", "auto"):
            node = Node(word, "", self._list())
        elif word:
            bare = word != "return" or self.ahead in (";", "\n", "}")
            node = Node(word, "", () if bare else (self._expression(),))
        else:
            node = Node("show", "", (self._item(),))
        self._depth -= 1
        return node

    def _control(self, word: str) -> Node:
        self._expect("(")
        parts = []
        for end in ";;)" if word == "for" else ")":
            parts.append(
                Node("number", "1") if word == "for" and self.ahead == end else self._expression()
            )
            self._expect(end)
        self._skip_lines()
        parts.append(self._statement())
        if word == "if" and self._take("else"):
            self._skip_lines()
            parts.append(self._statement())
        return Node(word, "", tuple(parts))

    def _item(self) -> Node:
        if len(self.ahead) > 1 and self.ahead[0] == '"':
            return Node("string", self._take(self.ahead)[1:-1])
        return self._expression()

    def _list(self) -> tuple[Node, ...]:
        found = [self._item()]
        while self._take(","):
            found.append(self._item())
        return tuple(found)

    def _arguments(self) -> tuple[Node, ...]:
        self._expect("(")
        found = () if self.ahead == ")" else self._list()
        self._expect(")")
        if any(node.kind == "string" for node in found):
            raise BadSyntaxError
        return found

    def _expression(self, level: int = 0) -> Node:
        """A run of operators of one level is one node, so that a long sum is not a deep tree."""
        if level == len(_LEVELS):
            return self._power()
        parts = [self._expression(level + 1)]
        while operator := self._take(*_LEVELS[level]):
            parts.append(Node("operand", operator, (self._expression(level + 1),)))
        return Node("chain", "", tuple(parts)) if parts[1:] else parts[0]

    def _power(self) -> Node:
        self._deeper()
        node = self._unary()
        if self._take("^"):
            node = Node("chain", "", (node, Node("operand", "^", (self._power(),))))
        self._depth -= 1
        return node

    def _unary(self) -> Node:
        self._deeper()
        if self._take("-"):
            node = Node("negate", "", (self._unary(),))
        elif self._take("!"):
            node = Node("not", "", (self._expression(_COMPARISON),))
        elif step := self._take("++", "--"):
            place = Node("variable", self._name())
            node = Node("group", "", (Node("assign", step[0], (place, Node("number", "1"))),))
        elif self._take("("):
            node = Node("group", "", (self._expression(),))
            self._expect(")")
        elif re.fullmatch(r"\.?[0-9A-Z].*", self.ahead):
            node = Node("number", self._take(self.ahead))
        else:
            node = self._named("last" if self._take(".") else self._name())
        self._depth -= 1
        return node

    def _named(self, name: str) -> Node:
        if self.ahead == "(":
            return Node("call", name, self._arguments())
        place = Node("variable", name)
        if self._take("["):
            place = Node("variable", name, (self._expression(),))
            self._expect("]")
        if step := self._take("++", "--"):
            return Node("step", step[0], (place, Node("number", "1")))
        if operator := self._take("=", "+=", "-=", "*=", "/=", "%=", "^="):
            return Node("assign", operator[:-1], (place, self._expression(_SUM)))
        return place
