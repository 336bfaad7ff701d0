"""Runs a sed script. It can stop at any command, to wait for input or for a reader."""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import Final

from linuxops_env.host.sim.kernel.files import encode
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.routines import WAIT, YIELD, Routine, Wait
from linuxops_env.host.sim.libc.regexes import Regex, as_characters
from linuxops_env.host.sim.programs.text.sed.batches import run_batch, suits_batches
from linuxops_env.host.sim.programs.text.sed.script import (
    BAD_USAGE,
    Address,
    Command,
    Kind,
    Script,
    SedError,
    Syntax,
)
from linuxops_env.host.sim.programs.text.sed.session import Mode, Session, StarvedError
from linuxops_env.host.sim.programs.text.sed.substitution import substitute

# Where a command can send the run, besides to another command.
_NEXT_CYCLE: Final = -1
_QUIT: Final = -2
# A range is waiting, open or over. An open one that ends at a line holds that line's number.
_WAITING, _OVER, _OPEN = -2, -1, 0
_WORK_PER_TURN: Final = 512
_FEW_LINES: Final = 4
_LISTED: Final = {
    **{code: f"\\{code:03o}" for code in range(256)},
    **{code: chr(code) for code in range(32, 127)},
    **{ord(char): f"\\{name}" for char, name in zip("\\\a\b\f\n\r\t\v", "\\abfnrtv", strict=True)},
}
_LINE, _LAST, _REGEX, _EVERY, _MORE, _MULTIPLE = Kind


def _last_line_of_interest(script: Script, quiet: bool) -> float:
    """After this, a script such as `-n 5,9p` does nothing more."""
    ends = [0]
    for command in script.commands:
        first, last = command.first, command.last or command.first
        if command.name != "p" or command.negated or not (quiet and first and last):
            return math.inf
        if first.kind is not _LINE or last.kind is not _LINE:
            return math.inf
        ends += (first.number, last.number)
    return max(ends) if quiet else math.inf


