"""Builtins on arrays, objects and paths."""

from collections.abc import Iterator
from functools import partial

from linuxops_env.host.sim.programs.text.jq.natives import NATIVES, native
from linuxops_env.host.sim.programs.text.jq.operators import add
from linuxops_env.host.sim.programs.text.jq.paths import (
    MAX_RECURSION,
    delete_paths,
    index,
    set_path,
)
from linuxops_env.host.sim.programs.text.jq.printing import described, wrong, wrong_pair
from linuxops_env.host.sim.programs.text.jq.values import (
    JqError,
    Meter,
    Unmodelled,
    Value,
    compare,
    equal,
    kind,
    sorted_places,
    truthy,
)

NATIVES.update({"setpath/2": set_path, "delpaths/1": delete_paths})


def members(meter: Meter, value: Value) -> list[Value]:
    if type(value) not in (list, dict):
        raise JqError(f"Cannot iterate over {described(meter, value)}")
    meter.make(8 * len(value), len(value) // 4)
    return value if type(value) is list else list(value.values())


@native("length/0")
def length(meter: Meter, value: Value) -> float:
    if type(value) is bool:
        raise wrong(meter, value, "has no length")
    return abs(value) if type(value) is float else float(len(value or ()))


@native("keys_unsorted/0")
def _keys_unsorted(meter: Meter, value: Value) -> Value:
    if type(value) not in (list, dict):
        raise wrong(meter, value, "has no keys")
    meter.make(32 * len(value), len(value) // 8)
    return list(value if type(value) is dict else map(float, range(len(value))))


@native("keys/0")
def _keys(meter: Meter, value: Value) -> Value:
    keys = _keys_unsorted(meter, value)
    meter.budget.spend(len(keys) // 4)
    return sorted(keys)


@native("has/1")
def _has(meter: Meter, value: Value, key: Value) -> bool:
    if type(value) is dict and type(key) is str:
        return key in value
    if type(value) is list and type(key) is float:
        return -1 < key < len(value)
    if value is None:
        return False
    raise JqError(f"Cannot check whether {kind(value)} has a {kind(key)} key")


def _holds(meter: Meter, value: Value, part: Value, depth: int) -> bool:
    if depth > MAX_RECURSION:
        raise Unmodelled("`contains` on such deep values")
    meter.budget.spend(1)
    if type(value) is not type(part):
        return False
    if type(value) is str:
        meter.budget.spend(len(value) >> 8)
        return part.partition("\0")[0] in value.partition("\0")[0]
    if type(value) is dict:
        for key, item in part.items():
            if key not in value or not _holds(meter, value[key], item, depth + 1):
                return False
    elif type(value) is list:
        for wanted in part:
            for item in value:
                if _holds(meter, item, wanted, depth + 1):
                    break
            else:
                return False
    return type(value) in (dict, list) or bool(value == part)


@native("contains/1")
def _contains(meter: Meter, value: Value, part: Value) -> bool:
    if type(value) is not type(part) or (type(value) is bool and value != part):
        raise wrong_pair(meter, value, part, "cannot have their containment checked")
    return _holds(meter, value, part, 0)


@native("add/0")
def _add(meter: Meter, value: Value) -> Value:
    items = [item for item in members(meter, value) if item is not None]
    sorts = set(map(type, items))
    total: Value = None
    if sorts in ({str}, {list}, {dict}):
        size = sum(map(len, items))
        if sorts == {str}:
            meter.make(size)
            return "".join(items)
        meter.make(8 * size, size // 32)
        if sorts == {list}:
            return [inner for item in items for inner in item]
        return {key: inner for item in items for key, inner in item.items()}
    for item in items:
        total = add(meter, total, item)
    return total


@native("reverse/0")
def _reverse(meter: Meter, value: Value) -> Value:
    if not length(meter, value):
        return []
    index(meter, value, 0.0)
    return members(meter, value)[::-1]


@native("_flatten/1")
def _flatten(meter: Meter, value: Value, depth: Value) -> Value:
    if compare(meter, depth, 0.0) < 0:
        raise JqError("flatten depth must not be negative")
    result, pending = [], [iter(members(meter, value))]
    while pending:
        for item in pending[-1]:
            if type(item) is list and len(pending) - 1 != depth:
                meter.make(8 * len(item), 1 + len(item) // 4)
                pending.append(iter(item))
                break
            result.append(item)
        else:
            pending.pop()
    return result


@native("sort/0")
def _sort(meter: Meter, value: Value) -> Value:
    if type(value) is not list:
        raise wrong(meter, value, "cannot be sorted, as it is not an array")
    return _sort_by(meter, value, value)


def _order(meter: Meter, value: Value, keys: Value) -> list[int]:
    if type(value) is not list:
        raise wrong_pair(meter, value, keys, "cannot be sorted, as they are not both arrays")
    return sorted_places(meter, keys)


@native("_sort_by/1")
def _sort_by(meter: Meter, value: Value, keys: Value) -> Value:
    return [value[at] for at in _order(meter, value, keys)]


@native("_group_by/1")
def _group_by(meter: Meter, value: Value, keys: Value) -> Value:
    groups: list[list[Value]] = []
    first = 0
    for at in _order(meter, value, keys):
        if not groups or not equal(meter, keys[first], keys[at]):
            groups.append([])
            first = at
        groups[-1].append(value[at])
    return groups


def _extreme(largest: bool, meter: Meter, value: Value, keys: Value = None) -> Value:
    keys = value if keys is None else keys
    if type(value) is not list:
        raise wrong_pair(meter, value, keys, "cannot be iterated over")
    meter.budget.spend(len(value) // 2)
    best = 0
    for at in range(1, len(value)):
        if (compare(meter, keys[at], keys[best]) >= 0) == largest:
            best = at
    return value[best] if value else None


NATIVES.update(dict.fromkeys(("min/0", "_min_by/1"), partial(_extreme, False)))
NATIVES.update(dict.fromkeys(("max/0", "_max_by/1"), partial(_extreme, True)))


@native("to_entries/0")
def _to_entries(meter: Meter, value: Value) -> Value:
    keys = _keys_unsorted(meter, value)
    meter.make(200 * len(keys), len(keys) // 2)
    pairs = zip(keys, members(meter, value), strict=True)
    return [{"key": key, "value": item} for key, item in pairs]


@native("from_entries/0")
def _from_entries(meter: Meter, value: Value) -> Value:
    result = {}
    for entry in members(meter, value):
        meter.make(40, 2)
        for name in ("key", "Key", "name", "Name"):
            if truthy(key := index(meter, entry, name)):
                break
        if type(key) is not str:
            raise JqError(f"Cannot use {described(meter, key)} as object key")
        result[key] = entry["value"] if "value" in entry else entry.get("Value")
    return result


@native("transpose/0")
def _transpose(meter: Meter, value: Value) -> Value:
    rows = members(meter, value)
    width = max((length(meter, row) for row in rows), default=0)
    for row in rows if width else ():
        index(meter, row, 0.0)
    meter.make(int(width) * (64 + 8 * len(rows)), int(width) * len(rows))
    return [[index(meter, row, float(at)) for row in rows] for at in range(int(width))]


@native("bsearch/1")
def _bsearch(meter: Meter, value: Value, wanted: Value) -> float:
    if length(meter, value):
        index(meter, value, 0.0)
    low, high = 0, int(length(meter, value)) - 1
    while low <= high:
        middle = (low + high) // 2
        order = compare(meter, value[middle], wanted)
        if not order:
            return float(middle)
        low, high = (middle + 1, high) if order < 0 else (low, middle - 1)
    return float(-1 - low)


def _entries(value: Value) -> Iterator[tuple[Value, Value]]:
    if type(value) is dict:
        return iter(value.items())
    return ((float(at), item) for at, item in enumerate(value))


@native("_events/0")
def _events(meter: Meter, value: Value) -> Value:
    events: list[Value] = []
    path: list[Value] = []
    pending: list[Iterator[tuple[Value, Value]]] = []
    while True:
        meter.make(128 + 8 * len(path), 2)
        if value and type(value) in (list, dict):
            pending.append(_entries(value))
            path.append(None)
        else:
            events.append([path[:], value])
        while pending and (entry := next(pending[-1], None)) is None:
            meter.make(128 + 8 * len(path))
            events.append([path[:]])
            pending.pop()
            path.pop()
        if not pending or entry is None:
            return events
        path[-1], value = entry


@native("_rebuild/1")
def _rebuild(meter: Meter, state: Value, event: Value) -> Value:
    """The value so far and whether it is whole, after one more event of a stream."""
    value, path = None if state[1] else state[0], index(meter, event, 0.0)
    if length(meter, event) == 2:
        return [set_path(meter, value, path, event[1]), not path]
    return [value, length(meter, path) == 1]
