"""Judges the container's files with the task's own verifier. It becomes a task's tests/verify.py.

Usage: verify.py MODULE TASK_ID SEED INITIAL_ROOT. Exits 0 for a pass and 3 for a failure.
"""

import importlib
import os
import stat
import sys
from collections.abc import Callable
from typing import Any, Final, NamedTuple

FAILED: Final = 3
_LARGEST_FILE: Final = 64 * 2**20


class _Added(NamedTuple):
    path: str
    before: None = None


def _name(look_up: Callable[[int], Any], number: int) -> str:
    try:
        return str(look_up(number)[0])
    except KeyError:
        return str(number)


class _Container:
    """The part of `Host` that a built-in verifier uses."""

    def __init__(self, workspace: str, initial_root: str) -> None:
        self._workspace, self._initial = workspace, initial_root

    def stat(self, path: str, *, follow: bool = True) -> Any:
        # Not at the top, since the export reads this file on any system.
        import grp
        import pwd

        from linuxops_env.host.protocol import FileInfo

        try:
            s = os.stat(path, follow_symlinks=follow)
        except OSError:
            return None
        kind, mode = stat.S_IFMT(s.st_mode), stat.S_IMODE(s.st_mode)
        owner, group = _name(pwd.getpwuid, s.st_uid), _name(grp.getgrgid, s.st_gid)
        return FileInfo(s.st_ino, kind, mode, owner, group, s.st_size, s.st_ctime)

    def read(self, path: str) -> bytes | None:
        if not os.path.isfile(path):
            return None
        with open(path, "rb") as file:
            return file.read(_LARGEST_FILE)

    def changes(self) -> list[_Added]:
        paths = [
            os.path.join(directory, name)
            for directory, directories, files in os.walk(self._workspace)
            for name in directories + files
        ]
        return [_Added(path) for path in paths if not os.path.lexists(self._initial + path)]


def main(module: str, task_id: str, seed: str, initial_root: str) -> int:
    sys.path.insert(0, os.path.dirname(os.path.abspath(__file__)))
    from linuxops_env.tasks.base import TaskRandom
    from linuxops_env.tasks.shell.assignment import WORKSPACE

    # In the copy beside this file, a task is just its generator.
    given = importlib.import_module(module).TASK(TaskRandom(task_id, int(seed)))
    problem = given.verify(_Container(WORKSPACE, initial_root))
    print(ascii(problem) if problem else "The verifier holds.")
    return FAILED if problem else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
