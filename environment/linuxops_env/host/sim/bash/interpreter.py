"""A live bashkit interpreter whose files and programs are the simulated host's."""

import errno
import re
import shlex
import threading
import time
from collections.abc import Callable
from functools import cache
from typing import Final, TypeVar

from bashkit import Bash, BuiltinContext, BuiltinResult, ExecResult, ExecutionProfile

from linuxops_env.host.sim.bash import workers
from linuxops_env.host.sim.bash.bridge import Bridge
from linuxops_env.host.sim.bash.builtins import BUILTINS, Shell
from linuxops_env.host.sim.bash.planner import MARKUP
from linuxops_env.host.sim.bash.shell_files import RUN_PROGRAM, ShellFiles
from linuxops_env.host.sim.bash.vocabulary import BUILTIN_PROGRAMS, SHELL_BUILTINS
from linuxops_env.host.sim.bash.watchdog import TimedOut
from linuxops_env.host.sim.kernel.budget import Runaway
from linuxops_env.host.sim.kernel.execute import report_failed_start, run_program
from linuxops_env.host.sim.kernel.files import Files, encode
from linuxops_env.host.sim.kernel.inodes import fail
from linuxops_env.host.sim.kernel.process import Output, Process, ProgramExit
from linuxops_env.host.sim.kernel.registry import programs

MAX_COMMANDS: Final = 100_000
MAX_IDLE: Final = 16
START_WORK: Final = 900
CALL_WORK: Final = 30
_LAUNCH: Final = "__launch"
_LOSSY: Final = "\ufffd"
_SUGGESTION: Final = re.compile(r"(?<=: command not found)\. .*")
_CUT_SHORT: Final = re.compile(r"^(yes|seq): .* limit .*exceeded", re.MULTILINE)

_T = TypeVar("_T")
_thread = threading.local()
_idle: list["Interpreter"] = []
_idle_lock = threading.Lock()


@cache
def _names_we_serve() -> frozenset[str]:
    """Includes the utilities that bashkit has and Debian lacks, which must not be found."""
    theirs = {name for name, program in programs().items() if program.bundled} | SHELL_BUILTINS
    ours = {*Bash().capabilities().builtins, *programs()} - theirs - {"bash", "sh"}
    return frozenset({*ours, *BUILTINS, *BUILTIN_PROGRAMS, _LAUNCH, RUN_PROGRAM})


def outside_callbacks(work: Callable[[], _T]) -> _T:
    """Do something with an interpreter, on another thread if this one is inside one."""
    return workers.call(work) if getattr(_thread, "inside", False) else work()


