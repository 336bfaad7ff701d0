"""Loops, and the arithmetic command, which the counting loop is made of."""

from linuxops_env.host.formats.bash import syntax
from linuxops_env.host.formats.bash.printing import header_text
from linuxops_env.host.formats.bash.scanner import NAME
from linuxops_env.host.formats.bash.syntax import Node, Word
from linuxops_env.host.sim.bash.errors import AssignmentError, CalculationError
from linuxops_env.host.sim.bash.running import redirects
from linuxops_env.host.sim.bash.running.tracing import trace
from linuxops_env.host.sim.bash.running.traps import announce, is_due
from linuxops_env.host.sim.bash.shell import Frame, Shell, starts
from linuxops_env.host.sim.bash.words import expansion, values
from linuxops_env.host.sim.kernel.files import decode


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
    shell.begin(node.line, tested, node.waits)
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
