"""A running shell. All of it is data, down to where it is in its script, so a fork copies it.

What it is in the middle of is a stack of frames, one for each compound command, function call and
script. The main loop advances the top frame by one command at a time.
"""

import copy
from collections.abc import Callable, Mapping
from typing import Any, Final, NoReturn, Self, TypeVar

from linuxops_env.host.formats.bash.scanner import Dialect
from linuxops_env.host.formats.bash.syntax import Node
from linuxops_env.host.sim.bash.errors import (
    ArgumentsError,
    Become,
    Blocked,
    CalculationError,
    FatalError,
    Jump,
    Leave,
    LeaveLoops,
    Return,
    ShellError,
)
from linuxops_env.host.sim.bash.memory import LARGE_BYTES, allocate
from linuxops_env.host.sim.bash.records import Call, Function, Job, Progress
from linuxops_env.host.sim.bash.variables import Variables
from linuxops_env.host.sim.kernel.budget import MAX_BUFFER_BYTES, Runaway
from linuxops_env.host.sim.kernel.files import encode
from linuxops_env.host.sim.kernel.process import Process, Redirections
from linuxops_env.host.sim.kernel.routines import WAIT, YIELD, Routine, Wait
from linuxops_env.host.sim.kernel.signals import Exit

MAX_FRAMES: Final = 30_000
# What all the shells of a host may hold in variables.
MAX_HELD_BYTES: Final = 2 * MAX_BUFFER_BYTES

_MOST_PAID_FOR: Final = 256
# Those that the host has, and whether each is UTF-8.
LOCALES: Final = {"C": False, "POSIX": False, "C.UTF-8": True, "C.utf8": True, "C.utf-8": True}
_NO_PROCESS: Final[Any] = None


class Frame:
    """Its attributes are immutable values, so a shallow copy is a whole one.

    `tested` says that something looks at the status, so that a failure does not trigger `set -e`.
    """

    # What it is to `break`, to `return`, to an error that abandons a line, and to a signal.
    is_loop = is_call = is_script = defers_traps = False
    tested = negates = False

    def advance(self, shell: "Shell") -> Wait | None:
        """Start one command, or finish and pop itself.

        Starting may raise Blocked, and then this is called again: so change nothing before it.
        """
        raise NotImplementedError

    def leave(self, shell: "Shell") -> None:
        """It has been popped by a jump."""

    def end_call(self, shell: "Shell") -> None:
        """For a call: `return` has set the status."""

    def note_new_arguments(self, shell: "Shell") -> None:
        """For a call: `set` has replaced them."""

    def interrupt(self, shell: "Shell", signal: int) -> None:
        """A trap is about to run while it is on top."""

    def next_round(self) -> None:
        """For a loop: `continue`."""

    def held_bytes(self) -> int:
        """About how much text it keeps alive."""
        return 0

    @property
    def is_spent(self) -> bool:
        """Whether the command that it is starting is the last thing that it has to do."""
        return False


Starter = Callable[["Shell", Any, bool], None]
_Starter = TypeVar("_Starter", bound=Starter)
STARTERS: Final[dict[type, Starter]] = {}


def starts(kind: type) -> Callable[[_Starter], _Starter]:
    """Register how to start one kind of command: run it at once, or push its frames."""

    def register(starter: _Starter) -> _Starter:
        STARTERS[kind] = starter
        return starter

    return register


class Traps:
    """What the main loop needs of traps. `running.traps` has the one subclass."""

    def run_pending(self, shell: "Shell") -> None:
        raise NotImplementedError

    def on_exit(self, shell: "Shell", status: int) -> None:
        raise NotImplementedError

    def on_error(self, shell: "Shell") -> bool:
        raise NotImplementedError

    def before(self, shell: "Shell", node: Node, tested: bool) -> bool:
        raise NotImplementedError


