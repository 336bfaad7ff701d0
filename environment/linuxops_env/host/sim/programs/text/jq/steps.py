"""Builds the machine's steps. Each takes the step that comes `after` it."""

from collections.abc import Callable, Sequence
from typing import Any, Final

from linuxops_env.host.sim.libc.footprint import out_of_memory
from linuxops_env.host.sim.programs.text.jq.decoding import NOTHING
from linuxops_env.host.sim.programs.text.jq.machine import (
    Env,
    Machine,
    State,
    Step,
    backtrack,
    collecting,
)
from linuxops_env.host.sim.programs.text.jq.paths import get_path, index
from linuxops_env.host.sim.programs.text.jq.printing import described, excerpt
from linuxops_env.host.sim.programs.text.jq.values import JqError, Value, equal

# An expression with exactly one result, which needs no machine.
Direct = Callable[[Machine, Value, Env], Value]
MAX_CALL_DEPTH: Final = 100_000


def outer(env: Env, hops: int) -> Env:
    for _ in range(hops):
        env = env[1]
    return env


def compute(direct: Direct, cost: int, after: Step, tracked: Step | None = None) -> Step:
    """`tracked` does the same the slow way, for when a path is being followed."""

    def step(machine: Machine, value: Value, env: Env) -> State:
        if tracked and machine.trail:
            return tracked, value, env
        if cost:
            machine.budget.spend(cost)
        return after, direct(machine, value, env), env

    return step


def push(direct: Direct, cost: int, after: Step) -> Step:
    def step(machine: Machine, value: Value, env: Env) -> State:
        machine.budget.spend(cost)
        return after, value, (direct(machine, value, env), env)

    return step


def pop(count: int, after: Step) -> Step:
    if count == 1:
        return lambda _, value, env: (after, value, env[1])
    return lambda _, value, env: (after, value, outer(env, count))


def leave_trail(after: Step) -> Step:
    """Begin an operand, whose own indexing is no part of a path."""

    def step(machine: Machine, value: Value, env: Env) -> State:
        saved, machine.trail = (value, machine.trail), None
        return after, value, (saved, env)

    return step


def rejoin_trail(after: Step) -> Step:
    """End an operand: push its result, and go on with the input that it had."""

    def step(machine: Machine, result: Value, env: Env) -> State:
        value, machine.trail = env[0]
        return after, value, (result, env[1])

    return step


def begin_path(after: Step) -> Step:
    def step(machine: Machine, value: Value, env: Env) -> State:
        saved, machine.trail = machine.trail, (None, value)
        return after, value, (saved, env)

    return step


