"""Whatever a script does to the host, the next step runs and the episode has a score."""

import pytest

from linuxops_env import LinuxOpsEnv
from linuxops_env.host.sim.kernel import processes
from linuxops_env.host.sim.kernel.budget import Budget, Overworked
from linuxops_env.host.sim.kernel.journal import JournalSink
from linuxops_env.tasks.survey.view import View


@pytest.mark.parametrize(
    "script",
    [
        "cat /",
        "lsof --links x; lsof +L99999999999999999999",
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


def test_many_descriptors_make_a_fork_dearer(host, monkeypatch):
    other, loop = host.fork(), "while :; do (echo); done"
    host.bash("for i in {1..400}; do exec {fd}</etc/passwd; done")
    monkeypatch.setattr(Budget, "step_work", 60_000)
    assert len(host.bash(loop).stdout) < len(other.bash(loop).stdout) / 2


def test_a_shell_that_dies_between_steps_is_reaped(host):
    for script in ("(sleep 0.5; kill -9 $$) &", "reboot", ":"):
        host.bash(script)
    assert host.machine.processes.ended_children(0) == []


@pytest.mark.parametrize(
    "script",
    [
        "cd /etc; seq 170 | xargs truncate -s 1G",
        "seq -f 'u%g:x:5:5::/:/bin/sh' 9000 >> /etc/passwd",
        "seq -f 'u%g ALL=/bin/x' 300 >> /etc/sudoers; chmod 440 /etc/sudoers",
        "seq -f '# %060g' 20000 >> /etc/ssh/sshd_config",
        "cd /etc/cron.daily; (echo '#!/bin/sh'; yes 'a &&' | head -999; echo a) > x; chmod +x x",
        "cd /etc/cron.daily; (echo '#!/bin/sh'; yes true | head -30000) > x; chmod +x x",
    ],
)
def test_a_host_too_large_to_examine_has_a_score(script):
    with LinuxOpsEnv("security_audit", view="guided") as env:
        env.reset()
        script += "; chmod 600 /home/deploy/.ssh/authorized_keys"
        env.step({"command": "bash", "args": {"script": script}})
        assert not env.grade().passed
        assert env.step({"command": "submit"}).observation.score == 0
        assert any("cannot be examined" in check.reason for check in env.grade().checks)


@pytest.mark.parametrize("command", ['sed -E "s/$p/x/"', 'grep -cP "$p"'])
def test_a_search_that_would_take_minutes_is_not_begun(host, command):
    host.write("/tmp/w/a", "a" * 30_000 + "\n")
    assert host.bash(f"p=$(printf '(a)%.0s' {{1..900}})[cd]; {command} a").exit_code == 137


def test_zeros_for_the_journal_are_counted_as_lines(host):
    host.machine.budget.refill(1000)
    with pytest.raises(Overworked):
        JournalSink("x").write(host.machine, host.machine.processes.get(1), bytes(2000))
