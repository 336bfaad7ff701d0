"""The perl command."""

import errno
from typing import Final

from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.routines import ProgramExit, Routine, Wait
from linuxops_env.host.sim.programs.perl import handles, opening
from linuxops_env.host.sim.programs.perl.compiler import Program, compile_program
from linuxops_env.host.sim.programs.perl.handles import Handle
from linuxops_env.host.sim.programs.perl.interpreter import Exit, Interpreter, Pause
from linuxops_env.host.sim.programs.perl.scanner import CompileError
from linuxops_env.host.sim.programs.perl.scopes import MAKERS
from linuxops_env.host.sim.programs.perl.switches import (
    Switches,
    read_cluster,
    read_switches,
    take_own_switches,
)
from linuxops_env.host.sim.programs.perl.values import (
    Array,
    Box,
    Die,
    Dual,
    Hash,
    Sub,
    Unmodelled,
    Value,
    from_bytes,
    from_system,
    to_bytes,
    whole,
)

_COMPILE_COST: Final = 3
_MAX_SOURCE: Final = 200_000
_STARTING_VALUES: Final[dict[str, Value]] = {
    **dict.fromkeys(("$_", "$!", "$,", "$\\", "$.", "$ARGV", "$^I")),
    "$@": "",
    "$?": 0,
    '$"': " ",
    "$;": "\x1c",
    "$^O": "linux",
    "$^X": "/usr/bin/perl",
    "$^V": "v5.36.0",
    "$]": Dual("5.036000", 5.036),
}


class Perl(Interpreter, Routine):
    """Runs the BEGIN blocks, the program, and then the END blocks."""

    def __init__(self, process: Process, script: str, program: Program) -> None:
        super().__init__(script)
        self.globals = {
            name: Handle(name[1:]) if name[0] == "*" else MAKERS[name[0]]()
            for name in (*program.globals, "*ARGV")
        }
        for fd, name in enumerate(opening.STANDARD):
            self.globals[f"*{name}"] = Handle(name, fd)
        self.selected = self.globals["*STDOUT"]
        self.writers = [self.selected]
        if program.data is not None:
            self.globals.setdefault("*DATA", Handle("DATA")).text = program.data
        environment = self.globals["%ENV"] = Hash()
        environment.items = {from_system(k): Box(from_system(v)) for k, v in process.env.items()}
        self.main_pad = [make() for make in program.main.makers]
        # What is still to run, the next one last.
        self.starts: list[Sub] = []
        self.ends: list[Sub] = []
        for name, unit, shares in program.definitions:
            sub = Sub(unit, [self.main_pad[slot] for slot in shares])
            self.undeclared.update(dict.fromkeys(shares))
            if name in ("BEGIN", "END"):
                (self.starts if name == "BEGIN" else self.ends).append(sub)
            else:
                self.globals[f"&{name}"] = sub
        self.main = Sub(program.main, [])
        self.starts = [self.main, *self.starts[::-1]]
        self.is_ending = False

    def resume(self, process: Process) -> int | Wait | Routine:
        self.process, self.budget = process, process.machine.budget
        try:
            while self.frames or self._start_next():
                try:
                    self.run()
                except Exit as stop:
                    if stop.successor:
                        return stop.successor
                    self._end_with(stop.status)
                except Die as death:
                    self._report(death)
            return self._finish()
        except Pause as pause:
            return pause.wait
        except Unmodelled as error:
            handles.finish_edit(self, self.globals["*ARGV"], keep=False)
            handles.flush_all(self)
            process.unsupported(str(error))
        finally:
            del self.process, self.budget

    def _start_next(self) -> bool:
        if not self.starts and not self.is_ending:
            self._end_with(0)
        pending = self.starts or self.ends
        if not pending:
            return False
        sub = pending.pop()
        if sub is self.main:
            self.enter(sub.unit, self.main_pad, None, 0)
        else:
            self.call(sub, [], None, 0)
        return True

    def _end_with(self, status: int) -> None:
        self.globals["$?"].value = status
        self.starts, self.is_ending = [], True
        del self.frames[:]
        self.unhide(0)

    def _report(self, death: Die) -> None:
        code = whole(self.number(self.globals["$!"].value))
        status = code & 255 or whole(self.number(self.globals["$?"].value)) >> 8 & 255 or 255
        message = self.text(death.value)
        if self.starts:
            message += self.located("BEGIN failed--compilation aborted")
        elif self.is_ending:
            message += self.located("END failed--call queue aborted", lineless=True)
        self.process.write(to_bytes(message), 2)
        self._end_with(status)

    def _finish(self) -> int:
        status = whole(self.number(self.globals["$?"].value)) & 255
        try:
            handles.finish_edit(self, self.globals["*ARGV"], keep=not status)
        except Die as death:
            self.process.eprint(f"{death.value} during global destruction.")
            status = 255
        for handle in self.writers[::-1]:
            if handle.size and not handles.flush(self, handle) and handle.name == "STDOUT":
                self.process.eprint(f"Unable to flush stdout: {self.globals['$!'].value.text}")
                status = status or 1
            if handle.pid:
                opening.close(self, handle)
        return status


