"""Lists and branches, and the commands that wrap another."""

import re
from typing import Final

from linuxops_env.host.formats.bash import syntax
from linuxops_env.host.formats.bash.printing import header_text
from linuxops_env.host.formats.bash.syntax import Node
from linuxops_env.host.sim.bash.running import redirects
from linuxops_env.host.sim.bash.running.children import start_subshell
from linuxops_env.host.sim.bash.running.tracing import trace
from linuxops_env.host.sim.bash.shell import Frame, Run, Shell, starts
from linuxops_env.host.sim.bash.words import expansion

_TIME_FORMAT: Final = "\nreal\t%3lR\nuser\t%3lU\nsys\t%3lS"
_TIME_FIELD: Final = re.compile(r"%([0-9]?)(l?)([RUSP%])")


class _Sequence(Frame):
    def __init__(self, commands: tuple[Node, ...], tested: bool, may_exec: bool = True) -> None:
        self.commands, self.tested, self.may_exec = commands, tested, may_exec
        self.at = self.running = 0

    def advance(self, shell: Shell) -> None:
        at = self.running = self.at
        if at == len(self.commands) or "noexec" in shell.options:
            shell.frames.pop()
            return
        shell.start(self.commands[at], self.tested)
        self.at = at + 1

    @property
    def is_spent(self) -> bool:
        return self.may_exec and self.running == len(self.commands) - 1


@starts(syntax.Sequence)
def _sequence(shell: Shell, node: syntax.Sequence, tested: bool) -> None:
    if node.commands:
        shell.push(_Sequence(node.commands, tested))
    else:
        shell.status = 0


@starts(syntax.Group)
def _group(shell: Shell, node: syntax.Group, tested: bool) -> None:
    commands = node.body.commands if isinstance(node.body, syntax.Sequence) else (node.body,)
    shell.push(_Sequence(commands, tested, may_exec=False))


class _AndOr(Frame):
    def __init__(self, node: syntax.AndOr, tested: bool) -> None:
        self.node, self.tested, self.at, self.is_last = node, tested, 0, False

    def advance(self, shell: Shell) -> None:
        commands, operators, at = *self.node, self.at
        while 0 < at < len(commands) and (operators[at - 1] == "&&") == bool(shell.status):
            at += 1
        if at == len(commands):
            shell.frames.pop()
            return
        self.is_last = at == len(operators)
        shell.start(commands[at], self.tested or not self.is_last)
        self.at = at + 1

    @property
    def is_spent(self) -> bool:
        return self.is_last


@starts(syntax.AndOr)
def _and_or(shell: Shell, node: syntax.AndOr, tested: bool) -> None:
    shell.push(_AndOr(node, tested))


class _Negation(Run):
    negates = True

    def advance(self, shell: Shell) -> None:
        if self.has_started:
            shell.status = int(not shell.status)
        super().advance(shell)

    @property
    def is_spent(self) -> bool:
        return False


@starts(syntax.Negated)
def _negated(shell: Shell, node: syntax.Negated, tested: bool) -> None:
    # A `set -e` inside the command counts, unless it was already on.
    shell.push(_Negation(node.body, tested or shell.dash or "errexit" in shell.options))


class _Timing(Frame):
    def __init__(self, began: float, portable: bool) -> None:
        self.began, self.portable = began, portable

    def advance(self, shell: Shell) -> None:
        shell.frames.pop()
        form = shell.variables.text("TIMEFORMAT")
        form = "real %2R\nuser %2U\nsys %2S" if self.portable else form

        def field(found: re.Match[str]) -> str:
            seconds = shell.process.now - self.began + 1e-6 if found[3] == "R" else 0.0
            places = min(3, int(found[1] or (2 if found[3] == "P" else 3)))
            seconds = int(seconds * 10**places) / 10**places
            if found[2]:
                return f"{seconds // 60:.0f}m{seconds % 60:.{places}f}s"
            return "%" if found[3] == "%" else f"{seconds:.{places}f}"

        if form != "":
            shell.spend(len(form or ""))
            shell.process.eprint(_TIME_FIELD.sub(field, form or _TIME_FORMAT))


