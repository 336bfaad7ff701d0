"""report, replay and export, mostly on a stored run of format 1."""

import csv
import hashlib
import json
import shutil
from pathlib import Path

import pytest

from evaluation.runs import Page, oracle_run, rewrite
from evaluation.support import FIXES, HIDDEN_TASK, cli, lines_of, need_twin
from linuxops_env import LinuxOpsEnv, __version__, load_suite
from linuxops_env.agents.prompts import briefing
from scripted_endpoint import calls, refuses, says

SAMPLE = Path(__file__).with_name("samples") / "run-v1"
MARKUP = '</pre><script>alert(1)</script><img src=x onerror="a()"> [bold]{{ 7*7 }}\x1b[2J'


@pytest.fixture
def sample(tmp_path):
    """security_audit on seed 0 passes twice. On seed 1 it passes, then springs a trap for 0.

    Seed 2 has one endpoint error, and its repeat is not yet played.
    """
    return shutil.copytree(SAMPLE, tmp_path / "sample")


def test_the_figures_of_a_stored_run(sample):
    shown = cli("report", sample).text
    assert "Pass rate [95% interval] 75.0%" in shown
    assert "Instances 2 Episodes scored 4 Endpoint errors 1 Environment errors 0" in shown
    assert "Not yet played 1 Episodes with a trap sprung 1" in shown
    assert "sample 2 2 100.0% [34.2, 100.0] 50.0%" in shown
    page = Page(sample / "report.html")
    assert page.tags.count("details") == 5 and page.tags.count("svg") == 5
    assert "sample is incomplete" in page.text and "/etc/sudoers" in page.text


def test_runs_are_compared_on_the_instances_that_they_share(sample, tmp_path):
    (sample / "run.json").write_text(
        (SAMPLE / "run.json").read_text().replace("0.1.0", __version__)
    )
    others = oracle_run(tmp_path / "oracle", seeds=5), oracle_run(tmp_path / "apart", "log_audit")
    paired = cli("report", sample, *others).text.partition("Paired comparison")[2]
    assert "oracle 2 +25.0%" in paired and "apart 0 - -" in paired
    assert Page(sample / "report.html").tags.count("details") == 11
    assert not (tmp_path / "oracle/report.html").exists()


def test_runs_of_different_suite_versions_are_not_paired(tmp_path):
    runs = [oracle_run(tmp_path / name) for name in ("first", "same", "later")]
    for directory, version in zip(runs, (1, 1, 2), strict=True):
        run = json.loads((directory / "run.json").read_text())
        (directory / "run.json").write_text(json.dumps(run | {"suite_version": version}))
    paired = cli("report", *runs).text.partition("Paired comparison")[2]
    assert "later 0 - -" in paired and "same 0" not in paired


def test_a_models_text_stays_text(tmp_path, endpoint):
    actions = calls(("bash", {"script": f"echo '{MARKUP}'"}), (MARKUP, {}), ("submit", {}))
    endpoint.replies += [says(MARKUP), actions, refuses(400, MARKUP)]
    name = f"=SUM(1) {MARKUP}"
    options = ("--tasks", "security_audit", "--seeds", 2, "--concurrency", 1, "--model", name)
    cli("eval", *endpoint.options, *options, "--out", tmp_path, status=1)
    shown = cli("report", tmp_path, "--csv", tmp_path / "all.csv").output
    assert "[bold]" in shown and "\x1b" not in shown
    page = Page(tmp_path / "report.html")
    assert not {"script", "img", "link", "a"} & set(page.tags)
    assert not {"src", "href", "onerror"} & page.attributes
    assert page.text.count(MARKUP.replace("\x1b", r"\x1b")) >= 4
    with (tmp_path / "all.csv").open(newline="") as file:
        scored, failed = csv.DictReader(file)
    assert scored["agent"] == f"'{name}"
    assert (scored["score"], failed["score"], float(scored["total_reward"])) == ("0.0", "", -0.12)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda records: records[1].update(version=2, new=1), "line 2 of {} has format 2"),
        (lambda records: records[1].update(score="high"), "line 2 of {} is damaged: score"),
        (lambda records: records.append(records[0]), "{} holds security_audit, seed 0, repeat 0"),
    ],
)
def test_a_record_that_cannot_be_trusted_is_named(sample, change, message):
    rewrite(sample, change)
    assert message.format(sample / "episodes.jsonl") in cli("report", sample, status=2).text


def test_a_directory_without_a_run_is_named(tmp_path):
    for command in (["report"], ["replay"], ["export", "chat"]):
        assert "holds no run" in cli(*command, tmp_path, status=2).text


