"""tee."""

import errno
from typing import Final

from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.routines import WAIT, Routine, Wait
from linuxops_env.host.sim.kernel.signals import SIGINT, SIGPIPE
from linuxops_env.host.sim.libc.filters import Filter
from linuxops_env.host.sim.libc.options import Options
from linuxops_env.host.sim.programs.files.messages import choose, quoted_if_needed

_TEE: Final = Options("a|append i|ignore-interrupts p output-error=?", complete=True)
_ON_ERROR: Final = ("warn", "warn-nopipe", "exit", "exit-nopipe")


class _Tee(Filter):
    def __init__(self, paths: list[str], access: str, on_error: str) -> None:
        super().__init__([], None)
        self.unopened, self.access, self.on_error = paths[::-1], access, on_error
        self.outputs = {1: "standard output"}

    def resume(self, process: Process) -> int | Wait | Routine:
        while self.fd is None:
            if process.awaits_peer(max(self.outputs)):
                return WAIT
            if not self.unopened:
                break
            path = self.unopened.pop()
            try:
                self.outputs[process.open(path, self.access)] = path
            except OSError as error:
                self._failed(process, path, error)
        return super().resume(process)

    def _failed(self, process: Process, path: str, error: OSError) -> None:
        if error.errno != errno.EPIPE or not self.on_error.endswith("nopipe"):
            report = process.die if self.on_error.startswith("exit") else process.warn
            report(f"{quoted_if_needed(path)}: {error.strerror}")
            self.status = 1

    def cannot_read(self, process: Process, error: OSError) -> None:
        process.die(f"read error: {error.strerror}")

    def feed(self, process: Process, data: bytes) -> None:
        for fd, path in list(self.outputs.items()):
            try:
                process.write(data, fd)
            except OSError as error:
                del self.outputs[fd]
                self._failed(process, path, error)
        if not self.outputs:
            self.stop(process)


@command("/usr/bin/tee")
def tee(process: Process) -> Routine:
    given, on_error = _TEE.parse(process), "warn-nopipe"
    ignored = {SIGINT} if "i" in given else set()
    if given.last_of("p", "output-error"):
        on_error = choose(
            process, "--output-error", given.get("output-error") or on_error, _ON_ERROR
        )
        ignored.add(SIGPIPE)
    if ignored:
        process.change(ignored=process.record.ignored | ignored)
    return _Tee(given.operands, "a" if "a" in given else "w", on_error)
