"""Parses expressions."""

import re
from typing import Final

from linuxops_env.host.sim.programs.perl.library import BLOCK_FUNCTIONS, FUNCTIONS, LEFT_OUT
from linuxops_env.host.sim.programs.perl.quoting import QuoteParser
from linuxops_env.host.sim.programs.perl.scanner import NOTHING, TOPIC, WORD, Block, Node
from linuxops_env.host.sim.programs.perl.values import Unmodelled, fitted, parse_number

_COMMA, _ASSIGN, _TERNARY, _NAMED_UNARY, _UNARY = 5, 6, 7, 16, 21
_TABLE: Final = {
    1: "or xor",
    2: "and",
    _COMMA: ", =>",
    _ASSIGN: "= += -= *= /= .= %= x= &= |= ^= **= <<= >>= ||= &&= //=",
    _TERNARY: "?",
    8: ".. ...",
    9: "|| //",
    10: "&&",
    11: "| ^",
    12: "&",
    13: "== != <=> eq ne cmp",
    14: "< > <= >= lt gt le ge",
    17: "<< >>",
    18: "+ - .",
    19: "* / % x",
    20: "=~ !~",
    22: "**",
}
_LEVELS: Final = {name: level for level, names in _TABLE.items() for name in names.split()}
_OPERATOR: Final = (
    r"(?:or|xor|and|eq|ne|cmp|lt|gt|le|ge)\b|x=(?![=~>])|x(?![A-Za-z_])|<=>|\.\.\.?|=[~>=]|![~=]"
    r"|(?:\*\*|<<|>>|\|\||&&|//|[-+*/.%&|^<>])=?|[=?,]"
)
_NUMBER: Final = (
    r"0[xX]([\da-fA-F_]+)|0[bB]([01_]+)|0([0-7_]+)"
    r"|(?:\d[\d_]*(?:\.(?!\.)[\d_]*)?|\.\d[\d_]*)(?:[eE][-+]?\d+)?"
)
_ENDS: Final = (
    r"[)\]};:,?=.*|^>]|&&|![=~]|<[=\s]|\Z"
    r"|(?:if|unless|while|until|for|foreach|or|and|xor|x|eq|ne|lt|gt|le|ge|cmp)\b(?!\s*=>)"
)
_LOGIC: Final = {"or": "||", "and": "&&", "||": "||", "&&": "&&", "//": "//"}
_QUOTES: Final = {"'": "q", '"': "qq", "`": "qx"}
_FILE_TESTS: Final = r"-([edflszrwxoMACpSbcugktTB])\b(?!\s*=>)"
# Those that the compiler knows itself, and that take one operand at most.
_SPECIAL: Final = ("defined", "exists", "delete", "undef", "scalar", "shift", "pop", "pos", "eof")
_HANDLE: Final = r"([A-Z][A-Z\d_]*)\b(?!\s*(?:[(,.]|=>|->|::))"


def flattened(node: Node) -> list[Node]:
    return node[1] if node[0] in ("list", "commas") else [node]