def test_replay_confirms_scores_and_finds_a_changed_one(tmp_path):
    oracle_run(tmp_path, f"security_audit,log-error-count,{HIDDEN_TASK}")
    assert cli("replay", tmp_path, "--concurrency", 1).text.startswith("3 of 3 scores confirmed")
    rewrite(tmp_path, lambda records: records[0]["steps"][1]["action"]["args"].update(mode="644"))
    shown = cli("replay", tmp_path, "--concurrency", 1, status=1).text
    assert "recorded 1.000 (pass), now 0.667 (fail); first differs at step 2" in shown
    assert "2 of 3 scores confirmed" in shown


@pytest.mark.slow
def test_replay_counts_the_passes_that_hold_on_real_debian(tmp_path):
    need_twin()
    oracle_run(tmp_path, "security_audit,log-error-count,triage_easy")
    rewrite(tmp_path, lambda records: records[1]["steps"].pop(0))
    shown = cli("replay", tmp_path, "--backend", "real", status=1).text
    assert "1 of 2 simulated passes hold on real Debian" in shown
    assert "1 triage episodes were left out" in shown


def test_chat_rows_end_with_the_assistant_and_match_the_stored_ones(sample):
    rows = [json.loads(line) for line in cli("export", "chat", sample).stdout.splitlines()]
    stored = lines_of(SAMPLE.with_name("chat-v1.jsonl"))[0]
    assert len(rows) == 4 and {**rows[0], "tools": None} == {**stored, "tools": None}
    assert all(row["messages"][-1]["role"] == "assistant" and row["tools"] for row in rows)
    assert len(cli("export", "chat", sample, "--passed").stdout.splitlines()) == 3


def test_the_oracles_steps_become_tool_calls(tmp_path):
    run, out = oracle_run(tmp_path / "run"), tmp_path / "chat.jsonl"
    cli("export", "chat", run, "--style", "transformers", "--out", out)
    made = [c["function"] for m in lines_of(out)[0]["messages"] for c in m.get("tool_calls", ())]
    assert [call["arguments"]["path"] for call in made] == [args["path"] for _, args in FIXES]
    assert "exists" in cli("export", "chat", run, "--out", out, status=2).text


def test_chat_metadata_has_the_id_that_was_shown_and_a_key_to_group_by(tmp_path):
    tasks = ["fault/unit-masked", "incident/retry_storm", "log_audit"]
    run = oracle_run(tmp_path, ",".join(tasks))
    hidden, true = (
        [
            json.loads(line)["metadata"]
            for line in cli("export", "chat", run, *o).stdout.splitlines()
        ]
        for o in ((), ("--true-ids",))
    )
    assert [row["task_id"] for row in true] == tasks
    assert "unit-masked" not in str(hidden) and "retry_storm" not in str(hidden)
    keys = [hashlib.sha256(task_id.encode()).hexdigest()[:12] for task_id in tasks[:2]]
    assert [row["task_key"] for row in hidden[:2]] == keys and hidden[2] == true[2]


def test_a_trajectory_pairs_each_call_with_its_result(sample, tmp_path):
    cli("export", "atif", sample, "--out", tmp_path / "atif")
    trajectory = json.loads((tmp_path / "atif/security_audit-0-0.json").read_text())
    acted = trajectory["steps"][2:]
    assert [step["tool_calls"][0]["arguments"] for step in acted] == [args for _, args in FIXES]
    assert all(step["observation"]["results"][0]["source_call_id"] == "c0" for step in acted)
    assert trajectory["extra"]["reward"] == 1
    assert trajectory["final_metrics"]["total_completion_tokens"] == 30


def test_prompts_are_what_a_model_is_first_shown_in_the_salted_suite():
    tasks = "log_audit,log-error-count,triage_easy,mixed/easy"
    options = ("--suite", "test", "--salt", "s", "--tasks", tasks, "--limit", 4)
    rows = [json.loads(line) for line in cli("export", "prompts", *options).stdout.splitlines()]
    assert rows[0].keys() == lines_of(SAMPLE.with_name("prompts-v1.jsonl"))[0].keys()
    assert {row["task_id"] for row in rows} == set(tasks.split(","))
    salted = {(each.task_id, each.seed) for each in load_suite("test", salt="s").instances}
    for row in rows:
        assert (row["task_id"], row["seed"]) in salted
        with LinuxOpsEnv() as env:
            first = env.reset(row["task_id"], row["seed"]).observation
        assert row["prompt"][1]["content"] == briefing(first)
