"""The loop in which a language model plays an episode."""

import json
import logging
import threading
from collections.abc import Generator, Sequence
from typing import Any, Final, Literal

from linuxops_env.agents import context, prompts
from linuxops_env.agents.chat import (
    ContextFullError,
    Model,
    ModelError,
    TooLargeError,
    ToolsRefusedError,
)
from linuxops_env.agents.completions import Message, Reply
from linuxops_env.agents.conversation import MAX_UNUSABLE_REPLIES, Conversation
from linuxops_env.agents.offers import Offer
from linuxops_env.models import Action, Observation

logger = logging.getLogger(__name__)
# Logs and listings take more tokens than prose does.
_CHARACTERS_IN_A_TOKEN: Final = 2.5

GaveUp = Literal["no_command", "context_full"]


def text_notice(refusal: str) -> str:
    return f"playing in text, without tools, since the endpoint refuses them: {refusal}"


class LlmAgent:
    """Offers tools, and falls back to text only if the endpoint has never taken them.

    With `context_tokens`, requests are cut to about that size. Without it they are cut once the
    endpoint says that one is too long.
    """

    def __init__(
        self, model: Model, context_tokens: int | None = None, *, text_only: bool = False
    ) -> None:
        self.model, self.context_tokens, self.text_only = model, context_tokens, text_only
        self.tools_worked = False
        self.tools_refused: str | None = None
        self._trying_tools = 0
        self._settled = threading.Condition()

    def ask_with_tools(self, messages: Sequence[Message], tools: Sequence[dict[str, Any]]) -> Reply:
        """Raises ToolsRefusedError only if no request with tools has been or is being answered."""
        with self._settled:
            self._trying_tools += 1
        try:
            reply = self.model.reply(messages, tools)
            self.tools_worked = True
            return reply
        except ToolsRefusedError as error:
            refusal = error
        finally:
            with self._settled:
                self._trying_tools -= 1
                self._settled.notify_all()
        with self._settled:
            self._settled.wait_for(lambda: self.tools_worked or not self._trying_tools)
        if self.tools_worked:
            raise ModelError(f"tools have worked, and are now refused. {refusal}")
        raise refusal

    def ask_in_text(self, messages: Sequence[Message], refusal: str | None) -> Reply:
        """Only a reply in text shows that it was the tools that the endpoint objected to."""
        reply = self.model.reply(messages, [])
        if refusal is not None and self.tools_refused is None:
            self.tools_refused = refusal
            logger.warning("%s", text_notice(refusal))
        return reply

    def solution(self, offer: Offer) -> "Attempt":
        return Attempt(self, offer)


class Attempt:
    """A solution for one episode, which keeps what was said."""

    def __init__(self, agent: LlmAgent, offer: Offer) -> None:
        self._agent, self._offer = agent, offer
        self._limit: int | None = None
        self.conversation: Conversation | None = None
        self.gave_up: GaveUp | None = None
        self.tools_refused = None if agent.tools_worked else agent.tools_refused

    def __call__(self, first: Observation) -> Generator[Action, Observation, None]:
        with_tools = not self._agent.text_only and self.tools_refused is None
        talk = Conversation(self._offer, first, with_tools=with_tools)
        self.conversation = talk
        if self._agent.context_tokens is not None:
            fixed = context.size([talk.opening()]) + len(json.dumps(prompts.tools(talk.commands)))
            self._limit = int(self._agent.context_tokens * _CHARACTERS_IN_A_TOKEN) - fixed
        while not talk.is_stuck:
            try:
                reply = self._ask(talk)
            except ContextFullError as error:
                if not talk.replies or isinstance(error, TooLargeError):
                    raise
                self._give_up(first, "context_full", str(error))
                return
            yield from talk.hear(reply)
        talk.require_unfiltered()
        why = f"{MAX_UNUSABLE_REPLIES} replies in a row held no command"
        self._give_up(first, "no_command", why)

    def _give_up(self, first: Observation, how: GaveUp, why: str) -> None:
        self.gave_up = how
        logger.warning("%s: submitting as it stands, since %s", first.task_id, why)

    def _ask(self, talk: Conversation) -> Reply:
        while True:
            messages = talk.messages(self._limit)
            try:
                if talk.with_tools:
                    return self._agent.ask_with_tools(messages, prompts.tools(talk.commands))
                return self._agent.ask_in_text(messages, self.tools_refused)
            except ToolsRefusedError as error:
                talk.with_tools, self.tools_refused = False, str(error)
            except ContextFullError:
                sent = context.size(messages[1:])
                self._limit = sent * 2 // 3
                if context.size(talk.messages(self._limit)[1:]) >= sent:
                    raise
