"""Compiles a program's tree into steps, from the last to the first."""

from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from typing import Final

from linuxops_env.host.sim.programs.text.jq import steps
from linuxops_env.host.sim.programs.text.jq.direct import (
    LIBRARY,
    DirectCompiler,
    NotDirect,
    Scope,
    check_depth,
    make_object,
    make_text,
)
from linuxops_env.host.sim.programs.text.jq.library import DEFINITIONS, NATIVES
from linuxops_env.host.sim.programs.text.jq.machine import Env, Machine, State, Step, backtrack
from linuxops_env.host.sim.programs.text.jq.operators import OPERATORS
from linuxops_env.host.sim.programs.text.jq.syntax import EMPTY, NULL, SAME, Node, parse
from linuxops_env.host.sim.programs.text.jq.tokens import CompileError
from linuxops_env.host.sim.programs.text.jq.values import Unmodelled, Value

# The environment in which a program starts: a caller at depth 0.
TOP: Final[Env] = ((backtrack, None, 0), None)
_MAX_NODES: Final = 50_000
# Builtins that stand for a tree, made from their arguments.
_MACROS: Final[dict[str, Callable[..., Node]]] = {
    "empty/0": lambda: EMPTY,
    "select/1": lambda test: ("if", test, SAME, EMPTY),
    "map/1": lambda body: ("collect", ("pipe", [("each", SAME, False), body])),
    "path/1": lambda body: ("path", body),
    "getpath/1": lambda path: ("getpath", path),
    "range/2": lambda start, end: ("range", start, end),
    "input/0": lambda: ("inputs", True),
    "inputs/0": lambda: ("inputs", False),
    "_spread/0": lambda: ("spread",),
}
_BUILTINS: Final = frozenset((*_MACROS, *NATIVES, *DEFINITIONS))


def _variables(pattern: Node) -> list[str]:
    if pattern[0] == "var":
        return [pattern[1]]
    return [name for _, inner in pattern[1] for name in _variables(inner)]


def _bindings(source: Node, pattern: Node, depth: int = 0) -> list[tuple[str, Node]]:
    """A pattern as plain bindings, in order."""
    if pattern[0] == "var":
        return [(pattern[1], source)]
    whole = f"*part{depth}"
    found = [(whole, source)]
    for key, inner in pattern[1]:
        part = ("pipe", [("var", whole, 0), ("index", SAME, key, False)])
        found += _bindings(part, inner, depth + 1)
    return found


