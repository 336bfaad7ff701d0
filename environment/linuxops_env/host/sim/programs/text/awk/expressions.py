"""Translates expressions. What can pause is written out first, as statements, into the frame."""

from collections.abc import Callable, Sequence
from typing import Final, NamedTuple

from linuxops_env.host.sim.programs.text.awk.patterns import quoted
from linuxops_env.host.sim.programs.text.awk.symbols import (
    FIRST_LOCAL,
    FNR,
    LAST_ACTIVE,
    NF,
    Symbols,
)
from linuxops_env.host.sim.programs.text.awk.tree import Node, Unsupported
from linuxops_env.host.sim.programs.text.awk.values import string
from linuxops_env.host.sim.programs.text.awk.writer import Writer

# What Python code gives: a float, a bool, any str that awk takes as a string, or any scalar.
NUMBER, TRUTH, TEXT, ANY = range(4)
_DIVISIONS: Final = {"/": "divide", "%": "remainder", "^": "power"}
Translation = Callable[[Node], str]


class Code(NamedTuple):
    text: str
    type: int


class Place(NamedTuple):
    """What can be assigned to. `steps` are run first, once."""

    steps: list[str]
    read: Code
    # An expression that assigns, with {} for the value.
    write: str
    # The target of a Python assignment, if that is enough.
    target: str = ""


