"""`doctor` believes only a guest that boots, and names the setting that stands in the way."""

import os

import pytest

from evaluation.support import cli
from linuxops_env.host.real import delegation, doctor, identity, image

APPARMOR = "kernel.apparmor_restrict_unprivileged_userns"


@pytest.fixture
def break_program(tmp_path_factory, monkeypatch):
    def install(name, message):
        directory = tmp_path_factory.mktemp("bin")
        (directory / name).write_text(f"#!/bin/sh\necho '{name}: {message}' >&2; exit 1\n")
        (directory / name).chmod(0o755)
        monkeypatch.setenv("PATH", f"{directory}{os.pathsep}{os.environ['PATH']}")

    return install


def test_a_root_that_cannot_boot_is_found_out(tmp_path, monkeypatch):
    monkeypatch.setenv("LINUXOPS_CACHE_DIR", str(tmp_path))
    (image.location() / "rootfs").mkdir(parents=True)
    (image.location() / "complete").touch()
    said = cli("doctor", status=1).text
    assert "did not boot" in said
    assert "linuxops-env image build --force" in said


@pytest.mark.parametrize(
    ("uid", "value", "blamed"), [(1000, 1, True), (1000, 0, False), (0, 1, False)]
)
def test_ubuntus_rule_is_named_where_it_applies(
    break_program, tmp_path, monkeypatch, uid, value, blamed
):
    break_program("unshare", "cannot change root filesystem propagation: Permission denied")
    (tmp_path / "kernel").mkdir()
    (tmp_path / APPARMOR.replace(".", "/")).write_text(f"{value}\n")
    monkeypatch.setattr(doctor, "SETTINGS", tmp_path)
    monkeypatch.setattr(os, "geteuid", lambda: uid)
    for module in (identity, image):
        monkeypatch.setattr(module, "first_id", lambda kind: 100_000)
    said = cli("doctor", status=1).text
    assert (f"echo {APPARMOR}=0 | sudo tee -a /etc/sysctl.d/60-linuxops.conf" in said) == blamed
    assert ("apparmor" in said) == blamed


def test_a_root_can_be_managed_without_a_delegated_group(tmp_path, monkeypatch):
    monkeypatch.setenv("LINUXOPS_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(delegation, "find_parents", (tmp_path / "missing").stat)
    assert "no such root" in cli("image", "remove").text
    assert "control groups" in {f.need for f in doctor.for_guests() if f.problem}
