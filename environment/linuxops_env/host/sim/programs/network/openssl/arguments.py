"""openssl's options, which are whole words after one dash, and its files."""

from typing import NoReturn

from linuxops_env.host.sim.kernel.files import encode
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.routines import ProgramExit
from linuxops_env.host.sim.kernel.streams import STREAM_PATHS
from linuxops_env.host.sim.libc.options import Parsed


class Call:
    """One subcommand. `spec` names its options, with `=` after those that take a value."""

    def __init__(self, process: Process, spec: str) -> None:
        self.process, self.budget, self.name = process, process.machine.budget, process.args[0]
        known, pending, given = spec.split(), process.args[:0:-1], []
        while pending and pending[-1].startswith("-") and pending[-1] != "-":
            name = pending.pop().lstrip("-")
            if f"{name}=" in known:
                if not pending:
                    self.fail(f"{self.name}: Option -{name} needs a value")
                given.append((name, pending.pop()))
            elif name in known:
                given.append((name, ""))
            else:
                process.unsupported(f"{self.name} -{name}")
        self.options = Parsed(given, pending[::-1])

    def fail(self, *lines: str) -> NoReturn:
        self.process.eprint("\n".join(lines))
        raise ProgramExit(1)

    def number(self, text: str) -> int:
        if not (text.isascii() and text.removeprefix("-").isdigit() and len(text) < 10):
            self.fail(f'{self.name}: Can\'t parse "{text}" as a number')
        return int(text)

    def read(self, path: str | None, subject: str, *afterword: str) -> bytes:
        try:
            return self.process.read_operand(path or "-")
        except OSError as error:
            code = 0x80000000 + (error.errno or 0)
            self.fail(
                f"Could not open file or uri for loading {subject} from {path}",
                f"error:{code:X}:system library:file_open:{error.strerror}",
                *afterword,
            )

    def write(self, path: str | None, data: str | bytes, *, secret: bool = False) -> None:
        path = "/dev/stdout" if path in (None, "-") else path or ""
        try:
            if secret and path not in STREAM_PATHS:
                self.process.files.open(path, mode=0o600)
            self.process.write_operand(path, encode(data))
        except OSError as error:
            self.fail(f'{self.name}: Can\'t open "{path}" for writing, {error.strerror}')
