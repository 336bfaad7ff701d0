"""The text programs on large and endless input, and when a fork copies them half way."""

import pytest

from linuxops_env.host.sim.host import SimHost
from linuxops_env.host.sim.kernel.budget import STEP_WORK, Budget

# A tenth of a 50 MB log, since the work grows in step with the size.
LOG = "".join(
    f"2025-06-01T10:{n // 60 % 60:02}:{n % 60:02} web{n % 3} app[{n % 977}]: GET"
    f" /api/items/{n % 4099} status=200 bytes=512 ok\n"
    for n in range(60_000)
)


@pytest.fixture(scope="module")
def with_log():
    host = SimHost.open()
    host.machine.files.write("/tmp/log", LOG)
    yield host
    host.close()


@pytest.mark.parametrize(
    ("script", "share"),
    [
        ("wc log", 0.1),
        ("wc -l log", 0.05),
        ("wc -c log", 0.005),
        ("tail -n 5 log", 0.005),
        ("head log", 0.005),
        ("cat log | tail -n 5", 0.1),
        ("cut -d' ' -f2 log", 0.2),
        ("tr a-z A-Z < log", 0.1),
        ("md5sum log", 0.05),
        ("gzip < log", 0.25),
        ("sort log | uniq -c", 0.8),
    ],
)
def test_a_large_log_takes_part_of_the_budget(with_log, monkeypatch, script, share):
    spent, spend = [], Budget.spend

    def noting_spend(budget, work):
        spent.append(work)
        spend(budget, work)

    monkeypatch.setattr(Budget, "spend", noting_spend)
    done = with_log.bash(f"cd /tmp; {script} > /dev/null")
    assert (done.exit_code, done.stderr) == (0, "")
    assert 0 < 10 * sum(spent) < share * STEP_WORK


@pytest.mark.parametrize(
    "stage",
    ["sha256sum", "gzip | zcat", "wc", "tail -n 1", "base64", "uniq -c", "od -c", "paste - -"],
)
def test_a_fork_copies_a_program_that_is_waiting_for_input(host, stage):
    expected = host.bash(f"printf 'a\\nb\\n' | {stage}").stdout
    host.bash(f"(echo a; sleep 60; echo b) | {stage} > out &")
    fork = host.fork()
    assert fork.bash("sleep 90; cat out").stdout == expected
    assert host.bash("sleep 90; cat out").stdout == expected


def test_zcat_stops_expanding_when_its_reader_has_gone(sh):
    assert sh("truncate -s 2G z; gzip z; zcat z.gz | head -c 3 | wc -c") == "3\n"


def test_rsync_refuses_its_own_daemon(host):
    assert "not supported" in host.bash("rsync -a /etc/ localhost::etc").stderr
