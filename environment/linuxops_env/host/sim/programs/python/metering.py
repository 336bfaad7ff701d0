"""Monty counts no instructions, so this makes code pay in fuel for what it does.

Each loop and function pays for the size of its body. Each operation that Monty does natively, in a
time that depends on its values, goes through a function of `guest/_meter.monty`.
"""

import ast
from collections import Counter
from collections.abc import Iterable
from typing import Any, Final

from linuxops_env.host.sim.programs.python.generators import expression, template
from linuxops_env.host.sim.programs.python.script import Unsupported

_NODES_PER_UNIT: Final = 16
_LONG_CONSTANT: Final = 256
_COMPARISONS: Final[dict[type, str]] = {
    ast.Eq: "_py.equal(A, B)", ast.NotEq: "_py.unequal(A, B)", ast.Lt: "_py.less(A, B)",
    ast.Gt: "_py.greater(A, B)", ast.LtE: "_py.at_most(A, B)", ast.GtE: "_py.at_least(A, B)",
    ast.In: "_py.among(A, B)", ast.NotIn: "not _py.among(A, B)",
}  # fmt: skip
# Their cost can be far above the size of their operands.
_GROWING: Final[dict[type, tuple[str, str]]] = {
    ast.Mult: ("*", "multiply"), ast.Pow: ("**", "pow_"), ast.LShift: ("<<", "shift"),
    ast.Mod: ("%", "modulo"), ast.FloorDiv: ("//", "divide"),
}  # fmt: skip
# Functions that take no time, or pay their own way.
_FREE_FUNCTIONS: Final = frozenset({
    "all", "any", "bool", "callable", "chr", "enumerate", "filter", "getattr", "hasattr", "id",
    "isinstance", "issubclass", "len", "map", "max", "min", "next", "open", "ord", "pow", "print",
    "range", "reversed", "setattr", "sorted", "sum", "type", "zip",
})  # fmt: skip
_FREE_METHODS: Final = frozenset({
    "append", "appendleft", "bit_length", "items", "keys", "popitem", "popleft", "values", "write",
})  # fmt: skip
# They look at their first argument, and at no more of their owner than that.
_KEYED_METHODS: Final = frozenset({
    "add", "discard", "endswith", "get", "insert", "pop", "setdefault", "startswith",
})  # fmt: skip
_GROWING_METHODS: Final = frozenset({"extend", "extendleft", "update"})
_SEARCHING_METHODS: Final = frozenset({"count", "index", "remove"})
# They go through all that their arguments hold.
_DEEP_CALLS: Final = _SEARCHING_METHODS | {
    "Counter", "ascii", "deepcopy", "dumps", "format", "frozenset", "hash", "join", "repr", "set",
    "str", "writerow", "writerows",
}  # fmt: skip
_NATIVE_METHODS: Final = frozenset(
    name for kind in (bytes, dict, list, set, str) for name in dir(kind)
)


def standing_for(node: ast.expr, text: str, **parts: ast.expr) -> ast.expr:
    """An expression that a traceback shows as the one that it replaces."""
    made = expression(text, **parts)
    if "place" in vars(node):
        vars(made)["place"] = vars(node)["place"]
    return made


def _is_small(node: ast.expr) -> bool:
    match node:
        case ast.Constant(str() | bytes() as text):
            return len(text) < _LONG_CONSTANT
        case ast.UnaryOp(_, operand):
            return _is_small(operand)
        case ast.Tuple(items) | ast.List(items) | ast.Set(items):
            return all(map(_is_small, items))
    return isinstance(node, ast.Constant | ast.Lambda)


