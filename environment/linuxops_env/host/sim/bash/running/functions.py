"""Defining and calling functions, and running a sourced file, which `return` also ends."""

from typing import Final

from linuxops_env.host.formats.accounts import parse_id
from linuxops_env.host.formats.bash import syntax
from linuxops_env.host.formats.bash.scanner import NAME
from linuxops_env.host.sim.bash.builtins.registry import SPECIAL
from linuxops_env.host.sim.bash.errors import Leave, ShellError
from linuxops_env.host.sim.bash.options import SET_OPTIONS
from linuxops_env.host.sim.bash.records import Call, Function
from linuxops_env.host.sim.bash.running.scripts import Script
from linuxops_env.host.sim.bash.running.traps import is_due, run_trap
from linuxops_env.host.sim.bash.shell import Frame, Shell, starts

_BEFORE, _INSIDE, _RETURNING = range(3)
_CALL_WORK: Final = 6


@starts(syntax.Definition)
def _define(shell: Shell, node: syntax.Definition, tested: bool) -> None:
    name, shell.line = node.name.raw, node.line
    earlier, shell.status = shell.functions.get(name), 1
    if "posix" in shell.options and (name in SPECIAL or not NAME.fullmatch(name)):
        problem = "is a special builtin" if name in SPECIAL else "not a valid identifier"
        shell.complain(f"`{name}': {problem}")
        raise Leave(2)
    if any(char in name for char in "$`'\"\\"):
        shell.complain(f"`{name}': not a valid identifier")
    elif earlier is not None and "r" in earlier.flags:
        shell.complain(f"{name}: readonly function")
    else:
        source = shell.call.source if shell.call else shell.origin
        flags = earlier.flags if earlier else ""
        function = Function(node.body, source, node.line, node.size, flags)
        shell.keep(node.size)
        shell.spend(len(shell.functions) >> 4)
        shell.functions, shell.status = {**shell.functions, name: function}, 0


class _Called(Frame):
    is_call = True

    def __init__(self, shell: Shell, call: Call, arguments: tuple[str, ...] | None) -> None:
        self.tested, self.phase, self.line = shell.tested, _BEFORE, shell.line
        self.outer_arguments = None if arguments is None else shell.arguments
        self.outer = (shell.call, shell.loops, shell.indirection)
        self.hidden_traps: tuple[tuple[str, str], ...] = ()
        shell.call, shell.arguments = call, shell.arguments if arguments is None else arguments
        shell.spend(_CALL_WORK)
        shell.keep(sum(map(len, arguments or ())))

    def held_bytes(self) -> int:
        return sum(map(len, self.outer_arguments or ()))

    def hide_traps(self, shell: Shell, names: list[str]) -> None:
        self.hidden_traps = tuple(item for item in shell.traps.items() if item[0] in names)
        shell.traps = {name: text for name, text in shell.traps.items() if name not in names}

    def begin(self, shell: Shell) -> None:
        raise NotImplementedError

    def advance(self, shell: Shell) -> None:
        if self.phase == _BEFORE:
            self.begin(shell)
            self.phase = max(self.phase, _INSIDE)
        else:
            shell.line = self.line if shell.traps else shell.line
            self.end_call(shell)

    def end_call(self, shell: Shell) -> None:
        if self.phase != _RETURNING and is_due(shell, "RETURN"):
            self.phase = _RETURNING
            run_trap(shell, "RETURN")
        else:
            shell.frames.pop().leave(shell)

    def leave(self, shell: Shell) -> None:
        shell.call, shell.loops, shell.indirection = self.outer
        if self.outer_arguments is not None:
            shell.arguments = self.outer_arguments
        if self.hidden_traps:
            shell.traps = {**dict(self.hidden_traps), **shell.traps}


class FunctionCall(_Called):
    # What `local -` puts back.
    outer_options: frozenset[str] | None = None

    def __init__(self, shell: Shell, argv: list[str]) -> None:
        name, arguments = argv[0], tuple(argv[1:])
        function, options = shell.functions[name], shell.options
        if most := parse_id(shell.variables.text("FUNCNEST") or ""):
            shell.spend(len(shell.variables.scopes) >> 4)
            if sum(scope.is_function for scope in shell.variables.scopes) >= most:
                raise ShellError(f"{name}: maximum function nesting level exceeded ({most})")
        shown = arguments if "extdebug" in options else None
        super().__init__(
            shell, Call(name, function.source, shell.line, shell.call, shown), arguments
        )
        self.function, self.option_letter, shell.loops = function, shell.option_letter, 0
        shell.variables.push(is_function=True)
        if shell.dash:
            shell.option_letter = (1, 1)
        self.is_announced, self.line = False, function.line
        if shell.traps:
            is_traced = "t" in function.flags or not options.isdisjoint(("functrace", "extdebug"))
            hidden = ["ERR"] * ("errtrace" not in options) + ["DEBUG", "RETURN"] * (not is_traced)
            self.hide_traps(shell, hidden)

    def advance(self, shell: Shell) -> None:
        if shell.traps and self.phase == _BEFORE and not self.is_announced:
            self.is_announced, shell.line = True, self.line
            run_trap(shell, "DEBUG")
        else:
            super().advance(shell)

    def begin(self, shell: Shell) -> None:
        shell.start(self.function.body, self.tested)

    def leave(self, shell: Shell) -> None:
        super().leave(shell)
        if shell.dash or "OPTIND" in shell.variables.scopes[-1].names:
            shell.option_letter = self.option_letter
        shell.variables.pop()
        if self.outer_options is not None:
            restored = self.outer_options.intersection(SET_OPTIONS)
            shell.options = shell.options.difference(SET_OPTIONS) | restored


class SourcedFile(_Called):
    def __init__(
        self, shell: Shell, path: str, text: str, arguments: tuple[str, ...] | None
    ) -> None:
        super().__init__(shell, Call("source", path, shell.line, shell.call), arguments)
        self.text = text
        shell.indirection += 1
        if "DEBUG" in shell.traps and "functrace" not in shell.options:
            self.hide_traps(shell, ["DEBUG"])

    def begin(self, shell: Shell) -> None:
        shell.push(Script(self.text, 1, "", self.tested))

    def note_new_arguments(self, shell: Shell) -> None:
        if not shell.variables.function_scope:
            self.outer_arguments = None
