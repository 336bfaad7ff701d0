"""One running guest. Each public method is a call that the supervisor answers."""

import os
import re
import select
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, closing, suppress
from typing import Any, Final

from linuxops_env.host.protocol import ROOT_ENV, Change, FileInfo, Running
from linuxops_env.host.real.supervisor import commands, container, disk, running, verifier
from linuxops_env.host.real.supervisor.tree import Describer, Tree
from linuxops_env.host.real.supervisor.units import Units
from linuxops_env.host.real.supervisor.watch import FileWatch, Seen

BOOT_SECONDS: Final = 60
# Time for a signalled process to end before the verdict looks at it.
SETTLE_SECONDS: Final = 0.05
_UP: Final = ("running", "degraded", "maintenance")
# The kernel's boot id is the host's, so each boot is given its own.
_SYSTEMD: Final = (
    "/bin/sh",
    "-c",
    "cd /proc/sys/kernel/random; cat uuid > /dev/.boot_id && mount --bind /dev/.boot_id boot_id;"
    "rm /dev/.boot_id; cd /; exec /lib/systemd/systemd",
)
_MAY_SHUT_DOWN: Final = re.compile(r"\b(reboot|poweroff|halt|shutdown)\b")
_REBOOT_SIGNAL: Final = signal.SIGRTMIN + 5
_IDLE_INIT: Final = ("/bin/sh", "-c", "while :; do sleep 3600; done")