class Interpreter:
    """Holds three file descriptors, so they are pooled: `acquire` one, and `release` it."""

    def __init__(self) -> None:
        self._view = ShellFiles(self._interrupt)
        self._shell: Shell | None = None
        self._failure: BaseException | None = None
        self._delivered = False
        self.last_used = time.monotonic()
        self.bash = Bash(
            cwd="/",
            profile=ExecutionProfile.Interactive,
            max_commands=MAX_COMMANDS,
            custom_builtins=dict.fromkeys(_names_we_serve(), self._call),
        )
        self._bridge = Bridge(self._view)
        self.bash.mount("/", self._bridge.file_system)

    @classmethod
    def acquire(cls) -> "Interpreter":
        with _idle_lock:
            if _idle:
                return _idle.pop()
        return cls()

    def release(self) -> None:
        with _idle_lock:
            if len(_idle) < MAX_IDLE:
                _idle.append(self)
                return
        self._close()

    @staticmethod
    def close_idle(unused_since: float) -> None:
        with _idle_lock:
            stale = [spare for spare in _idle if spare.last_used <= unused_since]
            _idle[:] = [spare for spare in _idle if spare not in stale]
        for spare in stale:
            spare._close()

    def _close(self) -> None:
        self._bridge.close()
        # The callbacks refer back to this object, in a cycle that Python cannot see.
        del self.bash

    def start(self, process: Process, snapshot: bytes | None = None) -> None:
        """Forget the last user, and become a shell with this process's user and environment."""
        self.bash.reset()
        for name in ("UID", "EUID"):
            self.bash.set_env(name, str(process.cred.uid))
        if snapshot is not None:
            self.bash.restore_snapshot(snapshot)
            return
        env = {k: v for k, v in process.env.items() if k.isidentifier() and k.isascii()}
        exported = [f"{k}={v}" for k, v in env.items() if k not in ("UID", "EUID", "PWD")]
        self._view.anywhere = True
        try:
            self.bash.execute_sync(
                printable(
                    f"cd {shlex.quote(process.cwd)}; unset HOME USER OLDPWD;"
                    f"HOSTNAME={shlex.quote(process.machine.hostname)} __pid={process.session.pid} "
                    f"__seconds={int(process.now)}; export PWD {shlex.join(exported)}"
                )
            )
        finally:
            self._view.anywhere = False

    def serve_once(self, path: str, content: bytes) -> None:
        self._view.substitute = (path, content)

    def run(self, shell: Shell, script: str) -> int:
        """Run planned text. What it prints goes to the shell's process as it is printed."""
        process, view = shell.process, self._view
        self._shell, self._failure, self._delivered, view.process = shell, None, False, process
        seed = int.from_bytes(process.machine.table.draw_entropy()[:2], "big")
        _thread.inside = True
        try:
            self.bash.clear_cancel()
            # Whatever a snapshot leaves out is set here, so a restored shell acts as a live one.
            self.bash.execute_sync(f"RANDOM={seed}; hash -r")
            with process.session.running(self.bash.cancel) as seconds:
                result = self.bash.execute_sync(script, self._deliver, timeout_seconds=seconds)
        finally:
            self._shell = view.process = view.substitute = None
            _thread.inside, self.last_used = False, time.monotonic()
        failure, self._failure = self._failure, None
        if failure is not None:
            raise failure
        return _status(process, result) if result.error else result.exit_code

    def _interrupt(self, cause: BaseException) -> None:
        self._failure = self._failure or cause
        self._shell = self._view.process = None
        self.bash.cancel()

    def _deliver(self, stdout: str, stderr: str) -> None:
        if self._shell is None:
            return
        process = self._shell.process
        try:
            for fd, text in ((1, stdout), (self._shell.errors_go_to, stderr)):
                if fd == 1 and process.depth and _LOSSY in text:
                    process.machine.note_unsupported("bash: binary output from this script")
                if text:
                    process.write(_as_bash_says(process, text), fd)
        except OSError:
            return
        except BaseException as cause:
            self._interrupt(cause)

    def _call(self, context: BuiltinContext) -> BuiltinResult:
        shell = self._shell
        if shell is None:
            return BuiltinResult("", "", 1)
        try:
            return _serve(shell, context)
        except BaseException as cause:
            self._interrupt(cause)
            return BuiltinResult("", "", 1)


def printable(script: str) -> str:
    """The interpreter takes only valid text."""
    return script if script.isascii() else encode(script).decode(errors="replace")


def _as_bash_says(process: Process, text: str) -> str:
    if _LAUNCH in text:
        text = MARKUP.sub("", text)
    if " not found. " in text:
        text = _SUGGESTION.sub("", text)
    if "exceeded" in text and (cut := _CUT_SHORT.search(text)):
        process.machine.note_unsupported(f"{cut[1]}: this much output")
    return text


def _status(process: Process, result: ExecResult) -> int:
    error = result.error or ""
    if "timeout" in error or "cancelled" in error:
        raise TimedOut
    if error.startswith("parse error"):
        process.eprint("bash: " + re.sub(r"^parse error(?: at|:) |, column \d+", "", error))
        return 2
    raise Runaway(re.sub(r"^(resource limit exceeded|execution error): | \(\d+ used.*", "", error))


