"""A guest's control groups. `test_unified_tree.py` and `tests/machines/vm` run these elsewhere."""

import os
import signal
import stat
from pathlib import Path

import psutil
import pytest

from linuxops_env.host.real import cgroups, delegation, identity

LOOSEN = r"""
mkdir /mnt/v2; mount -t cgroup2 none /mnt/v2
for name in memory pids cpu; do mkdir /mnt/$name; mount -t cgroup -o $name none /mnt/$name; done
for top in /sys/fs/cgroup /sys/fs/cgroup/.. /mnt/*; do
    chmod -R 777 $top
    echo +memory +pids +cpu > $top/cgroup.subtree_control
    for file in $top/*.max $top/cgroup.max.*; do echo max > $file; done
    for file in $top/*.limit_in_bytes $top/cpu.cfs_quota_us; do echo -1 > $file; done
    echo $$ > $top/cgroup.procs
done
"""


def outer_groups():
    parents = delegation.find_parents()
    trees = (parents.unified, *parents.legacy.values())
    return [group for tree in trees for group in tree.glob(f"{cgroups.PREFIX}{os.getpid()}-*")]


def values(*names):
    files = (group / name for group in outer_groups() for name in names)
    return {file.read_text().split()[0] for file in files if file.exists()}


def group_of(pid):
    return Path(Path(f"/proc/{pid}/cgroup").read_text().rpartition("0::")[2].strip())


def own_supervisor():
    """An earlier test may have left this process other children, such as a resource tracker."""
    (supervisor,) = (child for waiter in psutil.Process().children() for child in waiter.children())
    return supervisor


def open_to_others(path):
    """What a user who is neither its owner nor in its group can reach and write to."""
    mode = path.stat().st_mode
    # Anyone may ask a v1 group for notifications.
    found = [path] if mode & stat.S_IWOTH and path.name != "cgroup.event_control" else []
    inside = path.iterdir() if path.is_dir() and mode & stat.S_IXOTH else ()
    return found + [each for child in inside for each in open_to_others(child)]


def test_a_guest_stays_capped_private_and_in_its_callers_group_whatever_it_tries(real):
    assert real.bash("runuser -u nobody mkdir /sys/fs/cgroup/mine").exit_code == 1
    real.bash(LOOSEN)
    assert real.bash("stat -c %a /sys/fs/cgroup/system.slice").stdout == "777\n"
    assert values("memory.max", "memory.limit_in_bytes") == {str(2**30)}
    assert values("pids.max") == {"512"}
    if "cpu" in delegation.find_parents().controllers():
        assert values("cpu.max", "cpu.cfs_quota_us") == {"100000"}
    outer = outer_groups()[0]
    assert outer.stat().st_gid == identity.first_id("gid")
    assert [path for group in outer_groups() for path in open_to_others(group)] == []
    caller = group_of("self")
    unit = caller.parent if caller.name == delegation.CALLERS else caller
    inside = [group_of(process.pid) for process in own_supervisor().children(recursive=True)]
    assert len(inside) > 5
    assert all(group.is_relative_to(unit / outer.name / "guest") for group in inside)


def test_the_groups_of_a_killed_supervisor_are_removed(real):
    deep = "cd /sys/fs/cgroup; while mkdir -m 0 deep && cd deep; do :; done"
    assert "temporarily unavailable" in real.bash(deep).stderr
    own_supervisor().send_signal(signal.SIGKILL)
    real.close()
    assert outer_groups() == []


@pytest.mark.slow
def test_a_guest_gets_one_core(real):
    if "cpu" not in delegation.find_parents().controllers() or len(os.sched_getaffinity(0)) < 2:
        pytest.skip("it takes the cpu controller and two cores")
    spin = "for n in $(seq 16); do timeout 3 sh -c 'while :; do :; done' & done; wait"

    def times_held_back():
        files = (group / "cpu.stat" for group in outer_groups())
        lines = (line.split() for f in files if f.exists() for line in f.read_text().splitlines())
        return max(int(count) for name, count in lines if name == "nr_throttled")

    before = times_held_back()
    assert any(real.bash(spin) and times_held_back() > before for _ in range(10))
