"""The quick form of `tests/machines/vm`: only cgroup v2 in sight, in a private mount namespace."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
NOBODY = 65534
pytestmark = pytest.mark.skipif(
    os.geteuid() != 0 or not os.path.exists("/sys/fs/cgroup/unified"),
    reason="it takes root and hybrid groups; with only v2, every test here shows it",
)


@pytest.mark.parametrize("uid", [0, NOBODY], ids=["root", "user"])
def test_the_twin_runs_where_only_cgroup_v2_is_mounted(uid, tmp_path):
    inside = ["unshare", "--mount", sys.executable, HERE / "unified_tree.py", tmp_path, str(uid)]
    tests = ["-q", "-pno:cacheprovider", "-m", "not slow", HERE / "test_control_groups.py"]
    done = subprocess.run(
        [*inside, sys.executable, "-m", "pytest", *tests], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "skipped" not in done.stdout


def test_root_keeps_its_caps_where_the_v1_trees_are_hidden():
    script = 'mount --bind /sys/fs/cgroup/unified /sys/fs/cgroup && exec "$0" doctor'
    command = [
        "unshare",
        "--mount",
        "sh",
        "-c",
        script,
        Path(sys.executable).parent / "linuxops-env",
    ]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "with caps on memory, pids" in done.stdout
