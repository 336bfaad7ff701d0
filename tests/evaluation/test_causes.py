"""Mixed tasks, broken down by the kinds of fault that each instance drew."""

from evaluation.runs import SAMPLES, oracle_run, reported, write_run
from evaluation.support import lines_of
from linuxops_env.tasks.catalog import built_in

SITE, API = "the site serves its pages", "the API answers"


def older_record(**fields):
    return lines_of(SAMPLES / "run-0.1.0/episodes.jsonl")[-1] | fields


def test_a_record_names_the_causes_that_are_on_the_host(tmp_path):
    oracle_run(tmp_path, "mixed/medium,security_audit")
    records = {record["task_id"]: record for record in lines_of(tmp_path / "episodes.jsonl")}
    assert records["security_audit"]["causes"] is None
    causes = records["mixed/medium"]["causes"]
    assert causes and causes == built_in().get("mixed/medium").scenario(0).causes
    mixed, other = reported(tmp_path)[2]
    assert mixed["causes"] == mixed["causes_mended"] == " | ".join(sorted(causes))
    assert other["causes"] == ""


def test_the_causes_in_a_run_of_the_first_release_are_never_guessed(tmp_path):
    records = [older_record(), older_record(task_id="mixed/own")]
    shown, page, rows = reported(write_run(tmp_path / "run", records, release="0.1.0"))
    assert [row["causes"] for row in rows] == ["(not known)", "(not known)"]
    for text in (shown, page):
        assert "(not known) 2 0 100.0% [34.2, 100.0] 1.000 [0.342, 1.000] - - -" in text


def test_a_cause_is_mended_or_not_only_where_its_symptom_tells(tmp_path):
    def failed(seed, causes, goals):
        checks = [{"name": n, "kind": "goal", "passed": p, "reason": ""} for n, p in goals.items()]
        grade = {"score": 0, "passed": False, "checks": checks}
        return older_record(seed=seed, causes=causes, score=0, passed=False, grade=grade)

    causes = {"web-a": SITE, "web-b": SITE, "api-c": API}
    records = [
        failed(0, causes, {SITE: True, API: False}),
        failed(1, causes, {SITE: False, API: True}),
        failed(2, {}, {SITE: False}),
        older_record(seed=3, causes={"api-c": API}, status="agent_error", score=None, grade=None),
    ]
    shown, page, rows = reported(write_run(tmp_path / "run", records))
    nothing = "0.0% [0.0, 65.8] 0.000 [0.000, 0.658]"
    for text in (shown, page):
        assert f"api-c 2 1 {nothing} 1 1 0 web-a 2 0 {nothing} 1 0 1 web-b" in text
        assert "(nothing wrong) 1 0 0.0%" in text
    assert "Cause web-b: unclear" in page
    assert [(row["causes"], row["causes_mended"], row["causes_not_mended"]) for row in rows] == [
        ("api-c | web-a | web-b", "web-a | web-b", "api-c"),
        ("api-c | web-a | web-b", "api-c", ""),
        ("(nothing wrong)", "", ""),
        ("api-c", "", ""),
    ]
