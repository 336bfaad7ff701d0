"""Compiles statements, subs and whole programs."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Final, NamedTuple

from linuxops_env.host.sim.programs.perl.calls import Calls
from linuxops_env.host.sim.programs.perl.code import (
    Do,
    Expr,
    Guard,
    Item,
    Jump,
    Label,
    Unit,
    constant,
    fetched,
    jump_if,
    performed,
    stored,
)
from linuxops_env.host.sim.programs.perl.interpreter import Interpreter
from linuxops_env.host.sim.programs.perl.library import EXPORTS
from linuxops_env.host.sim.programs.perl.operators import span
from linuxops_env.host.sim.programs.perl.places import sigil_of, unwrapped
from linuxops_env.host.sim.programs.perl.scanner import NOTHING, Block, CompileError, Context, Node
from linuxops_env.host.sim.programs.perl.scopes import Loop, Pad
from linuxops_env.host.sim.programs.perl.statements import Parser
from linuxops_env.host.sim.programs.perl.values import Array, Box, Sub, Unmodelled, Value

_COMPILED_MODULES: Final = ("List::", "Scalar::", "MIME::", "JSON::", "Digest::", "Cwd")
_STATEMENTS: Final = (
    "if", "while", "repeat", "foreach", "bare", "define", "phase", "pragma", "constants",
)  # fmt: skip


class Definition(NamedTuple):
    """A named sub, or a BEGIN or END block, with the slots that it shares with the main pad."""

    name: str
    unit: Unit
    shares: list[int]


class Program(NamedTuple):
    main: Unit
    definitions: list[Definition]
    globals: tuple[str, ...]
    data: str | None
    cost: int
    warnings: str
    # Whether Perl's search for a module's library would have left ENOENT in `$!`.
    has_searched: bool


def _returning(body: Block) -> Block:
    """The value of the last statement is the sub's."""
    if not body:
        return [(0, ("return", NOTHING))]
    line, last = body[-1]
    if last[0] == "if":
        arms = [(test, _returning(block)) for test, block in last[1]]
        last = ("if", arms, _returning(last[2]) if last[2] else None)
    elif last[0] not in _STATEMENTS and last[0] != "return":
        last = ("return", last)
    return [*body[:-1], (line, last)]


