"""Monty has no `yield`, so a generator function becomes a state machine in a closure."""

import ast
import copy
from collections.abc import Iterator
from typing import NamedTuple

from linuxops_env.host.sim.programs.python.script import Unsupported

_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


def template(text: str, **parts: ast.expr) -> list[ast.stmt]:
    """Statements from source text, with each capitalised name replaced by an expression."""

    class Fill(ast.NodeTransformer):
        def visit(self, node: ast.AST) -> ast.AST:
            if isinstance(node, ast.Name) and node.id in parts:
                return parts[node.id]
            if hasattr(node, "lineno"):
                node.lineno = 0
            return self.generic_visit(node)

    module = ast.parse(text)
    Fill().visit(module)
    return module.body


def expression(text: str, **parts: ast.expr) -> ast.expr:
    (statement,) = template(text, **parts)
    assert isinstance(statement, ast.Expr)
    return statement.value


def own_nodes(node: ast.AST) -> Iterator[ast.AST]:
    """A node and all in it that belongs to the same scope."""
    yield node
    if not isinstance(node, _SCOPES + _COMPREHENSIONS):
        for child in ast.iter_child_nodes(node):
            yield from own_nodes(child)


def _contains(statement: ast.stmt, *kinds: type) -> bool:
    return any(isinstance(node, kinds) for node in own_nodes(statement))


def _jumps(statement: ast.stmt) -> bool:
    return _contains(statement, ast.Return, ast.Break, ast.Continue)


def is_generator(function: ast.FunctionDef) -> bool:
    return any(_contains(statement, ast.Yield, ast.YieldFrom) for statement in function.body)


class _Context(NamedTuple):
    """Where `continue`, `break` and exceptions lead, as states."""

    loop: tuple[int, int] = (0, 0)
    guards: tuple[tuple[tuple[ast.ExceptHandler, int], ...], ...] = ()


