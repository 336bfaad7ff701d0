"""Compiles expressions, in scalar or list context."""

from collections.abc import Callable
from typing import Final

from linuxops_env.host.sim.programs.perl import access, patterns, table
from linuxops_env.host.sim.programs.perl.code import Expr, constant
from linuxops_env.host.sim.programs.perl.interpreter import Interpreter
from linuxops_env.host.sim.programs.perl.operators import (
    CONCATENATION,
    OPERATORS,
    invert,
    negate,
    repeat,
    span,
)
from linuxops_env.host.sim.programs.perl.places import Places, is_list_target, sigil_of, unwrapped
from linuxops_env.host.sim.programs.perl.scanner import Node
from linuxops_env.host.sim.programs.perl.values import (
    Array,
    Box,
    Unmodelled,
    Value,
    truth,
)

# The kinds of node that give one value in any context.
_SINGLE_WORDS: Final = """
const concat element entry last_index not negate invert step new_array new_hash sub qr substitute
translate file_test print bareword handle method
"""
_SINGLE: Final = frozenset(_SINGLE_WORDS.split())
# Which values on the left of a logical operator are its result.
_STOPS: Final[dict[str, Callable[[Value], bool]]] = {
    "&&": lambda value: not truth(value),
    "||": truth,
    "//": lambda value: value is not None,
}


