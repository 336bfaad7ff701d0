"""The compiler's base: names, the slots of a pad, and the ways to combine expressions."""

from collections.abc import Callable, Sequence
from types import NoneType
from typing import Any, Final, NamedTuple

from linuxops_env.host.sim.programs.perl.code import (
    Do,
    Expr,
    Item,
    Jump,
    Label,
    Run,
    Unit,
    applied,
    fetched,
    jump_if,
    stored,
)
from linuxops_env.host.sim.programs.perl.dumper import SETTINGS
from linuxops_env.host.sim.programs.perl.interpreter import Interpreter
from linuxops_env.host.sim.programs.perl.scanner import Node
from linuxops_env.host.sim.programs.perl.values import Array, Box, Hash, Unmodelled, Value, truth

MAKERS: Final[dict[str, Callable[[], Value]]] = {"$": Box, "@": Array, "%": Hash}
_MAX_DEPTH: Final = 60
_MAX_NODES: Final = 60_000

_SPECIALS: Final = frozenset(
    [*(f"${mark}" for mark in '!@/\\,;.<>()?"$]0'), "$^T", "$^O", "$^V", "$^X", "$^W", "$^I"]
)


class Loop(NamedTuple):
    name: str
    next: Label
    last: Label


class Pad:
    """The variables of one sub as it is compiled. A name has a slot, or else a global's name."""

    def __init__(self, outer: "Pad | None") -> None:
        self.outer = outer
        self.makers: list[Callable[[], Value]] = [Array]
        self.blocks: list[dict[str, int | str]] = [{"@_": 0}]
        # The slot here for each slot of the outer pad that the sub uses.
        self.captures: dict[int, int] = {}
        self.loops: list[Loop] = []

    def add(self, maker: Callable[[], Value] = NoneType) -> int:
        self.makers.append(maker)
        return len(self.makers) - 1

    def find(self, name: str) -> int | str | None:
        for names in reversed(self.blocks):
            if name in names:
                return names[name]
        found = self.outer.find(name) if self.outer else None
        if isinstance(found, int) and found not in self.captures:
            self.captures[found] = self.add()
        return self.captures[found] if isinstance(found, int) else found


class Scopes:
    def __init__(self, warnings: bool) -> None:
        self.main = self.pad = Pad(None)
        self.globals: dict[str, None] = {}
        self.pragmas = {"strict": False, "warnings": warnings}
        self.errors: list[str] = []
        # The line on which each global was first met under `use warnings`.
        self.mentions: dict[str, int] = {}
        self.line = self.statement_depth = self.depth = self.nodes = self.cost = 0
        # How many things have been compiled that the end of a block must undo, and how many
        # of those hide a variable.
        self.undoable = self.localised = 0
        self.in_function_block = False

    def value(self, node: Node, many: bool) -> Expr:
        """In list context a new list of values, and otherwise one."""
        raise NotImplementedError

    def effect(self, node: Node) -> list[Item]:
        raise NotImplementedError

    def scalar(self, node: Node) -> Expr:
        return self.value(node, False)

    def items(self, node: Node) -> Expr:
        return self.value(node, True)

    def descend(self) -> None:
        self.depth, self.nodes = self.depth + 1, self.nodes + 1
        if self.depth > _MAX_DEPTH or self.nodes > _MAX_NODES:
            raise Unmodelled("a program so large or so deeply nested")

    def unique(self, sigil: str) -> str:
        """A global that no program can name."""
        name = f"{sigil} {len(self.globals)}"
        self.globals[name] = None
        return name

    def resolve(self, name: str) -> int | str:
        found = self.pad.find(name)
        if found is not None:
            return found
        is_word = name[1].isalpha() or name[1] == "_"
        if name == "%SIG" or name[1:] == "INC" or not (is_word or name in _SPECIALS):
            raise Unmodelled(f"this use of the variable {name}")
        if name.startswith("$Data::Dumper::") and name not in SETTINGS:
            raise Unmodelled(name)
        if is_word and self.pragmas["warnings"] and not self.pragmas["strict"]:
            self.mentions.setdefault(name[1:], self.line)
        free = name[1:] in ("ARGV", "ENV") or name in ("$_", "$a", "$b") or "::" in name
        if is_word and self.pragmas["strict"] and not free:
            self.errors.append(
                f'Global symbol "{name}" requires explicit package name (did you forget to '
                f'declare "my {name}"?) at {{script}} line {self.line}.\n'
            )
        self.globals[name] = None
        return name

    def op(self, function: Callable[..., Any], *args: Expr, work: int = 1) -> Expr:
        """Calls the function with the interpreter and the arguments, which are taken in order."""
        last = max((at for at, arg in enumerate(args) if arg.before), default=0)
        before: list[Item] = []
        runs = []
        for at, arg in enumerate(args):
            if at < last:
                slot = self.pad.add()
                arg = fetched(slot, stored(arg, slot))
            before += arg.before
            runs.append(arg.run)
        return Expr(applied(function, runs), before, work + sum(arg.size for arg in args))

    def kept(self, expr: Expr) -> tuple[list[Item], Expr]:
        """Code that works a value out once, and an expression that gives it any number of times."""
        slot = self.pad.add()
        return stored(expr, slot), fetched(slot)

    def waiting(self, function: Callable[..., Any], *args: Expr) -> Expr:
        """As `op`, for a function that may pause and then be called again."""
        pairs = [self.kept(arg) for arg in args]
        code, result = self.kept(self.op(function, *[arg for _, arg in pairs]))
        return result._replace(before=[item for early, _ in pairs for item in early] + code)

    def after(self, code: Sequence[Item], expr: Expr) -> Expr:
        return expr._replace(before=[*code, *expr.before])

    def chosen(self, test: Expr, yes: Expr, no: Expr) -> Expr:
        if not yes.before and not no.before:
            ask, first, second = test.run, yes.run, no.run
            return Expr(
                lambda perl: first(perl) if truth(ask(perl)) else second(perl),
                test.before,
                1 + test.size + max(yes.size, no.size),
            )
        slot, other, end = self.pad.add(), Label(), Label()
        code = [*jump_if(test, False, other), *stored(yes, slot), Jump(end), other]
        return fetched(slot, [*code, *stored(no, slot), end])

    def callback(self, node: Node, many: bool) -> tuple[Run, int]:
        """A block for a function to run, and how much of Python's stack running it may take."""
        outside, self.in_function_block = self.in_function_block, True
        body = self.value(node, many)
        self.in_function_block = outside
        run, cost = body.run, 1 + body.size // 3
        slot = self.pad.add()
        leave = Do(lambda perl: perl.leave(run(perl)), body.size)
        unit = Unit([*body.before, leave], self.line) if body.before else None

        def call(perl: Interpreter) -> Value:
            if unit is None:
                perl.tick(cost)
                return run(perl)
            perl.tick(2)
            perl.enter(unit, perl.pad, perl.frame.wants, slot)
            perl.run(len(perl.frames) - 1)
            return perl.pad[slot]

        return call, 7 + 2 * (self.depth - self.statement_depth)
