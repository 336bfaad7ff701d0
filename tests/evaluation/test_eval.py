import json

import pytest

from evaluation.support import (
    FIXES,
    HIDDEN_TASK,
    KEY,
    assert_nothing_leaked,
    cli,
    keys_in,
    lines_of,
    solver,
    timeless,
)
from linuxops_env import load_catalog
from linuxops_env.agents import chat
from linuxops_env.evaluation import store
from linuxops_env.evaluation.records import Run
from linuxops_env.server.budget import MemoryBudget
from linuxops_env.server.run import running_in_background
from linuxops_env.tasks.repair.world import RepairWorld
from scripted_endpoint import by_turn, calls, refuses, says

ORACLE = ("eval", "--agent", "oracle", "--concurrency", 1)
AUDIT = ("--tasks", "security_audit")


def everything_in(directory):
    return "".join(path.read_text(encoding="utf-8") for path in directory.iterdir())


def test_the_oracle_passes_a_suite_and_a_second_run_plays_nothing(tmp_path):
    assert "100.0% [56.6, 100.0]" in cli(*ORACLE, "--suite", "classic", "--out", tmp_path).text
    before = (tmp_path / "episodes.jsonl").read_bytes()
    assert "Playing 0 episodes" in cli(*ORACLE, "--suite", "classic", "--out", tmp_path).text
    assert (tmp_path / "episodes.jsonl").read_bytes() == before


def test_a_server_gives_the_same_records_and_repeats_of_random_play_differ(tmp_path):
    command = ("eval", "--agent", "random", "--tasks", "log_audit,triage_easy", "--repeats", 2)
    cli(*command, "--concurrency", 1, "--out", tmp_path / "here")
    with running_in_background(load_catalog()) as url:
        cli(*command, "--url", url, "--out", tmp_path / "there")
        real = cli(*command, "--url", url, "--backend", "real", "--out", tmp_path / "x", status=1)
        assert "real" in cli("baseline", "--url", url, "--backend", "real", status=1).text
    assert "real" in real.text and not (tmp_path / "x").exists()
    assert timeless(tmp_path / "here") == timeless(tmp_path / "there")
    records = lines_of(tmp_path / "here/episodes.jsonl")
    assert len({json.dumps(record["steps"]) for record in records}) == 4


def test_a_server_with_no_room_is_asked_again(tmp_path, monkeypatch):
    waits = []
    monkeypatch.setattr(MemoryBudget, "_has_room", lambda _: bool(waits))
    monkeypatch.setattr("tenacity.nap.time", type("Clock", (), {"sleep": waits.append}))
    with running_in_background(load_catalog()) as url:
        assert "Episodes scored 1" in cli(*ORACLE, *AUDIT, "--url", url, "--out", tmp_path).text
    assert len(waits) == 1


def test_a_model_is_scored_with_its_tokens_and_never_told_the_answer(tmp_path, endpoint):
    endpoint.replies.append(solver)
    tasks = f"security_audit,log-error-count,{HIDDEN_TASK}"
    options = ("--temperature", 0, "--extra-body", '{"top_k": 5}')
    cli("eval", *endpoint.options, *options, "--tasks", tasks, "--out", tmp_path)
    episodes = {each.key.task_id: store.read(each) for each in store.load(tmp_path).outlines}
    assert {task_id: (e.score, e.ending) for task_id, e in episodes.items()} == {
        "security_audit": (1, "solved"),
        "log-error-count": (1, "submitted"),
        HIDDEN_TASK: (0, "no_command"),
    }
    assert episodes["security_audit"].tokens("prompt_tokens") == 300
    assert episodes["security_audit"].messages[-1]["role"] == "tool"
    assert all((r["temperature"], r["top_k"]) == (0, 5) for r in endpoint.requests)
    assert_nothing_leaked(endpoint.requests)


def test_an_endpoint_error_is_not_a_zero_and_is_tried_again(tmp_path, endpoint, monkeypatch):
    monkeypatch.setattr(chat, "RETRIES", 0)
    endpoint.replies += [calls(*FIXES), calls(FIXES[0]), refuses(503, "down"), calls(*FIXES)]
    command = ("eval", *endpoint.options, *AUDIT, "--seeds", 2, "--concurrency", 1)
    shown = cli(*command, "--out", tmp_path, status=1).text
    assert "100.0%" in shown and "Episodes scored 1 Endpoint errors 1" in shown
    (failed,) = lines_of(tmp_path / "errors.jsonl")
    assert (failed["status"], failed["score"], len(failed["steps"])) == ("endpoint_error", None, 1)
    assert "Episodes scored 2 Endpoint errors 0" in cli(*command, "--out", tmp_path).text
    assert len(endpoint.requests) == 4


@pytest.mark.logs_errors
def test_a_fault_of_the_environment_is_not_a_zero_and_many_stop_the_run(tmp_path, monkeypatch):
    monkeypatch.setattr(RepairWorld, "act", lambda *_: 1 / 0)
    result = cli(*ORACLE, *AUDIT, "--seeds", 50, "--out", tmp_path, status=1)
    assert "stopped after 10 errors in a row" in result.text
    shown = cli("report", tmp_path).text
    assert "Pass rate [95% interval] - " in shown
    assert "Environment errors 10 Not yet played 40" in shown


