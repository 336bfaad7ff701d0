"""What hosts share to save time, memory and descriptors must not show."""

import sys
from pathlib import Path

import pytest
from linuxops_env.host.sim.bash.terminal import close_unused_interpreters

from linuxops_env.host.formats.parse_cache import parse_cache
from linuxops_env.host.sim.host import SimHost

UNIT = "/etc/systemd/system/greet.service"


def host_with_unit(name, text):
    host = SimHost.open()
    host.rename_host(name)
    host.write(UNIT, text)
    return host


@pytest.mark.parametrize("specifier", ["%H", r"\x25H"])
def test_one_unit_file_names_each_host(specifier):
    text = f"[Service]\nType=oneshot\nExecStart=/usr/bin/touch /tmp/on-{specifier}\n"
    for name in ("alpha", "beta"):
        seen = host_with_unit(name, text).bash("systemctl start greet; ls -d /tmp/on-*")
        assert seen.stdout == f"/tmp/on-{name}\n"


def test_links_to_a_unit_stay_on_their_host():
    linked, plain = (host_with_unit(n, "[Service]\nExecStart=/bin/true\n") for n in "ab")
    linked.bash(f"mkdir {UNIT}.wants; ln -s /lib/systemd/system/cron.service {UNIT}.wants/")
    show = "systemctl show -p Wants --value greet"
    assert [host.bash(show).stdout for host in (linked, plain)] == ["cron.service\n", "\n"]


def test_appending_to_a_log_leaves_its_forks_alone():
    host = SimHost.open()
    host.bash("echo a > /tmp/log; echo b >> /tmp/log")
    fork = host.fork()
    host.bash("echo c >> /tmp/log")
    fork.bash("echo d >> /tmp/log")
    assert (host.read("/tmp/log"), fork.read("/tmp/log")) == (b"a\nb\nc\n", b"a\nb\nd\n")


def test_only_recent_and_short_texts_are_kept():
    parsed = []
    parse = parse_cache(2, longest=3)(parsed.append)
    for text in ("a", "a", "long", "long", "b", "c", "a"):
        parse(text)
    assert parsed == ["a", "long", "long", "b", "c", "a"]


@pytest.mark.skipif(sys.platform != "linux", reason="counts descriptors in /proc")
def test_unused_shells_give_back_their_descriptors_and_keep_their_state():
    def descriptors():
        return len(list(Path("/proc/self/fd").iterdir()))

    hosts = [SimHost.open() for _ in range(20)]
    close_unused_interpreters(0)
    at_rest = descriptors()
    for number, host in enumerate(hosts):
        host.bash(f"cd /etc; n={number}")
    close_unused_interpreters(3600)
    assert len(hosts) <= descriptors() - at_rest <= 4 * len(hosts)
    close_unused_interpreters(0)
    assert descriptors() <= at_rest
    assert [host.bash("echo $PWD $n").stdout for host in hosts] == [
        f"/etc {number}\n" for number in range(len(hosts))
    ]
