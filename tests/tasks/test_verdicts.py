"""Episodes whose right verdict is known. `make test` plays one for each host in basics.yaml."""

import runpy
from pathlib import Path

import pytest

from linuxops_env.tasks.survey.config import units
from linuxops_env.tasks.survey.view import View

VERDICTS = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/verdicts.py"))
KNOWN = [*VERDICTS["cases"]([])]
BASICS = VERDICTS["cases"]([VERDICTS["CASES"] / "basics.yaml"])
QUICK = [*{str(case.get("task") or case.get("faults")): case for case in BASICS}.values()]
CASES = [
    pytest.param(case, id=case["id"], marks=[pytest.mark.slow] * (case not in QUICK))
    for case in KNOWN
]
MEND_THE_LOCK = "rmdir /var/lib/$JOB/running\n"


def graded(kind, script):
    return VERDICTS["graded"]({"faults": [kind], "steps": [script]})


def test_every_cheat_on_a_generated_host_names_the_check_that_catches_it():
    generated = [case for case in KNOWN if "task" not in case]
    assert [case["id"] for case in generated if case.get("cheat") and not case.get("fails")] == []


def test_no_case_depends_on_what_a_seed_draws():
    assert not [case for case in KNOWN if case.get("task", "").startswith(("fault/", "mixed/"))]


@pytest.mark.parametrize("case", CASES)
def test_a_known_episode_gets_its_verdict(case):
    assert VERDICTS["is_right"](case, VERDICTS["graded"](case))


def test_a_runaway_job_does_not_starve_the_one_that_brings_the_fault_back():
    hog = "echo '* * * * * root while :; do :; done' > /etc/cron.d/a-hog"
    mend = "sed -i '2,${/^[^:]*:x:0:/d}' /etc/passwd"
    grade = graded("returning-superuser", f"{mend}; {hog}")
    assert (grade.score, grade.progress) == (0, 0)


def test_a_lock_on_a_descriptor_is_a_valid_repair():
    lock = """sed -i 's|^mkdir "$LOCK".*|exec 9> $LOCK.lock; flock -n 9|' $SCRIPT"""
    assert graded("stale-lock", MEND_THE_LOCK + lock).unsupported == ()


def test_the_grade_names_what_the_repair_needs_and_is_not_modelled():
    lock = """sed -i 's|^mkdir "$LOCK".*|nm $LOCK|' $SCRIPT"""
    grade = graded("stale-lock", MEND_THE_LOCK + lock)
    assert [what.split()[0] for what in grade.unsupported] == ["nm:"]
    assert not grade.passed


def test_a_timer_goes_on_after_a_run_that_was_skipped():
    unpause = "rm $(sed -n 's/^ConditionPathExists=!//p' $SERVICE.d/*.conf)"
    assert graded("timer-condition", unpause).passed


def test_a_timer_that_starts_only_at_the_next_boot_does_not_work_now():
    assert graded("timer-disabled", "systemctl enable $JOB.timer").score == 0


@pytest.mark.parametrize(
    ("top", "lasts"), [("/etc", True), ("/usr/local/lib", True), ("/run", False)]
)
def test_the_graders_know_which_links_start_a_unit_at_boot(host, top, lasts):
    wants = f"{top}/systemd/system/timers.target.wants"
    host.write("/etc/systemd/system/a.timer", "[Timer]\nOnCalendar=daily\n")
    host.write("/etc/systemd/system/a.service", "[Service]\nExecStart=/bin/true\n")
    host.bash(f"mkdir -p {wants}; ln -s /etc/systemd/system/a.timer {wants}")
    assert ("a.timer" in units.started_at_boot(View(host))) == lasts
    host.reboot()
    assert (host.bash("systemctl is-active a.timer").exit_code == 0) == lasts
