"""Builtins on lists, arrays and hashes, with List::Util."""

from collections.abc import Callable, Iterator
from functools import cmp_to_key, partial, reduce
from typing import Any, Final

from linuxops_env.host.sim.programs.perl.access import boxed, index_of, values_of
from linuxops_env.host.sim.programs.perl.code import Run
from linuxops_env.host.sim.programs.perl.interpreter import Interpreter
from linuxops_env.host.sim.programs.perl.operators import OPERATORS
from linuxops_env.host.sim.programs.perl.table import builtin, count, first, last
from linuxops_env.host.sim.programs.perl.values import (
    Array,
    Box,
    Die,
    Hash,
    Value,
    as_unicode,
    truth,
    whole,
)


@builtin("push", "A@")
def _push(perl: Interpreter, array: Array, values: list[Value]) -> int:
    array.items += boxed(perl, values)
    return len(array.items)


@builtin("unshift", "A@")
def _unshift(perl: Interpreter, array: Array, values: list[Value]) -> int:
    perl.budget.spend(len(array.items) >> 11)
    array.items[:0] = boxed(perl, values)
    return len(array.items)


@builtin("splice", "A;$$@", last)
def _splice(perl: Interpreter, array: Array, *args: Value) -> list[Value]:
    *numbers, values = args
    offset, length = [*numbers, None, None][:2]
    size, start = len(array.items), index_of(perl, array, offset)
    if start < 0:
        raise Die(f"Modification of non-creatable array value attempted, subscript {start - size}")
    taken = size if length is None else whole(perl.number(length))
    end = max(start, size + taken if taken < 0 else start + taken)
    perl.budget.spend(size >> 11)
    removed, array.items[start:end] = array.items[start:end], boxed(perl, values)
    return values_of(perl, removed)


@builtin("reverse", "@", last)
def _reverse(perl: Interpreter, values: list[Value]) -> list[Value]:
    return values[::-1]


@builtin("scalar reverse", "L")
def _reversed_text(perl: Interpreter, boxes: list[Box]) -> str:
    return perl.joined("", values_of(perl, boxes))[::-1]


@builtin("scalar keys", "C")
@builtin("scalar values", "C")
def _size(perl: Interpreter, thing: Array | Hash) -> int:
    if isinstance(thing, Hash):
        thing.unvisited = None
    else:
        thing.cursor = 0
    return len(thing.items)


@builtin("keys", "C", count)
def _keys(perl: Interpreter, thing: Array | Hash) -> list[Value]:
    perl.make_list(_size(perl, thing))
    return list(thing.items) if isinstance(thing, Hash) else list(range(len(thing.items)))


@builtin("values", "C", count)
def _values(perl: Interpreter, thing: Array | Hash) -> list[Value]:
    _size(perl, thing)
    return values_of(perl, [*thing.items.values()] if isinstance(thing, Hash) else thing)


@builtin("each", "C", first)
def _each(perl: Interpreter, thing: Array | Hash) -> list[Value]:
    if isinstance(thing, Array):
        at = thing.cursor
        thing.cursor = at + 1 if at < len(thing.items) else 0
        return [at, thing.items[at].value] if thing.cursor else []
    if thing.unvisited is None:
        thing.unvisited = _keys(perl, thing)[::-1]
    while thing.unvisited:
        if (key := thing.unvisited.pop()) in thing.items:
            return [key, thing.items[key].value]
    thing.unvisited = None
    return []


def _results(perl: Interpreter, block: Run, boxes: list[Box]) -> Iterator[tuple[Box, Value]]:
    perl.scratch.append(boxes)
    perl.hide(perl.globals, "$_", Box())
    for box in boxes:
        perl.globals["$_"] = box
        yield box, block(perl)


@builtin("map", "&", count)
def _map(perl: Interpreter, block: Run, boxes: list[Box]) -> list[Value]:
    values: list[Value] = []
    perl.scratch.append(values)
    for _, more in _results(perl, block, boxes):
        values += more
    return values


@builtin("grep", "&", count)
def _grep(perl: Interpreter, block: Run, boxes: list[Box]) -> list[Value]:
    return [box for box, verdict in _results(perl, block, boxes) if truth(verdict)]


def _on_pairs(perl: Interpreter, block: Run) -> Callable[[Box, Box], Value]:
    variables = perl.globals
    perl.hide(variables, "$a", Box())
    perl.hide(variables, "$b", Box())

    def run(left: Box, right: Box) -> Value:
        variables["$a"], variables["$b"] = left, right
        return block(perl)

    return run


@builtin("sort", "&", count)
def _sort(perl: Interpreter, block: Run | None, boxes: list[Box]) -> list[Value]:
    perl.make_list(len(boxes) * (2 + len(boxes).bit_length() // 2))
    if block is None:
        return sorted(values_of(perl, boxes), key=lambda value: as_unicode(perl.text(value)))
    compare = _on_pairs(perl, block)

    def order(left: Box, right: Box) -> int:
        return whole(perl.number(compare(left, right)))

    return values_of(perl, sorted(boxes, key=cmp_to_key(order)))


@builtin("List::Util::reduce", "&")
def _reduce(perl: Interpreter, block: Run, boxes: list[Box]) -> Value:
    combine = _on_pairs(perl, block)
    return reduce(lambda total, box: Box(combine(total, box)), boxes).value if boxes else None


@builtin("List::Util::first", "&")
def _first(perl: Interpreter, block: Run, boxes: list[Box]) -> Value:
    return next((box.value for box, found in _results(perl, block, boxes) if truth(found)), None)


def _quantify(sought: bool, if_seen: bool, perl: Interpreter, block: Run, boxes: list[Box]) -> bool:
    return any(truth(found) == sought for _, found in _results(perl, block, boxes)) == if_seen


_QUANTIFIERS: Final = {
    "any": (True, True),
    "all": (False, False),
    "none": (True, False),
    "notall": (False, True),
}
for _name, _meaning in _QUANTIFIERS.items():
    builtin(f"List::Util::{_name}", "&")(partial(_quantify, *_meaning))


def _fold(mark: str, start: int, empty: Value, perl: Interpreter, values: list[Value]) -> Value:
    perl.budget.spend(len(values) // 2)
    return reduce(partial(OPERATORS[mark], perl), values, start) if values else empty


builtin("List::Util::sum", "@")(partial(_fold, "+", 0, None))
builtin("List::Util::sum0", "@")(partial(_fold, "+", 0, 0))
builtin("List::Util::product", "@")(partial(_fold, "*", 1, 1))


def _extreme(pick: Any, textual: bool, perl: Interpreter, values: list[Value]) -> Value:
    perl.make_list(len(values))
    return pick(values, key=perl.text if textual else perl.number, default=None)


def _distinct(textual: bool, perl: Interpreter, values: list[Value]) -> list[Value]:
    perl.make_list(2 * len(values))
    seen: dict[Value, Value] = {}
    for value in values:
        seen.setdefault(perl.text(value) if textual else perl.number(value), value)
    return list(seen.values())


for _pick in (min, max):
    builtin(f"List::Util::{_pick.__name__}", "@")(partial(_extreme, _pick, False))
    builtin(f"List::Util::{_pick.__name__}str", "@")(partial(_extreme, _pick, True))
for _name in ("uniq", "uniqstr", "uniqnum"):
    builtin(f"List::Util::{_name}", "@", count)(partial(_distinct, _name != "uniqnum"))
