"""What hosts share to save time and memory must not show."""

import pytest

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
