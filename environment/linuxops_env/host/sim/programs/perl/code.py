"""The form of compiled code.

An expression is a plain function of the interpreter. Whatever may wait, jump or call a sub is
taken out of it into instructions that run `before` it, so a paused program is only data.
"""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from linuxops_env.host.sim.programs.perl.values import Unmodelled, Value, truth

if TYPE_CHECKING:
    from linuxops_env.host.sim.programs.perl.interpreter import Interpreter

Run = Callable[["Interpreter"], Value]


class Label:
    __slots__ = ()


class Do(NamedTuple):
    run: Run
    size: int = 1


class Jump(NamedTuple):
    """Taken if there is no test, or if the test's truth is `when`."""

    to: Label
    test: Run | None = None
    when: bool = True
    size: int = 0


class Guard(NamedTuple):
    """A `die` between the first two labels goes on at the second."""

    start: Label
    catch: Label


# A number is the line that what follows is on.
Item = Do | Jump | Label | Guard | int


class Expr(NamedTuple):
    run: Run
    before: Sequence[Item] = ()
    size: int = 1


class Unit:
    """The instructions of a sub or a program, each with its cost. It never changes once made.

    `makers` fill a new pad of variables, and `captures` are the slots that a closure brings.
    """

    def __init__(self, items: Sequence[Item], line: int) -> None:
        places: dict[Label, int] = {}
        self.lines: list[int] = []
        for item in items:
            if isinstance(item, Label):
                places[item] = len(self.lines)
            elif isinstance(item, int):
                line = item
            elif not isinstance(item, Guard):
                self.lines.append(line)
        self.steps: list[tuple[Run, int]] = []
        for item in items:
            if isinstance(item, Do):
                self.steps.append((item.run, 1 + item.size // 3))
            elif isinstance(item, Jump):
                if item.to not in places:
                    raise Unmodelled("leaving a block that is run by a function")
                self.steps.append((_jump(item, places[item.to]), 1 + item.size // 3))
        guards = [(places[it.start], places[it.catch]) for it in items if isinstance(it, Guard)]
        # The innermost first.
        self.guards = guards[::-1]
        self.makers: list[Callable[[], Value]] = []
        self.captures: list[int] = []

    def __deepcopy__(self, memo: object) -> Self:
        return self


def _jump(jump: Jump, place: int) -> Run:
    test, when = jump.test, jump.when

    def run(perl: "Interpreter") -> None:
        if test is None or truth(test(perl)) is when:
            perl.frame.pc = place

    return run


def constant(value: Value) -> Expr:
    return Expr(lambda perl: value)


def applied(function: Callable[..., Any], args: Sequence[Run]) -> Run:
    if not args:
        return function
    if len(args) == 1:
        (only,) = args
        return lambda perl: function(perl, only(perl))
    if len(args) == 2:
        first, second = args
        return lambda perl: function(perl, first(perl), second(perl))
    return lambda perl: function(perl, *[arg(perl) for arg in args])


def performed(expr: Expr) -> list[Item]:
    return [*expr.before, Do(expr.run, expr.size)]


def jump_if(expr: Expr, when: bool, to: Label) -> list[Item]:
    return [*expr.before, Jump(to, expr.run, when, expr.size)]


def stored(expr: Expr, slot: int) -> list[Item]:
    run = expr.run

    def store(perl: "Interpreter") -> None:
        perl.pad[slot] = run(perl)

    return [*expr.before, Do(store, expr.size)]


def fetched(slot: int, before: Sequence[Item] = ()) -> Expr:
    return Expr(lambda perl: perl.pad[slot], before)
