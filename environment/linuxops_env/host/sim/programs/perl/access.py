"""What compiled code calls to reach into arrays, hashes and references."""

from typing import Final

from linuxops_env.host.sim.programs.perl.interpreter import Interpreter
from linuxops_env.host.sim.programs.perl.values import (
    Array,
    Box,
    Die,
    Hash,
    Thing,
    Unmodelled,
    Value,
    whole,
)

_NOUNS: Final = {Box: "a SCALAR", Array: "an ARRAY", Hash: "a HASH"}


def follow(perl: Interpreter, value: Value, kind: type[Box | Array | Hash], strict: bool) -> Value:
    """Undef leads to something empty."""
    if type(value) is kind:
        return value
    if value is None:
        return kind()
    if isinstance(value, Thing):
        raise Die(f"Not {_NOUNS[kind]} reference")
    text = perl.text(value)
    if strict:
        shown = f'"{text[:32]}"{"..." * (len(text) > 32)}'
        raise Die(f'Can\'t use string ({shown}) as {_NOUNS[kind]} ref while "strict refs" in use')
    raise Unmodelled("symbolic references")


def index_of(perl: Interpreter, array: Array, index: Value) -> int:
    at = index if type(index) is int else whole(perl.number(index))
    return at + len(array.items) if at < 0 else at


def element(perl: Interpreter, array: Array, index: Value) -> Value:
    at = index_of(perl, array, index)
    return array.items[at].value if 0 <= at < len(array.items) else None


def resize(perl: Interpreter, array: Array, size: int) -> None:
    extra = size - len(array.items)
    perl.make_list(2 * extra)
    array.items.extend(Box() for _ in range(extra))
    del array.items[max(0, size) :]


def element_box(perl: Interpreter, array: Array, index: Value) -> Box:
    at = index_of(perl, array, index)
    if at < 0:
        subscript = at - len(array.items)
        raise Die(f"Modification of non-creatable array value attempted, subscript {subscript}")
    if at >= len(array.items):
        resize(perl, array, at + 1)
    return array.items[at]


def element_alias(perl: Interpreter, array: Array, index: Value) -> Box:
    """For an argument, which must not make the array longer."""
    at = index_of(perl, array, index)
    return array.items[at] if 0 <= at < len(array.items) else Box()


def entry(perl: Interpreter, table: Hash, key: Value) -> Value:
    box = table.items.get(perl.text(key))
    return box and box.value


def entry_box(perl: Interpreter, table: Hash, key: Value) -> Box:
    key = perl.text(key)
    box = table.items.get(key)
    if box is None:
        box = table.items[key] = Box()
    return box


def entry_alias(perl: Interpreter, table: Hash, key: Value) -> Box:
    return table.items.get(perl.text(key)) or Box()


def delete_entry(perl: Interpreter, table: Hash, key: Value) -> Value:
    box = table.items.pop(perl.text(key), None)
    return box and box.value


def boxes_of(perl: Interpreter, thing: Value) -> list[Box]:
    """All that a variable, or a list of boxes, comes to in a list."""
    if type(thing) is Box:
        return [thing]
    if type(thing) is Hash:
        perl.make_list(4 * len(thing.items))
        return [box for key, item in thing.items.items() for box in (Box(key), item)]
    items: list[Box] = thing.items if type(thing) is Array else thing
    perl.make_list(len(items) // 4)
    return items[:]


def values_of(perl: Interpreter, thing: Value) -> list[Value]:
    return [box.value for box in boxes_of(perl, thing)]


def boxed(perl: Interpreter, values: list[Value]) -> list[Box]:
    perl.make_list(2 * len(values))
    return list(map(Box, values))


def chained(perl: Interpreter, *lists: list[Value]) -> list[Value]:
    perl.make_list(sum(map(len, lists)) // 4)
    return [item for each in lists for item in each]


def assign(perl: Interpreter, value: Value, box: Box) -> Box:
    box.value, box.pos = value, None
    return box


def assign_list(perl: Interpreter, values: list[Value], targets: list[Value]) -> int:
    at = 0
    for target in targets:
        if type(target) is Box:
            target.value = values[at] if at < len(values) else None
            at += 1
            continue
        rest, at = values[at:], len(values)
        target.items = (perl.array_of(rest) if type(target) is Array else perl.hash_of(rest)).items
    return len(values)
