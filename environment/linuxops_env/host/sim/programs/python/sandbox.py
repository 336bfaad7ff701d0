"""One run of a script in a Monty worker, answering its requests from the simulated host."""

import posixpath
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, Final

from linuxops_env.host.sim.kernel.budget import OUT_OF_WORK, Overworked, Runaway
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.programs.python import failures
from linuxops_env.host.sim.programs.python.generators import Untranslatable
from linuxops_env.host.sim.programs.python.rewrite import (
    GUEST_PREFIX,
    INTERNAL_MODULES,
    guest_sources,
    translate,
)
from linuxops_env.host.sim.programs.python.standard_library import in_standard_library
from linuxops_env.host.sim.programs.python.system import System

# Every command's module is imported at start, and Monty only when a script runs.
if TYPE_CHECKING:
    from pydantic_monty import FunctionSnapshot, MontyRuntimeError, MontySession

START_WORK: Final = 3000
REQUEST_WORK: Final = 130
SOURCE_WORK_PER_CHARACTER: Final = 12
MAX_MEMORY: Final = 128 * 2**20
MAX_SECONDS: Final = 30.0
# What starts the message of an exception that carries one of the runtime's own.
CARRIED: Final = "\0"
MAIN_FEED: Final = "<python-input-1>"


class Run:
    def __init__(self, process: Process, filename: str, argv: list[str], unbuffered: bool) -> None:
        self._process, self._filename = process, filename
        self._system = System(process)
        self._settings = (argv, dict(process.env), process.read_stdin(), unbuffered)
        # The script's own modules, by Monty's name for them: their path and their source.
        self._sources: dict[str, tuple[str, str]] = {}
        self._importing: dict[str, str] = {}
        self._fuel = 0

    def execute(self, source: str) -> int:
        import pydantic_monty as monty

        from linuxops_env.host.sim.programs.python.workers import pool

        process = self._process
        process.machine.budget.spend(START_WORK)
        try:
            code = self._translate(MAIN_FEED, self._filename, source)
        except SyntaxError as error:
            process.write(failures.syntax_report(error, self._filename), 2)
            return 1
        try:
            with pool().checkout(
                limits={
                    "max_feed_duration_secs": MAX_SECONDS,
                    "max_memory": MAX_MEMORY,
                    "max_suspensions": 2**31,
                },
                assert_message_annotations=False,
                os_policy={
                    "datetime": "call_host",
                    "sleep": "call_host",
                    "random_start": "call_host",
                },
            ) as session:
                return self._run(session, code)
        except monty.MontyCrashedError as error:
            if error.timed_out:
                raise Overworked(OUT_OF_WORK) from None
            raise Runaway("python3 ran out of memory or stack") from None
        except (monty.MontyError, UnicodeEncodeError) as error:
            process.unsupported(str(error))
        finally:
            self._system.close_all()

    def _run(self, session: "MontySession", code: str) -> int:
        from pydantic_monty import MontyRuntimeError

        self._fuel = self._process.machine.budget.left
        start = "import _py\n_py.start(lambda *request: _host(*request), *_settings)"
        self._feed(session, start, _settings=(self._fuel, *self._settings))
        uncaught = None
        try:
            self._feed(session, code)
        except MontyRuntimeError as error:
            if isinstance(error.exception(), TimeoutError):
                raise Overworked(OUT_OF_WORK) from None
            if isinstance(error.exception(), MemoryError):
                raise Runaway(f"python3 used more than {MAX_MEMORY >> 20} MiB") from None
            uncaught = error
        halt, reason, suspects = self._feed(session, "import _py\n_py.finish()")
        if halt == "runaway":
            raise Runaway(reason)
        if halt:
            self._process.unsupported(reason)
        for kind, message in suspects:
            self._refuse_gap(kind.rpartition(".")[2], message)
        return self._report(uncaught) if uncaught else 0

    def _feed(self, session: "MontySession", code: str, **inputs: object) -> Any:
        from pydantic_monty import CollectStreams, FunctionSnapshot, MontyComplete

        printed = CollectStreams()
        step = session.feed_start(
            code, inputs=inputs, print_callback=printed, cwd="/", os=self._read_module
        )
        while not isinstance(step, MontyComplete):
            self._process.machine.budget.spend(REQUEST_WORK)
            step = self._answer(step) if isinstance(step, FunctionSnapshot) else step.resume_auto()
        if printed.output:
            self._process.unsupported("printing from exec() or eval() with its own globals")
        return step.output

    def _answer(self, request: "FunctionSnapshot") -> Any:
        name = request.function_name
        if name == "import":
            try:
                self._importing = self._find_module(request.args[0])
            except SyntaxError as error:
                return request.resume({"exception": error})
            return request.resume_auto()
        if not request.is_os_function and name != "_host":
            return request.resume_auto()
        try:
            if request.is_os_function:
                value = self._built_in_request(name, *request.args)
            else:
                value = self._system_call(*request.args)
        except (TypeError, ValueError, OverflowError, KeyError) as error:
            return request.resume({"exception": error})
        return request.resume({"return_value": value})

    def _system_call(
        self, fuel: int, writes: list[tuple[int, bytes, bool]], name: str, args: tuple[Any, ...]
    ) -> tuple[Any, tuple[int | None, str | None, Any] | None]:
        """Make the pending writes, then give the result, or else the fields of an OSError."""
        burnt, self._fuel = max(0, self._fuel - fuel), min(self._fuel, fuel)
        try:
            for write in writes:
                self._system.write(*write)
            self._process.machine.budget.spend(burnt)
            return self._system.calls[name](*args), None
        except OSError as error:
            return None, (error.errno, error.strerror, error.filename)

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
            case "time.sleep":
                process.sleep(args[0])
                return None
            case "os.urandom":
                process.machine.budget.spend_bytes(args[0])
                return process.machine.random().randbytes(args[0])
            case _:
                return process.unsupported(f"{name} inside exec() or eval()")

    def _find_module(self, name: str) -> dict[str, str]:
        """A module's code, under the path at which Monty is about to look for it."""
        process, stem = self._process, name.replace(".", "/")
        if name in INTERNAL_MODULES:
            return {f"/{stem}.py": guest_sources()[INTERNAL_MODULES[name]]}
        guest = guest_sources().get(name.removeprefix(GUEST_PREFIX).replace("__", "."))
        if guest and name.startswith(GUEST_PREFIX):
            process.machine.budget.spend(len(guest) >> 3)
            return {f"/{stem}.py": translate(guest).code}
        home = posixpath.dirname(self._filename) or process.cwd
        for directory in (home, *filter(None, process.env.get("PYTHONPATH", "").split(":"))):
            for key in (f"/{stem}/__init__.py", f"/{stem}.py"):
                if process.files.find(path := directory.rstrip("/") + key):
                    return {key: self._translate(key, path, process.files.read_text(path))}
        if in_standard_library(name):
            process.unsupported(f"the module {name}")
        return {f"/{stem}/__init__.py": ""} if process.files.is_dir(f"{home}/{stem}") else {}

    def _read_module(self, *, args: tuple[Any, ...], **_: object) -> str:
        if str(args[0]) not in self._importing:
            raise FileNotFoundError(args[0])
        return self._importing[str(args[0])]

    def _translate(self, key: str, path: str, source: str) -> str:
        self._process.machine.budget.spend(SOURCE_WORK_PER_CHARACTER * len(source))
        source = source.removeprefix("\ufeff")
        self._sources[key] = (path, source)
        try:
            code = translate(source).code
        except (Untranslatable, ValueError) as error:
            self._process.unsupported(str(error))
        except (RecursionError, MemoryError):
            self._process.unsupported("code that is nested this deeply")
        # On the first line, so that the others keep their numbers.
        return f"_file = {path!r}; {code}" if "__file__" in source else code

    def _refuse_gap(self, kind: str, message: str) -> None:
        if failures.is_gap(kind, message, "\n".join(s for _, s in self._sources.values())):
            self._process.unsupported(failures.public(message))

    def _report(self, error: "MontyRuntimeError") -> int:
        ending, message = error.display("type-msg"), error.display("msg")
        if message.startswith(f"{CARRIED}exit "):
            status, _, words = message.removeprefix(f"{CARRIED}exit ").partition(" ")
            self._process.write(words, 2)
            return int(status)
        if message.startswith(CARRIED):
            ending = message.removeprefix(CARRIED)
        elif ending.startswith("KeyError: ") and not message.isdigit():
            ending = f"KeyError: {message!r}"
        else:
            ending = ending.replace("re.PatternError", "re.error", 1)
            self._refuse_gap(ending.partition(":")[0].rpartition(".")[2], message)
        frames = [
            self._frame(frame.filename, frame.line, frame.function_name)
            for frame in error.traceback()
            if frame.filename in self._sources
        ]
        self._process.write(failures.traceback_report(frames, ending.removesuffix(": ")), 2)
        return 1

    def _frame(self, key: str, line: int, function: str | None) -> str:
        path, source = self._sources[key]
        number = translate(source).lines.get(line) or 1
        text = f'  File "{path}", line {number}, in {function or "<module>"}\n'
        if path.startswith("<"):
            return text
        return text + "".join(
            f"    {s.strip()}\n" for s in source.split("\n", number)[number - 1 : number]
        )
