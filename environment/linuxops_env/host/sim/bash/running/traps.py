"""Traps: on signals, and on EXIT, ERR, DEBUG and RETURN."""

from typing import Final

from linuxops_env.host.formats.bash import syntax
from linuxops_env.host.sim.bash.errors import Leave
from linuxops_env.host.sim.bash.running.scripts import Script
from linuxops_env.host.sim.bash.shell import STARTERS, Frame, Shell, Traps
from linuxops_env.host.sim.kernel.signals import NAMES, SIGKILL, SIGSTOP, parse_signal

# bash runs its trap for EXIT before one of these ends it: HUP, INT, USR1, USR2, PIPE, ALRM, TERM.
_ENDING_SIGNALS: Final = frozenset({1, 2, 10, 12, 13, 14, 15})
_DEBUGGED: Final = (
    syntax.Simple, syntax.Case, syntax.ArithmeticCommand, syntax.Conditional, syntax.Pipeline,
    syntax.Background,
)  # fmt: skip


class Aside(Frame):
    """Lies under a trap's commands, and afterwards puts back what they must not change."""

    def __init__(self, shell: Shell, name: str) -> None:
        self.name = name
        self.saved = (shell.status, shell.pipe_statuses, shell.line, shell.last_word, shell.tested)
        self.outer = (shell.running_traps, shell.status_before_trap, shell.indirection)
        shell.running_traps |= {name}
        if name == "EXIT" or shell.dash:
            shell.status_before_trap = shell.status
        shell.indirection += name != "EXIT"

    def advance(self, shell: Shell) -> None:
        vetoes = self.name == "DEBUG" and shell.status and "extdebug" in shell.options
        shell.status, shell.pipe_statuses, shell.line, shell.last_word, shell.tested = self.saved
        shell.frames.pop().leave(shell)
        if vetoes and isinstance(shell.frames[-1], _AfterDebug):
            shell.frames.pop()
            shell.status = 0

    def leave(self, shell: Shell) -> None:
        shell.running_traps, shell.status_before_trap, shell.indirection = self.outer


class _AfterError(Frame):
    def advance(self, shell: Shell) -> None:
        shell.frames.pop()
        if "errexit" in shell.options:
            raise Leave(shell.status)


class _AfterDebug(Frame):
    def __init__(self, node: syntax.Node, tested: bool, negates: bool) -> None:
        self.node, self.tested, self.negates, self.has_started = node, tested, negates, False

    def advance(self, shell: Shell) -> None:
        if self.has_started:
            shell.frames.pop()
        else:
            STARTERS[type(self.node)](shell, self.node, self.tested)
            self.has_started = True


class _DieBy(Frame):
    def __init__(self, signal: int) -> None:
        self.signal = signal

    def advance(self, shell: Shell) -> None:
        shell.process.change(caught=frozenset())
        shell.process.raise_signal(self.signal)
        shell.frames.pop()


def is_due(shell: Shell, name: str) -> bool:
    return bool(shell.traps.get(name)) and name not in shell.running_traps


def run_trap(shell: Shell, name: str, line: int | None = None) -> None:
    """Push its frames, if it is set. They run before whatever is below them."""
    if is_due(shell, name):
        shell.push(Aside(shell, name))
        label = "exit trap: " if name == "EXIT" else "trap: "
        shell.push(Script(shell.traps[name], shell.line if line is None else line, label))


def update_signals(shell: Shell) -> None:
    """Tell the kernel which signals the traps catch and ignore."""
    numbered = {parse_signal(name): text for name, text in shell.traps.items()}
    caught = {signal for signal, text in numbered.items() if signal and text}
    if shell.traps.get("EXIT") and not shell.dash:
        caught |= _ENDING_SIGNALS
    ignored = shell.inherited_ignores | {n for n, text in numbered.items() if n and not text}
    shell.process.change(
        caught=frozenset(caught - ignored - {SIGKILL, SIGSTOP}), ignored=frozenset(ignored)
    )


class _Hooks(Traps):
    def run_pending(self, shell: Shell) -> None:
        process, top = shell.process, shell.frames[-1] if shell.frames else Frame()
        pending = process.record.pending
        if untrapped := [signal for signal in pending if NAMES.get(signal) not in shell.traps]:
            process.take_signals()
            shell.frames[:], shell.progress, shell.is_leaving = [_DieBy(untrapped[0])], None, True
            run_trap(shell, "EXIT", 1)
        elif shell.progress is None and not top.defers_traps:
            due = [signal for signal in pending if NAMES[signal] not in shell.running_traps]
            if due:
                process.change(pending=tuple(signal for signal in pending if signal not in due))
                top.interrupt(shell, min(due))
            for signal in sorted(due, reverse=True):
                run_trap(shell, NAMES[signal], 1)

    def on_exit(self, shell: Shell, status: int) -> None:
        shell.running_traps -= {"ERR", "DEBUG"}
        run_trap(shell, "EXIT", 1)

    def on_error(self, shell: Shell) -> bool:
        if not is_due(shell, "ERR"):
            return False
        shell.push(_AfterError())
        run_trap(shell, "ERR")
        return True

    def before(self, shell: Shell, node: syntax.Node, tested: bool) -> bool:
        if not (isinstance(node, _DEBUGGED) and is_due(shell, "DEBUG")):
            return False
        shell.push(_AfterDebug(node, tested, shell.frames[-1].negates))
        inner = node.body if isinstance(node, syntax.Background) else node
        stages = inner.commands if isinstance(inner, syntax.Pipeline) else (inner,)
        if isinstance(node, syntax.Pipeline) and "lastpipe" in shell.options:
            # The last is started as any other command is.
            stages = stages[:-1]
        for stage in reversed(stages):
            if stage is node or isinstance(stage, syntax.Simple):
                shell.push(_Announce(stage))
        return True


class _Announce(Frame):
    """Runs the trap for DEBUG about one command."""

    def __init__(self, node: syntax.Node) -> None:
        self.node = node

    def advance(self, shell: Shell) -> None:
        shell.frames.pop()
        announce(shell, self.node)


def announce(shell: Shell, node: syntax.Node) -> None:
    if not shell.running_traps:
        shell.command = node
    shell.line = getattr(node, "line", shell.line)
    run_trap(shell, "DEBUG")


Shell.hooks = _Hooks()
