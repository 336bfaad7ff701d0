"""Runs a command as on a machine that mounts only cgroup v2. It needs root and hybrid groups.

Usage: unshare --mount python unified_tree.py SCRATCH UID COMMAND...

The v1 trees move aside, since on such a kernel they alone can enforce the caps.
"""

import os
import stat
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import linuxops_env
from linuxops_env.host.real import cgroups, delegation, identity, image


def mount(*arguments, **options):
    subprocess.run(["mount", "--no-canonicalize", *map(str, arguments)], check=True, **options)


def reveal(paths):
    """Let anyone reach these, though a directory on the way, such as /root, is closed."""
    opened = {path: os.open(path, os.O_PATH) for path in sorted(paths)}
    for path, descriptor in opened.items():
        closed = (p for p in reversed(path.parents) if p.exists() and not is_open(p))
        if cover := next(closed, None):
            mount("-t", "tmpfs", "-o", "mode=755", "tmpfs", cover)
        if not path.exists():
            path.mkdir(parents=True)
            mount("--rbind", f"/proc/self/fd/{descriptor}", path, pass_fds=[descriptor])


def is_open(directory):
    return directory.stat().st_mode & stat.S_IXOTH


def lend_ids(scratch, uid):
    """Root's range, so that the root that it has built serves."""
    for kind in ("uid", "gid"):
        (scratch / kind).write_text(f"{uid}:{identity.first_id(kind)}:{identity.ID_COUNT}\n")
        mount("--bind", scratch / kind, f"/etc/sub{kind}")


def main(scratch, uid, command):
    os.umask(0o022)
    mount("-t", "tmpfs", "tmpfs", scratch)
    (scratch / "v1").mkdir()
    mount("--move", "/sys/fs/cgroup", scratch / "v1")
    mount("--bind", scratch / "v1/unified", "/sys/fs/cgroup")
    if uid:
        lend_ids(scratch, uid)
        needed = (sys.prefix, sys.base_prefix, *linuxops_env.__path__, image.location(), scratch)
        reveal({Path(__file__).parents[2], *map(Path, needed)})
    parents = delegation.find_parents()
    with ExitStack() as cleanup:
        units = {
            tree / f"test-{os.getpid()}" for tree in (parents.unified, *parents.legacy.values())
        }
        for unit in units:
            unit.mkdir()
            cleanup.callback(cgroups._remove, unit)
            for path in (unit, *unit.iterdir()):
                os.chown(path, uid, uid)

        def enter():
            for unit in units:
                (unit / "cgroup.procs").write_text("0")
            os.setgroups([])
            os.setgid(uid)
            os.setuid(uid)

        cache = {"LINUXOPS_CACHE_DIR": str(image.cache_directory())}
        env = os.environ | cache | dict.fromkeys(("HOME", "TMPDIR"), str(scratch))
        return subprocess.run(command, preexec_fn=enter, cwd=scratch, env=env).returncode


if __name__ == "__main__":
    assert os.readlink("/proc/self/ns/mnt") != os.readlink(f"/proc/{os.getppid()}/ns/mnt")
    sys.exit(main(Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3:]))
