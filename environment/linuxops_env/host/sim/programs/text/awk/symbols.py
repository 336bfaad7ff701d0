"""Where each variable lives, and which of them may be arrays."""

from typing import Final

from linuxops_env.host.sim.programs.text.awk.tree import Node, Tree
from linuxops_env.host.sim.programs.text.awk.values import UNSET, Scalar, string

SPECIALS: Final[dict[str, Scalar]] = {
    "NR": 0.0, "FNR": 0.0, "NF": 0.0, "FS": string(" "), "OFS": string(" "), "ORS": string("\n"),
    "RS": string("\n"), "SUBSEP": "\x1c", "CONVFMT": "%.6g", "OFMT": "%.6g", "IGNORECASE": 0.0,
    "FIELDWIDTHS": "", "FPAT": "[^[:space:]]+", "RT": "", "RSTART": 0.0, "RLENGTH": -1.0,
    "FILENAME": "", "ERRNO": "", "ARGC": 0.0, "ARGIND": 0.0, "ARGV": UNSET, "ENVIRON": UNSET,
    "PROCINFO": UNSET, "INPLACE_SUFFIX": UNSET, "inplace::suffix": UNSET, "inplace::enable": 1.0,
    "BINMODE": 0.0, "PREC": 53.0, "ROUNDMODE": "N", "TEXTDOMAIN": "messages",
}  # fmt: skip
(
    NR, FNR, NF, FS, OFS, ORS, RS, SUBSEP, CONVFMT, OFMT, IGNORECASE, FIELDWIDTHS, FPAT, RT, RSTART,
    RLENGTH, FILENAME, ERRNO, ARGC, ARGIND, ARGV, ENVIRON, PROCINFO, OLD_SUFFIX, SUFFIX, ENABLE,
) = range(26)  # fmt: skip
# Assigning to a variable up to this one has an effect.
LAST_ACTIVE: Final = FPAT
# A frame holds its place in the code, its unit, its parameters, and then temporary values.
FIRST_LOCAL: Final = 2
RULES, FILE_START, FILE_END, FIRST_FUNCTION = range(4)
# The arguments that are arrays.
ARRAY_ARGUMENTS: Final = {
    "split": (1, 3), "patsplit": (1, 3), "match": (2,), "asort": (0, 1), "asorti": (0, 1),
}  # fmt: skip
_ARRAY_KID: Final = {"element": 0, "in": 1, "each": 1}
_Name = tuple[str, str]


class Symbols:
    """What the translation needs to know of the whole program.

    A variable is `open` if it may be an array. All others are scalars, and need no checks.
    """

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.slots = {name: slot for slot, name in enumerate(SPECIALS)}
        self.locals = {
            name: {parameter: at for at, parameter in enumerate(function.parameters, FIRST_LOCAL)}
            for name, function in tree.functions.items()
        }
        self.locals[""] = {}
        self.units = {name: unit for unit, name in enumerate(tree.functions, FIRST_FUNCTION)}
        self.mentioned: set[str] = set()
        self.kinds: set[str] = set()
        # The highest field that is used, or -1 if any may be.
        self.widest = 0
        # Whether an element may be an array.
        self.nested = False
        self._open: set[_Name] = {("", name) for name in ("ARGV", "ENVIRON", "PROCINFO")}
        self._passed: dict[_Name, list[_Name]] = {}
        self._given_elements: set[_Name] = set()
        for rules in tree.rules.values():
            for rule in rules:
                self._visit(rule, "")
        for name, function in tree.functions.items():
            self._visit(function.body, name)
        self.nested |= not self._open.isdisjoint(self._given_elements) or "indirect" in self.kinds
        self._spread()
        self.nested |= not self._open.isdisjoint(self._given_elements)
        if self.nested:
            self._open.update((name, each) for name, names in self.locals.items() for each in names)
            self._spread()

    def is_open(self, name: str, function: str) -> bool:
        scope, _ = scoped = self._scoped(name, function)
        return scoped in self._open and bool(scope or self.slots[name] > LAST_ACTIVE)

    def _scoped(self, name: str, function: str) -> _Name:
        return function if name in self.locals[function] else "", name

    def _spread(self) -> None:
        pending = list(self._open)
        while pending:
            for other in self._passed.get(pending.pop(), ()):
                if other not in self._open:
                    self._open.add(other)
                    pending.append(other)

    def _visit(self, node: Node, function: str) -> None:
        kind, kids = node.kind, node.kids
        self.kinds.add(kind)
        if kind == "variable":
            self._variable(node, function)
        elif kind == "field":
            known = kids[0].kind == "number" and kids[0].number < 1000 and self.widest >= 0
            self.widest = max(self.widest, int(kids[0].number)) if known else -1
        elif kind in _ARRAY_KID:
            self._array(kids[_ARRAY_KID[kind]], function)
        elif kind == "delete" and kids[0].kind == "variable":
            self._array(kids[0], function)
        elif kind == "call":
            self._call(node, function)
        elif kind == "indirect" or (kind == "builtin" and node.text in ("isarray", "typeof")):
            self._open.update(self._scoped(k.text, function) for k in kids if k.kind == "variable")
        elif kind == "builtin":
            self.kinds.add(node.text)
            for at in ARRAY_ARGUMENTS.get(node.text, ()):
                if at < len(kids):
                    self._array(kids[at], function)
        changed = kids[2] if kind == "builtin" and node.text in ("sub", "gsub") else None
        changed = kids[0] if kind in ("assign", "step", "getline") else changed
        if changed and changed.kind == "field" and changed.kids[0].number:
            self.widest = -1
        for kid in kids:
            self._visit(kid, function)

    def _variable(self, node: Node, function: str) -> None:
        name = node.text
        if name in self.locals[function]:
            return
        self.mentioned.add(name)
        self.slots.setdefault(name, len(self.slots))
        if name == "NF":
            self.widest = -1
        if name in self.tree.functions:
            self.tree.failed = True
            self.tree.messages.append(
                f"{node.where}: error: function `{name}' called with space between name and `(',\n"
                "or used as a variable or an array"
            )

    def _array(self, node: Node, function: str) -> None:
        if node.kind == "variable":
            self._open.add(self._scoped(node.text, function))
        self.nested |= node.kind == "element"

    def _call(self, node: Node, function: str) -> None:
        callee = self.tree.functions.get(node.text)
        for argument, name in zip(node.kids, callee.parameters if callee else (), strict=False):
            parameter = node.text, name
            if argument.kind == "variable":
                given = self._scoped(argument.text, function)
                self._passed.setdefault(given, []).append(parameter)
                self._passed.setdefault(parameter, []).append(given)
            elif argument.kind == "element":
                self._given_elements.add(parameter)
