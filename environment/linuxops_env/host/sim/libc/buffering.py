"""C's buffered output, which decides how much a program has written at any moment."""

from typing import Final

from linuxops_env.host.sim.kernel.process import Process

BLOCK_BYTES: Final = 4096


class BufferedOutput:
    """Writes whole blocks, and holds the rest until `flush`. Either can raise OSError."""

    def __init__(self, process: Process, fd: int = 1, *, eager: bool = False) -> None:
        self.fd, self._held = fd, b""
        # stdbuf speaks through the environment.
        self.eager = eager or (fd == 1 and process.env.get("_STDBUF_O") in ("L", "0"))

    def write(self, process: Process, data: bytes) -> None:
        data = self._held + data
        ready = len(data) if self.eager else max(0, len(data) - 1) // BLOCK_BYTES * BLOCK_BYTES
        self._held = b""
        if ready:
            process.write(data[:ready], self.fd)
        self._held = data[ready:]

    def flush(self, process: Process) -> None:
        if held := self._held:
            self._held = b""
            process.write(held, self.fd)
