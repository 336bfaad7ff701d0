"""Nothing outlives an episode: no process, control group, mount, descriptor or file."""

import gc
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

from linuxops_env import LinuxOpsEnv

LEAVE_THINGS = (
    "setsid sleep 999 & mount -t tmpfs none /mnt; mkdir -p /sys/fs/cgroup/a/b; touch /tmp/left;"
    "readlink /proc/self/ns/user"
)
OPEN_AND_WAIT = f"""
import sys
from linuxops_env import LinuxOpsEnv
env = LinuxOpsEnv("scratch", backend="real")
env.reset()
step = lambda script: env.step({{"command": "bash", "args": {{"script": script}}}})
print(step({LEAVE_THINGS!r}).observation.stdout, end="", flush=True)
step("sleep 20") if sys.argv[1] == "busy" else sys.stdin.read()
"""


def groups_of(pid):
    from linuxops_env.host.real import cgroups, delegation

    parents = delegation.find_parents()
    trees = (parents.unified, *parents.legacy.values())
    return [group for tree in trees for group in tree.glob(f"{cgroups.PREFIX}{pid}-*")]


def descendants(pid):
    found = []
    for listing in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(OSError):
            for child in listing.read_text().split():
                found += [child, *descendants(child)]
    return found


def is_running(pid):
    try:
        return ") Z" not in Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return False


def traces():
    from linuxops_env.host.real import image

    return {
        "processes": descendants(os.getpid()),
        "groups": groups_of(os.getpid()),
        "mounts": Path("/proc/self/mountinfo").read_text(),
        "descriptors": len(os.listdir("/proc/self/fd")),
        "files": sorted(image.location().glob("*/tmp/*")) + sorted(image.location().iterdir()),
    }


def episode(number):
    """Ends in each of the ways that an episode can, in turn."""
    env = LinuxOpsEnv("scratch", backend="real")
    env.reset()
    seen = env.step({"command": "bash", "args": {"script": LEAVE_THINGS}}).observation
    assert (seen.exit_code, seen.stderr) == (0, "")
    guest = descendants(os.getpid())
    if number % 3 == 0:
        env.step({"command": "submit", "args": {}})
    elif number % 3 == 1:
        env.close()
    return guest


@pytest.mark.parametrize("count", [3, pytest.param(100, marks=pytest.mark.slow)])
def test_episodes_leave_nothing(count):
    gc.collect()
    before = traces()
    with ThreadPoolExecutor(8) as pool:
        seen = {pid for pids in pool.map(episode, range(count)) for pid in pids}
    gc.collect()
    assert len(seen) > 5 * count
    assert not [pid for pid in seen.difference(before["processes"]) if is_running(pid)]
    assert traces() == before


@pytest.mark.parametrize("state", ["idle", "busy"])
def test_a_killed_owner_takes_its_guest_along_and_the_next_start_clears_the_rest(state):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", OPEN_AND_WAIT, state], **pipes) as owner:
        assert owner.stdout.readline().startswith(b"user:")
        guest = descendants(owner.pid)
        assert len(guest) > 5
        assert groups_of(owner.pid)
        owner.kill()
    for _ in range(200):
        if any(map(is_running, guest)):
            time.sleep(0.05)
    assert not any(map(is_running, guest))
    episode(1)
    assert groups_of(owner.pid) == []
