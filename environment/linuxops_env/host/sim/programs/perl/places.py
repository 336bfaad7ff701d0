"""Compiles variables, elements and assignments to them."""

from collections.abc import Callable
from typing import Final

from linuxops_env.host.sim.programs.perl import access
from linuxops_env.host.sim.programs.perl.code import Expr, constant, performed
from linuxops_env.host.sim.programs.perl.interpreter import Interpreter
from linuxops_env.host.sim.programs.perl.library import FUNCTIONS
from linuxops_env.host.sim.programs.perl.operators import (
    NUMERIC_NAMES,
    OPERATORS,
    TEXTUAL_NAMES,
    increment,
)
from linuxops_env.host.sim.programs.perl.patterns import match_variable, set_position
from linuxops_env.host.sim.programs.perl.scanner import TOPIC, Node
from linuxops_env.host.sim.programs.perl.scopes import MAKERS, Scopes
from linuxops_env.host.sim.programs.perl.values import (
    Array,
    Box,
    Hash,
    Unmodelled,
    Value,
    fitted,
    looks_numeric,
    whole,
)

_KINDS: Final[dict[str, type[Box | Array | Hash]]] = {"$": Box, "@": Array, "%": Hash}
_PLACES: Final = ("var", "declare", "deref", "element", "entry", "local", "assign", "update")


def sigil_of(node: Node) -> str:
    """`$` for whatever names one scalar, `@` or `%` for a whole variable, and otherwise nothing."""
    if node[0] == "assign" and node[1][0] in ("last_index", "func", "cond"):
        return "$"
    if node[0] in ("local", "assign", "update"):
        inner = node[2] if node[0] == "update" else node[1]
        return sigil_of(inner) or "$" * (node[0] == "update")
    if node[0] in ("element", "entry"):
        return "$"
    if node[0] in ("var", "deref", "declare"):
        return str(node[2 if node[0] == "declare" else 1][0])
    return ""


def is_list_target(node: Node) -> bool:
    if node[0] == "local":
        return is_list_target(node[1])
    return node[0] in ("list", "slice", "entries") or sigil_of(node) in ("@", "%")


def unwrapped(node: Node) -> Node:
    while node[0] == "list" and len(node[1]) == 1:
        node = node[1][0]
    return node


