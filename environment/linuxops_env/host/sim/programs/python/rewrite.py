"""From Python 3.11 to the subset that Monty runs, with calls into `guest/runtime.monty`."""

import ast
import warnings
from collections.abc import Mapping
from functools import cache, lru_cache
from importlib import resources
from typing import Final, NamedTuple

from linuxops_env.host.sim.programs.python.generators import (
    Untranslatable,
    is_generator,
    lower_generator,
    template,
)

GUEST_PREFIX: Final = "_py_"
INTERNAL_MODULES: Final = {"_py": "runtime", "_py_originals": "originals"}
_FILENAME: Final = "<simulated>"
_BUILTINS: Final = frozenset({
    "BlockingIOError", "BrokenPipeError", "ConnectionError", "EOFError", "EnvironmentError",
    "FileExistsError", "FileNotFoundError", "IOError", "IsADirectoryError", "NotADirectoryError",
    "OSError", "PermissionError", "ProcessLookupError", "SystemExit", "UnicodeError", "all", "any",
    "callable", "enumerate", "exit", "filter", "input", "map", "max", "min", "open", "print",
    "quit", "reversed", "sorted", "vars", "zip",
})  # fmt: skip
# These use up their argument, and Monty lets nothing that they call reach the host.
_CONSUMERS: Final = frozenset({
    "Counter", "dict", "extend", "frozenset", "join", "list", "set", "sum", "tuple", "update",
    "writerows",
})  # fmt: skip
# Monty accepts these methods and never calls them.
_IGNORED_METHODS: Final = frozenset({
    "__bool__", "__del__", "__delitem__", "__format__", "__ge__", "__getattr__",
    "__getattribute__", "__gt__", "__init_subclass__", "__le__", "__len__", "__lt__", "__new__",
    "__setattr__",
})  # fmt: skip
_GUEST_PROPERTIES: Final = frozenset({"buffer", "parent", "parents"})
# Monty counts no instructions, so every loop and call burns fuel.
_TICK: Final = "_next(_fuel, 0) or _py.out_of_fuel()"


class Translation(NamedTuple):
    code: str
    # For each line of `code`, the line of the source that it came from.
    lines: Mapping[int, int]


@cache
def guest_sources() -> Mapping[str, str]:
    folder = resources.files(__package__) / "guest"
    return {f.name.removesuffix(".monty"): f.read_text("utf-8") for f in folder.iterdir()}


def _expression(text: str, **parts: ast.expr) -> ast.expr:
    (statement,) = template(text, **parts)
    assert isinstance(statement, ast.Expr)
    return statement.value


def _last_name(node: ast.expr) -> str:
    return node.id if isinstance(node, ast.Name) else getattr(node, "attr", "")


def _module(name: str) -> str:
    """What to import in place of a module. Guest code asks for Monty's own as `_native_NAME`."""
    if name in guest_sources() and name not in INTERNAL_MODULES.values():
        return GUEST_PREFIX + name.replace(".", "__")
    return name.removeprefix("_native_")


