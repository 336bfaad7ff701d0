"""What a limit on memory reports. tests/transcripts/limits.txt has what it does to bash."""

import pytest


def under(host, mebibytes, command):
    return host.bash(f"prlimit --as={mebibytes << 20} {command}").unsupported


def test_an_ordinary_worker_needs_nothing_unsupported(host):
    worker = "echo a > f; mv f g; cat g | grep a | sort; awk 1 g; sleep 1; date; logger hi; rm g"
    assert not under(host, 12, f"bash -c '{worker}'")
    assert not host.bash(f"(ulimit -v 12288; {worker})").unsupported


@pytest.mark.parametrize(
    ("mebibytes", "command"),
    [
        (2, "cat /dev/null"),
        (12, "curl -V"),
        (16, "python3 -c 1"),
        (12, "awk END{} big"),
        (12, "jq empty < big"),
        (12, "sh -c 'x=$(cat big)'"),
    ],
)
def test_what_might_not_fit_is_reported(host, mebibytes, command):
    host.write("/tmp/w/big", " " * 5_000_000)
    assert not under(host, 1024, command)
    assert "memory" in under(host, mebibytes, command)[0]
