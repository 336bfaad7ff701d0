"""`bash -i` with its commands on standard input, and no terminal."""

import re
from typing import Final

from linuxops_env.host.formats.bash.parser import Parsed
from linuxops_env.host.formats.bash.syntax import ParseError
from linuxops_env.host.sim.bash.running.scripts import InputScript, Script
from linuxops_env.host.sim.bash.running.traps import Aside
from linuxops_env.host.sim.bash.shell import Shell
from linuxops_env.host.sim.bash.words.editing import prompt
from linuxops_env.host.sim.kernel.routines import Wait

_HISTORY_MARK: Final = re.compile(rb"(?<![\\$\[{])![^\s=(]")


class InteractiveScript(InputScript):
    """It prompts for each line and echoes it, on standard error, and outlives a syntax error."""

    def __init__(self) -> None:
        super().__init__()
        self.is_prepared = self.has_prompted = False

    def advance(self, shell: Shell) -> Wait | None:
        if self.is_prepared or self.waiting is not None:
            return super().advance(shell)
        self.is_prepared = True
        if text := shell.variables.text("PROMPT_COMMAND"):
            shell.push(Aside(shell, "PROMPT_COMMAND"))
            shell.push(Script(text, 1, "PROMPT_COMMAND: "))
        return None

    def read(self, shell: Shell) -> Parsed | Wait:
        parsed = super().read(shell)
        if not isinstance(parsed, Wait):
            self.is_prepared = False
            if parsed.command is None:
                shell.process.eprint("exit")
        return parsed

    def take_input(self, shell: Shell) -> bytes | None:
        process = shell.process
        if not self.has_prompted:
            self.has_prompted = True
            form = shell.variables.text("PS2" if self.unfinished.strip() else "PS1")
            process.write(prompt(shell, form or ""), 2)
        try:
            line = process.read_some(0, through=b"\n")
        except OSError:
            line = b""
        if line is not None:
            self.has_prompted = bool(line) and not line.endswith(b"\n")
            process.write(line, 2)
            if "histexpand" in shell.options and _HISTORY_MARK.search(line):
                process.machine.note_unsupported("bash: history expansion")
        return line

    def survives(self, shell: Shell, error: ParseError) -> bool:
        return True

    def pass_line(self, error: ParseError) -> None:
        super().pass_line(error)
        self.unfinished, self.is_prepared = b"", False