class Expressions(Places):
    def value(self, node: Node, many: bool) -> Expr:
        self.descend()
        kind = node[0]
        if kind in ("var", "declare", "deref", "local", "assign", "update"):
            expr = self._variable(node, many)
        else:
            expr = getattr(self, f"_{kind}" if kind != "with_block" else kind)(node, many)
            if kind in _SINGLE:
                expr = self.single(expr, many)
        self.depth -= 1
        return expr

    def single(self, expr: Expr, many: bool) -> Expr:
        run = expr.run
        return expr._replace(run=lambda perl: [run(perl)]) if many else expr

    def plural(self, expr: Expr, many: bool) -> Expr:
        return expr if many else self.op(table.last, expr)

    def _variable(self, node: Node, many: bool) -> Expr:
        if node[0] == "assign" and is_list_target(node[1]) and node[1][:2] != ("declare", "state"):
            if many:
                return self.op(access.values_of, self.aliases(node))
            return self.list_assignment(node, lambda perl, count, targets: count)
        if node[0] == "local" and node[1][0] == "list":
            return self.plural(self.op(lambda perl, _: [], self.targets(node)), many)
        place = self.place(node, False)
        run, sigil = place.run, sigil_of(node)
        if sigil not in ("@", "%"):
            return self.single(place._replace(run=lambda perl: run(perl).value), many)
        if many:
            return self.op(access.values_of, place)
        return place._replace(run=lambda perl: len(run(perl).items))

    def _const(self, node: Node, many: bool) -> Expr:
        return constant(node[1])

    def _list(self, node: Node, many: bool) -> Expr:
        parts = node[1]
        if len(parts) == 1:
            return self.value(parts[0], many)
        if not many:
            return self.op(
                lambda perl, *values: table.last(perl, [*values]), *map(self.scalar, parts)
            )
        if all(part[0] in _SINGLE or (part[0] == "var" and part[1][0] == "$") for part in parts):
            return self.op(lambda perl, *values: [*values], *map(self.scalar, parts))
        return self.op(access.chained, *map(self.items, parts))

    _commas = _list

    def _concat(self, node: Node, many: bool) -> Expr:
        name = CONCATENATION if len(node[1]) > 1 else "string"
        alone = sum(part[0] != "const" for part in node[1]) == 1
        parts = [self.checked(part, name, alone=alone) for part in node[1]]
        return self.op(lambda perl, *values: perl.joined("", values), *parts, work=3)

    def _element(self, node: Node, many: bool) -> Expr:
        return self.op(access.element, self.place(node[1]), self.key(node))

    def _entry(self, node: Node, many: bool) -> Expr:
        return self.op(access.entry, self.place(node[1]), self.key(node))

    def _slice(self, node: Node, many: bool) -> Expr:
        return self.plural(self.several(access.element, node), many)

    def _entries(self, node: Node, many: bool) -> Expr:
        return self.plural(self.several(access.entry, node), many)

    def _pairs(self, node: Node, many: bool) -> Expr:
        pairs = self.several(lambda perl, it, key: [key, access.entry(perl, it, key)], node)
        return self.plural(self.op(lambda perl, lists: access.chained(perl, *lists), pairs), many)

    def _list_slice(self, node: Node, many: bool) -> Expr:
        def pick(perl: Interpreter, values: list[Value], places: list[Value]) -> list[Value]:
            array = perl.array_of(values)
            perl.make_list(len(places))
            return [access.element(perl, array, at) for at in places] if values else []

        return self.plural(self.op(pick, self.items(node[1]), self.items(node[2])), many)

    def _last_index(self, node: Node, many: bool) -> Expr:
        return self.op(lambda perl, array: len(array.items) - 1, self.place(node[1]))

    def _new_array(self, node: Node, many: bool) -> Expr:
        return self.op(lambda perl, values: perl.array_of(values), self.items(node[1]), work=4)

    def _new_hash(self, node: Node, many: bool) -> Expr:
        return self.op(lambda perl, values: perl.hash_of(values), self.items(node[1]), work=4)

    def _ref(self, node: Node, many: bool) -> Expr:
        inner = node[1]
        if inner[0] == "list" and len(inner[1]) > 1:
            return self.value(("list", [("ref", part) for part in inner[1]]), many)
        if inner[0] == "list":
            return self.plural(self.aliases(inner), many)
        if inner[0] == "call" and inner[2] is None:
            return self.single(Expr(lambda perl: perl.globals.get(f"&{inner[1]}")), many)
        if inner[0] == "handle":
            return self.value(inner, many)
        return self.single(self.place(inner), many)

    def _not(self, node: Node, many: bool) -> Expr:
        return self.op(lambda perl, value: not truth(value), self.scalar(node[1]))

    def _negate(self, node: Node, many: bool) -> Expr:
        return self.op(negate, self.scalar(node[1]))

    def _invert(self, node: Node, many: bool) -> Expr:
        return self.op(invert, self.scalar(node[1]))

    def _binary(self, node: Node, many: bool) -> Expr:
        _, mark, left, right = node
        if mark == "x" and many and left[0] == "list":
            return self.op(repeat, self.items(left), self.scalar(right))
        alone = "const" in (left[0], right[0])
        operands = self.operand(left, mark, alone), self.operand(right, mark, alone)
        return self.single(self.op(OPERATORS[mark], *operands, work=2), many)

    def _logic(self, node: Node, many: bool) -> Expr:
        _, mark, left, right = node
        first, second = self.scalar(left), self.value(right, many)
        stops = _STOPS[mark]
        if second.before:
            code, kept = self.kept(first)
            test = self.op(lambda perl, value: stops(value), kept)
            return self.after(code, self.chosen(test, self.single(kept, many), second))
        one, other = first.run, second.run

        def run(perl: Interpreter) -> Value:
            value = one(perl)
            return other(perl) if not stops(value) else [value] if many else value

        return Expr(run, first.before, 1 + first.size + second.size)

    def _cond(self, node: Node, many: bool) -> Expr:
        test = self.scalar(node[1])
        return self.chosen(test, self.value(node[2], many), self.value(node[3], many))

    def _range(self, node: Node, many: bool) -> Expr:
        if not many:
            return self._flip_flop(node)

        def listed(perl: Interpreter, first: Value, last: Value) -> list[Value]:
            values = span(perl, first, last)
            perl.make_list(len(values))
            return list(values)

        return self.op(listed, self.scalar(node[2]), self.scalar(node[3]))

    def _flip_flop(self, node: Node) -> Expr:
        count = ("var", self._hidden_scalar())
        start, stop = (
            ("binary", "==", side, ("var", "$.")) if side[0] == "const" else side
            for side in node[2:]
        )
        go_on: Node = ("step", "++", count, False)
        reset = ("assign", count, ("const", 0))
        finish = ("concat", [go_on, ("commas", [reset, ("const", "E0")])])
        if node[1] == "...":
            begin = ("cond", start, go_on, ("const", ""))
            return self.scalar(("cond", count, ("cond", stop, finish, go_on), begin))
        active = ("logic", "||", count, start)
        return self.scalar(("cond", active, ("cond", stop, finish, go_on), ("const", "")))

    # Patterns

    def pattern(self, node: Node, flags: str) -> Expr:
        if node[0] == "const":
            compiled = patterns.compile_pattern(
                str(node[1]), flags, f" at {{script}} line {self.line}.\n"
            )
            self.cost += compiled.regex.compile_cost
            return constant(compiled)
        source = self.scalar(node)
        return self.op(lambda perl, it: patterns.pattern_from(perl, it, flags), source, work=6)

    def _bound(self, node: Node, operation: str, changes: bool) -> Expr:
        self.undoable += 1
        if changes:
            return self.box(node)
        if self.pragmas["warnings"] and operation:
            return self.op(lambda perl, value: Box(value), self.checked(node, operation))
        return self.subject(node)

    def _qr(self, node: Node, many: bool) -> Expr:
        flags = "".join(flag for flag in "msix" if flag in node[3])
        if node[2][0] == "const":
            self.pattern(node[2], flags)
        return self.op(lambda perl, it: patterns.quoted(perl.text(it), flags), self.scalar(node[2]))

    def _match(self, node: Node, many: bool) -> Expr:
        _, target, source, flags = node
        if source == ("const", ""):
            raise Unmodelled("the empty pattern")
        subject = self._bound(target, "" if "g" in flags else "pattern match (m//)", False)
        if "g" in flags:
            run = patterns.match_all if many else patterns.match_next
            return self.op(
                run, subject, self.pattern(source, flags), constant("c" in flags), work=4
            )
        method = patterns.match_groups if many else patterns.match_once
        return self.op(method, subject, self.pattern(source, flags), work=2)

    def _substitute(self, node: Node, many: bool) -> Expr:
        _, target, source, flags, replacement = node
        subject, pattern = self._bound(target, "", "r" not in flags), self.pattern(source, flags)
        new, depth = self.callback(replacement, False)
        return self.op(patterns.substitution(new, depth, flags), subject, pattern, work=2)

    def _translate(self, node: Node, many: bool) -> Expr:
        _, target, old, new, flags = node
        changes = "r" not in flags and bool(new or flags.strip("c"))
        subject = self.box(target) if changes else self.subject(target)
        return self.op(patterns.translation(old, new, flags), subject, work=3)

    def split(self, args: list[Node]) -> Expr:
        source = unwrapped(args[0]) if args else ("const", " ")
        text = self.checked(args[1] if args[1:] else ("var", "$_"), "split")
        limit = self.scalar(args[2]) if args[2:] else constant(0)
        if source[0] == "match":
            pattern = self.pattern(source[2], source[3] + "m" * (source[2] == ("const", "^")))
        else:
            pattern = self.op(
                lambda perl, it: None if it == " " else patterns.pattern_from(perl, it, ""),
                self.scalar(source),
            )
        return self.op(patterns.split, pattern, text, limit, work=4)

    def container(self, node: Node, sigils: str, function: str) -> Expr:
        if sigil_of(unwrapped(node)) not in tuple(sigils):
            raise Unmodelled(f"this argument of `{function}`")
        return self.place(node)


def emptied(perl: Interpreter, thing: Value) -> None:
    if type(thing) is Box:
        thing.value = None
    else:
        thing.items = [] if type(thing) is Array else {}
