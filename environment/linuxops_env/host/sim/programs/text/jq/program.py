"""The jq command."""

import copy
import posixpath
from typing import Final, Self

from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.routines import WAIT, YIELD, Routine, Wait
from linuxops_env.host.sim.libc.buffering import BufferedOutput
from linuxops_env.host.sim.libc.footprint import CENSUS_BYTES, take_census
from linuxops_env.host.sim.programs.text.jq.compiler import TOP, compile_program
from linuxops_env.host.sim.programs.text.jq.decoding import NOTHING, BadJson
from linuxops_env.host.sim.programs.text.jq.machine import Halt, Machine, Pause, Step, Uncaught
from linuxops_env.host.sim.programs.text.jq.options import (
    Options,
    as_text,
    output_style,
    parse_options,
    read_whole,
)
from linuxops_env.host.sim.programs.text.jq.printing import Style, dump
from linuxops_env.host.sim.programs.text.jq.reading import Reader
from linuxops_env.host.sim.programs.text.jq.tokens import CompileError
from linuxops_env.host.sim.programs.text.jq.values import (
    JqError,
    Meter,
    Unmodelled,
    Value,
    truthy,
)

_COMPILE_COST: Final = 3
# What the last input came to. Without -e, only the first two count.
_BAD_INPUT, _FAILED, _FALSE, _NO_RESULT = 4, 5, -1, -4


class Jq(Machine, Routine):
    """Runs the program on each input as it arrives. It is no `Filter`, since `input` pulls."""

    # Only during a turn.
    process: Process

    def __init__(self, process: Process, code: Step, options: Options, origin: str) -> None:
        super().__init__()
        self.code, self.switches, self.origin = code, options.switches, origin
        self.style = output_style(process, options)
        self.variables = _variables(options)
        self.reader = Reader(options)
        self.output = BufferedOutput(process, eager="unbuffered" in options.switches)
        self.environment: Value = None
        self.running = self.started = False
        self.outcome = 0

    def copy(self) -> Self:
        other = super().copy()
        other.reader, other.output = self.reader.copy(), copy.copy(self.output)
        return other

    def emit(self, value: Value) -> None:
        switches = self.switches
        joined = "join-output" in switches
        self.outcome = 0 if truthy(value) else _FALSE
        if type(value) is not str or not (joined or "raw-output" in switches):
            text = "\x1e" * ("seq" in switches) + dump(self, value, self.style)
        else:
            text = dump(self, value, Style(ascii=True)) if self.style.ascii else value
        self.budget.spend(2 + (len(text) >> 9))
        self._write((text if joined else text + "\n").encode())

    def _write(self, data: bytes | None) -> None:
        """None flushes. Until then errors overtake results, as they do in C."""
        try:
            if data is None:
                self.output.flush(self.process)
            else:
                self.output.write(self.process, data)
        except OSError as error:
            self.process.die(f"error: writing output failed: {error.strerror}", 2)

    def complain(self, text: str) -> None:
        self.process.write(text, 2)

    def next_input(self) -> Value:
        try:
            return self.reader.next(self.process, self)
        except BadJson as error:
            raise JqError(str(error)) from None

    def fact(self, name: str) -> Value:
        if name == "env":
            if self.environment is None:
                self.environment = {as_text(k): as_text(v) for k, v in self.process.env.items()}
            return self.environment
        if name == "input_line_number":
            return float(self.reader.line_number(self))
        return {
            "input_filename": self.reader.name and as_text(self.reader.name),
            "get_search_list": ["~/.jq", "$ORIGIN/../lib/jq", "$ORIGIN/lib"],
            "get_jq_origin": as_text(posixpath.dirname(self.process.path) or "."),
            "get_prog_origin": self.origin,
        }[name]

    def resume(self, process: Process) -> int | Wait:
        self.process, self.budget, self.now = process, process.machine.budget, process.now
        try:
            while self.running or self._start():
                self._advance()
                if process.should_yield():
                    return YIELD
            return self._finish()
        except Pause:
            self._check_memory()
            return WAIT
        except Halt as halt:
            if halt.message is not None:
                plain = type(halt.message) is str
                self.complain(halt.message if plain else dump(self, halt.message) + "\n")
            self.outcome = (halt.status or 0) % 256
            return self._finish()
        except Unmodelled as error:
            self._write(None)
            process.unsupported(str(error))
        finally:
            del self.process, self.budget

    def _start(self) -> bool:
        value = None
        if "null-input" in self.switches:
            if self.started:
                return False
        elif (value := self._main_input()) is NOTHING:
            return False
        self.state, self.forks, self.trail = (self.code, value, TOP), [], None
        self.running, self.started, self.outcome = True, True, _NO_RESULT
        return True

    def _main_input(self) -> Value:
        while not self.reader.failures:
            try:
                return self.reader.next(self.process, self)
            except BadJson as error:
                if "seq" not in self.switches:
                    self.complain(f"parse error: {error}\n")
                    self.outcome = _BAD_INPUT
                    break
                self.complain(f"ignoring parse error: {error}\n")
        return NOTHING

    def _advance(self) -> None:
        try:
            self.running = not self.run()
        except Uncaught as error:
            name, message = self.reader.name, error.value
            place = f"{name}:{self.reader.line_number(self)}" if name else "<unknown>"
            if type(message) is str:
                self.complain(f"jq: error (at {place}): {message}\n")
            else:
                self.complain(f"jq: error (at {place}) (not a string): {dump(self, message)}\n")
            self.running, self.outcome = False, _FAILED
        self._check_memory()

    def _check_memory(self) -> None:
        if self.allocated > CENSUS_BYTES:
            self.allocated, reader = 0, self.reader
            take_census(self.budget, (self.state, self.forks, reader.slurped, reader.decoder.stack))

    def _finish(self) -> int:
        self._write(None)
        if self.reader.failures:
            return 2
        return abs(self.outcome) if "exit-status" in self.switches else max(0, self.outcome)


def _variables(options: Options) -> dict[str, Value]:
    return {**options.named, "ARGS": {"positional": options.positional, "named": options.named}}


@command("/usr/bin/jq")
def jq(process: Process) -> int | Routine:
    meter = Meter()
    meter.budget = process.machine.budget
    options = parse_options(process, meter)
    source, origin = "." if options.program is None else options.program, process.cwd
    if "from-file" in options.switches:
        origin = posixpath.dirname(posixpath.join(origin, source))
        source = read_whole(process, source)
    source = as_text(source)
    meter.budget.spend(20 + _COMPILE_COST * len(source))
    try:
        code = compile_program(source, frozenset(_variables(options)))
    except CompileError as error:
        process.write(error.report(source), 2)
        return 3
    except Unmodelled as error:
        process.unsupported(str(error))
    return Jq(process, code, options, as_text(origin))
