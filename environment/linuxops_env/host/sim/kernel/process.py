"""What a running program can see and do."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import NamedTuple, NoReturn, Protocol

from linuxops_env.host.formats.acl import Credentials
from linuxops_env.host.sim.kernel.budget import MAX_BUFFER_BYTES, Runaway
from linuxops_env.host.sim.kernel.files import Files, decode, encode
from linuxops_env.host.sim.kernel.machine import Machine
from linuxops_env.host.sim.kernel.processes import Behaviour, ProcessRecord

UNSUPPORTED_STATUS = 2
STDIN_PATHS = ("-", "/dev/stdin", "/dev/fd/0")
STREAM_PATHS = {"/dev/stdout": 1, "/dev/fd/1": 1, "/dev/stderr": 2, "/dev/fd/2": 2}


class ProgramExit(BaseException):
    """Ends the running program."""

    def __init__(self, status: int) -> None:
        self.status = status


class Output:
    """Standard output (1) and error (2), in the order written."""

    __slots__ = ("chunks", "size")

    def __init__(self) -> None:
        self.chunks: list[tuple[int, bytes]] = []
        self.size = 0

    def write(self, fd: int, data: bytes) -> None:
        self.size += len(data)
        if self.size > MAX_BUFFER_BYTES:
            raise Runaway(f"a command printed more than {MAX_BUFFER_BYTES >> 20} MiB")
        self.chunks.append((fd, data))

    def stream(self, fd: int) -> bytes:
        return b"".join([data for written_to, data in self.chunks if written_to == fd])


class Captured(NamedTuple):
    status: int
    stdout: bytes
    stderr: bytes


class Session(Protocol):
    """The agent's foreground, or one background process: it decides what waiting means."""

    pid: int
    foreground: bool

    @property
    def has_deadline(self) -> bool:
        """Whether a `timeout` is in force."""

    def execute(self, process: "Process") -> int: ...

    def sleep(self, process: "Process", seconds: float) -> None: ...

    def wait_until(self, process: "Process", done: Callable[[], bool]) -> None: ...

    def stay(self, process: "Process") -> NoReturn: ...

    def with_deadline(self, seconds: float, work: Callable[[], int]) -> int | None: ...

    def running(self, cancel: Callable[[], None]) -> AbstractContextManager[float | None]:
        """Entered while an interpreter runs. Gives the real seconds that it may take."""


