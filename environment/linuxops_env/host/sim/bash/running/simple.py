"""A simple command: its words, assignments and redirects, and then whatever it names."""

import errno
from itertools import islice, takewhile
from typing import Final

from linuxops_env.host.formats.bash import syntax
from linuxops_env.host.formats.bash.escapes import quoted_if_needed, single_quoted
from linuxops_env.host.formats.bash.syntax import Assignment, Simple, Word
from linuxops_env.host.sim.bash.builtins.registry import SPECIAL, Builtin, builtins_of
from linuxops_env.host.sim.bash.errors import (
    AssignmentError,
    Become,
    Blocked,
    BuiltinError,
    CalculationError,
    FatalError,
    Leave,
    ShellError,
)
from linuxops_env.host.sim.bash.running import redirects
from linuxops_env.host.sim.bash.running.children import Foreground
from linuxops_env.host.sim.bash.running.functions import FunctionCall
from linuxops_env.host.sim.bash.running.lookup import environment_for, find_program
from linuxops_env.host.sim.bash.running.redirects import RedirectError, Saved
from linuxops_env.host.sim.bash.running.tracing import trace, traced_words
from linuxops_env.host.sim.bash.shell import Frame, Run, Shell, starts
from linuxops_env.host.sim.bash.words import assigning, expansion
from linuxops_env.host.sim.bash.words.assigning import Element
from linuxops_env.host.sim.kernel.routines import WAIT, Wait

NOT_FOUND: Final = 127
CANNOT_RUN: Final = 126

MAX_WRAPPERS: Final = 20

_ONLY_REDIRECTS: Final = (["exec"], ["exec", "--"], ["command", "exec"])


class ArrayArgument(str):
    """`name=(...)` as an argument of a command such as `declare`."""

    assignment: Assignment
    elements: list[str | Element]


class _Finish(Frame):
    """Lies under whatever a simple command has started, and completes the command."""

    defers_traps = True
    substituted: Saved = ()
    # A trap for ERR that the command itself sets does not run for it.
    may_trap = False

    def __init__(
        self, node: Simple, tested: bool, last_word: str, saved: Saved, scoped: bool
    ) -> None:
        self.node, self.tested, self.last_word = node, tested, last_word
        self.saved, self.is_scoped = saved, scoped

    def advance(self, shell: Shell) -> None:
        shell.frames.pop().leave(shell)
        shell.last_word, shell.line = self.last_word, self.node.line
        shell.finish(shell.status, self.tested, (), self.may_trap)

    def leave(self, shell: Shell) -> None:
        if self.saved or self.substituted:
            redirects.undo(shell, self.substituted + self.saved)
        if self.is_scoped:
            shell.variables.pop()
        self.saved, self.substituted, self.is_scoped = (), (), False


class _Later(Frame):
    """A command that has waited for the other end of a named pipe."""

    def __init__(self, argv: list[str]) -> None:
        self.argv = tuple(argv)

    def advance(self, shell: Shell) -> None:
        shell.frames.pop()
        finish = shell.frames[-1]
        if isinstance(finish, _Finish):
            _run(shell, list(self.argv), finish)


@starts(Simple)
def _start(shell: Shell, node: Simple, tested: bool) -> None:
    shell.line, shell.tested, shell.substitution_status = node.line, tested, None
    if not shell.running_traps:
        shell.command = node
    if node.waits:
        shell.allow_waiting()
    argv: list[str] = []
    for word in node.words:
        if type(word) is Word:
            expansion.add_word(shell, word, argv)
        elif isinstance(word, Assignment):
            _add_declared(shell, word, argv)
    is_scoped = bool(argv and node.assignments) and not _keeps_assignments(shell, argv[0])
    last_word = argv[-1] if argv else ""
    if type(last_word) is ArrayArgument:
        last_word = last_word.assignment.name
    finish = _Finish(node, tested, last_word, (), is_scoped)
    if shell.traps:
        finish.may_trap = "ERR" in shell.traps
    if is_scoped:
        shell.variables.push(is_function=False)
    try:
        is_ready = _prepare(shell, node, argv, finish)
    except (ShellError, Blocked):
        finish.leave(shell)
        raise
    shell.progress = None
    if shell.substituted_fds:
        finish.substituted = redirects.take_substituted(shell)
    shell.frames.append(finish)
    if not is_ready:
        return
    if finish.saved and redirects.awaits_peers(shell, finish.saved):
        shell.push(_Later(argv))
        shell.push(redirects.AwaitPeers(finish.saved))
    else:
        _run(shell, argv, finish)


def _keeps_assignments(shell: Shell, name: str) -> bool:
    if shell.dash:
        return name in SPECIAL or name == "local"
    return name in SPECIAL and "posix" in shell.options


def has_own_scope(shell: Shell) -> bool:
    """Whether the builtin that is running had assignments before it."""
    return isinstance(finish := shell.frames[-1], _Finish) and finish.is_scoped


