"""The code in `guest/`."""

import ast
import re
from collections.abc import Mapping
from functools import cache
from importlib import resources
from typing import Final

GUEST_PREFIX: Final = "_py_"
_RUNTIME_PARTS: Final = ("host", "errors", "meter", "iteration", "objects", "files")


@cache
def _guest_files() -> Mapping[str, str]:
    folder = resources.files(__package__) / "guest"
    return {f.name.removesuffix(".monty"): f.read_text("utf-8") for f in folder.iterdir()}


@cache
def guest_sources() -> Mapping[str, str]:
    return {name: text for name, text in _guest_files().items() if not name.startswith("_")}


@cache
def internal_modules() -> Mapping[str, str]:
    """Those that are not rewritten. Their text is in every snapshot, so comments are left out."""
    files = _guest_files()
    runtime = "\n".join(files[f"_{part}"] for part in _RUNTIME_PARTS)
    return {"_py": _compact(ast.parse(runtime)), "_py_originals": files["_originals"]}


def _compact(tree: ast.AST) -> str:
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(
            node
        ):
            node.body = node.body[1:] or [ast.Pass()]
    return ast.unparse(tree)


@cache
def guest_properties() -> frozenset[str]:
    found = re.findall(r"@property\s+def (\w+)", "".join(guest_sources().values()))
    return frozenset({"buffer", *found})
