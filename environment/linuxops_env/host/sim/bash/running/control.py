"""Lists, branches and loops."""

import re
from typing import Final

from linuxops_env.host.formats.bash import syntax
from linuxops_env.host.formats.bash.printing import header_text
from linuxops_env.host.formats.bash.scanner import NAME
from linuxops_env.host.formats.bash.syntax import Node, Word
from linuxops_env.host.sim.bash.errors import AssignmentError, CalculationError
from linuxops_env.host.sim.bash.running import redirects
from linuxops_env.host.sim.bash.running.children import start_subshell
from linuxops_env.host.sim.bash.running.tracing import trace
from linuxops_env.host.sim.bash.running.traps import announce, is_due
from linuxops_env.host.sim.bash.shell import Frame, Run, Shell, starts
from linuxops_env.host.sim.bash.words import expansion, values
from linuxops_env.host.sim.kernel.files import decode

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


def _begin(shell: Shell, node: syntax.Case | syntax.For, tested: bool) -> None:
    shell.line, shell.tested = node.line, tested
    if node.waits:
        shell.allow_waiting()


@starts(syntax.Case)
def _case(shell: Shell, node: syntax.Case, tested: bool) -> None:
    _begin(shell, node, tested)
    if "xtrace" in shell.options and not shell.dash:
        trace(shell, header_text(node).rstrip())
    text = expansion.expand_string(shell, node.word)
    shell.keep(len(text))
    shell.push(_Case(node, tested, text))


# Loops


class _Loop(Frame):
    """`status` is that of the last round."""

    is_loop = True

    def __init__(self, shell: Shell, tested: bool) -> None:
        self.tested, self.status, self.is_after_body, self.is_announced = tested, 0, False, False
        shell.loops += 1

    def leave(self, shell: Shell) -> None:
        shell.loops -= 1

    def next_round(self) -> None:
        self.is_after_body = True

    def end(self, shell: Shell, status: int | None = None) -> None:
        shell.frames.pop().leave(shell)
        shell.status = self.status if status is None else status

    def announces(self, shell: Shell, node: Node) -> bool:
        """Whether the trap for DEBUG has to run first. It does before each round."""
        self.is_announced = not self.is_announced and is_due(shell, "DEBUG")
        if self.is_announced:
            announce(shell, node)
        return self.is_announced


class _While(_Loop):
    def __init__(self, shell: Shell, node: syntax.While, tested: bool) -> None:
        super().__init__(shell, tested)
        self.node, self.has_tested = node, False

    def advance(self, shell: Shell) -> None:
        if self.is_after_body:
            self.status, self.is_after_body, self.has_tested = shell.status, False, False
        if not self.has_tested:
            shell.start(self.node.condition, True)
            self.has_tested = True
        elif bool(shell.status) == self.node.until:
            shell.start(self.node.body, self.tested)
            self.is_after_body = True
        else:
            self.end(shell)


@starts(syntax.While)
def _while(shell: Shell, node: syntax.While, tested: bool) -> None:
    shell.push(_While(shell, node, tested))


class _For(_Loop):
    def __init__(self, shell: Shell, node: syntax.For, tested: bool, items: list[str]) -> None:
        super().__init__(shell, tested)
        self.node, self.items, self.at, self.is_set = node, tuple(items), 0, False
        self.size = sum(map(len, items)) + 60 * len(items)
        shell.keep(self.size)

    def held_bytes(self) -> int:
        return self.size

    def advance(self, shell: Shell) -> None:
        if self.is_after_body:
            self.status, self.is_after_body, self.is_set = shell.status, False, False
        if not self.is_set:
            if self.at == len(self.items):
                return self.end(shell)
            if shell.traps and self.announces(shell, self.node):
                return None
            if (item := self._next_item(shell)) is None or not self._set(shell, item):
                return self.end(shell, 1)
            self.is_set = True
        shell.start(self.node.body, self.tested)
        self.is_after_body = True
        return None

    def _next_item(self, shell: Shell) -> str | None:
        shell.line = self.node.line
        if "xtrace" in shell.options and not shell.dash:
            trace(shell, header_text(self.node))
        if self.node.keyword == "select":
            return _selection(shell, self.items)
        self.at += 1
        return self.items[self.at - 1]

    def _set(self, shell: Shell, item: str) -> bool:
        try:
            # A reference is pointed at each in turn.
            values.assign(shell, values.Place(self.node.name), item)
        except AssignmentError as error:
            shell.complain(error.message)
            return False
        return True


def _selection(shell: Shell, items: tuple[str, ...]) -> str | None:
    process, reply = shell.process, ""
    while not reply:
        shell.spend(len(items))
        if not shell.variables.text("REPLY"):
            process.write("".join(f"{n}) {item}\n" for n, item in enumerate(items, 1)), 2)
        process.write(shell.variables.text("PS3") or "#? ", 2)
        if not (line := process.read_line()):
            process.write("\n")
            return None
        values.set_text(shell, "REPLY", reply := decode(line).strip())
    return dict(zip(map(str, range(1, len(items) + 1)), items, strict=True)).get(reply, "")


@starts(syntax.For)
def _for(shell: Shell, node: syntax.For, tested: bool) -> None:
    _begin(shell, node, tested)
    if NAME.fullmatch(node.name):
        items = expansion.expand_words(shell, node.words)
        if shell.substituted_fds:
            shell.push(redirects.Undo(redirects.take_substituted(shell)))
        shell.push(_For(shell, node, tested, items))
    else:
        shell.complain(f"`{node.name}': not a valid identifier")
        shell.status = 1


def _calculated(shell: Shell, word: Word) -> int | None:
    """None if it is in error, which has been said."""
    text = expansion.arithmetic_text(shell, word)
    if "xtrace" in shell.options:
        trace(shell, f"(( {text} ))")
    try:
        return values.calculate(shell, text)
    except CalculationError as error:
        shell.complain(f"((: {error.message}")
    except AssignmentError as error:
        shell.complain(error.message)
    return None


class _CountingFor(_Loop):
    def __init__(self, shell: Shell, node: syntax.CountingFor, tested: bool) -> None:
        super().__init__(shell, tested)
        # Which expression is next: the start, the test or the step. 3 is the body.
        self.node, self.next = node, 0

    def advance(self, shell: Shell) -> None:
        node = self.node
        if self.is_after_body:
            self.status, self.is_after_body, self.next = shell.status, False, 2
        if self.next == 3:
            shell.start(node.body, self.tested)
            self.is_after_body = True
            return None
        word, shell.line = node.expressions[self.next], node.line
        may_announce = shell.traps and not shell.progress
        if may_announce and self.announces(shell, syntax.ArithmeticCommand(word, node.line, False)):
            return None
        if node.waits:
            shell.allow_waiting()
        value = _calculated(shell, word if word.raw else Word("1", (), "1"))
        if value is None or (self.next == 1 and not value):
            return self.end(shell, 1 if value is None else None)
        self.next = 3 if self.next == 1 else 1
        return None


@starts(syntax.CountingFor)
def _counting_for(shell: Shell, node: syntax.CountingFor, tested: bool) -> None:
    shell.push(_CountingFor(shell, node, tested))


@starts(syntax.ArithmeticCommand)
def _arithmetic(shell: Shell, node: syntax.ArithmeticCommand, tested: bool) -> None:
    shell.line, shell.tested = node.line, tested
    if not shell.running_traps:
        shell.command = node
    if node.waits:
        shell.allow_waiting()
    shell.finish(int(not _calculated(shell, node.expression)), tested)
