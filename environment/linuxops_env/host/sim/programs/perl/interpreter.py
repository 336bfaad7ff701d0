"""Runs compiled code, and holds all the state of a program."""

import copy
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, Final, Self

from linuxops_env.host.sim.kernel.budget import Budget
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.routines import YIELD, Routine, Wait
from linuxops_env.host.sim.libc.footprint import CENSUS_BYTES, out_of_memory, take_census
from linuxops_env.host.sim.programs.perl.code import Unit
from linuxops_env.host.sim.programs.perl.values import (
    Array,
    Box,
    Die,
    Dual,
    Hash,
    Number,
    Sub,
    Thing,
    Unmodelled,
    Value,
    error_value,
    number_text,
    parse_number,
    to_bytes,
)

if TYPE_CHECKING:
    from linuxops_env.host.sim.programs.perl.handles import Handle

MAX_FRAMES: Final = 50_000
# Python's own frames that blocks run by functions, such as those of `map`, may take.
MAX_NESTING: Final = 220
_FIRST_ADDRESS: Final = 0x55D0C4A3E000
_STEPS_A_TURN: Final = 128


class Pause(Exception):
    """The running instruction is to be taken again after a wait."""

    def __init__(self, wait: Wait) -> None:
        self.wait = wait


class Exit(Exception):
    """`successor` is what `exec` has made of the process."""

    def __init__(self, status: int, successor: Routine | None = None) -> None:
        self.status, self.successor = status, successor


class Frame(Thing):
    """`result` is the caller's slot for the value, and `mark` what to restore on leaving."""

    __slots__ = ("mark", "pad", "pc", "result", "unit", "wants")

    def __init__(
        self, unit: Unit, pad: list[Value], wants: bool | None, result: int, mark: Value
    ) -> None:
        self.unit, self.pad, self.wants, self.result, self.mark = unit, pad, wants, result, mark
        self.pc = 0


