"""Running commands in the guest, within limits of time and output."""

import os
import select
import shlex
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Final

from linuxops_env.host.output import shorten
from linuxops_env.host.real.supervisor.container import GuestLauncher, kill_group
from linuxops_env.host.real.supervisor.watch import FileWatch

STEP_SECONDS: Final = 30
MAX_OUTPUT_BYTES: Final = 24 * 2**20
KILLED: Final = 137
Result = tuple[int, str, str, bool]

_SAVED: Final = "/run/.shell-state"
# One line, so that errors count lines from the start of each step. Options that end a shell last
# one step, and a shell that ends anyway leaves its state for the next, as in the simulation.
_LOOP: Final = (
    "cd {directory} 2>/dev/null || cd /root; exec 250>&{status} {status}>&- 251>&1 252>&2; "
    f"[ -f {_SAVED} ] && {{{{ . {_SAVED}; rm {_SAVED}; }}}} 2>/dev/null; "
    "__status=; while {{ [[ -z $__status ]] || builtin echo $__status >&250; "
    "IFS= builtin read -r -d '' __script; }}; do "
    "builtin trap '{{ set +eux; "
    'declare -p | grep -Ev "^declare -\\S+ (BASH|SHLVL|RANDOM|SECONDS|_)"; '
    f'declare -f; umask -p; printf "cd %q" "$PWD"; }}}} >{_SAVED} 2>/dev/null\' EXIT; '
    'for _ in $((__status += 0)); do (exit "$__status"); '
    'builtin eval "$__script" </dev/null >&251 2>&252 250>&- 251>&- 252>&-; done; '
    "{{ __status=$?; builtin set +euxv +o pipefail; }} 2>/dev/null; done; builtin exit\n"
)


class Capture:
    """A pair of output pipes. They outlive a command, since its jobs may go on writing."""

    def __init__(self) -> None:
        (self._out, self.stdout), (self._err, self.stderr) = os.pipe(), os.pipe()
        os.set_blocking(self._out, False)
        os.set_blocking(self._err, False)

    def close(self) -> None:
        for fd in (self._out, self._err, self.stdout, self.stderr):
            os.close(fd)

    def until(
        self, endings: Sequence[int], watch: FileWatch | None = None, grace: float = 0
    ) -> tuple[bytes, bytes, str | None]:
        """Collect output until a descriptor is readable, or say which limit came first."""
        output = {self._out: bytearray(), self._err: bytearray()}
        deadline, limit = time.monotonic() + STEP_SECONDS + grace, None
        while limit is None:
            watched = [*output, *endings, sys.stdin.fileno(), *([watch.fd] if watch else [])]
            ready = select.select(watched, [], [], max(0, deadline - time.monotonic()))[0]
            if watch and watch.fd in ready:
                watch.record()
            if sys.stdin.fileno() in ready:
                # The caller sends nothing while it waits, so it has gone.
                raise SystemExit
            for fd, collected in output.items():
                with suppress(BlockingIOError):
                    collected += os.read(fd, 2**20)
            if not set(ready).isdisjoint(endings):
                break
            if time.monotonic() >= deadline:
                limit = f"the step took more than {STEP_SECONDS} seconds"
            elif sum(map(len, output.values())) > MAX_OUTPUT_BYTES:
                limit = f"a command printed more than {MAX_OUTPUT_BYTES >> 20} MiB"
        return bytes(output[self._out]), bytes(output[self._err]), limit


def _result(status: int, stdout: bytes, stderr: bytes, limit: str | None) -> Result:
    if limit is not None:
        status, stderr = KILLED, stderr + f"bash: killed: {limit}\n".encode()
    (out, out_cut), (err, err_cut) = shorten(stdout), shorten(stderr)
    return 128 - status if status < 0 else status, out, err, out_cut or err_cut


def run_once(
    launcher: GuestLauncher,
    line: Sequence[str],
    env: Mapping[str, str],
    watch: FileWatch | None = None,
    grace: float = 0,
) -> Result:
    """`grace` is how many seconds it may take beyond those of a step."""
    capture = Capture()
    try:
        process = launcher.popen(
            line, stdin=subprocess.DEVNULL, stdout=capture.stdout, stderr=capture.stderr, env=env
        )
        ended = os.pidfd_open(process.pid)
        stdout, stderr, limit = capture.until([ended], watch, grace)
        os.close(ended)
        if limit is not None:
            kill_group(process)
        return _result(process.wait(), stdout, stderr, limit)
    finally:
        capture.close()


class GuestShell:
    """The agent's bash. If it ends or has to be killed, the next step gets another."""

    def __init__(
        self, launcher: GuestLauncher, line: Sequence[str], env: Mapping[str, str], directory: str
    ) -> None:
        self._capture = Capture()
        self._statuses, status = os.pipe()
        self._process = launcher.popen(
            line,
            stdin=subprocess.PIPE,
            stdout=self._capture.stdout,
            stderr=self._capture.stderr,
            pass_fds=[status],
            env=env,
            bufsize=0,
        )
        os.close(status)
        self._ended = os.pidfd_open(self._process.pid)
        self._send(_LOOP.format(directory=shlex.quote(directory), status=status).encode())

    @property
    def pid(self) -> int:
        return self._process.pid

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def _send(self, data: bytes) -> None:
        """Never blocks for long, since the agent may have stopped the shell."""
        if self._process.stdin is None:
            return
        fd = self._process.stdin.fileno()
        os.set_blocking(fd, False)
        with suppress(OSError):
            while data and select.select([], [fd], [], 5)[1]:
                data = data[os.write(fd, data) :]

    def run(self, script: str) -> Result:
        self._send(script.encode() + b"\0")
        stdout, stderr, limit = self._capture.until([self._statuses, self._ended])
        reported = b""
        if limit is None and select.select([self._statuses], [], [], 0)[0]:
            reported = os.read(self._statuses, 64).strip()
        if reported.isdigit():
            return _result(int(reported) & 0xFF, stdout, stderr, None)
        if limit is None:
            with suppress(subprocess.TimeoutExpired):
                return _result(self._process.wait(1), stdout, stderr, None)
        kill_group(self._process)
        return _result(KILLED, stdout, stderr, limit)

    def close(self) -> None:
        self._capture.close()
        os.close(self._statuses)
        os.close(self._ended)
        if self._process.stdin is not None:
            self._process.stdin.close()