def test_episodes_that_always_fail_do_not_hold_up_the_rest(tmp_path, endpoint, monkeypatch):
    monkeypatch.setattr("linuxops_env.evaluation.run.MAX_ERRORS_IN_A_ROW", 1)
    blocked = refuses(400, "blocked")
    endpoint.replies += [calls(*FIXES), blocked, calls(*FIXES), blocked]
    command = ("eval", *endpoint.options, *AUDIT, "--seeds", 3, "--concurrency", 1)
    for _ in range(2):
        cli(*command, "--out", tmp_path, status=1)
    assert [seed for _, seed, _ in keys_in(tmp_path)] == [0, 2]


def test_a_faults_id_is_in_its_record_and_in_no_request(tmp_path, endpoint):
    endpoint.replies += [calls(("bash", {"script": "uptime"})), calls(("submit", {}))]
    cli("eval", *endpoint.options, "--tasks", "fault/*", "--limit", 1, "--out", tmp_path)
    ((task_id, _, _),) = keys_in(tmp_path)
    assert task_id.startswith("fault/")
    assert task_id.removeprefix("fault/") not in json.dumps(endpoint.requests)


def test_a_wrong_model_stops_at_once_and_can_be_put_right_in_place(tmp_path, endpoint):
    endpoint.replies += [refuses(404, "no such model"), calls(*FIXES)]
    command = ("eval", *endpoint.options, *AUDIT, "--seeds", 2, "--concurrency", 1)
    assert (
        "'typo' was refused" in cli(*command, "--model", "typo", "--out", tmp_path, status=1).text
    )
    cli(*command, "--out", tmp_path)
    assert len(endpoint.requests) == 3


def test_no_key_or_salt_reaches_a_record(tmp_path, endpoint):
    endpoint.replies += [refuses(400, f"bad request from {KEY}"), says(f"Your key is {KEY}.")]
    url = endpoint.url.replace("//", "//user:url-password@") + "?key=query-secret"
    command = ("eval", *endpoint.options, "--base-url", url, "--suite", "classic", "--limit", 2)
    result = cli(*command, "--salt", "private-salt", "--out", tmp_path, status=1)
    cli("report", tmp_path, "--csv", tmp_path / "all.csv")
    stored = everything_in(tmp_path) + result.output
    assert "Your key is [key]" in stored and "bad request from [key]" in stored
    assert not [s for s in (KEY, "url-password", "query-secret", "private-salt") if s in stored]


def test_a_download_token_is_not_sent_to_an_endpoint_named_by_a_flag(
    tmp_path, endpoint, monkeypatch
):
    endpoint.replies.append(calls(*FIXES))
    monkeypatch.delenv("API_KEY")
    monkeypatch.setenv("HF_TOKEN", "token")
    cli("eval", *endpoint.options, *AUDIT, "--out", tmp_path / "a")
    cli("eval", *endpoint.options, *AUDIT, "--api-key-var", "HF_TOKEN", "--out", tmp_path / "b")
    assert endpoint.keys == ["Bearer none", "Bearer token"]


def test_a_token_that_triage_masks_is_masked_in_the_messages_too(tmp_path, endpoint):
    token = "hf_" + "aB3" * 11
    diagnosis = calls(("submit_diagnosis", {"text": f"The token {token} expired."}))
    endpoint.replies.append(by_turn(diagnosis, calls(("submit", {}))))
    cli("eval", *endpoint.options, "--tasks", "triage_easy", "--out", tmp_path)
    assert token not in everything_in(tmp_path)
    cli("replay", tmp_path, "--concurrency", 1)


def test_half_an_emoji_in_a_reply_is_stored(tmp_path, endpoint):
    endpoint.replies += [says("Hm \ud83d\u2028."), calls(*FIXES)]
    cli("eval", *endpoint.options, *AUDIT, "--out", tmp_path)
    assert lines_of(tmp_path / "episodes.jsonl")[0]["messages"][2]["content"] == "Hm ?\u2028."


def test_a_run_can_grow_but_not_become_another(tmp_path):
    command = (*ORACLE, "--suite", "classic", "--out", tmp_path)
    cli(*command, "--limit", 1)
    cli(*command, "--limit", 2, "--repeats", 2)
    assert len(keys_in(tmp_path)) == len(set(keys_in(tmp_path))) == 4
    before = everything_in(tmp_path)
    assert "agent is 'oracle', not 'random'" in cli(*command, "--agent", "random", status=2).text
    assert "salted is False" in cli(*command, "--salt", "x", status=2).text
    assert "repeat 1, which" in cli(*command, status=2).text
    assert everything_in(tmp_path) == before


def test_a_second_writer_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "_LOCK_SECONDS", 0)
    with store.writing(tmp_path, Run(agent="oracle")):
        assert "another process" in cli(*ORACLE, *AUDIT, "--out", tmp_path, status=2).text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ((), "name a --suite"),
        (("--suite", "tset"), "unknown suite 'tset'"),
        (("--suite", "classic", "--tasks", "shell"), "the suite has no instance of shell"),
        (("--suite", "classic", "--seeds", 2), "a suite has its own seeds"),
        ((*AUDIT, "--salt", "x"), "a salt needs a --suite"),
        ((*AUDIT, "--model", "m"), "did you mean --agent llm?"),
        ((*AUDIT, "--extra-body", "{"), "--extra-body is not JSON"),
        ((*AUDIT, "--url", "localhost"), "must start with http://"),
        (("--tasks", "triage_easy", "--backend", "real"), "triage tasks have no host"),
    ],
)
def test_a_mistake_is_named_and_writes_nothing(tmp_path, options, message):
    assert message in cli(*ORACLE, *options, "--out", tmp_path / "run", status=2).text
    assert not (tmp_path / "run").exists()
