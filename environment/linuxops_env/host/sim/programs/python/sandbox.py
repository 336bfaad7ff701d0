"""One turn of a script in a Monty worker, answering its requests from the simulated host."""

import math
import re
from datetime import UTC, datetime
from typing import Any, Final

from linuxops_env.host.sim.kernel.budget import OUT_OF_WORK, Overworked, Runaway
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.routines import YIELD, Routine, Wait
from linuxops_env.host.sim.kernel.signals import SIGINT, SIGPIPE, SIGXFSZ
from linuxops_env.host.sim.programs.python import failures, workers
from linuxops_env.host.sim.programs.python.modules import Modules
from linuxops_env.host.sim.programs.python.script import Script, Unsupported
from linuxops_env.host.sim.programs.python.system import SIGALRM, System

START_WORK: Final = 4000
REQUEST_WORK: Final = 130
SNAPSHOT_WORK: Final = 500
SNAPSHOT_BYTES_PER_UNIT: Final = 128
# How much a script does between requests for fuel, and at least in one turn.
SLICE_WORK: Final = 100_000
MAIN_FEED: Final = "<python-input-1>"
_FLUSH_FAILED: Final = 120
_START: Final = "import _py\n_py.start(lambda *request: _host(*request), *_settings)"
# A dump records how long the script has really run, in a number of bytes that depends on that.
_REAL_TIME: Final = re.compile(
    rb"execution_time\xa2dsecs(?:\x18.|\x19..|.)enanos(?:\x1a....|\x19..|\x18.|.)", re.DOTALL
)

# A call's value, or else why it failed: an errno or a kind, a message and perhaps a path.
_Result = tuple[Any, tuple[Any, ...] | None]