class _Compiler(Calls):
    def __init__(self, warnings: bool) -> None:
        super().__init__(warnings)
        self.definitions: list[Definition] = []
        # For each open `eval`: the slot for its value, its end, and whether it wants a list.
        self.evals: list[tuple[int, Label, bool]] = []

    @contextmanager
    def scope(self) -> Iterator[None]:
        pragmas, self.pragmas = self.pragmas, dict(self.pragmas)
        self.pad.blocks.append({})
        yield
        self.pad.blocks.pop()
        self.pragmas = pragmas

    def undoing(self, make: Callable[[], list[Item]]) -> list[Item]:
        """Code after which `local` and the last match are as they were before it."""
        count = self.undoable
        with self.scope():
            code = make()
        if self.undoable == count:
            return code
        slot = self.pad.add()
        begin = stored(Expr(lambda perl: perl.mark()), slot)
        return [*begin, *code, Do(lambda perl: perl.restore(perl.pad[slot]))]

    def sequence(self, body: Block) -> list[Item]:
        code: list[Item] = []
        outside = self.statement_depth
        for line, node in body:
            self.line, self.statement_depth = line, self.depth
            code += [line, *self.effect(node)]
        self.statement_depth = outside
        return code

    def block(self, body: Block) -> list[Item]:
        return self.undoing(lambda: self.sequence(body))

    def effect(self, node: Node) -> list[Item]:
        self.descend()
        code: list[Item]
        if node[0] in _STATEMENTS:
            code = getattr(self, f"_{node[0]}_statement")(node)
        elif node[0] == "logic" and node[1] != "//":
            end = Label()
            code = [
                *jump_if(self.scalar(node[2]), node[1] == "||", end),
                *self.effect(node[3]),
                end,
            ]
        elif node[0] in ("call", "call_ref"):
            code = list(self.invocation(node, None).before)
        elif node[0] == "do":
            code = self.block(node[1])
        else:
            code = performed(self.scalar(node))
        self.depth -= 1
        return code

    # Blocks as values

    def _do(self, node: Node, many: bool) -> Expr:
        body: Block = node[1] or [(self.line, NOTHING)]
        line, last = body[-1]
        if last[0] == "if":
            arms, last = last[1], ("do", last[2] or [])
            for test, block in reversed(arms):
                last = ("cond", test, ("do", block), last)
        elif last[0] in _STATEMENTS:
            body, last = [*body, (line, NOTHING)], NOTHING
        if len(body) == 1 and (self.in_function_block or sigil_of(last) == "$"):
            with self.scope():
                return self.value(last, many)
        slot = self.pad.add()
        code = self.undoing(
            lambda: [*self.sequence(body[:-1]), line, *stored(self.value(last, many), slot)]
        )
        return fetched(slot, code)

    def _eval(self, node: Node, many: bool) -> Expr:
        start, catch, result, mark = Label(), Label(), self.pad.add(), self.pad.add()
        self.evals.append((result, catch, many))
        body = self._do(node, many)
        self.evals.pop()

        def begin(perl: Interpreter) -> None:
            perl.pad[result], perl.pad[mark] = [] if many else None, perl.mark()

        code: list[Item] = [Do(begin), Guard(start, catch), start, *stored(body, result)]
        code += [Do(_clear_error), catch, Do(lambda perl: perl.restore(perl.pad[mark]))]
        return fetched(result, code)

    def _return(self, node: Node, many: bool) -> Expr:
        if self.evals:
            result, end, wants = self.evals[-1]
            code = [*stored(self.value(node[1], wants), result), Do(_clear_error), Jump(end)]
            return Expr(lambda perl: None, code)
        if self.in_function_block or self.pad is self.main:
            raise Unmodelled("`return` outside the body of a sub")
        wanted = Expr(lambda perl: perl.frame.wants)
        value = self.chosen(wanted, self.items(node[1]), self.scalar(node[1]))
        return Expr(lambda perl: None, performed(self.op(lambda perl, it: perl.leave(it), value)))

    def _jump(self, node: Node, many: bool) -> Expr:
        for loop in reversed(self.pad.loops):
            if node[2] in ("", loop.name):
                return Expr(
                    lambda perl: None, [Jump(loop.next if node[1] == "next" else loop.last)]
                )
        raise Unmodelled(f"`{node[1]}` outside its loop")

    # Statements

    def _pragma_statement(self, node: Node) -> list[Item]:
        self.pragmas.update(node[1])
        return []

    def _constants_statement(self, node: Node) -> list[Item]:
        for name, value in node[1]:
            kept = ("declare", "our", f"@constant::{name}")
            self._define_statement(("define", "BEGIN", [(self.line, ("assign", kept, value))]))
            given: Node = (
                "cond",
                ("func", "wantarray", []),
                kept,
                ("element", kept, ("const", -1)),
            )
            self._define_statement(("define", name, [(self.line, given)]))
        return []

    def _if_statement(self, node: Node) -> list[Item]:
        code: list[Item] = []
        end = Label()
        with self.scope():
            for test, body in node[1]:
                other = Label()
                code += [
                    *jump_if(self.scalar(test), False, other),
                    *self.block(body),
                    Jump(end),
                    other,
                ]
            return [*code, *self.block(node[2] or []), end]

    def looped(self, name: str, body: Block, last: Label) -> list[Item]:
        """A loop's body, with the place that `next` goes to."""
        loop = Loop(name, Label(), last)
        self.pad.loops.append(loop)
        count = self.localised
        with self.scope():
            code = [*self.sequence(body), loop.next]
        self.pad.loops.pop()
        if self.localised == count:
            return code
        slot = self.pad.add()
        begin = stored(Expr(lambda perl: len(perl.hidden)), slot)
        return [*begin, *code, Do(lambda perl: perl.unhide(perl.pad[slot]))]

    def _bare_statement(self, node: Node) -> list[Item]:
        end = Label()
        return self.undoing(lambda: [*self.looped(node[1], node[2], end), end])

    def _while_statement(self, node: Node) -> list[Item]:
        _, name, test, body, step = node
        top, end, line = Label(), Label(), self.line
        return self.undoing(
            lambda: [
                top,
                line,
                *jump_if(self.scalar(test), False, end),
                *self.looped(name, body, end),
                *self.block(step),
                Jump(top),
                end,
            ]
        )

    def _repeat_statement(self, node: Node) -> list[Item]:
        top = Label()
        return [top, *self.effect(node[2]), *jump_if(self.scalar(node[1]), True, top)]

    def _foreach_statement(self, node: Node) -> list[Item]:
        return self.undoing(lambda: self._foreach(node[1], node[2], unwrapped(node[3]), node[4]))

    def _foreach(self, name: str, variable: Node, source: Node, body: Block) -> list[Item]:
        if source[0] == "range":
            items = self.op(span, self.scalar(source[2]), self.scalar(source[3]))
        else:
            items = self.place(source) if sigil_of(source) == "@" else self.aliases(source)
        held, place, top, end = self.pad.add(), self.pad.add(), Label(), Label()
        code = [*stored(items, held), *stored(constant(0), place)]
        where = (
            self.pad.add() if variable[:2] == ("declare", "my") else self._loop_variable(variable)
        )
        self.pad.blocks[-1][variable[-1]] = where
        if isinstance(where, str):
            self.undoable, self.localised = self.undoable + 1, self.localised + 1
            code.append(Do(lambda perl: perl.hide(perl.globals, str(where), Box())))

        def advance(perl: Interpreter) -> bool:
            pad = perl.pad
            things, at = pad[held].items if type(pad[held]) is Array else pad[held], pad[place]
            if at >= len(things):
                return False
            pad[place], thing = at + 1, things[at]
            variables: Value = pad if type(where) is int else perl.globals
            variables[where] = thing if type(thing) is Box else Box(thing)
            return True

        return [
            *code,
            top,
            Jump(end, advance, False),
            *self.looped(name, body, end),
            Jump(top),
            end,
        ]

    def _loop_variable(self, variable: Node) -> int | str:
        if variable[0] == "declare":
            self.place(variable)
        where = self.resolve(variable[-1])
        return self.pad.add() if isinstance(where, int) else where

    # Subs

    def unit(self, body: Block, is_phase: bool) -> tuple[Unit, list[int]]:
        """A sub's code, and the slots of the pad around it that it uses."""
        outside = self.pad, self.evals, self.in_function_block, self.in_phase, self.line
        pad = self.pad = Pad(self.pad)
        self.evals, self.in_function_block, self.in_phase = [], False, is_phase
        with self.scope():
            code = self.sequence(body if is_phase else _returning(body))
        unit = Unit([*code, Do(_leave_with_nothing)], self.line)
        unit.makers, unit.captures = pad.makers, list(pad.captures.values())
        self.pad, self.evals, self.in_function_block, self.in_phase, self.line = outside
        return unit, list(pad.captures)

    def _sub(self, node: Node, many: bool) -> Expr:
        unit, shares = self.unit(node[1], False)
        return Expr(lambda perl: Sub(unit, [perl.pad[at] for at in shares]), size=4 + len(shares))

    def _define_statement(self, node: Node) -> list[Item]:
        unit, shares = self.unit(node[2], node[1] in ("BEGIN", "END"))
        if self.pad is not self.main:
            # Only what the main program declared exists before anything has run.
            origins = {inner: outer for outer, inner in self.pad.captures.items()}
            if self.pad.outer is not self.main or not origins.keys() >= set(shares):
                raise Unmodelled("a named sub that uses the variables of another")
            shares = [origins[slot] for slot in shares]
        self.definitions.append(Definition(node[1], unit, shares))
        return []

    _phase_statement = _define_statement