class _Compiler:
    def __init__(self, known: frozenset[str]) -> None:
        self.known, self.depth, self.nodes = known, 0, 0
        self.problems: dict[tuple[str, int], None] = {}
        # Set while compiling the slow form of an expression that also has a direct one.
        self.tracking = False

    def direct(self, node: Node, scope: Scope) -> tuple[steps.Direct, int, bool] | None:
        compiler = DirectCompiler(scope, self.known)
        try:
            return compiler.compile(node, self.depth), compiler.size // 4, compiler.indexes
        except NotDirect:
            return None
        finally:
            self.nodes += 1 + compiler.size // 4
            if self.nodes > _MAX_NODES:
                raise Unmodelled("so large a program")

    def compile(self, node: Node, scope: Scope, after: Step) -> Step:
        if node == SAME:
            return after
        found = self.direct(node, scope)
        if found and not found[2]:
            return steps.compute(found[0], found[1], after)
        tracking, self.tracking = self.tracking, bool(found)
        self.depth += 1
        check_depth(self.depth)
        step: Step = getattr(self, f"_{node[0]}")(node, scope, after)
        self.depth -= 1
        self.tracking = tracking
        return steps.compute(found[0], found[1], after, step) if found and not tracking else step

    def operand(self, node: Node, scope: Scope, after: Step) -> Step:
        """Push each result of the node in turn, and keep the input."""
        if found := self.direct(node, scope):
            return steps.push(found[0], found[1], after)
        return steps.leave_trail(self.compile(node, scope.pushed(), steps.rejoin_trail(after)))

    def operands(self, nodes: Sequence[Node], scope: Scope, after: Step) -> Step:
        for at in reversed(range(len(nodes))):
            after = self.operand(nodes[at], scope._replace(size=scope.size + at), after)
        return after

    def applied(
        self, nodes: Sequence[Node], scope: Scope, after: Step, make: Callable[..., Value]
    ) -> Step:
        """`make` gets the input and a result of each node. The last node varies fastest."""
        count = len(nodes)

        def step(machine: Machine, value: Value, env: Env) -> State:
            items = []
            machine.budget.spend(1 + count // 4)
            for _ in range(count):
                item, env = env
                items.append(item)
            return after, make(machine, value, items[::-1]), env

        return self.operands(nodes, scope, step)

    def _empty(self, node: Node, scope: Scope, after: Step) -> Step:
        return backtrack

    def _var(self, node: Node, scope: Scope, after: Step) -> Step:
        self.problems[f"${node[1]} is not defined", node[2]] = None
        return after

    def _index(self, node: Node, scope: Scope, after: Step) -> Step:
        target = self.compile(node[1], scope.pushed(), steps.lookup(node[3], after))
        return self.operand(node[2], scope, target)

    def _each(self, node: Node, scope: Scope, after: Step) -> Step:
        return self.compile(node[1], scope, steps.each(node[2], after))

    def _spread(self, node: Node, scope: Scope, after: Step) -> Step:
        return steps.each(False, after, tracked=False)

    def _pipe(self, node: Node, scope: Scope, after: Step) -> Step:
        for stage in reversed(node[1]):
            after = self.compile(stage, scope, after)
        return after

    def _comma(self, node: Node, scope: Scope, after: Step) -> Step:
        step = self.compile(node[1][-1], scope, after)
        for part in node[1][-2::-1]:
            step = steps.either(self.compile(part, scope, after), step)
        return step

    def _if(self, node: Node, scope: Scope, after: Step) -> Step:
        yes, no = self.compile(node[2], scope, after), self.compile(node[3], scope, after)
        if found := self.direct(node[1], scope):
            return steps.branch(found[0], found[1], yes, no)
        return self.operand(node[1], scope, steps.choose(yes, no))

    def _otherwise(self, node: Node, scope: Scope, after: Step) -> Step:
        first = self.compile(node[1], scope.pushed(), steps.if_truthy(after))
        return steps.remembering(first, self.compile(node[2], scope, after))

    def _collect(self, node: Node, scope: Scope, after: Step) -> Step:
        return steps.begin_collecting(self.compile(node[1], scope.pushed(), steps.append), after)

    def _object(self, node: Node, scope: Scope, after: Step) -> Step:
        parts = [part for pair in node[1] for part in pair]
        return self.applied(parts, scope, after, lambda on, _, items: make_object(on, items))

    def _text(self, node: Node, scope: Scope, after: Step) -> Step:
        return self.applied(node[1][::-1], scope, after, lambda on, _, items: make_text(on, items))

    def _try(self, node: Node, scope: Scope, after: Step) -> Step:
        body, handler = self.compile(node[1], scope, after), self.compile(node[2], scope, after)
        if node[2] != EMPTY:
            return steps.guarded(body, handler)

        def unless_break(machine: Machine, error: Value, env: Env) -> State:
            return machine.throw(error) if type(error) is dict and "__jq" in error else None

        return steps.guarded(body, unless_break)

    def _label(self, node: Node, scope: Scope, after: Step) -> Step:
        return steps.label(self.compile(node[2], scope.pushed(f"${node[1]}"), steps.pop(1, after)))

    def _break(self, node: Node, scope: Scope, after: Step) -> Step:
        return self.compile(node[1], scope, lambda machine, value, _: machine.throw(value))

    def _path(self, node: Node, scope: Scope, after: Step) -> Step:
        return steps.begin_path(self.compile(node[1], scope.pushed(), steps.end_path(after)))

    def _getpath(self, node: Node, scope: Scope, after: Step) -> Step:
        return self.operand(node[1], scope, steps.lookup_path(after))

    def _range(self, node: Node, scope: Scope, after: Step) -> Step:
        return self.operands(node[1:], scope, steps.count(after))

    def _inputs(self, node: Node, scope: Scope, after: Step) -> Step:
        return steps.inputs(node[1], after)

    def bound(
        self, source: Node, patterns: list[Node], scope: Scope, body: Callable[[Scope], Step]
    ) -> Step:
        """Bind each result of the source. With `?//`, an error moves on to the next pattern."""
        if len(patterns) == 1:
            return self.bind_all(_bindings(source, patterns[0]), scope, body)
        blanks = [(name, NULL) for pattern in patterns for name in _variables(pattern)]
        inner, step = scope.pushed("$*whole"), None
        for pattern in reversed(patterns):
            attempt = self.bind_all(blanks + _bindings(("var", "*whole", 0), pattern), inner, body)
            step = steps.retrying(attempt, step) if step else attempt
        return self.operand(source, scope, step or backtrack)

    def bind_all(
        self, bindings: list[tuple[str, Node]], scope: Scope, body: Callable[[Scope], Step]
    ) -> Step:
        scopes = [scope]
        for name, _ in bindings:
            self.nodes += len(scopes[-1].names) // 16
            scopes.append(scopes[-1].pushed(f"${name}"))
            if len(scopes) > 500:
                raise Unmodelled("so large a pattern")
        self.depth += 1
        step = body(scopes.pop())
        self.depth -= 1
        for _, node in reversed(bindings):
            step = self.operand(node, scopes.pop(), step)
        return step

    def _bind(self, node: Node, scope: Scope, after: Step) -> Step:
        def body(inner: Scope) -> Step:
            return self.compile(node[3], inner, steps.pop(inner.size - scope.size, after))

        return self.bound(node[1], node[2], scope, body)

    def _reduce(self, node: Node, scope: Scope, after: Step) -> Step:
        kind, source, patterns, start, update, extract = node

        def body(inner: Scope) -> Step:
            hops = inner.size - scope.size - 1
            rest: Step = backtrack
            if kind == "foreach":
                rest = self.compile(extract, inner, steps.pop(hops + 1, after))
            return steps.take_state(hops, self.compile(update, inner, steps.keep_state(hops, rest)))

        loop = self.bound(source, patterns, scope.pushed(), body)
        begin = steps.begin_fold(loop, after if kind == "reduce" else backtrack)
        return self.operand(start, scope, begin)

    _foreach = _reduce

    def function(self, parameters: list[str], body: Node, scope: Scope) -> Step:
        for parameter in parameters:
            scope = scope.pushed(f"{parameter}/0")
        return self.compile(body, scope.called(), steps.leave)

    def _def(self, node: Node, scope: Scope, after: Step) -> Step:
        for name, parameters, body in node[1]:
            code: list[Step] = []
            self.nodes += len(scope.names) // 16
            signature = f"{name}/{len(parameters)}"
            scope = scope._replace(names={**scope.names, signature: (scope.size, code)})
            code.append(self.function(parameters, body, scope))
        return self.compile(node[2], scope, after)

    def argument(self, node: Node, scope: Scope) -> Step | int:
        if node[0] == "call" and not node[2] and node[3] is not None:
            place, code = scope.names.get(f"{node[1]}/0", (0, []))
            if code is None:
                return scope.size - place
        return self.compile(node, scope.called(), steps.leave)

    def _call(self, node: Node, scope: Scope, after: Step) -> Step:
        _, name, args, at = node
        signature, depth_hops = f"{name}/{len(args)}", scope.size - scope.frame
        hops = None
        if at is not None and signature in scope.names:
            place, code = scope.names[signature]
            hops = scope.size - place
            if code is None:
                return steps.invoke_parameter(hops, depth_hops, after)
        elif scope.hides(name, at) or not (name in OPERATORS or signature in _BUILTINS):
            self.problems[f"{signature} is not defined", at] = None
            return after
        elif signature in _MACROS:
            return self.compile(_MACROS[signature](*args), scope, after)
        elif name in OPERATORS:
            operate = OPERATORS[name]
            return self.applied(args[::-1], scope, after, lambda on, _, x: operate(on, x[1], x[0]))
        elif native := NATIVES.get(signature):
            return self.applied(args[::-1], scope, after, lambda on, v, x: native(on, v, *x[::-1]))
        else:
            code = _library_function(signature)
        compiled = [self.argument(arg, scope) for arg in args]
        return steps.invoke(code, hops, compiled, depth_hops, after)


@cache
def _library_function(signature: str) -> list[Step]:
    """Compiled on its first call, when the stack is shallow."""

    def first_call(machine: Machine, value: Value, env: Env) -> State:
        _, parameters, body = parse(DEFINITIONS[signature])[1][0]
        code[0] = _Compiler(frozenset()).function(
            parameters, body, Scope({LIBRARY: (0, None)}, 0, 0)
        )
        return code[0](machine, value, env)

    code: list[Step] = [first_call]
    return code


def _emit(machine: Machine, value: Value, env: Env) -> State:
    machine.emit(value)
    return None


@lru_cache(maxsize=128)
def compile_program(source: str, variables: frozenset[str]) -> Step:
    compiler = _Compiler(variables)
    step = compiler.compile(parse(source), Scope({}, 1, 1), _emit)
    if compiler.problems:
        raise CompileError(*sorted(compiler.problems, key=lambda problem: problem[1]))
    return step
