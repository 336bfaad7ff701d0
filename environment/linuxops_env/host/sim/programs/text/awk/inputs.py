"""The files of the command line, getline, and closing whatever was opened."""

import errno
import os
import re
from contextlib import suppress
from typing import Final

from linuxops_env.host.sim.programs.text.awk import in_place
from linuxops_env.host.sim.programs.text.awk.arrays import Array
from linuxops_env.host.sim.programs.text.awk.lexer import BUILTINS, KEYWORDS, unescape
from linuxops_env.host.sim.programs.text.awk.outputs import Outputs, Sink, check_name
from linuxops_env.host.sim.programs.text.awk.reader import Reader
from linuxops_env.host.sim.programs.text.awk.symbols import (
    ARGC,
    ARGIND,
    ARGV,
    ERRNO,
    FILE_END,
    FILE_START,
    FILENAME,
    FNR,
    LAST_ACTIVE,
    NR,
)
from linuxops_env.host.sim.programs.text.awk.tree import Fatal
from linuxops_env.host.sim.programs.text.awk.units import Program
from linuxops_env.host.sim.programs.text.awk.values import Regexp, in_locale, string

ASSIGNMENT: Final = re.compile(r"([A-Za-z_]\w*(?:::[A-Za-z_]\w*)?)=", re.ASCII)
_STDIN: Final = ("-", "/dev/stdin", "/dev/fd/0")
# How far the current operand has come.
BETWEEN, STARTING, READING, SKIPPED, FINISHED = range(5)


class Enter(Exception):
    """A BEGINFILE or ENDFILE unit must run before the operation is tried again."""