@starts(syntax.Timed)
def _timed(shell: Shell, node: syntax.Timed, tested: bool) -> None:
    shell.push(_Timing(shell.process.now, node.portable))
    shell.push(Run(node.body, tested))


class _Redirection(redirects.Undo):
    def __init__(self, shell: Shell, saved: redirects.Saved) -> None:
        super().__init__(saved)
        self.had_own_input = shell.has_own_input
        shell.has_own_input |= any(fd == 0 for fd, _ in saved)

    def leave(self, shell: Shell) -> None:
        super().leave(shell)
        shell.has_own_input = self.had_own_input


@starts(syntax.Redirected)
def _redirected(shell: Shell, node: syntax.Redirected, tested: bool) -> None:
    if isinstance(node.body, syntax.Subshell):
        start_subshell(shell, node, tested)
        return
    last_line, shell.line, shell.tested = shell.line, node.line, tested
    if node.waits:
        shell.allow_waiting()
    try:
        saved = redirects.apply(shell, node.redirects)
    except redirects.RedirectError:
        # The trap for ERR is told of the last command that ran.
        shell.line = last_line
        shell.finish(2 if shell.dash else 1, tested)
        return
    shell.push(_Redirection(shell, redirects.take_substituted(shell) + saved))
    shell.push(Run(node.body, tested))
    if redirects.awaits_peers(shell, saved):
        shell.push(redirects.AwaitPeers(saved))


# Branches


class _If(Frame):
    def __init__(self, node: syntax.If, tested: bool) -> None:
        self.node, self.tested = node, tested
        # How many conditions have run, or -1 once a body has.
        self.tried = 0

    def advance(self, shell: Shell) -> None:
        (branches, otherwise), tried = self.node, self.tried
        if tried < 0:
            shell.frames.pop()
        elif tried and not shell.status:
            shell.start(branches[tried - 1][1], self.tested)
            self.tried = -1
        elif tried < len(branches):
            shell.start(branches[tried][0], True)
            self.tried += 1
        else:
            shell.start(otherwise or syntax.NOTHING, self.tested)
            self.tried = -1


@starts(syntax.If)
def _if(shell: Shell, node: syntax.If, tested: bool) -> None:
    shell.push(_If(node, tested))


class _Case(Frame):
    def __init__(self, node: syntax.Case, tested: bool, text: str) -> None:
        self.node, self.tested, self.text = node, tested, text
        self.at, self.ending = 0, ""

    def held_bytes(self) -> int:
        return len(self.text)

    def advance(self, shell: Shell) -> None:
        items, at = self.node.items, self.at
        if self.node.waits:
            shell.allow_waiting()
        if self.ending in ("", ";;&"):
            while at < len(items) and not self._matches(shell, items[at]):
                at += 1
        if self.ending == ";;" or at == len(items):
            shell.frames.pop()
            shell.status = shell.status if self.ending else 0
            return
        self.at, self.ending = at + 1, items[at].ending
        shell.push(Run(items[at].body, self.tested))

    def _matches(self, shell: Shell, item: syntax.CaseItem) -> bool:
        for word in item.patterns:
            shell.spend(1)
            if word.plain is not None and "nocasematch" not in shell.options:
                if self.text == word.plain:
                    return True
                continue
            pattern = expansion.expand_pattern(shell, word, folds=True)
            if pattern.matches(shell.characters(self.text), shell.spend):
                return True
        return False


@starts(syntax.Case)
def _case(shell: Shell, node: syntax.Case, tested: bool) -> None:
    shell.begin(node.line, tested, node.waits)
    if "xtrace" in shell.options and not shell.dash:
        trace(shell, header_text(node).rstrip())
    text = expansion.expand_string(shell, node.word)
    shell.keep(len(text))
    shell.push(_Case(node, tested, text))