class Process:
    """One run of a program. `cred` is effective, and `caller` is who started a setuid program."""

    __slots__ = (
        "args", "caller", "depth", "env", "files", "machine", "name", "output", "path", "pipes",
        "session", "stdin", "opened",
    )  # fmt: skip

    def __init__(
        self,
        machine: Machine,
        session: Session,
        argv: Sequence[str],
        files: Files,
        env: Mapping[str, str],
        stdin: bytes | None,
        output: Output,
        depth: int = 0,
        pipes: Callable[[str], bytes] | None = None,
    ) -> None:
        self.machine, self.session, self.files, self.env = machine, session, files, env
        self.path, self.args = argv[0], list(argv[1:])
        self.name = self.path.rpartition("/")[2]
        self.caller = files.cred
        # None when nothing is piped or redirected in.
        self.stdin = stdin
        self.output, self.depth = output, depth
        # Reads /dev/fd/N, the shell's process substitutions.
        self.pipes = pipes
        self.opened = {}

    @property
    def cred(self) -> Credentials:
        return self.files.cred

    @property
    def cwd(self) -> str:
        return self.files.cwd

    @property
    def now(self) -> float:
        return self.machine.clock.now

    @property
    def pid(self) -> int:
        return self.session.pid

    def open(self, path: str, access: str = "r") -> int:
        fd = max([2, *self.opened]) + 1
        if access == "r":
            self.opened[fd] = [None if self.files.is_dir(path) else self.read_operand(path), 0]
        else:
            self.write_operand(path, b"", append=access == "a")
            self.opened[fd] = path
        return fd

    def close(self, fd: int) -> None:
        del self.opened[fd]

    def read_some(self, fd: int = 0, limit: int = 65536) -> bytes | None:
        if fd == 0 and 0 not in self.opened:
            self.opened[0] = [self.read_stdin(), 0]
        data, at = self.opened[fd]
        if data is None:
            raise IsADirectoryError(21, "Is a directory")
        self.opened[fd][1] = min(len(data), at + limit)
        return data[at : at + limit]

    def unread(self, fd: int, data: bytes) -> None:
        if data:
            self.opened[fd][1] -= len(data)

    def is_seekable(self, fd: int) -> bool:
        return fd != 0

    def should_yield(self) -> bool:
        return False

    # Input and output

    def read_stdin(self) -> bytes:
        data, self.stdin = self.stdin or b"", b""
        return data

    def read_operand(self, path: str) -> bytes:
        """A file, or standard input for `-`, or a process substitution."""
        if path in STDIN_PATHS:
            return self.read_stdin()
        if self.pipes and path.startswith("/dev/fd/"):
            return self.pipes(path)
        return self.files.read(path)

    def write_operand(self, path: str, data: bytes, *, append: bool = False) -> None:
        """To a file, or to a stream for /dev/stdout and /dev/stderr."""
        if path in STREAM_PATHS:
            self.write(data, STREAM_PATHS[path])
        else:
            (self.files.append if append else self.files.write)(path, data)

    def write(self, data: str | bytes, fd: int = 1) -> None:
        self.machine.budget.spend_bytes(len(data))
        if fd > 2:
            return self.write_operand(self.opened[fd], encode(data), append=True)
        self.output.write(fd, encode(data))

    def print(self, line: str = "") -> None:
        self.write(line + "\n")

    def eprint(self, line: str) -> None:
        self.write(line + "\n", 2)

    def warn(self, message: str) -> None:
        self.eprint(f"{self.name}: {message}")

    def die(self, message: str, status: int = 1) -> NoReturn:
        self.warn(message)
        raise ProgramExit(status)

    def unsupported(self, what: str) -> NoReturn:
        """Refuse something that real Debian would do and we do not model."""
        self.machine.note_unsupported(f"{self.name}: {what}")
        self.die(f"{what}: not supported by this simulated host", UNSUPPORTED_STATUS)

    # Other programs

    def child(
        self,
        argv: Sequence[str],
        *,
        cred: Credentials | None = None,
        env: Mapping[str, str] | None = None,
        cwd: str | None = None,
        umask: int | None = None,
        stdin: bytes | None = None,
        output: Output | None = None,
    ) -> "Process":
        files = Files(
            self.machine.table,
            cred or self.caller,
            cwd or self.cwd,
            self.files.umask if umask is None else umask,
        )
        return Process(
            self.machine,
            self.session,
            argv,
            files,
            self.env if env is None else env,
            self.stdin if stdin is None else stdin,
            output or self.output,
            self.depth + 1,
            self.pipes,
        )

    def run(
        self,
        argv: Sequence[str],
        *,
        cred: Credentials | None = None,
        env: Mapping[str, str] | None = None,
        cwd: str | None = None,
        umask: int | None = None,
        stdin: bytes | None = None,
        output: Output | None = None,
    ) -> int:
        """Run a program or script to its end, found as execvp finds it, and give its status.

        It inherits whatever is not given. Raises OSError if it cannot be started.
        """
        child = self.child(
            argv, cred=cred, env=env, cwd=cwd, umask=umask, stdin=stdin, output=output
        )
        return self.session.execute(child)

    def capture(self, argv: Sequence[str], *, stdin: bytes = b"") -> Captured:
        output = Output()
        status = self.run(argv, stdin=stdin, output=output)
        return Captured(status, output.stream(1), output.stream(2))

    @contextmanager
    def reporting(self, what: str, status: int = 1) -> Iterator[None]:
        """End the program with `name: what: reason` if a file operation fails."""
        try:
            yield
        except OSError as error:
            self.die(f"{what}: {error.strerror}", status)

    # Waiting

    def sleep(self, seconds: float) -> None:
        self.session.sleep(self, seconds)

    def become_daemon(self, behaviour: Behaviour, *, argv: Sequence[str] | None = None) -> int:
        """Turn this process into a daemon, and give its pid. Open files and ports, then `stay`."""
        record = self._daemon_record(behaviour, argv)
        if self.session.foreground:
            self.unsupported("running a daemon in the foreground (start it with systemctl or &)")
        self.machine.processes.update(
            self.session.pid,
            argv=record.argv,
            name=self.name[:15],
            cred=self.cred,
            cwd=self.cwd,
            behaviour=behaviour,
        )
        return self.session.pid

    def stay(self) -> NoReturn:
        """Leave the rest to the daemon's behaviour: the process lives on until a signal ends it."""
        self.session.stay(self)

    def fork_daemon(self, behaviour: Behaviour, *, argv: Sequence[str] | None = None) -> int:
        """Leave a daemon behind, in the same unit, and give its pid. This program goes on."""
        return self.machine.processes.add(self._daemon_record(behaviour, argv)).pid

    def _daemon_record(self, behaviour: Behaviour, argv: Sequence[str] | None) -> ProcessRecord:
        parent = self.machine.processes.get(self.session.pid)
        return ProcessRecord(
            tuple(argv or (self.path, *self.args)),
            self.name,
            self.cred,
            env=self.env,
            unit=parent.unit if parent else None,
            behaviour=behaviour,
        )


def text_lines(data: bytes) -> list[str]:
    """Split on newlines only, as Unix tools do, with no empty line after the last."""
    lines = decode(data).split("\n")
    return lines[:-1] if lines[-1] == "" else lines
