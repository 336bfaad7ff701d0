"""Starts a supervisor in new namespaces, and calls it."""

import json
import os
import select
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, Final, cast

from linuxops_env.host.protocol import ROOT_ENV
from linuxops_env.host.real.errors import GuestError, UnavailableError
from linuxops_env.host.real.identity import map_ids

# Skips the package's __init__, which would load the whole engine into every supervisor.
_BOOTSTRAP: Final = (
    "import sys, types; package = sys.modules['linuxops_env'] = types.ModuleType('linuxops_env');"
    "package.__path__ = [sys.argv[1]]; "
    "from linuxops_env.host.real.supervisor.main import main; main()"
)


def search_path() -> str:
    """An ordinary user's PATH on Debian lacks /usr/sbin, where runc is."""
    return f"{os.environ.get('PATH', '')}:{ROOT_ENV['PATH']}"


class SupervisorConnection:
    """`directory` and the descriptors are all that the supervisor gets beyond its own ids' reach.

    Each file in `shared` is given to the group of the guest's root, with the mode beside it.
    """

    def __init__(
        self, directory: Path, descriptors: Sequence[int] = (), shared: Mapping[int, int] = {}
    ) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-I", "-S", "-B", "-c", _BOOTSTRAP, Path(__file__).parents[2]],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            cwd=directory,
            env={"PATH": search_path(), "LANG": "C.UTF-8"},
            pass_fds=[*descriptors, *shared],
            # Ctrl-C is for the caller, which then closes its episodes.
            start_new_session=True,
        )
        self._requests = cast(IO[bytes], self._process.stdin)
        self._replies = cast(IO[bytes], self._process.stdout)
        try:
            self._reply(30)
            map_ids(self._process.pid)
            self.call("become_root", list(shared.items()))
        except (GuestError, OSError, UnavailableError) as error:
            self.close()
            raise UnavailableError(f"could not make a user namespace: {error}") from error

    def call(self, method: str, *args: object, timeout: float = 180) -> Any:
        try:
            self._requests.write(json.dumps([method, args]).encode() + b"\n")
            self._requests.flush()
        except (OSError, ValueError) as error:
            raise GuestError("the guest's supervisor has ended") from error
        return self._reply(timeout, args[0] if args else None)

    def _reply(self, timeout: float, path: object = None) -> Any:
        poller = select.poll()
        poller.register(self._replies, select.POLLIN)
        if not poller.poll(timeout * 1000):
            self.close()
            raise GuestError("the guest's supervisor stopped answering")
        line = self._replies.readline()
        try:
            result, error = json.loads(line)
        except ValueError:
            raise GuestError(
                line.decode(errors="replace").strip() or "the supervisor ended"
            ) from None
        if isinstance(error, int):
            raise OSError(error, os.strerror(error), path)
        if error is not None:
            raise GuestError(error)
        return result

    def close(self) -> None:
        with suppress(OSError):
            self._requests.close()
        try:
            self._process.wait(5)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        self._replies.close()
