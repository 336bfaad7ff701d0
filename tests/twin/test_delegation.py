"""Which group guests go in, on made-up v2 trees. `tests/machines/vm` meets the real systemd."""

import os

import pytest

from linuxops_env.host.real import delegation
from linuxops_env.host.real.errors import UnavailableError

APPS = "user.slice/user-1000.slice/user@1000.service/app.slice"
SYSTEMCTL = """#!/bin/sh
case "$*" in --user*' mine.scope' | --system*' mine.service') echo yes ;; *) echo no ;; esac
"""


@pytest.fixture
def find_from(tmp_path, monkeypatch):
    (tmp_path / "systemctl").write_text(SYSTEMCTL)
    (tmp_path / "systemctl").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))

    def find(path, controllers="cpu memory pids"):
        """Every group is writable, and those above the caller's hand their controllers down."""
        own = tmp_path / "tree" / path
        own.mkdir(parents=True)
        for group in (g for g in (own, *own.parents) if g.is_relative_to(tmp_path / "tree")):
            (group / "cgroup.procs").touch()
            (group / "cgroup.controllers").write_text(controllers)
            (group / "cgroup.subtree_control").write_text("" if group == own else controllers)
        (tmp_path / "cgroup").write_text(f"0::/{path}\n")
        (tmp_path / "mountinfo").touch()
        return delegation.find_parents(tmp_path / "tree", tmp_path).unified

    return find


@pytest.mark.parametrize("unit", [f"{APPS}/mine.scope", "system.slice/mine.service", "no-systemd"])
def test_guests_go_in_the_callers_own_unit(find_from, tmp_path, unit):
    group = find_from(unit)
    assert group == tmp_path / "tree" / unit
    enabled = (group / "cgroup.subtree_control").read_text()
    assert sorted(enabled.split()) == ["+cpu", "+memory", "+pids"]


def test_a_caller_that_was_moved_aside_uses_the_same_unit(find_from, tmp_path):
    unit = f"{APPS}/mine.scope"
    assert find_from(f"{unit}/{delegation.CALLERS}") == tmp_path / "tree" / unit


@pytest.mark.parametrize(
    ("unit", "uid", "remedy"),
    [
        (f"{APPS}/terminal.scope", 1000, "systemd-run --user --scope -p Delegate=yes bash"),
        ("user.slice/user-0.slice/session-1.scope", 0, "systemd-run --scope -p Delegate=yes bash"),
        ("system.slice/trainer.service", 0, "set Delegate=yes in trainer.service"),
    ],
)
def test_a_unit_that_is_not_delegated_is_left_alone(
    find_from, tmp_path, monkeypatch, unit, uid, remedy
):
    monkeypatch.setattr(os, "geteuid", lambda: uid)
    with pytest.raises(UnavailableError, match="not delegated") as refusal:
        find_from(unit)
    assert remedy in refusal.value.remedy
    assert (tmp_path / "tree" / unit / "cgroup.subtree_control").read_text() == ""


def test_no_guest_runs_without_a_cap_on_memory(find_from):
    with pytest.raises(UnavailableError, match="no memory controller"):
        find_from(f"{APPS}/mine.scope", "cpu pids")


def test_a_user_without_the_cpu_controller_still_has_a_twin(find_from):
    group = find_from(f"{APPS}/mine.scope", "memory pids")
    assert sorted((group / "cgroup.subtree_control").read_text().split()) == ["+memory", "+pids"]
