"""Compiles expressions that give exactly one result into plain functions."""

from collections.abc import Callable, Sequence
from typing import Any, Final, NamedTuple

from linuxops_env.host.sim.programs.text.jq.library import NATIVES
from linuxops_env.host.sim.programs.text.jq.machine import Env, Machine, Step
from linuxops_env.host.sim.programs.text.jq.operators import OPERATORS
from linuxops_env.host.sim.programs.text.jq.paths import index
from linuxops_env.host.sim.programs.text.jq.printing import described
from linuxops_env.host.sim.programs.text.jq.steps import Direct, outer
from linuxops_env.host.sim.programs.text.jq.syntax import SAME, Node
from linuxops_env.host.sim.programs.text.jq.values import JqError, Unmodelled, Value, truthy

MAX_TREE_DEPTH: Final = 90
# A name that is in scope only for the builtins that are written in jq.
LIBRARY: Final = "*library"


class Scope(NamedTuple):
    """What the environment will hold. `size` is its length, and `frame` the place of the caller.

    A name maps to a place and, for a function, a list that comes to hold its code.
    """

    names: dict[str, tuple[int, list[Step] | None]]
    size: int
    frame: int

    def pushed(self, name: str = "") -> "Scope":
        names = {**self.names, name: (self.size + 1, None)} if name else self.names
        return Scope(names, self.size + 1, self.frame)

    def hides(self, name: str, at: int | None) -> bool:
        """The library's helpers trust their arguments, so a program cannot call them."""
        return name[0] == "_" and name != "_nwise" and at is not None and LIBRARY not in self.names

    def called(self) -> "Scope":
        return Scope(self.names, self.size + 1, self.size + 1)


class NotDirect(Exception):
    pass


def check_depth(depth: int) -> None:
    if depth > MAX_TREE_DEPTH:
        raise Unmodelled("a program nested so deeply")


def make_object(machine: Machine, items: Sequence[Value]) -> Value:
    """From keys and values in turn."""
    result = {}
    machine.allocated += 200 + 16 * len(items)
    for at in range(0, len(items), 2):
        if type(items[at]) is not str:
            raise JqError(f"Cannot use {described(machine, items[at])} as object key")
        result[items[at]] = items[at + 1]
    return result


def make_text(machine: Machine, parts: Sequence[Value]) -> Value:
    """From its parts, the last first."""
    machine.make(sum(map(len, parts)))
    return "".join(parts[::-1])


class DirectCompiler:
    """Counts in `size` the nodes that it compiles, and notes whether any of them moves a path."""

    def __init__(self, scope: Scope, known: frozenset[str]) -> None:
        self.scope, self.known, self.size, self.indexes = scope, known, 0, False

    def compile(self, node: Node, depth: int) -> Direct:
        check_depth(depth)
        self.size += 1
        method: Callable[[Node, int], Direct] | None = getattr(self, f"_{node[0]}", None)
        if method is None:
            raise NotDirect
        return method(node, depth + 1)

    def _same(self, node: Node, depth: int) -> Direct:
        return lambda machine, value, env: value

    def _const(self, node: Node, depth: int) -> Direct:
        constant = node[1]
        return lambda machine, value, env: constant

    def _var(self, node: Node, depth: int) -> Direct:
        name = node[1]
        if f"${name}" in self.scope.names:
            hops = self.scope.size - self.scope.names[f"${name}"][0]
            self.size += hops // 8
            return lambda machine, value, env: outer(env, hops)[0]
        if name == "ENV":
            return lambda machine, value, env: machine.fact("env")
        if name not in self.known:
            raise NotDirect
        return lambda machine, value, env: machine.variables[name]

    def _index(self, node: Node, depth: int) -> Direct:
        _, target, key, optional = node
        if optional:
            raise NotDirect
        self.indexes = True
        if target == SAME and key[0] == "const" and type(name := key[1]) is str:
            return lambda machine, value, env: (
                value.get(name) if type(value) is dict else index(machine, value, name)
            )
        container, place = self.compile(target, depth), self.compile(key, depth)
        return lambda machine, value, env: index(
            machine, key=place(machine, value, env), value=container(machine, value, env)
        )

    def _pipe(self, node: Node, depth: int) -> Direct:
        stages = [self.compile(stage, depth) for stage in node[1]]

        def run(machine: Machine, value: Value, env: Env) -> Value:
            for stage in stages:
                value = stage(machine, value, env)
            return value

        return run

    def _if(self, node: Node, depth: int) -> Direct:
        test, yes, no = [self.compile(part, depth) for part in node[1:]]
        return lambda machine, value, env: (yes if truthy(test(machine, value, env)) else no)(
            machine, value, env
        )

    def _otherwise(self, node: Node, depth: int) -> Direct:
        first, second = [self.compile(part, depth) for part in node[1:]]

        def run(machine: Machine, value: Value, env: Env) -> Value:
            result = first(machine, value, env)
            return second(machine, value, env) if result is None or result is False else result

        return run

    def _gathered(self, nodes: Sequence[Node], depth: int, make: Callable[..., Any]) -> Direct:
        parts = [self.compile(part, depth + 1) for part in nodes]
        self.size += 3
        return lambda machine, value, env: make(
            machine, [part(machine, value, env) for part in parts]
        )

    def _collect(self, node: Node, depth: int) -> Direct:
        def make_array(machine: Machine, items: list[Value]) -> Value:
            machine.allocated += 64 + 32 * len(items)
            return items

        return self._gathered(node[1][1] if node[1][0] == "comma" else node[1:], depth, make_array)

    def _object(self, node: Node, depth: int) -> Direct:
        return self._gathered([part for pair in node[1] for part in pair], depth, make_object)

    def _text(self, node: Node, depth: int) -> Direct:
        return self._gathered(node[1][::-1], depth, make_text)

    def _call(self, node: Node, depth: int) -> Direct:
        _, name, args, at = node
        signature = f"{name}/{len(args)}"
        if name in OPERATORS:
            operate, (left, right) = OPERATORS[name], [self.compile(arg, depth) for arg in args]

            def run(machine: Machine, value: Value, env: Env) -> Value:
                second = right(machine, value, env)
                return operate(machine, left(machine, value, env), second)

            return run
        shadowed = (at is not None and signature in self.scope.names) or self.scope.hides(name, at)
        # `error(null)` gives no result, where any other error gives up.
        if signature not in NATIVES or shadowed or name == "error":
            raise NotDirect
        native = NATIVES[signature]
        self.size += 2
        if not args:
            return lambda machine, value, env: native(machine, value)
        parts = [self.compile(arg, depth) for arg in reversed(args)]
        return lambda machine, value, env: native(
            machine, value, *[part(machine, value, env) for part in parts][::-1]
        )
