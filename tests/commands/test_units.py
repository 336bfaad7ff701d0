"""What transcripts cannot show of units: forks, reboots, limits and what is refused."""

import pytest

UNITS = "/etc/systemd/system"
WANTED = "[Install]\nWantedBy=multi-user.target\n"


@pytest.mark.parametrize(
    ("settings", "is_loud"),
    [
        ("MemoryMax=200M\nCPUQuota=5%\nProtectKernelTunables=yes\nProtectSystem=strict", False),
        ("SystemCallFilter=@system-service\nRestrictAddressFamilies=AF_UNIX AF_INET", False),
        ("User=www-data\nCapabilityBoundingSet=", False),
        ("CapabilityBoundingSet=", True),
        ("MemoryMax=1M", True),
        ("TasksMax=1", True),
        ("PrivateNetwork=yes", True),
        ("RestrictAddressFamilies=AF_UNIX", True),
        ("SystemCallFilter=read", True),
        ("BindPaths=/srv:/mnt", True),
        ("InaccessiblePaths=/", True),
        ("ProtectSystem=yes\nExecStartPre=/bin/mount -t tmpfs tmpfs /mnt", True),
    ],
)
def test_a_setting_is_reported_if_it_could_matter_and_is_not_modelled(host, settings, is_loud):
    host.write(f"{UNITS}/a.service", f"[Service]\nExecStart=/bin/sleep 9\n{settings}\n")
    assert bool(host.bash("systemctl start a").unsupported) == is_loud


@pytest.mark.parametrize("unit", ["ssh.socket", "systemd-networkd", "rescue.target", "d.socket"])
def test_a_unit_that_we_cannot_run_is_refused_loudly(host, unit):
    host.write(f"{UNITS}/d.socket", "[Socket]\nListenDatagram=514\n")
    done = host.bash(f"systemctl start {unit}")
    assert done.exit_code == 1
    assert done.unsupported


def test_a_drop_in_makes_a_stock_unit_of_early_boot_run(host):
    drop_in = "[Service]\nExecStart=\nExecStart=/bin/touch /run/made\n"
    host.write(f"{UNITS}/systemd-journal-flush.service.d/a.conf", drop_in)
    host.reboot()
    assert host.stat("/run/made")


def test_sockets_and_watches_come_back_at_boot_and_work_in_each_fork(host):
    host.write(f"{UNITS}/e.socket", f"[Socket]\nListenStream=7\nAccept=yes\n{WANTED}")
    host.write(f"{UNITS}/e@.service", "[Service]\nExecStart=/bin/cat\nStandardInput=socket\n")
    host.write(f"{UNITS}/w.path", f"[Path]\nPathExists=/srv/f\n{WANTED}")
    host.write(f"{UNITS}/w.service", "[Service]\nExecStart=/bin/mv /srv/f /srv/g\n")
    host.bash("systemctl enable --now e.socket w.path")
    host.reboot()
    for each in (host.fork(), host.fork(), host):
        script = "ls /srv; echo hi | nc -N localhost 7 > /srv/f; sleep 1; cat /srv/g"
        assert each.bash(script)[:3] == (0, "hi\n", "")


@pytest.mark.parametrize(
    ("kind", "setting"), [("socket", "ListenStream=7"), ("path", "PathExists=/etc")]
)
def test_a_trigger_with_no_limits_leaves_the_host_usable(host, small_budget, kind, setting):
    host.write(f"{UNITS}/a.{kind}", f"[{kind.title()}]\n{setting}\nTriggerLimitBurst=0\n")
    host.write(
        f"{UNITS}/a.service", "[Unit]\nStartLimitIntervalSec=0\n[Service]\nExecStart=/bin/true\n"
    )
    host.bash(f"systemctl start a.{kind}; nc -z localhost 7")
    assert (
        host.bash(f"systemctl stop a.{kind}; systemctl is-active a.{kind}").stdout == "inactive\n"
    )


def test_what_a_confined_daemon_starts_is_confined_and_nothing_else_is(host):
    host.write(f"{UNITS}/cron.service.d/a.conf", "[Service]\nProtectSystem=full\nPrivateTmp=yes\n")
    host.write("/etc/cron.d/a", "* * * * * root touch /etc/a /tmp/a /srv/a\n")
    host.bash("systemctl daemon-reload; systemctl restart cron; sleep 61; touch /etc/b")
    made = [path for path in ("/etc/a", "/tmp/a", "/srv/a", "/etc/b") if host.stat(path)]
    assert made == ["/srv/a", "/etc/b"]


def test_a_private_tmp_that_was_deleted_does_not_become_the_hosts(host):
    host.bash("systemd-run -p PrivateTmp=yes sh -c 'sleep 5; touch /tmp/a'; rm -r /tmp/systemd-*")
    assert "No such file" in host.bash("sleep 5; journalctl -t sh").stdout
    assert host.stat("/tmp/a") is None


def test_a_boot_mounts_a_place_by_its_first_line_in_fstab(host):
    lines = "tmpfs /mnt tmpfs size=1m 0 0\ntmpfs /mnt/ tmpfs size=8m 0 0\n"
    host.bash(f"printf '{lines}' >> /etc/fstab; reboot")
    assert host.bash("df -k --output=size /mnt").stdout.split()[-1] == "1024"


@pytest.mark.parametrize(
    ("path", "reader"),
    [
        (f"{UNITS}/a.service", "systemctl start a"),
        (f"{UNITS}/cron.service.d/a.conf", "systemctl daemon-reload; systemctl restart cron"),
        ("/etc/security/limits.conf", "su -c true nobody -s /bin/sh"),
        ("/etc/pam.d/su", "su -c true nobody -s /bin/sh"),
        ("/etc/login.defs", "useradd someone"),
    ],
)
def test_settings_too_long_to_read_whole_are_reported(host, path, reader):
    host.write(path, (host.read(path) or b"") + b"#" * 70_000 + b"\n")
    assert any(
        what.startswith(f"{path}: settings of over") for what in host.bash(reader).unsupported
    )