class Turn:
    def __init__(self, process: Process, script: Script) -> None:
        self._process, self._script, self._budget = process, script, process.machine.budget
        self._modules = Modules(process, script)
        self._system = System(process, script)
        self._system.calls["translate"] = self._modules.translate_string
        self._monty = workers.client()
        # A turn is long enough that saving a large heap is a small part of it.
        self._ends = self._budget.left - max(SLICE_WORK, 4 * _price(script.snapshot))
        self._printed = self._monty.CollectStreams()

    def take(self) -> int | Wait | Routine:
        script, monty = self._script, self._monty
        if script.alarm is not None and script.alarm <= self._process.now:
            script.alarm = None
            self._process.raise_signal(SIGALRM)
        result = self._attempt() if script.snapshot else self._prepare()
        if isinstance(result, int | Wait | Routine):
            return result
        try:
            with workers.session() as self._session:
                outcome = self._run(result)
        except monty.MontyCrashedError as error:
            if error.timed_out:
                raise Overworked(OUT_OF_WORK) from None
            raise Runaway("python3 ran out of memory or stack") from None
        except (monty.MontyError, UnicodeEncodeError) as error:
            self._process.unsupported(str(error))
        except KeyboardInterrupt:
            # The terminal has sent it to the workers too.
            workers.stop()
            raise
        return self._end() if outcome is None else outcome

    def _prepare(self) -> _Result | int:
        process, script = self._process, self._script
        self._budget.spend(START_WORK)
        try:
            code = self._modules.translate(MAIN_FEED, script.filename, script.source)
        except SyntaxError as error:
            process.write(failures.syntax_report(error, script.filename), 2)
            return 1
        except Unsupported as error:
            process.unsupported(str(error))
        ignored = process.record.ignored
        process.change(ignored=ignored | {SIGPIPE, SIGXFSZ}, caught=frozenset({SIGINT}) - ignored)
        script.source, script.path = code, self._modules.first_path()
        return None, None

    def _run(self, result: _Result) -> Wait | Routine | None:
        """Go on until the script waits, or has ended."""
        script, monty, process = self._script, self._monty, self._process
        if script.snapshot:
            step: Any = self._session.load_snapshot(
                script.snapshot, print_callback=self._printed, os=self._modules.read
            )
            script.snapshot = b""
            step = self._guarded(step.resume, self._reply(result))
        else:
            settings = (script.argv, dict(process.env), script.path, script.unbuffered)
            step = self._feed(_START, _settings=(self._fuel(), float(process.now), *settings))
        while not isinstance(step, Wait | Routine | None):
            if isinstance(step, monty.MontyComplete | monty.MontyRuntimeError):
                step = self._next_stage(step)
            else:
                self._budget.spend(REQUEST_WORK)
                step = self._guarded(self._answer, step)
        return step

    def _guarded(self, action: Any, *args: Any, **options: Any) -> Any:
        """The next step, which may be the exception that the script did not catch."""
        try:
            return action(*args, **options)
        except self._monty.MontyRuntimeError as error:
            if isinstance(error.exception(), TimeoutError):
                raise Overworked(OUT_OF_WORK) from None
            if isinstance(error.exception(), MemoryError):
                raise Runaway(f"python3 used more than {workers.MAX_MEMORY >> 20} MiB") from None
            return error

    def _feed(self, code: str, **inputs: object) -> Any:
        return self._guarded(
            self._session.feed_start, code, inputs=inputs, print_callback=self._printed, cwd="/",
            os=self._modules.read,
        )  # fmt: skip

    # From start to end

    def _next_stage(self, ended: Any) -> Any:
        script = self._script
        error = ended if isinstance(ended, self._monty.MontyRuntimeError) else None
        if script.stage == "start" and error:
            raise error
        if script.stage == "start":
            script.stage, code, script.source = "main", script.source, ""
            return self._feed(code)
        if script.stage == "abandon":
            return None
        if self._printed.output:
            self._halt("printing from eval() with its own globals")
        kind, reason = self._session.feed_run("import _py\n_py.state.halt, _py.state.reason")
        if kind and not script.halt[0]:
            script.halt = (kind, reason)
        report = ""
        if error and not script.halt[0]:
            try:
                script.status, report = failures.report(error, script.sources)
            except Unsupported as gap:
                self._halt(str(gap))
        if script.halt[0]:
            script.stage = "abandon"
            return self._feed("_py.abandon()")
        if script.stage == "finish" and not error:
            script.status = script.status if ended.output else _FLUSH_FAILED
            return None
        # After a file, but not after -c, CPython flushes before it reports an exception.
        script.stage = "finish"
        return self._feed("_py.finish(*_end)", _end=(report, script.filename != "<string>"))

    def _halt(self, reason: str) -> None:
        if not self._script.halt[0]:
            self._script.halt = ("unsupported", reason)

    def _end(self) -> int:
        process, (kind, reason) = self._process, self._script.halt
        if kind == "overworked":
            self._budget.spend(self._budget.left + 1)
        if kind == "runaway":
            raise Runaway(reason)
        if kind:
            process.unsupported(reason)
        if self._script.status < 0:
            process.change(caught=frozenset(), ignored=frozenset())
            process.raise_signal(-self._script.status)
        return self._script.status

    # Requests

    def _answer(self, request: Any) -> Any:
        if not isinstance(request, self._monty.FunctionSnapshot):
            return request.resume_auto()
        name = request.function_name
        if name == "_host":
            return self._system_call(request)
        if not request.is_os_function:
            return request.resume_auto()
        try:
            if name == "import":
                return self._modules.answer(request)
            return request.resume({"return_value": self._built_in_request(name, *request.args)})
        except SyntaxError as error:
            return request.resume({"exception": error})
        except Unsupported as error:
            self._halt(str(error))
            return request.resume({"exception": NotImplementedError(str(error))})

    def _system_call(self, request: Any) -> Any:
        process, script = self._process, self._script
        burnt, writes, suspects, name, args = request.args
        script.request = (name, args)
        self._system.write_all(writes)
        self._budget.spend(max(0, burnt))
        for kind, message in suspects:
            self._budget.spend(REQUEST_WORK)
            if gap := failures.gap(kind, message, script.sources):
                self._halt(gap)
        is_due = process.overfilled or (self._budget.left < self._ends and name == "flush")
        result = YIELD if is_due and script.stage != "abandon" else self._attempt()
        if isinstance(result, Wait):
            self._save(request.dump())
        return result if isinstance(result, Wait | Routine) else request.resume(self._reply(result))

    def _attempt(self) -> _Result | Wait | Routine:
        """Make the call. It is made again, with no worker, each time that the process is woken."""
        script, (name, args) = self._script, self._script.request
        if script.halt[0] and script.stage != "abandon":
            return None, script.halt
        try:
            value = self._system.calls[name](*args)
        except Unsupported as error:
            return None, ("unsupported", str(error))
        except OSError as error:
            if isinstance(error, TimeoutError) and error.errno is None:
                return None, ("timeout", "timed out")
            return None, (error.errno, error.strerror, error.filename)
        except (ValueError, OverflowError) as error:
            kind = "ValueError" if isinstance(error, ValueError) else "OverflowError"
            return None, (kind, str(error))
        except (TypeError, LookupError, AttributeError) as error:
            return None, ("TypeError", str(error))
        if isinstance(value, Routine):
            return value
        if not isinstance(value, Wait):
            return value, None
        if self._process.record.pending:
            return None, ("interrupted",)
        return value._replace(until=min(value.until, script.alarm or math.inf))

    def _reply(self, result: _Result) -> Any:
        process, script = self._process, self._script
        unwritten, script.unwritten = script.unwritten, []
        news = (self._fuel(), float(process.now), process.take_signals(), unwritten)
        return {"return_value": (*result, *news)}

    def _fuel(self) -> tuple[int, int]:
        """What it may burn before it asks again, and what there is beyond that."""
        left = max(0, self._budget.left - SLICE_WORK // 50)
        given = min(left, SLICE_WORK, max(0, self._budget.left - self._ends) + 1000)
        return given, left - given

    def _save(self, snapshot: bytes) -> None:
        self._budget.spend(_price(snapshot))
        self._script.snapshot = snapshot

    def _built_in_request(self, name: str, *args: Any) -> object:
        """What Monty's own modules ask for: the time and entropy."""
        process = self._process
        match name:
            case "time.time":
                return float(process.now)
            case "date.today":
                return datetime.fromtimestamp(process.now, UTC).date()
            case "datetime.now":
                now = datetime.fromtimestamp(process.now, UTC)
                return now.astimezone(args[0]) if args[0] else now.replace(tzinfo=None)
            case "os.urandom":
                self._budget.spend_bytes(args[0])
                self._budget.spend(args[0] >> 7)
                return process.machine.random().randbytes(args[0])
            case _:
                raise Unsupported(name)


def counted_size(snapshot: bytes) -> int:
    """The same on every machine."""
    return len(snapshot) - sum(map(len, _REAL_TIME.findall(snapshot)))


def _price(snapshot: bytes) -> int:
    """Of saving it and loading it again."""
    return SNAPSHOT_WORK + counted_size(snapshot) // SNAPSHOT_BYTES_PER_UNIT