class _Rewriter(ast.NodeTransformer):
    def __init__(self, properties: frozenset[str]) -> None:
        self._properties = properties
        self._bases: list[list[ast.expr]] = []
        self._handlers = 0

    def visit_Import(self, node: ast.Import) -> list[ast.stmt]:
        lines = []
        for alias in node.names:
            name = "os" if alias.name == "os.path" and not alias.asname else alias.name
            plain = _module(name) == name and not alias.asname
            lines.append(
                f"import {_module(name)}" + ("" if plain else f" as {alias.asname or name}")
            )
        return [ast.copy_location(statement, node) for statement in template("\n".join(lines))]

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.stmt:
        if node.module and not node.level:
            node.module = _module(node.module)
        return ast.Pass() if node.module == "__future__" else node

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        node.bases = [_expression("_py.base(BASE)", BASE=base) for base in node.bases]
        for method in node.body:
            if isinstance(method, ast.FunctionDef) and method.name in _IGNORED_METHODS:
                raise Untranslatable(f"a class that defines {method.name}")
            if isinstance(method, ast.FunctionDef) and _is_property(method):
                method.name, method.decorator_list = f"_get_{method.name}", []
        self._bases.append(node.bases)
        self.generic_visit(node)
        self._bases.pop()
        return node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        if is_generator(node):
            node.body = lower_generator(node)
        node.body.insert(0, *template(_TICK))
        return self.generic_visit(node)

    def visit_For(self, node: ast.For | ast.While) -> ast.AST:
        node.body.insert(0, *template(_TICK))
        return self.generic_visit(node)

    def visit_While(self, node: ast.While) -> ast.AST:
        return self.visit_For(node)

    def visit_comprehension(self, node: ast.comprehension) -> ast.AST:
        node.ifs.insert(0, _expression(_TICK))
        return self.generic_visit(node)

    def visit_GeneratorExp(self, node: ast.GeneratorExp) -> ast.AST:
        """Monty's are lists, so each item of the outer loop gets a list of its own, on demand."""
        self.generic_visit(node)
        source, node.generators[0].iter = node.generators[0].iter, _expression("[_item]")
        each = ast.ListComp(node.elt, node.generators)
        return _expression("_py.lazily(lambda _item: EACH, SOURCE)", EACH=each, SOURCE=source)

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
                    raise Untranslatable("del of an attribute or a tuple")
        return [ast.copy_location(statement, node) for statement in statements]

    def visit_Raise(self, node: ast.Raise) -> ast.AST:
        self.generic_visit(node)
        if node.exc:
            node.exc, node.cause = _expression("_py.carrier(ERROR)", ERROR=node.exc), None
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
            test = _expression(f"_py.matches({error}, KIND)", KIND=kind)
            chain = [ast.If(test, bind + handler.body, chain)]
        body = template(f"{error} = _py.caught({error}_raised)") + chain
        catchable = ast.Call(_expression("_py.catchable"), kinds, [])
        node.handlers = [ast.ExceptHandler(catchable, f"{error}_raised", body)]
        return node

    def visit_Name(self, node: ast.Name) -> ast.AST:
        # Monty's own is read-only, and knows nothing of our paths.
        return ast.Name("_file") if node.id == "__file__" else node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        self.generic_visit(node)
        if node.attr in self._properties and isinstance(node.ctx, ast.Load):
            return _expression(f"_py.attribute(OWNER, {node.attr!r})", OWNER=node.value)
        # The host's zone is UTC.
        if node.attr in ("utcnow", "utcfromtimestamp"):
            node.attr = node.attr.removeprefix("utc")
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        name = _last_name(node.func)
        for keyword in node.keywords:
            if keyword.arg == "key" and name in ("sort", "sorted", "min", "max", "groupby"):
                keyword.value = _as_function(keyword.value)
        match node:
            case ast.Call(ast.Attribute(ast.Call(ast.Name("super"), []))):
                self._call_base(node, name)
            case ast.Call(ast.Name("map" | "filter"), [function, *_]):
                node.args[0] = _as_function(function)
            case ast.Call(ast.Name("isinstance"), [_, kinds]) if any(
                word in ast.unparse(kinds) for word in ("Error", "Exception")
            ):
                node.func = _expression("_py.matches")
            case ast.Call(ast.Attribute(owner, "sort"), []):
                node.func, node.args = _expression("_py.sort"), [owner]
            case ast.Call(_, [ast.GeneratorExp(item, loops)]) if name in _CONSUMERS:
                node.args = [ast.ListComp(item, loops)]
            case ast.Call(_, [source]) if name in _CONSUMERS and not isinstance(
                source, ast.Starred
            ):
                helper = "pairs" if name == "dict" else "drained"
                node.args = [_expression(f"_py.{helper}(SOURCE)", SOURCE=source)]
        return self.generic_visit(node)

    def _call_base(self, node: ast.Call, method: str) -> None:
        if not self._bases or len(self._bases[-1]) != 1:
            raise Untranslatable("super() in a class without exactly one base")
        node.func = ast.Attribute(self._bases[-1][0], method, ast.Load())
        node.args.insert(0, ast.Name("self"))


def _as_function(node: ast.expr) -> ast.expr:
    """Monty can call a method of a built-in type, but not pass it around."""
    match node:
        case ast.Attribute(ast.Name("str" | "bytes"), method):
            return _expression(f"lambda _owner: _owner.{method}()")
        case ast.Attribute(_, "get" | "count" | "index" | "match" | "search" | "format"):
            return _expression("lambda *_args: METHOD(*_args)", METHOD=node)
    return node


def _is_property(node: ast.FunctionDef) -> bool:
    return [_last_name(decorator) for decorator in node.decorator_list] == ["property"]


def _statements(tree: ast.AST) -> list[ast.stmt]:
    return [node for node in ast.walk(tree) if isinstance(node, ast.stmt)]


@lru_cache(maxsize=128)
def translate(source: str) -> Translation:
    """Raises SyntaxError as CPython does, or Untranslatable."""
    warnings.filterwarnings("ignore", module=_FILENAME)
    tree = ast.parse(source, _FILENAME, feature_version=(3, 11))
    # Some errors, such as a return outside a function, show only here. Nothing is run.
    compile(tree, _FILENAME, "exec", dont_inherit=True)
    nodes = list(ast.walk(tree))
    used = {node.id for node in nodes if isinstance(node, ast.Name)}
    builtins = _BUILTINS if used & {"eval", "exec"} else _BUILTINS & used
    properties = {n.name for n in nodes if isinstance(n, ast.FunctionDef) and _is_property(n)}
    _Rewriter(_GUEST_PROPERTIES | properties).visit(tree)
    names = ", ".join(["_fuel", "_next", *sorted(builtins)])
    # The last statement keeps the value of a closing expression inside the sandbox.
    tree.body = [*template(f"import _py\nfrom _py import {names}"), *tree.body, ast.Pass()]
    code = ast.unparse(ast.fix_missing_locations(tree))
    pairs = zip(_statements(ast.parse(code, _FILENAME)), _statements(tree), strict=True)
    return Translation(code, {new.lineno: old.lineno for new, old in pairs})