class Guest:
    def __init__(self, cgroup_fd: int, entrances: Sequence[int], has_systemd: bool) -> None:
        self._disk, self._launcher = disk.GuestDisk(), container.GuestLauncher(entrances)
        self._cgroup_fd, self._has_systemd = cgroup_fd, has_systemd
        self._units = Units(self._disk.now, cgroup_fd)
        self._hostname, self._directory = "host01", "/root"
        self._shell: commands.GuestShell | None = None
        self._watch: FileWatch | None = None
        self._init, self._init_ended = 0, -1

    # Its life

    def _boot(self) -> str | None:
        """Says what went wrong, which after the agent's changes is no fault of ours."""
        line = self._launcher.runc_line(
            disk.MERGED,
            _SYSTEMD if self._has_systemd else _IDLE_INIT,
            {"container": "other", "PATH": ROOT_ENV["PATH"]},
            container.INIT_MOUNTS if self._has_systemd else container.BASIC_MOUNTS,
            hostname=self._hostname,
            detach=True,
        )
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        if self._launcher.popen(line, **quiet).wait():
            with open(f"{disk.WORK}/runc.log", encoding="utf-8", errors="replace") as log:
                return log.read()[-400:]
        with open(f"{disk.WORK}/pid", encoding="utf-8") as file:
            self._init = int(file.read())
        self._init_ended = os.pidfd_open(self._init)
        deadline = time.monotonic() + BOOT_SECONDS
        while self._has_systemd and not self._has_ended(0.01):
            if os.path.exists(f"/proc/{self._init}/root/run/systemd/private"):
                state = self._enter(["systemctl", "is-system-running", "--wait"])[1].strip()
                if state in _UP:
                    break
            if time.monotonic() > deadline:
                return f"systemd was not up after {BOOT_SECONDS} seconds"
        return "its init ended" if self._has_ended(0) else None

    def _has_ended(self, within: float) -> bool:
        return self._init == 0 or bool(select.select([self._init_ended], [], [], within)[0])

    def stop(self) -> None:
        with suppress(OSError), open(f"/proc/self/fd/{self._cgroup_fd}/cgroup.procs", "rb") as file:
            for pid in {*map(int, file.read().split()), self._init} - {0}:
                with suppress(OSError):
                    os.kill(pid, signal.SIGKILL)
        # An init ends only once all its namespace's processes are reaped, some of them by us.
        with suppress(ChildProcessError):
            while True:
                os.wait()
        if self._init:
            os.close(self._init_ended)
        self._init = 0
        running.remove_groups(self._cgroup_fd)

    def _revive(self) -> str | None:
        """A guest that has shut down starts again on the same disk."""
        if not self._has_ended(0):
            return None
        self._drop_shell()
        self.stop()
        return self._boot()

    def _shut_down(self) -> None:
        if not self._has_ended(0):
            os.kill(self._init, _REBOOT_SIGNAL)
            self._await_shutdown()

    def reboot(self) -> str | None:
        self._shut_down()
        return self._revive()

    def begin_rehearsal(self) -> None:
        self._shut_down()
        self._disk.save()
        self._revive()

    def end_rehearsal(self) -> None:
        self._drop_shell()
        self.stop()
        self._disk.restore()
        self._units = Units(self._disk.now, self._cgroup_fd)
        self._revive()

    def _drop_shell(self) -> None:
        if self._shell is not None:
            self._shell.close()
        self._shell = None

    # Acting

    def _enter(
        self, argv: Sequence[str], env: Mapping[str, str] = {}, grace: float = 0
    ) -> commands.Result:
        line = container.enter_line(self._init, argv)
        return commands.run_once(self._launcher, line, {**ROOT_ENV, **env}, self._watch, grace)

    def run(
        self, argv: list[str], cwd: str | None, env: Mapping[str, str], grace: float = 0
    ) -> commands.Result:
        if (problem := self._revive()) is not None:
            return 255, "", f"the host does not boot: {problem}\n", False
        in_directory = ["/bin/sh", "-c", 'cd -- "$0" && exec "$@"', cwd or self._directory]
        return self._enter([*in_directory, *argv], env, grace)

    def bash(self, script: str) -> commands.Result:
        if (problem := self._revive()) is not None:
            return 255, "", f"the host does not boot: {problem}\n", False
        if self._shell is None or not self._shell.alive:
            self._drop_shell()
            line = container.enter_line(self._init, ["bash"])
            self._shell = commands.GuestShell(self._launcher, line, ROOT_ENV, self._directory)
        result = self._shell.run(script)
        # logind takes a moment to pass a request on, and longer on a busy machine.
        for _ in range(10 if _MAY_SHUT_DOWN.search(script) else 1):
            if self._has_ended(SETTLE_SECONDS) or self._is_stopping():
                self._await_shutdown()
                break
        self._revive()
        return result

    def _is_stopping(self) -> bool:
        """Only decides whether to wait, so a forged answer gains the agent nothing."""
        if not self._has_systemd:
            return False
        if self._enter(["systemctl", "is-system-running"])[1].strip() == "stopping":
            return True
        # Late in a shutdown nothing answers, and init is another program.
        with suppress(OSError), open(f"/proc/{self._init}/comm", "rb") as name:
            return name.read().startswith(b"systemd-shutdow") or self._has_ended(0)
        return True

    def _await_shutdown(self) -> None:
        deadline = time.monotonic() + BOOT_SECONDS
        while not self._has_ended(0.02) and time.monotonic() < deadline:
            # Otherwise it takes ten seconds to notice the end of a process that is our child.
            with suppress(OSError):
                os.kill(self._init, signal.SIGCHLD)
        self.stop()

    def verify(self, script: str, cwd: str, initial_of: str | None) -> commands.Result:
        init = self._live_init()
        with running.holding_still(self._cgroup_fd, init):
            return verifier.verify(self._launcher, init, self._hostname, script, cwd, initial_of)

    def _live_init(self) -> int:
        return 0 if self._has_ended(0) else self._init

    def start_in(self, directory: str) -> None:
        self._directory = directory

    # Inspecting

    def _whole_disk(self) -> AbstractContextManager[None]:
        return self._disk.with_volumes(self._live_init())

    def stat(self, path: str, follow: bool, initial: bool) -> FileInfo | None:
        if initial:
            return Describer(self._disk.initial)(path, follow=follow)
        with self._whole_disk():
            return self._disk.describe(path, follow=follow)

    def read(self, path: str, initial: bool) -> str | None:
        with self._whole_disk():
            content = (self._disk.initial if initial else self._disk.holding(path)).read(path)
        return None if content is None else content.decode("latin-1")

    def names(self, path: str, initial: bool) -> list[str]:
        with self._whole_disk():
            return (self._disk.initial if initial else self._disk.holding(path)).names(path)

    def unit(self, name: str) -> tuple[bool, bool]:
        return self._units.info(name)

    def processes(self) -> list[Running]:
        shell = self._shell.pid if self._shell and self._shell.alive else -1
        return running.processes(self._cgroup_fd, self._live_init(), shell)

    def mounts(self) -> list[str]:
        return [each.path for each in running.mounted(self._live_init())]

    def journal_start(self) -> float | None:
        return self._disk.journal_start()

    def world_writable(self) -> list[tuple[str, FileInfo]]:
        with self._whole_disk():
            return self._disk.world_writable()

    def checkpoint(self) -> None:
        with self._whole_disk():
            self._disk.checkpoint()
        self._units.remember_all()

    def changes(self) -> list[Change]:
        with self._whole_disk():
            return self._disk.changes()

    def start_watch(self, paths: Sequence[str], contents: Sequence[str]) -> None:
        self._watch = FileWatch(self._disk.now, paths, contents)

    def end_watch(self) -> list[Seen]:
        watch, self._watch = self._watch, None
        return watch.close() if watch else []

    # Setting up, which sees the guest's own mounts

    def _inside(self) -> "closing[Tree]":
        return closing(Tree(f"/proc/{self._init}/root/"))

    def write(self, path: str, content: str) -> None:
        with self._inside() as tree:
            tree.write(path, content.encode("latin-1"))

    def mkdir(self, path: str) -> None:
        with self._inside() as tree:
            tree.makedirs(path)

    def set_access(self, path: str, mode: int | None, owner: str | None) -> None:
        with self._inside() as tree:
            tree.set_access(path, mode, owner)

    def place(self, placements: Sequence[Sequence[Any]]) -> None:
        tree = self._disk.now
        for path, content, target, mode, owner, _ in placements:
            if target is not None:
                tree.link(path, target)
                continue
            if content is None:
                tree.makedirs(path)
            else:
                tree.write(path, content.encode("latin-1"))
            tree.set_access(path, mode, owner)
        for path, *_, age in placements:
            tree.backdate(path, time.time() - age)

    def rename_host(self, name: str) -> None:
        for path in ("/etc/hostname", "/etc/hosts"):
            content = self._disk.now.read(path) or b""
            self._disk.now.write(path, content.replace(self._hostname.encode(), name.encode()))
        self._hostname = name
        if self._has_ended(0):
            return
        self._enter(
            ["/bin/sh", "-c", 'printf %s "$0" > /proc/sys/kernel/hostname || hostname "$0"', name]
        )
