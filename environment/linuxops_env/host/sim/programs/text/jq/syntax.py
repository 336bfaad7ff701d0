"""Parses a jq program into a tree of tuples, each of which begins with its kind."""

import math
from collections.abc import Callable
from typing import Any, Final, NoReturn

from linuxops_env.host.sim.programs.text.jq.decoding import BadJson, unescape
from linuxops_env.host.sim.programs.text.jq.tokens import KEYWORDS, CompileError, Token, tokenize
from linuxops_env.host.sim.programs.text.jq.values import Unmodelled

Node = tuple[Any, ...]
SAME: Final[Node] = ("same",)
EMPTY: Final[Node] = ("empty",)
NULL: Final[Node] = ("const", None)
MAX_NESTING: Final = 50
_ASSIGNMENTS: Final = ("=", "|=", "+=", "-=", "*=", "/=", "%=", "//=")
_LEVELS: Final = {
    "|": 1,
    ",": 2,
    "//": 3,
    **dict.fromkeys(_ASSIGNMENTS, 4),
    "or": 5,
    "and": 6,
    **dict.fromkeys(("==", "!=", "<", "<=", ">", ">="), 7),
    **dict.fromkeys("+-", 8),
    **dict.fromkeys("*/%", 9),
}
_CONSTANTS: Final = {"true": True, "false": False, "null": None}
_STRING_STARTS: Final = ("QQSTRING_START", "FORMAT")
_FIELD_HINT: Final = 'try .["field"] instead of .field for unusually named fields'
_KEY_HINT: Final = "May need parentheses around object key expression"


def call(name: str, *args: Node) -> Node:
    """A call of a builtin, whatever the program has defined under that name."""
    return ("call", name, args, None)


def _combined(operator: str, left: Node, right: Node, at: int) -> Node:
    if operator in ("and", "or"):
        verdict = ("if", right, ("const", True), ("const", False))
        if operator == "and":
            return ("if", left, verdict, ("const", False))
        return ("if", left, ("const", True), verdict)
    if operator == "//":
        return ("otherwise", left, right)
    if operator == "|=":
        return call("_update", left, right)
    if operator == "=":
        return call("_put", left, right)
    if operator in _ASSIGNMENTS:
        update = _combined(operator[:-1], SAME, ("var", "*operand", at), at)
        return ("bind", right, [("var", "*operand", at)], call("_update", left, update))
    constants = left[0] == right[0] == "const" and type(left[1]) is type(right[1]) is float
    if operator == "/" and constants and right[1] == 0:
        if left[1]:
            raise CompileError(("Division by zero?", at))
        return ("const", math.nan)
    return call(operator, left, right)


