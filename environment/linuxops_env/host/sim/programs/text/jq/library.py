"""Every builtin: those in Python, and those that take filters or give several results, in jq."""

from functools import partial
from typing import Final

from linuxops_env.host.sim.programs.text.jq import matching, maths, strings, times  # noqa: F401
from linuxops_env.host.sim.programs.text.jq.machine import Halt, Machine
from linuxops_env.host.sim.programs.text.jq.natives import NATIVES as NATIVES
from linuxops_env.host.sim.programs.text.jq.natives import native
from linuxops_env.host.sim.programs.text.jq.printing import dump, wrong
from linuxops_env.host.sim.programs.text.jq.values import JqError, Unmodelled, Value, kind, whole

# `_spread` gives the items of an array as `.[]` does, and leaves the path alone.
_SOURCE: Final = """
def _put(place; $new): reduce path(place) as $path (.; setpath($path; $new));
def _update(place; change): reduce path(place) as $path (.; _revise($path; change));
def _revise($path; change): . as $whole | [first(getpath($path) | change)] as $new |
  if $new == [] then delpaths([$path]) else setpath($path; $new[0]) end;
def _only($kind): select(type == $kind);
def _nwise($size): range(0; [length, 1] | max; $size) as $at | .[$at:$at + $size];
def nulls: _only("null");
def booleans: _only("boolean");
def numbers: _only("number");
def strings: _only("string");
def arrays: _only("array");
def objects: _only("object");
def values: select(type != "null");
def iterables: select(_is_container);
def scalars: select(_is_container | not);
def scalars_or_empty: select((_is_container | not) or length == 0);
def finites: select(isfinite);
def normals: select(isnormal);
def del(place): delpaths([path(place)]);
def map_values(change): _update(.[]; change);
def with_entries(change): [to_entries[] | change] | from_entries;
def sort_by(key): _sort_by([.[] | [key]]);
def group_by(key): _group_by([.[] | [key]]);
def min_by(key): _min_by([.[] | [key]]);
def max_by(key): _max_by([.[] | [key]]);
def unique_by(key): group_by(key) | map(first);
def unique: unique_by(.);
def flatten: _flatten(infinite);
def flatten($depth): _flatten($depth);
def in(whole): . as $key | whole | has($key);
def inside(whole): . as $part | whole | contains($part);
def index($part): indices($part)[0];
def rindex($part): indices($part)[-1:][0];
def recurse: ., (select(_is_container) | .[] | recurse);
def recurse(next): ., (next | recurse(next));
def recurse(next; keep): recurse(next | select(keep));
def recurse_down: recurse;
def repeat(body): body, repeat(body);
def while(test; next): select(test) | (., (next | while(test; next)));
def until(test; next): if test then . else next | until(test; next) end;
def range($stop): range(0; $stop);
def range($from; $stop; $by): $from |
  while(($by > 0 and . < $stop) or ($by < 0 and . > $stop); . + $by);
def paths: path(select(_is_container) | .[] | recurse);
def paths(test): path(select(_is_container) | .[] | recurse | select(test));
def leaf_paths: paths(scalars);
def first: .[0];
def last: .[-1];
def nth($at): .[$at];
def first(items): label $found | items | (., break $found);
def last(items): reduce items as $item (null; $item);
def nth($at; items): if $at >= 0 then last(limit($at + 1; items))
  else error("nth doesn't support negative indices") end;
def limit($most; items): if $most < 0 then items else label $enough |
  foreach items as $item (0; . + 1; if . < $most then $item else $item, break $enough end) end;
def isempty(items): [first(items)] == [];
def _meets(items; test; $wanted): label $done |
  (foreach items as $item (false; if . then break $done else $item | (test | not) != $wanted end)
  | select(.));
def any(items; test): [_meets(items; test; true)] != [];
def all(items; test): [_meets(items; test; false)] == [];
def any(test): reduce .[] as $item (false; if . then . else $item | test | not | not end);
def all(test): reduce .[] as $item (true; if . then $item | test | not | not else . end);
def any: any(.);
def all: all(.);
def IN(choices): . as $item | any(choices; . == $item);
def IN(items; choices): any(items | IN(choices); .);
def INDEX(rows; key): [rows | {key: (key | tostring), value: .}] | from_entries;
def INDEX(key): INDEX(.[]; key);
def JOIN($table; rows; key): rows | [., $table[key]];
def JOIN($table; key): [JOIN($table; .[]; key)];
def JOIN($table; rows; key; merge): JOIN($table; rows; key) | merge;
def combinations: if length > 0 then .[1:] as $rest | [.[0][] | [.]][] as $head |
  $head + ($rest | combinations) else [] end;
def combinations(count): [range(count) as $_ | .] | combinations;
def walk(change): (if type == "array" then map(walk(change)) elif type == "object" then
  reduce to_entries[] as {$key, $value} ({}; . + ($value | {($key): walk(change)})) else . end)
  | change;
def tostream: _events | _spread;
def fromstream(events): foreach events as $event ([null, false]; _rebuild($event))
  | select(.[1])[0];
def truncate_stream(events): . as $depth | null | events | select(.[0] | length > $depth)
  | [.[0][$depth:]] + .[1:];
def match(pattern; flags): _matches(pattern; flags) | _spread;
def match($given): _pattern($given) as [$pattern, $flags] | match($pattern; $flags);
def capture(pattern; flags): _captures(pattern; flags) | _spread;
def capture($given): _pattern($given) as [$pattern, $flags] | capture($pattern; $flags);
def scan(pattern): _scans(pattern) | _spread;
def splits($pattern; flags): split($pattern; flags) | _spread;
def splits($pattern): splits($pattern; null);
def sub($pattern; new; $flags): _cut($pattern; $flags) as [$kept, $groups] | $kept
  | _weave($groups | map([new])) | _spread;
def sub($pattern; new): sub($pattern; new; "");
def gsub($pattern; new; $flags): sub($pattern; new; $flags + "g");
def gsub($pattern; new): sub($pattern; new; "g");
def todateiso8601: strftime("%FT%TZ");
def todate: todateiso8601;
def fromdateiso8601: strptime("%Y-%m-%dT%H:%M:%SZ") | mktime;
def fromdate: fromdateiso8601;
"""
# Those that the compiler knows itself.
_PRIMITIVES: Final = ("empty/0", "select/1", "map/1", "path/1", "getpath/1", "range/2", "inputs/0")
_FACTS: Final = (
    "env",
    "input_filename",
    "input_line_number",
    "get_search_list",
    "get_jq_origin",
    "get_prog_origin",
)