class _StateMachine:
    def __init__(self) -> None:
        self.blocks: list[tuple[list[ast.stmt], _Context]] = []
        self.variables = ["_state"]

    def block(self, context: _Context) -> int:
        self.blocks.append(([], context))
        return len(self.blocks) - 1

    def emit(self, state: int, text: str, **parts: ast.expr) -> None:
        self.blocks[state][0].extend(template(text, **parts))

    def jump(self, state: int, target: int) -> None:
        self.emit(state, f"_state = {target}; continue")

    def hold(self, state: int, expression: str, value: ast.expr) -> str:
        name = f"_held{len(self.variables)}"
        self.variables.append(name)
        self.emit(state, f"{name} = {expression}", VALUE=value)
        return name

    def branch(self, body: list[ast.stmt], context: _Context, after: int) -> int:
        start = self.block(context)
        self.jump(self.lower(body, start, context), after)
        return start

    def lower(self, body: list[ast.stmt], state: int, context: _Context) -> int:
        for statement in body:
            exits = () if isinstance(statement, ast.For | ast.While) else (ast.Break, ast.Continue)
            if _contains(statement, ast.Yield, ast.YieldFrom, ast.Return, *exits):
                state = self._split(statement, state, context)
            else:
                self.blocks[state][0].append(statement)
        return state

    def _split(self, statement: ast.stmt, state: int, context: _Context) -> int:
        after = self.block(context)
        match statement:
            case ast.Expr(ast.Yield(value)):
                self.emit(state, f"_state = {after}; return [V]", V=value or ast.Constant(None))
                self.emit(after, "_thrown and _py.rethrow(_thrown)")
            case ast.Expr(ast.YieldFrom(source)):
                self.variables.append("_item")
                loop = template("for _item in SOURCE: yield _item", SOURCE=source)
                self.jump(self.lower(loop, state, context), after)
            case ast.Return(None):
                self.emit(state, "return []")
            case ast.Break() | ast.Continue():
                self.jump(state, context.loop[isinstance(statement, ast.Break)])
            case ast.If(test, body, orelse):
                yes, no = self.branch(body, context, after), self.branch(orelse, context, after)
                self.emit(state, f"_state = {yes} if TEST else {no}; continue", TEST=test)
            case ast.For() | ast.While():
                self._loop(statement, state, context, after)
            case ast.With(items, body):
                self.jump(self._with(items, body, state, context), after)
            case ast.Try(body, handlers, orelse, []):
                guard = tuple((h, self.branch(h.body, context, after)) for h in handlers)
                guarded = context._replace(guards=(guard, *context.guards))
                self.jump(state, self.branch(body, guarded, self.branch(orelse, context, after)))
            case ast.Try(body, handlers, orelse, last) if not _jumps(statement):
                # On the way out by an exception, and on the usual way.
                name = self.hold(state, "None", ast.Constant(None))
                again = [*template(f"{name} = _error"), *copy.deepcopy(last)]
                failed = ast.ExceptHandler(None, "_error", again + template(f"raise {name}"))
                inner: list[ast.stmt] = [ast.Try(body, handlers, orelse, [])] if handlers else body
                self.variables.append("_error")
                whole = [ast.Try(inner, [failed], [], []), *last]
                self.jump(self.lower(whole, state, context), after)
            case _:
                raise Unsupported("a generator that uses send(), or returns a value or in a try")
        return after

    def _loop(self, loop: ast.For | ast.While, state: int, context: _Context, after: int) -> None:
        head = self.block(context)
        body = self.branch(loop.body, context._replace(loop=(head, after)), head)
        done = self.branch(loop.orelse, context, after)
        if isinstance(loop, ast.While):
            self.emit(head, f"_state = {body} if TEST else {done}; continue", TEST=loop.test)
        else:
            items = self.hold(state, "iter(VALUE)", loop.iter)
            step = f"for TARGET in {items}:\n _state = {body}\n break\nelse:\n _state = {done}"
            self.emit(head, f"{step}\ncontinue", TARGET=loop.target)
        self.jump(state, head)

    def _with(
        self, items: list[ast.withitem], body: list[ast.stmt], state: int, context: _Context
    ) -> int:
        # Only a file may go without its __exit__ when the body is left early.
        files = []
        for item in items:
            files.append(self.hold(state, "_py.as_file(VALUE)", item.context_expr))
            if item.optional_vars:
                self.emit(state, f"TARGET = {files[-1]}", TARGET=item.optional_vars)
        state = self.lower(body, state, context)
        for name in reversed(files):
            self.emit(state, f"{name}.close()")
        return state

    def cases(self) -> Iterator[ast.stmt]:
        for state, (body, context) in enumerate(self.blocks):
            for guard in context.guards:
                handlers = [
                    ast.ExceptHandler(h.type, h.name, template(f"_state = {target}; continue"))
                    for h, target in guard
                ]
                body = [ast.Try(body, handlers, [], [])]
            test = ast.Compare(ast.Name("_state"), [ast.Eq()], [ast.Constant(state)])
            yield ast.If(test, body, [])


def _bound_name(node: ast.AST) -> str | None:
    match node:
        case ast.Name(name, ast.Store()) | ast.arg(name):
            return name
        case ast.FunctionDef() | ast.ClassDef() | ast.ExceptHandler():
            return node.name
        case ast.alias(name, alias):
            return alias or name.partition(".")[0]
    return None


def lower_generator(function: ast.FunctionDef) -> list[ast.stmt]:
    """A body that returns an iterator. Its step gives `[value]`, or `[]` at the end."""
    nodes = [node for statement in function.body for node in own_nodes(statement)]
    outer = {n for node in nodes if isinstance(node, ast.Global | ast.Nonlocal) for n in node.names}
    parameters = {node.arg for node in ast.walk(function.args) if isinstance(node, ast.arg)}
    machine, context = _StateMachine(), _Context()
    machine.emit(machine.lower(function.body, machine.block(context), context), "return []")
    bound = {name for node in nodes if (name := _bound_name(node))}
    names = sorted({*bound, *machine.variables} - outer)
    *setup, step, result = template(
        f"{' = '.join(name for name in names if name not in parameters)} = 0\n"
        "_thrown = []\n"
        f"def _step():\n nonlocal {', '.join(names)}\n"
        "return _py.generator(_step, _thrown)"
    )
    assert isinstance(step, ast.FunctionDef)
    step.body.append(ast.While(ast.Constant(True), list(machine.cases()), []))
    return [*setup, step, result]
