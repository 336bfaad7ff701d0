"""The routine: it runs the frame on top of its stack, a slice at a time."""

from typing import Final

from linuxops_env.host.sim.kernel.budget import Runaway
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.routines import WAIT, YIELD, Routine, Wait
from linuxops_env.host.sim.programs.text.awk.inputs import (
    FINISHED,
    READING,
    SKIPPED,
    STARTING,
    Enter,
    Inputs,
)
from linuxops_env.host.sim.programs.text.awk.lexer import BUILTINS
from linuxops_env.host.sim.programs.text.awk.maths import Dice
from linuxops_env.host.sim.programs.text.awk.outputs import Blocked
from linuxops_env.host.sim.programs.text.awk.symbols import FILE_END, FILE_START, RULES
from linuxops_env.host.sim.programs.text.awk.tree import Fatal, Unsupported
from linuxops_env.host.sim.programs.text.awk.units import Frame, Program, place_of
from linuxops_env.host.sim.programs.text.awk.values import Scalar, whole
from linuxops_env.host.sim.programs.text.awk.writer import SLICE

FATAL_STATUS: Final = 2
_MAX_CALLBACKS: Final = 8
_MAX_FRAMES: Final = 100_000


class _Jump(Exception):
    """Leaves all frames above a height, and may send the one that is then on top to a block."""

    def __init__(self, height: int, block: int | None = None) -> None:
        self.height, self.block = height, block


class Interpreter(Inputs, Routine):
    status = 0
    # Whether the END rules have been reached.
    ending = False
    callbacks = 0
    dice: Dice | None = None

    def __init__(self, program: Program, utf8: bool, assignments: list[tuple[str, str]]) -> None:
        super().__init__(program, utf8)
        self.assignments = assignments
        self._push([0, RULES])

    def resume(self, process: Process) -> int | Wait:
        self.process, self.budget = process, process.machine.budget
        try:
            while self.assignments:
                self.assign(*self.assignments.pop(0))
            return self._turn()
        except Fatal as error:
            if error.args:
                self.report(self.located(place_of(error), f"fatal: {error}"))
            self.salvage()
            return FATAL_STATUS
        except Unsupported as error:
            self.salvage()
            process.unsupported(str(error))
        finally:
            del self.process, self.budget

    def _turn(self) -> int | Wait:
        while self.frames:
            try:
                self._run(0)
            except Blocked:
                self.settle()
                return WAIT
            except Enter as entry:
                self._push([0, entry.args[0]])
            except _Jump as jump:
                del self.frames[jump.height :]
                if jump.block is not None:
                    self.frames[-1][0] = jump.block
                self.work += 20
            self.settle()
            if self.frames and self.process.should_yield():
                return YIELD
        return self.status

    def _push(self, frame: Frame) -> None:
        frame += self.program.units[frame[1]].blank_frame[len(frame) :]
        self.frames.append(frame)
        if len(self.frames) > _MAX_FRAMES:
            raise Runaway(f"awk's functions called each other more than {_MAX_FRAMES} deep")
        self.work += 8 + (len(frame) >> 2)

    def _run(self, floor: int) -> None:
        """For a slice, or until the stack is down to `floor`."""
        frames, units = self.frames, self.program.units
        while len(frames) > floor and self.work <= SLICE:
            frame = frames[-1]
            outcome = units[frame[1]].run(self, self.globals, frame)
            if outcome is None:
                frames.pop()
            elif outcome is not frame:
                self._push(outcome)

    def frame_for(self, name: str, *arguments: object) -> Frame:
        unit = self.program.functions.get(name)
        if name in BUILTINS:
            raise Unsupported("an indirect call of a built-in function")
        if unit is None:
            raise Fatal(f"`{name}' is not a function, so it cannot be called indirectly")
        return [0, unit, *arguments[: self.program.units[unit].parameters]]

    def call_back(self, name: str, *arguments: object) -> Scalar:
        """Run a function of the user's to its end, in the middle of a sort."""
        floor = len(self.frames)
        if self.callbacks >= _MAX_CALLBACKS:
            raise Unsupported("sorts that nest so deeply")
        self.callbacks += 1
        self._push(self.frame_for(name, *arguments))
        try:
            while len(self.frames) > floor:
                self._run(floor)
                self.settle()
        except (Blocked, Enter):
            raise Unsupported("waiting for input in a comparison function") from None
        finally:
            self.callbacks -= 1
        return self.result

    # Leaving a rule

    def _rule(self) -> str:
        self.work += len(self.frames)
        for frame in reversed(self.frames):
            if frame[1] in (FILE_START, FILE_END):
                return "BEGINFILE" if frame[1] == FILE_START else "ENDFILE"
        return "END" if self.ending else "" if self.begun else "BEGIN"

    def next(self) -> None:
        if rule := self._rule():
            raise Fatal(f"`next' cannot be called from a `{rule}' rule")
        raise _Jump(1, self.program.on_next)

    def next_file(self) -> None:
        rule = self._rule()
        if rule not in ("", "BEGINFILE"):
            raise Fatal(f"`nextfile' cannot be called from a `{rule}' rule")
        if self.phase == STARTING and self.failure:
            self.end_file()
        elif self.phase in (STARTING, READING):
            self.phase = SKIPPED
            self.main.ready.clear()
        if rule:
            raise _Jump(max(at for at, frame in enumerate(self.frames) if frame[1] == FILE_START))
        raise _Jump(1, self.program.on_next)

    def exit(self, status: float | None = None) -> None:
        if status is not None:
            self.status = whole(status) & 255
        raise _Jump(1, self.program.on_last_exit if self.ending else self.program.on_exit)

    def start_ending(self) -> None:
        self.ending = True
        if self.begun:
            self.end_file()
            self.phase = FINISHED
        self.stop_editing()

    def finish(self) -> None:
        self.finishing = True
        self.close_all()
        try:
            self.flush(self.stdout)
        except OSError as error:
            self.report(f"warning: error writing standard output: {error.strerror}")
            self.status = self.status or 1
