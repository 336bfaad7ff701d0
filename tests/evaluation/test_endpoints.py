"""`eval` against endpoints that act as the real ones do."""

import email.utils
import json
import threading
import time

import pytest

from evaluation.support import FIXES, cli, scored_and_errors
from linuxops_env.adapters.rollout import Rollout
from linuxops_env.agents import chat
from linuxops_env.agents.completions import Reply
from scripted_endpoint import by_turn, calls, refuses, says

SOLVES = calls(*FIXES)
NO_TOOLS = refuses(400, "this model does not support tools")
BAD_CALL = refuses(400, "Failed to call a function.", code="tool_use_failed")
IN_TEXT = by_turn(*(says(json.dumps({"command": name, "args": args})) for name, args in FIXES))


def broken_off(**error):
    status, body = says("Let me", "error")
    body["choices"][0].update(error)
    return status, body


def empty(finish_reason):
    status, body = says(None, finish_reason)
    return status, {**body, "usage": {"prompt_tokens": 100, "completion_tokens": 0}}


@pytest.fixture
def run(endpoint, tmp_path):
    def run(*replies, options=(), status=0):
        endpoint.replies += replies
        command = ("eval", *endpoint.options, "--tasks", "security_audit", "--concurrency", 1)
        result = cli(*command, *options, "--out", tmp_path, status=status)
        result.scored, result.errors = scored_and_errors(tmp_path)
        return result

    return run


@pytest.fixture
def waits(monkeypatch):
    waits = []
    monkeypatch.setattr("tenacity.nap.time", type("Clock", (), {"sleep": waits.append}))
    return waits


@pytest.mark.parametrize(
    "fault",
    [
        broken_off(error={"code": 502, "message": "Provider disconnected"}),
        broken_off(),
        (200, {"error": {"code": 429, "message": "Provider is busy"}}),
        says("Let me", "insufficient_system_resource"),
        (200, b'{"choices": [{"mess'),
        empty("stop"),
        empty("length"),
        says("", None, reasoning="First I need to"),
        says(None, "function_call_filter: MALFORMED_FUNCTION_CALL"),
        broken_off(finish_reason="stop", native_finish_reason="MALFORMED_FUNCTION_CALL"),
        refuses(413, "Request too large on tokens per minute (TPM): Limit 6000"),
        BAD_CALL,
    ],
)
def test_an_endpoints_fault_is_retried_and_is_never_a_score(run, endpoint, fault):
    result = run(calls(FIXES[0]), fault, status=1)
    assert (result.scored, [e["status"] for e in result.errors]) == ([], ["endpoint_error"])
    assert endpoint.requests[1:] == [endpoint.requests[1]] * (1 + chat.RETRIES)
    endpoint.requests.clear()
    assert [e["score"] for e in run(SOLVES).scored] == [1]


@pytest.mark.parametrize(
    "block",
    [
        refuses(403, "Your input was flagged by moderation"),
        refuses(403, "Forbidden"),
        says(None, "content_filter"),
    ],
)
def test_moderation_costs_one_episode_its_score_and_the_run_goes_on(run, block):
    blocks = [block] * (3 if block[0] == 200 else 1)
    result = run(calls(FIXES[0]), *blocks, SOLVES, options=("--seeds", 2), status=1)
    assert [e["seed"] for e in result.errors + result.scored] == [0, 1]
    assert "key" not in result.errors[0]["error"]


def test_a_context_that_a_gateway_or_old_vllm_reports_with_200_is_cut(run, endpoint):
    long = calls(("bash", {"script": "seq 2000"}))
    within = broken_off(error={"code": 400, "message": "Input is too long for requested model."})
    full = says("I", "model_context_window_exceeded")
    empties = [empty("length")] * (1 + chat.RETRIES)
    assert run(long, within, full, *empties, SOLVES).scored[0]["score"] == 1
    sizes = [len(json.dumps(request)) for request in endpoint.requests[1:]]
    assert sizes[0] > sizes[1] > sizes[2] == sizes[-2] > sizes[-1]


def test_a_proxys_limit_in_bytes_is_not_the_models_context(run):
    result = run(calls(FIXES[0]), (413, b"<html>Request Entity Too Large</html>"), status=1)
    assert "too large for the endpoint" in result.errors[0]["error"]