class Places(Scopes):
    def place(self, node: Node, create: bool = True) -> Expr:
        """The box, array or hash that a node names. Anything else is put in a box of its own."""
        node = unwrapped(node)
        self.descend()
        if node[0] in _PLACES:
            expr: Expr = getattr(self, f"_{node[0]}_place")(node, create)
        elif node[0] == "last_index" or node[:2] == ("func", "substr"):
            raise Unmodelled("this way of changing `$#array` or `substr`")
        else:
            expr = self.op(lambda perl, value: Box(value), self.scalar(node))
        self.depth -= 1
        return expr

    def box(self, node: Node) -> Expr:
        """A scalar that is to be changed."""
        inner = unwrapped(node)
        if inner[0] == "cond":
            return self.chosen(self.scalar(inner[1]), self.box(inner[2]), self.box(inner[3]))
        if sigil_of(inner) != "$" and inner[0] != "step":
            raise Unmodelled("changing this kind of value")
        return self.place(inner)

    def subject(self, node: Node) -> Expr:
        """A box to read from, which is the variable's own if there is one."""
        node = unwrapped(node)
        if node[0] in ("element", "entry"):
            alias = access.element_alias if node[0] == "element" else access.entry_alias
            return self.op(alias, self.place(node[1]), self.key(node))
        if sigil_of(node) == "$":
            return self.place(node, False)
        return self.op(lambda perl, value: Box(value), self.scalar(node))

    def key(self, node: Node) -> Expr:
        if node[0] == "entry" and node[2][0] == "commas":
            return self.scalar(("func", "join", [("var", "$;"), node[2]]))
        return self.checked(node[2], "hash element" if node[0] == "entry" else "array element")

    def _var_place(self, node: Node, create: bool) -> Expr:
        if reader := match_variable(node[1]):
            return Expr(reader, size=3)
        if node[1] == "$|":
            return Expr(lambda perl: perl.selected.unbuffered)
        return self._at(self.resolve(node[1]))

    def _at(self, where: int | str) -> Expr:
        if isinstance(where, int):
            return Expr(lambda perl: perl.pad[where])
        return Expr(lambda perl: perl.globals[where])

    def _declare_place(self, node: Node, create: bool) -> Expr:
        _, kind, name = node
        if kind != "my":
            where = name if kind == "our" else self.unique(name[0])
            self.globals[where], self.pad.blocks[-1][name] = None, where
            return self._at(where)
        make, in_main = MAKERS[name[0]], self.pad is self.main
        slot = self.pad.blocks[-1][name] = self.pad.add(make)

        def renew(perl: Interpreter) -> Value:
            if in_main and slot in perl.undeclared:
                del perl.undeclared[slot]
            else:
                perl.pad[slot] = make()
            return perl.pad[slot]

        return Expr(renew, size=2)

    def _deref_place(self, node: Node, create: bool) -> Expr:
        kind, inner = _KINDS[node[1]], unwrapped(node[2])
        strict = self.pragmas.get("refs", self.pragmas["strict"])
        if not create or sigil_of(inner) != "$":
            found = self.scalar(inner)
            return self.op(lambda perl, value: access.follow(perl, value, kind, strict), found)

        def vivify(perl: Interpreter, box: Box) -> Value:
            if box.value is None:
                perl.allocated += 200
                box.value = kind()
            return access.follow(perl, box.value, kind, strict)

        return self.op(vivify, self.place(inner))

    def _element_place(self, node: Node, create: bool) -> Expr:
        return self.op(access.element_box, self.place(node[1]), self.key(node))

    def _entry_place(self, node: Node, create: bool) -> Expr:
        return self.op(access.entry_box, self.place(node[1]), self.key(node))

    def _local_place(self, node: Node, create: bool) -> Expr:
        inner = unwrapped(node[1])
        self.undoable, self.localised = self.undoable + 1, self.localised + 1
        if inner[0] == "entry":
            return self.op(
                lambda perl, table, key: perl.hide(table.items, perl.text(key), Box()),
                self.place(inner[1]),
                self.key(inner),
            )
        if inner == ("var", "$|"):
            return self.place(inner)
        name = self.resolve(inner[1]) if inner[0] == "var" else 0
        if isinstance(name, int):
            raise Unmodelled("this use of `local`")
        make = MAKERS[name[0]]
        return Expr(lambda perl: perl.hide(perl.globals, name, make()), size=3)

    def targets(self, node: Node) -> Expr:
        """The boxes, arrays and hashes on the left of a list assignment."""
        if node[0] == "local" and node[1][0] == "list":
            node = ("list", [("local", part) for part in node[1][1]])
        if node[0] in ("list", "commas"):
            return self.op(access.chained, *map(self.targets, node[1]))
        if node[0] in ("slice", "entries"):
            return self.several(
                access.element_box if node[0] == "slice" else access.entry_box, node
            )
        return self.op(lambda perl, place: [place], self.place(node))

    def several(self, reach: Callable[..., Value], node: Node) -> Expr:
        def run(perl: Interpreter, container: Value, keys: list[Value]) -> list[Value]:
            perl.make_list(2 * len(keys))
            return [reach(perl, container, key) for key in keys]

        return self.op(run, self.place(node[1]), self.items(node[2]))

    def aliases(self, node: Node) -> Expr:
        """A list as boxes, through which its variables can be changed."""
        node = unwrapped(node)
        if node[0] in ("list", "commas"):
            return self.op(access.chained, *map(self.aliases, node[1]))
        if node[0] in ("slice", "entries"):
            alias = access.element_alias if node[0] == "slice" else access.entry_alias
            return self.several(alias, node)
        if node[:2] == ("func", "values") and node[2] and sigil_of(node[2][0]) == "%":
            table = self.place(node[2][0])
            return self.op(lambda perl, it: access.boxes_of(perl, [*it.items.values()]), table)
        if node[0] == "assign" and is_list_target(node[1]):
            return self.list_assignment(node, lambda perl, count, targets: _spread(perl, targets))
        if node[:2] == ("with_block", "grep"):
            return self.with_block(node, True, aliased=True)
        if sigil := sigil_of(node):
            return self.op(
                access.boxes_of, self.subject(node) if sigil == "$" else self.place(node)
            )
        return self.op(access.boxed, self.items(node))

    def with_block(self, node: Node, many: bool, aliased: bool = False) -> Expr:
        raise NotImplementedError

    # Assignments

    def list_assignment(self, node: Node, result: Callable[..., Value]) -> Expr:
        """`result` takes the number of values, and the targets."""
        source = node[2]
        scalars = node[1][0] == "list" and all(sigil_of(part) == "$" for part in node[1][1])
        if scalars and source[:2] == ("func", "split") and len(source[2]) < 3:
            args = [*source[2], *[("const", " "), TOPIC][len(source[2]) :]]
            source = ("func", "split", [*args, ("const", len(node[1][1]) + 1)])
        return self.op(
            lambda perl, values, to: result(perl, access.assign_list(perl, values, to), to),
            self.items(source),
            self.targets(node[1]),
            work=3,
        )

    def _assign_place(self, node: Node, create: bool) -> Expr:
        _, target, source = node
        if target[:2] == ("declare", "state"):
            first_time = ("not", ("step", "++", ("var", self._hidden_scalar()), True))
            test, values = self.scalar(first_time), self.value(source, target[2][0] != "$")
            variable = self.place(target)
            if target[2][0] == "$":
                start = self.op(access.assign, values, variable)
            else:
                start = self.op(
                    lambda perl, new, to: access.assign_list(perl, new, [to]), values, variable
                )
            return self.after(performed(self.chosen(test, start, constant(None))), variable)
        if is_list_target(target):
            return self.list_assignment(node, lambda perl, count, targets: targets[0])
        value = self.scalar(source)
        if target[0] == "last_index":
            return self.op(_set_last_index, value, self.place(target[1]))
        if target[:2] == ("func", "pos"):
            return self.op(set_position, value, self.box((target[2] or [TOPIC])[0]))
        if target[:2] == ("func", "substr") and len(target[2]) in (2, 3):
            args = [self.box(target[2][0]), *map(self.scalar, target[2][1:]), constant(None)]
            splice = FUNCTIONS["substr with replacement"].run
            return self.op(lambda perl, new, *old: Box(splice(perl, *old, new)), value, *args[:3])
        if target[0] == "var" and target[1] in ("$0", "$<", "$>", "$(", "$)"):
            raise Unmodelled(f"setting {target[1]}")
        return self.op(access.assign, value, self.box(target))

    def _hidden_scalar(self) -> str:
        name = self.unique("$")
        self.pad.blocks[-1][name] = name
        return name

    def _update_place(self, node: Node, create: bool) -> Expr:
        mark, target, source = node[1][:-1], node[2], node[3]
        if target[0] == "last_index" or sigil_of(target) in ("@", "%"):
            inner = ("list", [target]) if mark == "x" else target
            kind = "logic" if mark in ("||", "&&", "//") else "binary"
            return self.place(("assign", target, (kind, mark, inner, source)))
        if mark in ("||", "&&", "//"):
            code, box = self.kept(self.box(target))
            is_set = (lambda perl, it: it.value is not None) if mark == "//" else _content
            test, change = self.op(is_set, box), self.op(access.assign, self.scalar(source), box)
            arms = (change, box) if mark == "&&" else (box, change)
            return self.after(code, self.chosen(test, *arms))
        operate = OPERATORS[mark]

        def update(perl: Interpreter, box: Box, value: Value) -> Box:
            box.value = operate(perl, box.value, value)
            return box

        return self.op(update, self.box(target), self.operand(source, mark), work=2)

    def _step(self, node: Node, many: bool) -> Expr:
        _, mark, target, late = node
        if target[0] == "last_index":
            return self.scalar(("update", f"{mark[0]}=", target, ("const", 1)))

        def step(perl: Interpreter, box: Box) -> Value:
            old = box.value
            box.value = increment(perl, old) if mark == "++" else fitted(perl.number(old) - 1)
            return box.value if not late else 0 if old is None and mark == "++" else old

        return self.op(step, self.box(target), work=2)

    # Warnings

    def operand(self, node: Node, mark: str, alone: bool = True) -> Expr:
        if mark in NUMERIC_NAMES:
            return self.checked(node, NUMERIC_NAMES[mark], numeric=True, alone=alone)
        return (
            self.checked(node, TEXTUAL_NAMES[mark], alone=alone)
            if mark in TEXTUAL_NAMES
            else self.scalar(node)
        )

    def checked(
        self, node: Node, operation: str, *, numeric: bool = False, alone: bool = True
    ) -> Expr:
        """A scalar that, under `use warnings`, complains of being undef or no number.

        Perl can name a missing element only if it is `alone` in being able to be undef.
        """
        value = self.scalar(node)
        if not self.pragmas["warnings"] or (node[0] == "const" and not numeric):
            return value
        name = self._namer(unwrapped(node), alone)

        def check(perl: Interpreter, found: Value) -> Value:
            if found is None:
                perl.warn(f"Use of uninitialized value {name(perl)}in {operation}")
            elif numeric and type(found) is str and not looks_numeric(perl.text(found)):
                shown = found[:32].replace("\\", "\\\\").replace("\n", "\\n").replace("\t", "\\t")
                more = "..." * (len(found) > 32)
                perl.warn(f'Argument "{shown}"{more} isn\'t numeric in {operation}')
            return found

        return self.op(check, value)

    def _namer(self, node: Node, alone: bool) -> Callable[[Interpreter], str]:
        if node[0] == "var":
            return lambda perl: f"{node[1]} "
        if not alone or node[0] not in ("element", "entry") or node[2][0] not in ("const", "var"):
            return lambda perl: ""
        container, key = node[1], self.scalar(node[2]).run
        if container[0] == "deref" and container[2][0] != "var":
            return lambda perl: ""
        name = container[1][1:] if container[0] == "var" else container[2][1]
        form = '${}{{"{}"}} ' if node[0] == "entry" else "${}[{}] "
        return lambda perl: form.format(name, perl.text(key(perl)))


def _content(perl: Interpreter, box: Box) -> Value:
    return box.value


def _spread(perl: Interpreter, targets: list[Value]) -> list[Box]:
    return [box for target in targets for box in access.boxes_of(perl, target)]


def _set_last_index(perl: Interpreter, index: Value, array: Array) -> Box:
    access.resize(perl, array, whole(perl.number(index)) + 1)
    return Box(index)