class Interpreter(Routine):
    """`_ended` says whether the pattern space came with the end of its line."""

    def __init__(self, script: Script, session: Session, syntax: Syntax, mode: Mode) -> None:
        self._script, self._session, self._mode = script, session, mode
        self._end, self._utf8 = syntax.end, syntax.utf8
        self._space, self._ended, self._hold_ended = "", True, True
        self._next, self._status, self._replaced = _NEXT_CYCLE, 0, False
        # Texts, and the names of files, that follow this cycle's output.
        self._appended: list[tuple[str, bool]] = []
        self._last_regex: Regex | None = None
        self._batches = suits_batches(script, mode.quiet)
        self._last_line = _last_line_of_interest(script, mode.quiet)
        self._start_stream()

    def _start_stream(self) -> None:
        self._number, self._hold = 0, ""
        self._ranges = [
            _OPEN if c.first and c.first.kind is _LINE and not c.first.number else _WAITING
            for c in self._script.commands
        ]

    def resume(self, process: Process) -> int | Wait:
        session = self._session
        try:
            while self._next != _QUIT:
                self._run(process)
                session.send(process)
                if self._next != _QUIT and process.should_yield():
                    return YIELD
            session.finish(process)
        except StarvedError:
            return WAIT
        except SedError as error:
            session.abandon(process)
            process.warn(error.message)
            with suppress(SedError):
                session.send(process, flush=True)
            return error.status
        return session.status or self._status

    def _run(self, process: Process) -> None:
        """A short stretch of the script."""
        commands, quiet, session = self._script.commands, self._mode.quiet, self._session
        at, work, total = self._next, 0, len(commands)
        try:
            while work < _WORK_PER_TURN and at != _QUIT:
                if at == _NEXT_CYCLE:
                    if not self._read(process, within_stream=False):
                        at = _QUIT
                    elif self._number > self._last_line:
                        session.reader.at = len(session.reader.lines)
                        break
                    elif self._batches and self._run_batch(process):
                        break
                    else:
                        at, work = 0, work + 1
                    continue
                if at == total:
                    if not quiet:
                        work += len(self._space) >> 9
                        session.output.line(self._space, self._ended)
                    at = _NEXT_CYCLE
                    continue
                command = commands[at]
                work += 1 + (len(self._space) >> 9 if command.scans else 0)
                applies = command.first is None or self._applies(
                    process, command, command.first, at
                )
                if applies == command.negated:
                    at = command.number if command.name in ("{", "n") else at + 1
                else:
                    self._next = at
                    target = _ACTIONS[command.name](self, process, command)
                    at = at + 1 if target is None else target
        finally:
            self._next = at
            process.machine.budget.spend(work)

    def _run_batch(self, process: Process) -> bool:
        """Take the line just read together with all that follow it in this piece."""
        reader = self._session.reader
        if len(reader.lines) - reader.at < _FEW_LINES:
            return False
        lines, reader.at = reader.lines[reader.at - 1 :], len(reader.lines)
        if lines := run_batch(process.machine.budget, self._script, self._mode.quiet, lines):
            self._session.output.line(self._end.join(lines))
        return True

    def _read(self, process: Process, within_stream: bool) -> bool:
        session = self._session
        if self._appended and not within_stream:
            self._write_appended(process)
        reader = session.reader
        if reader.at == len(reader.lines):
            if not session.has_line(process, within_stream=within_stream):
                return False
            reader = session.reader
            if session.is_fresh:
                session.is_fresh = False
                session.rewind_side_inputs(process)
                self._start_stream()
        if self._appended:
            self._write_appended(process)
        self._space, self._ended = reader.lines[reader.at], not reader.unended
        reader.at += 1
        self._number += 1
        self._replaced = False
        return True

    def _write_appended(self, process: Process) -> None:
        appended, self._appended = self._appended, []
        for text, is_path in appended:
            self._session.output.raw(self._content(process, text) if is_path else text)
            self._session.send(process)

    def _content(self, process: Process, path: str) -> str:
        try:
            return as_characters(process.read_operand("./-" if path == "-" else path), self._utf8)
        except IsADirectoryError as error:
            raise SedError(f"read error on {path}: {error.strerror}") from None
        except OSError:
            return ""

    # Addresses

    def _regex(self, regex: Regex | None) -> Regex:
        self._last_regex = regex = regex or self._last_regex
        if regex is None:
            raise SedError(f"{self._script.end_place}: no previous regular expression", BAD_USAGE)
        return regex

    def _is_at(self, process: Process, address: Address) -> bool:
        kind = address.kind
        if kind is _REGEX:
            regex = self._regex(address.regex)
            return regex.required in self._space and (
                regex.is_literal or regex.test(process.machine.budget, self._space)
            )
        if kind is _LINE:
            return self._number == address.number
        if kind is _LAST:
            return not self._session.has_line(process, within_stream=True)
        return self._number >= address.number and not (self._number - address.number) % address.step

    def _applies(self, process: Process, command: Command, first: Address, at: int) -> bool:
        last, number, ranges = command.last, self._number, self._ranges
        if last is None:
            return self._is_at(process, first)
        if ranges[at] < _OPEN:
            if first.kind is _LINE:
                if ranges[at] == _OVER or number < first.number:
                    return False
            elif not self._is_at(process, first):
                return False
            ranges[at] = _OPEN
            if last.kind is _REGEX:
                return True
            if last.kind is _LINE and number >= last.number:
                ranges[at] = _OVER
                return number == last.number or first.kind is not _LINE or number == first.number
            if last.kind is _MORE or last.kind is _MULTIPLE:
                ranges[at] = (
                    number + last.step - (number % last.step if last.kind is _MULTIPLE else 0)
                )
        if last.kind is _LINE:
            ranges[at] = _OVER if number >= last.number else _OPEN
            return number <= last.number
        if number >= ranges[at] if ranges[at] else self._is_at(process, last):
            ranges[at] = _OVER
        return True

    # Commands. Each gives where to go next, or None for the command after it.

    def _substitute(self, process: Process, command: Command) -> None:
        edit, session = command.substitution, self._session
        assert edit
        new = substitute(process.machine.budget, edit, self._regex(edit.regex), self._space)
        if new is None:
            return
        self._space, self._replaced = new, True
        if edit.prints_command:
            session.output.line(new, self._ended)
        if edit.executes:
            self._space = self._shell(process, new).removesuffix(self._end)
        if edit.prints:
            session.output.line(self._space, self._ended)
        if command.text:
            self._write(process, command)

    def _shell(self, process: Process, line: str) -> str:
        self._session.send(process)
        try:
            done = process.capture(["/bin/sh", "-c", as_characters(encode(line), True)])
        except OSError:
            return ""
        process.write(done.stderr, 2)
        return as_characters(done.stdout, self._utf8)

    def _execute(self, process: Process, command: Command) -> None:
        if command.text:
            self._session.output.raw(self._shell(process, command.text[:-1]))
        else:
            self._space = self._shell(process, self._space).removesuffix(self._end)

    def _jump(self, process: Process, command: Command) -> int | None:
        if command.name == "b":
            return command.number
        replaced, self._replaced = self._replaced, False
        return command.number if replaced == (command.name == "t") else None

    def _delete(self, process: Process, command: Command) -> int:
        if command.name == "D" and self._end in self._space:
            self._space = self._space.partition(self._end)[2]
            return 0
        return _NEXT_CYCLE

    def _print(self, process: Process, command: Command) -> None:
        if command.name != "n" or not self._mode.quiet:
            self._session.output.line(*self._line_for(command))

    def _line_for(self, command: Command) -> tuple[str, bool]:
        if command.name in "PW" and self._end in self._space:
            return self._space.partition(self._end)[0], True
        return self._space, self._ended

    def _write(self, process: Process, command: Command) -> None:
        sink = self._session.written[command.text]
        sink.line(*self._line_for(command))
        if sink.buffer.eager:
            self._session.send(process)

    def _next_line(self, process: Process, command: Command) -> int | None:
        return None if self._read(process, within_stream=True) else _NEXT_CYCLE

    def _join_next_line(self, process: Process, command: Command) -> int | None:
        text = self._space
        if not self._read(process, within_stream=True):
            return _NEXT_CYCLE if self._mode.strict else len(self._script.commands)
        # Python lengthens a string in place if only a local name holds it.
        text += self._end + self._space
        process.machine.budget.check_size(len(text))
        self._space = text
        return None

    def _join_hold(self, process: Process, command: Command) -> None:
        process.machine.budget.spend_bytes(len(self._space) + len(self._hold))
        self._space, self._ended = self._space + self._end + self._hold, self._hold_ended

    def _add_to_hold(self, process: Process, command: Command) -> None:
        process.machine.budget.check_size(len(self._space) + len(self._hold))
        text, self._hold = self._hold, ""
        text += self._end + self._space
        self._hold, self._hold_ended = text, self._ended

    def _move(self, process: Process, command: Command) -> None:
        space, hold = (self._space, self._ended), (self._hold, self._hold_ended)
        if command.name == "g":
            process.machine.budget.spend(len(self._hold) >> 9)
        else:
            self._hold, self._hold_ended = space
        if command.name != "h":
            self._space, self._ended = hold

    def _append(self, process: Process, command: Command) -> None:
        process.machine.budget.spend(2)
        if command.name != "R":
            self._appended.append((command.text, command.name == "r"))
        elif (line := self._session.side_line(process, command.text)) is not None:
            self._appended.append((line, False))

    def _insert(self, process: Process, command: Command) -> None:
        if command.name == "0r":
            self._session.output.raw(self._content(process, command.text))
        elif command.text:
            process.machine.budget.spend(len(command.text) >> 6)
            self._session.output.line(command.text[:-1])

    def _change(self, process: Process, command: Command) -> int:
        if self._ranges[self._next] < _OPEN:
            self._insert(process, command)
        return _NEXT_CYCLE

    def _quit(self, process: Process, command: Command) -> int:
        if command.name == "q":
            if not self._mode.quiet:
                self._session.output.line(self._space, self._ended)
            self._session.output.raw("")
            self._write_appended(process)
        self._status = max(0, command.number) % 256
        return _QUIT

    def _list(self, process: Process, command: Command) -> None:
        limit = self._mode.line_length if command.number < 0 else command.number
        process.machine.budget.spend(len(self._space) >> 2)
        parts, column = [], 0
        for shown in map(_LISTED.__getitem__, encode(self._space)):
            if limit and column + len(shown) >= limit:
                parts.append("\\" + self._end)
                column = 0
            parts.append(shown)
            column += len(shown)
        self._session.output.line("".join(parts) + "$")

    def _tell(self, process: Process, command: Command) -> None:
        session = self._session
        session.output.line(str(self._number) if command.name == "=" else session.reader.name)

    def _rewrite(self, process: Process, command: Command) -> None:
        process.machine.budget.spend(len(self._space) >> (8 if self._space.isascii() else 4))
        self._space = "" if command.table is None else self._space.translate(command.table)


_ACTIONS: Final[dict[str, Callable[[Interpreter, Process, Command], int | None]]] = {
    name: action
    for names, action in {
        "{": lambda *_: None,
        "s": Interpreter._substitute,
        "e": Interpreter._execute,
        "b t T": Interpreter._jump,
        "d D": Interpreter._delete,
        "p P n": Interpreter._print,
        "w W": Interpreter._write,
        "next": Interpreter._next_line,
        "N": Interpreter._join_next_line,
        "g h x": Interpreter._move,
        "G": Interpreter._join_hold,
        "H": Interpreter._add_to_hold,
        "a r R": Interpreter._append,
        "i 0r": Interpreter._insert,
        "c": Interpreter._change,
        "q Q": Interpreter._quit,
        "l": Interpreter._list,
        "= F": Interpreter._tell,
        "y z": Interpreter._rewrite,
    }.items()
    for name in names.split()
}