def has_bare_element(shell: Shell, name: str) -> bool:
    """Whether the builtin that is running has a word that starts `name[`, outside any quotes."""
    finish = shell.frames[-1]
    words = finish.node.words if isinstance(finish, _Finish) else ()
    shell.spend(len(words) >> 3)
    return any(word.raw.startswith(f"{name}[") for word in words)


def _add_declared(shell: Shell, assignment: Assignment, argv: list[str]) -> None:
    if word := expansion.as_braced_word(shell, assignment):
        expansion.add_word(shell, word, argv)
    elif assignment.value is not None:
        argv.append(_head(assignment) + expansion.expand_string(shell, assignment.value))
    else:
        options = "".join(takewhile(lambda word: word.startswith("-"), islice(argv, 1, 20)))
        variable = shell.variables.visible.get(assignment.name)
        was_associative = variable is not None and "A" in variable.flags
        is_associative = "A" in options or (was_associative and "a" not in options)
        argument = ArrayArgument(assignment.raw)
        argument.assignment = assignment
        argument.elements = assigning.expand_elements(shell, assignment, is_associative)
        argv.append(argument)


def _head(assignment: Assignment) -> str:
    """Through its equals sign."""
    return assignment.raw.removesuffix(assignment.value.raw) if assignment.value else ""


def _prepare(shell: Shell, node: Simple, argv: list[str], finish: _Finish) -> bool:
    """Assign, trace and redirect. Whether the command is to run."""
    traces = "xtrace" in shell.options
    shown = [_assign(shell, each, finish.is_scoped, traces) for each in node.assignments]
    is_kept = node.assignments and argv and not finish.is_scoped
    if is_kept and (not shell.dash or (argv[0] == "exec" and argv[1:])):
        assigning.export(shell, node.assignments)
    if traces and (argv or shell.dash):
        _trace_command(shell, [*shown, *argv] if shell.dash else argv)
    shell.spend(2 + (len(argv) >> 3))
    return not node.redirects or _redirect(shell, node, argv[0] if argv else "", finish)


def _redirect(shell: Shell, node: Simple, name: str, finish: _Finish) -> bool:
    """bash makes a program's redirects in the child, so their errors and assignments stay there."""
    is_program = bool(name) and name not in shell.functions and name not in builtins_of(shell)
    may_assign = any(each.document or each.target.plain is None for each in node.redirects)
    kept = shell.variables.copy() if is_program and may_assign and not shell.dash else None
    try:
        if finish.is_scoped and may_assign:
            # They do not see the assignments before the command.
            with shell.variables.without_innermost():
                finish.saved = redirects.apply(shell, node.redirects)
        else:
            finish.saved = redirects.apply(shell, node.redirects)
    except ShellError as error:
        if _keeps_assignments(shell, name) or not (is_program or isinstance(error, RedirectError)):
            raise
        shell.status = 2 if shell.dash else 1
        return False
    finally:
        shell.variables = kept or shell.variables
    return True


def _traced_element(element: str | Element) -> str:
    if isinstance(element, str):
        return single_quoted(element)
    return f"[{single_quoted(element.key)}]={single_quoted(element.value)}"


def _trace_command(shell: Shell, argv: list[str]) -> None:
    for each in argv:
        if isinstance(each, ArrayArgument):
            elements = " ".join(map(_traced_element, each.elements))
            trace(shell, f"{each.partition('=')[0]}=({elements})")
    names = (each.assignment.name if isinstance(each, ArrayArgument) else each for each in argv)
    trace(shell, traced_words(shell, names))


def _assign(shell: Shell, assignment: Assignment, is_scoped: bool, traces: bool) -> str:
    """Gives what dash traces, along with the command."""
    value = assigning.bind(shell, assignment) if is_scoped else assigning.perform(shell, assignment)
    if not traces:
        return ""
    head = _head(assignment)
    if not shell.dash:
        shown = quoted_if_needed(value) if value else ""
        trace(shell, head + shown if head else assignment.raw)
    return f"{head}{value}"


def _run(shell: Shell, argv: list[str], finish: _Finish) -> None:
    frames, outcome = shell.frames, shell.substitution_status or 0
    if argv in _ONLY_REDIRECTS:
        redirects.keep(shell, finish.saved)
        finish.saved, outcome = (), 0
    elif argv:
        result = execute(shell, argv, may_exec=frames[0].is_spent and _is_last(shell, finish))
        if not isinstance(result, int):
            if type(result) is Foreground:
                # The child has its own copy of the redirects and assignments.
                finish.leave(shell)
                result.node = finish.node
            shell.push(result)
            return
        outcome = result
    shell.status = outcome
    if frames[-1] is finish:
        finish.advance(shell)


