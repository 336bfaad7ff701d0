"""What could crash, hang or swell the process that holds the episodes, each as a check.

    python tests/shell/hazards.py NAME

It runs one under a cap on memory, in a process of its own so that a crash is only a failure.
"""

import multiprocessing
import os
import resource
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psutil

from linuxops_env import LinuxOpsEnv
from linuxops_env.agents.conformance import solutions_of
from linuxops_env.agents.episodes import play
from linuxops_env.tasks.catalog import built_in

SPARE_BYTES = 800 * 2**20
FAULT = "fault/unit-masked"
HAZARDS = {}


def hazard(check):
    HAZARDS[check.__name__] = check
    return check


def bash(script):
    return {"command": "bash", "args": {"script": script}}


def started(task="scratch", seed=1):
    env = LinuxOpsEnv(task)
    env.reset(seed=seed)
    return env


def seen(*scripts):
    env = started()
    return [env.step(bash(script)).observation for script in scripts]


def survives(script, status):
    done, after = seen(script, "echo alive")
    assert (done.exit_code, after.stdout, after.done) == (status, "alive\n", False), done


def repair(seed=1):
    oracle = solutions_of(built_in().get(FAULT), seed).oracle
    return [step.action for step in play(LinuxOpsEnv(), FAULT, seed, oracle)]


def score_after(actions, script):
    env = started(FAULT)
    for action in [*actions[:-1], bash(script)]:
        env.step(action)
    return env.step(actions[-1]).observation.score


@hazard
def endless_eval():
    survives('x=\'eval "$x"\'; eval "$x"', 137)


@hazard
def deep_value():
    assert seen("jq -n 'reduce range(100000) as $i (0;[.])|length'")[0].stdout == "1\n"


@hazard
def endless_awk():
    survives("awk 'BEGIN{while(1){}}'", 137)


@hazard
def endless_jq_in_the_background():
    survives("jq -n 'def f: f; f' &", 0)


@hazard
def doubling_array():
    survives('a=(x); while :; do a+=("${a[@]}"); done', 137)


@hazard
def endless_cron_jobs():
    actions = repair()
    for job in ("awk 'BEGIN{while(1){}}'", "jq -n 'def f: f; f'", "while :; do :; done"):
        assert score_after(actions, f'echo "* * * * * root {job}" > /etc/cron.d/spin') is not None


@hazard
def sleeping_jobs():
    env = started()
    env.step(bash("head -c 15M /dev/urandom > /tmp/f"))
    before = psutil.Process().memory_info().rss
    script = (
        "for i in $(seq 200); do (sleep 999; :) & echo x >> /tmp/f; sleep 0.1; done; jobs | wc -l"
    )
    assert env.step(bash(script)).observation.stdout == "200\n"
    assert psutil.Process().memory_info().rss - before < 60 * 2**20


@hazard
def many_large_programs():
    hog = """awk 'BEGIN { s = "x"; while (length(s) < 3e7) s = s s; system("sleep 999") }' &"""
    *_, last = seen(*[hog * 10] * 5)
    assert "programs held more than" in last.unsupported[0]


@hazard
def large_log():
    line = '10.0.0.7 - - [10/Jun/2025:09:00:00 +0000] "GET /shop/item?id=12345 HTTP/1.1" 502 1234'
    scripts = [
        "wc -l < log",
        "grep -c 502 log",
        "tail -n 1 log",
        "awk '{c[$9]++} END {print c[502]}' log",
    ]
    _, *results = seen(f"yes '{line}' | head -n 600000 > log", *scripts, "wc -c < log")
    assert [each.stdout.strip() for each in results[:4]] == ["600000", "600000", line, "600000"]
    assert int(results[4].stdout) > 50_000_000


@hazard
def many_threads():
    """Each plays a repair and then a day, beside 63 others."""
    actions = repair()
    mixed = (
        "env; date; echo $RANDOM; for i in 1 2 3; do (sleep $i; echo $i) & done; wait; ps -ef;"
        "awk 'BEGIN { srand(); print rand(), systime() }'; jq -n now; python3 -c 'print(7)'"
    )

    def episode(_):
        env = started(FAULT)
        steps = [*actions[:-1], bash(mixed), bash("sleep 86400"), actions[-1]]
        return [env.step(action).observation for action in steps]

    alone = episode(0)
    assert alone[-1].score == 1
    with ThreadPoolExecutor(64) as pool:
        assert all(each == alone for each in pool.map(episode, range(64)))


def _in_a_child(number):
    return seen(f"(sleep 5; python3 -c 'print({number})') & echo a | sed s/a/b/; wait")[0].stdout


@hazard
def forked_process():
    env = started()
    env.step(bash("python3 -c 'print(1)'; while :; do sleep 1; done &"))
    with multiprocessing.get_context("fork").Pool(3) as pool:
        assert pool.map(_in_a_child, range(6)) == [f"b\n{number}\n" for number in range(6)]
    assert env.step(bash("python3 -c 'print(2)'; jobs -p | wc -l")).observation.stdout == "2\n1\n"


@hazard
def interrupt():
    # A run in the background inherits it as ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for script in (
        "while :; do :; done",
        "awk 'BEGIN{while(1){}}'",
        "sh -c 'while :; do :; done' & wait",
    ):
        env = started()
        threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            env.step(bash(script))
            time.sleep(1)
        except KeyboardInterrupt:
            assert env.state().step_count == 0, "it was held back until the step had ended"
        else:
            raise AssertionError("it was swallowed")


if __name__ == "__main__":
    seen("true")
    # A thread's stack counts against this cap though it is hardly used, so there the peak decides.
    if sys.platform == "linux" and sys.argv[1] != "many_threads":
        cap = psutil.Process().memory_info().data + SPARE_BYTES
        resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
    HAZARDS[sys.argv[1]]()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (
        1024 if sys.platform == "linux" else 1
    )
    assert peak < SPARE_BYTES, f"it took {peak >> 20} MiB"
