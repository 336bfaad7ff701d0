"""From Python 3.11 to the subset that Monty runs, with calls into the runtime in `guest/`."""

import ast
from typing import Any, Final

from linuxops_env.host.sim.programs.python.generators import (
    expression,
    is_generator,
    lower_generator,
    template,
)
from linuxops_env.host.sim.programs.python.guest_files import (
    GUEST_PREFIX,
    guest_properties,
    guest_sources,
)
from linuxops_env.host.sim.programs.python.metering import standing_for
from linuxops_env.host.sim.programs.python.script import Unsupported

# These use up their argument, and Monty lets nothing that they call reach the host.
_CONSUMERS: Final = frozenset({
    "Counter", "DictReader", "OrderedDict", "deque", "dict", "difference", "extend", "fmean",
    "fromkeys", "frozenset", "fsum", "intersection", "issubset", "issuperset", "join", "list",
    "mean", "median", "pstdev", "quantiles", "reader", "set", "stdev", "tuple", "union", "update",
    "writerows",
})  # fmt: skip
# Monty accepts these methods and never calls them.
_IGNORED_METHODS: Final = frozenset({
    "__del__", "__delitem__", "__format__", "__getattr__", "__getattribute__", "__init_subclass__",
    "__new__", "__setattr__",
})  # fmt: skip
_MISSING_METHODS: Final = frozenset(
    {"from_bytes", "isocalendar", "maketrans", "to_bytes", "translate"}
)
_ONE_USE: Final = frozenset({"read", "readline", "readlines", "write", "writelines"})


def _last_name(node: ast.expr) -> str:
    return node.id if isinstance(node, ast.Name) else getattr(node, "attr", "")


def _module(name: str) -> str:
    """What to import in place of a module. Guest code asks for Monty's own as `_native_NAME`."""
    if name in guest_sources():
        return GUEST_PREFIX + name.replace(".", "__")
    return name.removeprefix("_native_")


