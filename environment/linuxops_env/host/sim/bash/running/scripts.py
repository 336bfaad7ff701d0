"""Running text: a script, `-c`, `eval`, a sourced file or a trap."""

from contextlib import suppress
from typing import Final

from linuxops_env.host.formats.bash.parser import Parsed, parse_next
from linuxops_env.host.formats.bash.syntax import (
    ConditionError,
    ElementError,
    Node,
    ParseError,
    TooDeepError,
)
from linuxops_env.host.sim.bash.errors import Blocked, Leave
from linuxops_env.host.sim.bash.shell import Frame, Shell
from linuxops_env.host.sim.kernel.files import decode, encode
from linuxops_env.host.sim.kernel.routines import WAIT, Wait

SYNTAX_ERROR: Final = 2
_PARSE_WORK: Final = 4


class Script(Frame):
    """`label` is what a syntax error calls it. With `may_exec`, its last command replaces us."""

    is_script = True

    def __init__(
        self, text: str, line: int, label: str, tested: bool = False, *, may_exec: bool = False
    ) -> None:
        self.text, self.at, self.line, self.label = text, 0, line, label
        self.tested, self.may_exec = tested, may_exec
        self.is_last = self.has_run = False
        self.waiting: Node | None = None

    def held_bytes(self) -> int:
        return len(self.text)

    @property
    def is_spent(self) -> bool:
        return self.may_exec and self.is_last

    def advance(self, shell: Shell) -> Wait | None:
        command, self.waiting = self.waiting, None
        if command is None:
            try:
                parsed = None if self.is_last else self.read(shell)
            except ParseError as error:
                self._refuse(shell, error)
                return None
            if isinstance(parsed, Wait):
                return parsed
            if parsed is None or parsed.command is None:
                shell.status = shell.status if self.has_run else 0
                shell.frames.pop()
                return None
            command, self.has_run = parsed.command, True
            for line, warning in () if shell.dash else parsed.warnings:
                shell.process.eprint(shell.place("", line) + warning)
        try:
            if "noexec" not in shell.options:
                shell.start(command, self.tested)
        except Blocked:
            self.waiting = command
            raise
        return None

    def read(self, shell: Shell) -> Parsed | Wait:
        parsed = self._parse(shell)
        self._pass(shell, parsed)
        self.is_last = parsed.is_last
        return parsed

    def _parse(self, shell: Shell) -> Parsed:
        expands = shell.aliases and not shell.options.isdisjoint(("expand_aliases", "posix"))
        if not self.at:
            # Parsing cannot stop half way, so it is paid for first.
            shell.spend(len(self.text) >> 2)
            shell.keep(len(self.text))
        parsed = parse_next(
            self.text, self.at, self.line, shell.dialect, shell.aliases if expands else {}
        )
        shell.spend(_PARSE_WORK * parsed.work)
        return parsed

    def _pass(self, shell: Shell, parsed: Parsed) -> None:
        if "verbose" in shell.options and (read := parsed.text[self.at : parsed.at]):
            shell.process.eprint(read.removesuffix("\n"))
        self.text, self.at, self.line = parsed.text, parsed.at, parsed.line

    def _refuse(self, shell: Shell, error: ParseError) -> None:
        process, message = shell.process, error.message
        shell.spend(_PARSE_WORK * error.work + (len(self.text) >> 8))
        if isinstance(error, TooDeepError):
            process.machine.note_unsupported(f"bash: {message}")
            message += ": not supported by this simulated host"
        if shell.dash:
            label = self.label if self.label == "eval: " else ""
            process.eprint(f"{shell.place(label, error.line)}Syntax error: {message}")
            raise Leave(SYNTAX_ERROR)
        place = shell.place(self.label, error.line)
        process.eprint(place + message)
        if error.token is not None and not shell.is_interactive:
            start = self.text.rfind("\n", 0, error.at) + 1
            source = self.text[start:].partition("\n")[0]
            process.eprint(f"{place}`{source}'")
        is_strict = not shell.options.isdisjoint(("errexit", "posix"))
        if self.survives(shell, error) and not is_strict:
            self.pass_line(error)
            shell.status = 1 if isinstance(error, ElementError) else SYNTAX_ERROR
            return
        shell.frames.pop()
        is_whole_script = not shell.frames
        if not (isinstance(error, ConditionError) and is_whole_script):
            shell.status = SYNTAX_ERROR
        if "posix" in shell.options:
            raise Leave(SYNTAX_ERROR)

    def survives(self, shell: Shell, error: ParseError) -> bool:
        return isinstance(error, ElementError)

    def pass_line(self, error: ParseError) -> None:
        """Carry on after the line that has an error."""
        end = self.text.find("\n", max(error.at, self.at)) + 1 if error.at >= 0 else 0
        self.at, self.line, self.has_run = end or len(self.text), error.line + 1, True


class InputScript(Script):
    """A script on standard input. It takes a line at a time, since commands may read the rest."""

    def __init__(self) -> None:
        super().__init__("", 1, "")
        self.unfinished = b""

    def held_bytes(self) -> int:
        return len(self.text) + len(self.unfinished)

    def take_input(self, shell: Shell) -> bytes | None:
        try:
            return shell.process.read_some(0)
        except OSError:
            return b""

    def read(self, shell: Shell) -> Parsed | Wait:
        while (data := self.take_input(shell)) is not None:
            shell.process.machine.budget.spend_bytes(len(self.unfinished) + len(data))
            self.unfinished += data
            end = self.unfinished.rfind(b"\n") + 1 if data else len(self.unfinished)
            self.text, self.at = decode(self.unfinished[:end]).replace("\0", ""), 0
            try:
                parsed = self._parse(shell)
            except ParseError as error:
                if data and error.token is None and not isinstance(error, TooDeepError):
                    shell.spend(_PARSE_WORK * error.work)
                    continue
                raise
            if not (data and parsed.hit_end):
                if data:
                    shell.process.unread(
                        0, encode(parsed.text[parsed.at :]) + self.unfinished[end:]
                    )
                self.unfinished = b""
                self._pass(shell, parsed)
                return parsed
        return WAIT

    def survives(self, shell: Shell, error: ParseError) -> bool:
        return False

    def _parse(self, shell: Shell) -> Parsed:
        # Most commands are one line, and need not pay for all that follows them.
        whole, first = self.text, self.text[: self.text.find("\n") + 1]
        with suppress(ParseError):
            self.text = first
            parsed = super()._parse(shell)
            if not parsed.hit_end:
                return parsed._replace(text=parsed.text + whole[len(first) :])
        self.text = whole
        return super()._parse(shell)
