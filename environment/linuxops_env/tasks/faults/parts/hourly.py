"""A part whose work is a job that must run every hour, as one account."""

import shlex

from linuxops_env.host.protocol import Disk, Host, HostRunner
from linuxops_env.tasks.faults.parts.base import HOUR, Part
from linuxops_env.tasks.survey.view import View, name_of, parent_of


def aside(path: str, mark: str) -> str:
    """Where `wrap` keeps a program: under its own name, by which it may find its settings."""
    return f"{parent_of(path)}/.{mark}/{name_of(path)}"


def wrap(host: Host, program: str, mark: str, body: str) -> None:
    """Put a script in a program's place. In its `body`, `$real` is the program."""
    path = View(host).real(program)
    info, kept = host.stat(path), aside(path, mark)
    if info is not None and info.is_file:
        host.mkdir(parent_of(kept))
        host.run(["mv", "--", path, kept])
        text = f"#!/bin/bash\nreal={shlex.quote(kept)}\n{body}\n"
        host.write(path, text, mode=info.mode, owner=f"{info.owner}:{info.group}")


class HourlyPart(Part):
    period = HOUR
    script: str
    account: str
    # Where it puts what it makes.
    output: str

    def feed(self, host: Host, mark: str) -> None:
        """Give it new input."""
        raise NotImplementedError

    def stale(self, host: Host, mark: str) -> str | None:
        """How its output differs from what that input calls for."""
        raise NotImplementedError

    @property
    def _trace(self) -> str:
        return f"{self.output}/.ran-{self.fresh}"

    def trace_runs(self, host: Host) -> None:
        # A hard link to its input does not follow when that is replaced.
        for path in self.watched:
            host.script(f"[ -L {path} ] || {{ cp -a {path} {path}~ && mv {path}~ {path}; }}")
        # A shell's name for its user cannot be set from outside, unlike $USER.
        wrap(host, self.script, self.fresh, f'echo $EUID >> {self._trace}\nexec "$real" "$@"')

    def impostor(self, host: Disk) -> str | None:
        """Once runs have been traced, and its output has been kept current."""
        accounts = View(host).accounts
        uids = {*(host.read(self._trace) or b"").decode(errors="replace").split()}
        if not uids:
            return f"something else than {self.script} does the work"
        others = sorted(uids - {str(accounts.uid(self.account))})
        return f"{self.script} runs as uid {others[0]}, not as {self.account}" if others else None

    def shut_out(self, host: HostRunner) -> None:
        """If its output is still written after this, its account is not the one that writes it."""
        host.script(f"chown -R root:root {self.output}/; chmod -R go-rwx {self.output}/")
