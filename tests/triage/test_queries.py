import json
import os
import subprocess
import sys

import pytest

from linuxops_env import LinuxOpsEnv
from linuxops_env.tasks.triage.world import KNOWN_CAUSES
from linuxops_env.telemetry.causes import CAUSES


def test_filters_narrow_the_logs_and_pages_hold_each_line_once(start):
    episode = start("triage_hard")
    head, *lines = episode.rows("query_logs", service="Model Server", level="WARNING", since="2h")
    for page in range(2, head["pages"] + 1):
        lines += episode.rows(
            "query_logs", service="model-server", level="warn", since="2h", page=page
        )[1:]
    signals = episode.truth.signals
    assert [line["id"] for line in lines][::-1] == [
        log.id
        for log in signals.logs
        if log.service == "model-server"
        and log.level in ("warn", "error")
        and log.time >= signals.now - 7200
    ]
    assert lines
    head, *found = episode.rows("query_logs", text="STATUS=200 post", page=2)
    assert head["pages"] > 1
    assert all("POST" in line["message"] and "status=200" in line["message"] for line in found)


def test_a_metric_comes_in_detail_within_the_range(start):
    episode = start("incident/gpu_out_of_memory")
    _, series = episode.rows("query_metrics", metric="worker_exits", since="2h")
    values = list(series["points"].values())
    assert len(values) == 25
    assert values[0] == 0 < values[-1]


@pytest.mark.parametrize(
    ("command", "args", "message"),
    [
        ("query_logs", {"service": "db; rm -rf /"}, "shell syntax"),
        ("query_logs", {"service": "$(id)"}, "shell syntax"),
        ("query_metrics", {"metric": "../../etc/passwd"}, "'../'"),
        ("submit_diagnosis", {"signal_ids": ["log-\0"]}, "NUL"),
        ("submit_fix", {"actions": [{"action": "quarantine", "target": "`x`"}]}, "shell syntax"),
        ("query_logs", {"service": "billing"}, "the services are gateway"),
        ("query_logs", {"since": "yesterday"}, "cannot read the time"),
        ("query_logs", {"since": "10m", "until": "20m"}, "later than"),
        ("query_logs", {"page": 999}, "no page 999"),
        ("query_logs", {"limit": 5}, "limit: Extra inputs"),
        ("query_metrics", {"metric": "joy"}, "unknown metric"),
        ("submit_diagnosis", {"text": " "}, "empty"),
        ("submit_diagnosis", {"text": "x" * 8001}, "at most 8000"),
        (
            "submit_diagnosis",
            {"cause": "retry_storm", "signal_ids": ["log-0"]},
            "no signal has the id",
        ),
        ("submit_fix", {"actions": [{"action": "rerun_job", "target": "x"}]}, "feature-refresh"),
        ("submit_fix", {"actions": [{"action": "rollback"}]}, "rollback CHANGE_ID"),
        ("bash", {"script": "ls"}, "unknown command"),
    ],
)
def test_bad_input_is_refused_and_uses_up_no_submission(start, command, args, message):
    episode = start("triage_easy")
    assert message in episode.do(command, **args).error
    assert episode.diagnose().error is None
    assert episode.do("submit_fix", text="no action").error is None


@pytest.mark.parametrize("cause", KNOWN_CAUSES)
def test_nothing_before_the_end_names_the_cause(start, cause):
    episode = start(f"incident/{cause}")
    seen = [episode.do(name) for name in ("list_alerts", "list_changes", "query_logs")]
    guess = "retry_storm" if cause == "false_alarm" else "false_alarm"
    seen.append(episode.do("submit_diagnosis", cause=guess))
    shown = [*seen, episode.first, episode.env.state(), episode.env.grade()]
    text = "".join(record.model_dump_json() for record in shown)
    assert cause not in text
    assert KNOWN_CAUSES[cause] not in text
    assert episode.grade().task_id == f"incident/{cause}"


def test_the_answer_to_a_submission_is_the_same_whether_it_is_right_or_wrong(start):
    right, wrong = start("incident/poison_message"), start("incident/poison_message")
    said = right.do("submit_diagnosis", cause="poison_message").model_dump_json()
    guess = wrong.do("submit_diagnosis", cause="retry_storm").model_dump_json()
    assert said.replace("poison_message", "retry_storm") == guess
    item = right.truth.repair[0].target
    seen = right.do("submit_fix", text=f"quarantine {item}").model_dump_json()
    guess = wrong.do("submit_fix", text="quarantine msg-000000").model_dump_json()
    assert seen.replace(item, "msg-000000") == guess


def test_red_herrings_are_other_instances_causes_and_victims_are_loudest(start):
    alarms = {cause.alarm.alert: cause.id for cause in CAUSES.values()}
    mimicked = set()
    for seed in range(60):
        truth = start("triage_hard", seed).truth
        (herring,) = [alert for alert in truth.signals.alerts if alert.id in truth.herrings]
        assert alarms[herring.name] != truth.cause
        mimicked.add(alarms[herring.name])
        assert max(truth.signals.alerts, key=lambda a: a.notifications).service not in truth.faulty
    assert mimicked == set(CAUSES)
    assert not start("triage_easy").truth.herrings


def test_another_process_sees_the_same_bytes():
    script = (
        "from linuxops_env import LinuxOpsEnv as E; e = E('triage_hard'); e.reset(seed=5)\n"
        "print(e.step({'command': 'query_logs', 'args': {'level': 'warn'}}).model_dump_json())"
    )
    env = LinuxOpsEnv("triage_hard")
    env.reset(seed=5)
    here = env.step({"command": "query_logs", "args": {"level": "warn"}})
    variables = {**os.environ, "PYTHONHASHSEED": "7"}
    there = subprocess.check_output([sys.executable, "-c", script], env=variables)
    assert json.loads(there) == here.model_dump(mode="json")


def test_the_real_back_end_is_refused():
    with pytest.raises(ValueError, match="no host"):
        LinuxOpsEnv("triage_easy", backend="real").reset()
