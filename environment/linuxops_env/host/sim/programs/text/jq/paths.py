"""Indexing values, and making changed copies of them along paths."""

import math

from linuxops_env.host.sim.programs.text.jq.values import (
    JqError,
    Meter,
    Unmodelled,
    Value,
    equal,
    kind,
    sorted_places,
    whole,
)

MAX_RECURSION = 200


def _bounds(value: Value, key: dict[str, Value]) -> tuple[int, int]:
    size = len(value)
    start, end = key.get("start", ""), key.get("end", "")
    start, end = 0.0 if start is None else start, float(size) if end is None else end
    if type(start) is not float or type(end) is not float:
        raise JqError(f"Start and end indices of an {kind(value)} slice must be numbers")
    start = min(size, max(0, start + size if start < 0 else start))
    end = min(size, max(start, end + size if end < 0 else end))
    return int(start), math.ceil(end)


def index(meter: Meter, value: Value, key: Value) -> Value:
    sort, key_sort = type(value), type(key)
    if sort is dict and key_sort is str:
        return value.get(key)
    if sort is list and key_sort is float:
        return value[int(key)] if key.is_integer() and -len(value) <= key < len(value) else None
    if value is None and key_sort in (str, float, dict):
        return None
    if key_sort is dict and sort in (list, str):
        start, end = _bounds(value, key)
        meter.make((end - start) * (8 if sort is list else 1), 1)
        return value[start:end]
    if sort is list and key_sort is list:
        meter.budget.spend(len(value))
        places = range(len(value) - len(key) + 1) if key else ()
        return [float(at) for at in places if equal(meter, value[at : at + len(key)], key)]
    if key_sort is str and len(key.encode()) < 30:
        raise JqError(f'Cannot index {kind(value)} with string "{key}"')
    raise JqError(f"Cannot index {kind(value)} with {kind(key)}")


def _replaced(meter: Meter, value: Value, key: Value, new: Value) -> Value:
    sort, key_sort = type(value), type(key)
    if key_sort is str and (sort is dict or value is None):
        meter.make(200 + 24 * len(value or ()))
        return {**value, key: new} if value else {key: new}
    if key_sort not in (float, dict) or (sort is not list and value is not None):
        raise JqError(f"Cannot update field at {kind(key)} index of {kind(value)}")
    items = value or []
    if key_sort is dict:
        start, end = _bounds(items, key)
        if type(new) is not list:
            raise JqError("A slice of an array can only be assigned another array")
        meter.make(8 * (len(items) + len(new)))
        return items[:start] + new + items[end:]
    at = whole(key)
    if at < -len(items):
        raise JqError("Out of bounds negative array index")
    meter.make(64 + 8 * max(at, len(items)))
    items = items + [None] * (at + 1 - len(items))
    items[at] = new
    return items


def _checked(meter: Meter, path: Value) -> list[Value]:
    if type(path) is not list:
        raise JqError("Path must be specified as an array")
    meter.budget.spend(len(path))
    return path


def get_path(meter: Meter, value: Value, path: Value) -> Value:
    for key in _checked(meter, path):
        value = index(meter, value, key)
    return value


def set_path(meter: Meter, value: Value, path: Value, new: Value) -> Value:
    trail = []
    for key in _checked(meter, path):
        trail.append((value, key))
        value = index(meter, value, key)
    for container, key in reversed(trail):
        new = _replaced(meter, container, key, new)
    return new


def delete_paths(meter: Meter, value: Value, paths: Value) -> Value:
    if type(paths) is not list:
        raise JqError("Paths must be specified as an array")
    paths = [paths[at] for at in sorted_places(meter, paths)]
    for path in paths:
        if type(path) is not list:
            raise JqError(f"Path must be specified as array, not {kind(path)}")
    if not paths:
        return value
    return _pruned(meter, value, paths, 0) if paths[0] else None


def _pruned(meter: Meter, value: Value, paths: list[Value], depth: int) -> Value:
    """The paths are sorted, and all lead through `value` after `depth` keys."""
    if depth > MAX_RECURSION:
        raise Unmodelled("deleting at so deep a path")
    meter.budget.spend(2 * len(paths))
    doomed, start = [], 0
    while start < len(paths):
        key, end = paths[start][depth], start + 1
        while end < len(paths) and equal(meter, paths[end][depth], key):
            end += 1
        if len(paths[start]) == depth + 1:
            doomed.append(key)
        elif (inner := index(meter, value, key)) is not None:
            value = _replaced(meter, value, key, _pruned(meter, inner, paths[start:end], depth + 1))
        start = end
    return _without(meter, value, doomed) if doomed and value is not None else value


def _without(meter: Meter, value: Value, keys: list[Value]) -> Value:
    if type(value) not in (list, dict):
        raise JqError(f"Cannot delete fields from {kind(value)}")
    meter.make(24 * len(value), len(value) // 8)
    if type(value) is dict:
        value = dict(value)
        for key in keys:
            if type(key) is not str:
                raise JqError(f"Cannot delete {kind(key)} field of object")
            value.pop(key, None)
        return value
    places: set[int] = set()
    for key in keys:
        if type(key) is float:
            places.add(whole(key) + (len(value) if key < 0 else 0))
        elif type(key) is dict:
            meter.budget.spend(len(value) // 16)
            places.update(range(*_bounds(value, key)))
        else:
            raise JqError(f"Cannot delete {kind(key)} element of array")
    return [item for at, item in enumerate(value) if at not in places]
