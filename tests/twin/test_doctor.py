"""`doctor` believes only a guest that boots, and names the setting that stands in the way."""

import os
import sys

import pytest

from evaluation.support import cli
from linuxops_env.host.real import connection, delegation, doctor, identity, image

APPARMOR = "kernel.apparmor_restrict_unprivileged_userns"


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
def test_ubuntus_rule_is_named_where_it_applies(tmp_path, monkeypatch, uid, value, blamed):
    monkeypatch.setattr(connection, "_BOOTSTRAP", "print('mount: Permission denied')")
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


@pytest.mark.skipif(os.geteuid() != 0, reason="it takes root")
def test_root_can_use_an_installation_in_a_users_closed_home(tmp_path, monkeypatch):
    home = tmp_path / "home"
    home.mkdir(0o700)
    (home / "python").symlink_to(sys.executable)
    os.chown(home, 65534, 65534)
    monkeypatch.setattr(sys, "executable", str(home / "python"))
    assert [finding for finding in doctor.for_images() if finding.problem] == []