class Shell(Routine):
    """Only `variables` and `frames` change in place. The other containers are replaced."""

    hooks: Traps = Traps()

    def __init__(self, variables: Variables, name: str, pid: int, *, dash: bool) -> None:
        self.process: Process = _NO_PROCESS
        self.variables, self.frames = variables, list[Frame]()
        self.name, self.pid, self.dash = name, pid, dash
        self.arguments: tuple[str, ...] = ()
        # The names of all that `set -o` and `shopt` have on, and the letters that $- adds.
        self.options: frozenset[str] = frozenset()
        self.invoked, self.was_utf8 = "", False
        self.functions: Mapping[str, Function] = {}
        self.aliases: Mapping[str, str] = {}
        self.hashed: Mapping[str, tuple[str, int]] = {}
        self.disabled: frozenset[str] = frozenset()
        self.directory, self.umask = "/", 0o022
        self.directory_stack: tuple[str, ...] = ()
        # Where it is.
        self.call: Call | None = None
        self.command: Node | None = None
        self.line, self.loops, self.subshells, self.indirection = 0, 0, 0, 1
        # A quiet one does not say when a signal kills a child.
        self.is_subshell = self.is_stage = self.is_quiet = self.tested = False
        self.origin, self.has_own_input, self.is_interactive = "main", False, False
        # What the last commands left.
        self.status, self.last_word = 0, ""
        self.pipe_statuses: tuple[int, ...] = ()
        self.substitution_status: int | None = None
        self.progress: Progress | None = None
        self.substituted_fds: tuple[int, ...] = ()
        self.last_hidden_fd = 0
        self.jobs: tuple[Job, ...] = ()
        self.ended: Mapping[int, Exit] = {}
        self.last_job = 0
        # By name, without SIG. `shown_traps` are a parent's, which `trap` lists until one is set.
        self.traps: Mapping[str, str] = {}
        self.shown_traps: Mapping[str, str] | None = None
        self.inherited_ignores: frozenset[int] = frozenset()
        self.running_traps: frozenset[str] = frozenset()
        self.status_before_trap: int | None = None
        self.began, self.option_letter = 0.0, (1, 1)
        self.is_leaving, self.calculating, self.expanding = False, 0, 0
        self._unmeasured = self._measured = self._built = 0
        self._paid_for: frozenset[str] = frozenset()

    def copy(self) -> Self:
        other = self._shallow_copy(by_script=False)
        other.frames = [copy.copy(frame) for frame in self.frames]
        other.progress = copy.copy(self.progress) if self.progress else None
        return other

    def _shallow_copy(self, *, by_script: bool) -> Self:
        other = object.__new__(type(self))
        other.__dict__ = self.__dict__.copy()
        other.process, other.variables = _NO_PROCESS, self.variables.copy(by_script=by_script)
        return other

    def subshell(self, frame: Frame) -> "Shell":
        """What a child of this shell starts as."""
        self.spend(len(self.variables.visible) >> 4)
        child = self._shallow_copy(by_script=True)
        child.frames, child.progress, child.substituted_fds = [frame], None, ()
        child.is_subshell, child.is_leaving, child.loops = True, False, 0
        child.variables.seed = child._unmeasured = child._measured = 0
        child.calculating = child.expanding = child._built = 0
        if traps := self.traps:
            kept = ["ERR"] * ("errtrace" in self.options)
            kept += ["DEBUG", "RETURN"] * ("functrace" in self.options)
            child.traps = {name: text for name, text in traps.items() if not text or name in kept}
            child.shown_traps = None if self.dash else self.shown_traps or traps
        return child

    def fork(self, child: "Shell", fds: Redirections | None = None) -> int:
        try:
            return self.process.fork(child, fds)
        except OSError as error:
            raise FatalError(f"fork: {error.strerror}") from None

    # What every part needs

    @property
    def dialect(self) -> Dialect:
        return Dialect(self.dash, "extglob" in self.options, self.is_utf8)

    @property
    def is_utf8(self) -> bool:
        """Naming a locale that the host lacks changes nothing."""
        text = self.variables.text
        locale = text("LC_ALL") or text("LC_CTYPE") or text("LANG") or "C"
        return LOCALES.get(locale, self.was_utf8) and not self.dash

    def characters(self, text: str) -> str:
        """The text with one item for each character of the locale."""
        if text.isascii() or self.is_utf8:
            return text
        self.spend(len(text) >> 6)
        return encode(text).decode("ascii", "surrogateescape")

    def spend(self, work: int) -> None:
        # `Budget.spend`, without a second call for each word of each command.
        budget = self.process.machine.budget
        budget.left -= work
        if budget.left < 0:
            budget.spend(0)

    def spend_once(self, source: str, work: int) -> None:
        """For compiling a short text. Unlike a cache, this is the same in every replay."""
        if source not in self._paid_for:
            self.spend(work)
            kept = self._paid_for if len(self._paid_for) < _MOST_PAID_FOR else frozenset()
            self._paid_for = kept | {source}

    def build(self, size: int) -> None:
        """Account for text that an expansion makes. One command may make only so much."""
        budget = self.process.machine.budget
        budget.spend_bytes(size)
        self._built += size
        if self._built > LARGE_BYTES:
            budget.check_size(self._built >> 1)
            if size > LARGE_BYTES:
                allocate(self, size)

    def keep(self, size: int) -> None:
        """Account for bytes that are being stored, which outlast the step's budget."""
        self._unmeasured += size
        if self._unmeasured > max(LARGE_BYTES, self._measured >> 2):
            allocate(self, size)
            self._measure(size)

    def _measure(self, coming: int) -> None:
        process, (count, held) = self.process, self.variables.size()
        texts = [*self.arguments, *self.directory_stack, *self.traps.values()]
        texts += [*self.aliases, *self.aliases.values(), *self.functions]
        self.spend((count + len(texts) + len(self.frames)) >> 3)
        held += sum(map(len, texts)) + sum(function.size for function in self.functions.values())
        self._measured = held + coming + sum(frame.held_bytes() for frame in self.frames)
        self._unmeasured = 0
        others = [r.memory for r in process.table if r.pid != process.pid and r.program in _SHELLS]
        if self._measured + (sum(others) << 10) > MAX_HELD_BYTES:
            raise Runaway(f"shell variables hold more than {MAX_HELD_BYTES >> 20} MiB")
        process.change(memory=3840 + (self._measured >> 10) if self._measured > 2**20 else 0)

    def place(self, label: str = "", line: int | None = None) -> str:
        """How its messages begin."""
        line = self.line if line is None else line
        if self.dash:
            return f"{self.name}: {line}: {label}"
        name = self.call.source if self.call else self.name
        if not line or self.is_interactive:
            return f"{name}: {label}"
        return f"{name}: {label}line {line}: "

    def complain(self, message: str) -> None:
        self.process.eprint(self.place() + message)

    def unsupported(self, what: str) -> NoReturn:
        self.process.machine.note_unsupported(f"{'sh' if self.dash else 'bash'}: {what}")
        raise ShellError(f"{what}: not supported by this simulated host")

    # Running

    def start(self, node: Node, tested: bool) -> None:
        if not (self.traps and self.hooks.before(self, node, tested)):
            STARTERS[type(node)](self, node, tested)

    def push(self, frame: Frame) -> None:
        self.frames.append(frame)
        if len(self.frames) > MAX_FRAMES:
            raise Runaway(f"commands ran each other more than {MAX_FRAMES} levels deep")

    def begin(self, line: int, tested: bool, waits: bool) -> None:
        """A command is about to expand its words."""
        self.line, self.tested = line, tested
        if waits:
            self.allow_waiting()

    def allow_waiting(self) -> None:
        """Call before expanding words that hold a substitution."""
        if self.progress is None:
            self.spend(len(self.variables.visible) >> 7)
            self.progress = Progress(self.variables.copy(), self.status)

    def finish(
        self, status: int, tested: bool, statuses: tuple[int, ...] = (), may_trap: bool = True
    ) -> None:
        """A command or pipeline has ended."""
        self.status, self.pipe_statuses = status, statuses or (status,)
        if status and not tested and not (self.frames and self.frames[-1].negates):
            if self.traps and may_trap and self.hooks.on_error(self):
                return
            if "errexit" in self.options:
                raise Leave(status)

    def resume(self, process: Process) -> int | Wait | Routine:
        self.process = process
        try:
            while True:
                try:
                    return self._advance(process)
                except Blocked:
                    self._go_back()
                    return WAIT
                except Become as replacement:
                    return replacement.routine
                except Jump as jump:
                    self.progress = None
                    self._unwind(jump)
                except OSError as error:
                    self.progress = None
                    self._unwind(ShellError(error.strerror or ""))
        finally:
            self.process, self.umask = _NO_PROCESS, process.files.umask

    def _advance(self, process: Process) -> int | Wait:
        frames, budget = self.frames, process.machine.budget
        while frames:
            if self.traps and process.record.pending:
                self.hooks.run_pending(self)
            budget.spend(2)
            self._built = 0
            wait = frames[-1].advance(self)
            if wait is not None:
                return wait
            self.progress = None
            if budget.left < process.slice_ends or process.overfilled:
                return YIELD
        if self.traps and not self.is_leaving:
            if process.record.pending:
                self.hooks.run_pending(self)
                return YIELD
            raise Leave(self.status)
        return self.status

    def _go_back(self) -> None:
        if (progress := self.progress) is not None:
            self.variables, self.status = progress.variables.copy(), progress.status
            progress.used, progress.is_repeating = 0, True

    def _unwind(self, jump: Jump) -> None:
        if isinstance(jump, ShellError):
            jump = self._report(jump)
        self.status = jump.status
        if isinstance(jump, Leave) or not self._land(jump):
            # The trap for EXIT still sees a function's variables and redirects.
            self.frames.clear()
            if not self.is_leaving:
                self.is_leaving = True
                self.hooks.on_exit(self, self.status)

    def _land(self, jump: Jump) -> bool:
        """Pop frames as far as the one that a jump is meant for. Whether there was one."""
        frames, loops = self.frames, jump.count if isinstance(jump, LeaveLoops) else 0
        while frames:
            frame = frames[-1]
            if isinstance(jump, Return) and frame.is_call:
                frame.end_call(self)
                return True
            if isinstance(jump, ShellError) and frame.is_script:
                self.pipe_statuses = (1,)
                return True
            if isinstance(jump, LeaveLoops) and frame.is_loop and not (loops := loops - 1):
                if jump.continues:
                    frame.next_round()
                else:
                    frames.pop().leave(self)
                return True
            frames.pop().leave(self)
        return False

    def _report(self, error: ShellError) -> Jump:
        if error.message:
            self.complain(error.message)
        if self.dash:
            return Leave(2)
        is_strict = "errexit" in self.options and not isinstance(error, CalculationError)
        if self.is_interactive and not (is_strict or self.is_subshell):
            return error
        if isinstance(error, ArgumentsError) and self.invoked == "c":
            return Leave(1)
        if isinstance(error, FatalError):
            from_string = self.invoked == "c" and not self.is_subshell and not is_strict
            return Leave(127 if from_string else 1)
        return Leave(1) if is_strict or self.is_subshell or "posix" in self.options else error


_SHELLS: Final = ("bash", "sh", "dash")


class Run(Frame):
    """Starts one command, and is gone."""

    def __init__(self, node: Node, tested: bool) -> None:
        self.node, self.tested = node, tested
        self.has_started = False

    def advance(self, shell: Shell) -> None:
        if self.has_started:
            shell.frames.pop()
            return
        shell.start(self.node, self.tested)
        self.has_started = True

    @property
    def is_spent(self) -> bool:
        return True
