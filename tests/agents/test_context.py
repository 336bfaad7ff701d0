import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from linuxops_env import LinuxOpsEnv
from linuxops_env.actions import HOST_COMMANDS
from linuxops_env.agents import context
from linuxops_env.agents.chat import ContextFullError
from linuxops_env.agents.completions import ModelToolCall, Reply
from linuxops_env.agents.episodes import play
from linuxops_env.agents.llm import LlmAgent
from linuxops_env.agents.offers import Offer

TICKET = {"role": "user", "content": "The ticket."}


@given(st.lists(st.lists(st.integers(0, 5000), min_size=1, max_size=3), min_size=1, max_size=8))
def test_what_is_sent_fits_and_keeps_the_ticket_and_each_calls_answer(exchanges):
    turns = [TICKET]
    for number, lengths in enumerate(exchanges):
        ids = [f"{number}.{index}" for index in range(len(lengths))]
        turns.append({"role": "assistant", "content": None, "tool_calls": ids})
        for key, length in zip(ids, lengths, strict=True):
            turns.append({"role": "tool", "tool_call_id": key, "content": "x" * length})
    sent = context.fitted(turns, 2000)
    assert context.size(sent) <= 2000
    assert sent[0]["content"].startswith("The ticket.")
    called = [key for turn in sent for key in turn.get("tool_calls", ())]
    assert called == [turn["tool_call_id"] for turn in sent if turn["role"] == "tool"]
    assert called[-1] == turns[-1]["tool_call_id"]
    assert sent == turns or context.size(turns) > 2000


def test_plain_reasoning_is_shortened_and_signed_reasoning_is_not():
    signed = [{"type": "reasoning.text", "text": "y" * 1000, "signature": "abc"}]
    thought = {"reasoning_content": "x" * 9000, "reasoning_details": signed}
    turns = [TICKET, {"role": "assistant", "content": None, **thought}]
    sent = context.fitted([*turns, {"role": "user", "content": "Go on."}], 2000)
    assert context.size(sent) <= 2000
    assert sent[1]["reasoning_details"] == signed


class Talkative:
    """Prints far more than its context holds, and then does the work."""

    def __init__(self):
        self.scripts = ["seq 2500"] * 6 + ["""awk '$3 == "ERROR"' app.log | wc -l > count.txt"""]
        self.refusals = 0

    def reply(self, messages, tools):
        if len(json.dumps([messages, tools])) > 12_000:
            self.refusals += 1
            raise ContextFullError("too long")
        if not self.scripts:
            return Reply(calls=[ModelToolCall("a", "submit", {})])
        return Reply(calls=[ModelToolCall("a", "bash", {"script": self.scripts.pop(0)})])


@pytest.mark.parametrize("context_tokens", [None, 4000])
def test_a_long_episode_goes_on_and_is_recorded_whole(context_tokens):
    model, env = Talkative(), LinuxOpsEnv()
    attempt = LlmAgent(model, context_tokens).solution(Offer(HOST_COMMANDS))
    assert len(list(play(env, "log-error-count", 0, attempt))) == 8
    assert env.grade().passed
    assert bool(model.refusals) == (context_tokens is None)
    assert context.size(attempt.conversation.turns) > 50_000
