"""The guest's disk: an overlay in memory, and a record of how it stood at the checkpoint.

Verdicts are read from here, so nothing that the guest mounts can hide a file from them. Its
volumes in memory, such as /run, count as part of the disk where they hide nothing.
"""

import os
import re
import stat
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Final

from linuxops_env.host.protocol import Change, FileInfo
from linuxops_env.host.real.supervisor.running import Mounted, mounted
from linuxops_env.host.real.supervisor.tree import Describer, Tree

# Mounted over /tmp in the supervisor's own namespace, so the host never has a file of ours.
WORK: Final = "/tmp"
IMAGE: Final = f"{WORK}/image"
MERGED: Final = f"{WORK}/merged"
INITIAL: Final = f"{WORK}/initial"
_LAYERS: Final = f"{WORK}/disk"
_SAVED: Final = f"{WORK}/saved"
DISK_OPTIONS: Final = "size=512m,nr_inodes=100k,mode=755"
# systemd's own bookkeeping, which changes by itself.
_NOISE: Final = re.compile(
    r"/run/(log/journal|systemd/(journal|propagate|units))$"
    r"|/var/(lib/systemd/(timers|random-seed|catalog|pstore)|log/journal/.*\.journal~?)$"
)
_JOURNAL: Final = "/var/log/journal"
# Where a journal file's header has the time of its first entry.
_HEAD_TIME: Final = slice(184, 192)


def must_run(*argv: str, stdin: int | None = subprocess.DEVNULL) -> None:
    done = subprocess.run(argv, stdin=stdin, capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(f"{' '.join(argv)}: {done.stderr.strip()[-500:]}")


def mount_overlay(target: str, lower: str, layers: str | None = None) -> None:
    """Writable if `layers` names a directory for its upper layer."""
    options = f"userxattr,lowerdir={lower}"
    if layers is not None:
        for name in ("upper", "work"):
            os.makedirs(f"{layers}/{name}", exist_ok=True)
        options += f",upperdir={layers}/upper,workdir={layers}/work"
    os.makedirs(target, exist_ok=True)
    must_run("mount", "-t", "overlay", "-o", options, "overlay", target)


def mount_memory(target: str) -> None:
    os.makedirs(target, exist_ok=True)
    must_run("mount", "-t", "tmpfs", "-o", DISK_OPTIONS, "tmpfs", target)


def memory_volumes(mounts: Sequence[Mounted]) -> list[Mounted]:
    """Without those that only stand in for the kernel's."""
    kernel = ("/sys/", "/proc/", "/run/credentials/")
    return [
        m
        for m in mounts
        if m.type == "tmpfs" and not f"{m.path}/".startswith(kernel) and m.path != "/dev"
    ]


def copy_tree(source: str, target: str) -> None:
    # Files of the running guest may vanish while they are copied, which is no failure.
    subprocess.run(["cp", "-axT", source, target], capture_output=True, check=False)


class GuestDisk:
    def __init__(self) -> None:
        mount_memory(WORK)
        os.mkdir(IMAGE)
        # The path to the working directory may be closed to us, so it is never spelled out.
        must_run("mount", "--no-canonicalize", "--bind", "rootfs", IMAGE)
        os.chdir(WORK)
        mount_memory(_LAYERS)
        self._mount()
        self.initial, self._remembered = Tree(IMAGE), list[Tree]()
        self._guest, self._volumes = self.now, tuple[str, ...]()
        self._checkpoints = 0

    def _mount(self) -> None:
        mount_overlay(MERGED, IMAGE, _LAYERS)
        self.now, self._upper = Tree(MERGED), Tree(f"{_LAYERS}/upper")

    def save(self) -> None:
        mount_memory(_SAVED)
        copy_tree(self._upper.root, f"{_SAVED}/upper")

    def restore(self) -> None:
        """Only while the guest is down."""
        self.now.close()
        self._upper.close()
        for path in (MERGED, _LAYERS):
            must_run("umount", "--lazy", path)
        must_run("mount", "--bind", _SAVED, _LAYERS)
        must_run("umount", "--lazy", _SAVED)
        self._mount()

    @contextmanager
    def with_volumes(self, init: int) -> Iterator[None]:
        """See the running guest's volumes too."""
        paths = (volume.path for volume in memory_volumes(mounted(init))) if init else ()
        self._volumes = tuple(p for p in paths if p == "/run" or not self.now.names(p))
        if not self._volumes:
            yield
            return
        with closing(Tree(f"/proc/{init}/root/")) as self._guest:
            try:
                yield
            finally:
                self._volumes = ()

    def holding(self, path: str) -> Tree:
        inside = any(f"{path}/".startswith(f"{volume}/") for volume in self._volumes)
        return self._guest if inside else self.now

    def describe(self, path: str, *, follow: bool) -> FileInfo | None:
        return Describer(self.now)(path, follow=follow, tree=self.holding(path))

    def checkpoint(self) -> None:
        self._checkpoints += 1
        copy = f"{WORK}/checkpoint-{self._checkpoints}"
        mount_memory(copy)
        copy_tree(self._upper.root, copy)
        for volume in self._volumes:
            os.makedirs(copy + volume, exist_ok=True)
            copy_tree(f"{self._guest.root}{volume}/.", copy + volume)
        mount_overlay(INITIAL, f"{copy}:{IMAGE}")
        self.initial, self._remembered = Tree(INITIAL), [Tree(copy)]

    def _touched(self) -> Iterator[str]:
        """Every path that may differ from the image or the checkpoint."""
        pending = ["/"]
        while pending:
            path = pending.pop()
            yield path
            live = self.holding(path)
            layers = (self._upper if live is self.now else live, *self._remembered)
            names = {name for layer in layers for name in layer.names(path)}
            if names or self._upper.status(path, follow=False):
                # A directory that was deleted and made again hides what the image had in it.
                names |= set(self.initial.names(path)) - set(live.names(path))
            inside = path.rstrip("/") + "/"
            names |= {v[len(inside) :].split("/")[0] for v in self._volumes if v.startswith(inside)}
            children = (inside + name for name in sorted(names, reverse=True))
            pending += [child for child in children if not _NOISE.match(child)]

    def world_writable(self) -> list[tuple[str, FileInfo]]:
        describe, found = Describer(self.now), []
        for path in self._touched():
            info = describe(path, tree=self.holding(path))
            if info is None or not info.mode & stat.S_IWOTH:
                continue
            if info.is_file or (info.is_directory and not info.mode & stat.S_ISVTX):
                found.append((path, info))
        return found

    def changes(self) -> list[Change]:
        then, now = Describer(self.initial), Describer(self.now)
        pairs = (Change(p, then(p), now(p, tree=self.holding(p))) for p in self._touched())
        return [change for change in pairs if self._differs(*change)]

    def _differs(self, path: str, before: FileInfo | None, after: FileInfo | None) -> bool:
        if before is None or after is None:
            return before is not after
        if before.attributes != after.attributes:
            return True
        return before.is_file and (
            before.size != after.size or self.initial.read(path) != self.holding(path).read(path)
        )

    def journal_start(self) -> float | None:
        folders = (f"{_JOURNAL}/{name}" for name in self.now.names(_JOURNAL))
        paths = (f"{folder}/{name}" for folder in folders for name in self.now.names(folder))
        headers = (self.now.read(path, _HEAD_TIME.stop) or b"" for path in paths)
        times = (int.from_bytes(h[_HEAD_TIME], "little") for h in headers if h[:8] == b"LPKSHHRH")
        return min((micros / 1e6 for micros in times if micros), default=None)