def _signature(definition: str) -> str:
    name, _, parameters = definition.partition(":")[0].partition("(")
    return f"{name}/{parameters.count(';') + bool(parameters)}"


DEFINITIONS: Final = {_signature(text): f"def {text}" for text in _SOURCE.split("\ndef ")[1:]}


def _fact(name: str, machine: Machine, _: Value) -> Value:
    return machine.fact(name)


NATIVES.update({f"{name}/0": partial(_fact, name) for name in _FACTS})
NATIVES["type/0"] = lambda _, value: kind(value)
NATIVES["_is_container/0"] = lambda _, value: type(value) is list or type(value) is dict


@native("error/0")
@native("error/1")
def _error(machine: Machine, *values: Value) -> Value:
    raise JqError(values[-1])


@native("halt/0")
def _halt(machine: Machine, _: Value) -> Value:
    raise Halt(None)


@native("halt_error/0")
@native("halt_error/1")
def _halt_error(machine: Machine, value: Value, status: Value = 5.0) -> Value:
    if type(status) is not float:
        raise wrong(machine, value, "halt_error/1: number required")
    raise Halt(whole(status), value)


@native("debug/0")
def _debug(machine: Machine, value: Value) -> Value:
    machine.complain(dump(machine, ["DEBUG:", value]) + "\n")
    return value


@native("stderr/0")
def _stderr(machine: Machine, value: Value) -> Value:
    machine.complain(dump(machine, value))
    return value


@native("modulemeta/0")
def _modulemeta(machine: Machine, _: Value) -> Value:
    raise Unmodelled("modules")


@native("builtins/0")
def _builtins(machine: Machine, _: Value) -> Value:
    machine.make(2000, 50)
    names = [*NATIVES, *DEFINITIONS, *_PRIMITIVES, "input/0"]
    return [name for name in names if not name.startswith("_")]