def test_how_each_reply_ended_and_who_gave_it_is_recorded(run, endpoint):
    status, body = says("<think>Perhaps " + json.dumps({"command": "submit"}), "length")
    (episode,) = run((status, {**body, "model": "m-0613", "provider": "Acme"}), SOLVES).scored
    assert [(r["finish_reason"], r["model"], r["provider"]) for r in episode["replies"]] == [
        ("length", "m-0613", "Acme"),
        ("tool_calls", "scripted", None),
    ]
    assert "was cut off" in endpoint.requests[1]["messages"][-1]["content"]
    assert episode["score"] == 1


THOUGHT = "Shadow is readable."


@pytest.mark.parametrize(
    "fields",
    [
        {"reasoning_content": THOUGHT},
        {"reasoning": THOUGHT},
        {"reasoning_details": [{"type": "reasoning.text", "text": THOUGHT, "signature": "c2ln"}]},
        {"content": [{"type": "thinking", "thinking": [{"type": "text", "text": THOUGHT}]}]},
    ],
)
def test_a_turn_goes_back_as_it_came_and_its_reasoning_is_exported(run, endpoint, tmp_path, fields):
    first = calls(FIXES[0], **fields)
    turn = first[1]["choices"][0]["message"]
    turn["tool_calls"][0]["extra_content"] = {"google": {"thought_signature": "c2ln"}}
    turn["tool_calls"][0]["function"]["arguments"] = json.dumps(FIXES[0][1], indent=1)
    run(first, calls(*FIXES[1:], reasoning_content=""), SOLVES)
    assert endpoint.requests[1]["messages"][2] == turn
    for style in ("openai", "transformers"):
        row = json.loads(cli("export", "chat", tmp_path, "--style", style).stdout)
        assert row["messages"][2]["reasoning_content"] == THOUGHT
        assert not row["messages"][2]["content"]
    cli("report", tmp_path)


def test_an_endpoint_that_refuses_its_own_reasoning_is_not_sent_it(run, endpoint, caplog):
    def strict(request):
        if any("reasoning_content" in message for message in request["messages"]):
            return refuses(400, "property 'reasoning_content' is unsupported")
        return by_turn(*(calls(fix, reasoning_content=THOUGHT) for fix in FIXES))(request)

    (episode,) = run(strict).scored
    assert (episode["score"], episode["messages"][2]["reasoning_content"]) == (1, THOUGHT)
    assert len(endpoint.requests) == 4 and "refuses its own reasoning_content" in caplog.text


def test_a_token_that_triage_masks_is_masked_in_reasoning_too(endpoint, tmp_path):
    text = "The token hf_" + "aB3" * 11
    details = [{"type": "reasoning.text", "text": text}]
    diagnosis = calls(("submit_diagnosis", {"text": text}), reasoning_details=details)
    endpoint.replies.append(by_turn(diagnosis, calls(("submit", {}))))
    cli("eval", *endpoint.options, "--tasks", "triage_easy", "--out", tmp_path)
    assert "aB3aB3" not in (tmp_path / "episodes.jsonl").read_text()


def test_a_placeholder_key_and_an_api_version_stay_in_a_models_commands(run, endpoint, monkeypatch):
    monkeypatch.setenv("API_KEY", "password")
    echo = calls(("bash", {"script": "echo password 2024-10-21"}))
    url = f"{endpoint.url}?api-version=2024-10-21"
    (episode,) = run(echo, SOLVES, options=("--base-url", url)).scored
    assert episode["steps"][0]["observation"]["stdout"] == "password 2024-10-21\n"


def test_a_model_that_takes_only_max_completion_tokens_gets_that(run, endpoint):
    refusal = refuses(400, "'max_tokens' is not supported with this model.")
    run(refusal, *map(calls, FIXES), options=("--max-tokens", 99))
    limits = [{k: v for k, v in r.items() if k.startswith("max_")} for r in endpoint.requests]
    assert limits == [{"max_tokens": 99}, *[{"max_completion_tokens": 99}] * 3]


