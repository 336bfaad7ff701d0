"""The ctypes bridge alone, under a bare interpreter and over a real directory."""

import errno
import os
import stat

import pytest
from bashkit import Bash

from linuxops_env.host.sim.bash import bridge


class Directory:
    def __init__(self, root):
        self.root, self.interruptions = root, []

    def at(self, path):
        return self.root / path.lstrip("/")

    def read(self, path):
        if path == "/bug":
            raise KeyboardInterrupt
        return self.at(path).read_bytes()

    def write(self, path, data):
        if path == "/full":
            raise OSError(errno.ENOSPC, "")
        self.at(path).write_bytes(data)

    def append(self, path, data):
        with self.at(path).open("ab") as file:
            file.write(data)

    def mkdir(self, path, recursive):
        self.at(path).mkdir(parents=recursive)

    def remove(self, path, recursive):
        self.at(path).unlink()

    def stat(self, path):
        found = self.at(path).lstat()
        kind = {stat.S_IFDIR: 1, stat.S_IFLNK: 2}.get(stat.S_IFMT(found.st_mode), 0)
        return bridge.Status(kind, found.st_size, found.st_mode & 0o777, found.st_mtime)

    def read_dir(self, path):
        return [(name, self.stat(f"{path}/{name}")) for name in os.listdir(self.at(path))]

    def exists(self, path):
        return self.at(path).exists()

    def rename(self, source, target):
        self.at(source).rename(self.at(target))

    def copy(self, source, target):
        self.write(target, self.read(source))

    def symlink(self, target, path):
        self.at(path).symlink_to(target)

    def read_link(self, path):
        return os.readlink(self.at(path))

    def chmod(self, path, mode):
        self.at(path).chmod(mode)

    def interrupt(self, cause):
        self.interruptions.append(cause)


@pytest.fixture
def mounted(tmp_path):
    backend, lent_before = Directory(tmp_path), set(bridge._lent)
    link = bridge.Bridge(backend)
    yield link.file_system, backend
    link.close()
    assert set(bridge._lent) == lent_before


def test_every_slot_reaches_its_method(mounted, tmp_path):
    files, _ = mounted
    content = bytes(range(256)) * 4000
    files.mkdir("/a/é", recursive=True)
    files.write_file("/a/f", content)
    files.append_file("/a/f", b"\0end")
    files.copy("/a/f", "/a/g")
    files.rename("/a/g", "/a/h")
    files.write_file("/a/f", b"")
    files.chmod("/a/h", 0o640)
    files.symlink("h", "/a/l")
    os.utime(tmp_path / "a/h", (0, 1_750_000_000.5))
    assert (files.read_file("/a/h"), files.read_file("/a/f")) == (content + b"\0end", b"")
    status = files.stat("/a/h")
    assert (status["size"], status["mode"], status["modified"]) == (
        1_024_004,
        0o640,
        1_750_000_000.5,
    )
    assert files.read_link("/a/l") == "h"
    files.remove("/a/f")
    assert (files.exists("/a/f"), files.exists("/a/h")) == (False, True)
    listed = {entry["name"]: entry["metadata"]["file_type"] for entry in files.read_dir("/a")}
    assert listed == {"é": "directory", "h": "file", "l": "symlink"}
    assert files.read_dir("/a/é") == []


def test_an_errno_reaches_the_script_as_its_text(mounted):
    bash = Bash(cwd="/")
    bash.mount("/", mounted[0])
    errors = bash.execute_sync("echo x > /full; cat /missing").stderr
    assert "/full: No space left on device" in errors
    assert "/missing: No such file or directory" in errors


def test_any_other_exception_fails_the_call_and_is_reported(mounted):
    files, backend = mounted
    with pytest.raises(RuntimeError):
        files.read_file("/bug")
    assert [type(cause) for cause in backend.interruptions] == [KeyboardInterrupt]
