"""The short ways through a path find what a whole walk finds, and a replay pays the same."""

import errno
from collections.abc import Callable
from functools import partial
from itertools import product

import pytest

from linuxops_env.host.formats.acl import Credentials
from linuxops_env.host.sim.host import SimHost
from linuxops_env.host.sim.kernel.files import Files
from linuxops_env.host.sim.kernel.inodes import Inode, fail
from linuxops_env.host.sim.kernel.paths import walk_from_root

_TOPS = ("", "/srv", "/srv/open", "/srv/closed", "/srv/denied", "/srv/link", "/run/lock", "/proc")
_ENDS = ("/", "/file", "/file/", "/file/x", "/missing", "/link", "/..", "//file", "/a/b/c", "/run")
_PATHS = [top + end for top, end in product(_TOPS, _ENDS)]


@pytest.fixture(scope="module")
def files() -> Files:
    host = SimHost.open()
    made = host.script("""
        set -e; cd /srv; mkdir -p {open,closed,denied}/a/b/c; touch {open,closed,denied}/file
        chmod 700 closed; setfacl -m u:nobody:- denied; ln -s open link; ln -s file open/link
        """)
    assert not made.stderr
    return host.machine.files


def _outcome(files: Files, look: Callable[[], Inode]) -> tuple[int | str | None, int]:
    budget = files.table.budget
    budget.refill()
    try:
        return look().ino, budget.step_work - budget.left
    except OSError as error:
        return error.strerror, budget.step_work - budget.left


def _walked(files: Files, path: str, follow: bool) -> Inode:
    inode = walk_from_root(files.table, files.cred, path, follow, False).inode
    if inode is None:
        raise fail(errno.ENOENT)
    return inode


@pytest.mark.parametrize("follow", [True, False])
def test_a_user_finds_and_pays_what_a_walk_does(files: Files, follow: bool) -> None:
    nobody = files.like(Credentials(65534, 65534))
    files.stat("/proc/self")
    for path in _PATHS:
        walked = _outcome(nobody, partial(_walked, nobody, path, follow))
        assert _outcome(nobody, partial(nobody.stat, path, follow=follow)) == walked, path


@pytest.mark.parametrize("follow", [True, False])
def test_root_finds_and_pays_the_same_whatever_is_remembered(files: Files, follow: bool) -> None:
    for path in (path for path in _PATHS if not path.startswith("/proc")):
        files.table.forget_paths()
        look = partial(files.stat, path, follow=follow)
        first = _outcome(files, look)
        assert first == _outcome(files, look), path
        assert first[0] == _outcome(files, partial(_walked, files, path, follow))[0], path