def end_path(after: Step) -> Step:
    def step(machine: Machine, value: Value, env: Env) -> State:
        if not machine.on_trail(value):
            raise JqError(f"Invalid path expression with result {excerpt(machine, value, 29)}")
        keys, chain = [], machine.trail and machine.trail[0]
        while chain:
            key, chain = chain
            keys.append(key)
        machine.make(8 * len(keys), len(keys) // 8)
        machine.trail = env[0]
        return after, keys[::-1], env[1]

    return step


def lookup(optional: bool, after: Step) -> Step:
    def step(machine: Machine, value: Value, env: Env) -> State:
        machine.follow(value, env[0], None)
        try:
            result = index(machine, value, env[0])
        except JqError:
            if optional:
                return None
            raise
        machine.trail = machine.trail and (machine.trail[0], result)
        return after, result, env[1]

    return step


def lookup_path(after: Step) -> Step:
    def step(machine: Machine, value: Value, env: Env) -> State:
        result = get_path(machine, value, env[0])
        if machine.trail and machine.on_trail(value):
            chain = machine.trail[0]
            for key in env[0]:
                chain = key, chain
            machine.trail = chain, result
        return after, result, env[1]

    return step


def each(optional: bool, after: Step, *, tracked: bool = True) -> Step:
    def resume(machine: Machine, place: Value, env: Env) -> State:
        container, keys, at = place
        if at + 1 < len(container):
            machine.forks.append((resume, (container, keys, at + 1), env, machine.trail, None))
        item = container[keys[at] if keys else at]
        if machine.trail and tracked:
            machine.trail = (keys[at] if keys else float(at), machine.trail[0]), item
        return after, item, env

    def step(machine: Machine, value: Value, env: Env) -> State:
        if machine.trail and tracked and not machine.on_trail(value):
            shown = excerpt(machine, value, 29)
            raise JqError(f"Invalid path expression near attempt to iterate through {shown}")
        if type(value) is dict:
            machine.make(8 * len(value))
            return resume(machine, (value, list(value), 0), env) if value else None
        if type(value) is list:
            return resume(machine, (value, None, 0), env) if value else None
        if optional:
            return None
        raise JqError(f"Cannot iterate over {described(machine, value)}")

    return step


def count(after: Step) -> Step:
    """`range`, with its end on top of its start."""

    def resume(machine: Machine, number: Value, env: Env) -> State:
        if number >= env[0]:
            return None
        machine.forks.append((resume, number + 1, env, machine.trail, None))
        return after, number, env[1][1]

    def step(machine: Machine, _: Value, env: Env) -> State:
        if type(env[0]) is not float or type(env[1][0]) is not float:
            raise JqError("Range bounds must be numeric")
        return resume, env[1][0], env

    return step


def inputs(only_one: bool, after: Step) -> Step:
    def step(machine: Machine, _: Value, env: Env) -> State:
        value = machine.next_input()
        if value is NOTHING:
            return machine.throw("break" if only_one else None)
        if not only_one:
            machine.fork(step, None, env)
        return after, value, env

    return step


def either(first: Step, second: Step) -> Step:
    def step(machine: Machine, value: Value, env: Env) -> State:
        machine.forks.append((second, value, env, machine.trail, None))
        return first, value, env

    return step


def branch(test: Direct, cost: int, yes: Step, no: Step) -> Step:
    def step(machine: Machine, value: Value, env: Env) -> State:
        machine.budget.spend(cost)
        verdict = test(machine, value, env)
        return no if verdict is None or verdict is False else yes, value, env

    return step


def choose(yes: Step, no: Step) -> Step:
    return lambda _, value, env: (no if env[0] is None or env[0] is False else yes, value, env[1])


def begin_collecting(body: Step, after: Step) -> Step:
    return lambda machine, value, env: (
        body,
        value,
        (machine.fork(collecting, [], (after, env)), env),
    )


def append(machine: Machine, value: Value, env: Env) -> State:
    machine.forks[env[0]][1].append(value)
    return None


def remembering(body: Step, fallback: Step) -> Step:
    """Begin the left side of `//`."""
    return lambda machine, value, env: (body, value, (machine.fork(fallback, value, env), env))


def if_truthy(after: Step) -> Step:
    def step(machine: Machine, value: Value, env: Env) -> State:
        if value is None or value is False:
            return None
        machine.forks[env[0]] = backtrack, None, None, None, None
        return after, value, env[1]

    return step


def guarded(body: Step, handler: Step) -> Step:
    def step(machine: Machine, value: Value, env: Env) -> State:
        machine.fork(backtrack, None, env, handler)
        return body, value, env

    return step


def retrying(body: Step, other: Step) -> Step:
    """After an error in `body`, run `other` on the same input."""

    def handler(machine: Machine, error: Value, env: Env) -> State:
        return other, env[0], env[1]

    def step(machine: Machine, value: Value, env: Env) -> State:
        machine.fork(backtrack, None, (value, env), handler)
        return body, value, env

    return step


def label(body: Step) -> Step:
    def handler(machine: Machine, error: Value, env: Env) -> State:
        return None if error is env[0] or equal(machine, error, env[0]) else machine.throw(error)

    def step(machine: Machine, value: Value, env: Env) -> State:
        env = {"__jq": float(machine.labels)}, env
        machine.labels += 1
        machine.fork(backtrack, None, env, handler)
        return body, value, env

    return step


def begin_fold(body: Step, after: Step) -> Step:
    """Keep the first state, which is on top, in a fork that gives the last one to `after`."""
    return lambda machine, value, env: (body, value, (machine.fork(after, env[0], env[1]), env[1]))


def take_state(hops: int, after: Step) -> Step:
    def step(machine: Machine, _: Value, env: Env) -> State:
        place = outer(env, hops)[0]
        state = machine.forks[place][1]
        machine.keep(place, None)
        return after, state, env

    return step


def keep_state(hops: int, after: Step) -> Step:
    def step(machine: Machine, value: Value, env: Env) -> State:
        machine.keep(outer(env, hops)[0], value)
        return None if after is backtrack else (after, value, env)

    return step


def leave(machine: Machine, value: Value, env: Env) -> State:
    """Return from a function, whose caller is on top."""
    return env[0][0], value, env[0][1]


def _caller(after: Step, env: Env, depth_hops: int) -> Any:
    """Where to return to. A call that ends a function returns to that function's caller."""
    if after is leave:
        return env[0]
    depth = outer(env, depth_hops)[0][2] + 1
    if depth > MAX_CALL_DEPTH:
        raise out_of_memory()
    return after, env, depth


def invoke(
    body: list[Step], hops: int | None, args: Sequence[Step | int], depth_hops: int, after: Step
) -> Step:
    """Call a function that was defined `hops` out, or at the top.

    An argument is code, or how far out a parameter lies that is passed on as it is.
    """

    def step(machine: Machine, value: Value, env: Env) -> State:
        inner = None if hops is None else outer(env, hops)
        for arg in args:
            inner = outer(env, arg)[0] if isinstance(arg, int) else (arg, env), inner
        machine.budget.spend(cost)
        return body[0], value, (_caller(after, env, depth_hops), inner)

    cost = 1 + ((hops or 0) + depth_hops + 4 * len(args)) // 16
    return step


def invoke_parameter(hops: int, depth_hops: int, after: Step) -> Step:
    def step(machine: Machine, value: Value, env: Env) -> State:
        code, home = outer(env, hops)[0]
        machine.budget.spend(1 + hops // 16)
        return code, value, (_caller(after, env, depth_hops), home)

    return step