def _is_number(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and isinstance(node.value, int | float)


def _helper(node: ast.expr) -> str:
    """The name of the runtime's function, if this is a call of one."""
    match node:
        case ast.Call(ast.Attribute(ast.Name("_py"), name)):
            return name
    return ""


def _through(helper: str, node: ast.expr) -> ast.expr:
    if isinstance(node, ast.Starred):
        return node
    if _is_small(node) or _helper(node) in (helper, "deep"):
        return node
    if _helper(node) == "weigh" and isinstance(node, ast.Call):
        if helper != "deep":
            return node
        node = node.args[0]
    return ast.Call(ast.Attribute(ast.Name("_py"), helper), [node], [])


def _in_order(source: ast.expr) -> ast.expr:
    return (
        source
        if isinstance(source, ast.List | ast.Tuple)
        else expression("_py.ordered(S)", S=source)
    )


def _work(roots: Iterable[ast.AST]) -> int:
    """For one run through this code, leaving out what pays for itself."""
    count, nodes = 0, list(roots)
    for node in nodes:
        count += 4 if isinstance(node, ast.Call) else isinstance(node, ast.expr)
        if isinstance(node, ast.Attribute) and node.attr in ("now", "today"):
            # Monty asks the host for these itself, and a loop on them must come to let time pass.
            count += 100 * _NODES_PER_UNIT
        if isinstance(node, ast.For):
            nodes += [node.iter, *node.orelse]
        elif not isinstance(node, ast.While | ast.FunctionDef | ast.Lambda):
            nodes += ast.iter_child_nodes(node)
    return 1 + count // _NODES_PER_UNIT


class _Meter(ast.NodeTransformer):
    def __init__(self, nodes: list[ast.AST]) -> None:
        definitions = [n.name for n in nodes if isinstance(n, ast.FunctionDef | ast.ClassDef)]
        assigned = Counter(
            n.arg if isinstance(n, ast.arg) else n.id
            for n in nodes
            if isinstance(n, ast.arg)
            or (isinstance(n, ast.Name) and isinstance(getattr(n, "ctx", None), ast.Store))
        )
        self._free = {name for name in (*definitions, *_FREE_FUNCTIONS) if name not in assigned}
        self._own_methods = set(definitions) - _NATIVE_METHODS - _DEEP_CALLS
        # Monty asks neither method whether an object is true.
        self._asks_truth = bool({"__bool__", "__len__"} & set(definitions))

    # Loops and functions

    def _tick(self, node: Any, *also: ast.AST) -> ast.AST:
        work = _work([*node.body, *also])
        tick = template(f"_fuel[0] -= {work}\nif _fuel[0] < 0: _py.refuel()")
        for part in (each for statement in tick for each in ast.walk(statement)):
            vars(part)["lineno"] = getattr(node, "lineno", 0)
        node.body[:0] = tick
        return node  # type: ignore[no-any-return]

    def visit_FunctionDef(self, node: ast.AST) -> ast.AST:
        return self._tick(self.generic_visit(node))

    visit_AsyncFunctionDef = visit_FunctionDef

    def visit_For(self, node: ast.For) -> ast.AST:
        self.visit_FunctionDef(node)
        node.iter = _in_order(node.iter)
        return node

    def visit_While(self, node: ast.While) -> ast.AST:
        return self._tick(self.visit_If(node), node.test)

    def visit_Lambda(self, node: ast.Lambda) -> ast.AST:
        self.generic_visit(node)
        node.body = expression(f"_py.burn({_work([node.body])}) and BODY", BODY=node.body)
        return node

    def visit_ListComp(self, node: Any) -> Any:
        self.generic_visit(node)
        work = _work([node])
        for loop in node.generators:
            loop.iter = _in_order(loop.iter)
            loop.ifs = [expression(f"_py.burn({work})"), *map(self._truth, loop.ifs)]
        return node

    visit_SetComp = visit_DictComp = visit_ListComp

    # Truth

    def _truth(self, node: ast.expr) -> ast.expr:
        return expression("_py.truth(VALUE)", VALUE=node) if self._asks_truth else node

    def visit_If(self, node: Any) -> Any:
        self.generic_visit(node)
        node.test = self._truth(node.test)
        return node

    visit_IfExp = visit_Assert = visit_If

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        self.generic_visit(node)
        node.operand = self._truth(node.operand) if isinstance(node.op, ast.Not) else node.operand
        return node

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.AST:
        self.generic_visit(node)
        if not self._asks_truth:
            return node
        shape = (
            "REST if {0} else _first" if isinstance(node.op, ast.And) else "_first if {0} else REST"
        )
        *firsts, rest = node.values
        for first in firsts[::-1]:
            rest = expression(shape.format("_py.truth(_first := FIRST)"), FIRST=first, REST=rest)
        return rest

    # Operators

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        self.generic_visit(node)
        left, (right, *others), kind = node.left, node.comparators, type(node.ops[0])
        if others:
            node.left, *node.comparators = (_through("deep", n) for n in (left, right, *others))
            return node
        is_cheap = _is_small(right) or (_is_small(left) and kind not in (ast.In, ast.NotIn))
        if kind not in _COMPARISONS or is_cheap:
            return node
        return standing_for(node, _COMPARISONS[kind], A=left, B=right)

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        self.generic_visit(node)
        kind, has_number = type(node.op), _is_number(node.left) or _is_number(node.right)
        if kind in _GROWING and not (kind is ast.FloorDiv and _is_number(node.right)):
            return standing_for(node, f"_py.{_GROWING[kind][1]}(A, B)", A=node.left, B=node.right)
        if has_number or kind is ast.Div:
            return node
        if kind is ast.Add:
            # The whole sum is at least as large as its first terms.
            if _helper(node.left) == "weigh" and isinstance(node.left, ast.Call):
                node.left = node.left.args[0]
            return _through("weigh", node)
        node.left, node.right = _through("weigh", node.left), _through("weigh", node.right)
        return node

    def visit_AugAssign(self, node: ast.AugAssign) -> list[ast.stmt]:
        self.generic_visit(node)
        kind, target, before = type(node.op), node.target, []
        if kind not in _GROWING and _is_number(node.value):
            return [node]
        # The target is named twice, so its parts are worked out first.
        if isinstance(target, ast.Attribute | ast.Subscript) and not isinstance(
            target.value, ast.Name
        ):
            before += template("_owner = OWNER", OWNER=target.value)
            target.value = ast.Name("_owner")
        if isinstance(target, ast.Subscript) and not isinstance(target.slice, ast.Slice):
            before += template("_key = KEY", KEY=target.slice)
            target.slice = ast.Name("_key")
        operator = _GROWING[kind][0] if kind in _GROWING else "+="
        node.value = expression(
            f"_py.operand({ast.unparse(target)}, {operator!r}, B)", B=node.value
        )
        return [*(ast.copy_location(statement, node) for statement in before), node]

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        self.generic_visit(node)
        for target in node.targets:
            if isinstance(target, ast.Attribute) and target.attr == "prec":
                node.value = expression("_py.modest(DIGITS)", DIGITS=node.value)
            elif isinstance(target, ast.Subscript) and isinstance(target.slice, ast.Slice):
                node.value = _through("weigh", _through("drained", node.value))
            elif isinstance(target, ast.Tuple | ast.List) and _helper(node.value) == "drained":
                node.value = _through("weigh", node.value)
        return node

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        self.generic_visit(node)
        is_read = isinstance(getattr(node, "ctx", None), ast.Load)
        if isinstance(node.slice, ast.Slice):
            node.value = _through("indexed" if is_read else "shifted", node.value)
            return _through("weigh", node) if is_read else node
        if isinstance(node.slice, ast.Constant) and not isinstance(node.slice.value, int):
            return node
        if _is_small(node.slice) and len(ast.unparse(node.slice)) < 3:
            return node
        if isinstance(node.slice, ast.Tuple) and any(
            isinstance(e, ast.Slice) for e in node.slice.elts
        ):
            raise Unsupported("a subscript with several slices")
        if is_read:
            return standing_for(node, "_py.item(A, B)", A=node.value, B=node.slice)
        node.slice = _through("deep", node.slice)
        return node

    def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.AST:
        specs = [part.format_spec for part in node.values if isinstance(part, ast.FormattedValue)]
        for part in node.values:
            if isinstance(part, ast.FormattedValue):
                part.value = _through("deep", self.visit(part.value))
        for spec in specs:
            if isinstance(spec, ast.JoinedStr):
                self.visit_JoinedStr(spec)
        # A width can make it far longer than its parts.
        return _through("weigh", node) if any(specs) else node

    def visit_Starred(self, node: ast.Starred) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node.ctx, ast.Load):
            node.value = _through("weigh", node.value)
        return node

    def visit_Dict(self, node: ast.Dict) -> ast.AST:
        self.generic_visit(node)
        pairs = zip(node.keys, node.values, strict=True)
        node.values = [value if key else _through("weigh", value) for key, value in pairs]
        return node

    # What is not run

    def visit_arg(self, node: ast.AST) -> ast.AST:
        return node

    visit_MatchValue = visit_arg

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        node.value = node.value and self.visit(node.value)
        return node

    # Calls

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        function = node.func
        name = function.id if isinstance(function, ast.Name) else getattr(function, "attr", "")
        if isinstance(function, ast.Name) and name == "bool" and node.args:
            node.args[0] = self._truth(node.args[0])
        if _helper(node) or (isinstance(function, ast.Name) and name in self._free):
            return node
        if isinstance(function, ast.Attribute):
            if name in _FREE_METHODS or name in self._own_methods:
                return node
            if name in _KEYED_METHODS:
                node.args[:1] = [_through("deep", each) for each in node.args[:1]]
                if name in ("insert", "pop") and node.args:
                    function.value = _through("shifted", function.value)
                return node
            if name not in _GROWING_METHODS:
                helper = "deep" if name in _SEARCHING_METHODS else "weigh"
                function.value = _through(helper, function.value)
        helper = "deep" if name in _DEEP_CALLS else "weigh"
        node.args = [_through(helper, each) for each in node.args]
        for keyword in node.keywords:
            keyword.value = _through(helper, keyword.value)
            if keyword.arg == "prec":
                keyword.value = expression("_py.modest(DIGITS)", DIGITS=keyword.value)
        return _through("weigh", node)


def meter(tree: ast.AST, nodes: list[ast.AST]) -> None:
    """`nodes` are those of the tree as it was written."""
    _Meter(nodes).visit(tree)
