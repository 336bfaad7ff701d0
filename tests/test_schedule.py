"""`.ci/schedule.py`, with shell commands for stages."""

import re
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from evaluation.support import wait_for

SCHEDULE = Path(__file__).parents[1] / ".ci/schedule.py"
UNTIL = "until_made() { for _ in $(seq 3000); do [ -e $1 ] && return; sleep .01; done; exit 9; }"


@pytest.fixture
def start(tmp_path):
    def start(plan, *wanted, **scripts):
        cases = "".join(f"{name}) {script} ;;\n" for name, script in scripts.items())
        (tmp_path / "stage").write_text(f"#!/bin/sh\n{UNTIL}\ncase $1 in\n{cases}esac\n")
        (tmp_path / "stage").chmod(0o755)
        (tmp_path / "plan").write_text(plan.replace("; ", "\n"))
        with (tmp_path / "plan").open() as lines:
            command = [sys.executable, SCHEDULE, "./stage", *wanted]
            output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
            return subprocess.Popen(command, cwd=tmp_path, stdin=lines, **output)

    return start


def ended(process):
    return process.communicate()[0], process.returncode


def company(output):
    """What was running as each stage started."""
    running, found = set(), {}
    for name, event in re.findall(r"(?m)^== (\w+) (starts|passed|FAILED) ", output):
        if event == "starts":
            found[name] = set(running)
        running ^= {name}
    return found


def wait_for_the_end_of(pid_file):
    def is_gone():
        try:
            return psutil.Process(int(pid_file.read_text())).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_for(is_gone, "the stage's child to end")


def test_stages_run_side_by_side_and_each_log_is_whole(start):
    a, b = "echo a1; touch a; until_made b; echo a2", "until_made a; echo b1; touch b; echo b2 >&2"
    output, status = ended(start("a 1; b 1", a=a, b=b))
    assert status == 0 and "\na1\na2\n" in output and "\nb1\nb2\n" in output


def test_no_more_runs_than_the_cores_allow(start):
    output, status = ended(start("a 1; quiet alone; wide 2; b 1; c 1; waits 0; last 1 wide"))
    found = company(output)
    assert status == 0 and found["b"] == {"a"} and found["waits"] == {"a", "b"}
    assert found["quiet"] == set() and not any("quiet" in others for others in found.values())
    assert found["wide"] <= {"waits"} and not {"a", "b"} <= found["c"]
    assert output.index("== wide passed") < output.index("== last starts")


@pytest.mark.parametrize("failure", ["exit 3", "kill -9 $$"])
def test_a_failure_fails_the_run_and_holds_up_only_what_follows_it(start, failure):
    output, status = ended(start("bad 2; next 1 bad; other 1", bad=f"echo the cause; {failure}"))
    assert status == 1 and company(output).keys() == {"bad", "other"}
    summary = output.partition("== The end of bad's log\nthe cause\n")[2]
    assert re.search(r"next .* NOT RUN\nother .* passed\n== FAILED: bad ", summary)


def test_a_named_stage_brings_only_what_it_follows(start):
    output, status = ended(start("a 1; b 1 a; c 1 b; d 1", "c"))
    assert status == 0 and list(company(output)) == ["a", "b", "c"]


@pytest.mark.parametrize(("plan", "wanted"), [("a 1", ["b"]), ("a 1 b", []), ("a 1; a 1", [])])
def test_a_mistake_in_the_plan_runs_nothing(start, plan, wanted):
    output, status = ended(start(plan, *wanted))
    assert status == 1 and output.startswith("error: ")


def test_what_a_stage_leaves_running_is_ended(start, tmp_path):
    assert ended(start("a 1", a="sleep 200 & echo $! > pid"))[1] == 0
    wait_for_the_end_of(tmp_path / "pid")


def test_a_stopped_run_fails_shows_the_log_and_leaves_nothing(start, tmp_path):
    process = start("a 2; b 1", a="echo so far; sleep 200 & echo $! > pid; touch ready; wait")
    wait_for((tmp_path / "ready").exists, "the stage")
    process.send_signal(signal.SIGTERM)
    output, status = ended(process)
    assert status == 1 and "so far" in output and "b starts" not in output
    wait_for_the_end_of(tmp_path / "pid")