class _Parser:
    def __init__(self, source: str) -> None:
        self.source, self.tokens = source, tokenize(source)[::-1]
        self.token, self.depth = self.tokens.pop(), 0

    def advance(self) -> Token:
        token = self.token
        self.token = self.tokens.pop() if self.tokens else token
        return token

    def accept(self, kind: str) -> bool:
        return self.token.kind == kind and bool(self.advance())

    def fail(self, expecting: str = "") -> NoReturn:
        wanted = expecting and f", expecting {expecting}"
        message = f"syntax error, unexpected {self.token.name}{wanted} (Unix shell quoting issues?)"
        raise CompileError((message, self.token.at))

    def expect(self, kind: str, expecting: str = "") -> Token:
        return self.advance() if self.token.kind == kind else self.fail(expecting)

    def hinted(self, parse: Callable[[], Node], hint: str = "", at: int = 0) -> Node:
        """A part in which jq's parser recovers from a syntax error, perhaps with a hint."""
        try:
            return parse()
        except CompileError as error:
            if hint and not error.recovered and error.problems[0][0].startswith("syntax"):
                error.problems.append((hint, at))
            error.recovered |= bool(hint) or self.token.kind != "$end"
            raise

    def closed(self, closer: str) -> Node:
        body = self.expression()
        self.expect(closer)
        return body

    def deeper(self) -> None:
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise Unmodelled("a program nested so deeply")

    def expression(self, least: int = 1) -> Node:
        self.deeper()
        at = self.token.at
        left = self.operand()
        while (level := _LEVELS.get(self.token.kind, 0)) >= least:
            if level <= 2:
                operator, parts = self.token.kind, [left]
                while self.accept(operator):
                    parts.append(self.expression(level + 1))
                left = ("pipe" if level == 1 else "comma", parts)
                continue
            operator = self.advance().kind
            left = _combined(operator, left, self.expression(level + (level != 3)), at)
            if level in (4, 7) and _LEVELS.get(self.token.kind) == level:
                self.fail()
        self.depth -= 1
        return left

    def operand(self) -> Node:
        kind, _, at = self.token
        node: Node
        if kind == "def":
            return self.definitions()
        if self.accept("label"):
            name = self.variable()
            self.expect("|", "'|'")
            return ("label", f"*label-{name}", self.expression())
        if self.accept("-"):
            return ("pipe", [self.expression(9), call("_negative")])
        if self.accept("if"):
            condition = self.closed("then")
            node = self.hinted(
                lambda: self.branches(condition), "Possibly unterminated 'if' statement", at
            )
        elif self.accept("try"):
            body, handler = self.expression(10), EMPTY
            if self.accept("catch"):
                hint = "Possibly unterminated 'try' statement"
                handler = self.hinted(lambda: self.expression(10), hint, at)
            node = ("try", body, handler)
        elif kind in ("reduce", "foreach"):
            node = self.fold()
        else:
            node = self.term()
            if self.accept("as"):
                patterns = self.patterns()
                self.expect("|", "'|'")
                return ("bind", node, patterns, self.expression())
        while self.accept("?"):
            node = ("try", node, EMPTY)
        return node

    def branches(self, condition: Node) -> Node:
        arms = [(condition, self.expression())]
        while self.accept("elif"):
            arms.append((self.closed("then"), self.expression()))
        self.expect("else")
        node = self.closed("end")
        for test, body in reversed(arms):
            node = ("if", test, body, node)
        return node

    def fold(self) -> Node:
        kind, source = self.advance().kind, self.term()
        self.expect("as", "FIELD or as or '.' or '['")
        patterns = self.patterns()
        self.expect("(", "'('")
        start, update = self.closed(";"), self.expression()
        extract = self.expression() if kind == "foreach" and self.accept(";") else SAME
        self.expect(")")
        return (kind, source, patterns, start, update, extract)

    def definitions(self) -> Node:
        functions = []
        while self.accept("def"):
            name = self.expect("IDENT", "IDENT").text
            parameters: list[tuple[str, bool]] = []
            if self.accept("("):
                while not parameters or self.accept(";"):
                    by_value = self.accept("$")
                    wanted = "IDENT" if by_value else "IDENT or '$'"
                    parameters.append((self.expect("IDENT", wanted).text, by_value))
                self.expect(")", "';' or ')'")
            self.expect(":", "':'" if parameters else "'(' or ':'")
            body = self.closed(";")
            for parameter, by_value in reversed(parameters):
                if by_value:
                    body = ("bind", ("call", parameter, (), 0), [("var", parameter, 0)], body)
            functions.append((name, [parameter for parameter, _ in parameters], body))
        bare = self.token.kind == "$end" and self.depth == 1
        return ("def", functions, SAME if bare else self.expression())

    def variable(self) -> str:
        self.expect("$", "'$'")
        return self.expect("IDENT", "IDENT").text

    def patterns(self) -> list[Node]:
        found = [self.pattern()]
        while self.accept("?//"):
            found.append(self.pattern())
        return found

    def pattern(self) -> Node:
        """A variable, or the keys to look under, each with its own pattern."""
        if self.token.kind == "$":
            return ("var", self.variable(), 0)
        self.deeper()
        parts: list[tuple[Node, Node]] = []
        if self.accept("["):
            while not parts or self.accept(","):
                parts.append((("const", float(len(parts))), self.pattern()))
            self.expect("]", "',' or ']'")
            parts.reverse()
        else:
            self.expect("{", "'$' or '[' or '{'")
            while not parts or self.accept(","):
                if self.token.kind == "$":
                    name = self.variable()
                    key: Node = ("const", name)
                    parts.append((key, ("var", name, 0)))
                    if self.token.kind != ":":
                        continue
                else:
                    key = self.key()
                self.expect(":", "':'")
                parts.append((key, self.pattern()))
            self.expect("}", "',' or '}'")
        self.depth -= 1
        return ("parts", parts)

    def term(self) -> Node:
        node = self.primary()
        while True:
            key: Node | None
            if self.token.kind == "FIELD":
                key = ("const", self.advance().text[1:])
            elif self.accept("."):
                if self.token.kind not in _STRING_STARTS:
                    self.fail("FORMAT or QQSTRING_START")
                key = self.string()
            elif self.accept("["):
                key = self.subscript()
            else:
                return node
            optional = self.accept("?")
            node = ("each", node, optional) if key is None else ("index", node, key, optional)

    def subscript(self) -> Node | None:
        if self.accept("]"):
            return None
        open_start = self.token.kind == ":"
        start = NULL if open_start else self.expression()
        if self.accept(":"):
            end = NULL if self.token.kind == "]" and not open_start else self.expression()
            start = ("object", [(("const", "start"), start), (("const", "end"), end)])
        self.expect("]")
        return start

    def primary(self) -> Node:
        kind, text, at = self.token
        if kind == "FIELD":
            return SAME
        if kind == "QQSTRING_START" or (kind == "FORMAT" and self.tokens[-1].text == '"'):
            return self.string()
        if kind == "break":
            self.advance()
            return ("break", ("var", f"*label-{self.variable()}", at))
        if kind not in (".", "..", "LITERAL", "FORMAT", "$", "IDENT", "(", "[", "{"):
            self.fail("$end" if self.depth == 1 and not self.source[:at].strip() else "")
        self.advance()
        if kind == "." and self.token.kind in _STRING_STARTS:
            return ("index", SAME, self.string(), self.accept("?"))
        if kind == "." and self.token.kind in ("$", "LITERAL", "IDENT", "(", "{"):
            self.hinted(self.fail, _FIELD_HINT, at)
        if kind == "$":
            if self.accept("__loc__"):
                line = float(self.source.count("\n", 0, at) + 1)
                return ("const", {"file": "<top-level>", "line": line})
            return ("var", self.expect("IDENT", "IDENT or __loc__").text, at)
        if kind == "IDENT":
            return self.named(text, at)
        if kind in "([{":
            return self.hinted(lambda: self.bracketed(kind))
        if kind == "LITERAL":
            return ("const", float(text))
        if kind == "FORMAT":
            return call("format", ("const", text[1:]))
        return SAME if kind == "." else call("recurse")

    def named(self, name: str, at: int) -> Node:
        args: list[Node] = []
        if self.accept("("):
            while not args or self.accept(";"):
                args.append(self.expression())
            self.expect(")", "';' or ')'")
        elif name in _CONSTANTS:
            return ("const", _CONSTANTS[name])
        return ("call", name, tuple(args), at)

    def bracketed(self, opener: str) -> Node:
        if opener == "(":
            return self.closed(")")
        if opener == "[":
            return ("const", []) if self.accept("]") else ("collect", self.closed("]"))
        pairs = []
        while not self.accept("}"):
            at = self.token.at
            pairs.append(self.pair())
            if not self.accept(",") and self.token.kind != "}":
                bare = ":" not in self.source[at : self.token.at] and self.colon_follows()
                self.hinted(lambda: self.fail("'}'"), _KEY_HINT if bare else "", at)
        return ("object", pairs)

    def key(self) -> Node:
        kind, text, at = self.token
        if kind == "IDENT" or kind in KEYWORDS:
            self.advance()
            return ("const", text)
        if kind in _STRING_STARTS:
            return self.string()
        if not self.accept("("):
            self.hinted(self.fail, _KEY_HINT if self.colon_follows() else "", at)
        key = self.closed(")")
        if key[0] == "const" and type(key[1]) is float:
            raise CompileError((f"Cannot use number ({key[1]:.17g}) as object key", at))
        return key

    def colon_follows(self) -> bool:
        ahead = (token.kind for token in reversed(self.tokens) if token.kind in (":", "}"))
        return next(ahead, "") == ":"

    def pair(self) -> tuple[Node, Node]:
        kind, _, at = self.token
        if kind == "$":
            name = self.variable()
            if self.token.kind == ":":
                self.hinted(lambda: self.fail("'}'"), _KEY_HINT, at)
            return ("const", name), ("var", name, at)
        key = self.key()
        if self.token.kind != ":" and kind in ("IDENT", *_STRING_STARTS):
            return key, ("index", SAME, key, False)
        self.expect(":", "':'")
        self.deeper()
        parts: list[Node] = []
        while not parts or self.accept("|"):
            signs = []
            while self.accept("-"):
                signs.append(call("_negative"))
            parts += [self.term(), *signs]
        self.depth -= 1
        return key, parts[0] if len(parts) == 1 else ("pipe", parts)

    def string(self) -> Node:
        style = self.advance().text[1:] if self.token.kind == "FORMAT" else "text"
        self.expect("QQSTRING_START", "QQSTRING_START")
        parts: list[Node] = []
        while not self.accept("QQSTRING_END"):
            if self.accept("QQSTRING_INTERP_START"):
                inner = self.closed("QQSTRING_INTERP_END")
                parts.append(("pipe", [inner, call("format", ("const", style))]))
                continue
            wanted = "QQSTRING_TEXT or QQSTRING_INTERP_START or QQSTRING_END"
            _, text, at = self.expect("QQSTRING_TEXT", wanted)
            try:
                parts.append(("const", unescape(text) if text[0] == "\\" else text))
            except BadJson as error:
                place = f"at line 1, column {len(text.encode()) + 2}"
                raise CompileError((f"{error} {place} (while parsing '\"{text}\"')", at)) from None
        if all(part[0] == "const" for part in parts):
            return ("const", "".join(part[1] for part in parts))
        return ("text", parts)


def parse(source: str) -> Node:
    parser = _Parser(source)
    if parser.token.kind in ("import", "include", "module"):
        raise Unmodelled("modules")
    node = SAME if parser.token.kind == "$end" else parser.expression()
    parser.expect("$end", "$end")
    return node
