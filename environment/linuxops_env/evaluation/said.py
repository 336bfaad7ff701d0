"""The fields of a record that tell what a model, the solver or a user's agent said."""

import json
from collections.abc import Sequence
from typing import Any

from linuxops_env.agents import prompts
from linuxops_env.agents.completions import Message, text_of
from linuxops_env.agents.llm import Attempt
from linuxops_env.agents.offers import Offer
from linuxops_env.agents.own_episode import EpisodeLog
from linuxops_env.agents.solver import Solver
from linuxops_env.evaluation.records import ModelReply
from linuxops_env.evaluation.transcripts import scripted_turns
from linuxops_env.masking import WARNING, mask_value
from linuxops_env.models import Observation, Step


def by_model(attempt: Attempt, steps: Sequence[Step]) -> dict[str, Any]:
    talk = attempt.conversation
    if talk is None:
        return {}
    if steps and steps[-1].done:
        talk.end(steps[-1].observation)
    messages = [_with_plain_content(message) for message in talk.messages()]
    replies = [{name: getattr(r, name) for name in ModelReply.model_fields} for r in talk.replies]
    # A token that the environment kept out of the steps must not be stored beside them.
    if any(WARNING in step.observation.warnings for step in steps):
        messages = [_masked(m) if m["role"] == "assistant" else m for m in messages]
        replies = mask_value(replies)
    return {
        "messages": messages,
        "replies": replies,
        "with_tools": talk.with_tools,
        "tools_refused": attempt.tools_refused,
        "gave_up": attempt.gave_up,
    }


def by_solver(
    solver: Solver, offer: Offer, first: Observation, steps: Sequence[Step]
) -> dict[str, Any]:
    system = {"role": "system", "content": prompts.system_prompt(offer.commands, with_tools=True)}
    return {"messages": [system, *scripted_turns(first, steps, solver.remarks)]}


def by_own_agent(log: EpisodeLog) -> dict[str, Any]:
    """Each step stands for one reply, as it does in a transcript."""
    replies = [ModelReply()] * (max(log.tokens, default=-1) + 1)
    for index, (prompt, completion) in log.tokens.items():
        replies[index] = ModelReply(prompt_tokens=prompt, completion_tokens=completion)
    return {"replies": replies, "gave_up": "no_command" if log.gave_up else None}


def _with_plain_content(message: Message) -> Message:
    """Readers of a record expect text. Thoughts among the parts are kept in `replies`."""
    content = message["content"]
    return {**message, "content": text_of(content)} if isinstance(content, list) else message


def _masked(message: Message) -> Message:
    safe: Message = mask_value(message)
    # As JSON text, a mask could swallow a quotation mark, and an escape could hide a token.
    for call, masked in zip(message.get("tool_calls", ()), safe.get("tool_calls", ()), strict=True):
        arguments = mask_value(json.loads(call["function"]["arguments"]))
        masked["function"]["arguments"] = json.dumps(arguments, ensure_ascii=False)
        masked["id"] = call["id"]
    return safe
