"""An episode as a chat, whoever played it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from linuxops_env.actions import CommandSet
from linuxops_env.agents import prompts
from linuxops_env.agents.completions import Message
from linuxops_env.agents.conversation import tool_call
from linuxops_env.agents.remote import commands_of
from linuxops_env.evaluation.records import Episode, ModelReply
from linuxops_env.models import Observation, Step
from linuxops_env.tasks.catalog import built_in


class Exchange(NamedTuple):
    """One assistant message, what came with it, and the answers to it."""

    message: Message
    reply: ModelReply
    answers: list[Message]


def commands_in(episode: Episode) -> CommandSet:
    commands = commands_of(episode.task_id, episode.family, built_in())
    return {name: commands[name] for name in episode.offered or commands}


def turns(episode: Episode) -> list[Message]:
    """Without the system prompt. Where no model played, each step becomes a tool call."""
    if episode.messages or episode.first is None:
        replies = iter(episode.replies)
        return [
            _with_reasoning(m, next(replies, ModelReply())) if m["role"] == "assistant" else m
            for m in episode.messages[1:]
        ]
    return scripted_turns(episode.first, episode.steps)


def scripted_turns(
    first: Observation, steps: Sequence[Step], remarks: Sequence[str] = ()
) -> list[Message]:
    """Each step as a tool call, beside what was said before it, if anything was."""
    made: list[Message] = [{"role": "user", "content": prompts.briefing(first)}]
    said = iter(remarks)
    for number, step in enumerate(steps, 1):
        # Nine letters and digits, which is all that Mistral's chat templates accept.
        call = tool_call(f"call{number:05}", step.action.command, step.action.args)
        answer = prompts.feedback(step.observation)
        made.append({"role": "assistant", "content": next(said, None), "tool_calls": [call]})
        made.append({"role": "tool", "tool_call_id": call["id"], "content": answer})
    return made


def _with_reasoning(message: Message, reply: ModelReply) -> Message:
    """Under the name that chat templates read, whichever the endpoint gave it."""
    return {**message, "reasoning_content": reply.reasoning} if reply.reasoning else message


def system_prompt(episode: Episode) -> str:
    if episode.messages:
        return str(episode.messages[0]["content"])
    return prompts.system_prompt(commands_in(episode), with_tools=True)


def exchanges(episode: Episode) -> Iterator[Exchange]:
    replies, found = iter(episode.replies), list[Exchange]()
    for message in turns(episode)[1:]:
        if message["role"] == "assistant":
            found.append(Exchange(message, next(replies, ModelReply()), []))
        else:
            found[-1].answers.append(message)
    return iter(found)
