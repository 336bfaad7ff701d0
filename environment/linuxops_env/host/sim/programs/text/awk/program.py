"""A program in the form that runs. It never changes, so every run of the same text shares it."""

from functools import lru_cache
from typing import Any, Final

from linuxops_env.host.sim.programs.text.awk import maths, sorting, strings, times
from linuxops_env.host.sim.programs.text.awk.arrays import Array
from linuxops_env.host.sim.programs.text.awk.in_place import PLACE
from linuxops_env.host.sim.programs.text.awk.parser import parse
from linuxops_env.host.sim.programs.text.awk.records import field_number
from linuxops_env.host.sim.programs.text.awk.statements import Statements
from linuxops_env.host.sim.programs.text.awk.symbols import SPECIALS, Symbols
from linuxops_env.host.sim.programs.text.awk.tree import (
    NOTHING,
    Fatal,
    Invalid,
    Node,
    Source,
    Unsupported,
)
from linuxops_env.host.sim.programs.text.awk.units import FILE_NAME, Program, Unit
from linuxops_env.host.sim.programs.text.awk.values import UNSET, UNTYPED, Regexp, Scalar, string


def _put(holder: Any, key: int | str, value: Scalar) -> None:
    holder[key] = value


def _fail(message: str) -> None:
    raise Fatal(message)


# All that the translation can name.
_NAMES: Final[dict[str, object]] = {
    "__builtins__": {}, "float": float, "bool": bool, "Array": Array, "Regexp": Regexp,
    "UNSET": UNSET, "string": string, "put": _put, "fail": _fail, "field_number": field_number,
    "divide": maths.divide, "remainder": maths.remainder, "power": maths.power,
    "substitute": strings.substitute, "loop_keys": sorting.loop_keys,
    **{
        name: function
        for module in (maths, sorting, strings, times)
        for name, function in vars(module).items()
        if name.startswith("builtin_")
    },
}  # fmt: skip


def _unit(translator: Statements) -> Unit:
    lines = translator.out.finish()
    names = {**_NAMES, **translator.constants, "places": ("", *(where for _, where in lines))}
    try:
        exec(compile("\n".join(code for code, _ in lines), FILE_NAME, "exec"), names)
    except (SyntaxError, MemoryError, RecursionError):
        raise Unsupported("a program that nests so deeply") from None
    run: Any = names["run"]
    count = len(translator.symbols.locals[translator.function])
    return Unit(run, count, (UNTYPED,) * translator.out.frame_size)


def _last_place(rules: list[Node] | None) -> str:
    node = rules[-1] if rules else NOTHING
    return node.kids[-1].where if node.kind == "block" and node.kids else node.where


def translate(sources: tuple[Source, ...], utf8: bool, folds: bool, in_place: bool) -> Program:
    tree = parse(sources, utf8)
    tree.in_place |= in_place
    symbols = Symbols(tree)
    if tree.failed:
        raise Invalid(*tree.messages)
    folds |= "IGNORECASE" in symbols.mentioned
    main = Statements(symbols, "", folds)
    main.rules()
    units = [_unit(main)]
    bodies = [
        ("", Node("block", "", tree.rules.get(kind, ()))) for kind in ("BEGINFILE", "ENDFILE")
    ]
    for name, body in [*bodies, *((name, each.body) for name, each in tree.functions.items())]:
        if name or body.kids:
            translator = Statements(symbols, name, folds)
            translator.body(body)
            units.append(_unit(translator))
        else:
            units.append(units[0])
    last_places = _last_place(tree.rules.get("BEGIN")), _last_place(tree.rules.get(""))
    blocks = main.out.block_of
    return Program(
        units=tuple(units),
        functions=symbols.units,
        slots=symbols.slots,
        initial=(*SPECIALS.values(), *[UNTYPED] * (len(symbols.slots) - len(SPECIALS))),
        mentioned=frozenset(symbols.mentioned | tree.rules.keys()),
        widest=symbols.widest,
        shows_order=not symbols.kinds.isdisjoint(("each", "asort", "asorti")),
        in_place=tree.in_place,
        on_next=blocks[main.on_next],
        on_exit=blocks[main.on_exit],
        on_last_exit=blocks[main.on_last_exit],
        last_places=(PLACE, PLACE) if tree.in_place else last_places,
        warnings=tuple(tree.messages),
        warned=frozenset(tree.warned),
    )


translate_short: Final = lru_cache(maxsize=256)(translate)
