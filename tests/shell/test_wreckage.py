"""Whatever a script does to the host, the next step runs and the episode has a score."""

import pytest

from linuxops_env.host.sim.kernel import processes
from linuxops_env.tasks.survey.view import View


@pytest.mark.parametrize(
    "script",
    [
        "cat /",
        "ln -s /proc/self/fd/1 out; chmod 600 out; chown 1 /dev/stdout; touch out; ln -L out x",
        "echo 'x /run tmpfs ro 0 0' >> /etc/fstab; reboot",
    ],
)
def test_the_host_carries_on(host, script):
    host.bash(script)
    assert host.bash("ls -d /etc; find /tmp -name x").stdout == "/etc\n"


def test_a_full_process_table_can_be_cleared(host, monkeypatch):
    monkeypatch.setattr(processes, "MAX_PROCESSES", 30)
    host.bash("for i in {1..30}; do setsid -f sleep 1d; done")
    monkeypatch.setattr(processes, "MAX_PROCESSES", len(host.machine.processes.live))
    host.bash("kill -9 -1")
    assert host.bash("pgrep -c sleep").stdout == "0\n"


@pytest.mark.logs_errors
def test_a_crash_in_an_event_is_noted_and_the_step_goes_on(host):
    class Faulty:
        def fire(self, machine):
            raise KeyError

    host.machine.schedule(host.now() + 1, Faulty())
    done = host.bash("sleep 2; echo after")
    assert done.stdout == "after\n"
    assert done.unsupported


def test_a_survey_enters_a_directory_once(host):
    host.bash("ln -s . a; ln -s . b")
    assert len(list(View(host).tree("/tmp/w", follow=True))) == 3


def test_the_grader_can_do_without_the_accounts_that_it_writes_as(host):
    with pytest.raises(OSError, match="no account"):
        host.write("/tmp/x", "", owner="gone:gone")
