import threading

from linuxops_env.host.sim.bash import background

COUNTER = "n=0; while :; do n=$((n + $(cat step))); echo $n; sleep 10; done > log &"


def test_a_script_goes_on_between_steps(sh):
    sh(f"echo 1 > step; {COUNTER}")
    assert sh("sleep 20; echo 10 > step") == ""
    assert sh("sleep 10; cat log") == "1\n2\n3\n13\n"
    assert sh("kill $!; sleep 60; wc -l < log; jobs") == "4\n"


def test_a_fork_resumes_a_script_where_it_slept_without_repeating_its_effects(host):
    host.bash(f"echo 1 > step; {COUNTER}")
    host.bash("sleep 20; echo 10 > step; sleep 10")
    twin = host.fork()
    assert twin.bash("echo 100 > step; sleep 10; cat log").stdout == "1\n2\n3\n13\n113\n"
    assert host.bash("sleep 10; cat log").stdout == "1\n2\n3\n13\n23\n"


def test_replayed_and_live_processes_agree(host):
    host.write(
        "/tmp/w/job", 'while :; do echo "$1 $RANDOM $(date +%T)" >> /tmp/log; sleep $1; done\n'
    )
    host.bash(
        "sudo -u nobody bash job 3 & sleep 1; timeout 20 bash job 2 & (sleep 7; sh job 5 &) &"
    )
    replayed = host.fork()
    for _ in range(5):
        replayed = replayed.fork()
        script = "sleep 6; cat /tmp/log; ps -eo pid,ppid,args; journalctl -n 5"
        assert replayed.bash(script) == host.bash(script)
    assert {line[0] for line in host.bash("cat /tmp/log").stdout.splitlines()} == {"2", "3", "5"}


def test_sleeping_scripts_hold_a_bounded_number_of_threads(host, monkeypatch):
    monkeypatch.setattr(background, "MAX_PARKED", 3)
    before, hosts = threading.active_count(), [host.fork() for _ in range(30)]
    for each in hosts:
        each.bash(f"echo 1 > step; {COUNTER}")
    assert threading.active_count() < before + 20
    assert {each.bash("sleep 10; cat log").stdout for each in hosts} == {"1\n2\n"}


def test_a_long_sleep_is_no_way_to_kill_a_busy_process(host):
    host.bash("while :; do sleep 1; done &")
    assert "budget" in host.bash("sleep 1d").stderr
    assert "Running" in host.bash("jobs").stdout


def test_a_deleted_log_that_a_job_holds_keeps_its_space(sh):
    sh("mkdir d; mount -t tmpfs -o size=1m tmpfs d; { seq 50000; sleep 99; } > d/log & rm d/log")
    used = "df --output=used d | tail -1 | tr -d ' '"
    assert sh(f"{used}; lsof +L1 | grep -c deleted; kill $!; {used}") == "284\n1\n0\n"