class Expressions:
    def __init__(self, symbols: Symbols, function: str, folds: bool) -> None:
        self.symbols, self.function = symbols, function
        self.constants: dict[str, object] = {}
        # Whether IGNORECASE may be set.
        self.folds = folds
        self.out = Writer(FIRST_LOCAL + len(symbols.locals[function]))

    def constant(self, value: object) -> str:
        if isinstance(value, str):
            self.out.cost += len(value) >> 6
        name = f"k{len(self.constants)}"
        self.constants[name] = value
        return name

    def code(self, node: Node) -> Code:
        translate: Callable[[Node], Code] = getattr(self, f"_{node.kind}")
        return translate(node)

    def priced(self, cost: int, text: str, type: int) -> Code:
        self.out.cost += cost
        return Code(text, type)

    def in_order(self, nodes: Sequence[Node], *ways: Translation) -> list[str]:
        """Operands, the last way serving for all the rest. Those before a pause are kept."""
        last = max((at for at, node in enumerate(nodes) if node.pauses), default=0)
        codes = []
        for at, node in enumerate(nodes):
            code = ways[min(at, len(ways) - 1)](node)
            codes.append(self.out.keep(code) if at < last else code)
        return codes

    # Conversions

    def as_number(self, code: Code) -> str:
        if code.type == ANY:
            name = self.out.name()
            self.out.cost += 1
            return f"({name} if ({name}:={code.text}).__class__ is float else R.number({name}))"
        return ("{}", "float({})", "R.number({})")[code.type].format(code.text)

    def as_text(self, code: Code) -> str:
        if code.type == TEXT:
            return code.text
        self.out.cost += 2
        return f"R.text({self.as_value(code)})"

    def as_value(self, code: Code) -> str:
        if code.type == TEXT and code.text not in self.constants:
            self.out.cost += 2
            return f"string({code.text})"
        return f"float({code.text})" if code.type == TRUTH else code.text

    def number(self, node: Node) -> str:
        return self.as_number(self.code(node))

    def text(self, node: Node) -> str:
        return self.as_text(self.code(node))

    def value(self, node: Node) -> str:
        return self.as_value(self.code(node))

    def shown(self, node: Node) -> str:
        """For what makes no difference between strings and input."""
        code = self.code(node)
        return code.text if code.type == TEXT else self.as_value(code)

    def truth(self, node: Node) -> str:
        code = self.code(node)
        self.out.cost += 2 * (code.type == ANY)
        return f"R.truth({code.text})" if code.type == ANY else code.text

    def regex(self, node: Node) -> str:
        """The text of a regex."""
        return self.constant(node.text) if node.kind == "regex" else self.text(node)

    # Variables, elements and fields

    def home(self, node: Node) -> tuple[str, int]:
        if node.text in ("SYMTAB", "FUNCTAB", "LINT"):
            raise Unsupported(node.text)
        local = self.symbols.locals[self.function].get(node.text)
        return ("F", local) if local else ("G", self.symbols.slots[node.text])

    def is_open(self, node: Node) -> bool:
        if node.kind == "variable":
            return self.symbols.is_open(node.text, self.function)
        return node.kind == "element" and self.symbols.nested

    def address(self, node: Node) -> str:
        """The holder, key and name of a variable or element, as arguments."""
        self.out.cost += 3
        if node.kind == "element":
            return "{},{},''".format(*self.in_order(node.kids, self.array, self.text))
        return "{},{},".format(*self.home(node)) + self.constant(node.text)

    def array(self, node: Node) -> str:
        if node.kind == "element":
            return f"R.array({self.address(node)})"
        holder, slot = self.home(node)
        name, label = self.out.name(), self.constant(node.text)
        found = f"({name}:={holder}[{slot}]).__class__ is Array"
        return f"({name} if {found} else R.array({holder},{slot},{label}))"

    def place(self, node: Node) -> Place:
        if node.kind == "field":
            at = self.out.name()
            self.out.cost += 8
            steps = [f"({at}:={self._field_number(node)})"]
            return Place(steps, Code(f"R.field({at})", ANY), f"R.set_field({at},{{}})")
        if node.kind == "element":
            holder, key = self.out.name(), self.out.name()
            array, text = self.in_order(node.kids, self.array, self.text)
            steps, label = [f"({holder}:={array})", f"({key}:={text})"], "''"
            self.out.cost += 3
        else:
            holder, slot = self.home(node)
            steps, key, label = [], str(slot), self.constant(node.text)
            if holder == "G" and slot <= LAST_ACTIVE:
                self.out.cost += 10
                return Place([], self.code(node), f"R.set_special({slot},{{}})")
        if self.is_open(node):
            self.out.cost += 4
            address = f"{holder},{key},{label}"
            return Place(steps, Code(f"R.scalar({address})", ANY), f"R.store({address},{{}})")
        target = f"{holder}[{key}]"
        return Place(steps, Code(target, ANY), f"put({holder},{key},{{}})", target)

    def _variable(self, node: Node) -> Code:
        holder, slot = self.home(node)
        if holder == "G" and slot == NF:
            return self.priced(3, "R.count_fields()", NUMBER)
        if holder == "G" and slot <= FNR:
            return Code(f"G[{slot}]", NUMBER)
        if self.is_open(node):
            return Code(f"R.scalar({self.address(node)})", ANY)
        return Code(f"{holder}[{slot}]", ANY)

    def _element(self, node: Node) -> Code:
        if self.symbols.nested:
            return Code(f"R.scalar({self.address(node)})", ANY)
        return self.priced(
            3, "{}[{}]".format(*self.in_order(node.kids, self.array, self.text)), ANY
        )

    def _field_number(self, node: Node) -> str:
        (index,) = node.kids
        if index.kind == "number" and index.number < 2**31:
            return self.constant(int(index.number))
        self.out.cost += 2
        return f"field_number({self.number(index)})"

    def _field(self, node: Node) -> Code:
        return self.priced(2, f"R.field({self._field_number(node)})", ANY)

    def assignment(self, node: Node, *, wanted: bool) -> Code:
        """If the value is not wanted, the assignment is written out as statements."""
        sign, given = node.text, self.out.name()
        right = Code("1.0", NUMBER) if node.kind == "step" else self.code(node.kids[1])
        value = self.as_number(right) if sign else self.as_value(right)
        if node.kids[0].pauses:
            value = self.out.keep(value)
        place = self.place(node.kids[0])
        steps, new = [f"({given}:={value})", *place.steps], given
        if sign:
            old, new = self.out.name(), self.out.name()
            steps.append(f"({old}:={self.as_number(place.read)})")
            if sign in _DIVISIONS:
                self.out.cost += 2
                steps.append(f"({new}:={_DIVISIONS[sign]}({old},{given},'='))")
            else:
                steps.append(f"({new}:={old}{sign}{given})")
        self.out.cost += 1
        if not wanted:
            write = f"{place.target}={new}" if place.target else place.write.format(new)
            self.out.emit("; ".join([*steps, write]))
            return right
        steps += [place.write.format(new), old if node.kind == "step" else new]
        return self.priced(2, f"({','.join(steps)})[-1]", NUMBER if sign else ANY)

    def _assign(self, node: Node) -> Code:
        return self.assignment(node, wanted=True)

    _step = _assign

    # Operators

    def _number(self, node: Node) -> Code:
        return Code(self.constant(float(node.number)), NUMBER)

    def _string(self, node: Node) -> Code:
        return Code(self.constant(string(node.text)), TEXT)

    def _typed(self, node: Node) -> Code:
        return Code(f"Regexp({self.constant(node.text)})", ANY)

    def _group(self, node: Node) -> Code:
        return self.code(node.kids[0])

    def _given(self, node: Node) -> Code:
        """A node of the translator's own making, which holds Python code."""
        return Code(node.text, int(node.number))

    def _unary(self, node: Node) -> Code:
        if node.text == "!":
            return Code(f"(not {self.truth(node.kids[0])})", TRUTH)
        return Code(f"({node.text}{self.number(node.kids[0])})", NUMBER)

    def _arithmetic(self, node: Node) -> Code:
        first, *rest = self.in_order(node.kids, self.number)
        terms = "".join(sign + term for sign, term in zip(node.text, rest, strict=True))
        return self.priced(len(rest), f"({first}{terms})", NUMBER)

    def _divide(self, node: Node) -> Code:
        left, right = self.in_order(node.kids, self.number)
        return self.priced(
            8 if node.text == "^" else 3, f"{_DIVISIONS[node.text]}({left},{right})", NUMBER
        )

    def _join(self, node: Node) -> Code:
        return self.priced(
            4, f"R.join('',({','.join(self.in_order(node.kids, self._part))}))", TEXT
        )

    def _part(self, node: Node) -> str:
        """A text that need not be weighed, since the whole will be."""
        code, name = self.code(node), self.out.name()
        self.out.cost += 1
        if code.type != ANY:
            return self.as_text(code)
        return f"(R.text({name}) if ({name}:={code.text}).__class__ is float else {name})"

    def _subscripts(self, node: Node) -> Code:
        parts = ",".join(self.in_order(node.kids, self.text))
        return self.priced(4, f"R.join(R.subsep,({parts}))", TEXT)

    def _in(self, node: Node) -> Code:
        key, array = self.in_order(node.kids, self.text, self.array)
        return self.priced(2, f"({key} in {array})", TRUTH)

    def _compare(self, node: Node) -> Code:
        left, sign = self.code(node.kids[0]), node.text
        if node.kids[1].pauses:
            left = Code(self.out.keep(left.text), left.type)
        right = self.code(node.kids[1])
        types = left.type, right.type
        if max(types) <= TRUTH:
            return self.priced(1, f"({left.text}{sign}{right.text})", TRUTH)
        if TEXT in types and not self.folds:
            return self.priced(1, f"({self.as_text(left)}{sign}{self.as_text(right)})", TRUTH)
        one, other = self.out.name(), self.out.name()
        floats = (
            f"({one}:={self.as_value(left)}).__class__ is "
            f"({other}:={self.as_value(right)}).__class__ is float"
        )
        code = f"({one}{sign}{other} if {floats} else R.compare({one},{other}){sign}0)"
        return self.priced(1, code, TRUTH)

    def _regex(self, node: Node) -> Code:
        return self._test("R.record()", node)

    def _matches(self, node: Node) -> Code:
        text = self.text(node.kids[0])
        found = self._test(self.out.keep(text) if node.kids[1].pauses else text, node.kids[1])
        return found if node.text == "~" else Code(f"(not {found.text})", TRUTH)

    def _test(self, text: str, pattern: Node) -> Code:
        plain = pattern.text.isascii() and quoted(pattern.text) == pattern.text
        if pattern.kind == "regex" and plain and not self.folds:
            return self.priced(3, f"R.contains({text},{self.constant(pattern.text)})", TRUTH)
        return self.priced(3, f"R.matches({text},{self.regex(pattern)})", TRUTH)

    def _and(self, node: Node) -> Code:
        if not node.pauses:
            tests = f" {node.kind} ".join(self.truth(kid) for kid in node.kids)
            return self.priced(len(node.kids) // 2, f"(True if {tests} else False)", TRUTH)
        result, done = self.out.slot(), self.out.label()
        for kid in node.kids:
            self.out.emit(f"{result}=bool({self.truth(kid)})")
            self.out.jump(done, result if node.kind == "or" else f"not {result}")
        self.out.place(done)
        return Code(result, TRUTH)

    _or = _and

    def _ternary(self, node: Node) -> Code:
        test, one, other = node.kids
        condition = self.truth(test)
        if not one.pauses and not other.pauses:
            return self.priced(
                1, f"({self.value(one)} if {condition} else {self.value(other)})", ANY
            )
        result, otherwise, done = self.out.slot(), self.out.label(), self.out.label()
        self.out.jump(otherwise, f"not {condition}")
        self.out.emit(f"{result}={self.value(one)}")
        self.out.jump(done)
        self.out.place(otherwise)
        self.out.emit(f"{result}={self.value(other)}")
        self.out.place(done)
        return Code(result, ANY)

    def _range(self, node: Node) -> Code:
        inside = f"G[{self.symbols.slots.setdefault(f' {id(node)}', len(self.symbols.slots))}]"
        result, within, done = self.out.keep("False"), self.out.label(), self.out.label()
        self.out.jump(within, inside)
        self.out.jump(done, f"not {self.truth(node.kids[0])}")
        self.out.place(within)
        self.out.emit(f"{result}=True; {inside}=1.0")
        self.out.emit(f"if {self.truth(node.kids[1])}: {inside}=0.0")
        self.out.place(done)
        return Code(result, TRUTH)