def _clear_error(perl: Interpreter) -> None:
    perl.globals["$@"].value = ""


def _leave_with_nothing(perl: Interpreter) -> None:
    perl.leave([] if perl.frame.wants else None)


@lru_cache(maxsize=64)
def compile_program(source: str, has_say: bool, warnings: bool) -> Program:
    context, compiler = Context(has_say=has_say), _Compiler(warnings)
    parser = Parser(source, context)
    code = compiler.sequence(parser.program())
    if compiler.errors:
        raise CompileError("".join(list(dict.fromkeys(compiler.errors))[:10]) + "{aborted}")
    unknown = compiler.called.keys() - {each.name for each in compiler.definitions}
    if unknown and any(EXPORTS[module] for module in context.modules):
        raise Unmodelled(f"`{min(unknown)}`")
    main = Unit([*code, Do(_leave_with_nothing)], 1)
    main.makers = compiler.main.makers
    cost = compiler.cost + 4 * compiler.nodes
    counts = Counter(re.findall(r"[$@%][#{]?(\w+)", source))
    typos = "".join(
        f'Name "main::{name}" used only once: possible typo at {{script}} line {line}.\n'
        for name, line in compiler.mentions.items()
        if counts[name] == 1 and name not in ("_", "a", "b", "ARGV", "ENV")
    )
    searched = any(name.startswith(_COMPILED_MODULES) for name in context.modules)
    names = tuple(compiler.globals)
    return Program(main, compiler.definitions, names, parser.data, cost, typos, searched)