class Inputs(Outputs):
    phase = BETWEEN
    next_operand = 1
    had_file = False
    # Why the current operand could not be opened.
    failure = 0
    editing: in_place.Editing | None = None
    # The command that `system` is waiting for.
    child = 0

    def __init__(self, program: Program, utf8: bool) -> None:
        super().__init__(program, utf8)
        self.main = Reader(-1)
        # By whether it is a command, and by name.
        self.readers: dict[tuple[bool, str], Reader] = {}

    def buffered(self) -> int:
        readers = self.main, *self.readers.values()
        self.budget.spend(len(readers) + len(self.sinks))
        held = sum(2 * len(each.text) + 60 * len(each.ready) for each in readers)
        held += sum(200 + each.size + 60 * len(each.pieces) for each in self.sinks.values())
        return held + self._size([self.fields or [], [name for _, name in self.sinks]])

    def rejoin_input(self) -> None:
        for reader in (self.main, *self.readers.values()):
            copied = len(reader.text) if reader.ready else 0
            self.budget.spend(1 + len(reader.ready) // 8 + (copied >> 10))
            reader.rejoin(self.rs)

    def assign(self, name: str, text: str) -> None:
        """From the command line."""
        if name in KEYWORDS or name in BUILTINS:
            raise Fatal(f"cannot use gawk builtin `{name}' as variable name")
        if name in self.program.functions:
            raise Fatal(f"cannot use function `{name}' as variable name")
        value = in_locale(text, self.utf8)
        if len(value) > 2 and value.startswith("@/") and value.endswith("/"):
            value = Regexp(value[2:-1])
        elif "\\" in value:
            self.budget.spend(value.count("\\"))
            value = unescape(value, self.utf8, self.warned, self.warn)
        slot = self.program.slots.get(name.removeprefix("awk::"))
        if slot is not None and slot <= LAST_ACTIVE:
            self.set_special(slot, value)
        elif slot is not None:
            self.store(self.globals, slot, name, value)

    # The main input

    def next_record(self) -> bool:
        ready = self.main.ready
        line = ready.pop() if ready else self._next_line()
        if line is None:
            return False
        self.line, self.fields, counts = line, None, self.globals
        counts[NR] += 1
        counts[FNR] += 1
        return True

    def get_line(self) -> float:
        line = self._next_line()
        if line is None:
            return 0.0
        self.result = line
        self.globals[NR] += 1
        self.globals[FNR] += 1
        return 1.0

    def _next_line(self) -> str | None:
        while self.phase != FINISHED:
            if self.phase == BETWEEN:
                self._start_file()
                continue
            if self.phase == STARTING:
                self._check_file()
                continue
            try:
                line = self.main.read(self) if self.phase == READING else None
            except OSError as error:
                name = self.globals[FILENAME]
                raise Fatal(f"error reading input file `{name}': {error.strerror}") from None
            if line is not None:
                return line
            self.end_file()
            if "ENDFILE" in self.program.mentioned:
                raise Enter(FILE_END)
        return None

    def end_file(self) -> None:
        if self.main.fd > 0:
            self.process.close(self.main.fd)
        self.main, self.phase = Reader(-1), BETWEEN

    def _operand(self) -> str | None:
        variables = self.globals
        while self.next_operand < self.number(variables[ARGC]):
            self.budget.spend(1)
            operand = variables[ARGV].get(str(self.next_operand), "")
            text = "" if isinstance(operand, Array) else self.text(operand)
            variables[ARGIND] = float(self.next_operand)
            self.next_operand += 1
            if match := ASSIGNMENT.match(text):
                self.assign(match[1], text[match.end() :])
            elif text:
                return text
        return None if self.had_file else "-"

    def _start_file(self) -> None:
        name = self._operand()
        if name is None:
            self.phase = FINISHED
            return
        self.had_file, self.phase, self.failure = True, STARTING, 0
        self.globals[FILENAME], self.globals[FNR], self.globals[ERRNO] = string(name), 0.0, ""
        try:
            self.main = self._open(name)
        except OSError as error:
            self.failure = self._note(error)
        if self.program.in_place:
            self.stop_editing()
            self.editing = in_place.begin(self, name)
        if "BEGINFILE" in self.program.mentioned:
            raise Enter(FILE_START)

    def _check_file(self) -> None:
        name = self.globals[FILENAME]
        self.phase = BETWEEN if self.failure else READING
        if self.failure == errno.EISDIR:
            self.warn(f"command line argument `{name}' is a directory: skipped")
        elif self.failure:
            raise Fatal(f"cannot open file `{name}' for reading: {os.strerror(self.failure)}")

    def stop_editing(self) -> None:
        if self.editing:
            in_place.end(self, self.editing)
            self.editing = None

    def _open(self, name: str) -> Reader:
        self.budget.spend(10)
        fd = 0 if name in _STDIN else self.process.open(name)
        if fd in self.process.record.fds and self.process.inode_of(fd).is_dir:
            if fd:
                self.process.close(fd)
            raise OSError(errno.EISDIR, os.strerror(errno.EISDIR))
        return Reader(fd)

    def _note(self, error: OSError) -> int:
        self.globals[ERRNO] = error.strerror or ""
        return error.errno or errno.EIO

    # Redirections

    def get_from_file(self, name: str) -> float:
        return self._get(False, name)

    def get_from_pipe(self, command: str) -> float:
        return self._get(True, command)

    def _get(self, piped: bool, name: str) -> float:
        try:
            reader = self.readers.get((piped, name))
            if reader is None:
                check_name("|" if piped else "<", name)
                reader = Reader(*self.start_piped(name, 1)) if piped else self._open(name)
                self.readers[piped, name] = reader
            line = reader.read(self)
        except OSError as error:
            if piped and error.errno == errno.EMFILE:
                raise Fatal(f"cannot open pipe `{name}' for input: {error.strerror}") from None
            self._note(error)
            return -1.0
        if line is None:
            return 0.0
        self.result = line
        return 1.0

    def system(self, command: str) -> float:
        if not self.child:
            self.flush_all()
            try:
                self.child = self.start(command, {}) if command else 0
            except OSError:
                return 127.0
        status = self.await_child(self.child) if self.child else 0.0
        self.child = 0
        return status

    def close(self, name: str) -> float:
        for key in ((True, name), (False, name)):
            for streams in (self.readers, self.sinks):
                if key in streams:
                    self.flush_or_fail(self.stdout)
                    status = self._close(streams[key])
                    del streams[key]
                    return status
        self.globals[ERRNO] = "close of redirection that was never opened"
        return -1.0

    def _close(self, stream: Reader | Sink) -> float:
        if isinstance(stream, Sink) and stream is not self.stdout:
            try:
                self.flush(stream)
            except OSError as error:
                if error.errno != errno.EPIPE:
                    raise Fatal(f'flush to "{stream.name}" failed: {error.strerror}') from None
        if stream.fd > 2 and stream is not self.stdout:
            self.process.close(stream.fd)
            stream.fd = -1
        return self.await_child(stream.pid) if stream.pid else 0.0

    def close_all(self) -> None:
        """The newest first, and all before standard output is flushed."""
        for streams in (self.sinks, self.readers):
            while streams:
                key = next(reversed(streams))
                self._close(streams[key])
                del streams[key]

    def salvage(self) -> None:
        """What the C library does at an exit that gawk did not plan."""
        for sink in self.sinks.values():
            with suppress(OSError):
                self.flush(sink)
        if self.editing:
            in_place.abandon(self, self.editing)
