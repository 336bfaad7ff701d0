import threading

import pytest

COUNTER = "n=0; while :; do n=$((n + $(cat step))); echo $n; sleep 10; done > log &"


def test_a_script_goes_on_between_steps(sh):
    sh(f"echo 1 > step; {COUNTER}")
    assert sh("sleep 20; echo 10 > step") == ""
    assert sh("sleep 10; cat log") == "1\n2\n3\n13\n"
    assert sh("kill $!; sleep 60; wc -l < log; jobs") == "4\n"


def test_a_fork_resumes_a_script_where_it_slept_without_repeating_its_effects(host):
    host.bash(f"echo 1 > step; {COUNTER}")
    host.bash("sleep 20; echo 10 > step; sleep 10")
    copy = host.fork()
    assert copy.bash("echo 100 > step; sleep 10; cat log").stdout == "1\n2\n3\n13\n113\n"
    assert host.bash("sleep 10; cat log").stdout == "1\n2\n3\n13\n23\n"


def test_a_fork_of_a_fork_agrees_with_a_host_that_was_never_forked(host):
    host.write(
        "/tmp/w/job", 'while :; do echo "$1 $RANDOM $(date +%T)" >> /tmp/log; sleep $1; done\n'
    )
    host.bash(
        "sudo -u nobody bash job 3 & sleep 1; timeout 20 bash job 2 & (sleep 7; sh job 5 &) &"
    )
    forked = host.fork()
    for _ in range(5):
        forked = forked.fork()
        script = "sleep 6; cat /tmp/log; ps -eo pid,ppid,args; journalctl -n 5"
        assert forked.bash(script) == host.bash(script)
    assert {line[0] for line in host.bash("cat /tmp/log").stdout.splitlines()} == {"2", "3", "5"}


@pytest.mark.parametrize(
    "job",
    [
        "{ sleep 100; echo late; }",
        "f() { local x=late; for i in 1 2; do sleep 50; done; echo $x; }; f",
        'n=0; echo "$((n += 1))$(sleep 50)$(sleep 50; echo late)" | sed s/^1//',
        "(sleep 100; echo late) | while read -r x; do echo $x; done",
        "(sleep 100; echo late) | sort",
        "(sleep 100; echo late) | cat | tr x y | grep a | sed p | uniq | awk 1 | head -n 1",
        "source <(sleep 100; echo echo late)",
        "mkfifo p; (sleep 100; echo late > p) & cat < p",
        "nohup nice env sudo -u nobody timeout 999 sh -c 'sleep 100; echo late'",
        "su -c 'flock lock sleep 100; echo late'",
        "echo 100 | xargs sleep; echo late",
        r"touch late; find late -exec sleep 100 \; -print",
        r"touch 40 60; find 40 60 -exec sleep {} + ; echo late",
        "printf '#!/bin/sh\\nsleep 100' > a; chmod +x a; run-parts --report .; echo late",
        "systemd-run -q --wait sleep 100; echo late",
        "(sleep 100; echo late) | systemd-run -q --pipe cat",
        "systemd-run -qru x -p Type=oneshot --no-block sleep 100; service x start; echo late",
        "(sleep 100; echo late; sleep 999) | logger -t x & journalctl -f -t x -o cat",
        "python3 -c 'import time; time.sleep(100); print(\"late\")'",
        "trap 'echo late; exit' USR1; (sleep 100; kill -USR1 $$) & wait",
    ],
)
def test_a_waiting_job_is_data_that_every_fork_finishes_by_itself(host, job):
    host.write("/tmp/job", job)
    began, threads = host.now(), threading.active_count()
    assert host.bash("bash /tmp/job > out 2>&1 & sleep 5; cat out")[:3] == (0, "", "")
    assert host.now() - began < 10
    copies = [host.fork() for _ in range(3)]
    for each in [*copies, host]:
        assert each.bash("sleep 60; cat out").stdout == ""
        assert each.bash("sleep 60; cat out").stdout == "late\n"
    assert threading.active_count() <= threads + 2 * ("python3" in job)


def test_a_long_sleep_is_no_way_to_kill_a_busy_process(host, small_budget):
    host.bash("bash -c 'while :; do sleep 1; done' ticker &")
    assert "budget" in host.bash("sleep 1d").stderr
    assert host.bash("pgrep -fc ticker").stdout == "1\n"


def test_a_spinning_job_shows_as_busy_and_leaves_later_steps_their_budget(sh):
    sh("while :; do :; done &")
    assert sh("sleep 5; ps -o stat=,%cpu= -p $!; kill $!; wait $!; echo $?").split() == [
        "R",
        "99.0",
        "143",
    ]


def test_a_job_that_waits_in_the_middle_of_a_turn_for_too_long_is_given_up_loudly(host):
    host.write("/tmp/w/rotate", "/tmp/w/log {\nrotate 1\npostrotate\nsleep 1d\nendscript\n}\n")
    done = host.bash("echo x > log; logrotate -f -s state rotate &")
    assert "waiting for this long" in " ".join(done.unsupported)


def test_a_deleted_log_that_a_job_holds_keeps_its_space(sh):
    sh("mkdir d; mount -t tmpfs -o size=1m tmpfs d")
    sh("{ seq 50000; sleep 99; } > d/log & sleep 1; rm d/log")
    used = "df --output=used d | tail -1 | tr -d ' '"
    assert (
        sh(f"{used}; lsof +L1 | grep -c ^sleep.*deleted; pkill sleep; sleep 1; {used}")
        == "284\n1\n0\n"
    )


@pytest.mark.parametrize(
    "expression",
    [
        r"-print -exec NAP \; -printf '%P %d\n'",
        r"-depth -exec NAP \; -print -delete",
        r"-name b -prune -exec NAP \; -o -print",
        r"-type f -fprint ../list -exec NAP \; -exec rm {} \; -print",
        r"-type f -newer a/x -exec NAP \; -exec touch a/x \; -print",
        r"-path x/ -o -execdir sh -c 'NAP; echo $@' - {} + -exec echo {} +",
        r"-exec sh -c 'NAP; [ -d $0 ]' {} \; -print -o -name y -print -quit",
        r"-ok NAP \; -print",
    ],
)
def test_find_gives_the_same_whether_or_not_its_commands_sleep(host, expression):
    host.bash("mkdir -p t/a t/b/c; cd t; touch -d yesterday a/x; touch a/y b/c/z b/w")
    script = f"(yes | find a nothing b {expression}; echo $?; cat ../list; find) > ../log 2>&1 &"
    results = []
    for nap in ("sleep 0", "sleep 5"):
        forked = host.fork()
        forked.bash(script.replace("NAP", nap))
        for _ in range(12):
            forked = forked.fork()
            forked.bash("sleep 4")
        results.append(forked.bash("jobs -r; cat ../log").stdout)
    assert results[0] == results[1]
    assert "No such file or directory" in results[0]