def test_a_reply_that_never_ends_times_out_and_is_asked_for_only_twice(run, endpoint, waits):
    def blanks():
        for _ in range(3000):
            yield b"\n"
            time.sleep(0.01)

    result = run(lambda _: (200, blanks()), options=("--timeout", 0.1), status=1)
    assert "gave up after 1 retry" in result.errors[0]["error"] and "--timeout" in result.text
    assert len(waits) == 1


def test_a_long_retry_after_is_waited_for_and_a_longer_one_is_told_truly(run, waits, caplog):
    date = email.utils.formatdate(time.time() + 600, usegmt=True)
    busy = [(*refuses(429, "busy"), {"Retry-After": wait}) for wait in ("300", date, "86400")]
    (error,) = run(*busy, status=1).errors
    assert waits == [300, pytest.approx(550, abs=50)] and "waiting 300 s" in caplog.text
    assert "asks for a wait of 86400 s" in error["error"] and "retries" not in error["error"]


def test_without_retry_after_a_rate_limit_is_waited_out_for_a_minute(run, waits):
    run((*refuses(429, "busy"), {}), status=1)
    assert 60 < sum(waits) < 90


@pytest.mark.parametrize("refusal", [BAD_CALL, NO_TOOLS, refuses(400, "odd tool")])
def test_tools_that_have_worked_are_never_turned_off(run, endpoint, refusal):
    endpoint.replies += [SOLVES, refusal]
    assert len(run(options=("--seeds", 3), status=1).errors) == 2
    assert len(run(options=("--seeds", 3), status=1).errors) == 4
    assert all("tools" in request for request in endpoint.requests)


@pytest.mark.parametrize("refusal", [NO_TOOLS, refuses(422, "tools: no such field")])
def test_tools_that_never_worked_give_way_to_text_and_that_is_said(run, endpoint, refusal):
    result = run(lambda r: refusal if "tools" in r else IN_TEXT(r), options=("--seeds", 2))
    assert result.text.count("playing in text") == 1
    assert [(e["score"], e["with_tools"]) for e in result.scored] == [(1, False)] * 2
    assert all(refusal[1]["error"]["message"] in e["tools_refused"] for e in result.scored)
    endpoint.requests.clear()
    run(options=("--seeds", 3))
    assert not any("tools" in request for request in endpoint.requests)


def test_a_refusal_waits_to_see_whether_a_request_beside_it_is_answered(run, endpoint):
    first, refused = threading.Lock(), threading.Event()

    def balanced(_request):
        if first.acquire(blocking=False):
            refused.wait(60)
            # Time for a request in text to arrive, if one were to be made.
            time.sleep(0.1)
            return SOLVES
        refused.set()
        return NO_TOOLS

    result = run(balanced, options=("--seeds", 2, "--concurrency", 2), status=1)
    assert (len(result.scored), len(result.errors)) == (1, 1)
    assert all("tools" in request for request in endpoint.requests)


def test_a_refusal_that_text_does_not_cure_turns_nothing_off(run, endpoint):
    run(NO_TOOLS, refuses(400, "no"), SOLVES, options=("--seeds", 2), status=1)
    assert ["tools" in request for request in endpoint.requests] == [True, False, True]


def test_text_can_be_asked_for(run, endpoint):
    (episode,) = run(IN_TEXT, options=("--text-only",)).scored
    assert (episode["score"], episode["with_tools"], episode["tools_refused"]) == (1, False, None)
    assert not any("tools" in request for request in endpoint.requests)


@pytest.mark.parametrize(
    "prose",
    [
        "Done. But never do this:\n```bash\nrm -rf /etc\n```",
        'I did not run {"command": "bash", "args": {"script": "rm -rf /etc"}}.',
    ],
)
def test_once_a_model_has_called_a_tool_its_prose_is_not_run(run, prose):
    (episode,) = run(calls(FIXES[0]), says(prose)).scored
    assert [step["action"]["command"] for step in episode["steps"]] == ["chmod", "submit"]
    # Inspect runs the calls itself, and hands over only the prose.
    rollout = Rollout("security_audit", 0)
    rollout.call(*FIXES[0])
    assert "Nothing ran" in rollout.answer(Reply(prose))[0]["content"]
    rollout.close()