class Interpreter:
    # These two only during a turn.
    process: Process
    budget: Budget
    frame: Frame
    pad: list[Value]
    selected: "Handle"

    def __init__(self, script: str) -> None:
        self.script = script
        # The letters of the switches, and of those that follow -C.
        self.switches: frozenset[str] = frozenset()
        self.unicode = ""
        # Under their sigils. Handles are under `*`.
        self.globals: dict[str, Any] = {}
        self.frames: list[Frame] = []
        # What `local` has hidden: where, under which key, and the old entry.
        self.hidden: list[list[Value]] = []
        # Slots of the main pad that named subs hold already, so that `my` must not renew them.
        self.undeclared: dict[int, None] = {}
        self.match: Any = None
        self.last_read: Handle | None = None
        self.writers: list[Handle] = []
        # Lists that are being built, for the census to see.
        self.scratch: list[Value] = []
        self.paid: tuple[str, ...] = ()
        self.seed: int | None = None
        self.allocated = self.nesting = self.addresses = 0

    def copy(self) -> Self:
        """A deep copy that does not recurse, since data may be nested to any depth."""
        copies: dict[int, Any] = {}
        pending: list[Any] = []

        def copied(item: Any) -> Any:
            if type(item) not in (list, dict) and not isinstance(item, Thing):
                return item
            if id(item) not in copies:
                copies[id(item)] = copy.copy(item)
                pending.append(copies[id(item)])
            return copies[id(item)]

        other = copy.copy(self)
        pending.append(vars(other))
        while pending:
            item = pending.pop()
            if type(item) is list:
                item[:] = map(copied, item)
            elif type(item) is dict:
                item.update({key: copied(value) for key, value in item.items()})
            else:
                for name in item.__slots__:
                    setattr(item, name, copied(getattr(item, name, None)))
        return other

    # Time and memory

    def make(self, size: int, work: int = 0) -> None:
        """Call before building a value of `size` bytes, with any work beyond copying them."""
        self.budget.check_size(size)
        self.budget.spend(work + (size >> 12))
        self.allocated += size
        if self.allocated > 3 * CENSUS_BYTES:
            raise out_of_memory()

    def make_list(self, count: int) -> None:
        if count > 2:
            self.make(32 * count, count >> 2)

    def tick(self, work: int) -> None:
        """Charge for work, at a point where all that is alive can be reached from here."""
        self.budget.spend(work)
        self.allocated += 32 * work
        if self.allocated > CENSUS_BYTES:
            self.allocated = 0
            take_census(self.budget, (self.globals, self.frames, self.hidden, self.scratch))

    # Conversions

    def text(self, value: Value) -> str:
        kind = type(value)
        if kind is str:
            if len(value) > 1024:
                # Whoever asks is about to go through it.
                self.budget.spend(len(value) >> (12 if value.isascii() else 7))
            return value  # type: ignore[no-any-return]
        if kind is int:
            return str(value)
        if kind is float:
            return number_text(value)
        if value is None or kind is bool:
            return "1" if value else ""
        if kind is Dual:
            return value.text  # type: ignore[no-any-return]
        return f"{self.kind_of(value)}({self.number(value):#x})"

    def number(self, value: Value) -> Number:
        kind = type(value)
        if kind is int or kind is float:
            return value  # type: ignore[no-any-return]
        if kind is str:
            if len(value) < 19 and value.isdigit() and value.isascii():
                return int(value)
            self.budget.spend(1 + (len(value) >> 8))
            return parse_number(value)
        if value is None or kind is bool:
            return 1 if value else 0
        if kind is Dual:
            return value.number  # type: ignore[no-any-return]
        if not hasattr(value, "address"):
            self.addresses += 1
            value.address = _FIRST_ADDRESS + 24 * self.addresses
        return value.address  # type: ignore[no-any-return]

    def kind_of(self, value: Value) -> str:
        if type(value) is Box and isinstance(value.value, Thing):
            return "REF"
        return value.package if type(value) is Dual else getattr(value, "kind", "")

    def joined(self, separator: str, values: Iterable[Value]) -> str:
        parts = [value if type(value) is str else self.text(value) for value in values]
        self.make(sum(map(len, parts)) + len(separator) * len(parts), len(parts) >> 2)
        return separator.join(parts)

    def hash_of(self, values: list[Value]) -> Hash:
        self.make(200 + 64 * len(values), len(values) >> 1)
        result, items = Hash(), iter(values)
        result.items = {self.text(key): Box(next(items, None)) for key in items}
        return result

    def array_of(self, values: list[Value]) -> Array:
        self.make_list(2 * len(values))
        return Array(values)

    # Messages

    def located(self, message: str, *, lineless: bool = False) -> str:
        if message.endswith("\n"):
            return message
        place = f" at {self.script} line {self.frame.unit.lines[self.frame.pc - 1]}"
        handle, place = self.last_read, "" if lineless else place
        if handle and (count := self.number(handle.count.value)):
            unit = "line" if self.globals["$/"].value == "\n" else "chunk"
            place += f", <{'' if handle.name == 'ARGV' else handle.name}> {unit} {count}"
        return f"{message}{place}.\n"

    def warn(self, message: str) -> None:
        self.process.write(to_bytes(self.located(message)), 2)

    def failed(self, code: int | None, result: Value = None) -> Value:
        self.globals["$!"].value = error_value(code or 0)
        return result

    # Dynamic scope

    def hide(self, place: Any, key: str, new: Value) -> Value:
        self.hidden.append([place, key, place.get(key)])
        place[key] = new
        return new

    def mark(self) -> Value:
        return len(self.hidden), self.match

    def restore(self, mark: Value) -> None:
        self.match = mark[1]
        self.unhide(mark[0])

    def unhide(self, count: int) -> None:
        while len(self.hidden) > count:
            place, key, old = self.hidden.pop()
            if old is None:
                place.pop(key, None)
            else:
                place[key] = old

    # Calls

    def enter(self, unit: Unit, pad: list[Value], wants: bool | None, result: int) -> None:
        if len(self.frames) > MAX_FRAMES:
            raise out_of_memory()
        self.frame, self.pad = Frame(unit, pad, wants, result, self.mark()), pad
        self.frames.append(self.frame)

    def call(self, sub: Sub, args: list[Box], wants: bool | None, result: int) -> None:
        self.make(200 + 48 * len(sub.unit.makers), 2 + len(sub.unit.makers) // 6)
        pad = [make() for make in sub.unit.makers]
        for slot, variable in zip(sub.unit.captures, sub.captured, strict=True):
            pad[slot] = variable
        pad[0].items = args
        self.enter(sub.unit, pad, wants, result)

    def leave(self, value: Value) -> None:
        done = self.frames.pop()
        self.restore(done.mark)
        if self.frames:
            self.frame = self.frames[-1]
            self.pad = self.frame.pad
            if done.result:
                self.pad[done.result] = value

    def nested(self, depth: int, work: Callable[[], Value]) -> Value:
        """Run blocks from inside an expression `depth` deep. Waiting there does not pause."""
        if self.nesting + depth > MAX_NESTING:
            raise Unmodelled("recursion this deep through the block of a function")
        self.nesting += depth
        kept, mark = len(self.scratch), self.mark()
        try:
            return work()
        finally:
            self.nesting -= depth
            del self.scratch[kept:]
            self.restore(mark)

    def run(self, floor: int = 0) -> None:
        """Until only `floor` frames are left. Raises Pause, Exit, or Die if nothing catches it."""
        frames = self.frames
        while len(frames) > floor:
            spent = 0
            try:
                while spent < _STEPS_A_TURN and self.allocated <= CENSUS_BYTES:
                    frame = self.frame
                    step, cost = frame.unit.steps[frame.pc]
                    frame.pc += 1
                    spent += cost
                    step(self)
                    if len(frames) <= floor:
                        break
            except Pause:
                self.frame.pc -= 1
                raise
            except Die as death:
                self._unwind(death, floor)
            finally:
                self.budget.left -= spent
                self.allocated += 32 * spent
            self.tick(0)
            if frames and not self.nesting and self.process.should_yield():
                raise Pause(YIELD)

    def _unwind(self, death: Die, floor: int) -> None:
        if type(death.value) is str:
            death.value = self.located(death.value)
        while len(self.frames) > floor:
            frame = self.frame
            self.budget.spend(2 + len(frame.unit.guards) // 8)
            for start, catch in frame.unit.guards:
                if start < frame.pc <= catch:
                    frame.pc, self.globals["$@"].value = catch, death.value
                    return
            self.leave(None)
        raise death
