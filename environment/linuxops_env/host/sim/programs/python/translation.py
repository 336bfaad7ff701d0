"""From a script's source to the code that Monty runs, and back to its lines for a traceback."""

import ast
import warnings
from collections.abc import Mapping
from functools import cache, lru_cache
from typing import Any, Final, NamedTuple

from linuxops_env.host.sim.programs.python.generators import template
from linuxops_env.host.sim.programs.python.guest_files import guest_sources
from linuxops_env.host.sim.programs.python.metering import meter
from linuxops_env.host.sim.programs.python.rewrite import Rewriter
from linuxops_env.host.sim.programs.python.script import Unsupported

_RESERVED: Final = frozenset({"_py", "_fuel", "_host"})
_MAX_DEPTH: Final = 50
_FILENAME: Final = "<simulated>"
_BUILTINS: Final = frozenset({
    "BlockingIOError", "BrokenPipeError", "ConnectionError", "EOFError", "EnvironmentError",
    "FileExistsError", "FileNotFoundError", "IOError", "IsADirectoryError", "NotADirectoryError",
    "OSError", "PermissionError", "ProcessLookupError", "SystemExit", "UnicodeError", "all", "any",
    "callable", "enumerate", "exit", "filter", "input", "map", "max", "min", "open", "print",
    "quit", "reversed", "sorted", "vars", "zip", "ChildProcessError", "ConnectionAbortedError",
    "ConnectionRefusedError", "ConnectionResetError", "GeneratorExit", "InterruptedError",
    "KeyboardInterrupt", "TimeoutError", "len", "pow", "sum",
})  # fmt: skip
# The runtime uses Monty's own of these, and has ours under another name.
_RENAMED: Final = frozenset({"len", "pow", "sum"})


class Place(NamedTuple):
    """Where an expression is in the source. `operator` is the part that a traceback marks."""

    line: int
    start: int
    end: int
    operator: tuple[int, int] | None


class Translation(NamedTuple):
    code: str
    # For each line of `code`, the line of the source that it came from.
    lines: Mapping[int, int]
    # The same for each expression, by its line, start and end.
    places: Mapping[tuple[int, int, int | None], Place]


def parse(source: str, mode: str = "exec") -> Any:
    """Raises SyntaxError as CPython does."""
    warnings.filterwarnings("ignore", module=_FILENAME)
    tree = ast.parse(source, _FILENAME, mode, feature_version=(3, 11))
    # The passes recurse, and a fixed limit gives the same answer on any stack.
    level: list[ast.AST] = [tree]
    depth = 0
    while level := [child for node in level for child in ast.iter_child_nodes(node)]:
        if (depth := depth + 1) > _MAX_DEPTH:
            raise Unsupported("code that is nested this deeply")
    # Some errors, such as a return outside a function, show only here. Nothing is run.
    compile(tree, _FILENAME, mode, dont_inherit=True)  # type: ignore[call-overload]
    return tree


def _rewrite(tree: ast.AST, *, ours: bool) -> set[str]:
    """Gives the names that the code uses."""
    nodes = list(ast.walk(tree))
    used = {node.id for node in nodes if isinstance(node, ast.Name)}
    attributes = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    if not ours and (taken := _RESERVED & (used | attributes)):
        raise Unsupported(f"the name {min(taken)}")
    Rewriter([n for n in nodes if isinstance(n, ast.FunctionDef)], ours=ours).visit(tree)
    meter(tree, nodes)
    return used


def _module_code(tree: ast.Module, *, ours: bool) -> str:
    used = _rewrite(tree, ours=ours)
    wanted = _BUILTINS if used & {"eval", "exec"} else _BUILTINS & used
    names = ["_fuel", *(f"{n}_ as {n}" if n in _RENAMED else n for n in sorted(wanted))]
    # The last statement keeps the value of a closing expression inside the sandbox.
    tree.body = [
        *template(f"import _py\nfrom _py import {', '.join(names)}"),
        *tree.body,
        ast.Pass(),
    ]
    return ast.unparse(ast.fix_missing_locations(tree))


@cache
def translate_guest(name: str) -> str:
    return _module_code(ast.parse(guest_sources()[name]), ours=True)


@lru_cache(maxsize=128)
def translate_expression(source: str) -> str:
    tree = parse(source.strip(), "eval")
    _rewrite(tree, ours=False)
    return ast.unparse(ast.fix_missing_locations(tree))


def _place(node: ast.expr) -> Place:
    operator, end = None, node.end_col_offset or 0
    if node.end_lineno != node.lineno:
        end = 2**31
    elif isinstance(node, ast.BinOp):
        operator = (node.left.end_col_offset or 0, node.right.col_offset)
    elif isinstance(node, ast.Subscript):
        operator = (node.value.end_col_offset or 0, end)
    return Place(node.lineno, node.col_offset, end, operator)


@lru_cache(maxsize=128)
def translate(source: str) -> Translation:
    """Raises SyntaxError as CPython does, or Unsupported."""
    tree = parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.expr):
            vars(node)["place"] = _place(node)
    code, lines, places = _module_code(tree, ours=False), {}, {}
    pairs: list[tuple[ast.AST, ast.AST]] = [(ast.parse(code, _FILENAME), tree)]
    for new, old in pairs:
        if isinstance(new, ast.stmt) and isinstance(old, ast.stmt):
            lines[new.lineno] = old.lineno
        elif isinstance(new, ast.expr) and "place" in vars(old):
            places[new.lineno, new.col_offset, new.end_col_offset] = vars(old)["place"]
        if type(new) is type(old):
            pairs += zip(_parts(new), _parts(old), strict=False)
    return Translation(code, lines, places)


def _parts(node: ast.AST) -> list[ast.AST]:
    return [part for part in ast.iter_child_nodes(node) if not isinstance(part, ast.expr_context)]
