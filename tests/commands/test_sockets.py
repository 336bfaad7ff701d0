"""What transcripts cannot show of sockets: forks, long waits and limits."""

import pytest

LOG_IN = (
    "ssh-keygen -qt ed25519 -N '' -f ~/.ssh/id_ed25519; cd ~/.ssh; "
    "cp id_ed25519.pub authorized_keys; ssh-keyscan localhost > known_hosts 2>/dev/null; cd /tmp; "
)


def test_a_fork_has_its_own_connections(host):
    host.bash("cd /tmp; mkfifo f; nc -l 9000 > got & sleep 1; nc -N localhost 9000 < f & sleep 1")
    clone = host.fork()
    for each, word in ((host, "one"), (clone, "two")):
        assert each.bash(f"echo {word} > /tmp/f; sleep 1; cat /tmp/got").stdout == f"{word}\n"
        assert each.bash("ss -Htan sport = :9000").stdout == ""


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        (LOG_IN + "ssh localhost 'sleep 100; echo done' > out &", "done\n"),
        (
            "nc -lk 9000 >/dev/null & sleep 1; (curl -sm 100 localhost:9000; echo $?) > out &",
            "28\n",
        ),
        ("nc -lk 9000 >/dev/null & sleep 1; (wget -qT100 -t1 0:9000; echo $?) > out &", "4\n"),
    ],
)
def test_a_waiting_client_is_copied_by_a_fork(host, script, expected):
    host.bash(f"cd /tmp; {script} sleep 1")
    for each in (host.fork(), host):
        assert each.bash("sleep 90; cat /tmp/out").stdout == ""
        assert each.bash("sleep 20; cat /tmp/out").stdout == expected


def test_a_reader_that_sleeps_holds_the_sender_back(sh):
    sh("nc -l 9000 | sleep 100 & sleep 1; yes | nc 127.0.0.1 9000 & sleep 10")
    assert 0 < int(sh("ss -Htn sport = :9000").split()[1]) < 2**18


def test_nginx_hangs_up_on_a_client_that_says_nothing(sh):
    assert sh("SECONDS=0; nc -d localhost 80 & sleep 61; jobs -r; echo $SECONDS") == "61\n"


def test_connections_that_nobody_accepts_are_bounded(host):
    done = host.bash(
        "nc -l 9000 & sleep 1; exec 3<>/dev/tcp/127.0.0.1/9000; "
        "while : </dev/tcp/127.0.0.1/9000; do :; done; kill $!; sleep 1; nc -z localhost 80"
    )
    assert done.exit_code == 0
    assert "No buffer space available" in done.stderr