def _is_last(shell: Shell, finish: _Finish) -> bool:
    """Whether the shell has nothing left to do after this command, so that it can become it."""
    frames = shell.frames
    if len(frames) > 6 or not all(frame.is_spent for frame in frames if frame is not finish):
        return False
    is_alone = len(frames) == 2 and not frames[0].is_script
    return (is_alone or not finish.node.redirects) and not any(shell.traps.values())


def refuse_many_wrappers(shell: Shell, argv: list[str]) -> None:
    """Each `command` or `builtin` before a command takes some of Python's stack."""
    if argv[:1] in (["command"], ["builtin"]):
        shell.spend(len(argv) >> 4)
        if argv.count("command") + argv.count("builtin") > MAX_WRAPPERS:
            shell.unsupported("this many of `command` and `builtin`")


def execute(
    shell: Shell,
    argv: list[str],
    *,
    functions: bool = True,
    search: str | None = None,
    may_exec: bool = False,
) -> int | Frame:
    """Run a function, builtin or program. Gives its status, or the frame that will set that."""
    name = argv[0]
    if functions and name in shell.functions and not _keeps_assignments(shell, name):
        return FunctionCall(shell, argv)
    builtin = builtins_of(shell).get(name)
    if builtin is not None and name not in shell.disabled:
        is_fatal = functions and _keeps_assignments(shell, name)
        return run_builtin(shell, builtin, argv, is_fatal=is_fatal)
    path = find_program(shell, name, search)
    if path is None:
        if "command_not_found_handle" in shell.functions and not shell.dash:
            return _not_found_handler(shell, argv)
        shown = name if shell.dash or name.isprintable() else quoted_if_needed(name)
        shell.complain(f"{shown}: not found" if shell.dash else f"{shown}: command not found")
        return NOT_FOUND
    process = shell.process
    env = environment_for(shell, path, is_last=may_exec and not shell.is_stage)
    interpreter = "/bin/sh" if shell.dash else "/bin/bash"
    try:
        if may_exec:
            raise Become(process.exec(argv, env=env, path=path, shell=interpreter))
        return Foreground((process.spawn(argv, env=env, path=path, shell=interpreter),), None, None)
    except OSError as error:
        is_here = path == f"./{name}" and not shell.variables.text("PATH")
        return report_failed_start(shell, name if is_here else path, error)


def _not_found_handler(shell: Shell, argv: list[str]) -> Frame:
    words = tuple(Word(text, (), text) for text in ("command_not_found_handle", *argv))
    child = shell.subshell(Run(Simple((), words, (), shell.line, False), shell.tested))
    return Foreground((shell.fork(child),), None, None)


def report_failed_start(shell: Shell, path: str, error: OSError) -> int:
    if error.errno == errno.EAGAIN:
        raise FatalError(f"fork: {error.strerror}")
    is_missing = error.errno == errno.ENOENT
    if shell.dash:
        reason = "not found" if is_missing else error.strerror
        reason = "Permission denied" if error.errno == errno.EISDIR else reason
    elif error.filename2 and is_missing:
        reason = "cannot execute: required file not found"
    elif error.filename2:
        reason = f"{error.filename2}: bad interpreter: {error.strerror}"
    elif error.errno == errno.ENOEXEC:
        reason = f"cannot execute binary file: {error.strerror}"
    else:
        reason = error.strerror
    shell.complain(f"{path}: {reason}")
    return NOT_FOUND if is_missing else CANNOT_RUN


def run_builtin(
    shell: Shell, builtin: Builtin, argv: list[str], *, is_fatal: bool = False
) -> int | Frame:
    name, failure = argv[0], 2 if shell.dash else 1
    try:
        return builtin(shell, argv[1:]) or 0
    except BuiltinError as error:
        if error.message:
            shell.complain(f"{name}: {error.message}")
        if error.usage and not shell.dash:
            shell.process.eprint(f"{name}: usage: {error.usage}")
        status = max(error.status, failure)
    except (AssignmentError, CalculationError) as error:
        is_named = shell.dash or not error.message.endswith("readonly variable")
        shell.complain(f"{name}: {error.message}" if is_named else error.message)
        status = failure
    except OSError as error:
        reason = f"{error.filename}: {error.strerror}" if error.filename else error.strerror
        shell.complain(f"{name}: {name}: I/O error" if shell.dash else f"{name}: {reason}")
        return 1
    if is_fatal and (shell.dash or not (shell.tested or name == "shift")):
        raise Leave(status)
    return status


class _Copy(Frame):
    def advance(self, shell: Shell) -> Wait | None:
        try:
            data = shell.process.read_some(0)
            shell.process.write(data or b"")
        except OSError:
            data = b""
        if data == b"":
            shell.frames.pop()
            shell.status = 0
            return None
        return WAIT if data is None else None


@starts(syntax.FileContent)
def _file_content(shell: Shell, node: syntax.FileContent, tested: bool) -> None:
    try:
        redirects.apply(shell, (node.redirect,))
    except RedirectError:
        shell.status = 1
    else:
        shell.push(_Copy())
