"""The tables of builtin functions. A name that no program can write is the compiler's own."""

from collections.abc import Callable
from typing import Any, Final, NamedTuple, TypeVar

from linuxops_env.host.sim.programs.perl.interpreter import Interpreter
from linuxops_env.host.sim.programs.perl.values import Value

Picker = Callable[[Interpreter, list[Value]], Value]
_F = TypeVar("_F", bound=Callable[..., Any])


class Function(NamedTuple):
    """`shapes` has a letter for each argument, and `;` before those that may be left out.

    `$` is a scalar, `_` one that defaults to `$_`, `B` a box, `A` an array, `C` an array or hash,
    `*` a handle, `O` a handle to open, `@` the rest as values, and `L` the rest as boxes.
    A function that gives a list has `in_scalar`, unless there is also one named `scalar NAME`.
    """

    run: Callable[..., Value]
    shapes: str
    in_scalar: Picker | None = None


FUNCTIONS: Final[dict[str, Function]] = {}
# These take a block, and then a list of boxes.
BLOCK_FUNCTIONS: Final[dict[str, Function]] = {}


def builtin(name: str, shapes: str, in_scalar: Picker | None = None) -> Callable[[_F], _F]:
    def register(run: _F) -> _F:
        (BLOCK_FUNCTIONS if shapes == "&" else FUNCTIONS)[name] = Function(run, shapes, in_scalar)
        return run

    return register


def count(perl: Interpreter, values: list[Value]) -> Value:
    return len(values)


def first(perl: Interpreter, values: list[Value]) -> Value:
    return values[0] if values else None


def last(perl: Interpreter, values: list[Value]) -> Value:
    return values[-1] if values else None