def _source(process: Process, switches: Switches, args: list[str]) -> tuple[str, str]:
    """The program's name and text. A script's first line may hold more switches."""
    if switches.lines:
        return "-e", from_system("\n".join(switches.lines)) + "\n"
    name = args.pop(0) if args else "-"
    try:
        text = from_bytes(process.read_operand(name))
    except OSError as error:
        process.eprint(f'Can\'t open perl script "{name}": {error.strerror}')
        raise ProgramExit(error.errno or 2) from None
    if text.startswith("#!"):
        first = text.partition("\n")[0]
        if "perl" not in first:
            raise Unmodelled("a script for another interpreter")
        read_cluster(process, switches, first.partition("perl")[2].partition(" -")[2], [])
    return from_system(name), text


def _variables(process: Process, script: str, switches: Switches) -> dict[str, Value]:
    caller, cred = process.caller, process.cred
    return {
        **_STARTING_VALUES,
        "$0": script,
        "$$": process.pid,
        "$<": caller.uid,
        "$>": cred.uid,
        "$(": Dual(" ".join(map(str, (caller.gid, *sorted(caller.groups)))), caller.gid),
        "$)": Dual(" ".join(map(str, (cred.gid, *sorted(cred.groups)))), cred.gid),
        "$^T": int(process.now),
        "$^W": int("w" in switches.letters),
        **{k: from_system(v) if type(v) is str else v for k, v in switches.variables.items()},
    }


def _compiled(process: Process, script: str, text: str, switches: Switches) -> Program:
    letters = switches.letters
    if len(text) > _MAX_SOURCE:
        raise Unmodelled("so long a program")
    source = from_system(switches.wrapped(text))
    process.machine.budget.spend(50 + _COMPILE_COST * len(source))
    try:
        program = compile_program(source, "E" in letters, "w" in letters)
    except CompileError as error:
        aborted = f"Execution of {script} aborted due to compilation errors.\n"
        if "c" in letters:
            aborted = f"{script} had compilation errors.\n"
        process.write(str(error).replace("{aborted}", aborted).replace("{script}", script), 2)
        raise ProgramExit(255) from None
    process.machine.budget.spend(program.cost)
    if program.warnings:
        process.write(program.warnings.replace("{script}", script), 2)
    return program


@command("/usr/bin/perl")
def perl(process: Process) -> int | Routine:
    try:
        switches, args = read_switches(process)
        script, text = _source(process, switches, args)
        program = _compiled(process, script, text, switches)
    except Unmodelled as error:
        process.unsupported(str(error))
    if "c" in switches.letters:
        process.eprint(f"{script} syntax OK")
        return 0
    if "s" in switches.letters:
        take_own_switches(switches, args)
    if "i" in switches.letters and not args:
        process.eprint("-i used with no filenames on the command line, reading from STDIN.")
    running = Perl(process, script, program)
    variables = _variables(process, script, switches)
    running.globals.update({name: Box(value) for name, value in variables.items()})
    running.switches, running.unicode = frozenset(switches.letters), switches.unicode
    running.globals["@ARGV"] = Array(args if "A" in switches.unicode else map(from_system, args))
    for letter, name in zip("IOEi", (*opening.STANDARD, "ARGV"), strict=True):
        running.globals[f"*{name}"].utf8 = letter in switches.unicode
    running.failed(errno.ENOENT if program.has_searched else 0)
    return running