class TermParser(QuoteParser):
    def sub_body(self) -> Block:
        raise NotImplementedError

    def starts_term(self) -> bool:
        return not self.sees(_ENDS) or bool(self.sees(r"\.\d"))

    def expression(self, least: int = 0) -> Node:
        self.deeper()
        left = self.unary()
        while (found := self.sees(_OPERATOR)) and (level := _LEVELS[found[0]]) >= least:
            self.at = found.end()
            left = self._infix(found[0], level, left)
        self.context.depth -= 1
        return left

    def _infix(self, operator: str, level: int, left: Node) -> Node:
        if level == _COMMA:
            parts = [left]
            while True:
                if self.starts_term():
                    parts.append(self.expression(_ASSIGN))
                if not self.take(",|=>"):
                    return ("commas", parts)
        if level == _TERNARY:
            yes = self.expression(_ASSIGN)
            self.expect(":")
            return ("cond", left, yes, self.expression(_TERNARY))
        right = self.expression({_ASSIGN: _ASSIGN, 22: _UNARY}.get(level, level + 1))
        if level == _ASSIGN:
            return ("assign", left, right) if operator == "=" else ("update", operator, left, right)
        if operator in _LOGIC:
            return ("logic", _LOGIC[operator], left, right)
        if operator in ("=~", "!~"):
            if right[0] not in ("match", "substitute", "translate"):
                right = ("match", TOPIC, right, "")
            bound = (right[0], left, *right[2:])
            return bound if operator == "=~" else ("not", bound)
        if operator == ".":
            return ("concat", [*(left[1] if left[0] == "concat" else [left]), right])
        if level in (13, 14) and left[0] == "binary" and _LEVELS[left[1]] == level:
            return ("logic", "&&", left, ("binary", operator, left[3], right))
        return ("range" if level == 8 else "binary", operator, left, right)

    def unary(self) -> Node:
        if found := self.take(_FILE_TESTS):
            operand = self.expression(_NAMED_UNARY) if self.starts_term() else TOPIC
            return ("file_test", found[1], operand)
        if found := self.take(r"-([A-Za-z_]\w*)(?=\s*=>)"):
            return ("const", found[0])
        if self.take(r"not\b(?!\s*=>)"):
            return ("not", self.expression(_COMMA))
        if found := self.take(r"\+\+|--|[-+!~\\]"):
            operand = self.expression(_UNARY + 2 * (len(found[0]) == 2))
            if len(found[0]) == 2:
                return ("step", found[0], operand, False)
            kinds = {"-": "negate", "!": "not", "~": "invert", "\\": "ref"}
            return operand if found[0] == "+" else (kinds[found[0]], operand)
        node = self._postfix(self._primary())
        found = self.take(r"\+\+|--")
        return ("step", found[0], node, True) if found else node

    def _postfix(self, node: Node) -> Node:
        while True:
            arrow = self.accept("->")
            if not arrow and node[0] == "list" and self.accept("["):
                node = ("list_slice", node, self.enclosed("]"))
            elif not arrow and node[0] not in ("element", "entry", "call_ref"):
                return node
            elif self.sees(r"[{[]"):
                node = self.subscripted(node)
            elif self.accept("("):
                node = ("call_ref", node, self.enclosed(")"))
            elif not arrow:
                return node
            elif found := self.take(r"([@%$])\*|\$#\*"):
                node = ("deref", found[1] or "@", node)
                node = node if found[1] else ("last_index", node)
            else:
                name = (self.take(WORD.pattern) or self.fail())[0]
                args = flattened(self.enclosed(")")) if self.accept("(") else []
                node = ("method", node, name, args)

    def _primary(self) -> Node:
        char = self.skip()
        if char and char in "$@%":
            return self.variable()
        if char == "&":
            name = self.variable()
            args = self.enclosed(")") if self.accept("(") else None
            return ("call", name[1][1:], args) if name[0] == "var" else ("call_ref", name[2], args)
        if char in _QUOTES:
            return self.quoted(_QUOTES[char])
        if char == "/":
            return self.pattern_operator("m")
        if char and char in "([{":
            self.at += 1
            inside = self.enclosed({"(": ")", "[": "]", "{": "}"}[char])
            if char == "(":
                return ("list", inside[1] if inside[0] == "commas" else [inside])
            return ("new_array" if char == "[" else "new_hash", inside)
        if found := self.take(_NUMBER):
            return ("const", _number(found))
        if char == "<":
            return self._angles()
        if found := self.take(r"\*([A-Z]+)\b"):
            return ("handle", found[1])
        return self._word((self.take(WORD.pattern) or self.fail())[0])

    def _angles(self) -> Node:
        if found := self.take(r"""<<(~?)(?:(["'])(.*?)\2|([A-Za-z_]\w*))"""):
            return self.here_document(found)
        if found := self.take(r"<<>>|<(\$?)(\w*)>"):
            handle = ("var", f"${found[2]}") if found[1] else ("handle", found[2] or "ARGV")
            return ("func", "readline", [handle])
        return ("func", "glob", [self.quoted("qq")])

    def _word(self, word: str) -> Node:
        word = word.removeprefix("CORE::")
        if self.touches(r"\s*=>"):
            return ("const", word)
        if word in ("q", "qq", "qw", "qx", "m", "qr", "s", "tr", "y"):
            if self.touches(r"\s"):
                self.skip()
            if word[0] == "q" and word != "qr":
                return self.quoted(word)
            return self.pattern_operator("tr" if word == "y" else word)
        if word in ("my", "our", "state"):
            return self.declaration(word)
        if word in ("do", "eval"):
            if self.skip() != "{":
                raise Unmodelled(f"{word} of a {'file' if word == 'do' else 'string'}")
            return (word, self.block())
        if word in ("next", "last"):
            label = self.take(r"[A-Z][A-Z\d_]*\b")
            return ("jump", word, label[0] if label else "")
        if word == "sub":
            return ("sub", self.sub_body())
        if word == "local":
            return ("local", self.expression(_UNARY))
        if word == "return":
            return ("return", self.expression(_COMMA) if self.starts_term() else NOTHING)
        if word == "__LINE__":
            return ("const", self.line)
        return self._call(word)

    def declaration(self, kind: str) -> Node:
        if found := self.take(r"[$@%][A-Za-z_]\w*"):
            return ("declare", kind, found[0])
        self.expect("(")
        parts: list[Node] = []
        while found := self.take(r"([$@%][A-Za-z_]\w*|undef)\s*,?"):
            parts.append(
                ("func", "undef", []) if found[1] == "undef" else ("declare", kind, found[1])
            )
        self.expect(")")
        return ("list", parts)

    def _arguments(self, parenthesised: bool) -> list[Node]:
        if parenthesised:
            inside = self.enclosed(")")
        else:
            inside = self.expression(_COMMA) if self.starts_term() else ("commas", [])
        return inside[1] if inside[0] == "commas" or inside == NOTHING else [inside]

    def _call(self, word: str) -> Node:
        context = self.context
        name = context.imported.get(word, word)
        if "::" in word and word.rpartition("::")[0] not in context.modules:
            name = ""
        if word in ("print", "printf") or (word == "say" and context.has_say):
            return self._print(word)
        if name in BLOCK_FUNCTIONS:
            return self._with_block(name)
        if name in FUNCTIONS or name in _SPECIAL:
            return self._builtin(name)
        if word in context.constants:
            self.take(r"\(\s*\)")
            return ("call", word, NOTHING)
        if word in LEFT_OUT or ("::" in word and not self.sees("->")):
            raise Unmodelled(f"`{word}`")
        if (parenthesised := self.accept("(")) or word in context.subs:
            return ("call", word, ("list", self._arguments(parenthesised)))
        return ("bareword", word)

    def _builtin(self, name: str) -> Node:
        shapes = "$" if name in _SPECIAL else FUNCTIONS[name].shapes.replace(";", "")
        if self.accept("("):
            args = self._arguments(True)
            return ("func", name, [NOTHING] if name == "eof" and not args else args)
        if len(shapes) > 1 or shapes in ("@", "L"):
            return ("func", name, self._arguments(False))
        given = shapes and self.starts_term() and not self.sees(r"//|<\s*\d|[-+%/]\s")
        return ("func", name, [self.expression(_NAMED_UNARY)] if given else [])

    def _print(self, name: str) -> Node:
        parenthesised, start = self.accept("("), self.at
        handle: Node | None = None
        if self.skip() == "{":
            handle = ("do", self.block())
        elif (found := self.take(_HANDLE)) and found[1] not in self.context.constants:
            handle = ("handle", found[1])
        elif found := self.take(r"(\$\w+)\s+(?=[\w\"'$@\\]|<<[\"'A-Z~])"):
            handle = ("var", found[1]) if self.starts_term() and not self.sees(r"x\d") else None
        self.at = self.at if handle else start
        return ("print", name, handle, ("list", self._arguments(parenthesised) or [TOPIC]))

    def _with_block(self, name: str) -> Node:
        parenthesised = self.accept("(")
        body: Node | None = None
        # As Perl guesses, these begin a hash and not a block.
        is_hash = name == "map" and self.sees(r"""\{\s*(?:\w+|"[^"$@]*"|'[^']*')\s*=>.*?\}\s*,""")
        if self.skip() == "{" and not is_hash:
            body = ("do", self.block())
            self.accept(",")
        elif name != "sort":
            body = self.expression(_ASSIGN)
            self.take(",|=>")
            body = ("do", body[1]) if body[0] == "sub" else body
        elif found := self.take(r"(\$\w+)\s+(?=[@(\w])"):
            body = ("call_ref", ("var", found[1]), NOTHING)
        elif (found := self.sees(r"(\w+)\s+(?=[@(\w])")) and not self._is_builtin(found[1]):
            self.at, body = found.end(), ("call", found[1], NOTHING)
        return ("with_block", name, body, ("list", self._arguments(parenthesised)))

    def _is_builtin(self, word: str) -> bool:
        name = self.context.imported.get(word, word)
        return name in FUNCTIONS or name in BLOCK_FUNCTIONS or name == "qw"


def _number(found: re.Match[str]) -> int | float:
    for digits, base in zip(found.groups(), (16, 2, 8), strict=True):
        if digits:
            return fitted(int("0" + digits.replace("_", ""), base))
    return parse_number(found[0].replace("_", ""))