class Rewriter(ast.NodeTransformer):
    def __init__(self, functions: list[ast.FunctionDef], *, ours: bool) -> None:
        self._ours, self._defined = ours, {function.name for function in functions}
        self._own_properties = {f.name for f in functions if _decoration(f) == "property"}
        self._class_methods = [f.name for f in functions if _decoration(f) == "classmethod"]
        # Calls of open() whose file is not dropped, and attributes that are called at once.
        self._kept: set[ast.expr] = set()
        self._bases: list[list[ast.expr]] = []
        self._handlers = 0

    def visit_Import(self, node: ast.Import) -> list[ast.stmt]:
        lines = []
        for alias in node.names:
            self._check_module(name := alias.name)
            if "." in name and name in guest_sources() and not alias.asname:
                package, _, member = name.partition(".")
                lines.append(f"import {_module(name)} as _member, {_module(package)} as {package}")
                lines.append(f"{package}.{member} = _member")
                continue
            plain = _module(name) == name and not alias.asname
            lines.append(
                f"import {_module(name)}" + ("" if plain else f" as {alias.asname or name}")
            )
        return [ast.copy_location(statement, node) for statement in template("\n".join(lines))]

    def visit_ImportFrom(self, node: ast.ImportFrom) -> list[ast.stmt]:
        if node.module == "__future__":
            return [ast.Pass()]
        if not node.module or node.level:
            return [node]
        self._check_module(node.module)
        members = [a for a in node.names if f"{node.module}.{a.name}" in guest_sources()]
        whole = [ast.alias(f"{node.module}.{a.name}", a.asname or a.name) for a in members]
        node.module, node.names = _module(node.module), [a for a in node.names if a not in members]
        imports = self.visit_Import(ast.copy_location(ast.Import(whole), node))
        return [*imports, node] if node.names else imports

    def _check_module(self, name: str) -> None:
        if not self._ours and name.startswith(("_py", "_native_")):
            raise Unsupported(f"the module {name}")

    def visit_ClassDef(self, node: ast.ClassDef) -> Any:
        if "Enum" in map(_last_name, node.bases):
            if len(node.bases) > 1:
                raise Unsupported("an Enum with a second base")
            # Monty has no metaclasses, so an object that holds the members takes the class's name.
            members = [part for member in node.body for part in _single(member)]
            names = [_last_name(m.targets[0]) for m in members if isinstance(m, ast.Assign)]
            names += [
                m.name
                for m in members
                if isinstance(m, ast.FunctionDef) and "method" in _decoration(m)
            ]
            node.decorator_list.append(expression(f"BASE.having({names})", BASE=node.bases[0]))
        node.bases = [expression("_py.base(BASE)", BASE=base) for base in node.bases]
        if self._class_methods:
            node.decorator_list.append(expression(f"_py.binding(*{self._class_methods})"))
        node.body = [
            statement
            for member in node.body
            for statement in (
                self._lower_method(member)
                if isinstance(member, ast.FunctionDef)
                else _single(member)
            )
        ]
        self._bases.append(node.bases)
        self.generic_visit(node)
        self._bases.pop()
        return node

    def _lower_method(self, method: ast.FunctionDef) -> list[ast.stmt]:
        if method.name in _IGNORED_METHODS:
            raise Unsupported(f"a class that defines {method.name}")
        kind, name = _decoration(method), method.name
        if kind in ("property", "cached_property", "setter"):
            method.name = f"_set_{name}" if kind == "setter" else f"_get_{name}"
        elif kind not in ("staticmethod", "classmethod"):
            # Monty takes no decorator on a method, but the class body may rebind its name.
            decorators, method.decorator_list = method.decorator_list[::-1], []
            return [method, *(template(f"{name} = D({name})", D=d)[0] for d in decorators)]
        method.decorator_list = []
        if kind == "cached_property":
            raise Unsupported("cached_property")
        first = ", None" if kind == "classmethod" else ""
        return [method, *template(f"{name} = _py.Unbound({name}{first})" * ("method" in kind))]

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        if is_generator(node):
            node.body = lower_generator(node)
        if node.name == "__exit__" and len(names := [a.arg for a in node.args.args]) == 4:
            node.body[:0] = template("{1}, {2} = _py.ending({1}, {2})".format(*names))
        return self.generic_visit(node)

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        self.generic_visit(node)
        match node.targets:
            case [ast.Attribute(owner, name)] if name in self._own_properties:
                call = expression(
                    f"_py.assign(OWNER, {name!r}, VALUE)", OWNER=owner, VALUE=node.value
                )
                return ast.copy_location(ast.Expr(call), node)
            case [ast.Tuple(targets) | ast.List(targets)] if not isinstance(node.value, ast.Tuple):
                has_rest = any(isinstance(target, ast.Starred) for target in targets)
                helper = "drained(VALUE)" if has_rest else f"unpacked(VALUE, {len(targets)})"
                node.value = expression(f"_py.{helper}", VALUE=node.value)
        return node

    def visit_AugAssign(self, node: ast.AugAssign) -> Any:
        if not (
            isinstance(node.target, ast.Attribute) and node.target.attr in self._own_properties
        ):
            return self.generic_visit(node)
        value = ast.BinOp(expression(ast.unparse(node.target)), node.op, node.value)
        return self.visit(ast.copy_location(ast.Assign([node.target], value), node))

    def visit_Expr(self, node: ast.Expr) -> Any:
        """The host finds modules, so it is told of a change to sys.path."""
        match node.value:
            case ast.Call(ast.Attribute(ast.Attribute(ast.Name(), "path"), "append" | "insert")):
                return [self.generic_visit(node), *template("_py.call('set_path', _py.state.path)")]
        return self.generic_visit(node)

    def visit_Starred(self, node: ast.Starred) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node.ctx, ast.Load):
            node.value = expression("_py.drained(VALUE)", VALUE=node.value)
        return node

    def visit_withitem(self, node: ast.withitem) -> ast.AST:
        self._kept.add(node.context_expr)
        return self.generic_visit(node)

    def visit_ListComp(self, node: ast.ListComp) -> ast.AST:
        self._kept.add(node.elt)
        return self.generic_visit(node)

    def visit_GeneratorExp(self, node: ast.GeneratorExp) -> ast.AST:
        """Monty's are lists, so each item of the outer loop gets a list of its own, on demand."""
        self.generic_visit(node)
        source, node.generators[0].iter = node.generators[0].iter, expression("[_item]")
        each = ast.ListComp(node.elt, node.generators)
        return expression("_py.lazily(lambda _item: EACH, SOURCE)", EACH=each, SOURCE=source)

    def visit_Delete(self, node: ast.Delete) -> list[ast.stmt]:
        statements = []
        for target in node.targets:
            match self.visit(target):
                case ast.Subscript(value, ast.Slice()):
                    statements += template("TARGET = []", TARGET=target)
                case ast.Subscript(value, key):
                    statements += template("VALUE.pop(KEY)", VALUE=value, KEY=key)
                case ast.Name():
                    statements += template("TARGET = None", TARGET=target)
                case _:
                    raise Unsupported("del of an attribute or a tuple")
        return [ast.copy_location(statement, node) for statement in statements]

    def visit_Raise(self, node: ast.Raise) -> ast.AST:
        self.generic_visit(node)
        if node.exc:
            node.exc, node.cause = expression("_py.carrier(ERROR)", ERROR=node.exc), None
        return node

    def visit_Try(self, node: ast.Try) -> ast.AST:
        """Exceptions with fields are ordinary objects here, so the runtime does the matching."""
        self.generic_visit(node)
        if not node.handlers:
            return node
        self._handlers += 1
        error = f"_error{self._handlers}"
        chain = template("raise")
        kinds = [handler.type or ast.Name("BaseException") for handler in node.handlers]
        for handler, kind in zip(node.handlers[::-1], kinds[::-1], strict=True):
            bind = template(f"{handler.name} = {error}") if handler.name else []
            test = expression(f"_py.matches({error}, KIND)", KIND=kind)
            chain = [ast.If(test, bind + handler.body, chain)]
        body = template(f"{error} = _py.caught({error}_raised)") + chain
        catchable = ast.Call(expression("_py.catchable"), kinds, [])
        node.handlers = [ast.ExceptHandler(catchable, f"{error}_raised", body)]
        return node

    def visit_Name(self, node: ast.Name) -> ast.AST:
        if node.id in ("eval", "exec") and node.id not in self._defined and node not in self._kept:
            raise Unsupported(f"{node.id} as a value")
        # Monty's own is read-only, and knows nothing of our paths.
        return ast.Name("_file") if node.id == "__file__" else node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        self.generic_visit(node)
        if not isinstance(node.ctx, ast.Load):
            return node
        is_ours = node.attr in guest_properties() and node not in self._kept
        if is_ours or node.attr in self._own_properties:
            return standing_for(node, f"_py.attribute(OWNER, {node.attr!r})", OWNER=node.value)
        if node.attr in ("__name__", "__dict__"):
            helper = "name_of" if node.attr == "__name__" else "vars"
            return standing_for(node, f"_py.{helper}(OWNER)", OWNER=node.value)
        # The host's zone is UTC.
        if node.attr in ("utcnow", "utcfromtimestamp"):
            node.attr = node.attr.removeprefix("utc")
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        name = _last_name(node.func)
        self._kept.update([node.func, *node.args] if name == "append" else [node.func])
        for keyword in node.keywords:
            if keyword.arg == "key" and name in ("sort", "sorted", "min", "max", "groupby"):
                keyword.value = _as_function(keyword.value)
        self._redirect(node, name)
        self._drain_argument(node, name)
        self.generic_visit(node)
        if name == "open" and node not in self._kept and not self._ours:
            return expression(f"_py.passing(FILE, {node.lineno})", FILE=node)
        return node

    def _redirect(self, node: ast.Call, name: str) -> None:
        """Calls that Monty lacks, or that the runtime must see."""
        match node:
            case ast.Call(ast.Attribute(ast.Call(ast.Name("super"), []))):
                self._call_base(node, name)
            case ast.Call(ast.Name("iter"), [function, _]):
                node.func, node.args[0] = expression("_py.until"), _as_function(function)
            case ast.Call(ast.Attribute(ast.Name("str")), [owner, *rest]) if (
                name not in _MISSING_METHODS
            ):
                node.func, node.args = ast.Attribute(owner, name, ast.Load()), rest
            case ast.Call(ast.Name("map" | "filter"), [function, *_]):
                node.args[0] = _as_function(function)
            case ast.Call(ast.Name("isinstance"), [_, kinds]) if any(
                word in ast.unparse(kinds) for word in ("Error", "Exception")
            ):
                node.func = expression("_py.matches")
            case ast.Call(ast.Attribute(owner, "sort"), []):
                node.func, node.args = expression("_py.sort"), [owner]
            case ast.Call(ast.Name("eval" | "exec"), [source, *scopes]) if (
                name not in self._defined
            ):
                node.args = [expression(f"_py.code(SOURCE, {name!r})", SOURCE=source)]
                node.args += [expression("_py.scope(NAMES, _py)", NAMES=each) for each in scopes]
            case ast.Call(ast.Attribute(ast.Call(ast.Name("open")) as file), _, []) if (
                name in _ONE_USE
            ):
                self._kept.add(file)
                node.func, node.args = (
                    expression("_py.once"),
                    [file, ast.Constant(name), *node.args],
                )
            case ast.Call(ast.Attribute(owner)) if name in _MISSING_METHODS - self._defined:
                node.func = expression(f"_py.{name}")
                node.args[:0] = [] if _last_name(owner) in ("int", "str") else [owner]
            case ast.Call(ast.Attribute(owner, "decode" | "encode"), [ast.Constant(str()), *_]):
                if name not in self._defined:
                    node.func, node.args = expression(f"_py.{name}d"), [owner, *node.args]

    def _drain_argument(self, node: ast.Call, name: str) -> None:
        match node.args:
            case [ast.GeneratorExp(item, loops)] if name in _CONSUMERS or name == "sum":
                node.args = [ast.ListComp(item, loops)]
            case [ast.Starred() | ast.Constant() | ast.List() | ast.ListComp(), *_]:
                pass
            case [source, *_] if name in _CONSUMERS - self._defined:
                helper = "pairs" if name in ("dict", "update") else "drained"
                node.args[0] = expression(f"_py.{helper}(SOURCE)", SOURCE=source)

    def _call_base(self, node: ast.Call, method: str) -> None:
        if not self._bases or len(self._bases[-1]) != 1:
            raise Unsupported("super() in a class without exactly one base")
        node.func = ast.Attribute(self._bases[-1][0], method, ast.Load())
        node.args.insert(0, ast.Name("self"))


def _single(statement: ast.stmt) -> list[ast.stmt]:
    """The body of a class may assign to only one name at a time."""
    match statement:
        case ast.Assign([ast.Tuple(names)], ast.Tuple(values)) if len(names) == len(values):
            parts = (ast.Assign([name], value) for name, value in zip(names, values, strict=True))
            return [ast.copy_location(part, statement) for part in parts]
    return [statement]


def _as_function(node: ast.expr) -> ast.expr:
    """Monty can call a method of a built-in type, but not pass it around."""
    match node:
        case ast.Attribute(ast.Name("str" | "bytes"), method):
            return expression(f"lambda _owner: _owner.{method}()")
        case ast.Attribute(_, "get" | "count" | "index" | "match" | "search" | "format"):
            return expression("lambda *_args: METHOD(*_args)", METHOD=node)
    return node


def _decoration(node: ast.FunctionDef) -> str:
    return " ".join(_last_name(decorator) for decorator in node.decorator_list)