def _serve(shell: Shell, context: BuiltinContext) -> BuiltinResult:
    """Run one of our builtins or programs for the interpreter."""
    parent, name, argv = shell.process, context.name, context.argv
    parent.machine.budget.spend(CALL_WORK)
    where, has_bytes = "1", name in (_LAUNCH, RUN_PROGRAM)
    if name == _LAUNCH:
        where, argv = argv[1], argv[2:]
    else:
        argv = argv[1:] if has_bytes else [name, *argv]
    if not argv:
        return BuiltinResult("", "", 0)

    def read_pipe(path: str) -> bytes:
        try:
            return workers.call(lambda: context.fs.read_file(path))
        except RuntimeError:
            raise fail(errno.ENOENT, path) from None

    text, env = context.stdin, context.env
    del env["UID"], env["EUID"]
    process = Process(
        parent.machine,
        parent.session,
        argv,
        Files(parent.machine.table, parent.cred, context.cwd, parent.files.umask),
        env,
        None if text is None else text.encode(),
        Output(),
        parent.depth + 1,
        read_pipe,
    )
    if text and _LOSSY in text:
        if has_bytes:
            process.stdin = read_pipe("/dev/stdin")
        elif (program := programs().get(name)) and program.binary:
            process.machine.note_unsupported(f"{name}: binary input inside eval or a sourced file")
    if where.endswith("x") and not parent.session.foreground and type(parent.output) is not Output:
        # `exec` in a background script: the program takes over its pid and its streams.
        process.output = parent.output
        parent.machine.processes.update(parent.session.pid, argv=(*argv,), name=process.name[:15])
    status = _dispatch(shell, process, name, f"{shell.name}: line {where.rstrip('mx')}")
    output = process.output
    if where.endswith("m"):
        return _result(context, b"".join(data for _, data in output.chunks), b"", status)
    return _result(context, output.stream(1), output.stream(2), status, has_bytes)


def _dispatch(shell: Shell, process: Process, called: str, prefix: str) -> int:
    name = process.path
    try:
        if name in BUILTINS:
            process.name = f"{prefix}: {name}"
            return BUILTINS[name](shell, process) or 0
        if called == RUN_PROGRAM or name in BUILTIN_PROGRAMS:
            return run_program(process, name)
        if name in SHELL_BUILTINS and name not in programs():
            process.unsupported("a builtin named by a variable")
        return process.session.execute(process)
    except ProgramExit as ending:
        return ending.status
    except OSError as error:
        return report_failed_start(process, error, prefix)
    except (ValueError, IndexError, StopIteration):
        if not name.startswith("__"):
            raise
        # A script called a hidden builtin by hand.
        return report_failed_start(process, fail(errno.ENOENT), prefix)


def _result(
    context: BuiltinContext, stdout: bytes, stderr: bytes, status: int, has_bytes: bool = True
) -> BuiltinResult:
    errors = stderr.decode(errors="replace")
    try:
        return BuiltinResult(stdout.decode(), errors, status)
    except UnicodeDecodeError:
        if not has_bytes:
            return BuiltinResult(stdout.decode(errors="replace"), errors, status)
    try:
        workers.call(lambda: context.fs.write_file("/dev/stdout", stdout))
    except RuntimeError as error:
        raise Runaway("a command printed more binary data than a pipe can hold") from error
    return BuiltinResult("", errors, status)


def run_child_shell(shell: Shell, line: str, script_file: tuple[str, str] | None = None) -> int:
    """Run a line in a new interpreter. `script_file` is a path, and the planned text to read."""

    def work() -> int:
        interpreter = Interpreter.acquire()
        try:
            interpreter.start(shell.process)
            if script_file is not None:
                interpreter.serve_once(script_file[0], script_file[1].encode())
            return interpreter.run(shell, printable(line))
        finally:
            interpreter.release()

    shell.process.machine.budget.spend(START_WORK)
    return outside_callbacks(work)
