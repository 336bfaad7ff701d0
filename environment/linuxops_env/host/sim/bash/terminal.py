"""The agent's shell, whose state lasts from step to step.

The state is a snapshot, taken after each step that changes it. A live interpreter is only a cache
of that, so a fork costs nothing and an idle episode holds no file descriptors.
"""

import re
import threading
import time
from typing import Final

from linuxops_env.host.sim.bash.builtins import Shell
from linuxops_env.host.sim.bash.interpreter import Interpreter
from linuxops_env.host.sim.bash.planner import Knowledge, plan
from linuxops_env.host.sim.kernel.process import Process

MAX_LIVE: Final = 48
# What can change state that bashkit's cheap view of the shell does not show.
_HIDDEN_CHANGES: Final = frozenset({
    "function", "shopt", "set", "shift", "declare", "typeset", "readonly", "unset", "pushd", "popd",
    "dirs", "ulimit", "enable", "complete", "bind", "builtin", "export",
})  # fmt: skip
_WORD: Final = re.compile(r"\w+")
_DEFINITION: Final = re.compile(r"\(\s*\)")
_OPENS_DESCRIPTOR: Final = re.compile(r"exec\b(?<![-\w]exec)|\{\w+\}[<>]")
_PRINT_ARGUMENTS: Final = '(($#)) && builtin printf "%q " "$@"'
_TRANSIENT: Final = ("_", "PIPESTATUS", "RANDOM")

_live: dict["Terminal", Interpreter] = {}
_live_lock = threading.Lock()


class Terminal:
    def __init__(self) -> None:
        self._snapshot: bytes | None = None
        # $1, $2 and so on, quoted. A snapshot leaves them out.
        self._arguments = ""
        self._state: object = None
        self._knowledge = Knowledge()
        self._umask, self._status = 0o022, 0
        self._uses_exec = False

    def fork(self) -> "Terminal":
        twin = Terminal.__new__(Terminal)
        twin.__dict__ = self.__dict__.copy()
        return twin

    def run(self, process: Process, script: str) -> int:
        """If it is cut short, the shell is left as it was before."""
        planned, knowledge = plan(script, self._knowledge)
        if self._status and "$?" in script:
            planned = f"(exit {self._status}); {planned}"
        process.files.umask = self._umask
        interpreter = self._claim()
        try:
            if interpreter is None:
                interpreter = Interpreter.acquire()
                interpreter.start(process, self._snapshot)
                if self._arguments:
                    interpreter.bash.execute_sync(f"set -- {self._arguments}")
            status = interpreter.run(Shell(process), planned)
            state = _visible_state(interpreter)
            unknowable = knowledge.opaque or knowledge.functions
            if state != self._state or unknowable or _may_hide_change(script):
                self._snapshot = interpreter.bash.snapshot(exclude_filesystem=True)
                self._arguments = interpreter.bash.execute_sync(_PRINT_ARGUMENTS).stdout
        except BaseException:
            if interpreter is not None:
                interpreter.release()
            raise
        self._state, self._knowledge = state, knowledge
        self._umask, self._status = process.files.umask, status
        # A snapshot has no open descriptors, so for replay's sake a live shell keeps none either.
        uses_exec = bool(_OPENS_DESCRIPTOR.search(script))
        self._uses_exec |= uses_exec and bool(knowledge.functions)
        if uses_exec or self._uses_exec or knowledge.opaque:
            interpreter.release()
        else:
            self._keep(interpreter)
        return status

    def close(self) -> None:
        if interpreter := self._claim():
            interpreter.release()

    def _claim(self) -> Interpreter | None:
        with _live_lock:
            return _live.pop(self, None)

    def _keep(self, interpreter: Interpreter) -> None:
        with _live_lock:
            _live[self] = interpreter
            oldest = _live.pop(next(iter(_live))) if len(_live) > MAX_LIVE else None
        if oldest is not None:
            oldest.release()


def close_unused_interpreters(seconds: float) -> None:
    """Give back the descriptors of all that have not run for this long. No shell loses state."""
    since = time.monotonic() - seconds
    with _live_lock:
        stale = [_live.pop(owner) for owner, live in list(_live.items()) if live.last_used <= since]
    for interpreter in stale:
        interpreter.release()
    Interpreter.close_idle(since)


def _may_hide_change(script: str) -> bool:
    return bool(_HIDDEN_CHANGES.intersection(_WORD.findall(script)) or _DEFINITION.search(script))


def _visible_state(interpreter: Interpreter) -> int:
    state = interpreter.bash.shell_state()
    variables = state.variables.copy()  # type: ignore[attr-defined]
    for name in _TRANSIENT:
        variables.pop(name, None)
    arrays = [
        (name, frozenset(values.items()))
        for kind in (state.arrays, state.assoc_arrays)
        for name, values in kind.items()
        if name not in _TRANSIENT
    ]
    return hash((state.cwd, frozenset((*variables.items(), *arrays)), frozenset(state.env.items())))
